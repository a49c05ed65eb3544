"""Weights, masks, shapes, types and errors, for every loss on every path."""

import numpy as np
import pytest
from framework_paths import (
    BAD_INPUTS,
    EAGER_JAX,
    JAX,
    KERNELS,
    LENGTH,
    OPERATIONS,
    every_kind_on_every_path,
    every_path,
    on,
    sample,
)
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh

WEIGHTS = np.resize([0.5, 0.0, 2.0, 1.0, 0.0, 3.0], LENGTH)
KEPT = WEIGHTS > 0
REDUCTIONS = ("none", "sum", "mean")
WEIGHTED_FOCAL = gh.SoftmaxFocal(1.5, (1, 2, 3))


@every_kind_on_every_path(EAGER_JAX)
def test_weights_and_reductions_match_rust(path, case):
    loss, (y_true, y_pred) = case.loss, sample(case, LENGTH)
    truth, values, mean = (
        path.array(y_true),
        loss.value(y_true, y_pred),
        loss(y_true, y_pred, weights=WEIGHTS),
    )
    slopes, total = loss.gradient(y_true, y_pred, weights=WEIGHTS), WEIGHTS.sum()
    expected = {
        "none": (values * WEIGHTS, slopes, values),
        "sum": (mean * total, slopes, values),
        "mean": (mean, slopes / total, (values - mean) / total),
    }
    prediction, weights = path.array(y_pred), path.array(WEIGHTS)
    for reduction, wanted in expected.items():

        def function(prediction, weights=weights, reduction=reduction):
            return path.loss(loss, prediction, truth, weights=weights, reduction=reduction)

        found = path.gradients(function, prediction, weights) + path.gradients(function, prediction)
        for each, exact in zip(found, wanted + wanted[:2], strict=True):
            assert_allclose(each, exact, rtol=1e-11, atol=1e-14, strict=True)


@every_kind_on_every_path(EAGER_JAX)
def test_a_weightless_sample_may_hold_anything(path, case):
    loss, (y_true, y_pred) = case.loss, sample(case, LENGTH)
    slopes = loss.gradient(y_true, y_pred, weights=WEIGHTS) / WEIGHTS.sum()
    wanted = [loss(y_true, y_pred, weights=WEIGHTS), slopes]
    weights = path.array(WEIGHTS)
    for bad_truth, bad_prediction in [(np.nan, 0.5), (-100, -7), (1e300, np.inf), (-1, np.nan)]:
        spoiled = y_true.astype(float), y_pred.copy()
        spoiled[0][~KEPT], spoiled[1][~KEPT] = bad_truth, bad_prediction
        truth, prediction = map(path.array, spoiled)

        def mean(prediction, weights=weights, truth=truth):
            return path.loss(loss, prediction, truth, weights=weights, reduction="mean")

        *found, by_weight = path.gradients(mean, prediction, weights)
        for each, exact in zip(found + path.gradients(mean, prediction), wanted * 2, strict=True):
            assert_allclose(each, exact, rtol=1e-11, atol=1e-14)
        assert np.isfinite(by_weight).all()
        curvatures = path.hessian_times(mean, prediction, path.array(np.ones_like(y_pred)))
        assert np.isfinite(curvatures).all()


@every_path
def test_a_masked_nan_target_has_a_zero_gradient(path):
    def mean(prediction, truth):
        weights = path.array([True, False])
        return path.loss(gh.Squared(), prediction, truth, weights=weights, reduction="mean")

    found = path.gradients(mean, path.array([3.0, 1.0]), path.array([1.0, np.nan]))
    assert [each.tolist() for each in found] == [4, [4, 0], [-4, 0]]


