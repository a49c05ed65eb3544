//! The derivatives of a center, by the implicit function theorem.
//!
//! With u = (c − x)/s, the center c solves Σ w·ψ(u) = 0. So with D = Σ w·ψ′(u):
//!
//! ∂c/∂xₙ = wₙ·ψ′(uₙ)/D,    ∂c/∂s = Σ uₙ·∂c/∂xₙ,    ∂c/∂wₙ = −s·ψ(uₙ)/D.
//!
//! Where s is the MAD, ∂c/∂s times the MAD's own derivative joins the first. A lane with no spread
//! or no curvature gets the derivative of a quantile, since its center is a sample or lies between
//! two.

use crate::Result;
use crate::center::lane::Fit;
use crate::center::solver::Plan;
use crate::data::{BLOCK, Buffer, Samples};
use crate::error::try_filled;
use crate::kernel::Standardizer;
use crate::loss::Form;
use crate::pass::{EarlyExit, pieces};
use crate::scale::{GAUSSIAN_MAD, Middle, Scale, Ties};
use crate::select::{Census, Lane, Sorted, Workspace};
use crate::simd::{Bits, MAX_WIDTH, Mask, Vector, dispatch};

/// Below this, the terms of D have lost digits to underflow.
const LEAST_CURVATURE: f64 = f64::MIN_POSITIVE / f64::EPSILON;
/// The least share of a lane's largest weight that is divided by, so that no quotient overflows.
const LEAST_WEIGHT: f64 = 1e-280;
/// How far the median distance, worked back from the scale, may have been rounded.
const DEVIATION_ERROR: f64 = 2.0 * f64::EPSILON;

/// How lanes lie in a buffer. Either way NaN pads it to whole vectors.
#[derive(Clone, Copy)]
pub(crate) enum Arrangement {
    /// A lane in each vector element, in rows of this length.
    SideBySide(usize),
    /// One lane after another, each in a run of this length.
    EndToEnd(usize),
}

/// What to differentiate: lanes that have been fitted.
pub(crate) struct Fitted<'a> {
    pub(crate) plan: &'a Plan<'a>,
    pub(crate) fits: &'a [Fit],
    pub(crate) arrangement: Arrangement,
    pub(crate) has_mad: bool,
    /// Whether the derivatives in the weights are wanted.
    pub(crate) by_weight: bool,
}

