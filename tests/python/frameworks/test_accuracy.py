"""Holds the formulas that PyTorch and JAX share to the Rust ones, over the range of floats."""

from unittest import mock

import jax
import numpy as np
import pytest
from framework_paths import (
    CASES,
    EAGER_JAX,
    JAX,
    KERNELS,
    LENGTH,
    OPERATIONS,
    every_case,
    every_kind,
    every_path,
    on,
)
from numpy.testing import assert_allclose, assert_array_equal
from reference import TERMS

import genhuber as gh

MAX_ULPS = 32
# On top of that, a term may be off by as much as it changes when a prediction moves this far.
INPUT_ULPS = 4

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def test_every_exported_loss_is_checked():
    classes = {item for item in vars(gh).values() if isinstance(item, type)}
    losses = {item for item in classes if issubclass(item, gh.Loss)}
    bases = {gh.Loss, gh.ResidualLoss}
    assert {type(case.loss) for case in CASES} == losses - bases - {gh.GeneralizedHuber}


def extremes(case, dtype):
    y_true, y_pred = case.extremes(dtype)
    assert len(y_pred) <= LENGTH
    return [np.resize(array, (LENGTH, *array.shape[1:])) for array in (y_true, y_pred)]


def directions(y_pred):
    """Whose products with the Hessian hold its diagonal."""
    rows = np.eye(y_pred.shape[1], dtype=y_pred.dtype) if y_pred.ndim == 2 else [1]
    return [np.ones_like(y_pred) * row for row in rows]


def diagonal(products):
    if len(products) == 1:
        return products[0]
    return np.stack([product[:, column] for column, product in enumerate(products)], axis=1)


def terms(path, loss, y_true, y_pred):
    truth, prediction = path.array(y_true), path.array(y_pred)

    def function(prediction):
        return path.loss(loss, prediction, truth, reduction="none")

    products = [
        path.hessian_times(function, prediction, path.array(each)) for each in directions(y_pred)
    ]
    return [*path.gradients(function, prediction), diagonal(products)]


def allowed_errors(loss, name, y_true, y_pred, exact):
    info = np.finfo(y_pred.dtype)
    ulps = MAX_ULPS
    if isinstance(loss, gh.Barron) and loss.alpha not in (1, 2, -np.inf):
        # Its powers of r/c come from their logarithms, whose rounding grows with their size.
        log_ratio = np.maximum(np.log(np.abs(y_pred.astype(float))) - np.log(loss.c), 0)
        ulps = ulps + 2 * np.clip(2 - loss.alpha, 2, 4) * log_ratio
    # Near the bottom of the type, a factor may have lost digits as a subnormal.
    allowed = ulps * float(info.eps) * np.minimum(np.abs(exact), info.max) + 1024 * float(info.tiny)
    for direction in directions(y_pred):
        steps = [1 + sign * INPUT_ULPS * info.eps * direction for sign in (-1, 1)]
        moved = [np.clip(y_pred * step, -info.max, info.max) for step in steps]
        if isinstance(loss, gh.SquaredLog):
            moved = [np.where(each > -1, each, y_pred) for each in moved]
        changes = [np.abs(getattr(loss, name)(y_true, each) - exact) for each in moved]
        allowed = allowed + np.nan_to_num(np.fmax(*changes))
    return allowed


def assert_close_to_rust(found, loss, y_true, y_pred):
    lines, top = [], np.finfo(y_pred.dtype).max
    for name, term in zip(TERMS[: len(found)], found, strict=True):
        assert term.dtype == y_pred.dtype
        with np.errstate(all="ignore"):
            exact = getattr(loss, name)(y_true, y_pred).astype(float)
            error = np.abs(np.clip(term, -top, top) - np.clip(exact, -top, top))
            is_off = ~(error <= allowed_errors(loss, name, y_true, y_pred, exact))
        rows = np.flatnonzero(is_off.reshape(len(term), -1).any(axis=1))
        lines += [
            f"{name}({y_true[i]}, {y_pred[i]}) is {term[i]}, not {exact[i]}" for i in rows[:3]
        ]
    assert not lines, "\n".join(lines)


