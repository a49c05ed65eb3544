"""The center as a layer: what both libraries check, and the two calls that they make on the host.

On the host every operand has as many dimensions as the samples, and the axes count from the end.
So a batch of calls is one call with a dimension more.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._centers.axes import center
from .._centers.options import CENTER, NanPolicy, Search, WeightKind, request_for
from .._genhuber import differentiate_lanes
from .._input.alerts import warn_of_shortfalls
from .._input.arrays import Array
from .._input.lanes import (
    Axis,
    Shape,
    as_axes,
    as_scales,
    from_lanes,
    pack_data,
    reduced_shape,
    scale_shape,
    weights_shape,
)
from .._input.samples import take_samples
from .._losses.base import ResidualLoss
from .formula import Namespace, Tensor

NO_SECOND_DERIVATIVE = "center has a first derivative, and no second"


class Solver(NamedTuple):
    """All of a call but its arrays."""

    loss: ResidualLoss
    axes: Shape
    nan_policy: NanPolicy
    search: Search
    weight_kind: WeightKind
    rule: Any

    def centers(self, x: Array, weights: Array | None, scale: Array | None) -> Array:
        found = center(
            x,
            self.loss,
            axis=self.axes,
            scale=self.rule if scale is None else scale,
            weight_kind=self.weight_kind,
            weights=weights,
            nan_policy=self.nan_policy,
            keepdims=True,
            search=self.search,
        )
        return np.asarray(found)

    def partials(
        self, by_weight: bool, x: Array, weights: Array | None, scale: Array | None
    ) -> list[Array]:
        """The centers, then their derivatives in the samples, the scale and, if asked, weights."""
        samples, axes = take_samples(x, "x"), as_axes(self.axes, x.ndim)
        kept = reduced_shape(x.shape, axes, True)
        scales = as_scales("mad" if scale is None else scale, [kept], samples)
        lanes, length = math.prod(kept), math.prod(x.shape[axis] for axis in axes)
        # The order that needs no copy below, where the lanes run through the first or last axes.
        order: Any = "C" if x.ndim - 1 in axes else "F"
        columns = {"center": 1, "by_sample": length, "by_scale": 1}
        columns |= {"by_weight": length} if by_weight else {}
        out = {name: np.empty((lanes, count), x.dtype, order) for name, count in columns.items()}
        request = request_for(
            CENTER, self.loss, self.rule, self.nan_policy, self.search, self.weight_kind
        )
        shortfalls, within = differentiate_lanes(
            request, pack_data(samples, axes, weights, scales), **out
        )
        warn_of_shortfalls(*shortfalls, "lane")
        pairs = zip(out.values(), partial_shapes(x.shape, axes, by_weight), strict=True)
        return [np.asarray(from_lanes(*pair, within), order="C") for pair in pairs]


def partial_shapes(shape: Shape, axes: Axis, by_weight: bool) -> list[Shape]:
    """The shapes of the results of `Solver.partials`."""
    kept = reduced_shape(shape, as_axes(axes, len(shape)), True)
    return [kept, shape, kept, shape][: 4 if by_weight else 3]


class Layout(NamedTuple):
    """The operands of a call as the host takes them, and the shape that the user asked for."""

    axes: Shape
    weights: Tensor | None
    scale: Tensor | None
    shape: Shape


def check_options(
    loss: ResidualLoss,
    scale: object,
    nan_policy: NanPolicy,
    search: Search,
    weight_kind: WeightKind,
) -> str:
    """Raises what the host would, while the error can still reach the caller as it is.

    Returns the name of the scale.
    """
    plain = scale if isinstance(scale, str | int | float) else 1.0
    if isinstance(plain, str) and plain not in ("auto", "mad"):
        raise ValueError(f"scale must be 'auto', 'mad' or positive in a layer, not {scale!r}")
    center([0.0], loss, scale=plain, nan_policy=nan_policy, search=search, weight_kind=weight_kind)
    return plain if isinstance(plain, str) else "mad"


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
