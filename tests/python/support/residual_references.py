"""The residual losses in mpmath, each as r -> (ρ, ψ, ψ′), and the cases that are checked."""

import dataclasses
import functools

import auxiliaries
import mpmath as mp
import numpy as np
from reference import BadParameter, Case, magnitudes

import genhuber as gh

# Enough bits for a textbook formula to cancel across the whole range of float64.
CANCELLING = 2400


def exp(x):
    """eˣ, cut off where no parameter could bring it back into the floats. mpmath is slow there."""
    return mp.exp(x) if x > -5000 else mp.mpf(0)


def squared(r):
    return r * r, 2 * r, mp.mpf(2)


def absolute(r):
    return abs(r), mp.sign(r), mp.mpf(0)


def quantile(r, q):
    slope = 1 - q if r > 0 else -q if r < 0 else r
    return slope * r, slope, mp.mpf(0)


def huber(r, delta):
    if abs(r) <= delta:
        return r * r / 2, r, mp.mpf(1)
    return delta * (abs(r) - delta / 2), delta * mp.sign(r), mp.mpf(0)


def smooth_l1(r, beta):
    return tuple(term / beta for term in huber(r, beta))


def piecewise(r, delta):
    return tuple(term / delta for term in squared(r)) if abs(r) <= delta else absolute(r)


def hyperbola(r, delta):
    root = mp.hypot(delta, r)
    return r * r / (root + delta), r / root, delta**2 / root**3


def pseudo_huber(r, delta):
    return tuple(delta * term for term in hyperbola(r, delta))


def log_linear(r, delta, tau):
    height, slope, curvature = hyperbola(r, delta)
    inner = 1 + height / tau
    return (
        tau * mp.log1p(height / tau),
        slope / inner,
        curvature / inner - slope**2 / tau / inner**2,
    )


def cauchy(r, c):
    z = (r / c) ** 2
    return c * c / 2 * mp.log1p(z), r / (1 + z), (1 - z) / (1 + z) ** 2


def tukey(r, c):
    z = min((r / c) ** 2, mp.mpf(1))
    return c * c / 6 * z * (3 - 3 * z + z * z), r * (1 - z) ** 2, (1 - z) * (1 - 5 * z)


def barron(r, alpha, c):
    square, k = (r / c) ** 2, 2 - alpha
    if alpha == 2:
        return square / 2, r / c**2, 1 / c**2
    if mp.isinf(alpha):
        weight = exp(-square / 2) / c**2
        return -mp.expm1(-min(square, 5000) / 2), r * weight, (1 - square) * weight
    z = square / k
    log = mp.log1p(z)
    value = k / alpha * mp.expm1(max(alpha / 2 * log, -5000)) if alpha else log
    weight = exp(-k / 2 * log) / c**2
    return value, r * weight, weight * (1 + (alpha - 1) * z) / (1 + z)


def log_exp(r, a=1, b=0):
    if abs(a * r) > 5000:
        return abs(r) - mp.log(2 + b) / a, mp.sign(r), mp.mpf(0)
    powers = 2 * mp.cosh(a * r)
    total = powers + b
    value = mp.log1p(4 * mp.sinh(a * r / 2) ** 2 / (2 + b)) / a
    return value, 2 * mp.sinh(a * r) / total, a * (4 + b * powers) / total**2


def softplus(x):
    """log(1 + eˣ) and its two derivatives."""
    e = exp(-abs(x))
    return max(x, 0) + mp.log(1 + e), (1 if x > 0 else e) / (1 + e), e / (1 + e) ** 2


def two_arms(u, a, b, left, right):
    """Remark 3 with a slope for each arm, before it is shifted."""
    log_c = -minus_log_c(b)
    rising, falling = softplus(a * u + 2 * log_c), softplus(-a * u + 2 * log_c)
    return (
        (right * (rising[0] - log_c) + left * (falling[0] - log_c)) / a,
        right * rising[1] - left * falling[1],
        a * (right * rising[2] + left * falling[2]),
    )


@functools.cache
def minus_log_c(b):
    with mp.workprec(CANCELLING):
        return mp.acosh(b / 2) / 2


@functools.cache
def minimum_of_two_arms(a, b, left, right):
    with mp.workprec(CANCELLING):
        square = mp.exp(-2 * minus_log_c(b))
        linear = (right - left) * square
        root = mp.sqrt(linear**2 + 4 * left * right)
        shift = mp.log(2 * left / (linear + root) if linear > 0 else (root - linear) / (2 * right))
        value, slope, curvature = two_arms(shift / a, a, b, left, right)
        assert abs(slope) < curvature / a * mp.ldexp(1, -1200)
        return shift / a, value


