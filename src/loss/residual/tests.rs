//! The promises that the losses make to the solver, against their own ψ and ψ′. The conformance
//! suite in Python holds those two to mpmath.

use super::*;
use crate::loss::{Form, ResidualLoss, Terms};
use crate::simd::{Register, Vector, dispatch};

fn smooth_losses() -> crate::Result<Vec<AnyResidualLoss>> {
    Ok(vec![
        LogExp::new(0.7, 0.0)?.into(),
        LogExp::new(0.7, 1e-3)?.into(),
        LogExp::new(6.0, 50.0)?.into(),
        PseudoHuber::new(0.3)?.into(),
        Barron::new(1.0, 2.5)?.into(),
        AsymmetricLogExp::default().into(),
        AsymmetricLogExp::new(1.5, 9.0, 0.2, 7.0)?.into(),
        GeneralizedHuber::new(ExponentialAuxiliary::new(2.0, 1.0)?)?.into(),
        GeneralizedHuber::new(QuadraticAuxiliary::new(2.0)?)?.into(),
    ])
}

/// ψ and ψ′.
fn derivatives(loss: &AnyResidualLoss, r: f64) -> (f64, f64) {
    let Terms { slope, curvature, .. } = loss.at(r);
    (slope, curvature)
}

/// The logarithm of the gap, and its decay.
fn tail(loss: &AnyResidualLoss, r: f64) -> (f64, f64) {
    dispatch!(f64, zero => {
        let tail = loss.tail(zero.splat(r)).unwrap();
        (tail.log_gap.elements()[0], tail.decay.elements()[0])
    })
}

fn both_sides(sizes: impl IntoIterator<Item = f64>) -> impl Iterator<Item = f64> {
    sizes.into_iter().flat_map(|size| [size, -size])
}

#[test]
fn a_tail_is_the_gap_to_the_limiting_slope() -> crate::Result<()> {
    for (index, loss) in smooth_losses()?.iter().enumerate() {
        for r in both_sides([1.5, 3.0, 8.0, 40.0]) {
            let limit = derivatives(loss, r * f64::INFINITY).0.abs();
            let ((slope, curvature), (log_gap, decay)) = (derivatives(loss, r), tail(loss, r));
            let gap = log_gap.exp();
            assert!((slope.abs() + gap - limit).abs() < 2e-15 * limit, "loss {index} at {r}");
            assert!((decay * gap / curvature - 1.0).abs() < 1e-13, "loss {index} at {r}");
        }
    }
    Ok(())
}

#[test]
fn a_tail_goes_on_falling_where_the_gap_underflows() -> crate::Result<()> {
    for (index, loss) in smooth_losses()?.iter().enumerate() {
        for r in both_sides([2e3, 1e100, 1e300]) {
            let (near, far) = (tail(loss, r * 0.9999).0, tail(loss, r * 1.0001).0);
            let fall = tail(loss, r).1 * (2e-4 * r.abs());
            assert!(((near - far) / fall - 1.0).abs() < 1e-7, "loss {index} at {r}");
            assert_eq!(tail(loss, r * f64::INFINITY).0, f64::NEG_INFINITY);
        }
    }
    // The gap is δ³/(2r²), though δ/r is below the floats.
    let expected = -1500.0 * 10f64.ln() - 2f64.ln();
    assert!((tail(&PseudoHuber::new(1e-300)?.into(), 1e300).0 / expected - 1.0).abs() < 1e-15);
    Ok(())
}

#[test]
fn the_concordance_bounds_how_fast_the_curvature_changes() -> crate::Result<()> {
    let mut losses = smooth_losses()?;
    for alpha in [1.01, 1.5, 1.999] {
        losses.push(Barron::new(alpha, 0.6)?.into());
    }
    for (index, loss) in losses.iter().enumerate() {
        let concordance = match loss.form() {
            Form::Smooth { concordance } => concordance,
            Form::Tanh { rate } => 2.0 * rate,
            form => panic!("loss {index} is {form:?}"),
        };
        for r in (-1000..1000).map(|step| f64::from(step) * 0.01) {
            let change = derivatives(loss, r + 0.01).1 / derivatives(loss, r).1;
            assert!(change.ln().abs() <= concordance * 0.01 + 1e-13, "loss {index} at {r}");
        }
    }
    Ok(())
}

#[test]
fn precomputed_defaults_equal_what_new_computes() -> crate::Result<()> {
    assert_eq!(AsymmetricLogExp::default(), AsymmetricLogExp::new(1.0, 2.0, 1.0, 1.0)?);
    assert_eq!(LogExp::default(), LogExp::new(0.83, 0.0)?);
    Ok(())
}
