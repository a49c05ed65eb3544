"""Finds room for the kernels' results, in the user's `out` where it can."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._genhuber import fit_lanes
from .._input.alerts import warn_of_shortfalls
from .._input.arrays import Array, Floats
from .._input.lanes import Data


def center_of_lane(loss: Any, data: Data, dtype: np.dtype[Any]) -> Any:
    """The center of samples that are all one lane, as a NumPy scalar."""
    center = np.empty((), dtype)
    options = loss, "propagate", "global", "mad", "sampling", True
    warn_of_shortfalls(*fit_lanes(options, data, {"center": center}), "lane")
    return center[()]


def write_results(
    write: Callable[[list[Floats]], None],
    outs: Sequence[Floats | None],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    inputs: Sequence[Array | None],
) -> list[Any]:
    """Has `write` fill one array for each of `outs`, and returns them.

    An `out` that the kernels cannot write in place, because of its layout or because it overlaps
    an input, gets its result by way of a copy.
    """
    given = [out for out in outs if out is not None]
    for out in given:
        _check_out(out, shape, dtype)
    if len(given) == 2 and np.shares_memory(given[0], given[1]):
        raise ValueError("out must be two arrays that do not overlap")
    targets = [
        out if out is not None and _is_direct(out, inputs) else np.empty(shape, dtype)
        for out in outs
    ]
    write(targets)
    results = []
    for wanted, target in zip(outs, targets, strict=True):
        if wanted is not None and wanted is not target:
            wanted[...] = target
        results.append(wanted if wanted is not None else target if shape else target[()])
    return results


def _check_out(out: Floats, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.dtype != dtype:
        raise TypeError(f"out must have dtype {dtype}, not {out.dtype}")
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def _is_direct(out: Floats, inputs: Sequence[Array | None]) -> bool:
    return (
        type(out) is np.ndarray
        and out.flags.carray
        and not any(np.may_share_memory(out, array) for array in inputs if array is not None)
    )
