//! The extension module, `genhuber._genhuber`. The Python package converts arguments before they
//! get here, and allocates the results.

mod array;
mod boosting;
mod callables;
mod center;
mod encoding;
mod frames;
mod impurity;
mod loss;
mod metrics;
mod multiclass;
mod pairs;
mod pointwise;
mod pool;
mod remote;
mod request;
mod residual;
mod rows;
mod spatial;
mod spread;
mod windows;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::Error;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
            Error::Aborted(cause) => match cause.downcast::<PyErr>() {
                Ok(raised) => *raised,
                Err(cause) => PyRuntimeError::new_err(cause.to_string()),
            },
            _ => PyValueError::new_err(error.to_string()),
        }
    }
}

/// Fills what our dependencies would fill on first use, under a lock that a fork could inherit.
/// PyO3 interns names under such a lock too, so the bindings use neither `intern!` nor a derived
/// `FromPyObject` with named fields.
fn initialize_dependencies(py: Python<'_>) -> PyResult<()> {
    crossbeam_epoch::default_collector();
    PyArray1::<f64>::zeros(py, 1, false).try_readonly()?;
    Ok(())
}

// The pool relies on the GIL, so a free-threaded Python turns it back on.
#[pymodule(gil_used = true)]
fn _genhuber(module: &Bound<'_, PyModule>) -> PyResult<()> {
    initialize_dependencies(module.py())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("SIMD_LEVEL", crate::simd::level_name())?;
    boosting::register(module)?;
    center::register(module)?;
    spread::register(module)?;
    windows::register(module)?;
    remote::register(module)?;
    impurity::register(module)?;
    loss::register(module)?;
    residual::register(module)?;
    spatial::register(module)?;
    metrics::register(module)?;
    pointwise::register(module)?;
    multiclass::register(module)?;
    pool::register(module)
}
