"""The statements about losses in "Generalized Huber Loss for Robust Learning and its Efficient
Minimization for a Robust Statistics", and the places where they need a correction.
"""

import auxiliaries
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

import genhuber as gh

R = np.linspace(-6, 6, 49)
SHAPES = [(1.0, 0.0), (0.4, 3.0), (2.5, -1.5), (0.83, 10.0)]


def paper_form(loss, r):
    return loss.rho(r) + loss.offset


def exponential_auxiliary(a, b):
    """Eqs. 19 and 20."""
    return (
        lambda x: np.exp(a * x) + b,
        lambda x: a * np.exp(a * x),
        lambda x: a * a * np.exp(a * x),
        lambda y: np.log(y - b) / a,
    )


FAST_AUXILIARIES = [auxiliaries.QUADRATIC, *(exponential_auxiliary(*shape) for shape in SHAPES)]


@pytest.mark.parametrize("delta", [1.0, 2.5])
def test_eqs_2_to_4(delta):
    inside = abs(R) <= delta
    assert_allclose(paper_form(gh.Piecewise(delta), R), np.where(inside, R**2 / delta, abs(R)))
    eq_3 = np.where(inside, R**2 / (2 * delta) + delta / 2, abs(R))
    assert_allclose(paper_form(gh.SmoothL1(delta), R), eq_3, rtol=1e-15)
    eq_4 = delta * np.sqrt(1 + R**2 / delta**2)
    assert_allclose(paper_form(gh.PseudoHuber(delta), R) / delta, eq_4, rtol=1e-15)


def test_eq_3_is_neither_smooth_l1_nor_the_usual_huber_loss():
    assert paper_form(gh.SmoothL1(2.0), 5.0) == 5
    assert gh.SmoothL1(2.0).rho(5.0) == 4
    assert gh.Huber(2.0).rho(5.0) == 8


def test_eq_1_is_not_convex():
    loss = gh.Piecewise()
    assert loss([0.0, 2.0], 0.5) == loss([0.0, 2.0], 1.5) < loss([0.0, 2.0], 1.0)
    assert not loss.is_convex


def test_smooth_l1_does_not_jump_at_beta():
    sides = np.nextafter(3.0, [0, 9])
    assert_allclose(gh.SmoothL1(3.0).rho(sides), 1.5, rtol=1e-15)
    assert_allclose(gh.SmoothL1(3.0).psi(sides), 1.0, rtol=1e-15)


@pytest.mark.parametrize("auxiliary", [*FAST_AUXILIARIES, auxiliaries.SOFTPLUS])
def test_definition_3(auxiliary):
    f, _, _, g = auxiliary
    assert_allclose(paper_form(gh.GeneralizedHuber(*auxiliary), R), g(f(R) + f(-R)), atol=1e-14)


@pytest.mark.parametrize("auxiliary", FAST_AUXILIARIES)
def test_definition_3_outlasts_the_overflow_of_f(auxiliary):
    loss, r = gh.GeneralizedHuber(*auxiliary), np.array([-1e160, 1e300, np.finfo(float).max])
    assert_allclose(loss.rho(r), abs(r), rtol=1e-15)
    assert_allclose(loss.psi(r), np.sign(r), rtol=0)
    assert_allclose(loss.psi_prime(r), 0, atol=0)


@pytest.mark.parametrize("auxiliary", FAST_AUXILIARIES)
def test_lemma_2_the_asymptote_is_the_absolute_loss(auxiliary):
    assert_allclose(paper_form(gh.GeneralizedHuber(*auxiliary), [-1e7, 1e7]), 1e7, 0, 1e-6)


def test_lemma_2_needs_an_f_that_grows_fast():
    r = np.array([-50.0, 1e3, 1e7])
    assert_allclose(paper_form(gh.GeneralizedHuber(*auxiliaries.SOFTPLUS), r), abs(r) + 1, 1e-15)


