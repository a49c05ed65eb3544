"""Z-scores and the Hampel filter."""

import functools

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh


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


def test_one_outlier_does_not_hide_another_at_a_scale_of_zero():
    assert gh.zscore([20] * 7 + [35, 9999])[7] == pytest.approx(3.59, abs=0.005)


def test_a_scale_of_zero_falls_back_on_the_samples_off_the_median():
    unit, zscore = np.sqrt(np.pi / 2) / 5, functools.partial(gh.zscore, scale="mad")
    assert_allclose(zscore([5, 5, 5, 5, 6]), [0, 0, 0, 0, 1 / unit])
    assert_allclose(zscore([5, 5, 5, 5, 6], min_scale=2), [0, 0, 0, 0, 0.5])
    assert_allclose(zscore([5, 6], weights=[4, 1]), [0, 1 / unit])
    assert_allclose(zscore([5, 5, 5, 5, 6], gh.Squared()), np.array([-1, -1, -1, -1, 4]) / 5 / unit)
    assert_allclose(zscore([5, 5, 5, 5, 6, np.inf]), [0, 0, 0, 0, 1 / unit, np.inf])
    lanes = np.array([[5, 5, 5, 5, 6], [1, 2, 3, 4, 9], [0.1] * 5])
    expected = [zscore(lanes[0]), zscore(lanes[1]), np.zeros(5)]
    assert_allclose(zscore(lanes, axis=1), expected)
    assert_allclose(zscore(lanes.ravel(), by=np.arange(15) // 5), np.ravel(expected))
    assert_array_equal(zscore(lanes[2, :3], gh.Squared()), [0, 0, 0])


def test_scores_do_not_overflow():
    x = np.array([-1.7, -1.0, 0.5, 1.0, 1.7])
    for factor in 1e308, 1e-300:
        assert_allclose(gh.zscore(x * factor), gh.zscore(x), atol=1e-11)


def test_what_is_left_out_scores_nan():
    x = np.array([1, np.nan, 2, 4])
    assert np.isnan(gh.zscore(x, nan_policy="propagate")).all()
    assert_array_equal(gh.zscore(x), np.insert(gh.zscore([1, 2, 4]), 1, np.nan))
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


def flagged(*arguments, **options):
    return np.flatnonzero(gh.hampel(*arguments, **options).outliers).tolist()


def test_the_steps_of_a_sensor_and_rounding_are_no_outliers():
    x = np.array([5, 5, 6, 5, 5, 5, 50, 5, 5, np.inf, 5, 5, 4, 5, 5])
    assert flagged(x, 7) == flagged(x * 0.1, 7) == [6, 9]
    assert flagged(x, 7, min_scale=20) == [9]
    assert flagged(np.diff(np.arange(201) * 0.1), 7) == []
    assert flagged([0, 0, 0, 9, 0, 0, 0], 7) == [3]
    # Each group has its own step.
    assert flagged(np.r_[x * 100, x], 7, by=np.arange(30) // 15) == [6, 9, 21, 24]


def test_a_filter_can_look_back_only():
    x = np.r_[noisy(30).clip(-1, 1), 50 + noisy(30).clip(-1, 1)]
    found = gh.hampel(x, 9, centered=False, min_count=9)
    assert_array_equal(gh.hampel(x[:33], 9, centered=False, min_count=9).values, found.values[:33])
    assert found.outliers[30:33].all()
    assert flagged([1, 2, 3, 99], 9, centered=False) == [3]
    assert flagged([1, 2, 3, 99], 9, centered=False, min_count=5) == []


def test_a_box_removes_hot_pixels():
    image = np.random.default_rng(0).uniform(99, 101, (40, 50)).astype(np.float32)
    image[[0, 7, 39], [0, 20, 48]] = 5000
    values, outliers = gh.hampel(image, (5, 5))
    assert values.max() < 101
    assert outliers.mean() < 0.02
    assert_array_equal(values[~outliers], image[~outliers], strict=True)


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
