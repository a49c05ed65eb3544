"""The center as a layer: what both libraries check, and the two calls that they make on the host.

On the host every operand has as many dimensions as the samples, and the axes count from the end.
So a batch of calls is one call with a dimension more.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from .._centers.axes import center
from .._centers.options import NanPolicy, Search
from .._config import get_num_threads
from .._input.arrays import Array
from .._input.lanes import Axis, Shape, as_axes, reduced_shape, scale_shape, weights_shape
from .._losses.base import ResidualLoss
from .formula import Namespace, Tensor
from .implicit import Lanes, differentiate

# The samples in one task of `partials`. Fewer would wait for the GIL, and more leave the cache.
_BLOCK = 1 << 18
NO_SECOND_DERIVATIVE = "center has a first derivative, and no second"


class Solver(NamedTuple):
    """All of a call but its arrays."""

    loss: ResidualLoss
    axes: Shape
    nan_policy: NanPolicy
    search: Search

    def centers(self, x: Array, weights: Array | None, scale: Array | None) -> Array:
        found = center(
            x,
            self.loss,
            axis=self.axes,
            scale="mad" if scale is None else scale,
            weights=weights,
            nan_policy=self.nan_policy,
            keepdims=True,
            search=self.search,
        )
        return np.asarray(found)

    def partials(
        self, by_weight: bool, x: Array, weights: Array | None, scale: Array | None, centers: Array
    ) -> list[Array]:
        """Each center's derivatives in its samples, in its scale and, if asked, in its weights."""
        front = range(len(self.axes))
        length = math.prod(x.shape[axis] for axis in self.axes)

        def as_columns(array: Array, rows: int) -> Array:
            return np.moveaxis(array, self.axes, front).reshape(rows, centers.size)

        def from_columns(columns: Array, like: Array) -> Array:
            moved = columns.reshape(np.moveaxis(like, self.axes, front).shape)
            return np.asarray(np.moveaxis(moved, front, self.axes), order="C")

        lanes = Lanes(
            as_columns(x, length),
            None if weights is None else as_columns(weights, length),
            None if scale is None else as_columns(scale, 1)[0],
            as_columns(centers, 1)[0],
        )
        like = [x, centers, x][: 3 if by_weight else 2]
        results = [np.empty_like(lanes.x), np.empty((1, centers.size), x.dtype)]
        results += [np.empty_like(lanes.x)] if by_weight else []

        def fill(start: int) -> None:
            columns = slice(start, start + width)
            found = differentiate(lanes.select(columns), self.loss, self.search, by_weight)
            for result, part in zip(results, found, strict=True):
                result[:, columns] = part

        width = max(1, _BLOCK // max(1, length))
        starts = range(0, centers.size, width)
        if len(starts) == 1:
            fill(0)
        else:
            with ThreadPoolExecutor(get_num_threads()) as pool:
                list(pool.map(fill, starts))
        return [from_columns(*pair) for pair in zip(results, like, strict=True)]


class Layout(NamedTuple):
    """The operands of a call as the host takes them, and the shape that the user asked for."""

    axes: Shape
    weights: Tensor | None
    scale: Tensor | None
    shape: Shape


def check_options(loss: ResidualLoss, scale: object, nan_policy: NanPolicy, search: Search) -> None:
    """Raises what the host would, while the error can still reach the caller as it is."""
    plain_scale = scale if isinstance(scale, str | int | float) else 1.0
    center([0.0], loss, scale=plain_scale, nan_policy=nan_policy, search=search)


def lay_out(
    xp: Namespace,
    x: Tensor,
    weights: Tensor | None,
    scale: Tensor | None,
    axis: Axis,
    keepdims: bool,
) -> Layout:
    shape, axes = tuple(x.shape), as_axes(axis, x.ndim)
    wanted, kept = reduced_shape(shape, axes, keepdims), reduced_shape(shape, axes, True)
    if weights is not None:
        spread = weights.reshape(weights_shape(tuple(weights.shape), shape, axes))
        weights = xp.broadcast_to(spread, shape)
    if scale is not None:
        target = scale_shape(tuple(scale.shape), [wanted, reduced_shape(shape, axes, False)])
        scale = xp.broadcast_to(scale, target).reshape(kept)
    return Layout(tuple(each - x.ndim for each in sorted(axes)), weights, scale, wanted)
