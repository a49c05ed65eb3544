"""A sparse X, which stays sparse."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from ..._input.arrays import DOUBLE, Array
from .dense import row_blocks, triangular_factor

# XᵀX loses digits on a combination of columns that cancels to under this share of their size.
_CANCELS = 1e-3


class SparseColumns:
    """As `DenseColumns`. Only a column that is mostly filled is shifted."""

    def __init__(self, x: Any, weights: Array | None, intercept: bool) -> None:
        self.shape, self.epsilon = x.shape, float(np.finfo(x.dtype).eps)
        self._intercept, count = intercept, x.shape[0]
        x = scipy.sparse.csr_array(x, dtype=DOUBLE, copy=True)
        x.sum_duplicates()
        x.eliminate_zeros()
        shares = np.full(count, 1 / count) if weights is None else weights / weights.sum()
        is_filled = shares @ x.astype(bool) > 0.5
        self.shift = np.where(intercept & is_filled, shares @ x, 0.0)
        ones = scipy.sparse.csr_array(np.ones((count, 1)))
        self._unfilled = np.flatnonzero(~is_filled)
        self._x = x - ones @ scipy.sparse.csr_array(self.shift[None]) if self.shift.any() else x
        # Products of two entries are taken in units of their columns, so that none overflows.
        whole = scipy.sparse.hstack([ones, self._x], format="csr")
        self._units = np.full(whole.shape[1], np.finfo(float).tiny)
        np.maximum.at(self._units, whole.indices, np.abs(whole.data))
        whole.data /= self._units[whole.indices]
        self._scaled: Any = whole

    def times(self, slopes: Array) -> Array:
        product: Array = self._x @ slopes
        return product

    def sums(self, values: Array) -> Array:
        sums: Array = self._x.T @ values
        return sums

    def blocks(self) -> Iterator[tuple[slice, Any]]:
        return ((rows, self._x[rows]) for rows in row_blocks(*self.shape))

    def norms(self, weights: Array, means: Array) -> Array:
        """The weighted Euclidean norm of each column of X − shift − means."""
        sums, squares = (self._scaled.T @ weights)[1:], (self._scaled.power(2).T @ weights)[1:]
        means = means / self._units[1:]
        squares += means * (means * weights.sum() - 2 * sums)
        norms: Array = np.sqrt(squares.clip(0)) * self._units[1:]
        return norms

    def gram(self, weights: Array, slopes: Array, offsets: Array) -> Array:
        basis = np.vstack([offsets, slopes]) * self._units[:, None]
        products = self._cross_products(weights)
        gram: Array = basis.T @ products @ basis
        # The size that each column of B would have if its terms did not cancel, and its real one.
        terms = np.abs(weights) @ self._scaled.power(2) @ basis**2
        for column in np.flatnonzero(terms * _CANCELS**2 > np.abs(weights).sum()):
            exact = self._scaled.T @ (weights * (self._scaled @ basis[:, column]))
            gram[column] = gram[:, column] = exact @ basis
        return gram

    def factor(self, weights: Array | None) -> Array:
        """The R of √W·[1, X − shift] = QR, from XᵀWX.

        The few combinations of columns that nearly cancel are measured again on the rows, as in the
        corrected seminormal equations (Björck, 1987), so R is as exact as that of a dense X.
        """
        weights = np.ones(self.shape[0]) if weights is None else weights
        products, first = self._cross_products(weights), 1 - self._intercept
        used = first + np.flatnonzero(products.diagonal()[first:])
        norms = np.sqrt(products.diagonal()[used])
        columns = self._scaled[:, used] @ scipy.sparse.diags_array(1 / norms)
        sizes, axes = scipy.linalg.eigh(products[np.ix_(used, used)] / np.outer(norms, norms))
        is_firm = sizes > _CANCELS**2
        roots, firm, weak = np.sqrt(sizes[is_firm, None]), axes[:, is_firm], axes[:, ~is_firm]
        root = roots * firm.T
        if weak.size:
            blocks = [(rows, columns[rows]) for rows in row_blocks(self.shape[0], weak.shape[1])]
            overlap = sum(
                block.T @ (weights[rows, None] * (block @ weak)) for rows, block in blocks
            )
            overlap = firm.T @ overlap / roots
            rest = weak - firm @ (overlap / roots)
            tail = triangular_factor(((rows, part @ rest) for rows, part in blocks), weights, False)
            root = np.vstack([root + overlap @ weak.T, tail @ weak.T])
        factor = np.zeros((len(root), len(products)))
        factor[:, used] = root * norms
        triangle: Array = np.linalg.qr(factor[:, first:], mode="r") * self._units[first:]
        return triangle

    def dummies(self) -> tuple[Array, Array, scipy.sparse.csc_array]:
        found = self._unfilled
        return found, np.zeros(len(found)), self._x.tocsc()[:, found]

    def _cross_products(self, weights: Array) -> Array:
        """AᵀWA, where A is [1, X − shift] in units of its columns."""
        weighted = scipy.sparse.diags_array(weights) @ self._scaled
        products: Array = (self._scaled.T @ weighted).toarray()
        return products
