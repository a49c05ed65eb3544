"""The robust center of an array, its standard error and its scale."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._input.alerts import warn_of_order
from .._input.arrays import Floats, is_plain
from .._input.foreign import is_instance
from .._input.lanes import Axis, Scale, as_axes
from .._input.samples import take_samples
from .._losses.base import ResidualLoss
from .._losses.results import center_of_lane
from .fit import CENTER, ESTIMATE, SCALE, Request, fit_array
from .options import (
    ABSOLUTE,
    DEFAULT_LOSS,
    NanPolicy,
    Search,
    WeightKind,
    pack_options,
    refuse_axis_as_loss,
)
from .results import Estimate

Float: TypeAlias = np.floating[Any]
_MAD = "mad"


@overload
def center(
    x: ArrayLike,
    loss: ResidualLoss = ...,
    *,
    axis: None = None,
    scale: Scale = ...,
    weights: ArrayLike | None = ...,
    nan_policy: NanPolicy = ...,
    keepdims: Literal[False] = False,
    search: Search = ...,
) -> Float: ...
@overload
def center(
    x: ArrayLike,
    loss: ResidualLoss = ...,
    *,
    axis: Axis = ...,
    scale: Scale = ...,
    weights: ArrayLike | None = ...,
    nan_policy: NanPolicy = ...,
    keepdims: bool = ...,
    search: Search = ...,
) -> Floats: ...
def center(
    x: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    scale: Scale = "mad",
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    search: Search = "global",
) -> Any:
    """The robust center: the c that minimizes Σ wₙ·ρ((c − xₙ)/s), for each lane along `axis`.

    It always converges. A lane with no samples left gives NaN, with one `RuntimeWarning` per call.

    Parameters
    ----------
    x : array_like
        The samples: numbers, quantities, dates or durations. Masked entries are left out, and ±inf
        is an outlier like any other. A Dask array gives a lazy Dask array.
    loss : ResidualLoss
        The ρ.
    axis : None, int or tuple of int
        The axes that a lane runs through, as in NumPy.
    scale : "mad" or array_like
        The s: each lane's `mad`, or positive numbers that broadcast to the result. A quantity is
        converted to the unit of `x`. For dates and durations it is a duration.
    weights : array_like, optional
        Finite and at least 0: 1-D along `axis`, or with as many dimensions as `x` and broadcast to
        it. Integer weights equal repeated samples.
    nan_policy : {"propagate", "omit", "raise"}
        What a NaN sample does, as in SciPy.
    keepdims : bool
        Whether the reduced axes stay, with length 1.
    search : {"global", "local"}
        For a loss that is not convex: its lowest minimum, or the one downhill from the median.

    Returns
    -------
    NumPy scalar or array
        In the unit of `x`. Dates and durations keep their type, floats of up to 32 bits give
        float32, and other numbers float64.

    Examples
    --------
    >>> print(gh.center([1, 2, 3, 4.5, 5, 7, 1e6]).round(3))
    4.621
    >>> gh.center([[1, 10], [2, 20], [3, 30]], gh.Huber(), axis=0)
    array([ 2., 20.])
    """
    is_default = axis is None and weights is None and scale is _MAD and not keepdims
    if is_default and is_plain(x) and isinstance(loss, ResidualLoss):
        # Nothing needs converting, and on a short array the general path takes most of the time.
        data = x, as_axes(None, x.ndim), None, None
        return center_of_lane(pack_options(loss, nan_policy, search), data)
    request = Request(loss, nan_policy, search, CENTER)
    return _fit(request, x, axis, scale, weights, keepdims)["center"]


@overload
def estimate(
    x: ArrayLike,
    loss: ResidualLoss = ...,
    *,
    axis: None = None,
    scale: Scale = ...,
    weights: ArrayLike | None = ...,
    nan_policy: NanPolicy = ...,
    keepdims: Literal[False] = False,
    search: Search = ...,
    weight_kind: WeightKind = ...,
) -> Estimate[Float, np.intp]: ...
@overload
def estimate(
    x: ArrayLike,
    loss: ResidualLoss = ...,
    *,
    axis: Axis = ...,
    scale: Scale = ...,
    weights: ArrayLike | None = ...,
    nan_policy: NanPolicy = ...,
    keepdims: bool = ...,
    search: Search = ...,
    weight_kind: WeightKind = ...,
) -> Estimate[Floats, NDArray[np.intp]]: ...
def estimate(
    x: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    scale: Scale = "mad",
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    search: Search = "global",
    weight_kind: WeightKind = "counts",
) -> Estimate[Any, Any]:
    """As `center`, with the scale, the standard error and the count.

    Parameters
    ----------
    weight_kind : {"counts", "sampling"}
        What the weights mean to the standard error. A count is how many times its sample was seen.
        With "sampling" each sample is one draw, and the weights' total does not matter.

    Examples
    --------
    >>> found = gh.estimate([1, 2, 3, 4.5, 5, 7, 1e6])
    >>> print(f"{found.center:.2f} ± {found.stderr:.2f} from {found.count} samples")
    4.62 ± 2.01 from 7 samples
    """
    request = Request(loss, nan_policy, search, ESTIMATE, str(weight_kind))
    return Estimate(**_fit(request, x, axis, scale, weights, keepdims))


@overload
def mad(
    x: ArrayLike,
    *,
    axis: None = None,
    weights: ArrayLike | None = ...,
    nan_policy: NanPolicy = ...,
    keepdims: Literal[False] = False,
) -> Float: ...
@overload
def mad(
    x: ArrayLike,
    *,
    axis: Axis = ...,
    weights: ArrayLike | None = ...,
    nan_policy: NanPolicy = ...,
    keepdims: bool = ...,
) -> Floats: ...
def mad(
    x: ArrayLike,
    *,
    axis: Axis = None,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Any:
    """The MAD scale, median|x − median x| / Φ⁻¹(¾). The arguments are those of `center`.

    For Gaussian data it estimates the standard deviation.

    Examples
    --------
    >>> print(gh.mad([1, 2, 3, 4, 1e6]).round(4))
    1.4826
    """
    request = Request(ABSOLUTE, nan_policy, "global", SCALE)
    return _fit(request, x, axis, "mad", weights, keepdims)["scale"]


def _fit(
    request: Request,
    x: ArrayLike,
    axis: Axis,
    scale: Scale,
    weights: ArrayLike | None,
    keepdims: bool,
) -> dict[str, Any]:
    if not isinstance(request.loss, ResidualLoss):
        refuse_axis_as_loss(request.loss)
    if weights is not None or type(scale) is not str:
        warn_of_order(("x", "weights", "scale"), x, weights, scale)
    if type(x) is not np.ndarray and is_instance(x, "dask.array", "Array"):
        from .dask import fit_lazily

        return fit_lazily(request, x, axis, scale, weights, keepdims)
    return fit_array(request, take_samples(x, "x"), axis, scale, weights, keepdims)
