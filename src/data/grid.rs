//! An `ndarray` view, read as lanes.

use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, ArrayViewD, Axis, Ix2, aview1, s};

use super::element::{Borrowed, Element};
use super::table::{Steps, Table};
use crate::simd::{Real, dispatch, prefetch_far};

/// An `ndarray` view as a [`Table`].
pub(crate) struct Grid<'a, E> {
    /// The axes that count lanes, then those that count samples, merged where their strides allow.
    view: ArrayViewD<'a, E>,
    lane_axes: usize,
    /// The same view, where one axis of each kind is left.
    whole: Option<ArrayView2<'a, E>>,
    lanes: usize,
    samples: usize,
}

impl<'a, E: Element> Grid<'a, E> {
    /// One lane, in row-major order.
    pub(crate) fn flat(view: ArrayViewD<'a, E>) -> Self {
        let axes: Vec<_> = (0..view.ndim()).collect();
        Self::new(view, &axes)
    }

    pub(crate) fn of_slice(values: &'a [E]) -> Self {
        Self::flat(aview1(values).into_dyn())
    }

    /// Lanes that run through `sample_axes`, the last one fastest. The other axes count the lanes,
    /// in row-major order.
    pub(crate) fn new(view: ArrayViewD<'a, E>, sample_axes: &[usize]) -> Self {
        let mut order: Vec<_> =
            (0..view.ndim()).filter(|axis| !sample_axes.contains(axis)).collect();
        let kept = order.len();
        order.extend(sample_axes);
        let view = view.permuted_axes(order);
        let lanes = view.shape()[..kept].iter().product();
        let samples = view.shape()[kept..].iter().product();

        // An axis of length 1 leads each kind, so that neither is ever without one.
        let mut view = view.insert_axis(Axis(kept)).insert_axis(Axis(0));
        let mut lane_axes = kept + 1;
        if !view.is_empty() {
            for axis in (0..view.ndim() - 1).rev() {
                if axis + 1 != lane_axes && view.merge_axes(Axis(axis), Axis(axis + 1)) {
                    view.index_axis_inplace(Axis(axis), 0);
                    lane_axes -= usize::from(axis < lane_axes);
                }
            }
        }
        let whole = view.clone().into_dimensionality().ok();
        Self { view, lane_axes, whole, lanes, samples }
    }

    pub(crate) fn table(&self) -> &dyn Table {
        self
    }

    /// The shape of the largest rectangles that have plain strides.
    fn plane_shape(&self) -> (usize, usize) {
        let shape = self.view.shape();
        (shape[self.lane_axes - 1], shape[shape.len() - 1])
    }

    /// The rest of the plane that holds this sample of this lane, starting from it.
    fn plane_from(&self, lane: usize, sample: usize) -> ArrayView2<'a, E> {
        match self.whole {
            Some(whole) => whole.slice_move(s![lane.., sample..]),
            None => self.section_from(lane, sample, self.lane_axes - 1),
        }
    }

    /// As [`Self::plane_from`], with rows that run along `row_axis`.
    fn section_from(
        &self,
        mut lane: usize,
        mut sample: usize,
        row_axis: usize,
    ) -> ArrayView2<'a, E> {
        let mut view = self.view.clone();
        for axis in (0..self.view.ndim()).rev() {
            let len = view.len_of(Axis(axis));
            let position = if axis < self.lane_axes { &mut lane } else { &mut sample };
            if axis == row_axis || axis + 1 == self.view.ndim() {
                view.slice_axis_inplace(Axis(axis), (*position % len..).into());
            } else {
                view.index_axis_inplace(Axis(axis), *position % len);
            }
            *position /= len;
        }
        view.into_dimensionality::<Ix2>().expect("two axes are left")
    }

    fn copy<T: Real>(
        &self,
        lanes: Range<usize>,
        samples: Range<usize>,
        out: &mut [T],
        steps: Steps,
    ) {
        let (plane_rows, plane_columns) = self.plane_shape();
        if plane_columns < self.samples && lanes.len() == 1 {
            return self.read_folded(lanes.start, samples, out, steps.sample);
        }
        for rows in split_at_multiples(lanes.clone(), plane_rows) {
            for columns in split_at_multiples(samples.clone(), plane_columns) {
                let plane = self.plane_from(rows.start, columns.start);
                let start = (rows.start - lanes.start) * steps.lane
                    + (columns.start - samples.start) * steps.sample;
                let plane = plane.slice_move(s![..rows.len(), ..columns.len()]);
                copy_plane(plane, &mut out[start..], steps);
            }
        }
    }

    /// Reads a lane that runs through several axes, many rows at a time, since they may be short.
    fn read_folded<T: Real>(&self, lane: usize, samples: Range<usize>, out: &mut [T], step: usize) {
        let (_, width) = self.plane_shape();
        let mut at = samples.start;
        while at < samples.end {
            let (section, left) =
                (self.section_from(lane, at, self.view.ndim() - 2), samples.end - at);
            let rows =
                if section.ncols() == width { section.nrows().min(left / width).max(1) } else { 1 };
            let section = section.slice_move(s![..rows, ..section.ncols().min(left)]);
            let steps = Steps { lane: width * step, sample: step };
            copy_plane(section, &mut out[(at - samples.start) * step..], steps);
            at += section.len();
        }
    }
}

