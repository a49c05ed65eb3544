//! The generalized cross-entropy, for wrong labels.

use super::softmax::{Class, ClassLoss, ClassTerm, Softmax};
use crate::Result;
use crate::error::require;
use crate::loss::pointwise::{Difference, Gamma};
use crate::simd::{Mask, Vector, decay};

/// Below this, 1 − e⁻ˣ and x are the same float.
const NEGLIGIBLE: f64 = 1e-18;

/// Σⱼ yⱼ·(1 − pⱼ^q)/q, where p is the softmax of a row of logits (Zhang and Sabuncu, 2018).
///
/// A label pulls p^q times as hard as under [`CrossEntropy`](crate::CrossEntropy), so one that the
/// model finds unlikely counts for little.
///
/// ```
/// use genhuber::{Classes, GeneralizedCrossEntropy, SoftmaxLoss};
/// use ndarray::array;
///
/// let loss = GeneralizedCrossEntropy::new(0.5)?;
/// let hopeless = loss.mean(Classes::Indices(&[0]), array![[0.0, 1e9]].view(), None)?;
/// assert_eq!(hopeless, 2.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GeneralizedCrossEntropy {
    q: f64,
}

impl Default for GeneralizedCrossEntropy {
    /// q = 0.7.
    fn default() -> Self {
        Self { q: 0.7 }
    }
}

impl GeneralizedCrossEntropy {
    /// `q` is above 0, where the limit is the cross-entropy, and at most 1.
    pub fn new(q: f64) -> Result<Self> {
        let allowed = (f64::MIN_POSITIVE..=1.0).contains(&q);
        require("q", q, allowed, "above 0, not subnormal, and at most 1").map(|q| Self { q })
    }

    /// The exponent q.
    pub fn q(&self) -> f64 {
        self.q
    }
}

impl ClassLoss for GeneralizedCrossEntropy {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn term<V: Vector>(&self, softmax: &Softmax<V>, class: Class<V>, weight: V) -> ClassTerm<V> {
        let logit = class.is_top.select(0.0, class.logit);
        let largest = class.is_top.select(0.0, softmax.largest);
        // p underflows long before p^q, so the power comes from the logits. They take q's power of
        // two, which is exact, and leave an exponent from 1 to 2.
        let power_of_two = f64::from_bits(self.q.to_bits() & f64::INFINITY.to_bits());
        let exponent = Gamma(self.q / power_of_two);
        let gap = Difference::of(logit * power_of_two, largest * power_of_two);
        let (far, near) = (-gap.rounded, softmax.log_total * power_of_two - gap.error);
        let pull = weight * exponent.focus(class.p, far, near);

        let log_of_power = (far + near) * -exponent.0;
        let surprise = largest - logit + softmax.log_total;
        let value = log_of_power.gt(-NEGLIGIBLE).select(surprise, decay(log_of_power).1 / -self.q);
        ClassTerm { value: weight * value, pull, c_term: pull * class.q * -self.q }
    }
}
