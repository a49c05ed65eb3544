//! The Hampel filter (Pearson, "Outliers in process modeling and identification", 2002).

use crate::Result;
use crate::data::{BLOCK, Table};
use crate::error::require_non_negative;
use crate::pass::{Runner, pieces};

/// How far from the center of its window a sample may lie.
#[derive(Clone, Copy)]
pub(crate) struct Hampel {
    threshold: f64,
    min_scale: f64,
}

impl Hampel {
    pub(crate) fn new(threshold: f64, min_scale: f64) -> Result<Self> {
        Ok(Self {
            threshold: require_non_negative("threshold", threshold)?,
            min_scale: require_non_negative("min_scale", min_scale)?,
        })
    }

    /// Flags the outliers in the one lane of `samples`, and puts each other sample in the place of
    /// its window's center.
    pub(crate) fn apply(
        self,
        samples: &dyn Table,
        (centers, scales): (&mut [f64], &[f64]),
        outliers: &mut [bool],
        runner: Runner<'_>,
    ) -> Result<()> {
        const TASK: usize = 16 * BLOCK;
        let outputs = centers.chunks_mut(TASK).zip(outliers.chunks_mut(TASK));
        let tasks = pieces(0..samples.samples(), TASK).zip(outputs);
        runner.for_each(tasks, |(part, (centers, outliers))| {
            let mut buffer = Vec::new();
            let inputs = samples.fetch(0, part.clone(), &mut buffer).iter().zip(&scales[part]);
            for ((&x, &scale), (center, outlier)) in inputs.zip(centers.iter_mut().zip(outliers)) {
                // Halves keep a distance from overflowing. A NaN is no outlier.
                let reach = self.threshold * (0.5 * scale.max(self.min_scale));
                *outlier = (0.5 * x - 0.5 * *center).abs() > reach;
                *center = if *outlier { *center } else { x };
            }
            Ok(())
        })
    }
}
