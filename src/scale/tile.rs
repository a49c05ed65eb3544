//! The medians and MADs of many short lanes at once, one in each vector element.

use super::ties::{Spread, cell_width, is_on_grid, width_at};
use crate::data::{Batch, Samples, weight_unit};
use crate::select::{BLOCK_ROWS, TIED_SHARE, sort_rows};
use crate::simd::{
    Bits, Compensated, MAX_WIDTH, Mask, Real, Vector, flatten, integer_base, midpoint,
};

/// One vector of a batch's lanes, each in ascending order.
pub(crate) struct Tile<V: Vector> {
    depth: usize,
    values: Vec<V>,
    /// In use where the batch has weights or a sample is left out, which then has weight 0.
    weights: Vec<V>,
    is_weighted: bool,
    is_ragged: bool,
    /// How many samples are numbers with a weight.
    pub(crate) count: V,
    /// How many have a weight, NaN among them.
    pub(crate) present: V,
    /// What the weights have been multiplied by. NaN where one is not allowed.
    pub(crate) weight_unit: V,
    scratch: [Vec<V>; 5],
}

/// The middle of each lane of a tile, as in [`Spread`].
#[derive(Clone, Copy)]
pub(crate) struct Order<V: Vector> {
    /// The plain median, rounded.
    pub(crate) origin: V,
    /// From there to the median.
    pub(crate) shift: V,
    pub(crate) deviation: V,
    pub(crate) cells: [V; 3],
    pub(crate) is_tied: V::Mask,
    /// From the least sample to the greatest.
    pub(crate) range: V,
}

impl<V: Vector> Order<V> {
    /// Where nothing has overflowed. Among ties, an infinity may be mistaken for the end of its
    /// lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn is_sound(&self) -> V::Mask {
        self.origin.abs().lt(V::Real::MODERATE)
            & self.deviation.lt(V::Real::MODERATE)
            & (self.range.lt(f64::INFINITY) | !self.is_tied)
    }

    /// That of one lane, if it has every digit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn spread_of(&self, lane: usize) -> Option<Spread> {
        let (of, has) = (
            |vector: &V| vector.elements()[lane].into(),
            |mask: V::Mask| mask.bits() >> lane & 1 == 1,
        );
        let (median, deviation): (f64, f64) =
            (of(&self.origin) + of(&self.shift), of(&self.deviation));
        let spread = Spread {
            median,
            deviation,
            cells: self.cells.each_ref().map(of),
            is_tied: has(self.is_tied),
        };
        (!V::Real::IS_SINGLE && has(self.is_sound())).then_some(spread)
    }
}

