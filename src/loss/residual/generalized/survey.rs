//! Checks an auxiliary function, and finds where its loss becomes a straight line.

use std::f64::consts::SQRT_2;

use super::batch::{Function, Functions};
use super::formula::{Construction, SMALLEST_SIZE};
use crate::loss::Terms;
use crate::{Error, Result};

/// A slope this near to 1 is 1, but for rounding.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// A relative difference above this is not the rounding of any reasonable f.
const MISMATCH: f64 = 1e-6;

impl Construction {
    /// Tries `f` at sizes a factor of √2 apart, up to where it overflows.
    pub(crate) fn survey(f: &dyn Functions, is_convex: bool) -> Result<Self> {
        // A claim of convexity would hide the slopes that could refute it.
        let unsurveyed = Self::unsurveyed(offset(f)?, false);
        let sizes: Vec<_> = std::iter::successors(Some(SMALLEST_SIZE), |size| Some(size * SQRT_2))
            .take_while(|size| size.is_finite())
            .collect();
        let Terms { value, slope, curvature } = unsurveyed.evaluate(f, &sizes)?;
        let is_finite =
            |&at: &usize| [&value, &slope, &curvature].iter().all(|y| y[at].is_finite());
        let finite = (0..sizes.len()).take_while(is_finite).count();
        // In the last step before an overflow, a sum or a product inside f may be lost already.
        let slopes = &slope[..finite.saturating_sub(1)];

        let (last, limit) = match slopes.iter().rposition(|slope| (slope - 1.0).abs() > ROUNDING) {
            Some(curved) if curved + 2 < slopes.len() => (curved + 2, 1.0),
            _ => match *slopes {
                [.., before, limit] if (limit - before).abs() < MISMATCH * limit => {
                    (slopes.len() - 1, limit)
                }
                _ => return Err(never_straight(sizes.get(finite))),
            },
        };
        let falls = |pair: &[f64]| pair[1] < pair[0] - MISMATCH * limit;
        if let Some(at) = slopes.windows(2).position(falls).filter(|_| is_convex) {
            let reason = format!("is claimed, but the loss bends down near {:.3e}", sizes[at]);
            return Err(Error::invalid("convex", reason));
        }
        let reach = sizes[last];
        let floor = f.call(Function::Value, &[-reach])?[0].abs();
        Ok(Self { is_convex, reach, limit, floor, ..unsurveyed })
    }
}

/// g(2f(0)), where f must be rising.
fn offset(f: &dyn Functions) -> Result<f64> {
    let height = 2.0 * f.call(Function::Value, &[0.0])?[0];
    if !height.is_finite() {
        return Err(Error::invalid("f", format!("must be finite at 0, not {height:?}")));
    }
    let offset = f.call(Function::Inverse, &[height])?[0];
    let Terms { value, slope, .. } = f.call_terms(&[offset])?;
    let (found, rate) = (value[0], slope[0]);
    if !(offset.is_finite() && (found - height).abs() <= MISMATCH * height.abs().max(1.0)) {
        let reason = format!("must undo f, but f(inverse({height:?})) is {found:?}");
        return Err(Error::invalid("inverse", reason));
    }
    if !(rate > 0.0 && rate.is_finite()) {
        let reason = format!("must rise where it is 2f(0), but its slope there is {rate:?}");
        return Err(Error::invalid("f", reason));
    }
    Ok(offset)
}

fn never_straight(first_overflow: Option<&f64>) -> Error {
    let reason = match first_overflow {
        Some(size) => format!(
            "or a derivative or its inverse is not finite near ±{size:.3e}, before the loss is a \
             straight line"
        ),
        None => "must make a loss that ends in a rising straight line".to_owned(),
    };
    Error::invalid("f", reason)
}
