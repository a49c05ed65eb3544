//! Error bars, outliers and windows of time through the Rust API.

use genhuber::*;
use ndarray::{Array, Axis, array};

fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() < tolerance, "{found} is not {expected}");
}

/// Exponential, without order or pattern.
fn skewed(len: usize) -> Vec<f64> {
    (1..=len).map(|index| -(index as f64 * 0.6180339887).fract().ln()).collect()
}

#[test]
fn the_mean_of_each_group_has_students_interval() -> Result<()> {
    let (x, labels) = ([1.0, 7.0, 3.0, 9.0, 8.0], ["b", "a", "b", "a", "a"]);
    let (keys, found) = Center::new(&Squared).estimate_by_group(&x, &labels)?;
    let (low, high) = found.interval(0.95)?;
    assert_eq!((keys, &found.count), (vec!["a", "b"], &array![3, 2]));
    // From a table of t, on 2 and 1 degrees of freedom.
    assert_near(low[0], 8.0 - 4.30265 / 3f64.sqrt(), 1e-5);
    assert_near(high[1], 2.0 + 12.7062, 1e-4);
    assert!(found.interval(95.0).unwrap_err().to_string().starts_with("level must be"));
    Ok(())
}

#[test]
fn equal_sampling_weights_change_nothing_and_counts_are_repeats() -> Result<()> {
    let (x, loss, weights) = (skewed(50), LogExp::default(), [3.0; 50]);
    let (plain, weighted) = (Center::new(&loss), Center::new(&loss).weights(&weights));
    assert_near(weighted.estimate(&x)?.stderr, plain.estimate(&x)?.stderr, 1e-12);
    let counted = weighted.weight_kind(WeightKind::Counts).estimate(&x)?;
    assert_near(counted.stderr, plain.estimate(&x.repeat(3))?.stderr, 1e-12);
    Ok(())
}

#[test]
fn a_window_of_time_has_the_estimate_of_its_samples() -> Result<()> {
    let (x, loss) = (skewed(600), LogExp::default());
    let times: Vec<i64> = (0..600).map(|index| index * index / 100).collect();
    let found = Center::new(&loss).estimate_rolling(&x, TimeWindow::of_ticks(&times, 2000))?;
    for (at, time) in times.iter().enumerate().skip(2) {
        let start = times.partition_point(|earlier| time - earlier >= 2000);
        let expected = Center::new(&loss).estimate(&x[start..=at])?;
        assert_eq!((found.scale[at], found.count[at]), (expected.scale, expected.count));
        assert_near(found.center[at], expected.center, 1e-11);
        assert_near(found.stderr[at] / expected.stderr, 1.0, 1e-4);
    }
    Ok(())
}

#[test]
fn bad_times_are_refused_by_position() {
    let message = |times: &[f64]| {
        rolling_center(&[0.0; 3], TimeWindow::new(times, 1.0), &Absolute).unwrap_err().to_string()
    };
    assert!(message(&[0.0, 2.0, 1.0]).ends_with("go back at position 2"));
    assert!(message(&[0.0, f64::NAN, 1.0]).ends_with("at position 1 is not"));
    assert_eq!(message(&[0.0]), "times must have shape [3], not [1]");
}

#[test]
fn scores_land_on_their_samples_in_any_layout() -> Result<()> {
    let x = Array::from_shape_vec((3, 4, 5), skewed(60)).unwrap().permuted_axes([2, 0, 1]);
    let (options, axes) = (Center::new(&Absolute), [Axis(0), Axis(2)]);
    let (medians, mads) = (options.along(&x, &axes)?, options.mad_along(&x, &axes)?);
    let scores = options.zscore_along(&x, &axes, 0.0)?;
    for ((i, lane, k), sample) in x.indexed_iter() {
        assert_near(scores[[i, lane, k]], (sample - medians[lane]) / mads[lane], 1e-12);
    }
    let by_group = options.zscore_by_group(&[1.0, 5.0, 3.0, 5.0], &[0, 1, 0, 1], 4.0)?;
    assert_eq!(by_group, [-0.25, 0.0, 0.25, 0.0]);
    Ok(())
}

#[test]
fn the_hampel_filter_keeps_nan_and_the_steps_of_a_sensor() -> Result<()> {
    let x = [5.0f32, 6.0, 5.0, f32::NAN, 5.0, 50.0, 5.0, 5.0];
    let window = Window::new(5).centered(true).min_count(1);
    let Filtered { values, outliers, .. } = Center::new(&Absolute).hampel(&x, window, 3.0, 1.0)?;
    assert_eq!(outliers, x.map(|sample| sample == 50.0));
    assert!(values[1] == 6.0 && values[3].is_nan() && values[5] == 5.0);
    Ok(())
}

#[test]
fn qn_is_a_quartile_of_all_distances() -> Result<()> {
    let x = skewed(301);
    let mut distances: Vec<_> = (0..x.len())
        .flat_map(|i| (0..i).map(move |j| (i, j)))
        .map(|(i, j)| (x[i] - x[j]).abs())
        .collect();
    distances.sort_by(f64::total_cmp);
    let found = Center::default().corrected(false).qn_along(&x[..], &[ndarray::Axis(0)])?;
    assert_near(found[[]], 2.21914446598508 * distances[151 * 150 / 2 - 1], 1e-13);
    Ok(())
}

#[test]
fn losses_are_tuned_to_known_efficiencies() -> Result<()> {
    assert_near(Huber::with_efficiency(0.99)?.delta(), 2.010, 5e-4);
    assert_near(Tukey::with_efficiency(0.95)?.c(), 4.685, 5e-4);
    assert_near(Absolute.efficiency(), std::f64::consts::FRAC_2_PI, 1e-10);
    assert!(LogExp::with_efficiency(0.5).is_err());
    Ok(())
}
