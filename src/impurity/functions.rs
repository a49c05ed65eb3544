//! The measures, on slices of labels.

use std::collections::BTreeMap;

use super::criterion::{Criterion, Split};
use super::partition::Partition;
use crate::Result;
use crate::error::require_shape;
use crate::kernel::Float;
use crate::pass::Runner;

/// 1 − Σp², where each p is one label's share of the weight.
pub fn gini<L: Ord>(y: &[L], weights: Option<&[f64]>) -> Result<f64> {
    whole(y, weights)?.impurity(Criterion::Gini)
}

/// H(y) = −Σp·log₂p.
pub fn entropy<L: Ord>(y: &[L], weights: Option<&[f64]>) -> Result<f64> {
    whole(y, weights)?.impurity(Criterion::Entropy)
}

/// The mean of [`gini`] over the parts that `by` names, each counted by its weight.
pub fn split_gini<L: Ord, P: Ord>(y: &[L], by: &[P], weights: Option<&[f64]>) -> Result<f64> {
    parted(y, by, weights)?.impurity(Criterion::Gini)
}

/// H(y) − H(y | by), which is the mutual information.
pub fn information_gain<L: Ord, P: Ord>(y: &[L], by: &[P], weights: Option<&[f64]>) -> Result<f64> {
    parted(y, by, weights)?.gain(Criterion::Entropy)
}

/// [`information_gain`] over H(by), as in C4.5. It is 0 if there is one part.
pub fn gain_ratio<L: Ord, P: Ord>(y: &[L], by: &[P], weights: Option<&[f64]>) -> Result<f64> {
    parted(y, by, weights)?.gain_ratio()
}

/// [`information_gain`] over H(y), which is Theil's U. It is 1 if there is one label.
pub fn uncertainty_coefficient<L: Ord, P: Ord>(
    y: &[L],
    by: &[P],
    weights: Option<&[f64]>,
) -> Result<f64> {
    parted(y, by, weights)?.uncertainty_coefficient()
}

/// The cut of `x` with the most gain, and the lowest such cut on a tie.
///
/// Samples whose `x` is NaN or whose weight is 0 are left out. If the rest have one value of `x`,
/// there is no cut.
///
/// ```
/// use genhuber::impurity::{Criterion, best_split};
///
/// let split = best_split(&[4.0, 1.0, 2.0, 8.0], b"baab", Criterion::Gini, None)?.unwrap();
/// assert_eq!((split.threshold, split.gain), (3.0, 0.5));
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn best_split<T: Float, L: Ord>(
    x: &[T],
    y: &[L],
    criterion: Criterion,
    weights: Option<&[f64]>,
) -> Result<Option<Split<T>>> {
    require_shape("x", &[x.len()], &[y.len()])?;
    super::threshold::best_split(
        x.iter().copied(),
        encode(y),
        criterion,
        weights,
        Runner::default(),
    )
}

/// Numbers the distinct labels from 0.
fn encode<L: Ord>(labels: &[L]) -> impl ExactSizeIterator<Item = Option<usize>> {
    let mut codes = BTreeMap::new();
    labels.iter().map(move |label| {
        let next = codes.len();
        Some(*codes.entry(label).or_insert(next))
    })
}

fn whole<L: Ord>(y: &[L], weights: Option<&[f64]>) -> Result<Partition<'static>> {
    Partition::new(encode(y), std::iter::repeat(Some(0)), weights, Runner::default())
}

fn parted<L: Ord, P: Ord>(
    y: &[L],
    by: &[P],
    weights: Option<&[f64]>,
) -> Result<Partition<'static>> {
    require_shape("by", &[by.len()], &[y.len()])?;
    Partition::new(encode(y), encode(by), weights, Runner::default())
}
