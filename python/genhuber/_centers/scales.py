"""Robust measures of spread, each the standard deviation of Gaussian data."""

from __future__ import annotations

from typing import Any, Unpack, overload

from numpy.typing import ArrayLike

from .._input.arrays import Floats
from .._input.lanes import Axis
from .axes import reduce
from .labelled import labelled
from .options import ABSOLUTE, SCALE, NanPolicy, request_for
from .signatures import Bare, Float, MadOptions, PairwiseOptions


@overload
def mad(x: Bare, *, nan_policy: NanPolicy = ..., weights: ArrayLike | None = ...) -> Float: ...
@overload
def mad(x: Bare, **options: Unpack[MadOptions]) -> Floats: ...
@overload
def mad(x: ArrayLike, **options: Unpack[MadOptions]) -> Any: ...
@labelled("reduces", "scale")
def mad(
    x: ArrayLike,
    *,
    axis: Axis = None,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Any:
    """The MAD scale, median|x − median x| / Φ⁻¹(¾). The arguments are those of `center`.

    Two sides of a weighted median that differ by no more than 2⁻⁵¹ of the total weight are tied,
    and the median is the middle of all such cuts. So rescaling float64 weights changes nothing.

    Examples
    --------
    >>> print(gh.mad([1, 2, 3, 4, 1e6]).round(4))
    1.4826
    """
    request = request_for(SCALE, ABSOLUTE, "mad", nan_policy)
    return reduce(request, x, axis, "mad", weights, keepdims)["scale"]


@overload
def qn(x: Bare, *, nan_policy: NanPolicy = ..., corrected: bool = ...) -> Float: ...
@overload
def qn(x: Bare, **options: Unpack[PairwiseOptions]) -> Floats: ...
@overload
def qn(x: ArrayLike, **options: Unpack[PairwiseOptions]) -> Any: ...
@labelled("reduces", "scale")
def qn(
    x: ArrayLike,
    *,
    axis: Axis = None,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    corrected: bool = True,
) -> Any:
    """Rousseeuw and Croux's Qn scale (1993). The other arguments are those of `center`.

    It is about the lower quartile of the distances between samples, times 1/(√2·Φ⁻¹(5/8)). It
    tolerates as many outliers as `mad`, at an efficiency of 82% against 37%, and assumes no
    symmetry. It sorts a float64 copy of each lane, and takes O(n log n) time.

    Parameters
    ----------
    corrected : bool
        Whether to apply the small-sample factors of the R package robustbase.

    Examples
    --------
    >>> print(gh.qn([1, 2, 3, 4, 100]).round(4))
    1.873
    """
    request = request_for(SCALE, ABSOLUTE, "qn", nan_policy)._replace(corrected=corrected)
    return reduce(request, x, axis, "qn", None, keepdims)["scale"]


@overload
def sn(x: Bare, *, nan_policy: NanPolicy = ..., corrected: bool = ...) -> Float: ...
@overload
def sn(x: Bare, **options: Unpack[PairwiseOptions]) -> Floats: ...
@overload
def sn(x: ArrayLike, **options: Unpack[PairwiseOptions]) -> Any: ...
@labelled("reduces", "scale")
def sn(
    x: ArrayLike,
    *,
    axis: Axis = None,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    corrected: bool = True,
) -> Any:
    """As `qn`, for their Sn, whose efficiency is 58%.

    It is the low median, over the samples, of each one's high median distance to them all, times
    1.1926.

    Examples
    --------
    >>> print(gh.sn([1, 2, 3, 4, 100]).round(4))
    3.2224
    """
    request = request_for(SCALE, ABSOLUTE, "sn", nan_policy)._replace(corrected=corrected)
    return reduce(request, x, axis, "sn", None, keepdims)["scale"]
