//! The probabilities that minimize Σⱼ Aⱼ·f(pⱼ), where f(p) = −(1 − p)^γ·log p.
//!
//! f is convex in p, though not in the logit. So the minimum is the one point at which every class
//! has the same Aⱼ·|f′(pⱼ)| and the probabilities sum to 1. Bisection on the heaviest class's
//! margin finds it, with a bisection for each other class inside.

use super::totals::log_odds;
use crate::Result;
use crate::data::BLOCK;
use crate::error::ensure_room;
use crate::loss::pointwise::{Chance, Gamma};
use crate::pass::Runner;
use crate::simd::{MAX_WIDTH, Mask, Vector, decay, dispatch};

/// No ratio of two floats takes a margin beyond this.
const REACH: f64 = 1500.0;
/// Enough to bring twice the reach below the spacing of floats at 1.
const HALVINGS: usize = 64;

/// Each log pⱼ for the `masses` Aⱼ, up to a common term. Without any mass, every choice is as good.
pub(super) fn best_log_probabilities(
    gamma: Gamma,
    masses: &[f64],
    runner: Runner<'_>,
) -> Result<Vec<f64>> {
    ensure_room(masses.len() * if gamma.is_zero() { 1 } else { 3 })?;
    let top = (0..masses.len()).max_by(|&a, &b| masses[a].total_cmp(&masses[b])).unwrap_or(0);
    if masses.iter().any(|mass| mass.is_nan()) {
        return Ok(vec![f64::NAN; masses.len()]);
    } else if masses[top] == 0.0 {
        return Ok(vec![0.0; masses.len()]);
    }
    let mut log_masses: Vec<_> = masses.iter().map(|&mass| log_odds([masses[top], mass])).collect();
    if gamma.is_zero() {
        return Ok(log_masses);
    }
    log_masses.resize(masses.len().next_multiple_of(MAX_WIDTH), f64::NEG_INFINITY);
    let mut logs = log_masses.clone();
    let (mut low, mut high) = (-REACH, REACH);
    for _ in 0..HALVINGS {
        let margin = low.midpoint(high);
        for (log_masses, logs) in log_masses.chunks(BLOCK).zip(logs.chunks_mut(BLOCK)) {
            runner.check_stop()?;
            dispatch!(f64, zero => match_slopes(gamma, zero.splat(margin), log_masses, logs));
        }
        let others = logs.iter().enumerate().filter(|&(class, _)| class != top);
        let taken: f64 = others.map(|(_, log)| log.exp()).sum();
        *(if taken > 1.0 / (1.0 + margin.exp()) { &mut high } else { &mut low }) = margin;
    }
    logs.truncate(masses.len());
    Ok(logs)
}

/// Finds each log pⱼ at which Aⱼ·|f′| is that of a class of mass 1 at `top_margin`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn match_slopes<V: Vector<Real = f64>>(
    gamma: Gamma,
    top_margin: V,
    log_masses: &[f64],
    logs: &mut [f64],
) {
    let wanted = log_slope(gamma, top_margin).0;
    for at in (0..logs.len()).step_by(V::WIDTH) {
        let log_mass = wanted.load(&log_masses[at..]);
        let (mut margin, mut step) = (wanted.splat(0.0), REACH);
        for _ in 0..HALVINGS {
            step /= 2.0;
            margin = margin + log_slope(gamma, margin).0.gt(wanted - log_mass).select(step, -step);
        }
        let log = -log_slope(gamma, margin).1.surprise;
        log_mass.eq(f64::NEG_INFINITY).select(log_mass, log).store(&mut logs[at..]);
    }
}

/// log |f′(p)|, which falls as the margin grows, and the chance at that margin.
#[cfg_attr(not(debug_assertions), inline(always))]
fn log_slope<V: Vector>(gamma: Gamma, margin: V) -> (V, Chance<V>) {
    let (chance, log_total) = Chance::at_margin(margin, decay(-margin.abs()).0);
    // q^γ joins as a logarithm, since it may underflow.
    let (pull, _) = gamma.derivative_factors(chance, margin.splat(1.0));
    (pull.ln() + chance.surprise - (margin.max(0.0) + log_total) * gamma.0, chance)
}
