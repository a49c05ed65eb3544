"""`Regressor` and `Classifier` of both boosters."""

import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from astropy.utils.masked import Masked
from boosting_cases import (
    CLASSIFIERS,
    LGB,
    REGRESSORS,
    classes,
    lightgbm_train,
    noisy_line,
    xgboost_train,
)
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import genhuber as gh
import genhuber.lightgbm
import genhuber.xgboost
from genhuber._boosters.objectives import _TwoClasses
from genhuber.boosting import Objective

X, Y = noisy_line()
NAMES = np.array(["low", "middle", "high"])


def is_xgboost(model):
    return isinstance(model, xgb.XGBModel)


@pytest.fixture(params=REGRESSORS, ids=["xgboost", "lightgbm"])
def regressor(request):
    return clone(request.param).set_params(learning_rate=0.1)


@pytest.fixture(params=CLASSIFIERS, ids=["xgboost", "lightgbm"])
def classifier(request):
    return clone(request.param).set_params(learning_rate=0.1)


def trained_like(model, loss, x, y, weights=None):
    return (xgboost_train if is_xgboost(model) else lightgbm_train)(loss, x, y, weights, 20)(x)


def fit_and_validate(model, data, valid, metric=None):
    """Stops early, and returns the history of each metric on `valid`."""
    model.set_params(n_estimators=500, early_stopping_rounds=5)
    if is_xgboost(model):
        model.set_params(eval_metric=metric).fit(*data, eval_set=[valid], verbose=False)
    else:
        model.fit(*data, eval_set=[valid], eval_metric=metric)
    (history,) = model.evals_result_.values()
    return history


def test_a_regressor_is_the_model_that_train_gives(regressor, capfd):
    y, weights = Y + 1e4 * (np.arange(400) % 10 == 0), 1.0 + np.arange(400) % 3
    params = regressor.set_params(loss=gh.Huber()).get_params()
    found = regressor.fit(X, y, sample_weight=weights).predict(X)
    np.testing.assert_allclose(found, trained_like(regressor, gh.Huber(), X, y, weights), rtol=1e-6)
    assert regressor.get_params() == params
    assert capfd.readouterr() == ("", "")


def test_a_fixed_scale_is_in_the_units_of_the_targets(regressor):
    first = clone(regressor).set_params(loss=gh.Huber(0.5), scale=1).fit(X, Y).predict(X)
    second = clone(regressor).set_params(loss=gh.Huber(1), scale=0.5).fit(X, Y).predict(X)
    np.testing.assert_allclose(first, second, rtol=1e-6)
    assert np.abs(first - regressor.set_params(loss=gh.Huber(0.5)).fit(X, Y).predict(X)).max() > 0.1


def test_a_second_fit_starts_from_its_own_targets(regressor):
    found = regressor.fit(X, Y).fit(X, Y - 5000).predict(X)
    np.testing.assert_array_equal(found, clone(regressor).fit(X, Y - 5000).predict(X))


def test_a_regressor_stops_early_on_our_metric(regressor):
    x, y = noisy_line(1)
    history = fit_and_validate(regressor, (X, Y), (x, y))
    assert list(history) == ["metric"]
    assert 10 < len(history["metric"]) < 500
    expected = Objective().metric(y, regressor.predict(x))
    assert min(history["metric"]) == pytest.approx(expected, abs=1e-5)


def test_a_built_in_metric_sees_the_start(regressor):
    x, y = noisy_line(1)
    (history,) = fit_and_validate(regressor, (X, Y), (x, y), "mae").values()
    assert min(history) == pytest.approx(np.abs(regressor.predict(x) - y).mean(), rel=1e-4)


def test_validation_data_may_be_byte_swapped_and_have_masked_weights(regressor):
    x, y = noisy_line(1)
    name = "sample_weight_eval_set" if is_xgboost(regressor) else "eval_sample_weight"
    weights = {name: [np.ma.array(np.ones(400), mask=y > 500)]}
    regressor.fit(X, Y, eval_set=[(x, y.astype(">f8"))], **weights)
    (history,) = regressor.evals_result_.values()
    expected = Objective().metric(y[y <= 500], regressor.predict(x[y <= 500]))
    assert history["metric"][-1] == pytest.approx(expected, abs=1e-4)


def test_the_users_own_start_or_model_replaces_ours(regressor):
    names = ("base_margin", "xgb_model") if is_xgboost(regressor) else ("init_score", "init_model")
    offsets = 500 + 3 * X[:, 0]
    assert np.abs(regressor.fit(X, Y, **{names[0]: offsets}).predict(X) + offsets - Y).mean() < 1
    # A local scale needs the last tree's leaves, which a new training lacks for one round.
    half = clone(regressor.set_params(scale=1.0)).set_params(n_estimators=10)
    resumed = clone(half).fit(X, Y, **{names[1]: half.fit(X, Y)})
    np.testing.assert_allclose(resumed.predict(X), regressor.fit(X, Y).predict(X), rtol=1e-6)


