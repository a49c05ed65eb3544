"""The ways that a loss runs in PyTorch and JAX, behind one interface of NumPy arrays."""

import contextlib
import dataclasses
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pointwise_and_multiclass_references
import pytest
import residual_references
import torch

import genhuber as gh
import genhuber.jax
import genhuber.torch

SOURCES = (residual_references, pointwise_and_multiclass_references)
CASES = [
    case
    for source in SOURCES
    for case in source.CASES
    if not isinstance(case.loss, gh.GeneralizedHuber)
]
BAD_INPUTS = [bad for source in SOURCES for bad in source.BAD_INPUTS]


def sample(case, n=6):
    return case.sample(np.random.default_rng(n), n)


def _one_of_each_kind():
    """The first case of each loss, with indices and with probabilities counted as two kinds."""
    kinds = {}
    for case in CASES:
        # Its probabilities take the focal loss's path, and only the formula is its own.
        ndim = 1 if isinstance(case.loss, gh.GeneralizedCrossEntropy) else sample(case)[0].ndim
        kinds.setdefault((type(case.loss), ndim), case)
    return list(kinds.values())


KINDS = _one_of_each_kind()
# Eager JAX compiles each operation anew for each shape, so its tests share one length.
LENGTH = 728


def case_name(case):
    return repr(case.loss) + ("-soft" if sample(case)[0].ndim == 2 else "")


every_case = pytest.mark.parametrize("case", CASES, ids=case_name)
every_kind = pytest.mark.parametrize("case", KINDS, ids=case_name)


def refuse(*arguments):
    return None


@dataclasses.dataclass(frozen=True)
class TorchPath:
    name: str
    uses_kernels: bool

    def running(self):
        if self.uses_kernels:
            return contextlib.nullcontext()
        return mock.patch.multiple(genhuber.torch, builtin_loss=refuse, suits_kernels=refuse)

    def array(self, values, dtype=None):
        return torch.tensor(np.asarray(values), dtype=dtype and getattr(torch, dtype))

    def numpy(self, tensor):
        tensor = tensor.detach()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()

    def loss(self, *arguments, **options):
        with self.running():
            return genhuber.torch.loss(*arguments, **options)

    aggregate = staticmethod(genhuber.torch.aggregate)

    def center(self, x, *arguments, axis=None, keepdims=False, **options):
        return genhuber.torch.center(x, *arguments, dim=axis, keepdim=keepdims, **options)

    def gradients(self, function, *operands):
        """The result, and the gradient of its sum in each operand."""
        operands = [operand.detach().requires_grad_() for operand in operands]
        result = function(*operands)
        return [self.numpy(each) for each in (result, *torch.autograd.grad(result.sum(), operands))]

    def hessian_times(self, function, x, direction):
        x = x.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(function(x).sum(), x, create_graph=True)
        return self.numpy(torch.autograd.grad(gradient, x, direction)[0])


@dataclasses.dataclass(frozen=True)
class JaxPath:
    name: str
    # Eager JAX compiles each operation for each shape, which pays only where tests share shapes.
    compiles: bool

    def array(self, values, dtype=None):
        return jnp.asarray(np.asarray(values), dtype)

    def numpy(self, array):
        return np.asarray(array, np.float32 if array.dtype == jnp.bfloat16 else None)

    loss = staticmethod(genhuber.jax.loss)
    center = staticmethod(genhuber.jax.center)
    aggregate = staticmethod(genhuber.jax.aggregate)

    def gradients(self, function, *operands):
        def evaluate(*operands):
            result, pull_back = jax.vjp(function, *operands)
            return result, *pull_back(jnp.ones_like(result))

        return list(map(self.numpy, (jax.jit(evaluate) if self.compiles else evaluate)(*operands)))

    def hessian_times(self, function, x, direction):
        def evaluate(x, direction):
            return jax.jvp(jax.grad(lambda x: function(x).sum()), (x,), (direction,))[1]

        return self.numpy((jax.jit(evaluate) if self.compiles else evaluate)(x, direction))


KERNELS, OPERATIONS = TorchPath("kernels", True), TorchPath("operations", False)
JAX, EAGER_JAX = JaxPath("jax", True), JaxPath("eager-jax", False)


def on(*paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


every_path = on(KERNELS, OPERATIONS, JAX)


def every_kind_on_every_path(jax_path):
    """Residual losses differ only in their formulas, so one stands for all where JAX is slow."""
    others = [case for case in KINDS if not isinstance(case.loss, gh.ResidualLoss)]
    pairs = [(path, case) for path in (KERNELS, OPERATIONS) for case in KINDS]
    pairs += [(jax_path, case) for case in (KINDS[0], *others)]
    names = [f"{path.name}-{case_name(case)}" for path, case in pairs]
    return pytest.mark.parametrize(("path", "case"), pairs, ids=names)
