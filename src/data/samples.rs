//! Blocks of samples and their weights, borrowed or owned.

use crate::Result;
use crate::simd::{Bits, MAX_WIDTH, Mask, Real, Vector, dispatch, inlined, prefetch};

/// Samples per block: few enough that a block's buffers stay in the first-level cache.
pub(crate) const BLOCK: usize = 1024;

/// Samples that are not NaN, and their positive weights.
#[derive(Clone, Copy)]
pub(crate) struct Samples<'a, T = f64> {
    pub(crate) values: &'a [T],
    pub(crate) weights: Option<&'a [T]>,
}

impl<'a, T: Real> Samples<'a, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn unweighted(values: &'a [T]) -> Self {
        Self { values, weights: None }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn len(self) -> usize {
        self.values.len()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn part(self, range: std::ops::Range<usize>) -> Self {
        let weights = self.weights.map(|weights| &weights[range.clone()]);
        Self { values: &self.values[range], weights }
    }

    /// In parts of this length, the last one shorter.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn turns(self, len: usize) -> impl Iterator<Item = Self> {
        let part =
            inlined!(move |turn: usize| self.part(turn * len..self.len().min((turn + 1) * len)));
        (0..self.len().div_ceil(len)).map(part)
    }

    /// The weights of the vector that starts at `at`: 1 if there are none, and 0 past the end.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn weights_at<V: Vector<Real = T>>(self, zero: V, at: usize) -> V {
        match self.weights {
            Some(weights) => zero.load_padded(&weights[at..], 0.0),
            None if at + V::WIDTH <= self.len() => zero.splat(1.0),
            None => zero.load_padded(&self.values[at..], f64::NAN).is_nan().select(0.0, 1.0),
        }
    }

    /// Calls `body` on each vector of values and of weights. The last values are padded with
    /// `fill`. The weights are 0 there, and everywhere unless `WEIGHTED`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_each_vector<V: Vector<Real = T>, const WEIGHTED: bool>(
        self,
        zero: V,
        fill: f64,
        mut body: impl FnMut(V, V),
    ) {
        let weights = if WEIGHTED { self.weights.unwrap_or_default() } else { self.values };
        let (values, weights) =
            (self.values.chunks_exact(V::WIDTH), weights.chunks_exact(V::WIDTH));
        let (last_values, last_weights) = (values.remainder(), weights.remainder());
        for (values, weights) in values.zip(weights) {
            prefetch(values, 256);
            if WEIGHTED {
                prefetch(weights, 256);
            }
            body(zero.load(values), if WEIGHTED { zero.load(weights) } else { zero });
        }
        if !last_values.is_empty() {
            let weights = if WEIGHTED { zero.load_padded(last_weights, 0.0) } else { zero };
            body(zero.load_padded(last_values, fill), weights);
        }
    }

    /// Calls `body` on each vector of values, padded with 0, and on its weights. A product with
    /// weights that are known to be 1 costs nothing.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_each<V: Vector<Real = T>>(self, zero: V, mut body: impl FnMut(V, V)) {
        let plain = self.weights.map_or(self.len() / V::WIDTH, |_| 0);
        for values in self.values[..plain * V::WIDTH].chunks_exact(V::WIDTH) {
            body(zero.load(values), zero.splat(1.0));
        }
        for index in plain..self.len().div_ceil(V::WIDTH) {
            let at = index * V::WIDTH;
            body(zero.load_padded(&self.values[at..], 0.0), self.weights_at(zero, at));
        }
    }
}

/// How many samples with a positive weight are numbers, and how many are NaN.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tally {
    pub(crate) numbers: usize,
    pub(crate) nans: usize,
}

/// Samples in memory of their own.
#[derive(Clone, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Buffer {
    pub(crate) values: Vec<f64>,
    /// Empty if there are no weights.
    pub(crate) weights: Vec<f64>,
}

impl Buffer {
    pub(crate) fn samples(&self) -> Samples<'_> {
        Samples {
            values: &self.values,
            weights: (!self.weights.is_empty()).then_some(&self.weights),
        }
    }

    /// Takes in some more of so many samples in `all`.
    pub(crate) fn append(&mut self, more: Samples<'_>, all: usize) -> Result<()> {
        let columns = [more.values].into_iter().chain(more.weights);
        for (more, column) in columns.zip([&mut self.values, &mut self.weights]) {
            column.try_reserve(all - column.len())?;
            column.extend(more);
        }
        Ok(())
    }

    /// Becomes the samples of `raw` that are not NaN and have a weight, which it multiplies by
    /// `unit`.
    pub(crate) fn fill(&mut self, raw: Samples<'_>, unit: f64) -> Tally {
        self.values.resize(raw.len() + MAX_WIDTH, 0.0);
        self.weights.resize(raw.weights.map_or(0, |_| self.values.len()), 0.0);
        let tally = dispatch!(f64, zero => self.compress(zero, raw, unit));
        self.values.truncate(tally.numbers);
        self.weights.truncate(tally.numbers);
        tally
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compress<V: Vector<Real = f64>>(&mut self, zero: V, raw: Samples<'_>, unit: f64) -> Tally {
        let (values, weights) = (&mut self.values[..], &mut self.weights[..]);
        let (mut numbers, mut weighted) = (0, raw.weights.map_or(raw.len(), |_| 0));
        for at in (0..raw.len()).step_by(V::WIDTH) {
            let value = zero.load_padded(&raw.values[at..], f64::NAN);
            let mut keep = !value.is_nan();
            if let Some(raw_weights) = raw.weights {
                let weight = zero.load_padded(&raw_weights[at..], 0.0);
                weighted += weight.gt(0.0).count();
                keep = keep & weight.gt(0.0);
                // A weight that underflows still counts for something.
                (weight * unit)
                    .max(f64::MIN_POSITIVE)
                    .compress(keep)
                    .store(&mut weights[numbers..]);
            }
            value.compress(keep).store(&mut values[numbers..]);
            numbers += keep.count();
        }
        Tally { numbers, nans: weighted - numbers }
    }
}

/// Fibonacci hashing of a value to so many `bits`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn hash(value: f64, bits: u32) -> usize {
    // Whole numbers differ only in their highest bits.
    let folded = value.to_bits() ^ value.to_bits() >> 32;
    (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
}
