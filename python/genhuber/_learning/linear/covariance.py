"""The covariance of a linear fit's coefficients."""

import math

import numpy as np
import scipy.linalg

from ..._input.arrays import Array
from ..._losses.base import ResidualLoss
from .design import OrthonormalDesign
from .fast_s import S_LOSS, S_LOSS_LIMIT

# The data leave a direction open if its curvature is under this share of what least squares has.
_FLAT = 1e-12
# A coefficient is undetermined if this share of it lies in such directions.
_INVOLVED = 1e-6
# A row whose leverage is this near 1 is fitted whatever its noise, so it gets the typical noise.
_ALONE = 0.01
_LARGEST = 1e300


class Covariance:
    """Each method gives a root F of the covariance FFᵀ, with a row for each coefficient.

    The root is small where X is wide, and does not overflow where the variances would. It has NaN
    in the row of each coefficient whose error the data do not tell.
    """

    def __init__(
        self,
        design: OrthonormalDesign,
        loss: ResidualLoss,
        scaled: Array,
        scale: float,
        count: float,
    ) -> None:
        """`scaled` is residuals/`scale`, and is clipped. The weights stand for `count` samples."""
        self._design, self._scale, self._count = design, scale, count
        self._scaled = scaled.clip(-_LARGEST, _LARGEST, out=scaled)
        unit = float(loss.psi_prime(0.0))
        self._pulls, self._curvatures = loss.gradient_hessian(0.0, scaled)
        self._pulls /= unit
        self._curvatures /= unit
        self._weights = 1.0 if design.weights is None else design.weights
        self._pulls[np.equal(self._weights, 0)] = 0.0
        self._used = design.rank - float(np.trace(design.penalty))

    def huber(self, kept: Array | None = None) -> Array:
        """Huber's (1981), with his correction for small samples: statsmodels calls it H1.

        With `kept`, rows count in XᵀX by those weights (Yohai, Stahel and Zamar, 1991), so that a
        rejected row far out in X lends the fit no precision.
        """
        design, count, used = self._design, self._count, self._used
        curvature = self._mean(self._curvatures)
        if not (curvature > 0 and count > used):
            return unknown(design.columns.shape[1])
        variation = self._mean(self._curvatures**2) / curvature**2 - 1
        spread = scipy.linalg.norm(self._pulls * np.sqrt(self._weights), check_finite=False)
        spread *= (1 + used / count * variation) / math.sqrt(design.total * (count - used))
        data = np.eye(design.rank) - design.penalty
        if kept is not None:
            data = design.gram(design.weigh(kept)) / self._mean(kept)
        # The data's and the penalty's Hessians sum to the identity, so they share eigenvectors.
        shares, axes = scipy.linalg.eigh(data)
        shares = shares.clip(0)
        sizes = curvature * shares + (1 - shares if design.ridge else 0.0)
        is_firm = sizes > _FLAT * curvature
        root = axes[:, is_firm] * (spread * np.sqrt(shares[is_firm]) / sizes[is_firm])
        return self._in_coefficients(root, axes[:, ~is_firm])

    def sandwich(self, s_scaled: Array | None = None, share: float = 0.5) -> Array:
        """H⁻¹MH⁻¹, of the Hessian H and the covariance M of the rows' pulls (Huber, 1967).

        Given the scaled residuals of the S-estimate and the `share` that defines its scale, this is
        the formula of Croux, Dhaene and Hoorelbeke (2004), which counts the scale's own error.
        Otherwise each pull is enlarged for its leverage, as in HC3 (MacKinnon and White, 1985).
        """
        design, count = self._design, self._count
        hessian = design.gram(design.weigh(self._curvatures)) + design.penalty
        if not (count > self._used and np.isfinite(hessian).all()):
            return unknown(design.columns.shape[1])
        sizes, axes = scipy.linalg.eigh(hessian)
        is_firm = sizes > _FLAT
        half = axes[:, is_firm] / np.sqrt(sizes[is_firm])
        # The leverage of one sample. A row whose weight is under 1 is a part of one.
        samples = np.minimum(self._weights * (count / design.total), 1.0)
        leverages = design.square_norms(half) * self._curvatures * samples / count
        unit = np.abs(self._pulls).max() or 1.0
        pulls, is_alone = self._pulls / unit, np.abs(1 - leverages) < _ALONE
        noise = self._mean(pulls**2) * count / (count - self._used)
        noise /= max(self._mean(self._curvatures), _FLAT) ** 2
        if s_scaled is None:
            pulls /= np.where(is_alone, 1.0, 1 - leverages)
        middle = design.gram(
            design.weigh(np.where(is_alone, noise * self._curvatures**2, pulls**2))
        )
        if s_scaled is not None:
            middle = self._add_scale_error(middle, pulls, unit, s_scaled, share)
        if not np.isfinite(middle).all():
            return unknown(design.columns.shape[1])
        variances, directions = scipy.linalg.eigh(half.T @ middle @ half)
        root = half @ directions * (unit * np.sqrt(variances.clip(0) / count))
        return self._in_coefficients(root, axes[:, ~is_firm])

    def _add_scale_error(
        self, middle: Array, pulls: Array, unit: float, s_scaled: Array, share: float
    ) -> Array:
        design, s_scaled = self._design, s_scaled.clip(-_LARGEST, _LARGEST)
        losses = S_LOSS.rho(s_scaled) / S_LOSS_LIMIT
        slope = self._mean(S_LOSS.psi(s_scaled) * s_scaled) / S_LOSS_LIMIT
        # The losses of an exact fit do not have the mean that defines a scale.
        if not (slope > 0 and math.isclose(self._mean(losses), share)):
            return middle
        shift = design.project(design.weigh(self._curvatures * self._scaled)) / (slope * unit)
        cross = np.outer(shift, design.project(design.weigh(pulls * losses)))
        middle, squares = middle - cross - cross.T, self._mean(losses**2)
        # The paper centers the losses at ½. In a small sample that may leave a negative variance,
        # and their own mean never does.
        published: Array = middle + (squares - 0.25) * np.outer(shift, shift)
        if (scipy.linalg.eigvalsh(published) > 0).all():
            return published
        centered: Array = middle + (squares - share**2) * np.outer(shift, shift)
        return centered

    def _mean(self, values: Array) -> float:
        return float(self._design.weigh(values).sum()) / self._design.total

    def _in_coefficients(self, root: Array, flats: Array) -> Array:
        design = self._design
        root = design.coefficients(root) * self._scale
        if flats.size:
            whole = row_norms(design.coefficients(np.eye(design.rank)))
            is_open = row_norms(design.coefficients(flats)) > _INVOLVED * whole
            root = np.column_stack([root, np.where(is_open, np.nan, 0.0)])
        return root


def unknown(columns: int) -> Array:
    """The root of a covariance of which nothing is known."""
    return np.full((columns + 1, 1), np.nan)


def row_norms(root: Array) -> Array:
    """The standard errors that a root gives, without overflow."""
    norms: Array = np.hypot.reduce(root, axis=1, initial=0.0)
    return norms
