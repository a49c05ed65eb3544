"""The losses of a residual. Their formulas are in Rust, under the same names."""

import math
from dataclasses import dataclass
from typing import Any, Self

from .._genhuber import parameter_for_efficiency
from .._input.arrays import as_real
from .base import ResidualLoss


class _Tunable:
    """A loss whose first parameter sets its width."""

    @classmethod
    def with_efficiency(cls, efficiency: float) -> Self:
        """The loss of this kind whose center has this `efficiency` on Gaussian data.

        It is below 1. A convex loss cannot go down to the median's 2/π.

        Examples
        --------
        >>> round(gh.Huber.with_efficiency(0.9).delta, 3)
        0.982
        """
        kind: Any = cls
        name = kind._built_in().__name__
        tuned: Self = kind(parameter_for_efficiency(name, as_real(efficiency, "efficiency")))
        return tuned


@dataclass(frozen=True)
class LogExp(ResidualLoss, _Tunable):
    """ρ(r) = [log(e^ar + e^−ar + b) − log(2 + b)] / a: quadratic near 0, and |r| far out.

    This is eq. 21 of "Generalized Huber Loss for Robust Learning and its Efficient Minimization
    for a Robust Statistics". The default is 95% efficient on Gaussian data of unit scale.

    Parameters
    ----------
    a : float
        Positive. A large `a` nears the absolute loss, and a small one the squared loss.
    b : float
        Above −2. The loss is convex if `b` ≥ 0.

    Examples
    --------
    >>> gh.LogExp().psi([0.0, 1e300])
    array([0., 1.])
    """

    a: float = 0.83
    b: float = 0.0


@dataclass(frozen=True)
class LogCosh(ResidualLoss):
    """ρ(r) = log cosh r, which is ``LogExp(1, 0)``.

    Examples
    --------
    >>> gh.LogCosh().rho([1e-10, 1000.0]).round(4)
    array([  0.    , 999.3069])
    """


@dataclass(frozen=True)
class Huber(ResidualLoss, _Tunable):
    """ρ(r) = r²/2 up to δ, then δ(|r| − δ/2), as in SciPy, statsmodels and R.

    Parameters
    ----------
    delta : float
        Positive. The default is 95% efficient on Gaussian data of unit scale.

    Examples
    --------
    >>> gh.Huber(2.0).rho([1.0, 5.0])
    array([0.5, 8. ])
    """

    delta: float = 1.345


@dataclass(frozen=True)
class Squared(ResidualLoss):
    """ρ(r) = r². Its mean is the mean squared error, and its center the mean.

    Examples
    --------
    >>> gh.Squared()([0.0, 0.0], [1.0, 3.0])
    5.0
    """


@dataclass(frozen=True)
class Absolute(ResidualLoss):
    """ρ(r) = |r|. Its mean is the mean absolute error, and its center the median.

    Examples
    --------
    >>> gh.Absolute()([0.0, 0.0], [1.0, -3.0])
    2.0
    """


@dataclass(frozen=True)
class Quantile(ResidualLoss):
    """ρ(r) = (1 − q)r for r > 0, and −qr otherwise: the pinball loss.

    Parameters
    ----------
    q : float
        Above 0 and below 1. The center is the q-quantile.

    Examples
    --------
    >>> gh.Quantile(0.75).rho([-4.0, 4.0])
    array([3., 1.])
    """

    q: float = 0.5


@dataclass(frozen=True)
class SmoothL1(ResidualLoss):
    """ρ(r) = r²/(2β) up to β, then |r| − β/2, as in PyTorch. With `offset`, the paper's eq. 3.

    Parameters
    ----------
    beta : float
        Positive.

    Examples
    --------
    >>> gh.SmoothL1(2.0).rho([1.0, 5.0])
    array([0.25, 4.  ])
    """

    beta: float = 1.0


@dataclass(frozen=True)
class Piecewise(ResidualLoss):
    """ρ(r) = r²/δ up to δ, then |r|: the paper's eqs. 1 and 2.

    It is not convex, because its slope drops from 2 to 1 at δ.

    Parameters
    ----------
    delta : float
        Positive.

    Examples
    --------
    >>> gh.Piecewise(2.0).rho([1.0, 5.0])
    array([0.5, 5. ])
    """

    delta: float = 1.0


