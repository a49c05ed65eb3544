"""Checks the axes, weights and scales that cut an array into lanes, and packs them for Rust."""

import datetime
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from .arrays import Array, as_weights, without
from .samples import Samples

Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Scale: TypeAlias = (
    Literal["auto", "mad", "qn", "sn", "joint", "adaptive"] | ArrayLike | datetime.timedelta
)
Shape: TypeAlias = tuple[int, ...]
Data: TypeAlias = tuple[
    Array | list[Array], Sequence[int], tuple[Array, Array] | None, Array | None
]


def as_axes(axis: Axis, ndim: int) -> Shape:
    """The distinct, non-negative axes that `axis` names."""
    if axis is None:
        return (0,) if ndim == 1 else tuple(range(ndim))
    try:
        return normalize_axis_tuple(axis, ndim)  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"axis must be None, an int or a tuple of ints, not {axis!r}") from None


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    if len(axes) == len(shape) and not keepdims:
        return ()
    if keepdims:
        return tuple([1 if axis in axes else length for axis, length in enumerate(shape)])
    return tuple([length for axis, length in enumerate(shape) if axis not in axes])


def broadcasts(given: Shape, shape: Shape) -> bool:
    """Whether `given` has each axis of `shape`, at that length or at 1."""
    return len(given) == len(shape) and all(
        have in (1, need) for have, need in zip(given, shape, strict=True)
    )


def broadcasts_to(given: Shape, shape: Shape) -> bool:
    """As `broadcasts`, where `given` may also lack leading axes."""
    return broadcasts((1,) * (len(shape) - len(given)) + given, shape)


def weights_shape(given: Shape, shape: Shape, axes: Shape, name: str = "weights") -> Shape:
    """The shape in which weights of the `given` shape broadcast to the samples."""
    if given == shape or broadcasts(given, shape):
        return given
    if len(axes) == 1 and given == (shape[axes[0]],):
        return tuple(length if axis in axes else 1 for axis, length in enumerate(shape))
    along = f" or ({shape[axes[0]]},)" if len(axes) == 1 < len(shape) else ""
    stretched = ". An axis may also have length 1" if len(shape) > 1 else ""
    raise ValueError(f"{name} must have shape {shape}{along}, not {given}{stretched}")


def as_scales(scale: Scale, shapes: Sequence[Shape], x: Samples) -> Array | None:
    """`None` for a scale by name, or else `scale` in the terms of `x`, broadcast to a shape."""
    if isinstance(scale, str):
        return None
    scales = x.take_spread(scale, "scale")
    if not scales.ndim and not 0 < scales.item() < np.inf:
        raise ValueError(f"scale must be positive and finite, not {scale!r}")
    return broadcast_scales(scales, shapes)


def as_min_scale(min_scale: Any, x: Samples) -> float:
    """A floor for the scale, in the terms of `x`. A plain 0 suits times too."""
    if type(min_scale) in (int, float) and (x.clock is None or min_scale == 0):
        return float(min_scale)
    if (floor := x.take_spread(min_scale, "min_scale")).ndim:
        raise ValueError(f"min_scale must be one number, not an array of shape {floor.shape}")
    return float(floor)


def broadcast_scales(scales: Array, shapes: Sequence[Shape]) -> Array:
    """`scales`, broadcast to the first of `shapes` that they fit."""
    shape = scale_shape(scales.shape, shapes)
    return scales if scales.shape == shape else np.broadcast_to(scales, shape)


def scale_shape(given: Shape, shapes: Sequence[Shape]) -> Shape:
    """The first of `shapes` that scales of the `given` shape broadcast to."""
    for shape in shapes:
        if not given or broadcasts_to(given, shape):
            return shape
    raise ValueError(f"scale must broadcast to the result's shape {shapes[0]}, not {given}")


def pack_data(
    x: Samples, axes: Shape, weights: ArrayLike | None, scales: Array | None, name: str = "weights"
) -> Data:
    """A masked sample becomes one of weight 0."""
    values, mask = x.values, x.mask
    if weights is None:
        return (
            x.frames or values,
            axes,
            None if mask is None else (without(mask, None),) * 2,
            scales,
        )
    given: Any = as_weights(weights, name)
    spread = given.reshape(weights_shape(given.shape, values.shape, axes, name))
    if mask is not None:
        spread = without(mask, spread)
    if spread.shape != values.shape:
        spread = np.broadcast_to(spread, values.shape)
    return x.frames or values, axes, (given, spread), scales


def from_lanes(results: Array, shape: Shape, within: list[int]) -> Array:
    """Gives its `shape` to what was written lane by lane, each along the axes `within` in turn."""
    order = [axis for axis in range(len(shape)) if axis not in within] + within
    return results.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
