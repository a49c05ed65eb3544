"""Labels in, labels out: the one wrapper that gives each function the rules of its input's kind.

The functions inside know arrays, masks, times and the conversion of units. This sets the defaults
of a container, checks the labels of the arguments, and puts labels and units back on the results.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

import numpy as np

from .._input.alignment import UNLABELLED, labels_of, require_same_labels
from .._input.containers import column_like, join_columns, with_labels
from .._input.foreign import (
    Contents,
    columns_of,
    is_container,
    is_data_frame,
    is_instance,
    is_quantity,
    is_uniform,
    unwrap,
)
from .._input.lanes import Shape, as_axes
from .._input.units import empty_chunk, with_unit
from .._input.windows import is_duration, window_axes

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Layout = Literal["reduces", "scores", "groups", "rolls"]

_LOCATIONS = ("center", "values")
_SPREADS = ("scale", "stderr", "difference")
# The arguments with an entry for each sample, or for each position along the axis.
_PER_SAMPLE = ("weights", "x_weights", "labels", "by", "times")
_PANDAS_NAMES = {"center": "centered", "min_periods": "min_count"}


def labelled(layout: _Layout, result: str = "center") -> Callable[[_Function], _Function]:
    """`result` names the field that the function gives, unless it gives named ones."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        # A group's labels and a difference's y come second.
        has_second = not {"labels", "y"}.isdisjoint(signature.parameters)

        @functools.wraps(function)
        def wrapper(x: Any, *args: Any, **options: Any) -> Any:
            if type(x) is np.ndarray and not (options or has_second):
                return function(x, *args)
            if layout == "rolls":
                _explain_pandas_names(function, options)
            others = (*args[:has_second], *options.values())
            if type(x) is np.ndarray and UNLABELLED.issuperset(map(type, others)):
                return function(x, *args, **options)
            try:
                arguments = signature.bind(x, *args, **options).arguments
            except TypeError as error:
                raise TypeError(f"{function.__name__}() {error}") from None
            return _call(function, layout, result, arguments, "nan_policy" in signature.parameters)

        return cast("_Function", wrapper)

    return decorate


def omitting_in_containers(function: _Function) -> _Function:
    """Of the rules of `labelled`, just the default NaN policy, for a function of a table `X`."""

    @functools.wraps(function)
    def wrapper(X: Any, *args: Any, **options: Any) -> Any:
        return function(X, *args, **({"nan_policy": "omit"} if is_container(X) else {}) | options)

    return cast("_Function", wrapper)


def _explain_pandas_names(function: Callable[..., Any], options: dict[str, Any]) -> None:
    for theirs in _PANDAS_NAMES.keys() & options.keys():
        raise TypeError(
            f"{function.__name__}() has no argument {theirs!r}. "
            f"For that of pandas, write {_PANDAS_NAMES[theirs]}={options[theirs]!r}"
        )


def _call(
    function: Callable[..., Any],
    layout: _Layout,
    result: str,
    arguments: dict[str, Any],
    has_nan_policy: bool,
) -> Any:
    inputs = [arguments[name] for name in ("x", "y") if name in arguments]
    box = next(filter(is_container, inputs), None)
    if box is not None and has_nan_policy:
        arguments.setdefault("nan_policy", "omit")
    if is_data_frame(box) and layout != "groups" and not isinstance(arguments.get("window"), tuple):
        arguments.setdefault("axis", 0)
    axes = _align(layout, arguments)
    kept = () if box is None else tuple(range(len(np.shape(box))))
    if layout in ("reduces", "groups"):
        kept = tuple(axis for axis in kept if axis not in axes)

    if is_data_frame(box) and axes == (0,) and not all(map(is_uniform, inputs)):
        return _by_column(function, layout, result, arguments, box)
    unit = _peel_unit(arguments)
    keys, found = _split_keys(layout, function(**arguments))

    def finish(field: str, value: Any) -> Any:
        if unit is not None and field in _LOCATIONS + _SPREADS:
            value = with_unit(value, unit, is_difference=field in _SPREADS)
        if box is None or (layout == "groups" and not is_data_frame(box)):
            return value
        is_location, keeps_nan = field in _LOCATIONS, field == "values"
        return with_labels(
            box, value, kept, is_location=is_location, keeps_nan=keeps_nan, index=keys
        )

    found = _map_fields(finish, result, found)
    return found if keys is None else (keys, found)


def _split_keys(layout: _Layout, found: Any) -> tuple[Any, Any]:
    return found if layout == "groups" else (None, found)


