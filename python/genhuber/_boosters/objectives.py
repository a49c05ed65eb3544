"""Chooses the objective for a model, and relates its scores to probabilities."""

import functools
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.special
from numpy.typing import ArrayLike, NDArray

from .._centers.options import native
from .._input.operands import Operands
from .._losses.base import Loss, ResidualLoss
from .._losses.multiclass import CrossEntropy, SoftmaxFocal
from .._losses.pointwise import Exponential, Focal, Logistic
from ..boosting import Objective

Scale: TypeAlias = Literal["auto"] | float

DEFAULT_CLASS_LOSS = Focal()

OBJECTIVE_IS_TAKEN = (
    "loss is the objective, so give it as loss= and leave {} out. The library's own functions "
    "and models take genhuber.boosting.Objective(loss) as theirs."
)


def logits_per_score(loss: Loss) -> float:
    """The exponential loss is least at half the log-odds."""
    return 2.0 if isinstance(loss, Exponential) else 1.0


class _OnLogits(Objective):
    """The objective of a model whose scores are logits, whatever the loss takes."""

    def _operands(self, first: ArrayLike, second: Any, weights: ArrayLike | None) -> Operands:
        y_true, y_pred, weights = super()._operands(first, second, weights)
        return y_true, y_pred / logits_per_score(self.loss), weights

    def __call__(
        self, first: ArrayLike, second: Any, /, sample_weight: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        gradient, curvature = super().__call__(first, second, sample_weight)
        stretch = np.float32(logits_per_score(self.loss))
        return gradient / stretch, curvature / stretch**2

    def base_score(self, y: ArrayLike, weights: ArrayLike | None = None) -> Any:
        return super().base_score(y, weights) * logits_per_score(self.loss)


def regression_objective(loss: ResidualLoss, scale: Scale) -> Objective:
    native(loss)
    return Objective(loss, scale=scale)


def class_objective(loss: Loss, classes: int) -> Objective:
    """The objective on one logit for two classes, and on a logit each for more."""
    if isinstance(loss, ResidualLoss):
        raise TypeError(f"loss must be for classes, such as Focal(), not {loss!r}")
    if classes < 2:
        raise ValueError(f"y must have at least two classes, not {classes} class")
    if isinstance(loss, SoftmaxFocal) and loss.alpha is not None and len(loss.alpha) != classes:
        raise ValueError(f"loss {loss!r} must have a weight for each of the {classes} classes")
    loss = _binary(loss) if classes == 2 else _multiclass(Objective(loss).loss, classes)
    return Objective(loss) if logits_per_score(loss) == 1 else _OnLogits(loss)


def _binary(loss: Loss) -> Loss:
    if isinstance(loss, SoftmaxFocal):
        alpha = None if loss.alpha is None else loss.alpha[1] / (sum(loss.alpha) or 1.0)
        return Focal(loss.gamma, alpha)
    return Logistic() if isinstance(loss, CrossEntropy) else loss


def _multiclass(loss: Loss, classes: int) -> Loss:
    if isinstance(loss, CrossEntropy | SoftmaxFocal):
        return loss
    if isinstance(loss, Logistic):
        return CrossEntropy()
    if isinstance(loss, Focal) and loss.alpha is None:
        return SoftmaxFocal(loss.gamma)
    raise ValueError(
        f"loss {loss!r} is for two classes, and y has {classes}. "
        "Use CrossEntropy, or SoftmaxFocal, which takes a weight for each class."
    )


def on_probabilities(metric: Any, objective: Objective) -> Any:
    """Hands a callable metric the probabilities that it would get under a built-in objective."""
    if not callable(metric):
        return metric
    softmax = functools.partial(scipy.special.softmax, axis=1)
    link: Callable[..., Any] = softmax if objective._is_multiclass else scipy.special.expit

    # Both libraries read the metric's signature or its name.
    @functools.wraps(metric)
    def linked(y_true: ArrayLike, logits: ArrayLike, *rest: Any, **named: Any) -> Any:
        return metric(y_true, link(logits), *rest, **named)

    return linked
