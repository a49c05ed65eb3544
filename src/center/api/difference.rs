//! The difference between the centers of two independent samples.

use ndarray::{Array, ArrayD, ArrayViewD, AsArray, Axis, Dimension, IxDyn};

use super::builder::Center;
use super::call::{Call, all_axes, distinct_axes};
use super::estimate::{Estimates, ends, intervals};
use super::student::critical_values;
use crate::Result;
use crate::center::layout::fit_differences;
use crate::center::solver::Goal;
use crate::error::require_shape;
use crate::kernel::Float;

/// One center less another: numbers for one lane, or arrays for many.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference<T> {
    /// The center of the first sample less that of the second.
    pub difference: T,
    /// Its standard error.
    pub stderr: T,
    /// Welch's degrees of freedom.
    pub df: T,
    /// The two-sided p-value for no difference.
    pub pvalue: T,
}

impl<T: Float> Difference<T> {
    /// The confidence interval at this `level`.
    pub fn interval(&self, level: f64) -> Result<(T, T)> {
        Ok(ends(self.difference, self.stderr, critical_values(level)?(self.df.into())))
    }
}

impl<T: Float, D: Dimension> Difference<Array<T, D>> {
    /// The low ends and the high ends of each lane's confidence interval at this `level`.
    pub fn interval(&self, level: f64) -> Result<(Array<T, D>, Array<T, D>)> {
        intervals([&self.difference, &self.stderr, &self.df], level)
    }
}

impl<'a, T: Float> Center<'a, T> {
    /// Weights the second sample of a difference, as [`Self::weights`] does the first.
    pub fn second_weights<D: Dimension>(self, weights: impl AsArray<'a, T, D>) -> Self {
        Self { second_weights: Some(weights.into().into_dyn()), ..self }
    }

    /// The center of all of `x` less that of all of `y`. With [`Squared`](crate::Squared) it is
    /// Welch's test. [`ScaleRule::Adaptive`](crate::ScaleRule::Adaptive) finds one scale for both.
    ///
    /// ```
    /// use genhuber::Center;
    ///
    /// let (x, y) = ([5.1f64, 4.9, 5.3, 5.0, 5.2, 90.0], [4.1, 3.8, 4.0, 4.3, 3.9]);
    /// let found = Center::default().difference(&x, &y)?;
    /// assert!((found.difference - 1.15).abs() < 0.1 && found.pvalue < 0.001);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn difference<'x, D: Dimension, E: Dimension>(
        &self,
        x: impl AsArray<'x, T, D>,
        y: impl AsArray<'x, T, E>,
    ) -> Result<Difference<T>> {
        let arms = [x.into().into_dyn(), y.into().into_dyn()];
        let axes = arms.each_ref().map(|arm| all_axes(arm.ndim()));
        let Difference { difference, stderr, df, pvalue } =
            self.compare(arms, [&axes[0], &axes[1]])?;
        let [difference, stderr, df, pvalue] = [difference, stderr, df, pvalue].map(|one| one[[]]);
        Ok(Difference { difference, stderr, df, pvalue })
    }

    /// As [`Self::difference`], for each lane that runs through `axes`. The other axes must agree.
    pub fn difference_along<'x, D: Dimension>(
        &self,
        x: impl AsArray<'x, T, D>,
        y: impl AsArray<'x, T, D>,
        axes: &[Axis],
    ) -> Result<Difference<ArrayD<T>>> {
        self.compare([x.into().into_dyn(), y.into().into_dyn()], [axes; 2])
    }

    fn compare(
        &self,
        [x, y]: [ArrayViewD<'_, T>; 2],
        axes: [&[Axis]; 2],
    ) -> Result<Difference<ArrayD<T>>> {
        let [(x_axes, shape), (y_axes, y_shape)] =
            [distinct_axes(x.shape(), axes[0])?, distinct_axes(y.shape(), axes[1])?];
        require_shape("y", &y_shape, &shape)?;
        let mut found = Estimates::room(IxDyn(&shape), Goal::Estimate)?;
        let out = found.as_fits();
        // Each center keeps its digits until the other is taken from it.
        let [mut first, second] = [(); 2].map(|()| self.aim(Goal::Estimate).widened());
        let second = Call { weights: self.second_weights.as_ref().map(|all| all.view()), ..second };
        first.settings.is_arm = true;
        first.with_lanes(x, (&x_axes, &shape), |plan, x| {
            second.with_lanes(y, (&y_axes, &shape), |_, y| fit_differences(plan, [x, y], out))
        })?;
        let (pvalue, Estimates { center, stderr, df, .. }) = (found.pvalue(), found);
        Ok(Difference { difference: center, stderr, df, pvalue })
    }
}
