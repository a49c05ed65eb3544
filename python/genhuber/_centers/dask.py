"""Centers of Dask arrays. They stay lazy, and never gather a lane that is longer than a chunk."""

import functools
import itertools
import math
import sys
import uuid
from concurrent.futures import Executor
from typing import Any

import dask.array as da
import numpy as np
from dask import config
from dask.base import compute
from dask.delayed import delayed
from dask.graph_manipulation import checkpoint

from .._genhuber import advance_lane, reply_for_chunk
from .._input.arrays import Array, as_weights, split_mask
from .._input.lanes import (
    Axis,
    Scale,
    Shape,
    as_axes,
    as_scales,
    pack_data,
    reduced_shape,
    warn_of_empty,
    weights_shape,
)
from .fit import ESTIMATE, Request, fit_array
from .options import pack_options

# A lane of n samples sends about 8·n^(2/3) numbers to the task that steers it. That task takes its
# lanes in batches of about this many numbers.
_SUMMARY_BUDGET = 2**25


def fit_lazily(
    request: Request, x: Any, axis: Axis, scale: Scale, weights: Any, keepdims: bool
) -> dict[str, Any]:
    """As `fit_array`, for a Dask array."""
    if any(map(math.isnan, x.shape)):
        raise ValueError("x has chunks of unknown size: call x.compute_chunk_sizes() first")
    axes = as_axes(axis, x.ndim)
    # One stand-in sample raises now what the real ones would raise later, and gives the types.
    stand_ins = fit_array(request, split_mask(np.zeros(1, x.dtype), "x"), None, "mad", None, False)

    length = math.prod(x.shape[axis] for axis in axes)
    fits_in_chunk = length <= math.prod(x.chunksize)
    if not x.size:
        x = da.empty(x.shape, dtype=x.dtype, chunks=-1)
    elif fits_in_chunk and any(x.numblocks[axis] > 1 for axis in axes):
        whole = [-1 if axis in axes else "auto" for axis in range(x.ndim)]
        x = x.rechunk(whole, block_size_limit=math.prod(x.chunksize) * x.itemsize)
    chunks = tuple((1,) if axis in axes else sizes for axis, sizes in enumerate(x.chunks))
    weights = _as_chunked_weights(weights, x, axes)
    scales = _as_chunked_scales(scale, x.shape, axes, keepdims, chunks)

    # The fields travel together, along one more axis.
    dtype = np.float64 if "count" in stand_ins else np.result_type(*stand_ins.values())
    meta = np.empty((0,) * (x.ndim + 1), dtype)
    layout = {"new_axis": x.ndim, "chunks": (*chunks, (len(stand_ins),)), "meta": meta}
    if fits_in_chunk or not x.size:
        fit_block = functools.partial(_fit_block, request, axes)
        fields = da.map_blocks(fit_block, x, scales, weights, **layout)
    else:
        if request.search == "global":
            # This refuses a loss that is not convex, before anything is computed.
            advance_lane(pack_options(*request[:3]), request.wanted, length, None, [])
        steer = _Steering(request, x, weights, axes, meta.dtype)
        blocks = da.empty(tuple(map(sum, chunks)), chunks=chunks)
        fields = da.map_blocks(steer, blocks, scales, name=f"center-{uuid.uuid4().hex}", **layout)
        fields = _holding_persisted([x, weights], fields)
    index = tuple(0 if axis in axes and not keepdims else slice(None) for axis in range(x.ndim))
    return {
        name: fields[(*index, at)].astype(like.dtype)
        for at, (name, like) in enumerate(stand_ins.items())
    }


def _as_chunked_weights(weights: Any, x: Any, axes: Shape) -> Any:
    if weights is None:
        return None
    # Broadcasting would lose a mask.
    weights = da.ma.filled(weights, 0) if isinstance(weights, da.Array) else as_weights(weights)
    shape = weights_shape(weights.shape, x.shape, axes)
    if not x.size:
        return None
    chunks = [
        sizes if have == need else -1
        for sizes, have, need in zip(x.chunks, shape, x.shape, strict=True)
    ]
    weights = da.asanyarray(weights).reshape(shape).rechunk(chunks)
    return da.broadcast_to(weights, x.shape, x.chunks) if shape != x.shape else weights


