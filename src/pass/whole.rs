//! Work on a whole lane at once, in steps that are short enough to stop between.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::runner::{Runner, pieces};
use crate::Result;
use crate::data::{Borrowed, Table};

const STEP: usize = 1 << 18;

/// The first lane of `table`, copied only if it has to be.
pub(crate) fn read_whole<'a>(table: &'a dyn Table, runner: Runner<'_>) -> Result<Cow<'a, [f64]>> {
    if let Borrowed::Double(values) = table.borrow(0) {
        return Ok(values.into());
    }
    let mut values = Vec::new();
    values.try_reserve_exact(table.samples())?;
    for part in pieces(0..table.samples(), STEP) {
        runner.check_stop()?;
        values.resize(part.end, 0.0);
        table.read_lane(0, part.clone(), &mut values[part]);
    }
    Ok(values.into())
}

/// An unstable sort, which halves long slices at their medians and then sorts the parts.
pub(crate) fn sort_by<'a, T: Send>(
    items: &'a mut [T],
    compare: impl Fn(&T, &T) -> Ordering + Sync,
    runner: Runner<'_>,
) -> Result<()> {
    if items.len() <= STEP {
        items.sort_unstable_by(compare);
        return Ok(());
    }
    let mut parts = vec![items];
    while parts[0].len() > STEP {
        let halve = |part: &'a mut [T]| {
            let (lower, _, upper) = part.select_nth_unstable_by(part.len() / 2, &compare);
            Ok([lower, upper])
        };
        runner.run(std::mem::take(&mut parts), halve, |halves| parts.extend(halves))?;
    }
    runner.for_each(parts, |part| {
        part.sort_unstable_by(&compare);
        Ok(())
    })
}
