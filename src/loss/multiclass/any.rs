//! Any loss of a row of logits, as one type.

use super::focal::SoftmaxFocal;
use super::generalized::GeneralizedCrossEntropy;

/// The cross-entropy is the focal loss at γ = 0.
#[derive(Clone, Debug)]
pub enum AnySoftmax {
    Focal(SoftmaxFocal),
    Generalized(GeneralizedCrossEntropy),
}

impl AnySoftmax {
    pub(crate) fn is_convex(&self) -> bool {
        matches!(self, Self::Focal(loss) if loss.gamma.is_zero())
    }

    /// The weight of each class, if the classes are weighted.
    pub(crate) fn alpha(&self) -> Option<&[f64]> {
        match self {
            Self::Focal(loss) => loss.alpha(),
            Self::Generalized(_) => None,
        }
    }
}
