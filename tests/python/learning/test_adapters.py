"""Our losses in SciPy's least squares and in statsmodels' RLM, against their own."""

import pickle

import mpmath
import numpy as np
import pytest
import statsmodels.api as sm
from regression_cases import parameters, problem
from scipy.optimize import curve_fit, least_squares

import genhuber as gh
from genhuber.scipy import least_squares_loss
from genhuber.sklearn import RobustRegressor
from genhuber.statsmodels import norm

SCIPY_LOSSES = {
    "linear": gh.Squared(),
    "huber": gh.Huber(1.0),
    "soft_l1": gh.PseudoHuber(1.0),
    "cauchy": gh.Cauchy(1.0),
}
TIMES = np.linspace(0, 4, 60)
COUNTS = 5 * np.exp(-TIMES) + 0.1 * np.sin(37 * TIMES) + 8 * (np.arange(60) % 9 == 4)


def decay(t, height, rate):
    return height * np.exp(-rate * t)


@pytest.mark.parametrize("name", SCIPY_LOSSES)
def test_least_squares_gives_what_scipys_own_loss_does(name):
    ours, theirs = (
        least_squares(lambda p: decay(TIMES, *p) - COUNTS, [1, 2], loss=loss, f_scale=0.2)
        for loss in (least_squares_loss(SCIPY_LOSSES[name]), name)
    )
    assert ours.x == pytest.approx(theirs.x, rel=1e-7)
    assert ours.cost == pytest.approx(theirs.cost, rel=1e-10)


def test_curve_fit_gives_the_covariance_of_scipys_huber():
    ours, theirs = (
        curve_fit(decay, TIMES, COUNTS, method="trf", loss=loss, f_scale=0.2)[1]
        for loss in (least_squares_loss(gh.SmoothL1(1.0)), "huber")
    )
    assert ours == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize("z", [0, 1e-300, 1e-20, 1e-9, 1e-3, 1, 50])
def test_the_derivatives_in_the_square_hold_down_to_zero(z):
    def log_cosh(square):
        return 2 * mpmath.log(mpmath.cosh(mpmath.sqrt(square))).real

    with mpmath.workdps(400):
        expected = [float(mpmath.diff(log_cosh, z, order)) for order in range(3)]
    assert least_squares_loss(gh.LogCosh())([z])[:, 0] == pytest.approx(expected, rel=1e-6, abs=0)


def test_huber_has_no_second_derivative_in_the_square_near_zero():
    assert least_squares_loss(gh.Huber(1e-3))([0, 1e-9]).tolist() == [
        [0, pytest.approx(1e-9)],
        [1, 1],
        [0, 0],
    ]


def test_scipy_is_refused_an_asymmetric_loss():
    with pytest.raises(ValueError, match="not symmetric"):
        least_squares_loss(gh.AsymmetricLogExp(left=2))


@pytest.mark.parametrize("cov", ["H1", "H2", "H3"])
@pytest.mark.parametrize(
    ("loss", "peer"),
    [(gh.Huber(), sm.robust.norms.HuberT()), (gh.Tukey(), sm.robust.norms.TukeyBiweight())],
)
def test_rlm_gives_what_its_own_norm_does(loss, peer, cov):
    x, y = problem()
    ours, theirs = (sm.RLM(y, sm.add_constant(x), M).fit(cov=cov) for M in (norm(loss), peer))
    for name in ("params", "bse", "scale", "weights"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), rel=1e-8)
    assert "genhuber" in str(ours.summary())


@pytest.mark.parametrize("loss", [gh.LogExp(), gh.AsymmetricLogExp(left=3)], ids=repr)
def test_a_loss_means_the_same_to_rlm_as_to_our_regressor(loss):
    x, y = problem()
    found = sm.RLM(y, sm.add_constant(x), norm(loss)).fit(conv="coefs", tol=1e-12, maxiter=500)
    expected = RobustRegressor(loss, cov_type="huber", tol=1e-10).fit(x, y)
    assert found.params == pytest.approx(parameters(expected), rel=1e-7)
    assert found.bse[1:] == pytest.approx(expected.coef_stderr_, rel=1e-6)


def test_a_norms_functions_are_derivatives_of_each_other():
    it, z, step = norm(gh.AsymmetricLogExp(left=3)), np.array([-2.0, 0.5, 3.0]), 1e-6
    assert it.psi(z) == pytest.approx((it(z + step) - it(z - step)) / (2 * step))
    assert it.psi_deriv(z) == pytest.approx((it.psi(z + step) - it.psi(z - step)) / (2 * step))
    assert it.weights(z) == pytest.approx(it.psi(z) / z)
    assert it.weights(0.0) == 1


def test_the_adapters_pickle_by_their_public_names():
    data = pickle.dumps((norm(gh.Huber(2)), least_squares_loss(gh.Huber(2))))
    first, second = pickle.loads(data)
    assert (repr(first), first.rho(5.0), second([25.0])[0, 0]) == ("norm(Huber(delta=2.0))", 8, 16)
    assert b"genhuber._" not in data


@pytest.mark.parametrize("adapter", [least_squares_loss, norm])
def test_a_loss_that_cannot_be_reweighted_is_refused(adapter):
    with pytest.raises(ValueError, match="no curvature"):
        adapter(gh.Absolute())
    with pytest.raises(TypeError, match="loss must be a residual loss"):
        adapter("huber")
