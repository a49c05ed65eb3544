//! The Rust kernels: `cargo bench`.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use genhuber::*;
use ndarray::{ArrayView2, Axis};

const LEN: usize = 1_000_000;

/// Cauchy-distributed, by the inverse of its distribution function on a scrambled grid.
fn samples() -> Vec<f64> {
    let uniform = |index: usize| ((index as f64).powi(2) * 0.6180339887).fract();
    (0..LEN).map(|index| (std::f64::consts::PI * (uniform(index) - 0.5)).tan()).collect()
}

fn centers(criterion: &mut Criterion) {
    let (x, loss) = (samples(), LogExp::default());
    let options = Center::new(&loss);
    let stack = ArrayView2::from_shape((25, LEN / 25), &x).unwrap();
    let rows = ArrayView2::from_shape((1000, LEN / 1000), &x).unwrap();
    let labels: Vec<_> = (0..LEN).map(|row| row % 1000).collect();
    let mut group = criterion.benchmark_group("center");
    group.throughput(Throughput::Elements(LEN as u64));
    group.bench_function("mad", |b| b.iter(|| mad(black_box(&x))));
    group.bench_function("long lane", |b| b.iter(|| options.of(black_box(&x))));
    group
        .bench_function("fixed scale", |b| b.iter(|| options.clone().scale(1.0).of(black_box(&x))));
    group.bench_function("huber", |b| b.iter(|| center(black_box(&x), &Huber::default())));
    group.bench_function("tukey", |b| b.iter(|| center(black_box(&x), &Tukey::default())));
    group.bench_function("stack", |b| b.iter(|| options.along(black_box(stack), &[Axis(0)])));
    group.bench_function("rows", |b| b.iter(|| options.along(black_box(rows), &[Axis(1)])));
    group.bench_function("groups", |b| b.iter(|| options.by_group(black_box(&x), &labels)));
    group
        .bench_function("rolling", |b| b.iter(|| options.rolling(black_box(&x), Window::new(101))));
}

fn losses_in<T: Float>(criterion: &mut Criterion, name: &str, convert: fn(f64) -> T) {
    let y_pred: Vec<_> = samples().into_iter().map(convert).collect();
    let y_true: Vec<_> = (0..LEN).map(|row| convert((row % 2) as f64)).collect();
    let (mut gradient, mut hessian) = (y_true.clone(), y_true.clone());
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(LEN as u64));
    group.bench_function("log-cosh mean", |b| {
        b.iter(|| LogCosh.mean(&y_true, black_box(&y_pred), None))
    });
    group.bench_function("log-cosh derivatives", |b| {
        b.iter(|| LogCosh.gradient_hessian(&y_true, &y_pred, None, &mut gradient, &mut hessian))
    });
    group.bench_function("logistic derivatives", |b| {
        b.iter(|| Logistic.gradient_hessian(&y_true, &y_pred, None, &mut gradient, &mut hessian))
    });
}

fn losses(criterion: &mut Criterion) {
    losses_in(criterion, "f64", |x| x);
    losses_in(criterion, "f32", |x| x as f32);
}

criterion_group!(benches, centers, losses);
criterion_main!(benches);
