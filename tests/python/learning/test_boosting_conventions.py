"""Where `train` keeps to each library's ways: its arguments, its metrics and its exports."""

import lightgbm as lgb
import numpy as np
import onnxmltools
import onnxruntime
import pytest
import xgboost as xgb
from boosting_cases import CLASSIFIERS, LGB, REGRESSORS, TRAINERS, XGB, classes, noisy_line
from onnxmltools.convert.common.data_types import FloatTensorType
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import genhuber as gh
import genhuber.lightgbm
import genhuber.xgboost
from genhuber.boosting import Objective

X, Y = noisy_line()
WEIGHTS = 1.0 + np.arange(600) % 3


def run_as_onnx(booster, x):
    inputs = [("x", FloatTensorType([None, x.shape[1]]))]
    model = onnxmltools.convert_lightgbm(booster, initial_types=inputs, zipmap=False)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[-1]


def test_the_default_rounds_and_the_positions_are_the_libraries():
    data, log = xgb.DMatrix(X, Y), {}
    assert genhuber.xgboost.train(XGB, data).num_boosted_rounds() == 10
    genhuber.xgboost.train(XGB, data, 2, [(data, "own")], evals_result=log, verbose_eval=False)
    assert len(log["own"]["metric"]) == 2

    data = lgb.Dataset(X, Y)
    assert genhuber.lightgbm.train(LGB, data).num_trees() == 100
    booster = genhuber.lightgbm.train(LGB, data, 2, [data], ["own"], lambda *_: ("one", 1, False))
    assert booster.best_score == {"own": {"one": 1}}


def test_a_fixed_scale_keeps_the_threshold_in_the_units_of_the_labels():
    y, options = 1000 * Y, {"loss": gh.Huber(500), "scale": 1}
    objective = Objective(gh.Huber(1), scale=500)
    start = objective.base_score(y.astype(np.float32))
    found = genhuber.xgboost.train(XGB, xgb.DMatrix(X, y), 5, **options)
    expected = xgb.train({**XGB, "base_score": start}, xgb.DMatrix(X, y), 5, obj=objective)
    np.testing.assert_allclose(found.inplace_predict(X), expected.inplace_predict(X), rtol=1e-6)

    found = genhuber.lightgbm.train(LGB, lgb.Dataset(X, y), 5, **options)
    data = lgb.Dataset(X, y, init_score=np.full(len(y), start))
    expected = lgb.train({**LGB, "objective": objective}, data, 5)
    np.testing.assert_allclose(found.predict(X), start + expected.predict(X), rtol=1e-6)


def test_a_parameter_that_is_none_is_not_set():
    data, log = xgb.DMatrix(X, Y), {}
    unset = dict.fromkeys(["objective", "base_score", "eval_metric", "num_class"])
    options = {"evals_result": log, "verbose_eval": False, "obj": None}
    found = genhuber.xgboost.train(XGB | unset, data, 2, [(data, "own")], **options)
    assert list(log["own"]) == ["metric"]
    expected = genhuber.xgboost.train(XGB, data, 2)
    np.testing.assert_array_equal(found.predict(data), expected.predict(data))

    data, unset = lgb.Dataset(X, Y), dict.fromkeys(["objective", "metric", "num_class"])
    assert list(genhuber.lightgbm.train(LGB | unset, data, 2, [data]).best_score["training"]) == [
        "metric"
    ]


