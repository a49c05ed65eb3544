"""The rules that every center keeps: equivariance, weights, NaN, infinities and axes."""

import numpy as np
import pytest
import scipy.stats
from oracle import assert_accurate, in_every_shape

import genhuber as gh

LOSSES = [gh.LogExp(), gh.LogExp(2, 3), gh.Huber(), gh.LogExp(1, -1), gh.Absolute(), gh.Squared()]
LENGTHS = [9, 500, 150_000]
every_loss = pytest.mark.parametrize("loss", LOSSES, ids=repr)
every_length = pytest.mark.parametrize("n", LENGTHS)


def samples(*shape):
    return np.random.default_rng(0).standard_t(3, shape)


@every_loss
@every_length
def test_translation_and_scale_equivariance(loss, n):
    x = np.round(samples(n) * 2**20) / 2**20
    center = gh.center(x, loss)
    assert_accurate(gh.center(x + 1024, loss), center + 1024, 2 * gh.mad(x))
    for factor in (-1, 3, 2.0**-900, 2.0**900):
        assert_accurate(gh.center(x * factor, loss), center * factor, 2 * gh.mad(x * factor))


@every_loss
@every_length
def test_integer_weights_are_repeats(loss, n):
    x, weights = samples(n), np.arange(n) % 4
    weighted = gh.estimate(x, loss, weights=weights, weight_kind="counts")
    repeated = gh.estimate(x.repeat(weights), loss)
    assert (weighted.scale, weighted.df) == pytest.approx((repeated.scale, repeated.df), rel=1e-15)
    np.testing.assert_allclose(weighted[:3], repeated[:3], rtol=1e-11, atol=1e-12)
    assert weighted.count == np.count_nonzero(weights)


@every_loss
@pytest.mark.parametrize("weight", [0.1, 1e-320, 1e308])
def test_equal_weights_change_nothing(loss, weight):
    x = np.array([0, 1, 2, 50, 60, 90.0])
    found = in_every_shape(x, loss, np.full(6, weight), scale=1.0)
    assert_accurate(found, gh.center(x, loss, scale=1.0), 25)


@every_loss
def test_a_zero_weight_drops_even_nan(loss):
    x, weights = [1, np.nan, 2, np.inf, 7], [1, 0, 1, 0, 1]
    found = in_every_shape(x, loss, weights, nan_policy="raise")
    assert_accurate(found, gh.center([1, 2, 7], loss), 2)


@every_loss
def test_nan_policies(loss):
    x = [1, 2, np.nan, 7]
    assert np.isnan(in_every_shape(x, loss)).all()
    assert_accurate(in_every_shape(x, loss, nan_policy="omit"), gh.center([1, 2, 7], loss), 2)


@every_length
def test_nan_raises_on_request(n):
    with pytest.raises(ValueError, match="x contains NaN"):
        gh.center(np.r_[samples(n), np.nan], nan_policy="raise")


@every_length
def test_masked_entries_are_left_out_under_any_policy(n):
    x = np.ma.masked_invalid(np.where(np.arange(n) % 3, samples(n), np.nan))
    assert_accurate(gh.center(x, nan_policy="raise"), gh.center(x.compressed()), 1)
    assert_accurate(gh.center(x, weights=np.full(n, 2)), gh.center(x.compressed()), 1)


@every_length
def test_empty_lanes_warn_once_and_spare_the_others(n):
    x = samples(3, n)
    x[:2] = np.nan
    with pytest.warns(RuntimeWarning, match="2 lane") as caught:
        found = gh.center(x, axis=1, nan_policy="omit")
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(found, [np.nan, np.nan, gh.center(x[2])])


def test_no_samples_and_no_lanes():
    for empty, options in [([], {}), ([1, 2], {"weights": [0, 0]}), (np.ma.masked_all(3), {})]:
        with pytest.warns(RuntimeWarning, match="no samples left"):
            assert np.isnan(gh.center(empty, **options))
    assert gh.center(np.empty((4, 0)), axis=0).shape == (0,)


@pytest.mark.parametrize("loss", LOSSES[:-1], ids=repr)
@pytest.mark.parametrize("scale", ["mad", 1.0])
def test_an_infinity_pulls_like_any_far_outlier(loss, scale):
    far = gh.center([1, 2, 4, 8, 1e6], loss, scale=scale)
    for outlier in (1e300, np.inf):
        assert_accurate(in_every_shape([1, 2, 4, 8, outlier], loss, scale=scale), far, 6)


