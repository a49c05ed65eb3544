//! The robust covariance, as callers ask for it.

use ndarray::{Array1, Array2, AsArray, Ix2};

use super::columns::Columns;
use super::fit::{cutoff, fit};
use crate::data::{Grid, Table};
use crate::error::{ensure_room, require, try_filled};
use crate::kernel::Float;
use crate::pass::{NanPolicy, Runner};
use crate::{Error, Result};

/// The center and the covariance of most of the rows, and which rows are far from those.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scatter {
    /// An entry for each column.
    pub center: Array1<f64>,
    /// Consistent for Gaussian data.
    pub covariance: Array2<f64>,
    /// Each row's Mahalanobis distance, not squared. NaN for a row that was left out.
    pub distances: Array1<f64>,
    /// The rows that lie further out than the level allows.
    pub outliers: Array1<bool>,
    /// The rows that the center and the covariance rest on.
    pub support: Array1<bool>,
}

/// The reweighted minimum covariance determinant of the rows of `x`, with the default
/// [`Covariance`].
///
/// It does not depend on the order of the rows or the units of the columns. It is an error if there
/// are fewer than two rows for each column, or if over half of them are found on one hyperplane.
///
/// ```
/// use ndarray::array;
///
/// let x = array![[1.0, 1.2], [2.0, 1.9], [3.0, 3.1], [4.0, 3.8], [5.0, 5.3], [6.0, 5.9],
///                [2.0, 6.0]];
/// let found = genhuber::covariance(&x)?;
/// assert_eq!(found.outliers.iter().position(|&is_far| is_far), Some(6));
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn covariance<'x, T: Float>(x: impl AsArray<'x, T, Ix2>) -> Result<Scatter> {
    Covariance::default().of(x)
}

/// The options of [`covariance`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Covariance {
    support: f64,
    level: f64,
    nan_policy: NanPolicy,
}

impl Default for Covariance {
    fn default() -> Self {
        Self { support: 0.5, level: 0.975, nan_policy: NanPolicy::default() }
    }
}

impl Covariance {
    /// Sets the share of the rows that are surely not outliers, from the default of 0.5 to 1.
    pub fn support(self, support: f64) -> Self {
        Self { support, ..self }
    }

    /// Sets the share of Gaussian rows that do not count as outliers. The default is 0.975.
    pub fn level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// Sets what a row with a NaN does. A row with an infinity is an outlier.
    pub fn nan_policy(self, nan_policy: NanPolicy) -> Self {
        Self { nan_policy, ..self }
    }

    /// The scatter of the rows of `x`.
    pub fn of<'x, T: Float>(&self, x: impl AsArray<'x, T, Ix2>) -> Result<Scatter> {
        let columns = Grid::new(x.into().into_dyn(), &[0]);
        let names: Vec<_> = (0..columns.lanes()).map(|at| at.to_string()).collect();
        self.fit(&columns, &names, Runner::default())
    }

    /// The lanes of `x` are the columns, which errors call by these `names`.
    pub(crate) fn fit(
        &self,
        x: &dyn Table,
        names: &[String],
        runner: Runner<'_>,
    ) -> Result<Scatter> {
        let (Self { support, level, nan_policy }, axes, len) = (*self, x.lanes(), x.samples());
        require("support", support, (0.5..=1.0).contains(&support), "from 0.5 to 1")?;
        require("level", level, level > 0.0 && level < 1.0, "above 0 and below 1")?;
        let require_rows = |rows: usize| match rows < 2 * axes || axes == 0 {
            true => Err(Error::invalid(
                "X",
                format!(
                    "must have a column, and two rows for each, but has {rows} sample(s) of \
                     {axes} column(s)"
                ),
            )),
            false => Ok(()),
        };
        require_rows(len)?;
        // The starts each copy the columns, in code that cannot report a failure.
        ensure_room(len.saturating_mul(5 * axes + 24))?;
        let mut values = vec![try_filled(0.0, len)?; axes];
        values.iter_mut().enumerate().for_each(|(at, column)| x.read_lane(at, 0..len, column));
        let has = |row: usize, flaw: fn(f64) -> bool| values.iter().any(|column| flaw(column[row]));
        let rows: Vec<_> = (0..len).filter(|&row| !has(row, f64::is_nan)).collect();
        let infinite: Vec<_> =
            rows.iter().copied().filter(|&row| has(row, f64::is_infinite)).collect();

        let mut found = Scatter {
            center: Array1::from_elem(axes, f64::NAN),
            covariance: Array2::from_elem((axes, axes), f64::NAN),
            distances: Array1::from_elem(len, f64::NAN),
            outliers: Array1::default(len),
            support: Array1::default(len),
        };
        match nan_policy {
            NanPolicy::Raise if rows.len() < len => {
                return Err(Error::invalid("X", "contains NaN, and nan_policy says to raise"));
            }
            NanPolicy::Propagate if rows.len() < len => return Ok(found),
            _ => require_rows(rows.len())?,
        }
        let columns = Columns::new(values, rows, names, runner)?;
        let ((fit, squares, kept), units, cutoff) =
            (fit(&columns, support)?, &columns.units, cutoff(axes, level));
        found
            .center
            .indexed_iter_mut()
            .for_each(|(at, slot)| *slot = units[at][0] + fit.center[at] * units[at][1]);
        for ((row, column), slot) in found.covariance.indexed_iter_mut() {
            *slot = fit.covariance[(row, column)] * (units[row][1] * units[column][1]);
        }
        for ((&row, square), kept) in columns.rows.iter().zip(squares).zip(kept) {
            (found.distances[row], found.outliers[row], found.support[row]) =
                (square.sqrt(), square > cutoff, kept > 0.0);
        }
        infinite.into_iter().for_each(|row| found.distances[row] = f64::INFINITY);
        Ok(found)
    }
}
