"""Impurity measures against scikit-learn and SciPy, on labels of many types."""

import datetime
from collections import UserList

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.stats
from sklearn.metrics import completeness_score, homogeneity_score, mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from genhuber import impurity

CRITERIA = ["gini", "entropy"]
OF_PARTS = [
    impurity.split_gini,
    impurity.information_gain,
    impurity.gain_ratio,
    impurity.uncertainty_coefficient,
]


def close(expected):
    return pytest.approx(expected, rel=1e-11, abs=0)


def related_labels(seed, n=300):
    generator = np.random.default_rng(seed)
    by = generator.integers(0, 7, n)
    return (by + generator.integers(0, 3, n)) % 5, by, generator.uniform(0.1, 2, n)


def stump(x, y, criterion, weights):
    """scikit-learn's root impurity, threshold and mean impurity of the two sides."""
    model = DecisionTreeClassifier(max_depth=1, criterion=criterion)
    tree = model.fit(x[:, None], y, sample_weight=weights).tree_
    sides = np.average(tree.impurity[1:], weights=tree.weighted_n_node_samples[1:])
    return tree.impurity[0], tree.threshold[0], sides


def test_entropy_matches_scipy():
    y, _, weights = related_labels(0)
    assert impurity.entropy(y) == close(scipy.stats.entropy(np.bincount(y), base=2))
    weighted = scipy.stats.entropy(np.bincount(y, weights), base=2)
    assert impurity.entropy(y, weights=weights) == close(weighted)


def test_gains_match_scikit_learn():
    y, by, _ = related_labels(1)
    assert impurity.information_gain(y, by) == close(mutual_info_score(y, by) / np.log(2))
    assert impurity.uncertainty_coefficient(y, by) == close(homogeneity_score(y, by))
    assert impurity.gain_ratio(y, by) == close(completeness_score(y, by))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(6))
def test_best_split_matches_a_scikit_learn_stump(criterion, seed):
    y, by, weights = related_labels(seed)
    x = by + np.random.default_rng(seed).integers(0, 16, len(y)) / 8
    weights = weights if seed % 2 else None
    root, threshold, sides = stump(x, y, criterion, weights)
    assert impurity.best_split(x, y, criterion, weights=weights) == (threshold, close(root - sides))
    assert getattr(impurity, criterion)(y, weights=weights) == close(root)
    if criterion == "gini":
        assert impurity.split_gini(y, x <= threshold, weights=weights) == close(sides)


@pytest.mark.parametrize("measure", OF_PARTS)
@pytest.mark.parametrize("unit", [1, 1e-320, 1e307])
def test_integer_weights_equal_repeats_at_any_scale(measure, unit):
    y, by, _ = related_labels(2)
    counts = np.arange(len(y)) % 4
    repeated = measure(y.repeat(counts), by.repeat(counts))
    assert measure(y, by, weights=counts * unit) == close(repeated)


def test_split_gini_weights_the_parts_by_size():
    # The plain sums, 40/81 and 16/25, would prefer the lopsided split.
    y = [0] * 5 + [1] * 5
    lopsided = impurity.split_gini(y, [0] + [1] * 9)
    even = impurity.split_gini(y, [0, 0, 0, 0, 1, 0, 1, 1, 1, 1])
    assert (lopsided, even) == (close(4 / 9), close(8 / 25))


def test_the_two_ratios_divide_by_different_entropies():
    # H(y) is 1 bit and H(by) is 2, and the parts tell all of y.
    y, by = [0, 0, 1, 1], [0, 1, 2, 3]
    assert impurity.gain_ratio(y, by) == 0.5
    assert impurity.uncertainty_coefficient(y, by) == 1


def test_one_part_gains_nothing_and_one_label_is_certain():
    assert impurity.gain_ratio([0, 1], [5, 5]) == 0
    assert impurity.uncertainty_coefficient([5, 5], [0, 1]) == homogeneity_score([5, 5], [0, 1])
    assert str(impurity.entropy([5, 5])) == str(impurity.gini([5, 5])) == "0.0"


def test_a_rare_class_keeps_its_digits():
    assert impurity.gini([0, 1], weights=[1, 1e-30]) == close(2e-30)
    bits = 1e-30 * (np.log2(1e30) + np.log2(np.e))
    assert impurity.entropy([0, 1], weights=[1, 1e-30]) == close(bits)


