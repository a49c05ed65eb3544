"""Robust z-scores."""

from __future__ import annotations

import functools
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import score_lanes
from .._input.alerts import warn_of_shortfalls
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
from .fit import resolved
from .groups import as_group_scales, resolved_by_group, take_groups
from .labelled import labelled
from .options import (
    CENTER,
    DEFAULT_LOSS,
    NanPolicy,
    Request,
    Search,
    WeightKind,
    refuse_weights,
    request_for,
)
from .signatures import Bare, Scoring


@overload
def zscore(x: Bare, loss: ResidualLoss = ..., **options: Unpack[Scoring]) -> Floats: ...
@overload
def zscore(x: ArrayLike, loss: ResidualLoss = ..., **options: Unpack[Scoring]) -> Any: ...
@labelled("scores", "score")
def zscore(
    x: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    by: Labels | None = None,
    scale: Scale = "auto",
    min_scale: Span = 0.0,
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    nan_policy: NanPolicy = "omit",
    search: Search = "global",
) -> Any:
    """Each sample's robust z-score, (x − center)/max(s, `min_scale`), with the labels of `x`.

    It is NaN for a sample that is left out, as NaN is by default. Where s and `min_scale` are both
    0, s is √(π/2) × the share of the finite samples that are off the median × the low median of
    their distances, and a constant lane gives zeros.

    Parameters
    ----------
    x, loss, axis, scale, weights, weight_kind, nan_policy, search
        As in `center`. A Dask array gives a lazy one, unless there is a `by`.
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
    request = request_for(CENTER, loss, scale, nan_policy, search, weight_kind)
    refuse_weights(request, weights)
    if by is None and is_instance(x, "dask.array", "Array"):
        from .dask import score_lazily

        score = functools.partial(_score_lanes, request, min_scale)
        return score_lazily(score, request, x, axis, scale, weights, min_scale)
    samples = take_samples(x, "x")
    shape = samples.values.shape
    axes = as_axes(axis, len(shape))
    if by is None:
        shapes = [reduced_shape(shape, axes, keepdims) for keepdims in (True, False)]
        return _score_lanes(
            request, min_scale, samples, axes, as_scales(scale, shapes, samples), weights
        )
    if axis is not None and axes != (0,):
        raise ValueError(f"by groups the rows, so axis must be None or 0, not {axis}")
    return score_groups(
        request, min_scale, samples, take_groups(samples, by, scale, "by"), scale, weights
    )


def _score_lanes(
    request: Request,
    min_scale: Span,
    x: Samples,
    axes: Shape,
    scales: Array | None,
    weights: ArrayLike | None,
) -> Array:
    x = resolved(request, x, axes, scales, weights)
    return _score(request, min_scale, x, axes, scales, weights, None)


def score_groups(
    request: Request,
    min_scale: Span,
    x: Samples,
    groups: Groups,
    scale: Scale,
    weights: ArrayLike | None,
) -> Array:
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
) -> Array:
    scores, data = (
        np.empty(x.values.size, float_type(x.values)),
        pack_data(x, axes, weights, scales),
    )
    labels = None if groups is None else groups.packed
    (empty, _), within = score_lanes(request, data, labels, as_min_scale(min_scale, x), scores)
    warn_of_shortfalls(empty * x.warns_if_empty, 0, "lane" if groups is None else "group")
    return from_lanes(scores, x.values.shape, within)
