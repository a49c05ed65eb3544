"""The center as a layer, in both libraries."""

import functools

import jax
import numpy as np
import pytest
import torch
from framework_paths import JAX, KERNELS, KINDS, on
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal
from torch import func
from torch.testing import assert_close

import genhuber as gh

LOSSES = [case.loss for case in KINDS if isinstance(case.loss, gh.ResidualLoss)]
LOSSES += [gh.Quantile(0.25), gh.AsymmetricLogExp(left=3.0), gh.LogExp(1.0, -1.0), gh.Barron(1.5)]
every_loss = pytest.mark.parametrize("loss", LOSSES, ids=repr)
both_libraries = on(KERNELS, JAX)
# PyTorch's forward mode and its compiler load parts of PyTorch that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.:FutureWarning")


def skewed(*shape):
    """Where the MAD's share of the gradient is far from 0."""
    return np.random.default_rng(0).lognormal(size=shape)


def differences(function, x, step=1e-6):
    """The gradient of the sum of `function`, by central differences."""
    moves = step * np.eye(x.size).reshape(-1, *x.shape)
    changes = [np.sum(function(x + move) - function(x - move)) for move in moves]
    return np.reshape(changes, x.shape) / (2 * step)


def gradient(x, *arguments, path=KERNELS, **options):
    return path.gradients(lambda x: path.center(x, *arguments, **options), path.array(x))[1]


@every_loss
@pytest.mark.parametrize("count", [7, 8])
def test_the_gradient_includes_the_share_of_the_mad(loss, count):
    x = skewed(count, 3)
    wanted = differences(lambda x: gh.center(x, loss, axis=0), x)
    assert_allclose(gradient(x, loss, axis=0), wanted, atol=1e-6)
    assert_allclose(gradient(x.astype(np.float32), loss, axis=0), wanted, atol=2e-5)


@every_loss
@pytest.mark.parametrize("has_scale", [False, True])
def test_weights_and_scales_have_their_gradients(loss, has_scale):
    x, weights, scale = skewed(2, 7), skewed(9)[2:], np.array([0.7, 2.0])
    operands = [x, weights, scale][: 3 if has_scale else 2]

    def by(center, x, weights, scale="mad"):
        return center(x, loss, axis=1, weights=weights, scale=scale)

    function = functools.partial(by, KERNELS.center)
    found, *gradients = KERNELS.gradients(function, *map(torch.tensor, operands))
    assert_allclose(found, by(gh.center, *operands), rtol=1e-12)
    for index, each in enumerate(gradients):

        def moved(operand, index=index):
            return by(gh.center, *operands[:index], operand, *operands[index + 1 :])

        assert_allclose(each, differences(moved, operands[index]), atol=1e-6)


@both_libraries
@pytest.mark.parametrize(
    ("axis", "keepdims"), [(None, False), (1, True), (-1, False), ((2, 0), False), ((), False)]
)
def test_any_axes_make_the_lanes(path, axis, keepdims):
    x, options = skewed(3, 5, 2), {"axis": axis, "keepdims": keepdims}
    factors = np.asarray(1 + gh.center(x, **options))
    found, slopes = path.gradients(
        lambda x: path.center(x, **options) * path.array(factors), path.array(x)
    )
    assert_allclose(found, gh.center(x, **options) * factors, rtol=1e-12, strict=True)
    assert_allclose(slopes, differences(lambda x: gh.center(x, **options) * factors, x), atol=1e-5)


