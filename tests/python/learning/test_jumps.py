"""Fits in which a loss that is not convex rejects every row that determines some coefficient."""

import numpy as np
import pytest
import scipy.sparse
from regression_cases import MAY_FIT_EXACTLY, net_pulls

import genhuber as gh
from genhuber.sklearn import MMRegressor, RobustRegressor

RNG = np.random.default_rng(0)
Y = np.append(10 + RNG.normal(size=30), [40, 310])
PAIR, OTHER = 1.0 * (np.arange(32) >= 30), RNG.normal(size=32)
CODINGS = {
    "dummy": PAIR[:, None],
    "reference level": 1 - PAIR[:, None],
    "standardized": (PAIR[:, None] - PAIR.mean()) / PAIR.std(),
    "every level": np.column_stack([PAIR, 1 - PAIR]),
    "mixed into two columns": np.column_stack([PAIR + OTHER, OTHER]),
    "sparse": scipy.sparse.csr_array(PAIR[:, None]),
    "sparse reference level": scipy.sparse.csr_array(1 - PAIR[:, None]),
    "sparse and wide": scipy.sparse.csr_array(np.pad(PAIR[:, None], [(0, 0), (0, 200)])),
}


def fits_one_of_the_pair(model, x, y):
    misses = np.abs(model.fit(x, y).predict(x) - y)[-2:]
    return misses.min() < 0.1 and model.weights_[-2:].max() > 0.99


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("loss", [gh.Tukey(), gh.Barron(-np.inf), gh.Cauchy()], ids=repr)
def test_a_level_of_two_far_rows_is_fitted_to_one_of_them(loss, coding):
    assert fits_one_of_the_pair(RobustRegressor(loss), CODINGS[coding], Y)


@pytest.mark.parametrize(
    "model",
    [
        MMRegressor(),
        RobustRegressor(gh.Tukey(), scale=1.0),
        RobustRegressor(gh.Tukey(), alpha=1e-4),
        RobustRegressor(gh.Tukey(), fit_intercept=False),
    ],
    ids=repr,
)
def test_it_is_so_under_every_option(model):
    assert fits_one_of_the_pair(model, CODINGS["every level"], Y)


@MAY_FIT_EXACTLY
@pytest.mark.parametrize("noise", [0, 1], ids=["exact fit", "noisy"])
@pytest.mark.parametrize("loss", [gh.Tukey(), gh.Cauchy(), gh.LogLinear()], ids=repr)
def test_the_fit_leaves_the_maximum_between_two_rows(loss, noise):
    y = np.append(np.tile([-noise, noise], 15), [-100, 100])
    assert fits_one_of_the_pair(RobustRegressor(loss), CODINGS["mixed into two columns"], y)


def test_a_penalty_that_costs_more_than_the_row_keeps_the_level_at_zero():
    model = RobustRegressor(gh.Tukey(), alpha=1).fit(CODINGS["dummy"], Y)
    assert model.coef_ == pytest.approx([0], abs=1e-5)


def test_weights_decide_between_the_rows():
    weights = np.append(np.ones(31), 1.5)
    model = RobustRegressor(gh.Tukey()).fit(CODINGS["dummy"], Y, weights)
    assert model.predict([[1.0]]) == pytest.approx([310])


@pytest.mark.parametrize("is_mixed", [False, True])
def test_each_of_many_levels_goes_to_its_largest_cluster(is_mixed):
    rng = np.random.default_rng(0)
    level = np.append(np.repeat(np.arange(1, 9), 6), np.zeros(200, int))
    y = np.append(np.tile([-900, -500, -200, 100, 100, 700], 8), np.zeros(200)) * level
    x = np.eye(9)[level, 1:] @ (rng.normal(size=(8, 8)) if is_mixed else np.eye(8))
    model = RobustRegressor(gh.Tukey()).fit(x, y + rng.normal(size=248))
    assert model.predict(x) == pytest.approx(100 * level, abs=3)


@pytest.mark.parametrize("seed", [2, 6, 7])
def test_a_jump_that_the_new_scale_undoes_is_not_repeated(seed):
    rng = np.random.default_rng(seed)
    x = 1.0 * (rng.random((100, 2)) < 0.12)
    y = np.round(x @ [-3, -0.3] + np.round(0.6 * rng.normal(size=100)))
    model = RobustRegressor(gh.Cauchy(), alpha=1e-3, max_iter=200).fit(x, y)
    assert net_pulls(model, x, y) == pytest.approx(0, abs=1e-3)
