"""The metrics against scikit-learn, and against the losses that take logits."""

import math

import numpy as np
import pytest
import sklearn.metrics
from scipy.special import expit, huber, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_validate

import genhuber as gh
from genhuber import metrics

N = 3001
GENERATOR = np.random.default_rng(0)
TRUTH, PREDICTION, WEIGHTS = GENERATOR.lognormal(size=(3, N))
LABELS, CLASSES = GENERATOR.integers(0, 2, N), GENERATOR.integers(0, 4, N)
LOGITS = GENERATOR.normal(0, 2, (N, 4))

with_and_without_weights = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "w"])


def close(expected, rel=1e-13):
    return pytest.approx(expected, rel=rel, abs=0)


@with_and_without_weights
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (metrics.mse, sklearn.metrics.mean_squared_error),
        (metrics.rmse, sklearn.metrics.root_mean_squared_error),
        (metrics.msle, sklearn.metrics.mean_squared_log_error),
        (metrics.mae, sklearn.metrics.mean_absolute_error),
        (metrics.mape, sklearn.metrics.mean_absolute_percentage_error),
    ],
)
def test_regression_metrics_match_scikit_learn(ours, theirs, weights):
    found = ours(TRUTH, PREDICTION, weights=weights)
    assert type(found) is float
    assert found == close(theirs(TRUTH, PREDICTION, sample_weight=weights))


@with_and_without_weights
def test_log_cosh_is_a_mean_and_not_a_sum(weights):
    expected = np.average(np.log(np.cosh(PREDICTION - TRUTH)), weights=weights)
    assert metrics.log_cosh(TRUTH, PREDICTION, weights=weights) == close(expected)


@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e307])
def test_rmse_survives_squares_that_are_out_of_range(unit):
    assert metrics.rmse(0, [unit, -7 * unit]) == close(5 * unit)


def test_rmse_at_the_ends_of_the_range():
    assert metrics.rmse([-1e308, 0, 0, 0], [1e308, 0, 0, 0]) == close(1e308)
    assert metrics.rmse(np.float32([0]), np.float32([2.0**100])) == 2.0**100
    assert metrics.rmse([1e300, 2], [1e300, 2]) == 0
    assert metrics.rmse(0, [np.inf, 1]) == np.inf


