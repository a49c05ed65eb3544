"""Numbers labels of any type."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Array, blocks
from .foreign import (
    SEQUENCES,
    Mask,
    holds_containers,
    holds_integers,
    is_missing,
    to_objects,
    unwrap,
)

Labels: TypeAlias = ArrayLike | Sequence[Any]
Codes: TypeAlias = NDArray[np.intp]

MISSING = -1
_NONE = np.array(None)
_SEVERAL_COLUMNS = ". To group by several columns, use genhuber.frames.center_by"


class Groups(NamedTuple):
    """Row i has the key ``keys[codes[i] - first]``, or none if that is out of range."""

    keys: Array
    codes: Array
    first: int

    @property
    def packed(self) -> tuple[Array, int, int]:
        return self.codes, self.first, len(self.keys)

    def to_rows(self, per_group: Array) -> Array:
        """Each row's entry of `per_group`. A row without a group gets that of another."""
        return per_group.take(self.codes - self.first, axis=0, mode="clip")


def encode(labels: Labels, name: str) -> Codes:
    """Numbers the labels from 0. None, NaN, NaT, NA and masked entries get −1."""
    array, mask = _as_labels(labels, name)
    return _number(array, mask, name)[1]


def number_groups(labels: Labels, rows: int, name: str, *, only_present: bool) -> Groups:
    """The groups of so many `rows`, sorted. Some keys may have no row, unless `only_present`."""
    array, mask = _as_labels(labels, name, _SEVERAL_COLUMNS)
    is_list = isinstance(labels, SEQUENCES)
    if len(array) != rows:
        cure = _SEVERAL_COLUMNS if is_list else ""
        raise ValueError(f"{name} must have shape ({rows},), not {array.shape}{cure}")
    if array.dtype.kind in "iu" and not only_present and (groups := _dense_groups(array, mask)):
        return groups
    keys, codes = _number(array, mask, name)
    if _is_hashed(array):
        try:
            keys, places = rank(keys)
        except TypeError as error:
            raise TypeError(f"{name} must be of one type that sorts: {error}") from error
        places = np.append(places, MISSING)
        for block in blocks(rows):
            codes[block] = places[codes[block]]
    return Groups(_typed(keys) if is_list else keys, codes, 0)


def _dense_groups(array: Array, mask: Mask | None) -> Groups | None:
    """Integers that lie close together number themselves, which spares a sort."""
    is_ready = mask is None and array.dtype == np.int64 and array.flags.c_contiguous
    codes = array if is_ready and array.flags.aligned else np.empty(len(array), np.int64)
    first, last = sys.maxsize, -sys.maxsize - 1
    for block in blocks(len(array)):
        part = array[block] if mask is None else array[block][~mask[block]]
        if part.size:
            first, last = min(first, int(part.min())), max(last, int(part.max()))
            if last - first >= 2 * len(array) or last >= sys.maxsize:
                return None
        if codes is not array:
            codes[block] = array[block]
        if mask is not None:
            codes[block][mask[block]] = sys.maxsize
    if last < first:
        return None
    keys = np.empty(last - first + 1, array.dtype)
    for block in blocks(len(keys)):
        keys[block] = np.arange(first + block.start, min(first + block.stop, last + 1))
    return Groups(keys, codes, first)


def _typed(keys: Array) -> Array:
    """The keys from a list, in a NumPy type if one holds them."""
    if keys.dtype.kind != "O" or not all(map(np.isscalar, keys)):
        return keys
    typed = np.array(keys.tolist())
    # NumPy takes floats for a mix of integers that no one integer type holds.
    return typed if typed.dtype.kind != "f" or typed.tolist() == keys.tolist() else keys


def _as_labels(labels: Any, name: str, cure: str = "") -> tuple[Array, Mask | None]:
    # NumPy would turn ["a", nan] into text, and round nullable integers to floats.
    if type(labels) is np.ndarray:
        array, mask = labels, None
    elif isinstance(labels, SEQUENCES):
        array, mask = _from_items(labels, name)
    else:
        array, mask, _ = unwrap(labels, name)
        if array.dtype.kind == "f" and holds_integers(labels):
            array = to_objects(labels)
        elif hasattr(getattr(labels, "dtype", None), "tz"):
            # pandas' keys keep their zone.
            array = np.asarray(labels)
    if array.ndim != 1 or (array.dtype.kind == "O" and array.size and _is_column(array[0])):
        raise ValueError(f"{name} must be one-dimensional, with a label for each sample{cure}")
    return array, mask


def _from_items(items: Any, name: str) -> tuple[Array, Mask | None]:
    array = np.fromiter(items, object, len(items))
    if not array.size or _is_column(array[0]) or not holds_containers(items):
        return array, None
    masked = getattr(sys.modules.get("numpy.ma"), "masked", None)
    plain = [None if item is masked else item for item in items]
    if isinstance(array[0], tuple) or not holds_containers(plain):
        return np.fromiter(plain, object, len(plain)), None
    return unwrap(items, name)[:2]


def _is_column(label: Any) -> bool:
    return isinstance(label, list) or bool(getattr(label, "shape", None))


def rank(labels: Array, mask: Mask | None = None) -> tuple[Array, Codes]:
    """The distinct labels, sorted, and each one's place among them. NaN and NaT are missing."""
    present = labels == labels if mask is None else (labels == labels) & ~mask
    codes = np.full(len(labels), MISSING, np.intp)
    keys, codes[present] = np.unique(labels[present], return_inverse=True)
    return keys, codes


def _is_hashed(array: Array) -> bool:
    """Hashing is several times faster than sorting objects or text."""
    return array.dtype.kind in "OSTU"


def _number(array: Array, mask: Mask | None, name: str) -> tuple[Array, Codes]:
    """The distinct labels, which are sorted unless they are hashed, and each one's place."""
    if not _is_hashed(array):
        return rank(array, mask)
    try:
        return _hash(array, mask)
    except TypeError:
        missing = np.fromiter(map(_is_missing, array), bool, len(array))
    try:
        missing = missing if mask is None else missing | mask
        return rank(np.where(missing, _NONE, array), missing)
    except TypeError as error:
        raise TypeError(f"{name} must hold labels that can be sorted: {error}") from error


def _hash(array: Array, mask: Mask | None) -> tuple[Array, Codes]:
    codes = np.empty(len(array), np.intp)
    numbers: dict[Any, int] = {}
    for block in blocks(len(array)):
        part = array[block] if mask is None else np.where(mask[block], _NONE, array[block])
        labels = part.tolist()
        seen = {
            label: MISSING if _is_missing(label) else numbers.setdefault(label, len(numbers))
            for label in dict.fromkeys(labels)
        }
        codes[block] = np.fromiter(map(seen.__getitem__, labels), np.intp, len(labels))
    keys = np.fromiter(numbers, object, len(numbers))
    return keys.astype(array.dtype, copy=False), codes


def _is_missing(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    return type(label) is not str and (is_missing(label) or bool(label != label))
