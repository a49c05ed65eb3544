"""The robust center of each group of rows."""

import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Floats, float_type, split_mask
from ._genhuber import fit_groups
from ._lanes import (
    DEFAULT_LOSS,
    NanPolicy,
    Scale,
    Search,
    as_scales,
    pack_data,
    pack_options,
    warn_of_empty,
)
from ._loss import ResidualLoss


def group_center(
    x: ArrayLike,
    labels: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "mad",
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "propagate",
    search: Search = "global",
) -> tuple[Array, Floats]:
    """The `center` of each group of rows. The keyword arguments are those of `center`.

    Parameters
    ----------
    x : array_like, shape (n,) or (n, k)
        The samples. Each column is centered on its own.
    labels : array_like, shape (n,)
        Each row's group, of any type that sorts. A row whose label is missing (None, NaN, NaT, NA
        or masked) is dropped.

    Returns
    -------
    keys : ndarray, shape (g,)
        The distinct labels, sorted.
    centers : ndarray, shape (g,) or (g, k)

    Examples
    --------
    >>> keys, centers = gh.group_center([5, 1, 3, 9], ["b", "a", "a", None])
    >>> print(keys, centers)
    ['a' 'b'] [2. 5.]
    """
    options, samples = pack_options(loss, nan_policy, search), split_mask(x, "x")
    values = samples.values
    if values.ndim not in (1, 2):
        raise ValueError(f"x must have shape (n,) or (n, k), not {values.shape}")
    # Scales for each group are matched to the keys that occur, so no others may be numbered.
    groups = _number(labels, len(values), only_present=np.ndim(scale) > 0 or not values.size)
    shape = (len(groups.keys), *values.shape[1:])
    scales = as_scales(scale, [shape])
    data = pack_data(samples, (0,), weights, None if scales is None else scales.T)
    centers, sizes = np.empty(shape[::-1], float_type(values)), np.ones(shape[0], np.uintp)
    empty = fit_groups(options, data, groups.codes, groups.first, [centers], sizes)
    warn_of_empty(empty, "group", stacklevel=2)
    present = sizes > 0
    return groups.keys[present], centers.T[present]


class _Groups(NamedTuple):
    """Row i has the key ``keys[codes[i] - first]``, or none if that is out of range."""

    keys: Array
    codes: Array
    first: int


def _number(labels: ArrayLike, rows: int, only_present: bool) -> _Groups:
    array = np.asarray(labels)
    if array.dtype.kind in "US" and not hasattr(labels, "dtype"):
        # NumPy would turn a NaN among strings into "nan", and 1 into "1".
        objects = np.asarray(labels, dtype=object)
        array = array if all(isinstance(item, str | bytes) for item in objects.flat) else objects
    if array.shape != (rows,):
        raise ValueError(f"labels must have shape ({rows},), not {array.shape}")
    masked = np.ma.getmask(labels) if isinstance(labels, np.ma.MaskedArray) else np.False_

    if array.dtype.kind in "iu" and rows and not only_present and not masked.any():
        # Integers that lie close together number themselves, which spares a sort.
        first, last = int(array.min()), int(array.max())
        if last - first < 2 * rows and last < sys.maxsize:
            keys = np.arange(first, last + 1).astype(array.dtype)
            return _Groups(keys, np.require(array, np.int64, ["C", "A"]), first)

    codes = np.full(rows, -1, np.int64)
    if array.dtype.kind in "OT":
        items = np.where(masked, None, array.astype(object, copy=False)).tolist()
        keys, codes[:] = _number_objects(items)
    else:
        kept = ~(masked | (array != array))
        keys, codes[kept] = np.unique(array[kept], return_inverse=True)
    return _Groups(keys, codes, 0)


def _number_objects(items: list[object]) -> tuple[Array, list[int]]:
    """By hashing, because sorting every row would compare Python objects n·log n times."""
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    try:
        distinct = [key for key in set(items) if not (key is None or key is missing or key != key)]
        distinct.sort()
    except TypeError as error:
        raise TypeError(f"labels must be of one type that sorts: {error}") from error
    code_of = {key: code for code, key in enumerate(distinct)}
    keys = np.fromiter(distinct, object, len(distinct))
    return keys, [code_of.get(item, -1) for item in items]
