"""What the linear estimators share: their checks, their fitted attributes and their predictions."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._input.alerts import warn_of_order
from ..._input.arrays import Array, as_array, as_count, as_real
from ..._input.foreign import is_data_frame, unwrap
from ..._losses.base import ResidualLoss
from ..estimator import LossEstimator
from ..scales import unit_curvature
from .covariance import row_norms
from .design import Design
from .regression import Regression

_FLOATS = [np.float64, np.float32]
_SPARSE = ["csr", "csc", "coo"]


class Problem(NamedTuple):
    """The checked arguments of a fit. `weights` are the sample weights over `unit`."""

    x: Any
    y: Array
    weights: Array | None
    unit: float
    is_masked: Array
    max_iter: int
    tol: float


class LinearModel(LossEstimator, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The base of `RobustRegressor` and `MMRegressor`."""

    loss: ResidualLoss
    fit_intercept: bool
    cov_type: str
    max_iter: int
    tol: float

    # scikit-learn adds these when the class is made.
    set_fit_request: Callable[..., Self]
    set_score_request: Callable[..., Self]

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """X @ coef_ + intercept_, and NaN for a row with a masked entry."""
        check_is_fitted(self)
        X, is_masked = _unmask(X, "X")
        x = self._validate(X, reset=False)
        return np.where(is_masked, np.nan, x @ self.coef_ + self.intercept_)

    @property
    def covariance_(self) -> NDArray[np.float64]:
        """The covariance of the slopes and, last, the intercept."""
        check_is_fitted(self)
        # It is made on request, because for a wide X it is far larger than the data.
        root = self._covariance_root
        return root @ root.T

    def _validate(self, *data: Any, **options: Any) -> Any:
        sparse = self.__sklearn_tags__().input_tags.sparse and _SPARSE
        return validate_data(self, *data, dtype=_FLOATS, accept_sparse=sparse, **options)

    def _pose(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Problem:
        unit_curvature(self.loss, " Use sklearn.linear_model.QuantileRegressor.")
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise TypeError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        if self.cov_type not in ("huber", "sandwich"):
            raise ValueError(f"cov_type must be 'huber' or 'sandwich', not {self.cov_type!r}")
        max_iter, tol = as_count(self.max_iter, "max_iter", 1), at_least_zero(self.tol, "tol")
        warn_of_order(("X", "y", "sample_weight"), X, y, sample_weight)
        (X, masked_x), (y, masked_y) = _unmask(X, "X"), _unmask(y, "y")
        x, target = self._validate(X, y, y_numeric=True)
        target = as_array(target, "y").astype(np.float64, copy=False)
        if np.isnan(target).any():
            raise ValueError("y has missing values: drop their rows first")
        is_masked = np.broadcast_to(masked_x | masked_y, target.shape)
        return Problem(x, target, *_normalize(sample_weight, is_masked), is_masked, max_iter, tol)

    def _keep(self, design: Design, fit: Regression, scale: float, is_masked: Array) -> None:
        coefficients = design.coefficients(fit.coordinates)
        self.coef_: NDArray[np.float64] = coefficients[:-1]
        self.intercept_ = float(fit.level + coefficients[-1])
        self.scale_, self.n_iter_ = scale, fit.steps
        scaled, _ = fit.standardize(scale)
        self.weights_ = self.loss.weight(scaled) / float(self.loss.psi_prime(0.0))
        self.weights_[is_masked] = 0.0

    def _keep_covariance(self, root: Array) -> None:
        errors = row_norms(root)
        self._covariance_root: NDArray[np.float64] = root
        self.coef_stderr_, self.intercept_stderr_ = errors[:-1], float(errors[-1])

    def _warn_unconverged(self) -> None:
        advice = (
            "Raise max_iter or tol." if self.n_iter_ == self.max_iter else "Give a fixed scale."
        )
        message = f"{type(self).__name__} has not converged after {self.n_iter_} steps. {advice}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def at_least_zero(value: object, name: str) -> float:
    number = as_real(value, name)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value!r}")
    return number


def _unmask(value: Any, name: str) -> tuple[Any, Any]:
    """`value` without the masks and units that scikit-learn would ignore, and its masked rows."""
    if is_data_frame(value) or scipy.sparse.issparse(value):
        return value, False
    values, mask, unit = unwrap(value, name)
    if mask is None:
        return value if unit is None else values, False
    return np.where(mask, 0, values), mask.any(tuple(range(1, mask.ndim)))


def _normalize(sample_weight: ArrayLike | None, is_masked: Array) -> tuple[Array | None, float]:
    """The weights in units of a power of two near the largest, and that unit."""
    if sample_weight is None:
        if not is_masked.any():
            return None, 1.0
        sample_weight = 1.0
    count = len(is_masked)
    weights = as_array(sample_weight, "sample_weight", masked=0.0).astype(np.float64, copy=False)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight must have shape {(count,)}, not {weights.shape}")
    if not (weights.min() >= 0 and weights.max() < math.inf):
        raise ValueError("sample_weight must be finite and at least 0")
    weights = np.where(is_masked, 0.0, weights)
    if not weights.any():
        raise ValueError("sample_weight must not be all zero, and a masked row counts as zero")
    unit = math.ldexp(0.5, math.frexp(weights.max())[1])
    return weights / unit, unit
