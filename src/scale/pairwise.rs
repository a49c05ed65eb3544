//! The two scales that rest on the distances between samples (Rousseeuw and Croux, 1993).

use super::{qn, sn};
use crate::Result;
use crate::error::ensure_room;
use crate::pass::{LaneResult, Runner, sort_by};
use crate::select::{Lane, PivotBracket, ascending};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pairwise {
    Qn,
    Sn,
}

/// A lane's finite samples in order. The others are infinitely far from all.
pub(crate) struct SortedLane {
    pub(crate) finite: Vec<f64>,
    pub(crate) count: usize,
}

impl SortedLane {
    /// Weights only tell which samples are left out.
    pub(crate) fn of(lane: &mut impl Lane, runner: Runner<'_>) -> LaneResult<Self> {
        ensure_room(3 * lane.len())?;
        let all = lane.run(&PivotBracket::ALL)?;
        let (count, mut finite) = (all.count(), all.inside.values);
        sort_by(&mut finite, ascending, runner)?;
        Ok(Self { finite, count })
    }

    /// The scale, which for Gaussian data is the standard deviation. In a small sample that takes
    /// the factors that `is_corrected` asks for, which are those of the R package robustbase.
    pub(crate) fn scale(
        &self,
        kind: Pairwise,
        is_corrected: bool,
        runner: Runner<'_>,
    ) -> Result<f64> {
        if self.count < 2 {
            return Ok(0.0);
        }
        let (scale, factor) = match kind {
            Pairwise::Qn => {
                let distance = qn::quartile_of_distances(&self.finite, self.count, runner)?;
                (distance * qn::GAUSSIAN_FACTOR, qn::small_sample_factor(self.count))
            }
            Pairwise::Sn => {
                let distance = sn::median_of_medians(&self.finite, self.count)?;
                (distance * sn::GAUSSIAN_FACTOR, sn::small_sample_factor(self.count))
            }
        };
        Ok(if is_corrected { scale * factor } else { scale })
    }

    /// Each finite sample's influence on the logarithm of that corrected `scale`.
    pub(crate) fn influences(&self, kind: Pairwise, scale: f64) -> Result<Vec<f64>> {
        match kind {
            Pairwise::Qn => {
                let distance = scale / qn::GAUSSIAN_FACTOR / qn::small_sample_factor(self.count);
                qn::influences(&self.finite, self.count, distance)
            }
            Pairwise::Sn => {
                let distance = scale / sn::GAUSSIAN_FACTOR / sn::small_sample_factor(self.count);
                sn::influences(&self.finite, self.count, distance)
            }
        }
    }
}
