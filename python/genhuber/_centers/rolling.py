"""The robust center of a moving window, and the filter that it gives."""

from __future__ import annotations

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._genhuber import replace_outliers
from .._input.alerts import warn_of_order
from .._input.arrays import DOUBLE, Floats, as_real, float_type
from .._input.lanes import Scale, as_min_scale, as_scales
from .._input.samples import take_samples
from .._input.windows import Span, pack_window
from .._losses.base import ResidualLoss
from .fit import CENTER, CENTER_AND_SCALE, ESTIMATE, Request, in_type_of
from .options import ABSOLUTE, DEFAULT_LOSS, explains_pandas_keywords, refuse_axis_as_loss
from .results import Estimate, Filtered
from .windows import fit_each_window, moved, rolling_axis, with_axis_last


@explains_pandas_keywords
def rolling_center(
    x: ArrayLike,
    window: Span,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: SupportsIndex = -1,
    min_count: int | None = None,
    centered: bool = False,
    scale: Scale = "mad",
    times: ArrayLike | None = None,
) -> Floats:
    """The `center` of the window at each position along `axis`, in the shape of `x`.

    NaN, NaT and masked samples are left out. The windows are those of pandas' ``rolling``.

    Parameters
    ----------
    window : int, or a span of `times`
        The number of positions in a window. With `times` it is a duration, or a number if they are
        numbers, and the window at t holds the samples so far that are later than t − `window`.
    axis : int
        The axis that the windows move along. For a data frame the default is across the columns,
        and warns: pass 0 to roll down the rows.
    min_count : int, optional
        A window with fewer samples gives NaN. The default is `window`, or 1 with `times`.
    centered : bool
        Whether a window surrounds its position, rather than ending there.
    scale : "mad" or array_like
        Each window's own MAD, or positive numbers that broadcast to `x`.
    times : array_like, optional
        The time of each position along `axis`, in ascending order: dates, durations or numbers.

    Examples
    --------
    >>> gh.rolling_center([1, 2, 3, 1000, 5], 3).round(2)
    array([ nan,  nan, 2.  , 3.55, 6.1 ])
    >>> gh.rolling_center([1, 3, 8, 10], 2.5, times=[0, 1, 7, 9])
    array([1., 2., 8., 9.])
    """
    request = Request(loss, "omit", "global", CENTER)
    centers: Floats = _roll(request, x, window, axis, min_count, centered, scale, times)["center"]
    return centers


@explains_pandas_keywords
def rolling_estimate(
    x: ArrayLike,
    window: Span,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: SupportsIndex = -1,
    min_count: int | None = None,
    centered: bool = False,
    scale: Scale = "mad",
    times: ArrayLike | None = None,
) -> Estimate[Floats, NDArray[np.intp]]:
    """As `rolling_center`, with each window's scale, standard error and count.

    The error takes the samples of a window for independent.

    Examples
    --------
    >>> found = gh.rolling_estimate([1, 2, 3, 1000, 5], 3)
    >>> found.scale.round(2), found.count
    (array([ nan,  nan, 1.48, 1.48, 2.97]), array([1, 2, 3, 3, 3]))
    """
    request = Request(loss, "omit", "global", ESTIMATE)
    return Estimate(**_roll(request, x, window, axis, min_count, centered, scale, times))


def _roll(
    request: Request,
    x: ArrayLike,
    window: Span,
    axis: SupportsIndex,
    min_count: int | None,
    centered: bool,
    scale: Scale,
    times: ArrayLike | None,
) -> dict[str, Any]:
    refuse_axis_as_loss(request.loss)
    samples = take_samples(x, "x")
    shape, dtype = samples.values.shape, float_type(samples.values)
    along = rolling_axis(x, axis, len(shape))
    spec = pack_window(window, times, shape[along], min_count, centered)
    warn_of_order(("x", "scale", "times"), x, scale, times)
    scales = as_scales(scale, [shape], samples)
    scales = None if scales is None else moved(scales, along, -1)
    found = in_type_of(
        *fit_each_window(request, with_axis_last(samples, along), spec, scales, dtype)
    )
    return {name: moved(each, -1, along) for name, each in found.items()}


def hampel(
    x: ArrayLike,
    window: Span,
    loss: ResidualLoss = ABSOLUTE,
    *,
    threshold: float = 3.0,
    axis: SupportsIndex = -1,
    times: ArrayLike | None = None,
    min_scale: Span = 0.0,
) -> Filtered:
    """The Hampel filter: replaces each outlier by the center of the window around it.

    A sample is an outlier if it lies more than `threshold` × max(`mad`, `min_scale`) from that
    center. Windows shrink at the ends. NaN stays, and is no outlier. A masked sample becomes NaN.

    Parameters
    ----------
    window, axis, times
        As in `rolling_center`. The `window` is the whole length: 7 has three samples on each side.
    loss : ResidualLoss
        The default takes the median, as the textbook filter does.
    threshold : float
        Finite and at least 0.
    min_scale : float, quantity or duration
        A floor for the MAD. Where over half of a window is equal the MAD is 0, and any other sample
        is an outlier. For a sensor that reads in steps, pass one step.

    Returns
    -------
    Filtered
        The `values` and the `outliers`, in the shape of `x`.

    Examples
    --------
    >>> values, outliers = gh.hampel([1, 2, 90, 4, 5], 5)
    >>> print(values, outliers)
    [1. 2. 4. 4. 5.] [False False  True False False]
    """
    refuse_axis_as_loss(loss)
    samples = take_samples(x, "x")
    along = rolling_axis(x, axis, samples.values.ndim)
    spec = pack_window(window, times, samples.values.shape[along], 1, True)
    warn_of_order(("x", "times"), x, times)
    limits = as_real(threshold, "threshold"), as_min_scale(min_scale, samples)
    request = Request(loss, "omit", "global", CENTER_AND_SCALE)
    # A center rounded to float32 could turn a sample near the threshold.
    samples, found = fit_each_window(request, with_axis_last(samples, along), spec, None, DOUBLE)
    values, outliers = found["center"], np.empty(samples.values.shape, bool)
    replace_outliers(samples.values, values, found["scale"], outliers, *limits)
    if samples.clock is None:
        values = values.astype(float_type(samples.values), copy=False)
    else:
        values = np.where(outliers, samples.location(values), samples.clock.times)
    return Filtered(moved(values, -1, along), moved(outliers, -1, along))
