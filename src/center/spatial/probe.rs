//! The objective s·Σ wₙ·ρ(‖c − xₙ‖/s), and what it looks like from one spot.

use ndarray::aview1;

use super::block::Block;
use super::points::{Points, Spot};
use crate::Result;
use crate::data::Table;
use crate::kernel::DynResidualLoss;
use crate::simd::slices::{add_multiple, dot, index_of, least, norm, zip_update};
use crate::simd::{Compensated, dispatch};

/// With more axes, the whole Hessian costs more than a few passes for its products.
const MAX_DENSE_AXES: usize = 16;

pub(super) struct Objective<'a> {
    pub(super) points: &'a Points<'a>,
    pub(super) loss: &'a dyn DynResidualLoss,
    pub(super) scale: f64,
    /// The distance that accuracy is measured against.
    pub(super) typical: f64,
    /// Where a loss that is not convex stops being quadratic. No step may leap such a ridge.
    pub(super) threshold: Option<f64>,
}

pub(super) struct Probe {
    pub(super) spot: Spot,
    /// Distances up to this are rounding error.
    pub(super) resolution: f64,
    /// The shortest gradient that the samples within `resolution` allow. They resist a pull in any
    /// direction, which is how a geometric median comes to rest on a sample (Vardi and Zhang,
    /// 2000).
    pub(super) gradient: Vec<f64>,
    pub(super) steepness: f64,
    pub(super) sums: ProbeSums,
}

/// The matrix Σ tₙ·(c − xₙ)(c − xₙ)ᵀ, with t = w·(ψ′/s − ψ/r)/r².
enum Radial {
    Dense(Vec<f64>),
    /// Just the tₙ.
    Terms(Vec<f64>),
}

/// What some of the points add to a probe.
pub(super) struct ProbeSums {
    pub(super) nearest: usize,
    /// The distance to `nearest`.
    pub(super) clearance: f64,
    /// What `nearest` adds to `stiffness`.
    pub(super) nearest_share: f64,
    /// Σwψ, which the gradient's rounding error is proportional to.
    pub(super) pull: f64,
    /// Σwψ/r. The Hessian is this times the identity, plus its radial part.
    pub(super) stiffness: f64,
    gradient: Vec<Compensated>,
    /// The pull of the samples within the resolution.
    hold: f64,
    radial: Radial,
}

impl ProbeSums {
    fn merge(&mut self, later: Self) {
        if later.clearance < self.clearance {
            (self.nearest, self.clearance) = (later.nearest, later.clearance);
            self.nearest_share = later.nearest_share;
        }
        self.gradient.iter_mut().zip(later.gradient).for_each(|(sum, part)| *sum = *sum + part);
        self.pull += later.pull;
        self.stiffness += later.stiffness;
        self.hold += later.hold;
        let (Radial::Dense(part) | Radial::Terms(part)) = later.radial;
        match &mut self.radial {
            Radial::Dense(matrix) => add_multiple(matrix, 1.0, &part),
            Radial::Terms(terms) => terms.extend(part),
        }
    }
}

