//! Chebyshev nodes that stand in for samples.
//!
//! Where a function is a polynomial on a panel, its value at a sample is a weighted sum of those at
//! the panel's nodes. The weights are Lagrange's, by the barycentric formula (Berrut and Trefethen,
//! 2004), and do not depend on the function.

use std::f64::consts::PI;

use crate::simd::{Mask, Vector};

/// `ORDER` nodes on each panel, which is a multiple of any vector's width.
pub(super) struct Nodes<const ORDER: usize> {
    edges: &'static [f64],
    pub(super) places: Vec<f64>,
    barycentric: [f64; ORDER],
}

impl<const ORDER: usize> Nodes<ORDER> {
    pub(super) fn between(edges: &'static [f64]) -> Self {
        let angle = |node: usize| (node as f64 + 0.5) * PI / ORDER as f64;
        let places = edges.windows(2).flat_map(|ends| {
            let (middle, radius) = (ends[0].midpoint(ends[1]), (ends[1] - ends[0]) / 2.0);
            (0..ORDER).map(move |node| middle - radius * angle(node).cos())
        });
        let barycentric = std::array::from_fn(|node| angle(node).sin() * (-1f64).powi(node as i32));
        Self { edges, places: places.collect(), barycentric }
    }

    /// The panel of a `place`, which is clamped to the edges, the shares of its nodes, and their sum.
    #[inline(always)]
    pub(super) fn shares<V: Vector<Real = f64>>(
        &self,
        zero: V,
        place: f64,
    ) -> (usize, [f64; ORDER], f64) {
        let last = self.edges.len() - 1;
        let place = place.max(self.edges[0]).min(self.edges[last]);
        let panel = self.edges[1..last].iter().map(|&edge| usize::from(edge <= place)).sum();
        let (places, mut shares, mut total) =
            (&self.places[panel * ORDER..][..ORDER], [0.0; ORDER], zero);
        for at in (0..ORDER).step_by(V::WIDTH) {
            let gap = zero.load(&places[at..]) - place;
            let share = zero.load(&self.barycentric[at..]) / gap.eq(0.0).select(1e-100, gap);
            share.store(&mut shares[at..]);
            total = total + share;
        }
        (panel, shares, total.sum())
    }
}
