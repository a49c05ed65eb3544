"""The two `train` functions: their start, their validation and the models that they return."""

import pickle
import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from boosting_cases import LGB, XGB, classes, noisy_line
from scipy.special import softmax

import genhuber as gh
import genhuber.xgboost
from genhuber.boosting import Objective
from genhuber.lightgbm import Regressor
from genhuber.lightgbm import train as train_lightgbm
from genhuber.xgboost import train as train_xgboost

X, Y = noisy_line()
X_VALID, Y_VALID = noisy_line(1)

LOAD_WITHOUT_GENHUBER = """
import pathlib, pickle, sys
sys.modules["genhuber"] = None
import lightgbm, numpy, xgboost
x = numpy.load("x.npy")
first, second = pickle.loads(pathlib.Path("both.pickle").read_bytes())
numpy.save("found.npy", [
    xgboost.Booster(model_file="model.json").inplace_predict(x),
    lightgbm.Booster(model_file="model.txt").predict(x),
    first.inplace_predict(x),
    second.predict(x),
])
"""


def error_of(predictions, truths=Y_VALID):
    return np.abs(predictions - truths).mean()


def test_saved_models_predict_without_genhuber(tmp_path):
    first = train_xgboost(XGB, xgb.DMatrix(X, Y), 40)
    second = train_lightgbm(LGB, lgb.Dataset(X, Y), 40)
    first.save_model(tmp_path / "model.json")
    second.save_model(tmp_path / "model.txt")
    (tmp_path / "both.pickle").write_bytes(pickle.dumps((first, second)))
    np.save(tmp_path / "x.npy", X_VALID)
    subprocess.run([sys.executable, "-c", LOAD_WITHOUT_GENHUBER], cwd=tmp_path, check=True)
    found = np.load(tmp_path / "found.npy")
    np.testing.assert_array_equal(
        found, [first.inplace_predict(X_VALID), second.predict(X_VALID)] * 2
    )
    assert max(map(error_of, found)) < 1


def test_xgboost_stops_early_on_our_metric():
    params, valid = dict(XGB), xgb.DMatrix(X_VALID, Y_VALID)
    options = {"evals": [(valid, "valid")], "early_stopping_rounds": 5, "verbose_eval": False}
    booster = train_xgboost(params, xgb.DMatrix(X, Y), 500, **options)
    best = booster.predict(valid, iteration_range=(0, booster.best_iteration + 1))
    assert booster.num_boosted_rounds() == booster.best_iteration + 6 < 500
    assert booster.best_score == pytest.approx(Objective().metric(Y_VALID, best), abs=1e-5)
    assert params == XGB
    assert valid.get_base_margin().size == 0


def test_lightgbm_stops_early_on_our_metric():
    params, data, valid = dict(LGB), lgb.Dataset(X, Y), lgb.Dataset(X_VALID, Y_VALID)
    stop = lgb.early_stopping(5, verbose=False)
    booster = train_lightgbm(params, data, 500, valid_sets=[data, valid], callbacks=[stop])
    assert 5 < booster.best_iteration < 495
    expected = Objective().metric(Y_VALID, booster.predict(X_VALID))
    assert booster.best_score["valid_1"]["metric"] == pytest.approx(expected, rel=1e-5)
    assert params == LGB
    assert data.get_init_score() is None
    assert valid.get_init_score() is None


@pytest.mark.parametrize("boosting", ["gbdt", "dart"])
def test_built_in_metrics_see_the_start(boosting):
    log, evals = {}, [(xgb.DMatrix(X_VALID, Y_VALID), "valid")]
    params = {**XGB, "eval_metric": ["mae"]}
    booster = train_xgboost(params, xgb.DMatrix(X, Y), 5, evals=evals, evals_result=log)
    assert list(log["valid"]) == ["mae"]
    assert log["valid"]["mae"][-1] == pytest.approx(
        error_of(booster.inplace_predict(X_VALID)), 1e-5
    )

    valid = lgb.Dataset(X_VALID, Y_VALID)
    booster = train_lightgbm(
        {**LGB, "metric": "l1", "boosting": boosting}, lgb.Dataset(X, Y), 5, valid_sets=valid
    )
    expected = pytest.approx(error_of(booster.predict(X_VALID)), 1e-5)
    assert booster.best_score["valid_0"] == {"l1": expected}


