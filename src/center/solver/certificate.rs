//! A cheap proof that a local minimum is the global one. On ordinary data it nearly always holds.
//!
//! Where Σψ(u) = 0, moving the center by d changes the total loss by ρ(d)·ΣG(u, d), with
//!
//! G(u, d) = [ρ(u + d) − ρ(u) − ψ(d)·ψ(u)/ψ′(0)] / ρ(d).
//!
//! G is about 1 for a sample near the center, and at worst about −1 for a far one. For each of a
//! few zones of |d|, some lines in u² lie below G. They cost far less than the loss does, and if
//! their sum over the samples is positive in every zone, then every other center is worse.

use super::curvature::{CurvatureBounds, geometric, sample_loss};
use crate::Result;
use crate::kernel::{DynResidualLoss, FloatVector, Residuals, Sums};
use crate::simd::{Real, inlined};

/// Where the zones of |d| meet, in widths of the loss. They are on the grid of d.
const ZONE_EDGES: [f64; ZONES + 1] = [0.0, 0.5, std::f64::consts::SQRT_2, 4.0, f64::INFINITY];
const ZONES: usize = 4;
/// The |u| at which the lines touch, in widths.
const TANGENTS: [f64; 3] = [0.2, 0.55, 1.1];
/// Covers what the grids may miss between their points.
const MARGIN: f64 = 0.02;

/// A lower bound on G in one zone: the highest of some falling lines and a floor.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
struct Minorant {
    /// The value at 0, and the slope in (u/width)².
    lines: [[f64; 2]; TANGENTS.len()],
    floor: f64,
}

#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Certificate {
    /// The |u| at which the weight ψ(u)/u has halved.
    width: f64,
    zones: [Minorant; ZONES],
}

impl Certificate {
    /// `None` unless ψ is continuous, has one peak on each side, and stays within the floats.
    pub(crate) fn new(
        loss: &dyn DynResidualLoss,
        bounds: &CurvatureBounds,
    ) -> Result<Option<Self>> {
        let at_zero = sample_loss(loss, [0.0].into_iter())?[0][3];
        let sizes = sample_loss(loss, geometric(bounds.threshold / 4.0, 1.1).take(128))?;
        let width =
            sizes.iter().find(|[u, _, slope, _]| slope / u < at_zero / 2.0).map(|[u, ..]| *u);
        let is_regular = bounds.fades && bounds.max_third_derivative.is_finite();
        let Some(width) = width.filter(|width| is_regular && at_zero * width * width > 1e-200)
        else {
            return Ok(None);
        };
        let both_sides = |per_octave| {
            sample_loss(loss, grid(per_octave).flat_map(|size| [size * width, -size * width]))
        };
        let (residuals, mut moves) = (both_sides(16)?, both_sides(4)?);
        let mut least = [(); ZONES].map(|()| vec![(0.0, 1.0)]);
        for residual in residuals {
            // The deepest dip is where the center moves onto the sample.
            moves.extend(sample_loss(loss, [-residual[0]].into_iter())?);
            let moved = sample_loss(loss, moves.iter().map(|d| residual[0] + d[0]))?;
            let mut lowest = [f64::INFINITY; ZONES];
            for (&d, &moved) in moves.iter().zip(&moved) {
                let (ratio, size) = (rise_ratio(residual, d, moved, at_zero), d[0].abs() / width);
                if !ratio.is_finite() {
                    return Ok(None);
                }
                for (lowest, edges) in lowest.iter_mut().zip(ZONE_EDGES.windows(2)) {
                    if (0.999 * edges[0]..1.001 * edges[1]).contains(&size) {
                        *lowest = lowest.min(ratio);
                    }
                }
            }
            moves.pop();
            for (points, lowest) in least.iter_mut().zip(lowest) {
                points.push(((residual[0] / width).powi(2), lowest));
            }
        }
        // The grid of u is coarse far out, where the scan of ψ′ was not.
        let floor = bounds.min_curvature / at_zero;
        Ok(Some(Self { width, zones: least.map(|points| Minorant::below(&points, floor)) }))
    }
}

/// For each zone, the sum of its bound. A minimum is the global one where all are positive.
impl Sums<0, ZONES> for Certificate {
    const SUITS_SINGLE: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, []: [V; 0], all: Residuals<'_, V>) -> Result<[V; ZONES]> {
        let mut evidence = all.zeros::<ZONES>();
        all.for_each(inlined!(|u: V, weight| {
            let square = (u * self.width.recip() * (u * self.width.recip())).min(V::Real::MODERATE);
            for (sum, zone) in evidence.iter_mut().zip(&self.zones) {
                let mut bound = u.splat(zone.floor);
                for [at_zero, slope] in zone.lines {
                    bound = bound.max(square.mul_add(slope, at_zero));
                }
                *sum = bound.mul_add(weight, *sum);
            }
        }));
        Ok(evidence)
    }
}

