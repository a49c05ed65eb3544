//! What every center's call consists of: its options, its data, and the arrays to fill.

use std::sync::atomic::Ordering;

use numpy::{PyArrayDescrMethods, PyReadwriteArrayDyn, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::array::Input;
use super::frames::Frames;
use super::loss::NativeLoss;
use super::pool::run;
use crate::center::fits::{Column, Fits};
use crate::center::layout::{Lanes, reading_order};
use crate::center::solver::{Goal, Plan, Search, Settings};
use crate::data::Table;
use crate::pass::{NanPolicy, WeightKind, locate_bad_weight};
use crate::scale::ScaleRule;
use crate::{Error, Result};

/// How many passes a search for a minimum or for a scale may take, for the choice of whether to use
/// the pool.
const SEARCH_COST: usize = 256;

/// How many lanes had no samples left, and how many had no standard error for lack of a scale.
pub(super) type Shortfalls = (usize, usize);

pub(super) fn shortfalls(plan: &Plan<'_>) -> Shortfalls {
    plan.shortfalls.each_ref().map(|count| count.load(Ordering::Relaxed)).into()
}

/// From a tuple that starts with the loss, the NaN policy, the search, the scale's name, the kind
/// of weights, and whether Qn and Sn are corrected.
pub(super) struct Options<'py> {
    pub(super) loss: Bound<'py, NativeLoss>,
    pub(super) settings: Settings,
}

/// The choice that `given` names.
fn choose<T: Copy>(
    argument: &'static str,
    given: &Bound<'_, PyAny>,
    choices: &[(&str, T)],
) -> PyResult<T> {
    let given = given.str()?;
    let given = given.to_str()?;
    choices.iter().find(|choice| choice.0 == given).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| format!("'{}'", choice.0)).collect();
        let (first, last) = names.split_at(names.len() - 1);
        let numbers = if argument == "scale" { "positive numbers, " } else { "" };
        Error::invalid(
            argument,
            format!("must be {numbers}{} or {}, not '{given}'", first.join(", "), last[0]),
        )
        .into()
    })
}

impl<'py> FromPyObject<'_, 'py> for Options<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        use {NanPolicy::*, ScaleRule::*};
        let fields = object.cast::<PyTuple>()?;
        let field = |at: usize| fields.get_item(at);
        let rules = [
            ("auto", Auto),
            ("mad", Mad),
            ("qn", Qn),
            ("sn", Sn),
            ("joint", Joint),
            ("adaptive", Adaptive),
        ];
        let kinds = [("counts", WeightKind::Counts), ("sampling", WeightKind::Sampling)];
        let settings = Settings {
            nan_policy: choose(
                "nan_policy",
                &field(1)?,
                &[("propagate", Propagate), ("omit", Omit), ("raise", Raise)],
            )?,
            search: choose(
                "search",
                &field(2)?,
                &[("global", Search::Global), ("local", Search::Local)],
            )?,
            rule: choose("scale", &field(3)?, &rules)?,
            weight_kind: choose("weight_kind", &field(4)?, &kinds)?,
            is_uncorrected: !field(5)?.is_truthy()?,
            ..Settings::default()
        };
        Ok(Self { loss: field(0)?.getattr("_native")?.cast_into()?, settings })
    }
}

impl Options<'_> {
    pub(super) fn for_goal(mut self, goal: Goal) -> Self {
        self.settings.goal = goal;
        self
    }

    /// Runs `work` on a plan, for about this many `samples`.
    pub(super) fn run<R: Send>(
        &self,
        samples: usize,
        work: impl FnOnce(&Plan<'_>) -> Result<R> + Send,
    ) -> PyResult<R> {
        let (native, settings) = (self.loss.get(), Settings { samples, ..self.settings });
        let loss = native.residual_loss()?;
        let passes = if loss.is_convex() && settings.rule.is_mad() { 1 } else { SEARCH_COST };
        run(self.loss.py(), native.load(samples.saturating_mul(passes)), |runner| {
            work(&Plan::new((loss, &native.profile), settings, runner)?)
        })
    }
}

enum Values<'py> {
    Array(Input<'py>),
    /// Arrays of one shape, each with one sample of every lane.
    Frames(Vec<Input<'py>>),
}

impl<'py> FromPyObject<'_, 'py> for Values<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyList>() {
            object.extract().map(Self::Frames)
        } else {
            object.extract().map(Self::Array)
        }
    }
}

/// The samples, the axes that a lane runs through, the weights as they were given and as they
/// broadcast to the samples, and a scale for each result.
#[derive(FromPyObject)]
pub(super) struct Data<'py>(
    Values<'py>,
    Vec<usize>,
    Option<(Input<'py>, Input<'py>)>,
    Option<Input<'py>>,
);

/// The same as tables, which other threads may read.
pub(super) struct Tables<'a> {
    values: Box<dyn Table + 'a>,
    weights: Option<[Box<dyn Table + 'a>; 2]>,
    scales: Option<Box<dyn Table + 'a>>,
}

