//! The shift and the scale of each leaf's residuals.

use super::leaves::Leaves;
use crate::Result;
use crate::error::try_filled;
use crate::pass::Runner;

/// A leaf needs this many rows beyond those that may be gathered outliers, to tell its scale.
const ENOUGH: usize = 12;
/// Smaller leaves share the median of their rows if they have this many, and else that of all rows.
const LEAST_POOL: usize = 100;
/// Scales are this many median distances. Less slows learning, and more lets outliers pull.
const WIDTH: f64 = 1.2;
/// A leaf keeps this share of the mean scale, or the next tree would overlook a segment within it.
const LEAST_SHARE: f64 = 0.02;

/// A residual, or its distance from a shift. Both boosters keep labels and weights as `f32`.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) value: f32,
    pub(super) weight: f32,
}

impl Row {
    pub(super) fn counts(&self) -> bool {
        self.weight > 0.0 && !self.value.is_nan()
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Leaf {
    rows: usize,
    pub(super) shift: f64,
    pub(super) scale: f64,
}

/// A tree seeks out rows that are alike, so a leaf may hold nearly `gathered` outliers and nothing
/// else. Each quantile is taken so far toward 0 that they cannot decide it.
pub(super) fn measure_leaves(
    leaves: &Leaves,
    rows: impl Iterator<Item = Row>,
    gathered: usize,
    runner: Runner<'_>,
) -> Result<Vec<Leaf>> {
    let mut sizes = try_filled(0, leaves.count)?;
    leaves.of_row.iter().for_each(|&leaf| sizes[leaf as usize] += 1);
    let mut by_leaf = try_filled(Vec::new(), leaves.count)?;
    by_leaf.iter_mut().zip(sizes).try_for_each(|(rows, size)| rows.try_reserve_exact(size))?;
    for (row, &leaf) in rows.zip(&leaves.of_row).filter(|(row, _)| row.counts()) {
        by_leaf[leaf as usize].push(row);
    }
    let mut found = Vec::new();
    runner.run(&mut by_leaf, |rows| Ok(measure(rows, gathered)), |leaf| found.push(leaf))?;

    let is_small = |rows: usize| rows < gathered + ENOUGH;
    let in_small: usize = found.iter().map(|leaf| leaf.rows).filter(|&rows| is_small(rows)).sum();
    if in_small > 0 {
        by_leaf.retain(|rows| in_small < LEAST_POOL || is_small(rows.len()));
        let pooled = quantile(&mut by_leaf.concat(), 0.5);
        for leaf in found.iter_mut().filter(|leaf| is_small(leaf.rows)) {
            leaf.scale = leaf.scale.max(pooled);
        }
    }
    let total: usize = found.iter().map(|leaf| leaf.rows).sum();
    let mean = found.iter().map(|leaf| leaf.scale * leaf.rows as f64).sum::<f64>() / total as f64;
    for leaf in &mut found {
        let least = if is_small(leaf.rows) { mean } else { LEAST_SHARE * mean };
        leaf.scale = WIDTH * leaf.scale.max(least);
    }
    Ok(found)
}

/// Turns a leaf's residuals into their distances from its shift. That is the point nearest to 0
/// between their quartiles, so it is 0 once the leaf is fitted, and the loss has the last word.
fn measure(rows: &mut [Row], gathered: usize) -> Leaf {
    let mut leaf = Leaf { rows: rows.len(), ..Leaf::default() };
    let spare = rows.len().checked_sub(gathered);
    // The share of the rows below the one that is 1/`parts` of the way through the spare ones.
    let share = |parts| spare.map(|spare| ((spare / parts) as f64 + 0.5) / leaf.rows as f64);
    if let Some(quartile) = share(4) {
        let positive = weight_of(rows, |row| row.value > 0.0) / weight_of(rows, |_| true);
        if positive >= 1.0 - quartile {
            leaf.shift = quantile(rows, quartile).max(0.0);
        } else if positive <= quartile {
            leaf.shift = quantile(rows, 1.0 - quartile).min(0.0);
        }
    }
    rows.iter_mut().for_each(|row| row.value = (row.value - leaf.shift as f32).abs());
    leaf.scale = share(2).map_or(0.0, |median| quantile(rows, median));
    leaf
}

fn weight_of(rows: &[Row], counts: impl Fn(&Row) -> bool) -> f64 {
    // Several sums at once, since each addition would wait for the one before.
    let (mut sums, (whole, rest)) = ([0.0; 4], rows.as_chunks::<4>());
    let mut add = |rows: &[Row]| {
        for (sum, row) in sums.iter_mut().zip(rows) {
            *sum += f64::from(row.weight) * f64::from(u8::from(counts(row)));
        }
    };
    whole.iter().for_each(|rows| add(rows));
    add(rest);
    sums.iter().sum()
}

/// The value that has this share of the weight below it. There is at least one row.
pub(super) fn quantile(mut rows: &mut [Row], share: f64) -> f64 {
    // With equal weights the first guess is right.
    let mut guess = (share * rows.len() as f64) as usize;
    let mut wanted = share * weight_of(rows, |_| true);
    loop {
        let (lower, pivot, upper) =
            rows.select_nth_unstable_by(guess, |a, b| a.value.total_cmp(&b.value));
        let below = weight_of(lower, |_| true);
        let through = below + f64::from(pivot.weight);
        if wanted < below {
            rows = lower;
        } else if wanted >= through && !upper.is_empty() {
            (rows, wanted) = (upper, wanted - through);
        } else {
            return f64::from(pivot.value.clamp(f32::MIN, f32::MAX));
        }
        guess = rows.len() / 2;
    }
}