@every_kind_on_every_path(EAGER_JAX)
def test_an_ignored_sample_has_weight_0(path, case):
    loss, (y_true, y_pred) = case.loss, sample(case, LENGTH)
    if y_true.ndim == 2:
        with pytest.raises(ValueError, match="ignore_index needs class indices"):
            path.loss(loss, path.array(y_pred), path.array(y_true), ignore_index=255)
        return
    truth = path.array(np.where(KEPT, y_true, 255))
    for given, weights in [(None, KEPT), (path.array(np.where(KEPT, WEIGHTS, np.nan)), WEIGHTS)]:

        def mean(prediction, given=given):
            options = {"weights": given, "reduction": "mean", "ignore_index": 255}
            return path.loss(loss, prediction, truth, **options)

        found, gradient = path.gradients(mean, path.array(y_pred))
        assert_allclose(found, loss(y_true, y_pred, weights=weights), rtol=1e-12)
        slopes = loss.gradient(y_true, y_pred, weights=weights)
        assert_allclose(gradient, slopes / weights.sum(), rtol=1e-11)


@every_path
def test_a_negative_ignore_index_matches_no_unsigned_label(path):
    truth = path.array([156], "uint8")
    found = path.loss(gh.Absolute(), path.array([0.0]), truth, reduction="sum", ignore_index=-100)
    assert path.numpy(found) == 156


@every_path
@pytest.mark.parametrize(("loss", "shape"), [(gh.Huber(), ()), (gh.CrossEntropy(), (3,))])
@pytest.mark.parametrize("count", [0, 2])
def test_the_mean_of_nothing_is_0(path, loss, shape, count):
    truth = path.array(np.full(count, 9))
    for ignore_index in [9] if count else [9, None]:

        def mean(prediction, ignore_index=ignore_index):
            return path.loss(loss, prediction, truth, reduction="mean", ignore_index=ignore_index)

        found, gradient = path.gradients(mean, path.array(np.ones((count, *shape))))
        assert found == 0
        assert_array_equal(gradient, np.zeros((count, *shape)), strict=True)


@every_path
@pytest.mark.parametrize("weight", [None, 1e-30, 3e37])
def test_a_mean_does_not_overflow_on_its_way(path, weight):
    weights = weight and path.array(np.full(64, weight), "float32")

    def mean(prediction):
        zeros = path.array(np.zeros(64), "float32")
        return path.loss(gh.Absolute(), prediction, zeros, weights=weights, reduction="mean")

    found, gradient = path.gradients(mean, path.array(np.full(64, 3e38), "float32"))
    assert_allclose(found, 3e38, rtol=1e-6)
    assert_allclose(gradient, 1 / 64, rtol=1e-6)


@every_path
@pytest.mark.parametrize("shapes", [((2, 3), ()), ((), (2, 3)), ((), ())])
def test_a_scalar_meets_every_sample_and_its_gradient_is_summed(path, shapes):
    loss, generator = gh.Cauchy(), np.random.default_rng(0)
    y_pred, y_true = (generator.normal(size=shape) for shape in shapes)
    slopes = 2 * np.asarray(loss.psi(y_pred - y_true))

    def function(prediction, truth):
        return path.loss(loss, prediction, truth, weights=2, reduction="none")

    values, *gradients = path.gradients(function, path.array(y_pred), path.array(y_true))
    assert_allclose(values, 2 * loss.rho(y_pred - y_true), rtol=1e-13, strict=True)
    for gradient, shape, sign in zip(gradients, shapes, (1, -1), strict=True):
        sources = np.broadcast_to(np.arange(gradient.size).reshape(shape), slopes.shape)
        wanted = sign * np.bincount(sources.ravel(), slopes.ravel()).reshape(shape)
        assert_allclose(gradient, wanted, rtol=1e-13, strict=True)


@every_path
@pytest.mark.parametrize(
    ("loss", "is_soft"),
    [(WEIGHTED_FOCAL, False), (WEIGHTED_FOCAL, True), (gh.CrossEntropy(), False)],
)
def test_segmentation_logits_are_rows_of_classes(path, loss, is_soft):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(40, 3))
    y_true = generator.dirichlet([1, 1, 1], 40) if is_soft else generator.integers(3, size=40)
    weights = generator.integers(3, size=(4, 5))

    def as_images(values):
        images = values.reshape(2, 4, 5, *values.shape[1:])
        return np.moveaxis(images, -1, 1) if images.ndim == 4 and path is not JAX else images

    def function(logits):
        truth = path.array(as_images(y_true))
        return path.loss(loss, logits, truth, weights=path.array(weights), reduction="none")

    found = path.gradients(function, path.array(as_images(rows)))
    for each, term in zip(found, (loss.value, loss.gradient), strict=True):
        wanted = as_images(term(y_true, rows, weights=np.tile(weights.ravel(), 2)))
        assert_allclose(each, wanted, rtol=1e-11, strict=True)


