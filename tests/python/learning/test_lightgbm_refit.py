"""`refit` on the LightGBM models that we return."""

import copy
import pickle

import lightgbm as lgb
import numpy as np
import pytest
from boosting_cases import CLASSIFIERS, LGB, REGRESSORS, classes, noisy_line
from sklearn.base import clone

import genhuber as gh
from genhuber.lightgbm import train

X, Y = noisy_line()


@pytest.mark.parametrize(
    "penalties", [{}, {"lambda_l1": 2, "lambda": 5, "max_delta_step": 1}], ids=str
)
def test_the_squared_loss_refits_as_lightgbm_does(penalties):
    params, (x, y) = {**LGB, **penalties, "boost_from_average": False}, noisy_line(1)
    ours = train(params, lgb.Dataset(X, Y - 500), 20, loss=gh.Squared())
    theirs = lgb.train(params, lgb.Dataset(X, Y - 500), 20)
    options = {"decay_rate": 0.5, "weight": 1.0 + np.arange(400) % 3}
    found, expected = (each.refit(x, y - 497, **options).predict(x) for each in (ours, theirs))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("decay", [0, 0.9])
def test_a_refit_resists_outliers_and_follows_the_rest(decay):
    (x, y), model = noisy_line(1), clone(REGRESSORS[1]).fit(X, Y)
    for booster in (train(LGB, lgb.Dataset(X, Y), 40), pickle.loads(pickle.dumps(model)).booster_):
        before = booster.predict(x)
        dirty, clean = (
            booster.refit(x, y + 5 + far * (np.arange(400) % 20 == 0), decay) for far in (1e4, 0)
        )
        assert np.abs(dirty.predict(x) - clean.predict(x)).mean() < 0.5
        assert np.mean(clean.predict(x) - before) > 0.99 * 5 * (1 - decay) - 0.1
        np.testing.assert_array_equal(booster.predict(x), before)


@pytest.mark.parametrize("count", [2, 3])
def test_a_refit_on_the_same_rows_gives_the_same_classifier(count):
    x, y = classes(count)
    model = clone(CLASSIFIERS[1]).set_params(loss=gh.Focal(), n_estimators=5).fit(x, y)
    plain = train(LGB, lgb.Dataset(x, y), 5, loss=gh.CrossEntropy() if count > 2 else gh.Focal())
    for booster in (model.booster_, plain):
        np.testing.assert_allclose(booster.refit(x, y, 0).predict(x), booster.predict(x), atol=1e-5)


def test_a_model_that_has_left_genhuber_refuses_and_says_why():
    """This and the export to ONNX fail if LightGBM's text changes under `_with_link`."""
    booster = train(LGB, lgb.Dataset(X, Y), 2)
    reloaded = lgb.Booster(model_str=booster.model_to_string())
    for plain in (reloaded, pickle.loads(pickle.dumps(booster)), copy.deepcopy(booster)):
        assert type(plain) is lgb.Booster
        with pytest.raises(lgb.basic.LightGBMError, match="robust_refit_is_lost_in_saving"):
            plain.refit(X, Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y[1:]), "label must have 400 entries"),
        ((X, Y * np.nan), "label must have no NaN"),
        ((X, np.ma.masked_greater(Y, 505)), "label has masked entries"),
        ((X, Y, 2), "decay_rate must be from 0 to 1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        train(LGB, lgb.Dataset(X, Y), 2).refit(*arguments)
