//! The centers of an array's lanes. Their length decides how the work is shared out.

use std::cmp::Reverse;
use std::ops::Range;

use super::tile::{Tiles, strip_lanes};
use crate::Result;
use crate::center::lane::{fit_copy, fit_streamed};
use crate::center::solver::{Fit, Plan};
use crate::data::{Borrowed, Buffer, Samples, Steps, Table};
use crate::pass::{Stream, pieces};
use crate::scale::read_scales;
use crate::select::{MAX_DEPTH, MAX_RESIDENT, Workspace};
use crate::simd::Real;

/// Roughly the samples in one parallel task.
pub(crate) const TASK: usize = 1 << 16;
/// Strided lanes are copied this many at a time, which uses each cache line whole.
const BATCH: usize = 8;

/// Fewer lanes than this would leave a tile mostly empty.
const MIN_TILED: usize = 4;

/// The data of a call. Weights have the shape of the values.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<'a> {
    pub(crate) values: &'a dyn Table,
    pub(crate) weights: Option<&'a dyn Table>,
    /// One lane, with a scale for each result.
    pub(crate) scales: Option<&'a dyn Table>,
}

/// Where the results go, one for each lane. `None` skips one.
#[derive(Default)]
pub(crate) struct Fits<'a, T> {
    pub(crate) center: Option<&'a mut [T]>,
    pub(crate) scale: Option<&'a mut [T]>,
    pub(crate) stderr: Option<&'a mut [T]>,
    pub(crate) count: Option<&'a mut [usize]>,
}

/// Orders the axes that a lane runs through so that reading it follows memory.
pub(crate) fn reading_order(shape: &[usize], strides: &[isize], axes: &[usize]) -> Vec<usize> {
    let mut axes = axes.to_vec();
    axes.sort_by_key(|&axis| (shape[axis] > 1, Reverse(strides[axis].unsigned_abs())));
    axes
}

