"""The design matrix of a linear model, in an orthonormal basis and without a copy."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from .._input.arrays import DOUBLE, Array

# Entries in a block of rows: few enough to stay in cache.
_BLOCK = 1 << 15
# Columns that LAPACK factors at a time.
_PANEL = 8
# Rows that are looked at to choose the shift.
_SAMPLE = 512
# A column this many spreads from 0 is shifted first, or its sums would cancel.
_FAR = 16
# The rounding error of the factorization, as a share of a column's norm.
_FACTOR_ERROR = 1e-13


class Design:
    """The columns of X and an intercept, combined into columns B of weighted mean square 1.

    The columns of B are orthogonal and span what X can tell apart, so collinear columns are gone.
    A ridge penalty counts as further rows: BᵀWB/Σw + `penalty` = I.

    Attributes
    ----------
    total : float
        Σw.
    slopes, offsets : ndarray
        B = (X − shift) @ slopes + offsets.
    penalty : ndarray
        The ridge term's Hessian in this basis, over Σw.
    """

    def __init__(self, x: Array, weights: Array | None, alpha: float, intercept: bool) -> None:
        self._x, self.weights = x, weights
        self.total = float(len(x) if weights is None else weights.sum())
        self.shift = _choose_shift(x, weights) if intercept else np.zeros(x.shape[1])

        factor = self._triangular_factor(intercept) / np.sqrt(self.total)
        means = np.zeros(x.shape[1])
        if intercept:
            means, factor = factor[0, 1:] / factor[0, 0], factor[1:, 1:]
        ridge = np.sqrt(alpha / self.total)
        if alpha:
            factor = np.vstack([factor, ridge * np.eye(x.shape[1])])
        self.slopes = _whiten(factor, self.shift + means, float(np.finfo(x.dtype).eps))
        self.offsets = -means @ self.slopes
        if intercept:
            self.slopes = np.column_stack([self.slopes, np.zeros(x.shape[1])])
            self.offsets = np.append(self.offsets, 1.0)
        self.penalty = (ridge * self.slopes).T @ (ridge * self.slopes)

    @property
    def rank(self) -> int:
        return len(self.offsets)

    def times(self, coordinates: Array) -> Array:
        """B @ coordinates."""
        slopes, product = self.slopes @ coordinates, np.empty(len(self._x))
        for rows, block in self._blocks():
            np.dot(block, slopes, out=product[rows])
        product += self.offsets @ coordinates
        return product

    def project(self, values: Array) -> Array:
        """Bᵀ @ values / Σw."""
        sums = sum(values[rows] @ block for rows, block in self._blocks())
        projection: Array = (sums @ self.slopes + values.sum() * self.offsets) / self.total
        return projection

    def gram(self, weights: Array) -> Array:
        """Bᵀ @ diag(weights) @ B / Σw, for weights of at least 0."""
        gram = np.zeros((self.rank, self.rank))
        for rows, block in self._blocks():
            columns = self.slopes.T @ block.T
            columns += self.offsets[:, None]
            columns *= np.sqrt(weights[rows])
            gram += columns @ columns.T
        return gram / self.total

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        """Some rows of X − shift at a time, in float64."""
        count, width = self._x.shape
        step, is_shifted = max(_BLOCK // width, 4 * width), self.shift.any()
        for start in range(0, count, step):
            rows = slice(start, start + step)
            block = self._x[rows]
            yield rows, block - self.shift if is_shifted else block.astype(DOUBLE, copy=False)

    def _triangular_factor(self, intercept: bool) -> Array:
        """The R of √W·[1, X − shift] = QR. Unlike XᵀX, it does not square the condition number."""
        first = int(intercept)
        width = first + self._x.shape[1]
        factor = np.empty((0, width))
        for rows, block in self._blocks():
            stack = np.empty((len(factor) + len(block), width), order="F")
            stack[: len(factor)] = factor
            fresh = stack[len(factor) :]
            fresh[:, :first], fresh[:, first:] = 1.0, block
            if self.weights is not None:
                fresh *= np.sqrt(self.weights[rows, None])
            packed, _, _ = lapack.dgeqrt(min(_PANEL, *stack.shape), stack, overwrite_a=True)
            factor = np.triu(packed[:width])
        return factor


def _choose_shift(x: Array, weights: Array | None) -> Array:
    """A typical value of each column that is far from 0, and 0 for the others."""
    rows = np.arange(len(x)) if weights is None else np.flatnonzero(weights)
    sample = x[rows[:: 1 + len(rows) // _SAMPLE]].astype(DOUBLE, copy=False)
    low, middle, high = np.quantile(sample, [0.1, 0.5, 0.9], axis=0, method="nearest")
    return np.where(np.abs(middle) / _FAR > high - low, middle, 0.0)


def _whiten(factor: Array, means: Array, epsilon: float) -> Array:
    """The combinations of columns that have norm 1, are orthogonal, and are more than rounding."""
    spreads = np.hypot.reduce(factor, axis=0, initial=0.0)
    noise = epsilon * np.hypot(means, spreads) + _FACTOR_ERROR * spreads
    varies = spreads > noise
    _, sizes, directions = scipy.linalg.svd(factor[:, varies] / noise[varies], full_matrices=False)
    is_signal = sizes > 1
    slopes = np.zeros((len(means), is_signal.sum()))
    slopes[varies] = directions[is_signal].T / sizes[is_signal] / noise[varies, None]
    return slopes
