//! The metrics that are not the plain mean of a loss.

use crate::Result;
use crate::kernel::{Block, BlockLoss, Domain, Pairs, RowLoss, apply};
use crate::loss::multiclass::{SoftmaxFocal, Tile};
use crate::loss::pointwise::{Focal, Gamma, MarginLoss};
use crate::loss::{Pointwise, Terms};
use crate::simd::{Mask, Vector, dispatch};

/// The root of the mean of `pairs`, whose loss is the square. A mean that is out of range takes a
/// second pass, with scaled residuals.
pub(crate) fn root_mean_square(pairs: Pairs<'_>) -> Result<f64> {
    let mean = pairs.mean::<f64>()?;
    let scale = match mean {
        f64::INFINITY => 2f64.powi(-520),
        ..1e-290 => 2f64.powi(600),
        _ => return Ok(mean.sqrt()),
    };
    let scaled = Pairs { loss: &ScaledSquare(scale), ..pairs }.mean::<f64>()?;
    // Scaling up can overflow on a large residual of tiny weight.
    Ok(if scaled.is_finite() { scaled.sqrt() / scale } else { mean.sqrt() })
}

/// Only a value, which is all that a mean reads.
#[cfg_attr(not(debug_assertions), inline(always))]
fn value_only<V: Vector>(value: V) -> Terms<V> {
    Terms { value, slope: value.splat(f64::NAN), curvature: value.splat(f64::NAN) }
}

struct ScaledSquare(f64);

impl Pointwise for ScaledSquare {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, y_true: V, y_pred: V) -> Terms<V> {
        // Shrinking before the subtraction and growing after it keep the residual finite.
        let (shrink, grow) = (self.0.min(1.0), self.0.max(1.0));
        let r = (y_pred * shrink - y_true * shrink) * grow;
        value_only(r * r)
    }
}

impl BlockLoss for ScaledSquare {
    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        apply(self, block);
        Ok(())
    }
}

/// A focal loss whose predictions are probabilities, and not logits.
pub(crate) struct OfProbabilities<'a, L> {
    loss: &'a L,
    /// How far each probability is kept from 0 and from 1.
    epsilon: f64,
}

impl<'a, L> OfProbabilities<'a, L> {
    pub(crate) fn new(loss: &'a L, is_single: bool) -> Self {
        Self { loss, epsilon: if is_single { f32::EPSILON.into() } else { f64::EPSILON } }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clip<V: Vector>(&self, p: V) -> V {
        p.max(self.epsilon).min(1.0 - self.epsilon)
    }
}

/// −log p and −log(1 − p).
#[cfg_attr(not(debug_assertions), inline(always))]
fn surprises<V: Vector>(p: V) -> (V, V) {
    (-p.ln(), -(-p).ln_1p())
}

/// −(1 − p)^γ·log p.
#[cfg_attr(not(debug_assertions), inline(always))]
fn focal<V: Vector>(gamma: Gamma, q: V, (of_p, of_q): (V, V)) -> V {
    gamma.focus(q, of_q, q.splat(0.0)) * of_p
}

impl Pointwise for OfProbabilities<'_, Focal> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, y_true: V, y_pred: V) -> Terms<V> {
        let (y, p, gamma) = (y_true.max(0.0), self.clip(y_pred), self.loss.gamma);
        let [negative, positive] = self.loss.class_weights().unwrap_or([1.0; 2]);
        let (of_p, of_q) = surprises(p);
        value_only(
            y * positive * focal(gamma, -p + 1.0, (of_p, of_q))
                + (-y + 1.0) * negative * focal(gamma, p, (of_q, of_p)),
        )
    }
}

impl BlockLoss for OfProbabilities<'_, Focal> {
    fn domains(&self) -> [Domain; 2] {
        [Domain::SoftLabels, Domain::Probability]
    }

    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        apply(self, block);
        Ok(())
    }
}

impl OfProbabilities<'_, SoftmaxFocal> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn term<V: Vector>(&self, p: V) -> V {
        let p = self.clip(p);
        focal(self.loss.gamma, -p + 1.0, surprises(p))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate_tile<V: Vector<Real = f64>>(&self, zero: V, tile: &mut Tile) {
        for row in (0..tile.rows).step_by(V::WIDTH) {
            let label = tile.y_true.get(zero, row, 0);
            let (mut value, mut true_p, mut true_weight) = (zero, label, label);
            for class in 0..tile.classes {
                let (p, weight) =
                    (tile.y_pred.get(zero, row, class), self.loss.class_weight(class));
                if tile.has_indices {
                    let is_true = label.eq(class as f64);
                    true_p = is_true.select(p, true_p);
                    true_weight = is_true.select(weight, true_weight);
                    // 0·p passes on a NaN in any class.
                    value = p.mul_add(0.0, value);
                } else {
                    value = value + tile.y_true.get(zero, row, class) * weight * self.term(p);
                }
            }
            if tile.has_indices {
                value = value + true_weight * self.term(true_p);
            }
            tile.value.set(row, 0, value);
        }
    }
}

impl RowLoss for OfProbabilities<'_, SoftmaxFocal> {
    fn accept_classes(&self, classes: usize) -> Result<()> {
        self.loss.accept_classes(classes)
    }

    fn takes_probabilities(&self) -> bool {
        true
    }

    fn evaluate(&self, tile: &mut Tile) {
        dispatch!(f64, zero => self.evaluate_tile(zero, tile));
    }
}
