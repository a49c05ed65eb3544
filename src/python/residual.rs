//! Builds each residual loss from its Python class name and its parameters, in the constructor's
//! order.

use pyo3::prelude::*;

use super::callables::CallableLoss;
use super::loss::NativeLoss;
use crate::kernel::DynResidualLoss;
use crate::loss::residual::{
    Absolute, AsymmetricLogExp, Barron, Cauchy, Huber, LogCosh, LogExp, LogLinear, Piecewise,
    PseudoHuber, Quantile, SmoothL1, Squared, Tukey,
};
use crate::{Error, Result};

#[pyfunction]
fn residual_loss(name: &str, parameters: Vec<f64>) -> Result<NativeLoss> {
    let loss: Box<dyn DynResidualLoss + Send> = match (name, &parameters[..]) {
        ("Absolute", []) => Box::new(Absolute),
        ("AsymmetricLogExp", &[a, b, left, right]) => {
            Box::new(AsymmetricLogExp::new(a, b, left, right)?)
        }
        ("Barron", &[alpha, c]) => Box::new(Barron::new(alpha, c)?),
        ("Cauchy", &[c]) => Box::new(Cauchy::new(c)?),
        ("Huber", &[delta]) => Box::new(Huber::new(delta)?),
        ("LogCosh", []) => Box::new(LogCosh),
        ("LogExp", &[a, b]) => Box::new(LogExp::new(a, b)?),
        ("LogLinear", &[delta, tau]) => Box::new(LogLinear::new(delta, tau)?),
        ("Piecewise", &[delta]) => Box::new(Piecewise::new(delta)?),
        ("PseudoHuber", &[delta]) => Box::new(PseudoHuber::new(delta)?),
        ("Quantile", &[q]) => Box::new(Quantile::new(q)?),
        ("SmoothL1", &[beta]) => Box::new(SmoothL1::new(beta)?),
        ("Squared", []) => Box::new(Squared),
        ("Tukey", &[c]) => Box::new(Tukey::new(c)?),
        _ => return Err(Error::invalid("loss", format!("{name} is not one of genhuber's own"))),
    };
    Ok(NativeLoss::residual(loss))
}

/// The first parameter of the loss of this class that has the `efficiency`.
#[pyfunction]
fn parameter_for_efficiency(name: &str, efficiency: f64) -> Result<f64> {
    Ok(match name {
        "Cauchy" => Cauchy::with_efficiency(efficiency)?.c(),
        "Huber" => Huber::with_efficiency(efficiency)?.delta(),
        "LogExp" => LogExp::with_efficiency(efficiency)?.a(),
        "PseudoHuber" => PseudoHuber::with_efficiency(efficiency)?.delta(),
        "Tukey" => Tukey::with_efficiency(efficiency)?.c(),
        _ => return Err(Error::invalid("loss", format!("{name} has no width to tune"))),
    })
}

#[pyfunction]
fn generalized_huber(callables: [Py<PyAny>; 4], convex: bool) -> Result<NativeLoss> {
    CallableLoss::new(callables, convex).map(NativeLoss::callable)
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(parameter_for_efficiency, module)?)?;
    module.add_function(wrap_pyfunction!(generalized_huber, module)?)?;
    module.add_function(wrap_pyfunction!(residual_loss, module)?)
}
