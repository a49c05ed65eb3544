"""The robust covariance of many columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import fit_scatter
from .._input.alignment import labels_of
from .._input.arrays import Array, as_real, filled, float_type
from .._input.containers import with_labels
from .._input.foreign import is_container, is_data_frame, is_instance, is_quantity
from .._input.samples import Samples, take_samples
from .._input.units import with_unit
from .labelled import omitting_in_containers
from .options import CENTER, DEFAULT_LOSS, NanPolicy, request_for
from .results import Scatter


@omitting_in_containers
def covariance(
    X: ArrayLike, *, support: float = 0.5, level: float = 0.975, nan_policy: NanPolicy = "propagate"
) -> Scatter:
    """The center and the covariance of most of the rows, and which rows are far from those.

    It is the reweighted minimum covariance determinant, from the deterministic starts of DetMCD
    (Hubert, Rousseeuw and Verdonck, 2012). It does not depend on the order of the rows or the units
    of the columns, and is consistent for Gaussian data. The time grows with n·p².

    Parameters
    ----------
    X : array_like, shape (n, p)
        With n ≥ 2p. A row with an infinity is an outlier, and one with a masked entry is left out.
    support : float
        The share of the rows that are surely not outliers, from 0.5 to 1.
    level : float
        The share of Gaussian rows that do not count as outliers.
    nan_policy : {"propagate", "omit", "raise"}
        Whether a NaN makes all results NaN, leaves its row out, or raises. For a data frame or a
        `DataArray` the default is "omit".

    Raises
    ------
    ValueError
        If over half of the rows are found on one hyperplane. It names the columns involved.

    Examples
    --------
    >>> X = [[1, 1.2], [2, 1.9], [3, 3.1], [4, 3.8], [5, 5.3], [6, 5.9], [2, 6]]
    >>> gh.covariance(X).outliers
    array([False, False, False, False, False, False,  True])
    """
    samples, labels = take_samples(X, "X"), labels_of(X)
    names = labels[1].index if len(labels) == 2 else None
    *found, _ = fit_rows(samples, names, support, level, nan_policy)
    center, matrix, distances = (each.astype(float_type(samples.values)) for each in found[:3])
    center = samples.location(center)
    if is_quantity(X.data if is_instance(X, "xarray", "DataArray") else X):  # type: ignore[union-attr]
        matrix = matrix * with_unit(1, samples.unit, is_difference=True) ** 2
        center = with_unit(center, samples.unit, is_difference=False)
    if not is_container(X):
        return Scatter(center, matrix, distances, found[3])
    return Scatter(
        with_labels(X, center, (1,), is_location=True),
        _labelled_matrix(X, matrix, names),
        *(with_labels(X, each, (0,), is_location=False) for each in (distances, found[3])),
    )


def fit_rows(
    x: Samples, names: Any, support: float, level: float, nan_policy: str
) -> tuple[Array, ...]:
    """The fields of a `Scatter` in float64, and which rows the fit rests on."""
    if x.clock is not None and x.clock.base is None:
        raise TypeError("X must hold real numbers, not times")
    if x.values.ndim != 2:
        raise ValueError(f"X must have shape (n, p), not {x.values.shape}")
    values = x.values
    if x.mask is not None:
        is_nan = np.isnan(values) & ~x.mask.any(axis=1, keepdims=True)
        values, nan_policy = filled(values, x.mask), nan_policy if is_nan.any() else "omit"
    names = [repr(name) for name in (range(values.shape[1]) if names is None else names)]
    request = request_for(CENTER, DEFAULT_LOSS, "mad", nan_policy)
    return fit_scatter(request, values, names, as_real(support, "support"), as_real(level, "level"))


def _labelled_matrix(X: Any, matrix: Any, names: Any) -> Any:
    if is_data_frame(X):
        return with_labels(X, matrix, (0, 1), is_location=False, index=names)
    dims = X.dims[1], f"other_{X.dims[1]}"
    coords = {} if names is None else dict.fromkeys(dims, np.asarray(names))
    return type(X)(matrix, coords, dims, X.name)
