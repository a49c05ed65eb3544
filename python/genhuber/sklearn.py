"""Robust estimators for scikit-learn: two regressors, a scaler and a covariance."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ._centers.fit import fit_array
from ._centers.options import DEFAULT_LOSS, SCORING, request_for
from ._centers.scatter import fit_rows
from ._extras import needs_extra
from ._input.arrays import Array, as_count, filled
from ._input.lanes import Scale
from ._input.samples import Samples
from ._learning.estimator import LossEstimator, Versioned
from ._learning.scales import fixed_scale
from ._losses.base import ResidualLoss
from ._losses.residual import Tukey

with needs_extra("sklearn"):
    from scipy.stats import chi2
    from sklearn.base import BaseEstimator, OneToOneFeatureMixin, OutlierMixin, TransformerMixin
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data

    from ._learning.linear.covariance import Covariance, Root
    from ._learning.linear.design import make_design
    from ._learning.linear.mm import MMRegression, Standardizer
    from ._learning.linear.model import LinearModel, at_least_zero
    from ._learning.linear.regression import Regression

__all__ = ["MMRegressor", "RobustCovariance", "RobustRegressor", "Scaler"]

_BIWEIGHT = Tukey()


class RobustRegressor(LinearModel):
    """A linear M-estimator. It resists outliers in y, but not in X: for those, see `MMRegressor`.

    It minimizes Σ w·s²·ρ(r/s)/ψ′(0) + alpha·‖coef‖²/2, which for small residuals is ridge
    regression. X may be sparse, and needs no centering or scaling.

    Parameters
    ----------
    loss : ResidualLoss
        Any that has curvature, so not `Absolute` or `Quantile`. One that is not convex descends
        from the fit of ``Huber(0.5)``, which bears nearly half of the targets on one side.
    scale : "mad" or float
        The s. "mad" is median|residual| / Φ⁻¹(¾), taken again as the fit moves.
    alpha : float
        The ridge penalty, as in `sklearn.linear_model.Ridge`. The intercept has none. A row pulls
        against it with at most about s, so it shrinks slopes far above s more than `Ridge` does.
    fit_intercept : bool
        Whether the model has an intercept.
    cov_type : {"sandwich", "huber"}
        "sandwich" is HC3, and holds where the noise depends on X. It is taken at the scale of the
        n − p largest residuals, since p coefficients can make p of them 0. "huber" is as in
        statsmodels and R's `rlm`, and assumes that the noise does not depend on X. Both assume
        that a fixed s is not far below the size of the noise.
    weight_kind : {"sampling", "counts"}
        What `sample_weight` means for the errors. A sampling weight says how much its one row
        matters, so only the ratios count. Counts give the errors of repeated rows.
    max_iter : int
        The most steps to take. A fit that needs more gives a `ConvergenceWarning`.
    tol : float
        The fit ends when a step changes the coefficients so little that the fitted values move by
        less than `tol`·s, in root mean square.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes. Collinear columns share theirs, and a constant column gets 0.
    intercept_ : float
        0 without `fit_intercept`.
    scale_ : float
        The s. With "mad" it is 0 if more than half of the samples are fitted exactly.
    coef_stderr_ : ndarray of shape (n_features,)
        The slopes' standard errors. NaN for a constant column, for collinear ones without `alpha`,
        and wherever else the data do not tell them. All are NaN for a sparse X of over 1,000
        columns, or of over 100 and fewer rows. So they are, with a `RuntimeWarning`, if more than
        half of the samples are fitted exactly. They leave out the bias of a penalty.
    intercept_stderr_ : float
        The same for the intercept.
    covariance_ : ndarray of shape (n_features + 1, n_features + 1)
        The covariance of the slopes and, last, the intercept.
    pvalues_ : ndarray of shape (n_features + 1,)
        Their two-sided p-values, by the rule of `conf_int`.
    weights_ : ndarray of shape (n_samples,)
        The loss's weight for each residual, which is 1 at 0 and small for an outlier.
    n_iter_ : int
        The steps taken.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Examples
    --------
    >>> x = np.arange(10.0)[:, None]
    >>> y = 1 + 2 * x[:, 0] + np.tile([-0.01, 0.01], 5)
    >>> y[4] = 1e6
    >>> model = RobustRegressor().fit(x, y)
    >>> model.coef_.round(2), int(model.weights_.argmin())
    (array([2.]), 4)
    """

    def __init__(
        self,
        loss: ResidualLoss = DEFAULT_LOSS,
        *,
        scale: Literal["mad"] | float = "mad",
        alpha: float = 0.0,
        fit_intercept: bool = True,
        cov_type: Literal["huber", "sandwich"] = "sandwich",
        weight_kind: Literal["sampling", "counts"] = "sampling",
        max_iter: int = 1000,
        tol: float = 1e-6,
    ) -> None:
        self.loss = loss
        self.scale = scale
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.cov_type = cov_type
        self.weight_kind = weight_kind
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. Integer weights act as repeats in the fit. Masked rows are left out."""
        scale, alpha = fixed_scale(self.scale, "mad"), at_least_zero(self.alpha, "alpha")
        x, target, weights, unit, is_masked, max_iter, tol = self._pose(X, y, sample_weight)
        design = make_design(x, weights, alpha / unit, self.fit_intercept)
        # A residual may overflow in units of the scale, and then has the loss's limiting pull.
        with np.errstate(over="ignore", invalid="ignore"):
            fit = Regression(design, target, max_iter, tol)
            converged = fit.solve(self.loss, scale)
            noise = fit.residual_scale()
            self._keep(design, fit, scale or noise, is_masked)
            self._keep_errors(design, fit, unit, noise)
        if not converged:
            self._warn_unconverged()
        return self

    def _corrects_scale(self) -> bool:
        return self.scale == "mad" and self.cov_type == "sandwich"

    def _root(self, covariance: Covariance, fit: Regression, noise: float) -> Root | None:
        return covariance.huber() if self.cov_type == "huber" else covariance.sandwich(noise)