def asymmetric_log_exp(r, **parameters):
    if r == 0:
        return r, r, two_arms(minimum_of_two_arms(**parameters)[0], **parameters)[2]
    shift, least = minimum_of_two_arms(**parameters)
    spread = sum(abs(mp.mag(parameter)) for parameter in parameters.values())
    with mp.extraprec(2 * max(0, -mp.mag(r)) + 2 * spread):
        value, slope, curvature = two_arms(r + shift, **parameters)
        return value - least, slope, curvature


def softplus_loss(r):
    """Definition 3 for f = 1 + softplus: log(2e(1 + cosh r) − 1), less its value at 0."""
    return log_exp(r, b=2 - 1 / mp.e)


FORMULAS = {
    gh.Absolute: absolute,
    gh.AsymmetricLogExp: asymmetric_log_exp,
    gh.Barron: barron,
    gh.Cauchy: cauchy,
    gh.Huber: huber,
    gh.LogCosh: log_exp,
    gh.LogExp: log_exp,
    gh.LogLinear: log_linear,
    gh.Piecewise: piecewise,
    gh.PseudoHuber: pseudo_huber,
    gh.Quantile: quantile,
    gh.SmoothL1: smooth_l1,
    gh.Squared: squared,
    gh.Tukey: tukey,
}


def sample(generator, n):
    return 3 * generator.standard_t(2, n), generator.normal(0, 2, n)


def residuals(dtype, landmarks):
    """Every magnitude, and each landmark with its near and far neighbors, on alternating sides."""
    factors = [0.01, 0.3, 0.9, 1 - 1e-5, 1, 1 + 1e-5, 1.2, 3, 100]
    near = [mark * factor for mark in landmarks for factor in factors]
    near = [size for size in near if 0 < size <= float(np.finfo(dtype).max)]
    sizes = np.concatenate([[0], magnitudes(dtype), near]).astype(dtype)
    sizes[1::2] *= -1
    return np.zeros_like(sizes), sizes


def case(loss, *landmarks, formula=None, **bounds):
    """The landmarks are residuals where the loss changes its shape. Each parameter is one too."""
    if formula is None:
        parameters = dataclasses.asdict(loss)
        exact = {name: mp.mpf(value) for name, value in parameters.items()}
        formula = functools.partial(FORMULAS[type(loss)], **exact)
        landmarks += tuple(parameters.values())
    return Case(
        loss,
        exact=lambda y_true, y_pred: formula(y_pred - y_true),
        extremes=functools.partial(residuals, landmarks=landmarks),
        sample=sample,
        **bounds,
    )


def exponential_case(loss):
    """Rounding a·r shows in e^−ar: always in ψ′, and in ρ and ψ if the bowl is wide or lopsided."""
    is_plain = loss.b < 10 and getattr(loss, "left", 1) == getattr(loss, "right", 1)
    landmarks = [v / loss.a for v in (1, 36, 80, 360, 709, 745)]
    return case(loss, *landmarks, input_ulps=(0, 0, 2) if is_plain else (2, 2, 2))


def barron_case(alpha, c):
    """ψ′ has a zero if α < 1. Below α = −4, the high power magnifies the rounding of r/c."""
    zero = c * (1 + 1 / (1 - alpha)) ** 0.5 if alpha < 1 else c
    bounds = (0, 3 * (alpha < -4), 3 * (alpha < 1))
    return case(gh.Barron(alpha, c), zero, 37 * c, input_ulps=bounds)


def generalized_case(auxiliary, formula, growth, convex=True):
    """ψ′ is a difference of two terms, which are about `growth` = f″/f′ at the loss's level."""
    loss = gh.GeneralizedHuber(*auxiliary, convex=convex)
    return case(loss, 1.0, 19.0, 37.0, 709.0, formula=formula, hessian_operands=growth)


SCALES = (1e-300, 3e-9, 7e40, 1e300)
SINGLE_SCALES = (1e-9, 1 - 1e-12, 1e9)
ALPHAS = (2, 2 - 2**-52, 1.999, 1.3, 1 + 2**-52, 0.9, 1e-9, 0, -1e-310, -0.7, -2, -50, -1e18, -1e30)
SHAPES = (-2 + 2**-52, -1.9, -1, -0.3, 1e-300, 0.5, 2, 7, 1e6, 1e300)