@pytest.mark.parametrize("loss", LOSSES[:-1], ids=repr)
@pytest.mark.parametrize("scale", ["mad", 1.0])
@pytest.mark.parametrize("x", [[np.inf], [1, np.inf], [-np.inf, -np.inf, 3], [-np.inf, np.inf]])
def test_without_a_finite_minimizer_the_center_is_the_median(loss, scale, x):
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(in_every_shape(x, loss, scale=scale), np.median(x))


@pytest.mark.parametrize(
    ("x", "mean"),
    [
        ([1, 2, np.inf], np.inf),
        ([-np.inf, np.inf], np.nan),
        ([1.5e308] * 4, 1.5e308),
        ([-1e20, 1, 2, 1e20], 0.75),
    ],
)
def test_squared_gives_the_mean(x, mean):
    np.testing.assert_allclose(in_every_shape(x, gh.Squared()), mean, rtol=1e-15)


def test_a_flat_minimum_gives_its_midpoint():
    np.testing.assert_array_equal(in_every_shape([0, 1, 100, 700], gh.Huber(), scale=1.0), 50.5)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1), (0, 1, 2), ()])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("shape", [(3, 4, 5), (150, 2, 250)])
def test_axes_work_as_in_numpy(axis, keepdims, shape):
    x = samples(*shape)
    found = gh.center(x, gh.Absolute(), axis=axis, keepdims=keepdims, weights=np.ones(shape))
    expected = x if axis == () else np.median(x, axis=axis, keepdims=keepdims)
    np.testing.assert_array_equal(found, expected, strict=True)


@every_length
def test_each_lane_may_have_its_own_scale(n):
    x, scales = samples(2, 3, n), np.array([0.1, 1, 10])
    expected = [
        [gh.center(lane, scale=s) for lane, s in zip(row, scales, strict=True)] for row in x
    ]
    assert_accurate(gh.center(x, axis=2, scale=scales), np.array(expected), 0.1)
    kept = gh.center(x, axis=2, scale=scales[:, None], keepdims=True)
    assert_accurate(kept[..., 0], np.array(expected), 0.1)


@every_length
def test_estimate_gives_the_center_and_its_scale(n):
    x = samples(n)
    center, scale, _, count = gh.estimate(x)
    assert (center, count) == (gh.center(x), n)
    assert scale == pytest.approx(scipy.stats.median_abs_deviation(x, scale="normal"), rel=1e-15)
    assert gh.estimate(x, gh.Squared()).stderr == pytest.approx(scipy.stats.sem(x))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"loss": "huber"}, TypeError, "loss must be a residual loss"),
        ({"loss": gh.Huber}, TypeError, "loss must be a residual loss"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2 is out of bounds"),
        ({"axis": (0, -2)}, ValueError, "repeated axis"),
        ({"axis": 0.5}, TypeError, "axis must be"),
        ({"scale": "std"}, ValueError, "scale must be positive numbers, 'auto', 'mad'"),
        ({"scale": 0}, ValueError, "scale must be positive"),
        ({"scale": np.nan}, ValueError, "scale must be positive"),
        ({"scale": [1, -1, 1], "axis": 0}, ValueError, "scale must be positive"),
        ({"scale": [1, 1], "axis": 0}, ValueError, "scale must broadcast"),
        (
            {"weights": [1, 1, 1], "axis": 0},
            ValueError,
            r"weights must have shape \(2, 3\) or \(2,\)",
        ),
        ({"weights": [1, 1, -1], "axis": 1}, ValueError, "weights must be finite .* index 2"),
        ({"weights": [[1, 1, 1], [1, np.nan, 1]]}, ValueError, "weights must be finite .* index 4"),
        ({"weights": [np.inf, 1], "axis": 0}, ValueError, "weights must be finite .* index 0"),
        ({"weights": ["a", "b"], "axis": 0}, TypeError, "weights must hold real numbers"),
        ({"nan_policy": "skip"}, ValueError, "nan_policy must be"),
        ({"search": None}, ValueError, "search must be"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        gh.center(np.ones((2, 3)), **options)
