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
        Ok(Self {
            threshold: require_non_negative("threshold", threshold)?,
            min_scale: require_non_negative("min_scale", min_scale)?,
        })
    }

    /// Where a window's MAD is 0, the `step` of the series stands in, and rounding is no outlier.
    fn is_outlier(self, x: f64, (center, mad): (f64, f64), step: f64) -> bool {
        let scale = if mad == 0.0 { step.max(center.abs() * two_to(-42)) } else { mad };
        // Halves keep a distance from overflowing. A NaN is no outlier.
        (0.5 * x - 0.5 * center).abs() > self.threshold * (0.5 * scale.max(self.min_scale))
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
        let tasks = pieces(0..samples.samples(), TASK).zip(outliers.chunks_mut(TASK));
        runner.for_each(tasks, |(part, outliers)| {
            let (mut buffer, fits) =
                (Vec::new(), centers[part.clone()].iter().zip(&scales[part.clone()]));
            for ((outlier, &x), (&center, &mad)) in
                outliers.iter_mut().zip(samples.fetch(0, part, &mut buffer)).zip(fits)
            {
                *outlier = self.is_outlier(x, (center, mad), 0.0);
            }
            Ok(())
        })?;
        // The step takes a sort, so it is found only where it could clear a sample.
        let mut buffer = Vec::new();
        for (range, mut step) in series {
            for at in range.clone().filter(|&at| scales[at] == 0.0) {
                if outliers[at] {
                    let step = *step.insert(
                        step.map_or_else(|| Self::step_of(samples, range.clone(), runner), Ok)?,
                    );
                    outliers[at] = self.is_outlier(
                        samples.fetch(0, at..at + 1, &mut buffer)[0],
                        (centers[at], 0.0),
                        step,
                    );
                }
            }
        }
        let tasks = pieces(0..samples.samples(), TASK).zip(centers.chunks_mut(TASK));
        runner.for_each(tasks, |(part, centers)| {
            let (mut buffer, outliers) = (Vec::new(), &outliers[part.clone()]);
            for ((center, &x), &outlier) in
                centers.iter_mut().zip(samples.fetch(0, part, &mut buffer)).zip(outliers)
            {
                *center = if outlier { *center } else { x };
            }
            Ok(())
        })
    }

    /// The step of a part of the one lane of `samples`.
    pub(crate) fn step_of(
        samples: &dyn Table,
        series: Range<usize>,
        runner: Runner<'_>,
    ) -> Result<f64> {
        let tally = |part| {
            let mut buffer = Vec::new();
            let finite: Vec<_> = samples
                .fetch(0, part, &mut buffer)
                .iter()
                .copied()
                .filter(|x| x.is_finite())
                .collect();
            Samples::unweighted(&finite).run(&Census::ALL)
        };
        let mut tallies = Default::default();
        runner
            .try_run(pieces(series, TASK), tally, |part| Summary::try_merge(&mut tallies, part))?;
        Ok(series_step(
            &Runs::new(Census::ALL, tallies, (WeightKind::Sampling, 1.0), runner)?
                .to_buffer()
                .values,
        ))
    }
}
