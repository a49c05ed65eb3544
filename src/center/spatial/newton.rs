//! Newton's method with conjugate gradients (Dembo and Steihaug, 1983), a line search, and visits
//! to nearby samples.
//!
//! Where the loss has a corner, or a scale so small that it acts as one, the objective has a cone
//! at each sample. Newton steps can spiral into a cone that is not the minimum, and never quite
//! reach one that is. A visit to the sample settles both: it either holds, or shows the way out.

use std::collections::HashSet;

use super::points::Spot;
use super::probe::{Objective, Probe};
use crate::pass::jitter;
use crate::simd::slices::{add_multiple, dot, norm};
use crate::{Error, Result};

/// Far more than any input is known to need. It ends the search for a loss that breaks its
/// contract.
const MAX_STEPS: usize = 5000;
const MAX_CONJUGATE_STEPS: usize = 50;
/// A gradient below this share of the total pull may be nothing but rounding error.
const NOISE: f64 = 256.0 * f64::EPSILON;
/// A sample with less than this share of the stiffness is too light, or too far, to trap a step.
const SLIGHT: f64 = 1e-3;

/// Steps after which a slope as slight as this share of the pull ends the search. The points of a
/// ring make a curved valley, along which Newton's method only creeps.
const CREEP: (usize, f64) = (200, 1e-7);

/// The minimum downhill from `start`.
pub(super) fn minimize(objective: &Objective<'_>, start: Spot) -> Result<Probe> {
    let mut here = descend(objective, start)?;
    let Some(nudge) = objective.threshold.map(|length| length / 256.0) else { return Ok(here) };
    // Points in symmetry have no slope at a maximum or a saddle either. Only a minimum draws a
    // nudged search back.
    let axes = here.gradient.len();
    for turn in 0..=axes {
        let aside: Vec<_> = (0..axes).map(|axis| jitter(turn + axis) - 0.5).collect();
        let start = match here.sums.pull > 0.0 {
            true => here.spot.moved(nudge / norm(&aside), &aside),
            // Out of every sample's reach, all is flat.
            false => objective.points.sample(here.sums.nearest)?,
        };
        let next = descend(objective, start)?;
        if norm(&next.spot.beyond(&here.spot)) <= 2.0 * nudge
            || !objective.descends(&here, &next)?
        {
            break;
        }
        here = next;
    }
    Ok(here)
}

/// Where the slope ends.
fn descend(objective: &Objective<'_>, start: Spot) -> Result<Probe> {
    let Objective { points, threshold, .. } = *objective;
    let mut here = objective.probe(start)?;
    let mut visited = HashSet::new();
    let mut flattest = f64::INFINITY;
    for step in 0..MAX_STEPS {
        flattest = flattest.min(here.steepness);
        if !here.steepness.is_finite() {
            return Err(Error::invalid("loss", "has a slope that is not finite on these points"));
        }
        let is_creeping = threshold.is_some() && step > CREEP.0;
        if here.steepness <= here.sums.pull * if is_creeping { CREEP.1 } else { 2.0 * f64::EPSILON }
        {
            return Ok(here);
        }
        if here.spot.anchor != here.sums.nearest {
            let mut anchored = points.sample(here.sums.nearest)?;
            anchored.offset = here.spot.beyond(&anchored);
            here.spot = anchored;
        }

        let (direction, length) = propose(objective, &here)?;
        let is_within_reach = !here.is_on_sample() && here.sums.clearance <= 2.0 * length;
        let may_trap = here.sums.nearest_share >= SLIGHT * here.sums.stiffness;
        if is_within_reach && may_trap && visited.insert(here.sums.nearest) {
            let sample = objective.probe(points.sample(here.sums.nearest)?)?;
            if objective.descends(&here, &sample)? {
                here = sample;
                continue;
            }
        }

        let flat = threshold.is_none().then_some(flattest / 8.0);
        let Some(next) = search_line(objective, &here, &direction, length, flat)? else {
            return Ok(here);
        };
        let is_fine = here.steepness <= NOISE * here.sums.pull
            || norm(&next.spot.beyond(&here.spot)) <= here.resolution;
        let has_arrived_at_sample = next.is_on_sample() && !here.is_on_sample();
        if is_fine && !has_arrived_at_sample && next.steepness > 0.5 * here.steepness {
            return Ok(if next.steepness < here.steepness { next } else { here });
        }
        here = next;
    }
    Err(Error::invalid("loss", "has no minimum that its slope leads to on these points"))
}

