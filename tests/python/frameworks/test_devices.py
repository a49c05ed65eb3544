"""The checks for a GPU. Each also runs on the CPU, so that it works when it meets one."""

import contextlib
import functools
import warnings
from unittest import mock

import jax
import numpy as np
import pytest
import torch
from framework_paths import KINDS, OPERATIONS, case_name, sample
from numpy.testing import assert_allclose
from scipy.stats import norm

import genhuber as gh
import genhuber.jax
import genhuber.torch

WEIGHTS = np.array([0.5, 0.0, 2.0, 1.0, 0.25, 3.0])
FEATURES = np.random.default_rng(0).lognormal(size=(9, 20))
BUILT_INTO_PYTORCH = [gh.Squared(), gh.Absolute(), gh.Huber(), gh.SmoothL1()]


def on_devices(gpu, is_there, library):
    absent = pytest.mark.skipif(not is_there, reason=f"{library} finds no GPU")
    return pytest.mark.parametrize("device", ["cpu", pytest.param(gpu, marks=absent)])


torch_devices = on_devices("cuda", torch.cuda.is_available(), "PyTorch")
jax_devices = on_devices("gpu", jax.default_backend() == "gpu", "JAX")


@contextlib.contextmanager
def never_waiting_for(device):
    if device == "cpu":
        yield
        return
    # PyTorch warns that the mode is a prototype.
    with warnings.catch_warnings(action="ignore"):
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def assert_as_in_rust(found, case):
    y_true, y_pred = sample(case)
    for each, term in zip(found, (case.loss.value, case.loss.gradient), strict=True):
        wanted = term(y_true, y_pred, weights=WEIGHTS)
        assert_allclose(each, wanted, rtol=1e-11, atol=1e-14, err_msg=case_name(case))


@torch_devices
def test_pytorch_keeps_every_loss_on_its_device_and_never_waits(device):
    for case in KINDS:
        y_true, y_pred, weights = (torch.tensor(x, device=device) for x in (*sample(case), WEIGHTS))
        y_pred.requires_grad_()
        with never_waiting_for(device):
            values = OPERATIONS.loss(case.loss, y_pred, y_true, weights=weights, reduction="none")
            found = values, *torch.autograd.grad(values.sum(), y_pred)
        assert {each.device.type for each in found} == {device}
        assert_as_in_rust([each.numpy(force=True) for each in found], case)


@torch_devices
def test_pytorch_keeps_the_calls_of_a_training_step_on_its_device_and_never_waits(device):
    def calls(device):
        adaptive, scales = genhuber.torch.AdaptiveLoss(20), torch.linspace(1, 2, 20).to(device)
        labels, loss = torch.tensor([3, -100, 7] * 3).to(device), genhuber.torch.loss
        ones = torch.ones(FEATURES.shape, dtype=torch.float64, device=device)
        return [
            *(functools.partial(loss, each, target=ones) for each in BUILT_INTO_PYTORCH),
            *(
                functools.partial(loss, gh.LogExp(), target=1.0, scale=each)
                for each in ("auto", 0.3, torch.tensor(0.3), scales)
            ),
            functools.partial(loss, gh.CrossEntropy(), target=labels),
            functools.partial(adaptive.to(device), target=1.0),
        ]

    def with_gradient(call, x):
        result = call(x)
        return result, *torch.autograd.grad(result, x)

    x, on_host = (torch.tensor(FEATURES, device=each).requires_grad_() for each in (device, "cpu"))
    for call, reference in zip(calls(device), calls("cpu"), strict=True):
        # On the CPU, this compares the path of a GPU with the kernels.
        with never_waiting_for(device), mock.patch("genhuber.torch.suits_kernels", return_value=0):
            found = with_gradient(call, x)
        assert {each.device.type for each in found} == {device}
        torch.testing.assert_close(found, with_gradient(reference, on_host), check_device=False)


