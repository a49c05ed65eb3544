//! A residual loss that judges each row among its neighbors: the rows of its leaf in the last tree.
//!
//! One scale for all rows cannot tell outliers from a segment that lies far off. So each leaf has a
//! shift m, the error that most of its rows share, and a scale s around it. With u = (r − m)/s and
//! ψ′(0) = 1, a row's curvature is h = max(ψ′(u), ½) and its gradient is m·h + s·ψ(u). The next
//! tree then removes m in full, whatever the outliers do, and the loss bounds only the rest.

use super::fixed::{curvature_at_zero, standardize};
use super::leaves::Leaves;
use super::neighbors::{Leaf, Row, measure_leaves, quantile};
use crate::Result;
use crate::data::{BLOCK, largest_weight};
use crate::error::ensure_room;
use crate::kernel::DynResidualLoss;
use crate::loss::residual::Huber;
use crate::pass::{Runner, pieces};

/// With it no step overshoots twice, and LightGBM, which counts rows by curvature, sees far rows.
const LEAST_CURVATURE: f64 = 0.5;
/// Where most labels are tied their scale is 0, and then is this share of the first errors. The
/// first tree only has to find leaves, and at a larger scale it would fit the outliers too.
const LEAST_FIRST_SCALE: f64 = 1e-4;
const LEAST_LATER_SCALE: f64 = 1e-7;
/// The same until a tree splits: XGBoost ignores a tiny gain, and `f32` scores lose a tiny step.
const LEAST_UNSPLIT_SCALE: f64 = 0.05;
/// A loss that is not convex would never find a far segment, so one round in so many is Huber's.
const SEARCH_PERIOD: usize = 5;
/// A row this many scales out counts as an outlier.
const FAR: f64 = 8.0;
/// Trees choose among about n to this power sets of rows, as seen at a depth of 6.
const CHOICE: f64 = 3.8;
const GATHERED: std::ops::RangeInclusive<f64> = 6.0..=48.0;
/// Rows per parallel task.
const TASK: usize = 16 * BLOCK;

/// One round's rows, in slices of one length.
#[derive(Clone, Copy)]
pub(crate) struct Round<'a> {
    pub(crate) y_true: &'a [f64],
    pub(crate) y_pred: &'a [f64],
    pub(crate) weights: Option<&'a [f64]>,
    /// That of the type in which the booster sums its trees.
    pub(crate) epsilon: f64,
    pub(crate) runner: Runner<'a>,
}

/// What the rounds of one training leave for the next.
#[derive(Default)]
pub(crate) struct Training {
    rounds: usize,
    last: Vec<f64>,
    /// The checksums of the labels, and of the first predictions.
    origin: [u64; 2],
    /// The median of the first errors other than 0.
    first_error: f64,
    outlier_share: f64,
}

impl Training {
    /// Writes the gradients and the curvatures, each times its row's weight.
    pub(crate) fn advance(
        &mut self,
        loss: &dyn DynResidualLoss,
        round: Round<'_>,
        out: [&mut [f32]; 2],
    ) -> Result<()> {
        round.weights.map(largest_weight).transpose()?;
        if !self.goes_on(round) {
            *self = Self::starting_with(round)?;
        }
        let least_scale = self.first_error
            * match (self.rounds, is_constant(round.y_pred)) {
                (0, _) => LEAST_FIRST_SCALE,
                (_, true) => LEAST_UNSPLIT_SCALE,
                (_, false) => LEAST_LATER_SCALE,
            };
        let leaves = Leaves::from_steps(&self.last, round.y_pred, round.epsilon)?;
        // So many outliers in a row are as rare as the sets are many.
        let count = round.y_pred.len() as f64;
        let gathered = CHOICE * count.ln() / self.outlier_share.recip().ln();
        let gathered = gathered.max(*GATHERED.start()).min(*GATHERED.end()) as usize;
        let mut measured = measure_leaves(&leaves, round.rows(), gathered, round.runner)?;
        measured.iter_mut().for_each(|leaf| leaf.scale = leaf.scale.max(least_scale));

        let searches = self.rounds.is_multiple_of(SEARCH_PERIOD) && !loss.is_convex();
        let loss = if searches { &Huber::default() } else { loss };
        self.outlier_share = round.write(loss, &leaves.of_row, &measured, out)?;
        self.last.copy_from_slice(round.y_pred);
        self.rounds += 1;
        Ok(())
    }

