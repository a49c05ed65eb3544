//! Many short lanes at once, one in each vector element and in their own float type.
//!
//! A lane's result does not depend on its neighbors. One that the vector code cannot settle is
//! solved again on its own.

use std::ops::Range;
use std::sync::atomic::Ordering;

use crate::Result;
use crate::center::fits::Fits;
use crate::center::lane::{Fit, Known, fit_resident};
use crate::center::solver::{
    Goal, Method, Newton, Plan, PsiSums, huber_step, series_roots, tail_roots, tail_sums, totals,
};
use crate::center::stderr::{
    InfluenceSums, MadSteps, Psi, QuantileReach, SampleSize, Scores, weight_sums,
};
use crate::data::{Batch, Buffer};
use crate::kernel::{Precision, Standardizer, TermColumns, sum_rows_in_turns};
use crate::loss::Form;
use crate::pass::{NanPolicy, WeightKind, pieces};
use crate::scale::{GAUSSIAN_MAD, Order, Spread, Tile};
use crate::select::{MAX_DEPTH, Workspace};
use crate::simd::{Bits, Interleaved, Mask, Real, Vector, dispatch};

/// A lane that takes more of Newton's steps than this is solved on its own.
const MAX_STEPS: usize = 16;
/// The median of fewer samples is often too far from their center for the series.
const FEW: usize = 16;

/// What differs from lane to lane, besides the samples.
#[derive(Clone, Copy, Default)]
pub(crate) struct LaneOptions<'a> {
    /// Each lane's length before it was padded, if some were and NaN is not left out.
    pub(crate) lens: Option<&'a [usize]>,
    pub(crate) scales: Option<&'a [f64]>,
}

/// Lanes that can be laid side by side.
pub(crate) trait ShortLanes {
    fn is_weighted(&self) -> bool;
    /// The rows that these `lanes` take.
    fn depth(&self, lanes: Range<usize>) -> usize;
    /// Fills every row of a `batch` that has room for them, with NaN past the end of a short lane.
    fn fill<T: Precision>(&self, lanes: Range<usize>, batch: &mut Batch<T>);
    /// Hints that these `lanes` come soon. They may lie past the end.
    fn prefetch(&self, _lanes: Range<usize>) {}
}

/// Writes a result for each of these `lanes`. The `options` count from the first of them.
pub(crate) fn fit_in_batches(
    plan: &Plan<'_>,
    source: &impl ShortLanes,
    lanes: Range<usize>,
    options: LaneOptions<'_>,
    mut out: Fits<'_>,
) -> Result<()> {
    let (mut single, mut double) = (Batch::<f32>::default(), Batch::<f64>::default());
    let is_single = plan.suits_single() && !source.is_weighted();
    let depth = source.depth(lanes.clone());
    for part in pieces(
        lanes.clone(),
        if is_single { Batch::<f32>::lanes_at(depth) } else { Batch::<f64>::lanes_at(depth) },
    ) {
        plan.runner.check_stop()?;
        let own = part.start - lanes.start..part.end - lanes.start;
        let options = LaneOptions {
            lens: options.lens.map(|lens| &lens[own.clone()]),
            scales: options.scales.map(|scales| &scales[own]),
        };
        let (depth, out) = (source.depth(part.clone()), out.split_off(part.len()));
        let ahead = &|own: Range<usize>| source.prefetch(part.end + own.start..part.end + own.end);
        if is_single {
            single.resize(part.len(), depth, false)?;
            source.fill(part.clone(), &mut single);
            fit_batch(plan, &single, options, ahead, out)?;
        } else {
            double.resize(part.len(), depth, source.is_weighted())?;
            source.fill(part.clone(), &mut double);
            fit_batch(plan, &double, options, ahead, out)?;
        }
    }
    Ok(())
}

/// Calls `ahead` with the lanes of each tile, so that the next batch arrives as this one is solved.
fn fit_batch<T: Precision>(
    plan: &Plan<'_>,
    batch: &Batch<T>,
    options: LaneOptions<'_>,
    ahead: &dyn Fn(Range<usize>),
    mut out: Fits<'_>,
) -> Result<()> {
    // A count makes a tie of one sample, which a tile has no rows to spread.
    let has_counts = !batch.weights.is_empty()
        && plan.tie_weights(options.scales.is_some()) == Some(WeightKind::Counts);
    let mut unsettled = Vec::new();
    if batch.depth <= MAX_DEPTH && plan.settings.rule.is_mad() && !has_counts {
        dispatch!(T, zero => {
            let mut solver = Solver::new(Interleaved::of(zero), plan, batch);
            solver.run(options, ahead, &mut out, &mut unsettled)
        })?;
    } else {
        unsettled.extend((0..batch.lanes).map(|lane| Unsettled {
            lane,
            spread: None,
            found: None,
        }));
    }
    let (mut copy, mut workspace) = (Buffer::default(), Workspace::default());
    for Unsettled { lane, spread, found } in unsettled {
        batch.copy_lane(lane, options.lens.map_or(batch.depth, |lens| lens[lane]), &mut copy);
        let known = Known { spread, ..Known::at(options.scales.map(|scales| scales[lane])) };
        let fit = fit_resident(plan, &mut workspace, copy.samples(), known)?;
        out.set(lane, found.map_or(fit, |[center, scale]| Fit { center, scale, ..fit }));
    }
    Ok(())
}

