"""The spatial and the whitened center, against mpmath, SciPy and geometry."""

import mpmath as mp
import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh

SLOPES = {
    gh.Absolute(): lambda r: 1,
    gh.LogExp(): lambda r: mp.tanh(0.83 * r),
    gh.LogExp(1, 9): lambda r: 2 * mp.sinh(r) / (2 * mp.cosh(r) + 9),
    gh.Huber(): lambda r: min(r, 1.345),
    gh.PseudoHuber(1): lambda r: r / mp.sqrt(1 + r * r),
    gh.Cauchy(1): lambda r: r / (1 + r * r),
}
MEDIAN = gh.Absolute()
both_centers = pytest.mark.parametrize("center", [gh.spatial_center, gh.whitened_center])


def cloud(n=12, d=3, seed=0):
    return np.random.default_rng(seed).standard_t(2, (n, d))


def rotation(d):
    return np.linalg.qr(np.random.default_rng(d).standard_normal((d, d)))[0]


@mp.workdps(60)
def root_near(start, X, loss, scale=1.0, weights=None):
    """Where the gradient is 0. For a convex loss that is one point, whatever the start."""
    points = [mp.matrix(row) for row in np.asarray(X, float).tolist()]
    weights = np.ones(len(X)) if weights is None else weights

    def gradient(*center):
        total = mp.zeros(len(center), 1)
        for point, weight in zip(points, weights, strict=True):
            gap = mp.matrix(center) - point
            total += gap * (float(weight) * SLOPES[loss](mp.norm(gap) / scale) / mp.norm(gap))
        return list(total)

    # The nudge keeps the start off a sample, where the direction is 0/0.
    return np.array(list(mp.findroot(gradient, [mp.mpf(x) + 1e-25 for x in start])), float)


@pytest.mark.parametrize("loss", SLOPES, ids=repr)
@pytest.mark.parametrize("scale", [1e-9, 0.3, 1e9])
@pytest.mark.parametrize("shape", [(12, 3), (4, 6)])
def test_the_gradient_vanishes_at_the_center(loss, scale, shape):
    X, weights = cloud(*shape), np.linspace(1, 2, shape[0])
    found = gh.spatial_center(X, loss, scale=scale, weights=weights)
    assert_allclose(found, root_near(found, X, loss, scale, weights), rtol=0, atol=1e-13)


def test_the_default_scale_is_the_median_distance_to_the_geometric_median():
    X = cloud()
    median = root_near(gh.spatial_center(X, MEDIAN), X, MEDIAN)
    expected = root_near(median, X, gh.LogExp(), np.median(np.linalg.norm(X - median, axis=1)))
    assert_allclose(gh.spatial_center(X), expected, rtol=0, atol=1e-13)


def test_geometric_medians_known_from_geometry():
    fermat_point = gh.spatial_center([[-1, 0], [1, 0], [0, 5]], MEDIAN)
    assert_allclose(fermat_point, [0, 3**-0.5], rtol=0, atol=1e-14)
    where_diagonals_cross = gh.spatial_center([[0, 0], [9, 9], [0, 3], [2, -1]], MEDIAN)
    assert_allclose(where_diagonals_cross, [1, 1], rtol=0, atol=1e-14)


def pull_on_first(X):
    gaps = X[1:] - X[0]
    return np.linalg.norm((gaps / np.linalg.norm(gaps, axis=1, keepdims=True)).sum(axis=0))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("excess", [0, 1e-14, 1e-8, 0.01])
