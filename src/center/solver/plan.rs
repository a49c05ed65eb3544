//! What a call asks for, and what is worked out once for all its lanes.

use super::certificate::Certificate;
use super::curvature::CurvatureBounds;
use crate::data::Tally;
use crate::kernel::DynResidualLoss;
use crate::loss::Form;
use crate::pass::{EarlyExit, LaneResult, NanPolicy, Runner};
use crate::scale::Scale;
use crate::{Error, Result};

/// A quarter of the accuracy that is promised, as a share of the lane's MAD. Stopping early and
/// rounding may each cost this much.
const TOLERANCE: f64 = 2.5e-13;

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

/// What weights mean to a standard error. The center is the same either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum WeightKind {
    /// A weight is how many times its sample was seen, so doubling them all shrinks the error.
    #[default]
    Counts,
    /// Each sample is one draw, and its weight is how much it matters. Their total does not.
    Sampling,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Center,
    CenterAndScale,
    /// The center, its scale and its standard error.
    Estimate(WeightKind),
    /// The MAD scale alone.
    Scale,
}

impl Goal {
    /// How the standard error reads weights, if it is wanted.
    pub(crate) fn weight_kind(self) -> Option<WeightKind> {
        if let Self::Estimate(kind) = self { Some(kind) } else { None }
    }
}

/// One lane's results. Those that the goal does not ask for may be anything.
#[derive(Clone, Copy)]
pub(crate) struct Fit {
    pub(crate) center: f64,
    pub(crate) scale: f64,
    /// What the scale is measured from, where that is the MAD of a lane with an equation to solve.
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    pub(crate) median: f64,
    pub(crate) stderr: f64,
    pub(crate) count: usize,
}

impl Fit {
    pub(crate) const EMPTY: Self =
        Self { center: f64::NAN, scale: f64::NAN, median: f64::NAN, stderr: f64::NAN, count: 0 };
}

pub(crate) struct Plan<'a> {
    pub(crate) loss: &'a dyn DynResidualLoss,
    pub(crate) runner: Runner<'a>,
    pub(crate) goal: Goal,
    pub(crate) nan_policy: NanPolicy,
    pub(crate) search: Search,
    pub(crate) form: Form,
    /// |ψ| at −∞ and at +∞.
    pub(crate) limits: [f64; 2],
    pub(crate) curvature_at_zero: f64,
    /// `None` if the loss is convex.
    pub(crate) bounds: Option<CurvatureBounds>,
    /// For the global search of a call that is large enough to be worth one.
    pub(crate) certificate: Option<Certificate>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        loss: &'a dyn DynResidualLoss,
        goal: Goal,
        nan_policy: NanPolicy,
        search: Search,
        runner: Runner<'a>,
    ) -> Result<Self> {
        if loss.form() == Form::Underflowing {
            return Err(underflow());
        }
        let (mut slopes, mut curvatures) = ([0.0; 3], [0.0; 3]);
        let outputs = [None, Some(&mut slopes[..]), Some(&mut curvatures[..])];
        loss.evaluate_at(&[f64::NEG_INFINITY, f64::INFINITY, 0.0], outputs)?;
        let bounds = if loss.is_convex() { None } else { CurvatureBounds::scan(loss)? };
        let (form, limits) = (loss.form(), [slopes[0].abs(), slopes[1].abs()]);
        let curvature_at_zero = curvatures[2];
        Ok(Self {
            loss,
            runner,
            goal,
            nan_policy,
            search,
            form,
            limits,
            curvature_at_zero,
            bounds,
            certificate: None,
        })
    }

    /// Prepares for a call that centers about so many samples in all.
    pub(crate) fn for_samples(mut self, samples: usize) -> Result<Self> {
        if let Some(bounds) = &self.bounds
            && self.search == Search::Global
            && samples >= 1 << 10
        {
            self.certificate = Certificate::new(self.loss, bounds)?;
        }
        Ok(self)
    }

    /// Whether going downhill finds the center, or else can tell that it has not.
    pub(crate) fn descends_to_center(&self) -> bool {
        self.bounds.is_none() || self.search == Search::Local || self.certificate.is_some()
    }

    /// How near the center a solver has to get, where `resolution` is the lane's.
    #[inline]
    pub(crate) fn tolerance(&self, scale: Scale, resolution: f64) -> f64 {
        // Minima are compared by their values, so each has to be found well within its width.
        let width =
            self.bounds.as_ref().map_or(f64::INFINITY, |bounds| scale.length(1e-9 * bounds.knee));
        (TOLERANCE * resolution).min(width)
    }

    pub(crate) fn is_unbounded(&self) -> bool {
        self.limits.contains(&f64::INFINITY)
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

    /// Keeps an unbounded ψ from overflowing within `reach`. So far out, it does not feel the scale.
    pub(crate) fn scale_for_reach(&self, scale: Scale, reach: f64) -> Scale {
        let least = reach * 1e-280;
        if self.is_unbounded() && scale.value() < least { Scale::fixed(least) } else { scale }
    }

    /// Whether short lanes are worth taking many at a time.
    pub(crate) fn suits_tiles(&self) -> bool {
        match self.form {
            Form::Mean => false,
            Form::Quantile(q) => q == 0.5,
            Form::Kinked { .. } if self.search == Search::Global => true,
            // Where ψ jumps, a ridge between two minima looks like one. Only `descend` checks for that.
            _ if self.bounds.as_ref().is_some_and(|b| b.max_third_derivative.is_infinite()) => {
                false
            }
            _ => self.descends_to_center(),
        }
    }

    /// Turns an early exit into the lane's NaN, or the call's error.
    pub(crate) fn conclude(&self, result: LaneResult<Fit>, tally: Tally) -> Result<Fit> {
        match result {
            Ok(fit) => Ok(Fit { count: self.nan_policy.count(tally), ..fit }),
            Err(EarlyExit::Failed(error)) => Err(error),
            Err(_) => Ok(Fit { count: self.nan_policy.count(tally), ..Fit::EMPTY }),
        }
    }
}

pub(crate) fn not_a_number() -> Error {
    Error::invalid("loss", "overflowed or gave NaN on these residuals")
}

pub(crate) fn underflow() -> Error {
    Error::invalid("loss", "underflows: move its width into the scale")
}
