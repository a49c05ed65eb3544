//! What a window has to keep, to give the sums of ψ below a few cuts at any center and scale near
//! those that it was laid out for.
//!
//! Lengths here are in knees from an anchor. ψ is tanh, or else it clips at one knee.

use once_cell::race::OnceBox;

use super::nodes::Nodes;
use crate::center::solver::tanh_column;
use crate::simd::{MAX_WIDTH, TANH_GAIN, Vector, scaled_tanh};

/// Three cuts at the steps of the MAD's influence, and two at the knees of a ψ that clips.
pub(super) const CUTS: usize = 5;

/// Within these limits on the center's shift and the knee's change, the nodes give each sum to about
/// 1e-6 of the window's length. No error bar needs more.
const MAX_SHIFT: f64 = 0.3;
const MAX_STRETCH: f64 = 1.2;
const EDGES: [f64; 5] = [-11.0, -2.2, 0.0, 2.2, 11.0];
const ORDER: usize = 16;
const NODES: usize = (EDGES.len() - 1) * ORDER;

fn nodes() -> &'static Nodes<ORDER> {
    static NODES: OnceBox<Nodes<ORDER>> = OnceBox::new();
    NODES.get_or_init(|| Box::new(Nodes::between(&EDGES)))
}

/// A center and a knee.
#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub(super) shift: f64,
    pub(super) stretch: f64,
}

impl Trial {
    pub(super) fn is_near(self) -> bool {
        self.shift.abs() < MAX_SHIFT && (MAX_STRETCH.recip()..MAX_STRETCH).contains(&self.stretch)
    }
}

/// Of ψ(z), with z = (c − x)/knee.
pub(super) struct PsiTotals {
    /// Σψ′, Σψ′² and Σzψ′.
    pub(super) curvatures: [f64; 3],
    pub(super) squares: f64,
    /// Σψ of the samples below each of the first three cuts.
    pub(super) below: [f64; 3],
}

pub(super) enum Moments {
    /// The nodes' weights below each of the first three cuts, and in all.
    Tanh(Box<[[f64; NODES]; 4]>),
    /// Σ1, Σx and Σx², below each cut. Far samples are clamped, or they would swamp the rest.
    Clipped([[f64; 3]; CUTS]),
}

impl Moments {
    pub(super) fn tanh() -> Self {
        Self::Tanh(Box::new([[0.0; NODES]; 4]))
    }

    pub(super) fn clipped() -> Self {
        Self::Clipped(Default::default())
    }

    pub(super) fn clear(&mut self) {
        match self {
            Self::Tanh(weights) => weights.as_flattened_mut().fill(0.0),
            Self::Clipped(powers) => powers.as_flattened_mut().fill(0.0),
        }
    }

    /// Counts a sample so many times more `below` each cut, and `in_all`.
    #[inline(always)]
    pub(super) fn add<V: Vector<Real = f64>>(
        &mut self,
        zero: V,
        place: f64,
        below: [f64; CUTS],
        in_all: f64,
    ) {
        match self {
            Self::Tanh(weights) => {
                let (panel, shares, total) = nodes().shares(zero, place);
                let inverse = total.recip();
                for (weights, change) in
                    weights.iter_mut().zip([below[0], below[1], below[2], in_all])
                {
                    let weights = &mut weights[panel * ORDER..][..ORDER];
                    for at in (0..ORDER).step_by(V::WIDTH) {
                        let weight = zero.load(&weights[at..]);
                        zero.load(&shares[at..])
                            .mul_add(change * inverse, weight)
                            .store(&mut weights[at..]);
                    }
                }
            }
            Self::Clipped(powers) => {
                let x = place.clamp(-2.0, 2.0);
                for ([count, sum, squares], change) in powers.iter_mut().zip(below) {
                    (*count, *sum, *squares) =
                        (*count + change, *sum + change * x, *squares + change * x * x);
                }
            }
        }
    }

    /// ψ at three points.
    #[inline(always)]
    pub(super) fn psi<V: Vector<Real = f64>>(&self, zero: V, z: [f64; 3]) -> [f64; 3] {
        let mut column = [0.0; MAX_WIDTH];
        column[..3].copy_from_slice(&z);
        for at in (0..3).step_by(V::WIDTH) {
            let z = zero.load(&column[at..]);
            match self {
                Self::Tanh(_) => scaled_tanh(z * TANH_GAIN).store(&mut column[at..]),
                Self::Clipped(_) => z.max(-1.0).min(1.0).store(&mut column[at..]),
            }
        }
        [column[0], column[1], column[2]]
    }

    /// Of a window of `len` samples.
    #[inline(always)]
    pub(super) fn totals<V: Vector<Real = f64>>(
        &self,
        zero: V,
        trial: Trial,
        len: f64,
    ) -> PsiTotals {
        match self {
            Self::Tanh(weights) => tanh_totals(zero, weights, trial),
            Self::Clipped(powers) => clipped_totals(powers, trial, len),
        }
    }
}

#[inline(always)]
fn tanh_totals<V: Vector<Real = f64>>(
    zero: V,
    weights: &[[f64; NODES]; 4],
    trial: Trial,
) -> PsiTotals {
    let (places, gain) = (&nodes().places[..NODES], trial.stretch.recip());
    let [mut residuals, mut tanhs] = [[0.0; NODES]; 2];
    for at in (0..NODES).step_by(V::WIDTH) {
        let z = (-zero.load(&places[at..]) + trial.shift) * gain;
        z.store(&mut residuals[at..]);
    }
    tanh_column(zero, 1.0, &residuals, &mut tanhs);
    let (mut curvatures, mut squares, mut below) = ([zero; 3], zero, [zero; 3]);
    for at in (0..NODES).step_by(V::WIDTH) {
        let (t, weight) = (zero.load(&tanhs[at..]), zero.load(&weights[3][at..]));
        let curvature = t.mul_add(-t, 1.0);
        let stiffness = curvature * weight;
        curvatures[0] = curvatures[0] + stiffness;
        curvatures[1] = stiffness.mul_add(curvature, curvatures[1]);
        curvatures[2] = stiffness.mul_add(zero.load(&residuals[at..]), curvatures[2]);
        squares = (t * t).mul_add(weight, squares);
        for (sum, weights) in below.iter_mut().zip(weights) {
            *sum = t.mul_add(zero.load(&weights[at..]), *sum);
        }
    }
    PsiTotals {
        curvatures: [curvatures[0].sum(), curvatures[1].sum(), curvatures[2].sum()],
        squares: squares.sum(),
        below: [below[0].sum(), below[1].sum(), below[2].sum()],
    }
}

#[inline(always)]
fn clipped_totals(
    powers: &[[f64; 3]; CUTS],
    Trial { shift, stretch }: Trial,
    len: f64,
) -> PsiTotals {
    let ([.., low, high], gain) = (powers, stretch.recip());
    // Σ1, Σz and Σz² of the samples from the lower knee up to a cut.
    let from_low = |end: &[f64; 3]| {
        let [count, sum, squares] = [0, 1, 2].map(|power| end[power] - low[power]);
        let lead = shift * count - sum;
        [count, lead * gain, (shift * (lead - sum) + squares) * gain * gain]
    };
    let [inside, lead, squares] = from_low(high);
    let below = [0, 1, 2].map(|cut| match powers[cut][0] {
        count if count <= low[0] => count,
        count if count >= high[0] => low[0] + lead - (count - high[0]),
        _ => low[0] + from_low(&powers[cut])[1],
    });
    PsiTotals { curvatures: [inside, inside, lead], squares: squares + (len - inside), below }
}
