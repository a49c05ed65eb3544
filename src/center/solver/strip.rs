//! Newton's method on many short lanes at once, for any loss. Each vector element is a lane.

use super::certificate::{Certificate, Evidence};
use super::plan::Plan;
use crate::Result;
use crate::data::BLOCK;
use crate::kernel::{DynResidualLoss, Extra, PsiSums, SWEEP, Standardizer};
use crate::loss::Form;
use crate::select::Strip;
use crate::simd::{Bits, MAX_WIDTH, Mask, Vector, dispatch};

/// A lane that takes more steps than this is left to the solver for one lane.
const MAX_STEPS: usize = 16;

/// One entry for each lane of a strip.
#[derive(Default)]
pub(crate) struct Trials {
    /// The starts going in. The centers coming out, or NaN where the method cannot vouch for one.
    pub(crate) centers: Vec<f64>,
    /// NaN for a lane that is not to be solved.
    pub(crate) scales: Vec<f64>,
    pub(crate) tolerances: Vec<f64>,
}

/// Room for the residuals of a block of a strip, and for their slopes and curvatures.
pub(crate) struct StripSweep([Vec<f64>; 3]);

impl Default for StripSweep {
    fn default() -> Self {
        Self([(); 3].map(|()| vec![0.0; BLOCK]))
    }
}

/// The u, ψ and ψ′ of one vector of lanes.
pub(crate) struct StripTerms<'a> {
    strip: Strip<'a>,
    at: usize,
    columns: [&'a [f64]; 3],
}

impl StripTerms<'_> {
    /// Calls `body` on the terms and the weights of each row.
    #[inline(always)]
    pub(crate) fn for_each_row<V: Vector<Real = f64>>(
        self,
        zero: V,
        mut body: impl FnMut([V; 3], V),
    ) {
        let Self { strip, at, columns: [u, slopes, curvatures] } = self;
        let terms = slopes.chunks_exact(V::WIDTH).zip(curvatures.chunks_exact(V::WIDTH));
        for (row, (u, (slope, curvature))) in u.chunks_exact(V::WIDTH).zip(terms).enumerate() {
            let terms = [zero.load(u), zero.load(slope), zero.load(curvature)];
            body(terms, strip.weights_at(zero, row * strip.width + at));
        }
    }
}

