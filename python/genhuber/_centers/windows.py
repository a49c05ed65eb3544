"""Fits the moving windows of an array."""

from typing import Any, SupportsIndex

import numpy as np

from .._genhuber import fit_windows, window_bounds
from .._input.alerts import warn
from .._input.arrays import Array, filled
from .._input.foreign import is_data_frame
from .._input.lanes import as_axes
from .._input.ranks import blocks
from .._input.samples import Samples, take_samples
from .._input.windows import WindowSpec
from .fit import Request, empty_results, fit_numbers
from .options import pack_options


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


def moved(array: Array, source: int, destination: int) -> Array:
    """As `np.moveaxis`, which would be a large share of a small call."""
    is_there = (source - destination) % array.ndim == 0
    return array if is_there else np.moveaxis(array, source, destination)


def with_axis_last(x: Samples, along: int) -> Samples:
    """The samples as windows take them: with NaN or NaT in place of a mask."""
    values, mask, unit, clock = x
    if clock is not None:
        nothing = np.array("NaT", clock.times.dtype)
        times = clock.times if mask is None else np.where(mask, nothing, clock.times)
        clock = clock._replace(times=moved(times, along, -1))
    return Samples(moved(filled(values, mask), along, -1), None, unit, clock)


def fit_each_window(
    request: Request, x: Samples, spec: WindowSpec, scales: Array | None, dtype: np.dtype[Any]
) -> tuple[Samples, dict[str, Array]]:
    """The samples, and the results along their last axis as bare numbers in their terms."""
    found = empty_results(request.wanted, x.values.shape, dtype)
    data = (x.values, (x.values.ndim - 1,), None, scales)
    fit_windows(pack_options(*request[:3]), data, spec, **found)
    if x.is_rough:
        x = x.recentered(found["center"])
        _fit_again(request, x, spec, scales, found)
    return x, found


def _fit_again(
    request: Request, x: Samples, spec: WindowSpec, scales: Array | None, found: dict[str, Array]
) -> None:
    """Resolves each tick. A time then has another origin in each window, so each is a lane."""
    assert x.clock is not None
    times, bounds = x.clock.times, np.empty((x.values.shape[-1], 2), np.intp)
    window_bounds(spec, bounds.view(np.uintp))
    steps = np.arange(np.diff(bounds).max())
    places = np.flatnonzero(~np.isnan(found["center"]))
    for block in blocks(len(places), cost=len(steps)):
        at = np.unravel_index(places[block], times.shape)
        starts, ends = bounds[at[-1]].T[..., None]
        windows = times[*(each[:, None] for each in at[:-1]), np.minimum(starts + steps, ends - 1)]
        windows[starts + steps >= ends] = "NaT"
        lanes = take_samples(windows, "x").recentered(found["center"][at][:, None])
        part = None if scales is None else scales[at]
        for name, result in fit_numbers(request, lanes, (1,), part, None, at[0].shape)[0].items():
            found[name][at] = result
