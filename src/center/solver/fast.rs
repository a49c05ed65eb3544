//! The fast methods, for one lane or for a vector of lanes. Each checks its own answer.
//!
//! Lengths are in units of s, and a root is the offset of the standardizer that it started from.

use super::newton::{Newton, Roots};
use super::plan::{Method, Plan};
use super::psi::{LikeTanh, PsiSums, Pulls};
use super::series::{Expandable, series_roots};
use super::tails::tail_roots;
use crate::kernel::{Standardizer, Summed};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::simd::{Bits, Mask, Real, Vector, inlined};

/// A lane that takes more of Newton's steps than this is left to the general solver.
const MAX_STEPS: usize = 24;

/// The searches to make.
#[derive(Clone, Copy)]
pub(crate) struct Start<V: Vector> {
    pub(crate) at: Standardizer<V>,
    pub(crate) tolerance: V,
    /// At least Σw.
    pub(crate) weight: V,
    /// Where `at` is likely far enough off to be worth a cheap step first.
    pub(crate) is_rough: V::Mask,
    pub(crate) is_pending: V::Mask,
}

impl<V: Vector> Start<V> {
    /// From a `shift` past the `origin`. These lengths are in the data's units.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(plan: &Plan<'_>, [origin, shift, scale, resolution]: [V; 4]) -> Self {
        let tolerance = resolution * plan.relative_tolerance();
        Self {
            at: Standardizer::about(origin, shift, scale.recip()),
            tolerance: tolerance.max(origin.abs() * (V::Real::ULP / 4.0)) * scale.recip(),
            weight: scale.splat(f64::INFINITY),
            is_rough: scale.lt(0.0),
            is_pending: origin.abs().lt(V::Real::MODERATE) & is_moderate(scale) & tolerance.gt(0.0),
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_moderate<V: Vector>(length: V) -> V::Mask {
    length.gt(V::Real::MODERATE.recip()) & length.lt(V::Real::MODERATE)
}

/// By the plan's method.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn fast_roots<V: Vector>(
    plan: &Plan<'_>,
    lanes: &mut impl Expandable<V>,
    mut start: Start<V>,
) -> Roots<V> {
    // A ψ that levels off about as tanh does at this rate has a root near Huber's.
    let rate = match plan.form {
        Form::Tanh { rate } => rate,
        Form::Smooth { .. } if plan.tends_to_median() => 1.2 / (plan.slope_gain() * plan.limits[0]),
        _ => 0.0,
    };
    if rate > 0.0 && start.is_rough.any() {
        let step = LikeTanh::step(lanes, start.at.times(rate))? * rate.recip();
        start.at.offset = start.at.offset - start.is_rough.select(step, 0.0);
    }
    let Start { at, tolerance, is_pending, .. } = start;
    match plan.method {
        Method::Series => {
            let (at, is_pending) = (at.times(rate), is_pending & is_moderate(at.gain * rate));
            let (root, is_found) = series_roots(lanes, at, tolerance * rate, is_pending)?;
            Ok((root * rate.recip(), is_found))
        }
        Method::Newton if !plan.has_jumps() => {
            let (pulls, rounding) = (Pulls { is_convex: plan.bounds.is_none() }, lanes.rounding());
            let sums_at = inlined!(|offset: V, limit: V| {
                lanes.sum(pulls, at.with_offset(offset), [limit]).map(PsiSums)
            });
            let (root, mut is_found) = newton_roots(plan, start, rounding, sums_at)?;
            if let Some(&certificate) = plan.certificate.filter(|_| is_found.any()) {
                for evidence in lanes.sum(certificate, at.with_offset(root), [])? {
                    is_found = is_found & evidence.gt(0.0);
                }
            }
            Ok((root, is_found))
        }
        _ => Ok((at.offset, tolerance.lt(0.0))),
    }
}

/// `sums_at` takes an offset and what [`Pulls`] is given. Its sums have this `rounding`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn newton_roots<V: Vector>(
    plan: &Plan<'_>,
    Start { at, tolerance, weight, is_pending, .. }: Start<V>,
    rounding: V,
    mut sums_at: impl FnMut(V, V) -> LaneResult<PsiSums<V>>,
) -> Roots<V> {
    let mut newton = Newton::new(plan.form, at.offset, weight.splat(1.0), tolerance);
    let (mut is_found, limit) = (tolerance.lt(0.0), plan.inside_limit(tolerance));
    newton.is_pending = is_pending;
    if let Some(bounds) = plan.bounds {
        newton.max_bend = weight * bounds.max_third_derivative;
    }
    for _ in 0..MAX_STEPS {
        if !newton.is_pending.any() {
            break;
        }
        let sums = sums_at(newton.at, limit)?;
        let is_trusted = newton.is_pending & sums.is_trustworthy(rounding, newton.tolerance());
        if plan.bounds.is_none() {
            newton.is_pending = is_trusted;
        }
        newton.advance(sums.probe(plan.bounds.is_none()));
        is_found = is_found | is_trusted & !newton.is_pending;
    }
    Ok((newton.at, is_found))
}

/// In the ways that need few samples near the root. The `start` is the median, and no sample lies
/// within its `clearance`. Any weights are 0 or 1.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn roots_from_middle<V: Vector>(
    plan: &Plan<'_>,
    lanes: &mut impl Summed<V>,
    Start { at, tolerance, is_pending, .. }: Start<V>,
    clearance: V,
) -> Roots<V> {
    let (zero, at) = (clearance.splat(0.0), at.with_offset(clearance.splat(0.0)));
    match plan.form {
        Form::Tanh { rate } => {
            let lengths = [clearance * rate, tolerance * rate];
            let (root, is_found) = tail_roots(lanes, at.times(rate), lengths, is_pending)?;
            Ok((root * rate.recip(), is_found))
        }
        // With no sample near the median, that is the middle of a flat minimum.
        Form::Clipped { threshold } => {
            Ok((zero, is_pending & clearance.ge(threshold) & clearance.lt(f64::INFINITY)))
        }
        _ => Ok((zero, zero.lt(zero))),
    }
}
