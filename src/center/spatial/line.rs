//! Points on one line. Only they can have a flat minimum, and the solver for one lane knows how to
//! find its midpoint.

use std::ops::Range;

use super::block::{Block, Lines};
use super::cloud::{BLOCK_AXES, ByAxis, Cloud};
use super::survey::Survey;
use crate::Result;
use crate::center::solver::Plan;
use crate::data::{Grid, Table};
use crate::error::try_filled;
use crate::pass::pieces;
use crate::simd::slices::largest;

/// How far off the line rounding may have put a point, relative to its coordinates.
const SLACK: f64 = 4.0 * f64::EPSILON;

/// The line through two distinct points. They may be long, so it reads them a part at a time.
struct Line<'a> {
    cloud: &'a Cloud<'a>,
    ends: [usize; 2],
    /// The axis that the line runs most along, which serves as its parameter.
    lead: usize,
    /// The two points along that axis.
    leading: [f64; 2],
    /// Halving keeps differences from overflowing, but would cost tiny values their last bit.
    shrink: f64,
}

impl<'a> Line<'a> {
    fn through(cloud: &'a Cloud<'a>, ends: [usize; 2]) -> Self {
        let mut line = Self { cloud, ends, lead: 0, leading: [0.0; 2], shrink: 1.0 };
        if line.parts().any(|axes| line.read(axes).iter().any(|end| largest(end) > 1e300)) {
            line.shrink = 0.5;
        }
        for axes in line.parts() {
            let [start, end] = line.read(axes.clone());
            for (axis, (start, end)) in axes.zip(start.into_iter().zip(end)) {
                if line.gap(start, end).abs() > line.along(line.leading[1]).abs() {
                    (line.lead, line.leading) = (axis, [start, end]);
                }
            }
        }
        line
    }

    fn parts(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        pieces(0..self.cloud.samples(), BLOCK_AXES)
    }

    fn read(&self, axes: Range<usize>) -> [Vec<f64>; 2] {
        self.ends.map(|end| self.cloud.fetch(end, axes.clone(), &mut Vec::new()).to_vec())
    }

    fn gap(&self, start: f64, x: f64) -> f64 {
        x * self.shrink - start * self.shrink
    }

    fn along(&self, leading: f64) -> f64 {
        self.gap(self.leading[0], leading)
    }

    /// Where the line starts along each of `axes`, and that axis's slope against the lead.
    fn course(&self, axes: Range<usize>) -> Vec<(f64, f64)> {
        let ([start, end], run) = (self.read(axes), self.along(self.leading[1]));
        start.into_iter().zip(end).map(|(start, end)| (start, self.gap(start, end) / run)).collect()
    }

    fn holds_every_point(&self) -> Result<bool> {
        let (cloud, mut block, mut buffer) = (self.cloud, Block::new(Lines::Points), Vec::new());
        let slack = |start: f64, x: f64| SLACK * x.abs() + SLACK * start.abs();
        for points in pieces(0..cloud.lanes(), cloud.block_len()) {
            buffer.resize(points.len(), 0.0);
            ByAxis(cloud).read_lane(self.lead, points.clone(), &mut buffer);
            for axes in self.parts() {
                cloud.runner.check_stop()?;
                block.read(cloud, points.clone(), axes.clone());
                let course = self.course(axes);
                let is_on_line = block.lines().zip(&buffer).all(|(point, &leading)| {
                    let (along, play) = (self.along(leading), slack(self.leading[0], leading));
                    point.iter().zip(&course).all(|(&x, &(start, slope))| {
                        (self.gap(start, x) - slope * along).abs()
                            <= slack(start, x) + slope.abs() * play
                    })
                });
                if !is_on_line {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The length of the line for each unit along the lead.
    fn stretch(&self) -> f64 {
        let course = self.parts().flat_map(|axes| self.course(axes));
        course.map(|(_, slope)| slope * slope).sum::<f64>().sqrt()
    }

    fn point_at(&self, leading: f64) -> Result<Vec<f64>> {
        let (mut point, along) = (try_filled(0.0, self.cloud.samples())?, self.along(leading));
        let course = self.parts().flat_map(|axes| self.course(axes));
        for (x, (start, slope)) in point.iter_mut().zip(course) {
            *x = (start * self.shrink + slope * along) / self.shrink;
        }
        point[self.lead] = leading;
        Ok(point)
    }
}

/// The spatial center, if the points are on a line.
pub(super) fn center_on_line(
    plan: &Plan<'_>,
    cloud: &Cloud<'_>,
    survey: &Survey,
    given: Option<f64>,
) -> Result<Option<Vec<f64>>> {
    if survey.distances[survey.farthest] == 0.0 {
        return cloud.point(survey.middle).map(Some);
    }
    let line = Line::through(cloud, [survey.middle, survey.farthest]);
    if !line.holds_every_point()? {
        return Ok(None);
    }

    let lane = ByAxis(cloud).to_vec(line.lead, 0..cloud.lanes())?;
    let median = cloud.median(&lane)?;
    let scale = match given {
        Some(scale) => scale / line.stretch(),
        None => {
            let distances: Vec<_> = lane.iter().map(|x| (x - median).abs()).collect();
            cloud.median(&distances)?.min(f64::MAX)
        }
    };
    let found = match scale {
        0.0 => median,
        _ => cloud.centers(plan, &Grid::of_slice(&lane), Some(scale))?[0],
    };
    let sample = lane.iter().position(|&x| x == found);
    sample.map_or_else(|| line.point_at(found), |point| cloud.point(point)).map(Some)
}