@pytest.mark.parametrize(("loss", "stretch"), [(gh.Focal(), 1), (gh.Exponential(), 2)], ids=repr)
def test_built_in_binary_metrics_get_probabilities(loss, stretch):
    def scores(logits):
        p, options = expit(stretch * logits), {"sample_weight": WEIGHTS}
        error = np.average((p > 0.5) != y, weights=WEIGHTS)
        brier = brier_score_loss(y, p, **options) ** 0.5
        return [log_loss(y, p, **options), error, roc_auc_score(y, p, **options), brier]

    (x, y), log, names = classes(2), {}, ["logloss", "error", "auc", "rmse"]
    data, options = xgb.DMatrix(x, y, weight=WEIGHTS), {"evals_result": log, "verbose_eval": False}
    params = {**XGB, "eval_metric": names}
    booster = genhuber.xgboost.train(params, data, 9, [(data, "own")], loss=loss, **options)
    assert list(log["own"]) == names
    found = [history[-1] for history in log["own"].values()]
    assert found == pytest.approx(scores(booster.predict(data)), abs=2e-6)

    data, params = (
        lgb.Dataset(x, y, weight=WEIGHTS),
        {**LGB, "metric": "binary,binary_error,auc,rmse,mse,mae"},
    )
    booster = genhuber.lightgbm.train(params, data, 9, [data], loss=loss)
    found, expected = booster.best_score["training"], scores(booster.predict(x))
    names = "binary_logloss", "binary_error", "auc", "rmse"
    assert [found[name] for name in names] == pytest.approx(expected)
    distance = np.average(np.abs(expit(stretch * booster.predict(x)) - y), weights=WEIGHTS)
    assert (found["l1"], found["l2"]) == pytest.approx((distance, expected[3] ** 2))


def test_built_in_multiclass_metrics_get_probabilities_and_need_no_num_class():
    def scores(logits):
        return [log_loss(y, softmax(logits, axis=1)), np.mean(logits.argmax(axis=1) != y)]

    (x, y), log, loss = classes(3), {}, gh.SoftmaxFocal()
    data, options = xgb.DMatrix(x, y), {"evals_result": log, "verbose_eval": False}
    params = {**XGB, "eval_metric": ["mlogloss", "merror"]}
    booster = genhuber.xgboost.train(params, data, 5, [(data, "own")], loss=loss, **options)
    found = [history[-1] for history in log["own"].values()]
    assert found == pytest.approx(scores(booster.predict(data)), abs=2e-6)

    params = {**LGB, "metric": ["multi_logloss", "multi_error"]}
    booster = genhuber.lightgbm.train(params, lgb.Dataset(x, y), 5, lgb.Dataset(x, y), loss=loss)
    assert list(booster.best_score["valid_0"].values()) == pytest.approx(scores(booster.predict(x)))


@pytest.mark.parametrize("names", [["binary_logloss", "auc"], ["auc", "binary_logloss"]])
def test_lightgbm_stops_on_the_metric_that_was_named_first(names):
    log, params = {}, {**LGB, "metric": names}
    callbacks = [lgb.early_stopping(5, True, verbose=False), lgb.record_evaluation(log)]
    data, valid = lgb.Dataset(*classes(2)), lgb.Dataset(*classes(2, seed=1))
    booster = genhuber.lightgbm.train(
        params, data, 300, valid, callbacks=callbacks, loss=gh.Logistic()
    )
    best = {"auc": np.argmax(log["valid_0"]["auc"])}
    best["binary_logloss"] = np.argmin(log["valid_0"]["binary_logloss"])
    assert booster.best_iteration - 1 == best[names[0]] != best[names[1]]


@pytest.mark.parametrize("name", ["multiclassova", "multiclass_ova", "ova", "ovr", "softmax"])
def test_each_alias_of_lightgbms_multiclass_log_loss_gets_probabilities(name):
    (x, y), params = classes(3), {**LGB, "metric": name}
    data = lgb.Dataset(x, y)
    booster = genhuber.lightgbm.train(params, data, 2, [data], loss=gh.CrossEntropy())
    expected = log_loss(y, softmax(booster.predict(x), axis=1))
    assert booster.best_score["training"] == {"multi_logloss": pytest.approx(expected)}


def test_xgboosts_multiclass_auc_is_that_of_its_own_objective():
    data, log = xgb.DMatrix(*classes(3)), {}
    params, options = {**XGB, "eval_metric": "auc"}, {"evals_result": log, "verbose_eval": False}
    booster = genhuber.xgboost.train(
        params, data, 5, [(data, "own")], loss=gh.CrossEntropy(), **options
    )
    booster.set_param({"objective": "multi:softprob", "eval_metric": "auc"})
    assert log["own"]["auc"][-1] == pytest.approx(float(booster.eval(data).split(":")[-1]), 1e-5)


