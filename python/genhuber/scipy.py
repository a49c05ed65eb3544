"""Our losses for SciPy's nonlinear least squares. This module does not import SciPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._input.arrays import Array, as_array
from ._learning.scales import unit_curvature
from ._losses.base import ResidualLoss

__all__ = ["least_squares_loss"]

# Residuals at which a loss is examined: every power of two whose square is a normal float.
_PROBES = 2.0 ** np.arange(-500, 500)
# ψ′ − ψ/r has lost half of its digits once it is under this share of ψ′(0).
_CANCELLED = 1e-8


def least_squares_loss(loss: ResidualLoss) -> Callable[[ArrayLike], NDArray[np.float64]]:
    """`loss` as the `loss=` of `scipy.optimize.least_squares` and `curve_fit`.

    SciPy's `f_scale` is the scale of the residuals, and its `method` must not be "lm".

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
