"""The cross-entropy of eager CPU tensors from PyTorch's softmax, which outruns the Rust kernels.

`F.cross_entropy` takes p from 1, which leaves no digits as p nears 1. These functions sum the other
classes' probabilities instead. They give None for a bad label or a result that is not finite, and
leave those to the kernels.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .._losses.multiclass import CrossEntropy
from .losses import Task, normalized, sample_weights
from .shapes import Operands
from .torch_builtin import is_finite
from .torch_operations import TORCH

# How far from 1 a row of probabilities may sum, as in the kernels.
_SUM_TOLERANCE = 1e-4
# A smaller probability is near the bottom of float32, and no longer gives its logarithm.
_LEAST_PROBABILITY = 1e-30
# A shorter row fills no vector, so PyTorch is faster with the samples side by side.
_LEAST_ROW = 32


def cross_entropy(task: Task, operands: Operands) -> tuple[Tensor, Tensor] | None:
    """The result, and the gradient of its sum."""
    logits, truth, weights, _ = operands
    if not isinstance(task.loss, CrossEntropy) or logits.ndim < 2:
        return None
    axis = 0 if logits.ndim == 2 and logits.shape[1] < _LEAST_ROW else 1
    if truth.shape == logits.shape:
        pair = (x.to(task.dtype).transpose(1, axis).contiguous() for x in (logits, truth))
        found = _of_probabilities(*pair, axis=axis)
    elif truth.shape == task.shape and not truth.is_floating_point():
        labels = truth.long()
        if task.ignore_index is not None and (is_ignored := labels == task.ignore_index).any():
            labels = labels.masked_fill(is_ignored, 0)
        else:
            task = task._replace(ignore_index=None)
        found = _of_indices(logits.transpose(1, axis), labels, axis)
    else:
        return None
    if found is None:
        return None

    losses, slopes = found[0].squeeze(axis), found[1].transpose(1, axis)
    shares = sample_weights(TORCH, task, truth, weights)
    if task.reduction == "mean":
        even = losses.new_full((), 1 / losses.numel())
        shares = even if shares is None else normalized(TORCH, shares)
    if shares is not None:
        losses *= shares
        slopes *= shares.unsqueeze(1) if shares.ndim else shares
    result = losses if task.reduction == "none" else losses.sum()
    return (result, slopes) if is_finite(result) else None


def _of_indices(logits: Tensor, labels: Tensor, axis: int) -> tuple[Tensor, Tensor] | None:
    least, greatest = map(int, labels.aminmax())
    if least < 0 or greatest >= logits.shape[axis]:
        return None
    index, slopes = labels.unsqueeze(axis), logits.softmax(axis)
    p = slopes.gather(axis, index)
    q = slopes.scatter_(axis, index, 0.0).sum(axis, keepdim=True)
    losses = (q / p).log1p_()
    if p.min() < _LEAST_PROBABILITY:
        lost = (p.squeeze(axis) < _LEAST_PROBABILITY).nonzero(as_tuple=True)
        rows = logits.movedim(axis, -1)[lost]
        losses.squeeze(axis)[lost] = functional.cross_entropy(rows, labels[lost], reduction="none")
    return losses, slopes.scatter_(axis, index, q.neg_())


def _of_probabilities(logits: Tensor, truth: Tensor, *, axis: int) -> tuple[Tensor, Tensor] | None:
    totals = truth.sum(axis, keepdim=True)
    if not (truth.min() >= 0 and (totals - 1).abs_().max() <= _SUM_TOLERANCE):
        return None
    logs = logits.log_softmax(axis)
    log_top, slopes = logs.amax(axis, keepdim=True), logs.exp()
    losses = logs.mul_(truth).sum(axis, keepdim=True).neg_()
    # All of a row's logarithms share one error, which the sum of its smaller p reveals.
    miss = functional.threshold_(torch.neg(slopes, out=logs), -0.6, 0.0).sum(axis, keepdim=True)
    losses += torch.where(miss > -0.3, log_top - miss.log1p(), 0.0)
    # A row's slopes sum to 0. What is left is the error of the one that cancels.
    slopes.mul_(totals).sub_(truth)
    return losses, slopes.addcmul_(truth, slopes.sum(axis, keepdim=True), value=-1)
