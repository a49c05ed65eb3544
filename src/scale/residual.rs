//! The typical size of a model's errors.

use std::ops::Range;

use super::mad::Scale;
use crate::Result;
use crate::data::{Borrowed, Samples, Steps, Table};
use crate::pass::{BlockReader, EarlyExit, NanPolicy, Runner};
use crate::select::{Key, Lane, LongLane, MAX_RESIDENT, Workspace};

/// |prediction − truth| as one lane, computed as it is read.
pub(crate) struct ResidualSizes<'a> {
    pub(crate) y_true: &'a dyn Table,
    pub(crate) y_pred: &'a dyn Table,
    /// Whether to leave out the residuals that are 0.
    pub(crate) skips_zeros: bool,
}

impl ResidualSizes<'_> {
    /// The median, which is NaN if no residual is left. A NaN residual is left out.
    pub(crate) fn median(&self, weights: Option<&dyn Table>, runner: Runner<'_>) -> Result<f64> {
        let found = if self.samples() <= MAX_RESIDENT {
            let (mut sizes, mut buffer, mut workspace) =
                (Vec::new(), Vec::new(), Workspace::default());
            let values = self.fetch(0, 0..self.samples(), &mut sizes);
            let weights = weights.map(|weights| weights.fetch(0, 0..values.len(), &mut buffer));
            let (tally, mut lane) = workspace.load(Samples { values, weights }, runner)?;
            NanPolicy::Omit.admit(tally).and_then(|()| lane.quantile(Key::Value, 0.5))
        } else {
            LongLane::new(&mut BlockReader::new(self, weights, 0, runner)?, NanPolicy::Omit)
                .and_then(|mut lane| lane.quantile(Key::Value, 0.5))
        };
        match found {
            Err(EarlyExit::Failed(error)) => Err(error),
            found => Ok(found.map_or(f64::NAN, |median| median.midpoint())),
        }
    }

    /// The median over Φ⁻¹(¾), which for Gaussian errors is their standard deviation.
    pub(crate) fn scale(&self, weights: Option<&dyn Table>, runner: Runner<'_>) -> Result<f64> {
        Ok(Scale::new(None, self.median(weights, runner)?).value())
    }

    fn size(&self, y_true: f64, y_pred: f64) -> f64 {
        let size = (y_pred - y_true).abs();
        if self.skips_zeros && size == 0.0 { f64::NAN } else { size }
    }
}

impl Table for ResidualSizes<'_> {
    fn lanes(&self) -> usize {
        1
    }

    fn samples(&self) -> usize {
        self.y_pred.samples()
    }

    fn borrow(&self, _lane: usize) -> Borrowed<'_> {
        Borrowed::Nothing
    }

    fn read(&self, lanes: Range<usize>, samples: Range<usize>, out: &mut [f64], steps: Steps) {
        self.y_pred.read(lanes, samples.clone(), out, steps);
        let mut buffer = Vec::new();
        let y_true = self.y_true.fetch(0, samples, &mut buffer);
        let subtract = |(slot, &y_true): (&mut f64, &f64)| *slot = self.size(y_true, *slot);
        match steps.sample {
            // Only without a stride does the loop vectorize.
            1 => out.iter_mut().zip(y_true).for_each(subtract),
            step => out.iter_mut().step_by(step).zip(y_true).for_each(subtract),
        }
    }

    fn gather(&self, lane: usize, samples: &[usize], out: &mut [f64]) {
        let mut y_true = vec![0.0; samples.len()];
        self.y_true.gather(lane, samples, &mut y_true);
        self.y_pred.gather(lane, samples, out);
        out.iter_mut().zip(y_true).for_each(|(slot, y_true)| *slot = self.size(y_true, *slot));
    }
}
