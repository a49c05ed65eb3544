//! The sum over one row of logits z, and its derivatives, with p = softmax(z) and q = 1 − p.

use super::tile::Tile;
use crate::loss::pointwise::Difference;
use crate::simd::{Compensated, Mask, Vector, ln_1p_finite};

/// One class of each row.
pub(crate) struct Class<V: Vector> {
    /// Where it has the largest logit.
    pub(super) is_top: V::Mask,
    pub(super) logit: V,
    pub(super) p: V,
    pub(super) q: V,
}

/// A class's weighted loss, with G and C such that, in log(p/q), its slope is −q·G and its
/// curvature q·(p·G + C).
pub(crate) struct ClassTerm<V> {
    pub(super) value: V,
    pub(super) pull: V,
    pub(super) c_term: V,
}

/// A loss Σⱼ αⱼ·yⱼ·f(pⱼ).
pub(crate) trait ClassLoss {
    /// α.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn weight_of(&self, _class: usize) -> f64 {
        1.0
    }

    /// f, times `weight`.
    fn term<V: Vector>(&self, softmax: &Softmax<V>, class: Class<V>, weight: V) -> ClassTerm<V>;

    /// Fills the tile's results for one vector of rows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate_rows<V: Vector<Real = f64>>(&self, zero: V, tile: &mut Tile, row: usize) {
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
                weight = is_true.select(self.weight_of(class), weight);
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
                    tile.y_true.get(zero, row, class) * self.weight_of(class),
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
        let ClassTerm { value, pull, c_term } =
            self.term(softmax, Class { is_top, logit, p, q }, weight);
        let c_term = c_term / is_top.select(1.0, q);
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
pub(crate) struct Softmax<V> {
    /// The index of the largest logit.
    top: V,
    pub(super) largest: V,
    /// The second largest logit minus the largest.
    pub(super) gap: Difference<V>,
    /// The sum of the shares.
    pub(super) shares: V,
    /// The probability of a share of 1.
    unit: V,
    top_p: V,
    /// −log of `top_p`.
    pub(super) log_total: V,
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
pub(crate) struct ClassSums<V> {
    value: V,
    /// G.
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
