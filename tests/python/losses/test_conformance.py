"""The properties that every loss has, checked on every loss that the package exports."""

import copy
import dataclasses
import pickle
import re

import mpmath as mp
import numpy as np
import pointwise_and_multiclass_references
import pytest
import residual_references
from numpy.testing import assert_allclose, assert_array_equal
from reference import PRECISION, TERMS, as_row, inaccuracies, to_mp

import genhuber as gh

SOURCES = (residual_references, pointwise_and_multiclass_references)
CASES = [case for source in SOURCES for case in source.CASES]
BAD_PARAMETERS = [bad for source in SOURCES for bad in source.BAD_PARAMETERS]
BAD_INPUTS = [bad for source in SOURCES for bad in source.BAD_INPUTS]


def case_name(case):
    return re.sub(r"<\w+ '?([\w.]+)[^>]*>", r"\1", repr(case.loss))


every_case = pytest.mark.parametrize("case", CASES, ids=case_name)
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def sample(case, n=37):
    return case.sample(np.random.default_rng(n), n)


def all_terms(loss, *operands, **options):
    return [getattr(loss, name)(*operands, **options) for name in TERMS]


def exported_losses():
    classes = {item for item in vars(gh).values() if isinstance(item, type)}
    return {item for item in classes if issubclass(item, gh.Loss)} - {gh.Loss, gh.ResidualLoss}


def test_every_exported_loss_has_a_reference():
    assert {type(case.loss) for case in CASES} == exported_losses()


def test_every_parameter_has_a_bad_value():
    parameters = {
        (loss, field.name) for loss in exported_losses() for field in dataclasses.fields(loss)
    }
    assert {(bad.loss, bad.argument) for bad in BAD_PARAMETERS} == parameters


@every_case
def test_the_reference_derivatives_are_those_of_its_value(case):
    for y_true, y_pred in zip(*sample(case, 4), strict=True):
        y_true, y_pred = to_mp(y_true), to_mp(y_pred)
        with mp.workprec(PRECISION):
            step = mp.ldexp(1, -70)
            value, gradient, hessian = case.exact(y_true, y_pred)
            for column, (slope, curvature) in enumerate(
                zip(as_row(gradient), as_row(hessian), strict=True)
            ):
                below, above = (
                    case.exact(y_true, moved(y_pred, column, by))[0] for by in (-step, step)
                )
                bound = 1e-30 * (abs(value) + abs(slope) + abs(curvature))
                assert abs((above - below) / (2 * step) - slope) <= bound
                assert abs((above - 2 * value + below) / step**2 - curvature) <= bound


def moved(y_pred, column, by):
    if isinstance(y_pred, list):
        return [logit + by * (index == column) for index, logit in enumerate(y_pred)]
    return y_pred + by


@every_case
@both_types
def test_terms_are_within_16_ulp_of_mpmath(case, dtype):
    lines = inaccuracies(case, *case.extremes(dtype))
    assert not lines, "\n".join([f"{len(lines)} results are off:", *lines[:12]])


@every_case
@both_types
def test_fused_equals_separate(case, dtype):
    y_true, y_pred = case.extremes(dtype)
    gradient, hessian = case.loss.gradient_hessian(y_true, y_pred)
    assert_array_equal(gradient, case.loss.gradient(y_true, y_pred), strict=True)
    assert_array_equal(hessian, case.loss.hessian(y_true, y_pred), strict=True)


@every_case
def test_weights_multiply(case):
    y_true, y_pred = sample(case, 1100)
    weights = np.random.default_rng(0).uniform(0, 1, len(y_pred))
    weights[::7] = 0
    kept = weights > 0
    plain = all_terms(case.loss, y_true, y_pred)
    weighted = all_terms(case.loss, y_true, y_pred, weights=weights)
    for found, term in zip(weighted, plain, strict=True):
        assert not found[~kept].any()
        assert_allclose(found[kept], (term[kept].T * weights[kept]).T, rtol=1e-15, atol=1e-307)
    mean = (plain[0][kept] * (weights[kept] / weights.sum())).sum()
    assert_allclose(case.loss(y_true, y_pred, weights=weights), mean, rtol=1e-13, atol=1e-307)
    assert_allclose(case.loss(y_true, y_pred), plain[0].mean(), rtol=1e-13, atol=1e-307)


