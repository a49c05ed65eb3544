//! The options of a center, for Rust callers.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, ArrayD, ArrayViewD, AsArray, Axis, CowArray, Dimension, Ix1, IxDyn, arr0};

use super::call::{Call, all_axes, distinct_axes};
use super::estimate::{Estimate, Estimates};
use super::labels::NumberedLabels;
use crate::Result;
use crate::center::fits::Fits;
use crate::center::layout::{AnyWindow, Lanes};
use crate::center::solver::{Goal, Plan, Profile, Search, Settings};
use crate::error::try_filled;
use crate::kernel::{DynResidualLoss, Float};
use crate::loss::ResidualLoss;
use crate::loss::residual::LogExp;
use crate::pass::{NanPolicy, WeightKind};
use crate::scale::ScaleRule;

/// Finds the c that minimizes Σ wₙ·ρ((c − xₙ)/s), in slices and `ndarray` views.
///
/// Long inputs run on the current Rayon pool, and give the same bits on any number of threads. A
/// lane with no samples left gives NaN.
///
/// ```
/// use genhuber::{Center, Huber, NanPolicy};
/// use ndarray::{Axis, array};
///
/// let x = array![[1.0, 10.0], [2.0, f64::NAN], [3.0, 30.0], [900.0, 20.0]];
/// let huber = Huber::default();
/// let centers = Center::new(&huber)
///     .weights(&[1.0, 1.0, 1.0, 0.0])
///     .nan_policy(NanPolicy::Omit)
///     .along(&x, &[Axis(0)])?;
/// assert_eq!(centers, array![2.0, 20.0].into_dyn());
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Center<'a, T> {
    pub(super) loss: &'a dyn DynResidualLoss,
    pub(super) scales: Option<CowArray<'a, f64, IxDyn>>,
    pub(super) weights: Option<ArrayViewD<'a, T>>,
    pub(super) second_weights: Option<ArrayViewD<'a, T>>,
    pub(super) settings: Settings,
    pub(super) profile: Arc<Profile>,
}

/// Centers under the default [`LogExp`].
impl<T: Float> Default for Center<'_, T> {
    fn default() -> Self {
        Self::new(&LogExp::DEFAULT)
    }
}

impl<T: fmt::Debug> fmt::Debug for Center<'_, T> {
    /// Without the loss, which need not be `Debug`.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Center")
            .field("scales", &self.scales)
            .field("weights", &self.weights)
            .field("scale_rule", &self.settings.rule)
            .field("nan_policy", &self.settings.nan_policy)
            .field("search", &self.settings.search)
            .field("weight_kind", &self.settings.weight_kind)
            .finish_non_exhaustive()
    }
}

impl<'a, T: Float> Center<'a, T> {
    /// Centers under `loss`, at each lane's own scale.
    pub fn new(loss: &'a impl ResidualLoss) -> Self {
        let (scales, weights, second_weights, settings, profile) = Default::default();
        Self { loss, scales, weights, second_weights, settings, profile }
    }

    /// Sets how each lane finds its own s.
    pub fn scale_rule(self, rule: ScaleRule) -> Self {
        Self { scales: None, settings: Settings { rule, ..self.settings }, ..self }
    }

    /// Sets whether Qn and Sn take their factors for small samples, as they do by default.
    pub fn corrected(self, corrected: bool) -> Self {
        Self { settings: Settings { is_uncorrected: !corrected, ..self.settings }, ..self }
    }

    /// Fixes s at a positive number.
    pub fn scale(self, scale: f64) -> Self {
        Self { scales: Some(arr0(scale).into_dyn().into()), ..self }
    }

    /// Fixes s at positive numbers that broadcast to the result.
    pub fn scales<D: Dimension>(self, scales: impl AsArray<'a, f64, D>) -> Self {
        Self { scales: Some(scales.into().into_dyn().into()), ..self }
    }

    /// Weights the samples. They have as many axes as the data and broadcast to it, or lie along
    /// its one reduced axis. They are finite and at least 0. A zero weight drops its sample, even a
    /// NaN.
    pub fn weights<D: Dimension>(self, weights: impl AsArray<'a, T, D>) -> Self {
        Self { weights: Some(weights.into().into_dyn()), ..self }
    }

