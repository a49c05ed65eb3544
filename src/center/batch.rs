//! Feeds many short lanes to the tiles, and fits on its own each that those cannot settle.

use std::ops::Range;

use crate::Result;
use crate::center::fits::{Fit, Fits};
use crate::center::lane::{Known, fit_raw};
use crate::center::solver::Plan;
use crate::center::tile::{Unsettled, fit_tiles};
use crate::data::{Batch, Buffer};
use crate::kernel::Precision;
use crate::pass::{WeightKind, pieces};
use crate::select::{MAX_DEPTH, Workspace};

/// Lanes that can be laid side by side.
pub(crate) trait ShortLanes {
    fn is_weighted(&self) -> bool;
    /// The rows that these `lanes` take.
    fn depth(&self, lanes: Range<usize>) -> usize;
    /// Fills every row of a `batch` that has room for them, with NaN past the end of a short lane.
    fn fill<T: Precision>(&self, lanes: Range<usize>, batch: &mut Batch<T>);
    /// Hints that these `lanes` come soon. They may lie past the end.
    fn prefetch(&self, _lanes: Range<usize>) {}

    /// Writes a result for each of these `lanes`. The `scales` count from the first of them.
    fn fit_in_batches(
        &self,
        plan: &Plan,
        lanes: Range<usize>,
        scales: Scales,
        out: Fits,
    ) -> Result<()> {
        match plan.suits_single() && !self.is_weighted() {
            true => feed::<f32>(plan, (self, lanes), scales, out),
            false => feed::<f64>(plan, (self, lanes), scales, out),
        }
    }
}

/// A fixed scale for each lane, if they have any.
pub(crate) type Scales<'a> = Option<&'a [f64]>;

fn feed<T: Precision>(
    plan: &Plan<'_>,
    (source, lanes): (&(impl ShortLanes + ?Sized), Range<usize>),
    scales: Scales<'_>,
    mut out: Fits<'_>,
) -> Result<()> {
    let (mut batch, mut copy, mut room) = <(Batch<T>, Buffer, Workspace)>::default();
    // A count makes a tie of one sample, which a tile has no rows to spread.
    let has_counts = plan.tie_weights(scales.is_some()) == Some(WeightKind::Counts);
    let suits_tiles = plan.settings.rule.is_mad() && !(has_counts && source.is_weighted());
    for part in pieces(lanes.clone(), Batch::<T>::lanes_at(source.depth(lanes.clone()))) {
        plan.runner.check_stop()?;
        let scales = scales.map(|scales| &scales[part.start - lanes.start..][..part.len()]);
        batch.resize((part.len(), source.depth(part.clone())), source.is_weighted(), scales)?;
        source.fill(part.clone(), &mut batch);
        let ahead = &|own: Range<usize>| source.prefetch(part.end + own.start..part.end + own.end);
        let mut out = out.split_off(part.len());
        let unsettled = match suits_tiles && batch.depth <= MAX_DEPTH {
            true => fit_tiles(plan, &batch, ahead, &mut out)?,
            false => (0..part.len()).map(|lane| Unsettled { lane, ..<_>::default() }).collect(),
        };
        for Unsettled { lane, spread, found } in unsettled {
            batch.copy_lane(lane, &mut copy);
            let known = Known { spread, ..Known::at(scales.map(|scales| scales[lane])) };
            let fit = fit_raw(plan, &mut room, copy.samples(), known)?;
            out.set(lane, found.map_or(fit, |[center, scale]| Fit { center, scale, ..fit }));
        }
    }
    Ok(())
}
