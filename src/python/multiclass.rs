//! Builds the losses of classes.

use pyo3::prelude::*;

use super::loss::NativeLoss;
use crate::Result;
use crate::loss::multiclass::{AnySoftmax, GeneralizedCrossEntropy, SoftmaxFocal};

#[pyfunction]
fn softmax_loss(gamma: f64, alpha: Option<Vec<f64>>) -> Result<NativeLoss> {
    SoftmaxFocal::new(gamma, alpha.as_deref()).map(AnySoftmax::Focal).map(NativeLoss::softmax)
}

#[pyfunction]
fn generalized_cross_entropy(q: f64) -> Result<NativeLoss> {
    GeneralizedCrossEntropy::new(q).map(AnySoftmax::Generalized).map(NativeLoss::softmax)
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(generalized_cross_entropy, module)?)?;
    module.add_function(wrap_pyfunction!(softmax_loss, module)?)
}
