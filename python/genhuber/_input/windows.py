"""Checks what defines a moving window, and packs it for Rust."""

import datetime
import math
import numbers
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_count, as_numbers, filled, open_objects
from .foreign import is_instance, unwrap
from .samples import Samples
from .times import as_times, duration_type

Span: TypeAlias = float | np.number[Any] | np.timedelta64 | datetime.timedelta
# So many rows, or else the times and a span of them. Then the least count, and `centered`.
WindowSpec: TypeAlias = tuple[int | tuple[Array, float], int, bool]

_MISSING = np.iinfo(np.int64).min
_MOST_TICKS = 2**64 - 1


def pack_window(
    window: Span, times: ArrayLike | None, length: int, min_count: int | None, centered: bool
) -> WindowSpec:
    """The windows along an axis of this `length`."""
    centered = bool(centered)
    if min_count is not None:
        min_count = as_count(min_count, "min_count", least=0)
    if times is not None:
        span = _span_of_time(window, times, length, centered)
        return span, 1 if min_count is None else min_count, centered
    if isinstance(window, np.timedelta64 | datetime.timedelta):
        raise TypeError("window must be a number of rows. For a duration, pass times=")
    rows = as_count(window, "window", least=1)
    return rows, rows if min_count is None else min_count, centered


def _span_of_time(window: Span, times: Any, length: int, centered: bool) -> tuple[Array, float]:
    contents = open_objects(unwrap(times, "times"), "times")
    if contents.values.shape != (length,):
        raise ValueError(f"times must have shape ({length},), not {contents.values.shape}")
    if (values := as_times(contents.values, "times")) is not None:
        ticks, span = values.view(np.int64), _count_ticks(window, duration_type(values.dtype))
    else:
        values, _, unit = as_numbers(contents, "times")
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


def _count_ticks(window: Span, tick: np.dtype[Any]) -> Fraction:
    """Exactly how many of the times' ticks the window spans."""
    if is_instance(window, "pandas", "Timedelta"):
        window = window.to_numpy()  # type: ignore[union-attr]
    if not isinstance(window, np.timedelta64 | datetime.timedelta):
        raise TypeError(
            "window must be a duration, such as np.timedelta64(2, 'h'), since times holds dates or "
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
