"""The robust center of each group of rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._genhuber import fit_groups, fit_runs
from .._input.alerts import warn_of_empty, warn_of_order
from .._input.arrays import Array, Floats, float_type
from .._input.codes import Groups, Labels, number_groups
from .._input.lanes import Scale, as_scales, pack_data
from .._input.samples import Samples, take_samples
from .._losses.base import ResidualLoss
from .fit import CENTER, ESTIMATE, Request, empty_results, in_type_of
from .options import DEFAULT_LOSS, NanPolicy, Search, WeightKind, pack_options
from .results import Estimate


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
    keys, found = _fit(Request(loss, nan_policy, search, CENTER), x, labels, scale, weights)
    return keys, found["center"]


def group_estimate(
    x: ArrayLike,
    labels: Labels,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "mad",
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "counts",
    nan_policy: NanPolicy = "propagate",
    search: Search = "global",
) -> tuple[Array, Estimate[Floats, NDArray[np.intp]]]:
    """As `group_center`, with each group's `estimate` in place of its center.

    Examples
    --------
    >>> keys, found = gh.group_estimate([5, 1, 3, 9, 7], list("baabb"), gh.Squared())
    >>> print(keys, found.center, found.stderr.round(2), found.count)
    ['a' 'b'] [2. 7.] [1.   1.15] [2 3]
    """
    request = Request(loss, nan_policy, search, ESTIMATE, str(weight_kind))
    keys, found = _fit(request, x, labels, scale, weights)
    return keys, Estimate(**found)


def _fit(
    request: Request, x: ArrayLike, labels: Labels, scale: Scale, weights: ArrayLike | None
) -> tuple[Array, dict[str, Array]]:
    samples = take_samples(x, "x")
    groups = take_groups(samples, labels, scale, "labels")
    warn_of_order(("x", "labels", "weights"), x, labels, weights)
    found, has_rows, empty = fit_each_group(request, samples, groups, scale, weights)
    warn_of_empty(empty, "group")
    return groups.keys[has_rows], {name: each[has_rows] for name, each in found.items()}


def take_groups(x: Samples, labels: Labels, scale: Scale, name: str) -> Groups:
    if x.values.ndim not in (1, 2):
        raise ValueError(f"x must have shape (n,) or (n, k), not {x.values.shape}")
    # Scales for each group are matched to the keys that occur, so no others may be numbered.
    has_scales = not isinstance(scale, str) and x.take_spread(scale, "scale").ndim > 0
    return number_groups(labels, len(x.values), name, only_present=has_scales or not x.values.size)


class GroupFits(NamedTuple):
    """For each key, its results and whether a row has it. So many fits had no samples left."""

    found: dict[str, Array]
    has_rows: Array
    empty: int


def fit_each_group(
    request: Request, x: Samples, groups: Groups, scale: Scale, weights: ArrayLike | None
) -> GroupFits:
    """The results that are wanted, in the type of `x`."""
    scales = as_group_scales(scale, x, groups)
    x = resolved_by_group(request, x, groups, scales, weights)
    fits = _fit_numbers(request, x, groups, scales, weights)
    return fits._replace(found=in_type_of(x, fits.found))


def fit_each_run(
    request: Request, x: Samples, sizes: Array, scale: Scale, weights: ArrayLike | None
) -> dict[str, Array]:
    """As `fit_each_group`, for one column whose groups have the next of `sizes` rows each."""
    if x.is_rough or sizes.max(initial=0) >= 2**32:
        return fit_each_group(request, x, groups_of_runs(sizes), scale, weights).found
    data = pack_data(x, (0,), weights, as_scales(scale, [sizes.shape], x))
    out = empty_results(request.wanted, sizes.shape, float_type(x.values))
    fit_runs(pack_options(*request[:3]), data, sizes.astype(np.uint32), **out)
    return in_type_of(x, out)


def groups_of_runs(sizes: Array) -> Groups:
    keys = np.arange(len(sizes), dtype=np.int64)
    return Groups(keys, np.repeat(keys, sizes), 0)


def as_group_scales(scale: Scale, x: Samples, groups: Groups) -> Array | None:
    """`None` for the MAD, or else a run of groups for each column."""
    scales = as_scales(scale, [(len(groups.keys), *x.values.shape[1:])], x)
    return None if scales is None else scales.T


def resolved_by_group(
    request: Request, x: Samples, groups: Groups, scales: Array | None, weights: ArrayLike | None
) -> Samples:
    """As `resolved`, for groups."""
    if not (x.is_rough and len(groups.keys)):
        return x
    rough = _fit_numbers(request._replace(wanted=CENTER), x, groups, scales, weights)
    return x.recentered(rough.found["center"], groups.to_rows)


def _fit_numbers(
    request: Request, x: Samples, groups: Groups, scales: Array | None, weights: ArrayLike | None
) -> GroupFits:
    options, data = pack_options(*request[:3]), pack_data(x, (0,), weights, scales)
    count = len(groups.keys)
    out = empty_results(request.wanted, (*x.values.shape[1:], count), float_type(x.values))
    # With no columns nothing is counted, and every key has rows.
    sizes = np.ones(count, np.uintp)
    empty = fit_groups(options, data, groups.codes, groups.first, sizes, request.weight_kind, **out)
    return GroupFits({name: each.T for name, each in out.items()}, sizes.astype(bool), empty)
