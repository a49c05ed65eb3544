"""The robust center of an array, and its standard error."""

from __future__ import annotations

from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import center_if_short
from .._input.arrays import Floats
from .._input.foreign import is_instance
from .._input.lanes import Axis, Scale
from .._input.samples import take_samples, take_stack
from .._losses.base import ResidualLoss
from .fit import fit_array
from .labelled import labelled
from .options import (
    CENTER,
    DEFAULT_LOSS,
    ESTIMATE,
    NanPolicy,
    Request,
    Search,
    WeightKind,
    refuse_weights,
    request_for,
)
from .results import Estimate
from .signatures import Bare, Counts, Fitting, FittingAlong, Float


@overload
def center(
    x: Bare, loss: ResidualLoss = ..., *, axis: None = None, **options: Unpack[Fitting]
) -> Float: ...
@overload
def center(x: Bare, loss: ResidualLoss = ..., **options: Unpack[FittingAlong]) -> Floats: ...
@overload
def center(x: ArrayLike, loss: ResidualLoss = ..., **options: Unpack[FittingAlong]) -> Any: ...
@labelled("reduces")
def center(
    x: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    scale: Scale = "auto",
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    search: Search = "global",
) -> Any:
    """The robust center: the c that minimizes Σ wₙ·ρ((c − xₙ)/s), for each lane along `axis`.

    It always converges. A flat minimum gives its midpoint, so `Absolute` gives the median. At s = 0
    it gives the limit: the median, or for unequal slopes their quantile. A lane with no samples
    left gives NaN, and in an array or a list one `RuntimeWarning` for the call.

    Parameters
    ----------
    x : array_like
        The samples: numbers, quantities, dates or durations. Masked entries are left out. ±inf is
        an outlier with the loss's limiting pull. If no finite minimizer remains, the result is the
        median, or the mean for `Squared` and the quantile for `Quantile`.
    loss : ResidualLoss
        The ρ. `Squared`, `Absolute` and `Quantile` ignore the scale.
    axis : None, int or tuple of int
        The axes that a lane runs through, as in NumPy. For a data frame the default is 0, which
        takes each column alone, and an explicit None pools them.
    scale : str or array_like
        How each lane finds its s, or else positive numbers that broadcast to the result. Those are
        converted to the unit of `x`, and are durations for dates.

        - "auto": the MAD after each run of equal samples is spread evenly over its cell, which
          reaches halfway to the neighboring values, but no further than the nearer one is. A value
          with over half of the weight stays as it is, unless its neighbors show a grid: two of them
          are one or two smallest gaps away, or it is whole and that gap is 1. Without ties this is
          "mad". The center is solved on the samples as they came.
        - "mad", "qn", "sn": `mad`, `qn` or `sn`. The last two take no weights.
        - "joint": Huber's Proposal 2, Σψ(u)² = (n − 1)·E[ψ(Z)²] for a Gaussian Z. Convex losses
          only.
        - "adaptive": Σ(ψ(u)/ψ(∞))² = log n. s grows with n, so the center tends to the mean while a
          few wild values stay harmless. Symmetric convex losses with a bounded ψ only.
    weights : array_like, optional
        Finite and at least 0: 1-D along `axis`, or with as many dimensions as `x` and broadcast to
        it. A weight of 0 drops its sample, even a NaN.
    weight_kind : {"sampling", "counts"}
        With "sampling" a weight is how much its one sample matters, so multiplying all by a
        constant changes nothing. With "counts", whole weights equal repeated samples.
    nan_policy : {"propagate", "omit", "raise"}
        What a NaN, NaT or null does, as in SciPy. For pandas, polars, Arrow and xarray the default
        is "omit".
    keepdims : bool
        Whether the reduced axes stay, with length 1.
    search : {"global", "local"}
        For a loss that is not convex: its lowest minimum, and the leftmost of those that tie within
        rounding, or else the one downhill from the median.

    Returns
    -------
    scalar or array, with the labels and the unit of `x`
        Dates and durations keep their type, floats of up to 32 bits give float32, and other numbers
        float64. A Dask array gives a lazy one.

    Examples
    --------
    >>> print(gh.center([1, 2, 3, 4.5, 5, 7, 1e6]).round(3))
    4.621
    >>> gh.center([[1, 10], [2, 20], [3, 30]], gh.Huber(), axis=0)
    array([ 2., 20.])
    """
    request = request_for(CENTER, loss, scale, nan_policy, search, weight_kind)
    is_simple = axis is None and weights is None and not keepdims and isinstance(scale, str)
    if is_simple and (found := center_if_short(request, x)) is not None:
        return found
    return reduce(request, x, axis, scale, weights, keepdims)["center"]


@overload
def estimate(
    x: Bare, loss: ResidualLoss = ..., *, axis: None = None, **options: Unpack[Fitting]
) -> Estimate[Float, np.intp]: ...
@overload
def estimate(
    x: Bare, loss: ResidualLoss = ..., **options: Unpack[FittingAlong]
) -> Estimate[Floats, Counts]: ...
@overload
def estimate(
    x: ArrayLike, loss: ResidualLoss = ..., **options: Unpack[FittingAlong]
) -> Estimate[Any, Any]: ...
@labelled("reduces")
def estimate(
    x: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    scale: Scale = "auto",
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    search: Search = "global",
) -> Estimate[Any, Any]:
    """As `center`, with the scale, the standard error and the count.

    Examples
    --------
    >>> found = gh.estimate([1, 2, 3, 4.5, 5, 7, 1e6])
    >>> print(f"{found.center:.2f} ± {found.stderr:.2f} from {found.count} samples")
    4.62 ± 1.57 from 7 samples
    """
    request = request_for(ESTIMATE, loss, scale, nan_policy, search, weight_kind)
    return Estimate(**reduce(request, x, axis, scale, weights, keepdims))


def reduce(
    request: Request,
    x: ArrayLike,
    axis: Axis,
    scale: Scale,
    weights: ArrayLike | None,
    keepdims: bool,
) -> dict[str, Any]:
    if weights is not None:
        refuse_weights(request, weights)
    if type(x) is not np.ndarray and is_instance(x, "dask.array", "Array"):
        from .dask import fit_lazily

        return fit_lazily(request, x, axis, scale, weights, keepdims)
    samples = take_stack(x, "x") if type(axis) is int and axis == 0 else take_samples(x, "x")
    return fit_array(request, samples, axis, scale, weights, keepdims)
