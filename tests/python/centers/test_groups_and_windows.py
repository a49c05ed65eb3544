"""Groups and windows equal `center` on each slice."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.ndimage
from oracle import assert_accurate

import genhuber as gh

LOSSES = [gh.LogExp(), gh.Huber(), gh.LogExp(1, -1), gh.Absolute(), gh.Squared()]


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize(("rows", "spread"), [(50, 4), (5000, 100), (600_000, 3)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.filterwarnings("ignore:.*have a scale of 0")
def test_groups_equal_their_slices(loss, rows, spread, weighted):
    rng = np.random.default_rng(rows)
    x, labels = np.round(rng.standard_t(3, rows), 2), 3 * rng.geometric(1 / spread, rows) - 10
    x[np.setdiff1d(np.arange(0, rows, 50), np.unique(labels, return_index=True)[1])] = np.nan
    weights = rng.random(rows) if weighted else None
    keys, centers = gh.group_center(x, labels, loss, weights=weights, nan_policy="omit")
    np.testing.assert_array_equal(keys, np.unique(labels), strict=True)
    for key, found in zip(keys, centers, strict=True):
        chosen = labels == key
        part = weights[chosen] if weighted else None
        expected = gh.estimate(x[chosen], loss, weights=part, nan_policy="omit")
        assert_accurate(found, expected.center, 0.67 * expected.scale)


def test_each_column_and_group_may_have_its_own_scale():
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(300, 2)).astype(np.float32), rng.choice([2, 5, 9], 300)
    scales, weights = rng.uniform(0.1, 2, (3, 2)), rng.random(300)
    keys, centers = gh.group_center(x, labels, scale=scales, weights=weights)
    expected = [
        gh.center(x[labels == key], axis=0, scale=scale, weights=weights[labels == key])
        for key, scale in zip(keys, scales, strict=True)
    ]
    assert centers.dtype == np.float32
    assert_accurate(centers, np.array(expected), 0.5)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", None, "a", "b"],
        ["b", np.nan, "a", "b"],
        [2.5, np.nan, -1.0, 2.5],
        np.array(["2026-02", "NaT", "2026-01", "2026-02"], "M8[M]"),
        np.ma.masked_equal([7, 0, 3, 7], 0),
        pd.Series([2**60 + 1, None, 2**60, 2**60 + 1], dtype="Int64"),
        pd.Series([True, None, False, True], dtype="boolean"),
        pd.Series(["b", None, "a", "b"], dtype="category"),
        pl.Series(["b", None, "a", "b"]),
        pl.Series([2**60 + 1, None, 2**60, 2**60 + 1]),
    ],
    ids=lambda labels: str(getattr(labels, "dtype", "list")),
)
def test_rows_with_a_missing_label_are_dropped(labels):
    keys, centers = gh.group_center([1, 100, 5, 3], labels)
    high, _, low, _ = labels
    assert list(keys) == [low, high]
    np.testing.assert_array_equal(centers, [5, 2])


@pytest.mark.parametrize(
    "labels",
    [np.array([127, -128], "i1"), np.array([2**64 - 1, 2**64 - 2], "u8"), [2**63 - 1, -(2**63)]],
    ids=str,
)
def test_integer_labels_at_the_ends_of_their_type(labels):
    keys, centers = gh.group_center(np.tile([1, 2], 200), np.tile(labels, 200))
    assert list(keys) == list(labels[::-1])
    np.testing.assert_array_equal(centers, [2, 1])


def test_empty_groups_and_no_groups():
    with pytest.warns(RuntimeWarning, match="1 group"):
        _, centers = gh.group_center([np.nan, 4], [0, 2], nan_policy="omit")
    np.testing.assert_array_equal(centers, [np.nan, 4])
    assert [part.shape for part in gh.group_center([], [])] == [(0,), (0,)]


def test_bad_groups_are_named():
    with pytest.raises(ValueError, match=r"labels must have shape \(2,\)"):
        gh.group_center([1, 2], [1])
    with pytest.raises(TypeError, match="labels must be of one type"):
        gh.group_center([1, 2], [1, "a"])
    with pytest.raises(ValueError, match=r"x must have shape \(n,\) or \(n, k\)"):
        gh.group_center(1, [1])
    with pytest.raises(ValueError, match=r"weights must be finite .* index 2"):
        gh.group_center([1, 2, 3], [1, 0, 0], weights=[1, 1, -1])


def test_pandas_groupby_agg():
    frame = pd.DataFrame({"k": list("abab"), "c": pd.array([1, 5, 3, 9], "Int64")})
    assert frame.groupby("k")["c"].agg(gh.center).to_dict() == {"a": 2, "b": 7}


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize("window", [1, 4, 25, 300])
@pytest.mark.parametrize("scale", ["auto", 0.3])
def test_windows_equal_their_slices(loss, window, scale):
    rng = np.random.default_rng(window)
    x = np.round(rng.standard_t(2, 2300), 1) + 500 * (np.arange(2300) // 700)
    slices = np.lib.stride_tricks.sliding_window_view(x, window)
    found = gh.rolling_center(x, window, loss, scale=scale)
    expected = gh.center(slices, loss, axis=1, scale=scale)
    assert np.isnan(found[: window - 1]).all()
    assert_accurate(found[window - 1 :], expected, np.maximum(gh.mad(slices, axis=1), 0.1))


SERIES = {
    "heavy tails": lambda rng, n: rng.standard_t(1, n),
    "walk": lambda rng, n: 1e6 + np.cumsum(rng.normal(size=n)),
    "jumps": lambda rng, n: rng.normal(size=n) + 1e4 * (np.arange(n) // 2500 % 2),
    "fading": lambda rng, n: rng.normal(size=n) * np.geomspace(1e30, 1e-30, n),
    "levels": lambda rng, n: rng.poisson(np.linspace(0.2, 5, n)).astype(float),
    "steps": lambda rng, n: np.round(rng.normal(size=n), 1) + 30 * (np.arange(n) // 470),
    "rounded walk": lambda rng, n: np.round(np.cumsum(rng.normal(size=n))),
    "two clusters": lambda rng, n: np.where(rng.random(n) < 0.45, 19.0, rng.normal(size=n)),
    "calming": lambda rng, n: rng.normal(size=n) * np.where(np.arange(n) < n // 4, 1e4, 1),
    "extremes": lambda rng, n: np.where(
        rng.random(n) < 0.05, rng.choice([np.inf, -np.inf, 1e300, np.nan], n), rng.normal(size=n)
    ),
}


@pytest.mark.parametrize("loss", [gh.LogExp(), gh.Huber(), gh.Quantile(0.9), gh.Tukey()], ids=repr)
@pytest.mark.parametrize("window", [60, 700, 5000])
@pytest.mark.parametrize("name", SERIES)
def test_long_windows_carry_no_error_from_one_to_the_next(loss, window, name):
    window = window if loss.is_convex else min(window, 20 + window // 16)
    x = SERIES[name](np.random.default_rng(window), 9000 if loss.is_convex else 3 * window)
    ends = np.arange(1, x.size + 1, 37)
    slices = np.lib.stride_tricks.sliding_window_view(np.r_[[np.nan] * window, x], window)[ends]
    found = gh.rolling_center(x, window, loss, min_count=1)[ends - 1]
    options = {"axis": 1, "nan_policy": "omit"}
    with warnings.catch_warnings(action="ignore"):
        expected = gh.estimate(slices, loss, **options)
    assert_accurate(found, expected.center, np.nan_to_num(0.67 * expected.scale, posinf=0))


@pytest.mark.parametrize("loss", [gh.LogExp(), gh.Huber()], ids=repr)
@pytest.mark.parametrize("scale", [0.01, 3, 50, 1e4])
@pytest.mark.parametrize("name", SERIES)
def test_long_windows_keep_their_digits_at_a_scale_far_from_the_mad(loss, scale, name):
    x, window = SERIES[name](np.random.default_rng(0), 4000), 701
    slices = np.lib.stride_tricks.sliding_window_view(x, window)[::41]
    found = gh.rolling_center(x, window, loss, scale=scale, min_count=1)[window - 1 :: 41]
    expected = gh.center(slices, loss, axis=1, scale=scale, nan_policy="omit")
    mad = 0.6745 * gh.mad(slices, axis=1, nan_policy="omit")
    assert_accurate(found, expected, np.where(mad > 0, mad, min(scale, 1)))


def test_a_window_too_long_for_a_tile_finds_the_lowest_minimum():
    x, window = SERIES["two clusters"](np.random.default_rng(0), 560), 460
    slices = np.lib.stride_tricks.sliding_window_view(x, window)
    found = gh.rolling_center(x, window, gh.Tukey(), scale=1)[window - 1 :]
    assert_accurate(found, gh.center(slices, gh.Tukey(), axis=1, scale=1), 1)


@pytest.mark.parametrize("window", [1, 2, 5, 6, 40, 100])
@pytest.mark.parametrize("min_count", [None, 0, 1])
@pytest.mark.parametrize("centered", [False, True])
def test_window_edges_are_those_of_pandas(window, min_count, centered):
    rng = np.random.default_rng(window)
    x = np.where(rng.random((40, 3)) < [0, 0.1, 0.7], np.nan, rng.normal(size=(40, 3)))
    found = gh.rolling_center(
        x, window, gh.Absolute(), axis=0, min_count=min_count, centered=centered
    )
    expected = pd.DataFrame(x).rolling(window, min_count, centered).median()
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("window", [40, 400])
def test_a_flat_minimum_in_a_window_gives_its_midpoint(window):
    x = np.arange(window) ** 2.0
    found = gh.rolling_center(1.7e12 + x, window, gh.Huber(), scale=1, min_count=1) - 1.7e12
    np.testing.assert_array_equal(
        found[3::2], [np.median(x[:end]) for end in range(4, window + 1, 2)]
    )


@pytest.mark.parametrize("order", [range(6), [0, 3, 1, 4, 5, 2]])
def test_no_window_crosses_groups(order):
    rows = np.array([[0, 1, 3, 0, 2, 3], [1, 2, 9, 100, 104, 90], [1, 1.5, 5.5, 100, 102, 97]])
    (hours, x, expected), ids = rows[:, order], np.array(list("aaabbb"))[order]
    found = gh.rolling_center(x, "3h", gh.Absolute(), times=hours.astype("M8[h]"), by=ids)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("window", [3, 150])
def test_windows_by_group_are_those_of_pandas(window):
    rng = np.random.default_rng(window)
    x, ids = pd.Series(rng.normal(size=3000)), rng.choice([0, 1, 2, 7, np.nan], 3000)
    expected = x.groupby(ids).rolling(window, 2, True).median().droplevel(0).reindex(x.index)
    found = gh.rolling_center(x, window, gh.Absolute(), by=ids, min_count=2, centered=True)
    pd.testing.assert_series_equal(found, expected)


@pytest.mark.filterwarnings("ignore:.*have a scale of 0")
def test_windows_take_weights():
    found = gh.rolling_center(
        [10, 12, 11, 30, 13], 3, gh.Absolute(), weights=[1, 1, 5, 1, 1], min_count=1
    )
    np.testing.assert_array_equal(found, [10, 11, 11, 11, 11])
    x, weights = np.random.default_rng(0).poisson(3, (2, 400)) + 1
    for window, kind in (9, "sampling"), (9, "counts"), (300, "sampling"):
        slices, its_weights = np.lib.stride_tricks.sliding_window_view([x, weights], window, 1)
        expected = gh.estimate(slices, gh.Huber(), axis=1, weights=its_weights, weight_kind=kind)
        found = gh.rolling_estimate(x, window, gh.Huber(), weights=weights, weight_kind=kind)
        np.testing.assert_allclose(np.array(found)[:, window - 1 :], expected, rtol=1e-9)


@pytest.mark.parametrize(("box", "axis"), [((5, 5), None), ((3, 1), (2, 0)), ((3, 7, 13), None)])
def test_a_box_gives_the_median_filter(box, axis):
    x = np.random.default_rng(0).normal(size=(4, 30, 41)).astype(np.float32)
    sides = np.ones(3, int)
    sides[list(axis or range(-len(box), 0))] = box
    expected = scipy.ndimage.generic_filter(x, np.median, sides, mode="constant", cval=np.nan)
    found = gh.rolling_center(x, box, gh.Absolute(), axis=axis, centered=True)
    np.testing.assert_array_equal(found, expected, strict=True)


def test_each_window_may_have_its_own_scale():
    x, scales = np.array([[0, 1, 5, 6.0], [9, 2, 1, 0]]), np.array([1, 1, 0.5, 4])
    expected = [gh.center(x[:, end - 3 : end], axis=1, scale=scales[end - 1]) for end in (3, 4)]
    np.testing.assert_allclose(gh.rolling_center(x, 3, scale=scales)[:, 2:].T, expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"window": 0}, ValueError, "window must be at least 1"),
        ({"window": 2.5}, TypeError, "window must be an integer"),
        ({"window": 2, "min_count": 3}, ValueError, "min_count must be at most the window"),
        ({"window": 2, "axis": (0,)}, TypeError, "axis must be an int"),
    ],
)
def test_bad_windows_are_named(options, error, message):
    with pytest.raises(error, match=message):
        gh.rolling_center([1, 2, 3], **options)


BIG = [2**60 + 1, 2**60, None, 2**60]


@pytest.mark.parametrize(
    "labels",
    [
        pa.array(BIG),
        pa.chunked_array([BIG]).dictionary_encode(),
        pd.Series(pd.Categorical(BIG)),
        pd.Series(BIG, dtype="Int64"),
        [2**63 + 2, 5, None, 5],
        pa.chunked_array([["b", "a", None, "a"]]).dictionary_encode(),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_a_null_label_neither_joins_nor_merges_groups(labels):
    keys, centers = gh.group_center([7, 1, 100, 3], labels)
    assert keys.tolist() in ([2**60, 2**60 + 1], [5, 2**63 + 2], ["a", "b"])
    assert centers.tolist() == [2, 7]
