"""Two sides of a weighted median that differ by rounding alone are tied."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_accurate, in_every_shape, solve, weighted_median

import genhuber as gh

EPSILON = np.finfo(float).eps
UNITS = [1, 1 / 6, 0.1, 1 / 3, 1 / 49, 1e-300, 7e300]


def medians(x, weights):
    """From each way of finding one."""
    loss, x = gh.Absolute(), np.asarray(x, float)
    chunked = da.from_array(x, len(x) // 3 + 1)
    return np.hstack(
        [
            in_every_shape(x, loss, weights),
            gh.group_center(x, np.zeros(len(x), int), loss, weights=weights)[1],
            gh.center(chunked, loss, weights=weights).compute(scheduler="synchronous"),
            gh.spatial_center(x[:, None], loss, weights=weights),
            loss.best_constant(x, weights=weights),
        ]
    )


@pytest.mark.parametrize("unit", UNITS)
def test_the_unit_of_the_weights_does_not_matter(unit):
    x, counts = [1.0, 2, 30], np.array([1, 2, 3])
    expected, resolution = solve(np.repeat(x, counts), gh.LogExp(), "mad")
    assert expected == pytest.approx(15.8356, abs=5e-5)
    assert_accurate(in_every_shape(x, gh.LogExp(), counts * unit), expected, resolution)
    assert_array_equal(medians(x, counts * unit), 16)


@pytest.mark.parametrize("seed", range(20))
def test_normalized_counts_equal_repeated_samples(seed):
    rng = np.random.default_rng(seed)
    x, counts = rng.normal(size=(6, 200)), rng.integers(1, 5, size=(6, 200))
    weights = counts / counts.sum(axis=0)
    lanes = list(map(np.repeat, x.T, counts.T))
    middles = [np.median(lane) for lane in lanes]
    deviations = [np.median(np.abs(lane - np.median(lane))) for lane in lanes]
    assert_array_equal(gh.center(x, gh.Absolute(), axis=0, weights=weights), middles)
    assert_allclose(gh.mad(x, axis=0, weights=weights) * 0.6744897501960817, deviations, rtol=1e-15)


@pytest.mark.parametrize("seed", range(12))
def test_mirrored_weights_of_which_some_are_negligible_give_the_middle(seed):
    rng = np.random.default_rng(seed)
    half = np.where(rng.random(500) < 0.02, 1e-20, 1)
    # The tie then spans samples, and not just the gap between two.
    half[500 - seed % 4 :] = 1e-20
    x, weights = np.arange(1000.0), np.r_[half, half[::-1]]
    assert weighted_median(x, weights) == 499.5
    order = rng.permutation(1000) if seed % 3 else slice(None)
    assert_array_equal(medians(x[order], weights[order]), 499.5)


@pytest.mark.parametrize(("excess", "expected"), [(3, 0.5), (-3, 0.5), (5, 1), (-5, 0)])
def test_a_tie_ends_at_twice_epsilon_times_the_total(excess, expected):
    weights = np.array([1, 1 + excess * EPSILON])
    assert weighted_median([0, 1], weights) == expected
    assert_array_equal(medians([0, 1], weights), expected)


def test_integer_weights_stay_exact():
    assert_array_equal(medians([0, 1], np.array([2**50 - 1, 2**50])), 1)