    /// Sets what the weights mean to a tie and to a standard error.
    pub fn weight_kind(self, weight_kind: WeightKind) -> Self {
        Self { settings: Settings { weight_kind, ..self.settings }, ..self }
    }

    /// Sets what a NaN sample does.
    pub fn nan_policy(self, nan_policy: NanPolicy) -> Self {
        Self { settings: Settings { nan_policy, ..self.settings }, ..self }
    }

    /// Sets which minimum a loss that is not convex gives.
    pub fn search(self, search: Search) -> Self {
        Self { settings: Settings { search, ..self.settings }, ..self }
    }

    /// The center of all of `x`.
    pub fn of<'x, D: Dimension>(&self, x: impl AsArray<'x, T, D>) -> Result<T> {
        Ok(self.fit_all(x.into().into_dyn(), Goal::Center)?.center)
    }

    /// The center of each lane that runs through `axes`. The result has the other axes.
    pub fn along<'x, D: Dimension>(
        &self,
        x: impl AsArray<'x, T, D>,
        axes: &[Axis],
    ) -> Result<ArrayD<T>> {
        Ok(self.fit(x.into().into_dyn(), axes, Goal::Center)?.center)
    }

    /// As [`Self::of`], with the scale and the standard error.
    pub fn estimate<'x, D: Dimension>(&self, x: impl AsArray<'x, T, D>) -> Result<Estimate<T>> {
        self.fit_all(x.into().into_dyn(), Goal::Estimate)
    }

    /// As [`Self::along`], with the scales and the standard errors.
    pub fn estimate_along<'x, D: Dimension>(
        &self,
        x: impl AsArray<'x, T, D>,
        axes: &[Axis],
    ) -> Result<Estimate<ArrayD<T>, ArrayD<usize>>> {
        self.fit(x.into().into_dyn(), axes, Goal::Estimate)
    }

    /// The MAD scale of each lane, under these weights and this NaN policy.
    pub fn mad_along<'x, D: Dimension>(
        &self,
        x: impl AsArray<'x, T, D>,
        axes: &[Axis],
    ) -> Result<ArrayD<T>> {
        self.spread(x.into().into_dyn(), axes, ScaleRule::Mad)
    }

    /// The [`qn`](crate::qn) of each lane, under this NaN policy. Weights are refused.
    ///
    /// ```
    /// use genhuber::Center;
    /// use ndarray::{Axis, array};
    ///
    /// let x = array![[1.0f64, 2.0, 3.0, 4.0, 100.0]];
    /// let scales = Center::default().corrected(false).qn_along(&x, &[Axis(1)])?;
    /// assert!((scales[0] - 2.2191).abs() < 1e-4);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn qn_along<'x, D: Dimension>(
        &self,
        x: impl AsArray<'x, T, D>,
        axes: &[Axis],
    ) -> Result<ArrayD<T>> {
        self.spread(x.into().into_dyn(), axes, ScaleRule::Qn)
    }

    /// As [`Self::qn_along`], for [`sn`](crate::sn).
    pub fn sn_along<'x, D: Dimension>(
        &self,
        x: impl AsArray<'x, T, D>,
        axes: &[Axis],
    ) -> Result<ArrayD<T>> {
        self.spread(x.into().into_dyn(), axes, ScaleRule::Sn)
    }

    pub(super) fn spread(
        &self,
        x: ArrayViewD<T>,
        axes: &[Axis],
        by: ScaleRule,
    ) -> Result<ArrayD<T>> {
        let (weights, settings) = (self.weights.clone(), self.settings);
        Ok(Self { weights, settings, ..Self::default() }
            .scale_rule(by)
            .fit(x, axes, Goal::Scale)?
            .scale)
    }

    /// The distinct labels in order, and the center of the samples that bear each.
    pub fn by_group<K: Ord + Clone>(&self, x: &[T], labels: &[K]) -> Result<(Vec<K>, Vec<T>)> {
        let (keys, found) = self.fit_groups(x, labels, Goal::Center)?;
        Ok((keys, found.center.into_raw_vec_and_offset().0))
    }

    /// As [`Self::by_group`], with the scales and the standard errors.
    ///
    /// ```
    /// use genhuber::{Center, Squared};
    ///
    /// let (x, labels) = ([1.0, 7.0, 3.0, 9.0, 8.0], ['a', 'b', 'a', 'b', 'b']);
    /// let (keys, found) = Center::new(&Squared).estimate_by_group(&x, &labels)?;
    /// assert_eq!((keys[0], found.center[0], found.count[0]), ('a', 2.0, 2));
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    #[expect(clippy::type_complexity, reason = "an alias would hide the fields' types")]
    pub fn estimate_by_group<K: Ord + Clone>(
        &self,
        x: &[T],
        labels: &[K],
    ) -> Result<(Vec<K>, Estimate<Array1<T>, Array1<usize>>)> {
        self.fit_groups(x, labels, Goal::Estimate)
    }

    /// The center of the window at each position. NaN is always left out.
    pub fn rolling<'w>(&self, x: &[T], window: impl Into<AnyWindow<'w>>) -> Result<Vec<T>> {
        let (mut centers, options) = (try_filled(T::default(), x.len())?, self.aim(Goal::Center));
        options.fit_windows(x, window.into(), Fits::centers(&mut centers))?;
        Ok(centers)
    }

    /// As [`Self::rolling`], with the scales and the standard errors.
    ///
    /// ```
    /// use genhuber::{Center, Squared, Window};
    ///
    /// let found = Center::new(&Squared).estimate_rolling(&[1.0f64, 3.0, 9.0], Window::new(2))?;
    /// assert!(found.center[2] == 6.0 && (found.stderr[2] - 3.0).abs() < 1e-12);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn estimate_rolling<'w>(
        &self,
        x: &[T],
        window: impl Into<AnyWindow<'w>>,
    ) -> Result<Estimate<Array1<T>, Array1<usize>>> {
        let mut found = Estimates::room(Ix1(x.len()), Goal::Estimate)?;
        self.aim(Goal::Estimate).fit_windows(x, window.into(), found.as_fits())?;
        Ok(found)
    }

    fn fit_groups<K: Ord + Clone>(
        &self,
        x: &[T],
        labels: &[K],
        goal: Goal,
    ) -> Result<(Vec<K>, Estimates<T, Ix1>)> {
        let labels = NumberedLabels::new(labels, x.len())?;
        let count = labels.keys.len();
        let (mut found, mut sizes) = (Estimates::room(Ix1(count), goal)?, try_filled(0, count)?);
        self.aim(goal).with_series(x, count, |plan, lanes| {
            labels.groups().fit_into(plan, lanes, found.as_fits(), &mut sizes)
        })?;
        Ok((labels.keys, found))
    }

    /// The call for this `goal`, with results in the type of the samples.
    pub(super) fn aim(&self, goal: Goal) -> Call<'_, T> {
        let settings = Settings { goal, is_single: T::IS_SINGLE, ..self.settings };
        let (scales, weights) = (
            self.scales.as_ref().map(|all| all.view()),
            self.weights.as_ref().map(|all| all.view()),
        );
        Call { loss: (self.loss, &self.profile), scales, weights, settings }
    }

    fn fit_all(&self, x: ArrayViewD<'_, T>, goal: Goal) -> Result<Estimate<T>> {
        let axes = all_axes(x.ndim());
        let Estimate { center, scale, stderr, count, df } = self.fit(x, &axes, goal)?;
        let [center, scale, stderr, df] =
            [center, scale, stderr, df].map(|array| array.first().copied().unwrap_or_default());
        Ok(Estimate { center, scale, stderr, count: count.sum(), df })
    }

    /// The arrays that `goal` does not ask for are empty.
    fn fit(&self, x: ArrayViewD<'_, T>, axes: &[Axis], goal: Goal) -> Result<Estimates<T, IxDyn>> {
        let (axes, shape) = distinct_axes(x.shape(), axes)?;
        let mut found = Estimates::room(IxDyn(&shape), goal)?;
        let work = |plan: &Plan<'_>, lanes: Lanes<'_>| lanes.fit_into(plan, found.as_fits());
        self.aim(goal).with_lanes(x, (&axes, &shape), work)?;
        Ok(found)
    }
}