class MMRegressor(LinearModel):
    """Yohai's MM-estimator. It resists outliers in X and in y, in up to half of the rows.

    A search finds the S-estimate: the fit whose residuals have the least robust scale. It starts
    from random subsets, and from fits to the half of the rows that stand out least in each of
    eight ways. From there it descends to a minimum of Σ w·ρ(r/s) at that scale. The defaults give
    the fit of R's `lmrob`. X may be sparse, up to 2,000 columns, and needs no centering or scaling.

    Parameters
    ----------
    loss : ResidualLoss
        The ρ of the last step. Only one whose pull returns to 0, such as `Tukey`, keeps the
        resistance to outliers in X.
    fit_intercept : bool
        Whether the model has an intercept.
    cov_type : {"sandwich", "huber"}
        As in `RobustRegressor`. "sandwich" is that of `lmrob` with the same two corrections for
        small samples, so it is larger than R's, and nears it as the rows grow many.
    weight_kind : {"sampling", "counts"}
        As in `RobustRegressor`.
    n_subsamples : int
        The random subsets that the search starts from. With p > 25 coefficients hardly any is free
        of outliers, and it draws the share (25/p)⁴ of them.
    random_state : int, RandomState or None
        The seed of the search.
    max_iter : int
        The most steps to take after the search. A fit that needs more gives a `ConvergenceWarning`.
    tol : float
        As in `RobustRegressor`.

    Attributes
    ----------
    scale_ : float
        The S-estimate's scale. It is 0 if over half of the degrees of freedom are fitted exactly.
    coef_, intercept_, coef_stderr_, intercept_stderr_, covariance_, pvalues_, weights_, n_iter_
        As in `RobustRegressor`, and so are `n_features_in_` and `feature_names_in_`.

    Examples
    --------
    >>> x = np.arange(20.0)[:, None]
    >>> y = 1 + 2 * x[:, 0] + np.tile([-0.01, 0.01], 10)
    >>> x[:5] += 1000
    >>> model = MMRegressor().fit(x, y)
    >>> model.coef_.round(2), np.flatnonzero(model.weights_ == 0)
    (array([2.]), array([0, 1, 2, 3, 4]))
    """

    def __init__(
        self,
        loss: ResidualLoss = _BIWEIGHT,
        *,
        fit_intercept: bool = True,
        cov_type: Literal["huber", "sandwich"] = "sandwich",
        weight_kind: Literal["sampling", "counts"] = "sampling",
        n_subsamples: int = 500,
        random_state: int | np.random.RandomState | None = 0,
        max_iter: int = 1000,
        tol: float = 1e-6,
    ) -> None:
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.cov_type = cov_type
        self.weight_kind = weight_kind
        self.n_subsamples = n_subsamples
        self.random_state = random_state
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. Integer weights act as repeats in the fit. Masked rows are left out."""
        subsets = as_count(self.n_subsamples, "n_subsamples", 1)
        try:
            random = check_random_state(self.random_state)
        except ValueError as error:
            raise ValueError(f"random_state is no seed: {error}") from error
        x, target, weights, unit, is_masked, max_iter, tol = self._pose(X, y, sample_weight)
        # A fit through an outlier may overflow, and then loses to the others.
        with np.errstate(over="ignore", invalid="ignore"):
            standardizer = Standardizer(x, weights, self.fit_intercept)
            design = standardizer.bulk_design()
            fit = MMRegression(design, target, unit, max_iter, tol)
            converged = fit.fit(self.loss, standardizer, subsets, random)
            self._keep(design, fit, fit.scale, is_masked)
            self._keep_errors(design, fit, unit, fit.scale)
        if not converged:
            self._warn_unconverged()
        return self

    def _corrects_scale(self) -> bool:
        return True

    def _root(self, covariance: Covariance, fit: MMRegression, noise: float) -> Root | None:
        if self.cov_type == "huber":
            return covariance.huber(self.weights_)
        return covariance.sandwich(noise, fit.s_scaled, fit.share)


class Scaler(LossEstimator, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`zscore` of each column as a transformer. NaN is left out of the fit, and passes through.

    Parameters
    ----------
    loss, scale
        As in `center`.
    with_mean : bool
        Whether to subtract the center, as in `StandardScaler`. scikit-learn's checks set it on
        any class of this name.

    Attributes
    ----------
    center_, scale_ : ndarray, shape (n_features,)
        What is subtracted, and what then divides. A constant column has a scale of 1.

    Examples
    --------
    >>> from genhuber.sklearn import Scaler
    >>> Scaler().fit_transform([[1], [2], [3], [4], [100]]).ravel().round(1)
    array([-1.4, -0.8, -0.1,  0.6, 65.3])
    """

    def __init__(
        self, loss: ResidualLoss = DEFAULT_LOSS, *, scale: Scale = "auto", with_mean: bool = True
    ) -> None:
        self.loss, self.scale, self.with_mean = loss, scale, with_mean

    def fit(self, X: Any, y: object = None) -> Self:
        """Finds each column's center and scale."""
        x = Samples(_validated(self, X, dtype=np.float64), warns_if_empty=False)
        found = fit_array(
            request_for(SCORING, self.loss, self.scale, "omit"), x, 0, self.scale, None, False
        )
        self.center_ = found["center"] if self.with_mean else np.zeros_like(found["center"])
        self.scale_ = np.where(found["divisor"] == 0, 1, found["divisor"])
        return self

    def transform(self, X: Any) -> Array:
        """The z-scores at the fitted centers and scales."""
        check_is_fitted(self)
        x = _validated(self, X, dtype=[np.float64, np.float32], reset=False)
        return np.asarray((x - self.center_) / self.scale_, x.dtype)

    def inverse_transform(self, X: Any) -> Array:
        """The samples that have these z-scores."""
        check_is_fitted(self)
        scores = check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False)
        return np.asarray(scores * self.scale_ + self.center_, scores.dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class RobustCovariance(Versioned, OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """`covariance` with the attributes of `MinCovDet` and the methods of an outlier detector.

    A row with a NaN is left out of the fit, has a distance of NaN, and is no outlier.

    Parameters
    ----------
    support, level : float
        As in `covariance`.

    Attributes
    ----------
    location_, covariance_, precision_ : ndarray
        The center, the covariance and its inverse.
    support_ : ndarray of bool, shape (n_samples,)
        The rows that those rest on.
    dist_ : ndarray, shape (n_samples,)
        The `mahalanobis` of each row.
    offset_ : float
        The `score_samples` below which a row is an outlier.

    Examples
    --------
    >>> from genhuber.sklearn import RobustCovariance
    >>> X = [[1, 1.2], [2, 1.9], [3, 3.1], [4, 3.8], [5, 5.3], [6, 5.9], [2, 6]]
    >>> RobustCovariance().fit_predict(X)
    array([ 1,  1,  1,  1,  1,  1, -1])
    """

    def __init__(self, support: float = 0.5, level: float = 0.975) -> None:
        self.support, self.level = support, level

    def fit(self, X: Any, y: object = None) -> Self:
        """Finds the center and the covariance."""
        x = Samples(_validated(self, X, dtype=np.float64))
        found = fit_rows(
            x, getattr(self, "feature_names_in_", None), self.support, self.level, "omit"
        )
        self.location_, self.covariance_, distances, _, self.support_ = found
        # The columns may be in very different units.
        sizes = np.outer(*[np.sqrt(self.covariance_.diagonal())] * 2)
        self.precision_ = np.linalg.inv(self.covariance_ / sizes) / sizes
        self.dist_, self.offset_ = distances**2, -float(chi2.ppf(self.level, len(sizes)))
        return self

    def mahalanobis(self, X: ArrayLike) -> Array:
        """Each row's squared Mahalanobis distance, as in scikit-learn."""
        check_is_fitted(self)
        offsets = _validated(self, X, dtype=np.float64, reset=False) - self.location_
        with np.errstate(over="ignore", invalid="ignore"):
            squares = np.sum(offsets @ self.precision_ * offsets, axis=1)
        return np.where(np.isfinite(squares) | np.isnan(offsets).any(axis=1), squares, np.inf)

    def score_samples(self, X: ArrayLike) -> Array:
        """The negative of `mahalanobis`, so that outliers score lowest."""
        return -self.mahalanobis(X)

    def decision_function(self, X: ArrayLike) -> Array:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Array:
        """−1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _validated(estimator: Any, X: Any, **options: Any) -> Array:
    """A masked entry is NaN."""
    if np.ma.isMaskedArray(X):
        X = filled(X.data, np.ma.getmaskarray(X))
    checked: Array = validate_data(estimator, X, ensure_all_finite=False, **options)
    return checked
