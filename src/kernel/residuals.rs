//! The residuals of some samples at a trial center, and a loss's terms there.

use super::block::Block;
use super::precision::Precision;
use super::residual::DynResidualLoss;
use super::standardizer::Standardizer;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::simd::{MAX_WIDTH, Real, Vector, flatten_mut, inlined};

/// A vector that a loss can be evaluated on.
pub(crate) trait FloatVector: Vector<Real: Precision> {}
impl<V: Vector<Real: Precision>> FloatVector for V {}

/// The memory that one sum after another reuses.
pub(crate) struct Room<V> {
    /// Zeros, u, ψ, ψ′ and one spare column, each of `len` vectors.
    columns: Vec<V>,
    len: usize,
    /// For a sum's own use.
    pub(crate) kept: Vec<V>,
}

impl<V> Default for Room<V> {
    fn default() -> Self {
        Self { columns: Vec::new(), len: 0, kept: Vec::new() }
    }
}

pub(crate) struct Residuals<'a, V: Vector> {
    pub(crate) at: Standardizer<V>,
    pub(crate) samples: Samples<'a, V::Real>,
    pub(crate) loss: &'a dyn DynResidualLoss,
    pub(crate) room: &'a mut Room<V>,
    /// With this, ψ′ is the mean slope of ψ over that distance on each side.
    pub(crate) secant: Option<f64>,
}

impl<'a, V: FloatVector> Residuals<'a, V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(
        at: Standardizer<V>,
        samples: Samples<'a, V::Real>,
        loss: &'a dyn DynResidualLoss,
        room: &'a mut Room<V>,
    ) -> Self {
        Self { at, samples, loss, room, secant: None }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn zeros<const N: usize>(&self) -> [V; N] {
        [self.at.unit.splat(0.0); N]
    }

    /// Calls `body` on each vector's u, and on its weights.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_each(&self, mut body: impl FnMut(V, V)) {
        let (at, values) = (self.at, self.samples.values);
        self.samples.for_each_weight(
            at.unit,
            inlined!(|first, weight| {
                body(at.residual(at.unit.load_padded(&values[first..], 0.0)), weight)
            }),
        );
    }

    /// Likewise on u, ψ and ψ′. That takes three loops, for the residuals, the loss and the `body`.
    /// One would be about a cycle a sample faster, but would have to be compiled for each loss.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_each_term(&mut self, mut body: impl FnMut([V; 3], V)) -> Result<()> {
        let ([zero], whole) = (self.zeros(), V::Real::pick(2, 1) * MAX_WIDTH);
        for part in self.samples.turns(BLOCK / 2) {
            let len = part.len().next_multiple_of(whole) / V::WIDTH;
            let room = self.room.with_columns(zero, len);
            for (x, u) in part.values.chunks(V::WIDTH).zip(&mut room[len..]) {
                *u = self.at.residual(zero.load_padded(x, 0.0));
            }
            evaluate(self.loss, self.secant, flatten_mut(room))?;
            let (u, slopes, curvatures) = (&room[len..], &room[2 * len..], &room[3 * len..]);
            part.for_each_weight(
                zero,
                inlined!(|first, weight| {
                    let row = first / V::WIDTH;
                    body([u[row], slopes[row], curvatures[row]], weight)
                }),
            );
        }
        Ok(())
    }
}

impl<V: Vector> Room<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_columns(&mut self, zero: V, len: usize) -> &mut [V] {
        if self.len != len {
            // The loss prefetches a block ahead, which is slow in memory that was never written.
            let ahead = if len * V::WIDTH > 2 * MAX_WIDTH { BLOCK / V::WIDTH + 2 } else { 0 };
            self.columns.resize(self.columns.len().max(5 * len).max(2 * len + ahead), zero);
            self.columns[..2 * len].fill(zero);
            self.len = len;
        }
        &mut self.columns[..5 * len]
    }
}

fn evaluate<T: Precision>(
    loss: &dyn DynResidualLoss,
    secant: Option<f64>,
    room: &mut [T],
) -> Result<()> {
    let mut columns = room.chunks_exact_mut(room.len() / 5);
    let [y_true, y_pred, slopes, curvatures, spare] =
        std::array::from_fn(|_| columns.next().unwrap_or_default());
    T::evaluate(loss, Block { y_true, y_pred, outputs: [None, Some(slopes), Some(curvatures)] })?;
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
    Ok(())
}
