//! Columns of numbers about a block of samples, which stay in the first-level cache.

use crate::simd::MAX_WIDTH;

/// Lends `work` `N` zeroed columns for a block of `len` samples. A short block gets short columns,
/// because zeroing long ones would cost more than its arithmetic.
pub(crate) fn with_columns<const N: usize, R>(
    len: usize,
    work: impl FnOnce([&mut [f64]; N]) -> R,
) -> R {
    const SHORT: usize = 2 * MAX_WIDTH;
    let len = len.next_multiple_of(MAX_WIDTH);
    if len <= SHORT {
        work([[0.0; SHORT]; N].each_mut().map(|column| &mut column[..len]))
    } else {
        let mut room = vec![0.0; N * len];
        let mut columns = room.chunks_exact_mut(len);
        work(std::array::from_fn(|_| columns.next().expect("there is room for each")))
    }
}
