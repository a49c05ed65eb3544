"""Fits an MM-estimator of regression (Yohai, 1987)."""

import math
from typing import Any

import numpy as np
import scipy.sparse

from ..._centers.axes import center
from ..._input.arrays import Array
from ..._losses.base import ResidualLoss
from ..._losses.residual import Absolute
from ..scales import typical_error
from .dense import DenseColumns, row_blocks
from .design import OrthonormalDesign
from .fast_s import S_LOSS, FastS, MScale
from .regression import OutOfSteps, Regression
from .sparse import SparseColumns

# The search sees about the first many rows, or the second many for each coefficient.
_SEARCH_ROWS, _ROWS_PER_COEFFICIENT = 2000, 20
# A row this many spreads out in X counts for less in the choice of the basis.
_FAR = 30.0
# An M-scale is 0 if it is under this many times the rounding error of a fitted value.
_ONLY_ROUNDING = 16
# The search holds its rows dense, which for a sparse X of this many columns takes 640 MB.
_MOST_SPARSE_COLUMNS = 2000


class Standardizer:
    """Puts the columns of X in units of their spreads, which no outlier can widen.

    A dummy, which mostly holds one value, has the spread of its other entries.
    """

    def __init__(self, x: Any, weights: Array | None, intercept: bool) -> None:
        self._is_sparse, width = scipy.sparse.issparse(x), x.shape[1]
        if self._is_sparse and width > _MOST_SPARSE_COLUMNS:
            raise ValueError(
                f"X is sparse and has {width} columns, but MMRegressor takes at most "
                f"{_MOST_SPARSE_COLUMNS}. RobustRegressor(Tukey()) resists outliers in y."
            )
        self._x: Any = scipy.sparse.csr_array(x) if self._is_sparse else x
        self._weights, self._intercept = weights, intercept
        self._middles, self._spreads = np.zeros(width), np.ones(width)
        self._is_dummy, by_column = np.zeros(width, bool), self._x.tocsc() if self._is_sparse else x
        for index in range(width):
            column = self._dense(by_column[:, index : index + 1]).ravel()
            self._middles[index] = middle = float(
                center(column, Absolute(), scale=1.0, weights=weights)
            )
            self._spreads[index] = typical_error(column, middle, weights)
            self._is_dummy[index] = np.average(column == middle, weights=weights) >= 0.5

    def _dense(self, part: Any) -> Array:
        dense: Array = part.toarray() if self._is_sparse else part
        return dense

    def _standardized(self, rows: slice | Array) -> Array:
        standardized: Array = (self._dense(self._x[rows]) - self._middles) / self._spreads
        return standardized

    def without_dummies(self, is_chosen: Array) -> Array:
        return self._standardized(np.flatnonzero(is_chosen))[:, ~self._is_dummy]

    def bulk_design(self) -> OrthonormalDesign:
        """A design that is orthonormal on the bulk of the rows.

        In the usual basis, a row far out in X would squeeze all the others into one point.
        """
        x, weights, intercept = self._x, self._weights, self._intercept
        blocks = (np.abs(self._standardized(rows)) for rows in row_blocks(*x.shape))
        distances = np.concatenate([block.max(axis=1) for block in blocks])
        bulk = (_FAR / np.maximum(distances, _FAR)) ** 2 * (1.0 if weights is None else weights)
        columns = (SparseColumns if self._is_sparse else DenseColumns)(x, bulk, intercept)
        return OrthonormalDesign(columns, weights, 0.0, intercept, bulk)


class MMRegression(Regression):
    """Finds the S-estimate, and descends from it with another loss at its scale.

    Attributes
    ----------
    scale : float
        The S-estimate's scale, which is 0 for an exact fit.
    share : float
        The mean of ρ over its maximum that defines the scale.
    s_scaled : ndarray
        The S-estimate's residuals, in units of that scale.
    """

    _design: OrthonormalDesign

    def __init__(
        self, design: OrthonormalDesign, y: Array, unit: float, max_iter: int, tol: float
    ) -> None:
        """The design's weights are the sample weights over `unit`."""
        super().__init__(design, y, max_iter, tol)
        # Whole weights give the fit of repeated rows. Under any others, each row is one sample.
        weights = design.weigh(np.ones(len(y))) * unit
        count = np.count_nonzero(weights) if (weights % 1).any() else design.total * unit
        # Half of the degrees of freedom. If there are none, every residual is 0 and any share does.
        self.share = (1 - design.rank / count) / 2 if count > design.rank else 0.5
        self._m_scale, self.scale = MScale(self._weights, self.share), self._scale

    def fit(
        self, loss: ResidualLoss, x: Standardizer, subsets: int, random: np.random.RandomState
    ) -> bool:
        """Returns whether the fit converged."""
        if self._design.rank:
            self._move_to(min(self._finalists(x, subsets, random), key=self._scale_at))
        try:
            self._use(S_LOSS)
            self._minimize_scale()
            while self._jump(self.scale):
                self._minimize_scale()
            self._use(loss)
            self._change, self._is_slow = math.inf, True
            self._descend(self._positive(self.scale))
            while self._jump(self.scale):
                self._descend(self._positive(self.scale))
        except OutOfSteps:
            return False
        return True

    def _finalists(self, x: Standardizer, subsets: int, random: np.random.RandomState) -> Array:
        design, identity = self._design, np.eye(self._design.rank)
        weights = design.weigh(np.ones(len(self._y)))
        chances = np.sign(weights)
        size = max(_SEARCH_ROWS, _ROWS_PER_COEFFICIENT * design.rank)
        if np.count_nonzero(weights) > size:
            # Half of the sample is drawn by leverage, so that each rare level is in it.
            leverages = design.basis_weights * design.square_norms(identity) / design.rank
            chances = np.fmin(size * (weights + leverages) / (2 * design.total), chances)
        is_drawn = random.random_sample(len(chances)) < chances
        basis = design.rows(is_drawn)
        y, weights = self._y[is_drawn] - self.level, weights[is_drawn] / chances[is_drawn]
        search = FastS(basis, y, weights, self.share, self._rounding())
        return search.search(x.without_dummies(is_drawn), subsets, random)

    def _scale_at(self, coordinates: Array) -> float:
        if not np.isfinite(coordinates).all():
            return math.inf
        self._move_to(coordinates)
        return self._measure()

    def _measure(self) -> float:
        least = _ONLY_ROUNDING * self._rounding()
        self.scale = self._m_scale.solve(self._residuals, self.scale, least)
        return self.scale

    def _minimize_scale(self) -> None:
        """A step that lowers the loss at the M-scale lowers the M-scale too."""
        self._change, self._is_slow = math.inf, True
        while True:
            self.s_scaled, scale = self.standardize(self._measure())
            if not self.scale or self._is_negligible(self._change, scale):
                return
            self._step(scale)
