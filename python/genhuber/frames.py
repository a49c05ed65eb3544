"""Robust centers by group, for pandas, polars, PyArrow and Dask tables."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ._centers.groups import fit_each_group
from ._centers.options import CENTER, DEFAULT_LOSS, FIELDS, Request, Search, WeightKind, request_for
from ._extras import needs_extra
from ._input.alerts import warn_of_shortfalls
from ._input.arrays import Array, filled
from ._input.codes import Groups
from ._input.containers import column_like
from ._input.foreign import decode_arrow, is_instance, unwrap
from ._input.lanes import Scale, broadcast_scales
from ._input.samples import Samples, take_real_samples, take_samples
from ._losses.base import ResidualLoss

with needs_extra("frames"):
    import narwhals as nw

__all__ = ["center_by", "estimate_by"]

_Frame = TypeVar("_Frame")
_Names: TypeAlias = Hashable | Sequence[Hashable]


def center_by(
    df: _Frame,
    by: _Names,
    columns: _Names,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    weights: Hashable | None = None,
    weight_kind: WeightKind = "sampling",
    search: Search = "global",
) -> _Frame:
    """The `center` of each of `columns`, in each group of rows that share a key.

    Nulls and NaN are left out. A group with nothing left gives a null, which in pandas is NaN or
    NaT.

    Parameters
    ----------
    df : data frame
        Of pandas, polars, PyArrow or Dask. A lazy one gives a lazy one. polars then holds the named
        columns in memory, and Dask each group in one partition.
    by : name or list of names
        The key columns. A row with a null or NaN in any of them is dropped.
    columns : name or list of names
        The columns to center, of numbers, booleans, dates or durations.
    loss, weight_kind, search
        As in `center`.
    scale : str or array_like
        A name as in `center`, or positive numbers that broadcast to (groups, columns), or to
        (columns,) for a lazy frame. For a column of dates or durations it is a duration.
    weights : name, optional
        A column of weights. A row whose weight is null or NaN counts for nothing.

    Returns
    -------
    The same kind of frame as `df`
        One row for each key that occurs, sorted, with the columns `by` and then `columns`. Keys
        keep their types, and so do dates, durations and float32. Other columns become float64.
        pandas categoricals and polars enums sort in their own order.

    Examples
    --------
    >>> import pandas as pd
    >>> from genhuber.frames import center_by
    >>> df = pd.DataFrame({"route": ["b", "a", "a", "a"], "delay": [5, 1, None, 3]})
    >>> center_by(df, "route", "delay")
      route  delay
    0     a    2.0
    1     b    5.0
    """
    request = request_for(CENTER, loss, scale, "omit", search, weight_kind)
    native: _Frame = _fit_by(request, df, by, columns, scale, weights)
    return native


def estimate_by(
    df: _Frame,
    by: _Names,
    columns: _Names,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    weights: Hashable | None = None,
    weight_kind: WeightKind = "sampling",
    search: Search = "global",
) -> _Frame:
    """As `center_by`, with each group's `estimate` of each column.

    A column NAME gives NAME_center, NAME_scale, NAME_stderr and NAME_count. A group with nothing
    left has a count of 0 and nulls. For dates, the scale and the error are durations.

    Examples
    --------
    >>> import pandas as pd
    >>> from genhuber.frames import estimate_by
    >>> df = pd.DataFrame({"route": list("baabb"), "delay": [5, 1, 3, 9, 7]})
    >>> estimate_by(df, "route", "delay", gh.Squared()).round(2)
      route  delay_center  delay_scale  delay_stderr  delay_count
    0     a           2.0         1.48          1.00            2
    1     b           7.0         2.97          1.15            3
    """
    request = request_for(FIELDS, loss, scale, "omit", search, weight_kind)
    native: _Frame = _fit_by(request, df, by, columns, scale, weights)
    return native


def _fit_by(
    request: Request, df: Any, by: _Names, columns: _Names, scale: Scale, weights: Hashable | None
) -> Any:
    lazily: Callable[..., Any] | None = None
    if is_instance(df, "polars", "LazyFrame"):
        known, lazily = df.collect_schema().names(), _on_polars
    elif is_instance(df, "dask.dataframe", "DataFrame"):
        known, lazily = list(df.columns), _on_dask
    elif isinstance(frame := nw.from_native(df, pass_through=True), nw.DataFrame):
        known = frame.columns
    else:
        raise TypeError(
            f"df must be a pandas, polars, PyArrow or Dask table, not {type(df).__name__}"
        )
    key_names, value_names = _as_names(known, by, "by"), _as_names(known, columns, "columns")
    needed = [
        *key_names,
        *value_names,
        *([] if weights is None else _checked(known, [weights], "weights")),
    ]
    fit = functools.partial(_fit_table, request, key_names, value_names, scale, weights)
    if lazily is None:
        return fit(df)
    if not isinstance(scale, str) and unwrap(scale, "scale").values.ndim > 1:
        raise ValueError("scale cannot have a row for each group, since a lazy frame's are unknown")
    return lazily(fit, df, list(dict.fromkeys(needed)), key_names)


def _on_polars(
    fit: Callable[[Any], Any], df: Any, needed: list[Hashable], _: list[Hashable]
) -> Any:
    rows = df.select(needed)
    pushdowns = {f"{kind}_pushdown": False for kind in ("predicate", "projection", "slice")}
    return rows.map_batches(fit, schema=fit(rows.clear().collect()).schema, **pushdowns)


def _on_dask(
    fit: Callable[[Any], Any], df: Any, needed: list[Hashable], keys: list[Hashable]
) -> Any:
    from dask.dataframe.dispatch import make_meta

    rows = df[needed].dropna(subset=keys)
    fits = rows.shuffle(keys).map_partitions(fit, meta=fit(make_meta(rows)))
    return fits.repartition(npartitions=1).sort_values(keys).reset_index(drop=True)


def _fit_table(
    request: Request,
    key_names: list[Any],
    value_names: list[Any],
    scale: Scale,
    weights: Any,
    df: Any,
) -> Any:
    frame = nw.from_native(df, eager_only=True)
    names = [*key_names, *value_names]
    for at, name in enumerate(names):
        if name in names[:at]:
            raise ValueError(f"by and columns must name each column once, but repeat {name!r}")
    if request.wanted != CENTER:
        fields = [f"{name}_{field}" for name in value_names for field in request.wanted]
        names = [*key_names, *fields]
        if repeated := [name for name in fields if names.count(name) > 1]:
            raise ValueError(f"by and columns would give two columns the name {repeated[0]!r}")
    keys = [frame.get_column(name) for name in key_names]
    values = [_samples(frame, name, "columns", take_samples) for name in value_names]
    row_weights = None
    if weights is not None:
        given = _samples(frame, weights, "weights", take_real_samples)
        row_weights = np.where(np.isnan(filled(given.values, given.mask)), 0, given.values)

    groups = _number_groups(keys)
    scales = _scales_by_column(scale, len(groups.keys), len(values))
    results, without_scale = [_take(key, groups.keys) for key in keys], 0
    # A NaN center does not tell that a group is empty, since ±inf can give one.
    with_count = request._replace(wanted=(*request.wanted, "count"))
    for name, x, its_scale in zip(value_names, values, scales, strict=True):
        fits = fit_each_group(with_count, x, groups, its_scale, row_weights)
        given_column = frame.get_column(name).to_native()
        for field in request.wanted:
            nulls = (fits.found["count"] == 0) & (field != "count")
            column = column_like(
                given_column, fits.found[field], is_location=field == "center", nulls=nulls
            )
            results.append(nw.from_native(column, series_only=True))
        without_scale += fits.shortfalls[1]
    warn_of_shortfalls(0, without_scale, "group")
    result = _side_by_side(results)
    renaming: dict[str, Any] = dict(zip(result.columns, names, strict=True))
    return result.rename(renaming).to_native()


def _as_names(known: Sequence[Hashable], given: Any, argument: str) -> list[Hashable]:
    # In pandas, any hashable value can be one column's name, even a tuple.
    is_one = isinstance(given, str) or not np.iterable(given)
    names = [given] if is_one or (isinstance(given, tuple) and given in known) else list(given)
    if not names:
        raise ValueError(f"{argument} must name at least one column")
    return _checked(known, names, argument)


def _checked(known: Sequence[Hashable], names: list[Any], argument: str) -> list[Hashable]:
    for name in names:
        if not isinstance(name, Hashable):
            raise TypeError(f"{argument} takes column names, not a {type(name).__name__}")
        if name not in known:
            raise ValueError(f"{argument} names the column {name!r}, which df does not have")
    return names


def _samples(
    frame: nw.DataFrame[Any], name: Any, argument: str, take: Callable[[Any, str], Samples]
) -> Samples:
    column = frame.get_column(name)
    described, dtype = f"the column {name!r} in {argument}", column.dtype
    if dtype in (nw.Boolean, nw.Decimal):
        column = column.cast(nw.Float64)
    # pandas has decimals and sparse columns, which narwhals does not know.
    elif not (
        dtype.is_numeric() or dtype in (nw.Object, nw.Unknown, nw.Date, nw.Datetime, nw.Duration)
    ):
        raise TypeError(f"{described} must hold real numbers, not {dtype}")
    return take(column.to_native(), described)


def _scales_by_column(scale: Scale, groups: int, columns: int) -> list[Any]:
    if isinstance(scale, str) or not (given := unwrap(scale, "scale")).values.ndim:
        return [scale] * columns
    table = broadcast_scales(given.values, [(groups, columns)]).T
    masks = [None] * columns if given.mask is None else np.broadcast_to(given.mask, table.T.shape).T
    return [given._replace(values=row, mask=mask) for row, mask in zip(table, masks, strict=True)]


def _side_by_side(columns: Sequence[nw.Series[Any]]) -> nw.DataFrame[Any]:
    """Names the columns by position, and drops any index that pandas would align them on."""
    frames = [column.alias(str(at)).to_frame() for at, column in enumerate(columns)]
    return nw.concat([nw.maybe_reset_index(frame) for frame in frames], how="horizontal")


def _number_groups(keys: Sequence[nw.Series[Any]]) -> Groups:
    """Ranks the distinct keys. The number of one row that has it stands for each key."""
    table = _side_by_side([_comparable(key) for key in keys])
    names = table.columns
    # Hashing all rows and sorting the distinct ones is much faster than sorting all rows.
    ranks = table.drop_nulls().unique().sort(names).with_row_index("rank")
    matches = table.with_row_index("row").join(ranks, on=names)
    rows, found = (matches[name].to_numpy().astype(np.int64) for name in ("row", "rank"))
    labels, examples = np.full(len(table), -1, np.int64), np.empty(len(ranks), np.int64)
    labels[rows], examples[found] = found, rows
    return Groups(examples, labels, 0)


def _comparable(key: nw.Series[Any]) -> nw.Series[Any]:
    """The key in a form that all three libraries sort and match alike."""
    if key.dtype.is_nested():
        raise TypeError(f"by needs plain values, but the column {key.name!r} has {key.dtype}")
    if key.implementation.is_pyarrow():
        key = _decoded(key)
    elif key.dtype == nw.Categorical and hasattr(key.to_native().dtype, "pyarrow_dtype"):
        key = nw.from_arrow(_decoded(key).to_frame().to_arrow(), backend="pandas")[:, 0]
    # Adding 0 turns −0 into 0.
    return key.fill_nan(None) + 0.0 if key.dtype.is_float() else key


def _decoded(key: nw.Series[Any]) -> nw.Series[Any]:
    """The key as a PyArrow column of plain values."""
    decoded: nw.Series[Any] = nw.from_native(
        decode_arrow(key.alias("key").to_frame().to_arrow()["key"]), series_only=True
    )
    return decoded


def _take(key: nw.Series[Any], rows: Array) -> nw.Series[Any]:
    if key.implementation.is_pyarrow() and str(key.to_native().type) == "string_view":
        key = _decoded(key)
    return key[rows]