@pytest.mark.parametrize("auxiliary", [*FAST_AUXILIARIES[1:], auxiliaries.SOFTPLUS])
def test_lemma_3_the_loss_is_quadratic_near_0(auxiliary):
    f, f_prime, f_second, g = auxiliary
    loss, r = gh.GeneralizedHuber(*auxiliary), np.array([1e-9, -1e-30, 1e-140])
    assert loss.offset == pytest.approx(g(2 * f(0.0)), rel=1e-15)
    factor = f_second(0.0) / f_prime(g(2 * f(0.0)))
    assert_allclose(loss.rho(r), factor * r**2, rtol=1e-14)
    assert_allclose(loss.psi([*r, 1e-305]), 2 * factor * np.array([*r, 1e-305]), rtol=1e-14)


@pytest.mark.parametrize("at_0", [0.0, 0.5, np.nan])
def test_lemma_3_takes_the_mean_of_both_sides_where_f_second_jumps(at_0):
    f, f_prime, _, g = auxiliaries.QUADRATIC
    loss = gh.GeneralizedHuber(f, f_prime, lambda x: np.heaviside(x, at_0) / 2, g)
    assert loss.psi_prime(0.0) == pytest.approx(1 / 2, rel=1e-15)


def test_example_1_is_the_pseudo_huber_loss():
    loss = gh.GeneralizedHuber(*auxiliaries.QUADRATIC)
    assert_allclose(paper_form(loss, R), 2 * np.sqrt(R**2 / 4 + 1), rtol=1e-15)
    assert_allclose(2 * loss.rho(R), special.pseudo_huber(2.0, R), rtol=1e-14)


@pytest.mark.parametrize(("a", "b"), SHAPES)
def test_eq_21_and_remark_1(a, b):
    up, down = np.exp(a * R), np.exp(-a * R)
    total = up + down + b
    for loss in (gh.LogExp(a, b), gh.GeneralizedHuber(*exponential_auxiliary(a, b))):
        assert_allclose(paper_form(loss, R), np.log(total) / a, atol=1e-14, rtol=0)
        assert_allclose(loss.psi(R), (up - down) / total, atol=1e-14, rtol=0)
        assert_allclose(loss.psi_prime(R), a * (4 + b * (up + down)) / total**2, 1e-14, 1e-14)


