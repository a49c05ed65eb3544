"""The design matrix of a linear model, in a basis that suits the solver."""

import abc
import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from ..._input.arrays import Array
from .dense import DenseColumns
from .sparse import SparseColumns

# Multiplies a vector by the inverse of a Hessian.
Solver: TypeAlias = Callable[[Array], Array]

# The rounding error of the factorization, as a share of a column's norm.
_FACTOR_ERROR = 1e-13
# The share of its trace that a Hessian gains on its diagonal, so that a flat one has an inverse.
_DAMPING = 1e-15
# A sparse X is factored up to the first many columns, and up to the second if it has as many rows.
_FEW_COLUMNS, _MANY_COLUMNS = 100, 1000
# Conjugate gradients end at this share of the gradient, or after this many products.
_FORCING, _MOST_PRODUCTS = 0.05, 200
# Products of X's own columns serve if B's squares cancel by less than the first factor, and if the
# columns' sizes are within the second of 1. They take a third of the time.
_MILD_CANCELLATION, _MILD_SIZE = 1e3, 1e100
# Random slopes whose unseen parts show which columns are collinear. One might miss a column.
_PROBES = 3


class Design(abc.ABC):
    """The columns of X and an intercept, combined into columns B of weighted mean square 1.

    A ridge penalty counts as further rows. A model is a vector of coordinates in this basis.

    Attributes
    ----------
    total : float
        Σw.
    ridge : float
        √(alpha/Σw).
    slopes, offsets : ndarray
        B = (X − columns.shift) @ slopes + offsets.
    penalty : ndarray
        The ridge term's Hessian in this basis, over Σw.
    """

    slopes: Any
    offsets: Array

    def __init__(
        self,
        columns: DenseColumns | SparseColumns,
        weights: Array | None,
        alpha: float,
        intercept: bool,
    ) -> None:
        self.columns, self.weights, self.intercept = columns, weights, intercept
        self.total = float(columns.shape[0] if weights is None else weights.sum())
        self.ridge = math.sqrt(alpha / self.total)

    @property
    def rank(self) -> int:
        return len(self.offsets)

    @functools.cached_property
    def penalty(self) -> Any:
        rows = self.ridge * self.slopes
        return rows.T @ rows

    @property
    def used(self) -> float:
        """The degrees of freedom that a fit uses."""
        return self.rank - float(self.penalty.trace())

    def times(self, coordinates: Array) -> Array:
        """B @ coordinates."""
        product = self.columns.times(self.slopes @ coordinates)
        product += self.offsets @ coordinates
        return product

    def project(self, values: Array) -> Array:
        """Bᵀ @ values / Σw."""
        sums: Array = self.slopes.T @ self.columns.sums(values) + values.sum() * self.offsets
        return sums / self.total

    def weigh(self, values: Array) -> Array:
        """`values` times the sample weights, where a weight of 0 gives 0 even from infinity."""
        if self.weights is None:
            return values
        return np.where(self.weights > 0, values, 0.0) * self.weights

    def coefficients(self, coordinates: Array) -> Array:
        """The slopes and then the intercept of a vector of coordinates, or of each column."""
        slopes = self.slopes @ coordinates
        return np.concatenate([slopes, [self.offsets @ coordinates - self.columns.shift @ slopes]])

    @abc.abstractmethod
    def coordinates(self, slopes: Array, intercept: float) -> Array:
        """The coordinates of a model that predicts as X @ slopes + intercept does."""

    @abc.abstractmethod
    def solver(self, curvatures: Array) -> Solver | None:
        """For the Hessian Bᵀ @ diag(curvatures) @ B / Σw + penalty. None if that is singular."""


