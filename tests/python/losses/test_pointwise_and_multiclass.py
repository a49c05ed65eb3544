"""What is particular to the losses of ratios, labels and classes."""

import tracemalloc
from functools import partial

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pointwise_and_multiclass_references import focal, generalized_case, softmax_focal
from reference import TERMS, inaccuracies
from scipy.special import log_softmax, softmax

import genhuber as gh

INF, LOG_2 = np.inf, np.log(2)
label_losses = pytest.mark.parametrize(
    "loss", [gh.Logistic(), gh.Exponential(), gh.Hinge(), gh.Focal()], ids=repr
)
softmax_losses = pytest.mark.parametrize(
    "loss", [gh.CrossEntropy(), gh.SoftmaxFocal(), gh.SoftmaxFocal(0.5)], ids=repr
)


def terms(loss, *operands, **options):
    return [getattr(loss, name)(*operands, **options) for name in TERMS]


def test_percentage_error_divides_by_the_size_of_the_truth():
    assert gh.AbsolutePercentage()([-4.0], [-3.0]) == 0.25
    with pytest.raises(ValueError, match=r"^y_true must be other than 0.* index 1"):
        gh.metrics.mape([1, 0], [1, 1])


def test_the_exponential_optimum_is_half_the_log_odds():
    y = [1, 1, 1, 0]
    assert_allclose(gh.Logistic().best_constant(y), np.log(3), rtol=1e-15)
    assert_allclose(gh.Exponential().best_constant(y), np.log(3) / 2, rtol=1e-15)


def test_hinge_charges_a_correct_label_below_margin_one():
    assert_array_equal(gh.Hinge().value([1, -1, 1], [0.25, -0.25, 1]), [0.75, 0.75, 0])


def test_focal_alpha_is_the_weight_of_the_positive_class():
    assert_allclose(gh.Focal(0, alpha=0.9).value([1, 0], 0.0), [0.9 * LOG_2, 0.1 * LOG_2])


def test_the_focal_hessian_is_negative_far_on_the_wrong_side():
    assert_array_equal(np.sign(gh.Focal(2).hessian(1, [-2.80, -2.78])), [-1, 1])


def test_the_focal_gradient_is_finite_where_p_rounds_to_one():
    assert_allclose(gh.Focal(0.5).gradient(1, [20.0, 1000.0]), [-1.40364e-13, 0], rtol=1e-5)


