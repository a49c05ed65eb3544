"""Checks the options and the shapes of a call. None of this looks at the data."""

import math
import numbers
from typing import Literal, NamedTuple, TypeAlias

from .._input.lanes import Shape, broadcasts_to
from .._losses.base import Loss, ResidualLoss
from .._losses.multiclass import SoftmaxFocal, SoftmaxLoss
from .catalog import require_built_in
from .formula import Tensor
from .library import Library

Reduction: TypeAlias = Literal["mean", "sum", "none"]


class Operands(NamedTuple):
    prediction: Tensor
    truth: Tensor
    weights: Tensor | None
    # None for a scale of 1, and for the batch's own.
    scale: Tensor | None


def check_options(
    loss: Loss, reduction: Reduction, ignore_index: int | None, scale: object
) -> None:
    require_built_in(loss)
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    if ignore_index is not None and (
        not isinstance(ignore_index, numbers.Integral) or isinstance(ignore_index, bool)
    ):
        raise TypeError(f"ignore_index must be an integer, not {type(ignore_index).__name__}")
    if is_unit(scale):
        return
    if not isinstance(loss, ResidualLoss):
        raise ValueError(f"scale is for residual losses, and {type(loss).__name__} is not one")
    if scale is None or (isinstance(scale, str) and scale != "auto"):
        raise ValueError(f"scale must be 'auto' or positive numbers, not {scale!r}")
    check_scale(scale)


def check_scale(scale: object) -> None:
    """Only a plain number can be checked without waiting for the device."""
    if isinstance(scale, (float, int, numbers.Real)) and not 0 < float(scale) < math.inf:
        raise ValueError(f"scale must be positive and finite, not {scale!r}")


def is_unit(scale: object) -> bool:
    return isinstance(scale, (float, int, numbers.Real)) and scale == 1


def is_multiclass(loss: Loss) -> bool:
    return isinstance(loss, SoftmaxLoss)


def has_probabilities(loss: Loss, prediction: Tensor, truth: Tensor) -> bool:
    """Whether the truth has a probability for each class, and not one index."""
    return is_multiclass(loss) and truth.ndim == prediction.ndim


def sample_shape(
    library: Library, loss: Loss, operands: Operands, ignore_index: int | None
) -> Shape:
    """The shape of the unreduced losses."""
    prediction, truth, weights, scale = operands
    if has_probabilities(loss, prediction, truth) and ignore_index is not None:
        raise ValueError("ignore_index needs class indices: with probabilities, use weights")
    if is_multiclass(loss):
        _require_floats(library, prediction)
        shape = _rows(library, loss, tuple(prediction.shape), tuple(truth.shape))
    else:
        shape = pair_shape(library, prediction, truth)
    require_broadcast(weights, "weights", shape)
    require_broadcast(scale, "scale", shape)
    return shape


def require_broadcast(x: Tensor | None, name: str, shape: Shape) -> None:
    if x is not None and not broadcasts_to(tuple(x.shape), shape):
        raise ValueError(f"{name} must broadcast to shape {shape}, not {tuple(x.shape)}")


def _require_floats(library: Library, prediction: Tensor) -> None:
    if not library.is_float(prediction):
        raise TypeError(f"{library.prediction_name} must hold floats, not {prediction.dtype}")


def pair_shape(library: Library, prediction: Tensor, truth: Tensor) -> Shape:
    """Broadcasting (n, 1) with (n,) would pair every prediction with every target."""
    _require_floats(library, prediction)
    first, second = tuple(prediction.shape), tuple(truth.shape)
    if first and second and first != second:
        raise ValueError(
            f"{library.prediction_name} and {library.truth_name} must have equal shapes, or one "
            f"must be a scalar, not {first} and {second}"
        )
    return first or second


def _rows(library: Library, loss: Loss, logits: Shape, truth: Shape) -> Shape:
    axis = library.class_axis(len(logits))
    if not logits or logits[axis] < 2:
        name = library.prediction_name
        raise ValueError(f"{name} must have 2 or more classes on axis {axis}, not shape {logits}")
    if isinstance(loss, SoftmaxFocal) and loss.alpha and len(loss.alpha) != logits[axis]:
        raise ValueError(f"alpha must have {logits[axis]} weights, not {len(loss.alpha)}")
    shape = logits[:axis] + logits[axis + 1 :]
    if truth and truth != shape and truth != logits:
        raise ValueError(
            f"{library.truth_name} must have shape {shape} for class indices or {logits} for "
            f"probabilities, not {truth}"
        )
    return shape
