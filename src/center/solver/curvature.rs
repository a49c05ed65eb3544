//! Bounds on a loss's curvature, for the global search.
//!
//! They come from sampling ψ and ψ′ on a fine logarithmic grid, so a loss from outside the crate
//! need not supply them.

use crate::Result;
use crate::data::BLOCK;
use crate::kernel::DynResidualLoss;

/// Covers what the grid may miss between its points.
const MARGIN: f64 = 1.25;
const POINTS_PER_OCTAVE: f64 = 16.0;

#[derive(Default)]
pub(crate) struct CurvatureBounds {
    /// About where the loss stops being quadratic.
    pub(crate) threshold: f64,
    /// At least ψ′ anywhere.
    pub(crate) max_curvature: f64,
    /// At most ψ′ anywhere.
    pub(crate) min_curvature: f64,
    /// At least |ψ″| anywhere. Infinite if ψ jumps.
    pub(crate) max_third_derivative: f64,
    /// Whether the positive part of ψ′ only falls as |r| grows.
    pub(crate) fades: bool,
    /// For a loss that levels off: the |r| from which it is constant, and that constant.
    pub(crate) plateau: Option<(f64, f64)>,
    /// Whether ρ underflows everywhere, so that all minima look alike.
    pub(crate) vanishes: bool,
}

/// The residual, ρ, ψ and ψ′ at each point.
pub(super) fn sample_loss(
    loss: &dyn DynResidualLoss,
    residuals: impl Iterator<Item = f64>,
) -> Result<Vec<[f64; 4]>> {
    let r: Vec<_> = residuals.take(BLOCK).collect();
    let mut terms = [(); 3].map(|()| vec![0.0; r.len()]);
    loss.evaluate_at(&r, terms.each_mut().map(|term| Some(&mut term[..])))?;
    Ok((0..r.len()).map(|at| [r[at], terms[0][at], terms[1][at], terms[2][at]]).collect())
}

pub(super) fn geometric(first: f64, ratio: f64) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(first), move |r| Some(r * ratio)).take_while(|r| r.is_finite())
}

impl CurvatureBounds {
    /// `None` if the loss turns out to be convex after all.
    pub(crate) fn scan(loss: &dyn DynResidualLoss) -> Result<Option<Self>> {
        let coarse = sample_loss(loss, std::iter::once(0.0).chain(geometric(1e-300, 4.0)))?;
        let at_zero = coarse[0][3];
        // A difference would be NaN where the curvature overflows.
        let past = coarse.iter().find(|point| point[3] < 0.9 * at_zero || point[3] > 1.1 * at_zero);
        let threshold = past.filter(|_| at_zero > 0.0).map_or(1.0, |point| point[0]);
        let vanishes = coarse.iter().all(|point| point[1] < f64::MIN_POSITIVE);
        let mut bounds = Self { threshold, fades: true, vanishes, ..Self::default() };
        bounds.max_curvature = at_zero;
        let mut is_convex = true;
        let mut plateaus = Vec::new();
        for side in [-1.0, 1.0] {
            let fine = geometric(side * threshold / 256.0, POINTS_PER_OCTAVE.recip().exp2());
            let mut points = sample_loss(loss, std::iter::once(0.0).chain(fine))?;
            let far = geometric(points[points.len() - 1][0] * 4.0, 4.0).take(BLOCK - 1);
            points.extend(sample_loss(loss, far.chain([side * f64::INFINITY]))?);
            let level = points.pop().map_or(f64::NAN, |point| point[1]);
            let first_level = points.iter().find(|point| point[1] == level);
            plateaus.push(first_level.map(|point| (point[0].abs(), level)));
            for pair in points.windows(2) {
                let ([from, _, slope, curvature], [to, _, next_slope, next_curvature]) =
                    (pair[0], pair[1]);
                let (step, rise) = ((to - from).abs(), side * (next_slope - slope));
                is_convex &= rise >= -1e-13 * slope.abs() || rise.is_nan();
                bounds.max_curvature = bounds.max_curvature.max(next_curvature);
                bounds.min_curvature = bounds.min_curvature.min(next_curvature);
                bounds.fades &= next_curvature <= curvature.max(0.0) + 1e-14 * at_zero;
                let jumps = step < 0.05 * to.abs()
                    && rise - step * curvature.min(next_curvature) < -0.2 * slope.abs();
                let matters = slope.abs() > 1e-3 * at_zero * threshold;
                let bend = (next_curvature - curvature).abs() / step;
                let third_derivative = if jumps && matters { f64::INFINITY } else { bend };
                bounds.max_third_derivative = bounds.max_third_derivative.max(third_derivative);
            }
        }
        if let [Some(left), Some(right)] = plateaus[..] {
            bounds.plateau =
                (left.1 == right.1 && left.1.is_finite()).then_some((left.0.max(right.0), left.1));
        }
        bounds.max_curvature *= MARGIN;
        bounds.max_third_derivative *= MARGIN;
        Ok((!is_convex).then_some(bounds))
    }
}
