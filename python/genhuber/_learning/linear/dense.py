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
# XᵀX serves if the columns' cosines have no eigenvalue under the first, and no square underflows.
_WELL_CONDITIONED, _LEAST_NORM = 1e-3, 1e-100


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

    def cross_products(self, weights: Array) -> Array:
        """AᵀWA, where A is [X − shift, 1]."""
        width, is_signed = self.shape[1], (weights < 0).any()
        products, roots = np.zeros((width + 1, width + 1)), np.sqrt(np.abs(weights))
        for rows, block in self.blocks():
            # BLAS halves the work for a matrix times its own transpose.
            left = block * (weights if is_signed else roots)[rows, None]
            products[:-1, :-1] += left.T @ (block if is_signed else left)
            products[-1, :-1] += weights[rows] @ block
        products[:, -1] = np.append(products[-1, :-1], weights.sum())
        return products

    def factor(self, weights: Array | None) -> Array:
        """The R of √W·[1, X − shift] = QR.

        From XᵀWX it takes a quarter of the time, but squares the condition number.
        """
        count, width = self.shape
        if count > 2 * width:
            with np.errstate(all="ignore"):
                products = self.cross_products(np.ones(count) if weights is None else weights)
                products = np.roll(products, 1, (0, 1)) if self._intercept else products[:-1, :-1]
                norms = np.sqrt(products.diagonal())
                products /= np.outer(norms, norms)
            is_in_range = np.isfinite(products).all() and norms.min() > _LEAST_NORM
            if is_in_range and np.linalg.eigvalsh(products)[0] > _WELL_CONDITIONED:
                factor: Array = np.linalg.cholesky(products).T * norms
                return factor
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
