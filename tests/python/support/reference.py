"""What the conformance suite needs to know about a loss, and how it measures an error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np

import genhuber as gh

TERMS = ("value", "gradient", "hessian")
MAX_ULPS = 16
# Bits of working precision. A formula that cancels more than this raises it for itself.
PRECISION = 320


@dataclass(frozen=True)
class Case:
    """One loss at one set of parameters.

    A row-wise loss has predictions of shape (n, k). Its `exact` takes one row's truth (a number or
    a list) and a list of logits, and returns a number and two lists.
    """

    loss: gh.Loss
    # (y_true, y_pred) as mpf -> (value, gradient, Hessian) as mpf.
    exact: Callable[[Any, Any], tuple[Any, Any, Any]]
    # dtype -> (y_true, y_pred), over the whole range of that type. `y_pred` has that dtype.
    extremes: Callable[[type], tuple[np.ndarray, np.ndarray]]
    # (generator, n) -> ordinary (y_true, y_pred), away from corners, with a finite best constant.
    sample: Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray]]
    # The conditioning bound of each term: on top of MAX_ULPS, it may be off by as much as its exact
    # value changes when each prediction moves by this many ULP.
    input_ulps: tuple[float, float, float] = (0, 0, 0)
    # For a Hessian that can only be had as a difference: y_pred -> the size of the two operands,
    # in whose ULP its error is then counted.
    hessian_operands: Callable[[Any], Any] | None = None


@dataclass(frozen=True)
class BadParameter:
    """A construction that must raise `error`, with a message that names `argument`."""

    loss: type[gh.Loss]
    argument: str
    value: Any
    error: type[Exception] = ValueError


@dataclass(frozen=True)
class BadInput:
    """Data that must raise ValueError, with a message that names `argument` and `index`."""

    loss: gh.Loss
    y_true: Any
    y_pred: Any
    argument: str
    # As the message prints it, after the word "index".
    index: Any


def magnitudes(dtype: type, count: int = 60) -> np.ndarray:
    """Positive numbers from 1e-30 to the top of `dtype`, densest between 1e-3 and 1e3."""
    top = float(np.finfo(dtype).max)
    wide = 10.0 ** np.linspace(-30, np.log10(top), count, endpoint=False)
    return np.concatenate([wide, np.geomspace(1.1e-3, 1.1e3, count), [top]]).astype(dtype)


def to_mp(values: Any) -> Any:
    """A number as an mpf, or a row as a list of them."""
    return [mp.mpf(float(value)) for value in values] if np.ndim(values) else mp.mpf(float(values))


def as_row(values: Any) -> Sequence[Any]:
    return values if isinstance(values, list | tuple | np.ndarray) else [values]


def ulp(exact: Any, dtype: type) -> Any:
    """The spacing of `dtype` at `exact`."""
    info = np.finfo(dtype)
    exponent = mp.frexp(exact)[1] - 1 if exact else info.minexp
    return mp.ldexp(1, max(exponent, info.minexp) - info.nmant)


def ulps_off(found: float, exact: Any, dtype: type, allowance: Any = 0) -> float:
    """The error beyond `allowance`, in ULP. A subnormal may be flushed, and inf means overflow."""
    info, found = np.finfo(dtype), float(found)
    if np.isnan(found):
        return np.inf
    if abs(exact) < float(info.tiny) and abs(found) < float(info.tiny):
        return 0.0
    overflow = mp.ldexp(1, info.maxexp)
    exact = max(-overflow, min(overflow, exact))
    error = abs((mp.sign(found) * overflow if np.isinf(found) else found) - exact)
    return float(max(error - allowance, 0) / ulp(exact, dtype))


def sensitivity(case: Case, term: int, y_true: Any, y_pred: Any, dtype: type) -> list[Any]:
    """How far each entry of an exact term moves under the case's `input_ulps`."""
    row = list(as_row(y_pred))
    at_rest = as_row(case.exact(y_true, y_pred)[term])
    moves = [mp.mpf(0)] * len(at_rest)
    for column, prediction in enumerate(row):
        step = case.input_ulps[term] * ulp(prediction, dtype)
        moved = [*row[:column], prediction + step, *row[column + 1 :]]
        shifted = as_row(case.exact(y_true, moved if isinstance(y_pred, list) else moved[0])[term])
        moves = [move + abs(a - b) for move, a, b in zip(moves, shifted, at_rest, strict=True)]
    return moves


def inaccuracies(case: Case, y_true: np.ndarray, y_pred: np.ndarray) -> list[str]:
    """One line for each result that breaks the accuracy rule."""
    dtype = y_pred.dtype.type
    results = [getattr(case.loss, name)(y_true, y_pred) for name in TERMS]
    assert [result.dtype for result in results] == [dtype] * 3
    lines = []
    with mp.workprec(PRECISION):
        for sample, point in enumerate(zip(map(to_mp, y_true), map(to_mp, y_pred), strict=True)):
            for term, exact in enumerate(case.exact(*point)):
                pairs = zip(as_row(results[term][sample]), as_row(exact), strict=True)
                for entry, (found, wanted) in enumerate(pairs):
                    error = ulps_off(found, wanted, dtype)
                    if error > MAX_ULPS and case.input_ulps[term]:
                        allowance = sensitivity(case, term, *point, dtype)[entry]
                        error = ulps_off(found, wanted, dtype, allowance)
                    if error > MAX_ULPS and TERMS[term] == "hessian" and case.hessian_operands:
                        unit = ulp(case.hessian_operands(point[1]), np.float64)
                        error = ulps_off(found, wanted, dtype, MAX_ULPS * unit)
                    if error > MAX_ULPS:
                        lines.append(
                            f"{TERMS[term]}({y_true[sample]}, {y_pred[sample]}) is {found}, "
                            f"not {mp.nstr(wanted, 17)}: {error:.3g} ULP"
                        )
    return lines