/// Sizes in widths: one that stands for 0, so many `per_octave` from 1/16 to 16, and a few far
/// ones.
fn grid(per_octave: i32) -> impl Iterator<Item = f64> {
    let near =
        (-4 * per_octave..=4 * per_octave).map(move |step| f64::from(step) / f64::from(per_octave));
    let far = (0..8).map(|step| 4.0 + f64::from(1 << step));
    std::iter::once(-8.0).chain(near).chain(far).map(f64::exp2)
}

/// G(u, d), from the loss at u, at d and at u + d.
fn rise_ratio([u, value, slope, _]: [f64; 4], d: [f64; 4], moved: [f64; 4], at_zero: f64) -> f64 {
    // A far sample's two losses would cancel.
    let is_slight = d[0].abs() < 1e-3 * u.abs();
    let rise = if is_slight { slope.midpoint(moved[2]) * d[0] } else { moved[1] - value };
    (rise - d[2] * slope / at_zero) / d[1]
}

impl Minorant {
    /// Takes its lines from the lower convex hull of `points`, which are in order of u².
    fn below(points: &[(f64, f64)], floor: f64) -> Self {
        let floor = points.iter().map(|point| point.1).fold(floor, f64::min);
        let lines = TANGENTS.map(|tangent| {
            let mut corner = points[0];
            loop {
                let slope_to = |point: &(f64, f64)| (point.1 - corner.1) / (point.0 - corner.0);
                let later = points.iter().filter(|point| point.0 > corner.0);
                match later.min_by(|a, b| slope_to(a).total_cmp(&slope_to(b))) {
                    Some(&next) if next.0 < tangent * tangent => corner = next,
                    Some(next) if slope_to(next) < 0.0 => {
                        return [corner.1 - slope_to(next) * corner.0 - MARGIN, slope_to(next)];
                    }
                    _ => return [floor - MARGIN, 0.0],
                }
            }
        });
        Self { lines, floor: floor - MARGIN }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Samples;
    use crate::kernel::{Room, Standardizer};
    use crate::loss::ResidualLoss;
    use crate::loss::residual::{Barron, Cauchy, LogExp, LogLinear, Tukey};
    use crate::pass::jitter;
    use crate::simd::Scalar;

    fn assert_is_below(loss: impl ResidualLoss) -> Result<()> {
        let bounds = CurvatureBounds::scan(&loss)?.unwrap();
        let certificate = Certificate::new(&loss, &bounds)?.unwrap();
        let draw = |seed| (jitter(seed) * 20.0 - 8.0).exp2().copysign(jitter(seed + 1) - 0.5);
        let sample = Samples::unweighted(&[0.0]);
        for trial in 0..20_000 {
            let u = draw(5 * trial);
            // Half of the moves end near the sample.
            let d = draw(5 * trial + 2) - if trial % 2 == 0 { u } else { 0.0 };
            let [here, moved, step] = [u, u + d, d].map(|r| loss.at(r));
            let pull = step.slope * here.slope / loss.at(0.0).curvature;
            let exact = (moved.value - here.value - pull) / step.value;
            let at = Standardizer::about(Scalar(u), Scalar(0.0), Scalar(1.0));
            let bounds = certificate
                .of([], Residuals::new(at, sample, &loss, &mut Room::new(Scalar(0.0))))?;
            let zone = ZONE_EDGES.partition_point(|edge| edge * certificate.width <= d.abs()) - 1;
            let bound = bounds[zone].0;
            assert!(d.abs() < 1e-3 || bound < exact, "u = {u}, d = {d}: {bound}, {exact}");
        }
        Ok(())
    }

    #[test]
    fn the_lines_lie_below_the_rise_between_the_grid_points() -> Result<()> {
        assert_is_below(Tukey::default())?;
        assert_is_below(Cauchy::default())?;
        assert_is_below(LogExp::new(1.0, -1.0)?)?;
        assert_is_below(LogExp::new(1.0, -1.9)?)?;
        for tau in [0.1, 10.0, 1000.0] {
            assert_is_below(LogLinear::new(1.0, tau)?)?;
        }
        [0.9, 0.0, -2.0, f64::NEG_INFINITY]
            .into_iter()
            .try_for_each(|alpha| assert_is_below(Barron::new(alpha, 1.0)?))
    }
}