impl<V: Vector> Tile<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(zero: V) -> Self {
        let (count, present, weight_unit) = (zero, zero, zero.splat(1.0));
        let (depth, values, weights, is_weighted, is_ragged, scratch) = Default::default();
        Self {
            depth,
            values,
            weights,
            is_weighted,
            is_ragged,
            count,
            present,
            weight_unit,
            scratch,
        }
    }

    /// Each vector is a row. They are sorted only after [`Self::order`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn samples(&self) -> Samples<'_, V::Real> {
        let weights =
            (self.is_weighted || self.is_ragged).then(|| flatten(&self.weights[..self.depth]));
        Samples { values: flatten(&self.values[..self.depth]), weights }
    }

    /// Takes the lanes of a `batch` from this one on. A sample that is left out sorts last.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn load(&mut self, batch: &Batch<V::Real>, first: usize) {
        let (zero, depth) = (self.count.splat(0.0), batch.depth);
        (self.depth, self.present) = (depth, zero.load(&batch.lens[first..]));
        self.values.resize(depth.next_multiple_of(BLOCK_ROWS), zero);
        let mut has_nan = zero.lt(zero);
        for (value, row) in self.values.iter_mut().zip(batch.values.chunks_exact(batch.width)) {
            *value = zero.load(&row[first..]);
            has_nan = has_nan | value.is_nan();
        }
        self.values[depth..].fill(zero.splat(f64::INFINITY));
        self.is_weighted = !V::Real::IS_SINGLE && !batch.weights.is_empty();
        (self.is_ragged, self.count) = (has_nan.any(), zero.splat(depth as f64));
        if !(self.is_weighted || self.is_ragged) {
            return;
        }
        self.weights.clear();
        self.weights.resize(self.values.len(), zero);
        self.weights[..depth].fill(zero.splat(1.0));
        if self.is_weighted {
            self.load_weights(batch, first);
        }
        // Rows that no lane has are dropped, since a tile's windows differ less than a batch's.
        (self.count, self.depth) = (zero, 0);
        for row in 0..depth {
            let (value, weight) = (self.values[row], self.weights[row]);
            let is_present = weight.gt(0.0) & !value.is_nan();
            self.values[self.depth] = is_present.select(value, f64::INFINITY);
            self.weights[self.depth] = is_present.select(weight, 0.0);
            self.count = self.count + is_present.select(1.0, 0.0);
            self.depth += usize::from(is_present.any());
        }
        self.depth = self.depth.max(1);
        for (rows, filler) in [(&mut self.values, f64::INFINITY), (&mut self.weights, 0.0)] {
            rows.truncate(self.depth.next_multiple_of(BLOCK_ROWS));
            rows[self.depth..].fill(zero.splat(filler));
        }
    }

    /// Brings each lane's weights near 1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load_weights(&mut self, batch: &Batch<V::Real>, first: usize) {
        let zero = self.count.splat(0.0);
        let (mut largest, mut is_valid) = (zero, zero.eq(zero));
        for (weight, row) in self.weights.iter_mut().zip(batch.weights.chunks_exact(batch.width)) {
            *weight = zero.load(&row[first..]);
            (largest, is_valid) = (largest.max(*weight), is_valid & weight.ge(0.0));
        }
        let mut units = [V::Real::default(); 2 * MAX_WIDTH];
        for (unit, &largest) in units.iter_mut().zip(largest.elements()) {
            *unit = V::Real::from_f64(weight_unit(largest.into()));
        }
        (self.weight_unit, self.present) =
            ((is_valid & largest.lt(f64::INFINITY)).select(zero.load(&units), f64::NAN), zero);
        for weight in &mut self.weights[..self.depth] {
            self.present = self.present + weight.gt(0.0).select(1.0, 0.0);
            // A weight that underflows still counts for something.
            *weight =
                weight.gt(0.0).select((*weight * zero.load(&units)).max(f64::MIN_POSITIVE), 0.0);
        }
    }

    /// Makes 0 of each sample that is left out, in place of sorting.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn leave_unsorted(&mut self) {
        self.fill_gaps(self.count.splat(0.0));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fill_gaps(&mut self, filler: V) {
        if self.is_weighted || self.is_ragged {
            for (value, weight) in self.values.iter_mut().zip(&self.weights) {
                *value = weight.gt(0.0).select(*value, filler);
            }
        }
    }

    /// Sorts the lanes. A sample that is left out then becomes its lane's median.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn order(&mut self, spreads_ties: bool, with_cells: bool) -> Order<V> {
        let (zero, depth) = (self.count.splat(0.0), self.depth);
        if self.is_weighted {
            sort_rows::<V, true>(&mut self.values, &mut self.weights);
        } else {
            sort_rows::<V, false>(&mut self.values, &mut []);
        }
        let mut greatest = self.values[depth - 1];
        if self.is_weighted || self.is_ragged {
            greatest = self.values[0];
            for (row, (value, weight)) in self.values.iter_mut().zip(&mut self.weights).enumerate()
            {
                if !self.is_weighted {
                    *weight = self.count.gt(row as f64).select(1.0, 0.0);
                }
                greatest = weight.gt(0.0).select(*value, greatest);
                // NaN is equal to nothing, and its gap marks the end of a lane.
                *value = weight.gt(0.0).select(*value, f64::NAN);
            }
        }
        let [.., distances, shares] = &mut self.scratch;
        let weights = self.is_weighted.then_some(&self.weights[..]);
        let [origin, shift, deviation] =
            middle(&self.values, weights, self.count, [distances, shares]);
        let (cells, range) = ([zero; 3], greatest - self.values[0]);
        let mut order = Order { origin, shift, deviation, cells, is_tied: zero.lt(zero), range };
        if spreads_ties {
            for pair in self.values[..depth].windows(2) {
                order.is_tied = order.is_tied | pair[0].eq(pair[1]);
            }
            if order.is_tied.any() {
                self.spread_ties(&mut order, with_cells);
            }
        }
        self.fill_gaps(origin);
        order
    }

    /// As [`Middle`](super::Middle) does for one lane, but with every point computed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn spread_ties(&mut self, order: &mut Order<V>, with_cells: bool) {
        let (zero, depth, origin) = (self.count.splat(0.0), self.depth, order.origin);
        let has_majority = order.deviation.eq(0.0) & order.range.gt(0.0);
        if has_majority.any() {
            order.is_tied = order.is_tied & (!has_majority | self.shows_grid(origin, has_majority));
        }
        for scratch in &mut self.scratch {
            scratch.resize(self.values.len(), zero);
        }
        let (values, [points, gaps, shares, distances, sorted_shares]) =
            (&self.values[..depth], &mut self.scratch);

        // Going up, each row learns its place in its run, and the gap below that.
        let (mut last, mut gap, mut place) = (zero.splat(f64::NAN), zero, zero);
        for ((&value, its_place), its_gap) in values.iter().zip(&mut *points).zip(&mut *gaps) {
            let step = value - std::mem::replace(&mut last, value);
            (gap, place) = (step.eq(0.0).select(gap, step), step.eq(0.0).select(place, -0.5) + 1.0);
            (*its_place, *its_gap) = (place, gap);
        }
        if self.is_weighted {
            share_within_runs(&self.weights[..depth], points, shares);
        }
        // Going down, it learns the run's size and the gap above.
        let (mut next_place, mut next_gap, mut size, mut above) =
            (zero, zero.splat(f64::NAN), zero, zero);
        for ((&value, point), &below) in values.iter().zip(&mut *points).zip(&*gaps).rev() {
            let (continues, place) = (next_place.gt(1.0), *point);
            (size, above) =
                (continues.select(size, place + 0.5), continues.select(above, next_gap));
            let offset = place / size - 0.5;
            let is_low = offset.lt(0.0);
            let width = cell_width(is_low.select(below, above), is_low.select(above, below));
            (*point, next_place, next_gap) = (offset.mul_add(width, value - origin), place, below);
        }
        let weights = self.is_weighted.then_some(&shares[..]);
        let [median, rest, deviation] =
            middle(points, weights, self.count, [distances, sorted_shares]);
        order.shift = order.is_tied.select(median + rest, order.shift);
        order.deviation = order.is_tied.select(deviation, order.deviation);

        let (mut next, mut next_gap, mut above) =
            (zero.splat(f64::NAN), zero.splat(f64::NAN), zero);
        for (&value, &below) in values.iter().zip(&*gaps).rev().take_while(|_| with_cells) {
            let continues = value.eq(next);
            above = continues.select(above, next_gap);
            let widths = [cell_width(below, above), cell_width(above, below)];
            for (cell, side) in order.cells.iter_mut().zip([-1.0, 0.0, 1.0]) {
                let width =
                    width_at(order.deviation.mul_add(side, order.shift), value - origin, widths);
                *cell = cell.max((continues & order.is_tied).select(width, 0.0));
            }
            (next, next_gap) = (value, below);
        }
    }

    /// As [`shows_grid`](super::ties::shows_grid), of `value` in the lanes that are `asked`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shows_grid(&self, value: V, asked: V::Mask) -> V::Mask {
        let (values, mut step) = (&self.values[..self.depth], value.splat(f64::INFINITY));
        for &other in values {
            let distance = (other - value).abs();
            step = (distance.gt(0.0) & distance.lt(step)).select(distance, step);
        }
        let (size, base) = (value.abs(), integer_base::<V>());
        let is_whole = step.eq(1.0) & (size.ge(base) | (size + base - base).eq(size));
        if !(asked & !is_whole).any() {
            return is_whole;
        }
        let (mut count, mut last) = (value.splat(0.0), value.splat(f64::NAN));
        for &other in values {
            let distance = (other - value).abs();
            let is_on = is_on_grid(distance, step, 1.0) | is_on_grid(distance, step, 2.0);
            count =
                count + (is_on & !other.eq(std::mem::replace(&mut last, other))).select(1.0, 0.0);
        }
        is_whole | count.ge(2.0)
    }

    /// How far the sorted samples are from their `median` at least, if they have no weights.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn clearance(&self, median: V) -> V {
        if !self.is_ragged {
            return (self.values[self.depth / 2] - median)
                .min(median - self.values[(self.depth - 1) / 2]);
        }
        let mut least = median.splat(f64::INFINITY);
        for (&value, weight) in self.values.iter().zip(&self.weights) {
            least = least.min(weight.gt(0.0).select((value - median).abs(), least));
        }
        least
    }

    /// Each lane's `q`-quantile, once they are sorted.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn quantile(&self, q: V) -> V {
        let weights = (self.is_weighted || self.is_ragged).then_some(&self.weights[..]);
        quantile(&self.values[..self.depth], weights, q)
    }
}

