//! Losses of one row of logits, with p = softmax(z).

use super::tile::Tile;
use crate::error::{require, require_shape};
use crate::loss::pointwise::{Chance, Difference, Gamma, weighted};
use crate::simd::{Compensated, Mask, Vector, ln_1p_finite};
use crate::{Error, Result};

/// −Σⱼ yⱼ·log pⱼ, where p is the softmax of a row of logits.
///
/// ```
/// use genhuber::{Classes, CrossEntropy, SoftmaxLoss};
/// use ndarray::array;
///
/// let logits = array![[5.0, 5.0, 5.0]];
/// let loss = CrossEntropy.mean(Classes::Indices(&[2]), logits.view(), None)?;
/// assert!((loss - 3f64.ln()).abs() < 1e-15);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CrossEntropy;

/// −Σⱼ αⱼ·yⱼ·(1 − pⱼ)^γ·log pⱼ, where p is the softmax of a row of logits.
///
/// ```
/// use genhuber::{Classes, SoftmaxFocal, SoftmaxLoss};
/// use ndarray::array;
///
/// let loss = SoftmaxFocal::new(2.0, Some(&[1.0, 4.0]))?;
/// let mean = loss.mean(Classes::Indices(&[1]), array![[0.0, 0.0]].view(), None)?;
/// assert!((mean - 2f64.ln()).abs() < 1e-15);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SoftmaxFocal {
    pub(crate) gamma: Gamma,
    pub(crate) alpha: Option<Vec<f64>>,
}

impl Default for SoftmaxFocal {
    /// γ = 2, without class weights.
    fn default() -> Self {
        Self { gamma: Gamma::USUAL, alpha: None }
    }
}

impl SoftmaxFocal {
    pub(crate) const CROSS_ENTROPY: &Self = &Self { gamma: Gamma::ZERO, alpha: None };

    /// `gamma` is finite and at least 0. So is `alpha`, which has a weight for each class.
    pub fn new(gamma: f64, alpha: Option<&[f64]>) -> Result<Self> {
        if let Some(alpha) = alpha {
            for &weight in alpha {
                let allowed = (0.0..f64::INFINITY).contains(&weight);
                require("alpha", weight, allowed, "finite and at least 0")?;
            }
            if alpha.len() < 2 || alpha.iter().all(|&weight| weight == 0.0) {
                let reason = "must have a weight for each of 2 or more classes, not all of them 0";
                return Err(Error::invalid("alpha", reason));
            }
        }
        Ok(Self { gamma: Gamma::new(gamma)?, alpha: alpha.map(<[f64]>::to_vec) })
    }

    /// The focusing exponent γ.
    pub fn gamma(&self) -> f64 {
        self.gamma.0
    }

    /// The weight of each class, if the classes are weighted.
    pub fn alpha(&self) -> Option<&[f64]> {
        self.alpha.as_deref()
    }

    pub(crate) fn require_alpha_for(&self, classes: usize) -> Result<()> {
        require_shape("alpha", &[self.alpha.as_ref().map_or(classes, Vec::len)], &[classes])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn class_weight(&self, class: usize) -> f64 {
        self.alpha.as_ref().map_or(1.0, |alpha| alpha[class])
    }

    /// Fills the tile's results for one vector of rows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn evaluate_rows<V: Vector<Real = f64>>(
        &self,
        zero: V,
        tile: &mut Tile,
        row: usize,
    ) {
        let softmax = Softmax::of(zero, tile, row);
        let mut sums = ClassSums { value: zero, pull: [zero; 2], c_term: [zero; 2] };
        if tile.has_indices {
            // Only the true class has a term, so its logarithms are taken once and not k times.
            let label = tile.y_true.get(zero, row, 0);
            let (mut logit, mut share, mut weight) = (label, label, label);
            for class in 0..tile.classes {
                let is_true = label.eq(class as f64);
                logit = is_true.select(tile.y_pred.get(zero, row, class), logit);
                share = is_true.select(tile.scratch.get(zero, row, class), share);
                weight = is_true.select(self.class_weight(class), weight);
            }
            let (pull, c_term) = self.add_class(&mut sums, &softmax, label, logit, share, weight);
            for class in (0..tile.classes).filter(|_| tile.wants_derivatives) {
                let is_true = label.eq(class as f64);
                tile.slope.set(row, class, is_true.select(pull, 0.0));
                tile.curvature.set(row, class, is_true.select(c_term, 0.0));
            }
        } else {
            for class in 0..tile.classes {
                let (pull, c_term) = self.add_class(
                    &mut sums,
                    &softmax,
                    zero.splat(class as f64),
                    tile.y_pred.get(zero, row, class),
                    tile.scratch.get(zero, row, class),
                    tile.y_true.get(zero, row, class) * self.class_weight(class),
                );
                if tile.wants_derivatives {
                    tile.slope.set(row, class, pull);
                    tile.curvature.set(row, class, c_term);
                }
            }
        }
        tile.value.set(row, 0, sums.value);
        if tile.wants_derivatives {
            differentiate(zero, &softmax, &sums, tile, row);
        }
    }

