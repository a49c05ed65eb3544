//! The Rust kernels: `cargo bench`.

use std::hint::black_box;

use divan::Bencher;
use genhuber::*;
use ndarray::{ArrayView2, Axis};

const LEN: usize = 1_000_000;

/// Cauchy-distributed, by the inverse of its distribution function on a scrambled grid.
fn samples() -> Vec<f64> {
    let uniform = |index: usize| ((index as f64).powi(2) * 0.6180339887).fract();
    (0..LEN).map(|index| (std::f64::consts::PI * (uniform(index) - 0.5)).tan()).collect()
}

/// Times `work` on the samples.
fn time<R>(bencher: Bencher<'_, '_>, mut work: impl FnMut(&[f64]) -> Result<R>) {
    let x = samples();
    bencher.counter(LEN).bench_local(|| work(black_box(&x)).unwrap());
}

#[divan::bench(args = ["mad", "long lane", "fixed scale", "huber", "tukey"])]
fn lane(bencher: Bencher<'_, '_>, work: &str) {
    time(bencher, |x| match work {
        "mad" => mad(x),
        "fixed scale" => Center::new(&LogExp::default()).scale(1.0).of(x),
        "huber" => center(x, &Huber::default()),
        "tukey" => center(x, &Tukey::default()),
        _ => center(x, &LogExp::default()),
    });
}

#[divan::bench(args = [[25, 0], [1000, 1]])]
fn along(bencher: Bencher<'_, '_>, rows_and_axis: [usize; 2]) {
    let [rows, axis] = rows_and_axis;
    time(bencher, |x| {
        let matrix = ArrayView2::from_shape((rows, LEN / rows), x).unwrap();
        Center::new(&LogExp::default()).along(matrix, &[Axis(axis)])
    });
}

#[divan::bench]
fn groups(bencher: Bencher<'_, '_>) {
    let labels: Vec<_> = (0..LEN).map(|row| row % 1000).collect();
    time(bencher, |x| group_center(x, &labels, &LogExp::default()));
}

#[divan::bench]
fn rolling(bencher: Bencher<'_, '_>) {
    time(bencher, |x| rolling_center(x, Window::new(101), &LogExp::default()));
}

fn losses_in<T: Float>(bencher: Bencher<'_, '_>, work: &str, convert: fn(f64) -> T) {
    let y_pred: Vec<_> = samples().into_iter().map(convert).collect();
    let y_true: Vec<_> = (0..LEN).map(|row| convert((row % 2) as f64)).collect();
    let (mut gradient, mut hessian) = (y_true.clone(), y_true.clone());
    time(bencher, |_| match work {
        "log-cosh mean" => LogCosh.mean(&y_true, &y_pred, None).map(|mean| _ = black_box(mean)),
        "log-cosh derivatives" => {
            LogCosh.gradient_hessian(&y_true, &y_pred, None, &mut gradient, &mut hessian)
        }
        _ => Logistic.gradient_hessian(&y_true, &y_pred, None, &mut gradient, &mut hessian),
    });
}

const LOSSES: [&str; 3] = ["log-cosh mean", "log-cosh derivatives", "logistic derivatives"];

#[divan::bench(args = LOSSES)]
fn double(bencher: Bencher<'_, '_>, work: &str) {
    losses_in(bencher, work, |x| x);
}

#[divan::bench(args = LOSSES)]
fn single(bencher: Bencher<'_, '_>, work: &str) {
    losses_in(bencher, work, |x| x as f32);
}

fn main() {
    divan::main();
}
