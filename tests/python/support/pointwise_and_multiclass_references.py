"""The losses of ratios, labels and classes in mpmath, for the conformance suite."""

import itertools
from dataclasses import replace
from functools import partial

import mpmath as mp
import numpy as np
from reference import BadInput, BadParameter, Case, magnitudes

import genhuber as gh

# Beyond this, e⁻ˣ is far below every float, and mpmath would take long to say how far.
VANISHED = 1e7


def exp(x):
    return mp.exp(max(-VANISHED, min(VANISHED, x)))


def squared_log(y, prediction):
    log, base = mp.log1p(prediction) - mp.log1p(y), 1 + prediction
    return log**2, 2 * log / base, 2 * (1 - log) / base**2


def absolute_percentage(y, prediction):
    return abs((prediction - y) / y), mp.sign(prediction - y) / abs(y), mp.mpf(0)


def logistic(y, logit):
    y, p, q = max(y, 0), 1 / (1 + exp(-logit)), 1 / (1 + exp(logit))
    return y * softplus(-logit) + (1 - y) * softplus(logit), (1 - y) * p - y * q, p * q


def softplus(x):
    return max(x, 0) + mp.log1p(exp(-abs(x)))


def exponential(y, score):
    sign = 1 if y > 0 else -1
    value = exp(-sign * score)
    return value, -sign * value, value


def hinge(y, score):
    sign = 1 if y > 0 else -1
    return max(1 - sign * score, mp.mpf(0)), mp.mpf(-sign * (sign * score < 1)), mp.mpf(0)


def focal_in_log_p(gamma, p, q, log_p):
    """−q^γ·log p, and its first two derivatives in log p."""
    gamma = mp.mpf(gamma)
    first = gamma * q ** (gamma - 1) * p * log_p - q**gamma
    second = gamma * q ** (gamma - 1) * p * (log_p + 2 - (gamma - 1) * p * log_p / q)
    return -(q**gamma) * log_p, first, second


def focal(loss, y, logit):
    sign = 1 if y > 0 else -1
    alpha = 1 if loss.alpha is None else loss.alpha if y > 0 else 1 - mp.mpf(loss.alpha)
    p, q = 1 / (1 + exp(-sign * logit)), 1 / (1 + exp(sign * logit))
    value, first, second = focal_in_log_p(loss.gamma, p, q, -softplus(-sign * logit))
    return alpha * value, alpha * sign * first * q, alpha * (second * q * q - first * p * q)


def generalized_in_log_p(exponent, p, q, log_p):
    """(1 − p^exponent)/exponent, and its first two derivatives in log p."""
    power = exp(exponent * log_p)
    return -mp.expm1(max(exponent * log_p, -VANISHED)) / exponent, -power, -exponent * power


def softmax_focal(gamma, alpha, y, logits):
    return sum_over_classes(partial(focal_in_log_p, gamma), alpha, y, logits)


def sum_over_classes(in_log_p, alpha, y, logits):
    classes, top = range(len(logits)), max(logits)
    shares = [exp(logit - top) for logit in logits]
    rests = [mp.fsum(shares[:j] + shares[j + 1 :]) for j in classes]
    p, q = ([part / mp.fsum(shares) for part in parts] for parts in (shares, rests))
    log_total = mp.log1p(rests[logits.index(top)])
    value, gradient, hessian = 0, [0] * len(logits), [0] * len(logits)
    for j in classes:
        weight = mp.mpf(y[j] if isinstance(y, list) else int(y == j)) * (alpha[j] if alpha else 1)
        term, first, second = in_log_p(p[j], q[j], logits[j] - top - log_total)
        value += weight * term
        for i in classes:
            slope = q[i] if i == j else -p[i]
            gradient[i] += weight * first * slope
            hessian[i] += weight * (second * slope**2 - first * p[i] * q[i])
    return value, gradient, hessian


def all_pairs(truths, predictions, dtype):
    return tuple(grid.ravel().astype(dtype) for grid in np.meshgrid(truths, predictions))