def test_data_frames_keep_their_names_and_categories(regressor):
    frame = pd.DataFrame({"a": X[:, 1], "kind": pd.Categorical(NAMES[(X[:, 0] > 0) * 1])})
    y = pd.Series(500 + 10 * (X[:, 0] > 0) + 3 * X[:, 1])
    if is_xgboost(regressor):
        regressor.set_params(enable_categorical=True)
    assert regressor.set_params(learning_rate=0.3).fit(frame, y).score(frame, y) > 0.95
    assert list(regressor.feature_names_in_) == ["a", "kind"]


def test_xgboost_fits_several_outputs_and_several_labels():
    targets = np.column_stack([Y, 100 * X[:, 1]])
    assert clone(REGRESSORS[0]).fit(X, targets).score(X, targets) > 0.85
    labels = 1 * (X[:, :2] > [0, 1])
    model = clone(CLASSIFIERS[0]).set_params(loss=gh.Focal(), eval_metric="logloss")
    assert model.fit(X, labels, eval_set=[(X, labels)], verbose=False).score(X, labels) > 0.95
    expected = log_loss(labels.ravel(), model.predict_proba(X).ravel())
    assert model.evals_result_["validation_0"]["logloss"][-1] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("loss", "count", "trained_on"),
    [
        (gh.Focal(), 2, gh.Focal()),
        (gh.Focal(1.5), 3, gh.SoftmaxFocal(1.5)),
        (gh.Logistic(), 3, gh.CrossEntropy()),
        (gh.CrossEntropy(), 2, gh.Logistic()),
        (gh.SoftmaxFocal(1, [1, 3]), 2, gh.Focal(1, 0.75)),
    ],
    ids=repr,
)
def test_a_classifier_gives_the_labels_and_probabilities_of_train(
    classifier, loss, count, trained_on
):
    x, y = classes(count)
    labels = np.sort(NAMES)[y]
    logits = trained_like(classifier, trained_on, x, y)
    expected = softmax(logits, axis=1) if count > 2 else expit(np.outer(logits, [-1, 1]))
    classifier.set_params(loss=loss).fit(x, labels)
    # At the truth, the expected gradient of the loss is 0.
    gradients = [trained_on.gradient(np.full(len(x), label), logits) for label in range(count)]
    balance = np.einsum("ik,ki...->i...", classifier.predict_proba(x), gradients)
    np.testing.assert_allclose(balance, 0, atol=1e-5)
    assert classifier.classes_.tolist() == sorted(set(labels))
    assert classifier.predict(x).tolist() == classifier.classes_[expected.argmax(axis=1)].tolist()
    assert classifier.loss == loss


@pytest.mark.parametrize(
    "options",
    [{}, *({"loss": loss} for loss in (gh.Exponential(), gh.Focal(), gh.Focal(1, 0.25)))],
    ids=str,
)
def test_probabilities_are_the_true_rates(classifier, options):
    x = np.repeat([[0.0], [1.0], [2.0]], 1000, axis=0)
    y = np.arange(3000) % 1000 < np.repeat([10, 100, 900], 1000)
    classifier.set_params(**options, learning_rate=0.5).fit(x, y)
    assert classifier.predict_proba(x[::1000])[:, 1] == pytest.approx([0.01, 0.1, 0.9], rel=0.01)
    assert classifier.predict(x[::1000]).tolist() == [False, False, True]


def test_a_loss_of_a_row_of_logits_serves_for_two_classes_with_one_tree_a_round():
    (x, y), weights = classes(2), 1.0 + np.arange(600) % 3
    found, expected = (_TwoClasses(loss, balance=3) for loss in (gh.CrossEntropy(), gh.Logistic()))
    np.testing.assert_allclose(found(y, x[:, 0], weights), expected(y, x[:, 0], weights), rtol=1e-6)
    assert found.base_score(y, weights) == pytest.approx(expected.base_score(y, weights))
    assert found.metric(y, x[:, 0]) == pytest.approx(log_loss(y, expit(x[:, 0])))


