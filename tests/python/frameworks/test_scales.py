"""A residual loss at a given scale, and at the batch's own."""

import numpy as np
import pytest
from framework_paths import JAX, KERNELS, KINDS, OPERATIONS, every_path, on
from numpy.testing import assert_allclose
from scipy.stats import norm

import genhuber as gh

LOSSES = [case.loss for case in KINDS if isinstance(case.loss, gh.ResidualLoss)]
PREDICTIONS, TARGETS = np.random.default_rng(0).standard_t(2, size=(2, 3, 2))
RESIDUALS = PREDICTIONS - TARGETS


def exact(loss, r, scale):
    """The loss, and its derivatives in the residual and in the scale."""
    rho, psi = loss.rho(r / scale), loss.psi(r / scale)
    return scale**2 * rho, scale * psi, 2 * scale * rho - r * psi


@pytest.mark.parametrize(
    ("path", "loss"),
    [*((path, loss) for path in (KERNELS, OPERATIONS) for loss in LOSSES), (JAX, gh.LogExp())],
    ids=lambda each: getattr(each, "name", None) or repr(each),
)
def test_a_tensor_scale_broadcasts_and_has_its_derivative(path, loss):
    def function(prediction, truth, scale):
        return path.loss(loss, prediction, truth, scale=scale, reduction="none")

    scale = np.array([0.3, 7.0])
    operands = [path.array(each) for each in (PREDICTIONS, TARGETS, scale)]
    values, slopes, by_scale = exact(loss, RESIDUALS, scale)
    found = path.gradients(function, *operands)
    found += path.gradients(lambda x: function(x, *operands[1:]), operands[0])
    wanted = values, slopes, -slopes, by_scale.sum(axis=0), values, slopes
    for each, expected in zip(found, wanted, strict=True):
        assert_allclose(each, expected, rtol=1e-11, atol=1e-13, strict=True)


@every_path
def test_a_number_as_the_scale_moves_the_bend_and_keeps_the_curvature(path):
    def mean(prediction):
        return path.loss(gh.Huber(1.0), prediction, 0.0, scale=4, reduction="mean")

    x = path.array([1.0, 10.0])
    assert [each.tolist() for each in path.gradients(mean, x)] == [(0.5 + 32) / 2, [0.5, 2]]
    assert path.hessian_times(mean, x, path.array([1.0, 1.0])).tolist() == [0.5, 0]


@every_path
@pytest.mark.parametrize("unit", [1.0, 1000.0, 1e-30, 1e30])
def test_the_automatic_scale_makes_the_gradient_follow_the_units(path, unit):
    def mean(prediction):
        return path.loss(gh.LogExp(), prediction, 0.0, scale="auto", reduction="mean")

    found = path.gradients(mean, path.array(RESIDUALS * unit, "float32"))[1]
    slopes = exact(gh.LogExp(), RESIDUALS, np.median(abs(RESIDUALS)) / norm.ppf(0.75))[1]
    assert_allclose(found, unit * slopes / 6, rtol=2e-6)


@every_path
@pytest.mark.parametrize(
    ("residuals", "weights", "median"),
    [
        ([1, -2, 4, -8, 16, 1e9], None, 6),
        ([0, 0, 0, 1, -3, 90], None, 3),
        ([1, -2, 4, 8, 9, np.inf], [0.1] * 6, 6),
        ([1, -2, 4, 8, 0, np.nan], [1, 1, 1, 4, 9, 0], 8),
        ([1, -2, 4, 8, 9, np.nan], [2, 1, 0, 2, 1, 0], 5),
        ([0, 0, 0, 0, 0, 7], [1, 1, 1, 1, 1, 0], 1),
    ],
)
def test_the_automatic_scale_is_a_constant_from_the_non_zero_residuals(
    path, residuals, weights, median
):
    loss, r, shares = gh.Tukey(), np.array(residuals, float), np.array(weights or [1] * 6)

    def total(prediction):
        given = weights and path.array(weights)
        return path.loss(loss, prediction, 0.0, scale="auto", weights=given, reduction="sum")

    scale = median / norm.ppf(0.75)
    found, gradient = path.gradients(total, path.array(r))
    assert_allclose(found, scale**2 * loss.value(0, r / scale, weights=shares).sum(), rtol=1e-12)
    assert_allclose(gradient, scale * loss.gradient(0, r / scale, weights=shares), rtol=1e-12)


@every_path
def test_ignored_targets_and_nan_stay_out_of_the_automatic_scale(path):
    prediction, truth = path.array([2.0, 0.0, 0.0, np.nan]), path.array([0.0, 255.0, 255.0, 0.0])
    options = {"scale": "auto", "ignore_index": 255, "reduction": "none"}
    found = path.gradients(lambda x: path.loss(gh.Absolute(), x, truth, **options), prediction)[0]
    assert_allclose(found, [2 * 2 / norm.ppf(0.75), 0, 0, np.nan])


@every_path
@pytest.mark.parametrize("shape", [(), (0, 2)])
def test_one_sample_or_none_has_an_automatic_scale(path, shape):
    def mean(prediction):
        return path.loss(gh.Huber(), prediction, 0.0, scale="auto", reduction="mean")

    found, gradient = path.gradients(mean, path.array(np.full(shape, 3.0)))
    assert_allclose(found, 0 if shape else 4.5)
    assert_allclose(gradient, np.full(shape, 3.0), strict=True)


@every_path
def test_a_weightless_sample_leaves_the_gradient_of_the_scale_finite(path):
    def total(prediction, scale):
        weights = path.array([1, 0, 0, 0, 0])
        return path.loss(gh.Huber(1), prediction, 0, scale=scale, weights=weights, reduction="sum")

    operands = path.array([5.0, np.nan, np.inf, 1e308, 1.0]), path.array([2, 1, 1, 1e-9, np.nan])
    found = [each.tolist() for each in path.gradients(total, *operands)]
    assert found == [8, [2, 0, 0, 0, 0], [3, 0, 0, 0, 0]]


@pytest.mark.parametrize("bad", [0.0, -1.0, np.inf, np.nan])
class TestABadTensorScale:
    def call(self, path, bad):
        scale = path.array([1.0, bad])
        return path.loss(gh.Huber(), path.array([1.0, 1.0]), 0.0, scale=scale, reduction="none")

    def test_raises_in_the_kernels(self, bad):
        with pytest.raises(ValueError, match=f"scale must be positive and finite, not {bad}"):
            self.call(KERNELS, bad)

    @on(OPERATIONS, JAX)
    def test_gives_nan_elsewhere(self, path, bad):
        assert_allclose(path.numpy(self.call(path, bad)), [0.5, np.nan])
