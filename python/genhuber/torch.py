"""The losses and the center in PyTorch, with exact derivatives."""

import numbers
from collections.abc import Sequence
from typing import Any, Literal

from ._autodiff import catalog, shapes
from ._autodiff.center import check_options, lay_out
from ._autodiff.losses import Task, constant_truth, reduced_loss
from ._autodiff.shapes import Reduction
from ._centers.options import DEFAULT_LOSS, NanPolicy, Search, refuse_axis_as_loss
from ._extras import needs_extra
from ._losses import base

with needs_extra("torch"):
    import torch
    from torch import Tensor

    from ._autodiff.torch_center import Options, centers_of
    from ._autodiff.torch_compiler import let_losses_be_traced
    from ._autodiff.torch_kernels import KernelLoss, suits_kernels
    from ._autodiff.torch_operations import TORCH

__all__ = ["Loss", "center", "loss"]

let_losses_be_traced()


def loss(
    loss: base.Loss,
    input: Tensor,
    target: Tensor | float,
    *,
    weights: Tensor | float | None = None,
    reduction: Reduction = "mean",
    ignore_index: int | None = None,
) -> Tensor:
    """A loss of tensors, with exact first and second derivatives.

    It is differentiable in `input`, in `weights` and, for a residual loss, in `target`. A value
    outside the loss's domain raises `ValueError` for eager CPU tensors, and elsewhere gives NaN.

    Parameters
    ----------
    loss : genhuber.Loss
        Any built-in loss, which `GeneralizedHuber` is not.
    input : Tensor
        The predictions. Logits have their classes on dimension 1.
    target : Tensor or number
        The truths, which broadcast with `input`. For logits they are class indices, without the
        class dimension, or probabilities, with it.
    weights : Tensor or number, optional
        Finite and at least 0. They broadcast to the unreduced losses. A sample of weight 0 counts
        for nothing, whatever it holds.
    reduction : {"mean", "sum", "none"}
        "mean" is Σwℓ/Σw, and 0 where no sample is left.
    ignore_index : int, optional
        A sample whose target is this has weight 0.

    Returns
    -------
    Tensor
        In the type of `input` and on its device. Half precision is computed in float32, and under
        autocast stays float32, as with PyTorch's own losses.

    Examples
    --------
    >>> prediction = torch.tensor([1.0, 5.0], requires_grad=True)
    >>> mean = loss(gh.Huber(2.0), prediction, torch.zeros(2))
    >>> mean.backward()
    >>> mean.item(), prediction.grad
    (4.25, tensor([0.5000, 1.0000]))
    """
    shapes.check_options(loss, reduction, ignore_index)
    _require_real(input, "input")
    operands = input, _as_tensor(target, "target", input), _as_tensor(weights, "weights", input)
    result: Tensor = _loss(*catalog.describe(loss), reduction, ignore_index, *operands)
    return result


# The compiler's front end would trace a custom derivative into one that `torch.func` gets wrong.
# It leaves a function with this mark to its back end, which takes tensors and plain values only.
@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _loss(
    name: str,
    parameters: Any,
    reduction: Reduction,
    ignore_index: int | None,
    input: Tensor,
    target: Tensor,
    weights: Tensor | None,
) -> Any:
    loss = catalog.rebuild(name, parameters)
    shape = shapes.sample_shape(TORCH, loss, (input, target, weights), ignore_index)
    target = constant_truth(TORCH, loss, target)
    has_double = any(x is not None and x.dtype == torch.float64 for x in (input, target, weights))
    dtype = torch.float64 if has_double or catalog.needs_double(loss) else torch.float32
    task = Task(loss, reduction, ignore_index, shape, dtype)
    if suits_kernels(task, input, target, weights):
        result = KernelLoss.apply(task, input.to(task.dtype), target, weights)
    else:
        result = reduced_loss(TORCH, task, input, target, weights)
    device = input.device.type
    is_autocast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return result.to(_at_least_single(input.dtype) if is_autocast else input.dtype)