@pytest.mark.parametrize(("shape", "axis"), [((5, 60_000), 0), ((60_000, 5), 1), ((3, 150_001), 1)])
def test_large_arrays_agree_with_their_lanes_alone(shape, axis):
    x = skewed(*shape).astype(np.float32)
    found = np.moveaxis(gradient(x, axis=axis), axis, -1)
    assert_allclose(found.sum(axis=-1, dtype=float), 1, rtol=1e-5)
    for lane in (0, len(found) // 2, -1):
        alone = gradient(np.moveaxis(x, axis, -1)[lane].astype(float))
        assert_allclose(found[lane], alone, rtol=1e-3, atol=1e-4 / len(alone))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("count", [131, 132])
def test_long_lanes_have_the_gradients_of_their_samples_and_weights(axis, count):
    x, weights = np.moveaxis(skewed(count, 2), 0, axis), skewed(count + 5)[5:]
    function = functools.partial(KERNELS.center, axis=axis)
    wanted = differences(lambda x: gh.center(x, axis=axis), x)
    assert_allclose(gradient(x, axis=axis), wanted, atol=1e-7)
    _, by_sample, by_weight = KERNELS.gradients(
        lambda x, w: function(x, weights=w), torch.tensor(x), torch.tensor(weights)
    )
    wanted = differences(lambda x: gh.center(x, axis=axis, weights=weights), x)
    assert_allclose(by_sample, wanted, atol=1e-7)
    wanted = differences(lambda w: gh.center(x, axis=axis, weights=w), weights)
    assert_allclose(by_weight, wanted, atol=1e-7)


@both_libraries
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
@pytest.mark.parametrize("axis", [1, (0, 1), (0, 2)])
def test_the_gradient_does_not_depend_on_the_memory_order(path, order, axis):
    x = skewed(3, 5, 4).transpose(order)
    given = torch.from_numpy(x) if path is KERNELS else path.array(x)
    found = path.gradients(lambda x: path.center(x, axis=axis), given)[1]
    assert_allclose(found, differences(lambda x: gh.center(x, axis=axis), x), atol=1e-6)


@every_loss
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", ["auto", "mad", 1e-3])
def test_degenerate_lanes_have_a_finite_gradient_that_sums_to_1(loss, dtype, scale):
    top, inf = np.finfo(dtype).max, np.inf
    lanes = [
        [2, 2, 2, 2, 2, 2],
        [0, 0, 0, 0, 1, 9],
        [0, 1, 2, 1000, 1001, 1005],
        [1, 2, 3, 5, 8, inf],
        [-inf, -inf, 1, 2, inf, inf],
        [1, 2, inf, inf, inf, inf],
        [-top, -top / 2, 0, top / 3, top / 2, top],
    ]
    x = np.array(lanes, dtype)
    x = x[~np.isnan(gh.center(x, loss, axis=1, scale=scale))]
    found = gradient(x, loss, axis=1, scale=scale)
    assert np.isfinite(found).all()
    assert_allclose(found.sum(axis=1), 1, rtol=1e-5)


@both_libraries
def test_no_spread_and_no_curvature_give_the_gradient_of_a_median(path):
    assert_allclose(gradient([4.0, 9, 4, 4], path=path), [1 / 3, 0, 1 / 3, 1 / 3])
    assert_allclose(gradient([0.0, 1, 50, 70], gh.Huber(), scale=1.0, path=path), [0, 0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("x", "loss", "scale"),
    [
        (skewed(8) + 1e5, gh.LogExp(), "mad"),
        (skewed(8), gh.LogExp(300.0), "mad"),
        ([0, 1, 200, 203], gh.LogCosh(), 1.0),
    ],
)
def test_float32_keeps_its_gradient_where_its_own_rounding_would_spoil_it(x, loss, scale):
    x = np.array(x, np.float32)
    wanted = differences(lambda x: gh.center(x, loss, scale=scale), x.astype(float), 2**-16)
    assert_allclose(gradient(x, loss, scale=scale), wanted, atol=1e-5)


@both_libraries
@pytest.mark.parametrize("count", [12, 400])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_gradient_follows_the_spread_of_ties(path, count, weighted):
    rng = np.random.default_rng(count)
    values, runs = (
        np.array([0, 0.9, 2.1, 2.8, 7]),
        rng.choice(5, count, p=[0.3, 0.3, 0.2, 0.1, 0.1]),
    )
    weights = rng.uniform(1, 2, count) if weighted else None
    wanted = differences(lambda values: gh.center(values[runs], weights=weights), values)
    found = gradient(
        values[runs], path=path, weights=weights if weights is None else path.array(weights)
    )
    assert_allclose(np.bincount(runs, found, 5), wanted, atol=1e-6)


@both_libraries
def test_features_that_are_mostly_zero_do_not_pool_to_zero(path):
    x = path.array([0.0] * 8 + [1] * 2)
    assert path.numpy(path.center(x)) == pytest.approx(0.130017, abs=1e-6)
    assert path.numpy(path.center(x, scale="mad")) == 0


def test_integer_weights_equal_repeated_samples():
    x, counts = skewed(5), np.array([2, 1, 3, 1, 1])
    wanted = np.bincount(np.repeat(range(5), counts), gradient(np.repeat(x, counts)))
    assert_allclose(
        gradient(x, weights=torch.tensor(counts), weight_kind="counts"), wanted, rtol=1e-10
    )


@both_libraries
@pytest.mark.parametrize("loss", [gh.LogExp(), gh.Squared(), gh.Absolute()], ids=repr)
def test_samples_that_are_left_out_get_0(path, loss):
    x = skewed(6)
    spoiled = path.array([np.nan, np.inf, np.nan, *x])

    def function(x, weights):
        return path.center(x, loss, weights=weights, nan_policy="omit")

    _, by_sample, by_weight = path.gradients(function, spoiled, path.array([0, 0.0] + [1] * 7))
    assert_allclose(by_sample, [0, 0, 0, *gradient(x, loss)], atol=1e-14)
    assert np.isfinite(by_weight).all()


def test_a_lane_whose_center_is_nan_gets_zeros():
    x = np.array([[1, np.nan, 3], [1, 2, 3], [1, 2, 4]])
    weights = torch.tensor([[1], [0], [1]]).expand(3, 3)
    with pytest.warns(RuntimeWarning, match="1 lane") as caught:
        found = gradient(x, axis=1, weights=weights)
    assert len(caught) == 1
    assert_allclose(found, [[0, 0, 0], [0, 0, 0], gradient(x[2])])


@both_libraries
def test_no_lanes_give_no_gradient(path):
    assert gradient(np.ones((0, 3)), axis=1, path=path).shape == (0, 3)


@both_libraries
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_the_result_has_the_type_of_the_samples(path, dtype):
    x = path.array([1, 2, 4, 5, 1000], dtype)
    function = functools.partial(path.center, loss=gh.Huber(4.0), scale=1)
    assert function(x).dtype == x.dtype
    assert [each.tolist() for each in path.gradients(function, x)] == [4, [0.25] * 4 + [0]]


def test_a_center_may_be_changed_in_place():
    x = torch.tensor([1.0, 3.0])
    assert KERNELS.gradients(lambda x: KERNELS.center(x).mul_(2), x)[1].tolist() == [1, 1]


@both_libraries
def test_integers_give_floats(path):
    assert path.numpy(path.center(path.array([1, 2]))) == 1.5


@both_libraries
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"loss": gh.GeneralizedHuber(np.exp, np.exp, np.exp, np.log)}, TypeError, "Generalized"),
        ({"loss": gh.Focal()}, TypeError, "loss must be a residual loss"),
        ({"loss": 0}, TypeError, "write (dim|axis)=0"),
        ({"scale": "qn"}, ValueError, "scale must be 'auto', 'mad' or positive"),
        ({"scale": 0}, ValueError, "scale must be positive"),
        ({"scale": np.ones(2), "axis": 0}, ValueError, "scale must broadcast"),
        ({"weights": np.ones(5), "axis": 0}, ValueError, "weights must"),
        ({"nan_policy": "skip"}, ValueError, "nan_policy"),
        ({"search": "wide"}, ValueError, "search"),
        ({"axis": 2}, IndexError, "out of bounds"),
    ],
)
def test_a_bad_argument_is_named(path, options, error, message):
    options = {k: path.array(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}
    with pytest.raises(error, match=message):
        path.center(path.array(np.ones((2, 3))), **options)


@both_libraries
def test_bad_data_raises_on_the_host(path):
    with pytest.raises((ValueError, jax.errors.JaxRuntimeError), match="NaN"):
        path.numpy(path.center(path.array([1.0, np.nan]), nan_policy="raise"))


@both_libraries
def test_a_second_derivative_raises(path):
    x = path.array(skewed(5))
    with pytest.raises(NotImplementedError, match="no second"):
        path.hessian_times(path.center, x, x)


def pooled(path, x, weights, scale):
    return path.center(x, axis=0, weights=weights) + path.center(
        x, gh.Cauchy(), axis=0, scale=scale
    )


OPERANDS = skewed(7, 2), skewed(9)[2:], np.array([0.7, 2.0])


def test_pytorch_checks_both_modes():
    operands = [torch.tensor(each, requires_grad=True) for each in OPERANDS]
    function = functools.partial(pooled, KERNELS)
    assert torch.autograd.gradcheck(
        function, operands, check_forward_ad=True, check_batched_grad=True
    )


def test_jax_checks_both_modes():
    check_grads(jax.jit(functools.partial(pooled, JAX)), OPERANDS, order=1, eps=1e-6)


def test_vmap_and_grad_treat_a_batch_as_more_lanes():
    x, weights = skewed(7, 3), skewed(9)[2:]
    wanted = gradient(x, axis=0, weights=torch.tensor(weights)).T
    for path, library in [(KERNELS, func), (JAX, jax)]:
        function = functools.partial(path.center, weights=path.array(weights))
        found = library.vmap(library.grad(function), 1)(path.array(x))
        assert_allclose(path.numpy(found), wanted, rtol=1e-10)


def test_pytorch_compiles_the_layer_to_one_graph_for_any_shape():
    function = functools.partial(pooled, KERNELS)
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    for count, scale in [(5, 0.5), (6, 2.0), (7, 3.0)]:
        x, weights = torch.tensor(skewed(count, 2)), torch.tensor(skewed(count))
        found, wanted = (
            KERNELS.gradients(functools.partial(each, scale=scale), x, weights)
            for each in (compiled, function)
        )
        assert_close(found, wanted)


def test_the_operators_describe_their_results_to_the_compiler():
    x = torch.tensor(skewed(2, 5, 3)).transpose(0, 2)
    options = "Huber", [1.0], [-2], "propagate", "global", "sampling", "auto"
    checks = {"test_utils": ("test_schema", "test_faketensor")}
    operators = torch.ops.genhuber
    torch.library.opcheck(operators.center, (x, x, None, *options), **checks)
    torch.library.opcheck(operators.center_partials, (x, x, None, True, *options), **checks)
    assert_array_equal(KERNELS.center(x.to("meta"), axis=1).shape, (3, 2))
