"""The standard errors of a linear model's coefficients and fitted values."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ..._input.arrays import Array
from .covariance import Root
from .dense import row_blocks
from .design import OrthonormalDesign

# A value is undetermined if this share of it lies in open directions. Float32 columns that are
# collinear but for rounding involve the others by less.
_INVOLVED = 1e-4


class Errors(NamedTuple):
    """A root is small where X is wide, and does not overflow where the variances would.

    Attributes
    ----------
    root : ndarray
        F, where FFᵀ is the covariance of the slopes and, last, the intercept. It has a NaN in the
        row of each coefficient that the data do not tell.
    origin, origin_root : ndarray
        A row amid X, and the row of F for its fitted value. The intercept may be so far away that
        an error found from it would cancel.
    spreads : ndarray
        The units of the columns in `open_directions`.
    open_directions : ndarray
        Changes of the slopes and, last, the value at `origin`, that the data cannot rule out.
    df : float
        The degrees of freedom.
    """

    root: Array
    origin: Array
    origin_root: Array
    spreads: Array
    open_directions: Array
    df: float

    @classmethod
    def unknown(cls, width: int) -> "Errors":
        return cls.from_coefficients(np.full((width + 1, 1), np.nan), math.nan)

    @classmethod
    def from_coefficients(cls, root: Array, df: float) -> "Errors":
        """If any coefficient is undetermined, so is every fitted value."""
        width, origin_root = len(root) - 1, np.where(np.isnan(root).any(), np.nan, root[-1])
        return cls(root, np.zeros(width), origin_root, np.ones(width), np.zeros((width + 1, 0)), df)

    @classmethod
    def from_root(cls, design: OrthonormalDesign, found: Root, df: float) -> "Errors":
        origin, levels = design.columns.shift + design.means, design.levels
        slopes = np.hstack([design.slopes @ found.flats, design.unseen]) * design.spreads[:, None]
        directions = np.vstack([slopes, np.pad(levels @ found.flats, (0, design.unseen.shape[1]))])
        directions /= np.linalg.norm(directions, axis=0)
        directions[row_norms(directions) <= _INVOLVED] = 0.0
        # A constant column is no part of the model, and leaves the intercept determined.
        at_zero = np.where(design.is_constant, 0.0, -origin / design.spreads)
        is_intercept_open = _is_open(at_zero[None], directions)
        marks = np.where(np.append(directions[:-1].any(axis=1), is_intercept_open), np.nan, 0.0)
        root = np.column_stack([design.coefficients(found.firm), marks])
        return cls(root, origin, np.append(levels @ found.firm, 0), design.spreads, directions, df)

    def without_root(self) -> dict[str, Any]:
        """Plain values, since a pickle must name no private class."""
        return {name: value for name, value in self._asdict().items() if name != "root"}

    def of_fitted(self, x: Any) -> Array:
        errors = np.full(x.shape[0], np.nan)
        # Such an X may be too wide for a dense block.
        if np.isnan(self.origin_root).any():
            return errors
        slopes_root = np.nan_to_num(self.root[:-1])
        is_sparse = bool(scipy.sparse.issparse(x))
        x = scipy.sparse.csr_array(x) if is_sparse else x
        for rows in row_blocks(*x.shape):
            moves = x[rows] - self.origin
            sizes = row_norms(moves @ slopes_root + self.origin_root)
            is_open = _is_open(moves / self.spreads, self.open_directions)
            errors[rows] = np.where(is_open, np.nan, sizes)
        return errors


def _is_open(moves: Array, directions: Array) -> Array:
    """Whether the `directions` change the fitted values so many spreads from the origin."""
    reach = np.hypot(1.0, row_norms(moves[:, directions[:-1].any(axis=1)]))
    is_open: Array = row_norms(moves @ directions[:-1] + directions[-1]) > _INVOLVED * reach
    return is_open


def row_norms(root: Array) -> Array:
    """The standard errors that a root gives, without overflow."""
    norms: Array = np.hypot.reduce(root, axis=1, initial=0.0)
    return norms