def scores(dtype):
    # Where e⁻ˣ and its cube turn subnormal, in each type.
    edges = [87.1, 89.3, 91.7, 708.1, 709.9, 714.3, 29.8, 236.8]
    sizes = np.concatenate([magnitudes(dtype, 40), [1], edges])
    return np.concatenate([sizes, -sizes, [0]])


def label_extremes(labels, dtype):
    return all_pairs(labels, scores(dtype), dtype)


def ratio_extremes(dtype, negatives):
    values = np.concatenate([magnitudes(dtype, 9), negatives(dtype)]).astype(dtype)
    y_true, y_pred = all_pairs(values, values, dtype)
    neighbors = np.nextafter(values, dtype(0))
    return np.concatenate([y_true, values]), np.concatenate([y_pred, neighbors])


def above_minus_one(dtype):
    return [np.nextafter(dtype(-1), dtype(0)), -0.999, -0.3, -1e-20, 0]


def row_extremes(dtype, soft):
    top = float(np.finfo(dtype).max)
    sizes = [1e-30, 1e-7, 0.37, 2.9, 21.3, 83.7, 333.3, 690.1, 1e9, top]
    rows = [[size, 0.1, -size / 3] for size in sizes] + [[0.7, -size, 0.2] for size in sizes]
    rows += [[-size, size, size] for size in sizes] + [[0, 0, 0], [1e6 + 1, 1e6, 1e6 - 3]]
    truths = [[0.125, 0.25, 0.625], [0, 1, 0], [2**-20, 0, 1 - 2**-20]] if soft else range(3)
    y_true, y_pred = zip(*itertools.product(truths, rows), strict=True)
    return np.array(y_true, dtype), np.array(y_pred, dtype)


def positive_sample(generator, n):
    return generator.lognormal(size=n), generator.lognormal(size=n)


def signed_sample(generator, n):
    return generator.normal(1, 2, n), generator.normal(1, 2, n)


def label_sample(labels, generator, n):
    return generator.permutation(np.resize(labels, n)), generator.normal(0, 2, n)


def index_sample(generator, n):
    return generator.permutation(np.resize([0, 1, 2, 2], n)), generator.normal(0, 2, (n, 3))


def probability_sample(generator, n):
    return generator.dirichlet([1, 2, 3], n), generator.normal(0, 2, (n, 3))


def label_case(loss, exact, labels=(0, 1), input_ulps=(0, 0, 0)):
    sample = partial(label_sample, [*labels, labels[-1]])
    return Case(loss, exact, partial(label_extremes, labels), sample, input_ulps)


def focal_case(loss, labels=(0, 1)):
    # The Hessian crosses 0.
    return label_case(loss, partial(focal, loss), labels, (0, 0, 4 if loss.gamma else 0))


def row_case(loss, soft):
    gamma, alpha = getattr(loss, "gamma", 0), getattr(loss, "alpha", None)
    # The focal Hessian crosses 0, and so does the gradient when the truths are probabilities.
    input_ulps = (0, 4 if soft else 0, 4 if gamma else 0)
    exact, extremes = partial(softmax_focal, gamma, alpha), partial(row_extremes, soft=soft)
    return Case(loss, exact, extremes, probability_sample if soft else index_sample, input_ulps)


def generalized_case(loss, soft):
    exact = partial(sum_over_classes, partial(generalized_in_log_p, loss.q), None)
    # The Hessian crosses 0, and so does the gradient when the truths are probabilities.
    return replace(row_case(loss, soft), exact=exact, input_ulps=(0, 4 if soft else 0, 4))


