"""Dates, durations and wide integers as floats that count ticks, and back.

A float has 53 bits and a time has 64, so the floats count from an origin near the samples. Where
the samples lie too far apart for one origin, a first fit finds each result its own.
"""

import datetime
import itertools
from typing import Any, NamedTuple

import numpy as np

from .._genhuber import series_step
from .arrays import Array, is_wide_integer
from .foreign import in_ticks, is_instance, is_missing

# Within so many ticks of the origin, a center's 4 ULP are a quarter of a tick.
_REACH = 2**49
# The largest float that an int64 holds.
_MOST_TICKS = 2.0**63 - 1024
_NOT_A_TIME = np.iinfo(np.int64).min


def as_times(array: Array, name: str) -> Array | None:
    """`array` as datetime64 or timedelta64, or None if it holds no times. Zoned times give UTC."""
    if array.dtype.kind in "mM":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    kinds = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
    if array.dtype.kind != "O" or not any(
        issubclass(kind, kinds) for kind in set(map(type, array.flat))
    ):
        return None
    items = array.ravel()
    present = [not (is_missing(item) or item != item) for item in items]
    items = items[np.array(present, bool)]
    if len({getattr(item, "tzinfo", None) is None for item in items}) > 1:
        raise TypeError(f"{name} mixes times that have a zone with values that have none")
    scalars = [_as_scalar(item, name) for item in items]
    if len(set(map(type, scalars))) > 1:
        raise TypeError(f"{name} mixes dates with durations")
    if len(dtypes := {scalar.dtype for scalar in scalars}) > 1:
        scalars = [in_ticks(scalar, dtypes, name) for scalar in scalars]
    found = np.array(scalars) if scalars else np.empty(0, "M8[us]")
    times = np.full(array.shape, "NaT", found.dtype)
    times[np.reshape(present, array.shape)] = found
    return times


def as_clock(array: Array, name: str) -> "Clock | None":
    """None unless `array` holds times, or whole numbers that floats would round."""
    if (times := as_times(array, name)) is not None:
        return Clock.of(times)
    missing = None
    if array.dtype.kind == "O":
        missing = np.fromiter(map(is_missing, array.flat), bool, array.size).reshape(array.shape)
        if not set(map(type, array[~missing])) <= {int, np.int64, np.uint64}:
            return None
        array = np.array(np.where(missing, 0, array).tolist())
    return Clock.of_integers(array, missing) if is_wide_integer(array) else None


def _as_scalar(item: Any, name: str) -> Any:
    if is_instance(item, "pandas", "Timestamp") or is_instance(item, "pandas", "Timedelta"):
        return item.to_numpy()
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(item, datetime.date | np.datetime64):
        return np.datetime64(item)
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return np.timedelta64(item)
    raise TypeError(f"{name} mixes times with {type(item).__name__}")


class Clock(NamedTuple):
    """Where the floats of some `times` count from: one tick, or one for each result."""

    times: Array
    origins: Any
    # Whether the floats have lost ticks.
    is_rough: bool
    # For whole numbers, the one that a tick of 0 stands for.
    base: int | None = None

    @classmethod
    def of(cls, times: Array) -> "Clock":
        ticks = times.view(np.int64)
        last = int(ticks.max(initial=_NOT_A_TIME))
        first = int(ticks.min(initial=last, where=ticks != _NOT_A_TIME))
        if last - first > 2 * _REACH:
            return cls(times, 0, True)
        return cls(times, (first + last) // 2, False)

    @classmethod
    def of_integers(cls, array: Array, missing: Array | None = None) -> "Clock":
        # One number has to make way for NaT. It is at the far end of the type from 0.
        base = 2**63 - 1 if array.dtype.kind == "u" else 0
        ticks = (
            (np.minimum(array, 2**64 - 2) - np.uint64(base)).view(np.int64)
            if base
            else np.maximum(array, _NOT_A_TIME + 1)
        )
        ticks = np.asarray(ticks if missing is None else np.where(missing, _NOT_A_TIME, ticks))
        return cls.of(ticks.view("m8[ns]"))._replace(base=base)

    def count_from(self, origins: Any) -> Array:
        """The ticks from `origins` to each time, and NaN for NaT."""
        ticks, counts = self.times.view(np.int64), np.empty(self.times.shape)
        if np.ndim(origins):
            # An outlier may be more than an int64 away, so the two halves are subtracted apart.
            np.multiply((ticks >> 32) - (origins >> 32), 2.0**32, out=counts)
            counts += (ticks & 0xFFFFFFFF) - (origins & 0xFFFFFFFF)
        else:
            np.subtract(ticks, origins, out=counts, dtype=np.int64)
        counts[ticks == _NOT_A_TIME] = np.nan
        return counts

    def location(self, counts: Array) -> Array:
        """The times that lie so many ticks after the origins."""
        origins = np.reshape(self.origins, counts.shape) if np.ndim(self.origins) else self.origins
        if self.base is not None:
            # The origin's lowest bits join the counts, so that only the last sum rounds.
            whole = np.add(
                origins, self.base, dtype=np.uint64 if self.base else np.int64, casting="unsafe"
            )
            return np.asarray((whole - whole % 2048) + (whole % 2048 + counts))
        ticks = np.where(np.isnan(counts), _NOT_A_TIME, np.add(whole_ticks(counts), origins))
        return ticks.view(self.times.dtype)

    def spread(self, counts: Array) -> Array:
        """The durations of so many ticks."""
        if self.base is not None:
            return counts
        is_finite, dtype = np.isfinite(counts), duration_type(self.times.dtype)
        if np.any(is_finite & (abs(counts) > _MOST_TICKS)):
            raise OverflowError(f"the spread of x is more than a {dtype} can hold")
        return np.where(is_finite, whole_ticks(counts), _NOT_A_TIME).view(dtype)

    def steps_between(self, edges: Array) -> Array:
        """For each time, the step of its series. Those lie between the `edges` of the last axis."""
        steps = np.empty(self.times.shape)
        for lane, (start, end) in itertools.product(
            np.ndindex(steps.shape[:-1]), itertools.pairwise(edges)
        ):
            ticks = np.unique(self.times[lane][start:end].view(np.int64))
            # Wide gaps are narrowed, so that floats can tell the others.
            gaps = np.diff(ticks[ticks != _NOT_A_TIME].view(np.uint64)).astype(float)
            places = np.cumsum(np.r_[0, gaps.clip(max=2 * gaps.min(initial=2.0**64))])
            steps[lane][start:end] = series_step(places)
        return steps

    def count_in(self, durations: Array | None, name: str) -> Array:
        """How many ticks each of `durations` has."""
        if durations is None or durations.dtype.kind != "m":
            raise TypeError(
                f"{name} must be a duration, such as np.timedelta64(5, 's'), since x holds times"
            )
        tick = duration_type(self.times.dtype)
        try:
            return np.asarray(durations / np.ones((), tick))
        except (TypeError, OverflowError) as error:
            raise ValueError(
                f"{name} is in {durations.dtype}, which does not convert to {tick}"
            ) from error


def duration_type(times: np.dtype[Any]) -> np.dtype[Any]:
    """The type of a difference between such `times`."""
    return np.dtype(times.str.replace("M8", "m8"))


def whole_ticks(counts: Array) -> Array:
    """The nearest int64, and 0 for NaN."""
    return np.asarray(np.rint(np.clip(np.nan_to_num(counts), -_MOST_TICKS, _MOST_TICKS)), np.int64)
