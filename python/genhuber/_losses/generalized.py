"""The generalized Huber loss of an auxiliary function that the user writes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._genhuber import NativeLoss, generalized_huber
from .._input.arrays import DOUBLE, Array, as_array
from .base import ResidualLoss

_Function: TypeAlias = Callable[[NDArray[np.float64]], ArrayLike]


@dataclass(frozen=True)
class GeneralizedHuber(ResidualLoss):
    """ρ(r) = g(f(r) + f(−r)) − g(2f(0)), for an auxiliary function f with inverse g.

    This is Definition 3 of the generalized Huber paper. Each callable takes a 1-D float64 array
    and works on each element, as NumPy's functions do. The constructor tries them over the whole
    range of floats, with NumPy's warnings off, and an exception in one reaches the caller.

    Where f overflows, the loss follows its asymptote. That is |r| − `offset` if f′ grows without
    bound, and may be another line if not. The loss pickles and compares as its callables do.

    Parameters
    ----------
    f : callable
        Rises without bound toward +∞, and levels off toward −∞.
    f_prime, f_second : callable
        Its first two derivatives. Where `f_second` jumps at 0, the mean of both sides is used.
    inverse : callable
        The x at which f is y, for y ≥ 2f(0).
    convex : bool
        Whether the loss is convex, which a convex f does not ensure. It spares `center` the
        global search.

    Examples
    --------
    >>> log_cosh = gh.GeneralizedHuber(np.exp, np.exp, np.exp, np.log, convex=True)
    >>> log_cosh.psi([0.0, 1.0, 1e300]).round(4)
    array([0.    , 0.7616, 1.    ])
    """

    f: _Function
    f_prime: _Function
    f_second: _Function
    inverse: _Function
    _: KW_ONLY
    convex: bool = False

    def _compile(self) -> NativeLoss:
        functions = self._parameters()
        convex = functions.pop("convex")
        for name, function in functions.items():
            if not callable(function):
                raise TypeError(f"{name} must be callable, not {type(function).__name__}")
        if not isinstance(convex, bool | np.bool_):
            raise TypeError(f"convex must be True or False, not {type(convex).__name__}")
        vars(self)["convex"] = bool(convex)
        callables = [functools.partial(_call, *named) for named in functions.items()]
        return generalized_huber(callables, self.convex)


def _call(name: str, function: _Function, points: Array) -> Array:
    """Calls a user's function, and returns a float64 array of the shape of `points`."""
    shape = points.shape
    with np.errstate(all="ignore"):
        result = function(points)
    if result is None:
        raise TypeError(f"{name} must return an array, not None")
    values = as_array(result, f"the result of {name}").astype(DOUBLE, copy=False)
    if values.shape not in (shape, ()):
        raise ValueError(f"{name} must return its argument's shape {shape}, not {values.shape}")
    return values if values.ndim else np.full(shape, values)
