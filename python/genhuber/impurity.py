"""How mixed a set of labels is, and how much a split unmixes it, as in decision trees.

Labels are one-dimensional, and of any sortable type. Entropies are in bits. `weights` has one entry
for each sample, finite and at least 0.

A sample is left out if its weight is 0, or if its label, part or feature is missing: None, NaN,
NaT, NA or masked. If none is left, the call raises ValueError. Time is O(n log n) and memory O(n),
however many labels differ.
"""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _genhuber
from ._input.alignment import require_same_order
from ._input.arrays import filled, take_numbers
from ._input.codes import Labels, encode
from ._input.operands import weights_of_shape

__all__ = [
    "best_split",
    "entropy",
    "gain_ratio",
    "gini",
    "information_gain",
    "split_gini",
    "uncertainty_coefficient",
]


def gini(y: Labels, *, weights: ArrayLike | None = None) -> float:
    """The Gini impurity 1 − Σp², where each p is one label's share of the weight.

    Examples
    --------
    >>> gh.impurity.gini(["cat", "cat", "cat", "dog"])
    0.375
    """
    return _of_whole("gini", y, weights)


def entropy(y: Labels, *, weights: ArrayLike | None = None) -> float:
    """The entropy H(y) = −Σp·log₂p, where each p is one label's share of the weight.

    Examples
    --------
    >>> gh.impurity.entropy(["cat", "dog", "eel"], weights=[2, 1, 1])
    1.5
    """
    return _of_whole("entropy", y, weights)


def split_gini(y: Labels, by: Labels, *, weights: ArrayLike | None = None) -> float:
    """The mean of `gini` over the parts that `by` names, each counted by its weight.

    Examples
    --------
    >>> gh.impurity.split_gini([0, 0, 0, 1], by=["a", "a", "b", "b"])
    0.25
    """
    return _of_parts("gini", y, by, weights)


def information_gain(y: Labels, by: Labels, *, weights: ArrayLike | None = None) -> float:
    """H(y) − H(y | by), which is the mutual information of the labels and the parts.

    Examples
    --------
    >>> gh.impurity.information_gain([0, 0, 1, 1], by=["a", "b", "c", "d"])
    1.0
    """
    return _of_parts("information_gain", y, by, weights)


def gain_ratio(y: Labels, by: Labels, *, weights: ArrayLike | None = None) -> float:
    """`information_gain` over H(by), as in C4.5. It is 0 if there is one part.

    Examples
    --------
    >>> gh.impurity.gain_ratio([0, 0, 1, 1], by=["a", "b", "c", "d"])
    0.5
    """
    return _of_parts("gain_ratio", y, by, weights)


def uncertainty_coefficient(y: Labels, by: Labels, *, weights: ArrayLike | None = None) -> float:
    """`information_gain` over H(y), which is Theil's U. It is 1 if there is one label.

    Examples
    --------
    >>> gh.impurity.uncertainty_coefficient([0, 0, 1, 1], by=["a", "b", "c", "d"])
    1.0
    """
    return _of_parts("uncertainty_coefficient", y, by, weights)


def best_split(
    x: ArrayLike,
    y: Labels,
    criterion: Literal["gini", "entropy"] = "gini",
    *,
    weights: ArrayLike | None = None,
) -> tuple[float, float]:
    """The cut of a numeric feature into ``x <= threshold`` and the rest that gains the most.

    Parameters
    ----------
    x : array_like
        The feature, with a real number for each sample.
    y : array_like
        The labels.
    criterion : {"gini", "entropy"}
        The measure of impurity.
    weights : array_like, optional
        One for each sample.

    Returns
    -------
    threshold : float
        Midway between two neighboring values of `x`, or the lower one if no finite float lies
        between. The lowest cut wins a tie. NaN if `x` has only one value.
    gain : float
        The impurity of the whole, less the weighted mean impurity of the two sides. 0 if `x` has
        only one value.

    Examples
    --------
    >>> gh.impurity.best_split([4, 1, 2, 8], ["b", "a", "a", "b"])
    (3.0, 0.5)
    """
    if criterion not in ("gini", "entropy"):
        raise ValueError(f"criterion must be 'gini' or 'entropy', not {criterion!r}")
    require_same_order(("x", "y", "weights"), x, y, weights)
    feature, classes = filled(*take_numbers(x, "x")[:2]), encode(y, "y")
    if feature.shape != classes.shape:
        raise ValueError(f"x must have shape {classes.shape}, not {feature.shape}")
    weights = weights_of_shape(weights, classes.shape)
    split = _genhuber.best_split(feature, classes, criterion == "entropy", weights)
    return (split["threshold"], split["gain"]) if split else (math.nan, 0.0)


def _of_whole(measure: str, y: Labels, weights: ArrayLike | None) -> float:
    require_same_order(("y", "weights"), y, weights)
    classes = encode(y, "y")
    weights = weights_of_shape(weights, classes.shape)
    return _genhuber.impurity(measure, classes, np.zeros(len(classes), np.intp), weights)


def _of_parts(measure: str, y: Labels, by: Labels, weights: ArrayLike | None) -> float:
    require_same_order(("y", "by", "weights"), y, by, weights)
    classes, parts = encode(y, "y"), encode(by, "by")
    if parts.shape != classes.shape:
        raise ValueError(f"by must have shape {classes.shape}, not {parts.shape}")
    return _genhuber.impurity(measure, classes, parts, weights_of_shape(weights, classes.shape))
