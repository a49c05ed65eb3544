"""Checks the axes, weights and scales that cut an array into lanes, and packs them for Rust."""

import operator
import warnings
from collections.abc import Sequence
from typing import Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Intake, as_array, as_weights

Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Scale: TypeAlias = Literal["mad"] | ArrayLike
Shape: TypeAlias = tuple[int, ...]
Data: TypeAlias = tuple[Array, Shape, tuple[Array, Array] | None, Array | None]


def as_axes(axis: Axis, ndim: int) -> Shape:
    """The distinct, non-negative axes that `axis` names."""
    if axis is None:
        return tuple(range(ndim))
    try:
        given = [operator.index(each) for each in (axis if isinstance(axis, Sequence) else [axis])]
    except TypeError:
        raise TypeError(f"axis must be None, an int or a tuple of ints, not {axis!r}") from None
    for each in given:
        if not -ndim <= each < ndim:
            raise np.exceptions.AxisError(each, ndim)
    axes = tuple(each % ndim for each in given)
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis must not repeat an axis, as {axis} does")
    return axes


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    if len(axes) == len(shape) and not keepdims:
        return ()
    if keepdims:
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))
    return tuple(length for axis, length in enumerate(shape) if axis not in axes)


def weights_shape(given: Shape, shape: Shape, axes: Shape) -> Shape:
    """The shape in which weights of the `given` shape broadcast to the samples."""
    if given == shape:
        return shape
    if len(axes) == 1 and given == (shape[axes[0]],):
        return tuple(length if axis in axes else 1 for axis, length in enumerate(shape))
    along = f" or ({shape[axes[0]]},)" if len(axes) == 1 < len(shape) else ""
    raise ValueError(f"weights must have shape {shape}{along}, not {given}")


def as_scales(scale: Scale, shapes: Sequence[Shape]) -> Array | None:
    """`None` for the MAD, or else `scale` broadcast to the first of `shapes` that it fits."""
    if isinstance(scale, str):
        if scale != "mad":
            raise ValueError(f"scale must be 'mad' or positive numbers, not {scale!r}")
        return None
    scales = as_array(scale, "scale")
    if not scales.ndim and not 0 < scales.item() < np.inf:
        raise ValueError(f"scale must be positive and finite, not {scale!r}")
    for shape in shapes:
        if scales.shape == shape:
            return scales
        pairs = zip(scales.shape[::-1], shape[::-1], strict=False)
        if scales.ndim <= len(shape) and all(have in (1, need) for have, need in pairs):
            return np.broadcast_to(scales, shape)
    raise ValueError(f"scale must broadcast to the result's shape {shapes[0]}, not {scales.shape}")


def pack_data(x: Intake, axes: Shape, weights: ArrayLike | None, scales: Array | None) -> Data:
    """A masked sample becomes one of weight 0."""
    values, mask = x
    given = as_weights(weights)
    if given is None:
        return values, axes, None if mask is None else ((~mask).view(np.uint8),) * 2, scales
    spread = given.reshape(weights_shape(given.shape, values.shape, axes))
    if mask is not None:
        spread = np.where(mask, 0, spread)
    return values, axes, (given, np.broadcast_to(spread, values.shape)), scales


def warn_of_empty(count: int, what: str, stacklevel: int) -> None:
    """`stacklevel` counts from the caller."""
    if count:
        message = f"{count} {what}(s) had no samples left, and gave NaN"
        warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)
