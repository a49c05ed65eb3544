//! The table of parts against classes, kept sparse, and the measures that follow from it.

use std::f64::consts::LOG2_E;

use super::criterion::Criterion;
use crate::data::{largest_weight, weight_unit};
use crate::error::require_shape;
use crate::pass::{Runner, sort_by};
use crate::simd::Compensated;
use crate::{Error, Result};

/// Some weight of one class, at one place: a part, or a value of a feature.
#[derive(Clone, Copy)]
pub(super) struct Cell<P = usize> {
    pub(super) place: P,
    pub(super) class: usize,
    pub(super) weight: f64,
}

/// One cell for each sample that has a class, a place and some weight. The weights are scaled so
/// that neither their sums nor their squares overflow.
pub(super) fn gather<P>(
    classes: impl ExactSizeIterator<Item = Option<usize>>,
    places: impl Iterator<Item = Option<P>>,
    weights: Option<&[f64]>,
    runner: Runner<'_>,
) -> Result<Vec<Cell<P>>> {
    if let Some(weights) = weights {
        require_shape("weights", &[weights.len()], &[classes.len()])?;
        largest_weight(weights)?;
    }
    let mut cells = Vec::new();
    cells.try_reserve_exact(classes.len())?;
    for (index, (class, place)) in classes.zip(places).enumerate() {
        runner.check_stop_at(index)?;
        let weight = weights.map_or(1.0, |weights| weights[index]);
        cells.extend(class.zip(place).map(|(class, place)| Cell { place, class, weight }));
    }
    let unit = weight_unit(cells.iter().map(|cell| cell.weight).fold(0.0, f64::max));
    cells.retain_mut(|cell| {
        cell.weight *= unit;
        cell.weight > 0.0
    });
    if cells.is_empty() {
        let reason = "has no sample to measure: it is empty, or each is missing or has weight 0";
        return Err(Error::invalid("y", reason));
    }
    Ok(cells)
}

fn weight_of(cells: &[Cell]) -> Compensated {
    let mut total = Compensated::default();
    cells.iter().for_each(|cell| total.push(cell.weight));
    total
}

/// The cells that have weight, each once, in order of part.
pub(crate) struct Partition<'a> {
    cells: Vec<Cell>,
    runner: Runner<'a>,
}

impl<'a> Partition<'a> {
    /// From each sample's class and part, where `None` is missing.
    pub(crate) fn new(
        classes: impl ExactSizeIterator<Item = Option<usize>>,
        parts: impl Iterator<Item = Option<usize>>,
        weights: Option<&[f64]>,
        runner: Runner<'a>,
    ) -> Result<Self> {
        Self::merging(gather(classes, parts, weights, runner)?, runner)
    }

    pub(super) fn merging(mut cells: Vec<Cell>, runner: Runner<'a>) -> Result<Self> {
        let key = |cell: &Cell| (cell.place, cell.class);
        sort_by(&mut cells, |a, b| key(a).cmp(&key(b)), runner)?;
        let (mut merged, mut start) = (0, 0);
        while let Some(run) = cells[start..].chunk_by(|a, b| key(a) == key(b)).next() {
            start += run.len();
            cells[merged] = Cell { weight: weight_of(run).value(), ..run[0] };
            merged += 1;
        }
        cells.truncate(merged);
        Ok(Self { cells, runner })
    }

    /// The mean impurity of the parts, each counted by its weight.
    pub(crate) fn impurity(&self, criterion: Criterion) -> Result<f64> {
        let mut total = Compensated::default();
        let parts = self.cells.chunk_by(|a, b| a.place == b.place);
        let cells = parts.flat_map(|part| part.iter().zip(std::iter::repeat(weight_of(part))));
        for (index, (cell, whole)) in cells.enumerate() {
            self.runner.check_stop_at(index)?;
            // Not 1 − p, which rounds to 0 for a class that has nearly all the weight.
            let q = (whole - cell.weight.into()).value() / whole.value();
            let impurity = match criterion {
                Criterion::Gini => q,
                Criterion::Entropy if q < 0.5 => -(-q).ln_1p() * LOG2_E,
                Criterion::Entropy => -(cell.weight / whole.value()).max(f64::MIN_POSITIVE).log2(),
            };
            total.push(cell.weight * impurity);
        }
        Ok(total.value() / weight_of(&self.cells).value())
    }

    fn rearranged(&self, change: impl Fn(Cell) -> Cell) -> Result<Self> {
        let mut cells = Vec::new();
        cells.try_reserve_exact(self.cells.len())?;
        cells.extend(self.cells.iter().copied().map(change));
        Self::merging(cells, self.runner)
    }

    /// The impurity without the partition, and how much of it the partition removes.
    fn impurity_and_gain(&self, criterion: Criterion) -> Result<(f64, f64)> {
        let before = self.rearranged(|cell| Cell { place: 0, ..cell })?.impurity(criterion)?;
        Ok((before, (before - self.impurity(criterion)?).max(0.0)))
    }

    pub(crate) fn gain(&self, criterion: Criterion) -> Result<f64> {
        Ok(self.impurity_and_gain(criterion)?.1)
    }

    /// The share of the entropy that the partition removes, if there is any.
    fn explained(&self) -> Result<Option<f64>> {
        let (entropy, gain) = self.impurity_and_gain(Criterion::Entropy)?;
        Ok((entropy > 0.0).then(|| gain / entropy))
    }

    pub(crate) fn uncertainty_coefficient(&self) -> Result<f64> {
        Ok(self.explained()?.unwrap_or(1.0))
    }

    /// The gain is symmetric. Taking it from H(by) keeps the ratio accurate where H(by) is tiny.
    pub(crate) fn gain_ratio(&self) -> Result<f64> {
        let swapped = self.rearranged(|cell| Cell { place: cell.class, class: cell.place, ..cell });
        Ok(swapped?.explained()?.unwrap_or(0.0))
    }
}
