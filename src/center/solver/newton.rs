//! Newton's method on Σψ, safeguarded by bisection as in Dekker's method ("Finding a zero by means
//! of successive linear interpolation", 1969). Each element of a vector is a search of its own.

use crate::loss::Form;
use crate::simd::{Bits, Mask, Real, Scalar, Vector};

/// What a pass found at a trial center, in units of the scale.
#[derive(Clone, Copy)]
pub(crate) struct Probe<N = Scalar> {
    /// Positive above the center, and negative below it.
    pub(crate) slope: N,
    /// The derivative of `slope`.
    pub(crate) curvature: N,
    /// The longest step to take while one side of the bracket is open.
    pub(crate) reach: N,
}

impl Probe {
    pub(crate) fn new(slope: f64, curvature: f64, reach: f64) -> Self {
        Self { slope: Scalar(slope), curvature: Scalar(curvature), reach: Scalar(reach) }
    }
}

/// The caller probes `at` and passes the result to `advance`, until no search `is_pending`.
#[derive(Clone, Copy)]
pub(crate) struct Newton<V: Vector = Scalar> {
    /// The next trial, or the root.
    pub(crate) at: V,
    pub(crate) bracket: [V; 2],
    pub(crate) is_pending: V::Mask,
    /// At least the second derivative of the slope anywhere.
    pub(crate) max_bend: V,
    scale: V,
    tolerance: V,
    concordance: Option<f64>,
    /// The lengths of the last step and of the one before.
    steps: [V; 2],
    /// The trial before this one, and the curvature there.
    last_trial: [V; 2],
    /// It grows with each step that has not halved the one before the last.
    stretch: V,
    bisects_by_ratio: V::Mask,
}

impl Newton {
    pub(crate) fn of_lane(form: Form, start: f64, scale: f64, tolerance: f64) -> Self {
        Self::new(form, Scalar(start), Scalar(scale.min(f64::MAX)), Scalar(tolerance))
    }

    /// The root, if the search ends with this `probe`.
    pub(crate) fn root_after(&mut self, probe: Probe) -> Option<f64> {
        self.advance(probe);
        (!self.is_pending).then_some(self.at.0)
    }
}

impl<V: Vector> Newton<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(form: Form, start: V, scale: V, tolerance: V) -> Self {
        let infinity = start.splat(f64::INFINITY);
        Self {
            at: start,
            bracket: [-infinity, infinity],
            is_pending: infinity.eq(infinity),
            max_bend: infinity,
            scale,
            tolerance,
            concordance: if let Form::Smooth { concordance } = form {
                Some(concordance)
            } else {
                None
            },
            steps: [infinity; 2],
            last_trial: [start.splat(f64::NAN); 2],
            stretch: start.splat(0.63),
            bisects_by_ratio: infinity.lt(infinity),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn tolerance(&self) -> V {
        self.tolerance.max(self.at.abs() * (V::Real::ULP / 2.0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn advance(&mut self, Probe { slope, curvature, reach }: Probe<V>) {
        let (at, tolerance, [low, high]) = (self.at, self.tolerance(), self.bracket);
        let [low, high] = [slope.lt(0.0).select(at, low), slope.gt(0.0).select(at, high)];
        let inverse =
            (curvature.gt(0.0) & curvature.lt(f64::INFINITY)).select(curvature, f64::NAN).recip();
        let newton = slope.abs() * inverse;
        let (mut step, change) = (newton * self.scale, self.last_trial[1].mul_add(-inverse, 1.0));

        let is_settled = match self.concordance {
            Some(concordance) => {
                // The last two curvatures give the third derivative, and with it Halley's step.
                let last_step = (at - self.last_trial[0]) / self.scale;
                let doubt = (last_step.abs() + newton) * (4.0 * concordance);
                let halley = step.mul_add(change / last_step * newton.copysign(slope) * 0.5, step);
                step = doubt.lt(1.0).select(halley, step);
                let contraction = newton * concordance;
                contraction.lt(0.01)
                    & (doubt.lt(1.0).select(doubt, 1.0) * contraction * step).le(tolerance)
            }
            None => {
                let contraction = newton * inverse * self.max_bend * 0.5;
                // A short step proves nothing where the curvature is still changing, as in a tail.
                contraction.lt(0.01) & (contraction * step).le(tolerance)
                    | step.le(tolerance) & change.abs().lt(1e-3)
            }
        };
        let (largest, width, middle) =
            (V::Real::pick(f32::MAX.into(), f64::MAX), high - low, low * 0.5 + high * 0.5);
        let is_open = (low.abs().max(high.abs())).eq(f64::INFINITY);
        let is_done = is_settled
            | slope.eq(0.0)
            | width.le(tolerance)
            | !is_open & (middle.le(low) | middle.ge(high));
        let root = (at - step.is_nan().select(0.0, step).copysign(slope)).max(low).min(high);

        step = (is_open & !step.le(reach * self.scale) & reach.lt(f64::INFINITY))
            .select(reach * self.scale, step);
        // A step of at least the tolerance crosses a root that is nearer, and closes the bracket.
        let tiniest = V::Real::pick(f32::from_bits(1).into(), f64::from_bits(1));
        let least = (tolerance * 0.75).max(at.abs() * V::Real::ULP).max(tiniest);
        step = (step.lt(least) | is_open & step.is_nan()).select(least, step);
        let mut next = at - step.copysign(slope);
        let is_stalled = !step.le(self.steps[1] * 0.5) | !is_open & (next.le(low) | next.ge(high));
        let goes_on = self.is_pending & !is_done;
        if (goes_on & is_stalled).any() {
            // Gently at first, and in the end fast enough to cross the range of floats.
            self.stretch = is_stalled.select(self.stretch * 1.26, self.stretch);
            let longer = at - step.max(self.steps[0] * self.stretch.max(1.0)).copysign(slope);
            // Halving the ratio of the ends, in turn with their distance, ends within 128 steps.
            let geometric =
                (low.abs().max(tiniest).sqrt() * high.abs().max(tiniest).sqrt()).copysign(middle);
            let geometric = (low.lt(0.0) & high.gt(0.0)).select(0.0, geometric);
            let halved = (self.bisects_by_ratio & geometric.gt(low) & geometric.lt(high))
                .select(geometric, middle);
            next = is_stalled.select(is_open.select(longer, halved), next);
            self.bisects_by_ratio =
                is_stalled & !self.bisects_by_ratio | !is_stalled & self.bisects_by_ratio;
        }
        next = is_done.select(root, next).max(-largest).min(largest);
        (self.steps, self.last_trial) = ([(next - at).abs(), self.steps[0]], [at, curvature]);
        (self.at, self.bracket, self.is_pending) =
            (self.is_pending.select(next, at), [low, high], goes_on);
    }
}
