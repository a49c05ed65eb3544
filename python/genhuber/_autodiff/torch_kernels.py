"""The losses of eager CPU tensors, from the Rust kernels through NumPy views."""

import dataclasses
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._input.arrays import Array
from .._losses.residual import Absolute
from .losses import Task, reduced_loss
from .scales import GAUSSIAN_QUARTILE
from .shapes import Operands, has_probabilities, is_multiclass
from .torch_operations import TORCH, are_plain
from .torch_softmax import cross_entropy

# One over a smaller total of the weights could overflow.
_LEAST_TOTAL = 1e-300
_ABSOLUTE = Absolute()


def suits_kernels(task: Task, operands: Operands) -> bool:
    prediction, truth = operands[:2]
    # Rows of half-precision probabilities miss the sum that the kernels demand.
    is_coarse = has_probabilities(task.loss, prediction, truth) and truth.itemsize == 2
    is_on_host = all(x.is_cpu for x in operands if x is not None)
    return is_on_host and are_plain(*operands) and not is_coarse


def kernel_loss(task: Task, operands: Operands) -> Any:
    wanted = [x is not None and x.requires_grad and torch.is_grad_enabled() for x in operands]
    call = _Call(task, wants_slopes=any(wanted[:2]) and not any(wanted[2:]))
    return _KernelLoss.apply(call, operands.prediction.to(task.dtype), *operands[1:])


class _Samples:
    """The operands of a call, as the kernels take them.

    The arithmetic here is NumPy's. PyTorch's would leave its threads spinning on the cores that
    the kernels need next.
    """

    def __init__(self, task: Task, operands: Operands) -> None:
        prediction, truth, weights, scale = operands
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
        self._scale = None
        if scale is not None or task.sets_own_scale:
            r = np.asarray(self._y_pred - self._y_true)
            self._scale = self._batch_scale(r) if scale is None else self._checked(scale)
            self._y_pred = np.divide(r, self._scale, out=r)
            self._y_true = self._per_sample(np.zeros((), r.dtype))

    def _batch_scale(self, r: Array) -> Array:
        """As `batch_scale`, by selection."""
        sizes = np.abs(r)
        counts = sizes > 0 if self._weights is None else np.where(sizes > 0, self._weights, 0)
        # Selection is faster without weights.
        weights = None if self._weights is None and counts.all() else counts
        median = _ABSOLUTE.best_constant(sizes, weights=weights) if counts.any() else np.nan
        scale = np.array(median / GAUSSIAN_QUARTILE, r.dtype)
        return scale if np.isfinite(scale) else np.ones_like(scale)

    def _checked(self, given: Tensor) -> Array:
        scale = self._as_floats(given)
        is_bad = ~((scale > 0) & (scale < np.inf))
        if not is_bad.any():
            return scale
        if (is_bad if self._weights is None else is_bad & (self._weights != 0)).any():
            raise ValueError(f"scale must be positive and finite, not {scale[is_bad].flat[0]}")
        return np.where(is_bad, 1, scale)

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
            return self._values(weights).reshape(self._task.shape), None
        total = math.prod(self._task.shape) if weights is None else weights.sum(dtype=float)
        slopes = None
        if weights is not None and not weights.any():
            mean = 0.0
        elif self._scale is not None:
            # No loss is negative, so this is their mean, safe from overflow.
            mean = _ABSOLUTE(self._y_true, self._values(None), weights=weights)
        elif wants_gradient and _LEAST_TOTAL < total < 1 / _LEAST_TOTAL:
            operands, dtype = loss._pair_up(self._y_true, self._y_pred, weights)
            slopes = np.empty(self._y_pred.shape, dtype)
            factor = 1 / total if reduction == "mean" else 1
            mean = loss._native.mean_with_gradient(operands, slopes, factor)
            slopes = self._as_logits(slopes) if self._has_rows else slopes
        else:
            mean = loss(self._y_true, self._y_pred, weights=weights)
        return np.array(mean * total if reduction == "sum" else mean, self._y_pred.dtype), slopes

    def _values(self, weights: Array | None) -> Array:
        values = np.asarray(self._task.loss.value(self._y_true, self._y_pred, weights=weights))
        if self._scale is not None:
            # s² itself could leave the type.
            values *= self._scale
            values *= self._scale
        return values

    def gradient(self) -> Array:
        """Of the result's sum in the predictions, after broadcasting."""
        weights, factor = self._weights, 1.0
        if self._task.reduction == "mean" and weights is None:
            factor = 1 / math.prod(self._task.shape)
        elif self._task.reduction == "mean" and weights is not None and weights.any():
            weights = weights / weights.max()
            factor = 1 / float(weights.sum())
        slopes = np.asarray(self._task.loss.gradient(self._y_true, self._y_pred, weights=weights))
        if self._scale is not None or factor != 1:
            slopes *= factor if self._scale is None else self._scale * factor
        return self._as_logits(slopes) if self._has_rows else slopes


