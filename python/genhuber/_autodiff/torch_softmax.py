"""The cross-entropy of eager CPU tensors in a few passes, which outrun the Rust kernels.

`F.cross_entropy` takes p from 1, which leaves no digits as p nears 1. These functions sum the other
classes' odds instead. They give None for a bad label or a result that is not finite, and leave
those to the kernels.
"""

import math
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from .._input.arrays import Array
from .._losses.multiclass import CrossEntropy
from .losses import Task, normalized, sample_weights
from .shapes import Operands
from .torch_builtin import is_finite
from .torch_operations import TORCH

# The losses, and their weighted slopes.
_Terms: TypeAlias = tuple[Tensor, Tensor]

# How far from 1 a row of probabilities may sum, as in the kernels.
_SUM_TOLERANCE = 1e-4
# A shorter row fills no vector, so PyTorch is faster with the samples side by side.
_LEAST_ROW = 32
# For fewer logits, one call of a kernel costs less than these many.
_LEAST_SIZE = 1 << 15


def cross_entropy(task: Task, operands: Operands) -> tuple[Tensor, Tensor] | None:
    """The result, and the gradient of its sum."""
    logits, truth, weights, _ = operands
    if not isinstance(task.loss, CrossEntropy) or logits.ndim < 2 or logits.numel() < _LEAST_SIZE:
        return None
    is_soft = truth.shape == logits.shape
    is_index = truth.shape == task.shape and not truth.is_floating_point()
    if not (is_soft or is_index):
        return None
    axis = 0 if logits.ndim == 2 and logits.shape[1] < _LEAST_ROW else 1
    shares = _shares(task, truth, weights)
    per_row = shares.unsqueeze(axis) if shares.ndim else shares
    gaps = logits.transpose(1, axis).contiguous()
    gaps = gaps - gaps.amax(axis, keepdim=True)
    if is_soft:
        probabilities = truth.to(task.dtype).transpose(1, axis).contiguous()
        found = _of_probabilities(gaps, probabilities, per_row, axis)
    else:
        labels = truth.long().numpy(force=True)
        found = _of_indices(gaps, np.where(labels == task.ignore_index, 0, labels), per_row, axis)
    if found is None:
        return None
    losses = found[0].squeeze(axis) * shares
    result = losses if task.reduction == "none" else losses.sum()
    return (result, found[1].transpose(1, axis)) if is_finite(result) else None


def _shares(task: Task, truth: Tensor, weights: Tensor | None) -> Any:
    """What each sample's loss is multiplied by."""
    is_mean, count = task.reduction == "mean", math.prod(task.shape)
    if weights is not None:
        shares = sample_weights(TORCH, task, truth, weights)
        return normalized(TORCH, shares) if is_mean else shares
    if task.ignore_index is not None:
        # NumPy compares integers several times faster.
        is_kept = truth.numpy(force=True) != task.ignore_index
        if (kept := int(np.count_nonzero(is_kept))) < count:
            return torch.from_numpy(is_kept).to(task.dtype).div_(max(kept, 1) if is_mean else 1)
    return torch.full((), 1 / count if is_mean else 1.0, dtype=task.dtype, device="cpu")


def _of_indices(gaps: Tensor, labels: Array, shares: Tensor, axis: int) -> _Terms | None:
    """`gaps` are the logits less the largest of their row, and are used up."""
    if labels.min() < 0 or labels.max() >= gaps.shape[axis]:
        return None
    index = torch.from_numpy(labels).unsqueeze(axis)
    gap = gaps.gather(axis, index)
    odds = _exp(gaps, out=gaps).scatter_(axis, index, 0.0)
    others = odds.sum(axis, keepdim=True)
    excess = _exp(gap).sub_(1).add_(others)
    slopes = odds.scatter_(axis, index, others.neg_()).mul_(shares / (excess + 1))
    return excess.log1p_().sub_(gap), slopes


def _of_probabilities(gaps: Tensor, truth: Tensor, shares: Tensor, axis: int) -> _Terms | None:
    totals = truth.sum(axis, keepdim=True)
    is_whole = all(abs(float(total) - 1) <= _SUM_TOLERANCE for total in totals.aminmax())
    if not (is_whole and float(truth.min()) >= 0):
        return None
    odds = _exp(gaps)
    mean_gap, all_odds = (x.sum(axis, keepdim=True) for x in (gaps.mul_(truth), odds))
    # The top class has odds of 1, and so no fraction.
    excess = torch.frac(odds, out=gaps).sum(axis, keepdim=True)
    excess += (all_odds - excess).round_().sub_(1)
    slopes = odds.mul_(shares * totals / all_odds).addcmul_(truth, shares, value=-1)
    # A row's slopes sum to 0. What is left is the error of the one that cancels.
    slopes.addcmul_(truth, slopes.sum(axis, keepdim=True), value=-1)
    return excess.log1p_().mul_(totals).sub_(mean_gap), slopes


def _exp(x: Tensor, out: Tensor | None = None) -> Tensor:
    """`torch.exp` takes over ten times as long where it underflows."""
    return torch.mul(x, math.log2(math.e), out=out).exp2_()
