"""The covariance of a linear fit's coefficients."""

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from ..._input.arrays import Array
from ..._losses.base import ResidualLoss
from .design import Design, OrthonormalDesign
from .fast_s import S_LOSS, S_LOSS_LIMIT

# The data leave a direction open if its curvature is under this share of what least squares has.
_FLAT = 1e-12
# A row whose leverage is this near 1 is fitted whatever its noise, so it gets the typical noise.
_ALONE = 0.01
# So does a direction with under this share of that variance, as where a level's y are all equal.
_NOISELESS = 1e-9
_LARGEST = 1e300


class Root(NamedTuple):
    """A root F of the covariance FFᵀ of the design's coordinates, but for the `flats`."""

    firm: Array
    flats: Array


class Samples(NamedTuple):
    """How many independent samples the rows are, and the share of Σw that one of each row's has."""

    size: float
    portions: Array | float

    @classmethod
    def of(cls, design: Design, unit: float, are_counts: bool) -> "Samples":
        """The design's weights are the sample weights over `unit`."""
        if design.weights is None or are_counts:
            return cls(design.total * unit, 1 / (design.total * unit))
        portions = design.weights / design.total
        # Kish's effective number.
        return cls(1 / float(portions @ portions), portions)


class Covariance:
    """Each method gives a `Root`, or None if the data tell nothing."""

    def __init__(
        self,
        design: OrthonormalDesign,
        loss: ResidualLoss,
        scaled: Array,
        scale: float,
        samples: Samples,
    ) -> None:
        """`scaled` is residuals/`scale`, and is clipped."""
        self._design, self._loss, self._scale = design, loss, scale
        self._count, self._portions = samples
        self._scaled = scaled.clip(-_LARGEST, _LARGEST, out=scaled)
        unit = float(loss.psi_prime(0.0))
        self._pulls, self._curvatures = loss.gradient_hessian(0.0, scaled)
        self._pulls /= unit
        self._curvatures /= unit
        self._weights = 1.0 if design.weights is None else design.weights
        self._pulls[np.equal(self._weights, 0)] = 0.0

    def huber(self, kept: Array | None = None) -> Root | None:
        """Huber's (1981), with his correction for small samples: statsmodels calls it H1.

        With `kept`, rows count in XᵀX by those weights (Yohai, Stahel and Zamar, 1991), so that a
        rejected row far out in X lends the fit no precision.
        """
        design, count, used = self._design, self._count, self._design.used
        curvature = self._mean(self._curvatures)
        if not curvature > 0:
            return None
        variation = self._mean(self._curvatures**2) / curvature**2 - 1
        spread = scipy.linalg.norm(self._pulls * np.sqrt(self._weights), check_finite=False)
        spread *= (1 + used / count * variation) * math.sqrt(count / design.total / (count - used))
        data = np.eye(design.rank) - design.penalty
        shares = np.ones(len(self._scaled)) if kept is None else kept / self._mean(kept)
        if kept is not None:
            data = design.gram(design.weigh(shares))
        middle = data / count
        if np.ndim(self._portions):
            middle = design.gram(design.weigh(shares * self._portions))
        half, flats = _inverse_root(curvature * data + design.penalty, _FLAT * curvature)
        return self._root(half, flats, middle, spread, 0.0)

    def sandwich(
        self, noise: float, s_scaled: Array | None = None, share: float = 0.5
    ) -> Root | None:
        """H⁻¹MH⁻¹, of the Hessian H and the covariance M of the rows' pulls (Huber, 1967).

        Each pull is enlarged for its leverage, as in HC3 (MacKinnon and White, 1985). Given the
        scaled residuals of an S-estimate and the `share` that defines its scale, the scale's own
        error counts too (Croux, Dhaene and Hoorelbeke, 2004). `noise` is the residuals' size.
        """
        design, count, curvatures = self._design, self._count, self._curvatures
        hessian = design.gram(design.weigh(curvatures)) + design.penalty
        if not np.isfinite(hessian).all():
            return None
        half, flats = _inverse_root(hessian, _FLAT)
        if flats.size and not self._loss.is_convex:
            # Among few rows, some on the loss's falling side can outweigh the rest. Koller and
            # Stahel (2011) share the mean curvature out by the rows' weights.
            curvatures = self._loss.weight(self._scaled)
            curvatures *= self._mean(self._curvatures) / (self._mean(curvatures) or 1.0)
            half, flats = _inverse_root(
                design.gram(design.weigh(curvatures)) + design.penalty, _FLAT
            )
        # The leverage of one sample. A count under 1 is a part of one.
        portions = np.minimum(self._portions, self._weights / design.total)
        leverages = design.square_norms(half) * curvatures * portions
        unit = np.abs(self._pulls).max() or 1.0
        pulls, is_alone = self._pulls / unit, np.abs(1 - leverages) < _ALONE
        typical = math.sqrt(self._mean(pulls**2) * count / (count - design.used))
        typical /= max(self._mean(curvatures), _FLAT)
        pulls /= np.where(is_alone, 1.0, 1 - leverages)
        squares = np.where(is_alone, typical * curvatures, pulls) ** 2
        middle = design.gram(design.weigh(squares * self._portions))
        if s_scaled is not None:
            middle += self._scale_error(pulls, unit, s_scaled, share)
        variance = 0.0 if design.ridge else (noise / self._scale / unit) ** 2 / count
        return self._root(half, flats, middle, unit, variance)

    def _scale_error(self, pulls: Array, unit: float, s_scaled: Array, share: float) -> Array:
        """What M gains, where each row also moves the scale by how far its loss is from `share`."""
        design, s_scaled = self._design, s_scaled.clip(-_LARGEST, _LARGEST)
        excesses = S_LOSS.rho(s_scaled) / S_LOSS_LIMIT - share
        slope = self._mean(S_LOSS.psi(s_scaled) * s_scaled) / S_LOSS_LIMIT
        shift = design.project(design.weigh(self._curvatures * self._scaled)) / (slope * unit)
        cross = np.outer(shift, design.project(design.weigh(pulls * excesses * self._portions)))
        own: Array = self._mean(excesses**2 * self._portions) * np.outer(shift, shift)
        return own - cross - cross.T if slope > 0 else np.zeros_like(own)

    def _mean(self, values: Array) -> float:
        return float(self._design.weigh(values).sum()) / self._design.total

    def _root(
        self, half: Array, flats: Array, middle: Array, unit: float, typical: float
    ) -> Root | None:
        """`middle` and its `typical` variance are in squares of `unit` scales."""
        if not np.isfinite(middle).all():
            return None
        variances, axes = scipy.linalg.eigh(half.T @ middle @ half, driver="evd")
        variances = np.where(variances < _NOISELESS * typical, typical, variances)
        return Root(half @ axes * (unit * np.sqrt(variances)) * self._scale, flats)


def _inverse_root(hessian: Array, least: float) -> tuple[Array, Array]:
    """A root of the inverse where the curvature is above `least`, and the other directions."""
    sizes, axes = scipy.linalg.eigh(hessian, driver="evd")
    is_firm = sizes > least
    return axes[:, is_firm] / np.sqrt(sizes[is_firm]), axes[:, ~is_firm]