class OrthonormalDesign(Design):
    """The columns of B are orthogonal and span what X can tell apart, so collinear ones are gone.

    That is, BᵀWB/Σw + `penalty` = I, where W holds `basis_weights` if they are given.

    Attributes
    ----------
    levels : ndarray
        The row of B at the means.
    means, spreads : ndarray
        Those of the columns of X − shift. A constant column has its size in place of a spread.
    is_constant : ndarray
        Which columns are constant.
    unseen : ndarray
        Some changes of the slopes that change no fitted value. They involve each collinear column.
    """

    def __init__(
        self,
        columns: DenseColumns | SparseColumns,
        weights: Array | None,
        alpha: float,
        intercept: bool,
        basis_weights: Array | None = None,
    ) -> None:
        super().__init__(columns, weights, alpha, intercept)
        self.basis_weights = weights if basis_weights is None else basis_weights
        factor = columns.factor(self.basis_weights) / math.sqrt(self.total)
        means, unit = np.zeros(columns.shape[1]), 1.0
        if intercept:
            unit, factor = factor[0, 0], factor[:, 1:]
            means, factor = factor[0] / unit, factor[1:]
        self.slopes = _whiten(factor, self.ridge, columns.shift + means, columns.epsilon)
        self.means, self.offsets = means, -means @ self.slopes
        spreads, sizes = np.hypot.reduce(factor, axis=0, initial=0.0), np.abs(columns.shift + means)
        self.is_constant = spreads <= _noise(spreads, sizes, columns.epsilon)
        self.spreads = np.where(self.is_constant, np.where(sizes, sizes, 1.0), spreads)
        self.unseen, self.levels = self._find_unseen(factor), np.zeros(self.rank)
        if intercept:
            self.slopes = np.column_stack([self.slopes, np.zeros(len(means))])
            self.offsets = np.append(self.offsets, 1 / abs(unit))
            self.levels = np.append(self.levels, 1 / abs(unit))

    def _find_unseen(self, factor: Array) -> Array:
        width, seen = self.slopes.shape
        probes = np.random.default_rng(0).normal(size=(width, _PROBES)) / self.spreads[:, None]
        # A penalty decides between collinear columns.
        if self.ridge or seen == width - self.is_constant.sum():
            unseen: Array = (
                probes[:, : _PROBES * self.is_constant.any()] * self.is_constant[:, None]
            )
        else:
            unseen = probes - self.slopes @ ((factor @ self.slopes).T @ (factor @ probes))
        return unseen

    def rows(self, is_chosen: Array) -> Array:
        """Some rows of B."""
        chosen = [block[is_chosen[rows]] @ self.slopes for rows, block in self.columns.blocks()]
        basis: Array = np.vstack(chosen) + self.offsets
        return basis

    def square_norms(self, matrix: Array) -> Array:
        """The sum of squares of each row of B @ matrix."""
        slopes, offsets = self.slopes @ matrix, self.offsets @ matrix
        norms = np.empty(self.columns.shape[0])
        for rows, block in self.columns.blocks():
            product = block @ slopes
            product += offsets
            np.einsum("ij,ij->i", product, product, out=norms[rows])
        return norms

    def gram(self, weights: Array) -> Array:
        """Bᵀ @ diag(weights) @ B / Σw."""
        if isinstance(self.columns, DenseColumns) and self._is_mild:
            basis = np.vstack([self.slopes, self.offsets])
            gram: Array = basis.T @ self.columns.cross_products(weights) @ basis
            return gram / self.total
        return self.columns.gram(weights, self.slopes, self.offsets) / self.total

    @functools.cached_property
    def _is_mild(self) -> bool:
        sizes = np.hypot(self.means, self.spreads)
        if not (sizes.min() > 1 / _MILD_SIZE and sizes.max() < _MILD_SIZE):
            return False
        terms = sizes**2 @ self.slopes**2 + self.offsets**2
        return bool((terms < _MILD_CANCELLATION).all())

    def coordinates(self, slopes: Array, intercept: float) -> Array:
        fitted = self.columns.times(slopes) + (intercept + self.columns.shift @ slopes)
        if self.basis_weights is not None:
            fitted = np.where(self.basis_weights > 0, fitted, 0.0) * self.basis_weights
        pull: Array = (self.ridge * slopes) @ (self.ridge * self.slopes)
        return self.project(fitted) + pull

    def solver(self, curvatures: Array) -> Solver | None:
        hessian = self.gram(curvatures) + self.penalty
        hessian += _DAMPING * hessian.trace() * np.eye(self.rank)
        try:
            factor = scipy.linalg.cho_factor(hessian, check_finite=False)
        except np.linalg.LinAlgError:
            return None
        return functools.partial(scipy.linalg.cho_solve, factor, check_finite=False)


class WideDesign(OrthonormalDesign):
    """For a dense X with far more columns than rows. It keeps B, which is the smaller."""

    @functools.cached_property
    def _basis(self) -> Array:
        return super().times(np.eye(self.rank))

    def times(self, coordinates: Array) -> Array:
        product: Array = self._basis @ coordinates
        return product

    def project(self, values: Array) -> Array:
        sums: Array = values @ self._basis
        return sums / self.total

    def gram(self, weights: Array) -> Array:
        gram: Array = self._basis.T * weights @ self._basis
        return gram / self.total


