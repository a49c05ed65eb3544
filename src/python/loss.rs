//! The compiled half of a Python loss object.

use pyo3::prelude::*;

use super::array::{Input, Results, slices};
use super::pool::{Load, run};
use super::softmax;
use crate::constant::{FitConstant, Truths};
use crate::kernel::{BlockLoss, DynResidualLoss, Pairs, ResidualWeight};
use crate::{Error, Result, SoftmaxFocal, SoftmaxLoss};

enum Kind {
    Residual(Box<dyn DynResidualLoss + Send>),
    Other { loss: Box<dyn FitConstant + Send>, is_convex: bool },
    Softmax(SoftmaxFocal),
}

#[pyclass(frozen, module = "genhuber._genhuber")]
pub(super) struct NativeLoss {
    kind: Kind,
    calls_python: bool,
}

impl NativeLoss {
    pub(super) fn residual(loss: Box<dyn DynResidualLoss + Send>, calls_python: bool) -> Self {
        Self { kind: Kind::Residual(loss), calls_python }
    }

    pub(super) fn other(loss: Box<dyn FitConstant + Send>, is_convex: bool) -> Self {
        Self { kind: Kind::Other { loss, is_convex }, calls_python: false }
    }

    pub(super) fn softmax(loss: SoftmaxFocal) -> Self {
        Self { kind: Kind::Softmax(loss), calls_python: false }
    }

    pub(super) fn residual_loss(&self) -> Result<&dyn DynResidualLoss> {
        match &self.kind {
            Kind::Residual(loss) => Ok(&**loss),
            _ => Err(Error::invalid("loss", "must be a residual loss")),
        }
    }

    /// The load of a call that applies this loss to so many samples.
    pub(super) fn load(&self, samples: usize) -> Load {
        if self.calls_python { Load::Callbacks } else { Load::Samples(samples) }
    }

    fn write_with(
        &self,
        py: Python<'_>,
        loss: &dyn BlockLoss,
        operands: Operands<'_>,
        out: Results<'_, 3>,
    ) -> PyResult<()> {
        let load = |samples| self.load(samples);
        match out {
            Results::Double(mut out) => {
                let out = slices(&mut out)?;
                with_pairs(py, loss, load, operands, |pairs| pairs.write(out))
            }
            Results::Single(mut out) => {
                let out = slices(&mut out)?;
                with_pairs(py, loss, load, operands, |pairs| pairs.write(out))
            }
        }
    }
}

/// Truths, predictions and weights.
pub(super) type Operands<'py> = (Input<'py>, Input<'py>, Option<Input<'py>>);

/// Runs `work` on arrays of one shape.
pub(super) fn with_pairs<R: Send>(
    py: Python<'_>,
    loss: &dyn BlockLoss,
    load: impl FnOnce(usize) -> Load,
    (y_true, y_pred, weights): Operands<'_>,
    work: impl FnOnce(Pairs<'_>) -> Result<R> + Send,
) -> PyResult<R> {
    let (y_true, y_pred) = (&*y_true.flat(), &*y_pred.flat());
    let weights = weights.as_ref().map(Input::flat);
    let weights = weights.as_deref();
    run(py, load(y_pred.samples()), |runner| work(Pairs { loss, y_true, y_pred, weights, runner }))
}

#[pymethods]
impl NativeLoss {
    fn is_convex(&self) -> bool {
        match &self.kind {
            Kind::Residual(loss) => loss.is_convex(),
            Kind::Other { is_convex, .. } => *is_convex,
            Kind::Softmax(loss) => loss.is_convex(),
        }
    }

    fn offset(&self) -> Result<f64> {
        Ok(self.residual_loss()?.offset())
    }

    fn mean(&self, py: Python<'_>, operands: Operands<'_>, single: bool) -> PyResult<f64> {
        let loss: &dyn BlockLoss = match &self.kind {
            Kind::Residual(loss) => &**loss,
            Kind::Other { loss, .. } => &**loss,
            Kind::Softmax(loss) => {
                return softmax::with_rows(py, loss, operands, |rows| rows.mean());
            }
        };
        with_pairs(
            py,
            loss,
            |samples| self.load(samples),
            operands,
            |pairs| match single {
                true => pairs.mean::<f32>(),
                false => pairs.mean::<f64>(),
            },
        )
    }

    /// Writes the value, the gradient and the Hessian, each where `out` has an array for it.
    fn write(&self, py: Python<'_>, operands: Operands<'_>, out: Results<'_, 3>) -> PyResult<()> {
        match &self.kind {
            Kind::Residual(loss) => self.write_with(py, &**loss, operands, out),
            Kind::Other { loss, .. } => self.write_with(py, &**loss, operands, out),
            Kind::Softmax(loss) => softmax::write(py, loss, operands, out),
        }
    }

    /// The best constant: one number, or a logit for each class.
    fn best_constant(
        &self,
        py: Python<'_>,
        y_true: Input<'_>,
        weights: Option<Input<'_>>,
    ) -> PyResult<Vec<f64>> {
        match &self.kind {
            Kind::Residual(_) => Err(Error::invalid("loss", "has a center as its constant").into()),
            Kind::Other { loss, .. } => {
                let (values, weights) = (&*y_true.flat(), weights.as_ref().map(Input::flat));
                let weights = weights.as_deref();
                run(py, self.load(values.samples()), |runner| {
                    Ok(vec![loss.fit_constant(Truths { values, weights, runner })?])
                })
            }
            Kind::Softmax(loss) => softmax::best_constant(py, loss, &y_true, weights.as_ref()),
        }
    }

    /// Writes ψ(r)/r in the place of the value.
    fn write_weight(
        &self,
        py: Python<'_>,
        operands: Operands<'_>,
        out: Results<'_, 3>,
    ) -> PyResult<()> {
        self.write_with(py, &ResidualWeight(self.residual_loss()?), operands, out)
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeLoss>()
}
