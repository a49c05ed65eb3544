"""The losses of ratios and of labels."""

from typing import NamedTuple

from .._losses import multiclass
from .._losses import pointwise as losses
from .formula import NEGLIGIBLE, Formula, Namespace, Tensor

# e⁻ˣ is 0 beyond this. Capping x here keeps ∞·0 out of the formulas.
_VANISHED = 800.0


class SquaredLog(Formula[losses.SquaredLog]):
    def _log_ratio(self, prediction: Tensor, truth: Tensor) -> Tensor:
        """log((1 + ŷ)/(1 + y)) as one logarithm, because two would cancel where ŷ is near y."""
        xp, r = self.xp, prediction - truth
        base = xp.minimum(prediction, truth) + 1
        base = xp.where(base > 0, base, xp.nan)
        return xp.copysign(self.log1p_of_power(abs(r) / base, abs(r), xp.log(base), 1), r)

    def _twice_log_ratio(self, prediction: Tensor, truth: Tensor) -> Tensor:
        # No finite ratio reaches the cap. It turns ∞/∞ at ŷ = ∞ into the limit, 0.
        return 2 * self.xp.clip(self._log_ratio(prediction, truth), None, 1e3)

    def value(self, prediction: Tensor, truth: Tensor) -> Tensor:
        return self._log_ratio(prediction, truth) ** 2

    def slope(self, prediction: Tensor, truth: Tensor) -> Tensor:
        return self._twice_log_ratio(prediction, truth) / (prediction + 1)

    def curvature(self, prediction: Tensor, truth: Tensor) -> Tensor:
        inverse = 1 / (prediction + 1)
        return (2 - self._twice_log_ratio(prediction, truth)) * inverse * inverse


class AbsolutePercentage(Formula[losses.AbsolutePercentage]):
    def _size(self, truth: Tensor) -> Tensor:
        return self.xp.where(truth == 0, self.xp.nan, abs(truth))

    def value(self, prediction: Tensor, truth: Tensor) -> Tensor:
        distance, size = abs(prediction - truth), self._size(truth)
        # The distance overflows only between opposite signs.
        return self.xp.where(self.xp.isinf(distance), abs(prediction) / size + 1, distance / size)

    def slope(self, prediction: Tensor, truth: Tensor) -> Tensor:
        return self.sign(prediction - truth) / self._size(truth)

    def curvature(self, prediction: Tensor, truth: Tensor) -> Tensor:
        return 0 / self._size(truth)


class Logistic(Formula[losses.Logistic]):
    """Of a logit and the probability y of the positive class."""

    def value(self, logit: Tensor, y: Tensor) -> Tensor:
        xp, size = self.xp, abs(logit)
        return self.weighted(xp.where(logit < 0, y, 1 - y), size) + xp.log1p(xp.exp(-size))

    def slope(self, logit: Tensor, y: Tensor) -> Tensor:
        xp, exponent, is_negative = self.xp, -abs(logit), logit < 0
        odds = xp.exp(exponent)
        base, rate = xp.where(is_negative, -y, 1 - y), xp.where(is_negative, 1 - y, -y)
        # Taking 1 out of the odds keeps a tiny logit from rounding away at y = ½.
        excess = xp.where(odds > 0.5, rate * xp.expm1(exponent) + (1 - 2 * y), rate * odds + base)
        return excess / (odds + 1)

    def curvature(self, logit: Tensor, y: Tensor) -> Tensor:
        odds = self.xp.exp(-abs(logit))
        # 0·y passes on a NaN in the truth.
        return odds / (odds + 1) ** 2 + 0 * y


class Exponential(Formula[losses.Exponential]):
    def value(self, margin: Tensor, _: None) -> Tensor:
        return self.xp.exp(-margin)

    def slope(self, margin: Tensor, _: None) -> Tensor:
        return -self.value(margin, _)

    def curvature(self, margin: Tensor, _: None) -> Tensor:
        return self.value(margin, _)


class Hinge(Formula[losses.Hinge]):
    def value(self, margin: Tensor, _: None) -> Tensor:
        return self.xp.clip(1 - margin, 0.0, None)

    def slope(self, margin: Tensor, _: None) -> Tensor:
        return -self.sign(self.value(margin, _))

    def curvature(self, margin: Tensor, _: None) -> Tensor:
        return self.xp.zeros_like(margin)


