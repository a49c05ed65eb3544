"""Fits the moving windows of an array in memory."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_boxes, fit_lanes, fit_windows, replace_outliers
from .._input.alerts import warn_of_shortfalls
from .._input.arrays import DOUBLE, Array, blocks, filled, float_type
from .._input.lanes import as_min_scale, pack_data
from .._input.samples import Samples
from .._input.windows import Span, Windows
from .fit import empty_results, in_type_of
from .options import Request, refuse_weights


def fit_windows_of(
    request: Request, x: Samples, windows: Windows, scales: Array | None, weights: ArrayLike | None
) -> dict[str, Array]:
    """The results that are wanted, in the shape and the type of `x`."""
    found = in_type_of(*_fit(request, x, windows, scales, weights, float_type(x.values)))
    return {name: windows.restore(each) for name, each in found.items()}


def filter_windows(
    request: Request,
    threshold: float,
    min_scale: Span,
    x: Samples,
    windows: Windows,
    scales: None,
    weights: ArrayLike | None,
    steps: Array | None = None,
) -> dict[str, Array]:
    """The fields of a Hampel filter. `steps` has that of each sample's series, if it is known."""
    limits, dtype = (threshold, as_min_scale(min_scale, x)), float_type(x.values)
    # A center rounded to float32 could turn a sample near the threshold.
    x, found = _fit(request, x, windows, scales, weights, DOUBLE)
    values, outliers = found["center"], np.empty(x.values.shape, bool)
    if steps is None and x.clock is not None and np.ndim(x.clock.origins):
        # Each sample counts from the center of its own window, which hides the step.
        steps = x.clock.steps_between(windows.edges)
    elif steps is not None:
        steps = windows.arrange(steps)
    steps = None if steps is None else np.ascontiguousarray(steps).ravel()
    replace_outliers(x.values, values, found["scale"], outliers, windows.edges, steps, limits)
    if x.clock is not None and x.clock.base is None:
        values = np.where(outliers, x.location(values), x.clock.times)
    else:
        values = x.location(values).astype(dtype, copy=False)
    return {"values": windows.restore(values), "outliers": windows.restore(outliers)}


def _fit(
    request: Request,
    x: Samples,
    windows: Windows,
    scales: Array | None,
    weights: ArrayLike | None,
    dtype: np.dtype[Any],
) -> tuple[Samples, dict[str, Array]]:
    """The samples as the `windows` arrange them, and the results as bare numbers in their terms."""
    refuse_weights(request, weights)
    values, mask, unit, clock = x[:4]
    if (pair := pack_data(Samples(values), windows.axes, weights, None)[2]) is not None:
        pair = pair[0], windows.arrange(pair[1])
    if clock is not None:
        nothing = np.array("NaT", clock.times.dtype)
        times = clock.times if mask is None else np.where(mask, nothing, clock.times)
        clock = clock._replace(times=windows.arrange(times))
    x = Samples(windows.arrange(filled(values, mask)), None, unit, clock)
    scales = None if scales is None else windows.arrange(scales)
    data = x.values, range(values.ndim - len(windows.axes), values.ndim), pair, scales
    found = empty_results(request.wanted, x.values.shape, dtype)
    if isinstance(windows.span, list):
        _, without_scale = fit_boxes(
            request, data, windows.span, windows.min_count, windows.centered, found
        )
    else:
        _, without_scale = fit_windows(request, data, windows.packed, found)
    if windows.dropped:
        for name, result in found.items():
            result[..., -windows.dropped :] = 0 if name == "count" else np.nan
    if x.is_rough:
        x = x.recentered(found["center"])
        without_scale = _fit_again(request, x, windows, scales, pair and pair[1], found)
    warn_of_shortfalls(0, without_scale, "window")
    return x, found


def _fit_again(
    request: Request,
    x: Samples,
    windows: Windows,
    scales: Array | None,
    weights: Array | None,
    found: dict[str, Array],
) -> int:
    """Resolves each tick. A time then has another origin in each window, so each is a lane."""
    assert x.clock is not None
    if isinstance(windows.span, list):
        raise ValueError("x spans over 2⁵⁰ ticks, which is too many for a box: use a coarser unit")
    times, bounds, without_scale = x.clock.times, windows.bounds(), 0
    steps = np.arange(np.diff(bounds).max())
    places = np.flatnonzero(~np.isnan(found["center"]))
    for block in blocks(len(places), cost=len(steps)):
        at = np.unravel_index(places[block], times.shape)
        starts, ends = bounds[at[-1]].T[..., None]
        taken = *(each[:, None] for each in at[:-1]), np.minimum(starts + steps, ends - 1)
        lanes = times[taken]
        lanes[starts + steps >= ends] = "NaT"
        samples = Samples(lanes, clock=x.clock._replace(times=lanes)).recentered(
            found["center"][at][:, None]
        )
        its_weights = None if weights is None else weights[taken]
        data = pack_data(samples, (1,), its_weights, None if scales is None else scales[at])
        out = empty_results(request.wanted, at[0].shape, DOUBLE)
        without_scale += fit_lanes(request, data, out)[1]
        for name, result in out.items():
            found[name][at] = result
    return without_scale
