"""PyTorch as a `Library`: the losses on any device, and under any transform."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._losses.base import Loss
from .formula import Formula


def _has_tangent(x: Tensor) -> bool:
    return forward_ad.unpack_dual(x).tangent is not None


def is_transformed(*tensors: Tensor | None) -> bool:
    """Whether `torch.func` or forward mode is at work."""
    return torch._C._are_functorch_transforms_active() or any(
        _has_tangent(x) for x in tensors if x is not None
    )


def primal(x: Tensor | None) -> Tensor | None:
    """Drops the tangent that a `jvp` rule is serving, and keeps those of the transforms outside."""
    return None if x is None else forward_ad.unpack_dual(x, level=0).primal


def tracking_outer_tangents() -> Any:
    """PyTorch turns forward mode off in a `jvp` rule, which makes `jacfwd(jacfwd(f))` all zeros."""
    return forward_ad._set_fwd_grad_enabled(True)


def batch_first(
    size: int, dims: Sequence[int | None], tensors: Sequence[Tensor | None]
) -> list[Tensor | None]:
    """Gives every operand of a `vmap` rule the batch as its first dimension."""
    return [
        x if x is None else x.expand(size, *x.shape) if dim is None else x.movedim(dim, 0)
        for x, dim in zip(tensors, dims, strict=True)
    ]


class _Derivative(torch.autograd.Function):
    """One derivative of a formula, whose own derivative is the next. The tensors have one shape."""

    @staticmethod
    def forward(formula: Formula[Loss], order: int, *operands: Any) -> Any:
        return formula.derivative(order, *operands)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.formula, ctx.order, *operands = inputs
        ctx.save_for_backward(*operands)
        ctx.save_for_forward(*operands)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Any:
        slope = _Derivative.apply(ctx.formula, ctx.order + 1, *ctx.saved_tensors)
        return None, None, cotangent * slope, None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        operands = map(primal, ctx.saved_tensors)
        with tracking_outer_tangents():
            return tangents[2] * _Derivative.apply(ctx.formula, ctx.order + 1, *operands)

    @staticmethod
    def vmap(info: Any, dims: Any, formula: Formula[Loss], order: int, *operands: Any) -> Any:
        batched = batch_first(info.batch_size, dims[2:], operands)
        return _Derivative.apply(formula, order, *batched), 0


class _Torch:
    xp: Any = torch
    prediction_name, truth_name = "input", "target"

    def class_axis(self, ndim: int) -> int:
        return 1 if ndim > 1 else 0

    def is_float(self, x: Tensor) -> bool:
        return x.is_floating_point()

    def cast(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x.to(dtype)

    def indices(self, count: int, like: Tensor) -> Tensor:
        return torch.arange(count, device=like.device)

    def numbers(self, values: Sequence[float], like: Tensor) -> Tensor:
        return torch.tensor(values, dtype=like.dtype).to(like.device, non_blocking=True)

    def stop_gradient(self, x: Tensor) -> Tensor:
        return x.detach()

    def require_constant(self, x: Tensor, complaint: str) -> Tensor:
        if (x.requires_grad and torch.is_grad_enabled()) or _has_tangent(x):
            raise ValueError(f"{complaint}, so detach it")
        return x

    def evaluate(
        self,
        formula: Formula[Loss],
        x: Tensor,
        constant: Tensor | None,
        is_weightless: Tensor | None,
    ) -> Any:
        others = [each if each is None else each.expand_as(x) for each in (constant, is_weightless)]
        return _Derivative.apply(formula, 0, x, *others)


TORCH = _Torch()
