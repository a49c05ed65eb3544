"""A loss's efficiency on Gaussian data, and the loss that has a given one."""

import dataclasses

import numpy as np
import pytest
import scipy.optimize
from scipy.stats import norm

import genhuber as gh

TUNABLE = [gh.LogExp, gh.Huber, gh.PseudoHuber, gh.Cauchy, gh.Tukey]


@pytest.mark.parametrize(
    ("kind", "efficiency", "parameter"),
    [
        (gh.LogExp, 0.9, 1.278),
        (gh.LogExp, 0.99, 0.423),
        (gh.Huber, 0.9, 0.982),
        (gh.Huber, 0.99, 2.010),
        # From Holland and Welsch (1977).
        (gh.Huber, 0.95, 1.345),
        (gh.Cauchy, 0.95, 2.385),
        (gh.Tukey, 0.95, 4.685),
    ],
)
def test_known_tunings(kind, efficiency, parameter):
    found = dataclasses.astuple(kind.with_efficiency(efficiency))[0]
    assert found == pytest.approx(parameter, abs=5e-4)


@pytest.mark.parametrize("delta", [1e-3, 0.7, 1.345, 5])
def test_hubers_loss_has_its_closed_form(delta):
    inside = 2 * norm.cdf(delta) - 1
    squares = inside - 2 * delta * norm.pdf(delta) + 2 * delta**2 * norm.sf(delta)
    assert gh.Huber(delta).efficiency == pytest.approx(inside**2 / squares, rel=1e-9)


@pytest.mark.parametrize("q", [0.5, 0.9])
def test_a_quantile_has_its_closed_form(q):
    assert gh.Quantile(q).efficiency == pytest.approx(norm.pdf(norm.ppf(q)) ** 2 / (q * (1 - q)))


@pytest.mark.parametrize(
    "loss",
    [
        gh.Squared(),
        gh.Barron(-2),
        gh.AsymmetricLogExp(left=3),
        gh.GeneralizedHuber(np.exp, np.exp, np.exp, np.log, convex=True),
    ],
    ids=lambda loss: type(loss).__name__,
)
def test_a_smooth_loss_agrees_with_quadrature(loss):
    z, weights = np.polynomial.hermite_e.hermegauss(200)
    weights = weights / weights.sum()
    r = z + scipy.optimize.brentq(lambda center: weights @ loss.psi(center + z), -2, 2)
    expected = (weights @ loss.psi_prime(r)) ** 2 / (weights @ loss.psi(r) ** 2)
    assert loss.efficiency == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("kind", TUNABLE)
def test_a_tuned_loss_has_the_efficiency(kind):
    assert kind().efficiency == pytest.approx(0.95, abs=3e-4)
    for efficiency in 0.64, 0.8, 0.9999:
        loss = kind.with_efficiency(efficiency)
        assert type(loss) is kind
        assert loss.efficiency == pytest.approx(efficiency, abs=1e-10)
    for efficiency in 0, 1, 95, np.nan:
        with pytest.raises(ValueError, match="efficiency must be above"):
            kind.with_efficiency(efficiency)


def test_only_a_redescending_loss_goes_below_the_median():
    assert gh.Tukey.with_efficiency(0.287).c == pytest.approx(1.548, abs=2e-3)
    with pytest.raises(ValueError, match="above the median's 2/π"):
        gh.Huber.with_efficiency(0.6)