/// Gives each row the mean weight of its run, in which it has one of the `places` ½, 1½ and so on.
#[cfg_attr(not(debug_assertions), inline(always))]
fn share_within_runs<V: Vector>(weights: &[V], places: &[V], shares: &mut [V]) {
    let zero = weights[0].splat(0.0);
    let (mut sum, mut error) = (zero, zero);
    for ((&weight, &place), share) in weights.iter().zip(places).zip(&mut *shares) {
        let kept = place.gt(1.0).select(1.0, 0.0);
        let mut total = Compensated::starting_at(zero);
        total.push(sum * kept);
        total.push(weight);
        (sum, error) = (sum * kept + weight, error * kept + total.error());
        *share = (sum + error) / (place + 0.5);
    }
    for row in (1..weights.len()).rev() {
        shares[row - 1] = places[row].gt(1.0).select(shares[row], shares[row - 1]);
    }
}

/// The rounded median of sorted `points`, what a single float has left out of it, and the median
/// distance. Without `weights`, each lane has its first `count`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn middle<V: Vector>(
    points: &[V],
    weights: Option<&[V]>,
    count: V,
    scratch: [&mut Vec<V>; 2],
) -> [V; 3] {
    let zero = count.splat(0.0);
    if let Some(weights) = weights {
        let (median, [distances, shares]) =
            (quantile(points, Some(weights), zero.splat(0.5)), scratch);
        distances.clear();
        for &point in points {
            let distance = (point - median).abs();
            distances.push(distance.is_nan().select(f64::INFINITY, distance));
        }
        shares.clear();
        shares.extend(weights);
        sort_rows::<V, true>(distances, shares);
        return [median, zero, quantile(distances, Some(shares), zero.splat(0.5))];
    }
    // Each count that some lane has is served in turn. Usually there is one.
    let (mut found, mut pending) = ([zero; 3], count.gt(0.0));
    while pending.any() {
        let len: f64 = count.elements()[pending.bits().trailing_zeros() as usize].into();
        let (chosen, points) = (count.eq(len), &points[..len as usize]);
        let (lower, upper) = ((points.len() - 1) / 2, points.len() / 2);
        let (mut median, mut rest) = (points[lower], zero);
        if upper > lower {
            median = midpoint(points[lower], points[upper]);
            if V::Real::IS_SINGLE {
                rest = ((points[lower] - median) + (points[upper] - median)) * 0.5;
            }
        }
        let mut deviation = least_reach(points, [median, rest], lower);
        if upper > lower {
            deviation = midpoint(deviation, least_reach(points, [median, rest], upper));
        }
        for (found, own) in found.iter_mut().zip([median, rest, deviation]) {
            *found = chosen.select(own, *found);
        }
        pending = pending & !chosen;
    }
    found
}

