"""Fits the lanes of an array in memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_lanes
from .._input.arrays import Intake, float_type
from .._input.lanes import Axis, Scale, as_axes, as_scales, pack_data, reduced_shape, warn_of_empty
from .._losses.base import ResidualLoss
from .options import pack_options

# The results that a call wants.
CENTER = ("center",)
SCALE = ("scale",)
ESTIMATE = ("center", "scale", "stderr", "count")


class Request(NamedTuple):
    """What to find out about each lane."""

    loss: ResidualLoss
    nan_policy: str
    search: str
    wanted: tuple[str, ...]


def fit_array(
    request: Request, x: Intake, axis: Axis, scale: Scale, weights: ArrayLike | None, keepdims: bool
) -> dict[str, Any]:
    """The results that are wanted, by name."""
    loss, nan_policy, search, wanted = request
    options, values = pack_options(loss, nan_policy, search), x.values
    axes = as_axes(axis, values.ndim)
    shape = reduced_shape(values.shape, axes, keepdims)
    shapes = (shape, reduced_shape(values.shape, axes, False)) if keepdims else (shape,)
    data = pack_data(x, axes, weights, as_scales(scale, shapes))
    dtype = float_type(values)
    out = {name: np.empty(shape, np.uintp if name == "count" else dtype) for name in wanted}
    warn_of_empty(fit_lanes(options, data, **out), "lane", stacklevel=4)
    if "count" in out:
        out["count"] = out["count"].view(np.intp)
    return out if shape else {name: result[()] for name, result in out.items()}
