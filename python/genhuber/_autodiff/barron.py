"""Barron's family: from the squared loss through Cauchy's to Welsch's."""

import math

from .._losses import residual as losses
from .formula import NEGLIGIBLE, Formula, Namespace, Tensor
from .residual import Triangle

# Below this α, the loss rounds to its limit at −∞.
_WELSCH_BELOW = -1e25


def barron(xp: Namespace, loss: losses.Barron) -> Formula[losses.Barron]:
    if loss.alpha == 2:
        return _Quadratic(xp, loss)
    if loss.alpha == 1:
        return _Hyperbolic(xp, loss)
    return _Welsch(xp, loss) if loss.alpha < _WELSCH_BELOW else _Power(xp, loss)


class _Quadratic(Formula[losses.Barron]):
    """α = 2: ρ = (r/c)²/2."""

    def value(self, r: Tensor, _: None) -> Tensor:
        x = r / self.loss.c
        return 0.5 * x * x

    def slope(self, r: Tensor, _: None) -> Tensor:
        return r / self.loss.c / self.loss.c

    def curvature(self, r: Tensor, _: None) -> Tensor:
        return self.xp.full_like(r, 1 / self.loss.c / self.loss.c)


class _Hyperbolic(Formula[losses.Barron]):
    """α = 1: ρ = √(1 + (r/c)²) − 1."""

    def value(self, r: Tensor, _: None) -> Tensor:
        return abs(r) / self.loss.c * Triangle.of(self.xp, r, self.loss.c).half_tangent()

    def slope(self, r: Tensor, _: None) -> Tensor:
        return self.xp.copysign(Triangle.of(self.xp, r, self.loss.c).sine() / self.loss.c, r)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        triangle = Triangle.of(self.xp, r, self.loss.c)
        return triangle.over_hypotenuse(triangle.over_hypotenuse(triangle.cosine()))


class _Welsch(Formula[losses.Barron]):
    """α = −∞: ρ = 1 − exp(−(r/c)²/2)."""

    def _bell(self, r: Tensor) -> tuple[Tensor, Tensor]:
        """r/c, and the root of the exponential, whose underflow a small c can make up for."""
        # The exponential is 0 long before this cap, which prevents ∞·0.
        x = self.xp.clip(r / self.loss.c, -100.0, 100.0)
        return x, self.xp.exp(-0.25 * x * x)

    def value(self, r: Tensor, _: None) -> Tensor:
        return -self.xp.expm1(-0.5 * (r / self.loss.c) ** 2)

    def slope(self, r: Tensor, _: None) -> Tensor:
        x, root = self._bell(r)
        return x * root * (root / self.loss.c)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        x, root = self._bell(r)
        scaled = root / self.loss.c
        return (1 - x) * (1 + x) * scaled * scaled


class _Power(Formula[losses.Barron]):
    """With k = 2 − α and h = √(1 + (r/c)²/k): ρ = (k/α)(h^α − 1).

    h overflows long before the terms do, so its powers come from its logarithm, and in factors.
    """

    @property
    def _width(self) -> float:
        return self.loss.c * math.sqrt(2 - self.loss.alpha)

    def _log_h(self, r: Tensor) -> Tensor:
        square = (r / self._width) ** 2
        return 0.5 * self.log1p_of_power(square, abs(r), math.log(self._width), 2)

    def value(self, r: Tensor, _: None) -> Tensor:
        xp, alpha, k = self.xp, self.loss.alpha, 2 - self.loss.alpha
        log_h = self._log_h(r)
        near = xp.where(log_h < NEGLIGIBLE, 0.5 * (r / self.loss.c) ** 2, k * log_h)
        if abs(alpha) < NEGLIGIBLE**2:
            return near
        # h^α − 1 = m(m + 2), where m = √(h^α) − 1.
        m = xp.expm1(log_h * (alpha / 2))
        return xp.where(abs(m) < NEGLIGIBLE, near, k / alpha * m * (m + 2))

    def slope(self, r: Tensor, _: None) -> Tensor:
        alpha, c = self.loss.alpha, self.loss.c
        root = self.xp.exp(self._log_h(r) * ((alpha - 1) / 2))
        sine = Triangle.of(self.xp, r, self._width).sine()
        return self.xp.copysign(sine * math.sqrt(2 - alpha) * root / c * root, r)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        alpha, triangle = self.loss.alpha, Triangle.of(self.xp, r, self._width)
        fourth_root = self.xp.exp(self._log_h(r) * ((alpha - 2) / 4))
        scaled = fourth_root / self.loss.c * fourth_root
        sine, cosine = triangle.sine(), triangle.cosine()
        return (cosine * cosine + (alpha - 1) * sine * sine) * scaled * scaled
