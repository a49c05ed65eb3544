//! A loss over whole arrays: its terms for each sample, and its weighted mean.

use std::ops::Range;

use super::block::{Block, BlockLoss, Outputs};
use super::domain::Domain;
use super::precision::Precision;
use crate::data::{BLOCK, Borrowed, Table, largest_weight, weight_unit};
use crate::pass::{Runner, pieces};
use crate::simd::{Compensated, Mask, Real, Vector, dispatch};
use crate::{Error, Result};

/// Samples per parallel task.
const TASK: usize = 16 * BLOCK;

/// Truths, predictions and weights, each one lane of the same length.
#[derive(Clone, Copy)]
pub(crate) struct Pairs<'a> {
    pub(crate) loss: &'a dyn BlockLoss,
    pub(crate) y_true: &'a dyn Table,
    pub(crate) y_pred: &'a dyn Table,
    pub(crate) weights: Option<&'a dyn Table>,
    pub(crate) runner: Runner<'a>,
}

/// Reads one operand block by block, as `T`.
struct Reader<'a, T> {
    table: &'a dyn Table,
    in_place: Option<&'a [T]>,
    wide: Vec<f64>,
    converted: Vec<T>,
}

impl<'a, T: Precision> Reader<'a, T> {
    fn new(table: &'a dyn Table) -> Self {
        Self { table, in_place: T::slice(table.borrow(0)), wide: Vec::new(), converted: Vec::new() }
    }

    fn read(&mut self, samples: Range<usize>) -> &[T] {
        if let Some(values) = self.in_place {
            return &values[samples];
        }
        let wide = self.table.fetch(0, samples, &mut self.wide);
        if let Some(values) = T::slice(Borrowed::Double(wide)) {
            return values;
        }
        self.converted.clear();
        self.converted.extend(wide.iter().map(|&value| T::from_f64(value)));
        &self.converted
    }
}

/// One task's readers.
struct Inputs<'a, T> {
    loss: &'a dyn BlockLoss,
    domains: [Domain; 2],
    y_true: Reader<'a, T>,
    y_pred: Reader<'a, T>,
    weights: Option<Reader<'a, f64>>,
}

impl<T: Precision> Inputs<'_, T> {
    /// Writes the unweighted terms of one block. Returns its checked weights and the largest of
    /// them.
    fn evaluate(
        &mut self,
        samples: Range<usize>,
        outputs: Outputs<'_, T>,
    ) -> Result<Option<(&[f64], f64)>> {
        let weights = self.weights.as_mut().map(|reader| reader.read(samples.clone()));
        let (y_true, y_pred) =
            (self.y_true.read(samples.clone()), self.y_pred.read(samples.clone()));
        let outputs = outputs.map(|output| output.map(|output| &mut output[..samples.len()]));
        self.domains[0]
            .check_weighted("y_true", y_true, weights)
            .and_then(|()| self.domains[1].check_weighted("y_pred", y_pred, weights))
            .and_then(|()| T::evaluate(self.loss, Block { y_true, y_pred, outputs }))
            .and_then(|()| weights.map(largest_weight).transpose())
            .map(|largest| weights.zip(largest))
            .map_err(|error| error.at_offset(samples.start))
    }
}

impl<'a> Pairs<'a> {
    fn domains(&self) -> Result<[Domain; 2]> {
        let [y_true, y_pred] = self.loss.domains();
        Ok([y_true.settle(self.y_true, self.weights, self.runner)?, y_pred])
    }