@every_case
@pytest.mark.parametrize(
    ("path", "dtype"),
    [(OPERATIONS, np.float32), (OPERATIONS, np.float64), (EAGER_JAX, np.float64)],
    ids=["torch-float32", "torch-float64", "jax-float64"],
)
def test_the_shared_formulas_match_rust(path, dtype, case):
    operands = extremes(case, dtype)
    assert_close_to_rust(terms(path, case.loss, *operands), case.loss, *operands)


@every_kind
@both_types
def test_the_kernel_path_matches_rust(dtype, case):
    operands = extremes(case, dtype)
    assert_close_to_rust(terms(KERNELS, case.loss, *operands), case.loss, *operands)


@both_types
@pytest.mark.parametrize("classes", [2, 32])
@pytest.mark.parametrize("smoothing", [None, 0, 2**-20, 0.25])
def test_the_cross_entropy_from_softmax_matches_rust(dtype, classes, smoothing):
    generator, loss = np.random.default_rng(0), gh.CrossEntropy()
    labels = generator.integers(classes, size=200)
    is_true, margins = np.eye(classes)[labels], np.geomspace(1e-3, 800, 100)
    noise = generator.normal(size=is_true.shape)
    y_pred = (noise + is_true * np.concatenate([margins, -margins])[:, None]).astype(dtype)
    y_true = labels
    if smoothing is not None:
        y_true = (is_true + smoothing * (np.roll(is_true, 1, axis=1) - is_true)).astype(dtype)

    def function(logits):
        return KERNELS.loss(loss, logits, KERNELS.array(y_true), reduction="none")

    with mock.patch("genhuber._autodiff.torch_kernels._Samples", side_effect=AssertionError):
        found = KERNELS.gradients(function, KERNELS.array(y_pred))
    assert_close_to_rust(found, loss, y_true, y_pred)


@every_kind
def test_jax_matches_rust_in_float32_under_jit_vmap_grad_and_jvp(case):
    jax.config.update("jax_disable_most_optimizations", False)
    y_true, y_pred = extremes(case, np.float32)

    def per_sample(prediction, truth, directions):
        function = jax.value_and_grad(lambda x: JAX.loss(case.loss, x, truth))
        times_hessian = jax.vmap(lambda each: jax.jvp(function, (prediction,), (each,))[1][1])
        return *function(prediction), times_hessian(directions)

    compiled = jax.jit(jax.vmap(per_sample, (0, 0, 1), (0, 0, 1)))
    with jax.enable_x64(False):
        *found, products = map(np.asarray, compiled(y_pred, y_true, np.stack(directions(y_pred))))
    assert_close_to_rust([*found, diagonal(products)], case.loss, y_true, y_pred)


@every_case
@on(OPERATIONS)
def test_infinite_predictions_give_the_limits_and_nan_propagates(path, case):
    y_true, y_pred = case.sample(np.random.default_rng(0), 5)
    lowest = -0.5 if isinstance(case.loss, gh.SquaredLog) else -np.inf
    y_pred.reshape(5, -1)[:3, 0] = lowest, np.inf, np.nan
    y_true = y_true.astype(float)
    y_true[3] = np.nan
    for name, found in zip(TERMS, terms(path, case.loss, y_true, y_pred), strict=True):
        exact = getattr(case.loss, name)(y_true, y_pred)
        # In a row of logits, a NaN reaches some of the derivatives, where Rust spoils them all.
        has_nan, expects_nan = (
            np.isnan(each).reshape(5, -1).any(axis=1) for each in (found, exact)
        )
        assert_array_equal(has_nan, expects_nan, name)
        assert_allclose(found[~has_nan], exact[~has_nan], rtol=1e-11, atol=1e-300, err_msg=name)


@every_path
def test_float32_tails_where_the_textbook_formulas_fail(path):
    def terms(loss, prediction, truth):
        def function(prediction):
            return path.loss(loss, prediction, truth, reduction="none")

        return path.gradients(function, path.array(prediction, "float32"))

    assert_allclose(terms(gh.LogCosh(), [95, 1e-4], 0.0)[0], [94.306853, 5e-9], rtol=1e-6)
    assert_allclose(terms(gh.CrossEntropy(), [[20, 0]], path.array([0]))[0], 2.06115e-9, rtol=1e-5)
    assert_allclose(terms(gh.Focal(0.5), 20, 1.0)[1], -1.40364e-13, rtol=1e-5)
