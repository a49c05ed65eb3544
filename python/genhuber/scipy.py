"""Robust fits of curves, by SciPy's nonlinear least squares."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._centers.options import DEFAULT_LOSS
from ._extras import needs_extra
from ._input.alignment import labels_of, require_same_labels
from ._input.arrays import Array, as_array, filled
from ._input.foreign import is_container, is_data_frame
from ._input.samples import take_real_samples
from ._learning.scales import fixed_scale, unit_curvature
from ._losses.base import ResidualLoss

__all__ = ["curve_fit", "least_squares_loss"]

# Residuals at which a loss is examined: every power of two whose square is a normal float.
_PROBES = 2.0 ** np.arange(-500, 500)
# ψ′ − ψ/r has lost half of its digits once it is under this share of ψ′(0).
_CANCELLED = 1e-8


def curve_fit(
    f: Callable[..., ArrayLike],
    xdata: Any,
    ydata: ArrayLike,
    p0: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    *,
    loss: ResidualLoss = DEFAULT_LOSS,
    scale: Literal["mad"] | float = "mad",
    **kwargs: Any,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """`scipy.optimize.curve_fit` under a robust loss. The fit does not depend on the units of y.

    Parameters
    ----------
    f, xdata, **kwargs
        As in SciPy, but for `full_output`. `f` works on bare numbers.
    p0 : array_like, optional
        The start. The default is all 1. The parameters that `f` is proportional to are then brought
        to the size of `ydata`, as they are in a `p0` that is over ten times off.
    ydata : array_like, shape (n,)
        Masked entries are left out, and ±inf is an outlier. A NaN here or in `xdata` raises, unless
        `nan_policy` is "omit", as it is by default for a labelled `ydata`.
    sigma : float or array_like of shape (n,), optional
        Each sample's standard deviation. Only their ratios matter, unless `absolute_sigma` is true.
    loss : ResidualLoss
        Any that has curvature. One that is not convex descends from the fit of ``Huber(0.5)``.
    scale : "mad" or float
        The s of the residuals over `sigma`. "mad" is their median size over Φ⁻¹(¾), taken again as
        the fit moves.

    Returns
    -------
    popt, pcov : ndarray
        The parameters and their covariance. With `Squared` they are SciPy's.

    Examples
    --------
    >>> from genhuber.scipy import curve_fit
    >>> t = np.arange(8.0)
    >>> y = np.array([5.0, 3.05, 1.82, 1.13, 40, 0.42, 0.24, 0.16])
    >>> curve_fit(lambda t, a, k: a * np.exp(-k * t), t, y)[0].round(1)
    array([5. , 0.5])
    """
    with needs_extra("scipy"):
        from ._learning.curve import CurveFit, count_parameters

    unit_curvature(loss)
    if kwargs.pop("full_output", False):
        raise ValueError("full_output must be false, since the fit takes many calls of SciPy's")
    given = {"xdata": xdata, "ydata": ydata, "sigma": sigma}
    require_same_labels({name: ([0], labels_of(each)) for name, each in given.items()})
    samples = take_real_samples(ydata, "ydata")
    y = filled(samples.values, samples.mask).astype(float)
    spreads = np.ones(1) if sigma is None else samples.take_spread(sigma, "sigma")
    if y.ndim != 1 or spreads.shape not in ((), (1,), y.shape):
        raise ValueError(f"ydata and sigma must have shape (n,), not {y.shape} and {spreads.shape}")
    spreads, is_missing = np.broadcast_to(spreads, y.shape), np.isnan(y)
    is_masked = np.zeros(y.shape, bool) if samples.mask is None else samples.mask
    if isinstance(xdata, list | tuple | np.ndarray) or (
        is_container(xdata) and not is_data_frame(xdata)
    ):
        xdata = as_array(xdata, "xdata").astype(float)
        if xdata.shape[-1:] == y.shape:
            is_missing |= np.isnan(xdata).reshape(-1, len(y)).any(axis=0)
    omits = kwargs.pop("nan_policy", "omit" if is_container(ydata) else None) == "omit"
    if not omits and np.any(is_missing & ~is_masked):
        raise ValueError('xdata or ydata contains NaN: pass nan_policy="omit" to leave it out')
    kept = ~is_missing
    if not np.all((spreads[kept] > 0) & np.isfinite(spreads[kept])):
        raise ValueError("sigma must be positive and finite")
    start = None if p0 is None else np.atleast_1d(as_array(p0, "p0")).astype(float)
    if kept.sum() <= (count := count_parameters(f) if start is None else len(start)):
        raise ValueError(
            f"ydata must have more samples than the {count} parameters, not {kept.sum()}"
        )

    def model(_: None, *parameters: float) -> Array:
        values = np.asarray(f(xdata, *parameters), float)
        if values.shape not in ((), y.shape):
            raise ValueError(f"f must give the shape of ydata, {y.shape}, not {values.shape}")
        return np.asarray(np.broadcast_to(values, y.shape)[kept])

    if callable(jacobian := kwargs.get("jac")):
        kwargs["jac"] = lambda _, *parameters: np.asarray(jacobian(xdata, *parameters))[kept]
    if not isinstance(scale, str) and sigma is None:
        scale = samples.take_real(scale, "scale", is_difference=True)
    is_absolute = kwargs.pop("absolute_sigma", False)
    fit = CurveFit(model, y[kept], spreads[kept], kwargs)
    start = fit.in_units_of_y(np.ones(count) if start is None else start, start is None)
    return fit.solve(loss, start, fixed_scale(scale, "mad"), is_absolute)


def least_squares_loss(loss: ResidualLoss) -> Callable[[ArrayLike], NDArray[np.float64]]:
    """`loss` as the `loss=` of `scipy.optimize.least_squares` and `curve_fit`.

    `curve_fit` here finds its own scale. With this, SciPy's `f_scale` is the scale of the
    residuals, and its `method` must not be "lm".

    Parameters
    ----------
    loss : ResidualLoss
        Any that has curvature and is symmetric, since SciPy passes only the squared residuals.

    Returns
    -------
    callable
        For z = r², it gives three rows: 2ρ(r)/ψ′(0) and its first two derivatives in z. Like
        SciPy's own losses it is about z near 0, and ``Huber(1.0)`` gives SciPy's "huber".

    Examples
    --------
    >>> from scipy.optimize import least_squares
    >>> y = np.array([0.9, 1.0, 1.1, 50.0])
    >>> least_squares(lambda c: c - y, [0.0], loss=least_squares_loss(gh.Tukey())).x.round(3)
    array([1.])
    """
    return _OfSquares(loss)


class _OfSquares:
    """A loss as a function of z = r²."""

    def __init__(self, loss: ResidualLoss) -> None:
        self._loss, self._unit = loss, unit_curvature(loss)
        if not np.allclose(loss.psi(_PROBES), -loss.psi(-_PROBES), 1e-6, 1e-12 * self._unit):
            raise ValueError(f"loss {loss!r} is not symmetric, and SciPy passes it only squares")
        is_cancelled = np.abs(self._curvature_less_weight(_PROBES)) < _CANCELLED * self._unit
        # Below this residual the second derivative is taken to be constant.
        self._least = _PROBES[max(np.cumprod(is_cancelled).sum() - 1, 0)]

    def __call__(self, z: ArrayLike) -> NDArray[np.float64]:
        r = np.sqrt(as_array(z, "z"), dtype=np.float64)
        clear = np.maximum(r, self._least)
        second = self._curvature_less_weight(clear) / (2 * clear) / clear
        return np.array([2 * self._loss.rho(r), self._loss.weight(r), second]) / self._unit

    def _curvature_less_weight(self, r: Array) -> Array:
        return self._loss.psi_prime(r) - self._loss.weight(r)

    def __reduce__(self) -> tuple[Any, ...]:
        return least_squares_loss, (self._loss,)