    fn inputs<T: Precision>(&self, domains: [Domain; 2]) -> Inputs<'a, T> {
        Inputs {
            loss: self.loss,
            domains,
            y_true: Reader::new(self.y_true),
            y_pred: Reader::new(self.y_pred),
            weights: self.weights.map(Reader::new),
        }
    }

    /// Writes each sample's terms, times its weight. A zero weight gives 0, whatever the sample.
    pub(crate) fn write<T: Precision>(&self, outputs: Outputs<'_, T>) -> Result<()> {
        let mut chunks = outputs.map(|output| output.map(|output| output.chunks_mut(TASK)));
        let tasks = pieces(0..self.y_pred.samples(), TASK)
            .map(|samples| (samples, chunks.each_mut().map(|chunks| chunks.as_mut()?.next())));
        let domains = self.domains()?;
        self.runner.for_each(tasks, |(samples, outputs)| match T::is_native(self.loss) {
            true if self.weights.is_none() => {
                Self::write_directly(self.inputs(domains), samples, outputs)
            }
            true => Self::write_buffered::<T, T>(self.inputs(domains), samples, outputs),
            false => Self::write_buffered::<f64, T>(self.inputs(domains), samples, outputs),
        })
    }

    fn write_directly<T: Precision>(
        mut inputs: Inputs<'_, T>,
        task: Range<usize>,
        mut outputs: Outputs<'_, T>,
    ) -> Result<()> {
        for samples in pieces(task.clone(), BLOCK) {
            let start = samples.start - task.start;
            let outputs = outputs.each_mut().map(|output| Some(&mut output.as_mut()?[start..]));
            inputs.evaluate(samples, outputs)?;
        }
        Ok(())
    }

    /// Computes in `C`, then applies the weights and rounds to `T`.
    fn write_buffered<C: Precision, T: Real>(
        mut inputs: Inputs<'_, C>,
        task: Range<usize>,
        mut outputs: Outputs<'_, T>,
    ) -> Result<()> {
        let len = BLOCK.min(task.len());
        let mut buffers =
            outputs.each_ref().map(|output| output.as_ref().map(|_| vec![C::default(); len]));
        for samples in pieces(task.clone(), BLOCK) {
            let weights =
                inputs.evaluate(samples.clone(), buffers.each_mut().map(Option::as_deref_mut))?;
            for (output, terms) in outputs.iter_mut().flatten().zip(buffers.iter().flatten()) {
                store_weighted(terms, weights, 1.0, &mut output[samples.start - task.start..]);
            }
        }
        Ok(())
    }

    /// Σwℓ/Σw, for data of type `T`.
    pub(crate) fn mean<T: Precision>(&self) -> Result<f64> {
        self.mean_with_gradient::<T>(None, 0.0)
    }

    /// As [`Self::mean`]. The same pass writes each sample's slope, times its weight and `factor`.
    pub(crate) fn mean_with_gradient<T: Precision>(
        &self,
        gradient: Option<&mut [T]>,
        factor: f64,
    ) -> Result<f64> {
        let (mut mean, domains) = (WeightedMean::default(), self.domains()?);
        let mut chunks = gradient.into_iter().flat_map(|gradient| gradient.chunks_mut(TASK));
        self.runner.run(
            pieces(0..self.y_pred.samples(), TASK).map(|task| (task, chunks.next())),
            |(task, gradient)| match T::is_native(self.loss) {
                true => Self::task_mean::<T, T>(self.inputs(domains), task, gradient, factor),
                false => Self::task_mean::<f64, T>(self.inputs(domains), task, gradient, factor),
            },
            |part| mean.merge(part),
        )?;
        mean.value(self.y_pred.samples())
    }

    fn task_mean<C: Precision, T: Real>(
        mut inputs: Inputs<'_, C>,
        task: Range<usize>,
        mut gradient: Option<&mut [T]>,
        factor: f64,
    ) -> Result<WeightedMean> {
        let mut values = vec![C::default(); BLOCK.min(task.len())];
        let mut slopes = gradient.is_some().then(|| values.clone());
        let mut mean = WeightedMean::default();
        for samples in pieces(task.clone(), BLOCK) {
            let (values, start) = (&mut values[..samples.len()], samples.start - task.start);
            let weights = inputs.evaluate(samples, [Some(values), slopes.as_deref_mut(), None])?;
            mean.merge(WeightedMean::of(values, weights));
            if let (Some(gradient), Some(slopes)) = (&mut gradient, &slopes) {
                store_weighted(slopes, weights, factor, &mut gradient[start..]);
            }
        }
        Ok(mean)
    }
}

