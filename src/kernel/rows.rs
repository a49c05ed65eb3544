//! A loss over the rows of a matrix: its terms for each row, and its weighted mean.

use std::ops::Range;

use ndarray::{ArrayViewMut2, Axis, s};

use super::domain::{Domain, blank_weightless};
use super::elementwise::{WeightedMean, times_weight};
use crate::data::{Steps, Table, largest_weight};
use crate::error::require_shape;
use crate::loss::multiclass::{Columns, Tile};
use crate::pass::{Runner, pieces};
use crate::simd::{MAX_WIDTH, Real};
use crate::{Error, Result};

/// Entries to a tile: few enough that its matrices stay in the first-level cache.
const TILE: usize = 1000;
const TILES_PER_TASK: usize = 32;
/// The most `f64` that a vector holds.
const ROW_STEP: usize = MAX_WIDTH / 2;
/// How far from 1 a row of probabilities may sum. It allows for rows that were once `f32`.
const SUM_TOLERANCE: f64 = 1e-4;

/// A loss of one row of predictions, with a column for each class.
pub(crate) trait RowLoss: Sync {
    fn accept_classes(&self, classes: usize) -> Result<()>;

    /// Whether the predictions are probabilities, rather than logits.
    fn takes_probabilities(&self) -> bool {
        false
    }

    fn evaluate(&self, tile: &mut Tile);
}

/// The true class of each row.
#[derive(Clone, Copy)]
pub(crate) enum Targets<'a> {
    /// One lane.
    Indices(&'a dyn Table),
    /// A lane for each row.
    Probabilities(&'a dyn Table),
}

impl Targets<'_> {
    pub(crate) fn rows(self) -> usize {
        match self {
            Self::Indices(table) => table.samples(),
            Self::Probabilities(table) => table.lanes(),
        }
    }

    /// Reads and checks some rows. Those of weight 0 become NaN.
    pub(crate) fn read(
        self,
        rows: Range<usize>,
        weights: Option<&[f64]>,
        classes: usize,
        out: &mut Columns,
    ) -> Result<()> {
        match self {
            Self::Indices(table) => {
                let out = &mut out.values[..rows.len()];
                table.read_lane(0, rows.clone(), out);
                blank_weightless(out, weights.unwrap_or_default());
                let checked = Domain::Classes(classes).check("y_true", out);
                checked.map_err(|error| error.at_offset(rows.start))
            }
            Self::Probabilities(table) => {
                read_rows(table, rows.clone(), weights, out);
                check_probabilities("y_true", out, rows)
            }
        }
    }
}

pub(crate) fn require_classes(argument: &'static str, classes: usize) -> Result<()> {
    if classes >= 2 {
        return Ok(());
    }
    let reason = format!("must have a column for each of 2 or more classes, not {classes}");
    Err(Error::invalid(argument, reason))
}

/// How many rows make a tile.
pub(crate) fn tile_rows(classes: usize) -> usize {
    (TILE / classes).max(1).next_multiple_of(ROW_STEP)
}

/// Rows of weight 0 become NaN.
fn read_rows(table: &dyn Table, rows: Range<usize>, weights: Option<&[f64]>, out: &mut Columns) {
    table.read(rows, 0..table.samples(), &mut out.values, Steps { lane: 1, sample: out.stride });
    if let Some(weights) = weights.filter(|weights| weights.contains(&0.0)) {
        out.values.chunks_mut(out.stride).for_each(|column| blank_weightless(column, weights));
    }
}

