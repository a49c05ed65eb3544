"""Turns the operands of a loss into arrays for the kernels."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .arrays import DOUBLE, SINGLE, Array, as_array, as_weights, split_mask

# The truths, the predictions and the weights, and with them the type of the result.
Operands: TypeAlias = tuple[Array, Array, Array | None]
Paired: TypeAlias = tuple[Operands, np.dtype[Any]]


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


def _holds_labels(given: ArrayLike, array: Array) -> bool:
    """Whether an operand is of integers or bools, which are no measurements and widen nothing."""
    # Intake turns the rarer integer types, and masked integers, into floats.
    given_kind = getattr(getattr(given, "dtype", None), "kind", None)
    return array.dtype.kind in "iu" or given_kind in ("b", "i", "u")


def pair_labels(y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
    """As `pair_up`, except that integer labels leave float32 scores float32."""
    operands, dtype = pair_up(y_true, y_pred, weights)
    if operands[1].dtype == SINGLE and _holds_labels(y_true, operands[0]):
        dtype = SINGLE
    return operands, dtype


def pair_rows(y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
    """As `pair_up`, for predictions with a row for each sample and a column for each class."""
    truth, prediction = as_array(y_true, "y_true"), as_array(y_pred, "y_pred")
    if prediction.ndim != 2:
        raise ValueError(f"y_pred must have shape (samples, classes), not {prediction.shape}")
    rows = prediction.shape[:1]
    if truth.shape not in ((), rows, prediction.shape):
        raise ValueError(
            f"y_true must have shape {rows} for class indices or {prediction.shape} for "
            f"probabilities, not {truth.shape}"
        )
    widens = truth.ndim == 2 and truth.dtype != SINGLE and not _holds_labels(y_true, truth)
    dtype = SINGLE if prediction.dtype == SINGLE and not widens else DOUBLE
    truth = truth if truth.ndim else np.broadcast_to(truth, rows)
    return (truth, prediction, weights_of_shape(weights, rows)), dtype


def weights_of_shape(weights: ArrayLike | None, shape: tuple[int, ...]) -> Array | None:
    """Converts weights that have `shape` or are a scalar."""
    weights = as_weights(weights)
    if weights is not None and weights.shape not in ((), shape):
        raise ValueError(f"weights must have shape {shape}, not {weights.shape}")
    return None if weights is None else np.broadcast_to(weights, shape)


def weigh_truths(
    y_true: ArrayLike, weights: ArrayLike | None, sample_axes: int | None
) -> tuple[Array, Array | None]:
    """Truths whose first `sample_axes` count the samples, and weights that drop masked ones."""
    truth, mask = split_mask(y_true, "y_true")
    weights = weights_of_shape(weights, truth.shape[:sample_axes])
    if mask is None:
        return truth, weights
    dropped = mask.reshape(*truth.shape[:sample_axes], -1).any(axis=-1)
    return as_array(y_true, "y_true"), np.where(dropped, 0, 1 if weights is None else weights)


def as_class_weights(alpha: ArrayLike | None) -> tuple[float, ...] | None:
    """Converts a parameter that has one number for each class."""
    if alpha is None:
        return None
    array = as_array(alpha, "alpha")
    if array.ndim != 1:
        raise ValueError(f"alpha must have one weight for each class, not shape {array.shape}")
    return tuple(map(float, array))
