"""The losses of eager CPU tensors, from the Rust kernels through NumPy views."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._input.arrays import Array
from .._losses.base import ResidualLoss
from .losses import Task, reduced_loss
from .shapes import has_probabilities, is_multiclass
from .torch_operations import TORCH, has_tangent


def suits_kernels(task: Task, prediction: Tensor, truth: Tensor, weights: Tensor | None) -> bool:
    """Whether the tensors are plain memory on the host, and nothing is recording the operations."""
    is_recorded = (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack() > 0
    )
    # Rows of half-precision probabilities miss the sum that the kernels demand.
    is_coarse = has_probabilities(task.loss, prediction, truth) and truth.itemsize == 2
    return not (is_recorded or is_coarse or 0 in task.shape) and all(
        type(x) in (Tensor, torch.nn.Parameter) and x.is_cpu and not has_tangent(x)
        for x in (prediction, truth, weights)
        if x is not None
    )


class _Samples:
    """The operands of a call, as the kernels take them."""

    def __init__(
        self, task: Task, prediction: Tensor, truth: Tensor, weights: Tensor | None
    ) -> None:
        self._task, self._logits_shape = task, prediction.shape
        is_rows = has_probabilities(task.loss, prediction, truth)
        y_pred, y_true = prediction.numpy(force=True), self._as_floats(truth)
        self._weights = None if weights is None else self._per_sample(self._as_floats(weights))
        self._y_pred = self._as_rows(y_pred) if self._has_rows else self._per_sample(y_pred)
        self._y_true = self._as_rows(y_true) if is_rows else self._per_sample(y_true)
        if task.ignore_index is not None:
            is_kept = self._y_true != task.ignore_index
            self._weights = is_kept if weights is None else np.where(is_kept, self._weights, 0)
        if self._weights is not None and not isinstance(task.loss, ResidualLoss):
            self._hide_weightless(self._weights == 0)

    @property
    def _has_rows(self) -> bool:
        return is_multiclass(self._task.loss)

    def _as_floats(self, x: Tensor) -> Array:
        return x.to(self._task.dtype).numpy(force=True)

    def _per_sample(self, values: Array) -> Array:
        shape = self._task.shape
        values = values if values.shape == shape else np.broadcast_to(values, shape)
        return values.reshape(-1) if self._has_rows else values

    def _as_rows(self, values: Array) -> Array:
        axis = TORCH.class_axis(values.ndim)
        rows = np.moveaxis(np.broadcast_to(values, self._logits_shape), axis, -1)
        return rows.reshape(-1, rows.shape[-1])

    def _hide_weightless(self, is_weightless: Array) -> None:
        """NaN is in every loss's domain, so it stands in for whatever a weightless sample holds."""
        if is_weightless.any():
            self._y_true = np.where(
                is_weightless, np.nan, self._y_true.T if self._has_rows else self._y_true
            )
            if self._has_rows:
                self._y_true = self._y_true.T
            else:
                self._y_pred = np.where(is_weightless, np.nan, self._y_pred)

    def losses(self) -> Any:
        loss, reduction, weights = self._task.loss, self._task.reduction, self._weights
        if reduction == "none":
            values = loss.value(self._y_true, self._y_pred, weights=weights)
            return np.asarray(values).reshape(self._task.shape)
        if weights is not None and not weights.any():
            return 0.0
        mean = loss(self._y_true, self._y_pred, weights=weights)
        if reduction == "mean":
            return mean
        return mean * (
            math.prod(self._task.shape) if weights is None else float(weights.sum(dtype=float))
        )

    def gradient(self, cotangent: Tensor) -> Tensor:
        """In the predictions, after broadcasting."""
        weights = self._weights
        if self._task.reduction == "mean":
            if weights is None:
                cotangent = cotangent / math.prod(self._task.shape)
            elif weights.any():
                weights = weights / weights.max()
                cotangent = cotangent / float(weights.sum())
        slopes = self._task.loss.gradient(self._y_true, self._y_pred, weights=weights)
        gradient = torch.from_numpy(np.asarray(slopes))
        if self._has_rows:
            axis = TORCH.class_axis(len(self._logits_shape))
            gradient = gradient.view(*self._task.shape, -1).movedim(-1, axis)
            cotangent = cotangent.unsqueeze(axis) if cotangent.ndim else cotangent
        return gradient * cotangent


class KernelLoss(torch.autograd.Function):
    """The predictions have the task's type."""

    @staticmethod
    def forward(ctx: Any, task: Task, *operands: Any) -> Tensor:
        try:
            losses = _Samples(task, *operands).losses()
        except ValueError as error:
            message = str(error).replace("y_pred", "input").replace("y_true", "target")
            raise ValueError(message) from None
        ctx.task = task
        ctx.save_for_backward(*operands)
        return torch.as_tensor(
            losses, dtype=torch.float64 if isinstance(losses, float) else None, device="cpu"
        ).to(task.dtype)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Any:
        operands, wanted = ctx.saved_tensors, ctx.needs_input_grad[1:]
        if torch.is_grad_enabled() or wanted[2]:
            return None, *_by_operations(ctx.task, operands, wanted, cotangent)
        gradient = _Samples(ctx.task, *operands).gradient(cotangent)
        # PyTorch sums each of these down to its operand's shape.
        return None, gradient if wanted[0] else None, -gradient if wanted[1] else None, None


def _by_operations(task: Task, operands: Any, wanted: Any, cotangent: Tensor) -> list[Any]:
    """The gradients that the kernels lack: the weights', and any that is differentiated again."""
    has_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # Fresh views keep the partial derivatives apart where one operand was made from another.
        views = [x if x is None else x.view_as(x) for x in operands]
        result = reduced_loss(TORCH, task, *views)
    chosen = [x for x, is_wanted in zip(views, wanted, strict=True) if is_wanted]
    gradients = iter(torch.autograd.grad(result, chosen, cotangent, create_graph=has_graph))
    return [next(gradients) if is_wanted else None for is_wanted in wanted]
