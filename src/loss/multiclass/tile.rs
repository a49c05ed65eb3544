//! A few rows of a loss over classes, laid out so that each SIMD slot holds one row.

use crate::Result;
use crate::error::try_filled;
use crate::simd::Vector;

/// A matrix that is stored column by column, with `stride` rows to a column.
pub(crate) struct Columns {
    pub(crate) values: Vec<f64>,
    pub(crate) stride: usize,
}

impl Columns {
    pub(crate) fn new(stride: usize, columns: usize) -> Result<Self> {
        Ok(Self { values: try_filled(0.0, stride.saturating_mul(columns))?, stride })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks_exact(self.stride)
    }

    /// One vector of a column, from `row` on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn get<V: Vector<Real = f64>>(&self, zero: V, row: usize, column: usize) -> V {
        zero.load(&self.values[column * self.stride + row..])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn set<V: Vector<Real = f64>>(&mut self, row: usize, column: usize, vector: V) {
        vector.store(&mut self.values[column * self.stride + row..]);
    }
}

/// The operands and results of some rows. Slots past the last row hold leftovers, whose results
/// nobody reads.
pub(crate) struct Tile {
    pub(crate) rows: usize,
    pub(crate) classes: usize,
    /// Whether `y_true` is one column of class indices, rather than a probability for each class.
    pub(crate) has_indices: bool,
    pub(crate) wants_derivatives: bool,
    pub(crate) y_true: Columns,
    pub(crate) y_pred: Columns,
    pub(crate) scratch: Columns,
    /// One column.
    pub(crate) value: Columns,
    pub(crate) slope: Columns,
    pub(crate) curvature: Columns,
}