def _as_chunked_scales(
    scale: Any, shape: Shape, axes: Shape, keepdims: bool, chunks: tuple[Shape, ...]
) -> Any:
    """The scales in the layout of the result, with the reduced axes kept. "mad" stays as it is."""
    shapes = [reduced_shape(shape, axes, keep) for keep in (keepdims, False)]
    is_lazy = isinstance(scale, da.Array)
    scales = as_scales(np.broadcast_to(1.0, scale.shape) if is_lazy else scale, shapes)
    if scales is None:
        return scale
    scales = da.broadcast_to(scale, scales.shape) if is_lazy else da.asarray(scales)
    return scales.reshape(reduced_shape(shape, axes, True)).rechunk(chunks)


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
    return result.map_blocks(_first, holds, meta=result._meta)


def _first(value: Any, *_: Any) -> Any:
    return value


def _scheduler_for_passes() -> str | None:
    """Steering tasks can fill a pool that the user has set, and would then wait on it for ever."""
    has_pool = config.get("pool", None) or isinstance(config.get("scheduler", None), Executor)
    return "synchronous" if has_pool else None


def _fit_block(
    request: Request, axes: Shape, x: Array, scale: Scale, weights: Array | None
) -> Array:
    found = fit_array(request, split_mask(x, "x"), axes, scale, weights, True)
    return np.stack(list(found.values()), axis=-1)


class _Steering:
    """The task for the lanes that run through one stack of chunks.

    The Rust solver asks for one pass after another, and each becomes a small computation of its
    own. A graph laid out in advance could not know how many passes the data needs, and would make
    Dask hold every chunk from the first pass to the last.
    """

    def __init__(
        self, request: Request, x: Any, weights: Any, axes: Shape, dtype: np.dtype[Any]
    ) -> None:
        self._request, self._axes, self._dtype = request, axes, dtype
        self._arrays = (x, weights)
        self._length = math.prod(x.shape[axis] for axis in axes)

    def __call__(self, block: Array, scale: Scale, block_id: Shape = ()) -> Array:
        index = tuple(
            slice(None) if axis in self._axes else block_id[axis] for axis in range(block.ndim)
        )
        x, weights = (
            None if array is None else array.blocks[index].to_delayed().ravel()
            for array in self._arrays
        )
        assert x is not None
        chunks = list(zip(x, itertools.repeat(None) if weights is None else weights, strict=False))
        checked = as_scales(scale, [block.shape])
        scales = [None] * block.size if checked is None else checked.astype(float).ravel().tolist()

        fits = {name: np.empty(block.size) for name in ESTIMATE}
        batch = max(1, int(_SUMMARY_BUDGET / (8 * self._length ** (2 / 3))))
        for first in range(0, block.size, batch):
            self._solve(chunks, scales, range(block.size)[first : first + batch], fits)
        warn_of_empty(int(np.sum(fits["count"] == 0)), "lane", stacklevel=1)
        wanted = np.stack([fits[name] for name in self._request.wanted], -1).astype(self._dtype)
        return wanted.reshape(*block.shape, wanted.shape[1])

    def _solve(
        self, chunks: list[tuple[Any, Any]], scales: list[Any], lanes: range, fits: dict[str, Array]
    ) -> None:
        options, wanted = pack_options(*self._request[:3]), self._request.wanted
        rounds: dict[int, list[tuple[bytes, ...]]] = {lane: [] for lane in lanes}
        while True:
            requests = []
            for lane in list(rounds):
                outcome = advance_lane(options, wanted, self._length, scales[lane], rounds[lane])
                if isinstance(outcome, bytes):
                    requests.append((lane, outcome))
                else:
                    for name, result in outcome.items():
                        fits[name][lane] = result
                    del rounds[lane]
            if not requests:
                return
            reply = functools.partial(_reply, self._request, self._axes, requests)
            task = delayed(reply, name=f"summarize-{uuid.uuid4().hex}")
            replies = compute(
                *(task(*chunk) for chunk in chunks), scheduler=_scheduler_for_passes()
            )
            for log, from_all_chunks in zip(
                rounds.values(), zip(*replies, strict=True), strict=True
            ):
                log.append(from_all_chunks)


def _reply(
    request: Request,
    axes: Shape,
    requests: list[tuple[int, bytes]],
    x: Array,
    weights: Array | None,
) -> list[bytes]:
    data = pack_data(split_mask(x, "x"), axes, weights, None)
    return reply_for_chunk(pack_options(*request[:3]), data, requests)
