//! Student's t, for intervals and p-values.

use std::f64::consts::{PI, SQRT_2};

use statrs::function::beta::{beta_reg, ln_beta};
use statrs::function::erf::{erfc, erfc_inv};

use crate::Result;
use crate::error::require;

/// From here on the incomplete beta function loses more digits than an expansion in 1/df does.
const MANY: f64 = 2e4;

/// The two-sided p-value of an `estimate` of 0, with this `stderr`.
pub(crate) fn p_value(estimate: f64, stderr: f64, df: f64) -> f64 {
    let square = (estimate / stderr).powi(2);
    match df {
        _ if square.is_nan() || df.is_nan() || df <= 0.0 => f64::NAN,
        _ if square == f64::INFINITY => 0.0,
        MANY.. => {
            // Hill's normalizing transformation (1970).
            let (half, tail) = (df.min(1e300) - 0.5, (square / df.min(1e300)).ln_1p());
            erfc((half * tail).sqrt() * (1.0 + (half * tail + 3.0) / (48.0 * half * half)) / SQRT_2)
        }
        _ if square < 1.0 => 1.0 - beta_reg(0.5, df / 2.0, square / (df + square)),
        _ => beta_reg(df / 2.0, 0.5, df / (df + square)),
    }
}

/// For some degrees of freedom, how many standard errors an interval at this `level` reaches.
pub(crate) fn critical_values(level: f64) -> Result<impl FnMut(f64) -> f64> {
    require("level", level, level > 0.0 && level < 1.0, "above 0 and below 1")?;
    // Lanes in a row mostly have the same degrees of freedom.
    let (gaussian, mut last) = (SQRT_2 * erfc_inv(1.0 - level), (f64::NAN, f64::NAN));
    Ok(move |df: f64| {
        if df != last.0 {
            last =
                (df, if df > 0.0 { critical_value(1.0 - level, df, gaussian) } else { f64::NAN });
        }
        last.1
    })
}

/// Newton's method in log t, on which the logarithm of the tail is concave.
fn critical_value(tail: f64, df: f64, gaussian: f64) -> f64 {
    let mut t = gaussian * (1.0 + (gaussian * gaussian + 1.0) / (4.0 * df.max(1.0)));
    let log_peak =
        if df < MANY { -ln_beta(df / 2.0, 0.5) - df.ln() / 2.0 } else { -(2.0 * PI).ln() / 2.0 };
    for _ in 0..64 {
        let density = (log_peak - (df + 1.0) / 2.0 * (t * t / df).ln_1p()).exp();
        let beyond = p_value(t, 1.0, df);
        let step = (beyond / tail).ln() * beyond / (2.0 * density * t);
        t *= step.exp();
        if step.abs() < 1e-7 || t > 1e150 {
            break;
        }
    }
    if t > 1e150 { f64::INFINITY } else { t }
}
