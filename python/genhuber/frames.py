"""Robust centers by group, for pandas, polars and PyArrow tables."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ._centers.fit import CENTER, ESTIMATE, Request
from ._centers.groups import fit_each_group
from ._centers.options import DEFAULT_LOSS, Search, WeightKind
from ._extras import needs_extra
from ._input.alerts import warn_of_empty
from ._input.arrays import Array, filled
from ._input.codes import Groups
from ._input.columns import column_like, plain_column
from ._input.foreign import decode_arrow, unwrap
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
    scale: Scale = "mad",
    weights: Hashable | None = None,
    search: Search = "global",
) -> _Frame:
    """The `center` of each of `columns`, in each group of rows that share a key.

    Nulls and NaN are left out. A group with nothing left gives a null, which in pandas is NaN or
    NaT, with one `RuntimeWarning`.

    Parameters
    ----------
    df : pandas.DataFrame, polars.DataFrame or pyarrow.Table
        The rows. A lazy frame has to be collected first.
    by : name or list of names
        The key columns. A row with a null or NaN in any of them is dropped.
    columns : name or list of names
        The columns to center, of numbers, booleans, dates or durations.
    loss, search
        As in `center`.
    scale : "mad" or array_like
        Each group's own MAD, or positive numbers that broadcast to (groups, columns). For a column
        of dates or durations it is a duration.
    weights : name, optional
        A column of weights. A row whose weight is null or NaN counts for nothing.

    Returns
    -------
    The same kind of frame as `df`
        One row for each key that occurs, sorted, with the columns `by` and then `columns`. Keys
        keep their types, and so do dates, durations and float32. Other columns become float64.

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
    request = Request(loss, "omit", search, CENTER)
    native: _Frame = _fit_by(request, df, by, columns, scale, weights)
    return native


def estimate_by(
    df: _Frame,
    by: _Names,
    columns: _Names,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "mad",
    weights: Hashable | None = None,
    weight_kind: WeightKind = "counts",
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
    request = Request(loss, "omit", search, ESTIMATE, str(weight_kind))
    native: _Frame = _fit_by(request, df, by, columns, scale, weights)
    return native


def _fit_by(
    request: Request, df: Any, by: _Names, columns: _Names, scale: Scale, weights: Hashable | None
) -> Any:
    frame = _as_eager(df)
    key_names, value_names = _as_names(frame, by, "by"), _as_names(frame, columns, "columns")
    names = [*key_names, *value_names]
    for at, name in enumerate(names):
        if name in names[:at]:
            raise ValueError(f"by and columns must name each column once, but repeat {name!r}")
    if request.wanted != CENTER:
        fields = [f"{name}_{field}" for name in value_names for field in request.wanted]
        names = [*key_names, *fields]
        if repeated := [name for name in fields if names.count(name) > 1]:
            raise ValueError(f"by and columns would give two columns the name {repeated[0]!r}")
    keys = [_column(frame, name, "by") for name in key_names]
    values = [_samples(frame, name, "columns", take_samples) for name in value_names]
    row_weights = None
    if weights is not None:
        given = _samples(frame, weights, "weights", take_real_samples)
        row_weights = np.where(_is_present(given), given.values, 0.0)

    groups = _number_groups(keys)
    scales = _scales_by_column(scale, len(groups.keys), len(values))
    results, empty = [_take(key, groups.keys) for key in keys], 0
    # A NaN center does not tell that a group is empty, since ±inf can give one.
    with_count = request._replace(wanted=(*request.wanted, "count"))
    for name, x, its_scale in zip(value_names, values, scales, strict=True):
        fits = fit_each_group(with_count, x, groups, its_scale, row_weights)
        given_column = _column(frame, name, "columns").to_native()
        for field in request.wanted:
            nulls = (fits.found["count"] == 0) & (field != "count")
            column = column_like(
                given_column, fits.found[field], nulls, is_spread=field != "center"
            )
            results.append(nw.from_native(column, series_only=True))
        empty += fits.empty
    warn_of_empty(empty, "group")
    result = _side_by_side(results)
    renaming: dict[str, Any] = dict(zip(result.columns, names, strict=True))
    return result.rename(renaming).to_native()


def _as_eager(df: Any) -> nw.DataFrame[Any]:
    frame = nw.from_native(df, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("df is a lazy frame, and has to be collected first")
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"df must be a pandas, polars or PyArrow table, not {type(df).__name__}")
    return frame


def _as_names(frame: nw.DataFrame[Any], given: Any, argument: str) -> list[Hashable]:
    # In pandas, any hashable value can be one column's name, even a tuple.
    known: Sequence[Hashable] = frame.columns
    is_one = isinstance(given, str) or not np.iterable(given)
    if is_one or (isinstance(given, tuple) and given in known):
        return [given]
    if not (names := list(given)):
        raise ValueError(f"{argument} must name at least one column")
    return names


def _column(frame: nw.DataFrame[Any], name: Any, argument: str) -> nw.Series[Any]:
    if not isinstance(name, Hashable):
        raise TypeError(f"{argument} takes column names, not a {type(name).__name__}")
    if name not in frame.columns:
        raise ValueError(f"{argument} names the column {name!r}, which df does not have")
    return frame.get_column(name)


def _samples(
    frame: nw.DataFrame[Any], name: Hashable, argument: str, take: Callable[[Any, str], Samples]
) -> Samples:
    """A column as numbers, with NaN for each null."""
    column = _column(frame, name, argument)
    described, dtype = f"the column {name!r} in {argument}", column.dtype
    # pandas has decimals and sparse columns, which narwhals does not know.
    if dtype in (nw.Object, nw.Unknown, nw.Date, nw.Datetime, nw.Duration):
        x = take(plain_column(column.to_native()), described)
        return x._replace(values=x.values.astype(np.float64, copy=False))
    if not (dtype.is_numeric() or dtype == nw.Boolean):
        raise TypeError(f"{described} must hold real numbers, not {dtype}")
    # Integers are left to NumPy, because PyArrow refuses to round large ones.
    if dtype in (nw.Boolean, nw.Decimal):
        column = column.cast(nw.Float64)
    return Samples(np.asarray(column.to_numpy(), np.float32 if dtype == nw.Float32 else np.float64))


def _is_present(x: Samples) -> Array:
    present: Array = ~np.isnan(filled(x.values, x.mask))
    return present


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