@pytest.mark.parametrize(
    ("loss", "wrong"),
    [
        (gh.Logistic(), [INF, -1, 0]),
        (gh.Exponential(), [INF, -INF, INF]),
        (gh.Hinge(), [INF, -1, 0]),
        (gh.Focal(), [INF, -1, 0]),
        (gh.Focal(0.5, 0.25), [INF, -0.25, 0]),
        (gh.Focal(0.5, 0.0), [0, 0, 0]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_infinite_scores_give_the_limits(loss, wrong, dtype):
    assert_array_equal(terms(loss, 1, dtype(-INF)), wrong)
    assert_array_equal(terms(loss, [1, 0], np.array([INF, -INF], dtype)), np.zeros((3, 2)))


def test_infinite_ratios_give_the_limits():
    assert_array_equal(terms(gh.SquaredLog(), 1, INF), [INF, 0, 0])
    assert_array_equal(terms(gh.AbsolutePercentage(), [2, INF], [-INF, 2])[0], [INF, 1])


@softmax_losses
@pytest.mark.parametrize("soft", [False, True])
def test_infinite_logits_give_the_limits(loss, soft):
    logits = [[INF, 0, 1], [0, -INF, -INF], [0, INF, 1], [-INF, 0, 0]]
    value, gradient, hessian = terms(loss, [[1, 0, 0]] * 4 if soft else 0, logits)
    assert_array_equal(value, [0, 0, INF, INF])
    assert_array_equal(gradient, [[0, 0, 0], [0, 0, 0], [-1, 1, 0], [-1, 0.5, 0.5]])
    assert_array_equal(hessian, [[0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0.25, 0.25]])


@pytest.mark.parametrize("soft", [False, True])
def test_a_hopeless_label_costs_1_over_q_and_does_not_pull(soft):
    logits = [[INF, 0, 1], [0, -INF, -INF], [0, INF, 1], [-INF, 0, 0]]
    loss = gh.GeneralizedCrossEntropy(0.25)
    value, *derivatives = terms(loss, [[1, 0, 0]] * 4 if soft else 0, logits)
    assert_array_equal(value, [0, 0, 4, 4])
    assert_array_equal(derivatives, np.zeros((2, 4, 3)))


@pytest.mark.parametrize("q", [1e-300, 1e-9, 1.0])
def test_the_generalized_cross_entropy_is_accurate_at_the_ends_of_q(q):
    case = generalized_case(gh.GeneralizedCrossEntropy(q), soft=False)
    assert not inaccuracies(case, *case.extremes(np.float64))


def test_the_generalized_best_constant_favors_the_frequent_classes():
    labels = [0, 1, 1, 3, 3]
    found = gh.GeneralizedCrossEntropy(0.5).best_constant(labels)
    assert_allclose(softmax(found), np.array([1, 4, 0, 4]) / 9)
    assert_array_equal(gh.GeneralizedCrossEntropy(1).best_constant(labels), [-INF, 0, -INF, 0])


@pytest.mark.parametrize(
    "loss",
    [gh.CrossEntropy(), gh.SoftmaxFocal(), gh.SoftmaxFocal(0.5), gh.GeneralizedCrossEntropy()],
    ids=repr,
)
@pytest.mark.parametrize("column", range(3))
def test_one_nan_logit_spoils_its_whole_row(loss, column):
    logits = np.where(np.arange(3) == column, np.nan, [[0, 1, -INF]] * 3)
    assert all(np.isnan(term).all() for term in terms(loss, [0, 1, 2], logits))


@label_losses
def test_every_coding_of_the_labels_gives_the_same(loss):
    y, scores = np.array([1, 0, 0, 1, 1]), np.linspace(-2, 2, 5, dtype=np.float32)
    for coded in (y == 1, 2 * y - 1, (2 * y - 1).astype(np.int8), y.tolist()):
        expected = terms(loss, y.astype(np.float32), scores)
        assert_array_equal(terms(loss, coded, scores), expected, strict=True)
        assert loss.best_constant(coded) == loss.best_constant(y)
    assert loss.value(y.astype(np.float64), scores).dtype == np.float64


@label_losses
@pytest.mark.parametrize("codes", [(0, -1), (-1, 0)])
def test_mixed_codings_raise_however_far_apart(loss, codes):
    y = np.ones(200_000)
    y[[5000, 190_000]] = codes
    for call in (
        partial(loss, y, 0.0),
        partial(loss.value, y, 0.0),
        partial(loss.best_constant, y),
    ):
        with pytest.raises(ValueError, match=r"^y_true.* index 190000"):
            call()


@pytest.mark.parametrize("loss", [gh.Logistic(), gh.Exponential(), gh.Focal()], ids=repr)
def test_one_class_has_an_infinite_best_constant(loss):
    assert loss.best_constant([1, 1]) == INF
    assert loss.best_constant([0, 1, np.nan], weights=[1, 0, 0]) == -INF
    assert loss.best_constant([0, 1]) == 0


def test_hinge_takes_the_midpoint_of_a_flat_minimum():
    assert gh.Hinge().best_constant([0] * 10 + [1] * 10, weights=0.1) == 0
    assert gh.Hinge().best_constant([1, 1, 0], weights=[0.1, 0.2, 0.3]) == 0
    assert [gh.Hinge().best_constant(y) for y in ([1, 1], [0, 0, 1])] == [1, -1]


def test_percentage_error_is_least_at_a_weighted_median():
    best = gh.AbsolutePercentage().best_constant
    assert best([1, 10, 100]) == 1
    assert best([1, 10, 100], weights=[1, 20, 1]) == 10
    assert best([1, 2, 2]) == 1.5
    assert best([1e-320, 1, INF]) == 1e-320


@pytest.mark.parametrize("y", [1e-30, 5.0, -0.999, 1e300])
def test_squared_log_returns_a_constant_truth(y):
    assert_allclose(gh.SquaredLog().best_constant([y] * 3), y, rtol=3e-16)


@pytest.mark.parametrize("gamma", [0.3, 2, 20])
@pytest.mark.parametrize("negative_weight", [3, 1e-9])
def test_the_focal_best_constant_is_the_root_of_the_gradient(gamma, negative_weight):
    loss = gh.Focal(gamma, 0.25)
    found = loss.best_constant([0, 1], weights=[negative_weight, 1])
    with mp.workprec(200):
        root = mp.findroot(
            lambda c: mp.log(-negative_weight * focal(loss, 0, c)[1] / focal(loss, 1, c)[1]), 0.1
        )
    assert_allclose(found, float(root), rtol=1e-13)


def test_the_softmax_focal_best_constant_has_no_gradient():
    alpha, shares = (1, 5, 0.5, 1), [0.7, 0.001, 0.2, 0.099]
    best = gh.SoftmaxFocal(1.5, alpha).best_constant(range(4), weights=shares)
    gradient = softmax_focal(1.5, alpha, shares, list(map(mp.mpf, best)))[1]
    assert max(map(abs, gradient)) < 1e-15
    assert abs(best.sum()) < 1e-14


def test_a_class_that_never_occurs_is_ruled_out():
    assert_allclose(gh.CrossEntropy().best_constant([0, 2, 2, 2, 2]), [-LOG_2, -INF, LOG_2])
    assert_array_equal(gh.SoftmaxFocal(alpha=[1, 1, 1]).best_constant([0, 1]), [0, 0, -INF])


@pytest.mark.parametrize(
    "loss",
    [
        gh.SquaredLog(),
        gh.AbsolutePercentage(),
        gh.Logistic(),
        gh.Exponential(),
        gh.Hinge(),
        gh.Focal(),
        gh.CrossEntropy(),
        gh.SoftmaxFocal(),
        gh.GeneralizedCrossEntropy(),
    ],
    ids=repr,
)
def test_best_constant_follows_the_rules_of_the_mean(loss):
    assert np.isnan(loss.best_constant([1, np.nan])).all()
    masked = np.ma.array([1, -5], mask=[False, True])
    assert_array_equal(loss.best_constant(masked), loss.best_constant([1]))
    assert loss.best_constant(np.float32([1, 1])).dtype == np.float32
    assert_array_equal(loss.best_constant([1, np.nan], weights=[1e308, 0]), loss.best_constant([1]))
    for y_true, weights, message in [
        ([], None, "y_true is empty"),
        ([1], [0], "weights are all 0"),
        ([1, 1], [1, -1], "weights .* index 1"),
        ([1, 1], [1, 1, 1], "weights must have shape"),
        ([1, 0 if loss == gh.AbsolutePercentage() else -2], None, "y_true .* index 1"),
    ]:
        with pytest.raises(ValueError, match=f"^{message}"):
            loss.best_constant(y_true, weights=weights)


@pytest.mark.parametrize("shape", [(70_001, 2), (1003, 7), (19, 3001)])
@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, lambda a: a[::-1].copy()[::-1]])
def test_cross_entropy_matches_scipy_in_any_layout(shape, layout):
    generator = np.random.default_rng(0)
    logits, y = generator.normal(size=shape), generator.integers(0, shape[1], shape[0])
    p, one_hot = softmax(logits, axis=1), y[:, None] == np.arange(shape[1])
    expected = [-log_softmax(logits, axis=1)[one_hot], p - one_hot, p * (1 - p)]
    for truth in (y, layout(one_hot)):
        for found, term in zip(
            terms(gh.CrossEntropy(), truth, layout(logits)), expected, strict=True
        ):
            assert_allclose(found, term, rtol=1e-12)
        assert_allclose(gh.CrossEntropy()(truth, layout(logits)), expected[0].mean(), rtol=1e-13)


@softmax_losses
def test_softmax_results_go_to_out_in_any_layout(loss):
    y, logits = [0, 2], np.float32([[0, 1, 2], [3, 1, 2]])
    expected = loss.gradient_hessian(y, logits)
    out = (np.empty((2, 3), np.float32, order="F"), logits)
    found = loss.gradient_hessian(y, logits, out=out)
    assert all(result is given for result, given in zip(found, out, strict=True))
    assert_array_equal(out, expected, strict=True)


@pytest.mark.parametrize(
    ("y_true", "y_pred", "weights", "message"),
    [
        ([0], [0.0, 1.0, 2.0], None, r"y_pred must have shape \(samples, classes\)"),
        ([0], [[0.0]], None, "y_pred must have a column for each"),
        ([[0]], [[0.0, 1.0, 2.0]], None, "y_true must have shape"),
        ([0], [[0.0, 1.0, 2.0]], [[1, 1, 1]], "weights must have shape"),
        ([0], [[0.0, 1.0]], None, "alpha must have shape"),
        ([], np.empty((0, 3)), None, "y_true is empty"),
    ],
)
def test_softmax_shapes_must_agree(y_true, y_pred, weights, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        gh.SoftmaxFocal(alpha=[1, 2, 3])(y_true, y_pred, weights=weights)


@pytest.mark.parametrize(("loss", "columns"), [(gh.Logistic(), ()), (gh.CrossEntropy(), (3,))])
def test_the_mean_makes_no_array_of_the_samples(loss, columns):
    y, logits = np.zeros(200_000, bool), np.zeros((200_000, *columns), np.float32, order="F")
    tracemalloc.start()
    loss(y, logits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) / 10
