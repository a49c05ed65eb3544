//! Losses as a booster needs them. A leaf moves by −Σgradient/Σcurvature, so where the true
//! curvature vanishes or turns negative, these adapters give a positive one in its place.

use crate::Result;
use crate::data::BLOCK;
use crate::error::require_positive;
use crate::kernel::{Block, BlockLoss, Domain, DynResidualLoss, ResidualWeight, RowLoss};
use crate::loss::multiclass::{SoftmaxFocal, Tile};
use crate::loss::pointwise::{Focal, Logistic};

/// An infinite residual is taken to be this many scales away, where it has its limiting pull.
const FARTHEST: f64 = 1e300;

/// A residual loss at u = r/s, as one step of IRLS. The value is ρ(u), the slope r·w and
/// the curvature w, where w is ψ(u)/u as a share of its limit at 0.
pub(crate) struct Reweighted<'a> {
    loss: &'a dyn DynResidualLoss,
    scale: f64,
    curvature_at_zero: f64,
}

impl<'a> Reweighted<'a> {
    pub(crate) fn new(loss: &'a dyn DynResidualLoss, scale: f64) -> Result<Self> {
        let mut curvature = [0.0];
        loss.evaluate_at(&[0.0], [None, None, Some(&mut curvature)])?;
        Ok(Self { loss, scale: require_positive("scale", scale)?, curvature_at_zero: curvature[0] })
    }
}

impl BlockLoss for Reweighted<'_> {
    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        static ZEROS: [f64; BLOCK] = [0.0; BLOCK];
        let Block { y_true, y_pred, outputs: [values, slopes, weights] } = block;
        let scaled = &mut [0.0; BLOCK][..y_true.len()];
        for ((u, y_true), y_pred) in scaled.iter_mut().zip(y_true).zip(y_pred) {
            *u = ((y_pred - y_true) / self.scale).clamp(-FARTHEST, FARTHEST);
        }
        if values.is_some() {
            self.loss.evaluate_at(scaled, [values, None, None])?;
        }
        let (Some(slopes), Some(weights)) = (slopes, weights) else { return Ok(()) };
        ResidualWeight(self.loss).evaluate(Block {
            y_true: &ZEROS[..scaled.len()],
            y_pred: scaled,
            outputs: [Some(weights), None, None],
        })?;
        for ((slope, weight), u) in slopes.iter_mut().zip(weights).zip(&*scaled) {
            *weight /= self.curvature_at_zero;
            *slope = u * *weight * self.scale;
        }
        Ok(())
    }
}

/// A focal loss's curvature, but at least that of the log loss weighted to have the same slope.
/// `miss` is the log loss's own slope, p − y, so that its curvature is |miss|·(1 − |miss|).
fn floored(curvature: f64, slope: f64, miss: f64) -> f64 {
    curvature.max(slope.abs() * (1.0 - miss.abs()))
}

/// The focal loss with a curvature that is never negative.
pub(crate) struct FlooredFocal(pub(crate) Focal);

impl BlockLoss for FlooredFocal {
    fn domains(&self) -> [Domain; 2] {
        self.0.domains()
    }

    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        let Block { y_true, y_pred, outputs: [values, Some(slopes), Some(curvatures)] } = block
        else {
            return self.0.evaluate(block);
        };
        let misses = &mut [0.0; BLOCK][..y_true.len()];
        Logistic.evaluate(Block { y_true, y_pred, outputs: [None, Some(misses), None] })?;
        let outputs = [values, Some(&mut *slopes), Some(&mut *curvatures)];
        self.0.evaluate(Block { y_true, y_pred, outputs })?;
        for ((curvature, &slope), &miss) in curvatures.iter_mut().zip(&*slopes).zip(&*misses) {
            *curvature = floored(*curvature, slope, miss);
        }
        Ok(())
    }
}

/// A softmax loss with a curvature that is never negative, times k/(k − 1) as in LightGBM. Without
/// that factor the k trees of a round, which each ignore the others, overshoot together.
pub(crate) struct FlooredSoftmax(pub(crate) SoftmaxFocal);

impl RowLoss for FlooredSoftmax {
    fn accept_classes(&self, classes: usize) -> Result<()> {
        self.0.accept_classes(classes)
    }

    fn evaluate(&self, tile: &mut Tile) {
        let misses = (!self.0.gamma.is_zero()).then(|| {
            SoftmaxFocal::CROSS_ENTROPY.evaluate(tile);
            tile.slope.values.clone()
        });
        self.0.evaluate(tile);
        let (slopes, curvatures) = (&tile.slope.values, &mut tile.curvature.values);
        let floors = slopes.iter().zip(misses.iter().flatten());
        for (curvature, (&slope, &miss)) in curvatures.iter_mut().zip(floors) {
            *curvature = floored(*curvature, slope, miss);
        }
        let factor = tile.classes as f64 / (tile.classes - 1) as f64;
        curvatures.iter_mut().for_each(|curvature| *curvature *= factor);
    }
}