impl Lanes<'_> {
    pub(super) fn lanes_per_task(&self) -> usize {
        let len = self.values.samples();
        let unit = if len <= MAX_DEPTH { strip_lanes(len) } else { BATCH };
        if len > MAX_RESIDENT { 1 } else { (TASK / len.max(4)).next_multiple_of(unit) }
    }

    /// Returns how many lanes had nothing left in them.
    pub(crate) fn fit_into<T: Real>(&self, plan: &Plan<'_>, mut out: Fits<'_, T>) -> Result<usize> {
        let tasks = pieces(0..self.values.lanes(), self.lanes_per_task())
            .map(|lanes| (lanes.clone(), out.split_off(lanes.len())));
        let work = |(lanes, out): (Range<usize>, Fits<'_, T>)| {
            let mut fits = vec![Fit::EMPTY; lanes.len()];
            self.fit(plan, lanes, &mut fits)?;
            out.store(&fits);
            Ok(fits.iter().filter(|fit| fit.count == 0).count())
        };
        let mut empty = 0;
        plan.runner.run(tasks, work, |count| empty += count)?;
        Ok(empty)
    }

    pub(crate) fn fit(&self, plan: &Plan<'_>, lanes: Range<usize>, fits: &mut [Fit]) -> Result<()> {
        let scales = read_scales(self.scales, lanes.clone())?;
        let scales = scales.as_deref();
        match self.values.samples() {
            0 => Ok(()),
            len if len <= MAX_DEPTH && plan.suits_tiles() && self.values.lanes() >= MIN_TILED => {
                self.fit_tiled(plan, lanes, scales, fits)
            }
            len if len <= MAX_RESIDENT => self.fit_resident(plan, lanes, scales, fits),
            _ => lanes.zip(fits).enumerate().try_for_each(|(index, (lane, fit))| {
                *fit = self.fit_long(plan, lane, scales.map(|scales| scales[index]))?;
                Ok(())
            }),
        }
    }

    pub(super) fn read(&self, lanes: Range<usize>, out: &mut Buffer, steps: Steps) {
        let samples = 0..self.values.samples();
        self.values.read(lanes.clone(), samples.clone(), &mut out.values, steps);
        if let Some(weights) = self.weights {
            weights.read(lanes, samples, &mut out.weights, steps);
        }
    }

    fn fit_tiled(
        &self,
        plan: &Plan<'_>,
        lanes: Range<usize>,
        scales: Option<&[f64]>,
        fits: &mut [Fit],
    ) -> Result<()> {
        let (depth, mut tiles) = (self.values.samples(), Tiles::default());
        for part in pieces(0..lanes.len(), strip_lanes(depth)) {
            let (buffer, width) = tiles.layout(part.len(), depth, self.weights.is_some());
            self.read(
                lanes.start + part.start..lanes.start + part.end,
                buffer,
                Steps { lane: 1, sample: width },
            );
            tiles.fit(
                plan,
                |_| depth,
                scales.map(|scales| &scales[part.clone()]),
                &mut fits[part],
            )?;
        }
        Ok(())
    }

    fn fit_resident(
        &self,
        plan: &Plan<'_>,
        lanes: Range<usize>,
        scales: Option<&[f64]>,
        fits: &mut [Fit],
    ) -> Result<()> {
        let len = self.values.samples();
        let (mut copies, mut workspace) = (Buffer::default(), Workspace::default());
        // A few long lanes would be a large share of the input, so they are copied in smaller batches.
        let batch = (self.values.lanes() / 96).clamp(1, BATCH).max(8192 / len);
        for part in pieces(0..lanes.len(), batch) {
            let in_place = |index| match self.values.borrow(lanes.start + index) {
                Borrowed::Double(values) if self.weights.is_none() => {
                    Some(Samples { values, weights: None })
                }
                _ => None,
            };
            if in_place(part.start).is_none() {
                copies.values.resize(part.len() * len, 0.0);
                copies.weights.resize(self.weights.map_or(0, |_| part.len() * len), 0.0);
                self.read(
                    lanes.start + part.start..lanes.start + part.end,
                    &mut copies,
                    Steps { lane: len, sample: 1 },
                );
            }
            for (copy, index) in part.enumerate() {
                let samples = in_place(index)
                    .unwrap_or_else(|| copies.samples().part(copy * len..(copy + 1) * len));
                fits[index] =
                    fit_copy(plan, &mut workspace, samples, scales.map(|scales| scales[index]))?;
            }
        }
        Ok(())
    }

    pub(crate) fn fit_long(&self, plan: &Plan<'_>, lane: usize, scale: Option<f64>) -> Result<Fit> {
        fit_streamed(plan, &mut Stream::new(self.values, self.weights, lane, plan.runner)?, scale)
    }
}

impl<'a, T: Real> Fits<'a, T> {
    pub(crate) fn centers(centers: &'a mut [T]) -> Self {
        Self { center: Some(centers), ..Self::default() }
    }

    /// Takes the first `len` results away.
    pub(crate) fn split_off(&mut self, len: usize) -> Self {
        let floats = |column: &mut Option<&'a mut [T]>| column.as_mut()?.split_off_mut(..len);
        Self {
            center: floats(&mut self.center),
            scale: floats(&mut self.scale),
            stderr: floats(&mut self.stderr),
            count: self.count.as_mut().and_then(|count| count.split_off_mut(..len)),
        }
    }

    pub(crate) fn store(self, fits: &[Fit]) {
        fn fill<E>(column: Option<&mut [E]>, fits: &[Fit], field: impl Fn(&Fit) -> E) {
            column
                .unwrap_or_default()
                .iter_mut()
                .zip(fits)
                .for_each(|(slot, fit)| *slot = field(fit));
        }
        fill(self.center, fits, |fit| T::from_f64(fit.center));
        fill(self.scale, fits, |fit| T::from_f64(fit.scale));
        fill(self.stderr, fits, |fit| T::from_f64(fit.stderr));
        fill(self.count, fits, |fit| fit.count);
    }
}
