"""The derivatives of a center, by the implicit function theorem.

With u = (c − x)/s, the center c solves Σ w·ψ(u) = 0. So with D = Σ w·ψ′(u):

    ∂c/∂xₙ = wₙ·ψ′(uₙ)/D,    ∂c/∂s = Σ uₙ·∂c/∂xₙ,    ∂c/∂wₙ = −s·ψ(uₙ)/D.

Where s is the MAD, ∂c/∂s times the MAD's own derivative joins the first.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._centers.axes import center
from .._centers.options import Search
from .._input.arrays import DOUBLE, SINGLE, Array
from .._losses.base import ResidualLoss
from .._losses.residual import Absolute, Barron, Quantile, Squared

# Φ⁻¹(¾), the median absolute deviation of a standard Gaussian.
_GAUSSIAN_MAD = 0.6744897501960817
# A float32 center is off by about ε times its size, plus this many ε times its scale.
_SOLVER_ERROR = 64
# Beyond an error of this many ε times the width of ψ's rise, a lane is solved again in float64.
_TRUSTED_ERROR = 256
_ABSOLUTE, _SQUARED = Absolute(), Squared()


class Lanes(NamedTuple):
    """A column of samples and of weights for each lane, with its fixed scale and its center."""

    x: Array
    weights: Array | None
    scale: Array | None
    center: Array

    def select(self, columns: slice | Array) -> "Lanes":
        """In the memory order whose inner loops are the longer."""

        def part(array: Array | None) -> Any:
            if array is None:
                return None
            chosen = array[..., columns]
            return np.asarray(chosen, order="C" if len(chosen) <= chosen.shape[-1] else "F")

        return Lanes(*map(part, self))

    def kept(self) -> Array:
        """The samples, with NaN for those of weight 0."""
        return self.x if self.weights is None else np.where(self.weights > 0, self.x, np.nan)


def differentiate(lanes: Lanes, loss: ResidualLoss, search: Search, by_weight: bool) -> list[Array]:
    """The derivatives in the samples, in the scale and, if asked, in the weights."""
    is_live = ~np.isnan(lanes.center)
    with np.errstate(all="ignore"):
        if isinstance(loss, Squared) or (isinstance(loss, Barron) and loss.alpha == 2):
            loss, lanes = _SQUARED, lanes._replace(scale=np.ones_like(lanes.center))
        if is_live.all():
            return _of_live_lanes(lanes, loss, search, by_weight)
        # A lane whose center is NaN gets zeros, so that it can be masked out afterwards.
        results = _beside_zeros(np.zeros_like(lanes.x), by_weight)
        if is_live.any():
            live = _of_live_lanes(lanes.select(is_live), loss, search, by_weight)
            _overwrite(results, is_live, live)
        return results


def _beside_zeros(by_sample: Array, by_weight: bool) -> list[Array]:
    by_scale = np.zeros(by_sample.shape[1], by_sample.dtype)
    return [by_sample, by_scale, *([np.zeros_like(by_sample)] if by_weight else [])]


def _overwrite(results: list[Array], columns: Array, parts: list[Array]) -> None:
    for result, part in zip(results, parts, strict=True):
        result[..., columns] = part


def _of_live_lanes(
    lanes: Lanes, loss: ResidualLoss, search: Search, by_weight: bool
) -> list[Array]:
    if isinstance(loss, Absolute | Quantile):
        return _of_quantiles(lanes, by_weight)
    results, scale, is_sound = _of_roots(lanes, loss, by_weight)
    if lanes.x.dtype == SINGLE:
        # ψ′ magnifies the center's rounding where ψ rises within a few floats, and may underflow.
        width = min(1.0, float(loss.psi(1.0) / loss.psi_prime(0.0)))
        is_sound &= np.abs(lanes.center) / scale + _SOLVER_ERROR <= _TRUSTED_ERROR * width
        is_coarse = ~is_sound & (scale > 0)
        if is_coarse.any():
            wide = _solved_in_double(lanes.select(is_coarse), loss, search)
            _overwrite(results, is_coarse, _of_live_lanes(wide, loss, search, by_weight))
            is_sound |= is_coarse
    if not is_sound.all():
        # With no spread or no curvature, the center is a sample or lies midway between two.
        _overwrite(results, ~is_sound, _of_quantiles(lanes.select(~is_sound), by_weight))
    return results


def _solved_in_double(lanes: Lanes, loss: ResidualLoss, search: Search) -> Lanes:
    x, weights = lanes.x.astype(DOUBLE), lanes.weights
    scale: Any = "mad" if lanes.scale is None else lanes.scale
    found = center(x, loss, axis=0, scale=scale, weights=weights, nan_policy="omit", search=search)
    return lanes._replace(x=x, center=found)


def _of_roots(
    lanes: Lanes, loss: ResidualLoss, by_weight: bool
) -> tuple[list[Array], Array, Array]:
    """The derivatives by the formulas above, the scales, and which lanes the formulas hold for."""
    x, dtype = lanes.x, lanes.x.dtype
    mad = _Mad(lanes) if lanes.scale is None else None
    scale = mad.scale if mad else np.asarray(lanes.scale, dtype)
    unit = 1 if lanes.weights is None else lanes.weights.max(axis=0)
    weights = None if lanes.weights is None else (lanes.weights / unit).astype(dtype, copy=False)

    u = lanes.center - x
    u /= scale
    is_sound = (scale > 0) & np.isfinite(scale) & np.isfinite(lanes.center)
    if not np.isfinite(u).all():
        # A difference can overflow where the quotient does not.
        u = np.nan_to_num((lanes.center / 2 - x / 2) / (scale / 2))
        weights = np.where(np.isnan(x), 0, dtype.type(1) if weights is None else weights)
        if math.isinf(loss.psi(math.inf)):
            is_sound &= ~np.isinf(lanes.kept()).any(axis=0)

    by_sample = _evaluate(loss.psi_prime, u)
    if weights is not None:
        by_sample *= weights
    total = by_sample.sum(axis=0)
    is_sound &= np.isfinite(total) & (total > np.finfo(dtype).tiny / np.finfo(dtype).eps)
    by_sample /= total
    by_scale = np.zeros_like(scale) if loss is _SQUARED else (by_sample * u).sum(axis=0)
    if mad:
        mad.add_derivative(by_sample, by_scale)
    if not by_weight:
        return [by_sample, by_scale], scale, is_sound
    pulls = _evaluate(loss.psi, u)
    # An infinite sample of weight 0 stays out.
    pulls[np.isinf(x) & math.isinf(loss.psi(math.inf))] = 0
    return [by_sample, by_scale, (pulls * (-scale / total / unit)).astype(dtype)], scale, is_sound


def _evaluate(term: Callable[[Array], Array], u: Array) -> Array:
    """A term of the loss, in the memory order of `u`."""
    return term(u) if u.flags.c_contiguous else term(u.T).T


def _of_quantiles(lanes: Lanes, by_weight: bool) -> list[Array]:
    return _beside_zeros(_quantile_shares(lanes.kept(), lanes.weights, lanes.center), by_weight)


class _Mad:
    """The MAD scale of each lane, which depends on the few samples that define its two medians."""

    def __init__(self, lanes: Lanes) -> None:
        self._x, self._weights = lanes.kept(), lanes.weights
        self._median = self._median_of(self._x)
        # An infinite median leaves an infinite scale, where ∞ − ∞ could leave an empty lane.
        self._offsets = self._x - np.where(np.isfinite(self._median), self._median, 0)
        self._distances = np.abs(self._offsets)
        self._deviation = self._median_of(self._distances)
        self.scale = self._deviation / _GAUSSIAN_MAD

    def _median_of(self, values: Array) -> Array:
        return center(values, _ABSOLUTE, axis=0, weights=self._weights, nan_policy="omit")

    def add_derivative(self, results: Array, factor: Array) -> None:
        """Adds `factor` times the scale's derivative in each sample."""
        factor = factor / _GAUSSIAN_MAD
        outward = _quantile_shares(self._distances, self._weights, self._deviation, factor)
        outward *= (self._offsets > 0).view(np.int8) - (self._offsets < 0).view(np.int8)
        results += outward
        results -= _quantile_shares(self._x, self._weights, self._median, outward.sum(axis=0))


def _quantile_shares(x: Array, weights: Array | None, quantile: Array, factor: Any = 1) -> Array:
    """`factor` times a quantile's derivative: all on its sample, or half on each side of its gap.

    Equal samples divide their part by weight.
    """
    is_at = x == quantile
    if is_at.any(axis=0).all():
        return _divide_among(is_at, weights, factor, x.dtype)
    below = np.fmax.reduce(np.where(x <= quantile, x, np.nan), axis=0)
    above = np.fmin.reduce(np.where(x >= quantile, x, np.nan), axis=0)
    # A center that infinite samples have pulled beyond all the others has one side only.
    below, above = np.fmin(below, above), np.fmax(below, above)
    shares = _divide_among(x == below, weights, factor / 2, x.dtype)
    shares += _divide_among(x == above, weights, factor / 2, x.dtype)
    return shares


def _divide_among(is_chosen: Array, weights: Array | None, amount: Any, dtype: Any) -> Array:
    shares = is_chosen.astype(dtype) if weights is None else is_chosen * weights.astype(DOUBLE)
    if weights is not None:
        shares /= shares.max(axis=0)
    shares *= amount / shares.sum(axis=0)
    return shares.astype(dtype, copy=False)