def _map_fields(change: Callable[..., Any], result: str, *found: Any) -> Any:
    """Calls ``change(name, *values)`` on each field of some results of one type."""
    if not isinstance(found[0], tuple):
        return change(result, *found)
    names = [*found[0]._fields, *["df"][: hasattr(found[0], "df")]]  # type: ignore[attr-defined]
    return type(found[0])(
        **{name: change(name, *(getattr(each, name) for each in found)) for name in names}
    )


def _align(layout: _Layout, arguments: dict[str, Any]) -> Shape:
    """Checks the labels, and takes any times from them. Returns the axes of a lane."""
    labels = {name: found for name, value in arguments.items() if (found := labels_of(value))}
    if not (labels or is_container(arguments["x"])):
        return ()
    ndim = len(labels["x"]) if "x" in labels else np.ndim(arguments["x"])
    if layout == "rolls":
        axes = window_axes(arguments["window"], arguments.get("axis"), ndim)
        if is_duration(arguments["window"]) and arguments.get("times") is None and "x" in labels:
            index = labels["x"][axes[0]].index
            arguments["times"] = (
                index if getattr(index, "dtype", np.dtype(int)).kind in "mM" else None
            )
    else:
        is_grouped = layout == "groups" or arguments.get("by") is not None
        axes = (0,) if is_grouped else as_axes(arguments.get("axis"), ndim)
    whole = range(ndim)
    kept = [axis for axis in whole if axis not in axes or layout == "rolls"]
    paired: dict[str, Any] = {}
    for name, its in labels.items():
        if (
            name == "scale"
            and (layout == "groups" or arguments.get("by") is not None)
            and layout != "rolls"
        ):
            # Its rows are the groups, which are checked once their keys are known.
            paired[name] = [-1, 1][: len(its)], its
        elif name in ("y", "y_weights"):
            # The second sample has the first one's lanes, and samples of its own.
            own = range(len(its)) if len(its) > 1 else axes
            paired[name] = [axis if axis in kept else ndim + axis for axis in own], its
        elif len(its) == ndim:
            paired[name] = whole, its
        else:
            paired[name] = axes if name in _PER_SAMPLE else kept[-len(its) :], its
    require_same_labels(paired)
    return axes


def _peel_unit(arguments: dict[str, Any]) -> Any:
    """The unit that results get, if the samples are quantities. A lazy array stays lazy."""
    x = arguments["x"]
    if is_instance(x, "xarray", "DataArray"):
        x = x.data
        if is_instance(x, "dask.array", "Array"):
            arguments["x"] = x
    if is_instance(x, "pint", "Quantity") and is_instance(x.magnitude, "dask.array", "Array"):
        rewrap = functools.partial(with_unit, unit=x.units, is_difference=False)
        x = arguments["x"] = x.magnitude.map_blocks(rewrap, meta=rewrap(empty_chunk(x.magnitude)))
    if is_instance(x, "dask.array", "Array"):
        return unwrap(empty_chunk(x), "x").unit if is_quantity(empty_chunk(x)) else None
    if not is_quantity(x):
        return None
    arguments["x"] = contents = unwrap(x, "x")
    return contents.unit


def _by_column(
    function: Callable[..., Any], layout: _Layout, result: str, arguments: dict[str, Any], box: Any
) -> Any:
    """A frame whose columns no one array could hold exactly."""
    columns, fits = columns_of(box), []
    for at, name in enumerate(labels_of(box)[1].index):
        own = {key: _column_of(key, value, at, layout) for key, value in arguments.items()}
        try:
            keys, found = _split_keys(layout, function(**own))
        except TypeError as error:
            raise TypeError(f"for the column {name!r}: {error}") from error
        fits.append(found)

    def join(field: str, *values: Any) -> Any:
        parts = [
            column_like(*pair, is_location=field in _LOCATIONS)
            for pair in zip(columns, map(np.ravel, values), strict=True)
        ]
        index = keys if layout in ("reduces", "groups") else getattr(box, "index", None)
        return join_columns(box, parts, not np.ndim(values[0]), index, len(parts[0]))

    found = _map_fields(join, result, *fits)
    return found if keys is None else (keys, found)


def _column_of(name: str, value: Any, at: int, layout: _Layout) -> Any:
    """The part of an argument that goes with one column."""
    if is_data_frame(value):
        return columns_of(value)[at]
    if name not in ("x", "y", "scale", "weights", "x_weights", "y_weights") or not np.ndim(value):
        return value
    if np.ndim(value) == 1 and name != "scale":
        return value
    values, mask, unit = unwrap(value, name)
    pick = (..., min(at, values.shape[-1] - 1))
    return Contents(values[pick], None if mask is None else mask[pick], unit)
