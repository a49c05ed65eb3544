"""Barron's loss as a likelihood ("A General and Adaptive Robust Loss Function", 2019).

Its α is a tensor, so the libraries differentiate these formulas themselves. No branch that `where`
discards may overflow, or its gradient would be NaN.
"""

import numpy as np

from .formula import Namespace, Tensor
from .library import Library

# The trapezoid rule for an even function, in t where r = exp(3·sinh t). It is within 2e-6 for every
# α. A series in α converges far more slowly, because log Z is singular at both 0 and 2.
_STEPS, _SPACING = np.linspace(-2.2, 2.3, 48, retstep=True)
_NODES = np.exp(3 * np.sinh(_STEPS)).tolist()
_NODE_WEIGHTS = (2 * _SPACING * 3 * np.cosh(_STEPS) * _NODES).tolist()

# Below this, the derivative of (eˣ − 1)/x cancels more than its short series errs.
_SERIES_BELOW = 3e-3


def negative_log_likelihood(library: Library, r: Tensor, alpha: Tensor, scale: Tensor) -> Tensor:
    """ρ(r/c) + log c + log Z(α). The operands have one type, and as many dimensions as `r`."""
    xp = library.xp
    alpha = alpha + xp.where((alpha >= 0) & (alpha <= 2), xp.zeros_like(alpha), xp.nan)
    scale = xp.where((scale > 0) & (scale < xp.inf), scale, xp.nan)
    return _rho(xp, r, alpha, scale) + (xp.log(scale) + _log_partition(library, alpha))


def _log_partition(library: Library, alpha: Tensor) -> Tensor:
    """log Z, where Z is the integral of exp(−ρ) at c = 1."""
    xp, shape = library.xp, (1,) * alpha.ndim + (-1,)
    nodes = library.numbers(_NODES, alpha).reshape(shape)
    weights = library.numbers(_NODE_WEIGHTS, alpha).reshape(shape)
    return xp.log(xp.sum(weights * xp.exp(-_rho(xp, nodes, alpha[..., None], 1.0)), -1))


def _rho(xp: Namespace, r: Tensor, alpha: Tensor, scale: Tensor) -> Tensor:
    """With k = 2 − α and h = √(1 + (r/c)²/k): ρ = (k/α)(h^α − 1)."""
    # A sigmoid rounds to α = 2, where the formula has only a limit.
    k = xp.clip(2 - alpha, xp.finfo(alpha.dtype).eps / 2, None)
    width = scale * xp.sqrt(k)
    # The shorter leg over the longer, whose square cannot overflow.
    is_far = abs(r) > width
    shorter, longer = xp.where(is_far, width, r), xp.where(is_far, abs(r), width)
    ratio = shorter / longer
    log_h = 0.5 * xp.log1p(ratio * ratio) + xp.where(is_far, xp.log(longer) - xp.log(width), 0.0)
    return k * log_h * _exprel(xp, alpha * log_h)


def _exprel(xp: Namespace, x: Tensor) -> Tensor:
    """(eˣ − 1)/x, for x ≥ 0."""
    is_small = x < _SERIES_BELOW
    small, large = xp.where(is_small, x, 0.0), xp.where(is_small, 1.0, x)
    series = 1 + small * (1 / 2 + small * (1 / 6 + small / 24))
    return xp.where(is_small, series, xp.expm1(large) / large)
