//! Sums of a loss's terms over samples, whose vectors hold one lane or many side by side.

use super::block::Block;
use super::columns::{COLUMN_LEN, Standardizer};
use super::precision::Precision;
use super::residual::DynResidualLoss;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::pass::pieces;
use crate::simd::{Compensated, MAX_WIDTH, Vector};

/// The vectors that a pass adds up plainly. Repeated samples round alike, so the error of a longer
/// sum would grow with its length.
pub(crate) const TURN: usize = 32;

/// Adds up what `sums_of` gives for each turn of a lane's samples. The first two sums lose nothing
/// between turns.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn sum_in_turns<V: Vector, const N: usize>(
    zero: V,
    samples: Samples<'_, V::Real>,
    mut sums_of: impl FnMut(Samples<'_, V::Real>) -> Result<[V; N]>,
) -> Result<[Compensated; N]> {
    let (mut exact, mut plain) = ([Compensated::starting_at(zero); 2], [zero; N]);
    for turn in pieces(0..samples.len(), TURN * V::WIDTH) {
        for (at, sum) in sums_of(samples.part(turn))?.into_iter().enumerate() {
            plain[at] = plain[at] + sum;
            if at < 2 {
                exact[at].push(sum);
            }
        }
    }
    let mut totals = [Compensated::default(); N];
    for (at, total) in totals.iter_mut().enumerate() {
        let is_long = at < 2 && samples.len() > TURN * V::WIDTH;
        *total = if is_long { exact[at].total() } else { plain[at].sum().into() };
    }
    Ok(totals)
}

/// As [`sum_in_turns`], with a lane in each vector element.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn sum_rows_in_turns<V: Vector, const N: usize>(
    samples: Samples<'_, V::Real>,
    zero: V,
    mut sums_of: impl FnMut(Samples<'_, V::Real>) -> Result<[V; N]>,
) -> Result<[V; N]> {
    let mut totals = [zero; N];
    for turn in pieces(0..samples.len(), TURN * V::WIDTH) {
        for (total, sum) in totals.iter_mut().zip(sums_of(samples.part(turn))?) {
            *total = *total + sum;
        }
    }
    Ok(totals)
}

/// Room for residuals and their terms: zeros, u, ψ, ψ′ and one spare column.
///
/// A sum takes three loops, for the residuals, the loss and the additions. That costs about a cycle
/// a sample more than one fused loop, which would have to be compiled for each loss.
#[derive(Default)]
pub(crate) struct TermColumns<T> {
    room: Vec<T>,
    len: usize,
}

impl<T: Precision> TermColumns<T> {
    /// Calls `body` on each vector's u, ψ and ψ′, and on its weights. With a `secant`, ψ′ is the
    /// mean slope of ψ over that distance on each side.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_each<V: Vector<Real = T>>(
        &mut self,
        (loss, secant): (&dyn DynResidualLoss, Option<f64>),
        standardizer: Standardizer<V>,
        samples: Samples<'_, T>,
        mut body: impl FnMut([V; 3], V),
    ) -> Result<()> {
        let zero = standardizer.unit.splat(0.0);
        for part in pieces(0..samples.len(), COLUMN_LEN).map(|part| samples.part(part)) {
            let len = part.len().next_multiple_of(T::pick(2, 1) * MAX_WIDTH);
            if self.len != len {
                // The loss prefetches a block ahead, which is slow in memory that was never
                // written.
                self.room.resize(
                    self.room.len().max(5 * len).max(2 * len + BLOCK + MAX_WIDTH),
                    T::default(),
                );
                self.room[..len].fill(T::default());
                self.len = len;
            }
            let u = &mut self.room[len..2 * len];
            for (x, u) in part.values.chunks(V::WIDTH).zip(u.chunks_exact_mut(V::WIDTH)) {
                standardizer.residual(zero.load_padded(x, 0.0)).store(u);
            }
            u[part.len()..].fill(T::default());
            let [u, slopes, curvatures] = self.evaluate(loss, secant)?;
            part.for_each_weight(
                zero,
                #[inline(always)]
                |at, weight| {
                    body(
                        [
                            zero.load(&u[at..]),
                            zero.load(&slopes[at..]),
                            zero.load(&curvatures[at..]),
                        ],
                        weight,
                    )
                },
            );
        }
        Ok(())
    }

    fn evaluate(&mut self, loss: &dyn DynResidualLoss, secant: Option<f64>) -> Result<[&[T]; 3]> {
        let mut columns = self.room.chunks_exact_mut(self.len);
        let [y_true, y_pred, slopes, curvatures, spare] =
            std::array::from_fn(|_| columns.next().unwrap_or_default());
        T::evaluate(
            loss,
            Block { y_true, y_pred, outputs: [None, Some(slopes), Some(curvatures)] },
        )?;
        if let Some(reach) = secant {
            for (truth, out) in [(-reach, &mut *curvatures), (reach, &mut *spare)] {
                y_true.fill(T::from_f64(truth));
                T::evaluate(loss, Block { y_true, y_pred, outputs: [None, Some(out), None] })?;
            }
            y_true.fill(T::default());
            for (ahead, &behind) in curvatures.iter_mut().zip(&*spare) {
                *ahead = T::from_f64(((*ahead).into() - behind.into()) / (2.0 * reach));
            }
        }
        Ok([y_pred, slopes, curvatures])
    }
}
