//! Lanes of samples, whatever their element type and layout.

use std::ops::Range;

use super::element::Borrowed;
use crate::Result;
use crate::error::try_filled;

/// Where [`Table::read`] puts things: how far apart two lanes, and two samples of a lane, are.
#[derive(Clone, Copy)]
pub struct Steps {
    pub(crate) lane: usize,
    pub(crate) sample: usize,
}

/// Lanes of equal length. The element type and the strides stay behind this trait, so the code
/// above it compiles once and never copies a whole array.
pub trait Table: Sync {
    fn lanes(&self) -> usize;
    fn samples(&self) -> usize;
    fn borrow(&self, lane: usize) -> Borrowed<'_>;
    /// Copies a rectangle to `out`, as `f64`.
    fn read(&self, lanes: Range<usize>, samples: Range<usize>, out: &mut [f64], steps: Steps);
    /// Copies scattered samples of one lane.
    fn gather(&self, lane: usize, samples: &[usize], out: &mut [f64]);

    /// As [`Self::read`], of numbers that `f32` holds exactly.
    fn read_single(
        &self,
        lanes: Range<usize>,
        samples: Range<usize>,
        out: &mut [f32],
        steps: Steps,
    ) {
        let mut wide: Vec<_> = out.iter().map(|&x| f64::from(x)).collect();
        self.read(lanes, samples, &mut wide, steps);
        out.iter_mut().zip(wide).for_each(|(slot, x)| *slot = x as f32);
    }

    /// The bytes of a sample, if neighboring lanes are interleaved in memory.
    fn interleaved_size(&self) -> Option<usize> {
        None
    }

    /// Hints that these `lanes` are soon to be read whole.
    fn prefetch(&self, _lanes: Range<usize>) {}

    fn read_lane(&self, lane: usize, samples: Range<usize>, out: &mut [f64]) {
        self.read(lane..lane + 1, samples, out, Steps { lane: 0, sample: 1 });
    }

    /// A copy of part of a lane.
    fn to_vec(&self, lane: usize, samples: Range<usize>) -> Result<Vec<f64>> {
        let mut copy = try_filled(0.0, samples.len())?;
        if !copy.is_empty() {
            self.read_lane(lane, samples, &mut copy);
        }
        Ok(copy)
    }

    /// Part of a lane, copied to `buffer` only if it has to be.
    fn fetch<'a>(
        &'a self,
        lane: usize,
        samples: Range<usize>,
        buffer: &'a mut Vec<f64>,
    ) -> &'a [f64] {
        if let Borrowed::Double(values) = self.borrow(lane) {
            return &values[samples];
        }
        buffer.resize(samples.len(), 0.0);
        self.read_lane(lane, samples, buffer);
        buffer
    }
}
