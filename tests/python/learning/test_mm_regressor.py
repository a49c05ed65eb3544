"""MMRegressor against R's lmrob, and on outliers in X."""

import json
import pathlib

import numpy as np
import pytest
import scipy.sparse
from regression_cases import MAY_FIT_EXACTLY, errors, fit_exactly, net_pulls, parameters, problem
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import genhuber as gh
from genhuber.sklearn import MMRegressor, RobustRegressor

R_CASES = json.loads(pathlib.Path(__file__).with_name("r_lmrob.json").read_text())["cases"]


def moved_line(share, distance, rows=200):
    """A line of slope 2, with a share of its rows moved along x."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 1))
    y = 2 * x[:, 0] + 0.3 * rng.normal(size=rows)
    x[: round(share * rows)] += distance
    return x, y


@MAY_FIT_EXACTLY
@parametrize_with_checks([MMRegressor(n_subsamples=50)])
def test_scikit_learn_conventions(estimator, check, monkeypatch):
    # Without it scikit-learn skips its check of array API dispatch.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", R_CASES, ids=lambda case: case["name"])
def test_the_fit_and_the_scale_match_r_and_the_errors_are_larger(case, seed):
    x = np.array(case["X"])
    model = MMRegressor(random_state=seed).fit(x, case["y"])
    expected = x @ case["coef"] + case["intercept"]
    assert model.predict(x) == pytest.approx(expected, abs=1e-4 * case["scale"], rel=0)
    assert model.scale_ == pytest.approx(case["scale"], rel=1e-8)
    # The corrections grow with the leverages: starsCYG has 23 rows to a coefficient, and wood 3.
    ratios = errors(model) / case["stderr"]
    assert 1 < ratios.min() <= ratios.max() < (1.05 if case["name"] == "starsCYG" else 2)


@pytest.mark.parametrize("distance", [10, 1e3, 1e15, 1e300])
@pytest.mark.parametrize("share", [0.02, 0.3, 0.45])
def test_rows_moved_far_out_in_x_are_rejected(share, distance):
    model = MMRegressor().fit(*moved_line(share, distance))
    assert model.coef_ == pytest.approx([2], abs=0.1)
    assert np.array_equal(model.weights_ == 0, np.arange(200) < share * 200)


def test_the_same_rows_carry_an_m_estimator_away():
    assert RobustRegressor().fit(*moved_line(0.02, 1e3)).coef_ == pytest.approx([0], abs=0.01)


def test_large_data_is_searched_on_a_sample_and_fitted_whole():
    x, y = moved_line(0.3, 50, rows=30_000)
    model = MMRegressor().fit(x, y)
    assert model.coef_ == pytest.approx([2], abs=0.01)
    assert net_pulls(model, x, y) / len(y) == pytest.approx(0, abs=1e-6)
    assert model.scale_ == pytest.approx(MMRegressor(random_state=1).fit(x, y).scale_, rel=1e-9)


@pytest.mark.parametrize("distance", [1e3, 1e6])
def test_a_far_row_on_the_line_is_kept(distance):
    x, y = moved_line(0, 0)
    # Mirrored noise puts the other rows' own fit on the line too.
    x, y = np.vstack([[distance], x, x]), np.concatenate([[2 * distance], y, 4 * x[:, 0] - y])
    model = MMRegressor().fit(x, y)
    assert model.weights_[0] == pytest.approx(1, abs=1e-3)
    assert model.coef_ == pytest.approx([2], abs=1 / distance)


def test_the_same_seed_gives_the_same_bits():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 6)), rng.standard_cauchy(40)
    first, again, other = (
        parameters(MMRegressor(n_subsamples=2, random_state=seed).fit(x, y)) for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("cov_type", ["sandwich", "huber"])
@pytest.mark.parametrize("rows", [200, 6000])
def test_integer_weights_equal_repeats(rows, cov_type):
    (x, y), repeats = problem(rows=rows), np.arange(rows) % 4
    x[0], y[0], x[1] = 1e300, 1e308, 100
    weighted = MMRegressor(cov_type=cov_type, weight_kind="counts", tol=1e-9).fit(x, y, repeats)
    repeated = MMRegressor(cov_type=cov_type, tol=1e-9).fit(x.repeat(repeats, 0), y.repeat(repeats))
    for name in ("coef_", "intercept_", "scale_", "covariance_"):
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name), rel=1e-5)


def test_weights_that_sum_to_one_give_the_unweighted_fit():
    x, y = problem()
    model = MMRegressor().fit(x, y, np.full(200, 1 / 200))
    assert parameters(model) == pytest.approx(parameters(MMRegressor().fit(x, y)), rel=1e-5)


@pytest.mark.parametrize(("rows", "levels"), [(400, 40), (10_000, 12)])
def test_rare_levels_are_fitted_though_each_has_an_outlier(rows, levels):
    rng = np.random.default_rng(1)
    level = np.pad(np.repeat(np.arange(1, levels), 5), (0, rows - 5 * (levels - 1)))
    x = np.column_stack([np.eye(levels)[level, 1:], rng.normal(size=rows)])
    slopes = 10 * rng.normal(size=levels)
    y = x @ slopes + 0.1 * rng.normal(size=rows) + 100 * (np.arange(rows) % 5 == 0)
    assert MMRegressor(n_subsamples=100).fit(x, y).coef_ == pytest.approx(slopes, abs=0.25)


@pytest.mark.parametrize("outliers", [0, 40])
def test_an_exact_fit_is_found(outliers):
    x, _ = problem(rows=100)
    y = 5 + x @ [1, -2, 3]
    x[:outliers] += 1000
    model = fit_exactly(MMRegressor(), x, y)
    assert parameters(model) == pytest.approx([5, 1, -2, 3], rel=1e-12)
    assert model.scale_ == 0
    assert model.weights_ == pytest.approx(1.0 * (np.arange(100) >= outliers), abs=1e-3)


@pytest.mark.parametrize("level", [0, 7])
def test_a_constant_target_has_no_slope(level):
    x, y = problem()[0], np.full(200, float(level))
    y[0] = 1e9
    model = fit_exactly(MMRegressor(), x, y)
    assert parameters(model) == pytest.approx([level, 0, 0, 0], abs=1e-12)


def test_fewer_rows_than_columns_are_fitted_exactly():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(8, 20)), rng.normal(size=8)
    assert fit_exactly(MMRegressor(), x, y).predict(x) == pytest.approx(y, abs=1e-12)


def test_collinear_columns_share_a_slope():
    x, y = problem()
    wide = np.column_stack([x, x[:, 0], 0.1 * x[:, 1] + 30, np.full(200, 0.1)])
    model, plain = MMRegressor().fit(wide, y), MMRegressor().fit(x, y)
    assert model.predict(wide) == pytest.approx(plain.predict(x), abs=1e-5)
    assert model.coef_[[0, 3, 5]] == pytest.approx([plain.coef_[0] / 2] * 2 + [0], rel=1e-5)


def test_a_column_of_ones_is_an_intercept():
    x, y = problem()
    model = MMRegressor(fit_intercept=False).fit(np.column_stack([np.ones(200), x]), y)
    plain = MMRegressor().fit(x, y)
    assert parameters(model) == pytest.approx([0, *parameters(plain)], rel=1e-5)
    assert errors(model) == pytest.approx([0, *errors(plain)], rel=1e-5)


def test_a_model_without_coefficients_has_the_scale_of_y():
    y = np.random.default_rng(0).normal(0, 3, 1000)
    model = MMRegressor(fit_intercept=False).fit(np.zeros((1000, 1)), y)
    assert (*model.coef_, model.scale_) == pytest.approx((0, 3), rel=0.1)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-150, 1e100), (1e200, 1e200), (1, 1e-200)])
def test_units_do_not_matter(x_unit, y_unit):
    x, y = problem()
    model, plain = MMRegressor().fit(x * x_unit, y * y_unit), MMRegressor().fit(x, y)
    assert model.coef_ / (y_unit / x_unit) == pytest.approx(plain.coef_, rel=1e-5)
    assert model.coef_stderr_ / (y_unit / x_unit) == pytest.approx(plain.coef_stderr_, rel=1e-5)


def test_timestamps_keep_their_slope():
    x, y = moved_line(0.2, 1e4)
    model = MMRegressor().fit(1.6e12 + 6e4 * x, y)
    assert 6e4 * model.coef_ == pytest.approx(MMRegressor().fit(x, y).coef_, rel=1e-6)


@pytest.mark.parametrize("loss", [gh.Cauchy(), gh.Barron(-np.inf, 2.0), gh.Huber()], ids=repr)
def test_another_loss_is_minimized_at_the_same_scale(loss):
    x, y = problem()
    model = MMRegressor(loss, tol=1e-9).fit(x, y)
    assert model.scale_ == pytest.approx(MMRegressor().fit(x, y).scale_)
    assert net_pulls(model, x, y) == pytest.approx(0, abs=1e-5)


def test_running_out_of_steps_warns():
    with pytest.warns(ConvergenceWarning, match="MMRegressor .* after 1 steps"):
        model = MMRegressor(max_iter=1).fit(*problem())
    assert model.coef_ == pytest.approx([1, -2, 3], abs=0.5)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"loss": gh.Absolute()}, ValueError, "no curvature"),
        ({"n_subsamples": 0}, ValueError, "n_subsamples must be"),
        ({"n_subsamples": 2.5}, TypeError, "n_subsamples must be"),
        ({"random_state": "seed"}, ValueError, "random_state"),
    ],
)
def test_bad_parameters_are_named(options, error, message):
    with pytest.raises(error, match=message):
        MMRegressor(**options).fit(*problem())


def test_a_sparse_x_too_wide_to_search_is_refused():
    with pytest.raises(ValueError, match="X is sparse and has 2001 columns"):
        MMRegressor().fit(scipy.sparse.eye_array(2001, format="csr"), np.arange(2001.0))


def test_sparse_one_hot_x_gives_the_dense_fit_and_rejects_outliers_in_x():
    rng = np.random.default_rng(0)
    z, level, is_clean = rng.normal(size=(400, 3)), np.arange(400) % 40, np.arange(400) >= 80
    truth = 10 * rng.normal(size=40)[level] + z @ [1, 2, 3]
    y = truth + rng.normal(size=400) + 80 * ~is_clean
    z[:40] += 10
    x = np.column_stack([np.eye(40)[level], z])
    model, dense = (MMRegressor().fit(each, y) for each in (scipy.sparse.coo_array(x), x))
    assert model.predict(x) == pytest.approx(dense.predict(x), abs=1e-3)
    assert model.predict(x[is_clean]) == pytest.approx(truth[is_clean], abs=1.5)
    assert not model.weights_[~is_clean].any()


@pytest.mark.parametrize("kind", ["in y", "cluster", "point", "scattered", "one cell each"])
@pytest.mark.parametrize(("rows", "columns", "share"), [(300, 30, 0.2), (800, 100, 0.1)])
def test_outliers_are_rejected_in_many_columns(rows, columns, share, kind):
    rng, count = np.random.default_rng(0), round(share * rows)
    x, slopes = rng.normal(size=(rows, columns)), 10 * rng.normal(size=columns)
    direction = np.linalg.qr(rng.normal(size=(columns, 1)))[0].T
    x[:count] = {
        "cluster": x[:count] + 10 * direction,
        "point": 0.1 * x[:count] + 10 * direction,
        "scattered": 10 * x[:count],
        "one cell each": x[:count] + 100 * np.eye(columns)[rng.integers(columns, size=count)],
    }.get(kind, x[:count])
    y = x @ slopes + rng.normal(size=rows) + 60 * (np.arange(rows) < count)
    # Mixed, the columns are correlated and of many sizes, so that none shows a cluster alone.
    if kind == "point":
        x = x @ (rng.normal(size=(columns, columns)) * np.logspace(0, 2, columns)[:, None])
    expected = LinearRegression().fit(x[count:], y[count:]).predict(x[count:])
    model = MMRegressor().fit(x, y)
    assert not model.weights_[:count].any()
    assert np.abs(model.predict(x[count:]) - expected).mean() < 0.1
