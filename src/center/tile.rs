//! Many short lanes at once, one in each vector element and in their own float type. A lane's
//! result does not depend on its neighbors.

use std::ops::Range;
use std::sync::atomic::Ordering;

use crate::Result;
use crate::center::fits::{Fit, Fits};
use crate::center::solver::{
    Goal, Method, Plan, Roots, Start, fast_roots, is_moderate, roots_from_middle, totals,
};
use crate::center::stderr::{Influence, MadSteps, QuantileReach, SampleSize};
use crate::data::Batch;
use crate::kernel::{FloatVector, ManyLanes, Precision, Room, Standardizer};
use crate::pass::{EarlyExit, LaneResult, NanPolicy};
use crate::scale::{GAUSSIAN_MAD, Order, Spread, Tile};
use crate::simd::{Bits, Interleaved, Mask, Real, Vector, dispatch, inlined};

/// The median of fewer samples is often too far from their center for the series.
const FEW: f64 = 16.0;

/// A lane to fit on its own.
#[derive(Default)]
pub(super) struct Unsettled {
    pub(super) lane: usize,
    pub(super) spread: Option<Spread>,
    /// The center and the scale, if it lacks only its error. So they keep their bits.
    pub(super) found: Option<[f64; 2]>,
}

/// Returns the lanes left. It calls `ahead` with those of each tile, so that the next batch
/// arrives as this one is solved.
pub(super) fn fit_tiles<T: Precision>(
    plan: &Plan<'_>,
    batch: &Batch<T>,
    ahead: &dyn Fn(Range<usize>),
    out: &mut Fits<'_>,
) -> Result<Vec<Unsettled>> {
    let unsettled = dispatch!(T, zero => {
        let zero = Interleaved::of(zero);
        let (tile, room) = (Tile::new(zero), (Room::new(zero), Vec::new()));
        Solver { plan, batch, tile, room, bandwidth: [zero; 2] }.run(ahead, out)
    });
    unsettled.map_err(EarlyExit::into_error)
}

struct Solver<'a, V: Vector> {
    plan: &'a Plan<'a>,
    batch: &'a Batch<V::Real>,
    tile: Tile<V>,
    room: (Room<V>, Vec<V>),
    /// The last count that each lane had, and the bandwidth for that.
    bandwidth: [V; 2],
}

/// A tile's results, where their centers and their errors are settled, and the middle of its lanes
/// if that was needed.
type Solved<V> = (Fit<V>, [<V as Vector>::Mask; 2], Option<Order<V>>);

