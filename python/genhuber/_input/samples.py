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

from .arrays import Array, as_numbers, as_real, filled, is_plain, open_objects, take_numbers
from .foreign import Mask, unwrap
from .times import Clock, as_times, whole_ticks
from .units import in_unit


class Samples(NamedTuple):
    """Numbers for the kernels, where they are masked, and what they measure."""

    values: Array
    mask: Mask | None = None
    unit: Any = None
    clock: Clock | None = None

    def take_spread(self, value: Any, name: str) -> Array:
        """An argument that is a distance between samples, such as a scale, in their terms."""
        if self.clock is None:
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
        clock = Clock(self.clock.times, whole_ticks(centers), False)
        return Samples(clock.count_from(expand(clock.origins)), self.mask, None, clock)


def take_samples(value: ArrayLike, name: str) -> Samples:
    """Converts real numbers, quantities, dates or durations."""
    if is_plain(value):
        return Samples(value)
    contents = open_objects(unwrap(value, name), name)
    times = as_times(contents.values, name)
    if times is None:
        return Samples(*as_numbers(contents, name))
    clock = Clock.of(times)
    return Samples(clock.count_from(clock.origins), contents.mask, None, clock)


def take_real_samples(value: ArrayLike, name: str) -> Samples:
    """As `take_samples`, for a function that has no meaning for times."""
    return Samples(*take_numbers(value, name))
