//! The center through the Rust API.

use std::sync::atomic::{AtomicUsize, Ordering};

use genhuber::*;
use ndarray::{Array, Array1, Axis, array, s};

const ORDINARY: [f64; 7] = [1.0, 2.0, 3.0, 4.5, 5.0, 7.0, 30.0];
/// Of `ORDINARY` under the default loss, from 400-bit arithmetic.
const CENTER: f64 = 4.6204859066206865;

fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 2e-12, "{found} is not {expected}");
}

fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

/// Evenly spread, without order or pattern.
fn scattered(len: usize) -> Vec<f64> {
    (1..=len).map(|index| (index as f64 * 0.6180339887).fract() * 18.0 - 9.0).collect()
}

#[test]
fn slices_stacks_and_long_lanes_agree_with_exact_arithmetic() -> Result<()> {
    let loss = LogExp::default();
    assert_near(center(&ORDINARY, &loss)?, CENTER);
    let unspread = Center::new(&loss).scale_rule(genhuber::ScaleRule::Mad);
    assert_near(unspread.of(&ORDINARY.repeat(30_000))?, CENTER);
    assert!((center(&ORDINARY.map(|x| x as f32), &loss)? - CENTER as f32).abs() < 2e-5);

    let stack = Array::from_shape_fn((7, 3, 40), |(row, _, column)| ORDINARY[row] + column as f64);
    let centers = Center::new(&loss).along(stack.slice(s![..;-1, .., ..;2]), &[Axis(0)])?;
    assert_eq!(centers.shape(), [3, 20]);
    centers.indexed_iter().for_each(|(at, &found)| assert_near(found, CENTER + 2.0 * at[1] as f64));
    Ok(())
}

#[test]
fn weights_scales_and_estimates() -> Result<()> {
    let (loss, x) = (LogExp::new(1.0, 0.0)?, array![[0.0, 0.0], [5.0, 50.0]]);
    let options = Center::new(&loss).weights(&[3.0, 1.0]).scales(&[1.0, 10.0]);
    let found = options.estimate_along(&x, &[Axis(0)])?;
    assert_near(found.center[0], 0.34650550738381314);
    assert_near(found.center[1], 3.4650550738381314);
    assert_near(found.stderr[1], 10.0 * found.stderr[0]);
    assert_eq!(found.count, array![2, 2].into_dyn());
    assert_near(mad(&ORDINARY)?, 2.5 / 0.6744897501960817);
    Ok(())
}

#[test]
fn nan_infinity_and_empty_lanes() -> Result<()> {
    let (loss, x) = (Huber::default(), [1.0, f64::NAN, 3.0]);
    let with = |policy| Center::new(&loss).nan_policy(policy).of(&x);
    assert!(with(NanPolicy::Propagate)?.is_nan());
    assert_eq!(with(NanPolicy::Omit)?, 2.0);
    assert!(message(with(NanPolicy::Raise)).starts_with("x contains NaN"));
    assert_eq!(Center::new(&loss).weights(&[1.0, 0.0, 1.0]).of(&x)?, 2.0);
    assert_eq!(center(&[1.0, f64::INFINITY], &loss)?, f64::INFINITY);

    let empty = Center::new(&loss).estimate(&Array1::<f64>::zeros(0))?;
    assert!(empty.center.is_nan() && empty.count == 0);
    Ok(())
}

#[test]
fn bad_arguments_are_named() {
    let (loss, x) = (Huber::default(), array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    let options = || Center::new(&loss);
    assert_eq!(message(LogExp::new(0.0, 0.0)), "a must be positive and finite, not 0.0");
    assert_eq!(
        message(options().scale(-1.0).of(&x)),
        "scale must be positive and finite, not -1.0"
    );
    assert!(
        message(options().scales(&[1.0, 1.0]).along(&x, &[Axis(0)]))
            .starts_with("scale must have shape [3]")
    );
    assert!(
        message(options().weights(&[1.0, 1.0]).of(&x))
            .starts_with("weights must have shape [2, 3]")
    );
    assert!(matches!(
        options().weights(&[1.0, 1.0, -1.0]).along(&x, &[Axis(1)]),
        Err(Error::Domain { argument: "weights", index: 2, .. })
    ));
    for axes in [&[Axis(2)][..], &[Axis(0), Axis(0)]] {
        assert!(
            message(options().along(&x, axes)).starts_with("axes must be distinct and below 2")
        );
    }
    assert!(message(group_center(&[1.0], &[1, 2], &loss)).starts_with("labels must have shape"));
    assert!(message(rolling_center(&[1.0], Window::new(0), &loss)).starts_with("window must"));
    assert!(message(loss.mean(&[1.0], &[1.0, 2.0], None)).starts_with("y_pred must have shape"));
}

#[test]
fn a_result_too_large_is_an_error() {
    let one = ndarray::arr0(1.0);
    let huge = one.broadcast((2, 1 << 55)).unwrap();
    assert!(matches!(Center::new(&Absolute).along(huge, &[Axis(0)]), Err(Error::OutOfMemory(_))));
}

#[test]
fn the_thread_count_changes_no_bit() {
    let x = scattered(400_000);
    let bits = [1, 2, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| center(&x, &LogExp::default()).unwrap().to_bits())
    });
    assert_eq!(bits, [bits[0]; 3]);
}

/// Log-cosh, counting the vectors that it is evaluated on.
#[derive(Default)]
struct Counting(AtomicUsize);

impl ResidualLoss for Counting {
    #[inline(always)]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        self.0.fetch_add(1, Ordering::Relaxed);
        LogCosh.terms(r)
    }

    fn is_convex(&self) -> bool {
        true
    }
}

/// The cost of `algorithm`, in gradient passes over `x`.
fn passes<R>(x: &[f64], algorithm: impl Fn(&Counting) -> Result<R>) -> f64 {
    let [one_pass, all] = [Counting::default(), Counting::default()];
    one_pass.gradient(x, x, None, &mut x.to_vec()).unwrap();
    algorithm(&all).unwrap();
    all.0.into_inner() as f64 / one_pass.0.into_inner() as f64
}

#[test]
fn algorithm_1_takes_log_n_passes() {
    for power in [8, 14] {
        let x = scattered(1 << power);
        let found = passes(&x, |loss| centralizing_pair(&x, loss));
        assert!((found - f64::from(power)).abs() <= 1.0, "{found} passes for 2^{power}");
    }
}

#[test]
fn algorithm_2_takes_log_d_over_eps_passes() {
    let x = scattered(2048);
    for eps in [1e-2, 1e-9] {
        let found = passes(&x, |loss| bisect_center(&x, loss, eps, None));
        assert!((found - (18.0 / eps).log2()).abs() <= 1.0, "{found} passes for {eps}");
    }
}

#[test]
fn groups_are_found_however_rare_their_labels() -> Result<(), Error> {
    for (rows, common) in [(0, 1), (7, 3), (64, 1), (1003, 10), (1003, 700)] {
        let label = |row: i32| if row % 400 == 5 { -row } else { row * row % common };
        let labels: Vec<_> = (0..rows).map(label).collect();
        let x: Vec<_> = labels.iter().map(|&label| f64::from(label)).collect();
        let expected = Vec::from_iter(std::collections::BTreeSet::from_iter(labels.clone()));
        let (keys, centers) = group_center(&x, &labels, &Absolute)?;
        assert_eq!(centers, Vec::from_iter(expected.iter().map(|&key| f64::from(key))));
        assert_eq!(keys, expected);
    }
    Ok(())
}
