"""PyTorch's own losses, where they are as accurate as ours."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .._losses.base import Loss
from .._losses.residual import Absolute, Huber, SmoothL1, Squared
from .shapes import Reduction
from .torch_operations import are_plain, working_type

_LOSSES = (Huber, SmoothL1, Squared, Absolute)
_TYPES = (torch.float32, torch.float64)


def builtin_loss(loss: Loss, input: Any, target: Any, reduction: Reduction) -> Tensor | None:
    """None for what the general path must serve. This one is short, to cost little on top."""
    # Some lack a rule for forward mode, and a compiler fuses our formulas as well.
    is_pair = input is not None and target is not None
    if not (isinstance(loss, _LOSSES) and is_pair and are_plain(input, target)):
        return None
    if input.shape != target.shape or not input.is_floating_point() or target.is_complex():
        return None
    if input.dtype != target.dtype or input.dtype not in _TYPES:
        dtype = working_type(input, target)
        input, target = input.to(dtype), target.to(dtype)
    # Beyond these parameters, an intermediate result leaves the type early.
    if isinstance(loss, Huber) and 1e-12 <= loss.delta <= 1e12:
        result = functional.huber_loss(input, target, reduction=reduction, delta=loss.delta)
    elif isinstance(loss, SmoothL1) and 1e-3 <= loss.beta <= 1e3:
        result = functional.smooth_l1_loss(input, target, reduction=reduction, beta=loss.beta)
    elif isinstance(loss, Squared):
        result = functional.mse_loss(input, target, reduction=reduction)
    elif isinstance(loss, Absolute):
        result = functional.l1_loss(input, target, reduction=reduction)
    else:
        return None
    # Their sum may overflow where the mean does not. Only on the CPU is a look at it free.
    return None if result.is_cpu and not is_finite(result) else result


def is_finite(x: Tensor) -> bool:
    return math.isfinite((x.detach().sum() if x.ndim else x).item())
