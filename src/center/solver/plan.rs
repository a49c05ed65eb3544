//! What a call asks for, and what is worked out once for all its lanes.

use std::sync::atomic::AtomicUsize;

use once_cell::race::OnceBox;

use super::certificate::Certificate;
use super::curvature::CurvatureBounds;
use crate::kernel::DynResidualLoss;
use crate::loss::residual::Absolute;
use crate::loss::{Form, gaussian_mean_square};
use crate::pass::{NanPolicy, Runner, WeightKind};
use crate::scale::{Scale, ScaleRule};
use crate::simd::Vector;
use crate::{Error, Result};

/// Under half of the accuracy that is promised in `f32` and in `f64`, as a share of the lane's MAD.
/// Stopping early and rounding may each cost this much.
const TOLERANCES: [f64; 2] = [4e-6, 2.5e-13];

/// Which minimum to find, if the loss is not convex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Search {
    /// The lowest one, and the leftmost of those that tie.
    #[default]
    Global,
    /// The one downhill from the median.
    Local,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Goal {
    #[default]
    Center,
    Scale,
    CenterAndScale,
    /// The center, its scale and its standard error.
    Estimate,
    /// The center, and a scale that is 0 only in a constant lane.
    Scores,
}

/// All of a call but its loss and its data.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) goal: Goal,
    pub(crate) nan_policy: NanPolicy,
    pub(crate) search: Search,
    pub(crate) rule: ScaleRule,
    pub(crate) weight_kind: WeightKind,
    /// Whether Qn and Sn go without their factors for small samples.
    pub(crate) is_uncorrected: bool,
    /// Whether the samples and the results are `f32`.
    pub(crate) is_single: bool,
    /// Whether each lane is one of the two in a difference.
    pub(crate) is_arm: bool,
    /// A lane with fewer samples gives NaN.
    pub(crate) min_count: usize,
    /// About how many samples there are in all.
    pub(crate) samples: usize,
}

/// How a center is first sought. Each way checks its own answer, and leaves a lane that it cannot
/// settle to the general solver.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    /// The center at every scale.
    Mean,
    /// Likewise.
    Quantile(f64),
    /// The series for ψ = tanh.
    Series,
    /// Newton's method. A loss that is not convex needs a certificate too, unless the search is
    /// local.
    Newton,
    /// The walk over the knots of `Piecewise`.
    Knots { threshold: f64 },
    /// Branch and bound, which is the general solver's.
    Search,
}

pub(crate) struct Plan<'a> {
    pub(crate) loss: &'a dyn DynResidualLoss,
    pub(crate) runner: Runner<'a>,
    pub(crate) settings: Settings,
    pub(crate) method: Method,
    pub(crate) form: Form,
    /// |ψ| at −∞ and at +∞.
    pub(crate) limits: [f64; 2],
    pub(crate) curvature_at_zero: f64,
    /// `None` if the loss is convex.
    pub(crate) bounds: Option<&'a CurvatureBounds>,
    /// For the global search of a call that is large enough to be worth one.
    pub(crate) certificate: Option<&'a Certificate>,
    /// The ψ² that the joint and the adaptive scale measure against, times the square of the gain.
    pub(crate) reference_square: f64,
    /// How many lanes had no samples left, and how many had no standard error for lack of a scale.
    pub(crate) shortfalls: [AtomicUsize; 2],
}