@with_and_without_weights
@pytest.mark.parametrize(
    ("y_true", "y_pred"),
    [
        (LABELS, expit(LOGITS[:, 0])),
        (2 * LABELS - 1, expit(LOGITS[:, 0])),
        (LABELS == 1, softmax(LOGITS[:, :2], axis=1)),
        (CLASSES, softmax(LOGITS, axis=1)),
        (np.eye(4, dtype=int)[CLASSES], np.asfortranarray(softmax(LOGITS, axis=1))),
    ],
)
def test_log_loss_matches_scikit_learn(y_true, y_pred, weights):
    expected = sklearn.metrics.log_loss(y_true, y_pred, sample_weight=weights)
    assert metrics.log_loss(y_true, y_pred, weights=weights) == close(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("y_pred", [[1, 0], [0, 1], [[0, 1], [1, 0]], [[1, 0], [0, 1]]])
def test_certainty_is_clipped_as_in_scikit_learn(y_pred, dtype):
    y_pred = np.array(y_pred, dtype)
    expected = sklearn.metrics.log_loss([0, 1], y_pred)
    assert metrics.log_loss([0, 1], y_pred) == close(expected, rel=4 * float(np.finfo(dtype).eps))


@with_and_without_weights
@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_focal_loss_matches_its_definition(gamma, weights):
    def expected(alpha, p):
        return close(np.average(-alpha * (1 - p) ** gamma * np.log(p), weights=weights))

    p = expit(LOGITS[:, 0])
    found = metrics.focal_loss(LABELS, p, weights=weights, gamma=gamma, alpha=0.25)
    assert found == expected(np.where(LABELS, 0.25, 0.75), np.where(LABELS, p, 1 - p))
    p, alpha = softmax(LOGITS, axis=1), np.array([1, 0, 2, 0.5])
    found = metrics.focal_loss(CLASSES, p, weights=weights, gamma=gamma, alpha=alpha)
    assert found == expected(alpha[CLASSES], p[np.arange(N), CLASSES])


def test_soft_truths_score_as_they_do_from_logits():
    soft = softmax(LOGITS[::-1], axis=1)
    assert metrics.focal_loss(soft, softmax(LOGITS, axis=1)) == close(
        gh.SoftmaxFocal()(soft, LOGITS)
    )
    assert metrics.log_loss(soft[:, 0], expit(LOGITS[:, 0])) == close(
        gh.Logistic()(soft[:, 0], LOGITS[:, 0])
    )


@pytest.mark.parametrize(
    ("y_true", "y_pred"),
    [
        ([1, np.nan], [0.5, 0.5]),
        ([1, 1], [0.5, np.nan]),
        ([1, np.nan], [[0.5, 0.5], [0.5, 0.5]]),
        ([1, 1], [[0.5, 0.5], [np.nan, 0.5]]),
    ],
)
def test_nan_propagates_unless_it_has_no_weight(y_true, y_pred):
    assert math.isnan(metrics.log_loss(y_true, y_pred))
    assert metrics.log_loss(y_true, y_pred, weights=[1, 0]) == close(math.log(2))


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        ([0, 1], [0.5, 1.5], "y_pred .* index 1"),
        ([0, 2, 1], [0.5, 0.5, 0.5], "y_true .* index 1"),
        (["a", "a"], [0.5, 0.5], "y_true has 1 classes, but y_pred has 2"),
        (["a", None], [0.5, 0.5], "y_true has missing values"),
        ([0, 1], [[0.5, 0.5], [0.5, 0.6]], "y_pred must have rows that sum to 1.* index 1"),
        ([0, 1], [[0.5, 0.5], [-1, 2]], "y_pred .* index 2"),
        ([0, 0], [[1.0], [1.0]], "y_pred must have a column for each"),
        ([], [], "y_true is empty"),
    ],
)
def test_log_loss_names_bad_input(y_true, y_pred, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        metrics.log_loss(y_true, y_pred)


@pytest.mark.parametrize("name", metrics.__all__)
def test_sample_weight_is_a_second_name_for_weights(name):
    score, y_pred = getattr(metrics, name), expit(LOGITS[:, 0])
    y_true = LABELS if "loss" in name else TRUTH
    weighted = score(y_true, y_pred, weights=WEIGHTS)
    assert score(y_true, y_pred, sample_weight=WEIGHTS) == weighted != score(y_true, y_pred)
    with pytest.raises(TypeError, match=r"weights and sample_weight .* only one"):
        score(y_true, y_pred, weights=WEIGHTS, sample_weight=WEIGHTS)


def mean_huber(y_true, y_pred, sample_weight=None):
    return np.average(huber(0.5, y_pred - y_true), weights=sample_weight)


@pytest.mark.parametrize(
    ("ours", "name", "theirs"),
    [
        (gh.Huber(0.5), "Huber", mean_huber),
        (gh.Absolute(), "Absolute", sklearn.metrics.mean_absolute_error),
        (metrics.rmse, "rmse", sklearn.metrics.root_mean_squared_error),
    ],
)
def test_make_scorer_takes_losses_and_metrics(ours, name, theirs):
    with sklearn.config_context(enable_metadata_routing=True):
        scorers = {
            who: sklearn.metrics.make_scorer(score, greater_is_better=False).set_score_request(
                sample_weight=True
            )
            for who, score in (("ours", ours), ("theirs", theirs))
        }
        model = LinearRegression().set_fit_request(sample_weight=False)
        found = cross_validate(
            model, LOGITS, TRUTH, scoring=scorers, params={"sample_weight": WEIGHTS}
        )
    assert found["test_ours"] == close(found["test_theirs"])
    assert repr(scorers["ours"]).startswith(f"make_scorer({name},")


@pytest.mark.parametrize(
    "names",
    [[1, 2], [2.0, 0.0], ["yes", "no"], [1, 2, 3, 4], np.array(list("dbac"), object)],
    ids=str,
)
def test_a_scorer_of_log_loss_takes_any_labels(names):
    y = np.asarray(names)[CLASSES % len(names)]
    model = LogisticRegression().fit(LOGITS, y)
    options = {"greater_is_better": False, "response_method": "predict_proba"}
    scorer = sklearn.metrics.make_scorer(metrics.log_loss, **options)
    expected = sklearn.metrics.get_scorer("neg_log_loss")(model, LOGITS, y, sample_weight=WEIGHTS)
    assert scorer(model, LOGITS, y, sample_weight=WEIGHTS) == close(expected)


def test_labels_name_the_classes_that_y_true_lacks():
    y_true, y_pred, labels = [1, 2, 2], softmax(LOGITS[:3, :3], axis=1), [1, 2, 3]
    expected = sklearn.metrics.log_loss(y_true, y_pred, labels=labels)
    assert metrics.log_loss(y_true, y_pred, labels=labels) == close(expected)
    with pytest.raises(ValueError, match="y_true has the label 1, which labels lacks"):
        metrics.log_loss(y_true, y_pred, labels=[2, 3, 4])


def test_a_masked_label_names_no_class():
    y_true = np.ma.array(["b", "?", "a"], mask=[0, 1, 0])
    assert metrics.log_loss(y_true, [0.5, 0.1, 0.75]) == close(math.log(8) / 2)
