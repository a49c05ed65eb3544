//! The loops that sum a loss's terms over a block, for the center's solver.

use super::block::Outputs;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::loss::{ResidualLoss, Terms};
use crate::pass::Summary;
use crate::simd::{Interleaved, MAX_WIDTH, Mask, Vector, dispatch};

/// Computes (c − x)/s without overflow, for one lane or for a vector of lanes.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Standardizer<N> {
    /// c, times `unit`.
    pub(crate) center: N,
    /// A power of two.
    pub(crate) unit: N,
    /// 1/(s·`unit`).
    pub(crate) gain: N,
}

impl<V: Vector> Standardizer<V> {
    #[inline(always)]
    pub(crate) fn residual(self, x: V) -> V {
        x.mul_add(-self.unit, self.center) * self.gain
    }
}

impl Standardizer<f64> {
    #[inline(always)]
    pub(crate) fn splat<V: Vector>(self, zero: V) -> Standardizer<V> {
        Standardizer {
            center: zero.splat(self.center),
            unit: zero.splat(self.unit),
            gain: zero.splat(self.gain),
        }
    }
}

/// Which optional sums [`PsiSums`] takes.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Extra {
    /// The weight of the samples whose |ψ| is below this.
    WeightBelow(f64),
    /// Σψ(u)/u.
    Secants,
    /// Σ(gain·ψ)², where the gain keeps the squares in range.
    Squares { gain: f64 },
}

/// Weighted sums over the samples, of one lane or of a vector of lanes.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct PsiSums<N> {
    pub(crate) slope: N,
    pub(crate) curvature: N,
    /// Σ|ψ|, which sets the rounding error of Σψ.
    pub(crate) magnitude: N,
    pub(crate) extra: N,
}

impl<N: Copy> PsiSums<N> {
    #[inline(always)]
    pub(crate) fn from_array([slope, curvature, magnitude, extra]: [N; 4]) -> Self {
        Self { slope, curvature, magnitude, extra }
    }

    #[inline(always)]
    pub(crate) fn to_array(self) -> [N; 4] {
        [self.slope, self.curvature, self.magnitude, self.extra]
    }
}

impl<V: Vector> PsiSums<V> {
    #[inline(always)]
    pub(crate) fn add(&mut self, extra: Extra, [u, slope, curvature]: [V; 3], weight: V) {
        let pull = slope * weight;
        self.slope = self.slope + pull;
        self.curvature = curvature.mul_add(weight, self.curvature);
        self.magnitude = self.magnitude + pull.abs();
        self.extra = self.extra
            + match extra {
                Extra::WeightBelow(limit) => slope.abs().ge(limit).select(0.0, weight),
                Extra::Secants => u.eq(0.0).select(curvature, slope / u) * weight,
                Extra::Squares { gain } => (pull * gain) * (slope * gain),
            };
    }
}

impl Summary for PsiSums<f64> {
    fn merge(&mut self, next: Self) {
        let (ours, next) = (self.to_array(), next.to_array());
        *self = Self::from_array(std::array::from_fn(|index| ours[index] + next[index]));
    }
}

/// What to sum over a block.
#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    /// The sums of [`PsiSums`].
    Slopes { standardizer: Standardizer<f64>, extra: Extra },
    /// With each residual taken to the nearest point from the standardizer's center up to `end`: Σ(ρ −
    /// `level`) in place of the slope, Σmax(ψ′, 0), the size of the first sum's terms, and Σw.
    Values { standardizer: Standardizer<f64>, end: f64, level: f64 },
}

/// Gives the terms of the vector that starts at `at`.
pub(super) trait Formula {
    fn terms<V: Vector<Real = f64>>(&mut self, at: usize, u: V) -> Terms<V>;
}

/// Sums whole vectors of values under their weights.
type SumVectors<'a> = dyn FnMut(&[f64], &[f64]) -> Result<PsiSums<f64>> + 'a;

