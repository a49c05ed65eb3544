"""The algebraic losses of a residual r, as in the Rust files of the same subjects."""

import math
from typing import NamedTuple

from .._losses import residual as losses
from .formula import NEGLIGIBLE, Formula, Namespace, Tensor


class Squared(Formula[losses.Squared]):
    def value(self, r: Tensor, _: None) -> Tensor:
        return r * r

    def slope(self, r: Tensor, _: None) -> Tensor:
        return 2 * r

    def curvature(self, r: Tensor, _: None) -> Tensor:
        return self.xp.full_like(r, 2.0)


class Absolute(Formula[losses.Absolute]):
    def value(self, r: Tensor, _: None) -> Tensor:
        return abs(r)

    def slope(self, r: Tensor, _: None) -> Tensor:
        return self.sign(r)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        return self.xp.zeros_like(r)


class Quantile(Formula[losses.Quantile]):
    def value(self, r: Tensor, _: None) -> Tensor:
        return self.slope(r, _) * r

    def slope(self, r: Tensor, _: None) -> Tensor:
        return self.xp.where(r > 0, 1 - self.loss.q, self.xp.where(r < 0, -self.loss.q, r))

    def curvature(self, r: Tensor, _: None) -> Tensor:
        return self.xp.zeros_like(r)


class Huber(Formula[losses.Huber]):
    def value(self, r: Tensor, _: None) -> Tensor:
        clipped = self.slope(r, _)
        return clipped * (r - 0.5 * clipped)

    def slope(self, r: Tensor, _: None) -> Tensor:
        return self.xp.clip(r, -self.loss.delta, self.loss.delta)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        return self.choose(abs(r) <= self.loss.delta, 1.0, 0.0, r)


class SmoothL1(Formula[losses.SmoothL1]):
    def value(self, r: Tensor, _: None) -> Tensor:
        clipped = self.xp.clip(r, -self.loss.beta, self.loss.beta)
        return clipped / self.loss.beta * (r - 0.5 * clipped)

    def slope(self, r: Tensor, _: None) -> Tensor:
        return self.xp.clip(r / self.loss.beta, -1.0, 1.0)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        return self.choose(abs(r) <= self.loss.beta, 1 / self.loss.beta, 0.0, r)


class Piecewise(Formula[losses.Piecewise]):
    def value(self, r: Tensor, _: None) -> Tensor:
        return self.xp.clip(r / self.loss.delta, -1.0, 1.0) * r

    def slope(self, r: Tensor, _: None) -> Tensor:
        return self.xp.where(abs(r) <= self.loss.delta, r / self.loss.delta * 2, self.sign(r))

    def curvature(self, r: Tensor, _: None) -> Tensor:
        return self.choose(abs(r) <= self.loss.delta, 2 / self.loss.delta, 0.0, r)


class Triangle(NamedTuple):
    """The right triangle with legs δ and |r|.

    `run`, `rise` and `hypotenuse` are in units of the longer leg, so that no square overflows.
    """

    shorter: Tensor
    longer: Tensor
    run: Tensor
    rise: Tensor
    hypotenuse: Tensor

    @classmethod
    def of(cls, xp: Namespace, r: Tensor, delta: float) -> "Triangle":
        size = abs(r)
        shorter, longer = xp.clip(size, None, delta), xp.clip(size, delta, None)
        ratio, is_flat = shorter / longer, size <= delta
        run, rise = xp.where(is_flat, 1.0, ratio), xp.where(is_flat, ratio, 1.0)
        return cls(shorter, longer, run, rise, xp.sqrt(ratio * ratio + 1))

    def sine(self) -> Tensor:
        return self.rise / self.hypotenuse

    def cosine(self) -> Tensor:
        return self.run / self.hypotenuse

    def half_tangent(self) -> Tensor:
        """(h − δ)/|r| for the hypotenuse h, as |r|/(h + δ), which does not cancel."""
        return self.rise / (self.hypotenuse + self.run)

    def over_hypotenuse(self, x: Tensor) -> Tensor:
        return x * (1 / self.hypotenuse) / self.longer


class PseudoHuber(Formula[losses.PseudoHuber]):
    def value(self, r: Tensor, _: None) -> Tensor:
        triangle = Triangle.of(self.xp, r, self.loss.delta)
        return abs(r) * (triangle.shorter / (triangle.hypotenuse + triangle.run))

    def slope(self, r: Tensor, _: None) -> Tensor:
        triangle = Triangle.of(self.xp, r, self.loss.delta)
        return self.xp.copysign(triangle.shorter / triangle.hypotenuse, r)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        return Triangle.of(self.xp, r, self.loss.delta).cosine() ** 3


class LogLinear(Formula[losses.LogLinear]):
    def _hyperbola(self, r: Tensor) -> tuple[Triangle, Tensor]:
        """The triangle, and √(δ² + r²) − δ."""
        triangle = Triangle.of(self.xp, r, self.loss.delta)
        return triangle, abs(r) * triangle.half_tangent()

    def value(self, r: Tensor, _: None) -> Tensor:
        tau, height = self.loss.tau, self._hyperbola(r)[1]
        ratio = height / tau
        log = self.log1p_of_power(ratio, height, math.log(tau), 1)
        return self.xp.where(ratio < NEGLIGIBLE, height, log * tau)

    def slope(self, r: Tensor, _: None) -> Tensor:
        triangle, height = self._hyperbola(r)
        return self.xp.copysign(triangle.sine() / (height / self.loss.tau + 1), r)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        tau, (triangle, height) = self.loss.tau, self._hyperbola(r)
        sine, cosine = triangle.sine(), triangle.cosine()
        inner = cosine * triangle.over_hypotenuse(cosine) - sine * (sine / (height + tau))
        return inner / (height / tau + 1)


class Cauchy(Formula[losses.Cauchy]):
    def value(self, r: Tensor, _: None) -> Tensor:
        c, size = self.loss.c, abs(r)
        square = (size / c) ** 2
        log = self.log1p_of_power(square, size, math.log(c), 2)
        # The square can underflow where the loss does not.
        return self.xp.where(square < NEGLIGIBLE, 0.5 * size * size, log * (0.5 * c) * c)

    def slope(self, r: Tensor, _: None) -> Tensor:
        triangle = Triangle.of(self.xp, r, self.loss.c)
        return self.xp.copysign(triangle.shorter * triangle.run / triangle.hypotenuse**2, r)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        triangle = Triangle.of(self.xp, r, self.loss.c)
        sine, cosine = triangle.sine(), triangle.cosine()
        return (cosine - sine) * (cosine + sine) * cosine * cosine


class Tukey(Formula[losses.Tukey]):
    def _taper(self, r: Tensor) -> tuple[Tensor, Tensor]:
        """r clipped to ±c, and w = 1 − (r/c)² from a difference that is exact near c."""
        c = self.loss.c
        clipped = self.xp.clip(r, -c, c)
        return clipped, (c - abs(clipped)) / c * (abs(clipped) / c + 1)

    def value(self, r: Tensor, _: None) -> Tensor:
        clipped, w = self._taper(r)
        # 1 − w³ = (r/c)²(1 + w + w²), which does not cancel near 0.
        return (w * (w + 1) + 1) / 6 * clipped * clipped

    def slope(self, r: Tensor, _: None) -> Tensor:
        clipped, w = self._taper(r)
        return w * w * clipped

    def curvature(self, r: Tensor, _: None) -> Tensor:
        w = self._taper(r)[1]
        return w * (5 * w - 4)