def test_a_dataset_is_as_it_was_even_after_a_failure():
    def fail(_):
        raise KeyboardInterrupt

    offsets = np.linspace(0, 1, len(Y_VALID))
    data, valid = lgb.Dataset(X, Y), lgb.Dataset(X_VALID, Y_VALID, init_score=offsets)
    with pytest.raises(KeyboardInterrupt):
        train_lightgbm(LGB, data, 5, valid_sets=[valid, valid], callbacks=[fail])
    np.testing.assert_array_equal(valid.get_field("init_score"), offsets)
    again, fresh = (lgb.train(LGB, each, 5).predict(X) for each in (data, lgb.Dataset(X, Y)))
    np.testing.assert_array_equal(again, fresh)


def test_training_continues_from_a_model():
    # A local scale needs the last tree's leaves, which a new training lacks for one round.
    data = xgb.DMatrix(X, Y)
    half, whole = (train_xgboost(XGB, data, rounds, scale=1.0) for rounds in (5, 10))
    resumed = train_xgboost(XGB, data, 5, xgb_model=half, scale=1.0)
    np.testing.assert_allclose(resumed.predict(data), whole.predict(data))

    half, whole = (train_lightgbm(LGB, lgb.Dataset(X, Y), rounds, scale=1.0) for rounds in (5, 10))
    resumed = train_lightgbm(LGB, lgb.Dataset(X, Y), 5, init_model=half, scale=1.0)
    np.testing.assert_allclose(resumed.predict(X), whole.predict(X))


def test_a_callback_may_change_xgboosts_labels():
    class Raise(xgb.callback.TrainingCallback):
        def after_iteration(self, *_):
            data.set_label(Y + 100)

    data = xgb.DMatrix(X, Y)
    booster = train_xgboost({**XGB, "eta": 0.5}, data, 20, callbacks=[Raise()])
    assert error_of(booster.inplace_predict(X), Y + 100) < 2


def test_scoring_the_training_set_leaves_dart_as_it_is():
    # Under a custom objective LightGBM's random drops differ from run to run, so all trees drop.
    params = {**LGB, "boosting": "dart", "skip_drop": 0, "drop_rate": 1, "uniform_drop": True}
    data, expected = lgb.Dataset(X, Y), train_lightgbm(params, lgb.Dataset(X, Y), 10).predict(X)
    booster = train_lightgbm(params, data, 10, [data])
    model = Regressor(**params, n_estimators=10).fit(X, Y, eval_set=[(X, Y)])
    for found, scores in ((booster, booster.best_score), (model, model.best_score_)):
        np.testing.assert_allclose(found.predict(X), expected)
        score = Objective().metric(Y.astype(np.float32), expected)
        assert scores["training"]["metric"] == pytest.approx(score)
    data = lgb.Dataset(X, Y)
    assert train_lightgbm(params, data, 2, [data], init_model=booster).num_trees() == 12


def test_xgboost_stops_early_on_a_metric_far_below_six_decimals():
    y, y_valid, stop = 1e-4 * Y, 1e-4 * Y_VALID, {"early_stopping_rounds": 5, "scale": 1.0}
    data, evals = xgb.DMatrix(X, y), [(xgb.DMatrix(X_VALID, y_valid), "valid")]
    booster = train_xgboost(XGB, data, 200, evals, verbose_eval=False, **stop)
    model = genhuber.xgboost.Regressor(**XGB, **stop)
    model.fit(X, y, eval_set=[(X_VALID, y_valid)], verbose=False)
    expected = Objective(scale=1.0).metric(y_valid, model.predict(X_VALID))
    assert booster.best_iteration == model.best_iteration > 10
    assert [booster.best_score, model.best_score] == pytest.approx([expected] * 2, rel=1e-3, abs=0)
    history = genhuber.xgboost.cv(XGB, data, 200, **stop)["test-metric-mean"]
    assert history.iloc[-1] == history.min() == pytest.approx(expected, rel=0.5, abs=0)


def test_multiclass_training_continues_from_a_model():
    (x, y), loss = classes(3), gh.CrossEntropy()
    data = xgb.DMatrix(x, y)
    half, whole = (train_xgboost(XGB, data, rounds, loss=loss) for rounds in (3, 6))
    options = {"evals": [(data, "train")], "xgb_model": half, "verbose_eval": False}
    resumed = train_xgboost(XGB, data, 3, loss=loss, **options)
    np.testing.assert_allclose(resumed.predict(data), whole.predict(data), atol=1e-6)

    half, whole = (train_lightgbm(LGB, lgb.Dataset(x, y), rounds, loss=loss) for rounds in (3, 6))
    resumed = train_lightgbm(LGB, lgb.Dataset(x, y), 3, loss=loss, init_model=half)
    np.testing.assert_allclose(resumed.predict(x), whole.predict(x), atol=1e-6)


