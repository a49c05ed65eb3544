"""The checks for a GPU. Each also runs on the CPU, so that it works when it meets one."""

import contextlib
import warnings

import jax
import numpy as np
import pytest
import torch
from framework_paths import KINDS, OPERATIONS, case_name, sample
from numpy.testing import assert_allclose

import genhuber as gh
import genhuber.jax
import genhuber.torch

WEIGHTS = np.array([0.5, 0.0, 2.0, 1.0, 0.25, 3.0])
FEATURES = np.random.default_rng(0).lognormal(size=(9, 20))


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

    found = with_gradient(torch.compile(function, fullgraph=True), device)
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
