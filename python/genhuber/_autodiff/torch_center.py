"""The center in PyTorch: two operators that run on the host, and the rules that join them."""

from typing import Any

import torch
from torch import Tensor

from .._input.arrays import Array
from .._input.lanes import as_axes, reduced_shape
from .catalog import rebuild
from .center import NO_SECOND_DERIVATIVE, Solver, partial_shapes
from .torch_operations import batch_first, is_transformed, primal, tracking_outer_tangents


def _on_host(x: Tensor | None) -> Any:
    return None if x is None else x.numpy(force=True)


def _beside(x: Tensor, result: Array) -> Tensor:
    return torch.from_numpy(result).to(x.device)


def _solver(name: str, parameters: list[float], axes: list[int], *options: Any) -> Solver:
    return Solver(rebuild(name, parameters), tuple(axes), *options)


@torch.library.custom_op("genhuber::center", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def _centers(
    x: Tensor,
    weights: Tensor | None,
    scale: Tensor | None,
    name: str,
    parameters: list[float],
    axes: list[int],
    nan_policy: str,
    search: str,
    weight_kind: str,
    rule: str,
) -> Tensor:
    solver = _solver(name, parameters, axes, nan_policy, search, weight_kind, rule)
    return _beside(x, solver.centers(*map(_on_host, (x, weights, scale))))


@_centers.register_fake
def _(
    x: Tensor, weights: Any, scale: Any, name: str, parameters: Any, axes: Any, *_: Any
) -> Tensor:
    return x.new_empty(reduced_shape(tuple(x.shape), as_axes(axes, x.ndim), True))


@torch.library.custom_op(
    "genhuber::center_partials", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,)
)
def _partials(
    x: Tensor,
    weights: Tensor | None,
    scale: Tensor | None,
    by_weight: bool,
    name: str,
    parameters: list[float],
    axes: list[int],
    nan_policy: str,
    search: str,
    weight_kind: str,
    rule: str,
) -> list[Tensor]:
    solver = _solver(name, parameters, axes, nan_policy, search, weight_kind, rule)
    found = solver.partials(by_weight, *map(_on_host, (x, weights, scale)))
    return [_beside(x, partial) for partial in found]


@_partials.register_fake
def _(
    x: Tensor, weights: Any, scale: Any, by_weight: bool, name: str, _: Any, axes: Any, *rest: Any
) -> Any:
    return [x.new_empty(shape) for shape in partial_shapes(tuple(x.shape), axes, by_weight)]


class Options:
    """The operators' last arguments. In a plain tuple, `torch.func` would take them apart."""

    def __init__(self, *values: Any) -> None:
        self.values = values


def centers_of(options: Options, *operands: Tensor | None) -> Any:
    """Takes the samples, the weights and the scale, as `lay_out` leaves them."""
    if torch.compiler.is_exporting():
        return _centers(*operands, *options.values)
    wanted = [each is not None and each.requires_grad for each in operands]
    is_trained = any(wanted) and torch.is_grad_enabled()
    if not is_trained or is_transformed(*operands):
        return _Center.apply(options, *operands)
    # A backward pass is to come, and its derivatives cost least while the lanes are being solved.
    constants = (None if each is None else each.detach() for each in operands)
    return _Center.apply(options, *operands, *_partials(*constants, wanted[1], *options.values))


def _gradients(ctx: Any, wanted: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
    """In the three operands."""
    saved, (of_x, of_weights, of_scale) = ctx.saved_tensors, wanted
    # Known partials are constants, and would make a second derivative 0 with no error.
    known = () if torch.is_grad_enabled() else saved[3:]
    _, by_sample, by_scale, *by_weight = known or _Partials.apply(
        ctx.options, of_weights, *saved[:3]
    )
    return (
        by_sample * cotangent if of_x else None,
        by_weight[0] * cotangent if of_weights else None,
        by_scale * cotangent if of_scale else None,
    )


def _save_operands(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.options = Options(*inputs[3:])
    ctx.save_for_backward(*inputs[:3])


def _backward(ctx: Any, cotangent: Tensor) -> Any:
    wanted = [each is not None and each.requires_grad for each in ctx.saved_tensors]
    return *_gradients(ctx, wanted, cotangent), *[None] * len(ctx.options.values)


# An exported graph holds the bare operator, without the rules of `_Center`.
_centers.register_autograd(_backward, setup_context=_save_operands)


class _Center(torch.autograd.Function):
    """After the three operands may come the centers and their partials, if those are known."""

    @staticmethod
    def forward(options: Options, *operands: Any) -> Any:
        return operands[3].clone() if operands[3:] else _centers(*operands, *options.values)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.options, *operands = inputs
        ctx.save_for_backward(*operands)
        ctx.save_for_forward(*operands[:3])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor | None) -> Any:
        gradients: list[Tensor | None] = [None] * len(ctx.needs_input_grad[1:])
        if cotangent is not None:
            gradients[:3] = _gradients(ctx, ctx.needs_input_grad[1:4], cotangent)
        return None, *gradients

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        of_x, of_weights, of_scale = tangents[1:4]
        operands = [primal(each) for each in ctx.saved_tensors]
        with tracking_outer_tangents():
            centers, *partials = _Partials.apply(ctx.options, of_weights is not None, *operands)
            pairs = zip(partials, (of_x, of_scale, of_weights), strict=False)
            return sum(
                (partial * tangent).sum_to_size(centers.shape).to(centers.dtype)
                for partial, tangent in pairs
                if tangent is not None
            )

    @staticmethod
    def vmap(info: Any, dims: Any, options: Options, *operands: Any) -> Any:
        return _Center.apply(options, *batch_first(info.batch_size, dims[1:], operands)), 0


class _Partials(torch.autograd.Function):
    @staticmethod
    def forward(options: Options, by_weight: bool, *operands: Any) -> Any:
        return tuple(_partials(*operands, by_weight, *options.values))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        raise NotImplementedError(NO_SECOND_DERIVATIVE)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise NotImplementedError(NO_SECOND_DERIVATIVE)

    @staticmethod
    def vmap(info: Any, dims: Any, options: Options, by_weight: bool, *operands: Any) -> Any:
        batched = batch_first(info.batch_size, dims[2:], operands)
        return _Partials.apply(options, by_weight, *batched), 0
