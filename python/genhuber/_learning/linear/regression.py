"""Fits a linear M-estimator, and the scale that goes with it."""

import functools
import math
from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.special

from ..._centers.axes import center
from ..._genhuber import residual_scale
from ..._input.arrays import Array
from ..._losses.base import ResidualLoss
from ..._losses.residual import Absolute, Huber, Quantile, Tukey
from ..scales import typical_error
from .design import Design, Solver
from .jumps import find_jump

_EPSILON = float(np.finfo(float).eps)
# Steps that each take the scale anew. If it has not settled by then, it is solved for.
_FREE_STEPS = 20
# The search for that scale goes down to this share of its best guess.
_MARGIN = 0.8
# A step that is more than this share of the last one calls for a new Hessian.
_SLOW = 0.2
# A Hessian costs a step for every so many columns. Where the loss is not convex a new one gains
# little, so the steps get as much time as it took.
_COLUMNS_PER_STEP = 20
# A step of less than this many scales sees the loss as a parabola.
_SHORT = 0.01
# The least share of its weight ψ(u)/u that a sample keeps as curvature.
_LEAST_CURVATURE = 1e-4
# The same where its pull was foretold well. With more, a fit crawls where the loss is nearly flat.
_LEAST_DOUBT = 1e-10
# A line is nearly flat if its curvature is under this share of what least squares has.
_FIRM = 0.01
# A slope is more than rounding if two ways to compute it agree to this share.
_AGREE = 0.1
# A line search ends when the slope is down to this share, or after this many tries.
_FLAT, _TRIES = 0.02, 40
# Residuals that were updated step by step keep the rounding of the largest step. They are computed
# anew once the fit has moved this many scales.
_STALE = 1e3
# Two descents have ended at the same minimum if they are within this many tolerances.
_SAME_PLACE = 100
# An exact fit has no scale. This many times its rounding error tells its outliers from the rest.
_ABOVE_ROUNDING = 1e4
# A loss that is not convex descends from this fit. With a δ under Φ⁻¹(¾) it takes half of the rows
# to carry the fit and its scale away, and with the usual δ only a third.
_NEARLY_ABSOLUTE = Huber(0.5)
# So many steps with this loss then shed the outliers' pull, given enough rows for each coefficient.
# Among fewer, it would close in on some that happen to line up.
_NARROW, _NARROW_STEPS, _AMPLE = Tukey(2.0), 5, 10


class OutOfSteps(Exception):
    """The fit has used all its steps."""


