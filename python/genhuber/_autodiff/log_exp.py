"""The log-exp loss, eq. 21 of the paper, and its Remark 3 with two slopes."""

import math
from typing import NamedTuple

from .._losses import residual as losses
from .formula import NEGLIGIBLE, Formula, Namespace, Tensor


class LogExp(Formula[losses.LogExp]):
    """ρ = [log(eᵛ + e⁻ᵛ + b) − log(2 + b)]/a, with v = a|r|."""

    def value(self, r: Tensor, _: None) -> Tensor:
        xp, a, b, size = self.xp, self.loss.a, self.loss.b, abs(r)
        # ρ = log1p(t²)/a with t = 2·sinh(v/2)/√(2 + b), which never subtracts the offset near 0.
        m = xp.expm1(size * (a / 2))
        t = (m + m / (m + 1)) / math.sqrt(2 + b)
        # Dividing by a first keeps a tiny square from underflowing.
        near = xp.where(t * t < NEGLIGIBLE, t / a * t, xp.log1p(t * t) / a)
        is_far = size * a > math.log(max(b, 1)) - math.log(NEGLIGIBLE)
        return xp.where(is_far, size - self.loss.offset, near)

    def _decay(self, r: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """√e⁻ᵛ, m = e⁻ᵛ − 1, and m² + (2 + b)e⁻ᵛ, which does not cancel as b nears −2."""
        exponent = abs(r) * -self.loss.a
        # In two halves, e⁻ᵛ does not underflow before a large factor has met it.
        half, m = self.xp.exp(0.5 * exponent), self.xp.expm1(exponent)
        return half, m, m * m + (2 + self.loss.b) * half * half

    def slope(self, r: Tensor, _: None) -> Tensor:
        if self.loss.b == 0:
            return self.xp.tanh(r * self.loss.a)
        m, total = self._decay(r)[1:]
        return self.xp.copysign(m * (m + 2) / total, r)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        a, b, (half, m, total) = self.loss.a, self.loss.b, self._decay(r)
        factor = (m * m * (b / (2 + b)) + 2 * half * half) / total
        return (2 + b) * half / total * (factor * (half * a))


_LOG_COSH = losses.LogExp(1.0, 0.0)


def log_cosh(xp: Namespace, _: losses.LogCosh) -> LogExp:
    return LogExp(xp, _LOG_COSH)


class _Arm(NamedTuple):
    """One softplus arm on one side of the minimum, where its sigmoid has turned by p = 1 − q."""

    # Its part of that side's limiting slope.
    reach: Tensor
    p: Tensor
    q: Tensor
    log_p: Tensor

    def odds_against(self, half_decay: Tensor) -> Tensor:
        """q·e⁻ᵛ/p: what the sigmoid has yet to turn at v, over what it has turned."""
        return self.q / self.p * half_decay * half_decay


def _arms_of_side(limit: float, own_odds: float, opposite_odds: float) -> tuple[_Arm, _Arm]:
    """From the odds p/q of that side's own arm, and of the opposite one."""
    p, q = own_odds / (1 + own_odds), 1 / (1 + own_odds)
    opposite = 1 / (1 + opposite_odds), opposite_odds / (1 + opposite_odds)
    return (
        _Arm(limit * q, p, q, -math.log1p(1 / own_odds)),
        _Arm(limit * p, *opposite, -math.log1p(opposite_odds)),
    )


class AsymmetricLogExp(Formula[losses.AsymmetricLogExp]):
    """Taken from the minimum, each arm is a multiple of log(p·e^qv + q·e^−pv), with v = a|r|."""

    def _arms(self, r: Tensor) -> list[_Arm]:
        """Both arms as each residual meets them."""
        b, left, right = self.loss.b, self.loss.left, self.loss.right
        # With width = c⁻², y = exp(a|r₀|) solves width·y² − (ratio − 1)y − width·ratio = 0.
        width = b / 2 + math.sqrt(b / 2 - 1) * math.sqrt(b / 2 + 1)
        ratio = max(left, right) / min(left, right)
        lean = (ratio - 1) / width / 2
        y = lean + math.hypot(lean, math.sqrt(ratio))
        gentle, steep = y / width, 1 / y / width
        left_odds, right_odds = (gentle, steep) if left < right else (steep, gentle)
        leftward = _arms_of_side(left, left_odds, right_odds)
        rightward = _arms_of_side(right, right_odds, left_odds)
        is_left = r < 0
        return [
            _Arm(*(self.choose(is_left, one, other, r) for one, other in zip(*arm, strict=True)))
            for arm in zip(leftward, rightward, strict=True)
        ]

    def _exp_excess(self, x: Tensor) -> Tensor:
        """(eˣ − 1)/x − 1, by its Taylor series where that would cancel."""
        series = 0.0
        for order in range(15, 1, -1):
            series = (series + 1 / math.factorial(order)) * x
        return self.xp.where(abs(x) <= 0.5, series, (self.xp.expm1(x) - x) / x)

    def _half_decay(self, r: Tensor) -> Tensor:
        """√e⁻ᵛ. In two halves, e⁻ᵛ does not underflow before a large factor has met it."""
        return self.xp.exp(abs(r) * (-0.5 * self.loss.a))

    def value(self, r: Tensor, _: None) -> Tensor:
        xp, v, half = self.xp, abs(r) * self.loss.a, self._half_decay(r)
        is_far = v > math.log(xp.finfo(r.dtype).max) - 1
        mean_slope = 0.0
        for arm in self._arms(r):
            reach, p, q, log_p = arm
            # p·e^qv + q·e^−pv − 1 = pqv·spread. Keeping the factors apart prevents underflow.
            spread = self._exp_excess(q * v) - self._exp_excess(-p * v)
            excess = xp.clip(p * spread * (q * v), NEGLIGIBLE, None)
            log = xp.log1p(xp.where(is_far, arm.odds_against(half), excess))
            near = reach * p * (spread * (log / excess))
            mean_slope = mean_slope + xp.where(is_far, reach * ((log_p + log) / (q * v) + 1), near)
        return mean_slope * abs(r)

    def slope(self, r: Tensor, _: None) -> Tensor:
        half = self._half_decay(r)
        pull = sum(arm.reach / (1 + arm.odds_against(half)) for arm in self._arms(r))
        return self.xp.copysign(pull * self.xp.expm1(abs(r) * -self.loss.a), r)

    def curvature(self, r: Tensor, _: None) -> Tensor:
        half, curvature = self._half_decay(r), 0.0
        for arm in self._arms(r):
            turned = 1 / (1 + arm.odds_against(half))
            curvature = curvature + arm.reach * turned * half * (
                half / arm.p * turned * self.loss.a
            )
        return curvature
