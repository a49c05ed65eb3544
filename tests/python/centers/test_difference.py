"""The test of two centers is Welch's for the mean, and keeps its level for the others."""

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import genhuber as gh


@pytest.mark.parametrize(("n", "m"), [(2, 3), (8, 300), (70_000, 90_000)])
def test_the_mean_has_welchs_test(n, m):
    rng = np.random.default_rng(n)
    x, y = rng.normal(0.02, 1, (n, 5)), rng.normal(0, 3, (m, 5))
    found, welch = (
        gh.difference(x, y, gh.Squared(), axis=0),
        scipy.stats.ttest_ind(x, y, equal_var=False),
    )
    assert_allclose(
        [found.difference / found.stderr, found.df, found.pvalue],
        [welch.statistic, welch.df, welch.pvalue],
        rtol=1e-10,
    )
    assert_allclose(found.interval(0.9), welch.confidence_interval(0.9), rtol=1e-10)


def test_it_is_the_difference_of_two_estimates():
    x, y, w = np.random.default_rng(0).lognormal(size=(3, 200))
    first, second = gh.estimate(x, weights=w), gh.estimate(y[:50])
    expected = first.center - second.center, np.hypot(first.stderr, second.stderr)
    assert gh.difference(x, y[:50], x_weights=w)[:2] == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    "draw",
    [lambda rng, shape: rng.lognormal(size=shape), lambda rng, shape: rng.poisson(0.3, shape)],
)
@pytest.mark.parametrize("m", [50, 500])
def test_with_no_difference_one_in_twenty_is_rejected(draw, m):
    rng = np.random.default_rng(m)
    found = gh.difference(draw(rng, (4000, 50)), draw(rng, (4000, m)), axis=1)
    assert 0.035 <= np.mean(found.pvalue < 0.05) <= 0.065


def test_the_adaptive_scale_sees_a_lift_in_revenue_that_a_wild_value_hides_from_welch():
    rng = np.random.default_rng(0)
    x, y = (rng.lognormal(3, 1, 20_000) * (rng.random(20_000) < share) for share in (0.08, 0.05))
    y[0] = 1e5
    assert scipy.stats.ttest_ind(x, y, equal_var=False).pvalue > 0.3
    found = gh.difference(x, y, scale="adaptive")
    low, high = found.interval()
    assert 0 < low < 0.03 * np.exp(3.5) < high


def test_dates_differ_by_a_duration():
    x = np.datetime64("2026-01-01", "ns") + np.array(
        [[1, 2, 3], [-(10**18), 4 - 10**18, 8 - 10**18]]
    )
    assert gh.difference(x + 5, x, axis=1).difference.tolist() == [5, 5]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.ones((3, 4)), {"axis": 0}, "x and y must have the same shape beside axis"),
        ([1, 2], {"y_weights": [1, 2, 3]}, "y_weights must have shape"),
        ([1, np.nan], {"nan_policy": "raise"}, "contains NaN"),
    ],
)
def test_bad_arguments_are_refused_by_name(y, options, message):
    with pytest.raises(ValueError, match=message):
        gh.difference(np.eye(3), y, **options)
