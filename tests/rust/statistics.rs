//! Scales, differences and the covariance, against R and SciPy.

use genhuber::*;
use ndarray::{Array2, Axis};

const FIVE: [f64; 5] = [1.0, 2.0, 3.0, 4.0, 100.0];

fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}

#[test]
fn ties_are_spread_unless_the_mad_is_asked_for() -> Result<()> {
    let x = [1.0, 2.0, 2.0, 3.0, 9.0];
    assert_close(Center::default().estimate(&x)?.scale, 0.75 / 0.6744897501960817, 1e-15);
    assert_eq!(Center::default().scale_rule(ScaleRule::Mad).estimate(&x)?.scale, mad(&x)?);
    Ok(())
}

#[test]
fn the_scales_equal_rs() -> Result<()> {
    assert_close(qn(&FIVE)?, 1.8729763514, 1e-5);
    assert_close(sn(&FIVE)?, 3.2224052, 1e-12);
    let joint = Center::new(&Huber::new(1.5)?).scale_rule(ScaleRule::Joint).estimate(&FIVE)?;
    assert_close(joint.center, 4.02747054135226, 1e-10);
    assert_close(joint.scale, 4.07325477693936, 1e-10);
    Ok(())
}

#[test]
fn the_difference_of_means_is_welchs() -> Result<()> {
    // From scipy.stats.ttest_ind.
    let found = Center::new(&Squared).difference(&FIVE, &[5.0, 7.0, 12.0])?;
    assert_close(found.df, 4.09056590455325, 1e-12);
    assert_close(found.pvalue, 0.5140444976032663, 1e-10);
    Ok(())
}

#[test]
fn a_cluster_of_outliers_is_flagged_and_a_copied_column_is_named() -> Result<()> {
    let wave = |(row, column): (usize, usize)| (row as f64 * (1.0 + column as f64).sqrt()).sin();
    let mut x = Array2::from_shape_fn((100, 3), |at| wave(at) + if at.0 < 30 { 9.0 } else { 0.0 });
    let found = Covariance::default().level(0.99).of(&x)?;
    assert!(found.outliers.iter().enumerate().all(|(row, &is_far)| is_far == (row < 30)));

    x.push(Axis(1), x.column(1).to_owned().view()).unwrap();
    assert!(covariance(&x).unwrap_err().to_string().contains("of the columns 1, 3,"));
    Ok(())
}
