//! The columns of a table, in units that do not depend on theirs.

use std::cmp::Ordering;

use nalgebra::DMatrix;

use crate::data::Samples;
use crate::error::try_filled;
use crate::pass::{EarlyExit, Runner, sort_by};
use crate::scale::{GAUSSIAN_MAD, Spread, survey};
use crate::select::Workspace;
use crate::simd::slices::zip_update;
use crate::{Error, Result};

/// A sample further out than this many MADs counts as this far, which keeps squares in range.
const HORIZON: f64 = 1e100;

/// Each column less its median, over its MAD. The rows are sorted, so their order cannot matter.
pub(super) struct Columns<'a> {
    pub(super) values: Vec<Vec<f64>>,
    /// Where each row came from.
    pub(super) rows: Vec<usize>,
    /// Each column's median and MAD.
    pub(super) units: Vec<[f64; 2]>,
    pub(super) runner: Runner<'a>,
    names: &'a [String],
}

impl<'a> Columns<'a> {
    /// Takes these `rows`, which have no NaN.
    pub(super) fn new(
        mut values: Vec<Vec<f64>>,
        mut rows: Vec<usize>,
        names: &'a [String],
        runner: Runner<'a>,
    ) -> Result<Self> {
        let compare = |&a: &usize, &b: &usize| {
            let mut orders = values.iter().map(|column| column[a].total_cmp(&column[b]));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        sort_by(&mut rows, compare, runner)?;
        let mut units = Vec::new();
        for (index, column) in values.iter_mut().enumerate() {
            *column = rows.iter().map(|&row| column[row]).collect();
            let [median, mad] = median_and_mad(column, runner)?;
            if mad == 0.0 {
                return Err(flat(names, [index]));
            } else if !mad.is_finite() {
                let reason = format!("is infinite in half of the column {}", names[index]);
                return Err(Error::invalid("X", reason));
            }
            column.iter_mut().for_each(|x| *x = ((*x - median) / mad).clamp(-HORIZON, HORIZON));
            units.push([median, mad]);
        }
        Ok(Self { values, rows, units, runner, names })
    }

    pub(super) fn filled(&self, value: f64) -> Result<Vec<f64>> {
        try_filled(value, self.rows.len())
    }

    /// Each row's squared distance from the medians.
    pub(super) fn squared_lengths(&self) -> Result<Vec<f64>> {
        let mut squares = self.filled(0.0)?;
        self.values
            .iter()
            .for_each(|column| zip_update(&mut squares, column, |sum, x| sum + x * x));
        Ok(squares)
    }

    /// The error for rows that have no spread along some `normals`, which are a matrix's columns.
    pub(super) fn flat_along(&self, normals: &DMatrix<f64>) -> Error {
        flat(self.names, (0..normals.nrows()).filter(|&at| normals.row(at).amax() > 1e-5))
    }
}

fn flat(names: &[String], involved: impl IntoIterator<Item = usize>) -> Error {
    let names: Vec<_> = involved.into_iter().map(|at| &names[at][..]).collect();
    let place = match names[..] {
        [name] => format!("at one value of the column {name}"),
        _ => format!("on one hyperplane of the columns {}", names.join(", ")),
    };
    Error::invalid("X", format!("has over half of its rows {place}, so its covariance is singular"))
}

pub(super) fn median_and_mad(values: &[f64], runner: Runner<'_>) -> Result<[f64; 2]> {
    let mut workspace = Workspace::default();
    let (_, mut lane) = workspace.load(Samples::unweighted(values), runner)?;
    match survey(&lane, None, runner).spread(&mut lane) {
        Ok(Spread { median, deviation, .. }) => Ok([median, deviation / GAUSSIAN_MAD]),
        Err(EarlyExit::Failed(error)) => Err(error),
        Err(_) => Ok([f64::NAN; 2]),
    }
}