CASES = [
    # The Hessian crosses 0.
    Case(
        gh.SquaredLog(),
        squared_log,
        partial(ratio_extremes, negatives=above_minus_one),
        positive_sample,
        (0, 0, 4),
    ),
    Case(
        gh.AbsolutePercentage(),
        absolute_percentage,
        partial(ratio_extremes, negatives=lambda dtype: -magnitudes(dtype, 3)),
        signed_sample,
    ),
    label_case(gh.Logistic(), logistic),
    label_case(gh.Logistic(), logistic, (-1, 1)),
    # The gradient crosses 0 where the probability meets the truth.
    label_case(gh.Logistic(), logistic, (1e-9, 0.3, 0.5, 0.999), (0, 4, 0)),
    label_case(gh.Exponential(), exponential),
    label_case(gh.Hinge(), hinge, (-1, 1)),
    focal_case(gh.Focal()),
    focal_case(gh.Focal(0.0, 0.75)),
    focal_case(gh.Focal(0.3), (-1, 1)),
    focal_case(gh.Focal(1.0, 0.25)),
    focal_case(gh.Focal(4.7)),
    focal_case(gh.Focal(2.0, 1e-50)),
    row_case(gh.CrossEntropy(), soft=False),
    row_case(gh.CrossEntropy(), soft=True),
    row_case(gh.SoftmaxFocal(), soft=False),
    row_case(gh.SoftmaxFocal(0.3, (0.5, 3.0, 1.0)), soft=False),
    row_case(gh.SoftmaxFocal(1.7, (0.5, 3.0, 1.0)), soft=True),
    generalized_case(gh.GeneralizedCrossEntropy(), soft=False),
    generalized_case(gh.GeneralizedCrossEntropy(0.013), soft=True),
]

BAD_PARAMETERS = [
    *(
        BadParameter(loss, "gamma", gamma)
        for loss in (gh.Focal, gh.SoftmaxFocal)
        for gamma in (-0.1, np.inf, np.nan)
    ),
    *(BadParameter(gh.Focal, "alpha", alpha) for alpha in (-0.1, 1.1, np.nan)),
    BadParameter(gh.Focal, "alpha", [0.25, 0.75], TypeError),
    *(
        BadParameter(gh.SoftmaxFocal, "alpha", alpha)
        for alpha in (0.25, (1,), (0, 0), (1, -1), (1, np.inf), (1, np.nan))
    ),
    BadParameter(gh.SoftmaxFocal, "alpha", "balanced", TypeError),
    *(BadParameter(gh.GeneralizedCrossEntropy, "q", q) for q in (0, 1e-310, 1.1, np.nan)),
]

LOGITS = np.zeros((2, 3))
BAD_INPUTS = [
    BadInput(gh.SquaredLog(), [0, -1, -2], [0, 0, 0], "y_true", 1),
    BadInput(gh.SquaredLog(), [0, 0, 0], [0, 0, -1], "y_pred", 2),
    BadInput(gh.AbsolutePercentage(), [1, 0, 0], [1, 1, 1], "y_true", 1),
    BadInput(gh.Logistic(), [0.5, 1.5], [0, 0], "y_true", 1),
    BadInput(gh.Logistic(), [-1, 1, 0.5], [0, 0, 0], "y_true", 2),
    BadInput(gh.Exponential(), [1, 0, -1], [0, 0, 0], "y_true", 2),
    BadInput(gh.Hinge(), [1, 2], [0, 0], "y_true", 1),
    BadInput(gh.Focal(), [0, 0.5], [0, 0], "y_true", 1),
    BadInput(gh.CrossEntropy(), [0, 3], LOGITS, "y_true", 1),
    BadInput(gh.CrossEntropy(), [-1, 0], LOGITS, "y_true", 0),
    BadInput(gh.CrossEntropy(), [[1, 0, 0], [0.5, 0.4, 0]], LOGITS, "y_true", 1),
    BadInput(gh.SoftmaxFocal(), [0, 1.5], LOGITS, "y_true", 1),
    BadInput(gh.SoftmaxFocal(), [[1, 0, 0], [0.5, 0.7, -0.2]], LOGITS, "y_true", 5),
    BadInput(gh.GeneralizedCrossEntropy(), [0, 3], LOGITS, "y_true", 1),
]
