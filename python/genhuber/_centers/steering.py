"""Solves the lanes of a Dask array that are longer than a chunk, from inside one task."""

import functools
import itertools
import math
import uuid
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
from dask import config
from dask.base import compute
from dask.delayed import delayed

from .._genhuber import advance_lane, reply_for_chunk
from .._input.alerts import warn_of_shortfalls
from .._input.arrays import Array
from .._input.foreign import unwrap
from .._input.lanes import Shape, pack_data, reduced_shape
from .._input.samples import Samples, take_real_samples, take_samples
from .._input.times import Clock, as_times
from .._input.units import in_unit
from .fit import in_type_of
from .options import CENTER, ESTIMATE, Request

# A lane of n samples sends about 8·n^(2/3) numbers to the task that steers it. That task takes its
# lanes in batches of about this many numbers.
_SUMMARY_BUDGET = 2**25


def take_chunk(chunk: Any, unit: Any) -> Samples:
    """A chunk's samples, in the `unit` of the whole array."""
    # Among objects, times would come as a surprise: the type of the result is already set.
    x = (take_real_samples if chunk.dtype.kind == "O" else take_samples)(chunk, "x")
    return x if unit is None else x._replace(values=in_unit(x.values, x.unit, unit, "a chunk of x"))


def as_records(found: dict[str, Array], dtype: np.dtype[Any]) -> Array:
    """The fields in one array, so that they travel through the graph together."""
    records = np.empty(next(iter(found.values())).shape, dtype)
    for name in dtype.names or ():
        records[name] = found[name]
    return records


class _Lane(NamedTuple):
    """The stack of chunks that a lane runs through, its number there, and its result's place."""

    stack: Shape
    number: int
    place: Shape


class Steering:
    """The task that gives all the results.

    The Rust solver asks for one pass after another, and each becomes a small computation of its
    own. A graph laid out in advance could not know how many passes the data needs, and would make
    Dask hold every chunk from the first pass to the last. All lanes share each pass, so whatever
    their chunks have in common upstream is computed once for it.
    """

    def __init__(
        self, request: Request, x: Any, unit: Any, weights: Any, axes: Shape, dtype: np.dtype[Any]
    ) -> None:
        self._request, self._x, self._unit, self._weights = request, x, unit, weights
        self._axes, self._dtype = axes, dtype
        self._length = math.prod(x.shape[axis] for axis in axes)
        self._shape = reduced_shape(x.shape, axes, True)
        # Along each axis of the result, what each stack of chunks covers.
        self._spans = [
            [range(1)]
            if axis in axes
            else list(itertools.starmap(range, itertools.pairwise(np.cumsum([0, *sizes]))))
            for axis, sizes in enumerate(x.chunks)
        ]

    def __call__(self, _: Array, scales: Array | None) -> Array:
        wanted, kind = self._request.wanted, self._x.dtype.kind
        has_ticks = kind in "mM" or (kind in "iu" and self._x.itemsize == 8)
        found, shortfalls = self._fit(
            CENTER if kind in "mM" else (*wanted, *CENTER[:has_ticks]), scales, None
        )
        # The range of the ticks is not known, so a first fit tells whether floats have resolved
        # them.
        if has_ticks and (kind in "mM" or np.any(abs(found["center"]) > 2**49)):
            origins = found["center"]
            found, shortfalls = self._fit(wanted, scales, origins)
            found = in_type_of(_count_from(np.zeros(self._shape, self._x.dtype), origins), found)
        warn_of_shortfalls(shortfalls[0], shortfalls[1], "lane")
        return as_records(found, self._dtype)

    def _span(self, stack: Shape) -> list[range]:
        return [spans[at] for spans, at in zip(self._spans, stack, strict=True)]

    def _fit(
        self, wanted: tuple[str, ...], scales: Array | None, origins: Array | None
    ) -> tuple[dict[str, Array], list[int]]:
        shortfalls = np.zeros(2, int)
        found = {name: np.empty(self._shape) for name in ESTIMATE}
        lanes = [
            _Lane(stack, number, place)
            for stack in np.ndindex(*map(len, self._spans))
            for number, place in enumerate(itertools.product(*self._span(stack)))
        ]
        arrays = (self._x, self._weights)
        chunks = [None if array is None else array.to_delayed() for array in arrays]
        batch = max(1, int(_SUMMARY_BUDGET / (8 * self._length ** (2 / 3))))
        for first in range(0, len(lanes), batch):
            rounds: dict[_Lane, list[Any]] = {lane: [] for lane in lanes[first : first + batch]}
            while rounds:
                requests = {}
                for lane in list(rounds):
                    scale = None if scales is None else float(scales[lane.place])
                    outcome = advance_lane(self._request, wanted, self._length, scale, rounds[lane])
                    if isinstance(outcome, bytes):
                        requests[lane] = outcome
                    else:
                        shortfalls += outcome.pop("shortfalls")
                        for name, result in outcome.items():
                            found[name][lane.place] = result
                        del rounds[lane]
                for lane, replies in self._run_pass(chunks, requests, origins).items():
                    rounds[lane].append(replies)
        found["divisor"] = found["scale"]
        return {name: found[name] for name in wanted}, shortfalls.tolist()

    def _run_pass(
        self, chunks: list[Any], requests: dict[_Lane, bytes], origins: Array | None
    ) -> dict[_Lane, tuple[bytes, ...]]:
        """The replies of each lane's chunks to its request."""
        x, weights = chunks
        stacks = [list(lanes) for _, lanes in itertools.groupby(requests, lambda lane: lane.stack)]
        tasks = []
        for lanes in stacks:
            stack = lanes[0].stack
            asked = [(lane.number, requests[lane]) for lane in lanes]
            part = None if origins is None else origins[np.ix_(*self._span(stack))]
            reply = functools.partial(_reply, self._request, self._unit, self._axes, asked, part)
            task = delayed(reply, name=f"summarize-{uuid.uuid4().hex}")
            at = tuple(slice(None) if axis in self._axes else n for axis, n in enumerate(stack))
            its_weights = itertools.repeat(None) if weights is None else weights[at].ravel()
            tasks.append(list(map(task, x[at].ravel(), its_weights)))
        replies = compute(*tasks, scheduler=_scheduler_for_passes())
        return {
            lane: from_all_chunks
            for lanes, by_chunk in zip(stacks, replies, strict=True)
            for lane, from_all_chunks in zip(lanes, zip(*by_chunk, strict=True), strict=True)
        }


def _scheduler_for_passes() -> str | None:
    """Steering tasks can fill a pool that the user has set, and would then wait on it for ever."""
    has_pool = config.get("pool", None) or isinstance(config.get("scheduler", None), Executor)
    return "synchronous" if has_pool else None


def _reply(
    request: Request,
    unit: Any,
    axes: Shape,
    requests: list[tuple[int, bytes]],
    origins: Array | None,
    chunk: Array,
    weights: Array | None,
) -> list[bytes]:
    x = take_chunk(chunk, unit) if chunk.dtype.kind not in "iu" else take_real_samples(chunk, "x")
    if chunk.dtype.kind in "mM" or origins is not None:
        x = _count_from(chunk, np.zeros(()) if origins is None else origins)
    return reply_for_chunk(request, pack_data(x, axes, weights, None), requests)


def _count_from(chunk: Array, origins: Array) -> Samples:
    """Ticks that count from the same `origins` in every chunk."""
    values, mask, _ = unwrap(chunk, "x")
    times = as_times(values, "x")
    clock = Clock.of_integers(values) if times is None else Clock.of(times)
    return Samples(values, mask, None, clock).recentered(origins - (clock.base or 0))
