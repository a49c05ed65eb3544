"""A dense X, read a block of rows at a time and never copied."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse
from scipy.linalg import lapack

from ..._input.arrays import DOUBLE, Array

# Entries in a block of rows: few enough to stay in cache.
_BLOCK = 1 << 15
# Columns that LAPACK factors at a time.
_PANEL = 8
# Rows that are looked at to learn what is typical of a column.
_SAMPLE = 512
# A column this many spreads from 0 is shifted first, or its sums would cancel.
_FAR = 16


class DenseColumns:
    """The matrix X − `shift`. A model without an intercept has no shift."""

    def __init__(self, x: Array, weights: Array | None, intercept: bool) -> None:
        self._x, self._intercept = x, intercept
        self.shape, self.epsilon = x.shape, float(np.finfo(x.dtype).eps)
        rows = np.arange(len(x)) if weights is None else np.flatnonzero(weights)
        self._sample = np.sort(x[rows[:: 1 + len(rows) // _SAMPLE]].astype(DOUBLE), axis=0)
        low, middle, high = (self._quantile(share) for share in (0.1, 0.5, 0.9))
        self.shift = np.where(intercept & (np.abs(middle) / _FAR > high - low), middle, 0.0)

    def times(self, slopes: Array) -> Array:
        """(X − shift) @ slopes, for a vector or a matrix."""
        product = np.empty((len(self._x), *slopes.shape[1:]))
        for rows, block in self.blocks():
            np.dot(block, slopes, out=product[rows])
        return product

    def sums(self, values: Array) -> Array:
        """values @ (X − shift)."""
        return sum((values[rows] @ block for rows, block in self.blocks()), np.zeros(()))

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """Some rows of X − shift at a time, in float64."""
        is_shifted = self.shift.any()
        for rows in row_blocks(*self.shape):
            block = self._x[rows]
            yield rows, block - self.shift if is_shifted else block.astype(DOUBLE, copy=False)

    def gram(self, weights: Array, slopes: Array, offsets: Array) -> Array:
        """Bᵀ @ diag(weights) @ B, where B = (X − shift) @ slopes + offsets."""
        gram = np.zeros((len(offsets), len(offsets)))
        for rows, block in self.blocks():
            columns = slopes.T @ block.T
            columns += offsets[:, None]
            gram += (columns * weights[rows]) @ columns.T
        return gram

    def factor(self, weights: Array | None) -> Array:
        """The R of √W·[1, X − shift] = QR. Unlike XᵀX, it does not square the condition number."""
        return triangular_factor(self.blocks(), weights, self._intercept)

    def dummies(self) -> tuple[Array, Array, scipy.sparse.csc_array]:
        """The columns that mostly hold one value, those values, and the columns less them."""
        usual = self._quantile(0.5) * self._intercept
        found = np.flatnonzero((self._sample == usual).mean(axis=0) >= 0.5)
        blocks = (self._x[rows, found] - usual[found] for rows in row_blocks(*self.shape))
        parts = [scipy.sparse.csr_array(block) for block in blocks] if len(found) else []
        nothing = scipy.sparse.csc_array((len(self._x), 0))
        return found, usual[found], scipy.sparse.vstack(parts, format="csc") if parts else nothing

    def _quantile(self, share: float) -> Array:
        row: Array = self._sample[round(share * (len(self._sample) - 1))]
        return row


def row_blocks(count: int, width: int) -> Iterator[slice]:
    """Cuts the rows into blocks that fit the cache, or are tall enough to factor efficiently."""
    step = max(_BLOCK // max(width, 1), 4 * width)
    return (slice(start, start + step) for start in range(0, count, step))


def triangular_factor(
    blocks: Iterable[tuple[slice, Array]], weights: Array | None, ones: bool
) -> Array:
    """The R of the blocks' QR factorization, with a column of `ones` first and rows times √w."""
    first, factor = int(ones), np.empty((0, 1))
    for rows, block in blocks:
        width = first + block.shape[1]
        stack = np.empty((len(factor) + len(block), width), order="F")
        stack[: len(factor)] = factor
        fresh = stack[len(factor) :]
        fresh[:, :first], fresh[:, first:] = 1.0, block
        if weights is not None:
            fresh *= np.sqrt(weights[rows, None])
        packed, _, _ = lapack.dgeqrt(min(_PANEL, *stack.shape), stack, overwrite_a=True)
        factor = np.triu(packed[:width])
    return factor
