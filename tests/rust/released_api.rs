//! Uses every documented item, with its types spelled out. If this stops compiling, so does some
//! user's program, and CHANGELOG.md has to give the step to upgrade.

#![allow(dead_code, reason = "compiling is the test")]

use std::fmt::Debug;

use genhuber::impurity::{self, Criterion, Split};
use genhuber::{
    Absolute, AbsolutePercentage, AsymmetricLogExp, Auxiliary, Barron, Cauchy, Center, Classes,
    Covariance, CrossEntropy, Difference, Error, Estimate, Exponential, ExponentialAuxiliary,
    Float, Focal, GeneralizedCrossEntropy, GeneralizedHuber, Hinge, Huber, LogCosh, LogExp,
    LogLinear, Logistic, Loss, Mask, NanPolicy, Piecewise, PseudoHuber, QuadraticAuxiliary,
    Quantile, ResidualLoss, Result, ScaleRule, Scatter, Search, SmoothL1, SoftmaxFocal,
    SoftmaxLoss, Squared, SquaredLog, Terms, Tukey, Vector, Window, metrics,
};
use ndarray::{Array1, Array2, ArrayD, ArrayView2, Axis};

fn plain<T: Copy + Debug + PartialEq + Send + Sync + Unpin + 'static>(_: T) {}
fn choice<T: Copy + Debug + Default + Eq + Send + Sync + 'static>(_: &[T]) {}
fn pointwise<L: Loss + Copy + Debug + Default + PartialEq + Send + Sync + 'static>(_: L) {}
fn residual<L: ResidualLoss + Copy + Debug + Default + PartialEq + Send + 'static>(_: L) {}
fn softmax<L: SoftmaxLoss + Clone + Debug + Default + PartialEq + Send + Sync + 'static>(_: L) {}
fn float<T: Float>() {}

fn types() -> Result<()> {
    float::<f32>();
    float::<f64>();
    residual(Absolute);
    residual(AsymmetricLogExp::new(1f64, 2f64, 1f64, 1f64)?);
    residual(Barron::new(1f64, 1f64)?);
    residual(Cauchy::new(1f64)?);
    residual(Huber::new(1f64)?);
    residual(LogCosh);
    residual(LogExp::new(1f64, 0f64)?);
    residual(LogLinear::new(1f64, 1f64)?);
    residual(Piecewise::new(1f64)?);
    residual(PseudoHuber::new(1f64)?);
    residual(Quantile::new(0.5f64)?);
    residual(SmoothL1::new(1f64)?);
    residual(Squared);
    residual(Tukey::new(1f64)?);
    plain(GeneralizedHuber::new(ExponentialAuxiliary::new(1f64, 0f64)?)?);
    plain(GeneralizedHuber::new(QuadraticAuxiliary::new(1f64)?)?);
    pointwise(AbsolutePercentage);
    pointwise(Exponential);
    pointwise(Focal::new(2f64, None::<f64>)?);
    pointwise(Hinge);
    pointwise(Logistic);
    pointwise(SquaredLog);
    let _: [bool; 3] = [AbsolutePercentage.is_convex(), Exponential.is_convex(), Hinge.is_convex()];
    let _: [bool; 3] = [Focal::default().is_convex(), Logistic.is_convex(), SquaredLog.is_convex()];
    plain(CrossEntropy);
    softmax(CrossEntropy);
    softmax(SoftmaxFocal::new(2f64, None::<&[f64]>)?);
    softmax(GeneralizedCrossEntropy::new(GeneralizedCrossEntropy::default().q())?);
    choice(&[ScaleRule::Auto, ScaleRule::Mad, ScaleRule::Qn, ScaleRule::Sn]);
    choice(&[ScaleRule::Joint, ScaleRule::Adaptive]);
    choice(&[NanPolicy::Propagate, NanPolicy::Omit, NanPolicy::Raise]);
    choice(&[Search::Global, Search::Local]);
    choice(&[Criterion::Gini, Criterion::Entropy]);
    plain(Window::new(3usize).min_count(1usize).centered(true));
    plain(Terms { value: 0.0, slope: 0.0, curvature: 0.0 });
    Ok(())
}

