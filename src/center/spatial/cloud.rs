//! The weighted points of one call, and the change of units that keeps their squares in range.

use ndarray::{ArrayView2, Axis, aview0, aview1};

use super::matrix::{Matrix, Spot};
use crate::center::layout::{Fits, Lanes, TASK};
use crate::center::solver::{Goal, Plan, Search};
use crate::data::{Grid, Samples, Table, largest_weight, weight_unit};
use crate::error::try_filled;
use crate::loss::residual::Absolute;
use crate::pass::{NanPolicy, Runner};
use crate::select::{Key, QuantileInterval, Selector};
use crate::{Error, Result};

/// A point farther out than this many typical distances is drawn in to it, along its direction.
const HORIZON: f64 = 1e100;

pub(super) enum Contents<'a> {
    Empty,
    /// A point has a NaN.
    Undefined,
    Points(Cloud<'a>),
}

/// A copy of the rows that have weight. They are finite, and there is at least one.
pub(super) struct Cloud<'a> {
    pub(super) points: Matrix<'a>,
    /// The largest is near 1.
    pub(super) weights: Option<Vec<f64>>,
    source: &'a dyn Table,
    /// Where each point is in `source`.
    rows: Vec<usize>,
}

/// Where the points lie. Its distances are along whichever axis makes them largest.
pub(super) struct Survey {
    /// The median along each axis.
    pub(super) medians: Vec<f64>,
    /// The point nearest to `medians`.
    pub(super) middle: usize,
    /// The point farthest from `middle`.
    pub(super) farthest: usize,
    /// More than half of the weight is within this distance of `middle`.
    pub(super) typical: f64,
    distances: Vec<f64>,
}

impl<'a> Cloud<'a> {
    pub(super) fn read(
        source: &'a dyn Table,
        weights: Option<&dyn Table>,
        runner: Runner<'a>,
    ) -> Result<Contents<'a>> {
        let mut weights = weights.map(read_weights).transpose()?;
        let mut rows = try_filled(0, source.lanes())?;
        rows.iter_mut().enumerate().for_each(|(row, slot)| *slot = row);
        if let Some(weights) = &mut weights {
            rows.retain(|&row| weights[row] > 0.0);
            weights.retain(|&weight| weight > 0.0);
        }
        if rows.is_empty() {
            return Ok(Contents::Empty);
        }

        let columns = source.samples();
        let mut points = Matrix::zeros(rows.len(), columns, runner)?;
        let (steps, mut filled) = (points.steps(), 0);
        let batches = rows.chunks(TASK.div_ceil(columns.max(1))).filter(|_| columns > 0);
        for run in batches.flat_map(|rows| rows.chunk_by(|row, next| row + 1 == *next)) {
            runner.check_stop()?;
            let target = &mut points.values[filled * steps.lane..];
            source.read(run[0]..run[0] + run.len(), 0..columns, target, steps);
            filled += run.len();
        }

