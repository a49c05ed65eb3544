//! One lane that runs passes and finds its quantiles, wherever its samples are.

use super::census::Census;
use super::floyd_rivest::long_quantile;
use super::quickselect::Selector;
use super::rank::{Key, QuantileInterval};
use super::runs::Runs;
use super::sorted::{Sorted, ascending};
use super::window::SortedWindow;
use crate::Result;
use crate::data::{Buffer, Samples, Tally, largest_weight, weight_unit};
use crate::pass::{
    LaneResult, NanPolicy, Pass, Passes, Runner, Source, WeightKind, has_no_nan, jitter,
};
use crate::simd::Real;

/// The longest lane that is solved in cache, on one thread.
pub(crate) const MAX_RESIDENT: usize = 1 << 16;

/// The longest lane that is as fast to sort as to select from.
const MAX_SORTED: usize = 160;

pub(crate) trait Lane: Passes {
    /// The length, which may count samples that passes leave out.
    fn len(&self) -> usize;

    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<QuantileInterval>;

    /// Some of the values, from all over the lane, in ascending order. A short lane gives all.
    fn sorted_sample(&self) -> Vec<f64>;

    /// The factor that the weights in a pass have been multiplied by.
    fn weight_unit(&self) -> f64;

    /// How many samples a pass has seen, if they are known to have no weights.
    fn unweighted_count(&self) -> Option<usize>;

    /// A fair sample with its weights, if the lane is long enough to be worth one.
    fn drawn(&self) -> Option<Samples<'_>> {
        None
    }

    /// Whether passes may get the samples as `f32`.
    fn is_single(&self) -> bool;

    /// Whether the weights count equal samples, whatever the caller's own weights mean.
    fn is_counted(&self) -> bool {
        false
    }

    fn runs(&mut self, census: Census, kind: WeightKind, runner: Runner<'_>) -> LaneResult<Runs> {
        let tallies = self.run(&census)?;
        Ok(Runs::new(census, tallies, (kind, self.weight_unit()), runner)?)
    }
}

fn sorted_sample<T: Real>(values: &[T], size: usize) -> Vec<f64> {
    let stride = values.len() / size.min(values.len()).max(1);
    let strata = values.chunks_exact(stride.max(1)).enumerate();
    let mut sample: Vec<_> =
        strata.map(|(at, stratum)| stratum[(jitter(at) * stride as f64) as usize].into()).collect();
    sample.sort_unstable_by(ascending);
    sample
}

/// Clean samples in cache. They are not empty.
pub(crate) struct Resident<'a> {
    runner: Runner<'a>,
    held: Held<'a>,
    selector: &'a mut Selector,
    weight_unit: f64,
    order: Option<&'a SortedWindow>,
    is_counted: bool,
}

enum Held<'a> {
    Double(Samples<'a>),
    /// With room to widen them, which is empty until a pass needs that.
    Single(&'a [f32], &'a mut Vec<f64>),
}

impl Held<'_> {
    fn widened(&mut self) -> Samples<'_> {
        match self {
            Self::Double(samples) => *samples,
            Self::Single(values, wide) => {
                if wide.is_empty() {
                    wide.extend(values.iter().map(|&x| f64::from(x)));
                }
                Samples::unweighted(wide)
            }
        }
    }
}

impl<'a> Resident<'a> {
    /// Any weights must be of a moderate size.
    pub(crate) fn new(
        samples: Samples<'a>,
        selector: &'a mut Selector,
        runner: Runner<'a>,
    ) -> Self {
        let held = Held::Double(samples);
        Self { runner, held, selector, weight_unit: 1.0, order: None, is_counted: false }
    }

    /// With weights that count equal samples.
    pub(crate) fn counted(self) -> Self {
        Self { is_counted: true, ..self }
    }

    /// With the same samples in `order`, so that a quantile takes no search.
    pub(crate) fn in_order(self, order: &'a SortedWindow) -> Self {
        Self { order: Some(order), ..self }
    }
}

impl Passes for Resident<'_> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        self.runner.check_stop()?;
        if let Held::Single(values, _) = self.held
            && let Some(summary) = Samples::unweighted(values).run_single(pass)
        {
            return Ok(summary);
        }
        Ok(self.held.widened().run(pass)?)
    }
}

