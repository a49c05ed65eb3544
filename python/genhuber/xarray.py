"""Robust centers, scales, z-scores and windows along the named dimensions of xarray objects."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from types import EllipsisType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ._centers import axes, rolling, scales, scores
from ._centers.options import ABSOLUTE, DEFAULT_LOSS, FIELDS, NanPolicy, Search, WeightKind
from ._centers.results import Filtered
from ._extras import needs_extra
from ._input.lanes import Scale
from ._input.windows import Span
from ._losses.base import ResidualLoss

with needs_extra("xarray"):
    import xarray as xr

__all__ = ["center", "estimate", "hampel", "mad", "rolling_center", "zscore"]

_Labelled = TypeVar("_Labelled", xr.DataArray, xr.Dataset)
_Dims: TypeAlias = str | Iterable[Hashable] | EllipsisType | None


def center(
    obj: _Labelled,
    dim: _Dims = None,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    weights: xr.DataArray | None = None,
    weight_kind: WeightKind = "sampling",
    skipna: bool = True,
    search: Search = "global",
    keep_attrs: bool | None = None,
) -> _Labelled:
    """The `center` along `dim`. It is lazy if the data is a Dask array.

    Parameters
    ----------
    obj : DataArray or Dataset
        Of a `Dataset`, a variable that has none of `dim` stays as it is, and one that holds neither
        numbers nor times is dropped. The CF bounds of a coordinate stay or go with it.
    dim : name or names, optional
        The dimensions that a lane runs through. The default is all of them.
    loss, weight_kind, search
        As in `genhuber.center`.
    scale : str, float, duration or DataArray
        A name as in `genhuber.center`, or positive numbers along the dimensions that are kept.
    weights : DataArray, optional
        They align by dimension name and coordinate. A sample whose label they lack has weight 0.
    skipna : bool
        Whether NaN is left out, rather than giving NaN.
    keep_attrs : bool, optional
        As in xarray's own reductions.

    Examples
    --------
    >>> import xarray as xr
    >>> import genhuber.xarray as ghx
    >>> readings = xr.DataArray([[1, 10], [2, 20], [3, np.nan]], dims=["time", "site"])
    >>> ghx.center(readings, "time").values
    array([ 2., 15.])
    """
    function = functools.partial(
        axes.center, loss=loss, weight_kind=weight_kind, search=search, nan_policy=_policy(skipna)
    )
    found: _Labelled = _reduce(function, obj, dim, {"scale": scale, "weights": weights}, keep_attrs)
    return found


def estimate(
    obj: xr.DataArray | xr.Dataset,
    dim: _Dims = None,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    weights: xr.DataArray | None = None,
    weight_kind: WeightKind = "sampling",
    skipna: bool = True,
    search: Search = "global",
    keep_attrs: bool | None = None,
) -> xr.Dataset:
    """As `center`, for a `Dataset` of the `center`, `scale`, `stderr` and `count`.

    A variable NAME of a `Dataset` gives NAME_center and so on.

    Examples
    --------
    >>> import xarray as xr
    >>> import genhuber.xarray as ghx
    >>> ghx.estimate(xr.DataArray([1, 3]), loss=gh.Squared())["stderr"].item()
    1.0
    """
    function = functools.partial(
        axes.estimate, loss=loss, weight_kind=weight_kind, search=search, nan_policy=_policy(skipna)
    )
    found: xr.Dataset = _reduce(
        function, obj, dim, {"scale": scale, "weights": weights}, keep_attrs
    )
    return found


def mad(
    obj: _Labelled,
    dim: _Dims = None,
    *,
    weights: xr.DataArray | None = None,
    skipna: bool = True,
    keep_attrs: bool | None = None,
) -> _Labelled:
    """The `mad` along `dim`. The arguments are those of `center`.

    Examples
    --------
    >>> import xarray as xr
    >>> import genhuber.xarray as ghx
    >>> round(ghx.mad(xr.DataArray([1, 2, 3, 4, 1e6])).item(), 4)
    1.4826
    """
    function = functools.partial(scales.mad, nan_policy=_policy(skipna))
    found: _Labelled = _reduce(function, obj, dim, {"weights": weights}, keep_attrs)
    return found


def zscore(
    obj: _Labelled,
    dim: _Dims = None,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "auto",
    min_scale: Span = 0.0,
    weights: xr.DataArray | None = None,
    weight_kind: WeightKind = "sampling",
    skipna: bool = True,
    search: Search = "global",
    keep_attrs: bool | None = None,
) -> _Labelled:
    """Each sample's `zscore` along `dim`. The other arguments are those of `center`.

    A score has no unit, so the attributes are dropped unless `keep_attrs` is true.

    Examples
    --------
    >>> import xarray as xr
    >>> import genhuber.xarray as ghx
    >>> ghx.zscore(xr.DataArray([1, 2, 3, 4, 100], dims="time"), "time").round(1).values
    array([-1.4, -0.8, -0.1,  0.6, 65.3])
    """
    options: dict[str, Any] = {"min_scale": min_scale, "weight_kind": weight_kind, "search": search}
    dims = _as_dims(dim, obj)

    def score(array: xr.DataArray, its_dims: list[Hashable]) -> Any:
        aligned = _aligned({"scale": scale, "weights": weights}, array, dims)
        axis, policy = array.get_axis_num(its_dims), _policy(skipna)
        found = scores.zscore(array, loss, axis=axis, nan_policy=policy, **options, **aligned)
        return found.assign_attrs(array.attrs) if keep_attrs else found

    found: _Labelled = _transformed(obj, _map(score, obj, dims), bool(keep_attrs))
    return found


def rolling_center(
    obj: _Labelled,
    window: Mapping[Any, Span | str],
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    min_count: int | None = None,
    centered: bool = False,
    scale: Scale = "auto",
    weights: xr.DataArray | None = None,
    weight_kind: WeightKind = "sampling",
) -> _Labelled:
    """The `rolling_center` at each position. The other arguments are those of `center`.

    Parameters
    ----------
    window : mapping
        A length for each dimension, as in ``obj.rolling``, or for one dimension a duration.
    min_count, centered
        As in `genhuber.rolling_center`.

    Examples
    --------
    >>> import xarray as xr
    >>> import genhuber.xarray as ghx
    >>> ghx.rolling_center(xr.DataArray([1, 3, 5], dims="time"), {"time": 2}).values
    array([nan,  2.,  4.])
    """
    function = functools.partial(
        rolling.rolling_center,
        loss=loss,
        min_count=min_count,
        centered=centered,
        weight_kind=weight_kind,
    )
    found: _Labelled = _transformed(
        obj, _roll(function, obj, window, {"scale": scale, "weights": weights}), True
    )
    return found


def hampel(
    obj: xr.DataArray | xr.Dataset,
    window: Mapping[Any, Span | str],
    loss: ResidualLoss = ABSOLUTE,
    *,
    threshold: float = 3.0,
    min_scale: Span = 0.0,
    weights: xr.DataArray | None = None,
    centered: bool = True,
    min_count: int = 1,
) -> Filtered[Any, Any]:
    """As `rolling_center`, for `genhuber.hampel`. Each field is of the kind of `obj`.

    Examples
    --------
    >>> import xarray as xr
    >>> import genhuber.xarray as ghx
    >>> ghx.hampel(xr.DataArray([1, 2, 90, 4, 5], dims="time"), {"time": 5}).values.data
    array([1., 2., 4., 4., 5.])
    """
    options: dict[str, Any] = {"min_scale": min_scale, "centered": centered, "min_count": min_count}
    function = functools.partial(rolling.hampel, loss=loss, threshold=threshold, **options)
    found = _roll(function, obj, window, {"weights": weights})
    if isinstance(found, Filtered):
        return found
    values = {
        name: each.values if isinstance(each, Filtered) else each for name, each in found.items()
    }
    outliers = {name: each.outliers for name, each in found.items() if isinstance(each, Filtered)}
    return Filtered(_transformed(obj, values, True), _transformed(obj, outliers, False))


def _policy(skipna: bool) -> NanPolicy:
    return "omit" if skipna or skipna is None else "propagate"


def _as_dims(dim: _Dims, obj: xr.DataArray | xr.Dataset, name: str = "dim") -> list[Hashable]:
    if not isinstance(obj, xr.DataArray | xr.Dataset):
        raise TypeError(f"obj must be a DataArray or a Dataset, not {type(obj).__name__}")
    if dim is None or isinstance(dim, EllipsisType):
        return list(obj.dims)
    dims: list[Hashable] = [dim] if isinstance(dim, str) or not np.iterable(dim) else list(dim)
    if unknown := [each for each in dims if each not in obj.dims]:
        raise ValueError(f"{name} names {unknown[0]!r}, which is not among {tuple(obj.dims)}")
    return dims


def _bounds(obj: xr.Dataset) -> set[Hashable]:
    """The variables that hold the edges of a coordinate's cells, by the CF conventions."""
    notes = [{**each.encoding, **each.attrs} for each in obj.coords.values()]
    return {each[key] for each in notes for key in ("bounds", "climatology") if key in each}


