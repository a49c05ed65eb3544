//! Newton's method on Σψ, safeguarded by bisection as in Dekker's method ("Finding a zero by means
//! of successive linear interpolation", 1969).

use crate::loss::Form;
use crate::scale::Scale;

/// What a pass found at a trial center, in units of the scale.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    /// Positive above the center, and negative below it.
    pub(crate) slope: f64,
    /// The derivative of `slope`.
    pub(crate) curvature: f64,
    /// The longest step to take while one side of the bracket is open.
    pub(crate) reach: f64,
}

/// The state of one lane's search. The caller probes `at`, and passes the result to `advance`.
#[derive(Clone, Copy)]
pub(crate) struct BracketedNewton {
    pub(crate) at: f64,
    pub(crate) bracket: [f64; 2],
    scale: Scale,
    tolerance: f64,
    concordance: Option<f64>,
    /// The lengths of the last step and of the one before.
    steps: [f64; 2],
    /// The trial before this one, and the curvature there.
    last_trial: (f64, f64),
    stalls: i32,
}

impl BracketedNewton {
    pub(crate) fn new(form: Form, start: f64, scale: Scale, tolerance: f64) -> Self {
        Self {
            at: start,
            bracket: [f64::NEG_INFINITY, f64::INFINITY],
            scale,
            tolerance,
            concordance: if let Form::Smooth { concordance } = form {
                Some(concordance)
            } else {
                None
            },
            steps: [f64::INFINITY; 2],
            last_trial: (f64::NAN, f64::NAN),
            stalls: 0,
        }
    }

    pub(crate) fn tolerance(&self) -> f64 {
        self.tolerance.max(self.at.abs() * f64::EPSILON / 2.0)
    }

    /// Returns the center, or else moves `at` to the next trial.
    pub(crate) fn advance(&mut self, probe: Probe) -> Option<f64> {
        if probe.slope == 0.0 {
            return Some(self.at);
        }
        let (direction, tolerance) = (-probe.slope.signum(), self.tolerance());
        self.bracket[usize::from(direction < 0.0)] = self.at;
        let [low, high] = self.bracket;
        let newton = if probe.curvature > 0.0 && probe.curvature.is_finite() {
            probe.slope.abs() / probe.curvature
        } else {
            f64::NAN
        };
        let mut step = self.scale.length(newton);

        let is_settled = match self.concordance {
            Some(concordance) => {
                // The last two curvatures give the third derivative, and with it Halley's step.
                let last_step = self.scale.residual(self.at - self.last_trial.0);
                let mut doubt = 4.0 * concordance * (last_step.abs() + newton);
                if doubt < 1.0 {
                    let rate = (1.0 - self.last_trial.1 / probe.curvature) / last_step;
                    step *= 1.0 - direction * rate * newton / 2.0;
                } else {
                    doubt = 1.0;
                }
                concordance * newton < 0.01 && doubt * concordance * newton * step <= tolerance
            }
            // A short step proves nothing where the curvature is still changing, as in a tail.
            None => step <= tolerance && (probe.curvature / self.last_trial.1 - 1.0).abs() < 1e-3,
        };
        if is_settled || high - low <= tolerance || low.next_up() >= high {
            let last = self.at + direction * if step.is_nan() { 0.0 } else { step };
            return Some(last.clamp(low.max(f64::MIN), high.min(f64::MAX)));
        }

        let is_open = low.is_infinite() || high.is_infinite();
        if is_open {
            step = step.min(self.scale.length(probe.reach));
        }
        // A step of at least the tolerance crosses a root that is nearer, and closes the bracket.
        let least = (0.75 * tolerance).max(spacing(self.at));
        step = if step < least || (is_open && step.is_nan()) { least } else { step };
        let is_stalled = step.is_nan() || step > self.steps[1] / 2.0;
        self.stalls += i32::from(is_stalled);
        if is_open && is_stalled && self.steps[0].is_finite() {
            // Gently at first, and in the end fast enough to cross the range of floats.
            step = step.max(self.steps[0] * 2f64.powi(self.stalls / 3));
        }
        let mut next = (self.at + direction * step).clamp(f64::MIN, f64::MAX);
        if !is_open && (is_stalled || next <= low || next >= high) {
            self.stalls += i32::from(!is_stalled);
            next =
                if self.stalls % 2 == 1 { low.midpoint(high) } else { ordinal_midpoint(low, high) };
        }
        self.steps = [(next - self.at).abs(), self.steps[0]];
        (self.at, self.last_trial) = (next, (self.at, probe.curvature));
        None
    }
}

/// The wider of the gaps to the next floats.
fn spacing(x: f64) -> f64 {
    let size = x.abs().min(f64::MAX.next_down());
    size.next_up() - size
}

/// The float halfway between two others in their order. Bisecting by it ends within 64 steps.
fn ordinal_midpoint(low: f64, high: f64) -> f64 {
    let ordinal = |x: f64| x.abs().to_bits() as i64 * if x < 0.0 { -1 } else { 1 };
    let middle = ordinal(low).midpoint(ordinal(high));
    f64::from_bits(middle.unsigned_abs()).copysign(middle as f64)
}
