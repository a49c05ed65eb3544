"""Our losses for the robust linear model of statsmodels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._extras import needs_extra
from ._input.arrays import Floats, as_array
from ._learning.scales import unit_curvature
from ._losses.base import ResidualLoss

with needs_extra("statsmodels"):
    from statsmodels.robust.norms import RobustNorm

__all__ = ["norm"]


def norm(loss: ResidualLoss) -> RobustNorm:
    """`loss` as the `M=` of `statsmodels.api.RLM`.

    Parameters
    ----------
    loss : ResidualLoss
        Any that has curvature. An asymmetric one keeps its meaning, although the residuals of
        statsmodels have the opposite sign to ours.

    Returns
    -------
    RobustNorm
        It is ρ/ψ′(0), so that a residual of 0 has weight 1. ``Huber()`` gives `HuberT()`.

    Examples
    --------
    >>> from statsmodels.robust.robust_linear_model import RLM
    >>> RLM([0.9, 1.0, 1.1, 1.0, 50.0], np.ones(5), norm(gh.Tukey())).fit().params.round(3)
    array([1.])
    """
    return _Norm(loss)


class _Norm(RobustNorm):  # type: ignore[misc]
    """Its z is y_true − y_pred."""

    def __init__(self, loss: ResidualLoss) -> None:
        self._loss, self._unit = loss, unit_curvature(loss)

    def rho(self, z: ArrayLike) -> Floats:
        return self._loss.value(z, 0.0) / self._unit

    def psi(self, z: ArrayLike) -> Floats:
        return self._loss.gradient(z, 0.0) / -self._unit

    def psi_deriv(self, z: ArrayLike) -> Floats:
        return self._loss.hessian(z, 0.0) / self._unit

    def weights(self, z: ArrayLike) -> Floats:
        return self._loss.weight(np.subtract(0.0, as_array(z, "z"))) / self._unit

    def __repr__(self) -> str:
        return f"norm({self._loss!r})"

    # A saved result holds its norm, and must name nothing private.
    def __reduce__(self) -> tuple[Any, ...]:
        return norm, (self._loss,)


# The summary of a fit prints the name of its norm's class.
_Norm.__name__ = "genhuber"