def _map(
    function: Callable[[xr.DataArray, list[Hashable]], Any],
    obj: xr.DataArray | xr.Dataset,
    dims: list[Hashable],
) -> Any:
    """``function(array, its_dims)`` of a `DataArray`, or a dict with that of each variable."""
    if isinstance(obj, xr.DataArray):
        return function(obj, [each for each in obj.dims if each in dims])
    found, bounds = {}, _bounds(obj)
    for name, array in obj.data_vars.items():
        if name in bounds or (dims and set(array.dims).isdisjoint(dims)):
            found[name] = array
        elif array.dtype.kind in "biufmM":
            found[name] = _map(function, array, dims)
    return found


def _aligned(
    arguments: dict[str, Any], array: xr.DataArray, dims: list[Hashable]
) -> dict[str, Any]:
    """The data of each argument, with the dimensions of `array` at their length or at 1."""
    aligned = {}
    for name, given in arguments.items():
        if isinstance(given, xr.DataArray):
            if name == "weights":
                # A variable without one of `dims` is the same all along it.
                given = given.sum((set(dims) & set(given.dims)) - set(array.dims), skipna=False)
            if extra := [each for each in given.dims if each not in array.dims]:
                raise ValueError(f"{name} has the dimension {extra[0]!r}, which obj does not have")
            # A missing scale becomes 0 too, which is then refused.
            zero = np.zeros((), given.dtype)[()]
            _, given = xr.align(array, given, join="left", fill_value=zero, copy=False)
            given = given.variable.set_dims(array.dims).data
        elif np.ndim(given):
            raise TypeError(f"{name} must be a DataArray, so that its dimensions have names")
        aligned[name] = given
    return aligned


