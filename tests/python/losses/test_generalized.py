"""`GeneralizedHuber` and the callables that it is given."""

import dataclasses

import auxiliaries
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh

NAMES = ("f", "f_prime", "f_second", "inverse")
LOG_COSH = gh.GeneralizedHuber(*auxiliaries.EXPONENTIAL, convex=True)


class Spy:
    """Counts its calls, and raises `error` once it has one."""

    def __init__(self, function):
        self.function, self.calls, self.error = function, 0, None

    def __call__(self, x):
        self.calls += 1
        if self.error:
            raise self.error
        return self.function(x)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt()], ids=repr)
def test_an_exception_reaches_the_caller_unchanged(name, error):
    spy = Spy(getattr(LOG_COSH, name))
    loss = dataclasses.replace(LOG_COSH, **{name: spy})
    spy.error = error
    for call in (
        lambda: loss.psi(1.0),
        lambda: loss(0.0, np.ones(100_000)),
        lambda: gh.center([1.0, 2.0, 7.0], loss),
        lambda: dataclasses.replace(loss),
    ):
        with pytest.raises(type(error)) as raised:
            call()
        assert raised.value is error


def test_a_callable_is_called_by_the_block():
    spy = Spy(np.exp)
    loss = dataclasses.replace(LOG_COSH, f_second=spy)
    counts = []
    for n in (1, 1000):
        spy.calls = 0
        loss.psi(np.linspace(-3, 3, n))
        counts.append(spy.calls)
    assert counts[0] == counts[1] <= 3


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: x[:, None], ValueError),
        (lambda x: np.append(x, 1.0), ValueError),
        (lambda x: x + 0j, TypeError),
        (lambda x: "1", TypeError),
        (lambda x: None, TypeError),
    ],
)
def test_a_bad_result_names_its_callable(name, function, error):
    with pytest.raises(error, match=rf"\b{name} must"):
        dataclasses.replace(LOG_COSH, **{name: function})


def test_a_scalar_result_broadcasts():
    loss = gh.GeneralizedHuber(*auxiliaries.QUADRATIC)
    scalar = dataclasses.replace(loss, f_second=lambda x: 0.5)
    filled = dataclasses.replace(loss, f_second=lambda x: np.full_like(x, 0.5))
    assert_array_equal(scalar.psi_prime([0.0, 1.0, 9.0]), filled.psi_prime([0.0, 1.0, 9.0]))


def test_a_callable_may_overwrite_its_argument():
    loss = gh.GeneralizedHuber(*[lambda x: np.exp(x, out=x)] * 3, np.log)
    r = np.linspace(-5, 5, 40)
    assert_allclose(loss.psi(r), np.tanh(r), rtol=2e-15)


def test_overflow_in_f_is_silent_even_where_numpy_would_raise():
    with np.errstate(all="raise"):
        loss = gh.GeneralizedHuber(*auxiliaries.EXPONENTIAL)
        assert loss.rho(1e300) == 1e300


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inverse": np.sqrt}, "^inverse must undo f"),
        ({"f": np.reciprocal}, "^f must be finite at 0"),
        ({"f_prime": np.zeros_like}, "^f must rise"),
        ({"f": auxiliaries.exp_less_one, "inverse": np.log1p}, "^convex is claimed"),
        ({"f_second": lambda x: np.where(x < 3, np.exp(x), np.inf)}, "^f or .* straight line"),
    ],
)
def test_an_unusable_auxiliary_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        dataclasses.replace(LOG_COSH, **changes)


def test_a_hole_in_f_raises_and_gives_no_nan():
    loss = dataclasses.replace(LOG_COSH, f=lambda x: np.where(x == 2.5, np.nan, np.exp(x)))
    with pytest.raises(ValueError, match=r"not finite for residual -2\.5"):
        loss.rho([1.0, -2.5])


def test_a_jump_in_the_second_derivative_away_from_0_costs_few_digits():
    # f is Example 1 at δ = 1, plus (x − 1/2)² beyond 1/2. The quadrature must give way there.
    def f(x):
        return 1 + np.maximum(x, 0) ** 2 + np.maximum(x - 0.5, 0) ** 2

    loss = gh.GeneralizedHuber(
        f,
        lambda x: 2 * np.maximum(x, 0) + 2 * np.maximum(x - 0.5, 0),
        lambda x: 2.0 * (x > 0) + 2.0 * (x > 0.5),
        lambda y: 0.25 + np.sqrt(y / 2 - 0.5625),
    )
    r = np.linspace(0.2, 3, 200)
    assert_allclose(loss.rho(r), np.sqrt(f(r) / 2 - 0.0625) - np.sqrt(0.4375), rtol=1e-12)


@pytest.mark.parametrize("convex", [False, True])
@pytest.mark.parametrize(
    ("outlier", "scale"), [(30.0, 1e9), (30.0, 1e-2), (1e300, "mad"), (np.inf, "mad")]
)
def test_its_center_is_that_of_the_closed_form(convex, outlier, scale):
    x = np.append(np.random.default_rng(0).normal(5, 2, 3000), [outlier] * 200)
    loss = dataclasses.replace(LOG_COSH, convex=convex)
    expected = gh.center(x, gh.LogCosh(), scale=scale)
    assert gh.center(x, loss, scale=scale) == pytest.approx(expected, abs=2e-12)