impl Fitted<'_> {
    /// Turns each value, and each weight if asked, into the center's derivative in it.
    pub(crate) fn differentiate(&self, samples: &mut Buffer, by_scale: &mut [f64]) -> Result<()> {
        let is_tied = |fit: &Fit| self.has_mad && fit.median.is_nan() && self.scale_of(fit) > 0.0;
        let tied = self
            .fits
            .iter()
            .enumerate()
            .filter(|(_, fit)| is_tied(fit) && self.plan.form != Form::Mean);
        let of_ties: Vec<_> = tied
            .map(|(lane, _)| Ok((lane, self.through_ties(lane, samples)?)))
            .collect::<Result<_>>()?;
        dispatch!(f64, zero => self.each_column(zero, samples, by_scale))?;
        for (lane, shares) in of_ties {
            shares.into_iter().for_each(|(at, share)| samples.values[at] += by_scale[lane] * share);
        }
        Ok(())
    }

    /// The derivative of a scale whose ties were spread, by each sample's place in the buffer. A
    /// run moves as one, and its samples divide its part by weight.
    fn through_ties(&self, lane: usize, samples: &Buffer) -> Result<Vec<(usize, f64)>> {
        let places = match self.arrangement {
            Arrangement::SideBySide(width) => (lane..samples.values.len()).step_by(width),
            Arrangement::EndToEnd(len) => (lane * len..(lane + 1) * len).step_by(1),
        };
        let weight_at = |at: usize| samples.weights.get(at).copied().unwrap_or(1.0);
        let places: Vec<_> =
            places.filter(|&at| !samples.values[at].is_nan() && weight_at(at) > 0.0).collect();
        let (values, weights) =
            places.iter().map(|&at| (samples.values[at], weight_at(at))).unzip();
        let (copy, mut workspace, runner) =
            (Buffer { values, weights }, Workspace::default(), self.plan.runner);
        let weighted = if samples.weights.is_empty() {
            Samples::unweighted(&copy.values)
        } else {
            copy.samples()
        };
        let (_, mut lane) = workspace.load(weighted, runner)?;
        let unit = lane.weight_unit();
        let runs = lane
            .runs(Census::ALL, self.plan.settings.weight_kind, runner)
            .map_err(EarlyExit::into_error)?;
        let mut shares = Vec::new();
        for (value, slope) in Middle::new(&runs, Ties::Spread, runs.len() / 4).gradient() {
            let run = places.iter().filter(|&&at| samples.values[at] == value);
            let total: f64 = run.clone().map(|&at| weight_at(at) * unit).sum();
            shares
                .extend(run.map(|&at| (at, slope / GAUSSIAN_MAD * (weight_at(at) * unit / total))));
        }
        Ok(shares)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn each_column<V: Vector<Real = f64>>(
        &self,
        zero: V,
        samples: &mut Buffer,
        by_scale: &mut [f64],
    ) -> Result<()> {
        let (lanes, start, stride, rows) = match self.arrangement {
            Arrangement::SideBySide(width) => {
                (V::WIDTH, V::WIDTH, width, samples.values.len() / width)
            }
            Arrangement::EndToEnd(len) => (1, len, V::WIDTH, len / V::WIDTH),
        };
        let len = (rows * V::WIDTH).next_multiple_of(MAX_WIDTH);
        let mut terms = Terms {
            residuals: try_filled(0.0, len)?,
            slopes: try_filled(0.0, if self.by_weight { len } else { 0 })?,
            curvatures: try_filled(0.0, len)?,
        };
        for (index, (fits, by_scale)) in
            self.fits.chunks(lanes).zip(by_scale.chunks_mut(lanes)).enumerate()
        {
            let values = &mut samples.values[index * start..];
            let weights = samples.weights.get_mut(index * start..).filter(|rest| !rest.is_empty());
            let column = Column { zero, values, weights, stride, rows, is_one_lane: lanes == 1 };
            let found = self.of_column(column, fits, &mut terms)?;
            by_scale.copy_from_slice(&found.elements()[..fits.len()]);
        }
        Ok(())
    }

    /// The scale of the lane's equation, or NaN if it has none.
    fn scale_of(&self, fit: &Fit) -> f64 {
        let scale = if self.plan.form == Form::Mean { 1.0 } else { fit.scale };
        let is_degenerate = self.plan.degenerate_quantile(Scale::fixed(scale)).is_some();
        if fit.center.is_finite() && !is_degenerate { scale } else { f64::NAN }
    }

    /// Returns ∂c/∂s.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of_column<V: Vector<Real = f64>>(
        &self,
        mut column: Column<'_, V>,
        fits: &[Fit],
        terms: &mut Terms,
    ) -> Result<V> {
        let (zero, mut known) = (column.zero, [[f64::NAN; MAX_WIDTH]; 6]);
        for (element, fit) in fits.iter().cycle().take(V::WIDTH).enumerate() {
            let scale = self.scale_of(fit);
            let Standardizer { center, unit, gain, .. } =
                Scale::fixed(scale).standardizer(fit.center);
            for (row, value) in
                known.iter_mut().zip([fit.center, fit.median, scale, center, unit, gain])
            {
                row[element] = value;
            }
        }
        let (center, median, scale) =
            (zero.load(&known[0]), zero.load(&known[1]), zero.load(&known[2]));
        let standardizer = Standardizer {
            center: zero.load(&known[3]),
            unit: zero.load(&known[4]),
            gain: zero.load(&known[5]),
            offset: zero,
        };
        let largest_weight = column.normalize_weights();
        terms.evaluate(self.plan, &column, standardizer)?;

        let [mut total, mut moment, mut infinite] = [zero; 3];
        for row in 0..column.rows {
            let ((x, weight), at) = (column.sample(row), row * V::WIDTH);
            let stiffness = weight * zero.load(&terms.curvatures[at..]);
            total = total + stiffness;
            moment = stiffness.mul_add(zero.load(&terms.residuals[at..]), moment);
            infinite = infinite + x.abs().eq(f64::INFINITY).select(weight, 0.0);
        }
        let (total, is_unbounded) = (column.sum(total), self.plan.is_unbounded());
        let infinite = if is_unbounded { column.sum(infinite) } else { zero };
        let is_root =
            scale.gt(0.0) & total.gt(LEAST_CURVATURE) & total.lt(f64::INFINITY) & infinite.eq(0.0);
        let is_mean = self.plan.form == Form::Mean;
        let by_scale = if is_mean { zero } else { is_root.select(column.sum(moment) / total, 0.0) };
        let inverse = total.recip();

        let mad = match self.has_mad && !is_mean && is_root.any() {
            true => {
                Some(MadShares::new(&column, median, scale, median.is_nan().select(0.0, by_scale)))
            }
            false => None,
        };
        let quantile = match (!is_root).any() {
            true => Some(Shares::of_quantile(&column, center, center.is_nan().select(0.0, 1.0))),
            false => None,
        };
        let per_slope = -scale * inverse / largest_weight;
        for row in 0..column.rows {
            let ((x, weight), at) = (column.sample(row), row * V::WIDTH);
            let mut share = zero.load(&terms.curvatures[at..]) * inverse;
            if let Some(mad) = mad {
                share = share + mad.at(x);
            }
            if let Some(quantile) = quantile {
                share = is_root.select(share, quantile.at(x));
            }
            let place = row * column.stride;
            weight.gt(0.0).select(share * weight, 0.0).store(&mut column.values[place..]);
            if let (true, Some(weights)) = (self.by_weight, &mut column.weights) {
                // An infinite sample of weight 0 stays out, if it would pull without bound.
                let reach = if is_unbounded { f64::MAX } else { f64::INFINITY };
                let pull = zero.load(&terms.slopes[at..]) * per_slope;
                (is_root & x.abs().le(reach)).select(pull, 0.0).store(&mut weights[place..]);
            }
        }
        Ok(by_scale)
    }
}

