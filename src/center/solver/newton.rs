//! Newton's method on Σψ, safeguarded by bisection as in Dekker's method ("Finding a zero by means
//! of successive linear interpolation", 1969). Each element of a vector is a search of its own.

use crate::loss::Form;
use crate::pass::LaneResult;
use crate::simd::{Bits, Mask, Real, Scalar, Vector};

/// The roots, and where they are found.
pub(crate) type Roots<V> = LaneResult<(V, <V as Vector>::Mask)>;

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
    form: Form,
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
            form,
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

        let is_settled = match self.form {
            Form::Smooth { concordance } => {
                // The last two curvatures give the third derivative, and with it Halley's step.
                let last_step = (at - self.last_trial[0]) / self.scale;
                let doubt = (last_step.abs() + newton) * (4.0 * concordance);
                let halley = step.mul_add(change / last_step * newton.copysign(slope) * 0.5, step);
                step = doubt.lt(1.0).select(halley, step);
                let contraction = newton * concordance;
                contraction.lt(0.01)
                    & (doubt.lt(1.0).select(doubt, 1.0) * contraction * step).le(tolerance)
            }
            _ => {
                let contraction = newton * inverse * self.max_bend * 0.5;
                // A short step proves nothing where the curvature is still changing, as in a tail.
                contraction.lt(0.01) & (contraction * step).le(tolerance)
                    | step.le(tolerance) & change.abs().lt(1e-3)
            }
        };
        let (plain, is_limited) = (at - step.copysign(slope), step.le(reach * self.scale));
        let is_plain = step.le(self.steps[1] * 0.5) & is_limited & step.gt(tolerance * 2.0);
        let is_plain =
            is_plain & plain.gt(low) & plain.lt(high) | is_settled & plain.ge(low) & plain.le(high);
        self.bracket = [low, high];
        // Nearly always, each step is taken as it is.
        let (next, is_done) = match (self.is_pending & !is_plain).any() {
            true => {
                let (next, is_done) = self.safeguard(slope, step, reach * self.scale, is_settled);
                (is_plain.select(plain, next), is_plain & is_settled | !is_plain & is_done)
            }
            false => (plain, is_settled),
        };
        let largest = V::Real::pick(f32::MAX.into(), f64::MAX);
        let next = next.max(-largest).min(largest);
        (self.steps, self.last_trial) = ([(next - at).abs(), self.steps[0]], [at, curvature]);
        (self.at, self.is_pending) = (self.is_pending.select(next, at), self.is_pending & !is_done);
    }

    /// What to do in place of a `step` against the `slope`, and whether the search then ends.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn safeguard(&mut self, slope: V, mut step: V, reach: V, is_settled: V::Mask) -> (V, V::Mask) {
        let (at, tolerance, [low, high]) = (self.at, self.tolerance(), self.bracket);
        let (middle, is_open) =
            (low * 0.5 + high * 0.5, low.abs().max(high.abs()).eq(f64::INFINITY));
        let is_closed = (high - low).le(tolerance) | !is_open & (middle.le(low) | middle.ge(high));
        let is_done = is_settled | slope.eq(0.0) | is_closed;
        let root = (at - step.is_nan().select(0.0, step).copysign(slope)).max(low).min(high);

        step = (is_open & !step.le(reach) & reach.lt(f64::INFINITY)).select(reach, step);
        // A step of at least the tolerance crosses a root that is nearer, and closes the bracket.
        let tiniest = V::Real::pick(f32::from_bits(1).into(), f64::from_bits(1));
        let least = (tolerance * 0.75).max(at.abs() * V::Real::ULP).max(tiniest);
        step = (step.lt(least) | is_open & step.is_nan()).select(least, step);
        let mut next = at - step.copysign(slope);
        let is_stalled = !step.le(self.steps[1] * 0.5) | !is_open & (next.le(low) | next.ge(high));
        if (self.is_pending & !is_done & is_stalled).any() {
            // Gently at first, and in the end fast enough to cross the range of floats.
            self.stretch = is_stalled.select(self.stretch * 1.26, self.stretch);
            let longer = at - step.max(self.steps[0] * self.stretch.max(1.0)).copysign(slope);
            // Halving the ratio of the ends, in turn with their distance, ends within 128 steps.
            let geometric = low.abs().max(tiniest).sqrt() * high.abs().max(tiniest).sqrt();
            let geometric = (low.lt(0.0) & high.gt(0.0)).select(0.0, geometric.copysign(middle));
            let by_ratio = self.bisects_by_ratio & geometric.gt(low) & geometric.lt(high);
            next =
                is_stalled.select(is_open.select(longer, by_ratio.select(geometric, middle)), next);
            self.bisects_by_ratio =
                is_stalled & !self.bisects_by_ratio | !is_stalled & self.bisects_by_ratio;
        }
        (is_done.select(root, next), is_done)
    }
}
