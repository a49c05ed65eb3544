"""Fits a curve by reweighted least squares, with each step taken by SciPy."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeWarning, curve_fit

from .._input.arrays import Array
from .._losses.base import ResidualLoss
from .._losses.residual import Huber

_GAUSSIAN_MAD = 0.6744897501960817
# A sample further out than this many scales is drawn in, and keeps its pull. It would otherwise
# swamp the sum of squares that SciPy judges its steps by.
_REACH = 30.0
# A scale that follows the fit can make it cycle, so it is held from this step on.
_SCALE_STEPS = 60
_MOST_STEPS = 2000
# A move of the curve that ends the fit, in scales. SciPy's differences have little less noise.
_TOLERANCE = 1e-7


def count_parameters(f: Callable[..., Any]) -> int:
    parameters = inspect.signature(f).parameters.values()
    count = sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters) - 1
    if count < 1:
        raise ValueError("p0 must be given, since f does not name its parameters")
    return count


class CurveFit:
    """``model(None, *parameters)`` gives the values that are fitted to `y`."""

    def __init__(
        self, model: Callable[..., Array], y: Array, sigma: Array, options: dict[str, Any]
    ) -> None:
        self._model, self._y, self._sigma = model, y, sigma
        # Of SciPy's methods, only "lm" is blind to the units of the parameters by default.
        is_lm = (options.get("method") or ("trf" if "bounds" in options else "lm")) == "lm"
        blind = {"method": options.get("method") or "trf", "x_scale": "jac", "gtol": 1e-15}
        self._options = options if is_lm else {**options, **blind}
        sizes = abs(y / sigma)[np.isfinite(y) & (y != 0)]
        self._least_scale = 1e-13 * (np.median(sizes) if sizes.size else 1.0)

    def in_units_of_y(self, start: Array, is_default: bool) -> Array:
        """`start`, with the parameters that the curve is proportional to brought to the size of y.

        A start that the user chose stays, unless that fits better.
        """

        def grown(which: Array) -> Array:
            return self._model(None, *(start + start * which))

        with np.errstate(all="ignore"):
            base, sizes = self._model(None, *start), abs(self._y)
            is_linear = np.array(
                [
                    np.allclose(grown(2 * each) + base, 2 * grown(each), 1e-12, 0)
                    for each in np.eye(len(start))
                ]
            )
            size = sizes.clip(max=np.quantile(sizes, 0.75, method="lower")).sum() / abs(base).sum()
            has_unit = np.allclose(grown(is_linear), 2 * base, 1e-12, 0) and 0 < size < np.inf
            is_better = np.median(abs(base * size - self._y)) < np.median(abs(base - self._y)) * 0.9
        bounds = self._options.get("bounds", (-np.inf, np.inf))
        low, high = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
        moved = np.clip(start * np.where(is_linear & has_unit, size, 1), low, high)
        return moved if is_default or (is_better and not 0.1 < size < 10) else start

    def solve(
        self, loss: ResidualLoss, start: Array, scale: float | None, is_absolute: bool
    ) -> tuple[Array, Array]:
        """The parameters and their covariance."""
        # The steps on the way may overflow, or leave the parameters undetermined.
        with (
            warnings.catch_warnings(action="ignore", category=OptimizeWarning),
            np.errstate(all="ignore"),
        ):
            if not loss.is_convex:
                start, _ = self._iterate(Huber(0.5), start, scale)
            found, scale = self._iterate(loss, start, scale)
        u = self._residuals(found) / scale
        (found, inverse), weights = self._step(loss, found, scale), self._weights(loss, u)[1]
        if is_absolute:
            return found, inverse * weights.mean() / scale**2 / loss.efficiency
        # Huber's formula (1981, section 7.6), in which the weights spare a Jacobian of our own.
        slopes, share = loss.psi_prime(u), len(found) / len(u)
        lift = 1 + share * slopes.var() / slopes.mean() ** 2
        variance = np.mean(loss.psi(u) ** 2) / (1 - share) * (lift / slopes.mean()) ** 2
        return found, inverse * weights.mean() * variance

    def _residuals(self, parameters: Array) -> Array:
        fitted = self._model(None, *parameters)
        if not np.isfinite(fitted).all():
            raise ValueError(f"f must be finite, but is not at the parameters {parameters}")
        return np.asarray((fitted - self._y) / self._sigma)

    def _iterate(
        self, loss: ResidualLoss, start: Array, given: float | None
    ) -> tuple[Array, float]:
        found, scale = start, given or 0.0
        for step in range(_MOST_STEPS):
            if given is None and step < _SCALE_STEPS:
                scale = np.median(abs(self._residuals(found))) / _GAUSSIAN_MAD
                scale = max(scale, self._least_scale)
            if scale == np.inf:
                raise ValueError("ydata must be finite in over half of its samples")
            last, found = found, self._step(loss, found, scale)[0]
            move = (self._model(None, *found) - self._model(None, *last)) / self._sigma
            if np.max(abs(move)) <= _TOLERANCE * scale + self._least_scale:
                return found, scale
        raise RuntimeError(f"the fit did not converge in {_MOST_STEPS} steps: try another p0")

    def _weights(self, loss: ResidualLoss, u: Array) -> tuple[Array, Array]:
        """Each residual after it is drawn in, and the weight that gives it its own pull."""
        unit = loss.psi_prime(0.0)
        is_far = (abs(u) > _REACH) & (loss.weight(u) < unit / 2)
        near = np.where(is_far, np.copysign(_REACH, u), u)
        return near, np.where(is_far, abs(loss.psi(u)) / _REACH, loss.weight(u)) / unit

    def _step(self, loss: ResidualLoss, start: Array, scale: float) -> tuple[Array, Array]:
        near, weights = self._weights(loss, self._residuals(start) / scale)
        targets = self._model(None, *start) - near * scale * self._sigma
        if not (np.isfinite(targets).all() and np.isfinite(weights).all()):
            raise ValueError(f"ydata must be finite under {loss!r}, whose pull has no bound")
        sigma = self._sigma * scale / np.sqrt(np.maximum(weights, 1e-100))
        return curve_fit(self._model, None, targets, start, sigma, True, **self._options)[:2]  # type: ignore[call-overload,no-any-return]
