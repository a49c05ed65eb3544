"""Arguments pair up by position, so those that have labels must agree in them."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .foreign import is_data_frame, is_instance

UNLABELLED = frozenset([np.ndarray, type(None), str, float, int, list])


class Labels(NamedTuple):
    """An axis's xarray dimension and its index, where it has them."""

    dim: Any
    index: Any


def labels_of(value: Any) -> list[Labels]:
    """One entry for each axis, or none."""
    if type(value) in UNLABELLED:
        return []
    if is_instance(value, "pandas", "Series") or is_instance(value, "pandas", "DataFrame"):
        return [Labels(None, index) for index in value.axes]
    if is_instance(value, "xarray", "DataArray"):
        return [Labels(dim, value.indexes.get(dim)) for dim in value.dims]
    if is_data_frame(value):
        names = getattr(value, "column_names", value.columns)
        return [Labels(None, None), Labels(None, list(names))]
    return []


def require_same_labels(
    arguments: Mapping[str, tuple[Sequence[int], list[Labels]]], *, allows_unrelated: bool = False
) -> None:
    """Each argument comes with the axes that its own pair up with."""
    for (name, ours), (other_name, theirs) in itertools.combinations(arguments.items(), 2):
        by_axis = dict(zip(*ours, strict=False))
        for axis, other in zip(*theirs, strict=False):
            if axis in by_axis and (what := _mismatch(by_axis[axis], other, allows_unrelated)):
                raise ValueError(
                    f"{name} and {other_name} pair up by position, but their {what} differ. Align "
                    "them, as with .reindex or .transpose, or drop the labels with .to_numpy()"
                )


def require_same_order(names: tuple[str, ...], *arguments: Any) -> None:
    """For the operands of a loss. Predictions may well have an index of their own."""
    for argument in arguments[1:]:
        if type(argument) not in UNLABELLED:
            labels = zip(names, map(labels_of, arguments), strict=True)
            paired = {name: (range(len(each)), each) for name, each in labels}
            return require_same_labels(paired, allows_unrelated=True)


def _mismatch(ours: Labels, theirs: Labels, allows_unrelated: bool) -> str | None:
    if None not in (ours.dim, theirs.dim) and ours.dim != theirs.dim:
        return "dimensions"
    first, second = sorted((ours.index, theirs.index), key=lambda index: isinstance(index, list))
    # One of another length broadcasts, or is refused for its shape.
    if first is None or second is None or len(first) != len(second):
        return None
    if first.equals(second) if hasattr(second, "equals") else list(first) == second:
        return None
    return None if allows_unrelated and set(first) != set(second) else "labels"
