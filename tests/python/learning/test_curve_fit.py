"""`curve_fit` is SciPy's for the squared loss, and finds its own scale for the others."""

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import genhuber as gh
from genhuber.scipy import curve_fit

T = np.linspace(0, 5, 80)


def decay(t, height, rate, floor):
    return height * np.exp(-rate * t) + floor


def noisy(seed=0, outlier=5.0):
    y = decay(T, 3, 1.2, 0.5) + np.random.default_rng(seed).normal(0, 0.05, T.size)
    y[5::9] += outlier
    return y


@pytest.mark.parametrize(
    "options", [{}, {"sigma": 1 + T}, {"sigma": 1 + T, "absolute_sigma": True}]
)
def test_the_squared_loss_gives_scipys_fit(options):
    y = noisy(outlier=0)
    expected = scipy.optimize.curve_fit(decay, T, y, **options)
    for found, each in zip(
        curve_fit(decay, T, y, loss=gh.Squared(), **options), expected, strict=True
    ):
        assert_allclose(found, each, rtol=1e-4)


@pytest.mark.parametrize("loss", [gh.LogExp(), gh.Tukey()], ids=repr)
@pytest.mark.parametrize("options", [{}, {"bounds": (0, np.inf)}], ids=["free", "bounded"])
def test_the_fit_does_not_depend_on_the_units_of_y(loss, options):
    found, covariance = curve_fit(decay, T, noisy(), loss=loss, **options)
    assert_allclose(found, [3, 1.2, 0.5], atol=0.06)
    for unit in 1e3, 1e-6:
        units = np.array([unit, 1, unit])
        other = curve_fit(decay, T, noisy() * unit, units, loss=loss, **options)
        assert_allclose(other[0], found * units, rtol=1e-5)
        assert_allclose(other[1], covariance * np.outer(units, units), rtol=1e-3)
    assert_allclose(
        curve_fit(decay, T, noisy() * 1e3, loss=loss, **options)[0], found * [1e3, 1, 1e3], 1e-5
    )


def test_a_start_in_other_units_serves():
    found = curve_fit(decay, T, noisy() * 1e6, [1, 1, 0.1])[0]
    assert_allclose(found, curve_fit(decay, T, noisy())[0] * [1e6, 1, 1e6], 1e-5)


def test_a_fixed_scale_gives_scipys_huber_fit():
    options = {"loss": "huber", "f_scale": 0.1, "method": "trf", "ftol": 1e-14, "xtol": 1e-14}
    expected, _ = scipy.optimize.curve_fit(decay, T, noisy(), **options)
    assert_allclose(curve_fit(decay, T, noisy(), loss=gh.Huber(1), scale=0.1)[0], expected, 1e-6)


def test_how_far_an_outlier_is_does_not_matter():
    for outlier in 1e12, np.inf:
        assert_allclose(
            curve_fit(decay, T, noisy(0, outlier))[0], curve_fit(decay, T, noisy())[0], 1e-5
        )


def test_the_errors_have_the_size_of_the_true_spread():
    fits = [
        curve_fit(
            decay,
            T,
            noisy(seed, 0) + np.random.default_rng(-seed + 999).standard_t(2, 80) / 20,
            [3, 1, 0],
        )
        for seed in range(100)
    ]
    errors = np.sqrt(np.mean([covariance.diagonal() for _, covariance in fits], axis=0))
    assert_allclose(errors, np.std([found for found, _ in fits], axis=0), rtol=0.2)


def test_an_exact_fit_of_most_samples_is_found():
    y = decay(T, 3, 1.2, 0.5) + 9 * (np.arange(80) % 9 == 5)
    assert_allclose(curve_fit(decay, T, y)[0], [3, 1.2, 0.5], rtol=1e-7)


def test_missing_values_are_left_out_of_a_series_and_of_a_masked_array():
    y = np.where(T > 4, np.nan, noisy())
    expected = curve_fit(decay, T[T <= 4], y[T <= 4])[0]
    for given in pd.Series(y), np.ma.masked_invalid(y):
        assert_allclose(curve_fit(decay, pd.Series(T), given)[0], expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ydata": noisy() * np.nan}, "ydata contains NaN"),
        (
            {"ydata": pd.Series(T), "xdata": pd.Series(T)[::-1]},
            "xdata and ydata pair up by position",
        ),
        ({"ydata": T[:3], "xdata": T[:3]}, "more samples than the 3 parameters"),
        ({"xdata": T[:9]}, "f must give the shape of ydata"),
        ({"sigma": np.eye(80)}, "sigma must have shape"),
        ({"sigma": T}, "sigma must be positive"),
        ({"scale": "auto"}, "scale must be 'mad' or"),
        ({"loss": gh.Absolute()}, "has no curvature"),
        ({"f": lambda t, *parameters: t}, "p0 must be given"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        curve_fit(**{"f": decay, "xdata": T, "ydata": noisy(), **arguments})
