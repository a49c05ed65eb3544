"""Takes a function's samples in, and gives its results back in their terms.

A function of samples goes like this:

    samples = take_samples(x, "x")
    scales = samples.take_spread(scale, "scale")
    if samples.is_rough:
        samples = samples.recentered(first_centers)
    return samples.location(centers), samples.spread(mads), z_scores
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .arrays import (
    Array,
    as_numbers,
    as_real,
    filled,
    is_plain,
    is_wide_integer,
    open_objects,
    take_numbers,
)
from .foreign import Contents, Mask, in_ticks, is_container, unwrap
from .times import Clock, as_clock, as_times, whole_ticks
from .units import in_unit


class Samples(NamedTuple):
    """Numbers for the kernels, where they are masked, and what they measure."""

    values: Array
    mask: Mask | None = None
    unit: Any = None
    clock: Clock | None = None
    # The arrays that a stack consists of. Its `values` then only stand in for its shape and type.
    frames: list[Array] | None = None
    # A labelled container's own median does not.
    warns_if_empty: bool = True

    def take_spread(self, value: Any, name: str) -> Array:
        """An argument that is a distance between samples, such as a scale, in their terms."""
        if self.clock is None or self.clock.base is not None:
            values, mask, unit = take_numbers(value, name)
            values = in_unit(values, unit, self.unit, name, is_difference=True)
        else:
            values, mask, _ = open_objects(unwrap(value, name), name)
            values = self.clock.count_in(as_times(values, name), name)
        return filled(values, mask)

    def take_real(self, value: Any, name: str, *, is_difference: bool) -> float:
        """An argument that is one number, or one quantity."""
        values, _, unit = unwrap(value, name)
        if unit is not None:
            value = in_unit(values, unit, self.unit, name, is_difference=is_difference)[()]
        return as_real(value, name)

    def location(self, found: Array) -> Array:
        """A result that lies among the samples, such as a center, in their type."""
        return found if self.clock is None else self.clock.location(found)

    def spread(self, found: Array) -> Array:
        """A result that is a distance, such as a MAD, in the samples' type."""
        return found if self.clock is None else self.clock.spread(found)

    @property
    def is_rough(self) -> bool:
        """Whether these are times that the floats do not resolve, until they are `recentered`."""
        return self.clock is not None and self.clock.is_rough

    def recentered(
        self, centers: Array, expand: Callable[[Array], Array] = np.asarray
    ) -> "Samples":
        """Counts each time from the center that a first fit gave its lane.

        `centers` has an entry for each result. `expand` makes such an array broadcast to the
        samples, if it does not as it is.
        """
        assert self.clock is not None
        clock = self.clock._replace(origins=whole_ticks(centers), is_rough=False)
        return self._replace(values=clock.count_from(expand(clock.origins)), clock=clock)

    def counted_like(self, other: "Samples") -> "Samples":
        """From the origins of `other`, whose ticks are the same."""
        assert self.clock is not None
        assert other.clock is not None
        origins = other.clock.origins
        origins = origins.ravel()[0] if np.size(origins) == 1 and np.ndim(origins) else origins
        clock = self.clock._replace(origins=origins, is_rough=False)
        return self._replace(
            values=clock.count_from(np.broadcast_to(origins, clock.times.shape)), clock=clock
        )


def take_samples(value: ArrayLike, name: str) -> Samples:
    """Converts real numbers, quantities, dates or durations."""
    if is_plain(value) and (value.dtype.kind == "f" or not is_wide_integer(value)):
        return Samples(value)
    contents = open_objects(unwrap(value, name), name)
    clock, warns = as_clock(contents.values, name), not is_container(value)
    if clock is None:
        return Samples(*as_numbers(contents, name), warns_if_empty=warns)
    return Samples(
        clock.count_from(clock.origins), contents.mask, contents.unit, clock, None, warns
    )


def take_stack(value: Any, name: str) -> Samples:
    """As `take_samples`, to reduce the first axis. A list of large arrays is read where it lies."""
    if not (type(value) in (list, tuple) and set(map(type, value)) <= {np.ndarray, np.memmap}):
        return take_samples(value, name)
    frames = [np.asarray(frame) for frame in value]
    if (
        len({(frame.shape, frame.dtype) for frame in frames}) != 1
        or frames[0].size < 2**12
        or frames[0].dtype.kind not in "iuf"
    ):
        return take_samples(value, name)
    frames = [as_numbers(Contents(frame), name).values for frame in frames]
    if any(map(is_wide_integer, frames)):
        return take_samples(value, name)
    return Samples(np.broadcast_to(frames[0], (len(frames), *frames[0].shape)), frames=frames)


def take_both(x: ArrayLike, y: ArrayLike) -> tuple[Samples, Samples]:
    """Two samples in one unit. Ticks count from one origin, unless they are rough."""
    first, second = take_samples(x, "x"), take_samples(y, "y")
    if first.clock is None and second.clock is None:
        return first, second._replace(values=in_unit(second.values, second.unit, first.unit, "y"))
    arms = [open_objects(unwrap(value, name), name).values for value, name in ((x, "x"), (y, "y"))]
    times = [as_times(arm, name) for arm, name in zip(arms, "xy", strict=True)]
    if times[0] is not None and times[1] is not None and times[0].dtype.kind == times[1].dtype.kind:
        arms = [in_ticks(each, {times[0].dtype, times[1].dtype}, "x - y") for each in times]
    elif times[0] is not None or times[1] is not None:
        raise TypeError("x and y must both hold numbers, or both dates, or both durations")
    both = take_samples(np.concatenate([arm.ravel() for arm in arms]), "x")

    def part(arm: Samples, at: slice) -> Samples:
        shape, clock = arm.values.shape, both.clock
        clock = clock and clock._replace(times=clock.times[at].reshape(shape))
        return arm._replace(values=both.values[at].reshape(shape), clock=clock)

    return part(first, slice(arms[0].size)), part(second, slice(arms[0].size, None))


def take_real_samples(value: ArrayLike, name: str) -> Samples:
    """As `take_samples`, for a function that has no meaning for times."""
    return Samples(*take_numbers(value, name))
