"""The losses of a row of logits. Their formulas are in Rust, under the same names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from .._genhuber import NativeLoss, generalized_cross_entropy, softmax_loss
from .._input.arrays import Array, as_real, float_type
from .._input.operands import Paired, as_class_weights, pair_rows, weigh_truths
from .base import Loss


class SoftmaxLoss(Loss):
    """A loss of a row of logits."""

    def _pair_up(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
        return pair_rows(y_true, y_pred, weights)

    def _value_shape(self, y_pred: Array) -> tuple[int, ...]:
        return y_pred.shape[:1]

    def _best_constant(self, y_true: ArrayLike, weights: ArrayLike | None) -> Any:
        truth, weights = weigh_truths(y_true, weights, in_rows=True)
        logits = self._native.best_constant(truth, weights)
        return logits.astype(float_type(truth), copy=False)


@dataclass(frozen=True)
class CrossEntropy(SoftmaxLoss):
    """−Σⱼ yⱼ·log pⱼ, where p is the softmax of a row of logits.

    `y_pred` has shape (n, k). `y_true` is n class indices, or (n, k) probabilities whose rows sum
    to 1 within 1e-4. `weights` and `value` have shape (n,). `gradient` and `hessian` have shape
    (n, k), and the Hessian is the diagonal. Where a gradient pⱼ − yⱼ nearly cancels, its error is
    a few ULP of pⱼ.

    The best constant is a row of logits. A class that never occurs gets −inf, and the others sum
    to 0. With indices, the largest is taken to be the last class, even at weight 0.

    Examples
    --------
    >>> gh.CrossEntropy().gradient([2], [[0.0, 0.0, 0.0, 0.0]])
    array([[ 0.25,  0.25, -0.75,  0.25]])
    """

    def _compile(self) -> NativeLoss:
        return softmax_loss(0.0, None)


@dataclass(frozen=True)
class SoftmaxFocal(SoftmaxLoss):
    """−Σⱼ αⱼ·yⱼ·(1 − pⱼ)^γ·log pⱼ, where p is the softmax of a row of logits.

    The arguments and results are those of `CrossEntropy`.

    Parameters
    ----------
    gamma : float
        At least 0. The larger it is, the less the easy samples count.
    alpha : sequence of float, optional
        A weight for each of the k classes, at least 0. Without it each has weight 1.

    Examples
    --------
    >>> gh.SoftmaxFocal(alpha=[1, 4]).value([0, 1], np.zeros((2, 2))).round(4)
    array([0.1733, 0.6931])
    """

    gamma: float = 2.0
    alpha: Sequence[float] | Array | None = None

    def _compile(self) -> NativeLoss:
        alpha = as_class_weights(self.alpha)
        vars(self).update(gamma=as_real(self.gamma, "gamma"), alpha=alpha)
        return softmax_loss(self.gamma, alpha)


@dataclass(frozen=True)
class GeneralizedCrossEntropy(SoftmaxLoss):
    """Σⱼ yⱼ·(1 − pⱼ^q)/q, where p is the softmax of a row of logits (Zhang and Sabuncu, 2018).

    It is for wrong labels. A label pulls p^q times as hard as under `CrossEntropy`, so one that the
    model finds unlikely counts for little. The arguments and results are those of `CrossEntropy`.

    It is not convex, and it is least where p goes as each class's frequency to the power 1/(1 − q).
    So the softmax of a fitted model is more confident than its labels.

    Parameters
    ----------
    q : float
        Above 0, where the limit is `CrossEntropy`, and at most 1. A larger q bears more wrong
        labels, and learns more slowly.

    Examples
    --------
    >>> gh.GeneralizedCrossEntropy(0.5).value([0, 0], [[0.0, 0.0, 0.0, 0.0], [0.0, 1e9, 0.0, 0.0]])
    array([1., 2.])
    """

    q: float = 0.7

    def _compile(self) -> NativeLoss:
        return generalized_cross_entropy(*self._real_parameters())
