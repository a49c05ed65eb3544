"""Gives results the kind and the labels of the pandas, polars, Arrow or xarray input."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import Array
from .foreign import Mask, columns_of, decode_arrow, is_data_frame, is_instance, plain_column
from .lanes import Shape


def column_like(given: Any, values: Array, *, is_location: bool, nulls: Mask | None = None) -> Any:
    """A column of the library of `given`, in whose type any times that are locations come back.

    NaN becomes null, if the library has that, unless the `nulls` are given.
    """
    holds_times = values.dtype.kind in "mM" and is_location
    if values.dtype.kind == "m" and not is_location and values.dtype not in ("m8[us]", "m8[ns]"):
        # Every library has this unit.
        values = values.astype("m8[ms]")
    nulls = values != values if nulls is None or holds_times else nulls
    if is_instance(given, "polars", "Series"):
        column = type(given)(given.name, values).scatter(np.flatnonzero(nulls), None)
        return column.cast(given.dtype) if holds_times else column
    if not is_instance(given, "pandas", "Series"):
        return _arrow_like(given, values, nulls, holds_times)
    series = sys.modules["pandas"].Series
    if not holds_times:
        return series(values, copy=False)
    if (plain := plain_column(given)) is not given:
        return series(_arrow_like(plain, values, nulls, True), dtype=given.dtype)
    if values.dtype == "M8[D]":
        # pandas has plain dates only as objects.
        return series(values.astype(object), dtype=object)
    column, zone = series(values), getattr(given.dtype, "tz", None)
    if given.dtype == object:
        zone = getattr(next(iter(given.dropna()), None), "tzinfo", None)
    if zone is not None:
        column = column.dt.tz_localize("UTC").dt.tz_convert(zone)
    return column.astype(object) if given.dtype == object else column


def _arrow_like(given: Any, values: Array, nulls: Mask, holds_times: bool) -> Any:
    arrow = sys.modules["pyarrow"]
    if holds_times and given.type == arrow.date64():
        # It counts milliseconds, but only whole days are valid.
        values = (values + np.timedelta64(12, "h")).astype("M8[D]")
    column = arrow.array(values, mask=nulls)
    column = column.cast(decode_arrow(given[:0]).type) if holds_times else column
    return column if isinstance(given, arrow.Array) else arrow.chunked_array([column])


def frame_like(given: Any, columns: Sequence[Any], index: Any) -> Any:
    """A frame with the kind and the names of `given`, from columns of its library."""
    if is_instance(given, "pandas", "DataFrame"):
        frame = sys.modules["pandas"].DataFrame(dict(enumerate(columns)), copy=False)
        return frame.set_axis(given.columns, axis=1).set_axis(index, axis=0)
    if is_instance(given, "polars", "DataFrame"):
        return type(given)(columns)
    return type(given).from_arrays(columns, given.column_names)


def with_labels(
    given: Any,
    found: Any,
    kept: Shape,
    *,
    is_location: bool,
    keeps_nan: bool = False,
    index: Any = None,
) -> Any:
    """Labels a result that has the `kept` axes of the container `given`.

    It may have the others too, with length 1. A frame's rows get the `index`, if there is one.
    """
    if is_instance(given, "xarray", "DataArray"):
        dims = given.dims if found.ndim == given.ndim else [given.dims[axis] for axis in kept]
        whole = {given.dims[axis] for axis in kept}
        coords = {name: each for name, each in given.coords.items() if whole >= set(each.dims)}
        return type(given)(found, coords, dims, given.name, given.attrs if is_location else None)
    is_pandas = hasattr(given, "iloc")
    if is_pandas and index is None and 0 in kept:
        index = given.index

    def like(column: Any, values: Array) -> Any:
        nulls = None
        if keeps_nan and not is_pandas:
            nulls = np.asarray(column.is_null())
        return column_like(column, values, is_location=is_location, nulls=nulls)

    if not is_data_frame(given):
        if kept:
            column = like(given, found)
            return column.set_axis(index).rename(given.name) if is_pandas else column
        # A NumPy date has no zone.
        is_zoned = is_pandas and is_location and found.dtype.kind == "M" and not found.ndim
        column = like(given, np.ravel(found)) if is_zoned else None
        return column[0] if is_zoned and getattr(column[0], "tzinfo", None) else found  # type: ignore[index]
    if not kept:
        return found
    columns = columns_of(given)
    if kept == (0,):
        column = like(columns[0], np.ravel(found))
        return column.set_axis(index) if is_pandas else column
    if is_pandas and found.dtype.kind not in "mM":
        if found.ndim == 1:
            return sys.modules["pandas"].Series(found, given.columns)
        return sys.modules["pandas"].DataFrame(found, index, given.columns, copy=False)
    table = np.atleast_2d(found)
    return join_columns(
        given, list(map(like, columns, table.T)), found.ndim == 1, index, len(table)
    )


def join_columns(given: Any, columns: list[Any], is_reduced: bool, index: Any, rows: int) -> Any:
    """As `frame_like`. If it `is_reduced` to one row, pandas has a Series in its place."""
    frame = frame_like(given, columns, range(rows) if index is None else index)
    return frame.iloc[0].rename(None) if is_reduced and hasattr(frame, "iloc") else frame
