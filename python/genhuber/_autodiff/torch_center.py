"""The center in PyTorch: two operators that run on the host, and the rules that join them."""

from typing import Any

import torch
from torch import Tensor

from .._input.arrays import Array
from .._input.lanes import as_axes, reduced_shape
from .catalog import rebuild
from .center import NO_SECOND_DERIVATIVE, Solver
from .torch_operations import batch_first, primal, tracking_outer_tangents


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
) -> Tensor:
    solver = _solver(name, parameters, axes, nan_policy, search)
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
    centers: Tensor,
    by_weight: bool,
    name: str,
    parameters: list[float],
    axes: list[int],
    nan_policy: str,
    search: str,
) -> list[Tensor]:
    solver = _solver(name, parameters, axes, nan_policy, search)
    found = solver.partials(by_weight, *map(_on_host, (x, weights, scale, centers)))
    return [_beside(x, partial) for partial in found]


@_partials.register_fake
def _(x: Tensor, weights: Any, scale: Any, centers: Tensor, by_weight: bool, *_: Any) -> Any:
    return [x.new_empty(like.shape) for like in (x, centers, x)[: 3 if by_weight else 2]]


class Options:
    """The operators' last arguments. In a plain tuple, `torch.func` would take them apart."""

    def __init__(self, *values: Any) -> None:
        self.values = values


class Center(torch.autograd.Function):
    """Takes the options, the samples, the weights and the scale, as `lay_out` leaves them."""

    @staticmethod
    def forward(options: Options, *operands: Any) -> Any:
        return _centers(*operands, *options.values)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.options, *operands = inputs
        ctx.save_for_backward(*operands, output)
        ctx.save_for_forward(*operands, output)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor | None) -> Any:
        if cotangent is None:
            return None, None, None, None
        _, of_x, of_weights, of_scale = ctx.needs_input_grad
        by_sample, by_scale, *by_weight = _Partials.apply(
            ctx.options, of_weights, *ctx.saved_tensors
        )
        return (
            None,
            by_sample * cotangent if of_x else None,
            by_weight[0] * cotangent if of_weights else None,
            by_scale * cotangent if of_scale else None,
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        _, of_x, of_weights, of_scale = tangents
        operands = [primal(each) for each in ctx.saved_tensors]
        with tracking_outer_tangents():
            partials = _Partials.apply(ctx.options, of_weights is not None, *operands)
            pairs = zip(partials, (of_x, of_scale, of_weights), strict=False)
            centers = partials[1]
            return sum(
                (partial * tangent).sum_to_size(centers.shape).to(centers.dtype)
                for partial, tangent in pairs
                if tangent is not None
            )

    @staticmethod
    def vmap(info: Any, dims: Any, options: Options, *operands: Any) -> Any:
        return Center.apply(options, *batch_first(info.batch_size, dims[1:], operands)), 0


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