fn errors(error: Error, other: Result<(), String>) -> Box<dyn std::error::Error + Send + Sync> {
    drop(other);
    match error {
        Error::Invalid { argument, reason, .. } => {
            let fields: (&'static str, String) = (argument, reason);
            format!("{fields:?}").into()
        }
        Error::Domain { argument, expected, index, value, .. } => {
            let fields: (&'static str, &'static str, usize, f64) =
                (argument, expected, index, value);
            format!("{fields:?}").into()
        }
        Error::Shape { argument, expected, found, .. } => {
            let fields: (&'static str, Vec<usize>, Vec<usize>) = (argument, expected, found);
            format!("{fields:?}").into()
        }
        Error::OutOfMemory(cause) => Error::from(cause as std::collections::TryReserveError).into(),
        Error::Aborted(cause) => Error::Aborted(cause).into(),
        other => other.into(),
    }
}

/// Implements just what has to be, and then all that may be.
struct Own<const OVERRIDES: bool>;

impl ResidualLoss for Own<false> {
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let sum = -r + r - r * r / r + 1.0 - 2.0 * (1.0 / 3.0);
        let _: [V; 6] =
            [sum * 1.0 / 2.0, r.splat(0.0), r.abs(), r.sqrt(), r.copysign(r), r.recip()];
        let _: [V; 4] = [r.exp(), r.exp_m1(), r.ln(), r.ln_1p()];
        let _: [V; 6] =
            [r.mul_add(r, 1.0), r.mul_add(1.0, r), r.min(r), r.min(1.0), r.max(r), r.max(1.0)];
        let of_vectors: V::Mask = r.lt(r) | r.le(r) | r.eq(r) | r.gt(r) | r.ge(r) & !r.is_nan();
        let of_numbers: V::Mask = r.lt(0.0) | r.le(0.0) | r.eq(0.0) | r.gt(0.0) | r.ge(0.0);
        Terms { value: of_vectors.select(r, 0.0), slope: of_numbers.select(0.0, r), curvature: r }
    }

    fn is_convex(&self) -> bool {
        true
    }
}

impl ResidualLoss for Own<true> {
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        Own::<false>.terms(r)
    }

    fn is_convex(&self) -> bool {
        false
    }

    fn offset(&self) -> f64 {
        0.0
    }

    fn at(&self, r: f64) -> Terms<f64> {
        Own::<false>.at(r)
    }
}

struct OwnAuxiliary;

impl Auxiliary for OwnAuxiliary {
    fn terms<V: Vector>(&self, x: V) -> Terms<V> {
        Terms { value: x, slope: x, curvature: x }
    }

    fn inverse<V: Vector>(&self, y: V) -> V {
        y
    }
}

fn generalized(auxiliary: impl Auxiliary) -> Result<impl ResidualLoss> {
    let _: bool = auxiliary.makes_convex_loss();
    GeneralizedHuber::new(auxiliary)
}

fn centers<T: Float, K: Ord + Clone>(
    loss: &impl ResidualLoss,
    x: &[T],
    matrix: &Array2<T>,
    labels: &[K],
) -> Result<()> {
    fn shared<T: Clone + Send + Sync>(_: &T) {}
    let (window, axes) = (Window::new(3), [Axis(0)]);
    let _: [T; 4] = [
        genhuber::center(x, loss)?,
        genhuber::center(matrix, loss)?,
        genhuber::mad(x)?,
        genhuber::mad(matrix)?,
    ];
    let _: (Vec<K>, Vec<T>) = genhuber::group_center(x, labels, loss)?;
    let _: Vec<T> = genhuber::rolling_center(x, window, loss)?;
    let pair: (T, T) = genhuber::centralizing_pair(x, loss)?;
    let _: T = genhuber::bisect_center(x, loss, 1e-9f64, Some(pair))?;
    let _: Array1<T> = genhuber::spatial_center(matrix, loss, Some(1f64), Some(x))?;
    let _: Array1<T> = genhuber::whitened_center(matrix.view(), loss, Some(x))?;

    let options: Center<'_, T> = Center::new(loss).scale(1f64).scales(&[1f64]).weights(x);
    let options = options.weights(matrix).nan_policy(NanPolicy::Omit).search(Search::Local);
    shared(&options);
    let _: T = options.of(x)?;
    let _: [ArrayD<T>; 2] = [options.along(matrix, &axes)?, options.mad_along(matrix, &axes)?];
    let Estimate::<T> { center, scale, stderr, count, .. } = options.estimate(x)?;
    let _: ([T; 3], usize) = ([center, scale, stderr], count);
    let _: Estimate<ArrayD<T>, ArrayD<usize>> = options.estimate_along(matrix, &axes)?;
    let _: (Vec<K>, Vec<T>) = options.by_group(x, labels)?;
    let _: Vec<T> = options.rolling(x, window)?;
    Ok(())
}

