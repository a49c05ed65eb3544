"""The loss, the NaN policy and the search, which every center takes."""

import functools
import numbers
from collections.abc import Callable
from typing import Literal, ParamSpec, TypeAlias, TypeVar

from .._genhuber import NativeLoss
from .._losses.base import ResidualLoss
from .._losses.residual import Absolute, LogExp

# Written as unions, because stubtest rejects an alias of one Literal with several values.
NanPolicy: TypeAlias = Literal["propagate", "omit"] | Literal["raise"]
Search: TypeAlias = Literal["global"] | Literal["local"]
WeightKind: TypeAlias = Literal["counts"] | Literal["sampling"]
Options: TypeAlias = tuple[NativeLoss, str, str]

DEFAULT_LOSS = LogExp()
ABSOLUTE = Absolute()

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def native(loss: ResidualLoss) -> NativeLoss:
    if not isinstance(loss, ResidualLoss):
        raise TypeError(f"loss must be a residual loss, such as LogExp(), not {loss!r}")
    return loss._native


def pack_options(loss: ResidualLoss, nan_policy: str, search: str) -> Options:
    return native(loss), str(nan_policy), str(search)


def refuse_axis_as_loss(loss: object, keyword: str = "axis") -> None:
    """NumPy's reductions have their axis where ours have their loss."""
    if not isinstance(loss, ResidualLoss) and isinstance(loss, numbers.Integral | tuple):
        raise TypeError(
            f"loss must be a residual loss, such as LogExp(), not {loss!r}. "
            f"For an axis, write {keyword}={loss}"
        )


def explains_pandas_keywords(
    function: Callable[_Arguments, _Result],
) -> Callable[_Arguments, _Result]:
    """Makes a rolling function answer a keyword of pandas' ``rolling`` with its own name for it."""

    @functools.wraps(function)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        for theirs, ours in (("center", "centered"), ("min_periods", "min_count")):
            if theirs in kwargs:
                raise TypeError(
                    f"{function.__name__}() has no argument {theirs!r}. "
                    f"For that of pandas, write {ours}={kwargs[theirs]!r}"
                )
        return function(*args, **kwargs)

    return checked
