//! Points on one line. Only they can have a flat minimum, and the solver for one lane knows how to
//! find its midpoint.

use ndarray::Axis;

use super::cloud::{Cloud, Survey, index_of_least};
use super::matrix::norm;
use crate::Result;

use crate::center::solver::Plan;
use crate::select::Key;

/// How far off the line rounding may have put a point, relative to its coordinates.
const SLACK: f64 = 4.0 * f64::EPSILON;

/// The spatial center, if the points are on a line.
pub(super) fn center_on_line(
    plan: &Plan<'_>,
    cloud: &Cloud<'_>,
    survey: &Survey,
    given: Option<f64>,
) -> Result<Option<Vec<f64>>> {
    let (start, end) = (cloud.row(survey.middle), cloud.row(survey.farthest));
    if start == end {
        return Ok(Some(start));
    }
    // Halving keeps differences from overflowing, but would cost tiny values their last bit.
    let shrink = if start.iter().chain(&end).any(|x| x.abs() > 1e300) { 0.5 } else { 1.0 };
    let gap = |axis: usize, x: f64| x * shrink - start[axis] * shrink;
    // The axis that the line runs most along serves as its parameter.
    let lead = index_of_least(end.iter().enumerate().map(|(axis, &x)| -gap(axis, x).abs()));
    let slopes: Vec<_> =
        end.iter().enumerate().map(|(axis, &x)| gap(axis, x) / gap(lead, end[lead])).collect();

    let points = cloud.points.view();
    let slack = |axis: usize, x: f64| SLACK * x.abs() + SLACK * start[axis].abs();
    let is_on_line = points.outer_iter().all(|point| {
        let (along, play) = (gap(lead, point[lead]), slack(lead, point[lead]));
        point.iter().zip(&slopes).enumerate().all(|(axis, (&x, slope))| {
            (gap(axis, x) - slope * along).abs() <= slack(axis, x) + slope.abs() * play
        })
    });
    if !is_on_line {
        return Ok(None);
    }

    let (lane, median) = (points.column(lead), survey.medians[lead]);
    let scale = match given {
        Some(scale) => scale / norm(&slopes),
        None => cloud.median(&lane.to_vec(), Key::Distance(median)).midpoint().min(f64::MAX),
    };
    let found = match scale {
        0.0 => median,
        _ => cloud.centers(plan, lane.insert_axis(Axis(1)), Some(scale))?[0],
    };
    if let Some(point) = lane.iter().position(|&x| x == found) {
        return Ok(Some(cloud.row(point)));
    }
    let coordinate = |(x, slope): (&f64, &f64)| (x * shrink + slope * gap(lead, found)) / shrink;
    let mut center: Vec<_> = start.iter().zip(&slopes).map(coordinate).collect();
    center[lead] = found;
    Ok(Some(center))
}
