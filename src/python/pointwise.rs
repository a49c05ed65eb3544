//! Builds the losses of ratios and labels.

use pyo3::prelude::*;

use super::loss::NativeLoss;
use crate::loss::pointwise::{AbsolutePercentage, Exponential, Focal, Hinge, Logistic, SquaredLog};
use crate::{Error, Result};

macro_rules! native {
    ($loss:expr) => {{
        let loss = $loss;
        NativeLoss::pointwise(Box::new(loss), loss.is_convex())
    }};
}

/// A loss without parameters, from its Python class name.
#[pyfunction]
fn plain_loss(name: &str) -> Result<NativeLoss> {
    Ok(match name {
        "AbsolutePercentage" => native!(AbsolutePercentage),
        "Exponential" => native!(Exponential),
        "Hinge" => native!(Hinge),
        "Logistic" => native!(Logistic),
        "SquaredLog" => native!(SquaredLog),
        _ => return Err(Error::invalid("loss", format!("{name} is not one of genhuber's own"))),
    })
}

#[pyfunction]
fn focal_loss(gamma: f64, alpha: Option<f64>) -> Result<NativeLoss> {
    Ok(native!(Focal::new(gamma, alpha)?))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(plain_loss, module)?)?;
    module.add_function(wrap_pyfunction!(focal_loss, module)?)
}
