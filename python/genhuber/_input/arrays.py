"""Turns what users pass into arrays of numbers that the kernels can read."""

import decimal
import numbers
import sys
from collections.abc import Iterator
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._genhuber import exceeds_floats
from .foreign import Contents, holds_containers, is_missing, unwrap

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]

SINGLE = np.dtype(np.float32)
DOUBLE = np.dtype(np.float64)
COMMON_TYPES = frozenset(map(np.dtype, ["f8", "f4", "i8", "i4", "i2", "u2", "u1"]))
# Of the long doubles, the kernels know the x87's.
_EXTENDED = (np.dtype(np.longdouble),) if np.finfo(np.longdouble).nmant == 63 else ()


def is_plain(value: object) -> TypeGuard[Array]:
    """Whether this is a bare array that the kernels read as it is."""
    return type(value) is np.ndarray and value.dtype in COMMON_TYPES and value.flags.aligned


def take_numbers(value: ArrayLike, name: str) -> Contents:
    """The numbers in `value`, copied only if the kernels cannot read them in place."""
    if is_plain(value):
        return Contents(value)
    return as_numbers(open_objects(unwrap(value, name), name), name)


def open_objects(contents: Contents, name: str) -> Contents:
    """An array of objects may hold quantities and masked values, as a list may."""
    values, mask, unit = contents
    if values.dtype.kind != "O":
        return contents
    if mask is not None:
        values = np.where(mask, np.array(None), values)
    if holds_containers(items := values.ravel().tolist()):
        inner = unwrap(items, name)
        if inner.values.shape == (values.size,):
            if inner.mask is not None:
                mask = inner.mask.reshape(values.shape) | (False if mask is None else mask)
            values = inner.values.reshape(values.shape)
            unit = inner.unit if unit is None else unit
    return Contents(values, mask, unit)


def as_numbers(contents: Contents, name: str) -> Contents:
    """Checks that these are real numbers, and gives them a type that the kernels read."""
    array = contents.values
    dtype = array.dtype
    if is_plain(array):
        return contents
    if dtype.kind == "b":
        array = array.view(np.uint8)
    elif dtype.kind == "O":
        floats = np.fromiter((_object_as_float(item, name) for item in array.flat), DOUBLE)
        array = floats.reshape(array.shape)
    elif dtype.kind in "mM" or not (dtype.kind in "iuf" or np.can_cast(dtype, SINGLE)):
        raise TypeError(f"{name} must hold real numbers, not {dtype}")
    elif not (array.flags.aligned and _is_read_in_place(dtype)):
        array = array.astype(np.int64 if dtype.kind == "i" else float_type(array))
    return Contents(array, contents.mask, contents.unit)


def _is_read_in_place(dtype: np.dtype[Any]) -> bool:
    if dtype.itemsize > 8:
        return dtype.itemsize == 16 and dtype in _EXTENDED
    return issubclass(dtype.type, np.number) or dtype.name == "bfloat16"


def _object_as_float(item: object, name: str) -> float:
    if _is_real(item) or isinstance(item, decimal.Decimal | np.bool_):
        return float(item)  # type: ignore[arg-type]
    if is_missing(item):
        return np.nan
    raise TypeError(f"{name} must hold real numbers, not {type(item).__name__}")


def filled(values: Array, mask: Array | None, masked: float = np.nan) -> Array:
    """`values`, with `masked` standing in for each masked entry."""
    return values if mask is None else np.where(mask, float_type(values).type(masked), values)


def as_array(value: ArrayLike, name: str, masked: float = np.nan) -> Array:
    """Bare numbers of a common type, for NumPy's arithmetic. `masked` replaces masked entries."""
    values, mask, _ = take_numbers(value, name)
    array = filled(values, mask, masked)
    return array if array.dtype in COMMON_TYPES else array.astype(float_type(values))


def as_weights(weights: ArrayLike | None, name: str = "weights") -> Array | None:
    """Converts weights. A masked weight is 0, and their unit does not matter."""
    if weights is None:
        return None
    values, mask, _ = take_numbers(weights, name)
    return values if mask is None else without(mask, values)


def without(mask: Array, weights: Array | None) -> Array:
    """Weights that leave out the masked samples."""
    if weights is None:
        return np.asarray(~mask).view(np.uint8)
    return np.where(mask, weights.dtype.type(0), weights)


def _is_real(value: object) -> bool:
    # NumPy counts a duration as an integer.
    return isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64)


def as_real(value: object, name: str) -> float:
    """Converts a parameter that is one number."""
    if not _is_real(value):
        raise TypeError(f"{name} must be a real number, not {type(value).__name__}")
    return float(value)  # type: ignore[arg-type]


def as_count(value: object, name: str, least: int) -> int:
    """Converts a parameter that is a whole number."""
    if not isinstance(value, numbers.Integral) or isinstance(value, bool | np.timedelta64):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return min(int(value), sys.maxsize)


def float_type(array: Array) -> np.dtype[Any]:
    """The type of a result computed from `array`."""
    dtype = array.dtype
    return SINGLE if dtype.itemsize <= 4 and dtype.kind not in "iu" else DOUBLE


def blocks(length: int, cost: int = 1) -> Iterator[slice]:
    """Cuts `length` items of `cost` samples each into steps that Ctrl-C can wait for."""
    step = max(1, 2**18 // cost)
    return (slice(start, start + step) for start in range(0, length, step))


def is_wide_integer(array: Array) -> bool:
    """Whether these are whole numbers, of which float64 would round some."""
    return (
        array.dtype.kind in "iu"
        and array.itemsize == 8
        and exceeds_floats(np.require(array, None, "A"))
    )
