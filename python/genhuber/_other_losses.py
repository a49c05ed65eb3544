"""The losses of ratios, labels and classes. Their formulas are in Rust, under the same names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Paired, as_real, float_type
from ._genhuber import NativeLoss, focal_loss, plain_loss, softmax_loss
from ._labels import as_class_weights, pair_labels, pair_rows, weigh_truths
from ._loss import Loss


class _PairLoss(Loss):
    """A loss of one truth and one prediction for each sample."""

    def _compile(self) -> NativeLoss:
        return plain_loss(type(self).__name__)

    def _best_constant(self, y_true: ArrayLike, weights: ArrayLike | None) -> Any:
        truth, weights = weigh_truths(y_true, weights, None)
        (best,) = self._native.best_constant(truth, weights)
        return float_type(truth).type(best)


class _LabelLoss(_PairLoss):
    """A loss of a label and a score."""

    def _pair_up(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
        return pair_labels(y_true, y_pred, weights)


class _SoftmaxLoss(Loss):
    """A loss of a row of logits."""

    def _pair_up(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
        return pair_rows(y_true, y_pred, weights)

    def _value_shape(self, y_pred: Array) -> tuple[int, ...]:
        return y_pred.shape[:1]

    def _best_constant(self, y_true: ArrayLike, weights: ArrayLike | None) -> Any:
        truth, weights = weigh_truths(y_true, weights, 1)
        if truth.ndim not in (1, 2):
            raise ValueError(
                f"y_true must have shape (samples,) or (samples, classes), not {truth.shape}"
            )
        logits = self._native.best_constant(truth, weights)
        return np.array(logits, float_type(truth))


@dataclass(frozen=True)
class SquaredLog(_PairLoss):
    """(log(1 + y_pred) − log(1 + y_true))². Its mean is the mean squared log error.

    Both arguments must be above −1. The loss is not convex: it bends down where 1 + `y_pred` is
    more than e times 1 + `y_true`.

    Examples
    --------
    >>> float(gh.SquaredLog().best_constant([1.0, 7.0]).round(12))
    3.0
    """


@dataclass(frozen=True)
class AbsolutePercentage(_PairLoss):
    """|y_pred − y_true| / |y_true|. Its mean is the mean absolute percentage error, as a fraction.

    `y_true` must not be 0. The best constant is the median under the weights 1/|y_true|.

    Examples
    --------
    >>> gh.AbsolutePercentage()([-4.0, 2.0], [-3.0, 3.0])
    0.375
    """


@dataclass(frozen=True)
class Logistic(_LabelLoss):
    """The log loss of two classes, −y·log p − (1 − y)·log(1 − p), where `y_pred` is p's logit.

    `y_true` holds 0 and 1, −1 and +1, bools, or probabilities. The best constant is their log-odds,
    which is ±inf if there is one class.

    Examples
    --------
    >>> gh.Logistic().gradient_hessian([0, 1], [0.0, 0.0])
    (array([ 0.5, -0.5]), array([0.25, 0.25]))
    """


@dataclass(frozen=True)
class Exponential(_LabelLoss):
    """e^−m, as in AdaBoost. The margin m is `y_pred`, negated for the negative class.

    `y_true` holds 0 and 1, −1 and +1, or bools. The best constant is half their log-odds, which is
    ±inf if there is one class.

    Examples
    --------
    >>> gh.Exponential().gradient([-1, 1], [0.0, 0.0])
    array([ 1., -1.])
    """


@dataclass(frozen=True)
class Hinge(_LabelLoss):
    """max(0, 1 − m). The margin m is `y_pred`, negated for the negative class.

    `y_true` holds 0 and 1, −1 and +1, or bools. The gradient at m = 1 is 0. The best constant is
    ±1 for the heavier class, and 0 on a tie.

    Examples
    --------
    >>> gh.Hinge().value([True, True, False], [2.0, 0.25, 0.25])
    array([0.  , 0.75, 1.25])
    """


@dataclass(frozen=True)
class Focal(_LabelLoss):
    """−α·(1 − p)^γ·log p for two classes, where p is the probability of the true class.

    This is from Lin et al., "Focal Loss for Dense Object Detection". `y_pred` is the logit of the
    positive class, and `y_true` holds 0 and 1, −1 and +1, or bools. For γ > 0 the Hessian is
    negative far on the wrong side. The best constant is ±inf if there is one class.

    Parameters
    ----------
    gamma : float
        At least 0. The larger it is, the less the easy samples count. 0 gives `Logistic`.
    alpha : float, optional
        From 0 to 1: the weight of the positive class, with 1 − `alpha` for the negative one.
        Without it both have weight 1.

    Examples
    --------
    >>> gh.Focal().value(1, [-3.0, 0.0, 3.0]).round(4)
    array([2.7663e+00, 1.7330e-01, 1.0000e-04])
    """

    gamma: float = 2.0
    alpha: float | None = None

    def _compile(self) -> NativeLoss:
        alpha = None if self.alpha is None else as_real(self.alpha, "alpha")
        vars(self).update(gamma=as_real(self.gamma, "gamma"), alpha=alpha)
        return focal_loss(self.gamma, self.alpha)


@dataclass(frozen=True)
class CrossEntropy(_SoftmaxLoss):
    """−Σⱼ yⱼ·log pⱼ, where p is the softmax of a row of logits.

    `y_pred` has shape (n, k). `y_true` is n class indices, or (n, k) probabilities whose rows sum
    to 1 within 1e-4. `weights` and `value` have shape (n,). `gradient` and `hessian` have shape
    (n, k), and the Hessian is the diagonal. Where a gradient pⱼ − yⱼ nearly cancels, its error is
    a few ULP of pⱼ.

    The best constant is a row of logits. A class that never occurs gets −inf, and the others sum
    to 0. With indices, the largest is taken to be the last class.

    Examples
    --------
    >>> gh.CrossEntropy().gradient([2], [[0.0, 0.0, 0.0, 0.0]])
    array([[ 0.25,  0.25, -0.75,  0.25]])
    """

    def _compile(self) -> NativeLoss:
        return softmax_loss(0.0, None)


@dataclass(frozen=True)
class SoftmaxFocal(_SoftmaxLoss):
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
