//! The generalized Huber loss of an auxiliary function that is written in Python.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::error::require_shape;
use crate::kernel::{Block, BlockLoss, DynResidualLoss};
use crate::loss::residual::generalized::{Construction, Function, Functions};
use crate::loss::{Form, Terms};
use crate::{Error, Result};

/// In the order of [`Function`]. Each maps a float64 array to another of its length.
struct Callables([Py<PyAny>; 4]);

impl Functions for Callables {
    fn call(&self, function: Function, points: &[f64]) -> Result<Vec<f64>> {
        let results = Python::attach(|py| -> PyResult<_> {
            let callable = self.0[function as usize].bind(py);
            let results = callable.call1((PyArray1::from_slice(py, points),))?;
            Ok(results.extract::<PyReadonlyArray1<'_, f64>>()?.as_array().to_vec())
        })
        .map_err(|raised| Error::Aborted(Box::new(raised)))?;
        require_shape("a callable's result", &[results.len()], &[points.len()])?;
        Ok(results)
    }
}

pub(super) struct CallableLoss {
    callables: Callables,
    construction: Construction,
}

impl BlockLoss for CallableLoss {
    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        let r: Vec<_> = block.y_pred.iter().zip(block.y_true).map(|(to, from)| to - from).collect();
        let Terms { value, slope, curvature } = self.construction.evaluate(&self.callables, &r)?;
        let is_sound =
            |at: usize| !value[at].is_nan() && slope[at].is_finite() && curvature[at].is_finite();
        if let Some(at) = (0..r.len()).find(|&at| !is_sound(at) && !r[at].is_nan()) {
            let reason =
                format!("or a derivative or its inverse is not finite for residual {:?}", r[at]);
            return Err(Error::invalid("f", reason));
        }
        for (output, term) in block.outputs.into_iter().zip([value, slope, curvature]) {
            if let Some(output) = output {
                output[..term.len()].copy_from_slice(&term);
            }
        }
        Ok(())
    }
}

impl DynResidualLoss for CallableLoss {
    fn is_convex(&self) -> bool {
        self.construction.is_convex
    }

    fn offset(&self) -> f64 {
        self.construction.offset
    }

    fn form(&self) -> Form {
        Form::General
    }
}

impl CallableLoss {
    pub(super) fn new(callables: [Py<PyAny>; 4], is_convex: bool) -> Result<Self> {
        let callables = Callables(callables);
        Ok(Self { construction: Construction::survey(&callables, is_convex)?, callables })
    }

    pub(super) fn callables(&self) -> &[Py<PyAny>] {
        &self.callables.0
    }
}
