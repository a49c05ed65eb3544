"""The parameters that belong to the built-in objectives are honored, or refused by name."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from boosting_cases import CLASSIFIERS, LGB, REGRESSORS, XGB, classes, noisy_line
from scipy.special import expit
from sklearn.base import clone

import genhuber as gh
import genhuber.lightgbm
import genhuber.xgboost

X, Y = classes(2)
# XGBoost's bins follow the sample weights, unless each value has its own.
X = X.round(1)
WEIGHTS = 1.0 + np.arange(600) % 3
LIBRARIES = {
    "xgboost": (genhuber.xgboost, XGB, xgb.DMatrix, CLASSIFIERS[0]),
    "lightgbm": (genhuber.lightgbm, LGB, lgb.Dataset, CLASSIFIERS[1]),
}
every_library = pytest.mark.parametrize("library", LIBRARIES)
every_balance = pytest.mark.parametrize(
    ("balance", "weight"),
    [
        ({"scale_pos_weight": 4}, 4),
        ({"is_unbalance": True}, np.sum(Y == 0) / np.sum(Y)),
        ({"unbalanced_sets": "true"}, np.sum(Y == 0) / np.sum(Y)),
    ],
    ids=["scale_pos_weight", "is_unbalance", "an alias"],
)


def predict(booster):
    return booster.inplace_predict(X) if isinstance(booster, xgb.Booster) else booster.predict(X)


@every_library
@every_balance
def test_class_balancing_gives_the_model_of_those_weights(library, balance, weight):
    module, params, dataset, model = LIBRARIES[library]
    weights = WEIGHTS * np.where(Y, weight, 1)
    found = module.train(params | balance, dataset(X, Y, weight=WEIGHTS), 3, loss=gh.Logistic())
    expected = module.train(params, dataset(X, Y, weight=weights), 3, loss=gh.Logistic())
    np.testing.assert_allclose(predict(found), predict(expected), atol=1e-5)

    model = clone(model).set_params(n_estimators=3)
    found = clone(model).set_params(**balance).fit(X, Y, sample_weight=WEIGHTS).predict_proba(X)
    expected = model.fit(X, Y, sample_weight=weights).predict_proba(X)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("balance", [{"scale_pos_weight": 4}, {"is_unbalance": True}], ids=str)
def test_from_one_start_balancing_gives_lightgbms_own_model(balance):
    params = {**LGB, **balance, "boost_from_average": False}
    found = genhuber.lightgbm.train(params, lgb.Dataset(X, Y), 5, loss=gh.Logistic())
    expected = lgb.train({**params, "objective": "binary"}, lgb.Dataset(X, Y), 5)
    np.testing.assert_allclose(expit(found.predict(X)), expected.predict(X), atol=1e-6)


@every_library
def test_cv_balances_each_fold_and_not_its_metric(library):
    module, params, dataset, _ = LIBRARIES[library]
    rows, rest, params = np.arange(200), np.arange(200, 600), {**params, "is_unbalance": True}
    data = dataset(X, Y, **({"params": LGB} if library == "lightgbm" else {}))
    found = module.cv(params, data, 3, folds=[(rows, rest)], loss=gh.Logistic())
    fold = data.slice(rows) if library == "xgboost" else data.subset(rows)
    logits = predict(module.train(params, fold, 3, loss=gh.Logistic()))[rest]
    history = found["test-metric-mean" if library == "xgboost" else "valid metric-mean"]
    assert list(history)[-1] == pytest.approx(gh.Logistic()(Y[rest], logits), rel=1e-5)


@every_library
@pytest.mark.parametrize(
    ("given", "loss", "message"),
    [
        ({"scale_pos_weight": 2}, gh.Huber(), "scale_pos_weight is for two classes"),
        ({"is_unbalance": True}, gh.CrossEntropy(), "is_unbalance is for two classes"),
        ({"scale_pos_weight": 2, "unbalance": True}, gh.Logistic(), "give only one"),
        ({"scale_pos_weight": -1}, gh.Logistic(), "scale_pos_weight must be positive"),
        ({"is_unbalance": "yes"}, gh.Logistic(), "is_unbalance must be a number or a flag"),
    ],
)
def test_balancing_that_cannot_apply_is_refused(library, given, loss, message):
    module, params, dataset, _ = LIBRARIES[library]
    with pytest.raises(ValueError, match=message):
        module.train(params | given, dataset(X, Y), 1, loss=loss)


@pytest.mark.parametrize(
    ("library", "names"),
    [
        ("xgboost", "huber_slope quantile_alpha tweedie_variance_power aft_loss_distribution"),
        ("xgboost", "aft_loss_distribution_scale lambdarank_unbiased ndcg_exp_gain"),
        ("lightgbm", "alpha fair_c sigmoid reg_sqrt poisson_max_delta_step tweedie_variance_power"),
        (
            "lightgbm",
            "pos_bagging_fraction neg_subsample label_gain lambdarank_norm objective_seed",
        ),
    ],
)
def test_any_other_is_refused_by_name(library, names):
    module, params, dataset, model = LIBRARIES[library]
    for name in names.split():
        for train in (module.train, module.cv):
            with pytest.raises(ValueError, match=f"^{name} is for the library's own objectives"):
                train({**params, name: 0.5}, dataset(X, Y), 1)
        with pytest.raises(ValueError, match=f"^{name} is for the library's own objectives"):
            clone(model).set_params(**{name: 0.5}).fit(X, Y)


def test_one_that_a_metric_reads_or_that_asks_for_nothing_is_taken():
    x, y = noisy_line()
    data, params = lgb.Dataset(x, y), {**LGB, "alpha": 0.25, "metric": "quantile", "sigmoid": 1}
    booster = genhuber.lightgbm.train(params, data, 2, [data])
    expected = gh.Quantile(0.25)(y, booster.predict(x))
    assert booster.best_score["training"]["quantile"] == pytest.approx(expected, rel=1e-4)

    model = clone(REGRESSORS[0]).set_params(huber_slope=2, eval_metric="mphe")
    model.fit(x, y, eval_set=[(x, y)], verbose=False)
    expected = np.mean(4 * (np.hypot(1, (model.predict(x) - y) / 2) - 1))
    assert model.evals_result_["validation_0"]["mphe"][-1] == pytest.approx(expected, rel=1e-4)


@every_library
def test_without_boosting_from_the_average_the_start_is_0(library):
    module, params, dataset, _ = LIBRARIES[library]
    params = {**params, "eta": 1e-9, "learning_rate": 1e-9, "boost_from_average": False}
    model = module.Regressor(**params, n_estimators=1).fit(X, Y + 100)
    for found in (predict(module.train(params, dataset(X, Y + 100), 1)), model.predict(X)):
        assert found == pytest.approx(0, abs=1e-4)
