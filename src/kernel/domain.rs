//! The values that an operand may take. NaN is in every domain, because it propagates, and a
//! sample of weight 0 may hold anything.

use crate::data::{BLOCK, Table};
use crate::pass::{Runner, pieces};
use crate::simd::{Bits, Real, Vector, dispatch};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    Any,
    AboveMinusOne,
    NonZero,
    Probability,
    /// 0 and 1, unless [`Domain::settle`] finds signs.
    Labels,
    /// Probabilities, unless [`Domain::settle`] finds signs.
    SoftLabels,
    Signs,
    /// The whole numbers below this count. For `f64` only.
    Classes(usize),
}

impl Domain {
    /// Lets the first label other than 1 choose between the codings 0/1 and −1/+1. Each block can
    /// then be checked alone, and a mix of the two is caught however far apart they stand.
    pub(crate) fn settle(
        self,
        labels: &dyn Table,
        weights: Option<&dyn Table>,
        runner: Runner<'_>,
    ) -> Result<Self> {
        if !matches!(self, Self::Labels | Self::SoftLabels) {
            return Ok(self);
        }
        let (mut label_buffer, mut weight_buffer) = (Vec::new(), Vec::new());
        for block in pieces(0..labels.samples(), BLOCK) {
            runner.check_stop()?;
            let weights = weights.map(|table| table.fetch(0, block.clone(), &mut weight_buffer));
            let counts = |at: usize| weights.is_none_or(|weights| weights[at] != 0.0);
            let mut labels = labels.fetch(0, block, &mut label_buffer).iter().enumerate();
            if let Some((_, &first)) = labels.find(|&(at, &label)| label < 1.0 && counts(at)) {
                return Ok(if first == -1.0 { Self::Signs } else { self });
            }
        }
        Ok(self)
    }

    /// As [`Self::check`], for the values whose weight is not 0.
    pub(crate) fn check_weighted<T: Real>(
        self,
        argument: &'static str,
        values: &[T],
        weights: Option<&[f64]>,
    ) -> Result<()> {
        match (self.check(argument, values), weights) {
            (Err(_), Some(weights)) => {
                let mut counted = values.to_vec();
                blank_weightless(&mut counted, weights);
                self.check(argument, &counted)
            }
            (checked, _) => checked,
        }
    }

    /// Names the first of `values` that lies outside.
    pub(crate) fn check<T: Real>(self, argument: &'static str, values: &[T]) -> Result<()> {
        let expected = match self {
            Self::Any => return Ok(()),
            Self::AboveMinusOne => "above -1",
            Self::NonZero => "other than 0",
            Self::Probability => "a probability from 0 to 1",
            Self::Labels => "all 0 or 1, or all -1 or 1",
            Self::SoftLabels => "all from 0 to 1, or all -1 or 1",
            Self::Signs => "all -1 or 1, since it has a -1",
            Self::Classes(_) => "a class index, from 0 to the number of classes minus 1",
        };
        match dispatch!(T, zero => self.first_outside(zero, values)) {
            None => Ok(()),
            Some(index) => {
                Err(Error::Domain { argument, expected, index, value: values[index].into() })
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first_outside<V: Vector>(self, zero: V, values: &[V::Real]) -> Option<usize> {
        let vectors = values.chunks_exact(V::WIDTH);
        let mut outside = self.excludes(zero.load_padded(vectors.remainder(), f64::NAN));
        for vector in vectors {
            outside = outside | self.excludes(zero.load(vector));
        }
        if outside.any() {
            for (index, &value) in values.iter().enumerate() {
                if self.excludes(zero.splat(value.into())).any() {
                    return Some(index);
                }
            }
        }
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn excludes<V: Vector>(self, x: V) -> V::Mask {
        match self {
            Self::Any => x.lt(x),
            Self::AboveMinusOne => x.le(-1.0),
            Self::NonZero => x.eq(0.0),
            Self::Probability | Self::SoftLabels => x.lt(0.0) | x.gt(1.0),
            Self::Labels => (x * (x - 1.0)).abs().gt(0.0),
            Self::Signs => (x.abs() - 1.0).abs().gt(0.0),
            Self::Classes(count) => {
                const ROUNDER: f64 = (1u64 << 52) as f64;
                x.lt(0.0) | x.ge(count as f64) | ((x + ROUNDER) - ROUNDER - x).abs().gt(0.0)
            }
        }
    }
}

/// Puts NaN in place of each value of weight 0, so that no check sees it.
pub(super) fn blank_weightless<T: Real>(values: &mut [T], weights: &[f64]) {
    for (value, &weight) in values.iter_mut().zip(weights) {
        *value = if weight == 0.0 { T::from_f64(f64::NAN) } else { *value };
    }
}
