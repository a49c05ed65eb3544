//! The generalized loss on many residuals at once, with a fixed number of calls to f and its kin.

use super::Auxiliary;
use super::formula::{AuxiliaryTerms, Construction, Integrals, NODES};
use crate::Result;
use crate::loss::Terms;
use crate::simd::{MAX_WIDTH, Register, Vector, dispatch};

/// One of the four functions that make up an auxiliary.
#[derive(Clone, Copy)]
pub(crate) enum Function {
    Value,
    Slope,
    Curvature,
    Inverse,
}

/// An auxiliary function that works on slices, and may fail.
pub(crate) trait Functions {
    /// `function` at each of `points`.
    fn call(&self, function: Function, points: &[f64]) -> Result<Vec<f64>>;

    /// f, f′ and f″ at each of `points`.
    fn call_terms(&self, points: &[f64]) -> Result<Terms<Vec<f64>>> {
        Ok(Terms {
            value: self.call(Function::Value, points)?,
            slope: self.call(Function::Slope, points)?,
            curvature: self.call(Function::Curvature, points)?,
        })
    }
}

impl<A: Auxiliary> Functions for A {
    fn call(&self, function: Function, points: &[f64]) -> Result<Vec<f64>> {
        let mut results = padded(points);
        dispatch!(f64, zero => for at in starts(zero, results.len()) {
            let x = zero.load(&results[at..]);
            let result = match function {
                Function::Value => self.terms(x).value,
                Function::Slope => self.terms(x).slope,
                Function::Curvature => self.terms(x).curvature,
                Function::Inverse => self.inverse(x),
            };
            result.store(&mut results[at..]);
        });
        results.truncate(points.len());
        Ok(results)
    }
}

/// `values`, with zeros up to a whole number of vectors.
fn padded(values: &[f64]) -> Vec<f64> {
    let mut padded = values.to_vec();
    padded.resize(values.len().next_multiple_of(MAX_WIDTH), 0.0);
    padded
}

/// Where each vector of a slice starts.
#[cfg_attr(not(debug_assertions), inline(always))]
fn starts<V: Vector>(_: V, len: usize) -> impl Iterator<Item = usize> {
    (0..len).step_by(V::WIDTH)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn load_terms<V: Vector<Real = f64>>(zero: V, terms: &Terms<Vec<f64>>, at: usize) -> Terms<V> {
    Terms {
        value: zero.load(&terms.value[at..]),
        slope: zero.load(&terms.slope[at..]),
        curvature: zero.load(&terms.curvature[at..]),
    }
}

/// `points`, followed by their negatives.
fn mirrored(points: &[f64]) -> Vec<f64> {
    points.iter().copied().chain(points.iter().map(|&x| -x)).collect()
}

impl Construction {
    /// ρ, ψ and ψ′ at each of `residuals`.
    pub(crate) fn evaluate(&self, f: &dyn Functions, residuals: &[f64]) -> Result<Terms<Vec<f64>>> {
        let r = padded(residuals);
        let len = r.len();
        let mut sizes = vec![0.0; len];
        dispatch!(f64, zero => for at in starts(zero, len) {
            self.size(zero.load(&r[at..])).store(&mut sizes[at..]);
        });
        let sides = f.call_terms(&mirrored(&sizes))?;
        let sums: Vec<_> = (0..len).map(|at| sides.value[at] + sides.value[len + at]).collect();
        let levels = f.call(Function::Inverse, &sums)?;
        let at_levels = f.call_terms(&levels)?;

        // These hold one row of `len` points for each node.
        let [mut inner, mut between] = [(); 2].map(|()| vec![0.0; NODES.len() * len]);
        dispatch!(f64, zero => for at in starts(zero, len) {
            let (size, level) = (zero.load(&sizes[at..]), zero.load(&levels[at..]));
            for (row, node) in NODES.into_iter().enumerate() {
                let points = self.nodes(node, size, level);
                points.0.store(&mut inner[row * len + at..]);
                points.1.store(&mut between[row * len + at..]);
            }
        });
        let curvatures = f.call(Function::Curvature, &mirrored(&inner))?;
        let (ahead, behind) = curvatures.split_at(inner.len());
        let slopes = f.call(Function::Slope, &between)?;

        let mut results = [(); 3].map(|()| vec![0.0; len]);
        dispatch!(f64, zero => for at in starts(zero, len) {
            let direct = self.direct(AuxiliaryTerms {
                ahead: load_terms(zero, &sides, at),
                behind: load_terms(zero, &sides, len + at),
                level: zero.load(&levels[at..]),
                at_level: load_terms(zero, &at_levels, at),
            });
            let mut integrals = Integrals::new(zero);
            for (row, node) in NODES.into_iter().enumerate() {
                let at = row * len + at;
                let curvatures = zero.load(&ahead[at..]) + zero.load(&behind[at..]);
                integrals.add(node, curvatures, zero.load(&slopes[at..]));
            }
            let terms = self.terms(zero.load(&r[at..]), direct, integrals);
            terms.value.store(&mut results[0][at..]);
            terms.slope.store(&mut results[1][at..]);
            terms.curvature.store(&mut results[2][at..]);
        });
        results.iter_mut().for_each(|result| result.truncate(residuals.len()));
        let [value, slope, curvature] = results;
        Ok(Terms { value, slope, curvature })
    }
}
