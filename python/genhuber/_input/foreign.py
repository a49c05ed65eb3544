"""Other libraries' containers, where `np.asarray` would lose their masks, units, nulls or types.

They are found through `sys.modules`, so that nobody pays for importing a library they do not use.
"""

import itertools
import re
import sys
from collections import UserList, deque
from collections.abc import Collection
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .units import in_unit

Mask: TypeAlias = NDArray[np.bool_]

SEQUENCES = (list, tuple, deque, UserList)
_MOST_DIMENSIONS = 64


class Contents(NamedTuple):
    """What a container holds. `mask` is None if no entry is masked."""

    values: NDArray[Any]
    mask: Mask | None = None
    unit: Any = None


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is a `module.name`."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_masked_array(value: object) -> bool:
    return is_instance(value, "numpy.ma", "MaskedArray")


def is_data_frame(value: object) -> bool:
    kinds = (
        ("pandas", "DataFrame"),
        ("polars", "DataFrame"),
        ("pyarrow", "Table"),
        ("pyarrow", "RecordBatch"),
    )
    return type(value) is not np.ndarray and any(is_instance(value, *kind) for kind in kinds)


def is_container(value: object) -> bool:
    """Whether this is a column, a data frame or a `DataArray`."""
    kinds = ("pandas", "Series"), ("polars", "Series"), ("xarray", "DataArray")
    kinds += ("pyarrow", "ChunkedArray"), ("pyarrow", "Array")  # type: ignore[assignment]
    return is_data_frame(value) or any(is_instance(value, *kind) for kind in kinds)


def is_quantity(value: Any) -> bool:
    """Whether this is a quantity of astropy or pint, or a sequence with one in it."""
    if isinstance(value, SEQUENCES):
        return not set(map(type, value)) <= {float, int} and any(map(is_quantity, value))
    return is_instance(value, "astropy.units", "Quantity") or is_instance(value, "pint", "Quantity")


def columns_of(frame: Any) -> list[Any]:
    if is_instance(frame, "pandas", "DataFrame"):
        return [column for _, column in frame.items()]
    return list(frame.get_columns() if is_instance(frame, "polars", "DataFrame") else frame.columns)


def is_uniform(frame: Any) -> bool:
    """Whether one array can hold the columns of a data frame without rounding them."""
    if (
        not is_data_frame(frame)
        or len(set(frame.schema.types if hasattr(frame, "column_names") else frame.dtypes)) < 2
    ):
        return True
    for column in columns_of(frame):
        if holds_integers(column):
            ends = unwrap(column, "x").values
            if (
                ends.dtype.kind == "O"
                or max(-int(np.nanmin(ends, initial=0)), int(np.nanmax(ends, initial=0))) >= 2**53
            ):
                return False
        elif _column_values(column[:0], "x").dtype.kind not in "fb":
            return False
    return True


def holds_integers(column: Any) -> bool:
    """Whether this pandas, polars or Arrow column has integers, as its values or categories."""
    given = column.dtype if hasattr(column, "dtype") else getattr(column, "type", None)
    given = getattr(getattr(given, "categories", None), "dtype", given)
    return re.search(r"int\d", str(getattr(given, "value_type", given)).lower()) is not None


def to_objects(column: Any) -> NDArray[Any]:
    items = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
    return np.fromiter(items, object, len(items))


def plain_column(column: Any) -> Any:
    """The Arrow array inside a pandas column that has one, and any other column as it is."""
    if is_instance(column, "pandas", "Series") and hasattr(column.dtype, "pyarrow_dtype"):
        return column.array.__arrow_array__()
    return column


def is_missing(item: object) -> bool:
    """Whether this is None, or pandas' NA or NaT."""
    pandas = sys.modules.get("pandas")
    return item is None or any(item is getattr(pandas, name, None) for name in ("NA", "NaT"))


