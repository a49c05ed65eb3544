"""Robust centers, scales and z-scores as polars expressions.

Each hands all of its groups to one call, as a list column, so it needs no compiled plugin.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ._centers.fit import CENTER, SCALE, Request
from ._centers.groups import fit_each_run, groups_of_runs
from ._centers.options import ABSOLUTE, DEFAULT_LOSS, Search, native
from ._centers.scores import score_groups
from ._extras import needs_extra
from ._input.arrays import Array
from ._input.columns import column_like
from ._input.lanes import Scale
from ._input.samples import Samples, take_samples
from ._input.windows import Span
from ._losses.base import ResidualLoss

with needs_extra("polars"):
    import polars as pl

__all__ = ["center", "mad", "zscore"]

_OfLists: TypeAlias = Callable[[Sequence[pl.Series]], pl.Series]


def center(
    column: str | pl.Expr,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "mad",
    weights: str | pl.Expr | None = None,
    search: Search = "global",
) -> pl.Expr:
    """The `center` of a column, wherever ``pl.col(column).median()`` can stand.

    Nulls and NaN are left out, and a group with nothing left is null.

    Parameters
    ----------
    column : str or Expr
        Numbers, booleans, dates or durations. Times and float32 keep their type, and the rest give
        float64.
    loss, search
        As in `genhuber.center`.
    scale : "mad", float or duration
        Each group's own MAD, or one positive scale for all.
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
    native(loss)
    if not isinstance(scale, str) and (isinstance(scale, pl.Expr) or np.ndim(scale)):  # type: ignore[arg-type]
        raise TypeError("scale must be 'mad' or one number, since the groups come in any order")
    request = Request(loss, "omit", search, (*CENTER, "count"))
    return _over_groups(functools.partial(_aggregate, request, scale), column, weights)


def mad(column: str | pl.Expr, *, weights: str | pl.Expr | None = None) -> pl.Expr:
    """The `mad` of a column, as in `center`. That of dates is a duration.

    Examples
    --------
    >>> import polars as pl
    >>> import genhuber.polars as ghp
    >>> round(pl.DataFrame({"x": [1, 2, 3, 4, 1000]}).select(ghp.mad("x")).item(), 4)
    1.4826
    """
    request = Request(ABSOLUTE, "omit", "global", (*SCALE, "count"))
    return _over_groups(functools.partial(_aggregate, request, "mad"), column, weights)


def zscore(
    column: str | pl.Expr, loss: ResidualLoss = DEFAULT_LOSS, *, min_scale: Span = 0.0
) -> pl.Expr:
    """Each row's `zscore`. Under ``.over(...)`` it is scored within its group.

    A null stays null and a NaN stays NaN, and neither counts.

    Examples
    --------
    >>> import polars as pl
    >>> import genhuber.polars as ghp
    >>> df = pl.DataFrame({"route": ["a", "b", "a", "b"], "delay": [1, 10, 3, None]})
    >>> df.select(ghp.zscore("delay").over("route").round(2))["delay"].to_list()
    [-0.67, 0.0, 0.67, None]
    """
    native(loss)
    score = functools.partial(_score, Request(loss, "omit", "global", CENTER), min_scale)
    return _over_groups(score, column, None).explode(empty_as_null=False)


def _over_groups(
    function: _OfLists,
    column: str | pl.Expr,
    weights: str | pl.Expr | None,
) -> pl.Expr:
    lists = [_as_expression(column, "column").implode()]
    if weights is not None:
        lists.append(_as_expression(weights, "weights").implode())
    if any(each.meta.has_multiple_outputs() for each in lists):
        return pl.map_batches(lists, function, is_elementwise=True)
    typed = pl.map_batches(lists, functools.partial(_for_its_type, function), is_elementwise=True)
    return pl.map_batches(lists, function, pl.dtype_of(typed), is_elementwise=True)


def _for_its_type(function: _OfLists, lists: Sequence[pl.Series]) -> pl.Series:
    """polars learns a type from made-up rows, and hides any error. The real rows will show it."""
    try:
        return function(lists)
    except (TypeError, ValueError):
        return pl.Series([[0.0]] * len(lists[0]))


def _as_expression(given: object, name: str) -> pl.Expr:
    if not isinstance(given, str | pl.Expr):
        raise TypeError(f"{name} must be a name or an expression, not {type(given).__name__}")
    return pl.col(given) if isinstance(given, str) else given


def _aggregate(request: Request, scale: Scale, lists: Sequence[pl.Series]) -> pl.Series:
    column, sizes = _flat(lists[0]), _lengths(lists[0]).to_numpy()
    weights = None if len(lists) == 1 else _weights(lists[1], lists[0])
    found = fit_each_run(request, _samples(column), sizes, scale, weights)
    field = request.wanted[0]
    result: pl.Series = column_like(
        column, found[field], found["count"] == 0, is_spread=field != "center"
    )
    return result


def _score(request: Request, min_scale: Span, lists: Sequence[pl.Series]) -> pl.Series:
    column, lengths = _flat(lists[0]), _lengths(lists[0])
    groups = groups_of_runs(lengths.to_numpy())
    scores, _ = score_groups(request, min_scale, _samples(column), groups, "mad", None)
    # Each group takes its slice of the one list that holds all the scores.
    whole = pl.Series(scores).scatter(column.is_null().arg_true(), None).implode()
    slices = pl.lit(whole).first().list.slice(pl.lit(lengths.cum_sum() - lengths), pl.lit(lengths))
    return pl.select(slices).to_series()


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def _lengths(lists: pl.Series) -> pl.Series:
    return lists.list.len().fill_null(0).cast(pl.Int64)


def _samples(column: pl.Series) -> Samples:
    if column.dtype in (pl.Date, pl.Datetime, pl.Duration):
        return take_samples(column, "column")
    return Samples(_floats(column, "column").to_numpy())


def _weights(lists: pl.Series, samples: pl.Series) -> Array:
    if not _lengths(lists).equals(_lengths(samples)):
        raise ValueError("weights must have a row for each row of column, in every group")
    return _floats(_flat(lists), "weights").fill_nan(0).fill_null(0).to_numpy()


def _floats(column: pl.Series, name: str) -> pl.Series:
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise TypeError(f"{name} must hold real numbers, but {column.name!r} has {column.dtype}")
    is_single = column.dtype.is_float() and column.dtype != pl.Float64
    return column.cast(pl.Float32 if is_single else pl.Float64)