DAY, BIG = datetime.date(2020, 1, 1), 2**60


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "a", "a", "b", float("nan")],
        [(1, "a"), (1, "a"), (1, "a"), (1, "b"), None],
        [UserList([1]), UserList([1]), UserList([1]), UserList([2]), None],
        [DAY, DAY, DAY, datetime.date.max, None],
        np.array([0.0, -0.0, 0.0, np.inf, np.nan]),
        np.array(["2020", "2020", "2020", "2021", "NaT"], "M8[D]"),
        np.ma.array(["a", "a", "a", "b", "b"], mask=[0, 0, 0, 0, 1]),
        pd.Series(["a", "a", "a", "b", None], dtype="category"),
        pd.Series(["a", "a", "a", "b", None], dtype="string"),
        pd.Series([BIG, BIG, BIG, BIG + 1, None], dtype="Int64"),
        pd.Series(pd.to_datetime(["2020", "2020", "2020", "2021", None], utc=True)),
        pl.Series([BIG, BIG, BIG, BIG + 1, None]),
        pl.Series([True, True, True, False, None]),
        pl.Series(["a", "a", "a", "b", None]),
        pa.array(["a", "a", "a", "b", None]),
    ],
)
def test_labels_of_any_type_with_one_missing(labels):
    assert impurity.gini(labels) == 3 / 8
    assert impurity.split_gini([0, 0, 1, 1, 0], by=labels) == close(1 / 3)


def test_all_labels_may_differ():
    labels = np.random.default_rng(0).permutation(2**17)
    assert impurity.information_gain(labels, labels[::-1]) == close(17)
    assert impurity.best_split(labels, labels, "entropy") == (2**16 - 0.5, close(1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_threshold_separates_any_two_floats(dtype):
    top, odd = np.finfo(dtype).max, np.nextafter(dtype(1), dtype(2))
    pairs = [(1, odd), (odd, np.nextafter(odd, dtype(2))), (top / 2, top), (-top, top)]
    for pair in [*pairs, (0, np.inf), (-np.inf, 0), (-np.inf, np.inf)]:
        x = np.array(pair, dtype)
        threshold, gain = impurity.best_split(x, [0, 1])
        assert ((x <= threshold).tolist(), gain) == ([True, False], 0.5)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_lowest_cut_wins_a_tie(criterion):
    threshold, _ = impurity.best_split(range(6), [0, 1, 1, 2, 2, 3], criterion, weights=0.1)
    assert threshold == 2.5
    assert impurity.best_split(range(4), [0, 1, 1, 0], criterion, weights=0.1)[0] == 0.5


def test_samples_that_are_left_out_do_not_move_the_threshold():
    x, y = [0, 1, np.nan, 3, 10], [0, 1, 0, None, 1]
    assert impurity.best_split(x, y, weights=[1, 0, 1, 1, 1]) == (5, 0.5)


def test_a_constant_feature_has_no_cut():
    threshold, gain = impurity.best_split([0.0, -0.0, np.nan], [0, 1, 1])
    assert np.isnan(threshold)
    assert gain == 0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: impurity.gini([]), ValueError, "y has no sample"),
        (lambda: impurity.gini([0, None], weights=[0, 1]), ValueError, "y has no sample"),
        (lambda: impurity.gini([[0], [1]]), ValueError, "y must be one-dimensional"),
        (lambda: impurity.gini("ab"), ValueError, "y must be one-dimensional"),
        (lambda: impurity.gini([{}, {1: 2}]), TypeError, "y must hold labels"),
        (lambda: impurity.gini([0, 1], weights=[1, -1]), ValueError, "weights .* index 1"),
        (lambda: impurity.gini([0, 1], weights=[1, 1, 1]), ValueError, "weights must have shape"),
        (lambda: impurity.gain_ratio([0, 1], [0]), ValueError, "by must have shape"),
        (lambda: impurity.best_split([0], [0, 1]), ValueError, "x must have shape"),
        (lambda: impurity.best_split(["a"], [0]), TypeError, "x must hold real"),
        (lambda: impurity.best_split([0], [0], "mse"), ValueError, "criterion"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call()