class Loss(torch.nn.Module):
    """`loss` as a module, whose `forward` takes `input`, `target` and optionally `weights`.

    Examples
    --------
    >>> criterion = Loss(gh.CrossEntropy(), ignore_index=255)
    >>> criterion(torch.zeros(1, 4, 1, 2), torch.tensor([[[3, 255]]]))
    tensor(1.3863)
    """

    def __init__(
        self,
        loss: base.Loss = DEFAULT_LOSS,
        *,
        reduction: Reduction = "mean",
        ignore_index: int | None = None,
    ) -> None:
        super().__init__()
        shapes.check_options(loss, reduction, ignore_index)
        self.loss, self.reduction, self.ignore_index = loss, reduction, ignore_index

    def forward(
        self, input: Tensor, target: Tensor | float, weights: Tensor | float | None = None
    ) -> Tensor:
        """As `loss`, with this module's options."""
        return loss(
            self.loss,
            input,
            target,
            weights=weights,
            reduction=self.reduction,
            ignore_index=self.ignore_index,
        )

    def extra_repr(self) -> str:
        return f"{self.loss!r}, reduction={self.reduction!r}, ignore_index={self.ignore_index}"


def center(
    x: Tensor,
    loss: base.ResidualLoss = DEFAULT_LOSS,
    *,
    dim: int | Sequence[int] | None = None,
    scale: Literal["mad"] | Tensor | float = "mad",
    weights: Tensor | None = None,
    nan_policy: NanPolicy = "propagate",
    keepdim: bool = False,
    search: Search = "global",
) -> Tensor:
    """`genhuber.center`, with its exact first derivative in `x`, `weights` and a tensor `scale`.

    `dim` and `keepdim` stand for `axis` and `keepdims`. The solver runs on the host, so a tensor
    on a GPU makes a round trip.

    The gradient in `x` includes the MAD's share, and sums to 1 in each lane. Where a lane has no
    spread or no curvature, it falls on the samples next to the center, as a median's does. A
    sample that is left out gets 0, and so does all of a lane whose center is NaN.

    Returns
    -------
    Tensor
        In the type of `x` and on its device. Integers give the default float type.

    Examples
    --------
    >>> x = torch.tensor([1.0, 2.0, 3.0, 1e6], requires_grad=True)
    >>> found = center(x, gh.Huber(3.0), scale=1.0)
    >>> found.backward()
    >>> found.item(), x.grad
    (3.0, tensor([0.3333, 0.3333, 0.3333, 0.0000]))
    """
    refuse_axis_as_loss(loss, "dim")
    catalog.require_built_in(loss)
    _require_real(x, "x")
    if weights is not None:
        _require_real(weights, "weights")
    if not isinstance(scale, (str, numbers.Real)):
        _require_real(scale, "scale")
    found: Tensor = _center(
        *catalog.describe(loss), dim, keepdim, nan_policy, search, x, weights, scale
    )
    return found


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _center(
    name: str,
    parameters: Any,
    dim: Any,
    keepdim: bool,
    nan_policy: NanPolicy,
    search: Search,
    x: Tensor,
    weights: Tensor | None,
    scale: Any,
) -> Any:
    loss = catalog.rebuild(name, parameters)
    if not isinstance(scale, str | Tensor):
        scale = float(scale)
    check_options(loss, scale, nan_policy, search)
    if isinstance(scale, float):
        scale = torch.full((), scale, dtype=torch.float64, device="cpu")
    x = x if x.is_floating_point() else x.to(torch.get_default_dtype())
    scale = None if isinstance(scale, str) else _widened(scale)
    layout = lay_out(torch, x, _widened(weights), scale, dim, keepdim)
    options = Options(name, list(catalog.describe(loss)[1]), list(layout.axes), nan_policy, search)
    centers = centers_of(options, _widened(x), layout.weights, layout.scale)
    return centers.reshape(layout.shape).to(x.dtype)


def _at_least_single(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32)


def _widened(x: Tensor | None) -> Tensor | None:
    """NumPy has no bfloat16. Integers stay exact."""
    return x.to(_at_least_single(x.dtype)) if x is not None and x.is_floating_point() else x


def _require_real(value: object, name: str) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    if value.is_complex():
        raise TypeError(f"{name} must hold real numbers, not {value.dtype}")


def _as_tensor(value: Any, name: str, like: Tensor) -> Any:
    if isinstance(value, numbers.Real):
        return torch.full((), float(value), dtype=_at_least_single(like.dtype), device=like.device)
    if value is not None or name == "target":
        _require_real(value, name)
    return value
