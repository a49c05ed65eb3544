//! The centers of an array's lanes with their derivatives, found while each lane is still in cache.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, s};

use super::axes::Lanes;
use crate::Result;
use crate::center::derivative::Fitted;
use crate::center::fits::collect_fits;
use crate::center::solver::Plan;
use crate::data::{Batch, Buffer, Steps};
use crate::error::ensure_room;
use crate::pass::pieces;
use crate::select::MAX_DEPTH;
use crate::simd::{MAX_WIDTH, Real};

/// Where the results go, each with a row for each lane. The first and the last have one column.
pub(crate) struct Partials<'a, T> {
    pub(crate) center: ArrayViewMut2<'a, T>,
    pub(crate) by_sample: ArrayViewMut2<'a, T>,
    pub(crate) by_weight: Option<ArrayViewMut2<'a, T>>,
    pub(crate) by_scale: ArrayViewMut2<'a, T>,
}

impl<T: Real> Partials<'_, T> {
    pub(crate) fn fill(mut self, plan: &Plan<'_>, lanes: Lanes<'_>) -> Result<()> {
        let step = lanes.lanes_per_task();
        let results = [&mut self.center, &mut self.by_sample, &mut self.by_scale];
        let mut parts = results.map(|result| result.axis_chunks_iter_mut(Axis(0), step));
        let mut rest =
            self.by_weight.iter_mut().flat_map(|all| all.axis_chunks_iter_mut(Axis(0), step));
        let tasks = pieces(0..lanes.values.lanes(), step).map_while(|range| {
            let [center, by_sample, by_scale] =
                [parts[0].next()?, parts[1].next()?, parts[2].next()?];
            Some((range, Partials { center, by_sample, by_weight: rest.next(), by_scale }))
        });
        plan.runner.for_each(tasks, |(range, part)| part.fill_task(plan, lanes, range))
    }

    fn fill_task(mut self, plan: &Plan<'_>, lanes: Lanes<'_>, range: Range<usize>) -> Result<()> {
        let fits = collect_fits(range.len(), |fits| lanes.fit(plan, range.clone(), fits))?;
        let (len, mut buffer, mut by_scale) =
            (lanes.values.samples(), Buffer::default(), vec![0.0; fits.len()]);
        let batch = if len <= MAX_DEPTH { Batch::<f64>::lanes_at(len) } else { range.len() };
        for part in pieces(0..range.len(), batch).filter(|_| len > 0) {
            let [width, run] = [part.len(), len].map(|len| len.next_multiple_of(MAX_WIDTH));
            let (steps, size) = match len <= MAX_DEPTH {
                true => (Steps { lane: 1, sample: width }, width * len),
                false => (Steps { lane: run, sample: 1 }, run * part.len()),
            };
            ensure_room(if size > buffer.values.len() { 2 * size } else { 0 })?;
            lanes.read(range.start + part.start..range.start + part.end, &mut buffer, steps, size);
            let (has_mad, by_weight) = (lanes.scales.is_none(), self.by_weight.is_some());
            Fitted { plan, fits: &fits[part.clone()], steps, len, has_mad, by_weight }
                .differentiate(&mut buffer, &mut by_scale[part.clone()])?;
            let results = [&mut self.by_sample].into_iter().chain(&mut self.by_weight);
            for (result, found) in results.zip([&buffer.values, &buffer.weights]) {
                store(found, steps, result.slice_mut(s![part.clone(), ..]));
            }
        }
        for (lane, (fit, by_scale)) in fits.iter().zip(by_scale).enumerate() {
            self.center[[lane, 0]] = T::from_f64(fit.center);
            self.by_scale[[lane, 0]] = T::from_f64(by_scale);
        }
        Ok(())
    }
}

fn store<T: Real>(found: &[f64], steps: Steps, mut out: ArrayViewMut2<'_, T>) {
    let shape = out.dim().strides((steps.lane, steps.sample));
    let found = ArrayView2::from_shape(shape, found).expect("the buffer holds these lanes");
    // Along the memory of the result, since scattered writes cost more than scattered reads.
    let inner = Axis(usize::from(out.strides()[1] == 1));
    for (mut out, found) in out.lanes_mut(inner).into_iter().zip(found.lanes(inner)) {
        out.zip_mut_with(&found, |slot, &value| *slot = T::from_f64(value));
    }
}
