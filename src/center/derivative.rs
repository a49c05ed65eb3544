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
use crate::center::fits::Fit;
use crate::center::solver::Plan;
use crate::data::{BLOCK, Buffer, Steps};
use crate::error::try_filled;
use crate::kernel::Standardizer;
use crate::loss::Form;
use crate::pass::{EarlyExit, pieces};
use crate::scale::{GAUSSIAN_MAD, Middle, Scale, Ties};
use crate::select::{Census, Lane, Sorted, Workspace};
use crate::simd::{Bits, MAX_WIDTH, Mask, Vector, dispatch, inlined};

/// Below this, the terms of D have lost digits to underflow.
const LEAST_CURVATURE: f64 = f64::MIN_POSITIVE / f64::EPSILON;
/// The least share of a lane's largest weight that is divided by, so that no quotient overflows.
const LEAST_WEIGHT: f64 = 1e-280;
/// How far the median distance, worked back from the scale, may have been rounded.
const DEVIATION_ERROR: f64 = 2.0 * f64::EPSILON;

/// What to differentiate: lanes of this `len` that have been fitted. They lie side by side or end
/// to end, and either way NaN pads them to whole vectors.
pub(crate) struct Fitted<'a> {
    pub(crate) plan: &'a Plan<'a>,
    pub(crate) fits: &'a [Fit],
    pub(crate) steps: Steps,
    pub(crate) len: usize,
    pub(crate) has_mad: bool,
    /// Whether the derivatives in the weights are wanted.
    pub(crate) by_weight: bool,
}

