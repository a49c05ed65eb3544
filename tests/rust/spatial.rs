//! The spatial and the whitened center, as a Rust caller sees them.

use genhuber::{
    Absolute, Center, Error, Huber, LogCosh, NanPolicy, Quantile, spatial_center, whitened_center,
};
use ndarray::{Array1, Array2, Axis, array};
use proptest::prelude::*;

fn length(vector: &Array1<f64>) -> f64 {
    vector.dot(vector).sqrt()
}

#[test]
fn the_median_of_a_triangle_is_its_fermat_point() -> Result<(), Error> {
    let x = array![[-1.0, 0.0], [1.0, 0.0], [0.0, 5.0]];
    let found = spatial_center(&x, &Absolute, None, None)?;
    assert!(length(&(found - array![0.0, 3f64.sqrt().recip()])) < 1e-14);
    Ok(())
}

#[test]
fn an_angle_above_120_degrees_holds_the_median() -> Result<(), Error> {
    let x = array![[-1.0f32, 0.0], [1.0, 0.0], [0.1, 0.5], [f32::NAN, 0.0]];
    let weights = [1.0, 1.0, 1.0, 0.0];
    assert_eq!(spatial_center(&x, &Absolute, None, Some(&weights))?, x.row(2));
    Ok(())
}

#[test]
fn whitening_an_upright_cloud_centers_each_column() -> Result<(), Error> {
    let x = array![[0.0, 1.0], [0.0, -1.0], [2.0, 3.0], [2.0, -3.0], [90.0, 0.0]];
    assert!(length(&(whitened_center(&x, &Absolute, None)? - array![2.0, 0.0])) < 1e-13);
    Ok(())
}

#[test]
fn no_rows_give_nan() -> Result<(), Error> {
    let found = spatial_center(&Array2::<f64>::zeros((0, 2)), &LogCosh, None, None)?;
    assert_eq!(found.mapv(f64::is_nan), array![true, true]);
    Ok(())
}

#[test]
fn the_nan_policy_decides_what_a_row_that_is_not_finite_does() -> Result<(), Error> {
    let x = array![[-1.0, 0.0], [f64::NAN, 7.0], [1.0, 0.0], [9.0, f64::INFINITY], [0.0, 5.0]];
    let under = |policy| Center::new(&Absolute).nan_policy(policy);
    let fermat_point = array![0.0, 3f64.sqrt().recip()];
    assert!(length(&(under(NanPolicy::Omit).spatial(&x)? - fermat_point)) < 1e-14);
    assert!(length(&under(NanPolicy::Omit).whitened(&x)?) < 1e-14);
    assert!(under(NanPolicy::Propagate).spatial(&x)?.iter().all(|x| x.is_nan()));
    let failure = under(NanPolicy::Raise).whitened(&x).unwrap_err();
    assert!(failure.to_string().starts_with("X contains NaN"));
    Ok(())
}

#[test]
fn bad_arguments_are_named() -> Result<(), Error> {
    let x = Array2::<f64>::eye(2);
    let failures = [
        ("scale", spatial_center(&x, &LogCosh, Some(0.0), None)),
        ("weights", spatial_center(&x, &LogCosh, None, Some(&[1.0]))),
        ("weights", whitened_center(&x, &LogCosh, Some(&[1.0, f64::NAN]))),
        ("weights", Center::new(&LogCosh).weights(&array![[1.0, 1.0]]).spatial(&x)),
        ("scale", Center::new(&LogCosh).scales(&[1.0, 2.0]).spatial(&x)),
        ("scale", Center::new(&LogCosh).scale(1.0).whitened(&x)),
        ("loss", whitened_center(&x, &Quantile::new(0.9)?, None)),
    ];
    for (argument, failure) in failures {
        assert!(failure.unwrap_err().to_string().starts_with(argument));
    }
    Ok(())
}

/// Points on a small grid, so that duplicates, lines and medians on a sample are common.
fn grid_points() -> impl Strategy<Value = Array2<f64>> {
    (1usize..9, 1usize..5).prop_flat_map(|(n, d)| {
        prop::collection::vec((-3..=3).prop_map(f64::from), n * d)
            .prop_map(move |values| Array2::from_shape_vec((n, d), values).unwrap())
    })
}

proptest! {
    #[test]
    fn the_pulls_on_a_geometric_median_balance(x in grid_points()) {
        let gaps = spatial_center(&x, &Absolute, None, None)? - &x;
        let (mut pull, mut hold) = (Array1::zeros(x.ncols()), 0.0);
        for gap in gaps.outer_iter() {
            match gap.dot(&gap).sqrt() {
                0.0 => hold += 1.0,
                distance => pull.scaled_add(distance.recip(), &gap),
            }
        }
        prop_assert!(length(&pull) <= hold + 1e-10);
    }

    #[test]
    fn the_clipped_residuals_of_a_huber_center_balance(x in grid_points(), scale in 0.01..3.0) {
        let gaps = spatial_center(&x, &Huber::new(1.0)?, Some(scale), None)? - &x;
        let shares = gaps.map_axis(Axis(1), |gap| gap.dot(&gap).sqrt().max(scale).recip());
        prop_assert!(length(&shares.dot(&gaps)) < 1e-11);
    }
}
