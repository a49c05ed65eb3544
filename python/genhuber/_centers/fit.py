"""Fits the lanes of an array in memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_lanes
from .._input.arrays import Intake, float_type
from .._input.lanes import Axis, Scale, as_axes, as_scales, pack_data, reduced_shape, warn_of_empty
from .._losses.base import ResidualLoss
from .options import pack_options

# Which of the center, the scale, the standard error and the count a call wants.
CENTER = (True, False, False, False)
SCALE = (False, True, False, False)
ESTIMATE = (True, True, True, True)


class Request(NamedTuple):
    """What to find out about each lane."""

    loss: ResidualLoss
    nan_policy: str
    search: str
    wanted: tuple[bool, bool, bool, bool]


def fit_array(
    request: Request, x: Intake, axis: Axis, scale: Scale, weights: ArrayLike | None, keepdims: bool
) -> list[Any]:
    """One result for each field that is wanted."""
    loss, nan_policy, search, wanted = request
    options, values = pack_options(loss, nan_policy, search), x.values
    axes = as_axes(axis, values.ndim)
    shape = reduced_shape(values.shape, axes, keepdims)
    shapes = (shape, reduced_shape(values.shape, axes, False)) if keepdims else (shape,)
    data = pack_data(x, axes, weights, as_scales(scale, shapes))
    dtype = float_type(values)
    floats = [np.empty(shape, dtype) if is_wanted else None for is_wanted in wanted[:3]]
    counts = np.empty(shape, np.intp) if wanted[3] else None
    empty = fit_lanes(options, data, floats, None if counts is None else counts.view(np.uintp))
    warn_of_empty(empty, "lane", stacklevel=4)
    return [result if shape else result[()] for result in (*floats, counts) if result is not None]
