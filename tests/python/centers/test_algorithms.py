"""The paper's two algorithms, and the global search that it leaves open."""

import numpy as np
import pytest
from oracle import assert_accurate, in_every_shape, solve

import genhuber as gh

FAR_CLUSTERS, FAR_CENTER = [1003, 0, 1000, 1], 500.53111308147631
NOT_CONVEX = [
    gh.Cauchy(),
    gh.Tukey(),
    gh.Piecewise(),
    gh.LogLinear(1, 2),
    gh.LogExp(1, -1.5),
    gh.Barron(0.5),
    gh.Barron(-2),
    gh.Barron(-np.inf),
]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "loss", [gh.LogExp(), gh.LogExp(3, 10), gh.Huber(), gh.PseudoHuber()], ids=repr
)
def test_both_algorithms_find_the_minimizer(seed, loss):
    x = np.random.default_rng(seed).standard_t(2, 15)
    expected, _ = solve(x, loss, 1.0)
    pair = gh.centralizing_pair(x, loss)
    assert pair == (x[x < expected].max(), x[x > expected].min())
    for bracket in (None, pair):
        assert abs(gh.bisect_center(x, loss, 1e-7, bracket=bracket) - expected) <= 1e-7


@pytest.mark.parametrize(
    ("x", "loss", "pair"),
    [
        ([5], gh.LogCosh(), (5, 5)),
        ([2, 2], gh.LogCosh(), (2, 2)),
        ([3, 1, 2], gh.LogCosh(), (2, 2)),
        ([0, 0, 9], gh.Absolute(), (0, 0)),
        ([0, 1, 5, 9], gh.Absolute(), (1, 5)),
        ([0, 1, np.inf], gh.LogCosh(), (1, np.inf)),
        (FAR_CLUSTERS, gh.LogCosh(), (1, 1000)),
    ],
)
def test_the_pair_is_closed_and_needs_no_sorted_input(x, loss, pair):
    assert gh.centralizing_pair(x, loss) == pair


def test_bisection_uses_the_exact_sign_where_the_float_gradient_is_zero():
    assert np.tanh(100.0 - np.array(FAR_CLUSTERS)).sum() == 0
    assert_accurate(gh.bisect_center(FAR_CLUSTERS, gh.LogCosh(), 1e-300), FAR_CENTER, 0)


def test_bisection_stops_at_adjacent_floats_and_does_not_overflow():
    assert 1e15 <= gh.bisect_center([1e15, 1e15 + 0.125], gh.LogCosh(), 1e-6) <= 1e15 + 0.125
    for loss in (gh.LogCosh(), gh.Squared()):
        assert_accurate(gh.bisect_center([1.5e308, 1.7e308], loss, 1.0), 1.6e308, 0)


@pytest.mark.parametrize(
    "algorithm", [gh.centralizing_pair, lambda x, loss: gh.bisect_center(x, loss, 0.1)]
)
def test_both_algorithms_refuse_what_they_cannot_solve(algorithm):
    with pytest.raises(ValueError, match="loss must be convex"):
        algorithm([1, 2], gh.LogExp(1, -1))
    with pytest.raises(ValueError, match=r"x must be free of NaN.* index 1"):
        algorithm([1, np.nan], gh.LogCosh())
    with pytest.raises(ValueError, match="x is empty"):
        algorithm([], gh.LogCosh())


def test_bad_eps_and_brackets_are_named():
    with pytest.raises(ValueError, match="eps must be positive"):
        gh.bisect_center([1, 2], gh.LogCosh(), 0)
    for bracket in [(3, 4), (2, 1), (np.nan, 2), (1,)]:
        with pytest.raises(ValueError, match="bracket must"):
            gh.bisect_center([1, 2], gh.LogCosh(), 0.1, bracket=bracket)


@pytest.mark.parametrize("search", ["global", "local"])
def test_of_two_equal_minima_the_smaller_wins(search):
    assert_accurate(in_every_shape([0, 2], gh.Piecewise(), scale=1.0, search=search), 0.5, 1)
    found = in_every_shape([-3, 3], gh.LogExp(1, -1), scale=1.0, search=search)
    np.testing.assert_allclose(found, -2.299, atol=5e-4)


@pytest.mark.parametrize("loss", NOT_CONVEX, ids=repr)
@pytest.mark.parametrize("seed", range(12))
def test_the_global_search_never_loses_to_a_dense_grid(loss, seed):
    rng = np.random.default_rng(seed)
    modes = rng.uniform(-30, 30, rng.integers(2, 6))
    x = rng.choice(modes, 40) + rng.normal(size=40) * rng.choice([0.1, 1, 3])
    weights, scale = (rng.random(40) if seed % 2 else np.ones(40)), 10 ** rng.uniform(-1.5, 0.5)
    found = gh.center(x, loss, scale=scale, weights=weights)
    grid = np.r_[found, np.linspace(x.min(), x.max(), 20_001), x]
    totals = loss.rho((grid[:, None] - x) / scale) @ weights
    assert totals[0] <= totals.min() * (1 + 1e-13)


def test_the_local_search_stays_near_the_median():
    x = [0, 0.1, 0.2, 50, 100, 150, 200]
    assert gh.center(x, gh.Tukey(), scale=1.0) == pytest.approx(0.1)
    assert gh.center(x, gh.Tukey(), scale=1.0, search="local") == 50


def test_the_global_search_finds_one_close_pair_among_many_lone_samples():
    x = np.arange(100_000) * 20.0
    x[71_234] -= 19
    assert gh.center(x, gh.Tukey(), scale=1.0) == pytest.approx(x[71_233] + 0.5, abs=1e-6)


def test_infinities_do_not_pull_on_a_loss_that_lets_go():
    assert gh.center([1, 2, np.inf, np.inf, np.inf], gh.Cauchy(), scale=1.0) == pytest.approx(1.5)


def test_steps_are_safeguarded_where_the_curvature_peaks_away_from_zero():
    x, loss = [0, 1, 9, 30, 31], gh.LogExp(1, 1e6)
    assert_accurate(in_every_shape(x, loss, scale=1.0), *solve(x, loss, 1.0))


def test_the_mad_keeps_the_robustness_that_the_standard_deviation_loses():
    x = [1, 2, 3, 4, 1e6]
    assert gh.center(x, gh.LogCosh(), scale=np.std(x, ddof=1)) == pytest.approx(109865, abs=1)
    assert 3 < gh.center(x, gh.LogCosh()) < 4


def test_algebraic_tails_balance_exactly():
    x, loss = [0, 1, 1e9, 3e9], gh.PseudoHuber()
    assert_accurate(in_every_shape(x, loss, scale=1.0), *solve(x, loss, 1.0))


@pytest.mark.parametrize("q", [0.1, 0.25, 0.9])
@pytest.mark.parametrize("n", [10, 37])
def test_the_center_of_the_quantile_loss_is_the_quantile(q, n):
    x = np.random.default_rng(n).normal(size=n)
    expected = np.quantile(x, q, method="averaged_inverted_cdf")
    for weights in (None, np.full(n, 0.1)):
        assert_accurate(in_every_shape(x, gh.Quantile(q), weights), expected, 1e-3)
    assert_accurate(gh.rolling_center(x, n, gh.Quantile(q))[-1], expected, 1e-3)


def test_at_scale_zero_unequal_slopes_give_their_quantile():
    x = [0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5]
    np.testing.assert_array_equal(in_every_shape(x, gh.AsymmetricLogExp(left=4, right=1)), 3)
