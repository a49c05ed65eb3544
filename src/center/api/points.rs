//! The two centers of points, for Rust callers.

use ndarray::{Array1, ArrayView2, AsArray, Ix2};

use super::builder::Center;
use crate::center::solver::{Plan, Search, Settings};
use crate::center::spatial::Method;
use crate::data::Grid;
use crate::error::{require_shape, try_filled};
use crate::kernel::Float;
use crate::loss::ResidualLoss;
use crate::pass::Runner;
use crate::scale::ScaleRule;
use crate::{Error, Result};

/// The point c that minimizes Σ wₙ·ρ(‖c − xₙ‖/s), where the xₙ are the rows of `x`.
///
/// It follows any rotation or translation of the rows, and [`Absolute`](crate::Absolute) gives
/// their geometric median. The `scale` s defaults to the median distance to the geometric median.
/// The loss must be symmetric, and one that is not convex gives the minimum downhill from the
/// geometric median.
///
/// A zero weight drops its row. A NaN, or no row at all, gives NaN, and an infinity is an error.
/// [`Center::spatial`] can leave such rows out.
///
/// ```
/// use genhuber::{Absolute, spatial_center};
/// use ndarray::array;
///
/// let x = array![[0.0, 0.0], [4.0, 1.0], [-4.0, 1.0], [0.0, -1e9]];
/// assert_eq!(spatial_center(&x, &Absolute, None, None)?, array![0.0, 0.0]);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn spatial_center<'x, T: Float>(
    x: impl AsArray<'x, T, Ix2>,
    loss: &impl ResidualLoss,
    scale: Option<f64>,
    weights: Option<&[T]>,
) -> Result<Array1<T>> {
    let options = weighted(loss, weights);
    scale.into_iter().fold(options, Center::scale).spatial(x)
}

/// Section V of the paper: rotates the rows of `x` to their principal axes, takes the
/// [`center`](crate::center()) along each at its own MAD, and rotates back.
///
/// It follows a rotation of the rows only if their principal variances are distinct, because the
/// axes are otherwise arbitrary. The loss must be symmetric. Weights, NaN and infinities work as in
/// [`spatial_center`].
///
/// ```
/// use genhuber::{Absolute, whitened_center};
/// use ndarray::array;
///
/// let x = array![[1.0f64, 2.0], [2.0, 4.0], [50.0, 100.0]];
/// let center = whitened_center(&x, &Absolute, None)?;
/// assert!((center[0] - 2.0).hypot(center[1] - 4.0) < 1e-12);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn whitened_center<'x, T: Float>(
    x: impl AsArray<'x, T, Ix2>,
    loss: &impl ResidualLoss,
    weights: Option<&[T]>,
) -> Result<Array1<T>> {
    weighted(loss, weights).whitened(x)
}

fn weighted<'a, T: Float>(loss: &'a impl ResidualLoss, weights: Option<&'a [T]>) -> Center<'a, T> {
    weights.into_iter().fold(Center::new(loss), |options, weights| options.weights(weights))
}

impl<T: Float> Center<'_, T> {
    /// The [`spatial_center`] of the rows of `x`, with one weight for each row and at most one
    /// scale. [`NanPolicy::Omit`](crate::NanPolicy::Omit) drops each row that has a NaN or an
    /// infinity. The search is always local.
    ///
    /// ```
    /// use genhuber::{Center, LogExp, NanPolicy};
    /// use ndarray::array;
    ///
    /// let x = array![[0.0, 0.0], [2.0, 4.0], [f64::NAN, 1.0]];
    /// let center = Center::new(&LogExp::default()).nan_policy(NanPolicy::Omit).spatial(&x)?;
    /// assert_eq!(center, array![1.0, 2.0]);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn spatial<'x>(&self, x: impl AsArray<'x, T, Ix2>) -> Result<Array1<T>> {
        self.scales.iter().try_for_each(|scales| require_shape("scale", scales.shape(), &[]))?;
        let scale = self.scales.as_ref().and_then(|scales| scales.first().copied());
        self.fit_points(Method::Spatial { scale }, Search::Local, x.into())
    }

    /// The [`whitened_center`] of the rows of `x`. Weights and the NaN policy work as in
    /// [`Self::spatial`]. A scale is refused, because each axis has its own.
    ///
    /// ```
    /// use genhuber::{Absolute, Center, NanPolicy};
    /// use ndarray::array;
    ///
    /// let x = array![[1.0, 2.0], [f64::INFINITY, 0.0]];
    /// let center = Center::new(&Absolute).nan_policy(NanPolicy::Omit).whitened(&x)?;
    /// assert_eq!(center, array![1.0, 2.0]);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn whitened<'x>(&self, x: impl AsArray<'x, T, Ix2>) -> Result<Array1<T>> {
        if self.scales.is_some() {
            return Err(Error::invalid("scale", "cannot be fixed for a whitened center"));
        }
        self.fit_points(Method::Whitened, self.settings.search, x.into())
    }

    fn fit_points(
        &self,
        method: Method,
        search: Search,
        x: ArrayView2<'_, T>,
    ) -> Result<Array1<T>> {
        if !self.settings.rule.is_mad() {
            return Err(Error::invalid("scale", "must be the MAD or a number to center points"));
        }
        if let Some(weights) = &self.weights {
            require_shape("weights", weights.shape(), &[x.nrows()])?;
        }
        let weights = self.weights.clone().map(Grid::flat);
        let settings = Settings { search, rule: ScaleRule::Mad, samples: x.len(), ..self.settings };
        let plan = Plan::new((self.loss, &self.profile), settings, Runner::default())?;
        let points = Grid::new(x.into_dyn(), &[1]);
        let center = method.fit(&plan, &points, weights.as_ref().map(Grid::table))?;
        let center = center.map_or_else(|| try_filled(f64::NAN, x.ncols()), Ok)?;
        Ok(center.into_iter().map(T::from_f64).collect())
    }
}