def test_a_median_on_a_sample_is_that_sample(seed, excess):
    X = cloud(seed=seed)
    weights = np.r_[pull_on_first(X) * (1 + excess), np.ones(11)]
    assert_array_equal(gh.spatial_center(X, MEDIAN, weights=weights), X[0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shortfall", [1e-2, 1e-6, 1e-10])
def test_a_median_next_to_a_sample_is_not_drawn_onto_it(seed, shortfall):
    X = cloud(seed=seed)
    weights = np.r_[pull_on_first(X) * (1 - shortfall), np.ones(11)]
    found = gh.spatial_center(X, MEDIAN, weights=weights)
    assert_allclose(found, root_near(found, X, MEDIAN, weights=weights), rtol=0, atol=1e-13)


def test_duplicates_hold_the_median_together():
    X = np.array([[0.1, 0.7]] * 2 + [[5, 0], [0, 5], [-4, -1]])
    assert_array_equal(gh.spatial_center(X, MEDIAN), X[0])


def embedded(X, d=3000):
    """The same points among `d` axes, and the rows that map them there."""
    basis = np.linalg.qr(np.random.default_rng(d).standard_normal((d, np.shape(X)[1])))[0].T
    return X @ basis, basis


def test_duplicates_hold_the_median_together_among_many_axes():
    X = np.repeat(embedded(cloud(6, 5))[0], [1, 1, 1, 1, 1, 2], axis=0)
    weights = np.r_[np.ones(5), [pull_on_first(X[-2::-1]) * 0.501] * 2]
    assert_array_equal(gh.spatial_center(X, MEDIAN, weights=weights), X[-1])


@pytest.mark.parametrize("loss", [MEDIAN, gh.LogExp(), gh.Cauchy(1)], ids=repr)
@pytest.mark.parametrize("far", [1, 1e8, 1e50, 1e200])
def test_dependent_points_among_many_axes_have_the_center_that_they_have_in_few(loss, far):
    X = cloud()
    X[0] *= far
    wide, basis = embedded(X)
    found = gh.spatial_center(wide, loss, scale=1)
    assert_allclose(found, root_near(basis @ found, X, loss) @ basis, rtol=0, atol=1e-15)


@both_centers
def test_an_axis_on_which_wide_points_agree_keeps_its_value(center):
    X = cloud(5, 40)
    X[:, :3] = [0, 0.1, 1e-300]
    assert_array_equal(center(X)[:3], X[0, :3])


def test_many_light_duplicates_hold_the_median_together():
    X = cloud(20_000)
    X[:4000] = [0.1, 0.2, 0.1]
    assert pull_on_first(X[3999:]) < 4000
    assert_array_equal(gh.spatial_center(X, MEDIAN), X[0])


def test_a_start_on_a_sample_that_is_not_the_median_is_left():
    X = np.array([[0.0, 0], [5, 0], [0, 5]])
    for loss, scale in [(MEDIAN, 1.0), (gh.LogExp(), 1e-30), (gh.Huber(), 5e-324)]:
        expected = [2.5 * (1 - 3**-0.5)] * 2
        assert_allclose(gh.spatial_center(X, loss, scale=scale), expected, rtol=1e-14)


@both_centers
@pytest.mark.parametrize("X", [[[0.1, 0.7]], [[0.1, 0.7]] * 3 + [[5, 0], [0, 5]]])
def test_a_majority_on_one_point_gives_that_point(center, X):
    assert_array_equal(center(X), [0.1, 0.7])


def test_a_majority_on_one_point_still_feels_a_given_scale():
    X = [[0.1, 0.7]] * 3 + [[5, 0], [0, 5]]
    found = gh.spatial_center(X, scale=1)
    assert_allclose(found, root_near(found, X, gh.LogExp()), rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    "direction", [[1.0], [0, -1], [0.6, -0.8], rotation(9)[0], embedded(np.eye(1))[1][0]]
)
@pytest.mark.parametrize(
    ("loss", "expected"), [(MEDIAN, 500.5), (gh.Huber(), 500.5), (gh.LogCosh(), 500.53111308147631)]
)
def test_points_on_a_line_give_the_midpoint_of_a_flat_minimum(direction, loss, expected):
    # An offset of the other sign could cancel, and leave the expected value few digits.
    offset = np.copysign(0.3, direction)
    X = np.outer([0, 1, 1000, 1003], direction) + offset
    found = gh.spatial_center(X, loss, scale=1)
    assert_allclose(found, np.multiply(expected, direction) + offset, rtol=1e-14)


@pytest.mark.parametrize("loss", SLOPES, ids=repr)
def test_one_dimension_equals_center_at_the_same_scale(loss):
    X = cloud(d=1)
    distance = np.median(np.abs(X - np.median(X)))
    assert gh.spatial_center(X, loss, scale=2) == gh.center(X, loss, scale=2, search="local")
    assert gh.spatial_center(X, loss) == gh.center(X, loss, scale=distance, search="local")
    assert_allclose(gh.whitened_center(X, loss), gh.center(X, loss), rtol=0, atol=1e-12)


@pytest.mark.parametrize("loss", [gh.Cauchy(), gh.Tukey(), gh.LogLinear(), gh.Piecewise()])
def test_a_loss_that_is_not_convex_descends_from_the_geometric_median(loss):
    X = np.random.default_rng(1).standard_normal((40, 2))
    X[:15] = X[:15] / 100 + [12, 5]

    def objective(center):
        return loss.rho(np.linalg.norm(X - center, axis=1)).sum()

    start = gh.spatial_center(X, MEDIAN)
    options = {"xatol": 1e-9, "fatol": 1e-13}
    expected = scipy.optimize.minimize(objective, start, method="Nelder-Mead", options=options).x
    assert_allclose(gh.spatial_center(X, loss, scale=1), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-30, 1e-12, 1])
def test_a_descent_that_starts_on_a_sample_stays_in_its_pit(scale):
    X = [[1000, 500], [0, 0], [0, 1]]
    found = gh.spatial_center(X, gh.Cauchy(), scale=scale, weights=[3, 1, 1])
    assert np.linalg.norm(found - X[0]) <= scale / 100


@both_centers
@pytest.mark.parametrize("shape", [(30, 4), (5, 20)])
def test_the_center_follows_rotation_and_translation(center, shape):
    X, turn = cloud(*shape), rotation(shape[1])
    assert_allclose(center(X @ turn + 7), center(X) @ turn + 7, rtol=0, atol=1e-12)


@both_centers
@pytest.mark.parametrize("unit", [2.0**-1000, 2.0**-540, 2.0**520, 2.0**1023])
@pytest.mark.parametrize("shape", [(30, 4), (5, 20), (8, 1)])
def test_the_center_follows_a_change_of_units(center, unit, shape):
    X = np.random.default_rng(0).uniform(-1.99, 1.99, shape)
    assert_allclose(center(X * unit) / unit, center(X), rtol=0, atol=1e-12)


@pytest.mark.parametrize("distance", [1e20, 1e99, 1e160, 1.7e308])
@pytest.mark.parametrize("loss", [MEDIAN, gh.LogExp(), gh.Cauchy(1)], ids=repr)
def test_a_far_outlier_has_the_limiting_pull(distance, loss):
    X = np.r_[cloud() * 1e-3, [[distance, -distance / 2, 0]]]
    found = gh.spatial_center(X, loss, scale=1e-3)
    assert_allclose(found, root_near(found, X, loss, 1e-3), rtol=0, atol=1e-16)


def test_an_outlier_too_far_for_an_unbounded_slope_is_refused():
    with pytest.raises(ValueError, match="X has a row over 1e100 times farther out"):
        gh.spatial_center(np.r_[cloud(), [[1e200, 0, 0]]], gh.Barron(1.5))


@both_centers
def test_the_squared_loss_gives_the_mean(center):
    X, weights = np.r_[cloud(), [[1e200, 0, 0]]], np.arange(1, 14)
    assert_allclose(center(X, gh.Squared(), weights=weights), np.average(X, 0, weights), rtol=1e-13)


@both_centers
@pytest.mark.parametrize("unit", [1, 2.0**-1060, 2.0**1020])
@pytest.mark.parametrize("d", [3, 15])
def test_integer_weights_repeat_rows_and_zero_drops_them(center, unit, d):
    X, counts = cloud(d=d), np.arange(12) % 4
    X[0], X[4] = np.nan, np.inf
    expected = center(np.repeat(X, counts, axis=0))
    assert np.isfinite(expected).all()
    assert_allclose(center(X, weights=counts * unit), expected, rtol=0, atol=1e-12)


@both_centers
def test_a_masked_entry_drops_its_row_and_nan_propagates(center):
    X = cloud()
    X[0, 1] = np.nan
    assert np.isnan(center(X)).all()
    assert_array_equal(center(np.ma.masked_invalid(X)), center(X[1:]))


@both_centers
@pytest.mark.parametrize("shape", [(12, 3), (6, 5), (6, 3000), (5000, 2)])
@pytest.mark.parametrize("weighted", [False, True])
def test_omit_drops_each_row_with_a_nan_or_an_infinity(center, shape, weighted):
    X, weights = cloud(*shape), np.linspace(1, 2, shape[0])
    X[0, -1], X[2, 0], X[-1, 1] = np.nan, np.inf, -np.inf
    # The weight of a dropped row must not push the others out of range.
    weights = np.r_[1e300, weights[1:] * 1e-300] if weighted else None
    kept = np.isfinite(X).all(axis=1)
    expected = center(X[kept], weights=weights[kept] if weighted else None)
    assert np.isfinite(expected).all()
    assert_array_equal(center(X, weights=weights, nan_policy="omit"), expected)


@both_centers
def test_omitting_every_row_gives_nan_and_a_warning(center):
    with pytest.warns(RuntimeWarning, match="no samples left"):
        assert_array_equal(center([[np.nan, 1], [2, np.inf]], nan_policy="omit"), [np.nan] * 2)


@both_centers
def test_raise_refuses_only_a_nan_that_has_weight(center):
    X = cloud()
    X[0, 1] = np.nan
    with pytest.raises(ValueError, match="X contains NaN, and nan_policy says to raise"):
        center(X, nan_policy="raise")
    assert_array_equal(center(np.ma.masked_invalid(X), nan_policy="raise"), center(X[1:]))


@both_centers
@pytest.mark.parametrize(("n", "weights"), [(0, None), (0, []), (2, [0, 0])])
def test_no_rows_give_nan_and_one_warning(center, n, weights):
    with pytest.warns(RuntimeWarning, match="no samples left") as caught:
        assert_array_equal(center(np.ones((n, 2)), weights=weights), [np.nan] * 2)
    assert [warning.filename for warning in caught] == [__file__]


@both_centers
def test_any_layout_and_type_is_read_and_left_unchanged(center):
    X = np.round(cloud() * 10)
    expected = center(X.tolist())
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for same in (X.copy(), np.asfortranarray(X), X.astype(">f8"), X.astype(np.int16), strided):
        assert_array_equal(center(same), expected, strict=True)
        assert_array_equal(same, X)
    assert_array_equal(center(X.astype(np.float32)), expected.astype(np.float32), strict=True)
    assert center(np.ones((3, 0))).shape == (0,)


@both_centers
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"X": [1, 2]}, ValueError, r"X must have shape \(n, d\)"),
        ({"X": [["a"]]}, TypeError, "X must hold real numbers"),
        ({"X": [[0, 1], [-np.inf, 2]]}, ValueError, "X must be finite .* -inf at index 2"),
        ({"X": [[0, np.inf]], "nan_policy": "raise"}, ValueError, "X must be finite .* index 1"),
        ({"nan_policy": "drop"}, ValueError, "nan_policy must be 'propagate', 'omit' or 'raise'"),
        ({"weights": [[1, 1]]}, ValueError, r"weights must have shape \(2,\)"),
        ({"weights": [1, -1]}, ValueError, "weights must be finite .* at index 1"),
        ({"loss": gh.Quantile(0.3)}, ValueError, "loss must be symmetric"),
        ({"loss": gh.AsymmetricLogExp(left=2)}, ValueError, "loss must be symmetric"),
        ({"loss": "huber"}, TypeError, "loss must be a residual loss"),
    ],
)
def test_bad_arguments_are_named(center, arguments, error, message):
    with pytest.raises(error, match=message):
        center(**{"X": np.eye(2), **arguments})