@pytest.mark.parametrize(
    ("count", "loss"), [(2, gh.Logistic()), (2, gh.Focal()), (3, gh.Focal())], ids=repr
)
@pytest.mark.parametrize("is_callable", [False, True])
def test_a_classifier_stops_early_on_the_log_loss_of_its_probabilities(
    classifier, count, loss, is_callable
):
    def own(y_true, probabilities):
        value = log_loss(y_true, probabilities)
        return value if is_xgboost(classifier) else ("own", value, False)

    (x, y), (x_valid, y_valid) = classes(count), classes(count, seed=1)
    name = "mlogloss" if count > 2 and is_xgboost(classifier) else "logloss"
    data, valid = (x, NAMES[y]), (x_valid, NAMES[y_valid])
    classifier.set_params(loss=loss, learning_rate=0.5)
    *_, history = fit_and_validate(classifier, data, valid, own if is_callable else name).values()
    assert len(history) < 500
    assert min(history) == pytest.approx(
        log_loss(valid[1], classifier.predict_proba(x_valid)), 1e-4
    )


def test_lightgbm_starts_from_the_weighted_classes():
    x, y = classes(3)
    model = clone(CLASSIFIERS[1]).set_params(class_weight="balanced", learning_rate=1e-9)
    assert model.fit(x, NAMES[y]).predict_proba(x) == pytest.approx(1 / 3, abs=1e-6)


@pytest.mark.parametrize("names", [["a", "b"], ["1", "2"], [1, 2]], ids=str)
def test_lightgbm_takes_class_weights_by_any_label(names):
    (x, y), model = classes(2), clone(CLASSIFIERS[1])
    expected = model.fit(x, y, 1 + 4 * y).predict_proba(x)
    labels, weights = np.array(names)[y], {names[1]: 5}
    model.set_params(class_weight=weights)
    model.fit(x, labels, eval_set=[(x.copy(), labels)], eval_class_weight=[weights])
    np.testing.assert_array_equal(model.predict_proba(x), expected)
    score = log_loss(y, expected, sample_weight=1 + 4 * y)
    assert model.best_score_["valid_0"]["metric"] == pytest.approx(score)
    with pytest.raises(ValueError, match="class_weight has the key 'c'"):
        model.set_params(class_weight={"c": 2}).fit(x, labels)


def test_xgboost_loads_a_model_that_predicts_labels(tmp_path):
    (x, y), loaded = classes(3), genhuber.xgboost.Classifier()
    plain = xgb.XGBClassifier(objective="multi:softmax", n_estimators=3, n_jobs=1).fit(x, y)
    plain.save_model(tmp_path / "model.json")
    loaded.load_model(tmp_path / "model.json")
    expected = plain.predict_proba(x)
    np.testing.assert_allclose(loaded.predict_proba(x), expected, atol=1e-6)
    assert loaded.predict(x).tolist() == expected.argmax(axis=1).tolist()


@pytest.mark.parametrize(
    ("loss", "count"), [(gh.Focal(1, 0.25), 2), (gh.SoftmaxFocal(2, [1, 2, 3]), 3)], ids=repr
)
def test_a_saved_focal_classifier_keeps_its_probabilities(loss, count, tmp_path):
    (x, y), loaded = classes(count), genhuber.xgboost.Classifier()
    model = clone(CLASSIFIERS[0]).set_params(loss=loss).fit(x, y)
    model.save_model(tmp_path / "model.json")
    loaded.load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(x), model.predict_proba(x))


def test_lightgbm_does_not_stop_on_the_training_set_under_any_name():
    sets, model = [(X, Y), noisy_line(1)], clone(REGRESSORS[1]).set_params(early_stopping_round=30)
    model.fit(X, Y, eval_set=sets, eval_names=["seen", "unseen"])
    assert model.best_iteration_ == np.argmin(model.evals_result_["unseen"]["metric"]) + 1 < 20


def test_lightgbm_takes_validation_data_in_each_form():
    (x, y), valid, model = classes(2), classes(2, seed=1), clone(CLASSIFIERS[1])
    labels, valid = NAMES[y], (valid[0], NAMES[valid[1]])
    expected = model.fit(x, labels, eval_set=valid).best_score_
    assert model.fit(x, labels, eval_X=valid[0], eval_y=valid[1]).best_score_ == expected
    both = model.fit(x, labels, eval_X=(valid[0], x), eval_y=(valid[1], labels)).best_score_
    assert both["valid_0"] == expected["valid_0"] != both["training"]
    moved = model.fit(x, labels, eval_set=[valid], eval_init_score=[np.full(600, 19.0)]).best_score_
    assert moved["valid_0"]["metric"] > 10 * expected["valid_0"]["metric"]
    with pytest.raises(ValueError, match="both eval_X and eval_y"):
        model.fit(x, labels, eval_X=x)


def test_lightgbm_predicts_the_center_of_too_few_rows_and_names_constant_features():
    model = clone(REGRESSORS[1])
    assert model.fit(X[:30], Y[:30]).predict(X[:2]) == pytest.approx(gh.center(Y[:30]), abs=0.1)
    with pytest.raises(ValueError, match="X has no feature to split on"):
        model.fit(0 * X, Y)


