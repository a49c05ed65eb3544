"""Turns what users pass into arrays that the kernels can read."""

import decimal
import numbers
import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .foreign import is_masked_array, polars_types, to_numpy

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]

SINGLE = np.dtype(np.float32)
DOUBLE = np.dtype(np.float64)
_READ_IN_PLACE = frozenset(map(np.dtype, ["f8", "f4", "i8", "i4", "i2", "u2", "u1"]))


class Intake(NamedTuple):
    """An argument as an array, and where a masked array had its mask."""

    values: Array
    mask: NDArray[np.bool_] | None


def split_mask(value: ArrayLike, name: str) -> Intake:
    """Converts `value`, copying it only if the kernels cannot read it in place."""
    array, mask = (value, None) if type(value) is np.ndarray else _unwrap(value, name)
    if array.dtype not in _READ_IN_PLACE or not array.flags.aligned:
        array = _convert(array, name)
    return Intake(array, mask)


def _unwrap(value: ArrayLike, name: str) -> Intake:
    columns = polars_types(value)
    # polars would turn dates into numbers, and small integers with nulls into float32.
    for column in columns:
        if column.is_temporal():
            raise TypeError(f"{name} must hold real numbers, not {column}")
    try:
        array = to_numpy(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from error
    if array.dtype == SINGLE and columns and all(column.is_integer() for column in columns):
        array = array.astype(DOUBLE)
    has_mask = is_masked_array(array) and np.ma.is_masked(array)
    return Intake(np.asarray(array), np.ma.getmaskarray(array) if has_mask else None)


def as_array(value: ArrayLike, name: str, masked: float = np.nan) -> Array:
    """As `split_mask`, with `masked` standing in for each masked entry."""
    array, mask = split_mask(value, name)
    if mask is None:
        return array
    return np.where(mask, float_type(array).type(masked), array)


def as_weights(weights: ArrayLike | None) -> Array | None:
    """Converts weights. A masked weight is 0."""
    return None if weights is None else as_array(weights, "weights", masked=0.0)


def _convert(array: Array, name: str) -> Array:
    kind = array.dtype.kind
    if kind == "b":
        return array.view(np.uint8)
    if kind in "iuf":
        return array.astype(SINGLE if kind == "f" and array.itemsize <= 4 else DOUBLE)
    if kind == "O":
        floats = np.fromiter((_object_as_float(item, name) for item in array.flat), DOUBLE)
        return floats.reshape(array.shape)
    raise TypeError(f"{name} must hold real numbers, not {array.dtype}")


def _object_as_float(item: object, name: str) -> float:
    is_number = isinstance(item, numbers.Real | decimal.Decimal | np.bool_)
    if is_number and not isinstance(item, np.timedelta64):
        return float(item)  # type: ignore[arg-type]
    if item is None or item is getattr(sys.modules.get("pandas"), "NA", None):
        return np.nan
    raise TypeError(f"{name} must hold real numbers, not {type(item).__name__}")


def as_real(value: object, name: str) -> float:
    """Converts a parameter that is one number."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number, not {type(value).__name__}")
    return float(value)


def as_count(value: object, name: str, least: int) -> int:
    """Converts a parameter that is a whole number."""
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return min(int(value), sys.maxsize)


def float_type(array: Array) -> np.dtype[Any]:
    """The type of a result computed from `array`."""
    return SINGLE if array.dtype == SINGLE else DOUBLE
