"""What the center relies on in a residual loss: its limits, its symmetry and its weight."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import PRECISION, magnitudes
from residual_references import CASES

import genhuber as gh

INF = np.inf
SYMMETRIC = [
    case.loss
    for case in CASES
    if getattr(case.loss, "q", 0.5) == 0.5
    and getattr(case.loss, "left", 1) == getattr(case.loss, "right", 1)
]


@pytest.mark.parametrize(
    ("loss", "value", "slopes", "curvature"),
    [
        (gh.Squared(), INF, (-INF, INF), 2),
        (gh.Absolute(), INF, (-1, 1), 0),
        (gh.Quantile(0.25), INF, (-0.25, 0.75), 0),
        (gh.Huber(3.0), INF, (-3, 3), 0),
        (gh.SmoothL1(3.0), INF, (-1, 1), 0),
        (gh.Piecewise(3.0), INF, (-1, 1), 0),
        (gh.PseudoHuber(3.0), INF, (-3, 3), 0),
        (gh.LogCosh(), INF, (-1, 1), 0),
        (gh.LogExp(9.0, -1.9), INF, (-1, 1), 0),
        (gh.AsymmetricLogExp(0.3, 7.0, 0.1, 3.3), INF, (-0.1, 3.3), 0),
        (gh.GeneralizedHuber(np.exp, np.exp, np.exp, np.log), INF, (-1, 1), 0),
        (gh.LogLinear(), INF, (0, 0), 0),
        (gh.Cauchy(), INF, (0, 0), 0),
        (gh.Tukey(3.0), 1.5, (0, 0), 0),
        (gh.Barron(2.0, 2.0), INF, (-INF, INF), 0.25),
        (gh.Barron(1.5, 2.0), INF, (-INF, INF), 0),
        (gh.Barron(1.0, 2.0), INF, (-0.5, 0.5), 0),
        (gh.Barron(0.0, 2.0), INF, (0, 0), 0),
        (gh.Barron(-2.0, 2.0), 2, (0, 0), 0),
        (gh.Barron(-INF, 2.0), 1, (0, 0), 0),
    ],
    ids=repr,
)
def test_an_infinite_residual_gives_the_limits(loss, value, slopes, curvature):
    assert_array_equal(loss.rho([-INF, INF]), [value, value])
    assert_array_equal(loss.psi([-INF, INF]), slopes)
    assert_array_equal(loss.psi_prime([-INF, INF]), [curvature, curvature])


def test_no_residual_gives_nan_and_the_minimum_is_at_0():
    sizes = np.concatenate([[5e-324, 1e-310], 10.0 ** np.arange(-305, 308, 3), [INF]])
    r = np.concatenate([-sizes, sizes])
    for loss in (case.loss for case in CASES):
        assert loss.rho(0.0) == loss.psi(0.0) == 0, loss
        assert (loss.rho(r) >= 0).all(), loss
        assert (loss.psi(r) * np.sign(r) >= 0).all(), loss
        assert not np.isnan(loss.psi_prime(r)).any(), loss


def test_symmetry_is_exact():
    r = magnitudes(np.float64)
    for loss in SYMMETRIC:
        assert_array_equal(loss.rho(-r), loss.rho(r), err_msg=repr(loss))
        assert_array_equal(loss.psi(-r), -loss.psi(r), err_msg=repr(loss))


def test_the_weight_is_psi_over_r_and_its_limit_at_0():
    r = [-2.5, 1e-9, 0.3, 7.0]
    for case in CASES:
        with mp.workprec(PRECISION):
            expected = [float(case.exact(0, mp.mpf(size))[1] / size) for size in r]
            has_corner = isinstance(case.loss, gh.Absolute | gh.Quantile)
            expected.append(INF if has_corner else float(case.exact(0, mp.mpf(0))[2]))
        found = case.loss.weight([*r, 0.0])
        assert_allclose(found, expected, rtol=1e-13, atol=1e-298, err_msg=repr(case.loss))
