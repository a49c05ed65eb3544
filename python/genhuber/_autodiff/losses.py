"""A weighted and reduced loss, in a library's own operations and so on any device."""

import math
from typing import Any, NamedTuple

from .._input.lanes import Shape
from .._losses.base import Loss, ResidualLoss
from .._losses.pointwise import Exponential, Focal, Hinge, Logistic
from .catalog import formula_of
from .formula import Tensor, with_rank
from .labels import Softmax, as_probability, binary_margin
from .library import Library
from .scales import Scaled, at_given_scale, batch_scale
from .shapes import Operands, Reduction, has_probabilities, is_multiclass


class Task(NamedTuple):
    """All of a call but its tensors."""

    loss: Loss
    reduction: Reduction
    ignore_index: int | None
    sets_own_scale: bool
    # Of the unreduced losses.
    shape: Shape
    # The float type to compute in, which is also the result's.
    dtype: Any


def constant_truth(library: Library, loss: Loss, truth: Tensor) -> Tensor:
    """Refuses a derivative in the truth that would silently be 0."""
    if isinstance(loss, ResidualLoss):
        return truth
    complaint = f"{type(loss).__name__} has no derivative in {library.truth_name}"
    return library.require_constant(truth, complaint)


def reduced_loss(library: Library, task: Task, operands: Operands) -> Tensor:
    xp, prediction = library.xp, library.cast(operands.prediction, task.dtype)
    truth = operands.truth
    weights = sample_weights(library, task, truth, operands.weights)
    if isinstance(task.loss, ResidualLoss):
        r = prediction - library.cast(truth, task.dtype)
        losses = _residual_losses(library, task, r, operands.scale, weights)
    else:
        each = _class_losses if is_multiclass(task.loss) else _pair_losses
        losses = each(library, task, prediction, truth, None if weights is None else weights == 0)

    # Dividing before the sum keeps it from overflowing where the mean does not.
    count = math.prod(task.shape)
    if task.reduction == "mean" and count > 0:
        if weights is None:
            return xp.sum(losses / count)
        weights = normalized(library, weights)
    if weights is not None:
        losses = losses * weights
    return losses if task.reduction == "none" else xp.sum(losses)


def sample_weights(
    library: Library, task: Task, truth: Tensor, weights: Tensor | None
) -> Tensor | None:
    """A weight for each sample: 0 where it is ignored, and NaN where the given one is bad."""
    xp = library.xp
    if weights is not None:
        weights = library.cast(weights, task.dtype)
        weights = xp.where((weights >= 0) & (weights < xp.inf), weights, xp.nan)
    if task.ignore_index is not None:
        # As floats, because −100 would wrap around in a mask of unsigned bytes.
        is_kept = library.cast(truth, task.dtype) != task.ignore_index
        kept = library.cast(is_kept, task.dtype)
        weights = kept if weights is None else xp.where(is_kept, weights, kept)
    return None if weights is None else xp.broadcast_to(weights, task.shape)


def normalized(library: Library, weights: Tensor) -> Tensor:
    """w/Σw, or zeros if all of them are."""
    xp = library.xp
    # The quotient does not depend on this unit, which keeps Σw and its square in range.
    largest = xp.max(library.stop_gradient(weights))
    relative = weights / xp.where(largest == 0, xp.inf, largest)
    # XLA would merge a second division with the first, into one by a Σw that overflows.
    return relative * (1 / xp.where(largest == 0, 1.0, xp.sum(relative)))


def _residual_losses(
    library: Library, task: Task, r: Tensor, scale: Tensor | None, weights: Tensor | None
) -> Tensor:
    xp, formula = library.xp, formula_of(library.xp, task.loss)
    is_weightless = None if weights is None else weights == 0
    if scale is None and not task.sets_own_scale:
        return library.evaluate(formula, r, None, is_weightless)
    scaled = Scaled(xp, task.loss, formula)
    if scale is None:
        return library.evaluate(scaled, r, batch_scale(library, r, weights), is_weightless)
    scale = with_rank(library.cast(scale, task.dtype), r.ndim)
    return at_given_scale(library, scaled, r, scale, is_weightless)


def _pair_losses(
    library: Library, task: Task, prediction: Tensor, truth: Tensor, is_weightless: Tensor | None
) -> Tensor:
    xp, loss, formula = library.xp, task.loss, formula_of(library.xp, task.loss)
    truth = library.cast(truth, task.dtype)
    prediction = xp.broadcast_to(prediction, task.shape)
    if isinstance(loss, Logistic | Exponential | Hinge | Focal):
        truth = as_probability(xp, truth, is_weightless, is_soft=isinstance(loss, Logistic))
    if isinstance(loss, Exponential | Hinge):
        return library.evaluate(formula, binary_margin(xp, prediction, truth), None, is_weightless)
    if isinstance(loss, Focal):
        negative, positive = (1.0, 1.0) if loss.alpha is None else (1 - loss.alpha, loss.alpha)
        share = formula.choose(truth > 0, positive, negative, truth)
        half_margin = 0.5 * binary_margin(xp, prediction, truth)
        return library.evaluate(formula, half_margin, share, is_weightless)
    return library.evaluate(formula, prediction, truth, is_weightless)


def _class_losses(
    library: Library, task: Task, logits: Tensor, truth: Tensor, is_weightless: Tensor | None
) -> Tensor:
    xp, softmax = library.xp, Softmax(library, logits)
    alpha = getattr(task.loss, "alpha", None)
    class_weights = None if alpha is None else softmax.per_class(library.numbers(alpha, logits))

    if has_probabilities(task.loss, logits, truth):
        probabilities = library.cast(truth, task.dtype)
        half_margins, is_valid = softmax.half_margins(), softmax.is_distribution(probabilities)
        shares = probabilities if class_weights is None else probabilities * class_weights
    else:
        indices = softmax.per_sample(xp.broadcast_to(truth, task.shape))
        is_true = softmax.is_class(indices)
        half_margins = softmax.half_margin(is_true)
        is_valid = softmax.is_index(library.cast(indices, task.dtype))
        if class_weights is None:
            shares = xp.ones_like(half_margins)
        else:
            shares = softmax.pick(class_weights, is_true)

    terms = library.evaluate(
        formula_of(xp, task.loss),
        half_margins,
        xp.where(is_valid, shares, xp.nan),
        None if is_weightless is None else softmax.per_sample(is_weightless),
    )
    return softmax.total(terms).reshape(task.shape)
