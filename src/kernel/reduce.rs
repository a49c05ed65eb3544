//! Sums over the residuals of one lane, or of a tile with a lane in each vector element.

use super::residual::{DynResidualLoss, LossPass};
use super::residuals::{FloatVector, Residuals, Room, TURN};
use super::standardizer::Standardizer;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::pass::{LaneResult, Passes, Summary, Wire};
use crate::simd::{Compensated, Interleaved, Real, Scalar, Vector, dispatch};

const MAX_GIVEN: usize = 8;

/// `N` weighted sums of some terms of the residuals. They are given `K` numbers for each lane.
pub(crate) trait Sums<const K: usize, const N: usize>: Copy + Sync + Wire {
    /// Whether a lane of `f32` may be summed in that type.
    const SUITS_SINGLE: bool = false;
    /// Whether a lane's vectors come interleaved. That hides latency, but takes more registers.
    const IN_PAIRS: bool = true;

    /// Each element of the result has the sums of that element of the residuals.
    fn of<V: FloatVector>(self, given: [V; K], residuals: Residuals<'_, V>) -> Result<[V; N]>;
}

/// Lanes that can be summed over, one for each element of `V`.
pub(crate) trait Summed<V: Vector> {
    fn sum<S: Sums<K, N>, const K: usize, const N: usize>(
        &mut self,
        sums: S,
        at: Standardizer<V>,
        given: [V; K],
    ) -> LaneResult<[V; N]>
    where
        [Compensated; N]: Summary;

    /// The error of a sum, as a share of the sum of its terms' sizes.
    fn rounding(&self) -> V;
}

/// That share, for so many `terms`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn rounding_of_sum<V: Vector>(terms: V) -> V {
    let in_a_row = terms.min(terms.mul_add(1.0 / TURN as f64, TURN as f64));
    in_a_row.mul_add(V::Real::ULP / 16.0, 3.0 * V::Real::ULP)
}

/// The samples of a tile, of which each lane has a `count`.
pub(crate) struct ManyLanes<'a, V: Vector> {
    pub(crate) samples: Samples<'a, V::Real>,
    pub(crate) count: V,
    pub(crate) loss: &'a dyn DynResidualLoss,
    pub(crate) room: &'a mut Room<V>,
    /// Room for one number of each sample, which outlasts a sum.
    pub(crate) kept: &'a mut Vec<V>,
}

impl<V: FloatVector> Summed<V> for ManyLanes<'_, V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sum<S: Sums<K, N>, const K: usize, const N: usize>(
        &mut self,
        sums: S,
        at: Standardizer<V>,
        given: [V; K],
    ) -> LaneResult<[V; N]> {
        let mut totals = [self.count.splat(0.0); N];
        for turn in self.samples.turns(TURN * V::WIDTH) {
            let turn = sums.of(given, Residuals::new(at, turn, self.loss, self.room))?;
            for (total, sum) in totals.iter_mut().zip(turn) {
                *total = *total + sum;
            }
        }
        Ok(totals)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rounding(&self) -> V {
        rounding_of_sum(self.count)
    }
}

/// One lane, which takes a pass for each sum.
pub(crate) struct OneLane<'a, L> {
    pub(crate) lane: &'a mut L,
    pub(crate) loss: &'a dyn DynResidualLoss,
    /// Whether the sums that suit `f32` are taken in it.
    pub(crate) is_single: bool,
}

impl<'a, L: Passes> OneLane<'a, L> {
    pub(crate) fn new(lane: &'a mut L, loss: &'a dyn DynResidualLoss) -> Self {
        Self { lane, loss, is_single: false }
    }

    /// As [`Summed::sum`], in plain numbers.
    pub(crate) fn total<S: Sums<K, N>, const K: usize, const N: usize>(
        &mut self,
        sums: S,
        at: Standardizer<f64>,
        numbers: [f64; K],
    ) -> LaneResult<[f64; N]>
    where
        [Compensated; N]: Summary,
    {
        let (mut given, is_single) = ([0.0; MAX_GIVEN], self.is_single && at.suits_single());
        given[..K].copy_from_slice(&numbers);
        let pass = SumPass::<S, K, N> { sums, at, given, is_single };
        Ok(self.lane.run(&pass.with(self.loss))?.map(Compensated::value_or_infinity))
    }
}

impl<L: Passes> Summed<Scalar> for OneLane<'_, L> {
    fn sum<S: Sums<K, N>, const K: usize, const N: usize>(
        &mut self,
        sums: S,
        at: Standardizer<Scalar>,
        given: [Scalar; K],
    ) -> LaneResult<[Scalar; N]>
    where
        [Compensated; N]: Summary,
    {
        Ok(self.total(sums, at.map(|x| x.0), given.map(|x| x.0))?.map(Scalar))
    }

    fn rounding(&self) -> Scalar {
        rounding_of_sum(Scalar(TURN as f64))
            * if self.is_single { f32::ULP / f64::ULP } else { 1.0 }
    }
}

#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct SumPass<S, const K: usize, const N: usize> {
    sums: S,
    at: Standardizer<f64>,
    given: [f64; MAX_GIVEN],
    is_single: bool,
}

impl<S: Sums<K, N>, const K: usize, const N: usize> SumPass<S, K, N> {
    /// The first two sums lose nothing between turns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_up<V: FloatVector>(
        &self,
        zero: V,
        loss: &dyn DynResidualLoss,
        samples: Samples<'_, V::Real>,
    ) -> Result<[Compensated; N]> {
        let (at, mut given, mut room) = (self.at.splat(zero), [zero; K], Room::new(zero));
        for (vector, number) in given.iter_mut().zip(self.given) {
            *vector = zero.splat(number);
        }
        let (mut exact, mut plain) = ([Compensated::starting_at(zero); 2], [zero; N]);
        for turn in samples.turns(TURN * V::WIDTH) {
            let turn = self.sums.of(given, Residuals::new(at, turn, loss, &mut room))?;
            for (index, sum) in turn.into_iter().enumerate() {
                plain[index] = plain[index] + sum;
                if index < 2 {
                    exact[index].push(sum);
                }
            }
        }
        let mut totals = [Compensated::default(); N];
        for (index, total) in totals.iter_mut().enumerate() {
            let is_long = index < 2 && samples.len() > TURN * V::WIDTH;
            *total = if is_long { exact[index].total() } else { plain[index].sum().into() };
        }
        Ok(totals)
    }
}

/// The sums of some samples of this type.
macro_rules! add_up {
    ($pass:ident, $real:ty, $loss:ident, $samples:expr) => {
        dispatch!($real, zero => if S::IN_PAIRS {
            $pass.add_up(Interleaved::of(zero), $loss, $samples)
        } else {
            $pass.add_up(zero, $loss, $samples)
        })
    };
}

impl<S: Sums<K, N>, const K: usize, const N: usize> LossPass for SumPass<S, K, N>
where
    [Compensated; N]: Summary,
{
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; N];

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<Self::Summary> {
        add_up!(self, f64, loss, samples)
    }

    fn summarize_single(&self, loss: &dyn DynResidualLoss, x: &[f32]) -> Option<Self::Summary> {
        match S::SUITS_SINGLE {
            true if self.is_single => add_up!(self, f32, loss, Samples::unweighted(x)).ok(),
            _ => None,
        }
    }
}