@dataclass(frozen=True)
class PseudoHuber(ResidualLoss, _Tunable):
    """ρ(r) = δ²(√(1 + r²/δ²) − 1), as in SciPy. The paper's eq. 4 is (ρ + `offset`)/δ.

    Parameters
    ----------
    delta : float
        Positive. The default is 95% efficient on Gaussian data of unit scale.

    Examples
    --------
    >>> gh.PseudoHuber(4.0).rho([0.0, 3.0])
    array([0., 4.])
    """

    delta: float = 1.287


@dataclass(frozen=True)
class AsymmetricLogExp(ResidualLoss):
    """ρ(r) = right·A(r + r₀) + left·A(−r − r₀) − const: the paper's Remark 3, with two slopes.

    Here A(u) = log(c·e^au + 1/c)/a, where c² + c⁻² = b and c ≤ 1. The shift r₀ puts the minimum
    at 0. The loss is smooth and convex. Its center is no quantile: for that, use `Quantile`.

    Parameters
    ----------
    a : float
        Positive. The sharpness, as in `LogExp`.
    b : float
        At least 2.
    left, right : float
        Positive. What a unit of error costs far below the truth, and far above it.

    Examples
    --------
    >>> gh.AsymmetricLogExp(left=3.0, right=0.5).psi([-1e3, 0.0, 1e3])
    array([-3. ,  0. ,  0.5])
    """

    a: float = 1.0
    b: float = 2.0
    left: float = 1.0
    right: float = 1.0


@dataclass(frozen=True)
class LogLinear(ResidualLoss):
    """ρ(r) = τ·log(1 + (√(δ² + r²) − δ)/τ): quadratic, then linear, then logarithmic.

    This is the shape that the paper's Section V describes. It is not convex.

    Parameters
    ----------
    delta, tau : float
        Positive. About where the loss turns linear, and where it turns logarithmic.

    Examples
    --------
    >>> gh.LogLinear().psi([0.1, 3.0, 1000.0]).round(2)
    array([0.1 , 0.78, 0.01])
    """

    delta: float = 1.0
    tau: float = 10.0


@dataclass(frozen=True)
class Cauchy(ResidualLoss, _Tunable):
    """ρ(r) = (c²/2)·log(1 + r²/c²). It is not convex.

    Parameters
    ----------
    c : float
        Positive. The default is 95% efficient on Gaussian data of unit scale.

    Examples
    --------
    >>> gh.Cauchy(2.0).weight([0.0, 2.0, 6.0])
    array([1. , 0.5, 0.1])
    """

    c: float = 2.385


@dataclass(frozen=True)
class Tukey(ResidualLoss, _Tunable):
    """Tukey's biweight: ρ(r) = (c²/6)(1 − (1 − r²/c²)³) up to c, then c²/6. It is not convex.

    Parameters
    ----------
    c : float
        Positive. The default is 95% efficient on Gaussian data of unit scale.

    Examples
    --------
    >>> gh.Tukey(2.0).weight([0.0, 1.0, 3.0])
    array([1.    , 0.5625, 0.    ])
    """

    c: float = 4.685


@dataclass(frozen=True)
class Barron(ResidualLoss):
    """ρ(r) = (|α − 2|/α)(((r/c)²/|α − 2| + 1)^(α/2) − 1), with its limits at α = 2, 0 and −inf.

    Parameters
    ----------
    alpha : float
        At most 2. Up to scale, 2 is the squared loss, 1 pseudo-Huber, 0 Cauchy, −2 Geman–McClure
        and −inf Welsch. The loss is convex if `alpha` ≥ 1.
    c : float
        Positive. The width of the quadratic bowl.

    Examples
    --------
    >>> gh.Barron(alpha=-2.0).rho([0.0, 2.0, np.inf])
    array([0., 1., 2.])
    """

    alpha: float = 1.0
    c: float = 1.0

    def __repr__(self) -> str:
        # A bare -inf would not read back.
        alpha = "float('-inf')" if self.alpha == -math.inf else repr(self.alpha)
        return f"{type(self).__name__}(alpha={alpha}, c={self.c!r})"
