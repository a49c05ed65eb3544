"""Centers of Dask arrays. They stay lazy, and gather a long lane only to sort it."""

import functools
import math
import sys
import uuid
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from dask.graph_manipulation import bind, checkpoint

from .._input.arrays import Array, as_weights, filled, float_type
from .._input.foreign import unwrap
from .._input.lanes import (
    Axis,
    Scale,
    Shape,
    as_axes,
    as_min_scale,
    as_scales,
    reduced_shape,
    scale_shape,
    weights_shape,
)
from .._input.samples import Samples, take_samples
from .._input.units import empty_chunk
from .fit import fit_array, fit_samples
from .options import ABSOLUTE, CENTER, CENTER_AND_SCALE, SCORING, Request
from .steering import Steering, as_records, take_chunk


def fit_lazily(
    request: Request, x: Any, axis: Axis, scale: Scale, weights: Any, keepdims: bool
) -> dict[str, Any]:
    """As `fit_array`, for a Dask array."""
    # A copy is cheap, and does not see a later assignment to the user's array.
    like, axes, x = stand_in(x), as_axes(axis, x.ndim), x.copy()
    stand_ins = fit_array(request, like, None, "mad", None, False)
    dtype = np.dtype([(name, found.dtype) for name, found in stand_ins.items()])

    fits_in_chunk = takes_whole_lanes(request, x, axes)
    if not x.size:
        x = da.empty(x.shape, dtype=x.dtype, chunks=-1)
    elif fits_in_chunk:
        x = with_whole_lanes(x, axes)
    chunks = tuple((1,) if axis in axes else sizes for axis, sizes in enumerate(x.chunks))
    weights = as_chunked_weights(weights, x, axes)
    scales = as_chunked_scales(scale, like, x.shape, axes, keepdims)

    meta = np.empty((0,) * x.ndim, dtype)
    if fits_in_chunk or not x.size:
        fit_block = functools.partial(_fit_block, request, like.unit, axes, dtype)
        scales = None if scales is None else scales.rechunk(chunks)
        records = da.map_blocks(fit_block, x, scales, weights, chunks=chunks, meta=meta)
    else:
        # There are fewer such lanes than chunks, so one task can hold all their results.
        steer = Steering(request, x, like.unit, weights, axes, dtype)
        block = da.empty(tuple(map(sum, chunks)), chunks=-1)
        scales = None if scales is None else scales.rechunk(-1)
        records = da.map_blocks(steer, block, scales, name=f"center-{uuid.uuid4().hex}", meta=meta)
        records = _holding_persisted([x, weights], records).rechunk(chunks)
    index = tuple(0 if axis in axes and not keepdims else slice(None) for axis in range(x.ndim))
    return {name: field_of(records, name)[index] for name in stand_ins}


def score_lazily(
    score: Callable[..., Array],
    request: Request,
    x: Any,
    axis: Axis,
    scale: Scale,
    weights: Any,
    min_scale: Any,
) -> Any:
    """Applies ``score(samples, axes, scales, weights)`` to lanes, or does the like in long ones."""
    like, axes, x = stand_in(x), as_axes(axis, x.ndim), x.copy()
    meta = np.empty((0,) * x.ndim, score(like, (0,), None, None).dtype)
    if takes_whole_lanes(request, x, axes):
        x = with_whole_lanes(x, axes)
        if (scales := as_chunked_scales(scale, like, x.shape, axes, True)) is not None:
            scales = scales.rechunk(
                [-1 if at in axes else sizes for at, sizes in enumerate(x.chunks)]
            )
        map_block = functools.partial(_map_block, score, like.unit, axes)
        return da.map_blocks(
            map_block, x, scales, as_chunked_weights(weights, x, axes), chunks=x.chunks, meta=meta
        )
    floor = as_min_scale(min_scale, like)
    if x.dtype.kind in "mM" or (x.dtype.kind in "iu" and x.itemsize == 8):
        # Counted from the median, ticks keep their digits as floats.
        medians = request._replace(loss=ABSOLUTE, rule="mad", wanted=CENTER)
        origins = fit_lazily(medians, x, axes, "mad", weights, True)["center"]
        scale = (
            scale if isinstance(scale, str) else as_chunked_scales(scale, like, x.shape, axes, True)
        )
        x, like = da.map_blocks(_count_from, bind(x, origins), origins, meta=meta), Samples(meta)
    wanted = CENTER_AND_SCALE if floor else SCORING
    center, spread = fit_lazily(
        request._replace(wanted=wanted), x, axes, scale, weights, True
    ).values()
    standardize = functools.partial(_standardize, like.unit, floor)
    # Otherwise Dask would hold every chunk until the center is known.
    x = bind(x, center)
    return da.map_blocks(
        standardize, x, center, spread, as_chunked_weights(weights, x, axes), meta=meta
    )


