"""RobustRegressor on an X that is sparse, or has more columns than rows."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from regression_cases import errors, net_pulls, parameters, problem
from sklearn.linear_model import Ridge

import genhuber as gh
from genhuber.sklearn import RobustRegressor


def one_hot(rows, *level_counts):
    """Every level of some factors, a column of timestamps, and targets with outliers."""
    rng = np.random.default_rng(0)
    factors = [
        scipy.sparse.eye_array(k, format="csr")[rng.integers(k, size=rows)] for k in level_counts
    ]
    times = rng.normal(size=(rows, 1))
    x = scipy.sparse.hstack([*factors, scipy.sparse.csr_array(1.6e12 + 1e5 * times)], format="csr")
    y = x[:, :-1] @ rng.normal(size=x.shape[1] - 1) + times[:, 0] + rng.normal(size=rows)
    y[::10] += 50
    return x, y


def wide(columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, columns))
    return x, x[:, :5].sum(axis=1) + rng.normal(size=50) + 50 * (np.arange(50) < 5)


@pytest.mark.parametrize(
    "options",
    [{}, {"alpha": 3, "cov_type": "sandwich"}, {"loss": gh.Tukey(), "fit_intercept": False}],
    ids=str,
)
@pytest.mark.parametrize("weights", [None, np.arange(400) % 3], ids=["plain", "weighted"])
def test_sparse_x_gives_the_dense_fit(options, weights):
    x, y = one_hot(400, 12, 5)
    if not options.get("fit_intercept", True):
        x = x[:, :-1]
    model = RobustRegressor(**options, tol=1e-10).fit(x, y, weights)
    dense = RobustRegressor(**options, tol=1e-10).fit(x.toarray(), y, weights)
    assert parameters(model) == pytest.approx(parameters(dense), rel=1e-6, abs=1e-6)
    assert errors(model) == pytest.approx(errors(dense), rel=1e-6, nan_ok=True)
    assert model.predict_stderr(x) == pytest.approx(dense.predict_stderr(x.toarray()), rel=1e-6)
    assert model.predict(x) == pytest.approx(dense.predict(x.toarray()), abs=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, bool])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil"])
def test_every_format_and_type_is_read(form, dtype):
    x, y = one_hot(200, 6)
    x = scipy.sparse.csr_matrix(x[:, 1:-1])
    expected = RobustRegressor().fit(x.toarray(), y).coef_
    assert RobustRegressor().fit(x.astype(dtype).asformat(form), y).coef_ == pytest.approx(expected)


def test_repeated_entries_add_up_and_are_left_as_they_were():
    x, y = problem()
    halves = np.hstack([x, x]).ravel() / 2, np.tile([0, 1, 2], 400), np.arange(201) * 6
    twice = scipy.sparse.csr_array(halves, shape=x.shape)
    assert RobustRegressor().fit(twice, y).coef_ == pytest.approx(RobustRegressor().fit(x, y).coef_)
    assert twice.nnz == 1200


@pytest.mark.parametrize("loss", [gh.Squared(), gh.Huber(0.1)], ids=repr)
def test_nearly_collinear_sparse_columns_are_told_apart(loss):
    x = np.vander(np.linspace(1, 2, 300), 8)[:, :-1]
    y = x.sum(axis=1) + 1e-8 * np.random.default_rng(0).normal(size=300)
    model = RobustRegressor(loss).fit(scipy.sparse.csr_array(x), y)
    dense = RobustRegressor(loss).fit(x, y)
    assert model.coef_ == pytest.approx(dense.coef_, abs=1e-5)
    assert errors(model) == pytest.approx(errors(dense), rel=0.01)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_units_of_sparse_x_do_not_matter(unit):
    x, y = one_hot(200, 6)
    model, plain = RobustRegressor().fit(x * unit, y), RobustRegressor().fit(x, y)
    assert model.coef_ * unit == pytest.approx(plain.coef_)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_sparse_x_too_wide_to_factor_gives_the_dense_fit_without_errors(fit_intercept):
    x, y = one_hot(120, 150, 4)
    x, weights = x[:, :-1], np.arange(120) % 4
    model = RobustRegressor(alpha=2, fit_intercept=fit_intercept, tol=1e-9)
    expected = parameters(model.fit(x.toarray(), y, weights))
    assert parameters(model.fit(x, y, weights)) == pytest.approx(expected, abs=1e-6)
    assert np.isnan(errors(model)).all()


@pytest.mark.parametrize(
    ("rows", "levels", "loss", "alpha"),
    [(20_000, 200, gh.LogExp(), 0), (20_000, 4000, gh.Huber(), 0), (2000, 30_000, gh.Tukey(), 1)],
)
def test_a_large_sparse_x_is_never_made_dense(rows, levels, loss, alpha):
    x, y = one_hot(rows, levels, 10)
    x = x[:, :-1]
    tracemalloc.start()
    model = RobustRegressor(loss, alpha=alpha).fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * levels / 3
    assert net_pulls(model, x, y) == pytest.approx(0, abs=1e-2)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_squared_loss_on_wide_x_is_ridge_regression(fit_intercept):
    (x, y), weights = wide(300), np.arange(50) % 4
    x = x * np.logspace(-3, 3, 300) + 7
    options = {"alpha": 20, "fit_intercept": fit_intercept}
    model = RobustRegressor(gh.Squared(), **options, tol=1e-10).fit(x, y, weights)
    expected = Ridge(**options, solver="svd").fit(x, y, weights)
    assert parameters(model) == pytest.approx(parameters(expected), rel=1e-6, abs=1e-12)


def test_one_huge_column_does_not_drown_the_others_in_wide_x():
    x, y = wide(100)
    huge, large = (x * np.append(np.ones(99), unit) for unit in (1e15, 1e6))
    model = RobustRegressor(scale=1.0, alpha=30, tol=1e-9)
    assert model.fit(huge, y).predict(huge) == pytest.approx(model.fit(large, y).predict(large))


@pytest.mark.parametrize("alpha", [1e-3, 1])
@pytest.mark.parametrize("columns", [300, 3000])
def test_wide_x_is_solved_in_few_steps(columns, alpha):
    x, y = wide(columns)
    model = RobustRegressor(alpha=alpha, max_iter=250).fit(x, y)
    assert net_pulls(model, x, y) == pytest.approx(0, abs=1e-2)