class IterativeDesign(Design):
    """For a sparse X that is too large to factor. Its columns are only centered and scaled.

    Newton's equations are solved roughly, by conjugate gradients (Dembo and Steihaug, 1983).
    """

    columns: SparseColumns

    def __init__(
        self, columns: SparseColumns, weights: Array | None, alpha: float, intercept: bool
    ) -> None:
        super().__init__(columns, weights, alpha, intercept)
        count, width = columns.shape
        shares = self.weigh(np.ones(count)) / self.total
        self._means = columns.sums(shares) * intercept
        spreads = columns.norms(shares, self._means)
        varies = spreads > _noise(spreads, columns.shift + self._means, columns.epsilon)
        self._norms = np.hypot(spreads, self.ridge) * varies
        self._gains = np.divide(1, self._norms, out=np.zeros(width), where=varies)
        self.slopes = scipy.sparse.diags_array(self._gains, shape=(width, width + 1), format="csr")
        self.offsets = np.append(-self._means * self._gains, float(intercept))

    def coordinates(self, slopes: Array, intercept: float) -> Array:
        level = intercept + (self.columns.shift + self._means) @ slopes
        return np.append(slopes * self._norms, level * self.intercept)

    def solver(self, curvatures: Array) -> Solver | None:
        shares, shape = curvatures / self.total, (self.rank, self.rank)
        norms = np.hypot(self.columns.norms(shares, self._means), self.ridge) * self._gains
        diagonal = np.append(norms**2, shares.sum())
        damping = _DAMPING * diagonal.sum()
        if not damping:
            return None

        def curve(vector: Array) -> Array:
            product: Array = self.project(curvatures * self.times(vector)) + self.penalty @ vector
            product += damping * vector
            return product

        hessian = scipy.sparse.linalg.LinearOperator(shape, curve, dtype=float)
        jacobi = scipy.sparse.diags_array(1 / (diagonal + damping))

        def solve(gradient: Array) -> Array:
            options: dict[str, Any] = {"rtol": _FORCING, "maxiter": _MOST_PRODUCTS, "M": jacobi}
            solution: Array = scipy.sparse.linalg.cg(hessian, gradient, **options)[0]
            return solution

        return solve


def make_design(x: Any, weights: Array | None, alpha: float, intercept: bool) -> Design:
    """The design that suits the shape and the storage of `x`."""
    count, width = x.shape
    if not scipy.sparse.issparse(x):
        kind = WideDesign if width > count else OrthonormalDesign
        return kind(DenseColumns(x, weights, intercept), weights, alpha, intercept)
    columns = SparseColumns(x, weights, intercept)
    if width > min(max(count, _FEW_COLUMNS), _MANY_COLUMNS):
        return IterativeDesign(columns, weights, alpha, intercept)
    return OrthonormalDesign(columns, weights, alpha, intercept)


def _noise(spreads: Array, means: Array, epsilon: float) -> Array:
    """How much of each column's spread may be rounding."""
    noise: Array = epsilon * np.hypot(means, spreads) + _FACTOR_ERROR * spreads
    return noise


def _whiten(factor: Array, ridge: float, means: Array, epsilon: float) -> Array:
    """The combinations of columns that have norm 1, are orthogonal, and are more than rounding."""
    if ridge and len(factor) < len(means):
        return _whiten_row_space(factor, ridge, means, epsilon)
    if ridge:
        factor = np.vstack([factor, ridge * np.eye(len(means))])
    spreads = np.hypot.reduce(factor, axis=0, initial=0.0)
    noise = _noise(spreads, means, epsilon)
    varies = spreads > noise
    inverse = _pseudo_inverse(factor[:, varies] / noise[varies])
    slopes = np.zeros((len(means), inverse.shape[1]))
    slopes[varies] = inverse / noise[varies, None]
    return slopes


def _pseudo_inverse(matrix: Array) -> Array:
    """The shortest vectors that `matrix` maps to an orthonormal set, where it stretches them.

    This is the complete orthogonal decomposition. LAPACK's SVD would be several times slower, and
    can fail on the clustered singular values of one-hot columns.
    """
    triangle, order = scipy.linalg.qr(matrix, mode="r", pivoting=True)
    rank = int(np.cumprod(np.abs(triangle.diagonal()) > 1).sum())
    inverse: Array = scipy.linalg.solve_triangular(triangle[:rank, :rank], np.eye(rank))
    rank = int(np.cumprod(np.linalg.norm(inverse, axis=0) < 1).sum())
    if rank < len(order):
        span, square = scipy.linalg.qr(triangle[:rank].T, mode="economic")
        inverse = scipy.linalg.solve_triangular(square, span.T).T
    return inverse[np.argsort(order)]


def _whiten_row_space(factor: Array, ridge: float, means: Array, epsilon: float) -> Array:
    """A ridge fit lies in the span of the rows, so a wide X needs no more of a basis than that."""
    spreads = np.hypot.reduce(factor, axis=0, initial=0.0)
    # With the largest columns first, the small ones keep their digits (Cox and Higham, 1998).
    order = np.argsort(-spreads)
    order = order[(spreads > _noise(spreads, means, epsilon))[order]]
    span, reduced, _ = scipy.linalg.qr(factor[:, order].T, mode="economic", pivoting=True)
    rank = len(reduced)
    stack = np.vstack([reduced.T, ridge * np.eye(rank)])
    slopes = span @ _whiten(stack, 0.0, np.zeros(rank), 0.0)
    whole = np.zeros((len(means), slopes.shape[1]))
    whole[order] = slopes
    return whole
