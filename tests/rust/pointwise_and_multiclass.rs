//! The losses of labels and classes, the metrics and the impurities, as a Rust user calls them.

use std::f64::consts::LN_2;

use genhuber::impurity::{self, Criterion};
use genhuber::{
    AbsolutePercentage, Classes, CrossEntropy, Error, Focal, GeneralizedCrossEntropy, Hinge,
    Logistic, Loss, Result, SoftmaxFocal, SoftmaxLoss, metrics,
};
use ndarray::{Array2, ShapeBuilder, array};

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-14 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn best_constants_have_their_closed_forms() -> Result<()> {
    assert_close(Logistic.best_constant(&[1.0, -1.0, 1.0], None)?, LN_2);
    assert_eq!(Hinge.best_constant(&[1f32, 0.0, 1.0], Some(&[1.0, 3.0, 1.0]))?, -1.0);
    assert_eq!(AbsolutePercentage.best_constant(&[100.0, 1.0, 10.0], None)?, 1.0);
    let logits: Vec<f64> = CrossEntropy.best_constant(Classes::Indices(&[0, 1, 1]), None)?;
    assert_close(logits[1] - logits[0], LN_2);
    Ok(())
}

#[test]
fn a_mix_of_codings_is_found_across_tasks() {
    let mut labels = vec![1f32; 100_000];
    (labels[7], labels[99_000]) = (-1.0, 0.0);
    let error = Logistic.mean(&labels, &labels, None).unwrap_err();
    assert!(matches!(error, Error::Domain { argument: "y_true", index: 99_000, .. }), "{error}");
}

#[test]
fn softmax_derivatives_go_to_any_layout() -> Result<()> {
    let (logits, truth) = (Array2::zeros((2, 2)), array![[1.0, 0.0], [0.25, 0.75]]);
    let (mut gradient, mut hessian) = (Array2::zeros((2, 2).f()), Array2::zeros((2, 2)));
    CrossEntropy.gradient_hessian(
        Classes::Probabilities(truth.view()),
        logits.view(),
        Some(&[1.0, 4.0]),
        gradient.view_mut(),
        hessian.view_mut(),
    )?;
    assert_eq!(gradient, array![[-0.5, 0.5], [1.0, -1.0]]);
    assert_eq!(hessian, array![[0.25, 0.25], [1.0, 1.0]]);
    Ok(())
}

#[test]
fn the_generalized_cross_entropy_has_its_closed_forms() -> Result<()> {
    let (loss, label) = (GeneralizedCrossEntropy::new(0.5)?, Classes::Indices(&[0]));
    let (logits, mut gradient) = (Array2::zeros((1, 4)), Array2::zeros((1, 4)));
    assert_close(loss.mean(label, logits.view(), None)?, 1.0);
    loss.gradient(label, logits.view(), None, gradient.view_mut())?;
    assert_close(gradient[[0, 0]], -0.375);
    assert_close(gradient[[0, 1]], 0.125);
    let best: Vec<f64> = loss.best_constant(Classes::Indices(&[0, 1, 1]), None)?;
    assert_close(best[1] - best[0], 2.0 * LN_2);
    assert!(!loss.is_convex());
    assert_eq!(GeneralizedCrossEntropy::default().q(), 0.7);
    assert!(GeneralizedCrossEntropy::new(0.0).is_err());
    Ok(())
}

#[test]
fn shapes_that_disagree_are_errors() {
    let (logits, mut out) = (Array2::<f64>::zeros((2, 3)), Array2::zeros((3, 2)));
    let two = Classes::Indices(&[0, 1]);
    for (result, name) in [
        (CrossEntropy.mean(Classes::Indices(&[0]), logits.view(), None).map(drop), "y_true"),
        (CrossEntropy.mean(two, logits.view(), Some(&[1.0])).map(drop), "weights"),
        (CrossEntropy.gradient(two, logits.view(), None, out.view_mut()), "out"),
        (Hinge.best_constant(&[1.0], Some(&[])).map(drop), "weights"),
        (impurity::gain_ratio(&[0, 1], &[0], None).map(drop), "by"),
        (impurity::gini(&[0, 1], Some(&[1.0])).map(drop), "weights"),
    ] {
        assert!(matches!(result, Err(Error::Shape { argument, .. }) if argument == name), "{name}");
    }
}

#[test]
fn metrics_take_probabilities() -> Result<()> {
    assert_close(metrics::focal_loss(&[1.0], &[0.5], None, &Focal::default())?, LN_2 / 4.0);
    assert_close(metrics::log_loss(&[1f32], &[0.0], None)?, 23.0 * LN_2);
    let (truth, p) = (Classes::Indices(&[2]), array![[0.5, 0.25, 0.25]]);
    assert_close(metrics::multiclass_log_loss(truth, p.view(), None)?, 2.0 * LN_2);
    let focal = metrics::multiclass_focal_loss(truth, p.view(), None, &SoftmaxFocal::default())?;
    assert_close(focal, 9.0 / 8.0 * LN_2);
    Ok(())
}

#[test]
fn impurities_take_any_ordered_labels() -> Result<()> {
    let (y, by) = (["a", "a", "b", "b"], [Some(1), Some(2), None, Some(3)]);
    assert_eq!(impurity::split_gini(&y, &by, None)?, 0.0);
    assert_eq!(impurity::gain_ratio(&y, &by, None)?, 0.5);
    assert_eq!(impurity::uncertainty_coefficient(&y, &by, None)?, 1.0);
    assert_eq!(impurity::best_split(&[1f32; 4], &y, Criterion::Entropy, None)?, None);
    Ok(())
}