def unwrap(value: Any, name: str) -> Contents:
    """Opens `value`, and whatever is nested in it, down to one plain array."""
    if type(value) in (np.ndarray, float, int):
        return Contents(np.asarray(value))
    if isinstance(value, SEQUENCES):
        if isinstance(value, Contents):
            return value
        kinds = set(map(type, value))
        if kinds == {float}:
            return Contents(np.fromiter(value, float, len(value)))
        if not kinds <= {float, int} and holds_containers(value):
            return _stack([unwrap(item, name) for item in value], name)
        array = _rectangular(np.asarray, value, name)
        if array.dtype.kind in "mM" and {getattr(item, "dtype", None) for item in value} != {
            array.dtype
        }:
            return _stack([unwrap(item, name) for item in value], name)
        return Contents(array)
    if (layer := _outer_layer(value)) is not None:
        inner, outer_mask, outer_unit = layer
        values, mask, unit = unwrap(inner, name)
        if outer_mask is not None and np.any(outer_mask := np.asarray(outer_mask, bool)):
            outer_mask = np.broadcast_to(outer_mask, values.shape)
            mask = outer_mask if mask is None else mask | outer_mask
        return Contents(values, mask, unit if outer_unit is None else outer_unit)
    if isinstance(value, np.ndarray):
        return Contents(np.asarray(value))
    return unwrap(_to_numpy(value, name), name)


def _outer_layer(value: Any) -> tuple[Any, Any, Any] | None:
    """What a wrapper holds, and the mask and the unit that it adds. None if this is no wrapper."""
    if is_masked_array(value):
        unit = value.unit if is_instance(value, "astropy.table", "MaskedColumn") else None
        # A record's mask has one flag for each field.
        mask = value.recordmask if value.dtype.names else np.ma.getmask(value)
        return value.data, mask, unit
    if is_instance(value, "astropy.utils.masked", "Masked"):
        return value.unmasked, value.mask, None
    if is_instance(value, "astropy.nddata", "NDData"):
        return value.data, value.mask, value.unit
    if is_instance(value, "astropy.units", "Quantity") or is_instance(
        value, "astropy.table", "Column"
    ):
        return np.asarray(value), None, value.unit
    if is_instance(value, "pint", "Quantity"):
        return value.magnitude, None, value.units
    if is_instance(value, "xarray", "DataArray") or is_instance(value, "xarray", "Variable"):
        return value.data, None, None
    if is_instance(value, "dask.array", "Array"):
        return value.compute(), None, None
    return None


def _to_numpy(value: Any, name: str) -> NDArray[Any]:
    """An array, which may be of a subclass that has more to unwrap."""
    if is_data_frame(value):
        return _side_by_side(value, name)
    if is_instance(value, "torch", "Tensor") and str(value.dtype) == "torch.bfloat16":
        value = value.float()
    return _column_values(value, name)


def _column_values(column: Any, name: str) -> NDArray[Any]:
    column = plain_column(column)
    if is_instance(column, "pyarrow", "ChunkedArray") or is_instance(column, "pyarrow", "Array"):
        column = decode_arrow(column)
    elif is_instance(column, "polars", "Series") and str(column.dtype) in ("Int128", "UInt128"):
        narrow = column.cast(sys.modules["polars"].Int64, strict=False)
        column = narrow if narrow.null_count() == column.null_count() else column.cast(float)
    elif is_instance(getattr(column, "dtype", None), "pandas", "DatetimeTZDtype"):
        return np.asarray(column, column.dtype.base)
    array = _rectangular(np.asanyarray, column, name)
    if array.dtype.kind != "f" or not holds_integers(column):
        return array
    # Integers with nulls have become floats, which may be narrow and may have rounded them.
    return to_objects(column) if (abs(array) >= 2**53).any() else array.astype(float, copy=False)


def _side_by_side(frame: Any, name: str) -> NDArray[Any]:
    """The libraries' own conversions would give times and numbers one type, and hide text."""
    is_pandas = is_instance(frame, "pandas", "DataFrame")
    if is_pandas and all(
        isinstance(each, np.dtype) and each.kind in "iuf" for each in set(frame.dtypes)
    ):
        return np.asarray(frame)
    if not (columns := [Contents(_column_values(column, name)) for column in columns_of(frame)]):
        return np.empty((len(frame), 0))
    for label, (values, _, _) in zip(
        getattr(frame, "column_names", frame.columns), columns, strict=True
    ):
        if values.dtype.kind in "SUT" or (
            values.dtype.kind == "O" and str in set(map(type, values))
        ):
            raise TypeError(f"the column {label!r} of {name} must hold real numbers, not text")
    return _stack(columns, name).values.T