/// A lane to fit on its own.
struct Unsettled {
    lane: usize,
    spread: Option<Spread>,
    /// If it lacks only its error, the center and the scale. They keep the bits that they have
    /// alone.
    found: Option<[f64; 2]>,
}

/// A tile's results, where their centers and their errors are settled, and the middle of its lanes
/// if that was needed.
type Solved<V> = (Fit<V>, [<V as Vector>::Mask; 2], Option<Order<V>>);

struct Solver<'a, V: Vector> {
    plan: &'a Plan<'a>,
    batch: &'a Batch<V::Real>,
    tile: Tile<V>,
    tanhs: Vec<V>,
    pulls: Vec<[V; 2]>,
    columns: TermColumns<V::Real>,
    /// The last count that each lane had, and the bandwidth for that.
    bandwidth: [V; 2],
}

/// The elements that stand for some numbers of the lanes from `first` on.
#[cfg_attr(not(debug_assertions), inline(always))]
fn load_lanes<V: Vector, N: Copy>(
    zero: V,
    numbers: &[N],
    first: usize,
    convert: impl Fn(N) -> f64,
) -> V {
    let mut elements = [V::Real::from_f64(1.0); 32];
    for (element, &number) in elements[..V::WIDTH].iter_mut().zip(&numbers[first..]) {
        *element = V::Real::from_f64(convert(number));
    }
    zero.load(&elements)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn is_moderate<V: Vector>(length: V) -> V::Mask {
    length.gt(V::Real::MODERATE.recip()) & length.lt(V::Real::MODERATE)
}

impl<'a, V: Vector<Real: Precision>> Solver<'a, V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(zero: V, plan: &'a Plan<'a>, batch: &'a Batch<V::Real>) -> Self {
        let (tanhs, pulls, columns) = Default::default();
        Self {
            plan,
            batch,
            tile: Tile::new(zero, batch.depth),
            tanhs,
            pulls,
            columns,
            bandwidth: [zero; 2],
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run(
        &mut self,
        options: LaneOptions<'_>,
        ahead: &dyn Fn(Range<usize>),
        out: &mut Fits<'_>,
        unsettled: &mut Vec<Unsettled>,
    ) -> Result<()> {
        let (plan, batch, zero, mut empty) =
            (self.plan, self.batch, self.bandwidth[0].splat(0.0), 0);
        for first in (0..batch.lanes).step_by(V::WIDTH) {
            let lanes = V::WIDTH.min(batch.lanes - first);
            ahead(first..first + lanes);
            self.tile.load(batch, first);
            let numbers = self.tile.count;
            let count = match options.lens {
                _ if plan.settings.nan_policy == NanPolicy::Omit => numbers,
                _ if !batch.weights.is_empty() => self.tile.present,
                Some(lens) => load_lanes(zero, lens, first, |len| len as f64),
                None => zero.splat(batch.depth as f64),
            };
            let is_undefined =
                numbers.lt(count) | numbers.lt(plan.settings.min_count.max(1) as f64);
            let given = options.scales.map(
                #[inline(always)]
                |scales| load_lanes(zero, scales, first, |scale| scale),
            );
            let (mut fit, [is_settled, has_error], order) = self.fit(given, !is_undefined)?;
            for field in [&mut fit.center, &mut fit.scale, &mut fit.stderr, &mut fit.df] {
                *field = is_undefined.select(f64::NAN, *field);
            }
            out.set_each(first, lanes, &Fit { count, ..fit });

            // A lane on its own raises what there is to raise.
            let mut is_fine =
                (is_settled & has_error | is_undefined) & !self.tile.weight_unit.is_nan();
            if plan.settings.nan_policy == NanPolicy::Raise {
                is_fine = is_fine & numbers.eq(count);
            }
            let real_lanes = u64::MAX >> (64 - lanes);
            empty += ((count.eq(0.0) & is_fine).bits() & real_lanes).count_ones() as usize;
            let mut left = (!is_fine).bits() & real_lanes;
            while left != 0 {
                let lane = left.trailing_zeros() as usize;
                let found = [&fit.center, &fit.scale].map(|field| field.elements()[lane].into());
                let found = (is_settled.bits() >> lane & 1 == 1).then_some(found);
                unsettled.push(Unsettled {
                    lane: first + lane,
                    spread: order.and_then(|order| order.spread_of(lane)),
                    found,
                });
                left &= left - 1;
            }
        }
        plan.shortfalls[0].fetch_add(empty, Ordering::Relaxed);
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fit(&mut self, given: Option<V>, is_wanted: V::Mask) -> Result<Solved<V>> {
        let (plan, goal, nan) =
            (self.plan, self.plan.settings.goal, self.tile.count.splat(f64::NAN));
        let mut fit =
            Fit { center: nan, scale: nan, stderr: nan, df: nan, median: nan, count: nan };
        if plan.method == Method::Mean && goal == Goal::Center {
            self.tile.leave_unsorted();
            fit.center = self.mean();
            return Ok((fit, [fit.center.abs().lt(f64::INFINITY); 2], None));
        }
        let order =
            self.tile.order(plan.tie_weights(given.is_some()).is_some(), goal == Goal::Estimate);
        let Order { origin, deviation, range, .. } = order;
        (fit.center, fit.median) = (origin, order.is_tied.select(f64::NAN, origin));
        fit.scale = given.unwrap_or(deviation / GAUSSIAN_MAD);
        let is_sound =
            order.is_sound() & (is_moderate(fit.scale) | deviation.eq(0.0) & fit.scale.eq(0.0));
        let (is_constant, has_scale) = (range.eq(0.0), fit.scale.gt(0.0));

        let (mut is_settled, mut shift) = (is_sound, order.shift);
        match plan.method {
            _ if goal == Goal::Scale => {}
            Method::Quantile(0.5) => {}
            Method::Quantile(q) => fit.center = self.tile.quantile(nan.splat(q)),
            Method::Mean => {
                fit.center = self.mean();
                is_settled = is_sound & fit.center.abs().lt(f64::INFINITY);
            }
            _ => {
                let is_degenerate = if plan.limit_quantile() == 0.5 {
                    is_constant | !has_scale
                } else {
                    is_constant
                };
                let is_solved;
                (shift, is_solved) =
                    self.solve(&order, fit.scale, is_sound & is_wanted & has_scale & !is_constant)?;
                fit.center = is_solved.select(origin + shift, origin);
                is_settled = is_sound & is_degenerate | is_solved;
            }
        }
        let mut has_error = is_settled;
        if goal == Goal::Scores {
            fit.center = is_constant.select(origin, fit.center);
            is_settled = is_settled & (has_scale | is_constant);
        } else if goal == Goal::Estimate {
            let size = self.size();
            let (error, is_known) =
                self.standard_error(&order, (&fit, shift, given.is_none()), size)?;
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

    /// How far each center is from its origin, and which of those that `is_pending` are found.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn solve(&mut self, order: &Order<V>, scale: V, is_pending: V::Mask) -> Result<(V, V::Mask)> {
        let (plan, samples, count) = (self.plan, self.tile.samples(), self.tile.count);
        let resolution = order.deviation.gt(0.0).select(order.deviation, scale.min(order.range));
        let tolerance =
            (resolution * plan.relative_tolerance()).max(order.origin.abs() * (V::Real::ULP / 4.0));
        let mut is_solved = count.lt(count);
        if let Method::Series { rate } = plan.method {
            let (threshold, gain) = (scale * rate.recip(), scale.recip() * rate);
            let mut shift = order.shift;
            if self.batch.depth < FEW {
                shift = shift
                    - huber_step(Standardizer::about(order.origin, shift, gain), samples)
                        * threshold;
            }
            let start = Standardizer::about(order.origin, shift, gain);
            let (moved, is_solved) = series_roots(
                (samples, count),
                start,
                (tolerance * gain, is_pending & is_moderate(threshold)),
                &mut self.tanhs,
            );
            let (shift, is_left) =
                (moved.mul_add(threshold, shift), is_pending & !is_solved & is_moderate(threshold));
            if !is_left.any() || !self.batch.weights.is_empty() {
                return Ok((shift, is_solved));
            }
            let clearance = self.tile.clearance(order.origin);
            let is_left = is_left & (clearance * gain).lt(V::Real::pick(1e5, 1e14));
            let lengths = [count.splat(0.0), clearance, threshold, tolerance];
            let (root, is_found) = tail_roots(
                lengths,
                is_left,
                #[inline(always)]
                |shift, lift| {
                    Result::<_>::Ok(tail_sums(
                        Standardizer::about(order.origin, shift, gain),
                        lift,
                        samples,
                    ))
                },
            )?;
            return Ok((is_found.select(root, shift), is_solved | is_found));
        }
        if plan.method != Method::Newton || plan.has_jumps() {
            return Ok((order.shift, is_solved));
        }
        let (gain, mut newton) =
            (scale.recip(), Newton::new(plan.form, order.shift, scale, tolerance));
        newton.is_pending = is_pending;
        if let (Form::Clipped { threshold }, true) = (plan.form, self.batch.weights.is_empty()) {
            // With no sample near the median, that is the middle of a flat minimum.
            is_solved = is_pending & self.tile.clearance(order.origin).ge(scale * threshold);
            (newton.at, newton.is_pending) =
                (is_solved.select(0.0, newton.at), is_pending & !is_solved);
        }
        if let Some(bounds) = plan.bounds {
            // A tile's weights are below 2.
            newton.max_bend = count
                * (bounds.max_third_derivative * if samples.weights.is_some() { 2.0 } else { 1.0 });
        }
        let extra = plan.extra(tolerance * gain);
        for _ in 0..MAX_STEPS {
            if !newton.is_pending.any() {
                break;
            }
            let trial = (Standardizer::about(order.origin, newton.at, gain), extra);
            let sums = sum_rows_in_turns(
                samples,
                count.splat(0.0),
                #[inline(always)]
                |turn| {
                    PsiSums::of(plan.loss, trial, turn, &mut self.columns).map(PsiSums::into_array)
                },
            )?;
            let sums = PsiSums::from_array(sums);
            let is_trusted =
                newton.is_pending & sums.is_trustworthy(count, newton.tolerance() * gain);
            if plan.bounds.is_none() {
                newton.is_pending = is_trusted;
            }
            newton.advance(sums.probe(plan.bounds.is_none()));
            is_solved = is_solved | is_trusted & !newton.is_pending;
        }
        if let Some(certificate) = plan.certificate {
            let evidence =
                certificate.evidence(Standardizer::about(order.origin, newton.at, gain), samples);
            for sum in evidence {
                is_solved = is_solved & sum.gt(0.0);
            }
        }
        Ok((newton.at, is_solved))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn size(&self) -> SampleSize<V> {
        if self.batch.weights.is_empty() {
            return SampleSize::unweighted(self.tile.count);
        }
        let sums = weight_sums(self.tile.count.splat(0.0), self.tile.samples());
        SampleSize::new(self.plan.settings.weight_kind, sums, self.tile.weight_unit)
    }

    /// The errors of centers that lie a `shift` from their origins, and where they are known.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn standard_error(
        &mut self,
        order: &Order<V>,
        (fit, mut shift, is_mad): (&Fit<V>, V, bool),
        size: SampleSize<V>,
    ) -> Result<(V, V::Mask)> {
        let (plan, mut scale, mut scores) = (self.plan, fit.scale, Scores::None);
        match plan.method {
            Method::Quantile(q) => {
                let reach = QuantileReach::new(q, size.draws);
                let ends =
                    [self.tile.quantile(reach.levels[0]), self.tile.quantile(reach.levels[1])];
                return Ok((reach.error(ends, fit.center), fit.center.abs().lt(f64::INFINITY)));
            }
            Method::Mean => (scale, shift) = (order.range, fit.center - order.origin),
            _ if is_mad => {
                if (!size.draws.eq(self.bandwidth[0])).any() {
                    self.bandwidth = [size.draws, size.bandwidth()];
                }
                let (gain, [low, middle, high]) = (scale.recip(), order.cells);
                let cells = [low * gain, middle * gain, high * gain];
                scores = Scores::Mad(MadSteps::new(
                    (shift - order.shift) * gain,
                    cells,
                    self.bandwidth[1],
                ));
            }
            _ => {}
        }
        let trial = (Standardizer::about(order.origin, shift, scale.recip()), &scores, size);
        let scratch = (&mut self.columns, &mut self.pulls);
        let sums = InfluenceSums::of(
            (plan.loss, Psi::of(plan, is_mad)),
            trial,
            self.tile.samples(),
            scratch,
        )?;
        let is_known = is_moderate(scale)
            & sums.squares.lt(f64::INFINITY)
            & sums.squares.gt(V::Real::pick(1e-25, 1e-250));
        let is_known =
            if plan.bounds.is_none() { is_known & !sums.is_saturated(size) } else { is_known };
        Ok((sums.standard_error(size, &scores, plan.settings.is_arm) * scale, is_known))
    }
}
