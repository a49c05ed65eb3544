//! Residuals and their terms, in columns that stay in the first-level cache.
//!
//! A sum takes three loops: the residuals, the loss, and the additions. That costs about a cycle a
//! sample more than one fused loop, which would have to be compiled for each loss.

use crate::data::{BLOCK, Samples};
use crate::simd::{MAX_WIDTH, Real, Vector, dispatch, prefetch};

/// The samples that each loop takes at a time.
pub(crate) const COLUMN_LEN: usize = BLOCK / 2;

/// Computes (c − x)/s without overflow, for one lane or for a vector of lanes.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Standardizer<N> {
    /// c, times `unit`.
    pub(crate) center: N,
    /// A power of two.
    pub(crate) unit: N,
    /// 1/(s·`unit`).
    pub(crate) gain: N,
    /// What c has beyond `center`, in units of s.
    pub(crate) offset: N,
}

impl<V: Vector> Standardizer<V> {
    /// For c = `origin` + `shift` and s = 1/`gain`, all of a moderate size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn about(origin: V, shift: V, gain: V) -> Self {
        Self { center: origin, unit: origin.splat(1.0), gain, offset: shift * gain }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn residual(self, x: V) -> V {
        x.mul_add(-self.unit, self.center).mul_add(self.gain, self.offset)
    }
}

impl Standardizer<f64> {
    /// As [`Self::residual`], of one number.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of(self, x: f64) -> f64 {
        (self.center - x * self.unit) * self.gain + self.offset
    }

    /// Whether `f32` vectors can do the same.
    pub(crate) fn suits_single(self) -> bool {
        self.center.abs() < f32::MODERATE
            && (f32::MODERATE.recip()..f32::MODERATE).contains(&self.gain)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn splat<V: Vector>(self, zero: V) -> Standardizer<V> {
        let center: f64 = V::Real::from_f64(self.center).into();
        let rest = if V::Real::IS_SINGLE { (self.center - center) * self.gain } else { 0.0 };
        Standardizer {
            offset: zero.splat(self.offset + rest),
            center: zero.splat(center),
            unit: zero.splat(self.unit),
            gain: zero.splat(self.gain),
        }
    }
}

/// The residuals of up to a block of samples, padded with zeros to whole vectors.
pub(crate) fn residuals<'a>(
    standardizer: Standardizer<f64>,
    samples: Samples<'_>,
    out: &'a mut [f64],
) -> &'a [f64] {
    dispatch!(f64, zero => {
        let standardizer = standardizer.splat(zero);
        map_column(zero, samples.values, out, #[inline(always)] |x| standardizer.residual(x))
    })
}

/// Writes `change` of each of `values`, and then zeros up to whole vectors.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn map_column<'a, V: Vector<Real = f64>>(
    zero: V,
    values: &[f64],
    out: &'a mut [f64],
    change: impl Fn(V) -> V,
) -> &'a [f64] {
    let (vectors, out) =
        (values.chunks_exact(V::WIDTH), &mut out[..values.len().next_multiple_of(MAX_WIDTH)]);
    let rest = vectors.remainder();
    for (values, out) in vectors.zip(out.chunks_exact_mut(V::WIDTH)) {
        change(zero.load(values)).store(out);
    }
    if !rest.is_empty() {
        change(zero.load_padded(rest, 0.0)).store(&mut out[values.len() - rest.len()..]);
    }
    out[values.len()..].fill(0.0);
    out
}

/// Calls `body` on each vector of some padded `columns`, with the weights of their samples.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn for_each_row<V: Vector<Real = f64>, const N: usize>(
    zero: V,
    samples: Samples<'_>,
    columns: [&[f64]; N],
    mut body: impl FnMut([V; N], V),
) {
    static ONES: [f64; BLOCK] = [1.0; BLOCK];
    let weights = samples.weights.unwrap_or(&ONES[..samples.len()]).chunks_exact(V::WIDTH);
    let (rest, mut row, mut at) = (weights.remainder(), [zero; N], 0);
    for weights in weights {
        // The next samples arrive while this one has arithmetic to do.
        prefetch(samples.values, COLUMN_LEN + at);
        for (vector, column) in row.iter_mut().zip(columns) {
            *vector = zero.load(&column[at..]);
        }
        body(row, zero.load(weights));
        at += V::WIDTH;
    }
    if !rest.is_empty() {
        for (vector, column) in row.iter_mut().zip(columns) {
            *vector = zero.load(&column[at..]);
        }
        body(row, zero.load_padded(rest, 0.0));
    }
}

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
