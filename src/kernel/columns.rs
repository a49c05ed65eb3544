//! Work space for one block.

use super::reduce::Standardizer;
use crate::data::{BLOCK, Samples};
use crate::simd::{MAX_WIDTH, Register, dispatch};

/// A block's residuals, padded with zeros to whole vectors.
pub(crate) fn residuals<'a>(
    standardizer: Standardizer<f64>,
    samples: Samples<'_>,
    out: &'a mut [f64],
) -> &'a [f64] {
    dispatch!(f64, zero => {
        for (values, out) in samples.values.chunks(zero.elements().len()).zip(out.chunks_exact_mut(zero.elements().len())) {
            standardizer.splat(zero).residual(zero.load_padded(values, 0.0)).store(out);
        }
    });
    out[samples.len()..].fill(0.0);
    out
}

/// Lends `work` `N` zeroed columns for a block of `len` samples. A short block gets short columns,
/// because zeroing long ones would cost more than its arithmetic.
pub(crate) fn with_columns<const N: usize, R>(
    len: usize,
    work: impl FnOnce([&mut [f64]; N]) -> R,
) -> R {
    const SHORT: usize = BLOCK / 8;
    let len = len.next_multiple_of(MAX_WIDTH);
    if len <= SHORT {
        work([[0.0; SHORT]; N].each_mut().map(|column| &mut column[..len]))
    } else {
        work([[0.0; BLOCK]; N].each_mut().map(|column| &mut column[..len]))
    }
}
