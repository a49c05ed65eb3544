"""Fits a linear M-estimator, and the scale that goes with it."""

import functools
import math

import numpy as np
import scipy.linalg
import scipy.optimize

from .._centers.axes import center
from .._genhuber import residual_scale
from .._input.arrays import Array
from .._losses.base import ResidualLoss
from .._losses.residual import Absolute, Huber
from .design import Design
from .scales import typical_error

_EPSILON = float(np.finfo(float).eps)
# Steps that each take the scale anew. If it has not settled by then, it is solved for.
_FREE_STEPS = 20
# A step that is more than this share of the last one calls for a new Hessian.
_SLOW = 0.2
# A step of less than this many scales sees the loss as a parabola.
_SHORT = 0.01
# The least share of its weight ψ(u)/u that a sample keeps as curvature.
_LEAST_CURVATURE = 1e-4
# A line search ends when the slope is down to this share, or after this many tries.
_FLAT, _TRIES = 0.02, 40


class OutOfSteps(Exception):
    """The fit has used all its steps."""


class Regression:
    """Minimizes Σ w·s²·ρ(r/s)/ψ′(0) plus the ridge term, by Newton steps with a line search.

    A step reuses the last Hessian while that converges fast. The first is the identity, which in
    the design's basis is that of least squares, so a well-behaved fit never forms one.
    """

    def __init__(self, design: Design, y: Array, intercept: bool, max_iter: int, tol: float):
        self._design, self._weights, self._y = design, design.weights, y
        self._max_iter, self._tol = max_iter, tol
        # Unlike least squares, the median is a start that no outlier can carry away.
        self.level = float(center(y, Absolute(), weights=self._weights)) if intercept else 0.0
        self.coordinates, self.steps = np.zeros(design.rank), 0
        self._residuals = self.level - y
        # The kernels read real zeros in place, and would have to copy a broadcast one.
        self._zeros = np.zeros(len(y))
        self._scale = typical_error(y, self.level, self._weights)
        self._least_scale = max(_EPSILON**2 * min(self._scale, 1.0), np.finfo(float).tiny)
        self._inverse_hessian, self._change, self._is_slow = np.eye(design.rank), math.inf, False
        self._use(Huber())

    def solve(self, loss: ResidualLoss, scale: float | None) -> bool:
        """Fits at `scale`, or at the residuals' own. Returns whether the fit converged."""
        try:
            for stage in [loss] if loss.is_convex else [Huber(), loss]:
                self._use(stage)
                converged = self._follow_scale() if scale is None else self._descend(scale)
        except OutOfSteps:
            converged = False
        self._use(loss)
        return converged

    def residual_scale(self) -> float:
        """median|r|/Φ⁻¹(¾), or 0 if that is only rounding."""
        scale = residual_scale((self._zeros, self._residuals, self._weights))
        return scale if scale > self._rounding() else 0.0

    def diagnose(self, scale: float, count: float) -> tuple[Array, Array]:
        """Each sample's weight, and the standard errors of the slopes from `count` samples.

        These are Huber's, with his correction for small samples: statsmodels calls them H1.
        """
        design = self._design
        # An exact fit has no scale. One well above rounding tells its outliers from the rest.
        scale = scale or 1e4 * self._rounding()
        scaled = self._residuals / scale
        weights = self._loss.weight(scaled) / self._unit
        pulls, curvatures = self._loss.gradient_hessian(self._zeros, scaled)
        curvature = np.average(curvatures, weights=self._weights)
        data = np.eye(design.rank) - design.penalty
        used = np.trace(data)
        if not (curvature > 0 and count > used):
            return weights, np.full(len(design.slopes), np.nan)
        variation = np.average((curvatures / curvature - 1) ** 2, weights=self._weights)
        if self._weights is not None:
            pulls = np.where(self._weights > 0, pulls, 0.0) * np.sqrt(self._weights)
        spread = scale * scipy.linalg.norm(pulls, check_finite=False) / self._unit
        spread *= (1 + used / count * variation) / math.sqrt(design.total * (count - used))
        # The data's and the penalty's Hessians sum to the identity, so they share eigenvectors.
        shares, axes = scipy.linalg.eigh(data)
        shares = shares.clip(0, 1)
        gains = np.sqrt(shares) / (curvature / self._unit * shares + (1 - shares))
        return weights, spread * np.hypot.reduce(design.slopes @ axes * gains, axis=1, initial=0.0)

    def _use(self, loss: ResidualLoss) -> None:
        self._loss, self._unit = loss, float(loss.psi_prime(0.0))

    def _rounding(self) -> float:
        """The error that rounding alone leaves in a fitted value."""
        size = 16 * _length(self.coordinates) + abs(self.level) / 2
        return max(_EPSILON * size, self._least_scale)

    def _is_negligible(self, change: float, scale: float) -> bool:
        return change <= self._tol * scale + self._rounding()

    def _follow_scale(self) -> bool:
        for _ in range(_FREE_STEPS):
            change, scale = self._step(self._scale), self.residual_scale()
            if not scale:
                break
            change, self._scale = max(change, abs(scale - self._scale)), scale
            if self._is_negligible(change, scale):
                return True
        return self._solve_scale()

    def _solve_scale(self) -> bool:
        """Finds the scale whose fit returns it, where following it would crawl or oscillate."""

        @functools.cache
        def excess(scale: float) -> float:
            self._descend(scale)
            self._scale = scale
            return self.residual_scale() / scale - 1

        near, factor = self._scale, 1.1
        rises = excess(near) > 0
        while True:
            if near <= 2 * self._rounding() and not rises:
                return True
            far = near * factor if rises else max(near / factor, self._rounding())
            if (excess(far) > 0) != rises:
                break
            near, factor = far, min(factor**3, 1e4)
        precision = max(self._tol, 4 * _EPSILON)
        scale = scipy.optimize.brentq(
            excess, near, far, xtol=self._least_scale, rtol=precision, maxiter=self._max_iter
        )
        self._descend(scale)
        # The fit of a loss that is not convex can jump, so that no scale returns itself.
        mismatch = abs(self.residual_scale() - scale)
        return self._loss.is_convex or self._is_negligible(mismatch / 1e3, scale)

    def _descend(self, scale: float) -> bool:
        # Residuals that were updated step by step keep the rounding of the largest step.
        self._residuals = self._design.times(self.coordinates) + (self.level - self._y)
        while not self._is_negligible(self._step(scale), min(scale, self.residual_scale())):
            pass
        return True

    def _step(self, scale: float) -> float:
        """Moves downhill at this scale. Returns the root mean square change in the fit."""
        if self.steps == self._max_iter:
            raise OutOfSteps
        self.steps += 1
        design, scaled = self._design, self._residuals / scale
        if self._is_slow:
            self._invert_hessian(scaled, self._change / scale)
        gradient = design.project(self._pulls(scaled)) / self._unit
        gradient += design.penalty @ self.coordinates / scale
        if not np.isfinite(gradient).all():
            raise ValueError(f"y is too large for {self._loss!r}, whose gradient overflows")
        direction = -self._inverse_hessian @ gradient
        size, change = _length(direction), 0.0
        if size:
            direction /= size
            motion = design.times(direction)
            # Once the steps are short and shrinking fast, a search would only confirm them.
            is_sure = size <= _SLOW * self._change / scale <= _SLOW * _SHORT
            length = (
                size if is_sure else self._search(scaled, scale, direction, motion, gradient, size)
            )
            # What this step had to be stretched by is the best guess for the next one.
            self._inverse_hessian *= min(max(length / size, 0.25), 4.0)
            change = scale * length
            self.coordinates += change * direction
            motion *= change
            self._residuals += motion
        self._is_slow, self._change = change > _SLOW * self._change, change
        return change

    def _pulls(self, scaled: Array) -> Array:
        return self._loss.gradient(self._zeros, scaled, weights=self._weights)

    def _invert_hessian(self, scaled: Array, distance: float) -> None:
        """Far from the solution, IRLS (Beaton and Tukey, 1974) is safe and Newton's is not."""
        curvatures = self._loss.weight(scaled)
        curvatures *= min(max(distance, _LEAST_CURVATURE), 1.0)
        np.maximum(curvatures, self._loss.psi_prime(scaled), out=curvatures)
        if self._weights is not None:
            curvatures *= self._weights
        hessian = self._design.gram(curvatures) / self._unit + self._design.penalty
        sizes, axes = scipy.linalg.eigh(hessian)
        if sizes.max(initial=0.0) > 0:
            self._inverse_hessian = axes / np.maximum(sizes, _EPSILON * sizes[-1]) @ axes.T

    def _search(
        self,
        scaled: Array,
        scale: float,
        direction: Array,
        motion: Array,
        gradient: Array,
        length: float,
    ) -> float:
        """How many scales to go along `direction`, trying `length` first.

        It looks at slopes, because one huge outlier would round away any change in the loss.
        """
        ridge = self._design.penalty @ direction
        ridge_slope, ridge_curvature = ridge @ self.coordinates / scale, ridge @ direction
        first = float(gradient @ direction)
        low, low_slope, high, high_slope = 0.0, first, math.inf, math.nan
        for attempt in range(_TRIES):
            pull = self._pulls(length * motion + scaled) @ motion / self._design.total
            slope = float(pull / self._unit + ridge_slope + length * ridge_curvature)
            if abs(slope) <= _FLAT * abs(first):
                return length
            if slope < 0:
                low, low_slope = length, slope
            else:
                high, high_slope = length, slope
            if high == math.inf:
                length *= first / (first - slope) if slope > 0.75 * first else 4.0
            elif attempt % 3 == 2 or not low_slope < high_slope < math.inf:
                length = (low + high) / 2
            else:
                length = low + (high - low) * (low_slope / (low_slope - high_slope))
            if self._is_negligible((high - low) * scale * 1e3, scale):
                break
        return low


def _length(vector: Array) -> float:
    """The Euclidean norm, without overflow."""
    return math.hypot(*vector)