class _Chance(NamedTuple):
    """A class's probability p in several forms, since none can be had accurately from another."""

    p: Tensor
    q: Tensor
    # −log p, less its linear part max(−margin, 0).
    log_total: Tensor

    @classmethod
    def at(cls, xp: Namespace, half: Tensor) -> "_Chance":
        """From half of the margin log(p/q)."""
        odds, is_wrong = xp.exp(-2 * abs(half)), half < 0
        larger = 1 / (odds + 1)
        smaller = odds * larger
        p, q = xp.where(is_wrong, smaller, larger), xp.where(is_wrong, larger, smaller)
        return cls(p, q, xp.log1p(odds))


class Focal(Formula[losses.Focal | multiclass.CrossEntropy | multiclass.SoftmaxFocal]):
    """−share·(1 − p)^γ·log p for one class (Lin et al., "Focal Loss for Dense Object Detection").

    The argument is half of the margin log(p/(1 − p)), because the distance between two logits can
    overflow where its share does not.
    """

    @property
    def _gamma(self) -> float:
        return 0.0 if isinstance(self.loss, multiclass.CrossEntropy) else self.loss.gamma

    def _chance(self, half: Tensor) -> tuple[_Chance, Tensor]:
        """With q^γ."""
        xp, gamma, chance = self.xp, self._gamma, _Chance.at(self.xp, half)
        if gamma in (0, 1, 2):
            return chance, chance.q ** int(gamma)
        # For γ < 1, q underflows before its power does.
        return chance, xp.exp(-gamma * (2 * xp.clip(half, 0.0, None) + chance.log_total))

    def _log_over_gap(self, half: Tensor, chance: _Chance) -> Tensor:
        """−log(p)/q, which tends to 1. It replaces the factor q^(γ − 1), which may be infinite."""
        surprise = self.xp.clip(-2 * half, 0.0, _VANISHED) + chance.log_total
        return self.xp.where(chance.q < 1e-30, 1.0, surprise / chance.q)

    def value(self, half: Tensor, share: Tensor) -> Tensor:
        chance, focus = self._chance(half)
        focused = share * focus
        linear = self.weighted(focused, self.xp.clip(-half, 0.0, None))
        return linear + linear + focused * chance.log_total

    def slope(self, half: Tensor, share: Tensor) -> Tensor:
        chance, focus = self._chance(half)
        p, q, _ = chance
        return -2 * share * focus * (self._gamma * p * self._log_over_gap(half, chance) + 1) * q

    def curvature(self, half: Tensor, share: Tensor) -> Tensor:
        chance, focus = self._chance(half)
        p, q, _ = chance
        gamma, ratio = self._gamma, self._log_over_gap(half, chance)
        return 4 * share * focus * (1 + gamma * (2 + ratio * (gamma * p - q))) * p * q


class GeneralizedCrossEntropy(Formula[multiclass.GeneralizedCrossEntropy]):
    """share·(1 − p^q)/q for one class, of half of its margin as in `Focal`."""

    def _chance(self, half: Tensor) -> tuple[_Chance, Tensor]:
        """With half of −log p. p itself underflows long before its power."""
        chance = _Chance.at(self.xp, half)
        return chance, self.xp.clip(-half, 0.0, None) + 0.5 * chance.log_total

    def value(self, half: Tensor, share: Tensor) -> Tensor:
        q, half_surprise = self.loss.q, self._chance(half)[1]
        log_of_power = half_surprise * (-2 * q)
        bounded = self.xp.expm1(log_of_power) / -q
        return share * self.xp.where(log_of_power > -NEGLIGIBLE, 2 * half_surprise, bounded)

    def slope(self, half: Tensor, share: Tensor) -> Tensor:
        chance, half_surprise = self._chance(half)
        return -2 * share * self.xp.exp(half_surprise * (-2 * self.loss.q)) * chance.q

    def curvature(self, half: Tensor, share: Tensor) -> Tensor:
        chance = self._chance(half)[0]
        return 2 * self.slope(half, share) * (self.loss.q * chance.q - chance.p)