@every_path
def test_one_row_of_logits_needs_no_batch(path):
    def function(logits):
        return path.loss(gh.CrossEntropy(), logits, path.array(2), reduction="none")

    found, gradient = path.gradients(function, path.array(np.zeros(4)))
    assert_allclose(found, np.log(4.0), strict=True)
    assert_allclose(gradient, [0.25, 0.25, -0.75, 0.25])


@every_kind_on_every_path(JAX)
@pytest.mark.parametrize(("dtype", "epsilon"), [("float16", 2**-10), ("bfloat16", 2**-7)])
def test_half_precision_is_rounded_once(path, case, dtype, epsilon):
    truth, prediction = (path.array(each, dtype) for each in sample(case))
    y_true, y_pred = (path.numpy(each).astype(float) for each in (truth, prediction))
    total = 1.0
    if y_true.ndim == 2:
        total = y_true.sum(axis=1)
        y_true /= total[:, None]

    def function(prediction):
        values = path.loss(case.loss, prediction, truth, reduction="none")
        assert values.dtype == prediction.dtype
        return values

    found = path.gradients(function, prediction)
    for each, term in zip(found, (case.loss.value, case.loss.gradient), strict=True):
        assert_allclose(each, term(y_true, y_pred, weights=total), rtol=0.51 * epsilon, atol=2e-7)


@every_path
def test_a_half_precision_mean_survives_terms_that_overflow_it(path):
    prediction = path.array(np.eye(1, 100)[0] * 1000, "float16")
    assert path.numpy(path.loss(gh.Squared(), prediction, 0.0, reduction="mean")) == 10_000


@every_path
def test_wider_targets_keep_their_digits_and_leave_the_type(path):
    found = path.loss(
        gh.Absolute(), path.array([1], "float32"), path.array([1 + 2**-40]), reduction="sum"
    )
    assert_array_equal(path.numpy(found), np.float32(2**-40), strict=True)


@every_path
@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_wider_weights_keep_their_range(path, unit):
    prediction, weights = path.array([1, 5], "float32"), path.array([3 * unit, unit])
    found = path.loss(gh.Absolute(), prediction, 0.0, weights=weights, reduction="mean")
    assert_array_equal(path.numpy(found), np.float32(2), strict=True)


@every_path
def test_a_subclass_has_the_formula_of_its_base(path):
    class Wide(gh.Huber):
        pass

    assert path.numpy(path.loss(Wide(2.0), path.array(5.0), 0.0)) == 8


@pytest.mark.parametrize("bad", BAD_INPUTS, ids=lambda bad: repr(bad.loss))
class TestAValueOutsideTheDomain:
    def operands(self, path, bad):
        y_pred, y_true = (
            np.resize(x, (LENGTH, *np.shape(x)[1:])) for x in (bad.y_pred, bad.y_true)
        )
        return bad.loss, path.array(y_pred, "float64"), path.array(y_true)

    def test_raises_in_the_kernels(self, bad):
        name = {"y_true": "target", "y_pred": "input"}[bad.argument]
        with pytest.raises(ValueError, match=rf"{name}\b.*index {bad.index}\b"):
            KERNELS.loss(*self.operands(KERNELS, bad))

    @on(OPERATIONS, EAGER_JAX)
    def test_gives_nan_elsewhere(self, path, bad):
        loss, prediction, truth = self.operands(path, bad)
        found = path.gradients(lambda x: path.loss(loss, x, truth, reduction="sum"), prediction)
        assert all(np.isnan(each).any() for each in found)


@every_path
@pytest.mark.parametrize("weight", [-1.0, np.inf, np.nan])
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_a_bad_weight_raises_or_gives_nan(path, weight, reduction):
    def call():
        weights = path.array([1.0, weight])
        return path.loss(
            gh.Huber(), path.array([1.0, 2.0]), 0.0, weights=weights, reduction=reduction
        )

    if path is KERNELS:
        with pytest.raises(ValueError, match="weights"):
            call()
    else:
        assert np.isnan(path.numpy(call())).any()


