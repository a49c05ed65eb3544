"""Which formula serves each loss, and which float types can hold its parameters."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

from .._losses import multiclass, pointwise, residual
from .._losses.base import Loss
from .._losses.generalized import GeneralizedHuber
from . import barron, log_exp
from . import pointwise as pointwise_formulas
from . import residual as residual_formulas
from .formula import Formula, Namespace

_FORMULAS: dict[type[Loss], Callable[[Namespace, Any], Formula[Loss]]] = {
    residual.Absolute: residual_formulas.Absolute,
    residual.AsymmetricLogExp: log_exp.AsymmetricLogExp,
    residual.Barron: barron.barron,
    residual.Cauchy: residual_formulas.Cauchy,
    residual.Huber: residual_formulas.Huber,
    residual.LogCosh: log_exp.log_cosh,
    residual.LogExp: log_exp.LogExp,
    residual.LogLinear: residual_formulas.LogLinear,
    residual.Piecewise: residual_formulas.Piecewise,
    residual.PseudoHuber: residual_formulas.PseudoHuber,
    residual.Quantile: residual_formulas.Quantile,
    residual.SmoothL1: residual_formulas.SmoothL1,
    residual.Squared: residual_formulas.Squared,
    residual.Tukey: residual_formulas.Tukey,
    pointwise.AbsolutePercentage: pointwise_formulas.AbsolutePercentage,
    pointwise.Exponential: pointwise_formulas.Exponential,
    pointwise.Focal: pointwise_formulas.Focal,
    pointwise.Hinge: pointwise_formulas.Hinge,
    pointwise.Logistic: pointwise_formulas.Logistic,
    pointwise.SquaredLog: pointwise_formulas.SquaredLog,
    multiclass.CrossEntropy: pointwise_formulas.Focal,
    multiclass.GeneralizedCrossEntropy: pointwise_formulas.GeneralizedCrossEntropy,
    multiclass.SoftmaxFocal: pointwise_formulas.Focal,
}
_BY_NAME = {kind.__name__: kind for kind in _FORMULAS}
# PyTorch's compiler cannot list the fields of a class.
_PARAMETER_NAMES = {kind: [field.name for field in dataclasses.fields(kind)] for kind in _FORMULAS}

# The cube of a parameter in this range is still a normal float32.
_SINGLE_RANGE = (1e-12, 1e12)


def require_built_in(loss: object) -> None:
    if isinstance(loss, GeneralizedHuber):
        raise TypeError("loss must be a built-in loss: GeneralizedHuber's callables need NumPy")
    if not isinstance(loss, Loss):
        raise TypeError(f"loss must be a built-in loss, such as LogExp(), not {loss!r}")


def formula_of(xp: Namespace, loss: Loss) -> Formula[Loss]:
    return _FORMULAS[loss._built_in()](xp, loss)


def describe(loss: Loss) -> tuple[str, tuple[Any, ...]]:
    """The loss as plain values, which a compiled graph can hold."""
    kind = loss._built_in()
    return kind.__name__, tuple(getattr(loss, name) for name in _PARAMETER_NAMES[kind])


def rebuild(name: str, parameters: Any) -> Any:
    """Undoes `describe`. A compiler may have made the numbers symbolic, which this fixes."""
    return _BY_NAME[name](*map(_as_plain, parameters))


def _as_plain(parameter: Any) -> Any:
    if isinstance(parameter, tuple | list):
        return tuple(map(float, parameter))
    return None if parameter is None else float(parameter)


def needs_double(loss: Loss) -> bool:
    """Whether a parameter is too large or too small for the formulas in float32."""
    least, greatest = _SINGLE_RANGE
    return any(0 < size < least or greatest < size < math.inf for size in _sizes(loss))


def _sizes(loss: Loss) -> Iterator[float]:
    for parameter in describe(loss)[1]:
        yield from map(abs, parameter if isinstance(parameter, tuple) else [parameter or 0.0])
