"""Random shapes, layouts, types and values: every call gives a right answer or a clear error.

The examples are fixed. For a long random run, set `GENHUBER_FUZZ_EXAMPLES`.
"""

import dataclasses
import os
import warnings

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from oracle import assert_accurate, solve

import genhuber as gh

LONG_RUN = int(os.environ.get("GENHUBER_FUZZ_EXAMPLES", "0"))
fuzz = hypothesis.settings(
    max_examples=LONG_RUN or 150,
    derandomize=not LONG_RUN,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)

magnitudes = (st.floats(-2, 2) | st.floats(-300, 300)).map(lambda power: 10.0**power)
scales = st.sampled_from(["auto", "mad"]) | magnitudes
residual_losses = st.one_of(
    st.sampled_from([gh.Squared(), gh.Absolute(), gh.LogCosh(), gh.Quantile(0.3)]),
    st.builds(gh.LogExp, magnitudes, st.floats(-1.999, 10) | magnitudes),
    st.builds(gh.Barron, st.floats(-5, 2), st.floats(0.01, 100)),
    st.builds(gh.LogLinear, magnitudes, magnitudes),
    st.builds(gh.AsymmetricLogExp, magnitudes, st.floats(2, 50), st.floats(0.1, 10)),
    *(
        st.builds(loss, magnitudes)
        for loss in (gh.Huber, gh.SmoothL1, gh.PseudoHuber, gh.Piecewise, gh.Cauchy, gh.Tukey)
    ),
)
real_types = (
    hnp.floating_dtypes()
    | hnp.integer_dtypes()
    | hnp.unsigned_integer_dtypes()
    | hnp.boolean_dtypes()
)


@st.composite
def views(draw, shapes=hnp.array_shapes(min_dims=0, min_side=0, max_side=5), dtypes=real_types):  # noqa: B008
    array = draw(hnp.arrays(dtypes, shapes))
    array = array.transpose(draw(st.permutations(range(array.ndim))))
    steps = draw(st.tuples(*[st.sampled_from([1, 1, 2, -1])] * array.ndim))
    array = array[(*(slice(None, None, step) for step in steps), ...)]
    array.flags.writeable = False
    return array


def is_due(message, loss, x, scale):
    """Whether the loss can leave the floats here.

    Its ρ, ψ and ψ′ stay below about the square of a parameter, of its inverse, or of a residual.
    """
    sizes = [abs(value) for value in dataclasses.astuple(loss) if value]
    is_extreme = not all(1e-145 < size < 1e145 for size in sizes)
    if message.startswith("loss underflows"):
        return is_extreme
    with np.errstate(all="ignore"):
        x = np.asarray(x, float)
        x = np.unique(x[~np.isnan(x)])
        # A MAD is 0, which raises nothing, or else at least about the least gap.
        least_scale = np.diff(x).min(initial=np.inf) / 4 if isinstance(scale, str) else scale
        is_far = np.any(np.isinf(x) | (np.abs(x) / least_scale > 1e145))
    grows_fast = isinstance(loss, gh.Barron) or max(sizes, default=1) > 1e10
    return message.startswith("loss overflowed") and (is_extreme or (is_far and grows_fast))


