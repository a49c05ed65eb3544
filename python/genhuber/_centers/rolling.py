"""The robust center of a moving window, and the filter that it gives."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Unpack, overload

from numpy.typing import ArrayLike

from .._input.arrays import Floats, as_real
from .._input.codes import Labels
from .._input.foreign import Mask, is_instance
from .._input.lanes import Axis, Scale, as_scales
from .._input.samples import take_samples
from .._input.windows import Span, WindowRequest, WindowSize
from .._losses.base import ResidualLoss
from .labelled import labelled
from .options import (
    ABSOLUTE,
    CENTER,
    CENTER_AND_SCALE,
    DEFAULT_LOSS,
    ESTIMATE,
    WeightKind,
    request_for,
)
from .results import Estimate, Filtered
from .signatures import Bare, Counts, Filtering, Rolling
from .windows import filter_windows, fit_windows_of


@overload
def rolling_center(
    x: Bare, window: WindowSize, loss: ResidualLoss = ..., **options: Unpack[Rolling]
) -> Floats: ...
@overload
def rolling_center(
    x: ArrayLike, window: WindowSize, loss: ResidualLoss = ..., **options: Unpack[Rolling]
) -> Any: ...
@labelled("rolls")
def rolling_center(
    x: ArrayLike,
    window: WindowSize,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    min_count: int | None = None,
    centered: bool = False,
    scale: Scale = "auto",
    times: ArrayLike | None = None,
    by: Labels | None = None,
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
) -> Any:
    """The `center` of the window at each position, with the shape and the labels of `x`.

    The windows are those of pandas' ``rolling``. NaN, NaT and masked samples are left out, and ±inf
    is an outlier. With the default loss, `Huber` or a quantile, a long window costs little more
    than a short one. With weights or another loss, the time grows with the window.

    Parameters
    ----------
    window : int, duration or tuple of int
        A number of positions, a span of `times`, or the sides of a box. A duration may be text,
        such as "24h" or "1h30m". The window at t holds the samples so far that are later than
        t − `window`, and a centered one those after t − `window`/2 and up to t + `window`/2.
    axis : int or tuple of int, optional
        What the windows move along. The default is the last axis, the rows of a data frame, or for
        a box the last axes.
    min_count : int, optional
        A window with fewer samples gives NaN. The default is a full window, or 1 with `times`.
    centered : bool
        Whether a window surrounds its position, rather than ending there.
    scale : str or array_like
        As in `center`, for each window. Numbers broadcast to `x`.
    times : array_like, optional
        The time of each position along `axis`, ascending within each group: dates, durations or
        numbers. They may repeat. For a duration the default is the index or coordinate of `x`.
    by : array_like, optional
        The group of each position along `axis`. No window crosses groups, which may be
        interleaved. A position whose label is missing gives NaN.
    weights, weight_kind
        As in `center`.

    Examples
    --------
    >>> gh.rolling_center([1, 2, 3, 1000, 5], 3).round(2)
    array([ nan,  nan, 2.  , 3.55, 6.1 ])
    >>> gh.rolling_center([1, 3, 8, 10], 2.5, times=[0, 1, 7, 9])
    array([1., 2., 8., 9.])
    """
    fit = functools.partial(
        fit_windows_of, request_for(CENTER, loss, scale, "omit", "global", weight_kind)
    )
    return _roll(
        fit, x, WindowRequest(window, axis, times, by, min_count, centered), scale, weights
    )["center"]


@overload
def rolling_estimate(
    x: Bare, window: WindowSize, loss: ResidualLoss = ..., **options: Unpack[Rolling]
) -> Estimate[Floats, Counts]: ...
@overload
def rolling_estimate(
    x: ArrayLike, window: WindowSize, loss: ResidualLoss = ..., **options: Unpack[Rolling]
) -> Estimate[Any, Any]: ...
@labelled("rolls")
def rolling_estimate(
    x: ArrayLike,
    window: WindowSize,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    min_count: int | None = None,
    centered: bool = False,
    scale: Scale = "auto",
    times: ArrayLike | None = None,
    by: Labels | None = None,
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
) -> Estimate[Any, Any]:
    """As `rolling_center`, with each window's `estimate`.

    The standard error takes the samples of a window for independent. It is within 1e-4 of that of
    `estimate`, as a share of it.

    Examples
    --------
    >>> found = gh.rolling_estimate([1, 2, 3, 1000, 5], 3)
    >>> found.scale.round(2), found.count
    (array([ nan,  nan, 1.48, 1.48, 2.97]), array([1, 2, 3, 3, 3]))
    """
    fit = functools.partial(
        fit_windows_of, request_for(ESTIMATE, loss, scale, "omit", "global", weight_kind)
    )
    return Estimate(
        **_roll(fit, x, WindowRequest(window, axis, times, by, min_count, centered), scale, weights)
    )


@overload
def hampel(
    x: Bare, window: WindowSize, loss: ResidualLoss = ..., **options: Unpack[Filtering]
) -> Filtered[Floats, Mask]: ...
@overload
def hampel(
    x: ArrayLike, window: WindowSize, loss: ResidualLoss = ..., **options: Unpack[Filtering]
) -> Filtered[Any, Any]: ...
@labelled("rolls")
def hampel(
    x: ArrayLike,
    window: WindowSize,
    loss: ResidualLoss = ABSOLUTE,
    *,
    threshold: float = 3.0,
    axis: Axis = None,
    times: ArrayLike | None = None,
    min_scale: Span = 0.0,
    by: Labels | None = None,
    weights: ArrayLike | None = None,
    centered: bool = True,
    min_count: int = 1,
) -> Filtered[Any, Any]:
    """The Hampel filter: replaces each outlier by the center of the window around it.

    A sample is an outlier if it lies more than `threshold` × max(s, `min_scale`) from that center,
    where s is the window's `mad`. Windows shrink at the ends. NaN stays, and is no outlier. A
    masked sample becomes NaN.

    Where the MAD is 0, s is the step of the series, and at least 2⁻⁴² × |center|. The step is the
    smallest gap between its distinct values, if another gap equals that within 0.1%, or if it is 1
    and the values are whole. Otherwise it is 0.

    Parameters
    ----------
    window, axis, times, by, weights
        As in `rolling_center`. The `window` is the whole length: 7 has three samples on each side.
    loss : ResidualLoss
        The default takes the median, as the textbook filter does.
    threshold : float
        Finite and at least 0.
    min_scale : float, quantity or duration
        A floor for s.
    centered : bool
        If false, a window looks back only.
    min_count : int
        A window with fewer samples flags nothing.

    Examples
    --------
    >>> values, outliers = gh.hampel([1, 2, 90, 4, 5], 5)
    >>> print(values, outliers)
    [1. 2. 4. 4. 5.] [False False  True False False]
    """
    request = request_for(CENTER_AND_SCALE, loss, "mad", "omit")
    fit = functools.partial(filter_windows, request, as_real(threshold, "threshold"), min_scale)
    windows = WindowRequest(window, axis, times, by, min_count, centered)
    return Filtered(**_roll(fit, x, windows, "mad", weights, needs_steps=True))


def _roll(
    fit: Callable[..., dict[str, Any]],
    x: ArrayLike,
    windows: WindowRequest,
    scale: Scale,
    weights: ArrayLike | None,
    *,
    needs_steps: bool = False,
) -> dict[str, Any]:
    if is_instance(x, "dask.array", "Array"):
        from .dask_windows import roll_lazily

        return roll_lazily(fit, x, windows, scale, weights, needs_steps)
    samples = take_samples(x, "x")
    shape = samples.values.shape
    return fit(samples, windows.settle(shape), as_scales(scale, [shape], samples), weights)
