"""`np.unique` in steps so short that Ctrl-C is heard between them.

This is Shi and Schaeffer's sorting by regular sampling. Each block is sorted alone. Splitters drawn
from those runs then cut them all at the same keys, and the pieces between two splitters are merged.
"""

from collections.abc import Iterator

import numpy as np

from .arrays import Array
from .foreign import Mask

MISSING = -1
# NumPy sorts so many objects, its slowest case, in a fraction of a second.
_BLOCK = 2**18
# One in so many keys of a run is a candidate for a splitter.
_SAMPLING = 2**9


def blocks(length: int, cost: int = 1) -> Iterator[slice]:
    """Cuts `length` items, which each stand for `cost` samples, into short steps."""
    step = max(1, _BLOCK // cost)
    return (slice(start, start + step) for start in range(0, length, step))


def rank(labels: Array, mask: Mask | None = None) -> tuple[Array, Array]:
    """The distinct labels, sorted, and each one's place among them. NaN and NaT are missing."""
    codes, runs = np.empty(len(labels), np.intp), []
    for block in blocks(len(labels)):
        part = labels[block]
        present = part == part if mask is None else (part == part) & ~mask[block]
        codes[block] = MISSING
        run, codes[block][present] = np.unique(part[present], return_inverse=True)
        runs.append(run)
    if len(runs) < 2:
        return runs[0] if runs else labels.copy(), codes
    keys, places = _merge(runs)
    for block, run_places in zip(blocks(len(labels)), places, strict=True):
        codes[block] = run_places[codes[block]]
    return keys, codes


def _merge(runs: list[Array]) -> tuple[Array, list[Array]]:
    """All keys of the sorted `runs`, and where each run's went, followed by `MISSING`."""
    candidates = np.sort(np.concatenate([run[_SAMPLING::_SAMPLING] for run in runs]))
    splitters = candidates[_BLOCK // _SAMPLING :: _BLOCK // _SAMPLING]
    cuts = [np.r_[0, np.searchsorted(run, splitters), len(run)] for run in runs]
    places = [np.full(len(run) + 1, MISSING) for run in runs]
    keys, count = np.empty(sum(map(len, runs)), runs[0].dtype), 0
    for bucket in range(len(splitters) + 1):
        pieces = [slice(*cut[bucket : bucket + 2]) for cut in cuts]
        joined = np.concatenate([run[piece] for run, piece in zip(runs, pieces, strict=True)])
        distinct, inverse = np.unique(joined, return_inverse=True)
        ends = np.cumsum([piece.stop - piece.start for piece in pieces[:-1]])
        for slots, piece, found in zip(places, pieces, np.split(inverse, ends), strict=True):
            slots[piece] = count + found
        keys[count : count + len(distinct)] = distinct
        count += len(distinct)
    return keys[:count], places
