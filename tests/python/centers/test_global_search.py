"""The lowest minimum of a loss that is not convex, in every layout and among many ties."""

import itertools
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from oracle import assert_accurate, in_every_shape

import genhuber as gh

LOSSES = [
    gh.Tukey(),
    gh.Tukey(1.5),
    gh.Cauchy(),
    gh.Cauchy(0.5),
    gh.LogLinear(),
    gh.LogLinear(0.2, 0.3),
    gh.LogExp(1, -1.5),
    gh.Barron(0),
    gh.Barron(-2),
    gh.Piecewise(),
    gh.Piecewise(0.2),
]


def clusters(rng, depth, lanes):
    """Lanes of up to three clusters, so that minima often compete."""
    modes = rng.normal(0, 4, (3, lanes))
    chosen = np.take_along_axis(modes, rng.integers(3, size=(depth, lanes)), axis=0)
    return chosen + rng.standard_t(3, (depth, lanes)) * rng.uniform(0.1, 1.5, lanes)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize(("depth", "lanes"), [(3, 400), (4, 400), (5, 400), (25, 100), (300, 12)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_no_point_of_a_fine_grid_beats_a_stacks_centers(loss, depth, lanes, is_weighted):
    rng = np.random.default_rng(depth)
    x = clusters(rng, depth, lanes)
    weights = rng.uniform(0.5, 1, x.shape) if is_weighted else None
    scale = gh.mad(x, axis=0, weights=weights)

    def total(centers):
        values = loss.rho((centers[..., None, :] - x) / scale)
        return (values * (weights if is_weighted else 1)).sum(axis=-2)

    grid = np.linspace(*np.quantile(x, [0.05, 0.95], axis=0), 300)
    found = gh.center(x, loss, axis=0, weights=weights)
    assert np.all(total(found) <= total(grid).min(axis=0) * (1 + 1e-14))


def exact_piecewise_center(x, weights, delta):
    """Tries the vertex of the parabola between each two knots, in rational arithmetic."""
    samples = [
        (Fraction(value), Fraction(weight)) for value, weight in zip(x, weights, strict=True)
    ]
    delta, vertices = Fraction(delta), []
    knots = sorted({value + side * delta for value, _ in samples for side in (-1, 1)})
    for low, high in itertools.pairwise(knots):
        middle = (low + high) / 2
        inside = [(value, weight) for value, weight in samples if abs(middle - value) < delta]
        pull = sum(
            w * np.sign(middle - value) for value, w in samples if abs(middle - value) > delta
        )
        if inside:
            moment = sum(value * weight for value, weight in inside) - pull * delta / 2
            vertices.append(moment / sum(weight for _, weight in inside))

    def total(c):
        return sum(w * min((c - value) ** 2 / delta, abs(c - value)) for value, w in samples)

    return float(min(vertices, key=lambda c: (total(c), c)))


# The last three seeds draw two samples, whose minima tie.
@pytest.mark.parametrize("seed", [*range(24), 108, 186, 316])
def test_piecewise_centers_are_exact(seed):
    rng = np.random.default_rng(seed)
    x = clusters(rng, rng.integers(2, 60), 1)[:, 0]
    x = np.round(x) if seed % 3 == 0 else x
    weights = rng.integers(1, 5, x.size).astype(float) if seed % 2 else None
    delta = 2.0 ** rng.integers(-4, 4)
    expected = exact_piecewise_center(x, np.ones(x.size) if weights is None else weights, delta)
    found = in_every_shape(x, gh.Piecewise(delta), weights, scale=1.0)
    assert_accurate(found, expected, gh.mad(x, weights=weights) or delta)


@pytest.mark.parametrize("delta", [1e6, 1e20, 7e40, 1e100, 1e250])
@pytest.mark.parametrize("unit", [1, 1e-250])
@pytest.mark.parametrize("is_tied", [False, True])
def test_a_piecewise_loss_far_wider_than_the_samples_gives_their_mean(delta, unit, is_tied):
    rng = np.random.default_rng(0)
    x = unit * rng.standard_t(3, 37) * (rng.random(37) < 0.3 if is_tied else 1)
    for weights in None, rng.uniform(0.1, 3, 37):
        found = in_every_shape(x, gh.Piecewise(delta), weights, scale=1.0)
        assert_accurate(found, np.average(x, weights=weights), unit)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_mirrored_clusters_give_the_left_minimum_however_often_they_repeat(loss, is_weighted):
    rng = np.random.default_rng(0)
    for _ in range(12):
        right = rng.normal(rng.uniform(3, 6), 0.5, rng.integers(1, 4))
        x = np.tile(np.r_[-right, right], 20_000)
        weights = np.resize(rng.uniform(0.5, 2, right.size), x.size) if is_weighted else None
        # Where the clusters share one minimum, it is at 0.
        assert gh.center(x, loss, weights=weights, scale=1.0) < 1e-11


@pytest.mark.parametrize("count", [300, 500, 5000])
def test_evenly_spaced_samples_give_the_leftmost_minimum(count):
    assert gh.center(np.arange(count), gh.Tukey(), scale=1) == pytest.approx(
        4.3975010757, abs=1e-10
    )


def test_repeated_gray_levels_give_the_leftmost_minimum():
    def rho(r):
        return 1 - (1 - min(abs(r) / (5 * mp.mpf(4.685)), 1) ** 2) ** 3

    def total(c):
        return mp.fsum(rho(c - level) for level in range(64))

    # Further right, the loss repeats with period 1.
    with mp.workdps(40):
        grid = [22 + mp.mpf(step) / 32 for step in range(96)]
        levels = [total(c) for c in grid]
        dips = [grid[i] for i in range(1, 95) if levels[i - 1] > levels[i] <= levels[i + 1]]
        minima = [mp.findroot(lambda c: mp.diff(total, c), (c - 1e-3, c + 1e-3)) for c in dips]
        expected = min(minima, key=lambda c: (mp.nint(total(c) * 1e25), c))
    found = gh.center(np.tile(np.arange(256), 1000), gh.Tukey(), scale=5)
    assert found == pytest.approx(float(expected), abs=1e-8)


@pytest.mark.parametrize("count", [50, 500])
def test_a_loss_that_is_flat_to_within_rounding_gives_the_left_of_its_floor(count):
    def total(c):
        return mp.fsum(1 - mp.exp(-(((c - x) / mp.mpf(2)) ** 2) / 2) for x in range(count))

    found = gh.center(np.arange(count), gh.Barron(-np.inf), scale=2)
    with mp.workdps(40):
        assert total(mp.mpf(found)) / total(mp.mpf(count - 1) / 2) < 1 + 1e-14
    assert found < 24.5


@pytest.mark.parametrize("b", [-1e-115, -1e-9])
def test_a_loss_that_is_convex_to_within_rounding_has_a_center_in_a_wide_gap(b):
    assert gh.center([0, 532], gh.LogExp(1, b), scale=1) == 266


def test_infinite_samples_do_not_move_the_minimum_of_a_long_lane():
    """Their pull under this loss is 0."""
    x = np.random.default_rng(0).normal(size=2000)
    x[::7] = np.inf
    for count in range(515, 530):
        lane = x[:count]
        expected = gh.center(lane[np.isfinite(lane)], gh.Cauchy(), scale=1)
        assert_accurate(gh.center(lane, gh.Cauchy(), scale=1), expected, 1)
