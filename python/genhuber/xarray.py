"""Robust centers, scales and z-scores along the named dimensions of xarray objects."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable
from types import EllipsisType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ._centers import axes, scores
from ._centers.options import DEFAULT_LOSS, NanPolicy, Search
from ._extras import needs_extra
from ._input.lanes import Scale
from ._input.windows import Span
from ._losses.base import ResidualLoss

with needs_extra("xarray"):
    import xarray as xr

__all__ = ["center", "mad", "zscore"]

_Labelled = TypeVar("_Labelled", xr.DataArray, xr.Dataset)
_Dims: TypeAlias = str | Iterable[Hashable] | EllipsisType | None


def center(
    obj: _Labelled,
    dim: _Dims = None,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "mad",
    weights: xr.DataArray | None = None,
    skipna: bool = True,
    search: Search = "global",
    keep_attrs: bool | None = None,
) -> _Labelled:
    """The `center` along `dim`. It is lazy if the data is a Dask array.

    Parameters
    ----------
    obj : DataArray or Dataset
        Of a `Dataset`, a variable that has none of `dim` stays as it is, and one that holds neither
        numbers nor times is dropped.
    dim : name or names, optional
        The dimensions that a lane runs through. The default is all of them.
    loss, search
        As in `genhuber.center`.
    scale : "mad", float, duration or DataArray
        Each lane's own MAD, or positive numbers along the dimensions that are kept.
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
    function = functools.partial(axes.center, loss=loss, search=search, nan_policy=_policy(skipna))
    return _apply(_reduce, function, obj, dim, {"scale": scale, "weights": weights}, keep_attrs)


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
    function = functools.partial(axes.mad, nan_policy=_policy(skipna))
    return _apply(_reduce, function, obj, dim, {"weights": weights}, keep_attrs)


def zscore(
    obj: _Labelled,
    dim: _Dims = None,
    loss: ResidualLoss = DEFAULT_LOSS,
    *,
    scale: Scale = "mad",
    min_scale: Span = 0.0,
    weights: xr.DataArray | None = None,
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
    options: dict[str, Any] = {"loss": loss, "min_scale": min_scale, "search": search}
    function = functools.partial(scores.zscore, nan_policy=_policy(skipna), **options)
    arguments = {"scale": scale, "weights": weights}
    return _apply(_transform, function, obj, dim, arguments, bool(keep_attrs))


def _policy(skipna: bool) -> NanPolicy:
    return "omit" if skipna or skipna is None else "propagate"


def _apply(
    apply: Callable[..., xr.DataArray],
    function: Callable[..., Any],
    obj: _Labelled,
    dim: _Dims,
    arguments: dict[str, Any],
    keep_attrs: bool | None,
) -> _Labelled:
    if not isinstance(obj, xr.DataArray | xr.Dataset):
        raise TypeError(f"obj must be a DataArray or a Dataset, not {type(obj).__name__}")
    dims = _as_dims(dim, obj)

    def of_array(array: xr.DataArray) -> xr.DataArray:
        its_dims = [each for each in array.dims if each in dims]
        if dims and not its_dims:
            return array
        aligned = {name: _aligned(given, name, array) for name, given in arguments.items()}
        return apply(function, array, its_dims, aligned, keep_attrs)

    if isinstance(obj, xr.DataArray):
        return of_array(obj)
    found = {
        name: of_array(array)
        for name, array in obj.data_vars.items()
        if array.dtype.kind in "biufmM" or set(array.dims).isdisjoint(dims)
    }
    # xarray's own rules say which coordinates and attributes are left.
    rest = obj.drop_vars(list(obj.data_vars))
    if apply is _reduce:
        rest = rest.reduce(np.sum, set(dims) & set(rest.dims), keep_attrs=keep_attrs)
    return (rest if apply is _reduce or keep_attrs else rest.drop_attrs(deep=False)).assign(found)


def _as_dims(dim: _Dims, obj: xr.DataArray | xr.Dataset) -> list[Hashable]:
    if dim is None or isinstance(dim, EllipsisType):
        return list(obj.dims)
    dims: list[Hashable] = [dim] if isinstance(dim, str) or not np.iterable(dim) else list(dim)
    if unknown := [each for each in dims if each not in obj.dims]:
        raise ValueError(f"dim names {unknown[0]!r}, which is not among {tuple(obj.dims)}")
    return dims


def _aligned(given: Any, name: str, array: xr.DataArray) -> Any:
    """The data of `given`, with the dimensions of `array` at their length or at 1."""
    if not isinstance(given, xr.DataArray):
        if np.ndim(given):
            raise TypeError(f"{name} must be a DataArray, so that its dimensions have names")
        return given
    if extra := [each for each in given.dims if each not in array.dims]:
        raise ValueError(f"{name} has the dimension {extra[0]!r}, which obj does not have")
    # A missing scale becomes 0 too, which is then refused.
    _, given = xr.align(
        array, given, join="left", fill_value=np.zeros((), given.dtype)[()], copy=False
    )
    return given.variable.set_dims(array.dims).data


def _reduce(
    function: Callable[..., Any],
    array: xr.DataArray,
    dims: list[Hashable],
    arguments: dict[str, Any],
    keep_attrs: bool | None,
) -> xr.DataArray:
    def reduce(data: Any, axis: Any = None) -> Any:
        # The scale has the reduced axes too.
        found = function(data, axis=axis, keepdims=True, **arguments)
        return found.squeeze(axis)

    return array.reduce(reduce, dims, keep_attrs=keep_attrs)


def _transform(
    function: Callable[..., Any],
    array: xr.DataArray,
    dims: list[Hashable],
    arguments: dict[str, Any],
    keep_attrs: bool,
) -> xr.DataArray:
    found = function(array.data, axis=array.get_axis_num(dims), **arguments)
    return xr.DataArray(
        found, array.coords, array.dims, array.name, array.attrs if keep_attrs else None
    )
