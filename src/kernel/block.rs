//! The seam between a loss and everything that uses it: one dynamic call per block of samples.
//!
//! Only the loops in this file and in `residual` are compiled per loss and instruction set.

use super::domain::Domain;
use crate::Result;
use crate::data::BLOCK;
use crate::loss::Pointwise;
use crate::simd::{Interleaved, MAX_WIDTH, Real, Register, Vector, dispatch, prefetch};

/// Where to write the value, the slope and the curvature. `None` skips one.
pub(crate) type Outputs<'a, T> = [Option<&'a mut [T]>; 3];

/// Slices of one length, which is at most [`BLOCK`].
#[derive(Debug)]
pub struct Block<'a, T> {
    pub(crate) y_true: &'a [T],
    pub(crate) y_pred: &'a [T],
    pub(crate) outputs: Outputs<'a, T>,
}

/// A loss that can be chosen at run time.
pub trait BlockLoss: Sync {
    /// Fills the outputs. The index in a domain error counts from the start of the block.
    #[doc(hidden)]
    fn evaluate(&self, block: Block<'_, f64>) -> Result<()>;

    /// The values that the truths and the predictions may take. The caller checks them.
    #[doc(hidden)]
    fn domains(&self) -> [Domain; 2] {
        [Domain::Any; 2]
    }

    /// Whether `f32` data goes to `evaluate_single`, rather than being widened.
    #[doc(hidden)]
    fn evaluates_single(&self) -> bool {
        false
    }

    #[doc(hidden)]
    fn evaluate_single(&self, _block: Block<'_, f32>) -> Result<()> {
        unreachable!("this loss asks for widened data")
    }
}

/// Evaluates `loss` on a block.
pub(crate) fn apply<T: Real>(loss: &impl Pointwise, block: Block<'_, T>) {
    let step = dispatch!(T, zero => 2 * zero.elements().len());
    let kernel = |block: Block<'_, T>| {
        dispatch!(T, zero => apply_vectors(Interleaved::of(zero), loss, block));
    };
    match block.y_true.len() & (step - 1) {
        0 => kernel(block),
        _ => in_whole_vectors(block, step, &kernel),
    }
}

/// Pads a block's ragged end, so that `kernel` holds its formula once and every sample gets the
/// same bits wherever it stands.
fn in_whole_vectors<T: Real>(block: Block<'_, T>, step: usize, kernel: &dyn Fn(Block<'_, T>)) {
    let Block { y_true, y_pred, mut outputs } = block;
    let (len, whole) = (y_true.len(), y_true.len() / step * step);
    kernel(Block {
        y_true: &y_true[..whole],
        y_pred: &y_pred[..whole],
        outputs: outputs.each_mut().map(|output| output.as_deref_mut()),
    });
    if whole < len {
        let pad = |y: &[T]| -> [T; 2 * MAX_WIDTH] {
            std::array::from_fn(|at| y[(whole + at).min(len - 1)])
        };
        let mut ends =
            outputs.each_ref().map(|output| output.as_ref().map(|_| [T::default(); 2 * MAX_WIDTH]));
        kernel(Block {
            y_true: &pad(y_true)[..step],
            y_pred: &pad(y_pred)[..step],
            outputs: ends.each_mut().map(|end| end.as_mut().map(|end| &mut end[..])),
        });
        for (output, end) in outputs.into_iter().flatten().zip(ends.iter().flatten()) {
            output[whole..len].copy_from_slice(&end[..len - whole]);
        }
    }
}

/// The value and the derivatives have a loop each, so that neither computes the other.
#[cfg_attr(not(debug_assertions), inline(always))]
fn apply_vectors<V: Vector>(zero: V, loss: &impl Pointwise, block: Block<'_, V::Real>) {
    let Block { y_true, y_pred, outputs: [value, mut slope, mut curvature] } = block;
    let pairs = y_true.chunks_exact(V::WIDTH).zip(y_pred.chunks_exact(V::WIDTH));
    if let Some(value) = value {
        for ((y_true, y_pred), value) in pairs.clone().zip(value.chunks_exact_mut(V::WIDTH)) {
            loss.terms(load_in_turn(zero, y_true), load_in_turn(zero, y_pred)).value.store(value);
        }
    }
    if slope.is_some() || curvature.is_some() {
        for (index, (y_true, y_pred)) in pairs.enumerate() {
            let terms = loss.terms(load_in_turn(zero, y_true), load_in_turn(zero, y_pred));
            if let Some(slope) = &mut slope {
                terms.slope.store(&mut slope[index * V::WIDTH..]);
            }
            if let Some(curvature) = &mut curvature {
                terms.curvature.store(&mut curvature[index * V::WIDTH..]);
            }
        }
    }
}

/// Loads an interleaved pair, and asks for the same one of the next block, whose domain check would
/// otherwise wait for memory with nothing else to do.
#[cfg_attr(not(debug_assertions), inline(always))]
fn load_in_turn<V: Vector>(zero: V, values: &[V::Real]) -> V {
    prefetch(values, BLOCK);
    prefetch(values, BLOCK + V::WIDTH / 2);
    zero.load(values)
}
