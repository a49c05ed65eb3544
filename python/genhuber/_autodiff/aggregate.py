"""One model from many, on the host and a layer at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._centers.axes import center
from .._centers.spatial import spatial_center
from .._input.arrays import Array, as_array
from .._losses.base import ResidualLoss
from .formula import Tensor

# A tensor as a NumPy array, with half precision widened to float32.
OnHost: TypeAlias = Callable[[Tensor], Array]

# How many entries of a layer's updates are stacked at once.
_BLOCK = 1 << 20


def as_updates(updates: Any) -> Sequence[Any]:
    if not isinstance(updates, Sequence) or isinstance(updates, str):
        raise TypeError(f"updates must be a list of models, not {type(updates).__name__}")
    if not updates:
        raise ValueError("updates is empty")
    return updates


def aggregate_layers(
    layers: Mapping[str, Sequence[Tensor]],
    count: int,
    on_host: OnHost,
    loss: ResidualLoss,
    weights: ArrayLike | None,
    spatial: bool,
) -> Iterator[Array]:
    """Each layer's result in turn. `layers` has the `count` updates of each, by its path."""
    for path, layer in layers.items():
        _require_alike(path, layer)
    shares = _as_shares(weights, count)
    kept = [
        index
        for index in np.flatnonzero(shares).tolist()
        if all(np.isfinite(on_host(layer[index])).all() for layer in layers.values())
    ]
    if not kept:
        raise ValueError("updates has none left: each has weight 0, a NaN or an infinity")
    chosen = [[layer[index] for index in kept] for layer in layers.values()]
    kept_weights = None if weights is None else shares[kept]

    def by_coordinate(stack: Array) -> Array:
        if stack.dtype.kind == "f":
            return center(stack, loss, axis=0, weights=kept_weights)
        return _low_median(stack, shares[kept])

    joint = _spatial_centers(chosen, on_host, loss, kept_weights) if spatial else {}
    for place, layer in enumerate(chosen):
        flat = joint[place] if place in joint else _in_blocks(by_coordinate, layer, on_host)
        yield flat.reshape(tuple(layer[0].shape))


def _require_alike(path: str, layer: Sequence[Tensor]) -> None:
    first, *others = (f"shape {tuple(each.shape)} and type {each.dtype}" for each in layer)
    for index, other in enumerate(others, 1):
        if other != first:
            raise ValueError(
                f"updates[{index}]{path} has {other}, but updates[0]{path} has {first}"
            )


def _as_shares(weights: ArrayLike | None, count: int) -> Array:
    shares = np.ones(count) if weights is None else as_array(weights, "weights", 0).astype(float)
    if shares.shape != (count,):
        raise ValueError(f"weights must have shape ({count},), not {shares.shape}")
    if not ((shares >= 0) & (shares < np.inf)).all():
        raise ValueError(f"weights must be finite and at least 0, not {shares}")
    return shares


def _in_blocks(reduce: Callable[[Array], Array], layer: Sequence[Tensor], on_host: OnHost) -> Array:
    rows = [on_host(each).reshape(-1) for each in layer]
    result, step = np.empty_like(rows[0]), max(_BLOCK // len(rows), 1)
    for start in range(0, len(result), step):
        result[start : start + step] = reduce(np.stack([row[start : start + step] for row in rows]))
    return result


def _low_median(stack: Array, weights: Array) -> Array:
    """Of each column, and without passing through floats, which would round large integers."""
    order = np.argsort(stack, axis=0)
    # Equal weights become 1, whose sums are exact.
    running = np.cumsum((weights / weights.max())[order], axis=0)
    middle = np.argmax(running >= running[-1] / 2, axis=0, keepdims=True)
    return np.take_along_axis(stack, np.take_along_axis(order, middle, axis=0), axis=0).ravel()


def _spatial_centers(
    layers: Sequence[Sequence[Tensor]], on_host: OnHost, loss: ResidualLoss, weights: Array | None
) -> dict[int, Array]:
    """The part of the whole vectors' center for each layer of floats, by its place."""
    first = {place: on_host(layer[0]) for place, layer in enumerate(layers)}
    floats = {place: each for place, each in first.items() if each.dtype.kind == "f" and each.size}
    if not floats:
        return {}
    ends = np.cumsum([each.size for each in floats.values()])
    dtype = np.result_type(*{each.dtype for each in floats.values()})
    points = np.empty((len(layers[0]), ends[-1]), dtype)
    for index, point in enumerate(points):
        np.concatenate([on_host(layers[place][index]) for place in floats], axis=None, out=point)
    parts = np.split(spatial_center(points, loss, weights=weights), ends[:-1])
    # Copies, so that no layer shares its memory with another.
    return {place: part.copy() for place, part in zip(floats, parts, strict=True)}
