"""The losses' values and derivatives, beside JAX, NumPy and scikit-learn."""

import functools
import os

import jax
import jax.numpy as jnp
import numpy as np
from harness import RACE, contaminated, for_this_processor
from sklearn._loss import HalfBinomialLoss

import genhuber as gh


def log_cosh_derivatives(xp, y_true, y_pred):
    slope = xp.tanh(y_pred - y_true)
    return slope, 1 - slope * slope


def log_cosh_mean(y_true, y_pred):
    r = y_pred - y_true
    return jnp.mean(jnp.logaddexp(r, -r) - jnp.log(2).astype(r.dtype))


def losses(report):
    report.section("Losses, 10⁶ samples", *RACE)
    for dtype in (np.float64, np.float32):
        with jax.enable_x64(True):
            losses_in(report, dtype)


def losses_in(report, dtype):
    name, tolerance = dtype.__name__, 100 * np.finfo(dtype).eps
    y_true, y_pred = (contaminated(10**6, seed).astype(dtype) for seed in (1, 2))
    out, on_device = (
        (np.empty_like(y_true), np.empty_like(y_true)),
        jax.device_put((y_true, y_pred)),
    )
    log_cosh, logistic = gh.LogCosh(), gh.Logistic()

    derivatives = jax.jit(functools.partial(log_cosh_derivatives, jnp))
    np.testing.assert_allclose(
        log_cosh.gradient_hessian(y_true, y_pred), derivatives(*on_device), atol=tolerance
    )
    report.race(
        f"Log-cosh gradient and Hessian, {name}",
        lambda: log_cosh.gradient_hessian(y_true, y_pred, out=out),
        {
            "JAX under jit": (
                lambda: jax.block_until_ready(derivatives(*on_device)),
                for_this_processor(1.3),
            ),
            "NumPy": lambda: log_cosh_derivatives(np, y_true, y_pred),
        },
    )
    mean = jax.jit(log_cosh_mean)
    np.testing.assert_allclose(log_cosh(y_true, y_pred), mean(*on_device), rtol=tolerance)
    report.race(
        f"Log-cosh mean, {name}",
        lambda: log_cosh(y_true, y_pred),
        {
            "JAX under jit": (lambda: mean(*on_device).block_until_ready(), 2),
        },
    )

    labels = (y_true > 0).astype(dtype)
    peer = functools.partial(
        HalfBinomialLoss().gradient_hessian, labels, y_pred, None, *out, os.cpu_count()
    )
    np.testing.assert_allclose(logistic.gradient_hessian(labels, y_pred), peer(), atol=tolerance)
    report.race(
        f"Logistic gradient and Hessian, {name}",
        lambda: logistic.gradient_hessian(labels, y_pred, out=out),
        {
            "`sklearn._loss`": (peer, 3),
        },
    )
