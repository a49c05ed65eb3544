"""Turns the operands of a loss into arrays for the kernels. A masked sample gets weight 0."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .alignment import require_same_order
from .arrays import (
    DOUBLE,
    Array,
    as_array,
    as_weights,
    float_type,
    is_wide_integer,
    take_numbers,
    without,
)
from .foreign import Contents
from .lanes import Shape, weights_shape
from .units import in_unit

# The truths, the predictions and the weights, and with them the type of the result.
Operands: TypeAlias = tuple[Array, Array, Array | None]
Paired: TypeAlias = tuple[Operands, np.dtype[Any]]

_PYTHON_SCALARS = (bool, int, float)


def take_pair(
    y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None
) -> tuple[Contents, Contents]:
    """Both operands, in the unit of `y_true`. A Python scalar takes the other operand's."""
    truth, prediction = take_numbers(y_true, "y_true"), take_numbers(y_pred, "y_pred")
    require_same_order(("y_true", "y_pred", "weights"), y_true, y_pred, weights)
    if prediction.unit is not None and type(y_true) not in _PYTHON_SCALARS:
        values = in_unit(prediction.values, prediction.unit, truth.unit, "y_pred")
        prediction = Contents(values, prediction.mask, truth.unit)
    return truth, prediction


def pair_up(y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
    """Brings a loss's operands to one shape, and finds the type of its result."""
    truth, prediction = take_pair(y_true, y_pred, weights)
    # As in NumPy, a Python scalar takes the other operand's type.
    first = prediction if type(y_true) in _PYTHON_SCALARS else truth
    second = first if type(y_pred) in _PYTHON_SCALARS else prediction
    dtype = DOUBLE if float_type(first.values) is DOUBLE else float_type(second.values)
    return pair_entries(truth, prediction, weights), dtype


def pair_residuals(y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
    """As `pair_up`, for a loss of their difference. Wide integers are subtracted exactly."""
    operands, dtype = pair_up(y_true, y_pred, weights)
    truth, prediction, weights = operands
    if truth.dtype.kind == prediction.dtype.kind == "f" or not any(
        map(is_wide_integer, (truth, prediction))
    ):
        return operands, dtype
    lows = [
        each & 0xFFFFFFFF if each.dtype.kind in "iu" and each.itemsize == 8 else 0
        for each in (truth, prediction)
    ]
    highs = np.subtract(prediction - lows[1], truth - lows[0], dtype=DOUBLE)
    residuals = np.asarray(highs + np.subtract(lows[1], lows[0], dtype=DOUBLE))
    return (np.broadcast_to(0.0, truth.shape), residuals, weights), dtype


def pair_entries(y_true: Contents, y_pred: Contents, weights: ArrayLike | None) -> Operands:
    """`pair_up`, after `take_pair`."""
    truth, prediction = y_true.values, y_pred.values
    if truth.shape != prediction.shape:
        if truth.ndim and prediction.ndim:
            raise ValueError(
                "y_true and y_pred must have equal shapes, or one must be a scalar, "
                f"not {truth.shape} and {prediction.shape}"
            )
        shape = truth.shape or prediction.shape
        truth, prediction = np.broadcast_to(truth, shape), np.broadcast_to(prediction, shape)
    weights = weights_of_shape(weights, truth.shape)
    return truth, prediction, _leave_out(weights, truth.shape, (y_true.mask, y_pred.mask))


def _holds_labels(array: Array) -> bool:
    """Whether an operand is of integers or bools, which are no measurements and widen nothing."""
    return array.dtype.kind in "iu"


def pair_labels(y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
    """As `pair_up`, except that integer labels leave float32 scores float32."""
    operands, dtype = pair_up(y_true, y_pred, weights)
    return operands, float_type(operands[1]) if _holds_labels(operands[0]) else dtype


def pair_rows(y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
    """As `pair_up`, for predictions with a row for each sample and a column for each class."""
    truth, prediction = take_pair(y_true, y_pred, weights)
    return pair_classes(truth, prediction, weights)


def pair_classes(y_true: Contents, y_pred: Contents, weights: ArrayLike | None) -> Paired:
    """`pair_rows`, after `take_pair`."""
    truth, prediction = y_true.values, y_pred.values
    if prediction.ndim != 2:
        raise ValueError(f"y_pred must have shape (samples, classes), not {prediction.shape}")
    rows = prediction.shape[:1]
    if truth.shape not in ((), rows, prediction.shape):
        raise ValueError(
            f"y_true must have shape {rows} for class indices or {prediction.shape} for "
            f"probabilities, not {truth.shape}"
        )
    widens = truth.ndim == 2 and float_type(truth) is DOUBLE and not _holds_labels(truth)
    dtype = DOUBLE if widens else float_type(prediction)
    truth = truth if truth.ndim else np.broadcast_to(truth, rows)
    return (truth, prediction, row_weights(weights, rows[0], y_true.mask, y_pred.mask)), dtype


def weights_of_shape(weights: ArrayLike | None, shape: Shape) -> Array | None:
    """Converts weights that are a scalar, or have each axis of `shape` at that length or at 1."""
    given = as_weights(weights)
    if given is None or given.shape == shape:
        return given
    if given.ndim:
        weights_shape(given.shape, shape, ())
    return np.broadcast_to(given, shape)


def dataset_weights(data: Any) -> Array | None:
    """A `DMatrix` without weights has an empty array of them, and a `Dataset` has None."""
    weights = data.get_weight()
    return None if weights is None or not len(weights) else as_array(weights, "weights")


def row_weights(weights: ArrayLike | None, rows: int, *masks: Array | None) -> Array | None:
    """One weight for each row of a matrix, and 0 for a row with a masked entry."""
    if (given := as_weights(weights)) is not None:
        is_column = given.shape in ((rows, 1), (1, 1))
        given = weights_of_shape(given[:, 0] if is_column else given, (rows,))
    return _leave_out(given, (rows,), masks)


def _leave_out(
    weights: Array | None, shape: Shape, masks: tuple[Array | None, ...]
) -> Array | None:
    """A mask with more axes than `shape` leaves out each sample that it touches."""
    for mask in masks:
        if mask is not None:
            touched = mask.any(tuple(range(len(shape), mask.ndim)))
            weights = without(np.broadcast_to(touched, shape), weights)
    return weights


def weigh_truths(
    y_true: ArrayLike, weights: ArrayLike | None, *, in_rows: bool
) -> tuple[Array, Array | None]:
    """Truths without predictions, and their weights: one for each row, or one for each entry."""
    truth, mask, _ = take_numbers(y_true, "y_true")
    require_same_order(("y_true", "weights"), y_true, weights)
    if not in_rows:
        return truth, _leave_out(weights_of_shape(weights, truth.shape), truth.shape, (mask,))
    if truth.ndim not in (1, 2):
        raise ValueError(
            f"y_true must have shape (samples,) or (samples, classes), not {truth.shape}"
        )
    # A masked index must not count toward the number of classes.
    indices = truth if mask is None or truth.ndim == 2 else without(mask, truth)
    return indices, row_weights(weights, len(truth), mask)


def either_weights(weights: ArrayLike | None, sample_weight: ArrayLike | None) -> ArrayLike | None:
    """`sample_weight` is scikit-learn's name for `weights`."""
    if sample_weight is None:
        return weights
    if weights is not None:
        raise TypeError("weights and sample_weight are two names for one argument: give only one")
    return sample_weight


def as_class_weights(alpha: ArrayLike | None) -> tuple[float, ...] | None:
    """Converts a parameter that has one number for each class."""
    if alpha is None:
        return None
    array = as_array(alpha, "alpha")
    if array.ndim != 1:
        raise ValueError(f"alpha must have one weight for each class, not shape {array.shape}")
    return tuple(map(float, array))
