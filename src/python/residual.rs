//! Builds each residual loss from its Python class name and its parameters, in the constructor's order.

use pyo3::prelude::*;

use super::loss::NativeLoss;
use crate::kernel::Penalty;
use crate::loss::residual::*;
use crate::{Error, Result};

#[pyfunction]
fn residual_loss(name: &str, parameters: Vec<f64>) -> Result<NativeLoss> {
    let loss: Box<dyn Penalty + Send> = match (name, &parameters[..]) {
        ("Absolute", []) => Box::new(Absolute),
        ("Huber", &[delta]) => Box::new(Huber::new(delta)?),
        ("LogCosh", []) => Box::new(LogCosh),
        ("LogExp", &[a, b]) => Box::new(LogExp::new(a, b)?),
        ("Squared", []) => Box::new(Squared),
        _ => return Err(Error::invalid("loss", format!("{name} is not one of genhuber's own"))),
    };
    Ok(NativeLoss::residual(loss, false))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(residual_loss, module)?)
}
