//! How mixed a set of labels is, and how much a split unmixes it, as in decision trees.
//!
//! Entropies are in bits. All slices of a call have one length. Weights are finite and at least 0,
//! and some sample must have weight. Time is O(n log n) and memory O(n), however many labels
//! differ.
//!
//! ```
//! use genhuber::impurity::{entropy, gini, information_gain};
//!
//! let y = ["cat", "cat", "dog", "dog"];
//! assert_eq!((gini(&y, None)?, entropy(&y, None)?), (0.5, 1.0));
//! assert_eq!(information_gain(&y, &[true, true, false, false], None)?, 1.0);
//! # Ok::<(), genhuber::Error>(())
//! ```

mod criterion;
mod functions;
pub(crate) mod partition;
pub(crate) mod threshold;

pub use criterion::{Criterion, Split};
pub use functions::{
    best_split, entropy, gain_ratio, gini, information_gain, split_gini, uncertainty_coefficient,
};
