"""The difference between two centers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_differences
from .._input.alerts import warn_of_shortfalls
from .._input.arrays import DOUBLE, float_type
from .._input.lanes import Axis, Scale, as_axes, as_scales, pack_data, reduced_shape
from .._input.samples import take_both
from .._losses.base import ResidualLoss
from .fit import empty_results, resolved
from .labelled import labelled
from .options import DEFAULT_LOSS, NanPolicy, WeightKind, refuse_weights, request_for
from .results import Difference, p_values


@labelled("reduces")
def difference(
    x: ArrayLike,
    y: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: Axis = None,
    scale: Scale = "auto",
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    nan_policy: NanPolicy = "propagate",
) -> Difference[Any]:
    """The `center` of `x` less that of `y`, for independent samples, with Welch's test of it.

    With `Squared` it is Welch's t-test. The other arguments are those of `center`.

    Parameters
    ----------
    x, y : array_like
        Their lanes may differ in length, and their other axes must agree.
    scale : str or array_like
        Each has its own, but "adaptive" finds one for both. That suits data such as revenue, which
        is mostly 0 with a heavy tail, and whose mean is what matters.

    Examples
    --------
    >>> found = gh.difference([5.1, 4.9, 5.3, 5.0, 5.2, 90], [4.1, 3.8, 4.0, 4.3, 3.9])
    >>> print(f"{found.difference:.2f} ± {found.stderr:.2f}, p = {found.pvalue:.0e}")
    1.16 ± 0.15, p = 4e-05
    """
    request = request_for(
        ("center", "stderr", "df"), loss, scale, nan_policy, "global", weight_kind
    )
    arms, weights = take_both(x, y), (x_weights, y_weights)
    axes = [as_axes(axis, arm.values.ndim) for arm in arms]
    shape, other = (
        reduced_shape(arm.values.shape, its, False) for arm, its in zip(arms, axes, strict=True)
    )
    if shape != other:
        raise ValueError(f"x and y must have the same shape beside axis, not {shape} and {other}")
    scales = as_scales(scale, [shape], arms[0])
    if arms[0].is_rough:
        first = resolved(request, arms[0], axes[0], scales, x_weights)
        arms = first, arms[1].counted_like(first)
    data = []
    for name, arm, its_axes, its_weights in zip("xy", arms, axes, weights, strict=True):
        refuse_weights(request, its_weights)
        data.append(pack_data(arm, its_axes, its_weights, scales, f"{name}_weights"))
    out = empty_results(request.wanted, shape, DOUBLE)
    empty, without_scale = fit_differences(request, data[0], data[1], out)
    warn_of_shortfalls(empty * arms[0].warns_if_empty, without_scale, "lane")
    dtype = np.promote_types(*(float_type(arm.values) for arm in arms))
    gap, stderr, df = out.values()
    fields = (
        arms[0].spread(gap.astype(dtype)),
        arms[0].spread(stderr.astype(dtype)),
        df.astype(dtype),
    )
    return Difference(*(each[()] for each in (*fields, p_values(gap, stderr, df).astype(dtype))))
