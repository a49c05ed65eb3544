"""Z-scores, the Hampel filter and Qn."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh

QN_FACTOR = 1 / (np.sqrt(2) * scipy.stats.norm.ppf(5 / 8))


def noisy(shape, seed=0):
    return np.random.default_rng(seed).standard_t(2, shape)


@pytest.mark.parametrize("loss", [gh.LogExp(), gh.Absolute(), gh.Squared(), gh.Tukey()], ids=repr)
@pytest.mark.parametrize("axis", [None, 0, -1, (2, 0), ()])
def test_a_score_is_the_distance_from_the_center_in_mads(axis, loss):
    for x in noisy((5, 7, 200)), noisy((200, 5, 14)).transpose(1, 2, 0)[:, ::-2]:
        options = {"axis": axis, "keepdims": True}
        scale = np.maximum(gh.mad(x, **options), 0.5)
        expected = (x - gh.center(x, loss, **options)) / scale
        assert_allclose(gh.zscore(x, loss, axis=axis, min_scale=0.5), expected, atol=1e-11)


def test_a_long_lane_of_float32_with_weights_and_a_fixed_scale():
    x, weights = noisy(100_000).astype(np.float32), np.arange(100_000) % 3
    expected = np.where(weights, (x - gh.center(x, weights=weights, scale=2)) / 2, np.nan)
    assert_allclose(gh.zscore(x, weights=weights, scale=2), expected, 1e-6, 1e-6, strict=True)


def test_a_mad_of_zero_falls_back_on_the_mean_distance():
    unit = np.sqrt(np.pi / 2) / 5
    assert_allclose(gh.zscore([5, 5, 5, 5, 6]), [0, 0, 0, 0, 1 / unit])
    assert_allclose(gh.zscore([5, 5, 5, 5, 6], min_scale=2), [0, 0, 0, 0, 0.5])
    assert_allclose(gh.zscore([5, 6], weights=[4, 1]), [0, 1 / unit])
    assert_allclose(
        gh.zscore([5, 5, 5, 5, 6], gh.Squared()), np.array([-1, -1, -1, -1, 4]) / 5 / unit
    )
    assert_allclose(gh.zscore([5, 5, 5, 5, 6, np.inf]), [0, 0, 0, 0, 1 / unit, np.inf])
    lanes = np.array([[5, 5, 5, 5, 6], [1, 2, 3, 4, 9], [0.1] * 5])
    expected = [gh.zscore(lanes[0]), gh.zscore(lanes[1]), np.zeros(5)]
    assert_allclose(gh.zscore(lanes, axis=1), expected)
    assert_allclose(gh.zscore(lanes.ravel(), by=np.arange(15) // 5), np.ravel(expected))
    assert_array_equal(gh.zscore(lanes[2, :3], gh.Squared()), [0, 0, 0])


def test_scores_do_not_overflow():
    x = np.array([-1.7, -1.0, 0.5, 1.0, 1.7])
    for factor in 1e308, 1e-300:
        assert_allclose(gh.zscore(x * factor), gh.zscore(x), atol=1e-11)


def test_what_is_left_out_scores_nan():
    x = np.array([1, np.nan, 2, 4])
    assert np.isnan(gh.zscore(x)).all()
    assert_array_equal(gh.zscore(x, nan_policy="omit"), np.insert(gh.zscore([1, 2, 4]), 1, np.nan))
    with pytest.warns(RuntimeWarning, match="1 lane"):
        assert gh.zscore([]).shape == (0,)
    assert gh.zscore(np.empty((0, 3)), axis=1).shape == (0, 3)
    assert gh.zscore([], by=[]).shape == (0,)


def test_each_row_is_scored_within_its_group():
    x = noisy((50_000, 2))
    labels = np.random.default_rng(1).choice(np.array(["a", "b", "c", None]), len(x))
    found = gh.zscore(x, by=labels)
    for key in "abc":
        assert_allclose(found[labels == key], gh.zscore(x[labels == key], axis=0), atol=1e-11)
    assert np.isnan(found[pd.isna(labels)]).all()
    assert_allclose(gh.zscore([1, 3, 10, 30], by=[9, 9, 2, 2], scale=[5, 1]), [-1, 1, -2, 2])


def test_a_dask_array_is_scored_lazily():
    x, options = noisy((30, 40)), {"axis": 0, "weights": np.arange(30), "scale": 1 + np.arange(40)}
    for each in {}, options:
        found = gh.zscore(da.from_array(x, 7), **each)
        assert isinstance(found, da.Array)
        assert_allclose(found, gh.zscore(x, **each), atol=1e-11)


@pytest.mark.parametrize("window", [1, 4, 7, 101])
def test_the_default_filter_is_the_textbook_one(window):
    x = noisy(600) + np.arange(600) / 30
    x[::41] = np.nan
    rolling = pd.Series(x).rolling(window, center=True, min_periods=1)
    medians = rolling.median()
    mads = rolling.apply(lambda part: np.nanmedian(abs(part - np.nanmedian(part))), raw=True)
    expected = abs(x - medians) > 3 * mads / scipy.stats.norm.ppf(0.75)
    values, outliers = gh.hampel(x, window)
    assert_array_equal(outliers, expected.to_numpy(), strict=True)
    assert_allclose(values, np.where(expected, medians, x), rtol=1e-15)


def test_the_filter_takes_a_loss_an_axis_and_times():
    x, times = noisy((300, 3)).astype(np.float32), np.cumsum(abs(noisy(300, 1)))
    fits = gh.rolling_estimate(x.astype(float), 25.0, axis=0, times=times, centered=True)
    values, outliers = gh.hampel(x, 25.0, gh.LogExp(), axis=0, times=times, threshold=2)
    assert_array_equal(outliers, abs(x - fits.center) > 2 * fits.scale)
    assert_array_equal(values, np.where(outliers, fits.center.astype(np.float32), x), strict=True)
    assert outliers.any()


def test_min_scale_spares_the_steps_of_a_quantized_sensor():
    x = [5, 5, 6, 5, 5, 5, 50, 5, 5, np.inf, 5, 5]
    assert np.flatnonzero(gh.hampel(x, 5).outliers).tolist() == [2, 6, 9]
    assert np.flatnonzero(gh.hampel(x, 5, min_scale=1).outliers).tolist() == [6, 9]


@pytest.mark.parametrize("outlier", [10**4, 10**18])
def test_times_are_scored_and_filtered_to_the_tick(outlier):
    ticks = np.array([0, 3, 4, outlier, 9, 11, 17])
    start, floor = np.datetime64("2026-01-01", "ns"), np.timedelta64(2, "ns")
    x = start + ticks
    assert_allclose(gh.zscore(x), gh.zscore(ticks), atol=1e-9)
    by = [0, 1, 0, 1, 0, 1, 1]
    assert_allclose(gh.zscore(x, by=by, min_scale=floor), gh.zscore(ticks, by=by), atol=1e-9)
    assert gh.qn(x) == np.timedelta64(round(gh.qn(ticks)), "ns")
    values, outliers = gh.hampel(x, 5, min_scale=floor)
    assert_array_equal(values, start + np.array([0, 3, 4, 9, 9, 11, 17]), strict=True)
    assert np.flatnonzero(outliers).tolist() == [3]
    found, expected = (gh.rolling_estimate(each, 4.5, times=range(7)) for each in (x, ticks))
    assert_allclose((found.center - start).astype(int), expected.center, atol=0.51, rtol=0)
    assert_allclose(found.scale.astype(int), expected.scale, atol=0.51, rtol=0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: gh.zscore(x, min_scale=-1), ValueError, "min_scale must be finite and at"),
        (lambda x: gh.zscore(x, min_scale=x), ValueError, "min_scale must be one number"),
        (lambda x: gh.zscore(x, by=[0]), ValueError, r"by must have shape \(3,\)"),
        (lambda x: gh.zscore([x, x], by=[0, 1], axis=1), ValueError, "axis must be None or 0"),
        (lambda x: gh.zscore(x, 0), TypeError, "write axis=0"),
        (lambda x: gh.hampel(x, 3, threshold=np.nan), ValueError, "threshold must be finite"),
        (lambda x: gh.hampel(x, 0), ValueError, "window must be at least 1"),
        (lambda x: gh.hampel(x.astype("m8[s]"), 3, min_scale=1), TypeError, "must be a duration"),
        (lambda x: gh.qn(x * np.nan, nan_policy="raise"), ValueError, "x contains NaN"),
    ],
)
def test_bad_arguments_are_refused_by_name(call, error, message):
    with pytest.raises(error, match=message):
        call(np.arange(3))


# From Qn() in R's robustbase, without its small-sample correction. The data sets are from MASS.
CHEM = "2.9 3.1 3.4 3.4 3.7 3.7 2.8 2.5 2.4 2.4 2.7 2.2 5.28 3.37 3.03 3.03 28.95 3.77 3.4 2.2 3.5"
ABBEY = "5.2 6.5 6.9 7 7 7 7.4 8 8 8 8 8.5 9 9 10 11 11 12 12 13.7 14 14 14 16 17 17 18 24 28 34"


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (f"{CHEM} 3.6 3.7 3.7", 0.732317673775074),
        (f"{ABBEY} 125", 4.43828893197015),
        ("1 2 3 4 100", 2.21914446598508),
    ],
)
def test_qn_equals_rs(x, expected):
    assert gh.qn(np.array(x.split(), float)) == pytest.approx(expected, rel=1e-14)


def qn_from_all_pairs(x):
    half = len(x) // 2 + 1
    return (
        QN_FACTOR
        * np.sort(abs(x - x[:, None])[np.triu_indices(len(x), 1)])[half * (half - 1) // 2 - 1]
    )


@given(st.integers(2, 400), st.sampled_from([0.3, 3, 1e9]), st.integers(0, 99))
@settings(derandomize=True, deadline=None)
def test_qn_is_a_quartile_of_all_distances(n, steps, seed):
    x = np.round(noisy(n, seed) * steps) / steps
    assert gh.qn(x) == pytest.approx(qn_from_all_pairs(x), rel=1e-15)


def test_qn_counts_more_pairs_than_32_bits_hold():
    n = 300_000
    pairs_within = np.cumsum(n - np.arange(1, n, dtype=np.int64))
    distance = 1 + np.searchsorted(pairs_within, (n // 2 + 1) * (n // 2) // 2)
    assert gh.qn(np.random.default_rng(0).permutation(n)) == pytest.approx(
        QN_FACTOR * distance, 1e-15
    )


def test_qn_follows_the_rules_of_a_lane():
    x = noisy((4, 50, 3))
    expected = np.apply_along_axis(qn_from_all_pairs, 1, x)[:, None]
    assert_allclose(gh.qn(x, axis=1, keepdims=True), expected, rtol=1e-15)
    assert gh.qn(x.astype(np.float32)).dtype == np.float32
    assert np.isnan(gh.qn([1, 2, np.nan]))
    assert gh.qn([1, 2, 3, 4, np.inf, np.nan], nan_policy="omit") == gh.qn([1, 2, 3, 4, 100])
    assert (gh.qn([7]), gh.qn([1, np.inf, np.inf])) == (0, np.inf)
    with pytest.warns(RuntimeWarning, match="1 lane"):
        assert np.isnan(gh.qn([]))
