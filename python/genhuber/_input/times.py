"""Dates and durations as floats that count ticks, and back.

A float has 53 bits and a time has 64, so the floats count from an origin near the samples. Where
the samples lie too far apart for one origin, a first fit finds each result its own.
"""

import datetime
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .foreign import is_instance, is_missing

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
    found = np.array(scalars) if scalars else np.empty(0, "M8[us]")
    times = np.full(array.shape, "NaT", found.dtype)
    times[np.reshape(present, array.shape)] = found
    return times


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

    @classmethod
    def of(cls, times: Array) -> "Clock":
        ticks = times.view(np.int64)
        last = int(ticks.max(initial=_NOT_A_TIME))
        first = int(ticks.min(initial=last, where=ticks != _NOT_A_TIME))
        if last - first > 2 * _REACH:
            return cls(times, 0, True)
        return cls(times, (first + last) // 2, False)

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
        ticks = np.where(np.isnan(counts), _NOT_A_TIME, np.add(whole_ticks(counts), origins))
        return ticks.view(self.times.dtype)

    def spread(self, counts: Array) -> Array:
        """The durations of so many ticks."""
        is_finite, dtype = np.isfinite(counts), duration_type(self.times.dtype)
        if np.any(is_finite & (counts > _MOST_TICKS)):
            raise OverflowError(f"the spread of x is more than a {dtype} can hold")
        return np.where(is_finite, whole_ticks(counts), _NOT_A_TIME).view(dtype)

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
