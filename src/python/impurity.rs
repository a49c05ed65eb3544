//! Impurity measures of labels that Python has numbered from 0. A negative number is missing.

use crate::impurity::{Criterion, threshold};
use crate::pass::read_whole;
use numpy::{PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::array::Input;
use super::pool::{Load, run};
use crate::Error;
use crate::impurity::partition::Partition;

type Codes<'py> = PyReadonlyArray1<'py, isize>;

fn decode(codes: &[isize]) -> impl ExactSizeIterator<Item = Option<usize>> {
    codes.iter().map(|&code| code.try_into().ok())
}

/// The measure of this name, for the classes `y` within the parts `by`.
#[pyfunction]
fn impurity(
    py: Python<'_>,
    measure: &str,
    y: Codes<'_>,
    by: Codes<'_>,
    weights: Option<Input<'_>>,
) -> PyResult<f64> {
    let (y, by, weights) = (y.as_slice()?, by.as_slice()?, weights.as_ref().map(Input::flat));
    let weights = weights.as_deref();
    run(py, Load::Samples(y.len()), |runner| {
        let weights = weights.map(|weights| read_whole(weights, runner)).transpose()?;
        let partition = Partition::new(decode(y), decode(by), weights.as_deref(), runner)?;
        match measure {
            "gini" => partition.impurity(Criterion::Gini),
            "entropy" => partition.impurity(Criterion::Entropy),
            "information_gain" => partition.gain(Criterion::Entropy),
            "gain_ratio" => partition.gain_ratio(),
            "uncertainty_coefficient" => partition.uncertainty_coefficient(),
            _ => Err(Error::invalid("measure", format!("{measure} is unknown"))),
        }
    })
}

#[derive(IntoPyObject)]
struct Cut {
    threshold: f64,
    gain: f64,
}

/// `None` if `x` cannot be cut.
#[pyfunction]
fn best_split(
    py: Python<'_>,
    x: Input<'_>,
    y: Codes<'_>,
    by_entropy: bool,
    weights: Option<Input<'_>>,
) -> PyResult<Option<Cut>> {
    let criterion = if by_entropy { Criterion::Entropy } else { Criterion::Gini };
    let (samples, single) = (y.len(), x.is_single());
    let (x, y, weights) = (&*x.flat(), y.as_slice()?, weights.as_ref().map(Input::flat));
    let weights = weights.as_deref();
    run(py, Load::Samples(samples), |runner| {
        let x = read_whole(x, runner)?;
        let weights = weights.map(|weights| read_whole(weights, runner)).transpose()?;
        let (x, weights) = (x.iter().copied(), weights.as_deref());
        // NumPy rounds a float to compare it with `f32` data, so the threshold must be an `f32`.
        Ok(match single {
            true => {
                threshold::best_split(x.map(|x| x as f32), decode(y), criterion, weights, runner)?
                    .map(|split| Cut { threshold: split.threshold.into(), gain: split.gain })
            }
            false => threshold::best_split(x, decode(y), criterion, weights, runner)?
                .map(|split| Cut { threshold: split.threshold, gain: split.gain }),
        })
    })
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(impurity, module)?)?;
    module.add_function(wrap_pyfunction!(best_split, module)?)
}
