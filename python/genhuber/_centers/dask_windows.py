"""Moving windows over a Dask array. Chunks of a long lane borrow a margin from their neighbors."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from dask.graph_manipulation import bind

from .._genhuber import series_step
from .._input.arrays import Array, filled
from .._input.codes import encode
from .._input.lanes import Scale, Shape
from .._input.samples import take_samples
from .._input.windows import WindowRequest, Windows
from .dask import as_chunked_scales, as_chunked_weights, field_of, stand_in, with_whole_lanes
from .steering import as_records, take_chunk

# A series with more distinct values keeps only those beside its smallest gaps, to find its step.
_MOST_VALUES = 2**12


def roll_lazily(
    fit: Callable[..., dict[str, Array]],
    x: Any,
    request: WindowRequest,
    scale: Scale,
    weights: Any,
    needs_steps: bool,
) -> dict[str, Any]:
    """As ``fit(samples, windows, scales, weights)``. Any times and groups are loaded now."""
    like, x = stand_in(x), x.copy()
    windows = request.settle(x.shape)
    axes, times, codes = windows.axes, None, None
    stand_ins = fit(like, WindowRequest(1, 0, None, None, 1, False).settle((1,)), None, None)
    dtype = np.dtype([(name, found.dtype) for name, found in stand_ins.items()])
    is_long = math.prod(x.shape[axis] for axis in axes) > math.prod(x.chunksize)
    x = x if is_long else with_whole_lanes(x, axes)

    def along_axis(entries: Array) -> Any:
        shape = [-1 if axis in axes else 1 for axis in range(x.ndim)]
        return da.broadcast_to(
            da.from_array(entries, x.chunks[axes[0]]).reshape(shape), x.shape, x.chunks
        )

    if isinstance(windows.span, tuple):
        times = along_axis(windows._replace(axes=(0,)).restore(windows.span[0]))
        request = request._replace(window=windows.span[1])
    if request.by is not None:
        codes = along_axis(encode(request.by, "by"))
    scales = as_chunked_scales(scale, like, x.shape, (), False)
    arrays = {
        "x": x,
        "weights": as_chunked_weights(weights, x, axes),
        "times": times,
        "codes": codes,
    }
    arrays["scales"] = None if scales is None else scales.rechunk(x.chunks)
    if needs_steps and is_long:
        arrays["steps"] = _steps(x, like.unit, axes, codes)
        # Otherwise Dask would hold every chunk until the steps are known.
        arrays["x"] = bind(x, arrays["steps"].blocks[(0,) * x.ndim])
    arrays = {name: array for name, array in arrays.items() if array is not None}
    request = request._replace(
        axis=axes if isinstance(windows.span, list) else axes[0], times=None, by=None
    )
    fit_block = functools.partial(_fit_block, fit, request, like.unit, dtype, list(arrays))
    depth = _margins(windows, x.shape) if is_long else 0
    meta = np.empty((0,) * x.ndim, dtype)
    records = da.map_overlap(fit_block, *arrays.values(), depth=depth, boundary="none", meta=meta)
    return {name: field_of(records, name) for name in stand_ins}


def _margins(windows: Windows, shape: Shape) -> dict[int, Any]:
    """How far the windows reach back and ahead, along each of their axes."""
    if isinstance(windows.span, tuple) or windows.order is not None:
        order = (
            np.arange(windows.edges[-1]) if windows.order is None else windows.order.view(np.intp)
        )
        starts, ends = windows.bounds().T
        reaches = [(int((order - order[starts]).max()), int((order[ends - 1] - order).max()))]
    else:
        sides = (
            [side for _, side in windows.span] if isinstance(windows.span, list) else [windows.span]
        )
        reaches = [
            (side // 2, (side - 1) // 2) if windows.centered else (side - 1, 0) for side in sides
        ]
    pairs = zip(windows.axes, reaches, strict=True)
    return {axis: tuple(min(each, shape[axis]) for each in reach) for axis, reach in pairs}


def _fit_block(
    fit: Callable[..., dict[str, Array]],
    request: WindowRequest,
    unit: Any,
    dtype: np.dtype[Any],
    names: list[str],
    *blocks: Array,
) -> Array:
    given = dict(zip(names, blocks, strict=True))
    x = take_chunk(given["x"], unit)
    line = tuple(slice(None) if axis == request.axis else 0 for axis in range(x.values.ndim))
    if "times" in given:
        request = request._replace(times=given["times"][line])
    if "codes" in given:
        request = request._replace(by=np.ma.masked_less(given["codes"][line], 0))
    steps = [given["steps"]] if "steps" in given else []
    found = fit(
        x, request.settle(x.values.shape), given.get("scales"), given.get("weights"), *steps
    )
    return as_records(found, dtype)


def _steps(x: Any, unit: Any, axes: Shape, codes: Any) -> Any:
    """The step of each sample's series, which is its lane's or its group's there."""
    kept = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
    lanes = np.arange(math.prod(kept)).reshape(kept)
    chunks = [1 if axis in axes else sizes for axis, sizes in enumerate(x.chunks)]
    series = da.broadcast_to(da.from_array(lanes, chunks), x.shape, x.chunks)
    series = series if codes is None else series + (codes + 1) * lanes.size
    pairs = zip(x.to_delayed().ravel(), series.to_delayed().ravel(), strict=True)
    parts = [delayed(_distinct_values)(chunk, its_series, unit) for chunk, its_series in pairs]
    while len(parts) > 1:
        parts = [delayed(_merge)(parts[at : at + 8]) for at in range(0, len(parts), 8)]
    return series.map_blocks(_look_up, delayed(_step_of_each)(parts[0]), dtype=float)


def _distinct_values(chunk: Any, series: Array, unit: Any) -> dict[int, Array]:
    x = take_chunk(chunk, unit)
    values = x.values if x.clock is None or x.clock.base is not None else x.clock.times
    values = np.ma.getdata(chunk) if x.clock is not None and x.clock.base is not None else values
    is_present = np.isfinite(filled(x.values, x.mask))
    values, series = values[is_present], series[is_present]
    order = np.argsort(series, kind="stable")
    keys, starts = np.unique(series[order], return_index=True)
    return _merge([dict(zip(keys.tolist(), np.split(values[order], starts[1:]), strict=False))])


def _merge(parts: list[dict[int, Array]]) -> dict[int, Array]:
    merged = {}
    for key in set(itertools.chain(*parts)):
        values = np.unique(np.concatenate([part[key] for part in parts if key in part]))
        if len(values) > _MOST_VALUES:
            smallest = np.argsort(np.diff(values))[: _MOST_VALUES // 2]
            fractions = np.flatnonzero(values % 1)[:1] if values.dtype.kind == "f" else smallest[:0]
            values = values[np.unique(np.r_[smallest, smallest + 1, fractions])]
        merged[key] = values
    return merged


def _step_of_each(distinct: dict[int, Array]) -> dict[int, float]:
    return {key: series_step(take_samples(values, "x").values) for key, values in distinct.items()}


def _look_up(series: Array, steps: dict[int, float]) -> Array:
    keys, places = np.unique(series, return_inverse=True)
    return np.array([steps.get(key, 0.0) for key in keys.tolist()])[places].reshape(series.shape)