fn check_probabilities(argument: &'static str, tile: &Columns, rows: Range<usize>) -> Result<()> {
    let sums = &mut [0.0; TILE][..rows.len()];
    for column in tile.iter() {
        for (sum, &p) in sums.iter_mut().zip(column) {
            *sum += p;
        }
    }
    let any_negative = tile.values.iter().fold(false, |any, &p| any | (p < 0.0));
    for (row, &sum) in sums.iter().enumerate() {
        let index = rows.start + row;
        let mut entries = tile.iter().map(|column| column[row]).enumerate();
        if any_negative && let Some((class, value)) = entries.find(|&(_, p)| p < 0.0) {
            let index = index * tile.iter().count() + class;
            let expected = "a probability from 0 to 1";
            return Err(Error::Domain { argument, expected, index, value });
        }
        if (sum - 1.0).abs() > SUM_TOLERANCE {
            let reason =
                format!("must have rows that sum to 1, but has a sum of {sum:?} at index {index}");
            return Err(Error::invalid(argument, reason));
        }
    }
    Ok(())
}

/// Some rows' checked weights and the largest of them.
pub(crate) fn read_weights<'a>(
    weights: Option<&'a dyn Table>,
    rows: Range<usize>,
    buffer: &'a mut Vec<f64>,
) -> Result<Option<(&'a [f64], f64)>> {
    let Some(table) = weights else { return Ok(None) };
    let weights = table.fetch(0, rows.clone(), buffer);
    Ok(Some((weights, largest_weight(weights).map_err(|error| error.at_offset(rows.start))?)))
}

/// Where to write the value, as one column, and the slope and the curvature. `None` skips one.
pub(crate) type RowOutputs<'a, T> = [Option<ArrayViewMut2<'a, T>>; 3];

/// Truths, predictions with a lane for each row, and one lane of weights.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) loss: &'a dyn RowLoss,
    pub(crate) y_true: Targets<'a>,
    pub(crate) y_pred: &'a dyn Table,
    pub(crate) weights: Option<&'a dyn Table>,
    pub(crate) runner: Runner<'a>,
}