    /// Adds one class's term to `sums`, and returns its G and C as they were added.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_class<V: Vector>(
        &self,
        sums: &mut ClassSums<V>,
        softmax: &Softmax<V>,
        class: V,
        logit: V,
        share: V,
        weight: V,
    ) -> (V, V) {
        let is_top = class.eq(softmax.top);
        let (p, q) = softmax.probability(is_top, share);
        // The whole distance between two logits can overflow where the weighted loss does not.
        let half_distance = is_top.select(0.0, softmax.largest * 0.5 - logit * 0.5);
        let chance = Chance { p, q, surprise: half_distance.mul_add(2.0, softmax.log_total) };
        let focus = self.gamma.focus(
            q,
            is_top.select(-softmax.gap.rounded, 0.0),
            is_top.select(softmax.log_total - softmax.gap.error, 0.0)
                - ln_1p_finite(is_top.select(softmax.shares - 1.0, -p)),
        );
        let (pull, c_term) = self.gamma.derivative_factors(chance, focus);
        let (pull, c_term) = (weight * pull, weight * c_term / is_top.select(1.0, q));
        let focused = weight * focus;
        let value = weighted(focused, half_distance).mul_add(2.0, focused * softmax.log_total);
        sums.value = sums.value + value;
        for ([top, others], term) in [(&mut sums.pull, pull), (&mut sums.c_term, c_term)] {
            *top = is_top.select(term, *top);
            *others = *others + is_top.select(0.0, term);
        }
        (pull, c_term)
    }
}

/// The softmax with its top class set apart, so that 1 − p keeps its digits as p nears 1.
///
/// Each other class has a share e^(z − second largest z), which the tile's scratch holds.
struct Softmax<V> {
    /// The index of the largest logit.
    top: V,
    largest: V,
    /// The second largest logit minus the largest.
    gap: Difference<V>,
    /// The sum of the shares.
    shares: V,
    /// The probability of a share of 1.
    unit: V,
    top_p: V,
    /// −log of `top_p`.
    log_total: V,
}

impl<V: Vector> Softmax<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of(zero: V, tile: &mut Tile, row: usize) -> Self
    where
        V: Vector<Real = f64>,
    {
        let (mut top, mut largest) = (zero, tile.y_pred.get(zero, row, 0));
        let mut second = zero.splat(f64::NEG_INFINITY);
        for class in 1..tile.classes {
            let logit = tile.y_pred.get(zero, row, class);
            let leads = logit.gt(largest);
            second = second.max(leads.select(largest, logit));
            top = leads.select(class as f64, top);
            largest = leads.select(logit, largest);
        }
        let mut shares = Compensated::starting_at(zero);
        for class in 0..tile.classes {
            let logit = tile.y_pred.get(zero, row, class);
            // The test for equality spares ∞ − ∞ where every class but the top one is ruled out.
            let share = logit.eq(second).select(1.0, Difference::of(logit, second).exp());
            let share = top.eq(class as f64).select(0.0, share);
            tile.scratch.set(row, class, share);
            shares.push(share);
        }
        let (shares, gap) = (shares.value(), Difference::of(second, largest));
        let odds = gap.exp();
        let top_p = odds.mul_add(shares, 1.0).recip();
        let log_total = ln_1p_finite(odds * shares);
        Self { top, largest, gap, shares, unit: odds * top_p, top_p, log_total }
    }

    /// p and 1 − p.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn probability(&self, is_top: V::Mask, share: V) -> (V, V) {
        let p = share * self.unit;
        (is_top.select(self.top_p, p), is_top.select(self.shares * self.unit, -p + 1.0))
    }
}

/// Sums of the classes' weighted terms: the top class's first, then all the others'.
struct ClassSums<V> {
    value: V,
    /// G of [`Gamma::derivative_factors`].
    pull: [V; 2],
    /// C for the top class, whose q may be 0, and C/q for the others.
    c_term: [V; 2],
}

/// Turns each class's own G and C, which the tile holds, into its derivatives:
///
/// gᵢ = pᵢ·Σⱼ≠ᵢ Gⱼ − qᵢ·Gᵢ and hᵢ = pᵢ·qᵢ·Σⱼ Gⱼ + qᵢ·Cᵢ + pᵢ²·Σⱼ≠ᵢ Cⱼ/qⱼ.
#[cfg_attr(not(debug_assertions), inline(always))]
fn differentiate<V: Vector<Real = f64>>(
    zero: V,
    softmax: &Softmax<V>,
    sums: &ClassSums<V>,
    tile: &mut Tile,
    row: usize,
) {
    let ([top_pull, other_pulls], [top_c_term, other_c_terms]) = (sums.pull, sums.c_term);
    // The top class's pᵢ/q is a ratio of shares, which stays finite when both underflow.
    let top_c_term_per_share = top_c_term / softmax.shares;
    for class in 0..tile.classes {
        let (is_top, share) = (softmax.top.eq(class as f64), tile.scratch.get(zero, row, class));
        let (p, q) = softmax.probability(is_top, share);
        let (pull, c_term) =
            (tile.slope.get(zero, row, class), tile.curvature.get(zero, row, class));
        let pulls = is_top.select(other_pulls, other_pulls - pull + top_pull);
        let c_terms = is_top.select(other_c_terms, other_c_terms - c_term);
        let shared =
            q.mul_add(top_pull + other_pulls, p.mul_add(c_terms, share * top_c_term_per_share));
        tile.slope.set(row, class, p * pulls - q * pull);
        tile.curvature.set(row, class, p.mul_add(shared, q * is_top.select(c_term, c_term * q)));
    }
}
