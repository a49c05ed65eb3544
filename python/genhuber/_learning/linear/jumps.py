"""Frees a fit that a loss which is not convex has left where no row pulls on some coefficient.

If every row that determines a coefficient is rejected, the loss is flat along it, or has a maximum.
If most are, as in a rare level that follows its one outlier, the minimum is only a local one.
Descent ends at both. So along each such line, we try the places that fit one of those rows exactly.
"""

import numpy as np
import scipy.linalg

from ..._input.arrays import Array
from ..._losses.base import ResidualLoss
from .design import Design, OrthonormalDesign

# A dummy column is searched if its rows have less than this weight on average.
_MOSTLY_REJECTED = 0.5
# A line is flat if its curvature is under this share of what least squares has.
_FLAT = 1e-6
# The most places that are tried on a line.
_PLACES = 16
# A row offers a place if it moves at least this share as fast as the fastest.
_MOVES = 1e-3
# A place is lower if it saves this share of those rows' loss.
_GAIN = 1e-6
# A scale is well above the rounding error of a move if it is this share of the move.
_ROUNDING = 1e-12


def find_jump(
    design: Design, loss: ResidualLoss, coordinates: Array, scaled: Array, scale: float
) -> Array | None:
    """A change of coordinates that lowers the loss, or None. `scaled` is residuals/`scale`."""
    search = _Search(design, loss, scaled)
    jump = search.along_dummies(design.slopes @ coordinates / scale)
    if jump is None and isinstance(design, OrthonormalDesign):
        jump = search.along_flats(design, coordinates / scale)
    return None if jump is None else scale * jump


class _Search:
    """Searches one line after another. All lengths are in units of the scale."""

    def __init__(self, design: Design, loss: ResidualLoss, scaled: Array) -> None:
        self._design, self._loss, self._scaled = design, loss, scaled.copy()
        self._unit = float(loss.psi_prime(0.0))
        self._weights = design.weigh(np.ones(len(scaled)))

    def along_dummies(self, slopes: Array) -> Array | None:
        """Changes one slope at a time, of the columns that mostly hold one value."""
        design, steps = self._design, np.zeros(len(slopes))
        found, usual, dummies = design.columns.dummies()
        shortfalls = _MOSTLY_REJECTED - self._loss.weight(self._scaled) / self._unit
        for index in np.flatnonzero(dummies.astype(bool).T @ design.weigh(shortfalls) > 0):
            column, entries = found[index], slice(*dummies.indptr[index : index + 2])
            penalty = design.ridge * slopes[column : column + 1], np.array([design.ridge])
            steps[column] = self._move(dummies.indices[entries], dummies.data[entries], *penalty)
        return design.coordinates(steps, -float(usual @ steps[found])) if steps.any() else None

    def along_flats(self, design: OrthonormalDesign, coordinates: Array) -> Array | None:
        """Changes any combination of slopes along which the loss does not curve upward."""
        curvatures = design.weigh(self._loss.psi_prime(self._scaled)) / self._unit
        hessian = design.gram(curvatures) + design.penalty
        if not (hessian.size and np.isfinite(hessian).all()):
            return None
        flats = scipy.linalg.eigh(hessian, subset_by_value=(-np.inf, _FLAT))[1]
        if not flats.size:
            return None
        # Eigenvectors mix the levels. These lines each move one row and leave the others' alone.
        motions = design.times(flats) * (self._weights > 0)[:, None]
        pivots = scipy.linalg.qr(motions.T, mode="r", pivoting=True)[1][: flats.shape[1]]
        lines = flats @ np.linalg.pinv(motions[pivots])
        jump, rows = np.zeros(design.rank), np.arange(len(motions))
        for line in lines.T:
            penalty = [design.ridge * (design.slopes @ each) for each in (coordinates + jump, line)]
            jump += line * self._move(rows, design.times(line), *penalty)
        return jump if jump.any() else None

    def _move(self, rows: Array, motion: Array, ridge: Array, ridge_motion: Array) -> float:
        """Goes to the lowest place on a line, and returns how far that is.

        On the line, these rows' residuals change at the rate `motion`, and the ridge term is half
        the sum of squares of `ridge`, which changes at the rate `ridge_motion`.
        """
        has_weight = self._weights[rows] > 0
        rows, motion = rows[has_weight], motion[has_weight]
        scaled, weights = self._scaled[rows], self._weights[rows] / self._design.total
        moves = np.abs(motion) > _MOVES * np.abs(motion).max(initial=0.0)
        places = -scaled[moves] / motion[moves]
        places = np.unique(places[np.isfinite(places)])
        places = np.append(0.0, places[:: 1 + len(places) // _PLACES])
        rises = np.array([self._rise(scaled, place * motion) @ weights for place in places])
        margin = _GAIN * (self._loss.rho(scaled[moves]) @ weights[moves]) / self._unit
        penalties = places * (ridge @ ridge_motion + places * (ridge_motion @ ridge_motion) / 2)
        costs = np.nan_to_num(rises / self._unit + penalties, nan=np.inf)
        # Of places that are as low as each other, the nearest is the least likely to be an outlier.
        best = float(min(places[costs <= costs.min() + margin], key=abs, default=0.0))
        self._scaled[rows] += best * motion
        return best

    def _rise(self, scaled: Array, change: Array) -> Array:
        """What each row's loss gains. The scale of an exact fit is below a long move's rounding."""
        unit = max(_ROUNDING * np.abs(change).max(initial=0.0), 1.0)
        return self._loss.rho((scaled + change) / unit) - self._loss.rho(scaled / unit)