impl Tables<'_> {
    pub(super) fn lanes(&self) -> Lanes<'_> {
        let weights = self.weights.as_ref().map(|weights| &*weights[1]);
        Lanes { values: &*self.values, weights, scales: self.scales.as_deref() }
    }

    pub(super) fn size(&self) -> usize {
        self.values.lanes().max(1).saturating_mul(self.values.samples().max(1))
    }

    pub(super) fn locate_bad_weight(&self, error: Error, plan: &Plan<'_>) -> Error {
        locate_bad_weight(error, self.weights.as_ref().map(|weights| &*weights[0]), plan.runner)
    }
}

impl Data<'_> {
    pub(super) fn reading_order(&self) -> Vec<usize> {
        match &self.0 {
            Values::Array(values) => reading_order(values.shape(), values.strides(), &self.1),
            Values::Frames(_) => self.1.clone(),
        }
    }

    pub(super) fn tables(&self) -> Tables<'_> {
        self.tables_through(&self.reading_order())
    }

    /// With lanes that run through the axes as they were given, whatever their strides.
    pub(super) fn tables_in_order(&self) -> Tables<'_> {
        self.tables_through(&self.1)
    }

    fn tables_through(&self, axes: &[usize]) -> Tables<'_> {
        let weights = self.2.as_ref().map(|(given, spread)| [given.flat(), spread.table(axes)]);
        let values = match &self.0 {
            Values::Array(values) => values.table(axes),
            Values::Frames(frames) => Box::new(Frames(frames.iter().map(Input::flat).collect())),
        };
        Tables { values, weights, scales: self.3.as_ref().map(Input::flat) }
    }

    pub(super) fn run(
        &self,
        options: &Options<'_>,
        passes: usize,
        work: impl FnOnce(&Plan<'_>, Lanes<'_>) -> Result<()> + Send,
    ) -> PyResult<Shortfalls> {
        self.tables().run(options, passes, work)
    }
}

impl Tables<'_> {
    /// Runs `work` on these lanes. It costs about `passes` passes over them.
    pub(super) fn run(
        &self,
        options: &Options<'_>,
        passes: usize,
        work: impl FnOnce(&Plan<'_>, Lanes<'_>) -> Result<()> + Send,
    ) -> PyResult<Shortfalls> {
        options.run(self.size().saturating_mul(passes), |plan| {
            work(plan, self.lanes()).map_err(|error| self.locate_bad_weight(error, plan))?;
            Ok(shortfalls(plan))
        })
    }
}

enum Writable<'py> {
    Single(PyReadwriteArrayDyn<'py, f32>),
    Double(PyReadwriteArrayDyn<'py, f64>),
    Counts(PyReadwriteArrayDyn<'py, usize>),
}

/// The arrays to fill, from a dict by the names of the fields of a fit.
pub(super) struct Wanted<'py>([Option<Writable<'py>>; 6], Goal);

impl<'py> FromPyObject<'_, 'py> for Wanted<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (mut arrays, mut is_scoring) = ([const { None }; 6], false);
        for (name, array) in object.cast::<PyDict>()?.iter() {
            let at = choose(
                "result",
                &name,
                &[
                    ("center", 0),
                    ("scale", 1),
                    ("stderr", 2),
                    ("df", 3),
                    ("count", 5),
                    ("divisor", 1),
                ],
            )?;
            is_scoring |= at == 1 && name.eq("divisor")?;
            arrays[at] = Some(match array.cast::<PyUntypedArray>()?.dtype().itemsize() {
                _ if at == 5 => Writable::Counts(array.extract()?),
                4 => Writable::Single(array.extract()?),
                _ => Writable::Double(array.extract()?),
            });
        }
        let goal = goal([0, 1, 2].map(|at| arrays[at].is_some()), is_scoring);
        Ok(Self(arrays, goal))
    }
}

/// The least work that gives the results that it `wants`: the center, the scale and the error.
/// One that `is_scoring` wants the divisor of a z-score as its scale.
pub(super) fn goal(wants: [bool; 3], is_scoring: bool) -> Goal {
    match wants {
        _ if is_scoring => Goal::Scores,
        [_, _, true] => Goal::Estimate,
        [_, false, _] => Goal::Center,
        [true, ..] => Goal::CenterAndScale,
        _ => Goal::Scale,
    }
}

impl Wanted<'_> {
    pub(super) fn for_call<'py>(
        &mut self,
        options: Options<'py>,
    ) -> PyResult<(Options<'py>, Fits<'_>)> {
        let mut options = options.for_goal(self.1);
        options.settings.is_single =
            self.0[..2].iter().any(|array| matches!(array, Some(Writable::Single(_))));
        let mut out = Fits::default();
        for (column, array) in out.fields().into_iter().zip(&mut self.0) {
            *column = match array {
                Some(Writable::Single(array)) => Some(Column::Single(array.as_slice_mut()?)),
                Some(Writable::Double(array)) => Some(Column::Double(array.as_slice_mut()?)),
                Some(Writable::Counts(array)) => Some(Column::Counts(array.as_slice_mut()?)),
                None => None,
            };
        }
        Ok((options, out))
    }
}
