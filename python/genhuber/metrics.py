"""The usual scores of a model's predictions, as scikit-learn defines them.

Each is a weighted mean over all entries, as a float. The arguments are those of a loss: `y_true`
and `y_pred` have equal shapes or one is a scalar, `weights` has that shape, and NaN propagates.
Masked samples are left out, and a score is in the unit of `y_true`. `sample_weight` is a second
name for `weights`, so that scikit-learn's ``make_scorer`` takes each of these.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _genhuber
from ._input.alignment import require_same_order
from ._input.arrays import (
    SINGLE,
    Array,
    as_numbers,
    as_real,
    float_type,
    open_objects,
    take_numbers,
)
from ._input.foreign import Contents, unwrap
from ._input.operands import (
    as_class_weights,
    either_weights,
    pair_classes,
    pair_entries,
    pair_residuals,
    row_weights,
)
from ._losses.pointwise import AbsolutePercentage, SquaredLog
from ._losses.residual import Absolute, LogCosh, Squared

__all__ = ["focal_loss", "log_cosh", "log_loss", "mae", "mape", "mse", "msle", "rmse"]

_SQUARED, _ABSOLUTE, _LOG_COSH = Squared(), Absolute(), LogCosh()
_SQUARED_LOG, _PERCENTAGE = SquaredLog(), AbsolutePercentage()


def mse(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean squared error.

    Examples
    --------
    >>> gh.metrics.mse([0, 0], [1, 7])
    25.0
    """
    return _SQUARED(y_true, y_pred, weights=weights, sample_weight=sample_weight)


