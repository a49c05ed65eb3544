"""Every loss under JAX's checks and transforms, and beside optax's."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from astropy.units import Quantity
from astropy.utils.masked import Masked
from framework_paths import JAX, KINDS, LENGTH, every_kind, sample
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.testing import assert_allclose

import genhuber as gh
from genhuber.jax import adaptive_loss, aggregate, center, loss

MESH, ROWS = Mesh(jax.devices("cpu"), ("rows",)), PartitionSpec("rows")
BY_ROWS = NamedSharding(MESH, ROWS)


@every_kind
def test_both_derivatives_match_finite_differences(case):
    (y_true, y_pred), generator, step = sample(case, LENGTH), np.random.default_rng(0), 1e-7
    point = [y_pred, np.linspace(0.5, 2, LENGTH)]
    point += [y_true] if isinstance(case.loss, gh.ResidualLoss) else []
    direction = [generator.normal(size=each.shape) for each in point]

    @jax.value_and_grad
    def with_gradient(point):
        prediction, weights, truth = [*point, y_true][:3]
        return loss(case.loss, prediction, truth, weights=weights, reduction="mean")

    below, above = (
        with_gradient([x + by * move for x, move in zip(point, direction, strict=True)])
        for by in (-step, step)
    )
    slope, curvatures = jax.tree.map(lambda a, b: np.subtract(a, b) / (2 * step), above, below)
    (_, gradients), pull_back = jax.vjp(with_gradient, point)
    assert_allclose(sum(map(np.vdot, gradients, direction)), slope, atol=1e-7, rtol=1e-6)
    for found, wanted in zip(*pull_back((0.0, direction)), curvatures, strict=True):
        assert_allclose(found, wanted, atol=1e-6 / LENGTH, rtol=1e-6)


def test_a_loss_can_be_a_static_argument():
    compiled = jax.jit(loss, static_argnums=0)
    assert [compiled(gh.Huber(delta), 5.0, 0.0) for delta in (1, 2)] == [4.5, 8]


def test_a_training_loop_inside_scan_differentiates_in_its_start():
    def descend(start):
        def step(logit, label):
            return logit - jax.grad(loss, argnums=1)(gh.Logistic(), logit, label), None

        return jax.lax.scan(step, start, jnp.array([1.0]))[0]

    assert jax.grad(descend)(0.0) == 0.75


def test_a_third_derivative_raises():
    with pytest.raises(NotImplementedError, match="no third"):
        jax.grad(jax.grad(jax.grad(lambda x: loss(gh.LogCosh(), x, 0.0))))(1.0)


def test_a_parameter_beyond_float32_asks_for_float64():
    with jax.enable_x64(False), pytest.raises(ValueError, match="jax_enable_x64"):
        loss(gh.Huber(1e300), 1.0, 0.0)


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (np.ma.masked_equal([0, 1], 0), "not be a masked array"),
        ([np.ma.masked_equal([0, 1], 0)], "not be a masked array"),
        (Masked([0, 1], [True, False]), "not be a masked array"),
        (Quantity([1.0], "km"), "hold plain numbers, not 'km'"),
    ],
)
def test_a_mask_or_a_unit_is_refused_and_never_dropped(targets, message):
    with pytest.raises(TypeError, match=f"targets must {message}"):
        loss(gh.Huber(), 1.0, targets)


def test_strict_promotion_and_nan_checks_accept_clean_data():
    logits, labels = jnp.zeros((2, 4), jnp.bfloat16), jnp.array([1, 9])
    mean = functools.partial(loss, gh.CrossEntropy(), reduction="mean", ignore_index=9)
    with jax.numpy_dtype_promotion("strict"), jax.debug_nans():
        gradient = jax.jit(jax.grad(mean))(logits, labels)
    assert gradient.tolist() == [[0.25, -0.75, 0.25, 0.25], [0, 0, 0, 0]]


def every_call(x, shared):
    """Of rows of three, with each operand that may broadcast given fewer dimensions."""
    weights, labels = jnp.array([1.0, 0.0, 2.0]), jnp.zeros(len(x), int)
    results = [
        loss(gh.Squared(), x, 0.0, weights=weights, scale=shared, reduction="mean"),
        loss(gh.Huber(), x, 0.0, scale="auto", reduction="mean"),
        loss(gh.Logistic(), shared[0], x > 0),
        loss(gh.SoftmaxFocal(alpha=(1, 2, 3)), x, labels, ignore_index=1),
        loss(gh.SoftmaxFocal(alpha=(1, 2, 3)), x, jnp.full(x.shape, 1 / 3)),
        adaptive_loss(x, 0.0, shared / 2, shared),
        center(x, axis=1, weights=shared),
        center(shared, scale=abs(x[0, 0])),
    ]
    return sum(each.sum() for each in results)


def summed_over_shards(function):
    """The value and the gradients, for rows that are sharded and an operand that is not."""

    @jax.shard_map(mesh=MESH, in_specs=(ROWS, PartitionSpec()), out_specs=PartitionSpec())
    def total(x, shared):
        return jax.lax.psum(function(x, shared), "rows")

    return jax.jit(jax.value_and_grad(total, (0, 1)))


def test_every_call_traces_on_shards_and_without_rank_promotion():
    with jax.numpy_rank_promotion("raise"):
        found = jax.eval_shape(summed_over_shards(every_call), np.ones((8, 3)), np.ones(3))
    assert [each.shape for each in jax.tree.leaves(found)] == [(), (8, 3), (3,)]


def test_each_shard_has_its_own_center():
    def function(x, scale):
        return loss(gh.Huber(1.0), center(x, gh.Squared()), 0.0, scale=scale)

    x = jax.device_put(np.array([0.0, 2.0, 4.0, 6.0]), BY_ROWS)
    found = jax.tree.leaves(summed_over_shards(function)(x, 2.0))
    assert [each.tolist() for each in found] == [0.5 + 8, [0.5, 0.5, 1, 1], 3]


def test_every_formula_has_both_derivatives_on_shards_and_without_rank_promotion():
    for case in KINDS:
        y_true, y_pred = jax.device_put(sample(case), BY_ROWS)

        @jax.shard_map(mesh=MESH, in_specs=ROWS, out_specs=ROWS)
        def curvatures(prediction, truth, case=case):
            slopes = jax.grad(lambda x: loss(case.loss, x, truth).sum())
            return jax.grad(lambda x: slopes(x).sum())(prediction)

        with jax.numpy_rank_promotion("raise"):
            assert jax.eval_shape(curvatures, y_pred, y_true).shape == y_pred.shape


def test_an_aggregate_keeps_its_sharding():
    found = aggregate([jax.device_put(np.arange(4.0) + shift, BY_ROWS) for shift in (-1, 0, 1)])
    assert (found.sharding, found.tolist()) == (BY_ROWS, [0, 1, 2, 3])


_GENERATOR = np.random.default_rng(0)
PREDICTIONS, TARGETS = _GENERATOR.normal(size=(2, 6, 3))
LABELS, CLASSES = (TARGETS > 0).astype(float), TARGETS.argmax(axis=1)


@pytest.mark.parametrize(
    ("ours", "theirs", "targets"),
    [
        (gh.Huber(0.7), functools.partial(optax.huber_loss, delta=0.7), TARGETS),
        (gh.LogCosh(), optax.log_cosh, TARGETS),
        (gh.Squared(), optax.squared_error, TARGETS),
        (gh.Hinge(), optax.hinge_loss, 2 * LABELS - 1),
        (gh.Logistic(), optax.sigmoid_binary_cross_entropy, LABELS),
        (
            gh.Focal(1.5, 0.25),
            functools.partial(optax.sigmoid_focal_loss, alpha=0.25, gamma=1.5),
            LABELS,
        ),
        (gh.CrossEntropy(), optax.softmax_cross_entropy_with_integer_labels, CLASSES),
        (
            gh.CrossEntropy(),
            optax.softmax_cross_entropy,
            LABELS / 2 + (1 - LABELS.sum(1, keepdims=True) / 2) / 3,
        ),
    ],
)
def test_the_losses_that_optax_has_agree_with_it(ours, theirs, targets):
    def with_slopes(function):
        return JAX.gradients(lambda x: function(x, targets), PREDICTIONS)

    for found, wanted in zip(
        *map(with_slopes, (functools.partial(loss, ours), theirs)), strict=True
    ):
        assert_allclose(found, wanted, rtol=1e-10, atol=1e-15)


@every_kind
def test_no_loss_calls_back_to_the_host(case):
    y_true, y_pred = sample(case)
    program = jax.make_jaxpr(jax.grad(lambda x: loss(case.loss, x, y_true).sum()))(y_pred)
    assert "callback" not in str(program)
