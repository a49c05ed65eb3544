"""The two `cv` functions, against `train` on each fold."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from boosting_cases import LGB, XGB, classes, noisy_line
from scipy.special import softmax
from sklearn.metrics import log_loss

import genhuber as gh
import genhuber.lightgbm
import genhuber.xgboost

X, Y = noisy_line()
# The halves differ in level, so a start from all rows would show.
SHIFTED, WEIGHTS = Y + 50 * (np.arange(400) >= 200), 1.0 + np.arange(400) % 3
HALVES = [(np.arange(200), np.arange(200, 400)), (np.arange(200, 400), np.arange(200))]
OPTIONS = {"loss": gh.Huber(), "scale": 2.0}


def test_xgboost_folds_are_trained_as_train_would():
    data = xgb.DMatrix(X, SHIFTED, weight=WEIGHTS)
    found = genhuber.xgboost.cv(XGB, data, 4, folds=HALVES, metrics="mae", **OPTIONS)
    expected = []
    for rows, rest in HALVES:
        booster = genhuber.xgboost.train(XGB, data.slice(rows), 4, **OPTIONS)
        errors = np.abs(booster.inplace_predict(X[rest]) - SHIFTED[rest])
        expected.append(np.average(errors, weights=WEIGHTS[rest]))
    assert list(found) == ["train-mae-mean", "train-mae-std", "test-mae-mean", "test-mae-std"]
    assert found["test-mae-mean"].iloc[-1] == pytest.approx(np.mean(expected), rel=1e-5)
    assert found["train-mae-mean"].iloc[0] < 3


def test_lightgbm_folds_are_trained_as_train_would():
    data = lgb.Dataset(X, SHIFTED, weight=WEIGHTS, params=LGB)
    found = genhuber.lightgbm.cv(
        LGB, data, 4, HALVES, metrics="l1", return_cvbooster=True, **OPTIONS
    )
    expected = []
    for (rows, rest), fold in zip(HALVES, found["cvbooster"].boosters, strict=True):
        predictions = genhuber.lightgbm.train(LGB, data.subset(rows), 4, **OPTIONS).predict(X[rest])
        np.testing.assert_allclose(fold.predict(X[rest]), predictions)
        expected.append(np.average(np.abs(predictions - SHIFTED[rest]), weights=WEIGHTS[rest]))
    assert found["valid l1-mean"][-1] == pytest.approx(np.mean(expected), rel=1e-5)
    assert data.get_field("init_score") is None


def test_both_stop_early_on_our_metric_with_their_defaults():
    first = genhuber.xgboost.cv(XGB, xgb.DMatrix(X, Y), 500, early_stopping_rounds=5)
    stop = lgb.early_stopping(5, verbose=False)
    second = genhuber.lightgbm.cv(LGB, lgb.Dataset(X, Y), 500, callbacks=[stop])
    for history in (list(first["test-metric-mean"]), second["valid metric-mean"]):
        assert 10 < len(history) < 400
        assert history[-1] == min(history) < 0.5


def test_the_default_rounds_are_the_libraries():
    assert len(genhuber.xgboost.cv(XGB, xgb.DMatrix(X, Y))) == 10
    assert len(genhuber.lightgbm.cv(LGB, lgb.Dataset(X, Y), nfold=2)["valid metric-mean"]) == 100


@pytest.mark.parametrize(("labels", "are_strata"), [(1.0 * (Y > 503), True), (Y.round(), False)])
def test_lightgbm_stratifies_a_regression_only_by_frequent_whole_labels(labels, are_strata):
    default, plain = (
        genhuber.lightgbm.cv(LGB, lgb.Dataset(X, labels), 1, **options)
        for options in ({}, {"stratified": False})
    )
    assert (default != plain) == are_strata


def test_the_start_is_taken_after_the_users_preparation():
    def prepare(rows, held_out, params):
        for part in (rows, held_out):
            labels = (part.construct() if isinstance(part, lgb.Dataset) else part).get_label()
            part.set_label(labels + 1e4)
        return rows, held_out, params

    first = genhuber.xgboost.cv(XGB, xgb.DMatrix(X, Y), 1, metrics="mae", fpreproc=prepare)
    second = genhuber.lightgbm.cv(LGB, lgb.Dataset(X, Y), 1, metrics="l1", fpreproc=prepare)
    assert max(first["test-mae-mean"][0], second["valid l1-mean"][0]) < 3


def test_the_users_own_start_replaces_ours():
    offsets = 500 + 3 * X[:, 0]
    first = genhuber.xgboost.cv(XGB, xgb.DMatrix(X, Y, base_margin=offsets), 1, metrics="mae")
    second = genhuber.lightgbm.cv(LGB, lgb.Dataset(X, Y, init_score=offsets), 1, metrics="l1")
    model = genhuber.lightgbm.train(LGB, lgb.Dataset(X, Y), 30)
    third = genhuber.lightgbm.cv(LGB, lgb.Dataset(X, Y), 1, metrics="l1", init_model=model)
    assert max(first["test-mae-mean"][0], *second["valid l1-mean"], *third["valid l1-mean"]) < 1


def test_a_fold_may_lack_a_class():
    x, y = classes(3, rows=400)
    y[:200] = y[:200].clip(0, 1)
    folds, loss = HALVES[:1], gh.CrossEntropy()
    options = {"folds": folds, "metrics": "multi_logloss", "return_cvbooster": True}
    found = genhuber.lightgbm.cv(LGB, lgb.Dataset(x, y), 3, loss=loss, **options)
    shares = softmax(found["cvbooster"].predict(x[200:])[0], axis=1)
    expected = -np.log(shares[np.arange(200), y[200:]]).mean()
    assert found["valid multi_logloss-mean"][-1] == pytest.approx(expected)

    data = xgb.DMatrix(x, y)
    found = genhuber.xgboost.cv(XGB, data, 3, folds=folds, metrics="mlogloss", loss=loss)
    booster = genhuber.xgboost.train({**XGB, "num_class": 3}, data.slice(range(200)), 3, loss=loss)
    shares = softmax(booster.inplace_predict(x[:200]), axis=1)
    expected = log_loss(y[:200], shares, labels=[0, 1, 2])
    assert found["train-mlogloss-mean"].iloc[-1] == pytest.approx(expected, abs=1e-5)
