//! Centers with the default options, and the paper's two algorithms.

use ndarray::{Array, ArrayView, AsArray, Dimension};

use super::builder::Center;
use super::call::all_axes;
use super::paper;
use crate::Result;
use crate::center::layout::AnyWindow;
use crate::data::Grid;
use crate::kernel::Float;
use crate::loss::ResidualLoss;
use crate::pass::Runner;
use crate::scale::ScaleRule;

/// The robust center of `x` at its own scale. [`Center`] has the options.
///
/// ```
/// use genhuber::{LogExp, center};
///
/// let c: f64 = center(&[1.0, 2.0, 3.0, 4.5, 5.0, 7.0, 30.0], &LogExp::default())?;
/// assert!((c - 4.6204859).abs() < 1e-7);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn center<'x, T: Float, D: Dimension>(
    x: impl AsArray<'x, T, D>,
    loss: &impl ResidualLoss,
) -> Result<T> {
    Center::new(loss).of(x)
}

/// The MAD scale, median|x − median x|/Φ⁻¹(¾). For Gaussian data it is the standard deviation.
///
/// ```
/// let scale: f64 = genhuber::mad(&[1.0, 2.0, 3.0, 4.0, 1e6])?;
/// assert!((scale - 1.4826).abs() < 1e-4);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn mad<'x, T: Float, D: Dimension>(x: impl AsArray<'x, T, D>) -> Result<T> {
    scale_of(x.into(), ScaleRule::Mad)
}

/// Rousseeuw and Croux's Qn scale, in O(n log n). For Gaussian data it is the standard deviation.
/// It tolerates as many outliers as the MAD, and varies less. [`Center::qn_along`] has the options.
///
/// ```
/// let scale: f64 = genhuber::qn(&[1.0, 2.0, 3.0, 4.0, 100.0])?;
/// assert!((scale - 1.8730).abs() < 1e-4);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn qn<'x, T: Float, D: Dimension>(x: impl AsArray<'x, T, D>) -> Result<T> {
    scale_of(x.into(), ScaleRule::Qn)
}

/// As [`qn`], for their Sn: the median, over the samples, of each one's median distance to them
/// all.
///
/// ```
/// let scale: f64 = genhuber::sn(&[1.0, 2.0, 3.0, 4.0, 100.0])?;
/// assert!((scale - 3.2224).abs() < 1e-4);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn sn<'x, T: Float, D: Dimension>(x: impl AsArray<'x, T, D>) -> Result<T> {
    scale_of(x.into(), ScaleRule::Sn)
}

fn scale_of<T: Float, D: Dimension>(x: ArrayView<'_, T, D>, rule: ScaleRule) -> Result<T> {
    Ok(Center::default().spread(x.view().into_dyn(), &all_axes(x.ndim()), rule)?[[]])
}

/// How many scales each sample lies from the center of them all. See [`Center::zscore_along`].
///
/// ```
/// let scores = genhuber::zscore(&[1.0f64, 2.0, 3.0, 4.0, 100.0], &genhuber::LogExp::default())?;
/// assert!(scores[3] < 1.0 && scores[4] > 60.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn zscore<'x, T: Float, D: Dimension>(
    x: impl AsArray<'x, T, D>,
    loss: &impl ResidualLoss,
) -> Result<Array<T, D>> {
    let x = x.into();
    let scores = Center::new(loss).zscore_along(&x, &all_axes(x.ndim()), 0.0)?;
    Ok(scores.into_dimensionality().expect("the scores have the shape of x"))
}

/// The distinct labels in order, and the center of each one's samples. See [`Center::by_group`].
///
/// ```
/// use genhuber::{LogExp, group_center};
///
/// let (keys, centers) = group_center(&[5.0, 1.0, 3.0], &["b", "a", "a"], &LogExp::default())?;
/// assert_eq!((keys, centers), (vec!["a", "b"], vec![2.0, 5.0]));
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn group_center<T: Float, K: Ord + Clone>(
    x: &[T],
    labels: &[K],
    loss: &impl ResidualLoss,
) -> Result<(Vec<K>, Vec<T>)> {
    Center::new(loss).by_group(x, labels)
}

/// The center of the window at each position. See [`Center::rolling`].
pub fn rolling_center<'w, T: Float>(
    x: &[T],
    window: impl Into<AnyWindow<'w>>,
    loss: &impl ResidualLoss,
) -> Result<Vec<T>> {
    Center::new(loss).rolling(x, window)
}

/// The paper's Algorithm 1: the adjacent samples around the minimizer of a convex loss at scale 1.
/// They are equal where a sample is the minimizer.
///
/// ```
/// use genhuber::{LogCosh, centralizing_pair};
///
/// assert_eq!(centralizing_pair(&[1003.0, 0.0, 1.0, 1000.0], &LogCosh)?, (1.0, 1000.0));
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn centralizing_pair<T: Float>(x: &[T], loss: &impl ResidualLoss) -> Result<(T, T)> {
    let (low, high) = paper::centralizing_pair(&Grid::of_slice(x), loss, Runner::default())?;
    Ok((T::from_f64(low), T::from_f64(high)))
}

/// The paper's Algorithm 2: a point within `eps` of the minimizer of a convex loss at scale 1, or
/// within one float where `eps` is finer than that. The `bracket` defaults to the range of `x`.
///
/// ```
/// use genhuber::{LogCosh, bisect_center};
///
/// let c: f64 = bisect_center(&[0.0, 1.0, 1000.0, 1003.0], &LogCosh, 1e-9, None)?;
/// assert!((c - 500.5311130814763).abs() <= 1e-9);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn bisect_center<T: Float>(
    x: &[T],
    loss: &impl ResidualLoss,
    eps: f64,
    bracket: Option<(T, T)>,
) -> Result<T> {
    let bracket = bracket.map(|(low, high)| (low.into(), high.into()));
    paper::bisect_center(&Grid::of_slice(x), loss, eps, bracket, Runner::default()).map(T::from_f64)
}
