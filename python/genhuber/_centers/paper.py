"""The paper's two bisections. `center` is faster, and these are here as the paper states them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _genhuber
from .._input.arrays import Array, float_type
from .._input.foreign import unwrap
from .._input.samples import Samples, take_real_samples
from .._losses.base import ResidualLoss
from .options import native


def centralizing_pair(
    x: ArrayLike, loss: ResidualLoss
) -> tuple[np.floating[Any], np.floating[Any]]:
    """Algorithm 1: the adjacent samples around the minimizer of Σρ(c − xₙ), for a convex loss.

    The two are equal where a sample is the minimizer. It takes about log₂N passes.

    Examples
    --------
    >>> print(*gh.centralizing_pair([1003, 0, 1, 1000], gh.LogCosh()))
    1.0 1000.0
    """
    samples = _unmasked(take_real_samples(x, "x"))
    low, high = map(float_type(samples).type, _genhuber.centralizing_pair(native(loss), samples))
    return low, high


def bisect_center(
    x: ArrayLike, loss: ResidualLoss, eps: float, *, bracket: tuple[float, float] | None = None
) -> np.floating[Any]:
    """Algorithm 2: a point within `eps` of the minimizer of Σρ(c − xₙ), for a convex loss.

    Where `eps` is finer than the floats, the point is within one float. From a bracket of width
    D, it takes about log₂(D/eps) passes.

    Parameters
    ----------
    bracket : (low, high), optional
        Encloses the minimizer, as the result of `centralizing_pair` does. The default is the range
        of `x`.

    Examples
    --------
    >>> print(gh.bisect_center([0, 1, 1000, 1003], gh.LogCosh(), 1e-9).round(6))
    500.531113
    """
    given = take_real_samples(x, "x")
    samples = _unmasked(given)
    if bracket is not None:
        if unwrap(bracket, "bracket").values.shape != (2,):
            raise ValueError(f"bracket must be a pair (low, high), not {bracket!r}")
        low, high = (
            given.take_real(bracket[end], "bracket", is_difference=False) for end in (0, 1)
        )
        bracket = low, high
    eps = given.take_real(eps, "eps", is_difference=True)
    found = _genhuber.bisect_center(native(loss), samples, eps, bracket)
    result: np.floating[Any] = float_type(samples).type(found)
    return result


def _unmasked(x: Samples) -> Array:
    return x.values if x.mask is None else x.values[~x.mask]