impl StripSweep {
    /// Hands `take` the terms of each vector of lanes that starts at one of `vectors`.
    #[inline(always)]
    pub(crate) fn evaluate<V: Vector<Real = f64>>(
        &mut self,
        zero: V,
        loss: &dyn DynResidualLoss,
        strip: Strip<'_>,
        vectors: &[usize],
        standardizer_of: impl Fn(usize) -> Standardizer<V>,
        mut take: impl FnMut(usize, StripTerms<'_>),
    ) -> Result<()> {
        let ([u, slopes, curvatures], size) = (&mut self.0, strip.depth * V::WIDTH);
        for vectors in vectors.chunks((SWEEP / size).max(1)) {
            for (&at, u) in vectors.iter().zip(u.chunks_exact_mut(size)) {
                let standardizer = standardizer_of(at);
                for (row, u) in u.chunks_exact_mut(V::WIDTH).enumerate() {
                    let residual =
                        standardizer.residual(zero.load(&strip.values[row * strip.width + at..]));
                    residual.is_nan().select(0.0, residual).store(u);
                }
            }
            let len = (vectors.len() * size).next_multiple_of(MAX_WIDTH);
            loss.evaluate_at(
                &u[..len],
                [None, Some(&mut slopes[..len]), Some(&mut curvatures[..len])],
            )?;
            for (index, &at) in vectors.iter().enumerate() {
                let part = index * size..(index + 1) * size;
                let columns = [&u[part.clone()], &slopes[part.clone()], &curvatures[part]];
                take(at, StripTerms { strip, at, columns });
            }
        }
        Ok(())
    }
}

/// The search of one vector of lanes.
#[derive(Clone, Copy)]
struct VectorSearch<V: Vector> {
    bracket: [V; 2],
    last_curvature: V,
    is_pending: V::Mask,
    is_vouched: V::Mask,
}

impl<V: Vector> VectorSearch<V> {
    /// Returns the next trial, or the center. The rules are those of `BracketedNewton`.
    #[inline(always)]
    fn advance(
        &mut self,
        (plan, depth): (&Plan<'_>, usize),
        [at, scale, tolerance]: [V; 3],
        sums: PsiSums<V>,
    ) -> V {
        let PsiSums { slope, curvature, magnitude, extra } = sums;
        let tolerance = tolerance.max(at.abs() * (f64::EPSILON / 2.0));
        let pull = slope.abs().lt(magnitude * (f64::EPSILON / 2.0)).select(0.0, slope.abs());
        let inverse = curvature.max(0.0).recip();
        let (newton, rounding) =
            (pull * inverse, magnitude * inverse * scale * (4.0 * f64::EPSILON));
        let step = newton * scale;
        let is_settled = match plan.form {
            Form::Smooth { concordance } => {
                (newton * concordance).lt(0.01) & (newton * concordance * step).le(tolerance)
            }
            _ => {
                // Newton's error is at most Σw|ψ″|·step²/2Σwψ′, and a strip's weights are below 2.
                let bound = plan.bounds.as_ref().map_or(f64::INFINITY, |b| b.max_third_derivative);
                let contraction = newton * inverse * (bound * depth as f64);
                pull.eq(0.0)
                    | contraction.lt(0.01) & (contraction * step).le(tolerance)
                    | step.le(tolerance) & (self.last_curvature * inverse - 1.0).abs().lt(1e-3)
            }
        };
        let is_trustworthy = extra.gt(0.0)
            & magnitude.gt(1e-200)
            & curvature.lt(f64::INFINITY)
            & rounding.le(tolerance);

        let [low, high] = &mut self.bracket;
        (*low, *high) = (slope.lt(0.0).select(at, *low), slope.gt(0.0).select(at, *high));
        // Twice the step of IRLS still goes downhill.
        let reach = if plan.bounds.is_some() { pull / extra * scale * 2.0 } else { step };
        let step = is_settled.select(step, step.min(reach));
        let next = at - step.copysign(slope);
        let next = (is_settled | next.ge(*low) & next.le(*high)).select(next, (*low + *high) * 0.5);
        let next = self.is_pending.select(next, at);
        self.is_vouched = self.is_vouched | self.is_pending & is_settled & is_trustworthy;
        self.is_pending = self.is_pending & !is_settled & next.abs().lt(1e280);
        self.last_curvature = curvature;
        next
    }
}

/// Solves each lane of `trials` that has a scale.
pub(crate) fn newton_roots(
    plan: &Plan<'_>,
    strip: Strip<'_>,
    trials: &mut Trials,
    sweep: &mut StripSweep,
) -> Result<()> {
    dispatch!(f64, zero => solve(zero, plan, strip, trials, sweep))?;
    if let Some(certificate) = &plan.certificate {
        dispatch!(f64, zero => certify(zero, certificate, strip, trials));
    }
    Ok(())
}

#[inline(always)]
fn solve<V: Vector<Real = f64>>(
    zero: V,
    plan: &Plan<'_>,
    strip: Strip<'_>,
    trials: &mut Trials,
    sweep: &mut StripSweep,
) -> Result<()> {
    let Trials { centers, scales, tolerances } = trials;
    let extra = if plan.bounds.is_some() { Extra::Secants } else { plan.unclipped_weight() };
    let (mut searches, mut gains) = (Vec::with_capacity(strip.width / V::WIDTH), scales.clone());
    for gains in gains.chunks_exact_mut(V::WIDTH) {
        let scale = zero.load(gains);
        scale.recip().store(gains);
        searches.push(VectorSearch {
            bracket: [zero.splat(f64::NEG_INFINITY), zero.splat(f64::INFINITY)],
            last_curvature: zero,
            is_pending: !scale.is_nan(),
            is_vouched: zero.lt(zero),
        });
    }
    let (mut pending, mut next): (Vec<_>, _) =
        ((0..strip.width).step_by(V::WIDTH).collect(), centers.clone());
    for _ in 0..MAX_STEPS {
        let mut kept = 0;
        for index in 0..pending.len() {
            pending[kept] = pending[index];
            kept += usize::from(searches[pending[index] / V::WIDTH].is_pending.any());
        }
        pending.truncate(kept);
        if pending.is_empty() {
            break;
        }
        sweep.evaluate(
            zero,
            plan.loss,
            strip,
            &pending,
            #[inline(always)]
            |at| Standardizer {
                center: zero.load(&centers[at..]),
                unit: zero.splat(1.0),
                gain: zero.load(&gains[at..]),
            },
            #[inline(always)]
            |at, terms| {
                let mut sums = PsiSums::from_array([zero; 4]);
                terms.for_each_row(
                    zero,
                    #[inline(always)]
                    |terms, weight| sums.add(extra, terms, weight),
                );
                let trial = [
                    zero.load(&centers[at..]),
                    zero.load(&scales[at..]),
                    zero.load(&tolerances[at..]),
                ];
                searches[at / V::WIDTH]
                    .advance((plan, strip.depth), trial, sums)
                    .store(&mut next[at..]);
            },
        )?;
        centers.copy_from_slice(&next);
    }
    for (centers, search) in centers.chunks_exact_mut(V::WIDTH).zip(searches) {
        search.is_vouched.select(zero.load(centers), f64::NAN).store(centers);
    }
    Ok(())
}

#[inline(always)]
fn certify<V: Vector<Real = f64>>(
    zero: V,
    certificate: &Certificate,
    strip: Strip<'_>,
    trials: &mut Trials,
) {
    for at in (0..strip.width).step_by(V::WIDTH) {
        let (center, gain) =
            (zero.load(&trials.centers[at..]), zero.load(&trials.scales[at..]).recip());
        let mut evidence = Evidence::new(zero);
        for place in (0..strip.depth).map(|row| row * strip.width + at) {
            let u = (center - zero.load(&strip.values[place..])) * gain;
            certificate.add(
                &mut evidence,
                u.is_nan().select(0.0, u),
                strip.weights_at(zero, place),
            );
        }
        evidence.holds().select(center, f64::NAN).store(&mut trials.centers[at..]);
    }
}
