"""Robust centers by group, for pandas, polars and PyArrow tables."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ._centers.groups import group_center
from ._centers.options import DEFAULT_LOSS, Search
from ._extras import needs_extra
from ._input.arrays import Array, as_array
from ._input.foreign import decode_arrow
from ._input.lanes import Scale
from ._losses.base import ResidualLoss

with needs_extra("frames"):
    import narwhals as nw

__all__ = ["center_by"]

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

    Nulls and NaN are left out. A group with nothing left gives NaN, with one `RuntimeWarning`.

    Parameters
    ----------
    df : pandas.DataFrame, polars.DataFrame or pyarrow.Table
        The rows. A lazy frame has to be collected first.
    by : name or list of names
        The key columns. A row with a null or NaN in any of them is dropped.
    columns : name or list of names
        The columns to center, which must be numeric or boolean.
    loss, search
        As in `center`.
    scale : "mad" or array_like
        Each group's own MAD, or positive numbers that broadcast to (groups, columns).
    weights : name, optional
        A column of weights. A row whose weight is null or NaN counts for nothing.

    Returns
    -------
    The same kind of frame as `df`
        One row for each key that occurs, sorted, with the columns `by` and then `columns`. Keys
        keep their types. A float32 column stays float32, and any other becomes float64.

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
    frame = _as_eager(df)
    key_names, value_names = _as_names(frame, by, "by"), _as_names(frame, columns, "columns")
    names = [*key_names, *value_names]
    for at, name in enumerate(names):
        if name in names[:at]:
            raise ValueError(f"by and columns must name each column once, but repeat {name!r}")
    keys = [_column(frame, name, "by") for name in key_names]
    values = [_numbers(frame, name, "columns") for name in value_names]
    row_weights = None
    if weights is not None:
        row_weights = _numbers(frame, weights, "weights")
        row_weights = np.where(np.isnan(row_weights), 0.0, row_weights)

    labels, examples = _number_groups(keys)
    _, centers = group_center(
        np.stack(values).T,
        labels,
        loss,
        scale=scale,
        weights=row_weights,
        nan_policy="omit",
        search=search,
    )
    results = [_take(key, examples) for key in keys] + [
        nw.new_series("", found.astype(given.dtype), backend=frame.implementation)
        for found, given in zip(centers.T, values, strict=True)
    ]
    result = _side_by_side(results)
    renaming: dict[str, Any] = dict(zip(result.columns, names, strict=True))
    native: _Frame = result.rename(renaming).to_native()
    return native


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


def _numbers(frame: nw.DataFrame[Any], name: Hashable, argument: str) -> Array:
    """A column as floats, with NaN for each null."""
    column = _column(frame, name, argument)
    described = f"the column {name!r} in {argument}"
    if column.dtype in (nw.Object, nw.Unknown):
        # pandas has decimals and sparse columns, which narwhals does not know.
        return as_array(column.to_native(), described).astype(np.float64)
    if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        raise TypeError(f"{described} must hold real numbers, not {column.dtype}")
    # Integers are left to NumPy, because PyArrow refuses to round large ones.
    if column.dtype in (nw.Boolean, nw.Decimal):
        column = column.cast(nw.Float64)
    return np.asarray(column.to_numpy(), np.float32 if column.dtype == nw.Float32 else np.float64)


def _side_by_side(columns: Sequence[nw.Series[Any]]) -> nw.DataFrame[Any]:
    """Names the columns by position, and drops any index that pandas would align them on."""
    frames = [column.alias(str(at)).to_frame() for at, column in enumerate(columns)]
    return nw.concat([nw.maybe_reset_index(frame) for frame in frames], how="horizontal")


def _number_groups(keys: Sequence[nw.Series[Any]]) -> tuple[Array, Array]:
    """Each row's rank among the distinct keys, masked if it has none, and one row of each rank."""
    table = _side_by_side([_comparable(key) for key in keys])
    names = table.columns
    # Hashing all rows and sorting the distinct ones is much faster than sorting all rows.
    ranks = table.drop_nulls().unique().sort(names).with_row_index("rank")
    matches = table.with_row_index("row").join(ranks, on=names)
    rows, found = (matches[name].to_numpy().astype(np.int64) for name in ("row", "rank"))
    labels, examples = np.full(len(table), -1), np.empty(len(ranks), np.int64)
    labels[rows], examples[found] = found, rows
    return np.ma.masked_less(labels, 0), examples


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
