"""The units of astropy and pint. `None` stands for the lack of one."""

import operator
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def empty_chunk(lazy: Any) -> Any:
    """A chunk of a Dask array with no samples. Dask has no public way to tell its type and unit."""
    return lazy._meta


def in_unit(
    values: NDArray[Any], unit: Any, target: Any, name: str, *, is_difference: bool = False
) -> NDArray[Any]:
    """Converts `values` from `unit` to `target`. Values without a unit are already in `target`.

    A difference ignores where a scale has its zero: a spread of 2 °C is one of 2 K.
    """
    if unit is None or (type(unit) is type(target) and unit == target):
        return values
    # 200 km is more meters than a float16 or a uint8 holds.
    values = values.astype(
        np.promote_types(values.dtype, "f8" if values.dtype.kind in "iu" else "f4"), copy=False
    )
    try:
        if not is_difference:
            return _convert(values, unit, target)
        zero, one, two = _convert(np.arange(3.0), *map(_of_differences, (unit, target))).tolist()
        if not np.isclose(two - one, one - zero, rtol=1e-9, atol=0):
            raise ValueError("only one of the two is logarithmic")
        return np.asarray(values * (one - zero))
    except (AttributeError, TypeError, ValueError) as error:
        wanted = "plain numbers" if target is None else f"'{target}'"
        raise ValueError(f"{name} is in '{unit}', which does not convert to {wanted}") from error


def with_unit(values: Any, unit: Any, *, is_difference: bool) -> Any:
    """A quantity of the library that `unit` is from."""
    try:
        unit = _of_differences(unit) if is_difference else unit
    except TypeError as error:
        raise ValueError(f"x is in '{unit}', whose differences have no unit") from error
    if _is_pint(unit):
        return _pint_quantity(values, unit)
    if hasattr(values, "map_blocks"):
        return values.map_blocks(operator.lshift, unit, meta=empty_chunk(values) << unit)
    return np.asarray(values) << unit


def _is_pint(unit: Any) -> bool:
    return isinstance(unit, getattr(sys.modules.get("pint"), "Unit", ()))


def _pint_quantity(values: Any, unit: Any) -> Any:
    """In the registry of `unit`."""
    return type(np.array(1.0) * unit**0)(values, unit)


def _of_differences(unit: Any) -> Any:
    if _is_pint(unit):
        return (_pint_quantity(0, unit) - _pint_quantity(0, unit)).units
    # Two AB magnitudes differ by plain magnitudes.
    return getattr(unit, "function_unit", unit)


def _convert(values: NDArray[Any], unit: Any, target: Any) -> NDArray[Any]:
    # Both libraries read an empty string as the unit of plain numbers.
    target = "" if target is None else target
    if _is_pint(unit):
        return np.asarray(_pint_quantity(values, unit).m_as(target))
    return np.asarray(unit.to(target, values, sys.modules["astropy.units"].temperature()))
