//! The best constant prediction of each loss that is not a residual loss.

mod classes;
mod focal;
mod totals;

use ndarray::{IxDyn, aview0, aview1};

pub(crate) use classes::best_logits;
use totals::{for_each_block, label_totals};

use crate::error::require_shape;
use crate::kernel::{BLOCK, Block, BlockLoss, Domain, Float, Pairs, apply};
use crate::loss::other::margin::MarginLoss;
use crate::loss::other::relative::log_ratio;
use crate::loss::other::*;
use crate::loss::{Pointwise, Terms};
use crate::runner::Runner;
use crate::simd::Vector;
use crate::table::{Grid, Table};
use crate::{Loss, Result};

/// Truths and weights, each one lane of the same length.
#[derive(Clone, Copy)]
pub(crate) struct Truths<'a> {
    pub(crate) values: &'a dyn Table,
    pub(crate) weights: Option<&'a dyn Table>,
    pub(crate) runner: Runner<'a>,
}

/// A loss that finds its own best constant.
pub(crate) trait FitConstant: BlockLoss {
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64>;
}

macro_rules! losses {
    ($($loss:ty),*) => {$(
        impl Loss for $loss {
            fn best_constant<T: Float>(&self, y_true: &[T], weights: Option<&[T]>) -> Result<T> {
                fit_slices(self, y_true, weights)
            }
        }
    )*};
}
losses!(SquaredLog, AbsolutePercentage, Logistic, Exponential, Hinge, Focal);

fn fit_slices<T: Float>(loss: &dyn FitConstant, y_true: &[T], weights: Option<&[T]>) -> Result<T> {
    require_shape("weights", &[weights.unwrap_or(y_true).len()], &[y_true.len()])?;
    let grid = |values| Grid::flat(aview1(values).into_dyn());
    let (values, weights) = (&grid(y_true), weights.map(grid));
    let weights = weights.as_ref().map(|weights| weights as _);
    loss.fit_constant(Truths { values, weights, runner: Runner::default() }).map(T::from_f64)
}

impl FitConstant for SquaredLog {
    /// 1 + c is the geometric mean of 1 + y.
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        let Truths { values: y_true, weights, runner } = truths;
        let step_from = |constant: f64| -> Result<f64> {
            let scalar = aview0(&constant);
            let repeated = scalar.broadcast(IxDyn(&[y_true.samples()]));
            let y_pred = &Grid::flat(repeated.expect("a scalar takes any shape"));
            let log = Pairs { loss: &LogRatio, y_true, y_pred, weights, runner }.mean::<f64>()?;
            Ok((1.0 + constant).mul_add((-log).exp_m1(), constant))
        };
        // The exponential magnifies the mean's rounding. A second step takes that back out.
        let rough = step_from(0.0)?;
        if rough.is_finite() { step_from(rough) } else { Ok(rough) }
    }
}

/// Stands in for [`SquaredLog`], and gives the logarithm unsquared as its value.
struct LogRatio;

impl Pointwise for LogRatio {
    #[inline(always)]
    fn terms<V: Vector>(&self, y_true: V, y_pred: V) -> Terms<V> {
        let value = log_ratio(y_true, y_pred);
        Terms { value, slope: value, curvature: value }
    }
}

impl BlockLoss for LogRatio {
    fn domains(&self) -> [Domain; 2] {
        SquaredLog.domains()
    }

    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        apply(self, block);
        Ok(())
    }
}

impl FitConstant for AbsolutePercentage {
    /// The median under the weights w/|y|.
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        let Truths { values, weights, runner } = truths;
        let (mut pairs, mut buffer) = (Vec::new(), Vec::new());
        pairs.try_reserve_exact(values.samples())?;
        for_each_block(values.samples(), BLOCK, weights, runner, |block, weights| {
            let values = values.fetch(0, block.clone(), &mut buffer);
            Domain::NonZero
                .check("y_true", values)
                .map_err(|error| error.at_offset(block.start))?;
            let weighted = values.iter().copied().zip(weights.iter().copied());
            pairs.extend(weighted.filter(|&(_, weight)| weight > 0.0));
            Ok(())
        })?;
        if pairs.iter().any(|(y, _)| y.is_nan()) {
            return Ok(f64::NAN);
        }
        // Relative to the smallest |y|, no quotient overflows.
        let smallest = pairs.iter().fold(f64::MAX, |smallest, (y, _)| smallest.min(y.abs()));
        pairs.iter_mut().for_each(|(y, weight)| *weight *= smallest / y.abs());
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let half = pairs.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
        let mut below = 0.0;
        let reached = pairs.iter().position(|(_, weight)| {
            below += weight;
            below >= half
        });
        let at = reached.unwrap_or(pairs.len() - 1);
        let next = pairs.get(at + 1).filter(|_| below == half).unwrap_or(&pairs[at]);
        Ok(pairs[at].0.midpoint(next.0))
    }
}

/// log(`positive`/`negative`), also where the quotient is out of range.
fn log_odds([negative, positive]: [f64; 2]) -> f64 {
    match positive / negative {
        odds if odds.is_normal() => odds.ln(),
        _ => positive.ln() - negative.ln(),
    }
}

impl FitConstant for Logistic {
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        label_totals(truths, Domain::SoftLabels).map(log_odds)
    }
}

impl FitConstant for Exponential {
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        Ok(log_odds(label_totals(truths, Domain::Labels)?) / 2.0)
    }
}

impl FitConstant for Hinge {
    /// On a tie the loss is flat from −1 to 1, so this is the midpoint. With one class it is flat
    /// from ±1 outward, so this is the finite end.
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        let [negative, positive] = label_totals(truths, Domain::Labels)?;
        Ok(if positive == negative { 0.0 } else { (positive - negative).signum() })
    }
}

impl FitConstant for Focal {
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        let totals = label_totals(truths, Domain::Labels)?;
        let alpha = self.class_weights().unwrap_or([1.0; 2]);
        let masses = [totals[0] * alpha[0], totals[1] * alpha[1]];
        let logs = focal::best_log_probabilities(self.gamma, &masses, truths.runner)?;
        Ok(logs[1] - logs[0])
    }
}