@pytest.mark.parametrize(("dtype", "overflow"), [(np.float32, 89), (np.float64, 710)])
def test_eq_21_neither_overflows_nor_cancels(dtype, overflow):
    found = gh.LogExp(1.0, 0.0).rho(np.array([overflow, 1e-8], dtype))
    assert_allclose(found, [overflow - np.log(2), 5e-17], rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("b", [0.0, 1e-3, 1.0, 50.0])
def test_lemma_4_a_log_of_summed_exponentials_is_convex(b):
    generator, loss = np.random.default_rng(4), gh.LogExp(1.7, b)
    (x, y), share = generator.normal(0, 3, (2, 1000)), generator.uniform(size=1000)
    log_sum = special.logsumexp([1.7 * x, -1.7 * x, 0 * x], b=[[1], [1], [b]], axis=0)
    assert_allclose(1.7 * paper_form(loss, x), log_sum, rtol=1e-14)
    chord = share * loss.rho(x) + (1 - share) * loss.rho(y)
    assert (loss.rho(share * x + (1 - share) * y) <= chord + 1e-14).all()
    assert loss.is_convex


@pytest.mark.parametrize("b", [-1.99, -1.0, -1e-9])
def test_remark_2_a_negative_b_is_not_convex(b):
    assert gh.LogExp(1.0, b).psi_prime(np.arccosh(-2 / b) + 1) < 0
    assert not gh.LogExp(1.0, b).is_convex


@pytest.mark.parametrize(("a", "b"), SHAPES)
def test_corollary_3(a, b):
    loss = gh.LogExp(a, b)
    assert loss.offset == pytest.approx(np.log(2 + b) / a, rel=1e-15)
    assert loss.rho(1e-9) == pytest.approx(a / (2 + b) * 1e-18, rel=1e-14, abs=0)
    assert loss.psi_prime(0.0) == pytest.approx(2 * a / (b + 2), rel=1e-15)


@pytest.mark.parametrize("b", [-1.5, 0.0, 30.0])
def test_example_2_a_large_a_gives_the_absolute_loss(b):
    for a in (1e2, 1e6, 1e12):
        assert_allclose(paper_form(gh.LogExp(a, b), R), abs(R), rtol=0, atol=4 / a)


def test_example_3_joins_the_square_to_the_absolute_loss_but_is_not_convex():
    loss = gh.LogExp(1.0, -1.0)
    assert loss.offset == 0
    assert_allclose(loss.rho([1e-8, -50.0]), [1e-16, 50], rtol=1e-15)
    assert loss.rho(3.0) > (loss.rho(2.0) + loss.rho(4.0)) / 2


def test_example_4_is_log_cosh_plus_log_2():
    for loss in (gh.LogExp(1.0, 0.0), gh.LogCosh()):
        assert_allclose(paper_form(loss, R), np.log(np.cosh(R)) + np.log(2), rtol=1e-15)


@pytest.mark.parametrize("b", [4.5, 10.0, 300.0])
def test_above_b_4_the_curvature_peaks_away_from_0(b):
    loss, r = gh.LogExp(1.5, b), np.linspace(0, 8, 80_001)
    curvature = loss.psi_prime(r)
    assert curvature.argmax() > 0
    assert curvature.max() == pytest.approx(1.5 * b**2 / (4 * (b**2 - 4)), rel=1e-8)
    assert loss.weight(r).max() > loss.weight(0.0) > loss.weight(1e3)
    assert gh.LogExp(1.5, 3.9).psi_prime(r).argmax() == 0


def arm(u, a, c):
    return np.log(c * np.exp(a * u) + 1 / c) / a


@pytest.mark.parametrize(("a", "c"), [(1.0, 1.0), (0.6, 0.5), (2.0, 0.1)])
def test_remark_3_splits_the_loss_into_two_arms(a, c):
    b = c**2 + c**-2
    for loss in (gh.LogExp(a, b), gh.AsymmetricLogExp(a, b)):
        assert_allclose(paper_form(loss, R), arm(R, a, c) + arm(-R, a, c), rtol=1e-14)


@pytest.mark.parametrize(("left", "right"), [(3.0, 1.0), (0.2, 5.0)])
def test_remark_3_with_unequal_slopes_is_shifted_back_to_0(left, right):
    a, c = 0.6, 0.5

    def unshifted(u):
        return right * arm(u, a, c) + left * arm(-u, a, c)

    shift = optimize.brentq(lambda u: unshifted(u + 1e-20j).imag * 1e20, -20, 20, xtol=1e-15)
    loss = gh.AsymmetricLogExp(a, c**2 + c**-2, left, right)
    assert abs(shift) > 1
    assert_allclose(paper_form(loss, R), unshifted(R + shift), rtol=1e-13)


def test_remark_3_gives_no_quantile_estimator():
    def center_of_a_gaussian(loss):
        def pull(c):
            return integrate.quad(lambda x: loss.psi(c - x) * stats.norm.pdf(x), -9, 9, points=[c])[
                0
            ]

        return optimize.brentq(pull, -3, 3, xtol=1e-6)

    quantile = stats.norm.ppf(0.9)
    assert center_of_a_gaussian(gh.Quantile(0.9)) == pytest.approx(quantile, abs=1e-5)
    assert center_of_a_gaussian(gh.AsymmetricLogExp(left=0.9, right=0.1)) < quantile - 0.5


def test_section_5_log_linear_is_quadratic_then_linear_then_logarithmic():
    loss = gh.LogLinear(1e-4, 1e4)
    assert loss.rho(1e-8) == pytest.approx(1e-16 / 2e-4, rel=1e-6, abs=0)
    assert loss.rho(1.0) == pytest.approx(1.0, rel=1e-3)
    assert loss.rho(1e13) - loss.rho(1e12) == pytest.approx(1e4 * np.log(10), rel=1e-6)
