"""The losses of ratios and labels. Their formulas are in Rust, under the same names."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from .._genhuber import NativeLoss, focal_loss, plain_loss
from .._input.arrays import as_real, float_type
from .._input.operands import Paired, pair_labels, weigh_truths
from .base import Loss


class _PairLoss(Loss):
    """A loss of one truth and one prediction for each sample."""

    def _compile(self) -> NativeLoss:
        return plain_loss(self._built_in().__name__)

    def _best_constant(self, y_true: ArrayLike, weights: ArrayLike | None) -> Any:
        truth, weights = weigh_truths(y_true, weights, in_rows=False)
        (best,) = self._native.best_constant(truth, weights)
        return float_type(truth).type(best)


class _LabelLoss(_PairLoss):
    """A loss of a label and a score."""

    def _pair_up(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
        return pair_labels(y_true, y_pred, weights)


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
