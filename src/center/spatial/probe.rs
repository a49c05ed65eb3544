//! The objective s·Σ wₙ·ρ(‖c − xₙ‖/s), and what it looks like from one spot.

use super::cloud::{Cloud, index_of_least};
use super::matrix::{Spot, add_multiple, dot, norm};
use crate::Result;
use crate::data::BLOCK;
use crate::error::try_filled;
use crate::kernel::DynResidualLoss;
use crate::pass::pieces;

/// Points in one parallel task.
const TASK: usize = 16 * BLOCK;

pub(super) struct Objective<'a> {
    pub(super) cloud: &'a Cloud<'a>,
    loss: &'a dyn DynResidualLoss,
    pub(super) scale: f64,
    /// The distance that accuracy is measured against.
    pub(super) typical: f64,
}

pub(super) struct Probe {
    pub(super) spot: Spot,
    pub(super) distances: Vec<f64>,
    pub(super) nearest: usize,
    /// Distances up to this are rounding error.
    pub(super) resolution: f64,
    /// The shortest gradient that the samples within `resolution` allow. They resist a pull in any
    /// direction, which is how a geometric median comes to rest on a sample (Vardi and Zhang, 2000).
    pub(super) gradient: Vec<f64>,
    pub(super) steepness: f64,
    /// Σwψ, which the gradient's rounding error is proportional to.
    pub(super) pull: f64,
    /// Σwψ/r. The Hessian is this times the identity, plus Σ radial_termₙ·(c − xₙ)(c − xₙ)ᵀ.
    pub(super) stiffness: f64,
    radial_terms: Vec<f64>,
}

impl<'a> Objective<'a> {
    pub(super) fn new(
        cloud: &'a Cloud<'a>,
        loss: &'a dyn DynResidualLoss,
        scale: f64,
        typical: f64,
    ) -> Self {
        // Past these bounds the center has long reached its limit, and the Hessian would overflow.
        Self { cloud, loss, scale: scale.clamp(1e-80, 1e100), typical: typical.max(1e-60) }
    }

    pub(super) fn probe(&self, spot: Spot) -> Result<Probe> {
        let (points, gain) = (&self.cloud.points, self.scale.recip());
        let resolution = 2.0 * f64::EPSILON * (norm(&spot.offset) + self.typical);
        let mut distances =
            points.per_point(&spot, &spot.offset, |gap, _| gap * gap, |sum, term| sum + term)?;
        let (mut shares, mut radial_terms) =
            (try_filled(0.0, points.rows)?, try_filled(0.0, points.rows)?);

        let outputs = distances.chunks_mut(TASK).zip(shares.chunks_mut(TASK));
        let tasks = (0..).step_by(TASK).zip(outputs).zip(radial_terms.chunks_mut(TASK));
        let [mut pull, mut stiffness, mut hold] = [0.0; 3];
        points.runner.run(
            tasks,
            |((first, (distances, shares)), radial_terms)| {
                let [mut pull, mut stiffness, mut hold] = [0.0; 3];
                for block in pieces(0..distances.len(), BLOCK) {
                    let residuals = &mut [0.0; BLOCK][..block.len()];
                    for (residual, r) in residuals.iter_mut().zip(&mut distances[block.clone()]) {
                        *r = r.sqrt();
                        *residual = r.max(resolution) * gain;
                    }
                    let (slopes, curvatures) =
                        (&mut shares[block.clone()], &mut radial_terms[block]);
                    self.loss.evaluate_at(residuals, [None, Some(slopes), Some(curvatures)])?;
                }
                for (point, ((&r, share), radial_term)) in
                    (first..).zip(distances.iter().zip(shares).zip(radial_terms))
                {
                    let weight = self.cloud.weight(point);
                    let (slope, curvature) = (weight * *share, weight * *radial_term * gain);
                    if r > resolution {
                        let inverse = r.recip();
                        *share = slope * inverse;
                        *radial_term = (curvature - *share) * inverse * inverse;
                    } else {
                        (*share, *radial_term) = (0.0, 0.0);
                        hold += slope;
                    }
                    pull += slope;
                    stiffness += *share;
                }
                Ok([pull, stiffness, hold])
            },
            |sums| [pull, stiffness, hold] = [pull + sums[0], stiffness + sums[1], hold + sums[2]],
        )?;

        let mut gradient = points.combine(&spot, &shares)?;
        let unheld = norm(&gradient);
        let steepness = if unheld <= hold { 0.0 } else { unheld - hold };
        if hold > 0.0 && unheld > 0.0 {
            gradient.iter_mut().for_each(|slope| *slope *= steepness / unheld);
        }
        let nearest = index_of_least(distances.iter().copied());
        Ok(Probe {
            spot,
            distances,
            nearest,
            resolution,
            gradient,
            steepness,
            pull,
            stiffness,
            radial_terms,
        })
    }

    /// The Hessian times `vector`, without the d × d matrix.
    pub(super) fn curve(&self, probe: &Probe, vector: &[f64]) -> Result<Vec<f64>> {
        let mut factors = self.cloud.points.project(&probe.spot, vector)?;
        factors
            .iter_mut()
            .zip(&probe.radial_terms)
            .for_each(|(factor, radial_term)| *factor *= radial_term);
        let mut product = self.cloud.points.combine(&probe.spot, &factors)?;
        add_multiple(&mut product, probe.stiffness, vector);
        Ok(product)
    }

    /// Whether the objective is no higher at `to` than at `from`, as far as rounding can tell.
    pub(super) fn descends(&self, from: &Probe, to: &Probe) -> Result<bool> {
        let (points, step) = (&self.cloud.points, to.spot.beyond(&from.spot));
        let (along, square) = (points.project(&from.spot, &step)?, dot(&step, &step));
        let rise_of = |block: std::ops::Range<usize>| -> Result<f64> {
            let mut ends = [[[0.0; BLOCK]; 2]; 2];
            for (probe, [values, slopes]) in [from, to].into_iter().zip(&mut ends) {
                let residuals: Vec<_> =
                    probe.distances[block.clone()].iter().map(|r| r / self.scale).collect();
                self.loss.evaluate_at(&residuals, [Some(values), Some(slopes), None])?;
            }
            let [[old_values, old_slopes], [values, slopes]] = &ends;
            let rise = block.enumerate().map(|(at, point)| {
                let both = from.distances[point] + to.distances[point];
                let growth = (2.0 * along[point] + square) / both;
                // A far point's two losses would cancel, so its slope is integrated instead.
                let rise = match growth.abs() < 1e-5 * both {
                    true => old_slopes[at].midpoint(slopes[at]) * growth,
                    false => (values[at] - old_values[at]) * self.scale,
                };
                self.cloud.weight(point) * rise
            });
            Ok(rise.sum())
        };
        let mut rise = 0.0;
        points.runner.run(
            pieces(0..points.rows, TASK),
            |task| pieces(task, BLOCK).map(rise_of).sum::<Result<f64>>(),
            |part| rise += part,
        )?;
        Ok(rise <= 4.0 * f64::EPSILON * from.pull * square.sqrt())
    }
}

impl Probe {
    pub(super) fn clearance(&self) -> f64 {
        self.distances[self.nearest]
    }

    pub(super) fn is_on_sample(&self) -> bool {
        self.clearance() <= self.resolution
    }

    /// The spot, or the sample that it cannot be told from.
    pub(super) fn settled(self, cloud: &Cloud<'_>) -> Result<Spot> {
        if self.is_on_sample() { cloud.points.sample(self.nearest) } else { Ok(self.spot) }
    }
}