def quietly(function, x, *arguments, scale, **options):
    """The last of `arguments` is the loss."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(no samples left|have a scale of 0)")
        try:
            return function(x, *arguments, scale=scale, **options)
        except ValueError as error:
            hypothesis.assume(not is_due(str(error), arguments[-1], x, scale))
            raise


def test_an_overflow_on_ordinary_input_is_not_excused():
    for message in ("loss overflowed", "loss underflows"):
        assert not is_due(message, gh.Cauchy(), [1.0, 1e300], "mad")
    assert is_due("loss overflowed", gh.Cauchy(1e200), [1.0, 1e200], 1.0)


@pytest.mark.parametrize(
    ("found", "expected"),
    [(1.0, np.inf), (-np.inf, np.inf), (np.nan, 1.0), (1.0, np.finfo(float).max)],
)
def test_the_accuracy_check_fails_on_a_wrong_answer(found, expected):
    with pytest.raises(AssertionError):
        assert_accurate(found, expected, 1.0)


@fuzz
@hypothesis.given(views(), residual_losses, scales, st.booleans(), st.data())
def test_any_array_gives_the_centers_of_its_clean_lanes(x, loss, scale, weighted, data):
    axes = data.draw(hnp.valid_tuple_axes(x.ndim))
    weights = np.ones(x.shape)
    if weighted:
        weights = data.draw(
            hnp.arrays(float, x.shape, elements=st.sampled_from([0, 0.1, 1, 1e-300, 1e300]))
        )
    options = {"scale": scale, "nan_policy": "omit"}
    found = quietly(
        gh.estimate, x, loss, axis=axes, weights=weights if weighted else None, **options
    )

    last = range(-len(axes), 0)
    lanes, weights = np.moveaxis(x, axes, last), np.moveaxis(weights, axes, last)
    for index in np.ndindex(found.center.shape):
        with np.errstate(invalid="ignore"):
            lane = lanes[index].astype(float).ravel()
        kept = (weights[index].ravel() > 0) & ~np.isnan(lane)
        assert found.count[index] == kept.sum()
        if not kept.any():
            assert np.isnan(found.center[index])
        elif np.isfinite(lane[kept]).all():
            slack = 1e-6 * np.abs(lane[kept]).max() + 1e-44
            with np.errstate(over="ignore"):
                assert lane[kept].min() - slack <= found.center[index] <= lane[kept].max() + slack


@fuzz
@hypothesis.given(
    st.lists(st.floats(-50, 50).map(lambda x: round(x, 3)), min_size=1, max_size=8),
    st.sampled_from([gh.LogExp(), gh.LogExp(5, 1), gh.Huber(), gh.PseudoHuber()]),
    st.just("mad") | st.floats(1e-3, 10),
    st.floats(-290, 290).map(lambda power: 10.0**power),
    st.sampled_from([0, 1e9]),
)
def test_centers_keep_their_accuracy_at_any_magnitude(values, loss, scale, unit, offset):
    x, scale = (np.array(values) + offset) * unit, scale if scale == "mad" else scale * unit
    assert_accurate(gh.center(x, loss, scale=scale), *solve(x, loss, scale))


@fuzz
@hypothesis.given(views(), residual_losses)
def test_any_array_gives_the_terms_of_its_clean_copy(r, loss):
    with np.errstate(invalid="ignore"):
        clean = np.array(
            r, np.float32 if r.dtype.kind == "f" and r.itemsize <= 4 else np.float64, order="C"
        )
    for method in (loss.rho, loss.psi, loss.psi_prime, loss.weight):
        found = method(r)
        np.testing.assert_array_equal(found, method(clean), strict=True)
        np.testing.assert_array_equal(np.isnan(found), np.isnan(clean))


@fuzz
@hypothesis.given(
    hnp.arrays(float, st.integers(0, 30)),
    residual_losses,
    scales,
    st.integers(1, 40),
    st.booleans(),
)
def test_groups_and_windows_are_nan_only_without_a_finite_median(x, loss, scale, window, centered):
    rolled = quietly(
        gh.rolling_center, x, window, loss, min_count=1, centered=centered, scale=scale
    )
    labels = np.arange(len(x)) // window
    keys, grouped = quietly(gh.group_center, x, labels, loss, scale=scale, nan_policy="omit")
    np.testing.assert_array_equal(keys, np.unique(labels))
    if np.isfinite(x).all():
        assert np.isfinite(rolled).all()
        assert np.isfinite(grouped).all()


@fuzz
@hypothesis.given(
    st.sampled_from(
        [
            gh.SquaredLog(),
            gh.AbsolutePercentage(),
            gh.Logistic(),
            gh.Focal(0.5),
            gh.Exponential(),
            gh.Hinge(),
        ]
    ),
    st.lists(
        st.tuples(st.sampled_from([0, 1]) | st.floats(), st.floats()), min_size=1, max_size=20
    ),
)
def test_pointwise_losses_give_numbers_or_name_the_bad_argument(loss, pairs):
    y_true, y_pred = np.array(pairs).T
    try:
        value, terms = loss.value(y_true, y_pred), loss.gradient_hessian(y_true, y_pred)
    except ValueError as error:
        message = str(error)
    else:
        finite = np.isfinite(y_true) & np.isfinite(y_pred)
        assert (value[finite] >= 0).all()
        assert not np.isnan(terms)[:, finite].any()
        return
    assert message.startswith(("y_true must", "y_pred must"))