def test_lightgbm_models_export_to_onnx():
    x = X.astype(np.float32)
    regressor = clone(REGRESSORS[1]).fit(x, Y)
    reloaded = lgb.Booster(model_str=regressor.booster_.model_to_string())
    for booster in (
        genhuber.lightgbm.train(LGB, lgb.Dataset(x, Y), 20),
        regressor.booster_,
        reloaded,
    ):
        np.testing.assert_allclose(run_as_onnx(booster, x).ravel(), booster.predict(x), rtol=1e-6)
    for count in (2, 3):
        model = clone(CLASSIFIERS[1]).fit(x, classes(count, rows=400)[1])
        np.testing.assert_allclose(
            run_as_onnx(model.booster_, x), model.predict_proba(x), atol=1e-5
        )


def test_a_booster_that_is_kept_goes_on_training():
    booster = genhuber.lightgbm.train(
        LGB, lgb.Dataset(X, Y), 5, keep_training_booster=True, scale=1
    )
    booster.update(fobj=Objective(scale=1))
    expected = genhuber.lightgbm.train(LGB, lgb.Dataset(X, Y), 6, scale=1)
    np.testing.assert_allclose(booster.predict(X), expected.predict(X))


@pytest.mark.parametrize("unit", [2.0**-10, 2.0**-20, 2.0**-36])
@pytest.mark.parametrize("api", TRAINERS)
def test_tiny_labels_give_the_same_model(api, unit):
    expected = api(gh.LogExp(), X, Y, rounds=20)(X)
    np.testing.assert_allclose(api(gh.LogExp(), X, Y * unit, rounds=20)(X) / unit, expected, 1e-5)


def test_xgboost_regularizes_tiny_labels_as_it_is_told():
    def params(unit):
        return {**XGB, "lambda": 9, "min_child_weight": 7, "alpha": 2 * unit, "gamma": 3 * unit**2}

    unit = 2.0**-20
    expected = genhuber.xgboost.train(params(1), xgb.DMatrix(X, Y)).inplace_predict(X)
    booster = genhuber.xgboost.train(params(unit), xgb.DMatrix(X, Y * unit))
    model = genhuber.xgboost.Regressor(n_estimators=10, **params(unit)).fit(X, Y * unit)
    for found in (booster.inplace_predict(X), model.predict(X)):
        np.testing.assert_allclose(found / unit, expected, 1e-6)
    assert '"min_child_weight":"7"' in booster.save_config()
    tiny, plain = (genhuber.xgboost.cv(params(u), xgb.DMatrix(X, Y * u)) for u in (unit, 1))
    np.testing.assert_allclose(tiny, plain, atol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda given: genhuber.xgboost.train(given, xgb.DMatrix(X, Y)),
        lambda given: genhuber.xgboost.cv({}, xgb.DMatrix(X, Y), obj=given["objective"]),
        lambda given: genhuber.xgboost.Regressor(**given).fit(X, Y),
        lambda given: genhuber.lightgbm.train(given, lgb.Dataset(X, Y)),
        lambda given: genhuber.lightgbm.cv(given, lgb.Dataset(X, Y)),
        lambda given: genhuber.lightgbm.Classifier(**given).fit(X, Y > 500),
    ],
)
def test_a_loss_given_as_the_objective_is_pointed_to_its_place(call):
    with pytest.raises(ValueError, match=r"loss=.*Objective\(loss\)"):
        call({"objective": gh.LogExp()})


def test_a_loss_given_to_the_libraries_own_train_is_pointed_to_objective():
    with pytest.raises(TypeError, match=r"Objective\(Huber"):
        xgb.train(XGB, xgb.DMatrix(X, Y), obj=gh.Huber())
    with pytest.raises(TypeError, match=r"Objective\(Huber"):
        lgb.train({**LGB, "objective": gh.Huber()}, lgb.Dataset(X, Y))
