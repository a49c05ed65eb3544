//! The global minimum of the loss min(r²/δ, |r|), by a walk over its knots.
//!
//! The total loss is a parabola between any two knots, which lie δ from the samples. Its slope only
//! drops at them, so each minimum is the vertex of one of the parabolas. Lengths here are in δ.

use crate::Result;
use crate::center::solver::{Plan, is_moderate};
use crate::data::{BLOCK, Samples};
use crate::kernel::{FloatVector, OneLane, Residuals, Standardizer, Sums};
use crate::pass::{LaneResult, Pass, Summary, sort_by};
use crate::select::{Key, Lane};
use crate::simd::{Bits, Compensated, Mask, Real, Scalar, Vector, dispatch, inlined};

/// So many knots are as fast to walk as to rule out, and so is this share of a long lane's.
const FEW_KNOTS: usize = 24;
const SMALL_SHARE: f64 = 1.0 / 64.0;
/// Beyond this distance from the median, the middle third of the samples has too many knots.
const MAX_GUESS: f64 = 8.0;
/// Beyond this one, a sample's two knots may be one float.
const MAX_REACH: f64 = 1e14;
/// Each gains 14 digits, so these cross the range of a δ that is far wider than the samples.
const MAX_REFINEMENTS: usize = 16;

/// For each of two trial centers, the weight over δ below it, that above it, and Σw·(c − x) of the
/// rest. Then the weight and the count of all. The residuals are the samples' positions.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Zones([f64; 2]);

impl Sums<0, 8> for Zones {
    const IN_PAIRS: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, []: [V; 0], all: Residuals<'_, V>) -> Result<[V; 8]> {
        let mut sums = all.zeros::<8>();
        all.for_each(inlined!(|u: V, weight: V| {
            for (at, end) in [(0, self.0[0]), (3, self.0[1])] {
                let (has_entered, has_left) = ((u - 1.0).le(end), (u + 1.0).le(end));
                sums[at] = sums[at] + has_left.select(weight, 0.0);
                sums[at + 1] = sums[at + 1] + has_entered.select(0.0, weight);
                sums[at + 2] =
                    (has_entered & !has_left).select(-u + end, 0.0).mul_add(weight, sums[at + 2]);
            }
            (sums[6], sums[7]) = (sums[6] + weight, sums[7] + weight.gt(0.0).select(1.0, 0.0));
        }));
        Ok(sums)
    }
}

/// What the [`Zones`] tell.
#[derive(Clone, Copy)]
struct Outlook {
    slopes: [f64; 2],
    weight: f64,
    encloses_minima: bool,
    has_few_knots: bool,
}

fn outlook([below, above, low, passed, beyond, high, weight, count]: [f64; 8]) -> Outlook {
    let (crossing, few) = ((passed - below + above - beyond) / weight, FEW_KNOTS as f64 / count);
    Outlook {
        slopes: [2.0 * low + (below - above), 2.0 * high + (passed - beyond)],
        weight,
        // No sample pulls over twice as hard as a far one. So where over two thirds of the weight
        // is far on one side, no minimum lies on the other.
        encloses_minima: above.min(passed) > 0.67 * weight,
        has_few_knots: few >= 2.0 || crossing <= SMALL_SHARE.max(few),
    }
}

/// Collects the knots between two trial centers. The standardizer gives the samples' positions.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct KnotPass(Standardizer<f64>, [f64; 2]);

/// The parabola at the low end, and the knots that change it. The sums are compensated, or the
/// errors of repeated samples would add up to enough to break a tie.
#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Walk {
    inside: Compensated,
    slope: Compensated,
    /// Each knot, and the weight that comes within δ there.
    knots: Vec<[f64; 2]>,
}

impl KnotPass {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn collect<V: Vector<Real = f64>>(&self, zero: V, samples: Samples<'_>) -> Walk {
        let ([low, high], mut knots) = (self.1, Vec::with_capacity(FEW_KNOTS));
        let [mut inside, mut slope] = [Compensated::starting_at(zero); 2];
        for at in (0..samples.len()).step_by(V::WIDTH) {
            let u = self.0.splat(zero).residual(zero.load_padded(&samples.values[at..], f64::NAN));
            let weight = samples.weights_at(zero, at);
            let (has_entered, has_left) = ((u - 1.0).le(low), (u + 1.0).le(low));
            let pull = has_left.select(zero + 1.0, has_entered.select((-u + low) * 2.0, -1.0));
            inside.push_weight((has_entered & !has_left).select(weight, 0.0));
            slope.push(pull * weight);
            for side in [-1.0, 1.0] {
                let knot = u + side;
                let mut chosen = (knot.gt(low) & knot.le(high)).bits();
                while chosen != 0 {
                    let index = chosen.trailing_zeros() as usize;
                    knots.push([knot.elements()[index], -side * weight.elements()[index]]);
                    chosen &= chosen - 1;
                }
            }
        }
        Walk { inside: inside.total(), slope: slope.total(), knots }
    }
}

