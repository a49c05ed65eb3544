//! A first look at where the points lie.

use super::cloud::{ByAxis, Cloud};
use crate::Result;
use crate::simd::slices::{index_of, largest, least};

/// Its distances are along whichever axis makes them largest, so that no square can overflow.
pub(super) struct Survey {
    /// The point nearest to the median along each axis.
    pub(super) middle: usize,
    /// The point farthest from `middle`.
    pub(super) farthest: usize,
    /// The median distance from `middle`. It is 0 if that has over half of the weight.
    pub(super) typical: f64,
    /// From `middle`. They may have overflowed.
    pub(super) distances: Vec<f64>,
}

impl Survey {
    pub(super) fn of(cloud: &Cloud<'_>) -> Result<Self> {
        let middle = {
            let distances = cloud.distances_by_axis(Some(&cloud.medians(&ByAxis(cloud))?))?;
            index_of(&distances, least(&distances))
        };
        let distances = cloud.distances_by_axis(Some(&cloud.point(middle)?))?;
        let farthest = index_of(&distances, largest(&distances));
        let typical = cloud.median(&distances)?.min(f64::MAX);
        Ok(Self { middle, farthest, typical, distances })
    }
}