impl<E: Element> Table for Grid<'_, E> {
    fn lanes(&self) -> usize {
        self.lanes
    }

    fn samples(&self) -> usize {
        self.samples
    }

    fn borrow(&self, lane: usize) -> Borrowed<'_> {
        let row = match self.whole {
            Some(whole) if !whole.is_empty() => whole.index_axis_move(Axis(0), lane),
            None if !self.view.is_empty() && self.plane_shape().1 == self.samples => {
                self.plane_from(lane, 0).index_axis_move(Axis(0), 0)
            }
            _ => return Borrowed::Nothing,
        };
        row.to_slice().map_or(Borrowed::Nothing, E::borrow)
    }

    fn read(&self, lanes: Range<usize>, samples: Range<usize>, out: &mut [f64], steps: Steps) {
        self.copy(lanes, samples, out, steps);
    }

    fn read_single(
        &self,
        lanes: Range<usize>,
        samples: Range<usize>,
        out: &mut [f32],
        steps: Steps,
    ) {
        self.copy(lanes, samples, out, steps);
    }

    fn interleaved_size(&self) -> Option<usize> {
        let stride = |axis: usize| self.view.stride_of(Axis(axis)).unsigned_abs();
        let lanes = 1..stride(self.view.ndim() - 1);
        lanes.contains(&stride(self.lane_axes - 1)).then_some(size_of::<E>())
    }

    /// A stack has more rows than a processor follows by itself.
    fn prefetch(&self, lanes: Range<usize>) {
        let Some(whole) = self.whole.filter(|whole| whole.stride_of(Axis(0)) == 1) else { return };
        for lane in lanes.step_by((64 / size_of::<E>()).max(1)) {
            for sample in 0..self.samples as isize {
                prefetch_far(
                    whole
                        .as_ptr()
                        .wrapping_add(lane)
                        .wrapping_offset(sample * whole.stride_of(Axis(1))),
                );
            }
        }
    }

    fn gather(&self, lane: usize, samples: &[usize], out: &mut [f64]) {
        for (slot, &sample) in out.iter_mut().zip(samples) {
            *slot = match &self.whole {
                Some(whole) => whole[(lane, sample)].to_f64(),
                None => self.plane_from(lane, sample)[(0, 0)].to_f64(),
            };
        }
    }
}

/// Cuts `range` wherever it crosses a multiple of `step`.
fn split_at_multiples(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        (start < range.end).then(|| {
            let piece = start..range.end.min((start / step + 1) * step);
            start = piece.end;
            piece
        })
    })
}

/// Copies along whichever axis is closer together in memory, unless that one is very short.
fn copy_plane<E: Element, T: Real>(plane: ArrayView2<'_, E>, out: &mut [T], steps: Steps) {
    let [lane_stride, sample_stride] =
        [0, 1].map(|axis| plane.stride_of(Axis(axis)).unsigned_abs());
    let across_lanes = match plane.dim() {
        (rows, columns) if rows.min(columns) < 8 => rows > columns,
        _ => lane_stride < sample_stride,
    };
    let (plane, outer_step, inner_step) = match across_lanes {
        true => (plane.reversed_axes(), steps.sample, steps.lane),
        false => (plane, steps.lane, steps.sample),
    };
    for (index, run) in plane.outer_iter().enumerate() {
        copy_run(run, &mut out[index * outer_step..], inner_step);
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn copy_run<E: Element, T: Real>(run: ArrayView1<'_, E>, out: &mut [T], step: usize) {
    match run.to_slice() {
        Some(run) if step == 1 => dispatch!(T, _zero => convert(run, out)),
        Some(run) => (0..run.len()).for_each(|at| out[at * step] = T::from_f64(run[at].to_f64())),
        None => (0..run.len()).for_each(|at| out[at * step] = T::from_f64(run[at].to_f64())),
    }
}

/// The compiler turns this into the widest conversions that it may use.
#[cfg_attr(not(debug_assertions), inline(always))]
fn convert<E: Element, T: Real>(run: &[E], out: &mut [T]) {
    for (slot, x) in out[..run.len()].iter_mut().zip(run) {
        *slot = T::from_f64(x.to_f64());
    }
}
