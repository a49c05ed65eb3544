//! The compiled half of a Python loss object.

use pyo3::prelude::*;

use super::array::{Input, Results, slices};
use super::pool::{Load, run};
use crate::kernel::{BlockLoss, Pairs, Penalty, ResidualWeight};
use crate::{Error, Result};

enum Kind {
    Residual(Box<dyn Penalty + Send>),
}

#[pyclass(frozen, module = "genhuber._genhuber")]
pub(super) struct NativeLoss {
    kind: Kind,
    calls_python: bool,
}

impl NativeLoss {
    pub(super) fn residual(loss: Box<dyn Penalty + Send>, calls_python: bool) -> Self {
        Self { kind: Kind::Residual(loss), calls_python }
    }

    fn block_loss(&self) -> &dyn BlockLoss {
        match &self.kind {
            Kind::Residual(loss) => &**loss,
        }
    }

    pub(super) fn penalty(&self) -> Result<&dyn Penalty> {
        match &self.kind {
            Kind::Residual(loss) => Ok(&**loss),
            _ => Err(Error::invalid("loss", "must be a residual loss")),
        }
    }

    /// The load of a call that applies this loss to so many samples.
    pub(super) fn load(&self, samples: usize) -> Load {
        if self.calls_python { Load::Callbacks } else { Load::Samples(samples) }
    }

    /// Runs `work` on arrays of one shape.
    fn with_pairs<R: Send>(
        &self,
        py: Python<'_>,
        loss: &dyn BlockLoss,
        (y_true, y_pred, weights): Operands<'_>,
        work: impl FnOnce(Pairs<'_>) -> Result<R> + Send,
    ) -> PyResult<R> {
        let (y_true, y_pred) = (&*y_true.flat(), &*y_pred.flat());
        let weights = weights.as_ref().map(Input::flat);
        let weights = weights.as_deref();
        run(py, self.load(y_pred.samples()), |runner| {
            work(Pairs { loss, y_true, y_pred, weights, runner })
        })
    }

    fn write_with(
        &self,
        py: Python<'_>,
        loss: &dyn BlockLoss,
        operands: Operands<'_>,
        out: Results<'_, 3>,
    ) -> PyResult<()> {
        match out {
            Results::Double(mut out) => {
                let out = slices(&mut out)?;
                self.with_pairs(py, loss, operands, |pairs| pairs.write(out))
            }
            Results::Single(mut out) => {
                let out = slices(&mut out)?;
                self.with_pairs(py, loss, operands, |pairs| pairs.write(out))
            }
        }
    }
}

/// Truths, predictions and weights.
type Operands<'py> = (Input<'py>, Input<'py>, Option<Input<'py>>);

#[pymethods]
impl NativeLoss {
    fn is_convex(&self) -> Result<bool> {
        Ok(self.penalty()?.is_convex())
    }

    fn offset(&self) -> Result<f64> {
        Ok(self.penalty()?.offset())
    }

    fn mean(&self, py: Python<'_>, operands: Operands<'_>, single: bool) -> PyResult<f64> {
        self.with_pairs(py, self.block_loss(), operands, |pairs| match single {
            true => pairs.mean::<f32>(),
            false => pairs.mean::<f64>(),
        })
    }

    /// Writes the value, the gradient and the Hessian, each where `out` has an array for it.
    fn write(&self, py: Python<'_>, operands: Operands<'_>, out: Results<'_, 3>) -> PyResult<()> {
        self.write_with(py, self.block_loss(), operands, out)
    }

    /// Writes ψ(r)/r in the place of the value.
    fn write_weight(
        &self,
        py: Python<'_>,
        operands: Operands<'_>,
        out: Results<'_, 3>,
    ) -> PyResult<()> {
        self.write_with(py, &ResidualWeight(self.penalty()?), operands, out)
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeLoss>()
}
