//! The Hampel filter (Pearson, "Outliers in process modeling and identification", 2002).

use std::ops::Range;

use crate::Result;
use crate::data::{BLOCK, Samples, Table};
use crate::error::require_non_negative;
use crate::pass::{Runner, Summary, WeightKind, pieces};
use crate::scale::series_step;
use crate::select::{Census, Runs};
use crate::simd::two_to;

const TASK: usize = 32 * BLOCK;

/// How far from the center of its window a sample may lie.
#[derive(Clone, Copy)]
pub(crate) struct Hampel {
    threshold: f64,
    min_scale: f64,
}

impl Hampel {
    pub(crate) fn new(threshold: f64, min_scale: f64) -> Result<Self> {
        let threshold = require_non_negative("threshold", threshold)?;
        Ok(Self { threshold, min_scale: require_non_negative("min_scale", min_scale)? })
    }

    /// Whether `x` is an outlier. If not, it takes the place of the `center`. Where the `mad` is 0,
    /// the `step` of the series stands in, and rounding is no outlier.
    fn filter(self, x: f64, center: &mut f64, mad: f64, step: f64) -> bool {
        let scale = if mad == 0.0 { step.max(center.abs() * two_to(-42)) } else { mad };
        // Halves keep a distance from overflowing. A NaN is no outlier.
        let limit = self.threshold * (0.5 * scale.max(self.min_scale));
        let is_outlier = (0.5 * x - 0.5 * *center).abs() > limit;
        *center = if is_outlier { *center } else { x };
        is_outlier
    }

    /// Flags the outliers in the one lane of `samples`, and puts each other sample in the place of
    /// its window's center. That lane is cut into `series`, each with its step if that is known.
    pub(crate) fn apply(
        self,
        (samples, series): (&dyn Table, impl Iterator<Item = (Range<usize>, Option<f64>)>),
        (centers, scales): (&mut [f64], &[f64]),
        outliers: &mut [bool],
        runner: Runner<'_>,
    ) -> Result<()> {
        let parts = centers.chunks_mut(TASK).zip(outliers.chunks_mut(TASK));
        runner.for_each(
            pieces(0..scales.len(), TASK).zip(parts),
            |(part, (centers, outliers))| {
                let (scales, buffer) = (&scales[part.clone()], &mut Vec::new());
                for (at, &x) in samples.fetch(0, part, buffer).iter().enumerate() {
                    outliers[at] = self.filter(x, &mut centers[at], scales[at], 0.0);
                }
                Ok(())
            },
        )?;
        // The step takes a sort, so it is found only where it could clear a sample.
        let buffer = &mut Vec::new();
        for (range, mut step) in series {
            for at in range.clone().filter(|&at| scales[at] == 0.0) {
                if outliers[at] {
                    let found =
                        step.map_or_else(|| Self::step_of(samples, range.clone(), runner), Ok);
                    let x = samples.fetch(0, at..at + 1, buffer)[0];
                    outliers[at] = self.filter(x, &mut centers[at], 0.0, *step.insert(found?));
                }
            }
        }
        Ok(())
    }

    /// The step of a `part` of the one lane of `samples`.
    pub(crate) fn step_of(samples: &dyn Table, part: Range<usize>, runner: Runner) -> Result<f64> {
        let tally = |part| {
            let mut finite = samples.fetch(0, part, &mut Vec::new()).to_vec();
            finite.retain(|x| x.is_finite());
            Samples::unweighted(&finite).run(&Census::ALL)
        };
        let mut all = Default::default();
        runner.try_run(pieces(part, TASK), tally, |part| Summary::try_merge(&mut all, part))?;
        let runs = Runs::new(Census::ALL, all, (WeightKind::Sampling, 1.0), runner)?;
        Ok(series_step(&runs.to_buffer().values))
    }
}
