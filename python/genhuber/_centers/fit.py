"""Fits the lanes of an array in memory."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_lanes
from .._input.alerts import warn_of_shortfalls
from .._input.arrays import Array, float_type
from .._input.lanes import Axis, Scale, Shape, as_axes, as_scales, pack_data, reduced_shape
from .._input.samples import Samples
from .options import CENTER, Request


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
    shape, scales = reduced_shape(given, axes, keepdims), None
    if not isinstance(scale, str):
        scales = as_scales(scale, (shape, reduced_shape(given, axes, False)), x)
    found = fit_samples(request, x, axes, scales, weights, shape)
    if not shape:
        for name in found:
            found[name] = found[name][()]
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
    out = empty_results(request.wanted, shape, float_type(x.values))
    empty, without_scale = fit_lanes(request, pack_data(x, axes, weights, scales), out)
    if empty or without_scale:
        warn_of_shortfalls(empty * x.warns_if_empty, without_scale, "lane")
    return out if x.clock is None and "count" not in out else in_type_of(x, out)


def resolved(
    request: Request, x: Samples, axes: Shape, scales: Array | None, weights: ArrayLike | None
) -> Samples:
    """If these are ticks, makes their floats tell each one apart near the center of its lane."""
    if not x.is_rough:
        return x
    out = empty_results(CENTER, reduced_shape(x.values.shape, axes, True), x.values.dtype)
    fit_lanes(request, pack_data(x, axes, weights, scales), out)
    return x.recentered(out["center"])


def empty_results(wanted: tuple[str, ...], shape: Shape, dtype: np.dtype[Any]) -> dict[str, Array]:
    out = {}
    for name in wanted:
        out[name] = np.empty(shape, np.uintp if name == "count" else dtype)
    return out


def in_type_of(x: Samples, found: dict[str, Array]) -> dict[str, Array]:
    """Gives the fields of an estimate the types that go with the samples."""
    convert: dict[str, Any] = {"center": x.location, "count": _signed, "df": np.asarray}
    return {name: convert.get(name, x.spread)(each) for name, each in found.items()}


def _signed(count: Array) -> Array:
    """Rust counts without a sign, which would make ``count - 1`` wrap around."""
    return count.view(np.intp) if count.dtype == np.uintp else count.astype(np.intp)
