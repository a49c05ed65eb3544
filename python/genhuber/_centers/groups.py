"""The robust center of each group of rows."""

from __future__ import annotations

from typing import Any, NamedTuple, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_groups, fit_runs
from .._input.alerts import warn_of_shortfalls
from .._input.alignment import Labels as AxisLabels
from .._input.alignment import labels_of, require_same_labels
from .._input.arrays import Array, Floats, float_type
from .._input.codes import Groups, Labels, number_groups
from .._input.lanes import Scale, as_scales, pack_data
from .._input.samples import Samples, take_samples
from .._losses.base import ResidualLoss
from .fit import empty_results, in_type_of
from .labelled import labelled
from .options import (
    CENTER,
    DEFAULT_LOSS,
    ESTIMATE,
    NanPolicy,
    Request,
    Search,
    WeightKind,
    refuse_weights,
    request_for,
)
from .results import Estimate
from .signatures import Bare, Counts, Fitting


@overload
def group_center(
    x: Bare, labels: Labels, loss: ResidualLoss = ..., **options: Unpack[Fitting]
) -> tuple[Array, Floats]: ...
@overload
def group_center(
    x: ArrayLike, labels: Labels, loss: ResidualLoss = ..., **options: Unpack[Fitting]
) -> tuple[Array, Any]: ...
@labelled("groups")
def group_center(
    x: ArrayLike,
    labels: Labels,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    nan_policy: NanPolicy = "propagate",
    search: Search = "global",
) -> tuple[Array, Any]:
    """The `center` of each group of rows. The keyword arguments are those of `center`.

    It holds one sorted copy of a column at a time.

    Parameters
    ----------
    x : array_like, shape (n,) or (n, k)
        The samples, as in `center`. Each column is centered on its own.
    labels : array_like, shape (n,)
        Each row's group, of any one type that sorts. Integers that lie close together are the
        fastest. A row whose label is or holds a missing value (None, NaN, NaT, NA or masked) is
        dropped.

    Returns
    -------
    keys : ndarray, shape (g,)
        The distinct labels, sorted.
    centers : shape (g,) or (g, k)
        An array, or for a data frame a frame of its kind with a row for each key.

    Examples
    --------
    >>> keys, centers = gh.group_center([5, 1, 3, 9], ["b", "a", "a", None])
    >>> print(keys, centers)
    ['a' 'b'] [2. 5.]
    """
    request = request_for(CENTER, loss, scale, nan_policy, search, weight_kind)
    keys, found = _fit(request, x, labels, scale, weights)
    return keys, found["center"]


@overload
def group_estimate(
    x: Bare, labels: Labels, loss: ResidualLoss = ..., **options: Unpack[Fitting]
) -> tuple[Array, Estimate[Floats, Counts]]: ...
@overload
def group_estimate(
    x: ArrayLike, labels: Labels, loss: ResidualLoss = ..., **options: Unpack[Fitting]
) -> tuple[Array, Estimate[Any, Any]]: ...
@labelled("groups")
def group_estimate(
    x: ArrayLike,
    labels: Labels,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    nan_policy: NanPolicy = "propagate",
    search: Search = "global",
) -> tuple[Array, Estimate[Any, Any]]:
    """As `group_center`, with each group's `estimate` in place of its center.

    Examples
    --------
    >>> keys, found = gh.group_estimate([5, 1, 3, 9, 7], list("baabb"), gh.Squared())
    >>> print(keys, found.center, found.stderr.round(2), found.count)
    ['a' 'b'] [2. 7.] [1.   1.15] [2 3]
    """
    request = request_for(ESTIMATE, loss, scale, nan_policy, search, weight_kind)
    keys, found = _fit(request, x, labels, scale, weights)
    return keys, Estimate(**found)


def _fit(
    request: Request, x: ArrayLike, labels: Labels, scale: Scale, weights: ArrayLike | None
) -> tuple[Array, dict[str, Array]]:
    samples = take_samples(x, "x")
    groups = take_groups(samples, labels, scale, "labels")
    found, has_rows, (empty, without_scale) = fit_each_group(
        request, samples, groups, scale, weights
    )
    warn_of_shortfalls(empty * samples.warns_if_empty, without_scale, "group")
    return groups.keys[has_rows], {name: each[has_rows] for name, each in found.items()}


def take_groups(x: Samples, labels: Labels, scale: Scale, name: str) -> Groups:
    if x.values.ndim not in (1, 2):
        raise ValueError(f"x must have shape (n,) or (n, k), not {x.values.shape}")
    # Scales for each group are matched to the keys that occur, so no others may be numbered.
    has_scales = not isinstance(scale, str) and x.take_spread(scale, "scale").ndim > 0
    groups = number_groups(
        labels, len(x.values), name, only_present=has_scales or not x.values.size
    )
    if len(its := labels_of(scale)) == x.values.ndim:
        keys = [AxisLabels(None, list(groups.keys))]
        require_same_labels({"scale": ([0], its), "the sorted keys": ([0], keys)})
    return groups


class GroupFits(NamedTuple):
    """For each key, its results and whether a row has it. Then what Rust fell short of."""

    found: dict[str, Array]
    has_rows: Array
    shortfalls: tuple[int, int]


def fit_each_group(
    request: Request, x: Samples, groups: Groups, scale: Scale, weights: ArrayLike | None
) -> GroupFits:
    """The results that are wanted, in the type of `x`."""
    refuse_weights(request, weights)
    scales = as_group_scales(scale, x, groups)
    x = resolved_by_group(request, x, groups, scales, weights)
    fits = _fit_numbers(request, x, groups, scales, weights)
    return fits._replace(found=in_type_of(x, fits.found))


def fit_each_run(
    request: Request, x: Samples, sizes: Array, scale: Scale, weights: ArrayLike | None
) -> GroupFits:
    """As `fit_each_group`, for one column whose groups have the next of `sizes` rows each."""
    if x.is_rough or sizes.max(initial=0) >= 2**32:
        return fit_each_group(request, x, groups_of_runs(sizes), scale, weights)
    refuse_weights(request, weights)
    data = pack_data(x, (0,), weights, as_scales(scale, [sizes.shape], x))
    out = empty_results(request.wanted, sizes.shape, float_type(x.values))
    shortfalls = fit_runs(request, data, sizes.astype(np.uint32), out)
    return GroupFits(in_type_of(x, out), sizes > 0, shortfalls)


def groups_of_runs(sizes: Array) -> Groups:
    keys = np.arange(len(sizes), dtype=np.int64)
    return Groups(keys, np.repeat(keys, sizes), 0)


def as_group_scales(scale: Scale, x: Samples, groups: Groups) -> Array | None:
    """`None` for a scale by name, or else a run of groups for each column."""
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
    count = len(groups.keys)
    out = empty_results(request.wanted, (*x.values.shape[1:], count), float_type(x.values))
    # With no columns nothing is counted, and every key has rows.
    sizes = np.ones(count, np.uintp)
    shortfalls = fit_groups(request, pack_data(x, (0,), weights, scales), groups.packed, sizes, out)
    return GroupFits({name: each.T for name, each in out.items()}, sizes.astype(bool), shortfalls)
