"""Likely mistakes get a warning or an error that names the cure."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import genhuber as gh

X = pd.Series([1, 2, 30], list("abc"))
OTHER = pd.Series([1, 1, 0], list("cba"))
FRAME = pd.DataFrame(np.arange(9.0).reshape(3, 3) ** 2, X.index, list("uvw"))
CUBE = xr.DataArray(FRAME, dims=["row", "column"])


def test_weights_in_another_order_pair_by_position_and_warn():
    with pytest.warns(UserWarning, match="x and weights have the same labels in another order"):
        assert gh.center(X, weights=pd.Series([1, 1, 5], list("cba"))) == 30


@pytest.mark.parametrize(
    ("call", "first", "second"),
    [
        (lambda x, w: gh.estimate(x, weights=w), X, OTHER),
        (lambda x, w: gh.mad(x, axis=0, weights=w), FRAME, OTHER),
        (lambda x, w: gh.center(x, axis=1, weights=w), FRAME, FRAME.iloc[1, ::-1]),
        (lambda x, s: gh.center(x, axis=0, scale=s), FRAME, FRAME.iloc[1, ::-1]),
        (lambda x, w: gh.center(x, weights=w), FRAME, FRAME[list("wvu")]),
        (lambda x, w: gh.center(x, weights=w), FRAME, FRAME.T),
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
def test_every_function_warns_once_at_the_callers_line(call, first, second):
    with pytest.warns(UserWarning, match="in another order") as caught:
        found = call(first, second)
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(found, call(first.to_numpy(), second.to_numpy()))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "index", [list("abc"), list("abz"), range(3), pd.MultiIndex.from_tuples([(1, 2)] * 3)]
)
def test_the_same_order_and_other_labels_pass_quietly(index):
    assert gh.center(X, weights=pd.Series([1, 1, 5], index)) == 30


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_rolling_across_the_columns_of_a_frame_warns_unless_it_is_asked_for(make):
    frame = make({"u": [1.0, 2, 3], "v": [3.0, 6, 9]})
    with pytest.warns(UserWarning, match="axis=0") as caught:
        found = gh.rolling_center(frame, 2)
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(found, gh.rolling_center(frame, 2, axis=1))
    np.testing.assert_array_equal(found[:, 1], [2, 4, 6])
    np.testing.assert_array_equal(gh.rolling_center(frame, 2, axis=0)[2], [2.5, 7.5])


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