/// A unit vector that leads downhill, and how far to try along it.
fn propose(objective: &Objective<'_>, here: &Probe) -> Result<(Vec<f64>, f64)> {
    let (threshold, sums) = (objective.threshold, &here.sums);
    let downhill: Vec<_> = here.gradient.iter().map(|slope| -slope / here.steepness).collect();
    // Weiszfeld's step (1937), which is IRLS for points, would go this far.
    let weiszfeld = here.steepness / sums.stiffness;
    if here.is_on_sample() {
        // The stiffness leaves this sample out, so the step knows nothing of the pit around it.
        let length = threshold.map_or(weiszfeld, |threshold| weiszfeld.min(threshold / 4.0));
        return Ok((downhill, length.max(2.0 * here.resolution)));
    }
    let mut direction = solve_newton(objective, here, downhill)?;
    let stretch = norm(&direction);
    direction.iter_mut().for_each(|value| *value /= stretch);
    let reach = match threshold {
        Some(threshold) => weiszfeld.max(threshold.max(sums.clearance) / 4.0),
        None => 4.0 * (sums.pull / sums.stiffness + objective.typical),
    };
    Ok((direction, (weiszfeld * stretch).min(reach)))
}

/// Solves (Hessian/stiffness)·step = `residual`, a unit vector. If each product costs a pass, it
/// does so roughly until near the minimum.
fn solve_newton(
    objective: &Objective<'_>,
    here: &Probe,
    mut residual: Vec<f64>,
) -> Result<Vec<f64>> {
    let tolerance = match objective.has_dense_hessian() {
        true => 1e-24,
        false => (here.steepness / here.sums.pull).clamp(1e-12, 1e-3),
    };
    let (mut step, mut direction) = (vec![0.0; residual.len()], residual.clone());
    let mut square = 1.0;
    for _ in 0..MAX_CONJUGATE_STEPS.min(residual.len() + 1) {
        let curved = objective.curve(here, &direction)?;
        let curvature = dot(&direction, &curved) / here.sums.stiffness;
        let least = f64::EPSILON * dot(&direction, &direction);
        let length = square / curvature.max(least);
        add_multiple(&mut step, length, &direction);
        add_multiple(&mut residual, -length / here.sums.stiffness, &curved);
        let previous = std::mem::replace(&mut square, dot(&residual, &residual));
        // Without curvature the step is now very long, and the caller cuts it to size.
        if curvature <= least || square <= tolerance {
            break;
        }
        for (direction, residual) in direction.iter_mut().zip(&residual) {
            *direction = residual + square / previous * *direction;
        }
    }
    Ok(step)
}

/// A lower spot along `direction`, if floats can hold one. The search goes by the slope, which
/// still has digits where the objective's own changes are lost to rounding.
///
/// Only a convex loss has a steepness that counts as `flat`. A spot below it is taken without a
/// pass for its height. That cannot cycle, because each such spot lowers `flat` for good.
fn search_line(
    objective: &Objective<'_>,
    here: &Probe,
    direction: &[f64],
    mut length: f64,
    flat: Option<f64>,
) -> Result<Option<Probe>> {
    let initial = dot(&here.gradient, direction);
    let (level, noise) = (-initial / 2.0, 2.0 * f64::EPSILON * here.sums.pull);
    let (mut short, mut long) = ((0.0, initial), (f64::INFINITY, f64::NAN));
    let mut best = None;
    while length.is_finite() {
        let trial = objective.probe(here.spot.moved(length, direction))?;
        let slope = dot(&trial.gradient, direction);
        if flat.is_some_and(|flat| trial.steepness < flat) {
            return Ok(Some(trial));
        } else if slope <= noise {
            if slope >= -level.max(noise) || flat.is_none() {
                return Ok(Some(trial));
            }
            (short, best) = ((length, slope), Some(trial));
        } else if slope <= level && objective.descends(here, &trial)? {
            return Ok(Some(trial));
        } else {
            long = (length, slope);
        }

        let width = long.0 - short.0;
        if width <= short.0 / 64.0 || long.0 <= here.resolution / 4.0 {
            break;
        }
        length = match width.is_finite() {
            true => short.0 + width * (short.1 / (short.1 - long.1)).clamp(0.1, 0.5),
            false => 4.0 * length,
        };
    }
    Ok(best)
}