impl Reduction {
    /// Runs `sum` on whole vectors, and then on the padded rest.
    pub(super) fn run(
        self,
        samples: Samples<'_>,
        sum: &mut SumVectors<'_>,
    ) -> Result<PsiSums<f64>> {
        static ONES: [f64; BLOCK] = [1.0; BLOCK];
        let (values, weights) = (samples.values, samples.weights.unwrap_or(&ONES[..samples.len()]));
        let whole = samples.len() / MAX_WIDTH * MAX_WIDTH;
        let mut total =
            if whole > 0 { sum(&values[..whole], &weights[..whole])? } else { PsiSums::default() };
        if whole < samples.len() {
            let (mut last_values, mut last_weights) =
                ([values[whole]; MAX_WIDTH], [0.0; MAX_WIDTH]);
            last_values[..samples.len() - whole].copy_from_slice(&values[whole..]);
            last_weights[..samples.len() - whole].copy_from_slice(&weights[whole..]);
            total.merge(sum(&last_values, &last_weights)?);
        }
        Ok(total)
    }

    pub(super) fn sum(
        self,
        formula: &mut impl Formula,
        values: &[f64],
        weights: &[f64],
    ) -> PsiSums<f64> {
        dispatch!(f64, zero => self.sum_vectors(Interleaved::of(zero), formula, values, weights))
    }

    #[inline(always)]
    fn sum_vectors<V: Vector<Real = f64>>(
        self,
        zero: V,
        formula: &mut impl Formula,
        values: &[f64],
        weights: &[f64],
    ) -> PsiSums<f64> {
        let mut sums = PsiSums::from_array([zero; 4]);
        let vectors = values.chunks_exact(V::WIDTH).zip(weights.chunks_exact(V::WIDTH)).enumerate();
        match self {
            Self::Slopes { standardizer, extra } => {
                let standardizer = standardizer.splat(zero);
                for (index, (x, weight)) in vectors {
                    let u = standardizer.residual(zero.load(x));
                    let terms = formula.terms(index * V::WIDTH, u);
                    sums.add(extra, [u, terms.slope, terms.curvature], zero.load(weight));
                }
            }
            Self::Values { standardizer, end, level } => {
                for (index, (x, weight)) in vectors {
                    let (x, weight) = (zero.load(x) * standardizer.unit, zero.load(weight));
                    let u = (x.max(standardizer.center).min(end * standardizer.unit) - x)
                        * standardizer.gain;
                    let Terms { value, curvature, .. } = formula.terms(index * V::WIDTH, u);
                    sums.slope = (value - level).mul_add(weight, sums.slope);
                    sums.curvature = curvature.max(0.0).mul_add(weight, sums.curvature);
                    // A sample on the level adds exactly nothing, however high that is.
                    sums.magnitude =
                        value.eq(level).select(0.0, value + level).mul_add(weight, sums.magnitude);
                    sums.extra = sums.extra + weight;
                }
            }
        }
        PsiSums::from_array([
            sums.slope.sum(),
            sums.curvature.sum(),
            sums.magnitude.sum(),
            sums.extra.sum(),
        ])
    }

    /// For a loss that only evaluates whole blocks: one sweep records the residuals, and a second
    /// one reads their terms back.
    pub(super) fn sum_in_two_sweeps(
        self,
        evaluate_at: impl for<'a> Fn(&'a [f64], Outputs<'a, f64>) -> Result<()>,
        values: &[f64],
        weights: &[f64],
    ) -> Result<PsiSums<f64>> {
        let mut tape = Tape([(); 4].map(|()| vec![0.0; values.len()]));
        self.sum(&mut tape, values, weights);
        let [u, value, slope, curvature] = &mut tape.0;
        let value = matches!(self, Self::Values { .. }).then_some(&mut value[..]);
        evaluate_at(u, [value, Some(slope), Some(curvature)])?;
        Ok(self.sum(&mut tape, values, weights))
    }
}

/// The residuals, and their values, slopes and curvatures.
struct Tape([Vec<f64>; 4]);

impl Formula for Tape {
    #[inline(always)]
    fn terms<V: Vector<Real = f64>>(&mut self, at: usize, u: V) -> Terms<V> {
        let [residuals, value, slope, curvature] = &mut self.0;
        u.store(&mut residuals[at..]);
        Terms {
            value: u.load(&value[at..]),
            slope: u.load(&slope[at..]),
            curvature: u.load(&curvature[at..]),
        }
    }
}

impl<L: ResidualLoss> Formula for &L {
    #[inline(always)]
    fn terms<V: Vector<Real = f64>>(&mut self, _: usize, u: V) -> Terms<V> {
        L::terms(self, u)
    }
}
