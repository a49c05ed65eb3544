//! The asymptotic efficiency of a loss's center on Gaussian data of unit scale.

use std::ops::RangeInclusive;

/// Residuals are cut at these powers of two, so that a loss of any width has panels to match.
const OCTAVES: RangeInclusive<i32> = -64..=6;
/// The error that one panel may add, as a share of the integral's size.
const PANEL_TOLERANCE: f64 = 1e-13;
const MAX_HALVINGS: u32 = 40;

/// E[ψ′]²/E[ψ²], at the center c where E[ψ(c + Z)] = 0. It is NaN if the `slope` ψ ever is.
pub(crate) fn gaussian_efficiency(slope: &dyn Fn(f64) -> f64) -> f64 {
    // ψ is brought near 1, or its square could underflow.
    let largest = OCTAVES.map(|octave| slope(2f64.powi(octave)).abs()).fold(0.0, f64::max);
    if largest == 0.0 {
        return 0.0;
    }
    let psi = |r| slope(r) / largest;
    let center = gaussian_center(&psi);
    // By Stein's lemma E[ψ′] = E[Zψ], which also counts a jump in ψ.
    let curvature = expectation(center, &|r| (r - center) * psi(r));
    (curvature * curvature / expectation(center, &|r| psi(r).powi(2))).clamp(0.0, 1.0)
}

/// E[ψ²] at that center.
pub(crate) fn gaussian_mean_square(slope: &dyn Fn(f64) -> f64) -> f64 {
    expectation(gaussian_center(slope), &|r| slope(r).powi(2))
}

fn gaussian_center(psi: &dyn Fn(f64) -> f64) -> f64 {
    // Only an asymmetric loss has its center away from the mean.
    match expectation(0.0, psi).abs() > 1e-12 {
        true => bisect([-40.0, 40.0], |center| expectation(center, psi) > 0.0),
        false => 0.0,
    }
}

/// The point between `low` and `high` from which `is_past` holds.
pub(super) fn bisect([mut low, mut high]: [f64; 2], is_past: impl Fn(f64) -> bool) -> f64 {
    while high - low > 1e-13 {
        let middle = low.midpoint(high);
        *(if is_past(middle) { &mut high } else { &mut low }) = middle;
    }
    low.midpoint(high)
}

/// E[f(mean + Z)], for an f that may jump at 0 and have kinks anywhere.
fn expectation(mean: f64, f: &dyn Fn(f64) -> f64) -> f64 {
    let weighted = |r: f64| f(r) * (-0.5 * (r - mean).powi(2)).exp();
    let panels: Vec<_> = OCTAVES
        .map(|octave| [2f64.powi(octave - 1), 2f64.powi(octave)])
        .flat_map(|[near, far]| [[-far, -near], [near, far]])
        .map(|ends| (ends, lobatto(&weighted, ends)))
        .collect();
    let tolerance = PANEL_TOLERANCE * panels.iter().map(|(_, rough)| rough.abs()).sum::<f64>();
    let refined = |&(ends, rough)| refine(&weighted, ends, rough, tolerance, MAX_HALVINGS);
    panels.iter().map(refined).sum::<f64>() / std::f64::consts::TAU.sqrt()
}

/// Halves a panel until that no longer changes its `rough` integral.
fn refine(f: &dyn Fn(f64) -> f64, ends: [f64; 2], rough: f64, tolerance: f64, depth: u32) -> f64 {
    let middle = ends[0].midpoint(ends[1]);
    let halves = [[ends[0], middle], [middle, ends[1]]].map(|ends| (ends, lobatto(f, ends)));
    let finer = halves[0].1 + halves[1].1;
    if depth > 0 && (finer - rough).abs() > tolerance {
        halves.iter().map(|&(ends, rough)| refine(f, ends, rough, tolerance, depth - 1)).sum()
    } else {
        finer
    }
}

/// The five-point Gauss–Lobatto rule. Its nodes include the ends, so no kink can hide near one.
fn lobatto(f: &dyn Fn(f64) -> f64, [start, end]: [f64; 2]) -> f64 {
    let (middle, radius) = (start.midpoint(end), (end - start) / 2.0);
    let inner = radius * (3.0f64 / 7.0).sqrt();
    let sides = f(middle - inner) + f(middle + inner);
    radius * (9.0 * (f(start) + f(end)) + 49.0 * sides + 64.0 * f(middle)) / 90.0
}
