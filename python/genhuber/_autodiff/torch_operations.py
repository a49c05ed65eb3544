"""PyTorch as a `Library`: the losses on any device, and under any transform."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from .._losses.base import Loss
from .formula import Formula

_PLAIN = (Tensor, torch.nn.Parameter)


def working_type(*tensors: Tensor | None) -> torch.dtype:
    has_double = any(x is not None and x.dtype == torch.float64 for x in tensors)
    return torch.float64 if has_double else torch.float32


def _has_tangent(x: Tensor) -> bool:
    return forward_ad.unpack_dual(x).tangent is not None


def is_transformed(*tensors: Tensor | None) -> bool:
    """Whether `torch.func` or forward mode is at work on any of them."""
    return any(
        torch.func.debug_unwrap(x, recurse=False) is not x or _has_tangent(x)
        for x in tensors
        if x is not None
    )


def are_plain(*tensors: Tensor | None) -> bool:
    """Whether the tensors are memory, and nothing traces or transforms what is done to them."""
    if torch.compiler.is_compiling() or get_proxy_mode() is not None:
        return False
    try:
        for x in tensors:
            # A transform's wrapper has no address. An empty tensor and one on `meta` have 0.
            if x is not None and (type(x) not in _PLAIN or not x.data_ptr() or _has_tangent(x)):
                return False
    except RuntimeError:
        return False
    return True


def primal(x: Tensor | None) -> Tensor | None:
    """Drops the tangent that a `jvp` rule is serving, and keeps those of the transforms outside."""
    return None if x is None else forward_ad.unpack_dual(x, level=0).primal


@contextlib.contextmanager
def tracking_outer_tangents() -> Iterator[None]:
    """PyTorch turns forward mode off in a `jvp` rule, which makes `jacfwd(jacfwd(f))` all zeros."""
    has_grad = torch.is_grad_enabled()
    # Leaving inference mode is the public way to turn it on. It turns on reverse mode too.
    with torch.inference_mode(False), torch.set_grad_enabled(has_grad):
        yield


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


def _taylor_series(
    formula: Formula[Loss], x: Tensor, constant: Tensor | None, is_weightless: Tensor | None
) -> Any:
    """The value, plus a 0 that has its two derivatives. `torch.export` drops a custom backward."""
    at = x.detach()
    value, slope, curvature = (
        formula.derivative(order, at, constant, is_weightless) for order in range(3)
    )
    step = torch.where(at.isfinite(), x - at, 0.0)
    top = torch.finfo(x.dtype).max
    series = step * (slope.clip(-top, top) + step * (0.5 * curvature.clip(-top, top)))
    # What is not finite cannot take a step of 0, and where its value is not finite it need not.
    is_far = ~at.isfinite() & ~value.isfinite() & (slope != 0)
    return value + series + torch.where(is_far, x, 0.0) * slope.clip(-top, top)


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
        if torch.compiler.is_exporting():
            return _taylor_series(formula, x, constant, is_weightless)
        others = [each if each is None else each.expand_as(x) for each in (constant, is_weightless)]
        return _Derivative.apply(formula, 0, x, *others)


TORCH = _Torch()