/// Rounds each term, times its weight and `factor`, into `out`.
fn store_weighted<C: Real, T: Real>(
    terms: &[C],
    weights: Option<(&[f64], f64)>,
    factor: f64,
    out: &mut [T],
) {
    // The compiler vectorizes these loops by itself, once it may use the wide instructions.
    dispatch!(f64, _zero => match weights {
        None => {
            for (slot, &term) in out.iter_mut().zip(terms) {
                *slot = T::from_f64(term.into() * factor);
            }
        }
        Some((weights, _)) => {
            for ((slot, &term), &weight) in out.iter_mut().zip(terms).zip(weights) {
                *slot = T::from_f64(times_weight(term.into(), weight * factor));
            }
        }
    })
}

/// A mean in the making. It holds the mean so far and not a sum, which could overflow.
#[derive(Clone, Copy, Default)]
pub(crate) struct WeightedMean {
    mean: Compensated,
    /// The total weight, in multiples of `1/unit`.
    weight: f64,
    unit: f64,
}

impl WeightedMean {
    /// The mean of at most a block of values, under checked weights and the largest of them.
    pub(crate) fn of<T: Real>(values: &[T], weights: Option<(&[f64], f64)>) -> Self {
        let Some((weights, largest)) = weights else {
            let weight = values.len() as f64;
            let mut mean = dispatch!(T, zero => sum(zero, values)) / weight;
            if mean.is_infinite() {
                mean = values.iter().map(|&value| value.into() / weight).sum();
            }
            return Self { mean: mean.into(), weight, unit: 1.0 };
        };
        let mut wide = [0.0; BLOCK];
        wide.iter_mut().zip(values).for_each(|(wide, &value)| *wide = value.into());
        // Weights that sum to at most 1 keep the weighted sum below the largest value.
        let unit = weight_unit(largest) / (4 * BLOCK) as f64;
        let (sum, weight) =
            dispatch!(f64, zero => weighted_sum(zero, &wide[..values.len()], weights, unit));
        Self { mean: (sum / weight).into(), weight, unit }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        if self.weight == 0.0 {
            *self = other;
        } else if other.weight > 0.0 {
            let unit = self.unit.min(other.unit);
            let added = other.weight * (unit / other.unit);
            self.weight = self.weight * (unit / self.unit) + added;
            self.unit = unit;
            let [ours, theirs] = [self.mean, other.mean].map(Compensated::value_or_infinity);
            match theirs - ours {
                gap if gap.is_finite() => self.mean.push(gap * (added / self.weight)),
                _ => self.mean = (ours + theirs).into(),
            }
        }
    }

    pub(crate) fn value(self, samples: usize) -> Result<f64> {
        require_weight(samples, self.weight).map(|()| self.mean.value_or_infinity())
    }
}

/// Fails unless there are samples and they have some weight.
pub(crate) fn require_weight(samples: usize, weight: f64) -> Result<()> {
    match (samples, weight) {
        (0, _) => Err(Error::invalid("y_true", "is empty, so the loss has no mean")),
        (_, 0.0) => Err(Error::invalid("weights", "are all 0 or masked, so the loss has no mean")),
        _ => Ok(()),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn times_weight(term: f64, weight: f64) -> f64 {
    if weight == 0.0 { 0.0 } else { weight * term }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn sum<V: Vector>(zero: V, values: &[V::Real]) -> f64 {
    let groups = values.chunks_exact(4 * V::WIDTH);
    let rest: f64 = groups.remainder().iter().map(|&value| value.into()).sum();
    let mut sums = [zero; 4];
    for group in groups {
        for (sum, values) in sums.iter_mut().zip(group.chunks_exact(V::WIDTH)) {
            *sum = *sum + zero.load(values);
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum() + rest
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn weighted_sum<V: Vector<Real = f64>>(
    zero: V,
    values: &[f64],
    weights: &[f64],
    unit: f64,
) -> (f64, f64) {
    let (mut sum, mut total) = (zero, zero);
    for (values, weights) in values.chunks(V::WIDTH).zip(weights.chunks(V::WIDTH)) {
        let (values, weights) = (zero.load_padded(values, 0.0), zero.load_padded(weights, 0.0));
        sum = sum + weights.eq(0.0).select(0.0, weights * unit * values);
        total = weights.mul_add(unit, total);
    }
    (sum.sum(), total.sum())
}