@pytest.mark.parametrize("scale", [0, -1.0, np.inf, np.nan, "std", [1, 2]])
def test_a_bad_scale_is_named(scale):
    with pytest.raises((TypeError, ValueError), match="scale must be"):
        gh.spatial_center(np.eye(2), scale=scale)


@pytest.mark.parametrize("shape", [(100_000, 3), (20, 30_000), (5000, 20), (300, 400)])
def test_large_inputs_converge_to_the_same_bits_on_any_thread_count(shape):
    X, threads = cloud(*shape), gh.get_num_threads()
    results = []
    try:
        for count in (1, 3):
            gh.set_num_threads(count)
            results.append([gh.spatial_center(X, MEDIAN), gh.spatial_center(X, scale=2)])
    finally:
        gh.set_num_threads(threads)
    assert_array_equal(*results)
    for center, slope in zip(results[0], [np.sign, lambda r: np.tanh(0.83 * r / 2)], strict=True):
        distances = np.linalg.norm(center - X, axis=1)
        assert np.linalg.norm(slope(distances) / distances @ (center - X)) < 1e-14 * len(X)


def test_a_loss_made_of_callables_works():
    loss = gh.GeneralizedHuber(np.exp, np.exp, np.exp, np.log, convex=True)
    X = cloud()
    found = gh.spatial_center(X, loss, scale=1 / 0.83)
    assert_allclose(found, root_near(found, X, gh.LogExp()), rtol=0, atol=1e-13)


