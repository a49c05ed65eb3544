//! Σtanh of a moving window, in time that does not grow with it.
//!
//! On each of a few panels, tanh((c − x)/knee) is a polynomial in x to within rounding. So a sample
//! can be spread over its panel's Chebyshev nodes, which then stand in for the window at any c and
//! knee near those that the panels were laid out for.

use once_cell::race::OnceBox;

use super::nodes::Nodes;
use crate::center::solver::{is_in_range, series_root};
use crate::data::Samples;
use crate::pass::LaneResult;
use crate::simd::{Compensated, Vector, dispatch};

/// In knees from the anchor. Each panel is about as wide as tanh's poles are far from it, and beyond
/// the last tanh is ±1.
const EDGES: [f64; PANELS + 1] = [-24.0, -10.0, -4.0, -1.4, 0.0, 1.4, 4.0, 10.0, 24.0];
const PANELS: usize = 8;
/// Nodes to a panel. Within the two limits below, they give tanh to 4e-14.
const ORDER: usize = 24;
/// How far the center may stray from the anchor, in knees, and by what factor the knee may change.
const MAX_SHIFT: f64 = 0.4;
const MAX_STRETCH: f64 = 1.25;
/// The error is a share of the knee, so that must not be too many MADs wide.
const MAX_KNEE: f64 = 12.0;
/// A shorter window is as fast to sum directly.
const LEAST_WINDOW: usize = 256;
/// Laying the panels out costs about as much as this many direct sums.
const LEAST_LIFETIME: usize = 16;

fn nodes() -> &'static Nodes<ORDER> {
    static NODES: OnceBox<Nodes<ORDER>> = OnceBox::new();
    NODES.get_or_init(|| Box::new(Nodes::between(&EDGES)))
}

#[derive(Default)]
pub(super) struct Panels {
    laid_out: Option<Box<Layout>>,
    /// Windows to go before they may be laid out again.
    rest: usize,
}

struct Layout {
    anchor: f64,
    knee: f64,
    counts: [isize; PANELS],
    weights: [f64; PANELS * ORDER],
    /// The two parts of each weight's compensated sum. Tied samples would bias a plain one.
    parts: [[f64; PANELS * ORDER]; 2],
}

impl Panels {
    /// Takes note that these samples have come or gone.
    pub(super) fn update(&mut self, samples: &[f64], is_present: bool) {
        if let Some(layout) = &mut self.laid_out {
            dispatch!(f64, zero => layout.spread(zero, samples, if is_present { 1 } else { -1 }));
        }
    }

    /// The root of Σtanh((c − x)/`knee`) over the `window`, unless the panels cannot vouch for it.
    pub(super) fn root(
        &mut self,
        window: &[f64],
        start: f64,
        knee: f64,
        resolution: f64,
        tolerance: f64,
    ) -> LaneResult<Option<f64>> {
        self.rest = self.rest.saturating_sub(1);
        self.laid_out.take_if(|layout| !layout.serves(start, knee));
        if window.len() < LEAST_WINDOW || knee > MAX_KNEE * resolution || !is_in_range(start, knee)
        {
            return Ok(None);
        }
        if self.laid_out.is_none() && self.rest == 0 {
            let weights = [0.0; PANELS * ORDER];
            let layout =
                Layout { anchor: start, knee, counts: [0; PANELS], weights, parts: [weights; 2] };
            (self.laid_out, self.rest) = (Some(Box::new(layout)), LEAST_LIFETIME);
            self.update(window, true);
        }
        let Some(layout) = &self.laid_out else { return Ok(None) };
        let first = layout.counts.iter().position(|&count| count > 0).unwrap_or(0);
        let last = layout.counts.iter().rposition(|&count| count > 0).unwrap_or(0);
        let mut stand_ins = Samples { values: &nodes().places, weights: Some(&layout.weights) }
            .part(first * ORDER..(last + 1) * ORDER);
        // The series takes a small share of the tolerance, and leaves the rest to the panels.
        let [start, knee, tolerance] =
            [start - layout.anchor, knee, tolerance / 8.0].map(|length| length / layout.knee);
        let shift = series_root(&mut stand_ins, start, knee, tolerance)?;
        Ok(shift
            .filter(|shift| shift.abs() <= MAX_SHIFT)
            .map(|shift| layout.anchor + shift * layout.knee))
    }
}

impl Layout {
    /// With some room for the center to move on from its `start`.
    fn serves(&self, start: f64, knee: f64) -> bool {
        (start - self.anchor).abs() < 0.95 * MAX_SHIFT * self.knee
            && (MAX_STRETCH.recip()..MAX_STRETCH).contains(&(knee / self.knee))
    }

    #[inline(always)]
    fn spread<V: Vector<Real = f64>>(&mut self, zero: V, samples: &[f64], change: isize) {
        let (nodes, gain) = (nodes(), self.knee.recip());
        for x in samples {
            let (panel, shares, total) = nodes.shares(zero, (x - self.anchor) * gain);
            self.counts[panel] += change;
            let first = panel * ORDER;
            let (factor, [sums, errors]) = (change as f64 / total, &mut self.parts);
            for at in (0..ORDER).step_by(V::WIDTH) {
                let (sums, errors) = (&mut sums[first + at..], &mut errors[first + at..]);
                let mut weight = Compensated::from_parts([zero.load(sums), zero.load(errors)]);
                weight.push(zero.load(&shares[at..]) * factor);
                weight.parts()[0].store(sums);
                weight.parts()[1].store(errors);
                weight.value().store(&mut self.weights[first + at..]);
            }
        }
    }
}