@torch_devices
@pytest.mark.parametrize("spatial", [False, True])
def test_pytorch_returns_an_aggregate_to_its_device(device, spatial):
    rows, counts = torch.tensor(FEATURES, device=device), torch.arange(9, device=device)
    updates = [{"w": row, "n": count} for row, count in zip(rows, counts, strict=True)]
    found = genhuber.torch.aggregate(updates, weights=torch.ones_like(counts), spatial=spatial)
    assert {each.device.type for each in found.values()} == {device}
    assert_is_the_aggregate({key: each.cpu() for key, each in found.items()}, spatial)


def assert_is_the_aggregate(found, spatial):
    wanted = gh.spatial_center(FEATURES) if spatial else gh.center(FEATURES, axis=0)
    assert_allclose(found["w"], wanted, rtol=1e-9)
    assert found["n"] == 4


# The compiler loads parts of PyTorch that it has deprecated.
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:`torch.jit.:FutureWarning")
@torch_devices
def test_inductor_compiles_a_masked_loss_of_a_center(device):
    def function(x, labels):
        logits = genhuber.torch.center(x, dim=0) + torch.linspace(-95, 95, 20, device=x.device)
        return genhuber.torch.loss(gh.Focal(0.5), logits, labels, ignore_index=255)

    def with_gradient(function, device):
        x = torch.tensor(FEATURES, dtype=torch.float32, device=device, requires_grad=True)
        result = function(x, torch.tensor([0, 1, 255, 1] * 5, device=device))
        return result, *torch.autograd.grad(result, x)

    # Trying out the processor's instructions would take a third of the time.
    compiled = torch.compile(function, fullgraph=True, options={"cpp.vec_isa_ok": True})
    found = with_gradient(compiled, device)
    assert {each.device.type for each in found} == {device}
    wanted = with_gradient(function, "cpu")
    torch.testing.assert_close(found, wanted, rtol=1e-5, atol=1e-35, check_device=False)


@jax_devices
def test_jax_keeps_a_loss_of_a_center_on_its_device(device):
    def function(x):
        return genhuber.jax.loss(gh.LogExp(), genhuber.jax.center(x, axis=0), 1.0, reduction="sum")

    x = jax.device_put(FEATURES, jax.devices(device)[0])
    total, gradient = jax.jit(jax.value_and_grad(function))(x)
    assert total.device.platform == gradient.device.platform == device
    centers = gh.center(FEATURES, axis=0)
    assert_allclose(total, gh.LogExp().value(1.0, centers).sum(), rtol=1e-11)
    assert_allclose(gradient.sum(axis=0), gh.LogExp().gradient(1.0, centers), rtol=1e-11)


@jax_devices
def test_jax_keeps_scaled_and_adaptive_losses_on_their_device(device):
    @jax.jit
    def losses(x, scale):
        return (
            genhuber.jax.loss(gh.LogExp(), x, 0.0, scale="auto"),
            genhuber.jax.loss(gh.LogExp(), x, 0.0, scale=scale),
            genhuber.jax.adaptive_loss(x, 0.0, 2.0, scale),
            genhuber.jax.loss(gh.GeneralizedCrossEntropy(), x, 3),
        )

    scale = np.median(FEATURES) / norm.ppf(0.75)
    found = losses(*jax.device_put((FEATURES, scale), jax.devices(device)[0]))
    assert {each.device.platform for each in found} == {device}
    assert_allclose(found[:2], [scale**2 * gh.LogExp().rho(FEATURES / scale)] * 2, rtol=1e-11)
    assert_allclose(found[2], -norm.logpdf(FEATURES, scale=scale), atol=2e-6)
    assert_allclose(found[3], gh.GeneralizedCrossEntropy().value(3, FEATURES), rtol=1e-11)


@jax_devices
@pytest.mark.parametrize("spatial", [False, True])
def test_jax_returns_an_aggregate_to_its_device(device, spatial):
    updates = [{"w": row, "n": count} for count, row in enumerate(FEATURES)]
    found = genhuber.jax.aggregate(jax.device_put(updates, jax.devices(device)[0]), spatial=spatial)
    assert {each.device.platform for each in found.values()} == {device}
    assert_is_the_aggregate(found, spatial)
