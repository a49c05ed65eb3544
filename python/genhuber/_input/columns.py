"""Gives results the type of the pandas, polars or Arrow column that they came from."""

import sys
from typing import Any

import numpy as np

from .arrays import Array
from .foreign import Mask, is_instance


def plain_column(column: Any) -> Any:
    """The Arrow array inside a pandas column that has one, and any other column as it is."""
    if is_instance(column, "pandas", "Series") and hasattr(column.dtype, "pyarrow_dtype"):
        return column.array.__arrow_array__()
    return column


def column_like(given: Any, values: Array, empty: Mask, *, is_spread: bool) -> Any:
    """Numbers, or times of the type of `given`. They are null where `empty`, if there are nulls.

    A spread of dates is a duration, in a unit that every library has.
    """
    holds_times = values.dtype.kind in "mM" and not is_spread
    if values.dtype.kind == "m" and is_spread and values.dtype not in ("m8[us]", "m8[ns]"):
        values = values.astype("m8[ms]")
    if is_instance(given, "polars", "Series"):
        column = type(given)(values).scatter(np.flatnonzero(empty), None)
        return column.cast(given.dtype) if holds_times else column
    if is_instance(given, "pyarrow", "ChunkedArray"):
        return _arrow_like(given, values, empty, holds_times)
    if not holds_times:
        return type(given)(values)
    if (plain := plain_column(given)) is not given:
        return type(given)(_arrow_like(plain, values, empty, True), dtype=given.dtype)
    if values.dtype == "M8[D]":
        # pandas has plain dates only as objects.
        return type(given)(values.astype(object), dtype=object)
    column = type(given)(values)
    zone = getattr(given.dtype, "tz", None)
    if given.dtype == object:
        zone = getattr(next(iter(given.dropna()), None), "tzinfo", None)
    if zone is not None:
        column = column.dt.tz_localize("UTC").dt.tz_convert(zone)
    return column.astype(object) if given.dtype == object else column


def _arrow_like(given: Any, values: Array, empty: Mask, holds_times: bool) -> Any:
    arrow = sys.modules["pyarrow"]
    if holds_times and given.type == arrow.date64():
        # It counts milliseconds, but only whole days are valid.
        values = (values + np.timedelta64(12, "h")).astype("M8[D]")
    missing = np.isnat(values) if values.dtype.kind in "mM" else empty
    column = arrow.chunked_array([arrow.array(values, mask=missing)])
    return column.cast(given.type) if holds_times else column
