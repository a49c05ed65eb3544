//! How mixed a set of labels is, and how much a split unmixes it, as in decision trees.
//!
//! Entropies are in bits. All slices of a call have one length. Weights are finite and at least 0,
//! and some sample must have weight. Time is O(n log n) and memory O(n), however many labels differ.
//!
//! ```
//! use genhuber::impurity::{entropy, gini, information_gain};
//!
//! let y = ["cat", "cat", "dog", "dog"];
//! assert_eq!((gini(&y, None)?, entropy(&y, None)?), (0.5, 1.0));
//! assert_eq!(information_gain(&y, &[true, true, false, false], None)?, 1.0);
//! # Ok::<(), genhuber::Error>(())
//! ```

pub(crate) mod partition;
pub(crate) mod threshold;

use std::collections::BTreeMap;

use partition::Partition;

use crate::error::require_shape;
use crate::{Float, Result};

/// A measure of impurity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// 1 − Σp².
    #[default]
    Gini,
    /// −Σp·log₂p.
    Entropy,
}

/// A cut of a numeric feature into x ≤ `threshold` and the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Split<T> {
    /// Midway between two neighboring values, or the lower one if no finite float lies between.
    pub threshold: T,
    /// The impurity of the whole, less the weighted mean impurity of the two sides.
    pub gain: f64,
}

/// 1 − Σp², where each p is one label's share of the weight.
pub fn gini<L: Ord>(y: &[L], weights: Option<&[f64]>) -> Result<f64> {
    Ok(whole(y, weights)?.impurity(Criterion::Gini))
}

/// H(y) = −Σp·log₂p.
pub fn entropy<L: Ord>(y: &[L], weights: Option<&[f64]>) -> Result<f64> {
    Ok(whole(y, weights)?.impurity(Criterion::Entropy))
}

/// The mean of [`gini`] over the parts that `by` names, each counted by its weight.
pub fn split_gini<L: Ord, P: Ord>(y: &[L], by: &[P], weights: Option<&[f64]>) -> Result<f64> {
    Ok(parted(y, by, weights)?.impurity(Criterion::Gini))
}

/// H(y) − H(y | by), which is the mutual information.
pub fn information_gain<L: Ord, P: Ord>(y: &[L], by: &[P], weights: Option<&[f64]>) -> Result<f64> {
    Ok(parted(y, by, weights)?.gain(Criterion::Entropy))
}

/// [`information_gain`] over H(by), as in C4.5. It is 0 if there is one part.
pub fn gain_ratio<L: Ord, P: Ord>(y: &[L], by: &[P], weights: Option<&[f64]>) -> Result<f64> {
    Ok(parted(y, by, weights)?.gain_ratio())
}

/// [`information_gain`] over H(y), which is Theil's U. It is 1 if there is one label.
pub fn uncertainty_coefficient<L: Ord, P: Ord>(
    y: &[L],
    by: &[P],
    weights: Option<&[f64]>,
) -> Result<f64> {
    Ok(parted(y, by, weights)?.uncertainty_coefficient())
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
    threshold::best_split(x.iter().copied(), encode(y), criterion, weights)
}

/// Numbers the distinct labels from 0.
fn encode<L: Ord>(labels: &[L]) -> impl ExactSizeIterator<Item = Option<usize>> {
    let mut codes = BTreeMap::new();
    labels.iter().map(move |label| {
        let next = codes.len();
        Some(*codes.entry(label).or_insert(next))
    })
}

fn whole<L: Ord>(y: &[L], weights: Option<&[f64]>) -> Result<Partition> {
    Partition::new(encode(y), std::iter::repeat(Some(0)), weights)
}

fn parted<L: Ord, P: Ord>(y: &[L], by: &[P], weights: Option<&[f64]>) -> Result<Partition> {
    require_shape("by", &[by.len()], &[y.len()])?;
    Partition::new(encode(y), encode(by), weights)
}
