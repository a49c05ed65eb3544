"""Warnings about inputs that give a result, though perhaps not the one that was meant."""

import itertools
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

from .foreign import is_instance

_UNLABELLED = frozenset([np.ndarray, type(None), str, float, int, list])


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the line that called this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("genhuber."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_empty(count: int, what: str) -> None:
    if count:
        warn(f"{count} {what}(s) had no samples left, and gave NaN", RuntimeWarning)


class _Labels(NamedTuple):
    """An argument's xarray dimensions if it has any, and each axis's pandas index or None."""

    dims: tuple[Any, ...]
    indexes: list[Any]


def warn_of_order(names: tuple[str, ...], *arguments: Any) -> None:
    """Warns if two arguments have the same labels in another order, since they pair by position."""
    for argument in arguments[1:]:
        if type(argument) not in _UNLABELLED:
            return _compare_labels(names, arguments)


def _compare_labels(names: tuple[str, ...], arguments: tuple[Any, ...]) -> None:
    pairs = zip(names, map(_labels, arguments), strict=True)
    labelled = [(name, labels) for name, labels in pairs if labels]
    for (name, labels), (other_name, other) in itertools.combinations(labelled, 2):
        if what := _reordered(labels, other):
            return warn(
                f"{name} and {other_name} have the same {what} in another order, but pair up by "
                "position. Align them first, or pass plain arrays to keep this order.",
                UserWarning,
            )


def _labels(value: Any) -> _Labels | None:
    if is_instance(value, "pandas", "Series") or is_instance(value, "pandas", "DataFrame"):
        return _Labels((), value.axes)
    if is_instance(value, "xarray", "DataArray"):
        return _Labels(value.dims, [value.indexes.get(dim) for dim in value.dims])
    return None


def _reordered(ours: _Labels, theirs: _Labels) -> str | None:
    """What the two have in another order, if anything."""
    if ours.dims and theirs.dims:
        shared = [dim for dim in ours.dims if dim in theirs.dims]
        if shared != [dim for dim in theirs.dims if dim in shared]:
            return "dimensions"
        pairs = [[each.indexes[each.dims.index(dim)] for each in (ours, theirs)] for dim in shared]
        return "coordinates" if any(_is_shuffled(*pair) for pair in pairs) else None
    few, many = sorted((ours.indexes, theirs.indexes), key=len)
    if len(few) < len(many):
        # A Series goes with whichever axis has its labels.
        unmatched = [index for index in few if not any(_is_same(index, each) for each in many)]
        found = any(_is_shuffled(index, each) for index in unmatched for each in many)
    else:
        is_transposed = all(map(_is_same, few, many[::-1])) and not all(map(_is_same, few, many))
        found = is_transposed or any(map(_is_shuffled, few, many))
    return "labels" if found else None


def _is_same(index: Any, other: Any) -> bool:
    return index is not None and other is not None and index.equals(other)


def _is_shuffled(index: Any, other: Any) -> bool:
    if index is None or other is None or index.equals(other):
        return False
    is_alike = (len(index), index.nlevels) == (len(other), other.nlevels)
    return bool(is_alike and index.isin(other).all() and other.isin(index).all())