CASES = [
    case(gh.Squared()),
    case(gh.Absolute()),
    *(case(gh.Quantile(q)) for q in (0.5, 0.1, 1e-300, 1 - 2**-53)),
    *(
        case(loss)
        for family in (gh.Huber, gh.SmoothL1, gh.Piecewise, gh.PseudoHuber, gh.Cauchy)
        for loss in (family(), *map(family, SCALES))
    ),
    # The ends of what is computed in float32, and a width that float32 rounds up.
    *(
        case(family(width))
        for family in (gh.Huber, gh.SmoothL1, gh.PseudoHuber, gh.Cauchy)
        for width in SINGLE_SCALES
    ),
    # In these two, ψ′ has a zero.
    *(
        case(gh.Tukey(c), c / 5**0.5, input_ulps=(0, 0, 2))
        for c in (4.685, *SCALES, *SINGLE_SCALES)
    ),
    *(
        case(gh.LogLinear(delta, tau), (delta * delta * tau) ** (1 / 3), input_ulps=(0, 0, 4))
        for delta, tau in [(1.0, 10.0), (5.0, 0.01), (1e-300, 1e300), (1e300, 1e-300)]
    ),
    *(case(gh.LogLinear(scale, scale), input_ulps=(0, 0, 4)) for scale in SCALES),
    case(gh.LogCosh(), 36.0, 44.0, 354.0),
    *(exponential_case(gh.LogExp(a)) for a in (0.83, 0.01, 4.0, *SCALES)),
    *(exponential_case(gh.LogExp(1.3, b)) for b in SHAPES),
    exponential_case(gh.LogExp(1e20, 1.0)),
    *(
        exponential_case(gh.AsymmetricLogExp(*parameters))
        for parameters in [
            (),
            (0.7, 5.0, 3.0, 0.4),
            (2.0, 2 + 2**-51, 1.0, 1 + 2**-52),
            (1.0, 1e6, 1e-4, 20.0),
            (1.0, 1e300),
            (1e-300, 3.0, 2.0),
            (1e20, 3.0, 2.0),
            (1.0, 2.0, 1e300),
            (1.0, 3.0, 1.0, 1e-300),
        ]
    ),
    *(barron_case(alpha, 0.7) for alpha in (1, *ALPHAS, -np.inf)),
    *(barron_case(alpha, c) for alpha in (2, 1, 0, -2, -np.inf) for c in (1e-300, 1e300)),
    # With a smaller c, ψ would overflow on ordinary data, which then has no computable center.
    *(barron_case(1.3, c) for c in (1e-200, 1e300)),
    generalized_case(auxiliaries.EXPONENTIAL, log_exp, lambda r: 1),
    generalized_case(
        auxiliaries.SHIFTED_EXPONENTIAL, functools.partial(log_exp, b=-1), lambda r: 2, convex=False
    ),
    generalized_case(
        auxiliaries.QUADRATIC, functools.partial(hyperbola, delta=2), lambda r: 1 / mp.hypot(2, r)
    ),
    generalized_case(auxiliaries.SOFTPLUS, softplus_loss, lambda r: 0.5),
]

POSITIVE = {
    gh.AsymmetricLogExp: ("a", "left", "right"),
    gh.Barron: ("c",),
    gh.Cauchy: ("c",),
    gh.Huber: ("delta",),
    gh.LogExp: ("a",),
    gh.LogLinear: ("delta", "tau"),
    gh.Piecewise: ("delta",),
    gh.PseudoHuber: ("delta",),
    gh.SmoothL1: ("beta",),
    gh.Tukey: ("c",),
}
OUT_OF_RANGE = {
    **{(loss, name): (0, -1, np.inf) for loss, names in POSITIVE.items() for name in names},
    (gh.AsymmetricLogExp, "b"): (1.999, np.inf, 1.7e308),
    (gh.Barron, "alpha"): (2.001, np.inf),
    (gh.LogExp, "b"): (-2, np.inf),
    (gh.Quantile, "q"): (0, 1, -0.5),
}

BAD_PARAMETERS = [
    *(BadParameter(*key, bad) for key, values in OUT_OF_RANGE.items() for bad in (*values, np.nan)),
    *(BadParameter(*key, "1", TypeError) for key in OUT_OF_RANGE),
    *(
        BadParameter(gh.GeneralizedHuber, name, 1.0, TypeError)
        for name in ("f", "f_prime", "f_second", "inverse", "convex")
    ),
]

# Every real number is a valid residual.
BAD_INPUTS = []