    /// One objective may serve several trainings in turn, and is not told where each begins.
    fn goes_on(&self, round: Round<'_>) -> bool {
        let [labels, first] = self.origin;
        let is_back = checksum(round.y_pred) == first && round.y_pred != self.last;
        let is_reset = is_constant(round.y_pred) && !is_constant(&self.last);
        let is_same = round.y_pred.len() == self.last.len() && checksum(round.y_true) == labels;
        self.rounds > 0 && is_same && !is_back && !is_reset
    }

    fn starting_with(round: Round<'_>) -> Result<Self> {
        ensure_room(3 * round.y_pred.len())?;
        let errors = round.rows().filter(|row| row.counts() && row.value != 0.0);
        let mut errors: Vec<_> = errors.map(|row| Row { value: row.value.abs(), ..row }).collect();
        Ok(Self {
            last: round.y_pred.to_vec(),
            origin: [round.y_true, round.y_pred].map(checksum),
            first_error: if errors.is_empty() { 1.0 } else { quantile(&mut errors, 0.5) },
            ..Self::default()
        })
    }
}

impl Round<'_> {
    fn residual(&self, row: usize) -> f64 {
        self.y_pred[row] - self.y_true[row]
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn rows(&self) -> impl Iterator<Item = Row> {
        (0..self.y_pred.len())
            .map(|row| Row { value: self.residual(row) as f32, weight: self.weight(row) as f32 })
    }

    /// Returns the share of outliers among the rows that have weight.
    fn write(
        &self,
        loss: &dyn DynResidualLoss,
        leaf_of_row: &[u32],
        leaves: &[Leaf],
        [gradients, curvatures]: [&mut [f32]; 2],
    ) -> Result<f64> {
        let unit = curvature_at_zero(loss)?.recip();
        let leaf = |row: usize| &leaves[leaf_of_row[row] as usize];
        let work = |(task, (gradients, curvatures)): (_, (&mut [f32], &mut [f32]))| {
            let ([mut scaled, mut pulls, mut bends], mut counts) = ([[0.0; BLOCK]; 3], [0; 2]);
            let outputs = gradients.chunks_mut(BLOCK).zip(curvatures.chunks_mut(BLOCK));
            for (rows, (gradients, curvatures)) in pieces(task, BLOCK).zip(outputs) {
                let len = rows.len();
                for (u, row) in scaled.iter_mut().zip(rows.clone()) {
                    *u = standardize(self.residual(row) - leaf(row).shift, leaf(row).scale);
                }
                let terms = [None, Some(&mut pulls[..len]), Some(&mut bends[..len])];
                loss.evaluate_at(&scaled[..len], terms)?;
                for (at, row) in rows.enumerate() {
                    let (weight, Leaf { shift, scale, .. }) = (self.weight(row), leaf(row));
                    let curvature = (bends[at] * unit).max(LEAST_CURVATURE);
                    let gradient = shift * curvature + scale * pulls[at] * unit;
                    gradients[at] = if weight > 0.0 { (gradient * weight) as f32 } else { 0.0 };
                    curvatures[at] = (curvature * weight) as f32;
                    counts[0] += usize::from((weight > 0.0) & (scaled[at].abs() > FAR));
                    counts[1] += usize::from(weight > 0.0);
                }
            }
            Ok(counts)
        };
        let outputs = gradients.chunks_mut(TASK).zip(curvatures.chunks_mut(TASK));
        let (tasks, mut far, mut all) = (pieces(0..self.y_pred.len(), TASK).zip(outputs), 0, 0);
        self.runner
            .run(tasks, work, |[outliers, rows]| (far, all) = (far + outliers, all + rows))?;
        Ok(far as f64 / all as f64)
    }
}

fn is_constant(scores: &[f64]) -> bool {
    scores.windows(2).all(|pair| pair[0] == pair[1])
}

fn checksum(values: &[f64]) -> u64 {
    values.iter().fold(0, |sum: u64, value| sum.rotate_left(7).wrapping_add(value.to_bits()))
}