def rmse(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The square root of `mse`, also where the squares overflow or underflow.

    Examples
    --------
    >>> gh.metrics.rmse([0, 0], [1, 7])
    5.0
    """
    return _genhuber.root_mean_square(
        pair_residuals(y_true, y_pred, either_weights(weights, sample_weight))[0]
    )


def msle(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean of (log(1 + y_pred) − log(1 + y_true))². Both must be above −1.

    Examples
    --------
    >>> round(gh.metrics.msle([0, 3], [1, 1]), 4)
    0.4805
    """
    return _SQUARED_LOG(y_true, y_pred, weights=weights, sample_weight=sample_weight)


def mae(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean absolute error.

    Examples
    --------
    >>> gh.metrics.mae([0, 0], [1, -7])
    4.0
    """
    return _ABSOLUTE(y_true, y_pred, weights=weights, sample_weight=sample_weight)


def mape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean of |y_pred − y_true| / |y_true|, as a fraction.

    A `y_true` of 0 raises ValueError, where scikit-learn divides by the machine epsilon.

    Examples
    --------
    >>> gh.metrics.mape([-4, 2], [-3, 3])
    0.375
    """
    return _PERCENTAGE(y_true, y_pred, weights=weights, sample_weight=sample_weight)


def log_cosh(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean of log cosh(y_pred − y_true).

    Examples
    --------
    >>> round(gh.metrics.log_cosh([0, 0], [0, 1000]), 4)
    499.6534
    """
    return _LOG_COSH(y_true, y_pred, weights=weights, sample_weight=sample_weight)


def log_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """The mean of −log p, where p is the probability given to the true class.

    As in scikit-learn, p is kept from ε to 1 − ε, where ε is the machine epsilon of `y_pred`. So
    p = 0 costs 36.04 in float64 and 15.94 in float32, and not inf. `Logistic` and `CrossEntropy`
    work from logits, and clip nothing.

    Parameters
    ----------
    y_true : array_like
        For two classes: 0 and 1, −1 and +1, bools, or probabilities. For k classes: n indices of
        the columns of `y_pred`, or (n, k) probabilities. Any other labels, such as 1 and 2 or text,
        name the classes in sorted order, as in scikit-learn, and each must then occur.
    y_pred : array_like
        The probability of the positive class, of shape (n,). Or (n, k) probabilities whose rows sum
        to 1 within 1e-4.
    weights : array_like, optional
        One for each sample.
    labels : array_like, optional
        All the classes, which are then sorted. Give them if `y_true` may lack one, as in a small
        fold: the labels 1 and 2 of the classes 1, 2 and 3 would pass for indices.

    Examples
    --------
    >>> round(gh.metrics.log_loss([0, 1], [0.1, 0.8]), 4)
    0.1643
    >>> round(gh.metrics.log_loss(["no", "yes"], [[0.9, 0.1], [0.2, 0.8]]), 4)
    0.1643
    """
    return focal_loss(
        y_true, y_pred, weights=weights, sample_weight=sample_weight, gamma=0.0, labels=labels
    )


def focal_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    gamma: float = 2.0,
    alpha: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """The mean of −α·(1 − p)^γ·log p, where p is the probability given to the true class.

    Parameters
    ----------
    y_true, y_pred, weights, labels : array_like
        As for `log_loss`, and clipped in the same way.
    gamma : float
        At least 0.
    alpha : float or array_like, optional
        For `y_pred` of shape (n,): the weight of the positive class, with 1 − `alpha` for the
        negative one. For shape (n, k): a weight for each class.

    Examples
    --------
    >>> round(gh.metrics.focal_loss([0, 1], [0.5, 0.5], alpha=0.25), 4)
    0.0866
    """
    gamma, weights = as_real(gamma, "gamma"), either_weights(weights, sample_weight)
    require_same_order(("y_true", "y_pred", "weights"), y_true, y_pred, weights)
    prediction = take_numbers(y_pred, "y_pred")
    truth = _number_labels(y_true, prediction.values.shape, weights, labels)
    single = float_type(prediction.values) is SINGLE
    if prediction.values.ndim >= 2:
        operands, _ = pair_classes(truth, prediction, weights)
        return _genhuber.multiclass_score(operands, gamma, as_class_weights(alpha), single)
    operands = pair_entries(truth, prediction, weights)
    positive_weight = None if alpha is None else as_real(alpha, "alpha")
    return _genhuber.binary_score(operands, gamma, positive_weight, single)


def _number_labels(
    y_true: ArrayLike, shape: tuple[int, ...], weights: ArrayLike | None, labels: ArrayLike | None
) -> Contents:
    """`y_true` for predictions of this `shape`: as it is, or as places among the sorted classes."""
    truth = open_objects(unwrap(y_true, "y_true"), "y_true")
    values, mask, _ = truth
    if not (values.size and values.ndim == 1 and values.shape == shape[:1]):
        return as_numbers(truth, "y_true")
    classes, least = (shape[1], 0) if len(shape) > 1 else (2, -1)

    def are_ready(numbers: Array) -> bool:
        return bool(numbers.min() >= least and numbers.max() < classes)

    are_objects = values.dtype.kind == "O"
    is_text = any(map(_is_text, values)) if are_objects else values.dtype.kind in "SUT"
    if not is_text:
        values, _, _ = truth = as_numbers(truth, "y_true")
        if labels is None and are_ready(values):
            return truth
    given = row_weights(weights, len(values), mask)
    rows = slice(None) if given is None else given != 0
    if is_text and are_objects and not all(map(_is_text, values[rows])):
        raise ValueError("y_true has missing values or numbers among its text")
    names = np.unique(values[rows] if labels is None else np.asarray(labels))
    if labels is None and not is_text:
        are_names = len(names) == classes and np.isfinite(names).all() and not (names % 1).any()
        # Any other numbers are the kernel's to judge.
        if not are_names or are_ready(names):
            return truth
    if len(names) != classes:
        source = "y_true" if labels is None else "labels"
        raise ValueError(f"{source} has {len(names)} classes, but y_pred has {classes}")
    if strangers := values[rows][~np.isin(values[rows], names)].tolist():
        raise ValueError(f"y_true has the label {strangers[0]!r}, which labels lacks")
    places = np.zeros(len(values), np.int64)
    places[rows] = np.searchsorted(names, values[rows])
    return Contents(places, mask)


def _is_text(label: object) -> bool:
    return isinstance(label, str)
