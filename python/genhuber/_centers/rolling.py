"""The robust center of a moving window."""

from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_windows
from .._input.alerts import warn, warn_of_order
from .._input.arrays import Array, Floats, as_count, filled, float_type
from .._input.foreign import is_data_frame
from .._input.lanes import Scale, as_axes, as_scales
from .._input.ranks import blocks
from .._input.samples import Samples, take_samples
from .._losses.base import ResidualLoss
from .fit import CENTER, Request, fit_numbers
from .options import DEFAULT_LOSS, explains_pandas_keywords, pack_options, refuse_axis_as_loss


@explains_pandas_keywords
def rolling_center(
    x: ArrayLike,
    window: int,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: SupportsIndex = -1,
    min_count: int | None = None,
    centered: bool = False,
    scale: Scale = "mad",
) -> Floats:
    """The `center` of the window at each position along `axis`, in the shape of `x`.

    NaN, NaT and masked samples are left out. The windows are those of pandas' ``rolling``.

    Parameters
    ----------
    window : int
        The number of positions in a window.
    axis : int
        The axis that the windows move along. For a data frame the default is across the columns,
        and warns: pass 0 to roll down the rows.
    min_count : int, optional
        A window with fewer samples gives NaN. The default is `window`.
    centered : bool
        Whether a window surrounds its position, rather than ending there.
    scale : "mad" or array_like
        Each window's own MAD, or positive numbers that broadcast to `x`.

    Examples
    --------
    >>> gh.rolling_center([1, 2, 3, 1000, 5], 3).round(2)
    array([ nan,  nan, 2.  , 3.55, 6.1 ])
    """
    refuse_axis_as_loss(loss)
    options, samples = pack_options(loss, "omit", "global"), take_samples(x, "x")
    values = filled(samples.values, samples.mask)
    window = as_count(window, "window", least=1)
    min_count = window if min_count is None else as_count(min_count, "min_count", least=0)
    along = rolling_axis(x, axis, values.ndim)
    warn_of_order(("x", "scale"), x, scale)
    scales = as_scales(scale, [values.shape], samples)
    if scales is not None:
        scales = np.moveaxis(scales, along, -1)
    shape = values.shape
    centers = np.empty((*shape[:along], *shape[along + 1 :], shape[along]), float_type(values))
    data = (values, (along,), None, scales)
    fit_windows(options, data, window, min_count, bool(centered), center=centers)
    if samples.is_rough:
        windows = _windows_of_times(samples, along, window, bool(centered))
        centers = _fit_again(loss, windows, centers, scales)
    else:
        centers = samples.location(centers)
    return centers if along == len(shape) - 1 else np.moveaxis(centers, -1, along)


def rolling_axis(x: object, axis: SupportsIndex, ndim: int) -> int:
    """The axis that windows move along, counted from the front."""
    if type(axis) is not int and not isinstance(axis, SupportsIndex):
        raise TypeError(f"axis must be an int, not {axis!r}")
    (along,) = as_axes(axis, ndim)
    if is_data_frame(x) and axis.__index__() == -1:
        warn(
            "x is a data frame, and the windows move across its columns. Pass axis=0 to roll down "
            "the rows as pandas does, or axis=1 if you mean this.",
            UserWarning,
        )
    return along


def _windows_of_times(x: Samples, along: int, window: int, centered: bool) -> Array:
    """A view with the positions and then each one's window last, and NaT for what is left out."""
    assert x.clock is not None
    times, nothing = x.clock.times, np.array("NaT", x.clock.times.dtype)
    times = np.moveaxis(times if x.mask is None else np.where(x.mask, nothing, times), along, -1)
    after = (window - 1) // 2 if centered else 0
    ends = [min(reach, times.shape[-1] - 1) for reach in (window - 1 - after, after)]
    padded = np.pad(times, [(0, 0)] * (times.ndim - 1) + [ends], constant_values=nothing)
    return np.lib.stride_tricks.sliding_window_view(padded, sum(ends) + 1, axis=-1)


def _fit_again(loss: ResidualLoss, windows: Array, rough: Array, scales: Array | None) -> Array:
    """Resolves each tick. A time then has another origin in each window, so each is a lane."""
    request = Request(loss, "omit", "global", CENTER)
    centers = np.full(rough.shape, "NaT", windows.dtype)
    places = np.flatnonzero(~np.isnan(rough))
    for block in blocks(len(places), cost=windows.shape[-1]):
        at = np.unravel_index(places[block], rough.shape)
        lanes = take_samples(windows[at], "x").recentered(rough[at][:, None])
        part = None if scales is None else scales[at]
        found, _ = fit_numbers(request, lanes, (1,), part, None, at[0].shape)
        centers[at] = lanes.location(found["center"])
    return centers
