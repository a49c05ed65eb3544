"""Checks the options and the shapes of a call. None of this looks at the data."""

import numbers
from typing import Literal, TypeAlias

from .._input.alerts import warn
from .._input.lanes import Shape, broadcasts_to
from .._losses.base import Loss
from .._losses.multiclass import CrossEntropy, SoftmaxFocal
from .catalog import require_built_in
from .formula import Tensor
from .library import Library

# Written as a union, because stubtest rejects an alias of one Literal with several values.
Reduction: TypeAlias = Literal["mean", "sum"] | Literal["none"]


def check_options(loss: Loss, reduction: Reduction, ignore_index: int | None) -> None:
    require_built_in(loss)
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    is_integer = isinstance(ignore_index, numbers.Integral) and not isinstance(ignore_index, bool)
    if ignore_index is not None and not is_integer:
        raise TypeError(f"ignore_index must be an integer, not {type(ignore_index).__name__}")


def is_multiclass(loss: Loss) -> bool:
    return isinstance(loss, CrossEntropy | SoftmaxFocal)


def has_probabilities(loss: Loss, prediction: Tensor, truth: Tensor) -> bool:
    """Whether the truth has a probability for each class, and not one index."""
    return is_multiclass(loss) and truth.ndim == prediction.ndim


def sample_shape(
    library: Library,
    loss: Loss,
    operands: tuple[Tensor, Tensor, Tensor | None],
    ignore_index: int | None,
) -> Shape:
    """The shape of the unreduced losses."""
    prediction, truth, weights = operands
    if not library.is_float(prediction):
        raise TypeError(f"{library.prediction_name} must hold floats, not {prediction.dtype}")
    if has_probabilities(loss, prediction, truth) and ignore_index is not None:
        raise ValueError("ignore_index needs class indices: with probabilities, use weights")
    shapes = tuple(prediction.shape), tuple(truth.shape)
    shape = _rows(library, loss, *shapes) if is_multiclass(loss) else _pairs(library, *shapes)
    if weights is not None and not broadcasts_to(tuple(weights.shape), shape):
        raise ValueError(f"weights must broadcast to shape {shape}, not {tuple(weights.shape)}")
    return shape


def _pairs(library: Library, prediction: Shape, truth: Shape) -> Shape:
    if broadcasts_to(truth, prediction):
        return prediction
    if broadcasts_to(prediction, truth):
        return truth
    both = f"{library.prediction_name} of shape {prediction} and {library.truth_name} of {truth}"
    try:
        shape = tuple(library.xp.broadcast_shapes(prediction, truth))
    except (RuntimeError, ValueError):
        raise ValueError(f"{both} do not broadcast") from None
    message = f"{both} broadcast to {shape}, which pairs every prediction with every target"
    warn(message, UserWarning)
    return shape


def _rows(library: Library, loss: Loss, logits: Shape, truth: Shape) -> Shape:
    axis = library.class_axis(len(logits))
    if not logits or logits[axis] < 2:
        name = library.prediction_name
        raise ValueError(f"{name} must have 2 or more classes on axis {axis}, not shape {logits}")
    if isinstance(loss, SoftmaxFocal) and loss.alpha and len(loss.alpha) != logits[axis]:
        raise ValueError(f"alpha must have {logits[axis]} weights, not {len(loss.alpha)}")
    shape = logits[:axis] + logits[axis + 1 :]
    is_rows = len(truth) == len(logits) and truth[axis] == logits[axis]
    if not broadcasts_to(truth, logits if is_rows else shape):
        raise ValueError(
            f"{library.truth_name} must have shape {shape} for class indices or {logits} for "
            f"probabilities, not {truth}"
        )
    return shape
