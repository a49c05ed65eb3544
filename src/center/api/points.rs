//! The two centers of points, for Rust callers.

use ndarray::{Array1, ArrayView2, AsArray, Ix2, aview1};

use crate::Result;
use crate::center::spatial::Method;
use crate::data::Grid;
use crate::error::try_filled;
use crate::kernel::{DynResidualLoss, Float};
use crate::loss::ResidualLoss;
use crate::pass::Runner;

/// The point c that minimizes Σ wₙ·ρ(‖c − xₙ‖/s), where the xₙ are the rows of `x`.
///
/// It follows any rotation or translation of the rows, and [`Absolute`](crate::Absolute) gives their geometric
/// median. The `scale` s defaults to the median distance to the geometric median. The loss must be
/// symmetric, and one that is not convex gives the minimum downhill from the geometric median.
///
/// A zero weight drops its row. A NaN, or no row at all, gives NaN, and an infinity is an error.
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
    fit_view(Method::Spatial { scale }, x.into(), loss, weights)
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
    fit_view(Method::Whitened, x.into(), loss, weights)
}

fn fit_view<T: Float>(
    method: Method,
    x: ArrayView2<'_, T>,
    loss: &dyn DynResidualLoss,
    weights: Option<&[T]>,
) -> Result<Array1<T>> {
    let weights = weights.map(|weights| Grid::flat(aview1(weights).into_dyn()));
    let weights = weights.as_ref().map(|weights| weights as _);
    let center = method.fit(&Grid::new(x.into_dyn(), &[1]), weights, loss, Runner::default())?;
    let center = center.map_or_else(|| try_filled(f64::NAN, x.ncols()), Ok)?;
    Ok(center.into_iter().map(T::from_f64).collect())
}
