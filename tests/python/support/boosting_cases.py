"""Data, and one way to call each API, for the boosting tests."""

import lightgbm as lgb
import numpy as np
import xgboost as xgb

import genhuber.lightgbm
import genhuber.xgboost
from genhuber.boosting import Objective

XGB = {"eta": 0.1, "nthread": 1}
LGB = {"learning_rate": 0.1, "num_threads": 1, "verbose": -1}

STEP_X = np.repeat([[0.0], [1.0]], 40, axis=0)
STEP_NOISE = np.tile([-30.0, -10.0, 10.0, 30.0], 20)
STEP_Y = 1000 + 1000 * STEP_X[:, 0] + STEP_NOISE


def xgboost_native(loss, x, y, weights=None, rounds=100):
    booster = xgb.train(XGB, xgb.DMatrix(x, y, weight=weights), rounds, obj=Objective(loss))
    return booster.inplace_predict


def xgboost_sklearn(loss, x, y, weights=None, rounds=100):
    model = xgb.XGBRegressor(objective=Objective(loss), n_estimators=rounds, n_jobs=1, eta=0.1)
    return model.fit(x, y, sample_weight=weights).predict


def xgboost_train(loss, x, y, weights=None, rounds=100):
    data = xgb.DMatrix(x, y, weight=weights)
    return genhuber.xgboost.train(XGB, data, rounds, loss=loss).inplace_predict


def lightgbm_native(loss, x, y, weights=None, rounds=100):
    data = lgb.Dataset(x, y, weight=weights)
    return lgb.train({**LGB, "objective": Objective(loss)}, data, rounds).predict


def lightgbm_sklearn(loss, x, y, weights=None, rounds=100):
    model = lgb.LGBMRegressor(objective=Objective(loss), n_estimators=rounds, n_jobs=1, verbose=-1)
    return model.fit(x, y, sample_weight=weights).booster_.predict


def lightgbm_train(loss, x, y, weights=None, rounds=100):
    data = lgb.Dataset(x, y, weight=weights)
    return genhuber.lightgbm.train(LGB, data, rounds, loss=loss).predict


TRAINERS = [xgboost_train, lightgbm_train]
APIS = [xgboost_native, xgboost_sklearn, lightgbm_native, lightgbm_sklearn, *TRAINERS]


def noisy_line(seed=0, count=400):
    """Three features, of which the first sets the target, far from 0."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 3))
    return x, 500 + 3 * x[:, 0] + rng.normal(size=count)


def classes(count, seed=0, rows=600):
    """Labels of unequal frequency, which the first feature mostly tells."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    return x, np.digitize(x[:, 0] + 0.3 * rng.normal(size=rows), np.linspace(0.3, 1.2, count - 1))


QUICK = {"n_estimators": 20, "learning_rate": 0.3, "n_jobs": 1}
REGRESSORS = [genhuber.xgboost.Regressor(**QUICK), genhuber.lightgbm.Regressor(**QUICK, verbose=-1)]
CLASSIFIERS = [
    genhuber.xgboost.Classifier(**QUICK),
    genhuber.lightgbm.Classifier(**QUICK, verbose=-1),
]
MODELS = REGRESSORS + CLASSIFIERS
