"""Auxiliary functions for `GeneralizedHuber`, each as (f, f′, f″, inverse). They all pickle."""

import numpy as np
from scipy.special import expit

EXPONENTIAL = (np.exp, np.exp, np.exp, np.log)


def exp_less_one(x):
    # Not expm1: the loss must cope with an f whose small values have lost their digits.
    return np.exp(x) - 1


# The paper's Example 3.
SHIFTED_EXPONENTIAL = (exp_less_one, np.exp, np.exp, np.log1p)


def parabola(x):
    return np.maximum(x, 0) ** 2 / 4 + 1


def parabola_prime(x):
    return np.maximum(x, 0) / 2


def parabola_second(x):
    return (x > 0) / 2


def parabola_inverse(y):
    return 2 * np.sqrt(y - 1)


# The paper's Example 1, at δ = 2.
QUADRATIC = (parabola, parabola_prime, parabola_second, parabola_inverse)


def softplus(x):
    return 1 + np.logaddexp(0, x)


def softplus_prime(x):
    return expit(x)


def softplus_second(x):
    return expit(x) * expit(-x)


def softplus_inverse(y):
    return y - 1 + np.log(-np.expm1(1 - y))


# It grows too slowly for the paper's Lemma 2.
SOFTPLUS = (softplus, softplus_prime, softplus_second, softplus_inverse)