impl Objective<'_> {
    pub(super) fn probe(&self, spot: Spot) -> Result<Probe> {
        let resolution = 2.0 * f64::EPSILON * (norm(&spot.offset) + self.typical);
        let probe_block = |block: &mut Block| self.probe_block(block, &spot, resolution);
        let mut sums = self.points.map_reduce(probe_block, ProbeSums::merge)?;
        let mut gradient: Vec<_> =
            std::mem::take(&mut sums.gradient).into_iter().map(Compensated::value).collect();
        let unheld = norm(&gradient);
        let steepness = if unheld <= sums.hold { 0.0 } else { unheld - sums.hold };
        if sums.hold > 0.0 && unheld > 0.0 {
            gradient.iter_mut().for_each(|slope| *slope *= steepness / unheld);
        }
        Ok(Probe { spot, resolution, gradient, steepness, sums })
    }

    fn probe_block(&self, block: &mut Block, spot: &Spot, resolution: f64) -> Result<ProbeSums> {
        spot.measure(block);
        let (distances, gain) = (block.lengths(), self.scale.recip());
        let [mut residuals, mut slopes, mut curvatures] = [(); 3].map(|()| distances.clone());
        zip_update(&mut residuals, &distances, move |_, r| r.max(resolution) * gain);
        self.loss.evaluate_at(&residuals, [None, Some(&mut slopes), Some(&mut curvatures)])?;
        self.weigh(block, &mut slopes);
        self.weigh(block, &mut curvatures);

        let (pull, clearance) = (aview1(&slopes).sum(), least(&distances));
        let held = distances.iter().zip(&slopes).filter(|(r, _)| **r <= resolution);
        let hold = if clearance <= resolution { held.map(|(_, slope)| slope).sum() } else { 0.0 };
        let (mut shares, mut terms) = (slopes, curvatures);
        // Each wψ becomes wψ/r and each wψ′ its radial term, or both 0 within the resolution.
        let rows = distances.iter().zip(&mut shares).zip(&mut terms);
        dispatch!(f64, _zero => for ((&r, share), term) in rows {
            let (inverse, slope) = (r.recip(), *share);
            let radial = (*term * gain - slope * inverse) * inverse * inverse;
            (*share, *term) = if r > resolution { (slope * inverse, radial) } else { (0.0, 0.0) };
        });
        let nearest = index_of(&distances, clearance);
        Ok(ProbeSums {
            nearest: block.points.start + nearest,
            clearance,
            nearest_share: shares[nearest],
            gradient: block.combine(&shares).into_iter().map(Compensated::from).collect(),
            pull,
            stiffness: aview1(&shares).sum(),
            hold,
            radial: match self.has_dense_hessian() {
                true => Radial::Dense(block.outer_products(&terms)),
                false => Radial::Terms(terms),
            },
        })
    }

    /// Multiplies one value for each point of `block` by its weight.
    fn weigh(&self, block: &Block, values: &mut [f64]) {
        if let Some(weights) = &self.points.cloud.weights {
            zip_update(values, &weights[block.points.clone()], |value, weight| value * weight);
        }
    }

    /// Whether [`Self::curve`] needs no pass.
    pub(super) fn has_dense_hessian(&self) -> bool {
        self.points.cloud.samples() <= MAX_DENSE_AXES
    }

    /// The Hessian times `vector`.
    pub(super) fn curve(&self, probe: &Probe, vector: &[f64]) -> Result<Vec<f64>> {
        let mut product = match &probe.sums.radial {
            Radial::Dense(rows) => rows.chunks(vector.len()).map(|row| dot(row, vector)).collect(),
            Radial::Terms(terms) => self.points.map_reduce(
                |block| {
                    probe.spot.measure(block);
                    let mut factors = block.project(vector);
                    zip_update(&mut factors, &terms[block.points.clone()], |along, t| along * t);
                    Ok(block.combine(&factors))
                },
                |sums, part| add_multiple(sums, 1.0, &part),
            )?,
        };
        add_multiple(&mut product, probe.sums.stiffness, vector);
        Ok(product)
    }

    /// Whether the objective is no higher at `to` than at `from`, as far as rounding can tell.
    pub(super) fn descends(&self, from: &Probe, to: &Probe) -> Result<bool> {
        let step = to.spot.beyond(&from.spot);
        let square = dot(&step, &step);
        let view = |spot: &Spot, block: &mut Block| -> Result<[Vec<f64>; 3]> {
            spot.measure(block);
            let distances = block.lengths();
            let residuals: Vec<_> = distances.iter().map(|r| r / self.scale).collect();
            let (mut values, mut slopes) = (residuals.clone(), residuals.clone());
            self.loss.evaluate_at(&residuals, [Some(&mut values), Some(&mut slopes), None])?;
            Ok([distances, values, slopes])
        };
        let rise_of = |block: &mut Block| {
            let [distances, values, slopes] = view(&to.spot, &mut block.clone())?;
            let [old_distances, old_values, old_slopes] = view(&from.spot, block)?;
            let mut rises = block.project(&step);
            for (at, rise) in rises.iter_mut().enumerate() {
                let both = old_distances[at] + distances[at];
                let growth = (2.0 * *rise + square) / both;
                // A far point's two losses would cancel, so its slope is integrated instead.
                *rise = match growth.abs() < 1e-5 * both {
                    true => (old_slopes[at] + slopes[at]) / 2.0 * growth,
                    false => (values[at] - old_values[at]) * self.scale,
                };
            }
            self.weigh(block, &mut rises);
            Ok(aview1(&rises).sum())
        };
        let rise = self.points.map_reduce(rise_of, |rise, part| *rise += part)?;
        Ok(rise <= 4.0 * f64::EPSILON * from.sums.pull * square.sqrt())
    }
}

impl Probe {
    pub(super) fn is_on_sample(&self) -> bool {
        self.sums.clearance <= self.resolution
    }

    /// The spot, or the sample that it cannot be told from.
    pub(super) fn settled(self, points: &Points<'_>) -> Result<Spot> {
        if self.is_on_sample() { points.sample(self.sums.nearest) } else { Ok(self.spot) }
    }
}
