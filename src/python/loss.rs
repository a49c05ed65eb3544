//! The compiled half of a Python loss object.

use std::cell::OnceCell;

use numpy::{IntoPyArray, PyArray1, PyReadwriteArrayDyn};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use super::array::{Input, Output, Results, slices};
use super::callables::CallableLoss;
use super::pairs::{Operands, with_pairs};
use super::pool::{Load, run};
use crate::best_constant::{FitConstant, Truths};
use crate::center::solver::Profile;
use crate::kernel::{BlockLoss, DynResidualLoss, Precision, ResidualWeight};
use crate::loss::efficiency::gaussian_efficiency;
use crate::loss::multiclass::AnySoftmax;
use crate::{Error, Result};

enum Kind {
    Residual(Box<dyn DynResidualLoss + Send>),
    Callable(CallableLoss),
    Pointwise { loss: Box<dyn FitConstant + Send>, is_convex: bool },
    Softmax(AnySoftmax),
}

#[pyclass(frozen, module = "genhuber._genhuber")]
pub(super) struct NativeLoss {
    kind: Kind,
    pub(super) profile: Profile,
}

impl NativeLoss {
    pub(super) fn residual(loss: Box<dyn DynResidualLoss + Send>) -> Self {
        Self { kind: Kind::Residual(loss), profile: Profile::default() }
    }

    pub(super) fn callable(loss: CallableLoss) -> Self {
        Self { kind: Kind::Callable(loss), profile: Profile::default() }
    }

    pub(super) fn pointwise(loss: Box<dyn FitConstant + Send>, is_convex: bool) -> Self {
        Self { kind: Kind::Pointwise { loss, is_convex }, profile: Profile::default() }
    }

    pub(super) fn softmax(loss: AnySoftmax) -> Self {
        Self { kind: Kind::Softmax(loss), profile: Profile::default() }
    }

    pub(super) fn residual_loss(&self) -> Result<&dyn DynResidualLoss> {
        match &self.kind {
            Kind::Residual(loss) => Ok(&**loss),
            Kind::Callable(loss) => Ok(loss),
            _ => Err(Error::invalid("loss", "must be a residual loss")),
        }
    }

    fn pointwise_loss(&self) -> Result<&dyn BlockLoss> {
        match &self.kind {
            Kind::Pointwise { loss, .. } => Ok(&**loss),
            _ => Ok(self.residual_loss()?),
        }
    }

    fn mean_into<T: Precision + numpy::Element>(
        &self,
        py: Python<'_>,
        operands: Operands<'_>,
        mut gradient: [Option<PyReadwriteArrayDyn<'_, T>>; 1],
        factor: f64,
    ) -> PyResult<f64> {
        if let Kind::Softmax(loss) = &self.kind {
            let [gradient] = super::rows::matrices(&mut gradient);
            return super::rows::with_rows(py, loss, operands, |rows| {
                rows.mean_with_gradient(gradient, factor)
            });
        }
        let ([gradient], load) = (slices(&mut gradient)?, |samples| self.load(samples));
        with_pairs(py, self.pointwise_loss()?, load, operands, |pairs| {
            pairs.mean_with_gradient(gradient, factor)
        })
    }

    /// The load of a call that applies this loss to so many samples.
    pub(super) fn load(&self, samples: usize) -> Load {
        if matches!(self.kind, Kind::Callable(_)) {
            Load::Callbacks
        } else {
            Load::Samples(samples)
        }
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

#[pymethods]
impl NativeLoss {
    /// Shows the callables to the garbage collector, since they may lead back to this loss.
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        let Kind::Callable(loss) = &self.kind else { return Ok(()) };
        loss.callables().iter().try_for_each(|callable| visit.call(callable))
    }

    fn is_convex(&self) -> bool {
        match &self.kind {
            Kind::Residual(loss) => loss.is_convex(),
            Kind::Callable(loss) => loss.is_convex(),
            Kind::Pointwise { is_convex, .. } => *is_convex,
            Kind::Softmax(loss) => loss.is_convex(),
        }
    }

    fn offset(&self) -> Result<f64> {
        Ok(self.residual_loss()?.offset())
    }

    fn efficiency(&self) -> Result<f64> {
        let (loss, failure) = (self.residual_loss()?, OnceCell::new());
        let efficiency = gaussian_efficiency(&|r| {
            let mut slope = [f64::NAN];
            if failure.get().is_none()
                && let Err(error) = loss.evaluate_at(&[r], [None, Some(&mut slope), None])
            {
                _ = failure.set(error);
            }
            slope[0]
        });
        failure.into_inner().map_or(Ok(efficiency), Err)
    }

    fn mean(&self, py: Python<'_>, operands: Operands<'_>, single: bool) -> PyResult<f64> {
        if let Kind::Softmax(loss) = &self.kind {
            return super::rows::with_rows(py, loss, operands, |rows| rows.mean());
        }
        let loss = self.pointwise_loss()?;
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

    /// The mean. The same pass fills `gradient` as `write` would, times `factor`.
    fn mean_with_gradient(
        &self,
        py: Python<'_>,
        operands: Operands<'_>,
        gradient: Output<'_>,
        factor: f64,
    ) -> PyResult<f64> {
        match Results::new([gradient])? {
            Results::Double(gradient) => self.mean_into(py, operands, gradient, factor),
            Results::Single(gradient) => self.mean_into(py, operands, gradient, factor),
        }
    }

    /// Fills the results that it is given arrays for.
    #[pyo3(signature = (operands, *, value=None, gradient=None, hessian=None))]
    fn write<'py>(
        &self,
        py: Python<'py>,
        operands: Operands<'py>,
        value: Output<'py>,
        gradient: Output<'py>,
        hessian: Output<'py>,
    ) -> PyResult<()> {
        let out = Results::new([value, gradient, hessian])?;
        match &self.kind {
            Kind::Softmax(loss) => super::rows::write(py, loss, operands, out),
            _ => self.write_with(py, self.pointwise_loss()?, operands, out),
        }
    }

    /// The best constant: one number, or a logit for each class.
    fn best_constant<'py>(
        &self,
        py: Python<'py>,
        y_true: Input<'_>,
        weights: Option<Input<'_>>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let constant = match &self.kind {
            Kind::Residual(_) | Kind::Callable(_) => {
                Err(Error::invalid("loss", "has a center as its constant").into())
            }
            Kind::Pointwise { loss, .. } => {
                let (values, weights) = (&*y_true.flat(), weights.as_ref().map(Input::flat));
                let weights = weights.as_deref();
                run(py, self.load(values.samples()), |runner| {
                    Ok(vec![loss.fit_constant(Truths { values, weights, runner })?])
                })
            }
            Kind::Softmax(loss) => super::rows::best_constant(py, loss, &y_true, weights.as_ref()),
        };
        Ok(constant?.into_pyarray(py))
    }

    /// Writes ψ(r)/r.
    #[pyo3(signature = (operands, *, value))]
    fn write_weight(
        &self,
        py: Python<'_>,
        operands: Operands<'_>,
        value: Output<'_>,
    ) -> PyResult<()> {
        let out = Results::new([value, None, None])?;
        self.write_with(py, &ResidualWeight(self.residual_loss()?), operands, out)
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeLoss>()
}