def _reduce(
    function: Callable[..., Any],
    obj: xr.DataArray | xr.Dataset,
    dim: _Dims,
    arguments: dict[str, Any],
    keep_attrs: bool | None,
) -> Any:
    dims = _as_dims(dim, obj)

    # xarray's own rules say which coordinates and attributes are left.
    def reduce(array: xr.DataArray, its_dims: list[Hashable]) -> Any:
        def label(found: xr.DataArray, keep_attrs: bool | None) -> xr.DataArray:
            return array.reduce(
                lambda _, axis=None: found.squeeze(its_dims).data, its_dims, keep_attrs=keep_attrs
            )

        # The scale has the reduced axes too.
        axis = array.get_axis_num(its_dims)
        found = function(array, axis=axis, keepdims=True, **_aligned(arguments, array, dims))
        if isinstance(found, xr.DataArray):
            return label(found, keep_attrs)
        return {
            name: label(getattr(found, name), name != "count" and keep_attrs) for name in FIELDS
        }

    found = _map(reduce, obj, dims)
    if isinstance(obj, xr.DataArray):
        return xr.Dataset(found) if isinstance(found, dict) else found
    variables: dict[Hashable, Any] = {}
    for name, each in found.items():
        if isinstance(each, dict):
            variables |= {f"{name}_{field}": value for field, value in each.items()}
        elif set(each.dims).isdisjoint(dims):
            variables[name] = each
    rest = obj.drop_vars(list(obj.data_vars))
    return rest.reduce(np.sum, set(dims) & set(rest.dims), keep_attrs=keep_attrs).assign(variables)


def _roll(
    function: Callable[..., Any],
    obj: xr.DataArray | xr.Dataset,
    window: Any,
    arguments: dict[str, Any],
) -> Any:
    if not (isinstance(window, Mapping) and window):
        raise TypeError(
            f"window must map dimensions to lengths, as in {{'time': 5}}, not {window!r}"
        )
    dims = _as_dims(list(window), obj, "window")

    def roll(array: xr.DataArray, its_dims: list[Hashable]) -> Any:
        sides, axis = tuple(window[each] for each in its_dims), array.get_axis_num(its_dims)
        box = (
            {"window": sides, "axis": axis}
            if len(axis) > 1
            else {"window": sides[0], "axis": axis[0]}
        )
        return function(array, **box, **_aligned(arguments, array, dims))

    return _map(roll, obj, dims)


def _transformed(obj: xr.DataArray | xr.Dataset, found: Any, keep_attrs: bool) -> Any:
    """What `_map` has `found`, with all of the coordinates of `obj`."""
    if isinstance(obj, xr.DataArray):
        return found
    return xr.Dataset(found, obj.coords, obj.attrs if keep_attrs else None)
