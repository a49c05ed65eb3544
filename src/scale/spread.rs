//! A lane's median and MAD, in as few passes as its values allow.

use super::ties::{GRID_TOLERANCE, Middle, Spread, Ties, shows_grid};
use crate::pass::{LaneResult, Runner, WeightKind};
use crate::select::{Bins, Census, Key, Lane, Nearest, Neighbors, Runs, Sorted, gallop};

/// The most of a long lane that is gathered to be sorted.
const MOST_GATHERED: f64 = 0.02;

/// The search for one lane's spread.
pub(crate) struct Survey<'a> {
    ties: Ties,
    kind: WeightKind,
    runner: Runner<'a>,
    sample: Vec<f64>,
}

/// Ties are spread if there is a `kind` of weights to count them by.
pub(crate) fn survey<'a>(
    lane: &impl Lane,
    kind: Option<WeightKind>,
    runner: Runner<'a>,
) -> Survey<'a> {
    let ties = kind.map_or(Ties::Keep, |_| Ties::Spread);
    Survey { ties, kind: kind.unwrap_or_default(), runner, sample: lane.sorted_sample() }
}

impl Survey<'_> {
    /// The whole lane as runs, if it has few distinct values. The share of a sample's values that
    /// occur once is about that of the lane which the sample has not seen (Good, 1953).
    pub(crate) fn few_runs(&self, lane: &mut impl Lane) -> LaneResult<Option<Runs>> {
        let singles = self.sample.chunk_by(f64::eq).filter(|run| run.len() == 1).count();
        // Runs take little room in a short lane, and where whole numbers have a narrow range.
        let range = self.sample.last().zip(self.sample.first()).map_or(0.0, |(x, y)| x - y);
        let has_room = lane.len() < 1 << 16
            || 256.0 * range < lane.len() as f64 && self.sample.iter().all(|x| x.fract() == 0.0);
        let most = self.sample.len() * if has_room { 4 } else { 1 };
        let is_few = singles * singles < most && self.sample.len() < lane.len();
        is_few.then(|| lane.runs(Census::ALL, self.kind, self.runner)).transpose()
    }

    pub(crate) fn of_complete(&self, runs: &Runs) -> Spread {
        Middle::new(runs, if runs.has_ties() { self.ties } else { Ties::Keep }, runs.len() / 4)
            .spread(true)
    }

    pub(crate) fn spread(&self, lane: &mut impl Lane) -> LaneResult<Spread> {
        let sample = &self.sample[..];
        let has_ties = sample.windows(2).any(|pair| pair[0] == pair[1]);
        if sample.len() == lane.len() {
            return Ok(match lane.unweighted_count() {
                Some(_) if lane.drawn().is_none() => {
                    let ties = if has_ties { self.ties } else { Ties::Keep };
                    Middle::new(sample, ties, sample.len() / 4).spread(true)
                }
                _ => self.of_complete(&lane.runs(Census::ALL, self.kind, self.runner)?),
            });
        }
        match self.by_histogram(lane, has_ties)? {
            Some(spread) => Ok(spread),
            None => self.by_selection(lane),
        }
    }

    /// One pass fills bins around the sample's middle half, and another gathers the few that
    /// matter.
    fn by_histogram(&self, lane: &mut impl Lane, has_ties: bool) -> LaneResult<Option<Spread>> {
        let (sample, size) = (&self.sample[..], self.sample.len());
        let rough = (size > 0).then(|| Middle::new(sample, Ties::Keep, size / 4).spread(false));
        let margin = 1.3 + 9.0 / (size as f64).sqrt();
        let Some(bins) = rough
            .and_then(|rough| Bins::around(rough.median, margin * rough.deviation, lane.len()))
        else {
            return Ok(None);
        };
        let histogram = lane.run(&bins)?;
        let most = MOST_GATHERED.max(8192.0 / lane.len() as f64);
        for guard in [1, 3, 12].into_iter().skip((has_ties && self.ties != Ties::Keep).into()) {
            let (ranges, share) = bins.ranges(&histogram, guard);
            // Tied samples take little room, however many they are.
            if share > most && share * self.distinct_share(ranges) > most {
                break;
            }
            if let Some(spread) = self.within(lane, ranges, self.ties)? {
                return Ok(Some(spread));
            }
        }
        Ok(None)
    }

    /// About how many of the samples in these ranges have a value of their own, as a share.
    fn distinct_share(&self, ranges: [[f64; 2]; 3]) -> f64 {
        let is_inside = |x: f64| ranges.iter().any(|&[low, high]| low <= x && x < high);
        let runs = self.sample.chunk_by(f64::eq).filter(|run| is_inside(run[0]));
        let (singles, all) = runs
            .fold((0, 0), |sums, run| (sums.0 + usize::from(run.len() == 1), sums.1 + run.len()));
        (singles + 1) as f64 / (all + 1) as f64
    }

    /// For any lane: selects the plain median and MAD, and then looks at the ties around them.
    fn by_selection(&self, lane: &mut impl Lane) -> LaneResult<Spread> {
        let median = lane.quantile(Key::Value, 0.5)?.midpoint();
        if !median.is_finite() {
            return Ok(Spread::plain(median, f64::NAN));
        }
        let deviation = lane.quantile(Key::Distance(median), 0.5)?.midpoint();
        if self.ties == Ties::Keep
            || deviation.is_infinite()
            || deviation == 0.0 && !self.is_on_grid(lane, median)?
        {
            return Ok(Spread::plain(median, deviation));
        }
        let (mut values, mut reach) = (self.sample.clone(), 2);
        values.dedup();
        loop {
            let ranges = [median - deviation, median, median + deviation].map(|point| {
                let next = values.partition_point(|&value| value < point);
                let low = next.checked_sub(reach).map_or(f64::NEG_INFINITY, |at| values[at]);
                [low, values.get(next + reach).map_or(f64::INFINITY, |value| value.next_up())]
            });
            if let Some(spread) = self.within(lane, ranges, Ties::SpreadAll)? {
                return Ok(spread);
            }
            reach *= 4;
        }
    }

    fn is_on_grid(&self, lane: &mut impl Lane, value: f64) -> LaneResult<bool> {
        let Nearest(neighbors) = lane.run(&Neighbors { key: Key::Value, pivot: value })?;
        let step =
            neighbors.iter().flatten().map(|next| (next - value).abs()).fold(f64::NAN, f64::min);
        if !step.is_finite() {
            return Ok(false);
        }
        let ranges = [[-2.0, -2.0], [-1.0, 1.0], [2.0, 2.0]].map(|[low, high]| {
            let slack = 3.0 * GRID_TOLERANCE;
            [(value + (low - slack) * step).next_down(), (value + (high + slack) * step).next_up()]
        });
        let runs = lane.runs(Census::of(ranges), self.kind, self.runner)?;
        let index = gallop(0..runs.len(), 0, |at| runs.value(at) < value);
        Ok(shows_grid(&runs, runs.run(index)))
    }

    /// The spread, if the samples in these `ranges` settle it.
    fn within(
        &self,
        lane: &mut impl Lane,
        ranges: [[f64; 2]; 3],
        ties: Ties,
    ) -> LaneResult<Option<Spread>> {
        let runs = lane.runs(Census::of(ranges), self.kind, self.runner)?;
        let ties = if runs.has_ties() { ties } else { Ties::Keep };
        let middle = Middle::new(&runs, ties, runs.first_known());
        let is_known = |offset: f64| {
            let mut known = runs
                .known_ranges(ties != Ties::Keep)
                .map(|ends| ends.map(|end| middle.offset_of(end)));
            known.any(|[low, high]| low <= offset && offset <= high)
        };
        let is_settled = runs.is_complete()
            || middle.defining_offsets().into_iter().all(is_known)
                && !(ties == Ties::Spread && middle.has_majority());
        Ok(is_settled.then(|| middle.spread(true)))
    }
}

/// The weight of the finite samples below a finite `value`, at it, and above it. Then that of the
/// infinite ones, on each side.
pub(crate) fn weights_around(lane: &mut impl Lane, value: f64) -> LaneResult<([f64; 3], [f64; 2])> {
    let edges = [[f64::MIN; 2], [value, value.next_up()], [f64::INFINITY; 2]];
    let [lowest, below, at, finite, total] = lane.run(&Census::of(edges))?.weights();
    Ok((
        [below - lowest, at, finite - below - at].map(|weight| weight.value()),
        [lowest, total - finite].map(|weight| weight.value()),
    ))
}
