"""What a call asks of each lane."""

import numbers
from typing import Literal, NamedTuple, TypeAlias

from .._genhuber import NativeLoss
from .._losses.base import ResidualLoss
from .._losses.residual import Absolute, LogExp

NanPolicy: TypeAlias = Literal["propagate", "omit", "raise"]
Search: TypeAlias = Literal["global", "local"]
WeightKind: TypeAlias = Literal["counts", "sampling"]

DEFAULT_LOSS = LogExp()
ABSOLUTE = Absolute()

# The results that a call wants.
CENTER = ("center",)
SCALE = ("scale",)
CENTER_AND_SCALE = ("center", "scale")
# The divisor of a z-score is the scale, unless that is 0.
SCORING = ("center", "divisor")
FIELDS = ("center", "scale", "stderr", "count")
ESTIMATE = (*FIELDS, "df")


class Request(NamedTuple):
    """All of a call but its arrays. Rust reads it by position, and checks the names."""

    loss: ResidualLoss
    nan_policy: str
    search: str
    rule: str
    weight_kind: str
    corrected: bool
    wanted: tuple[str, ...]


def request_for(
    wanted: tuple[str, ...],
    loss: ResidualLoss,
    scale: object,
    nan_policy: str,
    search: str = "global",
    weight_kind: str = "sampling",
) -> Request:
    if not isinstance(loss, ResidualLoss):
        refuse_axis_as_loss(loss)
        native(loss)
    rule = scale if isinstance(scale, str) else "mad"
    return tuple.__new__(Request, (loss, nan_policy, search, rule, weight_kind, True, wanted))


def native(loss: ResidualLoss) -> NativeLoss:
    if not isinstance(loss, ResidualLoss):
        raise TypeError(f"loss must be a residual loss, such as LogExp(), not {loss!r}")
    return loss._native


def refuse_axis_as_loss(loss: object, keyword: str = "axis") -> None:
    """NumPy's reductions have their axis where ours have their loss."""
    if not isinstance(loss, ResidualLoss) and isinstance(loss, numbers.Integral | tuple):
        raise TypeError(
            f"loss must be a residual loss, such as LogExp(), not {loss!r}. "
            f"For an axis, write {keyword}={loss}"
        )


def refuse_weights(request: Request, weights: object) -> None:
    """Rust cannot tell a user's weights from those of a mask."""
    if weights is not None and request.rule in ("qn", "sn"):
        raise ValueError(f"weights cannot be used with scale={request.rule!r}")
