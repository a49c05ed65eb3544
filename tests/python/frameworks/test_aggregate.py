"""One model from many, in both libraries."""

import copy
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from framework_paths import JAX, KERNELS, on
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh
import genhuber.jax
import genhuber.torch

both_libraries = on(KERNELS, JAX)
both_centers = pytest.mark.parametrize("spatial", [False, True])
POINTS = np.random.default_rng(0).standard_t(2, size=(7, 10))


def updates_of(path, points):
    return [
        {"w": path.array(row[:6].reshape(2, 3)), "b": path.array(row[6:9]), "t": path.array(row[9])}
        for row in points
    ]


def flattened(path, model):
    assert [tuple(model[key].shape) for key in "wbt"] == [(2, 3), (3,), ()]
    return np.concatenate([path.numpy(model[key]) for key in "wbt"], axis=None)


def center_of(points, spatial, *arguments, **options):
    if spatial:
        return gh.spatial_center(points, *arguments, **options)
    return gh.center(points, *arguments, axis=0, **options)


@both_libraries
@both_centers
@pytest.mark.parametrize("weights", [None, [1, 2, 0, 0.5, 3, 1, 1]])
def test_the_result_is_the_center_of_the_flattened_updates(path, spatial, weights):
    updates, given = updates_of(path, POINTS), weights and path.array(weights)
    found = path.aggregate(updates, gh.Huber(), weights=given, spatial=spatial)
    wanted = center_of(POINTS, spatial, gh.Huber(), weights=weights)
    assert_allclose(flattened(path, found), wanted, rtol=1e-9)
    assert_array_equal([flattened(path, each) for each in updates], POINTS)


@both_libraries
@both_centers
def test_an_update_with_a_nan_or_an_infinity_is_left_out_whole(path, spatial):
    points = POINTS.copy()
    points[0, 9], points[3, 2] = np.nan, -np.inf
    found = path.aggregate(updates_of(path, points), weights=range(1, 8), spatial=spatial)
    wanted = center_of(np.delete(POINTS, [0, 3], 0), spatial, weights=[2, 3, 5, 6, 7])
    assert_allclose(flattened(path, found), wanted, rtol=1e-9)


@both_libraries
@both_centers
def test_types_are_kept(path, spatial):
    types = ["float16", "bfloat16", "float32", "float64", "int8", "int64", "bool"]
    updates = [{name: path.array([value], name) for name in types} for value in (0, 1, 2)]
    for update in updates:
        update["empty"] = path.array(np.zeros((0, 2)))
    found = path.aggregate(updates, spatial=spatial)
    for name, middle in updates[1].items():
        assert (type(found[name]), found[name].dtype) == (type(middle), middle.dtype)
        assert_allclose(path.numpy(found[name]), path.numpy(middle), rtol=1e-6, strict=True)


@both_libraries
@both_centers
@pytest.mark.parametrize(
    ("weights", "median"), [(None, 3), ([0.1] * 4, 3), ([1, 1, 1, 4], 9), ([0, 1, 0, 1], 1)]
)
def test_integers_take_the_exact_low_median(path, spatial, weights, median):
    updates = [{"steps": path.array([2**60 + count])} for count in (7, 1, 3, 9)]
    found = path.aggregate(updates, weights=weights, spatial=spatial)
    assert found["steps"].tolist() == [2**60 + median]


def test_a_state_dict_loads_back_and_shares_no_memory():
    def network():
        return torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))

    update = network().state_dict()
    before, found = copy.deepcopy(update), genhuber.torch.aggregate([update])
    assert (list(found), vars(found)) == (list(update), vars(update))
    network().load_state_dict(found)
    torch.testing.assert_close(found, update, rtol=0, atol=0)
    for tensor in found.values():
        tensor.add_(1)
    torch.testing.assert_close(update, before, rtol=0, atol=0)


def test_parameters_give_constants():
    updates = [dict(torch.nn.Linear(2, 1).named_parameters()) for _ in range(3)]
    assert not any(each.requires_grad for each in genhuber.torch.aggregate(updates).values())


def test_any_pytree_keeps_its_structure():
    updates = [([jnp.full(2, value), None], {"n": np.float32(value)}) for value in (1.0, 2.0, 3.0)]
    found = genhuber.jax.aggregate(updates)
    assert jax.tree.structure(found) == jax.tree.structure(updates[0])
    assert [each.tolist() for each in jax.tree.leaves(found)] == [[2, 2], 2]
    assert type(found[1]["n"]) is np.ndarray


def test_a_layer_longer_than_a_block_is_never_stacked_whole():
    layer = torch.arange(2.0**17)
    updates = [dict.fromkeys("ab", layer + shift) for shift in range(-15, 16)]
    tracemalloc.start()
    found = genhuber.torch.aggregate(updates, gh.Squared())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    torch.testing.assert_close(found, updates[15])
    assert peak < len(updates) * layer.nbytes / 2


@both_libraries
@pytest.mark.parametrize(
    ("updates", "options", "error", "message"),
    [
        ([], {}, ValueError, "updates is empty"),
        ({"w": 1.0}, {}, TypeError, "updates must be a list of models, not dict"),
        ([{"w": 1.0}, {"v": 1.0}], {}, ValueError, r"updates\[1\].*updates\[0\]"),
        ([{"w": 1.0}, {"w": [1.0]}], {}, ValueError, r"updates\[1\]\['w'\] has shape \(1,\)"),
        ([{"w": 1.0}, {"w": 1}], {}, ValueError, r"updates\[1\]\['w'\] has .*int64"),
        ([{"w": 1j}], {}, TypeError, r"updates\[0\]\['w'\] must hold real numbers"),
        ([{"w": np.nan}], {}, ValueError, "updates has none left"),
        ([{"w": 1.0}], {"weights": [0]}, ValueError, "updates has none left"),
        ([{"w": 1.0}], {"weights": [1, 1]}, ValueError, r"weights must have shape \(1,\)"),
        ([{"w": 1.0}], {"weights": [-1]}, ValueError, "weights must be finite and at least 0"),
        ([{"w": 1.0}], {"loss": gh.Focal()}, TypeError, "loss must be a residual loss"),
    ],
)
def test_a_bad_argument_is_named(path, updates, options, error, message):
    if isinstance(updates, list):
        updates = [{key: path.array(value) for key, value in each.items()} for each in updates]
    with pytest.raises(error, match=message):
        path.aggregate(updates, **options)


def test_what_is_no_model_is_refused():
    with pytest.raises(TypeError, match=r"updates\[0\] must be a state_dict, not Linear"):
        genhuber.torch.aggregate([torch.nn.Linear(1, 1)])
    with pytest.raises(TypeError, match="call aggregate outside jit"):
        jax.jit(genhuber.jax.aggregate)([1.0, 2.0])
    with pytest.raises(TypeError, match=r"updates\[0\] must hold real numbers, not key"):
        genhuber.jax.aggregate([jax.random.key(0)])