fn statistics<T: Float>(x: &[T], matrix: &Array2<T>) -> Result<()> {
    let (options, axes) = (Center::default().scale_rule(ScaleRule::Qn).corrected(false), [Axis(0)]);
    let _: [T; 3] = [genhuber::qn(x)?, genhuber::sn(matrix)?, options.estimate(x)?.pvalue()];
    let _: [ArrayD<T>; 2] = [options.qn_along(matrix, &axes)?, options.sn_along(matrix, &axes)?];
    let _: Difference<ArrayD<T>> = options.difference_along(matrix, matrix, &axes)?;
    let found: Difference<T> = options.second_weights(x).difference(x, x)?;
    let _: ([T; 4], (T, T)) =
        ([found.difference, found.stderr, found.df, found.pvalue], found.interval(0.95)?);

    let options = Covariance::default().support(0.5).level(0.9).nan_policy(NanPolicy::Omit);
    let _: Scatter = options.of(matrix)?;
    let Scatter { center, covariance, distances, outliers, support, .. } =
        genhuber::covariance(matrix)?;
    let _: ([Array1<f64>; 2], Array2<f64>, [Array1<bool>; 2]) =
        ([center, distances], covariance, [outliers, support]);
    Ok(())
}

fn results(estimate: Estimate<f64>, split: Split<f32>) -> (f32, f64) {
    plain(estimate);
    plain(split);
    (split.threshold, split.gain)
}

fn residual_methods<T: Float>(loss: &impl ResidualLoss, x: &[T], out: &mut [T]) -> Result<()> {
    let _: (bool, f64, Terms<f64>) = (loss.is_convex(), loss.offset(), loss.at(0f64));
    loss_methods(loss, x, out)
}

fn loss_methods<T: Float>(loss: &impl Loss, x: &[T], out: &mut [T]) -> Result<()> {
    let _: (T, f64) = (loss.best_constant(x, Some(x))?, loss.mean(x, x, Some(x))?);
    loss.value(x, x, Some(x), out)?;
    loss.gradient(x, x, Some(x), out)?;
    loss.hessian(x, x, Some(x), out)?;
    loss.gradient_hessian(x, x, Some(x), &mut out.to_vec(), out)
}

fn softmax_methods<T: Float>(
    loss: &impl SoftmaxLoss,
    y: Classes<'_, T>,
    z: ArrayView2<'_, T>,
    w: &[T],
) -> Result<()> {
    let (mut out, mut other) = (z.to_owned(), z.to_owned());
    let _: (bool, Vec<T>, f64) =
        (loss.is_convex(), loss.best_constant(y, Some(w))?, loss.mean(y, z, Some(w))?);
    loss.value(y, z, Some(w), &mut w.to_vec())?;
    loss.gradient(y, z, Some(w), out.view_mut())?;
    loss.hessian(y, z, Some(w), out.view_mut())?;
    match y {
        Classes::Indices(indices) => drop::<Vec<usize>>(indices.to_vec()),
        Classes::Probabilities(rows) => other = rows.to_owned(),
    }
    loss.gradient_hessian(y, z, Some(w), out.view_mut(), other.view_mut())
}

fn scores<T: Float>(x: &[T], y: Classes<'_, T>, p: ArrayView2<'_, T>) -> Result<[f64; 3]> {
    type Metric<T> = fn(&[T], &[T], Option<&[T]>) -> Result<f64>;
    let _: [Metric<T>; 7] = [
        metrics::mse,
        metrics::rmse,
        metrics::msle,
        metrics::mae,
        metrics::mape,
        metrics::log_cosh,
        metrics::log_loss,
    ];
    Ok([
        metrics::focal_loss(x, x, Some(x), &Focal::default())?,
        metrics::multiclass_log_loss(y, p, Some(x))?,
        metrics::multiclass_focal_loss(y, p, Some(x), &SoftmaxFocal::default())?,
    ])
}

fn impurities<T: Float, L: Ord, P: Ord>(x: &[T], y: &[L], w: &[f64]) -> Result<Option<Split<T>>> {
    type OfWhole<L> = fn(&[L], Option<&[f64]>) -> Result<f64>;
    type OfParts<L, P> = fn(&[L], &[P], Option<&[f64]>) -> Result<f64>;
    let _: [OfWhole<L>; 2] = [impurity::gini, impurity::entropy];
    let _: [OfParts<L, P>; 4] = [
        impurity::split_gini,
        impurity::information_gain,
        impurity::gain_ratio,
        impurity::uncertainty_coefficient,
    ];
    impurity::best_split(x, y, Criterion::Gini, Some(w))
}
