"""A residual loss at a scale s, as s²·ρ(r/s), and the scale that a batch sets itself."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from .._losses.base import Loss
from .formula import Formula, Tensor
from .library import Library

# The median of |Z| for Gaussian Z.
GAUSSIAN_QUARTILE = NormalDist().inv_cdf(0.75)


@dataclass(frozen=True)
class Scaled(Formula[Loss]):
    """Takes s as the constant operand, so that no s² is formed, which could leave the type."""

    plain: Formula[Loss]

    def value(self, r: Tensor, scale: Tensor) -> Tensor:
        return self.plain.value(r / scale, None) * scale * scale

    def slope(self, r: Tensor, scale: Tensor) -> Tensor:
        return self.plain.slope(r / scale, None) * scale

    def curvature(self, r: Tensor, scale: Tensor) -> Tensor:
        return self.plain.derivative(2, r / scale, None, None)


def at_given_scale(
    library: Library, formula: Scaled, r: Tensor, scale: Tensor, is_weightless: Tensor | None
) -> Tensor:
    """Differentiable in `scale` too."""
    xp = library.xp
    is_valid, is_finite = (scale > 0) & (scale < xp.inf), xp.isfinite(r)
    constant = xp.where(is_valid, library.stop_gradient(scale), xp.nan)
    # The loss at scale t·s is t² times that of r/t at s. So t = 1 carries the derivatives in s.
    valid = xp.where(is_valid, scale, 1.0)
    stretch = valid / library.stop_gradient(valid)
    # A residual that is not finite would spoil those even at weight 0.
    shrunk = xp.where(is_finite, xp.where(is_finite, r, 0.0) / stretch, r)
    return library.evaluate(formula, shrunk, constant, is_weightless) * (stretch * stretch)


def batch_scale(library: Library, r: Tensor, weights: Tensor | None) -> Tensor:
    """The weighted median of the non-zero |r| over Φ⁻¹(¾), or 1 if that is not finite."""
    xp, sizes = library.xp, abs(library.stop_gradient(r)).reshape(-1)
    if math.prod(r.shape) == 0:
        return xp.ones_like(r)
    shares = xp.ones_like(sizes) if weights is None else library.stop_gradient(weights).reshape(-1)
    # The shapes may not depend on the data, so what is left out sorts last and weighs nothing.
    counts = (sizes > 0) & (shares > 0)
    sizes, shares = xp.where(counts, sizes, xp.inf), xp.where(counts, shares, 0.0)
    order, largest = xp.argsort(sizes), xp.max(shares)
    # Equal weights become 1, whose sums are exact.
    running = xp.cumsum(shares[order] / xp.where(largest > 0, largest, 1.0), 0)
    sizes, half = sizes[order], running[-1] / 2
    low = xp.min(xp.where(running >= half, sizes, xp.inf))
    high = xp.min(xp.where(running > half, sizes, xp.inf))
    scale = (low / 2 + high / 2) / GAUSSIAN_QUARTILE
    return xp.where(xp.isfinite(scale), scale, 1.0)