/// The k + 1 points nearest the median are a stretch, so their reach needs no second sort.
#[cfg_attr(not(debug_assertions), inline(always))]
fn least_reach<V: Vector>(sorted: &[V], [median, rest]: [V; 2], k: usize) -> V {
    let mut least = median.splat(f64::INFINITY);
    for (&first, &last) in sorted.iter().zip(&sorted[k..]) {
        least = least.min(match V::Real::IS_SINGLE {
            true => (median - first + rest).max(last - median - rest),
            false => (median - first).max(last - median),
        });
    }
    least
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn quantile<V: Vector>(sorted: &[V], weights: Option<&[V]>, q: V) -> V {
    let mut total = Compensated::starting_at(q.splat(0.0));
    for row in 0..sorted.len() {
        total.push(if let Some(weights) = weights { weights[row] } else { q.splat(1.0) });
    }
    // The weight from the current row up to the quantile.
    let mut ahead = total.scaled(q);
    let (mut lower, mut upper, slack) = (sorted[0], sorted[0], ahead.value() * TIED_SHARE);
    for (row, &point) in sorted.iter().enumerate() {
        let weight = if let Some(weights) = weights { weights[row] } else { q.splat(1.0) };
        lower = (weight.gt(0.0) & ahead.value().gt(slack)).select(point, lower);
        upper = (weight.gt(0.0) & ahead.value().ge(-slack)).select(point, upper);
        ahead.push(-weight);
    }
    midpoint(lower, upper)
}
