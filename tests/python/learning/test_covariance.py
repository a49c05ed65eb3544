"""The standard errors of the linear models, against statsmodels and by how often they cover."""

import numpy as np
import pytest
import statsmodels.api as sm
from regression_cases import errors, parameters, problem
from scipy.stats import norm
from sklearn.exceptions import NotFittedError

import genhuber as gh
from genhuber.sklearn import MMRegressor, RobustRegressor


def coverage(model, trials):
    """The share of 95% intervals that hold the intercept and the slope, with noise as |x|."""
    rng, hits = np.random.default_rng(0), []
    for _ in range(trials):
        x = rng.normal(size=(300, 1))
        model.fit(x, 1 + 2 * x[:, 0] + x[:, 0] * rng.normal(size=300))
        hits.append(np.abs(parameters(model) - [1, 2]) <= norm.ppf(0.975) * errors(model))
    return np.mean(hits, axis=0)


def test_sandwich_intervals_cover_where_the_noise_grows_with_x():
    assert coverage(RobustRegressor(cov_type="sandwich"), 600) == pytest.approx(0.95, abs=0.03)
    assert coverage(RobustRegressor(cov_type="huber"), 100)[1] < 0.75


def test_the_sandwich_of_the_squared_loss_is_hc3():
    x, y = problem()
    x = x * [1, 0.01, 50] + [0, 3, 1e4]
    expected = sm.OLS(y, sm.add_constant(x, prepend=False)).fit(cov_type="HC3").cov_params()
    model = RobustRegressor(gh.Squared(), cov_type="sandwich").fit(x, y)
    assert model.covariance_ == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("alpha", [0, 40])
@pytest.mark.parametrize("loss", [gh.LogExp(), gh.Tukey()], ids=repr)
def test_the_sandwich_is_the_jackknife_at_a_fixed_scale(loss, alpha):
    x, y = problem(rows=120)
    model = RobustRegressor(loss, scale=1.5, alpha=alpha, cov_type="sandwich", tol=1e-9)
    whole, found = parameters(model.fit(x, y)), errors(model)
    left_out = [parameters(model.fit(np.delete(x, i, 0), np.delete(y, i))) for i in range(120)]
    assert found == pytest.approx(np.linalg.norm(left_out - whole, axis=0), rel=0.03)


def test_integer_weights_equal_repeats_in_the_sandwich():
    (x, y), repeats = problem(), np.arange(200) % 4
    y[0], model = 1e308, RobustRegressor(alpha=2, cov_type="sandwich", tol=1e-10)
    expected = model.fit(x.repeat(repeats, axis=0), y.repeat(repeats)).covariance_
    assert model.fit(x, y, repeats).covariance_ == pytest.approx(expected)


@pytest.mark.parametrize("model", [RobustRegressor(cov_type="sandwich"), MMRegressor()], ids=repr)
def test_a_level_of_one_row_has_the_error_of_one_row(model):
    y = np.random.default_rng(0).normal(0, 3, 1000)
    assert model.fit(np.eye(1000, 1), y).coef_stderr_ == pytest.approx([3], rel=0.1)


def test_a_coefficient_that_the_loss_leaves_open_has_no_sandwich_error():
    x, y = problem()
    y[:2] = -1000, 1000
    pair = np.arange(200) < 2
    model = RobustRegressor(gh.Huber(), cov_type="sandwich").fit(np.column_stack([x, pair]), y)
    assert np.isnan(errors(model)).tolist() == [False, False, False, False, True]


@pytest.mark.parametrize("cov_type", ["huber", "sandwich"])
def test_rejected_rows_far_out_in_x_lend_no_precision(cov_type):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    y = 2 * x[:, 0] + rng.normal(size=2000)
    expected = sm.OLS(y[400:], sm.add_constant(x[400:])).fit().bse
    x[:400] += 1000
    assert errors(MMRegressor(cov_type=cov_type).fit(x, y)) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("cov_type", ["huber", "sandwich"])
def test_a_model_without_an_intercept_is_sure_of_it(cov_type):
    model = RobustRegressor(fit_intercept=False, cov_type=cov_type).fit(*problem())
    assert model.covariance_[-1].tolist() == [0, 0, 0, 0]
    assert np.sqrt(model.covariance_.diagonal()[:-1]) == pytest.approx(model.coef_stderr_)


def test_there_is_no_covariance_before_a_fit():
    with pytest.raises(NotFittedError):
        _ = MMRegressor().covariance_