def center_along(axes, X, weights=None):
    """The rows of `axes` are orthonormal, and span the points."""
    return X[0] + gh.center((X - X[0]) @ axes.T, axis=0, weights=weights) @ axes


@pytest.mark.parametrize("shape", [(200, 5), (6, 6), (6, 7), (8, 60_000), (150_000, 3), (300, 70)])
def test_whitening_centers_along_the_weighted_principal_axes(shape):
    X, weights = cloud(*shape), np.linspace(1, 3, shape[0])
    spread = (X - np.average(X, 0, weights)) * np.sqrt(weights)[:, None]
    expected = center_along(scipy.linalg.svd(spread, full_matrices=False)[2], X, weights)
    assert_allclose(gh.whitened_center(X, weights=weights), expected, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("distance", [1e6, 1e30, 1e300])
@pytest.mark.parametrize("d", [3, 30])
def test_an_outlier_cannot_carry_the_whitened_center_away(distance, d):
    X = np.random.default_rng(0).standard_normal((20, d))
    X[0] *= distance
    assert np.linalg.norm(gh.whitened_center(X)) < np.sqrt(d)


def test_whitening_is_equivariant_only_with_principal_axes_and_distinct_variances():
    X, turn = cloud(30), rotation(3)

    def miss(center, X):
        return np.linalg.norm(center(X @ turn) - center(X) @ turn)

    def zca_center(X):
        root = scipy.linalg.sqrtm(np.cov(X.T))
        return gh.center(X @ np.linalg.inv(root), axis=0) @ root

    assert miss(gh.whitened_center, X) < 1e-12
    assert miss(zca_center, X) > 1e-3
    equal_variances = scipy.linalg.orth(X - X.mean(axis=0))
    assert miss(gh.whitened_center, equal_variances) > 1e-4
    assert miss(gh.spatial_center, equal_variances) < 1e-14


@pytest.mark.parametrize("loss", [gh.Tukey(), gh.Barron(-2), gh.Barron(-np.inf)], ids=repr)
@pytest.mark.parametrize(("count", "scale"), [(2, 0.3), (4, 0.3), (4, 0.1), (6, 0.2), (1000, 0.03)])
def test_points_on_a_ring_give_a_minimum(loss, count, scale):
    points = np.exp(2j * np.pi * np.arange(count) / count)
    found = complex(*gh.spatial_center(np.c_[points.real, points.imag], loss, scale=scale))
    around = found + 0.01 * scale * np.exp(1j * np.arange(20))
    here, middle, *nearby = (loss.rho(abs(at - points) / scale).sum() for at in (found, 0, *around))
    assert here < middle
    assert here <= min(nearby) * (1 + 1e-12)
