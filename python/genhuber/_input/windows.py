"""Checks what defines a moving window, and arranges arrays for Rust to roll along."""

import datetime
import math
import numbers
import re
import sys
from fractions import Fraction
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import sort_by_group, window_bounds
from .arrays import Array, as_count, as_numbers, filled, open_objects
from .codes import Labels, number_groups
from .foreign import is_instance, unwrap
from .lanes import Axis, Shape, as_axes
from .samples import Samples
from .times import as_times, duration_type

Span: TypeAlias = float | np.number[Any] | np.timedelta64 | datetime.timedelta
WindowSize: TypeAlias = Span | str | tuple[int, ...]

_MISSING = np.iinfo(np.int64).min
_MOST_TICKS = 2**64 - 1
# The units of a fixed duration in pandas and polars, in nanoseconds.
_UNITS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9}
_UNITS |= {"m": _UNITS["min"], "h": 3600 * 10**9, "d": 86400 * 10**9, "w": 604800 * 10**9}
_UNITS |= {"D": _UNITS["d"], "W": _UNITS["w"]}
_TERM = re.compile(r"\s*(\d+\.?\d*|\.\d+)?\s*([^\d\s.]+)\s*")


class Windows(NamedTuple):
    """The windows of an array. Rust takes them along its last axes, with the groups in order."""

    axes: Shape
    # So many rows, or the times and a span of them, or each axis's length and that of a box.
    span: int | tuple[Array, float] | list[tuple[int, int]]
    min_count: int
    centered: bool
    # Where each group starts and the last one ends, in the `order` of the positions.
    edges: Array
    order: Array | None = None
    # The last so many positions have no group.
    dropped: int = 0

    @property
    def packed(self) -> Any:
        return self.span, self.min_count, self.centered, self.edges, self.order

    def bounds(self) -> Array:
        """Where each window starts and ends, in the `order` of the positions."""
        bounds = np.empty((self.edges[-1], 2), np.uintp)
        window_bounds(self.packed, bounds)
        return bounds.view(np.intp)

    def arrange(self, array: Array) -> Array:
        last = tuple(range(array.ndim - len(self.axes), array.ndim))
        array = array if self.axes == last else np.moveaxis(array, self.axes, last)
        return array if self.order is None else array.take(self.order.view(np.intp), -1)

    def restore(self, array: Array) -> Array:
        if self.order is not None:
            array, arranged = np.empty_like(array), array
            # NumPy has a fast path for this index, and none for one after an ellipsis.
            array.T[self.order.view(np.intp)] = arranged.T
        last = tuple(range(array.ndim - len(self.axes), array.ndim))
        return array if self.axes == last else np.moveaxis(array, last, self.axes)


class WindowRequest(NamedTuple):
    """The arguments of a rolling function that define its windows."""

    window: WindowSize
    axis: Axis
    times: ArrayLike | None
    by: Labels | None
    min_count: int | None
    centered: bool

    def settle(self, shape: Shape) -> Windows:
        """The windows of an array of this `shape`."""
        window, axis, times, by, min_count, centered = self
        axes, centered = window_axes(window, axis, len(shape)), bool(centered)
        span: Any
        if isinstance(window, tuple):
            if times is not None or by is not None:
                raise ValueError("window must not be a box where there is a times or a by")
            span = [
                (shape[axis], as_count(side, "window", least=1))
                for axis, side in zip(axes, window, strict=True)
            ]
            full = min(math.prod(side for _, side in span), sys.maxsize)
        elif times is not None:
            span, full = _span_of_time(window, times, shape[axes[0]], centered), 1
        elif is_duration(window):
            raise TypeError("window is a duration, so pass times=, or give x an index of dates")
        else:
            span = full = as_count(window, "window", least=1)
        min_count = full if min_count is None else as_count(min_count, "min_count", least=0)
        if isinstance(window, tuple) and min_count > full:
            raise ValueError(f"min_count must be at most the window, {full}, not {min_count}")
        length = math.prod([shape[axis] for axis in axes])
        if by is None:
            return Windows(axes, span, min_count, centered, np.array([0, length], np.uintp))
        order = np.empty(length, np.uintp)
        starts = sort_by_group(number_groups(by, length, "by", only_present=False).packed, order)
        edges = np.concatenate([np.unique(starts[:-1]), np.arange(starts[-2] + 1, length + 1)])
        span = span if times is None else (span[0][order.view(np.intp)], span[1])
        return Windows(
            axes, span, min_count, centered, edges.astype(np.uintp), order, length - int(starts[-2])
        )


