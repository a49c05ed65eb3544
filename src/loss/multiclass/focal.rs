//! The cross-entropy, and the focal loss that has it at γ = 0.

use super::softmax::{Class, ClassLoss, ClassTerm, Softmax};
use crate::error::{require, require_shape};
use crate::loss::pointwise::{Chance, Gamma, weighted};
use crate::simd::{Mask, Vector, ln_1p_finite};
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
}

impl ClassLoss for SoftmaxFocal {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn weight_of(&self, class: usize) -> f64 {
        self.class_weight(class)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn term<V: Vector>(&self, softmax: &Softmax<V>, class: Class<V>, weight: V) -> ClassTerm<V> {
        let Class { is_top, logit, p, q } = class;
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
        let focused = weight * focus;
        let value = weighted(focused, half_distance).mul_add(2.0, focused * softmax.log_total);
        ClassTerm { value, pull: weight * pull, c_term: weight * c_term }
    }
}
