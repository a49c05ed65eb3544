"""Starts for an S-estimate that do not depend on luck.

A random subset of p rows is clean with probability (1 − ε)ᵖ, which in many columns is never. Each
start here ranks the rows by one way of standing out, and keeps the half that stands out least.
"""

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from ..._input.arrays import Array

_SKEWING_STEPS = 12
_LARGEST = 1e100


def outlyingness(basis: Array, standardized: Array, residuals: Array) -> Iterator[Array]:
    """Scores of the rows. `standardized` is X without its dummies, in units of robust spreads.

    `basis` is about orthonormal, and `residuals` are those of a fit that resists outliers in y.
    """
    basis, standardized, residuals = (
        each.clip(-_LARGEST, _LARGEST) for each in (basis, standardized, residuals)
    )
    if not standardized.size:
        return
    lengths = np.linalg.norm(standardized, axis=1)
    yield lengths
    yield np.abs(standardized).max(axis=1)
    # A cluster far out stretches the spatial signs' covariance toward itself.
    signs = standardized / np.maximum(lengths, 1.0)[:, None]
    yield _off_center(standardized @ _axes(signs)[:, -1])
    # Rows that only break the columns' correlations show in the basis: scattered ones by their
    # leverage, and a cluster as a skew. A fit that the cluster has bent leaves it small residuals,
    # so it also lies along the least of Peña and Yohai's (1999) sensitivity components.
    leverages = np.einsum("ij,ij->i", basis, basis)
    yield leverages
    centered, bounded = basis - basis.mean(axis=0), _bounded(residuals)
    least_sensitive = _axes(centered * bounded[:, None])[:, 0]
    guesses = np.column_stack([leverages @ centered, bounded**2 @ centered, least_sensitive])
    yield from map(_off_center, _skewed(centered, guesses).T)


def _axes(rows: Array) -> Array:
    axes: Array = scipy.linalg.eigh(rows.T @ rows, check_finite=False, driver="evd")[1]
    return axes


def _bounded(values: Array) -> Array:
    limit = 3 * np.median(np.abs(values)) or 1.0
    return (values / limit).clip(-1, 1)


def _skewed(centered: Array, directions: Array) -> Array:
    """Projections of locally greatest skewness, by the power method on the third moments."""
    for _ in range(_SKEWING_STEPS):
        projections = centered @ directions
        projections /= np.abs(projections).max(axis=0) + np.finfo(float).tiny
        directions = centered.T @ projections**2
    return projections


def _off_center(values: Array) -> Array:
    distances: Array = np.abs(values - np.median(values))
    return distances
