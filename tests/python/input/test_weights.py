"""Weights broadcast, and a sample of weight 0 is never looked at."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh

RNG = np.random.default_rng(0)
X = RNG.standard_t(3, (2, 3, 4))


@pytest.mark.parametrize("shape", [(1, 3, 1), (2, 1, 4), (1, 1, 1)])
@pytest.mark.parametrize(
    "call",
    [
        lambda weights: gh.center(X, weights=weights),
        lambda weights: gh.center(np.ma.masked_greater(X, 2), axis=1, weights=weights),
        lambda weights: gh.estimate(X, axis=(0, 1), weights=weights),
        lambda weights: gh.Huber().gradient(X, 0.0, weights=weights),
        lambda weights: gh.Huber().best_constant(X, weights=weights),
        lambda weights: gh.Hinge().best_constant(X > 0, weights=weights),
        lambda weights: gh.metrics.rmse(X, X[::-1], weights=weights),
    ],
)
def test_weights_with_all_the_axes_broadcast(call, shape):
    weights = np.arange(1, 1 + np.prod(shape)).reshape(shape)
    assert_allclose(call(weights), call(np.broadcast_to(weights, X.shape).copy()), rtol=1e-13)


@pytest.mark.parametrize(
    "call",
    [
        lambda weights: gh.group_center(X[0], [0, 1, 0], weights=weights)[1],
        lambda weights: gh.spatial_center(X[0], weights=weights),
        lambda weights: gh.CrossEntropy()([0, 1, 3], X[0], weights=weights),
    ],
)
def test_a_column_of_weights_weighs_the_rows(call):
    assert_array_equal(call([[1], [2], [5]]), call([1, 2, 5]))


@pytest.mark.parametrize("shape", [(3, 1), (4,), (2, 2, 1), (1, 2, 3, 4)])
def test_weights_that_lack_an_axis_or_do_not_fit_are_refused(shape):
    with pytest.raises(ValueError, match="weights must have shape"):
        gh.center(X, axis=1, weights=np.ones(shape))
    with pytest.raises(ValueError, match="weights must have shape"):
        gh.Huber()(X, 0.0, weights=np.ones(shape))


def test_an_ignored_label_in_the_focal_loss():
    found = gh.Focal()([1, 0, 255], [1, -0.5, 3], weights=[1, 1, 0])
    assert found == pytest.approx(0.0451157740, abs=5e-11)


def test_a_masked_truth_has_no_gradient():
    assert_array_equal(gh.Huber(1).gradient(np.ma.array([3, 0], mask=[0, 1]), [0, 0]), [-1, 0])


N = 2500
KEPT = np.arange(N) % 3 > 0
BINARY, CLASSES = RNG.integers(2, size=N), RNG.integers(3, size=N)
SCORES, ROWS = RNG.uniform(0.1, 0.9, N), RNG.dirichlet([1, 1, 1], N)


def spoiled(array, junk):
    array = array.astype(float)
    array[~KEPT] = junk
    return array


@pytest.mark.parametrize("junk", [-100, -1, 0, 0.5, 1e30, -np.inf, np.nan])
@pytest.mark.parametrize(
    ("loss", "y_true", "y_pred"),
    [
        (gh.LogExp(), SCORES, SCORES[::-1]),
        (gh.SquaredLog(), SCORES, SCORES[::-1]),
        (gh.AbsolutePercentage(), SCORES, SCORES[::-1]),
        (gh.Logistic(), SCORES, SCORES[::-1]),
        (gh.Logistic(), 2 * BINARY - 1, SCORES),
        (gh.Exponential(), BINARY, SCORES),
        (gh.Hinge(), 2 * BINARY - 1, SCORES),
        (gh.Focal(), BINARY, SCORES),
        (gh.CrossEntropy(), CLASSES, ROWS),
        (gh.SoftmaxFocal(), ROWS[::-1], ROWS),
    ],
    ids=lambda each: repr(each) if isinstance(each, gh.Loss) else "",
)
def test_a_loss_never_checks_a_sample_of_weight_0(loss, y_true, y_pred, junk):
    given, clean = (spoiled(y_true, junk), spoiled(y_pred, junk)), (y_true[KEPT], y_pred[KEPT])
    assert loss(*given, weights=KEPT) == pytest.approx(loss(*clean), rel=1e-13)
    for term in (loss.value, loss.gradient, loss.hessian):
        found = term(*given, weights=KEPT)
        assert_array_equal(found[KEPT], term(*clean))
        assert_array_equal(found[~KEPT], 0)
    best = loss.best_constant(given[0], weights=KEPT)
    assert_allclose(best, loss.best_constant(clean[0]), rtol=1e-11)


@pytest.mark.parametrize(("y_true", "y_pred"), [(BINARY, SCORES), (CLASSES, ROWS)])
def test_a_metric_never_checks_a_sample_of_weight_0(y_true, y_pred):
    found = gh.metrics.log_loss(spoiled(y_true, -100), spoiled(y_pred, 7), weights=KEPT)
    assert found == pytest.approx(gh.metrics.log_loss(y_true[KEPT], y_pred[KEPT]), rel=1e-13)


@pytest.mark.parametrize(("loss", "y_pred"), [(gh.Focal(), SCORES), (gh.CrossEntropy(), ROWS)])
def test_a_bad_label_that_counts_is_still_found_among_ignored_ones(loss, y_pred):
    y_true = spoiled(BINARY, -100)
    y_true[2000] = 255
    with pytest.raises(ValueError, match=r"y_true .* 255.* index 2000"):
        loss(y_true, y_pred, weights=KEPT)


def test_a_class_of_weight_0_keeps_its_logit_but_a_masked_one_has_none():
    assert gh.CrossEntropy().best_constant([0, 1, 2], weights=[1, 1, 0]).tolist() == [0, 0, -np.inf]
    assert gh.CrossEntropy().best_constant(np.ma.masked_equal([0, 1, 255], 255)).tolist() == [0, 0]
