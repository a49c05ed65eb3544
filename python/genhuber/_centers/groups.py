"""The robust center of each group of rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_groups
from .._input.alerts import warn_of_empty, warn_of_order
from .._input.arrays import Array, Floats, float_type
from .._input.codes import Groups, Labels, number_groups
from .._input.lanes import Scale, as_scales, pack_data
from .._input.samples import Samples, take_samples
from .._losses.base import ResidualLoss
from .options import DEFAULT_LOSS, NanPolicy, Options, Search, pack_options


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
        The samples, as in `center`. Each column is centered on its own.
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
    options, samples = pack_options(loss, nan_policy, search), take_samples(x, "x")
    values = samples.values
    if values.ndim not in (1, 2):
        raise ValueError(f"x must have shape (n,) or (n, k), not {values.shape}")
    # Scales for each group are matched to the keys that occur, so no others may be numbered.
    only_present = not isinstance(scale, str) and samples.take_spread(scale, "scale").ndim > 0
    groups = number_groups(labels, len(values), only_present=only_present or not values.size)
    warn_of_order(("x", "labels", "weights"), x, labels, weights)
    found = center_groups(options, samples, groups, scale, weights)
    warn_of_empty(found.empty, "group")
    return groups.keys[found.has_rows], found.centers[found.has_rows]


class GroupCenters(NamedTuple):
    """For each key, its centers and whether a row has it. So many centers had no samples left."""

    centers: Array
    has_rows: Array
    empty: int


def center_groups(
    options: Options, x: Samples, groups: Groups, scale: Scale, weights: ArrayLike | None
) -> GroupCenters:
    """The centers, in the type of `x`."""
    shape = (len(groups.keys), *x.values.shape[1:])
    scales = as_scales(scale, [shape], x)

    def fit(x: Samples) -> GroupCenters:
        data = pack_data(x, (0,), weights, None if scales is None else scales.T)
        centers, sizes = np.empty(shape[::-1], float_type(x.values)), np.empty(shape[0], np.uintp)
        # With no columns nothing is counted, and every key has rows.
        sizes.fill(1)
        empty = fit_groups(options, data, groups.codes, groups.first, center=centers, sizes=sizes)
        return GroupCenters(centers.T, sizes.astype(bool), empty)

    if x.is_rough and len(groups.keys):
        x = x.recentered(fit(x).centers, groups.to_rows)
    found = fit(x)
    return found if x.clock is None else found._replace(centers=x.location(found.centers))