@every_case
@pytest.mark.parametrize("weighted", [False, True])
def test_best_constant_is_the_argmin(case, weighted):
    y_true, y_pred = sample(case)
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y_pred)) if weighted else None
    too_wide = isinstance(case.loss, gh.Barron) and case.loss.c > 1e150 and case.loss.alpha < 2
    too_narrow = isinstance(case.loss, gh.Tukey | gh.Cauchy) and case.loss.c < 1e-160
    if too_wide or too_narrow:
        with pytest.raises(ValueError, match="loss underflows"):
            case.loss.best_constant(y_true, weights=weights)
        return
    best = case.loss.best_constant(y_true, weights=weights)
    assert np.shape(best) == y_pred.shape[1:]
    assert np.isfinite(best).all()

    def mean_loss(constant):
        return case.loss(y_true, np.broadcast_to(constant, y_pred.shape), weights=weights)

    # Steps toward the sample's own predictions stay inside the loss's domain.
    rivals = [best + share * (far - best) for share in (1, 0.3, 1e-2, 1e-5) for far in y_pred]
    assert mean_loss(best) <= min(map(mean_loss, rivals)) * (1 + 1e-13)


@every_case
def test_is_convex_is_true_to_the_curvature(case):
    y_true, y_pred = case.extremes(np.float64)
    bends_down = (case.loss.hessian(y_true, y_pred) < 0).any()
    # A corner has no curvature to show, but the gradient may fall across it.
    if y_pred.ndim == 1:
        for truth in np.unique(y_true):
            slopes = case.loss.gradient(truth, np.sort(y_pred[y_true == truth]))
            slopes = slopes[np.isfinite(slopes)]
            bends_down |= (slopes[1:] / 2 - slopes[:-1] / 2 < -1e-14 * abs(slopes[1:])).any()
    assert case.loss.is_convex is (not bends_down)


@every_case
def test_copies_are_equal_and_compute_the_same(case):
    loss, operands = case.loss, sample(case)
    copies = [pickle.loads(pickle.dumps(loss)), copy.deepcopy(loss), dataclasses.replace(loss)]
    # The repr of a function does not read back.
    if not isinstance(loss, gh.GeneralizedHuber):
        copies.append(eval(repr(loss), vars(gh).copy()))
    for twin in copies:
        assert twin == loss
        assert hash(twin) == hash(loss)
        assert_array_equal(twin.value(*operands), loss.value(*operands))


def test_losses_that_differ_are_unequal():
    by_name = {repr(case.loss): case.loss for case in CASES}
    for name, loss in by_name.items():
        assert [other for other in by_name if by_name[other] == loss] == [name]


@every_case
def test_a_loss_is_immutable(case):
    for name in [*(field.name for field in dataclasses.fields(case.loss)), "anything"]:
        with pytest.raises(AttributeError):
            setattr(case.loss, name, 1.0)
        with pytest.raises(AttributeError):
            delattr(case.loss, name)


@every_case
def test_read_only_input_gives_the_same(case):
    operands = sample(case)
    expected = all_terms(case.loss, *operands)
    for operand, original in zip(operands, sample(case), strict=True):
        assert_array_equal(operand, original)
        operand.flags.writeable = False
    for found, term in zip(all_terms(case.loss, *operands), expected, strict=True):
        assert_array_equal(found, term)


@every_case
@both_types
@pytest.mark.parametrize("operand", [0, 1], ids=["y_true", "y_pred"])
def test_nan_spoils_its_own_sample_only(case, dtype, operand):
    operands = [array.astype(dtype) for array in sample(case)]
    clean = all_terms(case.loss, *operands)
    operands[operand][5] = np.nan
    for found, term in zip(all_terms(case.loss, *operands), clean, strict=True):
        term[5] = np.nan
        assert_array_equal(found, term)
    assert np.isnan(case.loss(*operands))


@pytest.mark.parametrize(
    "bad", BAD_PARAMETERS, ids=lambda bad: f"{bad.loss.__name__}-{bad.argument}={bad.value}"
)
def test_a_bad_parameter_is_named(bad):
    valid = next(case.loss for case in CASES if type(case.loss) is bad.loss)
    with pytest.raises(bad.error, match=rf"^{bad.argument}\b"):
        dataclasses.replace(valid, **{bad.argument: bad.value})


@pytest.mark.parametrize("bad", BAD_INPUTS, ids=lambda bad: f"{bad.loss}-{bad.argument}")
@pytest.mark.parametrize("method", ["__call__", *TERMS, "gradient_hessian"])
def test_a_domain_error_names_the_argument_and_the_index(bad, method):
    index = re.escape(str(bad.index))
    with pytest.raises(ValueError, match=rf"^{bad.argument}\b.* index {index}(?!\d)"):
        getattr(bad.loss, method)(bad.y_true, bad.y_pred)


@every_case
def test_mismatched_shapes_and_bad_weights_raise(case):
    y_true, y_pred = sample(case)
    with pytest.raises(ValueError, match="y_true"):
        case.loss(y_true[:-1], y_pred)
    for bad in (-1.0, np.inf, np.nan):
        weights = np.where(np.arange(len(y_pred)) == 3, bad, 1.0)
        with pytest.raises(ValueError, match=r"^weights.* index 3"):
            case.loss.value(y_true, y_pred, weights=weights)
