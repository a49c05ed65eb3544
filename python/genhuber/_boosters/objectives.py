"""Chooses the objective for a model."""

import dataclasses
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._centers.options import native
from .._input.arrays import Array, as_array
from .._input.operands import weights_of_shape
from .._losses.base import Loss, ResidualLoss
from .._losses.multiclass import CrossEntropy, SoftmaxFocal
from .._losses.pointwise import Exponential, Focal, Logistic
from ..boosting import Objective

Scale: TypeAlias = Literal["auto"] | float
# The weight of the positive class, or the wish that both classes weigh the same in all.
Balance: TypeAlias = Literal["equal"] | float

DEFAULT_CLASS_LOSS = Logistic()

OBJECTIVE_IS_TAKEN = (
    "loss is the objective, so give it as loss= and leave {} out. The library's own functions "
    "and models take genhuber.boosting.Objective(loss) as theirs."
)


def logits_per_score(loss: Loss) -> float:
    """The exponential loss is least at half the log-odds."""
    return 2.0 if isinstance(loss, Exponential) else 1.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class _TwoClasses(Objective):
    """Weights the classes, though not in the metric, and takes one score in place of the loss's.

    That is `stretch` times the loss's own, or the second of a row of logits whose first is 0.
    """

    balance: Balance
    stretch: float = 1.0

    @property
    def _is_multiclass(self) -> bool:
        return False

    def _for_the_loss(self, scores: Any) -> Any:
        if Objective(self.loss)._is_multiclass:
            return np.column_stack([np.zeros_like(scores), scores])
        return scores if self.stretch == 1 else scores / self.stretch

    def __call__(
        self, first: ArrayLike, second: Any, /, sample_weight: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        labels, scores, weights = self._operands(first, second, sample_weight)
        gradient, curvature = Objective(self.loss)(labels, self._for_the_loss(scores), weights)
        if gradient.ndim > scores.ndim:
            # One tree moves both logits, so it needs no allowance for another.
            gradient, curvature = gradient[:, 1], curvature[:, 1] / np.float32(2)
        by_class = self._class_weights(labels)
        gradient *= by_class / self.stretch
        curvature *= by_class / self.stretch**2
        return gradient, curvature

    def metric(
        self, first: ArrayLike, second: Any, /, *rest: Any, sample_weight: ArrayLike | None = None
    ) -> Any:
        second = self._for_the_loss(second)
        return Objective(self.loss).metric(first, second, *rest, sample_weight=sample_weight)

    def base_score(self, y: ArrayLike, weights: ArrayLike | None = None) -> Any:
        labels, starts = as_array(y, "y"), []
        given = weights_of_shape(1.0 if weights is None else weights, labels.shape[:1])
        for column in labels.reshape(len(labels), -1).T:
            start = Objective(self.loss).base_score(column, given * self._class_weights(column))
            starts.append(start[1] - start[0] if np.ndim(start) else start * self.stretch)
        return np.squeeze(starts)[()]

    def _class_weights(self, labels: Array) -> Array:
        is_positive = labels > 0.5
        if self.balance != "equal":
            return np.where(is_positive, self.balance, 1.0)
        # As in LightGBM, rows are counted, and the larger class keeps its weight.
        counts = is_positive.sum(axis=0), (~is_positive).sum(axis=0)
        weights: Array = np.maximum(*counts) / np.where(is_positive, *counts)
        return weights


def make_objective(loss: Loss, scale: Scale, balance: Balance) -> Objective:
    """The objective on the loss's own scores."""
    objective = Objective(loss, scale=scale)
    if balance == 1:
        return objective
    if isinstance(loss, ResidualLoss) or objective._is_multiclass:
        name = "is_unbalance" if balance == "equal" else "scale_pos_weight"
        raise ValueError(f"{name} is for two classes, and {loss!r} is not. Give sample weights.")
    return _TwoClasses(loss, balance=balance)


def regression_objective(loss: ResidualLoss, scale: Scale, balance: Balance) -> Objective:
    native(loss)
    return make_objective(loss, scale, balance)


def class_objective(loss: Loss, classes: int, balance: Balance) -> Objective:
    """The objective on one logit for two classes, and on a logit each for more."""
    if isinstance(loss, ResidualLoss):
        raise TypeError(f"loss must be for classes, such as Logistic(), not {loss!r}")
    if classes < 2:
        raise ValueError(f"y must have at least two classes, not {classes} class")
    if isinstance(loss, SoftmaxFocal) and loss.alpha is not None and len(loss.alpha) != classes:
        raise ValueError(f"loss {loss!r} must have a weight for each of the {classes} classes")
    if classes > 2:
        return make_objective(_multiclass(loss, classes), "auto", balance)
    loss = _binary(loss)
    if isinstance(loss, Logistic | Focal):
        return make_objective(loss, "auto", balance)
    return _TwoClasses(loss, balance=balance, stretch=logits_per_score(loss))


def _binary(loss: Loss) -> Loss:
    if isinstance(loss, SoftmaxFocal):
        alpha = None if loss.alpha is None else loss.alpha[1] / (sum(loss.alpha) or 1.0)
        return Focal(loss.gamma, alpha)
    return Logistic() if isinstance(loss, CrossEntropy) else loss


def _multiclass(loss: Loss, classes: int) -> Loss:
    if Objective(loss)._is_multiclass:
        return loss
    if isinstance(loss, Logistic):
        return CrossEntropy()
    if isinstance(loss, Focal) and loss.alpha is None:
        return SoftmaxFocal(loss.gamma)
    raise ValueError(
        f"loss {loss!r} is for two classes, and y has {classes}. "
        "Use CrossEntropy, or SoftmaxFocal, which takes a weight for each class."
    )
