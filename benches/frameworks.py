"""The losses and the center in PyTorch and JAX, beside those libraries' own."""

import functools
import math

import jax
import numpy as np
import optax
import torch
import torch.nn.functional as F
from harness import RACE, contaminated

import genhuber as gh
import genhuber.jax
import genhuber.torch

SAMPLES = 10**6
# The least share of its speed that we aim for, where PyTorch has the loss.
PARITY = 0.9


def floats(shape, seed=0):
    return contaminated(shape, seed).astype(np.float32)


def training_step(function, x, *others):
    """The forward and the backward pass of a function whose result is summed."""
    x = x.detach().requires_grad_()
    cotangent = torch.ones_like(function(x, *others))

    def step():
        torch.autograd.grad(function(x, *others), x, cotangent)
        if x.is_cuda:
            torch.cuda.synchronize()

    return step


def training_steps(own, peer, x, *others):
    """Both steps, once their results and gradients have been found to agree."""
    x, answers = x.detach().requires_grad_(), []
    for function in (own, peer):
        result = function(x, *others)
        answers.append((result, torch.autograd.grad(result, x)[0] * len(x)))
    torch.testing.assert_close(*answers, rtol=1e-4, atol=1e-5)
    return training_step(own, x, *others), training_step(peer, x, *others)


def ours(loss):
    return functools.partial(genhuber.torch.loss, loss)


def built_in(function):
    return f"`F.{function.__name__}`", function, PARITY


def eager_log_cosh(prediction, target):
    r = prediction - target
    return (r + F.softplus(-2 * r) - math.log(2)).mean()


def eager_focal(logits, labels):
    p = torch.sigmoid(logits)
    p_true = p * labels + (1 - p) * (1 - labels)
    surprise = F.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return (surprise * (1 - p_true) ** 2).mean()


def losses(report):
    report.section("PyTorch losses, forward and backward, 10⁶ float32", *RACE)
    x, y = (torch.from_numpy(floats(SAMPLES, seed)) for seed in (0, 1))
    labels = (y > 0).float()
    for work, loss, target, peer, function, least in [
        ("Log-cosh", gh.LogCosh(), y, "eager operations", eager_log_cosh, 3),
        ("Focal", gh.Focal(), labels, "eager operations", eager_focal, 2),
        ("Squared", gh.Squared(), y, *built_in(F.mse_loss)),
        ("Absolute", gh.Absolute(), y, *built_in(F.l1_loss)),
        ("Huber", gh.Huber(1.0), y, *built_in(F.huber_loss)),
        ("Smooth L1", gh.SmoothL1(), y, *built_in(F.smooth_l1_loss)),
        ("Logistic", gh.Logistic(), labels, *built_in(F.binary_cross_entropy_with_logits)),
    ]:
        own, theirs = training_steps(ours(loss), function, x, target)
        report.race(work, own, {peer: (theirs, least)})


def classes(report):
    report.section("PyTorch cross-entropy, forward and backward, 10⁶ float32 logits", *RACE)
    for shape in [(100_000, 10), (1000, 1000), (5, 20, 100, 100)]:
        logits = torch.from_numpy(floats(shape))
        labels = torch.randint(shape[1], shape[:1] + shape[2:])
        targets = {
            "indices": labels,
            "a tenth ignored": labels.where(torch.rand(labels.shape) > 0.1, -100),
            "probabilities": torch.randn(shape).softmax(1),
        }
        size = " × ".join(f"{length:,}" for length in shape)
        for kind, target in targets.items():
            own, theirs = training_steps(ours(gh.CrossEntropy()), F.cross_entropy, logits, target)
            report.race(f"{size}, {kind}", own, {"`F.cross_entropy`": (theirs, PARITY)})


def jit(report):
    report.section("JAX under `jit`, value and gradient, 10⁶ float32", *RACE)
    x, y = (jax.numpy.asarray(floats(SAMPLES, seed)) for seed in (0, 1))

    def step(function):
        compiled = jax.jit(jax.value_and_grad(lambda x, y: function(x, y).mean()))
        return lambda: jax.block_until_ready(compiled(x, y))

    own, theirs = step(functools.partial(genhuber.jax.loss, gh.LogCosh())), step(optax.log_cosh)
    for found, wanted in zip(own(), theirs(), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5 / SAMPLES)
    report.race("Log-cosh", own, {"`optax.log_cosh`": (theirs, 1 / 1.5)})


def centers(report):
    report.section("PyTorch center of 25 × 2¹⁸ float32", *RACE)
    x = torch.from_numpy(floats((25, 2**18)))

    def center(x):
        return genhuber.torch.center(x, dim=0)

    def median(x):
        return torch.median(x, dim=0).values

    np.testing.assert_array_equal(center(x), gh.center(x.numpy(), axis=0))
    shares = torch.func.grad(lambda x: center(x).sum())(x)
    np.testing.assert_allclose(shares.sum(dim=0), 1, rtol=1e-5)
    report.race("Forward", lambda: center(x), {"`torch.median`": (lambda: median(x), 3)})
    peers = {"`torch.median`": (training_step(median, x), 3)}
    report.race("Forward and backward", training_step(center, x), peers)


def gpu(report):
    if not torch.cuda.is_available():
        print("\nNo CUDA device, so the compiled loss is not timed on one.")
        return
    report.section(f"Forward and backward on {torch.cuda.get_device_name()}", *RACE)
    x, y = (torch.from_numpy(floats(SAMPLES, seed)).cuda() for seed in (0, 1))
    compiled = torch.compile(genhuber.torch.Loss(gh.Huber(1.0)), fullgraph=True)
    own, theirs = training_steps(compiled, F.huber_loss, x, y)
    report.race("Huber, compiled", own, {"`F.huber_loss`": theirs})
