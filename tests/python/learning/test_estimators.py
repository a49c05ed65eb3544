"""What every estimator shares: the parameters of its loss, its inputs and its pickles."""

import io
import pathlib
import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
import sklearn
from astropy.utils.masked import Masked
from boosting_cases import MODELS, classes
from regression_cases import problem
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import genhuber as gh
from genhuber.sklearn import MMRegressor, RobustRegressor

RELEASED = pathlib.Path(__file__).parents[1] / "promises" / "pickles" / "RobustRegressor.pickle"


@pytest.fixture(
    params=[RobustRegressor(), MMRegressor(n_subsamples=20), *MODELS],
    ids=lambda model: f"{type(model).__module__}.{type(model).__name__}",
)
def model(request):
    return clone(request.param)


def data_for(model):
    return classes(3) if is_classifier(model) else problem()


def test_a_grid_search_sets_a_parameter_of_the_loss(model):
    loss, name, values, scoring = gh.Huber(), "delta", [1e4, 1.0], "neg_median_absolute_error"
    if is_classifier(model):
        loss, name, scoring = gh.SoftmaxFocal(), "alpha", "accuracy"
        values = [(1e-6, 1.0, 1.0), (1.0, 1.0, 1.0)]
    pipeline = make_pipeline(StandardScaler(), model.set_params(loss=loss))
    grid = {f"{pipeline.steps[-1][0]}__loss__{name}": values}
    search = GridSearchCV(
        pipeline, grid, scoring=scoring, cv=KFold(2, shuffle=True, random_state=0)
    )
    best = search.fit(*data_for(model)).best_estimator_[-1]
    assert best.loss == type(loss)(**{name: values[1]})
    assert best.get_params()[f"loss__{name}"] == values[1]
    assert model.loss is loss == type(loss)()


def test_a_new_loss_is_set_before_its_parameters(model):
    assert model.set_params(loss__a=2, loss=gh.LogExp(1, 5)).loss == gh.LogExp(2, 5)
    assert not any("__" in name for name in model.get_params(deep=False))
    assert clone(model).set_params(**model.get_params()).loss == model.loss


def test_a_bad_parameter_of_the_loss_is_named(model):
    with pytest.raises(ValueError, match=r"no parameter 'width'.*\['delta'\]"):
        model.set_params(loss=gh.Huber(), loss__width=2)
    with pytest.raises(ValueError, match="delta must be"):
        model.set_params(loss=gh.Huber(), loss__delta=-1)


@pytest.mark.parametrize(
    "form",
    [lambda w: np.ma.array(np.where(w, w, 9), mask=w == 0), lambda w: w.astype(">f8"), pd.Series],
    ids=["masked", "byte-swapped", "series"],
)
def test_weights_in_any_form_give_the_same_model(model, form):
    x, y = data_for(model)
    weights = np.arange(len(y)) % 3.0
    expected = model.fit(x, y, sample_weight=weights).predict(x)
    np.testing.assert_array_equal(model.fit(x, y, sample_weight=form(weights)).predict(x), expected)


def test_rows_pair_with_their_targets_by_position(model):
    x, y = data_for(model)
    expected, frame = model.fit(x, y).predict(x), pd.DataFrame(x, columns=list("abc"))
    found = clone(model).fit(frame, pd.Series(y, frame.index[::-1])).predict(frame)
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize(
    "masked",
    [np.ma.array, Masked, lambda values, mask: list(np.ma.array(values, mask=mask))],
    ids=["numpy", "astropy", "list"],
)
@pytest.mark.parametrize("linear", [RobustRegressor(), MMRegressor(n_subsamples=20)], ids=repr)
def test_a_linear_model_leaves_out_each_row_with_a_masked_entry(linear, masked):
    x, y = problem()
    expected = clone(linear).fit(x[:-2], y[:-2])
    x[-1, 1] = y[-2] = np.nan
    x, y = masked(x, mask=np.isnan(x)), masked(y, mask=np.isnan(y))
    found = clone(linear).fit(x, y)
    assert found.coef_ == pytest.approx(expected.coef_, rel=1e-5)
    assert found.covariance_ == pytest.approx(expected.covariance_, rel=1e-4)
    assert found.weights_ == pytest.approx([*expected.weights_, 0, 0], abs=1e-4)
    assert np.flatnonzero(np.isnan(found.predict(x))).tolist() == [199]
    assert np.flatnonzero(np.isnan(found.predict_stderr(x))).tolist() == [199]
    assert found.score(x, y) == pytest.approx(
        expected.score(*(each[:-2] for each in problem())), 1e-4
    )


