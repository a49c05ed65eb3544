"""Other libraries' containers, where `np.asarray` would lose their masks, nulls or types.

They are found through `sys.modules`, so that nobody pays for importing a library they do not use.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is a `module.name`."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_masked_array(value: object) -> bool:
    return is_instance(value, "numpy.ma", "MaskedArray")


def to_numpy(value: Any) -> NDArray[Any]:
    """A plain array, or a masked one if `value` has a mask."""
    if is_instance(value, "dask.array", "Array"):
        value = value.compute()
    elif is_instance(value, "pyarrow", "ChunkedArray"):
        value = decode_arrow(value)
    elif is_instance(value, "pyarrow", "Table"):
        value = type(value).from_arrays(list(map(decode_arrow, value.columns)), value.column_names)
    elif isinstance(value, list | tuple) and _holds_masked_arrays(value):
        value = np.ma.stack(value)
    return value if is_masked_array(value) else np.asarray(value)


def _holds_masked_arrays(items: list[Any] | tuple[Any, ...]) -> bool:
    return bool(items) and isinstance(items[0], np.ndarray) and any(map(is_masked_array, items))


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


def polars_types(value: Any) -> list[Any]:
    """The type of each column, if `value` is from polars."""
    if is_instance(value, "polars", "Series"):
        return [value.dtype]
    return value.dtypes if is_instance(value, "polars", "DataFrame") else []