@every_path
def test_only_a_residual_loss_has_a_derivative_in_its_target(path):
    def function(truth):
        return path.loss(gh.Logistic(), path.array([1.0]), truth)

    with pytest.raises(ValueError, match="Logistic has no derivative in target"):
        path.gradients(function, path.array([0.5]))


ROWS = np.zeros((2, 3))


@on(KERNELS, JAX)
@pytest.mark.parametrize(
    ("loss", "prediction", "truth", "options", "error", "message"),
    [
        (gh.GeneralizedHuber(np.exp, np.exp, np.exp, np.log), 0.0, 0.0, {}, TypeError, "Generaliz"),
        (gh.Huber, 0.0, 0.0, {}, TypeError, "loss must be a built-in loss"),
        (gh.Huber(), 0.0, 0.0, {"reduction": "avg"}, ValueError, "reduction must be"),
        (gh.Huber(), 0.0, 0.0, {"ignore_index": 0.5}, TypeError, "ignore_index must be"),
        (gh.Huber(), 0.0, 0.0, {"weights": "even"}, TypeError, "weights must be"),
        (gh.Huber(), 0, 0.0, {}, TypeError, "(input|predictions) must hold floats"),
        (gh.Huber(), 0.0, 1j, {}, TypeError, "targets? must hold real numbers"),
        (gh.Huber(), ROWS, np.zeros(3), {}, ValueError, "equal shapes"),
        (gh.Huber(), ROWS[:, :1], np.zeros(2), {}, ValueError, r"not \(2, 1\) and \(2,\)"),
        (gh.Logistic(), ROWS[:, 0], ROWS[:, :1], {}, ValueError, "equal shapes"),
        (gh.Huber(), ROWS, np.zeros((1, 1)), {}, ValueError, "equal shapes"),
        (gh.Huber(), 0.0, 0.0, {"scale": "mad"}, ValueError, "scale must be 'auto' or positive"),
        (gh.Huber(), 0.0, 0.0, {"scale": None}, ValueError, "scale must be 'auto' or positive"),
        (gh.Huber(), 0.0, 0.0, {"scale": 0}, ValueError, "scale must be positive and finite"),
        (gh.Huber(), 0.0, 0.0, {"scale": np.nan}, ValueError, "scale must be positive and finite"),
        (gh.Huber(), 0.0, 0.0, {"scale": 1j}, TypeError, "scale must"),
        (gh.Huber(), 0.0, 0.0, {"scale": ROWS}, ValueError, "scale must broadcast"),
        (gh.Logistic(), 0.0, 0.0, {"scale": "auto"}, ValueError, "scale is for residual losses"),
        (gh.Huber(), 0.0, 0.0, {"weights": ROWS}, ValueError, "weights must broadcast"),
        (gh.CrossEntropy(), 0.0, 0, {}, ValueError, "2 or more classes"),
        (gh.CrossEntropy(), ROWS[:, :1], [0, 0], {}, ValueError, "2 or more classes"),
        (gh.CrossEntropy(), ROWS, [[0], [1]], {}, ValueError, r"\(2,\) for class indices"),
        (gh.CrossEntropy(), ROWS, [0, 1, 2], {}, ValueError, r"\(2,\) for class indices"),
        (gh.CrossEntropy(), ROWS, [0], {}, ValueError, r"\(2,\) for class indices"),
        (gh.CrossEntropy(), ROWS, [[1.0, 0, 0]], {}, ValueError, r"\(2, 3\) for probabilities"),
        (gh.SoftmaxFocal(alpha=(1, 2)), ROWS, [0, 1], {}, ValueError, "alpha must have 3"),
    ],
)
def test_a_bad_argument_is_named(path, loss, prediction, truth, options, error, message):
    options = {key: path.array(ROWS) if value is ROWS else value for key, value in options.items()}
    with pytest.raises(error, match=message):
        path.loss(loss, path.array(prediction), path.array(truth), **options)
