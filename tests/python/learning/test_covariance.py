"""The standard errors of the linear models, against statsmodels and by how often they cover."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from regression_cases import errors, fit_exactly, parameters, problem
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import genhuber as gh
from genhuber.sklearn import MMRegressor, RobustRegressor

MODELS = [RobustRegressor(), MMRegressor(n_subsamples=10)]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)
every_cov_type = pytest.mark.parametrize("cov_type", ["huber", "sandwich"])


@every_model
@pytest.mark.parametrize(("rows", "columns", "least"), [(300, 9, 0.92), (20, 9, 0.9)])
def test_intervals_cover_the_truth(model, rows, columns, least):
    """On 300 rows, the noise grows with a column and the weights are large."""
    rng, hits = np.random.default_rng(0), []
    for _ in range(40):
        x, weights = rng.normal(size=(rows, columns)), rng.uniform(500, 1500, rows)
        sizes, weights = (np.abs(x[:, 0]), weights) if rows == 300 else (1.0, None)
        low, high = model.fit(x, sizes * rng.normal(size=rows), weights).conf_int().T
        hits.append((low < 0) & (high > 0))
    assert least <= np.mean(hits) < 0.99
    assert np.mean(hits, axis=0).min() > 0.8


def test_three_rows_never_give_a_precise_slope():
    x, y = [[0], [1], [2]], [1, 3, 2]
    assert MMRegressor().fit(x, y).coef_stderr_ >= sm.OLS(y, sm.add_constant(x)).fit().bse[1]
    fit_exactly(RobustRegressor(), x, y)


@every_model
@every_cov_type
def test_only_the_ratios_of_sampling_weights_matter(model, cov_type):
    (x, y), weights = problem(), np.random.default_rng(0).uniform(1, 5, 200)
    model = clone(model).set_params(cov_type=cov_type, tol=1e-9)
    expected = model.fit(x, y, weights).conf_int()
    for factor in (1e-9, 1e3):
        assert model.fit(x, y, factor * weights).conf_int() == pytest.approx(expected, rel=1e-6)


@every_model
def test_the_kind_of_the_weights_changes_only_the_errors(model):
    (x, y), weights = problem(), np.full(200, 100)
    first, second = (
        clone(model).set_params(weight_kind=kind).fit(x, y, weights)
        for kind in ("sampling", "counts")
    )
    assert parameters(first).tolist() == parameters(second).tolist()
    assert errors(first) == pytest.approx(10 * errors(second), rel=0.05)


def test_weighted_least_squares_has_the_inference_of_statsmodels():
    (x, y), weights = problem(), np.random.default_rng(0).uniform(1, 5, 200)
    expected = sm.WLS(y, sm.add_constant(x, prepend=False), weights).fit(cov_type="HC3")
    model = RobustRegressor(gh.Squared()).fit(x, y, weights)
    assert model.covariance_ == pytest.approx(expected.cov_params(), rel=1e-6)
    assert model.predict_stderr(x) == pytest.approx(expected.get_prediction().se_mean, rel=1e-6)


@every_cov_type
def test_least_squares_has_the_intervals_and_p_values_of_statsmodels(cov_type):
    x, y = problem(rows=30)
    theirs = {"huber": "nonrobust", "sandwich": "HC3"}[cov_type]
    expected = sm.OLS(y, sm.add_constant(x, prepend=False)).fit(cov_type=theirs, use_t=True)
    model = RobustRegressor(gh.Squared(), cov_type=cov_type).fit(x, y)
    assert model.pvalues_ == pytest.approx(expected.pvalues, rel=1e-6)
    assert model.conf_int(0.8) == pytest.approx(expected.conf_int(0.2), rel=1e-6)
    with pytest.raises(ValueError, match="level must be between 0 and 1"):
        model.conf_int(95)


@every_model
def test_the_errors_of_fitted_values_do_not_depend_on_the_origin(model):
    x, y = np.arange(10.0)[:, None], [0, 2, 1, 4, 3, 6, 5, 8, 7, 30]
    near = np.column_stack([x, np.ones(10)])
    expected = np.sqrt(np.sum(near @ model.fit(x, y).covariance_ * near, axis=1))
    assert model.fit(x + 1.76e9, y).predict_stderr(x + 1.76e9) == pytest.approx(expected, rel=1e-9)


@every_model
@every_cov_type
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_coefficient_that_cannot_be_estimated_has_no_error(model, cov_type, dtype):
    (x, y), model = problem(), clone(model).set_params(cov_type=cov_type)
    wide = np.column_stack([x, x[:, 0], 0.1 * x[:, 1] + 30, np.full(200, 0.1)]).astype(dtype)
    plain, _ = clone(model).fit(x, y), model.fit(wide, y)
    assert np.isfinite(model.pvalues_).tolist() == [False, False, True, *[False] * 4]
    assert model.coef_stderr_[2] == pytest.approx(plain.coef_stderr_[2], rel=1e-3)
    assert model.predict_stderr(wide) == pytest.approx(plain.predict_stderr(x), rel=1e-3)
    unseen = wide[0] + np.eye(6)
    assert np.isfinite(model.predict_stderr(unseen)).tolist() == [False, False, True, *[False] * 3]


@pytest.mark.parametrize("alpha", [0, 1])
def test_a_constant_column_leaves_the_other_errors_as_they_were(alpha):
    (x, y), model = problem(), RobustRegressor(alpha=alpha)
    expected = [*errors(model.fit(x, y)), np.nan]
    found = errors(model.fit(np.column_stack([x, np.full(200, 7)]), y))
    assert found == pytest.approx(expected, rel=1e-5, nan_ok=True)


def test_a_timestamp_hides_no_collinear_column():
    x, y = problem()
    levels, times = np.eye(2)[np.arange(200) % 2], 1.76e9 + np.arange(200)
    found = errors(RobustRegressor().fit(np.column_stack([x[:, 0], levels, times]), y))
    assert np.isnan(found).tolist() == [True, False, True, True, False]
    found = errors(RobustRegressor().fit(np.column_stack([x[:, 0], times, times - 1.76e9]), y))
    assert np.isnan(found).tolist() == [True, False, True, True]


@every_model
def test_a_level_whose_targets_are_equal_has_the_typical_noise(model):
    y = np.append([5.0] * 4, np.random.default_rng(0).normal(0, 3, 500))
    model.fit(1.0 * (np.arange(504) >= 4)[:, None], y)
    assert model.intercept_stderr_ == pytest.approx(3 / 2, rel=0.15)


@every_model
def test_the_summary_names_each_coefficient_and_counts_the_outliers(model):
    x, y = problem()
    model = clone(model).fit(pd.DataFrame(x, columns=["age", "a<b", "height"]), y)
    summary = model.summary()
    _, _, *rows, footer = repr(summary).splitlines()
    assert [row.split()[0] for row in rows] == ["age", "a<b", "height", "intercept"]
    columns = [*parameters(model)[[1, 2, 3, 0]]], errors(model)[[1, 2, 3, 0]], model.pvalues_
    found = np.array([row.split()[1:] for row in rows], float)
    assert found == pytest.approx(np.column_stack([*columns, model.conf_int()]), rel=1e-4)
    assert footer == f"scale {model.scale_:.4g}, 196 degrees of freedom, 20 of 200 rows set aside"
    assert "a&lt;b" in summary._repr_html_()


def test_the_sandwich_of_the_squared_loss_is_hc3():
    x, y = problem()
    x = x * [1, 0.01, 50] + [0, 3, 1e4]
    expected = sm.OLS(y, sm.add_constant(x, prepend=False)).fit(cov_type="HC3").cov_params()
    model = RobustRegressor(gh.Squared(), cov_type="sandwich").fit(x, y)
    assert model.covariance_ == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("loss", "alpha"), [(gh.LogExp(), 40), (gh.Tukey(), 0)], ids=repr)
def test_the_sandwich_is_the_jackknife_at_a_fixed_scale(loss, alpha):
    x, y = problem(rows=120)
    model = RobustRegressor(loss, scale=1.5, alpha=alpha, cov_type="sandwich", tol=1e-9)
    whole, found = parameters(model.fit(x, y)), errors(model)
    left_out = [parameters(model.fit(np.delete(x, i, 0), np.delete(y, i))) for i in range(120)]
    assert found == pytest.approx(np.linalg.norm(left_out - whole, axis=0), rel=0.03)


def test_integer_weights_equal_repeats_in_the_sandwich():
    (x, y), repeats = problem(), np.arange(200) % 4
    y[0], model = 1e308, RobustRegressor(alpha=2, weight_kind="counts", tol=1e-10)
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


@every_cov_type
def test_rejected_rows_far_out_in_x_lend_no_precision(cov_type):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    y = 2 * x[:, 0] + rng.normal(size=2000)
    expected = sm.OLS(y[400:], sm.add_constant(x[400:])).fit().bse
    x[:400] += 1000
    assert errors(MMRegressor(cov_type=cov_type).fit(x, y)) == pytest.approx(expected, rel=0.1)


@every_cov_type
def test_a_model_without_an_intercept_is_sure_of_it(cov_type):
    model = RobustRegressor(fit_intercept=False, cov_type=cov_type).fit(*problem())
    assert model.covariance_[-1].tolist() == [0, 0, 0, 0]
    assert np.sqrt(model.covariance_.diagonal()[:-1]) == pytest.approx(model.coef_stderr_)


@pytest.mark.parametrize(
    "read", [lambda model: model.covariance_, lambda model: model.pvalues_, MMRegressor.summary]
)
def test_there_is_no_inference_before_a_fit(read):
    with pytest.raises(NotFittedError):
        read(MMRegressor())
