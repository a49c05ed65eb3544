//! The two float types that results come in.

use super::block::{Block, BlockLoss};
use crate::Result;
use crate::data::{Borrowed, Element};
use crate::simd::Real;

/// `f32` or `f64`. Only this crate implements it.
pub trait Float: Precision {}

impl Float for f32 {}
impl Float for f64 {}

pub trait Precision: Real + Element {
    #[doc(hidden)]
    fn evaluate(loss: &dyn BlockLoss, block: Block<'_, Self>) -> Result<()>;

    /// Whether `loss` computes in this type.
    #[doc(hidden)]
    fn is_native(loss: &dyn BlockLoss) -> bool;

    #[doc(hidden)]
    fn slice(lane: Borrowed<'_>) -> Option<&[Self]>;

    /// As `f64`, or else as `f32`.
    #[doc(hidden)]
    fn slice_mut(values: &mut [Self]) -> std::result::Result<&mut [f64], &mut [f32]>;
}

impl Precision for f64 {
    fn evaluate(loss: &dyn BlockLoss, block: Block<'_, Self>) -> Result<()> {
        loss.evaluate(block)
    }

    fn is_native(_: &dyn BlockLoss) -> bool {
        true
    }

    fn slice(lane: Borrowed<'_>) -> Option<&[Self]> {
        if let Borrowed::Double(values) = lane { Some(values) } else { None }
    }

    fn slice_mut(values: &mut [Self]) -> std::result::Result<&mut [f64], &mut [f32]> {
        Ok(values)
    }
}

impl Precision for f32 {
    fn evaluate(loss: &dyn BlockLoss, block: Block<'_, Self>) -> Result<()> {
        loss.evaluate_single(block)
    }

    fn is_native(loss: &dyn BlockLoss) -> bool {
        loss.evaluates_single()
    }

    fn slice(lane: Borrowed<'_>) -> Option<&[Self]> {
        if let Borrowed::Single(values) = lane { Some(values) } else { None }
    }

    fn slice_mut(values: &mut [Self]) -> std::result::Result<&mut [f64], &mut [f32]> {
        Err(values)
    }
}
