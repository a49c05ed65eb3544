//! The global minimum of the loss min(r²/δ, |r|), by a walk over its knots.
//!
//! The total loss is a parabola between any two knots, which lie δ from the samples. Its slope only
//! drops at them, so each minimum is the vertex of one of the parabolas. Lengths here are in δ.

use crate::Result;
use crate::center::solver::{Plan, is_in_range};
use crate::data::{BLOCK, Samples};
use crate::pass::{LaneResult, Pass, Summary, sort_by};
use crate::select::{Key, Lane};
use crate::simd::{Bits, Compensated, Mask, Vector, dispatch};

/// So many knots are as fast to walk as to rule out, and so is this share of a long lane's.
const FEW_KNOTS: usize = 24;
const SMALL_SHARE: f64 = 1.0 / 64.0;
/// Beyond this distance from the median, the middle third of the samples has too many knots.
const MAX_GUESS: f64 = 8.0;
/// Beyond this one, a sample's two knots may be one float.
const MAX_REACH: f64 = 1e14;
/// Each gains 14 digits, so these cross the range of a δ that is far wider than the samples.
const MAX_REFINEMENTS: usize = 16;

/// Weighs the samples as seen from two trial centers.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct ZonePass {
    median: f64,
    gain: f64,
    ends: [f64; 2],
}

/// The weight over δ below and above a trial center, that within δ, and the latter's Σw·(c − x).
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
struct Zones<N> {
    below: N,
    above: N,
    inside: N,
    moment: N,
}

#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct ZoneSummary {
    zones: [Zones<f64>; 2],
    weight: f64,
    count: usize,
}

impl ZonePass {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn positions<V: Vector<Real = f64>>(&self, zero: V, values: &[f64]) -> V {
        (zero.load_padded(values, f64::NAN) - self.median) * self.gain
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn weigh<V: Vector<Real = f64>>(&self, zero: V, samples: Samples<'_>) -> ZoneSummary {
        let mut zones = [Zones { below: zero, above: zero, inside: zero, moment: zero }; 2];
        for at in (0..samples.len()).step_by(V::WIDTH) {
            let u = self.positions(zero, &samples.values[at..]);
            let weight = samples.weights_at(zero, at);
            for (zones, end) in zones.iter_mut().zip(self.ends) {
                let (has_entered, has_left) = ((u - 1.0).le(end), (u + 1.0).le(end));
                let is_inside = has_entered & !has_left;
                zones.below = zones.below + has_left.select(weight, 0.0);
                zones.above = zones.above + has_entered.select(0.0, weight);
                zones.inside = zones.inside + is_inside.select(weight, 0.0);
                zones.moment = is_inside.select(-u + end, 0.0).mul_add(weight, zones.moment);
            }
        }
        let mut summary = ZoneSummary { count: samples.len(), ..ZoneSummary::default() };
        for (sums, zones) in summary.zones.iter_mut().zip(zones) {
            (sums.below, sums.above) = (zones.below.sum(), zones.above.sum());
            (sums.inside, sums.moment) = (zones.inside.sum(), zones.moment.sum());
        }
        let Zones { below, above, inside, .. } = summary.zones[0];
        ZoneSummary { weight: below + above + inside, ..summary }
    }
}

impl Pass for ZonePass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = ZoneSummary;

    fn summarize(&self, samples: Samples<'_>) -> Result<ZoneSummary> {
        Ok(dispatch!(f64, zero => self.weigh(zero, samples)))
    }
}

impl Summary for ZoneSummary {
    fn merge(&mut self, next: Self) {
        for (zones, next) in self.zones.iter_mut().zip(next.zones) {
            zones.below += next.below;
            zones.above += next.above;
            zones.inside += next.inside;
            zones.moment += next.moment;
        }
        self.weight += next.weight;
        self.count += next.count;
    }
}

impl ZoneSummary {
    fn slope(&self, end: usize) -> f64 {
        2.0 * self.zones[end].moment + (self.zones[end].below - self.zones[end].above)
    }

    /// No sample pulls over twice as hard as a far one. So where over two thirds of the weight is
    /// far on one side, no minimum lies on the other.
    fn encloses_minima(&self) -> bool {
        self.zones[0].above.min(self.zones[1].below) > 0.67 * self.weight
    }

    fn has_few_knots(&self) -> bool {
        let [low, high] = self.zones;
        let crossing = high.below - low.below + low.above - high.above;
        2 * self.count <= FEW_KNOTS
            || crossing / self.weight <= SMALL_SHARE.max(FEW_KNOTS as f64 / self.count as f64)
    }
}

/// Collects the knots between the two trial centers.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct KnotPass(ZonePass);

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
        let ([low, high], mut knots) = (self.0.ends, Vec::with_capacity(FEW_KNOTS));
        let [mut inside, mut slope] = [Compensated::starting_at(zero); 2];
        for at in (0..samples.len()).step_by(V::WIDTH) {
            let u = self.0.positions(zero, &samples.values[at..]);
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
    if !is_in_range(median, delta) || tolerance <= 1e-200 * delta {
        return Ok(None);
    }
    let reach = 1.0 + 1.01 * spread / delta;
    let mut pass = ZonePass { median, gain: delta.recip(), ends: [-reach, reach] };
    let guessed = (reach < MAX_GUESS).then(|| lane.run(&pass)).transpose()?;
    let mut summary = match guessed.filter(ZoneSummary::encloses_minima) {
        Some(summary) => summary,
        None => {
            // The loss is within ¼ of |r|, whose mean rises at 2p or more beyond the
            // quantiles ½ ± p.
            let share = ((delta / spread).sqrt() / 4.0).clamp(0.002, 0.17);
            for (end, side) in pass.ends.iter_mut().zip([-1.0, 1.0]) {
                let quantile = lane.quantile(Key::Value, 0.5 + side * share)?;
                let edge = if side < 0.0 { quantile.upper } else { quantile.lower };
                *end = (edge - median) / delta + side * (1.0 + 0.126 / share);
            }
            if !(0.0..MAX_REACH).contains(&(pass.ends[1] - pass.ends[0])) {
                return Ok(None);
            }
            lane.run(&pass)?
        }
    };
    // The slope cannot rise faster than with all weight inside, so these steps pass no minimum.
    while !summary.has_few_knots() {
        let [low, high] = pass.ends;
        pass.ends = [0, 1].map(|end| pass.ends[end] - 0.499 * summary.slope(end) / summary.weight);
        // No step rules out the knots between two minima, or those of tied samples beside one.
        if !(1e-3..0.95 * (high - low)).contains(&(pass.ends[1] - pass.ends[0])) {
            break;
        }
        summary = lane.run(&pass)?;
    }
    let mut walk = lane.run(&KnotPass(pass))?;
    sort_by(&mut walk.knots, |a, b| a[0].total_cmp(&b[0]), plan.runner)?;
    let rounding = 8.0 * f64::EPSILON * summary.weight;
    let Some((mut vertex, curvature)) = lowest_vertex(&walk, pass.ends, rounding) else {
        return Ok(None);
    };
    let mut error = rounding / curvature;
    for _ in 0..MAX_REFINEMENTS {
        if error * delta <= tolerance {
            break;
        }
        // Afresh, the slope has only the errors of the samples inside, and those of this step.
        let step = lane.run(&ZonePass { ends: [vertex; 2], ..pass })?.slope(0) / curvature;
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
