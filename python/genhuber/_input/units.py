"""The units of astropy and pint. `None` stands for the lack of one."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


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
        if isinstance(unit, getattr(sys.modules.get("pint"), "Unit", ())):
            return _in_pint_unit(values, unit, target, is_difference)
        return _in_astropy_unit(values, unit, target, is_difference)
    except (AttributeError, TypeError, ValueError) as error:
        wanted = "plain numbers" if target is None else f"'{target}'"
        raise ValueError(f"{name} is in '{unit}', which does not convert to {wanted}") from error


def _in_astropy_unit(
    values: NDArray[Any], unit: Any, target: Any, is_difference: bool
) -> NDArray[Any]:
    temperatures = sys.modules["astropy.units"].temperature()
    if not is_difference:
        return np.asarray(unit.to(_named(target), values, temperatures))
    # Two AB magnitudes differ by plain magnitudes.
    unit, target = (getattr(each, "function_unit", each) for each in (unit, target))
    zero, one = unit.to(_named(target), np.array([0.0, 1.0]), temperatures).tolist()
    return np.asarray(values * (one - zero))


def _in_pint_unit(
    values: NDArray[Any], unit: Any, target: Any, is_difference: bool
) -> NDArray[Any]:
    quantity = type(np.array(1.0) * unit**0)
    units = [unit, _named(target)]
    if is_difference:
        units = [(quantity(0, each) - quantity(0, each)).units for each in units]
    return np.asarray(quantity(values, units[0]).m_as(units[1]))


def _named(unit: Any) -> Any:
    """Both libraries read an empty string as the unit of plain numbers."""
    return "" if unit is None else unit