def _evaluate(task: Task, operands: Operands, wants_slopes: bool) -> tuple[Tensor, Any]:
    """The result and, if it is wanted, the gradient of its sum as an array."""
    if found := cross_entropy(task, operands):
        return found[0], found[1].numpy() if wants_slopes else None
    try:
        with np.errstate(all="ignore"):
            samples = _Samples(task, operands)
            result, slopes = samples.losses(wants_slopes)
            if wants_slopes and slopes is None:
                slopes = samples.gradient()
    except ValueError as error:
        message = str(error).replace("y_pred", "input").replace("y_true", "target")
        raise ValueError(message) from None
    return torch.from_numpy(result), slopes


@dataclasses.dataclass
class _Call:
    """What the forward pass leaves for the backward one."""

    task: Task
    wants_slopes: bool
    slopes: Any = None


class _KernelLoss(torch.autograd.Function):
    """Takes a `_Call` and its operands, with the predictions in the task's type."""

    # The operands are never batched, but PyTorch asks for a rule whenever a `vmap` is running.
    generate_vmap_rule = True

    @staticmethod
    def forward(call: _Call, *tensors: Any) -> Tensor:
        result, call.slopes = _evaluate(call.task, Operands(*tensors), call.wants_slopes)
        return result

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.call, *operands = inputs
        ctx.save_for_backward(*operands)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Any:
        call, operands, wanted = ctx.call, Operands(*ctx.saved_tensors), ctx.needs_input_grad[1:]
        if torch.is_grad_enabled() or not call.wants_slopes or not are_plain(cotangent):
            return None, *_by_operations(call.task, operands, wanted, cotangent)
        # The caller will own these slopes, so a second backward pass has to make its own.
        factor, slopes, call.slopes = cotangent.numpy(force=True), call.slopes, None
        if slopes is None:
            slopes = _evaluate(call.task, operands, True)[1]
        if factor.ndim and is_multiclass(call.task.loss):
            factor = np.expand_dims(factor, TORCH.class_axis(slopes.ndim))
        if factor.ndim or factor != 1:
            with np.errstate(all="ignore"):
                slopes *= factor
        # PyTorch sums each gradient down to its operand's shape.
        gradient = torch.from_numpy(slopes)
        return None, gradient if wanted[0] else None, -gradient if wanted[1] else None, None, None


def _by_operations(task: Task, operands: Operands, wanted: Any, cotangent: Tensor) -> list[Any]:
    """What the kernels lack: the gradients in weights and scale, and any that has a graph."""
    has_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # Fresh views keep the partial derivatives apart where one operand was made from another.
        views: list[Any] = [x if x is None else x.view_as(x) for x in operands]
        result = reduced_loss(TORCH, task, Operands(*views))
    chosen = [x for x, is_wanted in zip(views, wanted, strict=True) if is_wanted]
    gradients = iter(torch.autograd.grad(result, chosen, cotangent, create_graph=has_graph))
    return [next(gradients) if is_wanted else None for is_wanted in wanted]
