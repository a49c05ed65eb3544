"""The search for an S-estimate of regression: Fast-S (Salibián-Barrera and Yohai, 2006).

An S-estimate (Rousseeuw and Yohai, 1984) is the fit whose residuals have the least M-scale.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
import scipy.optimize

from ..._centers.axes import center
from ..._genhuber import scaled_mean
from ..._input.arrays import Array
from ..._losses.residual import Quantile, Tukey

# With a mean ρ of half its maximum, this c gives the standard deviation of Gaussian errors.
S_LOSS = Tukey(1.54764)
S_LOSS_LIMIT = float(S_LOSS.rho(math.inf))

# The reweighted steps that every candidate takes, and the most that the best few take after them.
_FIRST_STEPS, _LAST_STEPS = 2, 100
_FINALISTS = 10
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

    def search(self, count: int, random: np.random.RandomState) -> Array:
        """The best few local minima that `count` random starts lead to."""
        finalists: list[tuple[float, Array]] = []
        step = max(_BATCH // self._basis.size, 1)
        for start in range(0, count, step):
            fits = self._draw(min(step, count - start), random)
            residuals = self._residuals(fits)
            quantile = Quantile(1 - self._m_scale.share)
            scales = 1.5 * center(
                np.abs(residuals), quantile, axis=1, scale=1.0, weights=self._weights
            )
            for _ in range(_FIRST_STEPS):
                residuals, scales = self._improve(fits, residuals, scales)
            for fit, own, guess in zip(fits, residuals, scales, strict=True):
                # One pass shows that most candidates are no better than the worst finalist.
                bar = finalists[-1][0] if len(finalists) == _FINALISTS else math.inf
                if bar == math.inf or self._m_scale.excess(own, bar) < 0:
                    scale = self._m_scale.solve(own, guess, self._least) or self._least
                    finalists = sorted([*finalists, (scale, fit)], key=lambda pair: pair[0])
                    del finalists[_FINALISTS:]
        scales, fits = map(np.array, zip(*finalists, strict=True))
        residuals = self._residuals(fits)
        for step in range(_LAST_STEPS):
            before, (residuals, scales) = scales, self._improve(fits, residuals, scales)
            if step and np.allclose(scales, before, rtol=_SETTLED, atol=0):
                break
        # Most finalists end at one minimum, and each that is returned costs passes over all rows.
        is_near = np.linalg.norm(fits[:, None] - fits, axis=2) < _SAME * scales
        distinct: Array = fits[~np.tril(is_near, -1).any(axis=1)]
        return distinct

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
        weights = S_LOSS.weight(residuals / scales[:, None]) * self._weights
        grams = np.array([self._basis.T * each @ self._basis for each in weights])
        damping = _DAMPING * np.trace(grams, axis1=1, axis2=2) + np.finfo(float).tiny
        grams += damping[:, None, None] * np.eye(fits.shape[1])
        fits -= np.linalg.solve(grams, ((weights * residuals) @ self._basis)[..., None])[..., 0]
        return self._residuals(fits), scales
