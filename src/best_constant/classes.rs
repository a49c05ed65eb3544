//! The best constant row of logits.

use super::focal::best_log_probabilities;
use super::totals::class_totals;
use crate::Result;
use crate::data::{BLOCK, Table};
use crate::error::require_shape;
use crate::kernel::{RowLoss, Targets, require_classes};
use crate::loss::multiclass::AnySoftmax;
use crate::loss::pointwise::Gamma;
use crate::pass::{Runner, pieces};

/// The most classes that indices alone may imply. A stray huge label then gets an error, and not
/// all of the memory.
const MOST_IMPLIED_CLASSES: usize = 1 << 24;

/// A class of no weight gets −∞, and the other logits sum to 0.
pub(crate) fn best_logits(
    loss: &AnySoftmax,
    targets: Targets<'_>,
    weights: Option<&dyn Table>,
    runner: Runner<'_>,
) -> Result<Vec<f64>> {
    let rows = targets.rows();
    require_shape("weights", &[weights.map_or(rows, Table::samples)], &[rows])?;
    let classes = match (targets, loss.alpha()) {
        (Targets::Probabilities(table), _) => table.samples(),
        (Targets::Indices(_), Some(alpha)) => alpha.len(),
        (Targets::Indices(table), None) => implied_classes(table, runner)?,
    };
    require_classes("y_true", classes)?;
    loss.accept_classes(classes)?;
    let mut masses = class_totals(targets, classes, weights, runner)?;
    // Dividing by the count first keeps a huge α from overflowing.
    for (class, mass) in masses.iter_mut().enumerate() {
        *mass = *mass / (4 * rows) as f64 * loss.alpha().map_or(1.0, |alpha| alpha[class]);
    }
    let mut logits = match loss {
        AnySoftmax::Focal(loss) => best_log_probabilities(loss.gamma, &masses, runner)?,
        AnySoftmax::Generalized(loss) => {
            // pⱼ goes as its mass to the power 1/(1 − q). At q = 1 the heaviest classes take all.
            let mut logs = best_log_probabilities(Gamma::ZERO, &masses, runner)?;
            logs.iter_mut().filter(|log| **log < 0.0).for_each(|log| *log /= 1.0 - loss.q());
            logs
        }
    };
    let finite = || logits.iter().filter(|logit| logit.is_finite());
    let mean = finite().sum::<f64>() / finite().count() as f64;
    logits.iter_mut().for_each(|logit| *logit -= mean);
    Ok(logits)
}

/// What is no index implies nothing: it has weight 0, or else it raises when the classes are
/// summed.
fn implied_classes(indices: &dyn Table, runner: Runner<'_>) -> Result<usize> {
    let (mut buffer, mut largest) = (Vec::new(), 1.0);
    for block in pieces(0..indices.samples(), BLOCK) {
        runner.check_stop()?;
        for &index in indices.fetch(0, block, &mut buffer) {
            if index > largest && index < MOST_IMPLIED_CLASSES as f64 && index.fract() == 0.0 {
                largest = index;
            }
        }
    }
    Ok(largest as usize + 1)
}
