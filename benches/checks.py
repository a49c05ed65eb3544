"""Checks of the answers that the benchmarks time."""

import numpy as np
import scipy.special

import genhuber as gh


def check(centers, x, axis=0, scale=None, loss=None):
    """Σψ changes sign within the promised distance of each center. Without ties, at NumPy's MAD."""
    share = 1e-5 if centers.dtype == np.float32 else 1e-12
    ulp = np.expand_dims(np.spacing(np.abs(centers)), axis)
    x, centers = x.astype(float), np.expand_dims(centers, axis).astype(float)
    deviation = np.nanmedian(np.abs(x - np.nanmedian(x, axis, keepdims=True)), axis, keepdims=True)
    if scale is None:
        # The tests hold the scale of tied samples to its definition.
        has_ties = np.any(np.diff(np.sort(x, axis), axis=axis) == 0, axis, keepdims=True)
        spread = gh.estimate(x, gh.Squared(), axis=axis, nan_policy="omit", keepdims=True).scale
        scale = np.where(has_ties, spread, deviation / scipy.special.ndtri(0.75))
    psi = loss.psi if loss else lambda u: np.tanh(0.83 * u)
    for side in (-1, 1):
        trial = centers + side * np.maximum(share * deviation, 4 * ulp)
        # A quantile's Σψ is 0 on a whole stretch, to within rounding.
        slack = 1e-6 if isinstance(loss, gh.Absolute | gh.Quantile) else 0
        assert np.all(side * np.nansum(psi((trial - x) / scale), axis) > -slack)
    if loss and not loss.is_convex:
        lowest = loss.rho((centers - x) / scale).sum(axis)
        for trial in np.quantile(x, np.linspace(0, 1, 9), axis, keepdims=True):
            assert np.all(lowest <= loss.rho((trial - x) / scale).sum(axis) * (1 + 1e-14))
