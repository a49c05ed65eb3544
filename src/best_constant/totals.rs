//! The total weight of each class.

use std::ops::Range;

use crate::Result;
use crate::data::{BLOCK, Table, weight_unit};
use crate::error::{ensure_room, try_filled};
use crate::kernel::{Domain, Targets, read_weights, require_weight, tile_rows};
use crate::loss::multiclass::Columns;
use crate::pass::{Runner, pieces};
use crate::simd::Compensated;

/// Truths and weights, each one lane of the same length.
#[derive(Clone, Copy)]
pub(crate) struct Truths<'a> {
    pub(crate) values: &'a dyn Table,
    pub(crate) weights: Option<&'a dyn Table>,
    pub(crate) runner: Runner<'a>,
}

/// Hands `visit` the samples, `step` at a time, with their weights. These are checked, and scaled
/// so that no sum of them overflows.
pub(super) fn for_each_block(
    samples: usize,
    step: usize,
    weights: Option<&dyn Table>,
    runner: Runner<'_>,
    mut visit: impl FnMut(Range<usize>, &[f64]) -> Result<()>,
) -> Result<()> {
    let (mut buffer, mut largest) = (Vec::new(), 0.0f64);
    for block in pieces(0..samples, BLOCK) {
        runner.check_stop()?;
        let block = read_weights(weights, block, &mut buffer)?;
        largest = largest.max(block.map_or(1.0, |(_, largest)| largest));
    }
    require_weight(samples, largest)?;
    let (unit, mut scaled) = (weight_unit(largest), vec![1.0; step]);
    for block in pieces(0..samples, step) {
        runner.check_stop()?;
        let scaled = &mut scaled[..block.len()];
        if let Some(weights) = weights {
            weights.read_lane(0, block.clone(), scaled);
            scaled.iter_mut().for_each(|weight| *weight *= unit);
        }
        visit(block, scaled)?;
    }
    Ok(())
}

/// The weights of the negative and the positive class, up to a common factor.
pub(super) fn label_totals(truths: Truths<'_>, domain: Domain) -> Result<[f64; 2]> {
    let Truths { values, weights, runner } = truths;
    let (domain, mut buffer) = (domain.settle(values, weights, runner)?, Vec::new());
    let mut totals = [Compensated::<f64>::default(); 2];
    for_each_block(values.samples(), BLOCK, weights, runner, |block, weights| {
        let labels = values.fetch(0, block.clone(), &mut buffer);
        let checked = domain.check_weighted("y_true", labels, Some(weights));
        checked.map_err(|error| error.at_offset(block.start))?;
        for (label, &weight) in labels.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0) {
            let share = label.clamp(0.0, 1.0);
            totals[0].push(weight * (1.0 - share));
            totals[1].push(weight * share);
        }
        Ok(())
    })?;
    Ok(totals.map(Compensated::value))
}

/// The weight of each class, up to a common factor. A NaN among the targets makes one of them NaN.
pub(super) fn class_totals(
    targets: Targets<'_>,
    classes: usize,
    weights: Option<&dyn Table>,
    runner: Runner<'_>,
) -> Result<Vec<f64>> {
    let has_indices = matches!(targets, Targets::Indices(_));
    let columns = if has_indices { 1 } else { classes };
    let mut tile = Columns::new(tile_rows(columns), columns)?;
    let mut totals = try_filled(Compensated::<f64>::default(), classes)?;
    for_each_block(targets.rows(), tile.stride, weights, runner, |rows, weights| {
        targets.read(rows, Some(weights), classes, &mut tile)?;
        for (class, column) in tile.iter().enumerate() {
            for (&entry, &weight) in column.iter().zip(weights).filter(|&(_, &w)| w > 0.0) {
                match has_indices && !entry.is_nan() {
                    true => totals[entry as usize].push(weight),
                    false => totals[class].push(weight * entry),
                }
            }
        }
        Ok(())
    })?;
    ensure_room(classes)?;
    Ok(totals.into_iter().map(Compensated::value).collect())
}

/// log(`positive`/`negative`), also where the quotient is out of range.
pub(super) fn log_odds([negative, positive]: [f64; 2]) -> f64 {
    match positive / negative {
        odds if odds.is_normal() => odds.ln(),
        _ => positive.ln() - negative.ln(),
    }
}