def test_a_score_leaves_out_masked_targets(model):
    x, y = data_for(model)
    y = np.array(list("abc"))[y] if is_classifier(model) else y
    is_kept, weights = np.arange(len(y)) % 2 == 1, 1.0 + np.arange(len(y)) % 3
    expected = model.fit(x, y).score(x[is_kept], y[is_kept], weights[is_kept])
    masked = np.ma.array(np.where(is_kept, y, y[::-1]), mask=~is_kept)
    assert model.score(x, masked, weights) == pytest.approx(expected)


def test_weights_are_routed_to_fit_and_score(model):
    x, y = data_for(model)
    weights, (rows, rest) = 1.0 + np.arange(len(y)) % 3, np.arange(len(y)).reshape(-1, 2).T
    expected = clone(model).fit(x[rows], y[rows], sample_weight=weights[rows])
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        options = {"params": {"sample_weight": weights}, "cv": [(rows, rest)]}
        found = cross_validate(model, x, y, **options)["test_score"]
    assert found == pytest.approx([expected.score(x[rest], y[rest], weights[rest])])


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__module__)
def test_a_booster_can_be_routed_whatever_the_librarys_can(model):
    ours, theirs = (each.get_metadata_routing() for each in (model, model._library()))
    for method in ("fit", "predict", "predict_proba", "decision_function", "score"):
        assert getattr(ours, method).requests.keys() == getattr(theirs, method).requests.keys() | (
            {"eval_class_weight"} & getattr(ours, method).requests.keys()
        )


def test_a_pickle_loads_whole_and_names_only_public_things(model):
    x, y = data_for(model)
    data = pickle.dumps(model.fit(x, y))
    words = {word for _, word, _ in pickletools.genops(data) if isinstance(word, str)}
    assert {word for word in words if "genhuber" in word} == {"genhuber", type(model).__module__}
    loaded = pickle.loads(data)
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_array_equal(loaded.predict(x), model.predict(x))
    np.testing.assert_array_equal(clone(loaded).fit(x, y).predict(x), model.predict(x))


def test_a_pickle_from_a_later_release_is_refused(model):
    class Later(pickle.Pickler):
        def reducer_override(self, value):
            if value is not model:
                return NotImplemented
            return type(model), (), {**model.__getstate__(), "format": 99}

    Later(file := io.BytesIO()).dump(model)
    with pytest.raises(pickle.UnpicklingError, match=f"{type(model).__name__} .* format 99"):
        pickle.loads(file.getvalue())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_first_releases_pickle_loads_whole_and_refits():
    loaded, (x, y) = pickle.loads(RELEASED.read_bytes()), problem()
    fresh = RobustRegressor(gh.Tukey(), cov_type="huber", weight_kind="counts", max_iter=500)
    fresh.fit(x, y)
    assert loaded.get_params() == fresh.get_params()
    assert vars(loaded).keys() == vars(fresh).keys()
    assert loaded.predict([[10.0]]) == pytest.approx([21])
    assert loaded.coef_stderr_ == pytest.approx([0], abs=1e-9)
    assert np.isnan([loaded.intercept_stderr_, *loaded.covariance_.ravel()]).all()
    for refitted in (clone(loaded).fit(x, y), loaded.fit(x, y)):
        np.testing.assert_array_equal(refitted.covariance_, fresh.covariance_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore:(?s).*older version of XGBoost")
def test_models_of_the_release_predict_what_they_did():
    """Release 0.1.0 wrote this file: X, and fitted models with their results."""
    x, records = pickle.loads(RELEASED.with_name("predictions-0.1.0.pickle").read_bytes())
    assert len(records) == 10
    for model, results in records:
        for name, expected in results.items():
            found = getattr(model, name)
            np.testing.assert_allclose(found(x) if callable(found) else found, expected, rtol=1e-6)
        if "covariance_" in results:
            rows = np.column_stack([x, np.ones(len(x))])
            variances = np.sum(rows @ results["covariance_"] * rows, axis=1)
            assert model.predict_stderr(x) == pytest.approx(np.sqrt(variances))
            assert "56 degrees of freedom" in model.summary()


def test_a_subclass_keeps_its_own_parameters(model):
    class Tagged(type(model)):
        def __init__(self, *, tag="a", loss=model.loss, **kwargs):
            super().__init__(loss=loss, **kwargs)
            self.tag = tag

    tagged = clone(Tagged().set_params(tag="b"))
    assert (tagged.tag, tagged.loss) == ("b", model.loss)
