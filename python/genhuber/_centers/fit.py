"""Fits the lanes of an array in memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_lanes
from .._input.alerts import warn_of_empty
from .._input.arrays import Array, float_type
from .._input.lanes import Axis, Scale, Shape, as_axes, as_scales, pack_data, reduced_shape
from .._input.samples import Samples
from .._losses.base import ResidualLoss
from .options import pack_options

# The results that a call wants.
CENTER = ("center",)
SCALE = ("scale",)
CENTER_AND_SCALE = ("center", "scale")
ESTIMATE = ("center", "scale", "stderr", "count")


class Request(NamedTuple):
    """What to find out about each lane."""

    loss: ResidualLoss
    nan_policy: str
    search: str
    wanted: tuple[str, ...]
    weight_kind: str = "counts"


def fit_array(
    request: Request,
    x: Samples,
    axis: Axis,
    scale: Scale,
    weights: ArrayLike | None,
    keepdims: bool,
) -> dict[str, Any]:
    """The results that are wanted, by name."""
    given = x.values.shape
    axes = as_axes(axis, len(given))
    shape = reduced_shape(given, axes, keepdims)
    shapes = (shape, reduced_shape(given, axes, False)) if keepdims else (shape,)
    found = fit_samples(request, x, axes, as_scales(scale, shapes, x), weights, shape)
    if not shape:
        for name, result in found.items():
            found[name] = result[()]
    return found


def fit_samples(
    request: Request,
    x: Samples,
    axes: Shape,
    scales: Array | None,
    weights: ArrayLike | None,
    shape: Shape,
) -> dict[str, Array]:
    """As `fit_array`, once the axes, the scales and the `shape` of the results are settled."""
    if x.clock is not None:
        x = resolved(request, x, axes, scales, weights)
    found, empty = fit_numbers(request, x, axes, scales, weights, shape)
    if empty:
        warn_of_empty(empty, "lane")
    return found if x.clock is None and "count" not in found else in_type_of(x, found)


def resolved(
    request: Request, x: Samples, axes: Shape, scales: Array | None, weights: ArrayLike | None
) -> Samples:
    """If these are times, makes their floats tell each tick apart near the center of its lane."""
    if not x.is_rough:
        return x
    kept = reduced_shape(x.values.shape, axes, True)
    rough, _ = fit_numbers(request._replace(wanted=CENTER), x, axes, scales, weights, kept)
    return x.recentered(rough["center"])


def fit_numbers(
    request: Request,
    x: Samples,
    axes: Shape,
    scales: Array | None,
    weights: ArrayLike | None,
    shape: Shape,
) -> tuple[dict[str, Array], int]:
    """The results as bare numbers of this `shape`, and how many lanes had nothing left."""
    loss, nan_policy, search, wanted, weight_kind = request
    out = empty_results(wanted, shape, float_type(x.values))
    options = pack_options(loss, nan_policy, search)
    return out, fit_lanes(options, pack_data(x, axes, weights, scales), weight_kind, **out)


def empty_results(wanted: tuple[str, ...], shape: Shape, dtype: np.dtype[Any]) -> dict[str, Array]:
    out = {}
    for name in wanted:
        out[name] = np.empty(shape, np.uintp if name == "count" else dtype)
    return out


def in_type_of(x: Samples, found: dict[str, Array]) -> dict[str, Array]:
    """Gives the fields of an estimate the types that go with the samples."""
    convert = {"center": x.location, "scale": x.spread, "stderr": x.spread, "count": _signed}
    return {name: convert[name](each) for name, each in found.items()}


def _signed(count: Array) -> Array:
    """Rust counts without a sign, which would make ``count - 1`` wrap around."""
    return count.view(np.intp) if count.dtype == np.uintp else count