impl Pass for KnotPass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = Walk;

    fn summarize(&self, samples: Samples<'_>) -> Result<Walk> {
        Ok(dispatch!(f64, zero => self.collect(zero, samples)))
    }
}

impl Summary for Walk {
    fn merge(&mut self, next: Self) {
        self.inside = self.inside + next.inside;
        self.slope = self.slope + next.slope;
        self.knots.extend(next.knots);
    }

    fn reserve(&mut self, next: &Self) -> Result<()> {
        Ok(self.knots.try_reserve(next.knots.len())?)
    }
}

/// The lowest minimum, unless rounding could hide it. `spread` is a guess at how far the middle
/// third of the samples reaches from the `median`, and `delta` is in the data's units too.
pub(crate) fn knot_minimum(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    [median, spread, delta]: [f64; 3],
    tolerance: f64,
) -> LaneResult<Option<f64>> {
    if median.abs() >= f64::MODERATE || !is_moderate(Scalar(delta)) || tolerance <= 1e-200 * delta {
        return Ok(None);
    }
    let by = Standardizer { center: median, unit: 1.0, gain: -delta.recip(), offset: 0.0 };
    let weigh = |x: &mut _, at| OneLane::new(x, plan.loss).total(Zones(at), by, []).map(outlook);
    // A short lane has few knots in all, so its guess can be safer.
    let reach = spread / delta * if 2 * lane.len() <= FEW_KNOTS { 3.0 } else { 1.01 };
    let mut ends = [-1.0 - reach, 1.0 + reach];
    let guessed = (ends[1] < MAX_GUESS).then(|| weigh(lane, ends)).transpose()?;
    let mut zones = match guessed.filter(|zones| zones.encloses_minima) {
        Some(zones) => zones,
        None => {
            // The loss is within ¼ of |r|, whose mean rises at 2p or more beyond the
            // quantiles ½ ± p.
            let share = ((delta / spread).sqrt() / 4.0).clamp(0.002, 0.17);
            for (end, side) in ends.iter_mut().zip([-1.0, 1.0]) {
                let quantile = lane.quantile(Key::Value, 0.5 + side * share)?;
                let edge = if side < 0.0 { quantile.upper } else { quantile.lower };
                *end = (edge - median) / delta + side * (1.0 + 0.126 / share);
            }
            if !(0.0..MAX_REACH).contains(&(ends[1] - ends[0])) {
                return Ok(None);
            }
            weigh(lane, ends)?
        }
    };
    // The slope cannot rise faster than with all weight inside, so these steps pass no minimum.
    while !zones.has_few_knots {
        let [low, high] = ends;
        ends = [0, 1].map(|end| ends[end] - 0.499 * zones.slopes[end] / zones.weight);
        // No step rules out the knots between two minima, or those of tied samples beside one.
        if !(1e-3..0.95 * (high - low)).contains(&(ends[1] - ends[0])) {
            break;
        }
        zones = weigh(lane, ends)?;
    }
    let mut walk = lane.run(&KnotPass(by, ends))?;
    sort_by(&mut walk.knots, |a, b| a[0].total_cmp(&b[0]), plan.runner)?;
    let rounding = 8.0 * f64::EPSILON * zones.weight;
    let Some((mut vertex, curvature)) = lowest_vertex(&walk, ends, rounding) else {
        return Ok(None);
    };
    let mut error = rounding / curvature;
    for _ in 0..MAX_REFINEMENTS {
        if error * delta <= tolerance {
            break;
        }
        // Afresh, the slope has only the errors of the samples inside, and those of this step.
        let step = weigh(lane, [vertex; 2])?.slopes[0] / curvature;
        let step = if step.abs() < 1e-3 { step } else { 0.0 };
        (vertex, error) = (vertex - step, 1e-14 * step.abs());
    }
    Ok(Some(median + vertex * delta))
}

/// That between the `ends`, and its curvature. `rounding` bounds the error of a slope.
fn lowest_vertex(walk: &Walk, ends: [f64; 2], rounding: f64) -> Option<(f64, f64)> {
    // A distance t past the last knot, the loss is inside·t² + slope·t + level.
    let [mut inside, mut slope, mut level] = [walk.inside, walk.slope, Compensated::default()];
    let (mut best, mut lowest, mut from) = (None::<(f64, f64)>, f64::INFINITY, ends[0]);
    for &[to, entering] in walk.knots.iter().chain(&[[ends[1], 0.0]]) {
        let (curvature, fall, length) = (2.0 * inside.value(), -slope.value(), to - from);
        if curvature > rounding && fall >= -rounding && fall <= curvature * length + rounding {
            let step = (fall / curvature).max(0.0).min(length);
            let value = level.value() + step * (curvature / 2.0 * step - fall);
            if value < lowest - rounding * best.map_or(0.0, |best| from - best.0 + 2.0) {
                (best, lowest) = (Some((from + step, curvature)), value);
            }
        }
        level.push(length * (curvature / 2.0 * length - fall));
        slope.push(curvature * length);
        slope.push(-entering.abs());
        inside.push(entering);
        from = to;
    }
    best
}