def holds_containers(items: Collection[Any]) -> bool:
    """Whether these nested sequences hold anything with more in it than `np.asarray` sees."""
    for _ in range(_MOST_DIMENSIONS):
        kinds = set(map(type, items))
        nested = {kind for kind in kinds if issubclass(kind, SEQUENCES)}
        if any(map(_is_container, kinds - nested)):
            return True
        if not nested:
            break
        sequences = items if nested == kinds else (item for item in items if type(item) in nested)
        items = list(itertools.chain.from_iterable(sequences))
    return False


def _is_container(kind: type) -> bool:
    if kind in (float, int, np.ndarray) or issubclass(kind, np.generic):
        return False
    image = getattr(sys.modules.get("astropy.nddata"), "NDData", ())
    return hasattr(kind, "__array__") or issubclass(kind, image)


def _stack(parts: list[Contents], name: str) -> Contents:
    """Joins the items of a sequence along a new first axis, in the first unit that one has."""
    unit = next((part.unit for part in parts if part.unit is not None), None)
    arrays = [in_unit(part.values, part.unit, unit, f"an item of {name}") for part in parts]
    # np.ma.masked is a float, but has no say in the type of the whole.
    is_blank = [part.mask is not None and not part.mask.ndim for part in parts]
    dtypes = {array.dtype for array, blank in zip(arrays, is_blank, strict=True) if not blank}
    if len({dtype.kind for dtype in dtypes}) > 1 and any(dtype.kind in "mM" for dtype in dtypes):
        # NumPy would take integers for durations. As objects, each keeps its own type.
        arrays = [np.fromiter(array.flat, object).reshape(array.shape) for array in arrays]
        dtypes = {np.dtype(object)}
    elif len(dtypes) > 1 and all(dtype.kind in "mM" for dtype in dtypes):
        arrays = [
            array if blank else in_ticks(array, dtypes, name)
            for array, blank in zip(arrays, is_blank, strict=True)
        ]
    if dtypes and any(is_blank):
        dtype = np.result_type(*dtypes)
        filler = np.array(None) if dtype.kind == "O" else np.zeros((), dtype)
        arrays = [filler if blank else array for array, blank in zip(arrays, is_blank, strict=True)]
    values = _rectangular(np.stack, arrays, name)
    if all(part.mask is None for part in parts):
        return Contents(values, None, unit)
    mask = np.zeros(values.shape, bool)
    for at, part in enumerate(parts):
        if part.mask is not None:
            mask[at] = part.mask
    return Contents(values, mask, unit)


def in_ticks(times: Any, dtypes: Collection[np.dtype[Any]], name: str) -> Any:
    """Dates or durations in the finest of some types. NumPy's own conversion would wrap around."""
    try:
        converted = times.astype(np.result_type(*dtypes))
        is_exact = np.array_equal(converted.astype(times.dtype), times, equal_nan=True)
    except (OverflowError, TypeError):
        is_exact = False
    if not is_exact:
        kinds = " and ".join(sorted(map(str, dtypes)))
        raise ValueError(f"{name} mixes {kinds}, and no one of them holds all of its times")
    return converted


def _rectangular(convert: Any, value: Any, name: str) -> NDArray[Any]:
    try:
        array: NDArray[Any] = convert(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from error
    return array


def decode_arrow(column: Any) -> Any:
    """An Arrow column without dictionaries and string views.

    PyArrow cannot sort or match those, and turns a dictionary's nulls into one of its values.
    """
    arrow, given = sys.modules["pyarrow"], column.type
    is_dictionary = arrow.types.is_dictionary(given)
    plain = given.value_type if is_dictionary else given
    if str(plain) == "string_view":
        plain = arrow.large_string()
    if is_dictionary:
        column = column.cast(arrow.dictionary(given.index_type, plain))
    return column.cast(plain)
