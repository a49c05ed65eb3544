//! From a Rust caller's arrays and options to a plan and its lanes.

use ndarray::{ArrayViewD, Axis, aview1};

use crate::center::fits::Fits;
use crate::center::layout::{AnyWindow, Lanes, Windows, reading_order};
use crate::center::solver::{Plan, Profile, Settings};
use crate::data::Grid;
use crate::error::require_shape;
use crate::kernel::{DynResidualLoss, Float};
use crate::pass::{NanPolicy, Runner, locate_bad_weight};
use crate::scale::ScaleRule;
use crate::{Error, Result};

pub(super) struct Call<'a, T> {
    pub(super) loss: (&'a dyn DynResidualLoss, &'a Profile),
    pub(super) scales: Option<ArrayViewD<'a, f64>>,
    pub(super) weights: Option<ArrayViewD<'a, T>>,
    pub(super) settings: Settings,
}

/// What a call does with its lanes.
pub(super) trait Work: FnOnce(&Plan<'_>, Lanes<'_>) -> Result<()> {}
impl<W: FnOnce(&Plan<'_>, Lanes<'_>) -> Result<()>> Work for W {}

impl<T: Float> Call<'_, T> {
    /// With results in `f64`.
    pub(super) fn widened(self) -> Self {
        Self { settings: Settings { is_single: false, ..self.settings }, ..self }
    }

    pub(super) fn fit_windows(mut self, x: &[T], window: AnyWindow<'_>, out: Fits) -> Result<()> {
        let edges = [0, x.len()];
        let windows = Windows::new(window, &edges, None)?;
        (self.settings.nan_policy, self.settings.min_count) = (NanPolicy::Omit, windows.min_count);
        self.with_series(x, x.len(), |plan, lanes| windows.fit_into(plan, lanes, out))
    }

    /// For one lane that has so many `results`.
    pub(super) fn with_series(self, x: &[T], results: usize, work: impl Work) -> Result<()> {
        self.with_lanes(aview1(x).into_dyn(), (&[0], &[results]), work)
    }

    /// For lanes that run through `axes`, and results of this `shape`.
    pub(super) fn with_lanes(
        self,
        x: ArrayViewD<'_, T>,
        (axes, shape): (&[usize], &[usize]),
        work: impl Work,
    ) -> Result<()> {
        let rule = if self.scales.is_some() { ScaleRule::Mad } else { self.settings.rule };
        if matches!(rule, ScaleRule::Qn | ScaleRule::Sn) && self.weights.is_some() {
            return Err(Error::invalid("weights", "cannot be used with Qn or Sn"));
        }
        let (order, mut weights) =
            (reading_order(x.shape(), x.strides(), axes), self.weights.clone());
        match (&mut weights, axes) {
            (Some(weights), &[axis]) if weights.shape() == [x.shape()[axis]] => {
                (axis + 1..x.ndim()).for_each(|_| weights.insert_axis_inplace(Axis(1)));
            }
            (Some(weights), _)
                if weights.ndim() != x.ndim() || weights.broadcast(x.shape()).is_none() =>
            {
                require_shape("weights", weights.shape(), x.shape())?;
            }
            _ => {}
        }
        let weights =
            weights.as_ref().and_then(|all| Some(Grid::new(all.broadcast(x.shape())?, &order)));
        let scales = self.scales.as_ref().and_then(|all| all.broadcast(shape)).map(Grid::flat);
        if let (Some(given), None) = (&self.scales, &scales) {
            require_shape("scale", given.shape(), shape)?;
        }
        let settings = Settings { samples: x.len(), rule, ..self.settings };
        let (values, plan) =
            (&Grid::new(x, &order), Plan::new(self.loss, settings, Runner::default())?);
        let (weights, scales) =
            (weights.as_ref().map(Grid::table), scales.as_ref().map(Grid::table));
        work(&plan, Lanes { values, weights, scales }).map_err(|error| {
            let given = self.weights.clone().map(Grid::flat);
            locate_bad_weight(error, given.as_ref().map(Grid::table), plan.runner)
        })
    }
}

pub(super) fn all_axes(ndim: usize) -> Vec<Axis> {
    (0..ndim).map(Axis).collect()
}

/// The indices of `axes`, and the shape that is left without them.
pub(super) fn distinct_axes(shape: &[usize], axes: &[Axis]) -> Result<(Vec<usize>, Vec<usize>)> {
    let axes: Vec<_> = axes.iter().map(|axis| axis.index()).collect();
    let left: Vec<_> =
        (0..shape.len()).filter(|at| !axes.contains(at)).map(|at| shape[at]).collect();
    if left.len() + axes.len() != shape.len() {
        let reason = format!("must be distinct and below {}, not {axes:?}", shape.len());
        return Err(Error::invalid("axes", reason));
    }
    Ok((axes, left))
}
