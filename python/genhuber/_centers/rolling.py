"""The robust center of a moving window."""

from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_windows
from .._input.arrays import Floats, as_array, as_count, float_type
from .._input.lanes import Scale, as_axes, as_scales
from .._losses.base import ResidualLoss
from .options import DEFAULT_LOSS, pack_options


def rolling_center(
    x: ArrayLike,
    window: int,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: SupportsIndex = -1,
    min_count: int | None = None,
    centered: bool = False,
    scale: Scale = "mad",
) -> Floats:
    """The `center` of the window at each position along `axis`, in the shape of `x`.

    NaN and masked samples are left out. The windows are those of pandas' ``rolling``.

    Parameters
    ----------
    window : int
        The number of positions in a window.
    min_count : int, optional
        A window with fewer samples gives NaN. The default is `window`.
    centered : bool
        Whether a window surrounds its position, rather than ending there.
    scale : "mad" or array_like
        Each window's own MAD, or positive numbers that broadcast to `x`.

    Examples
    --------
    >>> gh.rolling_center([1, 2, 3, 1000, 5], 3).round(2)
    array([ nan,  nan, 2.  , 3.55, 6.1 ])
    """
    options, values = pack_options(loss, "omit", "global"), as_array(x, "x")
    window = as_count(window, "window", least=1)
    min_count = window if min_count is None else as_count(min_count, "min_count", least=0)
    if not isinstance(axis, SupportsIndex):
        raise TypeError(f"axis must be an int, not {axis!r}")
    (along,) = as_axes(axis, values.ndim)
    scales = as_scales(scale, [values.shape])
    if scales is not None:
        scales = np.moveaxis(scales, along, -1)
    centers = np.empty(np.moveaxis(values, along, -1).shape, float_type(values))
    data = (values, (along,), None, scales)
    fit_windows(options, data, window, min_count, bool(centered), center=centers)
    return np.moveaxis(centers, -1, along)
