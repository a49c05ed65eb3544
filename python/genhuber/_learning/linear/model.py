"""What the linear estimators share: their checks, their predictions and their inference."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.special
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._input.alerts import warn
from ..._input.arrays import Array, as_array, as_count, as_real
from ..._losses.base import ResidualLoss
from ..estimator import SupervisedEstimator, unmask
from ..scales import unit_curvature
from .covariance import Covariance, Root, Samples
from .design import Design, OrthonormalDesign
from .errors import Errors, row_norms
from .regression import Regression
from .summary import Summary, tabulate

_FLOATS = [np.float64, np.float32]
_SPARSE = ["csr", "csc", "coo"]
# A summary counts a row as set aside under this weight.
_SET_ASIDE = 0.25


class Problem(NamedTuple):
    """The checked arguments of a fit. `weights` are the sample weights over `unit`."""

    x: Any
    y: Array
    weights: Array | None
    unit: float
    is_masked: Array
    max_iter: int
    tol: float


class LinearModel(SupervisedEstimator, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The base of `RobustRegressor` and `MMRegressor`."""

    loss: ResidualLoss
    fit_intercept: bool
    cov_type: str
    weight_kind: str
    max_iter: int
    tol: float

    # scikit-learn adds these when the class is made.
    set_fit_request: Callable[..., Self]
    set_score_request: Callable[..., Self]

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """X @ coef_ + intercept_, and NaN for a row with a masked entry."""
        check_is_fitted(self)
        X, is_masked = unmask(X, "X")
        x = self._validate(X, reset=False)
        return np.where(is_masked, np.nan, x @ self.coef_ + self.intercept_)

    def predict_stderr(self, X: ArrayLike) -> NDArray[np.float64]:
        """The standard error of each fitted value, without the noise of a new sample.

        It is NaN for a row with a masked entry, and where the data do not tell the value, as for a
        level that the fit never saw. Collinear columns and columns far from 0 do no harm.

        Examples
        --------
        >>> from genhuber.sklearn import RobustRegressor
        >>> x, y = 1.76e9 + np.arange(10.0)[:, None], [0, 2, 1, 4, 3, 6, 5, 8, 7, 30]
        >>> RobustRegressor().fit(x, y).predict_stderr(x[[0, 4]]).round(1)
        array([1. , 0.6])
        """
        check_is_fitted(self)
        X, is_masked = unmask(X, "X")
        errors = Errors(self._covariance_root, **self._inference)
        return np.where(is_masked, np.nan, errors.of_fitted(self._validate(X, reset=False)))

    @property
    def covariance_(self) -> NDArray[np.float64]:
        """The covariance of the slopes and, last, the intercept."""
        check_is_fitted(self)
        # It is made on request, because for a wide X it is far larger than the data.
        root = self._covariance_root
        return root @ root.T

    @property
    def pvalues_(self) -> NDArray[np.float64]:
        """The two-sided p-value for a coefficient of 0, for each slope and, last, the intercept."""
        values, errors = self._estimates()
        ratios = np.abs(values) / np.where(errors > 0, errors, np.nan)
        return 2 * scipy.special.stdtr(self._inference["df"], -ratios)

    def conf_int(self, level: float = 0.95) -> NDArray[np.float64]:
        """A row of confidence limits for each slope and, last, the intercept.

        They are Student's, with the number of samples less that of the coefficients as degrees of
        freedom. Sampling weights give Kish's effective number, (Σw)²/Σw².

        Examples
        --------
        >>> from genhuber.sklearn import RobustRegressor
        >>> x, y = np.arange(10.0)[:, None], [0, 2, 1, 4, 3, 6, 5, 8, 7, 30]
        >>> RobustRegressor().fit(x, y).conf_int().round(1)
        array([[ 0.4,  1.9],
               [-2.5,  2. ]])
        """
        values, errors = self._estimates()
        if not 0 < as_real(level, "level") < 1:
            raise ValueError(f"level must be between 0 and 1, not {level!r}")
        margins = -scipy.special.stdtrit(self._inference["df"], (1 - level) / 2) * errors
        return np.column_stack([values - margins, values + margins])

    def summary(self) -> Summary:
        """The coefficients with their errors, p-values and 95% intervals, as text.

        It also gives the scale, and counts the rows that were set aside: those whose `weights_` are
        under a quarter. The result is a `str` that shows as a table in a terminal or a notebook.

        Examples
        --------
        >>> from genhuber.sklearn import MMRegressor
        >>> x, y = np.arange(10.0)[:, None], [0, 2, 1, 4, 3, 6, 5, 8, 7, 30]
        >>> MMRegressor().fit(x, y).summary()  # doctest: +ELLIPSIS
        MMRegressor, Tukey(c=4.685), sandwich errors
                      coef   stderr     p-value     2.5%   97.5%
        x0         0.93...
        intercept  ...
        scale ..., 8 degrees of freedom, 1 of 10 rows set aside
        """
        numbers = np.column_stack([*self._estimates(), self.pvalues_, self.conf_int()])
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(len(self.coef_))])
        title = f"{type(self).__name__}, {self.loss!r}, {self.cov_type} errors"
        footer = (
            f"scale {self.scale_:.4g}, {self._inference['df']:.6g} degrees of freedom, "
            f"{np.sum(self.weights_ < _SET_ASIDE)} of {len(self.weights_)} rows set aside"
        )
        return tabulate(title, [*names, *["intercept"] * bool(self.fit_intercept)], numbers, footer)

    def _estimates(self) -> tuple[Array, Array]:
        check_is_fitted(self)
        errors = np.append(self.coef_stderr_, self.intercept_stderr_)
        return np.append(self.coef_, self.intercept_), errors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Earlier releases took weights as counts. The first had only Huber's errors of the slopes.
        later: dict[str, Any] = {"cov_type": "huber", "weight_kind": "counts"}
        if "coef_" in state and "_inference" not in state:
            width, rows = len(state["coef_"]), len(state["weights_"])
            root = state.get("_covariance_root", Errors.unknown(width).root)
            df = rows - width - state["fit_intercept"]
            errors = Errors.from_coefficients(root, df if df > 0 else math.nan)
            later |= {"intercept_stderr_": math.nan, "_covariance_root": root}
            later["_inference"] = errors.without_root()
        super().__setstate__(later | state)

    def _validate(self, *data: Any, **options: Any) -> Any:
        return validate_data(self, *data, dtype=_FLOATS, accept_sparse=_SPARSE, **options)

    def _pose(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Problem:
        unit_curvature(self.loss, " Use sklearn.linear_model.QuantileRegressor.")
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise TypeError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        if self.cov_type not in ("huber", "sandwich"):
            raise ValueError(f"cov_type must be 'huber' or 'sandwich', not {self.cov_type!r}")
        if self.weight_kind not in ("sampling", "counts"):
            raise ValueError(
                f"weight_kind must be 'sampling' or 'counts', not {self.weight_kind!r}"
            )
        max_iter, tol = as_count(self.max_iter, "max_iter", 1), at_least_zero(self.tol, "tol")
        (X, masked_x), (y, masked_y) = unmask(X, "X"), unmask(y, "y")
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

    def _keep_errors(self, design: Design, fit: Regression, unit: float, noise: float) -> None:
        """`noise` is the size of the residuals, and `unit` that of the design's weights."""
        samples = Samples.of(design, unit, self.weight_kind == "counts")
        errors, df = Errors.unknown(len(self.coef_)), samples.size - design.used
        if not noise:
            message = (
                f"{type(self).__name__} fits over half of the rows exactly, so the scale is 0 and "
                "the standard errors are NaN. Either y has no noise or is mostly one value, or "
                "there are too few rows for the columns."
            )
            warn(message, RuntimeWarning)
        elif isinstance(design, OrthonormalDesign) and df > 0:
            shortfall = fit.shortfall(design.used / samples.size) * self._corrects_scale()
            scaled, scale = fit.standardize(self.scale_ + shortfall)
            root = self._root(Covariance(design, self.loss, scaled, scale, samples), fit, noise)
            errors = errors if root is None else Errors.from_root(design, root, df)
        self._covariance_root: NDArray[np.float64] = errors.root
        self._inference = errors.without_root()
        sizes = row_norms(errors.root)
        self.coef_stderr_, self.intercept_stderr_ = sizes[:-1], float(sizes[-1])

    def _corrects_scale(self) -> bool:
        """Whether the errors are taken at a scale that allows for the degrees of freedom."""
        raise NotImplementedError

    def _root(self, covariance: Covariance, fit: Any, noise: float) -> Root | None:
        raise NotImplementedError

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