def test_the_callers_own_start_replaces_ours():
    offsets = 500 + 3 * X[:, 0]
    first = train_xgboost(XGB, xgb.DMatrix(X, Y, base_margin=offsets), 3).inplace_predict(X)
    second = train_lightgbm(LGB, lgb.Dataset(X, Y, init_score=offsets), 3).predict(X)
    assert max(error_of(first + offsets, Y), error_of(second + offsets, Y)) < 1
    frozen = train_xgboost({**XGB, "eta": 0, "base_score": 7}, xgb.DMatrix(X, Y), 1)
    assert set(frozen.inplace_predict(X)) == {7}


def test_a_class_that_never_occurs_gets_no_probability():
    x, y = classes(2)
    y, loss = 2 * y, gh.CrossEntropy()
    first = train_xgboost({**XGB, "num_class": 4}, xgb.DMatrix(x, y), 5, loss=loss)
    second = train_lightgbm({**LGB, "num_classes": 4}, lgb.Dataset(x, y), 5, loss=loss)
    for logits in (first.inplace_predict(x), second.predict(x)):
        shares = softmax(logits, axis=1).mean(axis=0)
        assert shares == pytest.approx(np.bincount(y, minlength=4) / len(y), abs=0.02)


def test_lightgbm_gives_the_model_of_an_init_score():
    params = {**LGB, "max_bin": 15, "min_data_in_leaf": 3}
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    frame["c"], target = pd.Categorical(X[:, 2] > 0), pd.Series(Y)
    start = Objective().base_score(Y.astype(np.float32))
    data = lgb.Dataset(frame, target, init_score=np.full(len(Y), start))
    by_hand = lgb.train({**params, "objective": Objective()}, data, 20)
    booster = train_lightgbm(params, lgb.Dataset(frame, target), 20)
    assert booster.feature_name() == ["a", "b", "c"]
    np.testing.assert_allclose(booster.predict(frame), by_hand.predict(frame) + start)


def test_subsets_and_quantile_matrices_train():
    whole = lgb.Dataset(X, Y, params=LGB)
    valid = [whole.subset(range(300, 400))]
    second = train_lightgbm(LGB, whole.subset(range(300)), 40, valid_sets=valid)
    first = train_xgboost(XGB, xgb.QuantileDMatrix(X, Y), 40)
    assert max(error_of(first.inplace_predict(X_VALID)), error_of(second.predict(X_VALID))) < 1


@pytest.mark.parametrize(
    ("train", "params", "data", "message"),
    [
        (train_xgboost, {"objective": "reg:gamma"}, lambda: xgb.DMatrix(X, Y), "loss is the"),
        (train_xgboost, {}, lambda: xgb.DMatrix(X), "dtrain has no labels"),
        (train_xgboost, {}, lambda: X, "dtrain must be"),
        (train_lightgbm, {"application": "l1"}, lambda: lgb.Dataset(X, Y), "loss is the"),
        (train_lightgbm, {**LGB, "linear_tree": True}, lambda: lgb.Dataset(X, Y), "linear_tree"),
        (train_lightgbm, {}, lambda: lgb.Dataset(X, Y * np.nan), "NaN"),
        (train_lightgbm, {"num_class": 3}, lambda: lgb.Dataset(X, Y), "num_class is for"),
        (train_lightgbm, {}, lambda: X, "train_set must be"),
        (train_lightgbm, {"boosting": "rf"}, lambda: lgb.Dataset(X, Y), "random forest"),
        (train_lightgbm, LGB, lambda: lgb.Dataset(0 * X, Y), "no feature to split on"),
    ],
)
def test_bad_arguments_are_named(train, params, data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(params, data(), 1)


def test_xgboost_params_may_be_pairs_with_several_metrics():
    data, history = xgb.DMatrix(X, Y), {}
    params = [*XGB.items(), ("eval_metric", "mae"), ("eval_metric", "rmse")]
    train_xgboost(params, data, 2, evals=[(data, "own")], evals_result=history, verbose_eval=False)
    assert list(history["own"]) == ["mae", "rmse"]