@pytest.mark.parametrize("count", [2, 3])
def test_a_saved_classifier_keeps_its_labels_and_needs_no_genhuber(count, tmp_path):
    (x, y), path = classes(count), tmp_path / "model.json"
    model, loaded = clone(CLASSIFIERS[0]).fit(x, NAMES[y]), genhuber.xgboost.Classifier()
    model.save_model(path)
    loaded.load_model(path)
    assert loaded.predict(x).tolist() == model.predict(x).tolist()
    (plain := xgb.XGBClassifier()).load_model(path)
    np.testing.assert_array_equal(plain.predict_proba(x), model.predict_proba(x))

    model = clone(CLASSIFIERS[1]).fit(x, NAMES[y])
    model.booster_.save_model(path)
    found = lgb.Booster(model_file=path).predict(x).reshape(len(x), -1)
    np.testing.assert_array_equal(found[:, -1], model.predict_proba(x)[:, -1])


def test_a_loaded_regressor_predicts_and_fits_anew(tmp_path):
    model, loaded = clone(REGRESSORS[0]).fit(X, Y), clone(REGRESSORS[0])
    model.save_model(tmp_path / "model.ubj")
    loaded.load_model(tmp_path / "model.ubj")
    np.testing.assert_array_equal(loaded.set_params(n_jobs=1).predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.fit(X, -Y).predict(X), model.fit(X, -Y).predict(X))


def test_lightgbm_is_handed_none_of_our_parameters(caplog, capfd):
    model = genhuber.lightgbm.Regressor(n_estimators=2, n_jobs=1, verbose=0, num_leaves=3)
    model.set_params(loss__a=2, scale=3).fit(X, Y).predict(X)
    assert not {"loss", "scale"} & model.booster_.params.keys()
    assert "".join(capfd.readouterr()) + caplog.text == ""
    # The verbosity is the process's.
    lgb.Dataset(X, Y, params=LGB).construct()


def test_the_functions_need_no_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; import genhuber.xgboost, genhuber.lightgbm"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_bad_regressions_are_named(regressor):
    with pytest.raises(NotFittedError):
        regressor.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        regressor.fit(X, np.append(np.nan, Y[1:]))
    with pytest.raises(ValueError, match="y has masked entries"):
        regressor.fit(X, Masked(Y, Y > 505))
    with pytest.raises(ValueError, match="eval_set has masked entries"):
        regressor.fit(X, Y, eval_set=[(X, np.ma.masked_greater(Y, 505))])
    with pytest.raises(ValueError, match="scale must be 'auto'"):
        clone(regressor).set_params(scale="mad").fit(X, Y)
    with pytest.raises(TypeError, match="loss must be a residual loss"):
        regressor.set_params(loss=gh.Focal()).fit(X, Y)


@pytest.mark.parametrize(
    ("loss", "labels", "message"),
    [
        (gh.Huber(), Y > 500, "loss must be for classes"),
        ("focal", Y > 500, "loss must be one of"),
        (gh.Hinge(), Y > 500, "no curvature"),
        (gh.Focal(alpha=0.25), np.arange(400) % 3, "is for two classes, and y has 3"),
        (gh.SoftmaxFocal(alpha=[1, 2, 3]), Y > 500, "each of the 2 classes"),
        (gh.Focal(), Y > 0, "at least two classes"),
        (gh.Focal(), Y, "continuous"),
    ],
)
def test_bad_classifications_are_named(classifier, loss, labels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        classifier.set_params(loss=loss).fit(X, labels)


def test_a_new_label_in_the_validation_data_is_named(classifier):
    with pytest.raises(ValueError, match="eval_set has the label 7"):
        classifier.fit(X, 1 * (Y > 500), eval_set=[(X, 7 * (Y > 500))])


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__module__)
@pytest.mark.parametrize("count", [2, 4])
def test_the_generalized_cross_entropy_bears_wrong_labels(model, count):
    x, y = make_classification(
        3000, 10, n_informative=6, n_classes=count, class_sep=1.5, flip_y=0, random_state=0
    )
    y[:300] = (y[:300] + np.random.default_rng(0).integers(1, count, 300)) % count

    def accuracy(loss):
        fitted = (
            clone(model)
            .set_params(loss=loss, n_estimators=100, max_depth=4)
            .fit(x[:1000], y[:1000])
        )
        return fitted.score(x[1000:], y[1000:])

    assert accuracy(gh.GeneralizedCrossEntropy()) > accuracy(gh.CrossEntropy())