impl Fitted<'_> {
    /// Turns each value, and each weight if asked, into the center's derivative in it.
    pub(crate) fn differentiate(&self, samples: &mut Buffer, by_scale: &mut [f64]) -> Result<()> {
        let mut of_ties = Vec::new();
        for (lane, fit) in self.fits.iter().enumerate().filter(|_| self.feels_mad()) {
            if fit.median.is_nan() && self.scale_of(fit) > 0.0 {
                self.through_ties(lane, samples, |at, share| of_ties.push((lane, at, share)))?;
            }
        }
        dispatch!(f64, zero => self.each_column(zero, samples, by_scale))?;
        of_ties
            .into_iter()
            .for_each(|(lane, at, share)| samples.values[at] += by_scale[lane] * share);
        Ok(())
    }

    fn feels_mad(&self) -> bool {
        self.has_mad && self.plan.form != Form::Mean
    }

    /// The scale of the lane's equation, or NaN if it has none.
    fn scale_of(&self, fit: &Fit) -> f64 {
        let scale = if self.plan.form == Form::Mean { 1.0 } else { fit.scale };
        let is_degenerate = self.plan.degenerate_quantile(Scale::fixed(scale)).is_some();
        if fit.center.is_finite() && !is_degenerate { scale } else { f64::NAN }
    }

    /// Tells the derivative of a scale whose ties were spread, by each sample's place in the
    /// buffer. A run moves as one, and its samples divide its part by weight.
    fn through_ties(
        &self,
        lane: usize,
        all: &Buffer,
        mut tell: impl FnMut(usize, f64),
    ) -> Result<()> {
        let places = (lane * self.steps.lane..).step_by(self.steps.sample).take(self.len);
        let copy = |all: &[f64]| places.clone().map_while(|at| all.get(at).copied()).collect();
        let own = Buffer { values: copy(&all.values), weights: copy(&all.weights) };
        let (room, runner) = (&mut Workspace::default(), self.plan.runner);
        let (_, mut lane) = room.load(own.samples(), runner)?;
        let runs = lane.runs(Census::ALL, self.plan.settings.weight_kind, runner);
        let runs = runs.map_err(EarlyExit::into_error)?;
        let weight_at = |at: usize| all.weights.get(at).map_or(1.0, |w| w * lane.weight_unit());
        for (value, slope) in Middle::new(&runs, Ties::Spread, runs.len() / 4).gradient() {
            let run = places.clone().filter(|&at| all.values[at] == value);
            let total: f64 = run.clone().map(weight_at).sum();
            run.for_each(|at| tell(at, slope / GAUSSIAN_MAD * (weight_at(at) / total)));
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn each_column<V: Vector<Real = f64>>(
        &self,
        zero: V,
        all: &mut Buffer,
        out: &mut [f64],
    ) -> Result<()> {
        let is_one_lane = self.steps.sample == 1;
        let (lanes, stride, rows) = match is_one_lane {
            true => (1, V::WIDTH, self.steps.lane / V::WIDTH),
            false => (V::WIDTH, self.steps.sample, self.len),
        };
        let len = (rows * V::WIDTH).next_multiple_of(MAX_WIDTH);
        let room = |is_wanted: bool| try_filled(0.0, if is_wanted { len } else { 0 });
        let mut terms = [room(true)?, room(self.by_weight)?, room(true)?];
        for (index, (fits, by_scale)) in
            self.fits.chunks(lanes).zip(out.chunks_mut(lanes)).enumerate()
        {
            let start = index * lanes * self.steps.lane;
            let weights = all.weights.get_mut(start..).filter(|rest| !rest.is_empty());
            let column = Column {
                zero,
                values: &mut all.values[start..],
                weights,
                stride,
                rows,
                is_one_lane,
            };
            let found = self.of_column(column, fits, &mut terms)?;
            by_scale.copy_from_slice(&found.elements()[..fits.len()]);
        }
        Ok(())
    }

    /// Returns ∂c/∂s. It has room for u, for ψ if that is wanted, and for ψ′.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of_column<V: Vector<Real = f64>>(
        &self,
        mut column: Column<'_, V>,
        fits: &[Fit],
        [residuals, slopes, curvatures]: &mut [Vec<f64>; 3],
    ) -> Result<V> {
        let (plan, zero, mut known) = (self.plan, column.zero, [[0.0; MAX_WIDTH]; 7]);
        for (element, fit) in fits.iter().cycle().take(V::WIDTH).enumerate() {
            let scale = self.scale_of(fit);
            let at = Scale::fixed(scale).standardizer(fit.center);
            let own = [fit.center, fit.median, scale, at.center, at.unit, at.gain];
            known.iter_mut().zip(own).for_each(|(row, value)| row[element] = value);
        }
        let load = inlined!(|row: usize| zero.load(&known[row]));
        let (center, median, scale) = (load(0), load(1), load(2));
        let at = Standardizer { center: 3, unit: 4, gain: 5, offset: 6 }.map(load);
        let largest_weight = column.normalize_weights();
        for row in 0..column.rows {
            let u = at.residual(column.sample(row).0);
            // A finite u gives 0, and not NaN, where it meets no curvature.
            u.is_nan()
                .select(0.0, u.min(f64::MAX).max(f64::MIN))
                .store(&mut residuals[row * V::WIDTH..]);
        }
        for part in pieces(0..residuals.len(), BLOCK) {
            plan.runner.check_stop()?;
            let outputs = [None, slopes.get_mut(part.clone()), Some(&mut curvatures[part.clone()])];
            plan.loss.evaluate_at(&residuals[part], outputs)?;
        }

        let [mut total, mut moment, mut infinite] = [zero; 3];
        // An infinite sample that pulls without bound leaves no root, or at weight 0 stays out.
        let reach = if plan.is_unbounded() { f64::MAX } else { f64::INFINITY };
        for row in 0..column.rows {
            let ((x, weight), at) = (column.sample(row), row * V::WIDTH);
            let stiffness = weight * zero.load(&curvatures[at..]);
            (total, infinite) =
                (total + stiffness, infinite + x.abs().gt(reach).select(weight, 0.0));
            moment = stiffness.mul_add(zero.load(&residuals[at..]), moment);
        }
        let (total, is_finite) = (column.sum(total), column.sum(infinite).eq(0.0));
        let is_root =
            scale.gt(0.0) & total.gt(LEAST_CURVATURE) & total.lt(f64::INFINITY) & is_finite;
        let by_scale = is_root.select(column.sum(moment) / total, 0.0);
        let by_scale = if plan.form == Form::Mean { zero } else { by_scale };
        let (mut mad, mut quantile) = (None, None);
        if self.feels_mad() && is_root.any() {
            mad =
                Some(Shares::of_mad(&column, median, scale, median.is_nan().select(0.0, by_scale)));
        }
        if (!is_root).any() {
            quantile =
                Some(Shares::new(&column, None, [center; 2], center.is_nan().select(0.0, 1.0)));
        }
        let (inverse, per_slope) = (total.recip(), -scale * total.recip() / largest_weight);
        for row in 0..column.rows {
            let ((x, weight), at, place) =
                (column.sample(row), row * V::WIDTH, row * column.stride);
            let mut share = zero.load(&curvatures[at..]) * inverse;
            if let Some([of_deviation, of_median]) = mad {
                share = share + (of_deviation.outward(x - median) + of_median.at(x));
            }
            if let Some(quantile) = quantile {
                share = is_root.select(share, quantile.at(x));
            }
            weight.gt(0.0).select(share * weight, 0.0).store(&mut column.values[place..]);
            if let (true, Some(weights)) = (self.by_weight, &mut column.weights) {
                let pull = zero.load(&slopes[at..]) * per_slope;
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
        let (x, at) = (self.zero.load(&self.values[row * self.stride..]), row * self.stride);
        let weight =
            if let Some(weights) = &self.weights { x.load(&weights[at..]) } else { x.splat(1.0) };
        (x, x.is_nan().select(0.0, weight))
    }

    /// Each lane's sum, from each element's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sum(&self, sums: V) -> V {
        if self.is_one_lane { sums.splat(sums.sum()) } else { sums }
    }

    /// Each lane's maximum, likewise.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn max(&self, maxima: V) -> V {
        let greatest = || maxima.elements().iter().copied().fold(f64::NAN, f64::max);
        if self.is_one_lane { maxima.splat(greatest()) } else { maxima }
    }

    /// Divides each lane's weights, if it has any, by the largest, which it returns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn normalize_weights(&mut self) -> V {
        let (mut largest, rows) = (self.zero, self.weights.as_ref().map_or(0, |_| self.rows));
        (0..rows).for_each(inlined!(|row| largest = largest.max(self.sample(row).1)));
        let largest = self.max(largest);
        for row in 0..rows {
            let weight = self.sample(row).1;
            let share = weight.gt(0.0).select((weight / largest).max(LEAST_WEIGHT), 0.0);
            share.store(&mut self.weights.as_deref_mut().unwrap_or_default()[row * self.stride..]);
        }
        largest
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
    /// `factor` times the derivative of a quantile of the values, or of their distances from an
    /// `origin`. It lies from `least` to `most`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(column: &Column<'_, V>, origin: Option<V>, [least, most]: [V; 2], factor: V) -> Self {
        let key_of =
            inlined!(|x: V| if let Some(origin) = origin { (x - origin).abs() } else { x });
        let (mut below, mut above) = (factor.splat(f64::NEG_INFINITY), factor.splat(f64::INFINITY));
        for row in 0..column.rows {
            let (x, weight) = column.sample(row);
            let (key, is_present) = (key_of(x), weight.gt(0.0));
            below = below.max((is_present & key.le(most)).select(key, f64::NEG_INFINITY));
            above = above.min((is_present & key.ge(least)).select(key, f64::INFINITY));
        }
        let (sides, [mut lower, mut upper]) =
            ([column.max(below), -column.max(-above)], [column.zero; 2]);
        for row in 0..column.rows {
            let (x, weight) = column.sample(row);
            lower = lower + key_of(x).eq(sides[0]).select(weight, 0.0);
            upper = upper + key_of(x).eq(sides[1]).select(weight, 0.0);
        }
        let [lower, upper] = [column.sum(lower), column.sum(upper)];
        // A center that infinite samples have pulled beyond all the others has one side only.
        let part = factor * (lower.gt(0.0) & upper.gt(0.0)).select(0.5, 1.0);
        let share = inlined!(|weight: V| weight.gt(0.0).select(part / weight, 0.0));
        Self { sides, shares: [share(lower), share(upper)] }
    }

    /// ∂c/∂s times the derivative of the MAD scale, through the distances and through the median.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of_mad(column: &Column<'_, V>, median: V, scale: V, by_scale: V) -> [Self; 2] {
        let (deviation, mut tilt) = (scale * GAUSSIAN_MAD, column.zero);
        let bounds = [deviation * (1.0 - DEVIATION_ERROR), deviation * (1.0 + DEVIATION_ERROR)];
        let of_deviation = Self::new(column, Some(median), bounds, by_scale / GAUSSIAN_MAD);
        // Moving the median moves every distance the other way.
        for row in 0..column.rows {
            let (x, weight) = column.sample(row);
            tilt = tilt + weight * of_deviation.outward(x - median);
        }
        [of_deviation, Self::new(column, None, [median; 2], -column.sum(tilt))]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(self, key: V) -> V {
        let Self { sides: [below, above], shares: [lower, upper] } = self;
        key.eq(below).select(lower, 0.0) + key.eq(above).select(upper, 0.0)
    }

    /// The share of a sample at this `offset` from the origin of the distances.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn outward(self, offset: V) -> V {
        let share = self.at(offset.abs());
        offset.gt(0.0).select(share, offset.lt(0.0).select(-share, 0.0))
    }
}
