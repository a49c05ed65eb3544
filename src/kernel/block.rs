//! The seam between a loss and everything that uses it: one dynamic call per block of samples.
//!
//! Only the loops in this file and in `reduce` are compiled per loss and instruction set.

use super::Domain;
use super::{PsiSums, Reduction, Samples};
use crate::Result;
use crate::loss::{Form, Pointwise, Residual, ResidualLoss};
use crate::simd::{Interleaved, MAX_WIDTH, Real, Vector, dispatch, prefetch};

/// Samples per block: few enough that a block's buffers stay in the first-level cache.
pub(crate) const BLOCK: usize = 1024;

/// Where to write the value, the slope and the curvature. `None` skips one.
pub(crate) type Outputs<'a, T> = [Option<&'a mut [T]>; 3];

/// Slices of one length, which is at most [`BLOCK`].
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

/// A residual loss that can be chosen at run time. The methods mirror [`ResidualLoss`].
pub(crate) trait DynResidualLoss: BlockLoss {
    fn is_convex(&self) -> bool;
    #[cfg(feature = "python")]
    fn offset(&self) -> f64;
    fn form(&self) -> Form;

    /// Fills `log_gap` and `decay` and returns true, if the loss knows its tail. The length must be
    /// a multiple of [`MAX_WIDTH`].
    fn tails(&self, _r: &[f64], _log_gap: &mut [f64], _decay: &mut [f64]) -> bool {
        false
    }

    /// Sums the terms of up to [`BLOCK`] samples.
    fn reduce(&self, reduction: Reduction, samples: Samples<'_>) -> Result<PsiSums<f64>> {
        reduction
            .run(samples, &mut |values, weights| reduction.sum_in_two_sweeps(self, values, weights))
    }

    /// ρ, ψ and ψ′ at up to [`BLOCK`] residuals.
    fn evaluate_at<'a>(&self, r: &'a [f64], outputs: Outputs<'a, f64>) -> Result<()> {
        static ZEROS: [f64; BLOCK] = [0.0; BLOCK];
        self.evaluate(Block { y_true: &ZEROS[..r.len()], y_pred: r, outputs })
    }
}

impl<L: ResidualLoss> BlockLoss for L {
    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        apply(&Residual(self), block);
        Ok(())
    }

    fn evaluates_single(&self) -> bool {
        self.suits_single()
    }

    fn evaluate_single(&self, block: Block<'_, f32>) -> Result<()> {
        // For most losses this is a constant, which spares compiling their `f32` loops.
        if self.suits_single() {
            apply(&Residual(self), block);
        }
        Ok(())
    }
}

impl<L: ResidualLoss> DynResidualLoss for L {
    fn is_convex(&self) -> bool {
        ResidualLoss::is_convex(self)
    }

    #[cfg(feature = "python")]
    fn offset(&self) -> f64 {
        ResidualLoss::offset(self)
    }

    fn form(&self) -> Form {
        ResidualLoss::form(self)
    }

    fn tails(&self, r: &[f64], log_gap: &mut [f64], decay: &mut [f64]) -> bool {
        dispatch!(f64, zero => tails(zero, self, r, log_gap, decay))
    }

    fn reduce(&self, reduction: Reduction, samples: Samples<'_>) -> Result<PsiSums<f64>> {
        reduction
            .run(samples, &mut |values, weights| Ok(reduction.sum(&mut &*self, values, weights)))
    }
}

#[inline(always)]
fn tails<V: Vector<Real = f64>>(
    zero: V,
    loss: &impl ResidualLoss,
    r: &[f64],
    log_gap: &mut [f64],
    decay: &mut [f64],
) -> bool {
    for at in (0..r.len()).step_by(V::WIDTH) {
        let Some(tail) = loss.tail(zero.load(&r[at..])) else { return false };
        tail.log_gap.store(&mut log_gap[at..]);
        tail.decay.store(&mut decay[at..]);
    }
    true
}

/// Evaluates `loss` on a block.
pub(crate) fn apply<T: Real>(loss: &impl Pointwise, block: Block<'_, T>) {
    in_whole_vectors(
        block,
        &|block| dispatch!(T, zero => apply_vectors(Interleaved::of(zero), loss, block)),
    );
}

/// Pads a block's ragged end, so that `kernel` holds its formula once and every sample gets the
/// same bits wherever it stands.
fn in_whole_vectors<T: Real>(block: Block<'_, T>, kernel: &dyn Fn(Block<'_, T>)) {
    let Block { y_true, y_pred, mut outputs } = block;
    let step = T::pick(2 * MAX_WIDTH, MAX_WIDTH);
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
#[inline(always)]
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

/// Loads an interleaved pair, and asks for the same one of the next block, whose domain check would otherwise
/// wait for memory with nothing else to do.
#[inline(always)]
fn load_in_turn<V: Vector>(zero: V, values: &[V::Real]) -> V {
    prefetch(values, BLOCK);
    prefetch(values, BLOCK + V::WIDTH / 2);
    zero.load(values)
}
