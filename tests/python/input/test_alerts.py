"""Likely mistakes get an error that names the cure."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import genhuber as gh

X = pd.Series([1, 2, 30], list("abc"))
OTHER = pd.Series([1, 1, 0], list("cba"))
FRAME = pd.DataFrame(np.arange(9.0).reshape(3, 3) ** 2, X.index, list("uvw"))
CUBE = xr.DataArray(FRAME, dims=["row", "column"])


@pytest.mark.parametrize(
    ("call", "first", "second"),
    [
        (lambda x, w: gh.estimate(x, weights=w), X, OTHER),
        (lambda x, w: gh.mad(x, axis=0, weights=w), FRAME, OTHER),
        (lambda x, w: gh.center(x, axis=1, weights=w), FRAME, FRAME.iloc[1, ::-1]),
        (lambda x, s: gh.center(x, axis=0, scale=s), FRAME, FRAME.iloc[1, ::-1]),
        (lambda x, w: gh.center(x, weights=w), FRAME, FRAME[list("wvu")]),
        (lambda x, w: gh.center(x, weights=w), FRAME, FRAME.T),
        (gh.difference, FRAME, FRAME[list("wvu")]),
        (lambda x, by: gh.hampel(x, 2, by=by), X, OTHER),
        (lambda x, w: gh.center(x, weights=w), CUBE, CUBE.T),
        (lambda x, w: gh.center(x, axis=0, weights=w), CUBE, CUBE[::-1, 1]),
        (lambda x, labels: gh.group_center(x, labels)[1], X, OTHER),
        (lambda k, w: gh.group_center([1, 2, 3], k, weights=w)[1], X * 0, OTHER),
        (lambda x, s: gh.rolling_center(x, 2, scale=s), X, OTHER + 1),
        (lambda x, w: gh.spatial_center(x, weights=w), FRAME, OTHER),
        (lambda y, w: gh.Huber().best_constant(y, weights=w), X, OTHER),
        (lambda y, w: gh.SquaredLog().best_constant(y, weights=w), X, OTHER),
        (gh.Huber().gradient, X, OTHER),
        (gh.CrossEntropy(), OTHER, FRAME),
        (gh.metrics.rmse, CUBE, CUBE.T),
        (gh.metrics.log_loss, OTHER, X / 40),
        (lambda y, w: gh.metrics.log_loss(y, 0.5, sample_weight=w), OTHER, X),
        (gh.impurity.best_split, X, OTHER),
        (gh.impurity.information_gain, X, OTHER),
        (lambda y, w: gh.impurity.gini(y, weights=w), X, OTHER),
    ],
)
def test_labels_in_another_order_are_refused(call, first, second):
    with pytest.raises(ValueError, match=r"pair up by position.*to_numpy"):
        call(first, second)
    assert call(first.to_numpy(), second.to_numpy()) is not None


@pytest.mark.parametrize("index", [list("abz"), range(3), pd.MultiIndex.from_tuples([(1, 2)] * 3)])
def test_other_labels_are_refused_except_for_predictions(index):
    with pytest.raises(ValueError, match="x and weights pair up by position"):
        gh.center(X, weights=pd.Series([1, 1, 5], index))
    assert gh.metrics.mae(X, pd.Series([1, 2, 27], index)) == 1
    assert gh.center(X, gh.Absolute(), weights=pd.Series([1, 1, 5], X.index)) == 30


@pytest.mark.parametrize(
    ("call", "error", "cure"),
    [
        (lambda: gh.center(FRAME, 0), TypeError, "write axis=0"),
        (lambda: gh.estimate(FRAME, (0, 1)), TypeError, r"write axis=\(0, 1\)"),
        (lambda: gh.rolling_center(FRAME, 2, np.int64(0)), TypeError, "write axis=0"),
        (lambda: gh.rolling_center(X, 2, center=True), TypeError, "write centered=True"),
        (lambda: gh.rolling_center(X, 2, min_periods=1), TypeError, "write min_count=1"),
        (lambda: gh.group_center(X, ["u", "v"]), ValueError, "center_by"),
        (lambda: gh.group_center(X, [FRAME["u"], FRAME["v"]]), ValueError, "center_by"),
        (lambda: gh.group_center(X, [X, X, X]), ValueError, "center_by"),
        (lambda: gh.group_center(X, [pl.Series(X)] * 3), ValueError, "center_by"),
        (lambda: gh.group_center(X, [[0, 1, 0], [1, 1, 1]]), ValueError, "center_by"),
        (lambda: gh.group_center(X, FRAME[["u", "v"]]), ValueError, "center_by"),
    ],
)
def test_an_error_names_the_cure(call, error, cure):
    with pytest.raises(error, match=cure):
        call()
