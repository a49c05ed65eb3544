"""The loss, the NaN policy and the search, which every center takes."""

from typing import Literal, TypeAlias

from .._genhuber import NativeLoss
from .._losses.base import ResidualLoss
from .._losses.residual import LogExp

# Written as unions, because stubtest rejects an alias of one Literal with several values.
NanPolicy: TypeAlias = Literal["propagate", "omit"] | Literal["raise"]
Search: TypeAlias = Literal["global"] | Literal["local"]

DEFAULT_LOSS = LogExp()


def native(loss: ResidualLoss) -> NativeLoss:
    if not isinstance(loss, ResidualLoss):
        raise TypeError(f"loss must be a residual loss, such as LogExp(), not {loss!r}")
    return loss._native


def pack_options(loss: ResidualLoss, nan_policy: str, search: str) -> tuple[NativeLoss, str, str]:
    return native(loss), str(nan_policy), str(search)
