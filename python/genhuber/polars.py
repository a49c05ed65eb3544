"""Robust centers, scales, z-scores and windows as polars expressions.

Each hands all of its groups to one call, as a list column, so it needs no compiled plugin.
Nulls and NaN are left out.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._centers import rolling, scores
from ._centers.groups import fit_each_run
from ._centers.options import (
    ABSOLUTE,
    CENTER,
    DEFAULT_LOSS,
    FIELDS,
    SCALE,
    Request,
    Search,
    WeightKind,
    native,
    request_for,
)
from ._extras import needs_extra
from ._input.alerts import warn_of_shortfalls
from ._input.arrays import Array
from ._input.containers import column_like
from ._input.lanes import Scale
from ._input.samples import take_samples
from ._input.windows import Span
from ._losses.base import ResidualLoss

with needs_extra("polars"):
    import polars as pl

__all__ = ["center", "estimate", "hampel", "mad", "rolling_center", "zscore"]

_Column: TypeAlias = str | pl.Expr
# polars learns a result's type from made-up rows, in which a literal has another value than this.
_REAL_ROWS = 7


def center(
    column: _Column,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    weights: _Column | None = None,
    weight_kind: WeightKind = "sampling",
    search: Search = "global",
) -> pl.Expr:
    """The `center` of a column, wherever ``pl.col(column).median()`` can stand.

    A group with nothing left is null.

    Parameters
    ----------
    column : str or Expr
        Numbers, booleans, dates or durations. Times and float32 keep their type, and the rest give
        float64.
    loss, weight_kind, search
        As in `genhuber.center`.
    scale : str, float or duration
        A name as in `genhuber.center`, or one positive scale for all groups.
    weights : str or Expr, optional
        A weight for each row. A null or NaN counts as 0.

    Examples
    --------
    >>> import polars as pl
    >>> import genhuber.polars as ghp
    >>> df = pl.DataFrame({"route": ["a", "a", "a", "b"], "delay": [1, None, 3, 5]})
    >>> df.group_by("route").agg(ghp.center("delay")).sort("route").rows()
    [('a', 2.0), ('b', 5.0)]
    """
    request = request_for(CENTER, loss, scale, "omit", search, weight_kind)
    return _for_each_group(request, column, scale, weights)


def estimate(
    column: _Column,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    weights: _Column | None = None,
    weight_kind: WeightKind = "sampling",
    search: Search = "global",
) -> pl.Expr:
    """As `center`, for a struct of the center, the scale, the standard error and the count.

    Examples
    --------
    >>> import polars as pl
    >>> import genhuber.polars as ghp
    >>> pl.DataFrame({"x": [1, 3]}).select(ghp.estimate("x", gh.Squared(), scale=2)).item()
    {'center': 2.0, 'scale': 2.0, 'stderr': 1.0, 'count': 2}
    """
    request = request_for(FIELDS, loss, scale, "omit", search, weight_kind)
    return _for_each_group(request, column, scale, weights)


def mad(column: _Column, *, weights: _Column | None = None) -> pl.Expr:
    """The `mad` of a column, as in `center`. That of dates is a duration.

    Examples
    --------
    >>> import polars as pl
    >>> import genhuber.polars as ghp
    >>> round(pl.DataFrame({"x": [1, 2, 3, 4, 1000]}).select(ghp.mad("x")).item(), 4)
    1.4826
    """
    return _for_each_group(request_for(SCALE, ABSOLUTE, "mad", "omit"), column, "mad", weights)


def zscore(
    column: _Column,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    min_scale: Span = 0.0,
    weights: _Column | None = None,
    weight_kind: WeightKind = "sampling",
) -> pl.Expr:
    """Each row's `zscore`, within its group under ``.over(...)``. A null or NaN row gives null.

    Examples
    --------
    >>> import polars as pl
    >>> import genhuber.polars as ghp
    >>> df = pl.DataFrame({"route": ["a", "b", "a", "b"], "delay": [1, 10, 3, None]})
    >>> df.select(ghp.zscore("delay").over("route").round(2))["delay"].to_list()
    [-0.67, 0.0, 0.67, None]
    """
    options = {"loss": loss, "scale": scale, "min_scale": min_scale, "weight_kind": weight_kind}
    return _for_each_row(scores.zscore, options, column, weights, None)


def rolling_center(
    column: _Column,
    window: Span | str,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    min_count: int | None = None,
    centered: bool = False,
    scale: Scale = "auto",
    times: _Column | None = None,
    weights: _Column | None = None,
    weight_kind: WeightKind = "sampling",
) -> pl.Expr:
    """Each row's `rolling_center`. Under ``.over(...)`` no window crosses groups.

    Examples
    --------
    >>> import polars as pl
    >>> import genhuber.polars as ghp
    >>> df = pl.DataFrame({"id": list("abab"), "x": [1, 10, 3, 30]})
    >>> df.select(ghp.rolling_center("x", 2).over("id"))["x"].to_list()
    [None, None, 2.0, 20.0]
    """
    options: dict[str, Any] = {"window": window, "loss": loss, "scale": scale}
    options |= {"min_count": min_count, "centered": centered, "weight_kind": weight_kind}
    return _for_each_row(rolling.rolling_center, options, column, weights, times)


def hampel(
    column: _Column,
    window: Span | str,
    loss: ResidualLoss = ABSOLUTE,
    *,
    threshold: float = 3.0,
    times: _Column | None = None,
    min_scale: Span = 0.0,
    weights: _Column | None = None,
    centered: bool = True,
    min_count: int = 1,
) -> pl.Expr:
    """As `rolling_center`, for `hampel`: a struct of the `values` and the `outliers`.

    Examples
    --------
    >>> import polars as pl
    >>> import genhuber.polars as ghp
    >>> pl.DataFrame({"x": [1, 2, 90, 4, 5]}).select(ghp.hampel("x", 5))["x"][2]
    {'values': 4.0, 'outliers': True}
    """
    options: dict[str, Any] = {"window": window, "loss": loss, "threshold": threshold}
    options |= {"min_scale": min_scale, "centered": centered, "min_count": min_count}
    return _for_each_row(rolling.hampel, options, column, weights, times)


def _for_each_group(
    request: Request, column: _Column, scale: Scale, weights: _Column | None
) -> pl.Expr:
    _require_one_scale(scale)
    return _over_groups(functools.partial(_fit, request, scale), column=column, weights=weights)


def _for_each_row(
    function: Callable[..., Any],
    options: dict[str, Any],
    column: _Column,
    weights: _Column | None,
    times: _Column | None,
) -> pl.Expr:
    native(options["loss"])
    _require_one_scale(options.get("scale", "mad"))
    transform = functools.partial(_transform, functools.partial(function, **options))
    lists = _over_groups(transform, column=column, weights=weights, times=times)
    return lists.explode(empty_as_null=False)


def _require_one_scale(scale: Any) -> None:
    if not isinstance(scale, str) and (isinstance(scale, pl.Expr) or np.ndim(scale)):
        raise TypeError("scale must be a name or one number, since the groups come in any order")


def _over_groups(function: Callable[..., pl.Series], **columns: _Column | None) -> pl.Expr:
    """An expression of ``function(sizes, **columns)``, whose columns hold group after group."""
    lists = {}
    for name, given in columns.items():
        if isinstance(given, str | pl.Expr):
            lists[name] = (pl.col(given) if isinstance(given, str) else given).implode()
        elif given is not None or name == "column":
            raise TypeError(f"{name} must be a name or an expression, not {type(given).__name__}")
    call = functools.partial(_call, function, list(lists))
    return pl.map_batches([*lists.values(), pl.lit(_REAL_ROWS)], call, is_elementwise=True)


def _call(
    function: Callable[..., pl.Series], names: list[str], inputs: Sequence[pl.Series]
) -> pl.Series:
    *lists, marker = inputs
    try:
        sizes = [each.list.len().fill_null(0).cast(pl.Int64) for each in lists]
        columns = {}
        for name, its_lists, its_sizes in zip(names, lists, sizes, strict=True):
            if not its_sizes.equals(sizes[0]):
                raise ValueError(f"{name} must have a row for each row of column, in every group")
            columns[name] = _checked(its_lists.explode(empty_as_null=False, keep_nulls=False), name)
        return function(sizes[0].to_numpy(), **columns)
    except (TypeError, ValueError):
        if (marker == _REAL_ROWS).all():
            raise
        # polars would hide this error. The real rows will show it.
        return pl.Series([[0.0]] * len(lists[0]))


def _checked(column: pl.Series, name: str) -> pl.Series:
    if name != "weights" and column.dtype in (pl.Date, pl.Datetime, pl.Duration):
        return column
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise TypeError(f"{name} must hold real numbers, but {column.name!r} has {column.dtype}")
    if name == "weights":
        return column.cast(pl.Float64).fill_nan(0).fill_null(0)
    return column if column.dtype.is_integer() or column.dtype.is_float() else column.cast(float)


def _fit(
    request: Request,
    scale: Scale,
    sizes: Array,
    column: pl.Series,
    weights: pl.Series | None = None,
) -> pl.Series:
    # A NaN center does not tell that a group is empty, since ±inf can give one.
    with_count = request._replace(wanted=(*request.wanted, "count"))
    fits = fit_each_run(with_count, take_samples(column, "column"), sizes, scale, weights)
    warn_of_shortfalls(0, fits.shortfalls[1], "group")
    is_empty, fields = fits.found["count"] == 0, {}
    for name in request.wanted:
        nulls = is_empty & (name != "count")
        fields[name] = column_like(
            column, fits.found[name], is_location=name == "center", nulls=nulls
        )
    return pl.DataFrame(fields).to_struct() if len(fields) > 1 else fields[request.wanted[0]]


def _transform(
    function: Callable[..., Any], sizes: Array, column: pl.Series, **others: pl.Series
) -> pl.Series:
    found = function(column, by=np.repeat(np.arange(len(sizes)), sizes), **others)
    rows = found if isinstance(found, pl.Series) else pl.DataFrame(found._asdict()).to_struct()
    # Each group takes its slice of the one list that holds all the rows.
    starts, lengths = pl.lit(sizes.cumsum() - sizes), pl.lit(sizes)
    return pl.select(pl.lit(rows.implode()).first().list.slice(starts, lengths)).to_series()
