"""The residual losses against other libraries, wherever they share a definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats
from sklearn.metrics import mean_pinball_loss
from statsmodels.robust import norms

import genhuber as gh

R = np.append(np.random.default_rng(0).normal(0, 4, 500), 0.0)


@pytest.mark.parametrize("delta", [0.1, 1.345, 7.0])
def test_scipy_special(delta):
    assert_allclose(gh.Huber(delta).rho(R), special.huber(delta, R), rtol=1e-15)
    assert_allclose(gh.SmoothL1(delta).rho(R), special.huber(delta, R) / delta, rtol=1e-15)
    assert_allclose(gh.PseudoHuber(delta).rho(R), special.pseudo_huber(delta, R), rtol=1e-14)
    assert_allclose(gh.Barron(1.0, delta).rho(R), special.pseudo_huber(1, R / delta), rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "family"), [("huber", gh.Huber), ("soft_l1", gh.PseudoHuber), ("cauchy", gh.Cauchy)]
)
def test_scipy_least_squares(name, family):
    fit = optimize.least_squares(lambda c: c - R, 0.5, loss=name, f_scale=1.7, max_nfev=1)
    assert fit.cost == pytest.approx(family(1.7).value(R, fit.x[0]).sum(), rel=1e-13)
    assert fit.grad[0] == pytest.approx(family(1.7).gradient(R, fit.x[0]).sum(), rel=1e-9)


def test_scipy_log_densities():
    for loss, density in [
        (gh.Cauchy(1.0), stats.cauchy()),
        (gh.LogCosh(), stats.hypsecant()),
        (gh.LogExp(1.0, 2.0), stats.logistic()),
    ]:
        factor = 2 if isinstance(loss, gh.Cauchy) else 1
        assert_allclose(factor * loss.rho(R), density.logpdf(0) - density.logpdf(R), 1e-14, 1e-14)


@pytest.mark.parametrize(
    ("loss", "norm"),
    [
        (gh.Huber(), norms.HuberT()),
        (gh.Huber(0.3), norms.HuberT(0.3)),
        (gh.Tukey(), norms.TukeyBiweight()),
        (gh.Tukey(2.0), norms.TukeyBiweight(2.0)),
        (gh.Barron(2.0), norms.LeastSquares()),
    ],
    ids=repr,
)
def test_statsmodels(loss, norm):
    assert_allclose(loss.rho(R), norm.rho(R) - norm.rho(np.zeros(1)), rtol=1e-14, atol=1e-14)
    assert_allclose(loss.psi(R), norm.psi(R), rtol=1e-14, atol=1e-14)
    assert_allclose(loss.psi_prime(R), norm.psi_deriv(R), rtol=1e-14, atol=1e-14)
    assert_allclose(loss.weight(R), norm.weights(R), rtol=1e-14, atol=1e-14)


@pytest.mark.parametrize("q", [0.05, 0.5, 0.9])
def test_scikit_learn_pinball(q):
    y_pred = R[::-1]
    assert gh.Quantile(q)(R, y_pred) == pytest.approx(mean_pinball_loss(R, y_pred, alpha=q), 1e-14)


@pytest.mark.parametrize(
    "loss", [gh.LogExp(), gh.Huber(), gh.PseudoHuber(), gh.Cauchy(), gh.Tukey()], ids=repr
)
def test_the_defaults_are_95_percent_efficient_on_gaussian_data(loss):
    r = np.linspace(-10, 10, 200_001)
    pull, density = loss.psi(r), stats.norm.pdf(r)
    # E[ψ′] = E[rψ] for a Gaussian, and the second has no jump.
    gain, variance = integrate.trapezoid([r * pull * density, pull**2 * density], r)
    assert gain**2 / variance == pytest.approx(0.95, abs=2e-4)
