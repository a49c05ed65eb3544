"""The losses of eager CPU tensors, from the Rust kernels through NumPy views."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._input.arrays import Array
from .losses import Task, reduced_loss
from .shapes import has_probabilities, is_multiclass
from .torch_operations import TORCH, is_transformed

# One over a smaller total of the weights could overflow.
_LEAST_TOTAL = 1e-300


def suits_kernels(task: Task, prediction: Tensor, truth: Tensor, weights: Tensor | None) -> bool:
    # Rows of half-precision probabilities miss the sum that the kernels demand.
    is_coarse = has_probabilities(task.loss, prediction, truth) and truth.itemsize == 2
    return _are_plain(prediction, truth, weights) and not is_coarse and 0 not in task.shape


def _are_plain(*tensors: Tensor | None) -> bool:
    """Whether the tensors are memory on the host, and nothing is recording the operations."""
    is_recorded = (
        torch.compiler.is_compiling()
        or torch._C._get_tracing_state() is not None
        or is_transformed(*tensors)
        or torch._C._len_torch_dispatch_stack() > 0
    )
    return not is_recorded and all(
        type(x) in (Tensor, torch.nn.Parameter) and x.is_cpu and torch._C._has_storage(x)
        for x in tensors
        if x is not None
    )


class _Samples:
    """The operands of a call, as the kernels take them.

    The arithmetic here is NumPy's. PyTorch's would leave its threads spinning on the cores that
    the kernels need next.
    """

    def __init__(
        self, task: Task, prediction: Tensor, truth: Tensor, weights: Tensor | None
    ) -> None:
        self._task, self._logits_shape = task, tuple(prediction.shape)
        self._has_rows = is_multiclass(task.loss)
        is_soft = has_probabilities(task.loss, prediction, truth)
        is_index = self._has_rows and not is_soft and not truth.is_floating_point()
        y_pred = prediction.numpy(force=True)
        y_true = truth.numpy(force=True) if is_index else self._as_floats(truth)
        self._y_pred = self._as_rows(y_pred) if self._has_rows else self._per_sample(y_pred)
        self._y_true = self._as_rows(y_true) if is_soft else self._per_sample(y_true)
        self._weights = None if weights is None else self._per_sample(self._as_floats(weights))
        if task.ignore_index is not None:
            is_kept = self._y_true != task.ignore_index
            given = y_pred.dtype.type(1) if self._weights is None else self._weights
            self._weights = np.where(is_kept, given, 0)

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

    def _as_logits(self, rows: Array) -> Array:
        logits = rows.reshape(*self._task.shape, -1)
        return np.moveaxis(logits, -1, TORCH.class_axis(logits.ndim))

    def losses(self, wants_gradient: bool) -> tuple[Array, Array | None]:
        """The result and, if it is wanted and the same pass can give it, its gradient."""
        loss, reduction, weights = self._task.loss, self._task.reduction, self._weights
        if reduction == "none":
            values = loss.value(self._y_true, self._y_pred, weights=weights)
            return np.asarray(values).reshape(self._task.shape), None
        total = math.prod(self._task.shape) if weights is None else weights.sum(dtype=float)
        mean, slopes = 0.0, None
        if wants_gradient and _LEAST_TOTAL < total < 1 / _LEAST_TOTAL:
            operands, dtype = loss._pair_up(self._y_true, self._y_pred, weights)
            slopes = np.empty(self._y_pred.shape, dtype)
            factor = 1 / total if reduction == "mean" else 1
            mean = loss._native.mean_with_gradient(operands, slopes, factor)
            slopes = self._as_logits(slopes) if self._has_rows else slopes
        elif weights is None or weights.any():
            mean = loss(self._y_true, self._y_pred, weights=weights)
        return np.array(mean * total if reduction == "sum" else mean, self._y_pred.dtype), slopes

    def gradient(self, cotangent: Array) -> Array:
        """In the predictions, after broadcasting."""
        weights, total = self._weights, 1.0
        if self._task.reduction == "mean" and weights is None:
            total = math.prod(self._task.shape)
        elif self._task.reduction == "mean" and weights is not None and weights.any():
            weights = weights / weights.max()
            total = float(weights.sum())
        slopes = np.asarray(self._task.loss.gradient(self._y_true, self._y_pred, weights=weights))
        factor = cotangent if total == 1 else cotangent / total
        slopes *= factor.reshape(-1, 1) if self._has_rows else factor
        return self._as_logits(slopes) if self._has_rows else slopes


class KernelLoss(torch.autograd.Function):
    """Takes the task, the predictions in the task's type, the truths and the weights."""

    @staticmethod
    def forward(ctx: Any, task: Task, *operands: Any) -> Tensor:
        ctx.task = task
        ctx.save_for_backward(*operands)
        try:
            with np.errstate(all="ignore"):
                wants_gradient = any(ctx.needs_input_grad[1:3]) and not ctx.needs_input_grad[3]
                result, ctx.slopes = _Samples(task, *operands).losses(wants_gradient)
        except ValueError as error:
            message = str(error).replace("y_pred", "input").replace("y_true", "target")
            raise ValueError(message) from None
        return torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Any:
        operands, wanted = ctx.saved_tensors, ctx.needs_input_grad[1:]
        if torch.is_grad_enabled() or wanted[2] or not _are_plain(cotangent):
            return None, *_by_operations(ctx.task, operands, wanted, cotangent)
        # The caller will own these slopes, so a second backward pass has to make its own.
        factor, slopes, ctx.slopes = cotangent.numpy(force=True), ctx.slopes, None
        with np.errstate(all="ignore"):
            if slopes is None:
                slopes = _Samples(ctx.task, *operands).gradient(factor)
            elif factor != 1:
                slopes *= factor
        # PyTorch sums each gradient down to its operand's shape.
        gradient = torch.from_numpy(slopes)
        return None, gradient if wanted[0] else None, -gradient if wanted[1] else None, None


def _by_operations(task: Task, operands: Any, wanted: Any, cotangent: Tensor) -> list[Any]:
    """The gradients that the kernels lack: the weights', and any that is differentiated again."""
    has_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # Fresh views keep the partial derivatives apart where one operand was made from another.
        views: list[Any] = [x if x is None else x.view_as(x) for x in operands]
        result = reduced_loss(TORCH, task, *views)
    chosen = [x for x, is_wanted in zip(views, wanted, strict=True) if is_wanted]
    gradients = iter(torch.autograd.grad(result, chosen, cotangent, create_graph=has_graph))
    return [next(gradients) if is_wanted else None for is_wanted in wanted]