        if points.values.iter().fold(true, |all, value| all & value.is_finite()) {
            return Ok(Contents::Points(Self { points, weights, source, rows }));
        }
        let view = points.view();
        match view.indexed_iter().find(|(_, value)| value.is_infinite()) {
            Some(((point, axis), &value)) if !points.values.iter().any(|x| x.is_nan()) => {
                let index = rows[point] * columns + axis;
                Err(Error::Domain { argument: "X", expected: "finite or NaN", index, value })
            }
            _ => Ok(Contents::Undefined),
        }
    }

    pub(super) fn weight(&self, point: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[point])
    }

    /// A point as it was given.
    pub(super) fn row(&self, point: usize) -> Vec<f64> {
        let mut row = vec![0.0; self.source.samples()];
        self.source.read_lane(self.rows[point], 0..row.len(), &mut row);
        row
    }

    /// The weighted median of one value for each point.
    pub(super) fn median(&self, values: &[f64], key: Key) -> QuantileInterval {
        Selector::default().quantile(Samples { values, weights: self.weights.as_deref() }, key, 0.5)
    }

    /// The weighted center of each column of `values`, which has a row for each point.
    pub(super) fn centers(
        &self,
        plan: &Plan<'_>,
        values: ArrayView2<'_, f64>,
        scale: Option<f64>,
    ) -> Result<Vec<f64>> {
        let weights = self.weights.as_deref().map(|weights| aview1(weights).insert_axis(Axis(1)));
        let weights = weights.as_ref().and_then(|weights| weights.broadcast(values.shape()));
        let weights = weights.map(|weights| Grid::new(weights, &[0]));
        let scale = scale.as_ref().map(aview0);
        let scales = scale.as_ref().and_then(|scale| scale.broadcast(&values.shape()[1..]));
        let scales = scales.map(Grid::flat);
        let lanes = Lanes {
            values: &Grid::new(values.into_dyn(), &[0]),
            weights: weights.as_ref().map(|weights| weights as _),
            scales: scales.as_ref().map(|scales| scales as _),
        };
        let mut centers = try_filled(0.0, values.ncols())?;
        lanes.fit_into(plan, Fits::centers(&mut centers))?;
        Ok(centers)
    }

    pub(super) fn survey(&self) -> Result<Survey> {
        let points = &self.points;
        let plan =
            Plan::new(&Absolute, Goal::Center, NanPolicy::Propagate, Search::Local, points.runner)?;
        let medians = self.centers(&plan, points.view(), None)?;
        let distances_from = |spot: Spot| {
            points.per_point(&spot, &medians, |gap, _| gap.abs().min(f64::MAX), f64::max)
        };
        let middle = index_of_least(distances_from(points.free_spot(&medians)?)?);
        let distances = distances_from(points.sample(middle)?)?;
        let farthest = index_of_least(distances.iter().map(|distance| -distance));
        let typical = self.median(&distances, Key::Value).upper;
        Ok(Survey { medians, middle, farthest, typical, distances })
    }

    /// Moves the origin to the middle point, and brings the typical distance near 1. A `scale` that
    /// is larger takes its place, because the center may then move that far.
    pub(super) fn normalize(&mut self, survey: &Survey, scale: f64) -> Result<Normalization> {
        let largest = survey.distances[survey.farthest];
        let unit = weight_unit(survey.typical.max(scale.min(largest)));
        let origin = self.row(survey.middle);
        let normalization = Normalization { origin, unit, has_drawn_in: largest * unit > HORIZON };
        self.points.update(|axis, value| normalization.coordinate(axis, value))?;

        let steps = self.points.steps();
        for (point, &distance) in survey.distances.iter().enumerate() {
            if distance * unit > HORIZON {
                for (axis, (x, origin)) in
                    self.row(point).iter().zip(&normalization.origin).enumerate()
                {
                    self.points.values[point * steps.lane + axis * steps.sample] =
                        (x / 2.0 - origin / 2.0) / distance * (2.0 * HORIZON);
                }
            }
        }
        Ok(normalization)
    }
}

fn read_weights(table: &dyn Table) -> Result<Vec<f64>> {
    let mut weights = try_filled(0.0, table.samples())?;
    if !weights.is_empty() {
        table.read_lane(0, 0..weights.len(), &mut weights);
    }
    let unit = weight_unit(largest_weight(&weights)?);
    weights.iter_mut().for_each(|weight| *weight *= unit);
    Ok(weights)
}

/// The first of those that tie.
pub(super) fn index_of_least(values: impl IntoIterator<Item = f64>) -> usize {
    let keep_lower =
        |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
    values.into_iter().enumerate().fold((0, f64::INFINITY), keep_lower).0
}

/// The coordinates (x − `origin`)·`unit`, where `unit` is a power of two.
pub(super) struct Normalization {
    origin: Vec<f64>,
    pub(super) unit: f64,
    has_drawn_in: bool,
}

impl Normalization {
    /// Shrinking before the subtraction, and growing after it, keeps either from overflowing.
    fn coordinate(&self, axis: usize, x: f64) -> f64 {
        let (shrink, grow) = (self.unit.min(1.0), self.unit.max(1.0));
        (x * shrink - self.origin[axis] * shrink) * grow
    }

    pub(super) fn inward(&self, point: &[f64]) -> Vec<f64> {
        point.iter().enumerate().map(|(axis, &x)| self.coordinate(axis, x)).collect()
    }

    pub(super) fn outward(&self, point: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let (shrink, grow) = (self.unit.min(1.0), self.unit.max(1.0));
        let restore = |(y, origin): (f64, &f64)| (origin * shrink + y / grow) / shrink;
        point.into_iter().zip(&self.origin).map(restore).collect()
    }

    /// Drawing a point in is harmless only if it pulls as hard from there, at this `scale`.
    pub(super) fn require_level_pull(&self, plan: &Plan<'_>, scale: f64) -> Result<()> {
        if !self.has_drawn_in {
            return Ok(());
        }
        let mut pulls = [0.0; 2];
        plan.loss.evaluate_at(&[1.0, HORIZON / scale], [None, Some(&mut pulls), None])?;
        let [near, far] = pulls;
        if (far - plan.limits[1]).abs() <= f64::EPSILON * near.max(far) {
            return Ok(());
        }
        let reason = "has a row over 1e100 times farther out than most, which needs a loss whose \
                      slope levels off";
        Err(Error::invalid("X", reason))
    }
}
