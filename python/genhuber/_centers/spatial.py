"""Centers of points in d dimensions that turn with the points."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_points
from .._input.alerts import warn_of_shortfalls
from .._input.alignment import labels_of, require_same_labels
from .._input.arrays import Floats, float_type
from .._input.operands import row_weights
from .._input.samples import take_real_samples
from .._losses.base import ResidualLoss
from .options import CENTER, DEFAULT_LOSS, NanPolicy, Request, request_for


def spatial_center(
    X: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Literal["mad"] | float = "mad",
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "propagate",
) -> Floats:
    """The point c that minimizes Σ wₙ·ρ(‖c − xₙ‖/s), where the xₙ are the rows of `X`.

    It follows any rotation or translation of the rows, and `Absolute()` gives their geometric
    median. A minimum on a row is that row exactly, and a flat one gives its midpoint. Points
    close to one line make the minimum nearly flat, and leave it fewer digits along that line.

    Parameters
    ----------
    X : array_like, shape (n, d)
        The points. A row with a masked entry is left out.
    loss : ResidualLoss
        The ρ, which must be symmetric. One that is not convex gives the minimum downhill from the
        geometric median, which need not be the lowest.
    scale : "mad" or float
        The s. "mad" is the median distance to the geometric median, without the Gaussian factor of
        `mad`. Where that is 0, the result is the geometric median.
    weights : array_like, shape (n,), optional
        Finite and at least 0. Whole weights equal repeated rows, and 0 drops a row, even of NaN.
    nan_policy : {"propagate", "omit", "raise"}
        Whether a NaN makes the whole result NaN, drops its row, or raises `ValueError`. "omit" also
        drops a row with an infinity, which otherwise raises `ValueError`.

    Returns
    -------
    ndarray, shape (d,)
        In the unit and float type that `center` gives. With no rows left it is NaN, with a
        `RuntimeWarning`.

    Examples
    --------
    >>> gh.spatial_center([[0, 0], [4, 1], [-4, 1], [0, -1e9]], gh.Absolute())
    array([0., 0.])
    >>> gh.spatial_center([[0, 0], [2, 0], [0, 2], [2, 2], [1e9, 1e9]]).round(1)
    array([1.5, 1.5])
    >>> gh.spatial_center([[0, 0], [2, 4], [np.nan, 1]], nan_policy="omit")
    array([1., 2.])
    """
    if isinstance(scale, str) and scale != "mad":
        raise ValueError(f"scale must be 'mad' or a positive number, not {scale!r}")
    return _fit(
        X, request_for(CENTER, loss, "mad", nan_policy, "local"), weights, scale, whiten=False
    )


def whitened_center(
    X: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "propagate",
) -> Floats:
    """Rotates the rows of `X` to their principal axes, takes each one's `center`, and rotates back.

    Each axis has its own MAD scale, which suits a cloud that is much longer than it is wide. The
    result follows a rotation of the rows only if their principal variances are distinct, because
    the axes are otherwise arbitrary. `spatial_center` always does. The axes are those of the
    weighted covariance, so an outlier can turn them, though it cannot carry the center away.

    Parameters
    ----------
    X, weights : array_like
        As in `spatial_center`.
    loss : ResidualLoss
        The ρ, which must be symmetric. One that is not convex gives each axis its lowest minimum.
    nan_policy : {"propagate", "omit", "raise"}
        As in `spatial_center`.

    Returns
    -------
    ndarray, shape (d,)
        As from `spatial_center`.

    Examples
    --------
    >>> gh.whitened_center([[1, 2], [2, 4], [50, 100]], gh.Absolute())
    array([2., 4.])
    """
    return _fit(
        X, request_for(CENTER, loss, "mad", nan_policy, "global"), weights, "mad", whiten=True
    )


def _fit(
    X: ArrayLike, options: Request, weights: ArrayLike | None, scale: str | float, whiten: bool
) -> Floats:
    samples = take_real_samples(X, "X")
    points = samples.values
    if points.ndim != 2:
        raise ValueError(f"X must have shape (n, d), not {points.shape}")
    require_same_labels({"X": ([0], labels_of(X)), "weights": ([0], labels_of(weights))})
    weights = row_weights(weights, len(points), samples.mask)
    fixed = (
        None if isinstance(scale, str) else samples.take_real(scale, "scale", is_difference=True)
    )
    center = fit_points(options, points, weights, fixed, whiten)
    if center is None:
        warn_of_shortfalls(1, 0, "point set")
        center = np.full(points.shape[1], np.nan)
    return center.astype(float_type(points), copy=False)
