//! Losses chosen by their efficiency on Gaussian data, rather than by their width.

use std::f64::consts::FRAC_2_PI;

use super::huber::Huber;
use super::hyperbola::PseudoHuber;
use super::log_exp::LogExp;
use super::redescending::{Cauchy, Tukey};
use crate::Result;
use crate::error::require;
use crate::loss::ResidualLoss;
use crate::loss::efficiency::bisect;

/// The efficiency that a family nears as it narrows, and that limit in words.
type Floor = (f64, &'static str);
const MONOTONE: Floor = (FRAC_2_PI, "above the median's 2/π (0.6366) and below 1");
const REDESCENDING: Floor = (0.0, "above 0 and below 1");

/// The member of a family with this `efficiency`, which rises with the width.
fn tuned<L: ResidualLoss>(
    efficiency: f64,
    (floor, expected): Floor,
    of_width: fn(f64) -> Result<L>,
) -> Result<L> {
    require("efficiency", efficiency, efficiency > floor && efficiency < 1.0, expected)?;
    let is_past =
        |octave: f64| of_width(octave.exp2()).is_ok_and(|loss| loss.efficiency() >= efficiency);
    of_width(bisect([-50.0, 20.0], is_past).exp2())
}

impl LogExp {
    /// The loss with b = 0 that has this [`efficiency`](ResidualLoss::efficiency), in (2/π, 1).
    ///
    /// ```
    /// assert!((genhuber::LogExp::with_efficiency(0.9)?.a() - 1.278).abs() < 5e-4);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn with_efficiency(efficiency: f64) -> Result<Self> {
        tuned(efficiency, MONOTONE, |width| Self::new(width.recip(), 0.0))
    }
}

impl Huber {
    /// The loss that has this [`efficiency`](ResidualLoss::efficiency), in (2/π, 1).
    pub fn with_efficiency(efficiency: f64) -> Result<Self> {
        tuned(efficiency, MONOTONE, Self::new)
    }
}

impl PseudoHuber {
    /// The loss that has this [`efficiency`](ResidualLoss::efficiency), in (2/π, 1).
    pub fn with_efficiency(efficiency: f64) -> Result<Self> {
        tuned(efficiency, MONOTONE, Self::new)
    }
}

impl Cauchy {
    /// The loss that has this [`efficiency`](ResidualLoss::efficiency), in (0, 1).
    pub fn with_efficiency(efficiency: f64) -> Result<Self> {
        tuned(efficiency, REDESCENDING, Self::new)
    }
}

impl Tukey {
    /// The loss that has this [`efficiency`](ResidualLoss::efficiency), in (0, 1).
    pub fn with_efficiency(efficiency: f64) -> Result<Self> {
        tuned(efficiency, REDESCENDING, Self::new)
    }
}