def _count_from(chunk: Array, origins: Array) -> Array:
    values = np.ma.getdata(chunk)
    if chunk.dtype.kind in "mM":
        counts = (values - origins) / np.ones((), (origins - origins).dtype)
    else:
        low = values & 0xFFFFFFFF
        counts = (values - low - np.nan_to_num(origins)) + low
    return np.ma.array(counts, mask=chunk.mask) if np.ma.is_masked(chunk) else counts  # type: ignore[attr-defined]


def _standardize(
    unit: Any, floor: float, chunk: Array, center: Array, scale: Array, weights: Array | None
) -> Array:
    x = take_chunk(chunk, unit)
    values = filled(x.values, x.mask)
    with np.errstate(all="ignore"):
        halves = values * np.float64(0.5) - center * 0.5
        scores = np.where(halves == 0, 0, halves / np.maximum(scale, floor) * 2)
        return np.where(True if weights is None else weights > 0, scores, np.nan).astype(
            float_type(values)
        )


def _map_block(
    function: Callable[..., Array], unit: Any, axes: Shape, chunk: Array, *rest: Any
) -> Array:
    return function(take_chunk(chunk, unit), axes, *rest)


def stand_in(x: Any) -> Samples:
    """One sample, which raises now what the real ones would raise later, and gives the types."""
    if any(map(math.isnan, x.shape)):
        raise ValueError("x has chunks of unknown size: call x.compute_chunk_sizes() first")
    return take_samples(np.zeros(1, x.dtype), "x")._replace(unit=unwrap(empty_chunk(x), "x").unit)


def takes_whole_lanes(request: Request, x: Any, axes: Shape) -> bool:
    """Qn and Sn sort a lane, however long it is."""
    length = math.prod(x.shape[axis] for axis in axes)
    return request.rule in ("qn", "sn") or length <= math.prod(x.chunksize)


def with_whole_lanes(x: Any, axes: Shape) -> Any:
    """In chunks that are no larger than they were, or else hold one lane."""
    if all(x.numblocks[axis] == 1 for axis in axes):
        return x
    whole = [-1 if axis in axes else "auto" for axis in range(x.ndim)]
    return x.rechunk(whole, block_size_limit=math.prod(x.chunksize) * x.itemsize)


def field_of(records: Any, name: str) -> Any:
    return records.map_blocks(_field, name, meta=np.empty((0,) * records.ndim, records.dtype[name]))


def _field(records: Array, name: str) -> Array:
    return records[name].copy()[()]


def as_chunked_weights(weights: Any, x: Any, axes: Shape) -> Any:
    if weights is None:
        return None
    # Broadcasting would lose a mask.
    if isinstance(weights, da.Array):
        bare = np.empty((0,) * weights.ndim, weights.dtype)
        weights = weights.map_blocks(as_weights, meta=as_weights(bare))
    else:
        weights = as_weights(weights)
    shape = weights_shape(weights.shape, x.shape, axes)
    if not x.size:
        return None
    chunks = [
        sizes if have == need else -1
        for sizes, have, need in zip(x.chunks, shape, x.shape, strict=True)
    ]
    weights = da.asanyarray(weights).reshape(shape).rechunk(chunks)
    return da.broadcast_to(weights, x.shape, x.chunks) if shape != x.shape else weights


def as_chunked_scales(scale: Any, like: Samples, shape: Shape, axes: Shape, keepdims: bool) -> Any:
    """The scales as bare numbers in the shape of the result, with the reduced axes kept."""
    shapes = [reduced_shape(shape, axes, keep) for keep in (keepdims, False)]
    if isinstance(scale, da.Array):
        convert = functools.partial(like.take_spread, name="scale")
        bare = np.empty((0,) * scale.ndim, convert(empty_chunk(scale)).dtype)
        scales = da.broadcast_to(
            scale.map_blocks(convert, meta=bare), scale_shape(scale.shape, shapes)
        )
    elif (scales := as_scales(scale, shapes, like)) is None:
        return None
    return da.asarray(scales).reshape(reduced_shape(shape, axes, True))


def _holding_persisted(inputs: list[Any], result: Any) -> Any:
    """Makes a cluster keep the persisted chunks of `inputs` until `result` is there.

    The graph does not show that a steering task needs them, so they could be released under it.
    """
    distributed = sys.modules.get("distributed")
    futures = distributed.futures_of(inputs) if distributed else []
    if not futures:
        return result
    done = checkpoint(result)
    holds = delayed(list)([delayed(_first)(None, done, future) for future in futures])
    return result.map_blocks(_first, holds, meta=empty_chunk(result))


def _first(value: Any, *_: Any) -> Any:
    return value


def _fit_block(
    request: Request,
    unit: Any,
    axes: Shape,
    dtype: np.dtype[Any],
    chunk: Array,
    scales: Array | None,
    weights: Array | None,
) -> Array:
    x = take_chunk(chunk, unit)
    shape = reduced_shape(chunk.shape, axes, True)
    return as_records(fit_samples(request, x, axes, scales, weights, shape), dtype)