/// What takes long to learn of a loss. A caller that keeps it pays once.
#[derive(Default)]
pub(crate) struct Profile {
    bounds: OnceBox<Option<CurvatureBounds>>,
    certificate: OnceBox<Option<Certificate>>,
    mean_square: OnceBox<f64>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        (loss, profile): (&'a dyn DynResidualLoss, &'a Profile),
        settings: Settings,
        runner: Runner<'a>,
    ) -> Result<Self> {
        let form = loss.form();
        if form == Form::Underflowing {
            return Err(underflow());
        }
        let (mut slopes, mut curvatures) = ([0.0; 3], [0.0; 3]);
        let outputs = [None, Some(&mut slopes[..]), Some(&mut curvatures[..])];
        loss.evaluate_at(&[f64::NEG_INFINITY, f64::INFINITY, 0.0], outputs)?;
        let scan = || CurvatureBounds::scan(loss).map(Box::new);
        let bounds = (!loss.is_convex()).then(|| profile.bounds.get_or_try_init(scan));
        let (bounds, mut certificate) = (bounds.transpose()?.and_then(Option::as_ref), None);
        let is_worthwhile = settings.search == Search::Global && settings.samples >= 1 << 10;
        if let Some(bounds) = bounds.filter(|_| is_worthwhile) {
            let prove = || Certificate::new(loss, bounds).map(Box::new);
            certificate = profile.certificate.get_or_try_init(prove)?.as_ref();
        }
        let method = match form {
            Form::Mean => Method::Mean,
            Form::Quantile(q) => Method::Quantile(q),
            Form::Tanh { .. } => Method::Series,
            _ if bounds.is_none() || settings.search == Search::Local => Method::Newton,
            Form::Kinked { threshold } => Method::Knots { threshold },
            _ if certificate.is_some() => Method::Newton,
            _ => Method::Search,
        };
        let mut plan = Self {
            loss,
            runner,
            settings,
            method,
            form,
            limits: [slopes[0].abs(), slopes[1].abs()],
            curvature_at_zero: curvatures[2],
            bounds,
            certificate,
            reference_square: f64::NAN,
            shortfalls: Default::default(),
        };
        plan.reference_square = plan.reference_square(profile)?;
        Ok(plan)
    }

    /// The plan for plain medians.
    pub(crate) fn of_medians(runner: Runner<'a>) -> Result<Self> {
        static PROFILE: OnceBox<Profile> = OnceBox::new();
        Self::new((&Absolute, PROFILE.get_or_init(Box::default)), Settings::default(), runner)
    }

    /// Also refuses a loss that the scale's equation has no root for.
    fn reference_square(&self, profile: &Profile) -> Result<f64> {
        let is_smooth = self.bounds.is_none() && self.curvature_at_zero > 0.0;
        let (gain, limit) = (self.slope_gain(), self.limits[0] * self.slope_gain());
        let refuse = |reason| Err(Error::invalid("scale", format!("can be {reason}")));
        match self.settings.rule {
            ScaleRule::Joint if is_smooth => {
                let slope = |r| self.loss.derivatives_at(r).map_or(f64::NAN, |at| at[0] * gain);
                let square =
                    *profile.mean_square.get_or_init(|| Box::new(gaussian_mean_square(&slope)));
                if square > 0.0 { Ok(square) } else { Err(not_a_number()) }
            }
            ScaleRule::Adaptive
                if is_smooth && limit.is_finite() && self.loss.is_symmetric()? =>
            {
                Ok(limit * limit)
            }
            ScaleRule::Joint => refuse("joint only with a convex loss that is quadratic near 0"),
            ScaleRule::Adaptive => refuse(
                "adaptive only with a symmetric convex loss that is quadratic near 0 and \
                 linear far out",
            ),
            _ => Ok(f64::NAN),
        }
    }

    /// Whether the first try at a center may be in `f32`.
    pub(crate) fn suits_single(&self) -> bool {
        let suits = match (self.method, self.form) {
            (Method::Mean | Method::Quantile(0.5), _) => true,
            (_, Form::Tanh { rate }) => (1e-3..1e3).contains(&rate) && self.loss.evaluates_single(),
            (method, _) => method == Method::Newton && self.loss.evaluates_single(),
        };
        suits && self.settings.is_single
    }

    /// The |ψ| below which a sample is inside, for trials resolved to `blur` in units of s.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn inside_limit<V: Vector>(&self, blur: V) -> V {
        let (limit, slope) = match self.form {
            Form::Clipped { threshold } => (threshold, 1.0),
            Form::General => (self.limits[0].min(self.limits[1]), self.curvature_at_zero),
            _ => (f64::INFINITY, 0.0),
        };
        // A sample that rounding has moved off the edge of a flat minimum must not seem inside.
        blur.mul_add(-4.0 * slope.min(f64::MAX), limit * (1.0 - 1e-6))
    }

    /// Whether the center is the same at every scale.
    pub(crate) fn ignores_scale(&self) -> bool {
        matches!(self.method, Method::Mean | Method::Quantile(_))
    }

    /// Whether ψ jumps, so that ψ′ misses a part of its rise and a ridge can look like a minimum.
    pub(crate) fn has_jumps(&self) -> bool {
        self.bounds.is_some_and(|bounds| bounds.max_third_derivative.is_infinite())
    }

    /// How the weights count if ties are to be spread, as they are not at a fixed scale.
    pub(crate) fn tie_weights(&self, has_fixed_scale: bool) -> Option<WeightKind> {
        let needs_scale = self.settings.goal != Goal::Center || !self.ignores_scale();
        (self.settings.rule == ScaleRule::Auto && needs_scale && !has_fixed_scale)
            .then_some(self.settings.weight_kind)
    }

    /// The quantile that is the center of a lane with no equation to solve.
    #[inline]
    pub(crate) fn degenerate_quantile(&self, scale: Scale) -> Option<f64> {
        match self.form {
            Form::Quantile(q) => Some(q),
            // The MAD is not finite where half of the samples are not.
            _ if !scale.is_finite() => Some(0.5),
            _ => scale.is_zero().then(|| self.limit_quantile()),
        }
    }

    /// The share of a lane's resolution that a solver has to get within.
    #[inline]
    pub(crate) fn relative_tolerance(&self) -> f64 {
        TOLERANCES[usize::from(!self.settings.is_single)]
    }

    /// How near the center a solver has to get, where `resolution` is the lane's.
    #[inline]
    pub(crate) fn tolerance(&self, scale: Scale, resolution: f64) -> f64 {
        // Minima are compared by their values, so each has to be found well within its width.
        let width =
            self.bounds.map_or(f64::INFINITY, |bounds| scale.length(1e-9 * bounds.threshold));
        (self.relative_tolerance() * resolution).min(width)
    }

    pub(crate) fn is_unbounded(&self) -> bool {
        self.limits.contains(&f64::INFINITY)
    }

    /// The factor that gives ψ a slope of 1 at 0, and so keeps its squares in range.
    pub(crate) fn slope_gain(&self) -> f64 {
        Some(self.curvature_at_zero.recip()).filter(|gain| gain.is_normal()).unwrap_or(1.0)
    }

    /// The quantile that the center tends to as the scale goes to 0.
    pub(crate) fn limit_quantile(&self) -> f64 {
        let [left, right] = self.limits;
        match (self.form, 1.0 / (1.0 + right / left)) {
            (Form::Quantile(q), _) => q,
            (_, q) if q > 0.0 && q < 1.0 => q,
            _ => 0.5,
        }
    }

    /// Whether that is the median, and the loss is convex.
    pub(crate) fn tends_to_median(&self) -> bool {
        self.bounds.is_none() && self.limit_quantile() == 0.5
    }

    /// Keeps an unbounded ψ from overflowing within `reach`. So far out, it does not feel the
    /// scale.
    pub(crate) fn scale_for_reach(&self, scale: Scale, reach: f64) -> Scale {
        let least = reach * 1e-280;
        if self.is_unbounded() && scale.value() < least { Scale::fixed(least) } else { scale }
    }
}

pub(crate) fn not_a_number() -> Error {
    Error::invalid("loss", "overflowed or gave NaN on these residuals")
}

pub(crate) fn underflow() -> Error {
    Error::invalid("loss", "underflows: move its width into the scale")
}