impl Lane for Resident<'_> {
    fn len(&self) -> usize {
        match self.held {
            Held::Double(samples) => samples.len(),
            Held::Single(values, _) => values.len(),
        }
    }

    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<QuantileInterval> {
        Ok(match (self.order, key) {
            (Some(order), Key::Value) => order.quantile(q),
            _ => self.selector.quantile(self.held.widened(), key, q),
        })
    }

    fn sorted_sample(&self) -> Vec<f64> {
        let size = if self.len() <= MAX_SORTED { MAX_SORTED } else { self.len().isqrt() / 2 + 8 };
        match self.held {
            Held::Double(samples) => sorted_sample(samples.values, size),
            Held::Single(values, _) => sorted_sample(values, size),
        }
    }

    fn weight_unit(&self) -> f64 {
        self.weight_unit
    }

    fn unweighted_count(&self) -> Option<usize> {
        (!matches!(self.held, Held::Double(Samples { weights: Some(_), .. }))).then(|| self.len())
    }

    fn is_single(&self) -> bool {
        matches!(self.held, Held::Single(..))
    }

    fn is_counted(&self) -> bool {
        self.is_counted
    }
}

/// The memory that one resident lane after another reuses.
#[derive(Default)]
pub(crate) struct Workspace {
    clean: Buffer,
    selector: Selector,
}

impl Workspace {
    /// A lane without its NaN and zero weights, which may leave it empty.
    pub(crate) fn load<'a>(
        &'a mut self,
        raw: Samples<'a>,
        runner: Runner<'a>,
    ) -> Result<(Tally, Resident<'a>)> {
        if raw.weights.is_none() && has_no_nan(raw.values) {
            let tally = Tally { numbers: raw.len(), nans: 0 };
            return Ok((tally, Resident::new(raw, &mut self.selector, runner)));
        }
        let weight_unit = raw.weights.map(largest_weight).transpose()?.map_or(1.0, weight_unit);
        let tally = self.clean.fill(raw, weight_unit);
        let lane = Resident::new(self.clean.samples(), &mut self.selector, runner);
        Ok((tally, Resident { weight_unit, ..lane }))
    }

    /// As [`Self::load`]. Without NaN, the lane stays in its own width.
    pub(crate) fn load_single<'a>(
        &'a mut self,
        values: &'a [f32],
        runner: Runner<'a>,
    ) -> (Tally, Resident<'a>) {
        let wide = &mut self.clean.values;
        wide.clear();
        let (numbers, held) = if has_no_nan(values) {
            (values.len(), Held::Single(values, wide))
        } else {
            wide.extend(values.iter().filter(|x| !x.is_nan()).map(|&x| f64::from(x)));
            (wide.len(), Held::Double(Samples::unweighted(wide)))
        };
        let lane = Resident::new(Samples::unweighted(&[]), &mut self.selector, runner);
        (Tally { numbers, nans: values.len() - numbers }, Resident { held, ..lane })
    }
}

/// A long lane. Each pass applies the NaN policy, so that no pass is spent on that alone.
pub(crate) struct LongLane<'a, S> {
    nan_policy: NanPolicy,
    source: &'a mut S,
    drawn: Buffer,
    /// As of the last pass.
    pub(crate) tally: Tally,
}

impl<'a, S: Source> LongLane<'a, S> {
    pub(crate) fn new(source: &'a mut S, nan_policy: NanPolicy) -> LaneResult<Self> {
        // A larger sample narrows a quantile's bracket. The two cost the same at about this size.
        let size = ((source.len() as f64).cbrt().powi(2) as usize / 2).clamp(1 << 11, 1 << 20);
        Ok(Self { nan_policy, drawn: source.draw(size)?, source, tally: Tally::default() })
    }
}

impl<S: Source> Passes for LongLane<'_, S> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        let (tally, summary) = self.source.run(pass)?;
        self.tally = tally;
        self.nan_policy.admit(tally).map(|()| summary)
    }

    fn is_remote(&self) -> bool {
        self.source.is_remote()
    }
}

impl<S: Source> Lane for LongLane<'_, S> {
    fn len(&self) -> usize {
        self.source.len()
    }

    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<QuantileInterval> {
        let (len, drawn) = (self.source.len(), std::mem::take(&mut self.drawn));
        let found = long_quantile(self, len, drawn.samples(), key, q);
        self.drawn = drawn;
        found
    }

    fn sorted_sample(&self) -> Vec<f64> {
        sorted_sample(&self.drawn.values, self.len().isqrt() / 2)
    }

    fn weight_unit(&self) -> f64 {
        self.source.weight_unit()
    }

    fn unweighted_count(&self) -> Option<usize> {
        self.drawn()?.weights.is_none().then_some(self.tally.numbers)
    }

    fn drawn(&self) -> Option<Samples<'_>> {
        Some(self.drawn.samples()).filter(|drawn| drawn.len() > 0)
    }

    fn is_single(&self) -> bool {
        self.source.is_single()
    }
}
