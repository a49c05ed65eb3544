//! A loss and an auxiliary function from outside the crate get its loops and its solver.

use genhuber::{
    Auxiliary, ExponentialAuxiliary, GeneralizedHuber, Loss, QuadraticAuxiliary, ResidualLoss,
    Result, Terms, Vector, center, mad,
};

const X: [f64; 7] = [1.0, 2.0, 3.0, 4.5, 5.0, 7.0, 30.0];

/// The "fair" loss, |r| − log(1 + |r|).
struct Fair;

impl ResidualLoss for Fair {
    #[inline(always)]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let size = r.abs().min(1e300);
        let shrink = (size + 1.0).recip();
        Terms {
            value: r.abs() - size.ln_1p(),
            slope: (size * shrink).copysign(r),
            curvature: shrink * shrink,
        }
    }

    fn is_convex(&self) -> bool {
        true
    }
}

/// f(x) = 1 + x⁴ for x > 0, and 1 otherwise. Its loss is (1 + r⁴)^¼ − 1.
struct Quartic;

impl Auxiliary for Quartic {
    #[inline(always)]
    fn terms<V: Vector>(&self, x: V) -> Terms<V> {
        let x = x.max(0.0);
        let square = x * x;
        Terms { value: square * square + 1.0, slope: square * x * 4.0, curvature: square * 12.0 }
    }

    #[inline(always)]
    fn inverse<V: Vector>(&self, y: V) -> V {
        (y - 1.0).sqrt().sqrt()
    }

    fn makes_convex_loss(&self) -> bool {
        true
    }
}

fn quartic_pull(r: f64) -> f64 {
    r.powi(3) / (1.0 + r.powi(4)).powf(0.75)
}

/// Passes on only the public methods, so the loss has to be built from f.
struct Opaque<A>(A);

impl<A: Auxiliary> Auxiliary for Opaque<A> {
    #[inline(always)]
    fn terms<V: Vector>(&self, x: V) -> Terms<V> {
        self.0.terms(x)
    }

    #[inline(always)]
    fn inverse<V: Vector>(&self, y: V) -> V {
        self.0.inverse(y)
    }
}

/// Where the pulls of `X` balance, by plain bisection.
fn balance(pull: impl Fn(f64) -> f64, scale: f64) -> f64 {
    let (mut low, mut high) = (0.0, 30.0);
    for _ in 0..100 {
        let middle = (low + high) / 2.0;
        let total: f64 = X.iter().map(|x| pull((middle - x) / scale)).sum();
        *(if total > 0.0 { &mut high } else { &mut low }) = middle;
    }
    low
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found:e}, not {expected:e}");
}

#[test]
fn a_custom_loss_is_evaluated_and_centers_data() -> Result<()> {
    let pull = |r: f64| r / (1.0 + r.abs());
    let mut gradient = [0.0; 7];
    Fair.gradient(&[0.0; 7], &X, None, &mut gradient)?;
    for (found, r) in gradient.into_iter().zip(X) {
        assert_close(found, pull(r), 1e-15);
    }
    assert_close(Fair.best_constant(&X, None)?, balance(pull, 1.0), 1e-12);
    assert_close(center(&X, &Fair)?, balance(pull, mad(&X)?), 1e-12);
    Ok(())
}

#[test]
fn a_custom_auxiliary_centers_data() -> Result<()> {
    let loss = GeneralizedHuber::new(Quartic)?;
    assert_close(center(&X, &loss)?, balance(quartic_pull, mad(&X)?), 1e-12);
    Ok(())
}

#[test]
fn a_custom_auxiliary_keeps_its_digits_at_every_size() -> Result<()> {
    let loss = GeneralizedHuber::new(Quartic)?;
    for r in [1e-30f64, -1e-8, 0.01, -0.9, 2.0, 1e3] {
        assert_close(loss.at(r).value, (r.powi(4).ln_1p() / 4.0).exp_m1(), 4e-15);
        assert_close(loss.at(r).slope, quartic_pull(r), 4e-15);
    }
    for r in [1e100, f64::MAX, f64::INFINITY] {
        assert_eq!(loss.at(-r), Terms { value: r, slope: -1.0, curvature: 0.0 });
    }
    Ok(())
}

fn assert_builds(auxiliary: impl Auxiliary + Copy, pull: impl Fn(f64) -> f64) -> Result<()> {
    let expected = balance(&pull, mad(&X)?);
    let closed = GeneralizedHuber::new(auxiliary)?;
    let built = GeneralizedHuber::new(Opaque(auxiliary))?;
    assert_close(center(&X, &closed)?, expected, 1e-12);
    assert_close(center(&X, &built)?, expected, 1e-12);
    assert_close(built.offset(), closed.offset(), 1e-15);
    for r in [0.0, 1e-20, -0.1, 1.0, 2.5] {
        assert_close(built.at(r).value, closed.at(r).value, 4e-15);
        assert_close(built.at(r).slope, pull(r), 4e-15);
        assert_close(built.at(r).curvature, closed.at(r).curvature, 1e-14);
    }
    Ok(())
}

#[test]
fn the_papers_auxiliaries_build_their_closed_forms() -> Result<()> {
    let exponential_pull = |r: f64| (0.5 * r).sinh() / ((0.5 * r).cosh() + 1.5);
    assert_builds(ExponentialAuxiliary::new(0.5, 3.0)?, exponential_pull)?;
    assert_builds(QuadraticAuxiliary::new(2.0)?, |r| r / r.hypot(2.0))
}
