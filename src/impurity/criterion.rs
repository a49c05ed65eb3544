//! What a split is measured by, and what the best one is.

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
