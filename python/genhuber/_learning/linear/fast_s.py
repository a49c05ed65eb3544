"""The search for an S-estimate of regression: Fast-S (Salibián-Barrera and Yohai, 2006).

An S-estimate (Rousseeuw and Yohai, 1984) is the fit whose residuals have the least M-scale.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
import scipy.optimize

from ..._centers.axes import center
from ..._genhuber import scaled_mean
from ..._input.arrays import Array
from ..._losses.residual import Quantile, Tukey
from .starts import outlyingness

# With a mean ρ of half its maximum, this c gives the standard deviation of Gaussian errors.
S_LOSS = Tukey(1.54764)
S_LOSS_LIMIT = float(S_LOSS.rho(math.inf))

# The reweighted steps that every candidate takes, and the most that the best few take after them.
_FIRST_STEPS, _LAST_STEPS = 2, 100
_FINALISTS = 10
# Past this many coefficients few subsets are clean and each is dear, so the search is thinned.
_FEW_COEFFICIENTS = 25
# The steps toward the least absolute errors, and those that each trimmed start takes.
_ABSOLUTE_STEPS, _TRIMMED_STEPS = 4, 2
# Finalists are told apart once a step changes no scale by this share.
_SETTLED = 1e-5
# Two finalists are the same if they are this many scales apart.
_SAME = 0.01
# A row depends on those already drawn if it is within this angle of their span.
_DEPENDENT = 1e-7
# Entries in the largest array that a batch of candidates needs.
_BATCH = 1 << 20
# The share of its trace that a Gram matrix gains on its diagonal, so that it has an inverse.
_DAMPING = 1e-13
_LARGEST = 1e300


class MScale(NamedTuple):
    """The s at which the weighted mean of ρ(r/s) is `share` of the maximum of ρ."""

    weights: Array | None
    share: float

    def excess(self, residuals: Array, scale: float) -> float:
        """Positive if the M-scale of `residuals` is above `scale`."""
        operands = np.broadcast_to(0.0, residuals.shape), residuals, self.weights
        return scaled_mean(S_LOSS._native, scale, operands) / S_LOSS_LIMIT - self.share

    def solve(self, residuals: Array, guess: float, least: float) -> float:
        """The M-scale of `residuals`, or 0 if it is under `least`."""

        @functools.cache
        def excess(log_scale: float) -> float:
            return self.excess(residuals, math.exp(log_scale))

        bottom, top = math.log(least), math.log(_LARGEST)
        low = high = min(math.log(max(guess, least)), top)
        width = 0.1
        while not excess(low) > 0:
            if low == bottom:
                return 0.0
            high, low, width = low, max(low - width, bottom), 4 * width
        while excess(high) > 0:
            if high == top:
                return _LARGEST
            low, high, width = high, min(high + width, top), 4 * width
        return math.exp(scipy.optimize.brentq(excess, low, high, xtol=1e-13))


class FastS:
    """Searches among the fits of `y` on the columns of `basis`, which have full rank.

    Candidates are the rows of a matrix, and are refined together.
    """

    def __init__(self, basis: Array, y: Array, weights: Array, share: float, least: float) -> None:
        # With each column in one piece, weighting the rows is a long vector loop.
        self._basis, self._y, self._weights = np.asfortranarray(basis), y, weights / weights.sum()
        self._m_scale, self._least = MScale(weights, share), least

    def search(self, standardized: Array, count: int, random: np.random.RandomState) -> Array:
        """The best few local minima that the trimmed starts and up to `count` random ones lead to.

        `standardized` is as in `outlyingness`.
        """
        effort = min(_FEW_COEFFICIENTS / self._basis.shape[1], 1.0)
        count, kept = int(count * effort**4), math.ceil(_FINALISTS * effort)
        step = max(_BATCH // self._basis.size, 1)
        drawn = (self._draw(min(step, count - done), random) for done in range(0, count, step))
        finalists: list[tuple[float, Array]] = []
        for fits in itertools.chain([self._trimmed_fits(standardized)], drawn):
            residuals = self._residuals(fits)
            scales = 1.5 * self._typical(np.abs(residuals))
            for _ in range(_FIRST_STEPS):
                residuals, scales = self._improve(fits, residuals, scales)
            for fit, own, guess in zip(fits, residuals, scales, strict=True):
                # One pass shows that most candidates are no better than the worst finalist.
                bar = finalists[-1][0] if len(finalists) == kept else math.inf
                if bar == math.inf or self._m_scale.excess(own, bar) < 0:
                    scale = self._m_scale.solve(own, guess, self._least) or self._least
                    finalists = sorted([*finalists, (scale, fit)], key=lambda pair: pair[0])
                    del finalists[kept:]
        scales, fits = map(np.array, zip(*finalists, strict=True))
        residuals = self._residuals(fits)
        for step in range(int(_LAST_STEPS * effort) if kept > 1 else 0):
            before, (residuals, scales) = scales, self._improve(fits, residuals, scales)
            if step and np.allclose(scales, before, rtol=_SETTLED, atol=0):
                break
        # Most finalists end at one minimum, and each that is returned costs passes over all rows.
        is_near = np.linalg.norm(fits[:, None] - fits, axis=2) < _SAME * scales
        distinct: Array = fits[~np.tril(is_near, -1).any(axis=1)]
        return distinct

    def _typical(self, sizes: Array) -> Array:
        """For each row of `sizes`, the largest among the samples that an S-estimate must fit."""
        quantile = Quantile(1 - self._m_scale.share)
        return center(sizes, quantile, axis=1, scale=1.0, weights=self._weights)

    def _trimmed_fits(self, standardized: Array) -> Array:
        """Fits that resist outliers in y, each to the rows that stand out least in one way."""
        whole = np.zeros((1, self._basis.shape[1]))
        self._approach_absolute(whole, np.ones((1, len(self._y))), _ABSOLUTE_STEPS)
        others = outlyingness(self._basis, standardized, self._residuals(whole)[0])
        scores = np.nan_to_num([np.abs(self._y), *others], nan=_LARGEST)
        fits = np.zeros((len(scores), self._basis.shape[1]))
        self._approach_absolute(fits, scores <= self._typical(scores)[:, None], _TRIMMED_STEPS)
        return np.vstack([whole, fits])

    def _approach_absolute(self, fits: Array, is_kept: Array, steps: int) -> None:
        """Steps of IRLS toward the least absolute errors, but for the squares of the small ones."""
        for _ in range(steps):
            residuals = self._residuals(fits)
            sizes = np.abs(residuals)
            bends = np.maximum(self._typical(sizes)[:, None] / 2, self._least)
            self._step(fits, residuals, is_kept * bends / np.maximum(sizes, bends))

    def _draw(self, count: int, random: np.random.RandomState) -> Array:
        """Exact fits to random subsets that are never singular (Koller and Stahel, 2017).

        Gaussian elimination takes the rows in a random order, and skips each that depends on those
        before it. Otherwise hardly any subset would have a row from each rare level.
        """
        basis, rank = self._basis, self._basis.shape[1]
        least_pivots = _DEPENDENT * np.abs(basis).max(axis=1)
        # The order of these keys is that of drawing by weight (Efraimidis and Spirakis, 2006).
        keys = random.standard_exponential((count, len(basis))) / self._weights
        # Each subset's fit, and the directions in which it can move and still fit its rows.
        fits, free = np.zeros((count, rank)), random.standard_normal((count, rank, rank))
        for _ in range(rank):
            line, free = free[:, 0] / np.linalg.norm(free[:, 0], axis=1)[:, None], free[:, 1:]
            chosen = keys.argmin(axis=1)
            # Only a subset whose next row is dependent has to look at the others.
            stuck = np.abs(np.einsum("ij,ij->i", line, basis[chosen])) <= least_pivots[chosen]
            is_free = np.abs(line[stuck] @ basis.T) > least_pivots
            chosen[stuck] = np.where(is_free, keys[stuck], np.inf).argmin(axis=1)
            keys[np.arange(count), chosen] = np.inf
            rows = basis[chosen]
            pivots = np.einsum("ij,ij->i", line, rows)
            line /= np.where(np.abs(pivots) > least_pivots[chosen], pivots, np.inf)[:, None]
            fits += line * (self._y[chosen] - np.einsum("ij,ij->i", rows, fits))[:, None]
            free -= (free @ rows[:, :, None]) * line[:, None, :]
        return fits

    def _residuals(self, fits: Array) -> Array:
        """A fit through an outlier near the largest float overflows, and is then far from all."""
        residuals = fits @ self._basis.T - self._y
        finite: Array = np.fmax(np.fmin(residuals, _LARGEST), -_LARGEST)
        return finite

    def _improve(self, fits: Array, residuals: Array, scales: Array) -> tuple[Array, Array]:
        """Takes a step toward each M-scale, then one of IRLS that changes `fits` in place."""
        scales = scales.clip(self._least, _LARGEST)
        shares = S_LOSS.rho(residuals / scales[:, None]) @ self._weights / S_LOSS_LIMIT
        scales = (scales * np.sqrt(shares / self._m_scale.share)).clip(self._least, _LARGEST)
        self._step(fits, residuals, S_LOSS.weight(residuals / scales[:, None]))
        return self._residuals(fits), scales

    def _step(self, fits: Array, residuals: Array, weights: Array) -> None:
        """Moves each fit to that of weighted least squares. What no row decides stays as it is."""
        weights = weights * self._weights
        # BLAS halves the work for a matrix times its own transpose.
        roots = (self._basis.T * each for each in np.sqrt(weights))
        grams = np.array([root @ root.T for root in roots])
        damping = _DAMPING * np.trace(grams, axis1=1, axis2=2) + np.finfo(float).tiny
        grams += damping[:, None, None] * np.eye(fits.shape[1])
        fits -= np.linalg.solve(grams, ((weights * residuals) @ self._basis)[..., None])[..., 0]