class Regression:
    """Minimizes Σ w·s²·ρ(r/s)/ψ′(0) plus the ridge term, by Newton steps with a line search.

    A step reuses the last Hessian while that converges fast. The first is the identity, which in
    the design's basis is that of least squares, so a well-behaved fit never forms one.
    """

    def __init__(self, design: Design, y: Array, max_iter: int, tol: float) -> None:
        self._design, self._weights, self._y = design, design.weights, y
        self._max_iter, self._tol = max_iter, tol
        # Unlike least squares, the median is a start that no outlier can carry away.
        self.level = 0.0
        if design.intercept:
            self.level = float(center(y, Absolute(), scale=1.0, weights=self._weights))
        self.coordinates, self.steps = np.zeros(design.rank), 0
        self._residuals, self._travel = self.level - y, 0.0
        # The kernels read real zeros in place, and would have to copy a broadcast one.
        self._zeros = np.zeros(len(y))
        self._scale = typical_error(y, self.level, self._weights)
        self._least_scale = max(_EPSILON**2 * min(self._scale, 1.0), np.finfo(float).tiny)
        self._solver: Solver = np.asarray
        # The rows' curvatures in the solver, and the pulls that they foretold for the last step.
        self._curvatures: Array | None = None
        self._foretold: Array | None = None
        self._stretch, self._change, self._is_slow = 1.0, math.inf, False
        self._use(Huber())

    def solve(self, loss: ResidualLoss, scale: float | None) -> bool:
        """Fits at `scale`, or at the residuals' own. Returns whether the fit converged."""
        settle = self._follow_scale if scale is None else functools.partial(self._descend, scale)
        try:
            if not loss.is_convex:
                self._find_start(settle)
            self._use(loss)
            converged = settle()
            while self._jump(scale or self.residual_scale()):
                converged = settle()
        except OutOfSteps:
            converged = False
        self._use(loss)
        return converged

    def residual_scale(self) -> float:
        """median|r|/Φ⁻¹(¾), or 0 if that is only rounding."""
        scale = residual_scale((self._zeros, self._residuals, self._weights))
        return scale if scale > self._rounding() else 0.0

    def shortfall(self, fitted_share: float) -> float:
        """How far the scale understates the noise, since the fit can make some residuals 0.

        It is what the scale would gain if those were left out (Hill and Holland, 1977).
        """
        quantile = Quantile(min(1 + fitted_share, 1.99) / 2)
        typical = center(np.abs(self._residuals), quantile, scale=1.0, weights=self._weights)
        return max(float(typical / scipy.special.ndtri(0.75)) - self.residual_scale(), 0.0)

    def standardize(self, scale: float) -> tuple[Array, float]:
        """The residuals in units of `scale`, and that unit, which is small if `scale` is 0."""
        scale = self._positive(scale)
        return self._residuals / scale, scale

    def _find_start(self, settle: Callable[[], bool]) -> None:
        """Moves to a fit that bears nearly half of the targets far off on one side."""
        without_slopes = self.residual_scale()
        self._use(_NEARLY_ABSOLUTE)
        settle()
        if np.count_nonzero(self._design.weigh(np.ones(len(self._y)))) < _AMPLE * self._design.rank:
            return
        # Outliers that are the majority at one end of X can tilt even that fit.
        if self.residual_scale() > without_slopes > 0:
            self._move_to(np.zeros_like(self.coordinates))
        self._use(_NARROW)
        for _ in range(_NARROW_STEPS):
            if scale := self.residual_scale():
                self._scale, self._is_slow = scale, True
                self._step(scale)

    def _positive(self, scale: float) -> float:
        return scale or _ABOVE_ROUNDING * self._rounding()

    def _move_to(self, coordinates: Array) -> None:
        self.coordinates, self._travel = coordinates, 0.0
        self._residuals = self._design.times(coordinates) + (self.level - self._y)

    def _jump(self, scale: float) -> bool:
        """Moves to a lower place that no step downhill would reach, if there is one in sight."""
        if self._loss.is_convex:
            return False
        # A jump changes the scale, and at the new one the fit may slide back, again and again.
        for place in self._jumped_from:
            if self._is_negligible(_length(place - self.coordinates) / _SAME_PLACE, scale):
                return False
        self._jumped_from.append(self.coordinates.copy())
        jump = find_jump(self._design, self._loss, self.coordinates, *self.standardize(scale))
        if jump is not None:
            self._move_to(self.coordinates + jump)
            self._change, self._is_slow, self._inverted_at = math.inf, True, -math.inf
        return jump is not None

    def _use(self, loss: ResidualLoss) -> None:
        self._loss, self._unit = loss, float(loss.psi_prime(0.0))
        self._jumped_from: list[Array] = []
        self._inverted_at = -math.inf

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
        def returned(scale: float) -> float:
            self._descend(scale)
            self._scale = scale
            return self.residual_scale()

        def excess(scale: float) -> float:
            return 1 - 2 * scale / (returned(scale) + scale)

        near, factor, floor = self._scale, 1.1, 0.0
        rises = excess(near) > 0
        while True:
            if near <= 2 * self._rounding() and not rises:
                return True
            far = near * factor if rises else max(near / factor, floor, self._rounding())
            if (excess(far) > 0) != rises:
                break
            # A scale far too small makes a slow fit, so stay near where the secant puts the root.
            slope = (returned(far) - returned(near)) / (far - near)
            floor = _MARGIN * (returned(far) - slope * far) / (1 - slope) if slope < 1 else 0.0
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
        self._move_to(self.coordinates)
        while not self._is_negligible(self._step(scale), min(scale, self.residual_scale())):
            pass
        return True

    def _step(self, scale: float) -> float:
        """Moves downhill at this scale. Returns the root mean square change in the fit.

        Where the loss is nearly flat, as between two far rows that form a level, the change counts
        for less, as in the Newton decrement. A fit would crawl there for no gain.
        """
        if self.steps == self._max_iter:
            raise OutOfSteps
        self.steps += 1
        if self._travel > _STALE * scale:
            self._move_to(self.coordinates)
        design, scaled = self._design, self._residuals / scale
        wait = 0 if self._loss.is_convex else design.rank // _COLUMNS_PER_STEP
        if self._is_slow and self.steps > self._inverted_at + wait:
            self._inverted_at = self.steps
            self._invert_hessian(scaled, self._change / scale)
        ridge_pull = design.penalty @ self.coordinates / scale
        gradient = design.project(self._pulls(scaled)) / self._unit + ridge_pull
        if not np.isfinite(gradient).all():
            raise ValueError(f"y is too large for {self._loss!r}, whose gradient overflows")
        direction = -self._stretch * self._solver(gradient)
        size, change, progress = _length(direction), 0.0, 0.0
        direction /= size or 1.0
        if not self._loss.is_convex:
            # A Hessian that was flat along a rare level would leap past its rows, to where the loss
            # is flat again. The search still lengthens a step for as long as it leads down.
            size = min(size, 1.0)
        motion = design.times(direction)
        if self._curvatures is not None:
            pulls = self._pulls(scaled)
            # Where the loss is flat, the inverse Hessian would make a step of mere rounding errors.
            # Then the slope comes out differently when it is summed in another order.
            slope = pulls @ motion / design.total / self._unit + ridge_pull @ direction
            size *= math.isclose(slope, gradient @ direction, rel_tol=_AGREE)
            if self._loss.is_convex:
                pulls += self._curvatures * motion * (size / self._stretch)
                self._foretold = pulls
        if size:
            # Once the steps are short and shrinking fast, a search would only confirm them.
            is_sure = size <= _SLOW * self._change / scale <= _SLOW * _SHORT
            length = (
                size if is_sure else self._search(scaled, scale, direction, motion, gradient, size)
            )
            # What this step had to be stretched by is the best guess for the next one.
            self._stretch *= min(max(length / size, 0.25), 4.0)
            change = progress = scale * length
            if length and self._loss.is_convex:
                progress *= min(math.sqrt(abs(gradient @ direction) / length / _FIRM), 1.0)
            self.coordinates += change * direction
            motion *= change
            self._residuals += motion
            self._travel += change
        self._is_slow, self._change = change > _SLOW * self._change, change
        return progress

    def _pulls(self, scaled: Array) -> Array:
        return self._loss.gradient(self._zeros, scaled, weights=self._weights)

    def _invert_hessian(self, scaled: Array, distance: float) -> None:
        """Far from the solution, IRLS (Beaton and Tukey, 1974) is safe and Newton's is not.

        Under a convex loss each row blends the two by how well its pull was foretold, as in the
        primal-dual method of Chan, Golub and Mulet (1999). That saves most steps on a wide X.
        """
        curvatures, newton = self._loss.weight(scaled), self._loss.psi_prime(scaled)
        if self._foretold is not None and self._loss.is_convex:
            with np.errstate(divide="ignore"):
                doubts = np.fmin(1 - self._foretold / self._pulls(scaled), 1.0)
            curvatures -= newton
            curvatures *= np.maximum(doubts, _LEAST_DOUBT, out=doubts)
            curvatures += newton
        else:
            curvatures *= min(max(distance, _LEAST_CURVATURE), 1.0)
        curvatures = self._design.weigh(np.maximum(curvatures, newton, out=curvatures))
        if solver := self._design.solver(curvatures / self._unit):
            self._solver, self._curvatures, self._stretch = solver, curvatures, 1.0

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
    return float(scipy.linalg.norm(vector, check_finite=False))
