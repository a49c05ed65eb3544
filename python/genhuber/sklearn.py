"""Robust linear regression for scikit-learn."""

import math
import warnings
from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._centers.options import DEFAULT_LOSS, native
from ._extras import needs_extra
from ._input.arrays import Array, as_array, as_count, as_real
from ._learning.scales import fixed_scale, has_curvature
from ._losses.base import ResidualLoss

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.validation import check_is_fitted, validate_data

    from ._learning.design import Design
    from ._learning.regression import Regression

__all__ = ["RobustRegressor"]

_FLOATS = [np.float64, np.float32]


class RobustRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear M-estimator. It resists outliers in y, but not in X.

    It minimizes Σ w·s²·ρ(r/s)/ψ′(0) + alpha·‖coef‖²/2, which for small residuals is ridge
    regression. X must be dense, and needs no centering or scaling.

    Parameters
    ----------
    loss : ResidualLoss
        Any that has curvature, so not `Absolute` or `Quantile`. One that is not convex descends
        from the Huber fit.
    scale : "mad" or float
        The s. "mad" is median|residual| / Φ⁻¹(¾), taken again as the fit moves.
    alpha : float
        The ridge penalty, as in `sklearn.linear_model.Ridge`. The intercept has none. A row pulls
        against it with at most about s, so it shrinks slopes far above s more than `Ridge` does.
    fit_intercept : bool
        Whether the model has an intercept.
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
        Huber's standard errors, as in statsmodels. They assume that the errors do not depend on X
        and that s is not far below their size. Sample weights count as repeats. NaN if no degree
        of freedom is left.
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

    # scikit-learn adds these when the class is made.
    set_fit_request: Callable[..., Self]
    set_score_request: Callable[..., Self]

    def __init__(
        self,
        loss: ResidualLoss = DEFAULT_LOSS,
        *,
        scale: Literal["mad"] | float = "mad",
        alpha: float = 0.0,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-6,
    ) -> None:
        self.loss = loss
        self.scale = scale
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. Integer weights equal repeated samples."""
        native(self.loss)
        if not has_curvature(self.loss):
            raise ValueError(
                f"loss {self.loss!r} has no curvature. Use sklearn.linear_model.QuantileRegressor."
            )
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise TypeError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        scale, max_iter = fixed_scale(self.scale, "mad"), as_count(self.max_iter, "max_iter", 1)
        alpha, tol = _at_least_zero(self.alpha, "alpha"), _at_least_zero(self.tol, "tol")
        for name, given in (("X", X), ("y", y)):
            if np.ma.is_masked(given):
                raise ValueError(f"{name} has masked entries: drop their rows first")
        x, target = validate_data(self, X, y, dtype=_FLOATS, y_numeric=True)
        target = as_array(target, "y").astype(np.float64, copy=False)
        if np.isnan(target).any():
            raise ValueError("y has missing values: drop their rows first")
        weights, unit = _normalize(sample_weight, len(x))

        design = Design(x, weights, alpha / unit, self.fit_intercept)
        # A residual may overflow in units of the scale, and then has the loss's limiting pull.
        with np.errstate(over="ignore", invalid="ignore"):
            fit = Regression(design, target, self.fit_intercept, max_iter, tol)
            converged = fit.solve(self.loss, scale)
            self.scale_: float = scale or fit.residual_scale()
            self.weights_, self.coef_stderr_ = fit.diagnose(self.scale_, design.total * unit)
        self.coef_: NDArray[np.float64] = design.slopes @ fit.coordinates
        offset = design.offsets @ fit.coordinates - design.shift @ self.coef_
        self.intercept_ = float(fit.level + offset)
        self.n_iter_ = fit.steps
        if not converged:
            advice = "Raise max_iter or tol." if fit.steps == max_iter else "Give a fixed scale."
            message = f"RobustRegressor has not converged after {fit.steps} steps. {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """X @ coef_ + intercept_."""
        check_is_fitted(self)
        x: NDArray[np.float64] = validate_data(self, X, dtype=_FLOATS, reset=False)
        return x @ self.coef_ + self.intercept_


def _at_least_zero(value: object, name: str) -> float:
    number = as_real(value, name)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value!r}")
    return number


def _normalize(sample_weight: ArrayLike | None, count: int) -> tuple[Array | None, float]:
    """The weights in units of a power of two near the largest, and that unit."""
    if sample_weight is None:
        return None, 1.0
    weights = as_array(sample_weight, "sample_weight", masked=0.0).astype(np.float64, copy=False)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight must have shape {(count,)}, not {weights.shape}")
    if not (weights.min() >= 0 and weights.max() < math.inf):
        raise ValueError("sample_weight must be finite and at least 0")
    if not weights.any():
        raise ValueError("sample_weight must not be all zero")
    unit = math.ldexp(0.5, math.frexp(weights.max())[1])
    return np.broadcast_to(weights, count) / unit, unit
