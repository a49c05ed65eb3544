"""Turns what users pass into arrays that the kernels can read and write."""

import decimal
import numbers
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._foreign import is_masked_array, polars_types, to_numpy

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
# The truths, the predictions and the weights, and with them the type of the result.
Operands: TypeAlias = tuple[Array, Array, Array | None]
Paired: TypeAlias = tuple[Operands, np.dtype[Any]]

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


def pair_up(y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
    """Brings a loss's operands to one shape, and finds the type of its result."""
    truth, prediction = as_array(y_true, "y_true"), as_array(y_pred, "y_pred")
    # As in NumPy, a Python scalar takes the other operand's type.
    typed = [
        array
        for array, given in ((truth, y_true), (prediction, y_pred))
        if type(given) not in (bool, int, float)
    ]
    dtype = SINGLE if typed and all(array.dtype == SINGLE for array in typed) else DOUBLE
    if truth.shape != prediction.shape:
        if truth.ndim and prediction.ndim:
            raise ValueError(
                "y_true and y_pred must have equal shapes, or one must be a scalar, "
                f"not {truth.shape} and {prediction.shape}"
            )
        shape = truth.shape or prediction.shape
        truth, prediction = np.broadcast_to(truth, shape), np.broadcast_to(prediction, shape)
    weights = as_weights(weights)
    if weights is not None and weights.shape != truth.shape:
        if weights.ndim:
            raise ValueError(f"weights must have shape {truth.shape}, not {weights.shape}")
        weights = np.broadcast_to(weights, truth.shape)
    return (truth, prediction, weights), dtype


def write_results(
    write: Callable[[list[Floats]], None],
    outs: Sequence[Floats | None],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    inputs: Sequence[Array | None],
) -> list[Any]:
    """Has `write` fill one array for each of `outs`, and returns them.

    An `out` that the kernels cannot write in place, because of its layout or because it overlaps
    an input, gets its result by way of a copy.
    """
    given = [out for out in outs if out is not None]
    for out in given:
        _check_out(out, shape, dtype)
    if len(given) == 2 and np.shares_memory(given[0], given[1]):
        raise ValueError("out must be two arrays that do not overlap")
    targets = [
        out if out is not None and _is_direct(out, inputs) else np.empty(shape, dtype)
        for out in outs
    ]
    write(targets)
    results = []
    for wanted, target in zip(outs, targets, strict=True):
        if wanted is not None and wanted is not target:
            wanted[...] = target
        results.append(wanted if wanted is not None else target if shape else target[()])
    return results


def _check_out(out: Floats, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.dtype != dtype:
        raise TypeError(f"out must have dtype {dtype}, not {out.dtype}")
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def _is_direct(out: Floats, inputs: Sequence[Array | None]) -> bool:
    return (
        type(out) is np.ndarray
        and out.flags.carray
        and not any(np.may_share_memory(out, array) for array in inputs if array is not None)
    )
