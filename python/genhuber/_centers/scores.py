"""Robust z-scores."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import score_lanes
from .._input.alerts import warn_of_empty, warn_of_order
from .._input.arrays import Array, Floats, float_type
from .._input.codes import Groups, Labels
from .._input.foreign import is_instance
from .._input.lanes import (
    Axis,
    Scale,
    Shape,
    as_axes,
    as_min_scale,
    as_scales,
    from_lanes,
    pack_data,
    reduced_shape,
)
from .._input.samples import Samples, take_samples
from .._input.windows import Span
from .._losses.base import ResidualLoss
from .fit import CENTER, Request, resolved
from .groups import as_group_scales, resolved_by_group, take_groups
from .options import DEFAULT_LOSS, NanPolicy, Search, pack_options, refuse_axis_as_loss


def zscore(
    x: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    by: Labels | None = None,
    scale: Scale = "mad",
    min_scale: Span = 0.0,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "propagate",
    search: Search = "global",
) -> Floats:
    """Each sample's robust z-score, (x − center)/max(s, `min_scale`), in the shape of `x`.

    It is NaN for a sample that is left out. Where the MAD and `min_scale` are both 0, s is
    √(π/2) × the mean distance from the median, and a constant lane gives zeros.

    Parameters
    ----------
    x, loss, axis, scale, weights, nan_policy, search
        As in `center`. A Dask array gives a lazy one, with each lane in one chunk, unless there is
        a `by`.
    by : array_like, shape (n,), optional
        Each row's group, as in `group_center`. A row is then scored within its group.
    min_scale : float, quantity or duration
        A floor for s.

    Examples
    --------
    >>> gh.zscore([1, 2, 3, 4, 100]).round(1)
    array([-1.4, -0.8, -0.1,  0.6, 65.3])
    >>> gh.zscore([1, 3, 10, 30], by=["a", "a", "b", "b"]).round(2)
    array([-0.67,  0.67, -0.67,  0.67])
    """
    refuse_axis_as_loss(loss)
    request = Request(loss, nan_policy, search, CENTER)
    warn_of_order(("x", "by", "weights", "scale"), x, by, weights, scale)
    if by is None and is_instance(x, "dask.array", "Array"):
        from .dask import map_lanes

        score = functools.partial(_score_lanes, request, min_scale)
        lazy: Any = map_lanes(score, x, axis, scale, weights)
        return lazy  # type: ignore[no-any-return]
    samples = take_samples(x, "x")
    shape = samples.values.shape
    axes = as_axes(axis, len(shape))
    if by is None:
        shapes = [reduced_shape(shape, axes, keepdims) for keepdims in (True, False)]
        scales = as_scales(scale, shapes, samples)
        return _score_lanes(request, min_scale, samples, axes, scales, weights)
    if axis is not None and axes != (0,):
        raise ValueError(f"by groups the rows, so axis must be None or 0, not {axis}")
    groups = take_groups(samples, by, scale, "by")
    scores, empty = score_groups(request, min_scale, samples, groups, scale, weights)
    warn_of_empty(empty, "group")
    return scores


def _score_lanes(
    request: Request,
    min_scale: Span,
    x: Samples,
    axes: Shape,
    scales: Array | None,
    weights: ArrayLike | None,
) -> Array:
    x = resolved(request, x, axes, scales, weights)
    scores, empty = _score(request, min_scale, x, axes, scales, weights, None)
    warn_of_empty(empty, "lane")
    return scores


def score_groups(
    request: Request,
    min_scale: Span,
    x: Samples,
    groups: Groups,
    scale: Scale,
    weights: ArrayLike | None,
) -> tuple[Array, int]:
    """The scores, and how many groups had no samples left."""
    scales = as_group_scales(scale, x, groups)
    x = resolved_by_group(request, x, groups, scales, weights)
    return _score(request, min_scale, x, (0,), scales, weights, groups)


def _score(
    request: Request,
    min_scale: Span,
    x: Samples,
    axes: Shape,
    scales: Array | None,
    weights: ArrayLike | None,
    groups: Groups | None,
) -> tuple[Array, int]:
    shape, scores = x.values.shape, np.empty(x.values.size, float_type(x.values))
    numbered = None if groups is None else (groups.codes, groups.first, len(groups.keys))
    options, data = pack_options(*request[:3]), pack_data(x, axes, weights, scales)
    empty, within = score_lanes(options, data, numbered, as_min_scale(min_scale, x), scores)
    return from_lanes(scores, shape, within), empty