impl<V: FloatVector> Solver<'_, V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run(&mut self, ahead: &dyn Fn(Range<usize>), out: &mut Fits) -> LaneResult<Vec<Unsettled>> {
        let (settings, batch, mut unsettled, mut empty) =
            (&self.plan.settings, self.batch, vec![], 0);
        for first in (0..batch.lanes).step_by(V::WIDTH) {
            let lanes = V::WIDTH.min(batch.lanes - first);
            ahead(first..first + lanes);
            self.tile.load(batch, first);
            let numbers = self.tile.count;
            let count =
                if settings.nan_policy == NanPolicy::Omit { numbers } else { self.tile.present };
            let is_undefined = numbers.lt(count) | numbers.lt(settings.min_count.max(1) as f64);
            let given =
                (!batch.scales.is_empty()).then(inlined!(|| count.load(&batch.scales[first..])));
            let (mut fit, [is_settled, has_error], order) = self.fit(given, !is_undefined)?;
            for field in [&mut fit.center, &mut fit.scale, &mut fit.stderr, &mut fit.df] {
                *field = is_undefined.select(f64::NAN, *field);
            }
            out.set_each(first, lanes, Fit { count, ..fit });

            // A lane on its own raises what there is to raise.
            let mut is_fine =
                (is_settled & has_error | is_undefined) & !self.tile.weight_unit.is_nan();
            if settings.nan_policy == NanPolicy::Raise {
                is_fine = is_fine & numbers.eq(count);
            }
            let real_lanes = u64::MAX >> (64 - lanes);
            empty += ((count.eq(0.0) & is_fine).bits() & real_lanes).count_ones() as usize;
            let mut left = (!is_fine).bits() & real_lanes;
            while left != 0 {
                let lane = left.trailing_zeros() as usize;
                let found = [&fit.center, &fit.scale].map(|field| field.elements()[lane].into());
                let found = (is_settled.bits() >> lane & 1 == 1).then_some(found);
                let spread = order.and_then(|order| order.spread_of(lane));
                unsettled.push(Unsettled { lane: first + lane, spread, found });
                left &= left - 1;
            }
        }
        self.plan.shortfalls[0].fetch_add(empty, Ordering::Relaxed);
        Ok(unsettled)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lanes(&mut self) -> ManyLanes<'_, V> {
        let (samples, (room, kept)) = (self.tile.samples(), &mut self.room);
        ManyLanes { samples, count: self.tile.count, loss: self.plan.loss, room, kept }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fit(&mut self, given: Option<V>, is_wanted: V::Mask) -> LaneResult<Solved<V>> {
        let (plan, goal) = (self.plan, self.plan.settings.goal);
        let mut fit = Fit::all(self.tile.count.splat(f64::NAN));
        if plan.method == Method::Mean && goal == Goal::Center {
            self.tile.leave_unsorted();
            fit.center = self.mean();
            return Ok((fit, [fit.center.abs().lt(f64::INFINITY); 2], None));
        }
        let spreads_ties = plan.tie_weights(given.is_some()).is_some();
        let order = self.tile.order(spreads_ties, goal == Goal::Estimate);
        let Order { origin, deviation, range, mut shift, .. } = order;
        (fit.center, fit.median) = (origin, order.is_tied.select(f64::NAN, origin));
        fit.scale = given.unwrap_or(deviation / GAUSSIAN_MAD);
        let (is_constant, has_scale) = (range.eq(0.0), fit.scale.gt(0.0));
        let mut is_settled =
            order.is_sound() & (is_moderate(fit.scale) | deviation.eq(0.0) & !has_scale);
        match plan.method {
            _ if goal == Goal::Scale => {}
            Method::Quantile(0.5) => {}
            Method::Quantile(q) => fit.center = self.tile.quantile(origin.splat(q)),
            Method::Mean => {
                fit.center = self.mean();
                is_settled = is_settled & fit.center.abs().lt(f64::INFINITY);
            }
            _ => {
                let is_pending = is_settled & is_wanted & has_scale & !is_constant;
                let (root, is_found) = self.solve(&order, fit.scale, is_pending)?;
                shift = root * fit.scale;
                fit.center = is_found.select(origin + shift, origin);
                let is_median = if plan.limit_quantile() == 0.5 { !has_scale } else { is_constant };
                is_settled = is_settled & (is_constant | is_median) | is_found;
            }
        }
        let mut has_error = is_settled;
        if goal == Goal::Scores {
            fit.center = is_constant.select(origin, fit.center);
            is_settled = is_settled & (has_scale | is_constant);
        } else if goal == Goal::Estimate {
            let (kind, unit) = (plan.settings.weight_kind, self.tile.weight_unit);
            let size = match self.batch.weights.is_empty() {
                true => SampleSize::unweighted(self.tile.count),
                false => SampleSize::of(&mut self.lanes(), kind, unit)?,
            };
            let (error, is_known) = self.error(&order, (&fit, shift, given.is_none()), size)?;
            fit.stderr = size.draws.gt(1.0).select(is_constant.select(0.0, error), f64::NAN);
            fit.df = size.draws - 1.0;
            has_error = is_constant
                | if plan.method == Method::Mean { is_known } else { is_known & has_scale };
        }
        Ok((fit, [is_settled, has_error], Some(order)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mean(&self) -> V {
        let [sum, weight] = totals(self.tile.count.splat(0.0), self.tile.samples(), 1.0);
        sum.value() / weight.value()
    }

    /// How many scales each center is from its origin, and which that `is_pending` are found.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn solve(&mut self, order: &Order<V>, scale: V, is_pending: V::Mask) -> Roots<V> {
        let (plan, count, is_plain) = (self.plan, self.tile.count, self.batch.weights.is_empty());
        let resolution = order.deviation.gt(0.0).select(order.deviation, scale.min(order.range));
        let mut start = Start::new(plan, [order.origin, order.shift, scale, resolution]);
        // A tile's weights are below 2.
        (start.weight, start.is_rough) = (count * if is_plain { 1.0 } else { 2.0 }, count.lt(FEW));
        start.is_pending = start.is_pending & is_pending;
        let (root, is_found) = fast_roots(plan, &mut self.lanes(), start)?;
        start.is_pending = start.is_pending & !is_found;
        if !(is_plain && start.is_pending.any()) {
            return Ok((root, is_found));
        }
        let clearance = self.tile.clearance(order.origin) / scale;
        let (other, is_other) = roots_from_middle(plan, &mut self.lanes(), start, clearance)?;
        Ok((is_other.select(other, root), is_found | is_other))
    }

    /// The errors of centers that lie a `shift` from their origins, and where they are known.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn error(
        &mut self,
        order: &Order<V>,
        (fit, mut shift, is_mad): (&Fit<V>, V, bool),
        size: SampleSize<V>,
    ) -> LaneResult<(V, V::Mask)> {
        let (plan, mut scale, mut mad) = (self.plan, fit.scale, None);
        if let Method::Quantile(q) = plan.method {
            let reach = QuantileReach::new(q, size.draws);
            let ends = [self.tile.quantile(reach.levels[0]), self.tile.quantile(reach.levels[1])];
            return Ok((reach.error(ends, fit.center), fit.center.abs().lt(f64::INFINITY)));
        } else if plan.method == Method::Mean {
            (scale, shift) = (order.range, fit.center - order.origin);
        } else if is_mad {
            if (!size.draws.eq(self.bandwidth[0])).any() {
                self.bandwidth = [size.draws, size.bandwidth()];
            }
            let (gain, [low, middle, high]) = (scale.recip(), order.cells);
            let cells = [low * gain, middle * gain, high * gain];
            mad = Some(MadSteps::new(plan, (shift - order.shift) * gain, cells, self.bandwidth[1]));
        }
        let at = Standardizer::about(order.origin, shift, scale.recip());
        let sums = Influence::new(plan).sum(&mut self.lanes(), at, (size, mad))?;
        let is_in_range =
            sums.squares.gt(V::Real::pick(1e-25, 1e-250)) & sums.squares.lt(f64::INFINITY);
        let mut is_known = is_moderate(scale) & is_in_range;
        if plan.bounds.is_none() {
            is_known = is_known & !sums.is_saturated(size);
        }
        Ok((sums.error(plan, size, mad) * scale, is_known))
    }
}
