"""Other libraries' containers, where `np.asarray` would lose their masks, units, nulls or types.

They are found through `sys.modules`, so that nobody pays for importing a library they do not use.
"""

import itertools
import sys
from collections import UserList, deque
from collections.abc import Collection, Iterable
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
    kinds = ("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "Table")
    return type(value) is not np.ndarray and any(is_instance(value, *kind) for kind in kinds)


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
        return Contents(_rectangular(np.asarray, value, name))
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
    if is_instance(value, "pyarrow", "ChunkedArray"):
        value = decode_arrow(value)
    elif is_instance(value, "pyarrow", "Table") and value.num_columns:
        return _side_by_side(value.columns, name)
    elif is_instance(value, "polars", "DataFrame"):
        if any(dtype.is_temporal() for dtype in value.dtypes):
            return _side_by_side(value.get_columns(), name)
        return _from_polars(value, value.dtypes)
    elif is_instance(value, "polars", "Series"):
        return _from_polars(value, [value.dtype])
    elif is_instance(getattr(value, "dtype", None), "pandas", "DatetimeTZDtype"):
        return np.asarray(value, value.dtype.base)
    elif is_instance(value, "torch", "Tensor") and str(value.dtype) == "torch.bfloat16":
        value = value.float()
    return _rectangular(np.asanyarray, value, name)


def _side_by_side(columns: Iterable[Any], name: str) -> NDArray[Any]:
    """The libraries' own conversions would give times and numbers one type."""
    return _stack([unwrap(column, name) for column in columns], name).values.T


def _from_polars(value: Any, dtypes: list[Any]) -> NDArray[Any]:
    array = np.asarray(value)
    # polars turns small integers with nulls into float32.
    is_narrowed = array.dtype == np.float32 and all(dtype.is_integer() for dtype in dtypes)
    return array.astype(np.float64) if is_narrowed else array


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
