"""Numbers labels of any type from 0, with −1 for a missing one."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Array
from .foreign import is_masked_array, to_numpy

Labels: TypeAlias = ArrayLike | Sequence[Any]
Codes: TypeAlias = NDArray[np.intp]

MISSING = -1


def encode(labels: Labels, name: str) -> Codes:
    """Gives equal labels equal numbers. None, NaN, NaT, NA and masked entries are missing."""
    return _encode(_as_labels(labels), name)


def encode_in_order(labels: Labels, name: str) -> tuple[Array, Codes]:
    """The distinct labels, sorted, and each sample's place among them."""
    array = _as_labels(labels)
    codes = _encode(array, name)
    # The last entry takes the missing labels.
    rows = np.full(codes.max(initial=0) + 2, MISSING)
    rows[codes] = np.arange(len(codes))
    used = np.flatnonzero(rows[:-1] != MISSING)
    keys = np.asarray(array)[rows[used]]
    try:
        order = np.argsort(keys, kind="stable")
    except TypeError as error:
        raise TypeError(f"{name} must be of one type that sorts: {error}") from error
    places = np.full(len(rows), MISSING)
    places[used[order]] = np.arange(len(order))
    keys = keys[order]
    if isinstance(labels, list | tuple) and all(map(np.isscalar, keys)):
        typed = np.array(keys.tolist())
        # NumPy takes floats for a mix of integers that no one integer type holds.
        if typed.dtype.kind != "f" or typed.tolist() == keys.tolist():
            keys = typed
    return keys, places[codes]


def _encode(labels: Array, name: str) -> Codes:
    array = np.asarray(labels)
    if array.ndim != 1 or (array.size and isinstance(array[0], list | np.ndarray)):
        raise ValueError(f"{name} must be one-dimensional, with a label for each sample")
    # Hashing is several times faster than sorting objects or text.
    codes = _hash(array.tolist(), name) if array.dtype.kind in "OSTU" else _sort(array)
    if is_masked_array(labels):
        codes[np.ma.getmaskarray(labels)] = MISSING
    return codes


def _as_labels(labels: Any) -> Array:
    """A plain or masked array."""
    # NumPy would turn ["a", nan] into text, and round nullable integers to floats.
    if isinstance(labels, list | tuple):
        return np.fromiter(labels, object, len(labels))
    array = to_numpy(labels)
    if array.dtype.kind == "f" and _holds_integers(labels):
        return _as_labels(labels.to_pylist() if hasattr(labels, "to_pylist") else list(labels))
    return array


def _holds_integers(column: Any) -> bool:
    """Whether this pandas, polars or Arrow column has integers, as its values or categories."""
    given = column.dtype if hasattr(column, "dtype") else getattr(column, "type", None)
    given = getattr(getattr(given, "categories", None), "dtype", given)
    return "int" in str(getattr(given, "value_type", given)).lower()


def _sort(array: Array) -> Codes:
    codes = np.unique(array, return_inverse=True)[1]
    codes[array != array] = MISSING
    return codes


def _hash(labels: list[Any], name: str) -> Codes:
    try:
        distinct = dict.fromkeys(labels)
    except TypeError:
        return _sort_objects(labels, name)
    numbers = {label: MISSING if _is_missing(label) else n for n, label in enumerate(distinct)}
    return np.fromiter(map(numbers.__getitem__, labels), np.intp, len(labels))


def _sort_objects(labels: list[Any], name: str) -> Codes:
    present = [index for index, label in enumerate(labels) if not _is_missing(label)]
    codes = np.full(len(labels), MISSING, np.intp)
    try:
        codes[present] = _sort(_as_labels(labels)[present])
    except TypeError as error:
        raise TypeError(f"{name} must hold labels that can be sorted: {error}") from error
    return codes


def _is_missing(label: Any) -> bool:
    not_available = getattr(sys.modules.get("pandas"), "NA", None)
    return label is None or label is not_available or bool(label != label)
