"""Turns a classifier's scores into probabilities."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, softmax

from .._input.arrays import Array
from .._losses.base import Loss
from .._losses.multiclass import SoftmaxFocal
from .._losses.pointwise import Focal
from ..boosting import Objective
from .objectives import logits_per_score

Link: TypeAlias = Callable[[Any], Array]

_TINY, _EPSILON = float(np.finfo(float).tiny), float(np.finfo(float).eps)


def raw_link(objective: Objective) -> Link:
    """For a model from `train`, whose scores are those of the loss."""
    if objective._is_multiclass:
        return functools.partial(softmax, axis=1)
    return lambda scores: expit(logits_per_score(objective.loss) * scores)


def calibrated_link(objective: Objective) -> Link:
    """For a `Classifier`, whose scores are logits."""
    link: Callable[..., Any] = raw_link(objective) if objective._is_multiclass else expit
    return lambda logits: undo_focus(objective.loss, link(logits))


def is_focal(loss: Loss | None) -> bool:
    return isinstance(loss, Focal | SoftmaxFocal)


def for_columns(loss: Loss | None) -> Loss | None:
    """The same loss, for a column of probabilities for each class."""
    if not isinstance(loss, Focal):
        return loss
    return SoftmaxFocal(loss.gamma, None if loss.alpha is None else (1 - loss.alpha, loss.alpha))


def undo_focus(loss: Loss | None, probabilities: Array) -> Array:
    """The class frequencies for which a focal `loss` is least at these `probabilities`.

    For f(p) = −(1 − p)^γ·log p, they go as 1/(α·|f′(p)|) (Charoenphakdee and others, 2021). Under
    `Focal`, each entry is the probability of a positive class.
    """
    if isinstance(loss, Focal):
        both = np.stack([1 - probabilities, probabilities], axis=-1)
        return undo_focus(for_columns(loss), both)[..., 1]
    if not isinstance(loss, SoftmaxFocal):
        return probabilities
    p = probabilities.astype(np.float64).clip(_TINY, 1 - _EPSILON)
    # The gradient in p's own logit is f′(p)·p·(1 − p).
    shares: Array = p * (1 - p) / np.maximum(-Focal(loss.gamma).gradient(1, logit(p)), _TINY)
    if loss.alpha is not None:
        # A model learns nothing of a class that has no weight.
        shares /= np.where(loss.alpha, loss.alpha, np.inf)
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares.astype(probabilities.dtype)


def through(link: Link, metric: Callable[..., Any]) -> Callable[..., Any]:
    """Hands a metric the probabilities that it would get under a built-in objective."""

    # Both libraries read the metric's signature or its name.
    @functools.wraps(metric)
    def linked(y_true: ArrayLike, logits: ArrayLike, *rest: Any, **named: Any) -> Any:
        return metric(y_true, link(logits), *rest, **named)

    return linked
