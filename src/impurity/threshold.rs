//! The best cut of a numeric feature, from one sort and a pass in each direction.

use super::criterion::{Criterion, Split};
use super::partition::{Cell, Partition, gather};
use crate::Result;
use crate::error::try_filled;
use crate::pass::{Runner, sort_by};
use crate::simd::{Compensated, Real};

/// Gains closer than this differ by rounding alone, and count as a tie.
const TIE: f64 = 1e-14;

/// `classes` are numbered from 0, and `None` is missing.
pub(crate) fn best_split<T: Real>(
    x: impl Iterator<Item = T>,
    classes: impl ExactSizeIterator<Item = Option<usize>>,
    criterion: Criterion,
    weights: Option<&[f64]>,
    runner: Runner<'_>,
) -> Result<Option<Split<T>>> {
    let values = x.map(|x| Some(x.into()).filter(|x: &f64| !x.is_nan()));
    let mut cells = gather(classes, values, weights, runner)?;
    sort_by(&mut cells, |a, b| a.place.total_cmp(&b.place), runner)?;
    let class_count = cells.iter().map(|cell| cell.class + 1).max().unwrap_or(0);

    // Each side only ever grows, since taking a heavy sample back out would leave its rounding.
    let mut upper = Side::new(criterion, class_count)?;
    let mut upper_costs = try_filled(0.0, cells.len())?;
    for (index, (cost, cell)) in upper_costs.iter_mut().zip(&cells).enumerate().rev() {
        runner.check_stop_at(index)?;
        *cost = upper.add(cell);
    }
    let tie = TIE * upper.weight.value();
    let mut lower = Side::new(criterion, class_count)?;
    let (mut best, mut least) = (None, f64::INFINITY);
    for (index, (pair, upper_cost)) in cells.windows(2).zip(&upper_costs[1..]).enumerate() {
        runner.check_stop_at(index)?;
        let cost = lower.add(&pair[0]) + upper_cost;
        if pair[0].place < pair[1].place && cost < least - tie {
            (best, least) = (Some((pair[0].place, pair[1].place)), cost);
        }
    }

    let Some((below, above)) = best else { return Ok(None) };
    let sides = cells.into_iter().map(|Cell { place, class, weight }| Cell {
        place: usize::from(place > below),
        class,
        weight,
    });
    let gain = Partition::merging(sides.collect(), runner)?.gain(criterion)?;
    Ok(Some(Split { threshold: threshold_between(below, above), gain }))
}

/// A `T` that is at least `below` and less than `above`.
fn threshold_between<T: Real>(below: f64, above: f64) -> T {
    let middle = T::from_f64(below.midpoint(above));
    if middle.into() < above { middle } else { T::from_f64(below) }
}

/// The samples on one side of a cut. Adding one takes constant time, whatever the class count.
struct Side {
    criterion: Criterion,
    classes: Vec<Compensated>,
    weight: Compensated,
    /// The sum of [`Self::term`] over the classes.
    terms: Compensated,
}

impl Side {
    fn new(criterion: Criterion, class_count: usize) -> Result<Self> {
        let zero = Compensated::default();
        Ok(Self { criterion, classes: try_filled(zero, class_count)?, weight: zero, terms: zero })
    }

    fn term(&self, weight: f64) -> f64 {
        match self.criterion {
            Criterion::Gini => weight * weight,
            Criterion::Entropy if weight == 0.0 => 0.0,
            Criterion::Entropy => weight * weight.log2(),
        }
    }

    /// Adds a sample, and returns the side's impurity times its weight.
    fn add(&mut self, cell: &Cell<f64>) -> f64 {
        self.terms.push(-self.term(self.classes[cell.class].value()));
        self.classes[cell.class].push(cell.weight);
        self.terms.push(self.term(self.classes[cell.class].value()));
        self.weight.push(cell.weight);
        let weight = self.weight.value();
        let excess = self.term(weight) - self.terms.value();
        match self.criterion {
            Criterion::Gini => excess / weight,
            Criterion::Entropy => excess,
        }
    }
}