/// Rows of vectors: a lane in each element, or one lane in them all.
struct Column<'a, V> {
    zero: V,
    values: &'a mut [f64],
    weights: Option<&'a mut [f64]>,
    stride: usize,
    rows: usize,
    is_one_lane: bool,
}

impl<V: Vector<Real = f64>> Column<'_, V> {
    /// The values of a row, and their weights, which are 0 for a NaN.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sample(&self, row: usize) -> (V, V) {
        let (zero, at) = (self.zero, row * self.stride);
        let x = zero.load(&self.values[at..]);
        let weight = match &self.weights {
            Some(weights) => zero.load(&weights[at..]),
            None => zero.splat(1.0),
        };
        (x, x.is_nan().select(0.0, weight))
    }

    /// Each lane's sum, from each element's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sum(&self, sums: V) -> V {
        if self.is_one_lane { sums.splat(sums.sum()) } else { sums }
    }

    /// Each lane's maximum, from each element's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn max(&self, maxima: V) -> V {
        match self.is_one_lane {
            true => maxima.splat(maxima.elements().iter().copied().fold(f64::NAN, f64::max)),
            false => maxima,
        }
    }

    /// Divides each lane's weights by the largest, which it returns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn normalize_weights(&mut self) -> V {
        let mut largest = self.zero;
        if self.weights.is_none() {
            return largest.splat(1.0);
        }
        for row in 0..self.rows {
            largest = largest.max(self.sample(row).1);
        }
        let largest = self.max(largest);
        for row in 0..self.rows {
            let weight = self.sample(row).1;
            let share = weight.gt(0.0).select((weight / largest).max(LEAST_WEIGHT), 0.0);
            share.store(&mut self.weights.as_deref_mut().unwrap_or_default()[row * self.stride..]);
        }
        largest
    }
}

/// The u, ψ and ψ′ of a column, row after row. `slopes` is empty unless they are wanted.
struct Terms {
    residuals: Vec<f64>,
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
}

impl Terms {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<V: Vector<Real = f64>>(
        &mut self,
        plan: &Plan<'_>,
        column: &Column<'_, V>,
        standardizer: Standardizer<V>,
    ) -> Result<()> {
        for (row, slot) in self.residuals.chunks_exact_mut(V::WIDTH).take(column.rows).enumerate() {
            let u = standardizer.residual(column.sample(row).0);
            // A finite u gives 0, and not NaN, where it meets no curvature.
            u.is_nan().select(0.0, u.min(f64::MAX).max(f64::MIN)).store(slot);
        }
        for part in pieces(0..self.residuals.len(), BLOCK) {
            plan.runner.check_stop()?;
            let outputs =
                [None, self.slopes.get_mut(part.clone()), Some(&mut self.curvatures[part.clone()])];
            plan.loss.evaluate_at(&self.residuals[part], outputs)?;
        }
        Ok(())
    }
}

