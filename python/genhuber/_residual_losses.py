"""The losses of a residual. Their formulas are in Rust, under the same names."""

from dataclasses import dataclass

from ._loss import ResidualLoss


@dataclass(frozen=True)
class LogExp(ResidualLoss):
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
class Huber(ResidualLoss):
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
