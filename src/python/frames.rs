//! A list of arrays, read as a stack without being joined.

use std::ops::Range;

use crate::data::{Borrowed, Steps, Table};

/// At least one frame. Each is one lane, with a sample of each of this table's lanes.
pub(super) struct Frames<'a>(pub(super) Vec<Box<dyn Table + 'a>>);

impl Table for Frames<'_> {
    fn lanes(&self) -> usize {
        self.0[0].samples()
    }

    fn samples(&self) -> usize {
        self.0.len()
    }

    fn borrow(&self, _: usize) -> Borrowed<'_> {
        Borrowed::Nothing
    }

    fn read(&self, lanes: Range<usize>, samples: Range<usize>, out: &mut [f64], steps: Steps) {
        for (at, frame) in self.0[samples].iter().enumerate() {
            frame.read(
                0..1,
                lanes.clone(),
                &mut out[at * steps.sample..],
                Steps { lane: 0, sample: steps.lane.max(1) },
            );
        }
    }

    fn gather(&self, lane: usize, samples: &[usize], out: &mut [f64]) {
        for (slot, &sample) in out.chunks_mut(1).zip(samples) {
            self.0[sample].gather(0, &[lane], slot);
        }
    }
}
