//! Short lanes, copied side by side for the vector code.

use super::samples::{Buffer, Samples};
use crate::Result;
use crate::simd::{MAX_WIDTH, Real};

/// Short lanes side by side, in their own float type: row i holds sample i of each.
#[derive(Default)]
pub(crate) struct Batch<T> {
    pub(crate) values: Vec<T>,
    /// Empty if there are none. Only `f64` lanes have them.
    pub(crate) weights: Vec<T>,
    /// Each lane's length before it was padded with NaN.
    pub(crate) lens: Vec<T>,
    /// Each lane's fixed scale. Empty if they have none.
    pub(crate) scales: Vec<T>,
    pub(crate) lanes: usize,
    /// The length of a row, which holds whole tiles.
    pub(crate) width: usize,
    pub(crate) depth: usize,
}

impl<T: Real> Batch<T> {
    /// The lanes of this depth to take at a time: rows long enough to stream from memory, in a
    /// batch small enough for the cache. An odd number of tiles keeps the rows out of each other's
    /// cache sets.
    pub(crate) fn lanes_at(depth: usize) -> usize {
        2 * MAX_WIDTH * ((T::pick(512, 256) / depth.max(1)).clamp(T::pick(5, 3), 15) | 1)
    }

    /// Makes room. The lanes that pad a row are constant, which costs the least.
    pub(crate) fn resize(
        &mut self,
        (lanes, depth): (usize, usize),
        is_weighted: bool,
        scales: Option<&[f64]>,
    ) -> Result<()> {
        (self.lanes, self.width, self.depth) =
            (lanes, lanes.next_multiple_of(2 * MAX_WIDTH), depth);
        let len = self.width.saturating_mul(depth);
        for (rows, len) in
            [(&mut self.values, len), (&mut self.weights, if is_weighted { len } else { 0 })]
        {
            rows.truncate(if lanes < self.width { 0 } else { len });
            rows.try_reserve(len - rows.len())?;
            rows.resize(len, T::from_f64(1.0));
        }
        self.lens.clear();
        self.lens.resize(self.width, T::from_f64(depth as f64));
        self.scales.clear();
        self.scales.extend(scales.unwrap_or_default().iter().map(|&scale| T::from_f64(scale)));
        self.scales.resize(scales.map_or(0, |_| self.width), T::from_f64(1.0));
        Ok(())
    }

    /// Fills each row with the `samples` from one of the `starts` on.
    pub(crate) fn copy_rows(
        &mut self,
        samples: Samples<'_>,
        starts: impl Iterator<Item = usize> + Clone,
    ) {
        for (source, rows) in
            [(Some(samples.values), &mut self.values), (samples.weights, &mut self.weights)]
        {
            for (row, start) in rows.chunks_exact_mut(self.width).zip(starts.clone()) {
                let source = &source.unwrap_or_default()[start..][..self.lanes];
                row.iter_mut().zip(source).for_each(|(slot, &x)| *slot = T::from_f64(x));
            }
        }
    }

    /// Makes `copy` the samples of one lane.
    pub(crate) fn copy_lane(&self, lane: usize, copy: &mut Buffer) {
        let len = Into::<f64>::into(self.lens[lane]) as usize;
        for (copy, rows) in [(&mut copy.values, &self.values), (&mut copy.weights, &self.weights)] {
            copy.clear();
            copy.extend(rows.chunks_exact(self.width).take(len).map(|row| row[lane].into()));
        }
    }
}
