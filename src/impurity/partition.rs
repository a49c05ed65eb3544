//! The table of parts against classes, kept sparse, and the measures that follow from it.

use std::f64::consts::LOG2_E;

use super::criterion::Criterion;
use crate::data::{largest_weight, weight_unit};
use crate::error::require_shape;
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
) -> Result<Vec<Cell<P>>> {
    if let Some(weights) = weights {
        require_shape("weights", &[weights.len()], &[classes.len()])?;
        largest_weight(weights)?;
    }
    let mut cells = Vec::new();
    cells.try_reserve_exact(classes.len())?;
    cells.extend(classes.zip(places).enumerate().filter_map(|(index, (class, place))| {
        let weight = weights.map_or(1.0, |weights| weights[index]);
        Some(Cell { place: place?, class: class?, weight })
    }));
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

fn total(terms: impl Iterator<Item = f64>) -> Compensated {
    let mut total = Compensated::default();
    terms.for_each(|term| total.push(term));
    total
}

fn weight_of(cells: &[Cell]) -> Compensated {
    total(cells.iter().map(|cell| cell.weight))
}

/// The cells that have weight, each once, in order of part.
pub(crate) struct Partition(Vec<Cell>);

impl Partition {
    /// From each sample's class and part, where `None` is missing.
    pub(crate) fn new(
        classes: impl ExactSizeIterator<Item = Option<usize>>,
        parts: impl Iterator<Item = Option<usize>>,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        gather(classes, parts, weights).map(Self::merging)
    }

    pub(super) fn merging(mut cells: Vec<Cell>) -> Self {
        let key = |cell: &Cell| (cell.place, cell.class);
        cells.sort_unstable_by_key(key);
        let runs = cells.chunk_by(|a, b| key(a) == key(b));
        Self(runs.map(|run| Cell { weight: weight_of(run).value(), ..run[0] }).collect())
    }

    /// The mean impurity of the parts, each counted by its weight.
    pub(crate) fn impurity(&self, criterion: Criterion) -> f64 {
        let terms = self.0.chunk_by(|a, b| a.place == b.place).flat_map(|part| {
            let whole = weight_of(part);
            part.iter().map(move |cell| {
                // Not 1 − p, which rounds to 0 for a class that has nearly all the weight.
                let q = (whole - cell.weight.into()).value() / whole.value();
                let impurity = match criterion {
                    Criterion::Gini => q,
                    Criterion::Entropy if q < 0.5 => -(-q).ln_1p() * LOG2_E,
                    Criterion::Entropy => {
                        -(cell.weight / whole.value()).max(f64::MIN_POSITIVE).log2()
                    }
                };
                cell.weight * impurity
            })
        });
        total(terms).value() / weight_of(&self.0).value()
    }

    fn rearranged(&self, change: impl Fn(Cell) -> Cell) -> Self {
        Self::merging(self.0.iter().copied().map(change).collect())
    }

    /// The impurity without the partition, and how much of it the partition removes.
    fn impurity_and_gain(&self, criterion: Criterion) -> (f64, f64) {
        let before = self.rearranged(|cell| Cell { place: 0, ..cell }).impurity(criterion);
        (before, (before - self.impurity(criterion)).max(0.0))
    }

    pub(crate) fn gain(&self, criterion: Criterion) -> f64 {
        self.impurity_and_gain(criterion).1
    }

    /// The share of the entropy that the partition removes, if there is any.
    fn explained(&self) -> Option<f64> {
        let (entropy, gain) = self.impurity_and_gain(Criterion::Entropy);
        (entropy > 0.0).then(|| gain / entropy)
    }

    pub(crate) fn uncertainty_coefficient(&self) -> f64 {
        self.explained().unwrap_or(1.0)
    }

    /// The gain is symmetric. Taking it from H(by) keeps the ratio accurate where H(by) is tiny.
    pub(crate) fn gain_ratio(&self) -> f64 {
        let swapped = self.rearranged(|cell| Cell { place: cell.class, class: cell.place, ..cell });
        swapped.explained().unwrap_or(0.0)
    }
}
