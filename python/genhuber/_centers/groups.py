"""The robust center of each group of rows."""

import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_groups
from .._input.arrays import Array, Floats, float_type, split_mask
from .._input.codes import Labels, encode_in_order
from .._input.foreign import is_masked_array, to_numpy
from .._input.lanes import Scale, as_scales, pack_data, warn_of_empty
from .._losses.base import ResidualLoss
from .options import DEFAULT_LOSS, NanPolicy, Search, pack_options


def group_center(
    x: ArrayLike,
    labels: Labels,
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
    groups = _number(labels, only_present=np.ndim(scale) > 0 or not values.size)
    if len(groups.codes) != len(values):
        raise ValueError(f"labels must have shape ({len(values)},), not {groups.codes.shape}")
    shape = (len(groups.keys), *values.shape[1:])
    scales = as_scales(scale, [shape])
    data = pack_data(samples, (0,), weights, None if scales is None else scales.T)
    centers, sizes = np.empty(shape[::-1], float_type(values)), np.ones(shape[0], np.uintp)
    empty = fit_groups(options, data, groups.codes, groups.first, center=centers, sizes=sizes)
    warn_of_empty(empty, "group", stacklevel=2)
    present = sizes > 0
    return groups.keys[present], centers.T[present]


class _Groups(NamedTuple):
    """Row i has the key ``keys[codes[i] - first]``, or none if that is out of range."""

    keys: Array
    codes: Array
    first: int


def _number(labels: Labels, only_present: bool) -> _Groups:
    if hasattr(labels, "dtype") and not only_present:
        array = to_numpy(labels)
        if (
            array.dtype.kind in "iu"
            and array.ndim == 1
            and array.size
            and not is_masked_array(array)
        ):
            # Integers that lie close together number themselves, which spares a sort.
            first, last = int(array.min()), int(array.max())
            if last - first < 2 * array.size and last < sys.maxsize:
                keys = np.arange(first, last + 1).astype(array.dtype)
                return _Groups(keys, np.require(array, np.int64, ["C", "A"]), first)
    return _Groups(*encode_in_order(labels, "labels"), 0)
