"""The losses, the center and the aggregation of models in JAX, with exact derivatives."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from ._autodiff import catalog, shapes
from ._autodiff.adaptive import negative_log_likelihood
from ._autodiff.aggregate import aggregate_layers, as_updates
from ._autodiff.center import NO_SECOND_DERIVATIVE, Solver, check_options, lay_out, partial_shapes
from ._autodiff.formula import Formula, with_rank
from ._autodiff.losses import Task, constant_truth, reduced_loss
from ._autodiff.shapes import Operands, Reduction
from ._centers.options import DEFAULT_LOSS, NanPolicy, Search, WeightKind, refuse_axis_as_loss
from ._extras import needs_extra
from ._input.arrays import DOUBLE, SINGLE
from ._input.foreign import unwrap
from ._input.lanes import as_axes, reduced_shape
from ._losses.base import Loss, ResidualLoss

with needs_extra("jax"):
    import jax
    import jax.numpy as jnp
    from jax import Array
    from jax.custom_derivatives import SymbolicZero
    from jax.typing import ArrayLike

__all__ = ["adaptive_loss", "aggregate", "center", "loss"]

_Tree = TypeVar("_Tree")


def loss(
    loss: Loss,
    predictions: ArrayLike,
    targets: ArrayLike,
    *,
    scale: Literal["auto"] | ArrayLike = 1.0,
    weights: ArrayLike | None = None,
    reduction: Reduction = "none",
    ignore_index: int | None = None,
) -> Array:
    """A loss of arrays, with exact first and second derivatives.

    It is differentiable in `predictions`, in `weights` and, for a residual loss, in `targets` and
    `scale`. For logits that is the whole Hessian. A third derivative raises, and so does one in
    another loss's targets. A label, weight or array scale outside its domain gives NaN, because a
    check would have to wait for the device.

    An operand is whatever `jnp.asarray` takes. One with masked entries or a unit, which that would
    lose, raises `TypeError`.

    Parameters
    ----------
    loss : genhuber.Loss
        Any built-in loss, which `GeneralizedHuber` is not. It can be a static argument of `jit`. A
        parameter beyond 1e-12 to 1e12 in size needs `jax_enable_x64`.
    predictions : array_like
        Floats. Logits have their classes on the last axis.
    targets : array_like
        The truths, in the shape of `predictions` unless one of the two is a scalar. For logits they
        are class indices, without the class axis, or probabilities whose rows sum to 1 within 0.01.
    scale : "auto" or array_like
        For a residual loss, the s of s²·ρ(r/s): positive, and broadcast to the unreduced losses.
        "auto" is the weighted median of this call's non-zero |r| over Φ⁻¹(¾), with no gradient.
    weights : array_like, optional
        Finite and at least 0. They broadcast to the unreduced losses. A sample of weight 0 counts
        for nothing, whatever it holds.
    reduction : {"none", "mean", "sum"}
        "mean" is Σwℓ/Σw, and 0 where no sample is left.
    ignore_index : int, optional
        A sample whose target is this has weight 0. It serves no rows of probabilities.

    Returns
    -------
    jax.Array
        In the type of `predictions`. Half precision is computed in float32, and all is computed in
        float64 if `targets` or `weights` are.

    Examples
    --------
    >>> loss(gh.Huber(2.0), jnp.array([1.0, 5.0]), 0.0).tolist()
    [0.5, 8.0]
    >>> jax.grad(lambda p: loss(gh.Huber(2.0), p, 0.0))(5.0).item()
    2.0
    """
    shapes.check_options(loss, reduction, ignore_index, scale)
    prediction, truth = _as_real(predictions, "predictions"), _as_real(targets, "targets")
    weights = None if weights is None else _as_real(weights, "weights")
    scales = None if isinstance(scale, str) or shapes.is_unit(scale) else _as_real(scale, "scale")
    operands = Operands(prediction, constant_truth(_JAX, loss, truth), weights, scales)
    shape = shapes.sample_shape(_JAX, loss, operands, ignore_index)
    dtype = _working_type(prediction, truth, weights)
    if catalog.needs_double(loss):
        dtype = jax.dtypes.canonicalize_dtype(np.float64)
        if dtype != np.float64:
            raise ValueError(
                f"loss {loss!r} has a parameter that needs float64: set jax_enable_x64"
            )
    task = Task(loss, reduction, ignore_index, isinstance(scale, str), shape, dtype)
    result: Array = reduced_loss(_JAX, task, operands)
    return result.astype(prediction.dtype)


def adaptive_loss(
    predictions: ArrayLike, targets: ArrayLike, alpha: ArrayLike, scale: ArrayLike
) -> Array:
    """`Barron`'s loss as a negative log-likelihood, so that its shape and scale can be learned.

    It is ρ(r/c) + log c + log Z(α) for each sample, where Z is the integral of exp(−ρ), found
    within 2e-6. It is differentiable in all four arguments.

    Parameters
    ----------
    predictions, targets : array_like
        As in `loss`.
    alpha : array_like
        From 0, for Cauchy noise, to 2, for Gaussian noise. Learn it as ``1 + jnp.tanh(a)``.
        It broadcasts to the samples, and each entry costs as much as 48 of them.
    scale : array_like
        The c, which is positive and broadcasts to the samples. Learn it as ``jnp.exp(b)``.

    Returns
    -------
    jax.Array
        In the type of `predictions`. It is NaN where an array `alpha` or `scale` is out of range.

    Examples
    --------
    >>> round(adaptive_loss(3.0, 0.0, 2.0, 1.0).item(), 3)  # 3²/2 + log √(2π)
    5.419
    """
    if isinstance(alpha, numbers.Real) and not 0 <= float(alpha) <= 2:
        raise ValueError(f"alpha must be from 0 to 2, not {alpha!r}")
    shapes.check_scale(scale)
    prediction, truth = _as_real(predictions, "predictions"), _as_real(targets, "targets")
    shape, dtype = shapes.pair_shape(_JAX, prediction, truth), _working_type(prediction, truth)
    parameters = []
    for name, value in [("alpha", alpha), ("scale", scale)]:
        shapes.require_broadcast(parameter := _as_real(value, name), name, shape)
        parameters.append(with_rank(parameter.astype(dtype), len(shape)))
    r = prediction.astype(dtype) - truth.astype(dtype)
    result: Array = negative_log_likelihood(_JAX, r, *parameters)
    return result.astype(prediction.dtype)


def center(
    x: ArrayLike,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    axis: int | Sequence[int] | None = None,
    scale: Literal["auto", "mad"] | ArrayLike = "auto",
    weights: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    search: Search = "global",
) -> Array:
    """`genhuber.center`, with its exact first derivative in `x`, `weights` and an array `scale`.

    The solver runs on the host, so an array on an accelerator makes a round trip. An error in
    the data arrives as JAX's own runtime error.

    The gradient in `x` includes the scale's share, and sums to 1 in each lane. Equal samples move
    as one, and share their gradient by weight. Where a lane has no spread or no curvature, it falls
    on the samples next to the center, as a median's does. A sample that is left out gets 0, and so
    does all of a lane whose center is NaN.

    Returns
    -------
    jax.Array
        In the type of `x`. Integers give the default float type.

    Examples
    --------
    >>> pool = lambda x: center(x, gh.Huber(4.0), scale=1.0)
    >>> found, gradient = jax.value_and_grad(pool)(jnp.array([1.0, 2.0, 4.0, 5.0, 1e6]))
    >>> found.item(), gradient.tolist()
    (4.0, [0.25, 0.25, 0.25, 0.25, 0.0])
    """
    refuse_axis_as_loss(loss)
    catalog.require_built_in(loss)
    rule = check_options(loss, scale, nan_policy, search, weight_kind)
    samples = _as_real(x, "x")
    samples = samples if _JAX.is_float(samples) else samples.astype(float)
    weights = None if weights is None else _widened(_as_real(weights, "weights"))
    scales = None if isinstance(scale, str) else _widened(_as_real(scale, "scale"))
    layout = lay_out(jnp, samples, weights, scales, axis, keepdims)
    solver = Solver(loss, layout.axes, nan_policy, search, weight_kind, rule)
    centers: Array = _centers(solver, _widened(samples), layout.weights, layout.scale)
    return centers.reshape(layout.shape).astype(samples.dtype)


def aggregate(
    updates: Sequence[_Tree],
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    weights: ArrayLike | None = None,
    spatial: bool = False,
) -> _Tree:
    """One pytree from a list of them, by the rules of `genhuber.torch.aggregate`.

    It runs on the host, so call it outside `jit` and the other transforms. A JAX array keeps the
    sharding that it has in the first update, and any other leaf gives a NumPy array.

    Examples
    --------
    >>> updates = [{"w": jnp.array([value])} for value in (1.0, 2.0, 3.0, jnp.nan)]
    >>> aggregate(updates)["w"].tolist()
    [2.0]
    """
    first, structure = jax.tree.flatten_with_path(as_updates(updates)[0])
    layers: dict[str, list[Any]] = {jax.tree_util.keystr(path): [] for path, _ in first}
    for index, update in enumerate(updates):
        leaves, found = jax.tree.flatten(update)
        if found != structure:  # type: ignore[operator]
            raise ValueError(f"updates[{index}] is a {found}, but updates[0] is a {structure}")
        for (path, layer), leaf in zip(layers.items(), leaves, strict=True):
            layer.append(_as_leaf(leaf, f"updates[{index}]{path}"))
    results = aggregate_layers(layers, len(updates), _host_copy, loss, weights, spatial)
    pairs = zip(results, layers.values(), strict=True)
    tree: _Tree = jax.tree.unflatten(structure, [_like(each, layer[0]) for each, layer in pairs])
    return tree


def _as_leaf(value: Any, name: str) -> Any:
    if isinstance(value, jax.core.Tracer):
        raise TypeError(f"{name} is being traced: call aggregate outside jit, vmap and grad")
    _require_plain(value, name)
    leaf = value if isinstance(value, Array) else np.asarray(value)
    if not any(jnp.issubdtype(leaf.dtype, kind) for kind in (jnp.floating, jnp.integer, jnp.bool)):
        raise TypeError(f"{name} must hold real numbers, not {leaf.dtype}")
    return leaf


def _host_copy(leaf: Any) -> Any:
    # An array on an accelerator would keep its host copy for as long as it lives.
    host = np.asarray(leaf.copy())
    return host.astype(_working_type(leaf), copy=False) if _JAX.is_float(leaf) else host


def _like(result: Any, leaf: Any) -> Any:
    result = result.astype(leaf.dtype, copy=False)
    if isinstance(leaf, Array):
        return jax.device_put(result, leaf.sharding if leaf.committed else None)
    return result


def _require_plain(value: Any, name: str) -> None:
    if not isinstance(value, Array | float | int):
        _, mask, unit = unwrap(value, name)
        if mask is not None:
            raise TypeError(f"{name} must not be a masked array: give its mask as weights")
        if unit is not None:
            raise TypeError(f"{name} must hold plain numbers, not '{unit}'")


def _as_real(value: ArrayLike, name: str) -> Array:
    for part in jax.tree.leaves(value):
        _require_plain(part, name)
    try:
        array = jnp.asarray(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of real numbers: {error}") from error
    if jnp.iscomplexobj(array):
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _working_type(first: Array, *others: Array | None) -> Any:
    """A Python number among the `others` widens nothing."""
    dtypes = [first.dtype, *(x.dtype for x in others if x is not None and not x.weak_type)]
    return DOUBLE if DOUBLE in dtypes else SINGLE


def _widened(x: Array) -> Array:
    """NumPy has no bfloat16. Integers stay exact."""
    return x.astype(_working_type(x)) if _JAX.is_float(x) else x


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _derivative(formula: Formula[Loss], order: int, *operands: Any) -> Any:
    """One derivative of a formula, whose own derivative is the next."""
    return formula.derivative(order, *operands)


@_derivative.defjvp
def _(formula: Formula[Loss], order: int, operands: Any, tangents: Any) -> Any:
    slope = _derivative(formula, order + 1, *operands)
    return _derivative(formula, order, *operands), tangents[0] * slope


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _constant(complaint: str, x: Array) -> Array:
    return x


def _refuse_tangent(complaint: str, operands: Any, tangents: Any) -> Any:
    if not isinstance(tangents[0], SymbolicZero):
        raise ValueError(f"{complaint}, so pass them through jax.lax.stop_gradient")
    return operands[0], tangents[0]


_constant.defjvp(_refuse_tangent, symbolic_zeros=True)


class _Jax:
    xp: Any = jnp
    prediction_name, truth_name = "predictions", "targets"

    def class_axis(self, ndim: int) -> int:
        return max(ndim - 1, 0)

    def is_float(self, x: Array) -> bool:
        return bool(jnp.issubdtype(x.dtype, jnp.floating))

    def cast(self, x: Array, dtype: Any) -> Array:
        return x.astype(dtype)

    def indices(self, count: int, like: Array) -> Array:
        return jnp.arange(count)

    def numbers(self, values: Sequence[float], like: Array) -> Array:
        return jnp.asarray(values, like.dtype)

    def stop_gradient(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def require_constant(self, x: Array, complaint: str) -> Array:
        return _constant(complaint, x) if self.is_float(x) else x

    def evaluate(
        self, formula: Formula[Loss], x: Array, constant: Array | None, is_weightless: Array | None
    ) -> Any:
        return _derivative(formula, 0, x, constant, is_weightless)


_JAX = _Jax()


def _on_host(function: Any, results: Any, *operands: Any) -> Any:
    def call(*arrays: Array | None) -> Any:
        return function(*(None if array is None else np.asarray(array) for array in arrays))

    found = jax.pure_callback(call, results, *operands, vmap_method="broadcast_all")
    # `shard_map` takes a callback's results to be the same on every shard. This 0 varies as the
    # operands do, and passes that on.
    zero = sum(jnp.zeros_like(each, operands[0].dtype, ()) for each in operands if each is not None)
    return jax.tree.map(lambda each: each + zero, found)


# Without `jit`, each eager call would compile its callback anew.
@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
@functools.partial(jax.jit, static_argnums=0)
def _centers(solver: Solver, x: Array, weights: Array | None, scale: Array | None) -> Any:
    shape = reduced_shape(x.shape, as_axes(solver.axes, x.ndim), True)
    return _on_host(solver.centers, jax.ShapeDtypeStruct(shape, x.dtype), x, weights, scale)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
@functools.partial(jax.jit, static_argnums=(0, 1))
def _partials(solver: Solver, by_weight: bool, *operands: Any) -> Any:
    x = operands[0]
    shapes = partial_shapes(x.shape, solver.axes, by_weight)
    results = [jax.ShapeDtypeStruct(shape, x.dtype) for shape in shapes]
    return _on_host(functools.partial(solver.partials, by_weight), results, *operands)


@_partials.defjvp
def _(*_: Any) -> Any:
    raise NotImplementedError(NO_SECOND_DERIVATIVE)


def _center_tangent(solver: Solver, operands: Any, tangents: Any) -> Any:
    of_x, of_weights, of_scale = (
        None if isinstance(each, SymbolicZero) else each for each in tangents
    )
    centers, *partials = _partials(solver, of_weights is not None, *operands)
    changes = [
        jnp.sum(partial * tangent.astype(centers.dtype), solver.axes, keepdims=True)
        for partial, tangent in zip(partials, (of_x, of_scale, of_weights), strict=False)
        if tangent is not None
    ]
    return centers, functools.reduce(jnp.add, changes)


_centers.defjvp(_center_tangent, symbolic_zeros=True)