def is_duration(window: object) -> bool:
    return isinstance(window, str | np.timedelta64 | datetime.timedelta)


def window_axes(window: object, axis: Axis, ndim: int) -> Shape:
    """The axes that windows move along, counted from the front."""
    if not isinstance(window, tuple):
        if not (axis is None or type(axis) is int or isinstance(axis, SupportsIndex)):
            raise TypeError(f"axis must be an int, not {axis!r}")
        return as_axes(-1 if axis is None else axis, ndim)
    axes = as_axes(range(-len(window), 0) if axis is None else axis, ndim)
    if len(axes) != len(window) or not axes:
        raise ValueError(f"window must have a side for each axis, but is {window} for {axes}")
    return axes


def _span_of_time(window: Any, times: Any, length: int, centered: bool) -> tuple[Array, float]:
    contents = open_objects(unwrap(times, "times"), "times")
    if contents.values.shape != (length,):
        raise ValueError(f"times must have shape ({length},), not {contents.values.shape}")
    if (values := as_times(contents.values, "times")) is not None:
        ticks, span = values.view(np.int64), _count_ticks(window, duration_type(values.dtype))
    else:
        values, _, unit = as_numbers(contents, "times")
        if is_duration(window):
            raise TypeError(f"window must be a number, since times holds numbers, not {window!r}")
        real = Samples(values, unit=unit).take_real(window, "window", is_difference=True)
        if not 0 < real < math.inf:
            raise ValueError(f"window must be positive and finite, not {window!r}")
        if values.dtype.kind not in "iu" or values.max(initial=0) > -1 - _MISSING:
            return np.ascontiguousarray(filled(values, contents.mask), np.float64), real
        span = Fraction(int(window) if isinstance(window, numbers.Integral) else real)
        ticks = values.astype(np.int64, copy=False)
    if contents.mask is not None:
        ticks = np.where(contents.mask, _MISSING, ticks)
    # A span that ends between two ticks holds the same samples as this whole one.
    whole = span // 2 * 2 + 1 if centered and span.denominator > 1 else math.ceil(span)
    return np.require(ticks, requirements=["C", "A"]), min(whole, _MOST_TICKS)


def _parse_duration(text: str) -> np.timedelta64:
    terms = _TERM.findall(text)
    if not terms or _TERM.sub("", text) or any(unit not in _UNITS for _, unit in terms):
        raise ValueError(
            f"window must be a fixed duration, such as '24h' or '1h30m', not {text!r}. "
            "The units are ns, us, ms, s, min, h, d and w"
        )
    total = round(sum(Fraction(count or 1) * _UNITS[unit] for count, unit in terms))
    return np.timedelta64(total, "ns") if total % 10**9 else np.timedelta64(total // 10**9, "s")


def _count_ticks(window: Any, tick: np.dtype[Any]) -> Fraction:
    """Exactly how many of the times' ticks the window spans."""
    if isinstance(window, str):
        window = _parse_duration(window)
    if is_instance(window, "pandas", "Timedelta"):
        window = window.to_numpy()
    if not isinstance(window, np.timedelta64 | datetime.timedelta):
        raise TypeError(
            "window must be a duration, such as '2h', since times holds dates or "
            f"durations, not {window!r}"
        )
    span = np.timedelta64(window)
    if (count := int(span.view(np.int64))) <= 0:
        raise ValueError(f"window must be positive, not {window!r}")
    try:
        finer = np.promote_types(span.dtype, tick)
    except (TypeError, OverflowError) as error:
        raise ValueError(f"window is in {span.dtype}, which does not convert to {tick}") from error
    ours, theirs = (np.ones((), each).astype(finer).view(np.int64) for each in (span.dtype, tick))
    return Fraction(count * int(ours), int(theirs))