impl Rows<'_> {
    /// The numbers of rows and classes, once everything agrees on them.
    fn checked_shape(&self) -> Result<(usize, usize)> {
        let (rows, classes) = (self.y_pred.lanes(), self.y_pred.samples());
        require_classes("y_pred", classes)?;
        match self.y_true {
            Targets::Indices(table) => require_shape("y_true", &[table.samples()], &[rows])?,
            Targets::Probabilities(table) => {
                require_shape("y_true", &[table.lanes(), table.samples()], &[rows, classes])?
            }
        }
        require_shape("weights", &[self.weights.map_or(rows, Table::samples)], &[rows])?;
        self.loss.accept_classes(classes)?;
        Ok((rows, classes))
    }

    /// Evaluates a task's rows, and hands each tile to `take` with its place and its weights.
    fn for_each_tile(
        &self,
        task: Range<usize>,
        wants_derivatives: bool,
        mut take: impl FnMut(&Tile, Range<usize>, Option<(&[f64], f64)>),
    ) -> Result<()> {
        let classes = self.y_pred.samples();
        let stride = tile_rows(classes).min(task.len().next_multiple_of(ROW_STEP));
        let has_indices = matches!(self.y_true, Targets::Indices(_));
        let derivatives = if wants_derivatives { classes } else { 0 };
        let mut tile = Tile {
            rows: 0,
            classes,
            has_indices,
            wants_derivatives,
            y_true: Columns::new(stride, if has_indices { 1 } else { classes })?,
            y_pred: Columns::new(stride, classes)?,
            scratch: Columns::new(stride, classes)?,
            value: Columns::new(stride, 1)?,
            slope: Columns::new(stride, derivatives)?,
            curvature: Columns::new(stride, derivatives)?,
        };
        let mut buffer = Vec::new();
        for rows in pieces(task.clone(), stride) {
            tile.rows = rows.len();
            let checked_weights = read_weights(self.weights, rows.clone(), &mut buffer)?;
            let weights = checked_weights.map(|(weights, _)| weights);
            self.y_true.read(rows.clone(), weights, classes, &mut tile.y_true)?;
            read_rows(self.y_pred, rows.clone(), weights, &mut tile.y_pred);
            if self.loss.takes_probabilities() {
                check_probabilities("y_pred", &tile.y_pred, rows.clone())?;
            }
            self.loss.evaluate(&mut tile);
            let place = rows.start - task.start..rows.end - task.start;
            take(&tile, place, checked_weights);
        }
        Ok(())
    }

    /// Writes each row's terms, times its weight. A zero weight gives 0, whatever the row.
    pub(crate) fn write<T: Real>(&self, mut outputs: RowOutputs<'_, T>) -> Result<()> {
        let (rows, classes) = self.checked_shape()?;
        for (output, columns) in outputs.iter().zip([1, classes, classes]) {
            if let Some(output) = output {
                require_shape("out", output.shape(), &[rows, columns])?;
            }
        }
        let wants_derivatives = outputs[1..].iter().any(Option::is_some);
        let step = tile_rows(classes) * TILES_PER_TASK;
        let mut chunks = outputs
            .each_mut()
            .map(|output| Some(output.as_mut()?.axis_chunks_iter_mut(Axis(0), step)));
        let tasks = pieces(0..rows, step)
            .map(|task| (task, chunks.each_mut().map(|chunks| chunks.as_mut()?.next())));
        self.runner.for_each(tasks, |(task, mut outputs)| {
            self.for_each_tile(task, wants_derivatives, |tile, place, weights| {
                let terms = [&tile.value, &tile.slope, &tile.curvature];
                for (output, terms) in outputs.iter_mut().zip(terms) {
                    if let Some(output) = output {
                        scatter(terms, weights, 1.0, output.slice_mut(s![place.clone(), ..]));
                    }
                }
            })
        })
    }

    /// Σwℓ/Σw.
    pub(crate) fn mean(&self) -> Result<f64> {
        self.mean_with_gradient::<f64>(None, 0.0)
    }

    /// As [`Self::mean`]. The same pass writes each row's slopes, times its weight and `factor`.
    pub(crate) fn mean_with_gradient<T: Real>(
        &self,
        mut gradient: Option<ArrayViewMut2<'_, T>>,
        factor: f64,
    ) -> Result<f64> {
        let (rows, classes) = self.checked_shape()?;
        let (mut mean, step) = (WeightedMean::default(), tile_rows(classes) * TILES_PER_TASK);
        let mut chunks =
            gradient.iter_mut().flat_map(|out| out.axis_chunks_iter_mut(Axis(0), step));
        self.runner.run(
            pieces(0..rows, step).map(|task| (task, chunks.next())),
            |(task, mut gradient)| {
                let mut part = WeightedMean::default();
                self.for_each_tile(task, gradient.is_some(), |tile, place, weights| {
                    part.merge(WeightedMean::of(&tile.value.values[..tile.rows], weights));
                    if let Some(gradient) = &mut gradient {
                        scatter(&tile.slope, weights, factor, gradient.slice_mut(s![place, ..]));
                    }
                })?;
                Ok(part)
            },
            |part| mean.merge(part),
        )?;
        mean.value(rows)
    }
}

/// Rounds each term, times its row's weight and `factor`, into `out`.
fn scatter<T: Real>(
    terms: &Columns,
    weights: Option<(&[f64], f64)>,
    factor: f64,
    mut out: ArrayViewMut2<'_, T>,
) {
    let weight_of = |row: usize| weights.map_or(factor, |(weights, _)| weights[row] * factor);
    // The longer side makes the inner loop.
    if out.nrows() >= out.ncols() {
        for (mut slots, terms) in out.columns_mut().into_iter().zip(terms.iter()) {
            for row in 0..slots.len() {
                slots[row] = T::from_f64(times_weight(terms[row], weight_of(row)));
            }
        }
    } else {
        for (row, mut slots) in out.rows_mut().into_iter().enumerate() {
            let weight = weight_of(row);
            for (class, terms) in terms.iter().enumerate() {
                slots[class] = T::from_f64(times_weight(terms[row], weight));
            }
        }
    }
}
