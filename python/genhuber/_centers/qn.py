"""Rousseeuw and Croux's Qn scale."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import qn_of_lanes
from .._input.alerts import warn_of_empty
from .._input.arrays import Floats, float_type
from .._input.lanes import Axis, as_axes, pack_data, reduced_shape
from .._input.samples import take_samples
from .fit import CENTER, Request, resolved
from .options import ABSOLUTE, NanPolicy, pack_options


@overload
def qn(
    x: ArrayLike,
    *,
    axis: None = None,
    nan_policy: NanPolicy = ...,
    keepdims: Literal[False] = False,
) -> np.floating[Any]: ...
@overload
def qn(
    x: ArrayLike, *, axis: Axis = ..., nan_policy: NanPolicy = ..., keepdims: bool = ...
) -> Floats: ...
def qn(
    x: ArrayLike, *, axis: Axis = None, nan_policy: NanPolicy = "propagate", keepdims: bool = False
) -> Any:
    """Rousseeuw and Croux's Qn scale (1993), in O(n log n). The arguments are those of `center`.

    It is about the lower quartile of the distances between samples, times 1/(√2·Φ⁻¹(5/8)), with no
    small-sample correction. For Gaussian data it estimates the standard deviation. It tolerates as
    many outliers as `mad`, at an efficiency of 82% against 37%.

    Examples
    --------
    >>> print(gh.qn([1, 2, 3, 4, 100]).round(4))
    2.2191
    """
    request, samples = Request(ABSOLUTE, nan_policy, "global", CENTER), take_samples(x, "x")
    given = samples.values.shape
    axes = as_axes(axis, len(given))
    samples = resolved(request, samples, axes, None, None)
    scales = np.empty(reduced_shape(given, axes, keepdims), float_type(samples.values))
    empty = qn_of_lanes(pack_options(*request[:3]), pack_data(samples, axes, None, None), scales)
    warn_of_empty(empty, "lane")
    return samples.spread(scales)[()]
