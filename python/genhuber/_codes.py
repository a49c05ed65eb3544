"""Numbers labels of any type from 0, with −1 for a missing one."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Array

Labels: TypeAlias = ArrayLike | Sequence[Any]
Codes: TypeAlias = NDArray[np.intp]

MISSING = -1


def encode(labels: Labels, name: str) -> Codes:
    """Gives equal labels equal numbers. None, NaN, NaT, NA and masked entries are missing."""
    array = _as_labels(labels)
    if array.ndim != 1 or (array.size and isinstance(array[0], list | np.ndarray)):
        raise ValueError(f"{name} must be one-dimensional, with a label for each sample")
    # Hashing is several times faster than sorting objects or text.
    codes = _hash(array.tolist(), name) if array.dtype.kind in "OSTU" else _sort(array)
    if "numpy.ma" in sys.modules and isinstance(labels, np.ma.MaskedArray):
        codes[np.ma.getmaskarray(labels)] = MISSING
    return codes


def _as_labels(labels: Any) -> Array:
    # NumPy would turn ["a", nan] into text, and round nullable integers to floats.
    if isinstance(labels, list | tuple):
        return np.fromiter(labels, object, len(labels))
    array = np.asarray(labels)
    was_integer = "int" in str(getattr(labels, "dtype", "")).lower()
    if array.dtype.kind == "f" and was_integer and hasattr(labels, "to_list"):
        return _as_labels(labels.to_list())
    return array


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