/// A quantile's derivative, for each unit of a sample's weight. All of it falls on the sample at
/// the quantile, or half on each side of its gap. Equal samples divide their part by weight.
#[derive(Clone, Copy)]
struct Shares<V> {
    sides: [V; 2],
    shares: [V; 2],
}

impl<V: Vector<Real = f64>> Shares<V> {
    /// `factor` times the derivative of a `quantile` of the values.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of_quantile(column: &Column<'_, V>, quantile: V, factor: V) -> Self {
        Self::of_keys(
            column,
            #[inline(always)]
            |x| x,
            [quantile; 2],
            factor,
        )
    }

    /// `factor` times the derivative of a quantile of the keys, which lies from `least` to
    /// `greatest`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of_keys(
        column: &Column<'_, V>,
        key_of: impl Fn(V) -> V,
        [least, greatest]: [V; 2],
        factor: V,
    ) -> Self {
        let zero = column.zero;
        let (mut below, mut above) = (zero.splat(f64::NEG_INFINITY), zero.splat(f64::INFINITY));
        for row in 0..column.rows {
            let (x, weight) = column.sample(row);
            let (key, is_present) = (key_of(x), weight.gt(0.0));
            below = below.max((is_present & key.le(greatest)).select(key, f64::NEG_INFINITY));
            above = above.min((is_present & key.ge(least)).select(key, f64::INFINITY));
        }
        let (sides, mut weights) = ([column.max(below), -column.max(-above)], [zero; 2]);
        for row in 0..column.rows {
            let (x, weight) = column.sample(row);
            for (total, side) in weights.iter_mut().zip(sides) {
                *total = *total + key_of(x).eq(side).select(weight, 0.0);
            }
        }
        let [lower, upper] = [column.sum(weights[0]), column.sum(weights[1])];
        // A center that infinite samples have pulled beyond all the others has one side only.
        let part = factor * (lower.gt(0.0) & upper.gt(0.0)).select(0.5, 1.0);
        let shares =
            [lower.gt(0.0).select(part / lower, 0.0), upper.gt(0.0).select(part / upper, 0.0)];
        Self { sides, shares }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(self, key: V) -> V {
        let Self { sides: [below, above], shares: [lower, upper] } = self;
        key.eq(below).select(lower, 0.0) + key.eq(above).select(upper, 0.0)
    }
}

/// ∂c/∂s times the derivative of the MAD scale, which falls on the samples that define its two
/// medians.
#[derive(Clone, Copy)]
struct MadShares<V> {
    median: V,
    of_deviation: Shares<V>,
    of_median: Shares<V>,
}

impl<V: Vector<Real = f64>> MadShares<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(column: &Column<'_, V>, median: V, scale: V, by_scale: V) -> Self {
        let deviation = scale * GAUSSIAN_MAD;
        let bounds = [deviation * (1.0 - DEVIATION_ERROR), deviation * (1.0 + DEVIATION_ERROR)];
        let of_deviation = Shares::of_keys(
            column,
            #[inline(always)]
            |x| (x - median).abs(),
            bounds,
            by_scale / GAUSSIAN_MAD,
        );
        // Moving the median moves every distance the other way.
        let mut tilt = column.zero;
        for row in 0..column.rows {
            let (x, weight) = column.sample(row);
            tilt = tilt + weight * Self::outward(of_deviation, x - median);
        }
        Self {
            median,
            of_deviation,
            of_median: Shares::of_quantile(column, median, -column.sum(tilt)),
        }
    }

    /// The share of a sample at this `offset` from the median, while the median stays.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn outward(of_deviation: Shares<V>, offset: V) -> V {
        let share = of_deviation.at(offset.abs());
        offset.gt(0.0).select(share, offset.lt(0.0).select(-share, 0.0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(self, x: V) -> V {
        Self::outward(self.of_deviation, x - self.median) + self.of_median.at(x)
    }
}
