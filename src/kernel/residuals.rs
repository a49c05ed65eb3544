//! The residuals of some samples at a trial center, and a loss's terms there.

use super::block::Block;
use super::precision::Precision;
use super::residual::DynResidualLoss;
use super::standardizer::Standardizer;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::simd::{MAX_WIDTH, Real, Vector, inlined};

/// The vectors that are added up plainly. Repeated samples round alike, so the error of a longer
/// sum would grow with its length.
pub(crate) const TURN: usize = 32;

/// A vector that a loss can be evaluated on.
pub(crate) trait FloatVector: Vector<Real: Precision> {}
impl<V: Vector<Real: Precision>> FloatVector for V {}

/// The memory that one sum after another reuses.
pub(crate) struct Room<V: Vector> {
    /// Zeros, u, ψ, ψ′ and one spare column, each of this `len`.
    columns: Vec<V::Real>,
    len: usize,
    kept: [V; TURN],
}

impl<V: Vector> Room<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(zero: V) -> Self {
        Self { columns: Vec::new(), len: 0, kept: [zero; TURN] }
    }
}

/// Those of a turn of samples, or of up to a block where nothing is `kept`.
pub(crate) struct Residuals<'a, V: Vector> {
    pub(crate) at: Standardizer<V>,
    pub(crate) samples: Samples<'a, V::Real>,
    pub(crate) loss: &'a dyn DynResidualLoss,
    /// With this, ψ′ is the mean slope of ψ over that distance on each side.
    pub(crate) secant: Option<f64>,
    /// Room for one number of each sample of a turn.
    pub(crate) kept: &'a mut [V],
    columns: (&'a mut Vec<V::Real>, &'a mut usize),
}

impl<'a, V: FloatVector> Residuals<'a, V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(
        at: Standardizer<V>,
        samples: Samples<'a, V::Real>,
        loss: &'a dyn DynResidualLoss,
        Room { columns, len, kept }: &'a mut Room<V>,
    ) -> Self {
        Self { at, samples, loss, secant: None, kept, columns: (columns, len) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn zeros<const N: usize>(&self) -> [V; N] {
        [self.at.unit.splat(0.0); N]
    }

    /// Calls `body` on each vector's u, and on its weights.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_each(&self, mut body: impl FnMut(V, V)) {
        let at = self.at;
        self.samples.for_each(at.unit, inlined!(|x, weight| body(at.residual(x), weight)));
    }

    /// Likewise on u, ψ and ψ′. That takes three loops, for the residuals, the loss and the `body`.
    /// One would be about a cycle a sample faster, but would have to be compiled for each loss.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_each_term(&mut self, mut body: impl FnMut([V; 3], V)) -> Result<()> {
        let ([zero], len) = (self.zeros(), self.samples.len().next_multiple_of(V::WIDTH));
        let room = columns_of(self.columns.0, self.columns.1, len);
        for (x, u) in
            self.samples.values.chunks(V::WIDTH).zip(room[len..].chunks_exact_mut(V::WIDTH))
        {
            self.at.residual(zero.load_padded(x, 0.0)).store(u);
        }
        // Padding has no weight, but its ψ could be infinite.
        room[len + self.samples.len()..2 * len].fill(V::Real::default());
        evaluate(self.loss, self.secant, room)?;
        let (slopes, curvatures, mut at) = (&room[2 * len..], &room[3 * len..], 0);
        let visit = inlined!(|u, weight| {
            body([u, zero.load(&slopes[at..]), zero.load(&curvatures[at..])], weight);
            at += V::WIDTH;
        });
        Samples { values: &room[len..][..self.samples.len()], ..self.samples }
            .for_each(zero, visit);
        Ok(())
    }
}

/// Five columns of this `len`, which start on a cache line. Their `last` length is kept up.
#[inline]
fn columns_of<'a, T: Real>(room: &'a mut Vec<T>, last: &mut usize, len: usize) -> &'a mut [T] {
    // The loss prefetches a block ahead, which is slow in memory that was never written.
    let ahead = if len > 2 * MAX_WIDTH { 2 * len + BLOCK + MAX_WIDTH } else { 0 };
    room.resize(room.len().max((5 * len).max(ahead) + MAX_WIDTH), T::default());
    let skipped = room.as_ptr().align_offset(64).min(MAX_WIDTH);
    let columns = &mut room[skipped..][..5 * len];
    if std::mem::replace(last, len) != len {
        columns[..len].fill(T::default());
    }
    columns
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
