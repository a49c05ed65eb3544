"""What the learners and the adapters share: the scale of residuals, and a loss's curvature."""

import math

import numpy as np

from .._centers.axes import center
from .._centers.options import native
from .._genhuber import nonzero_median
from .._input.arrays import Array, as_real
from .._losses.base import ResidualLoss
from .._losses.residual import Absolute


def fixed_scale(scale: object, automatic: str) -> float | None:
    """`None` if `scale` is the word `automatic`, and otherwise a positive number."""
    if isinstance(scale, str):
        if scale == automatic:
            return None
    elif 0 < (value := as_real(scale, "scale")) < math.inf:
        return value
    raise ValueError(f"scale must be {automatic!r} or a positive, finite number, not {scale!r}")


def typical_error(
    y_true: Array, y_pred: Array | float, weights: Array | None, otherwise: float = 1.0
) -> float:
    """The median of the |y_pred − y_true| other than 0, if there are any."""
    median = nonzero_median((y_true, np.broadcast_to(y_pred, y_true.shape), weights))
    return otherwise if math.isnan(median) else median


def label_spread(labels: Array, weights: Array | None, otherwise: float) -> float:
    """The median distance from the median label to those that differ from it."""
    median = float(center(labels, Absolute(), scale=1.0, weights=weights))
    return typical_error(labels, median, weights, otherwise)


def has_curvature(loss: ResidualLoss) -> bool:
    """Whether ρ is a parabola near 0, which reweighted least squares needs."""
    # A generalized loss takes ψ′(0) from just beside 0, where a limit of 0 or ∞ is not yet reached.
    at_zero, beside = loss.psi_prime([0.0, 4e-300])
    return bool(0 < at_zero < math.inf and math.isclose(at_zero, beside, rel_tol=0.01))


def unit_curvature(loss: ResidualLoss, advice: str = "") -> float:
    """ψ′(0) of the argument `loss`, which must be a residual loss that has curvature."""
    native(loss)
    if not has_curvature(loss):
        raise ValueError(f"loss {loss!r} has no curvature, which reweighting needs.{advice}")
    return float(loss.psi_prime(0.0))
