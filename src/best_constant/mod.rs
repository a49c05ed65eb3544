//! The best constant prediction of each loss that is not a residual loss.

mod classes;
mod focal;
mod pointwise;
mod totals;

pub(crate) use classes::best_logits;
pub(crate) use pointwise::FitConstant;
pub(crate) use totals::Truths;
