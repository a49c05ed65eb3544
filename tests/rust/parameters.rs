//! What a loss tells of itself: its parameters, its weights, and a choice made at run time.

use genhuber::*;

#[test]
fn getters_return_what_was_given() -> Result<()> {
    let asymmetric = AsymmetricLogExp::new(1.0, 3.0, 4.0, 5.0)?;
    let found = [asymmetric.a(), asymmetric.b(), asymmetric.left(), asymmetric.right()];
    assert_eq!(found, [1.0, 3.0, 4.0, 5.0]);
    let (barron, log_exp) = (Barron::new(-1.0, 2.0)?, LogExp::new(3.0, 4.0)?);
    assert_eq!([barron.alpha(), barron.c(), log_exp.a(), log_exp.b()], [-1.0, 2.0, 3.0, 4.0]);
    let log_linear = LogLinear::new(2.0, 3.0)?;
    assert_eq!([log_linear.delta(), log_linear.tau()], [2.0, 3.0]);
    let singles = [
        Cauchy::new(0.25)?.c(),
        Huber::new(0.25)?.delta(),
        Piecewise::new(0.25)?.delta(),
        PseudoHuber::new(0.25)?.delta(),
        Quantile::new(0.25)?.q(),
        SmoothL1::new(0.25)?.beta(),
        Tukey::new(0.25)?.c(),
        GeneralizedHuber::new(QuadraticAuxiliary::new(0.25)?)?.auxiliary().delta(),
    ];
    assert_eq!(singles, [0.25; 8]);
    let exponential = ExponentialAuxiliary::new(2.0, 3.0)?;
    assert_eq!([exponential.a(), exponential.b()], [2.0, 3.0]);
    let (focal, softmax) =
        (Focal::new(1.5, Some(0.25))?, SoftmaxFocal::new(3.0, Some(&[1.0, 2.0]))?);
    assert_eq!((focal.gamma(), focal.alpha()), (1.5, Some(0.25)));
    assert_eq!((softmax.gamma(), softmax.alpha()), (3.0, Some(&[1.0, 2.0][..])));
    Ok(())
}

#[test]
fn a_weight_is_the_slope_over_the_residual_or_its_limit() -> Result<()> {
    let (huber, tukey) = (Huber::new(2.0)?, Tukey::new(2.0)?);
    assert_eq!([0.0, -8.0, f64::INFINITY].map(|r| huber.weight(r)), [1.0, 0.25, 0.0]);
    assert_eq!([0.0, 1.0, 3.0].map(|r| tukey.weight(r)), [1.0, 0.5625, 0.0]);
    assert_eq!([Absolute.weight(0.0), Squared.weight(f64::INFINITY)], [f64::INFINITY, 2.0]);
    Ok(())
}

#[test]
fn a_loss_chosen_at_run_time_is_the_loss_that_it_holds() -> Result<()> {
    let losses: [AnyResidualLoss; 3] = [Squared.into(), Absolute.into(), Huber::new(1.0)?.into()];
    assert_eq!(losses.map(|loss| loss.at(3.0).value), [9.0, 3.0, 2.5]);
    let x = [0.0, 0.5, 1.0, 10.5];
    for (loss, expected) in losses.iter().zip([3.0, 0.75, 2.5 / 3.0]) {
        assert!((Center::<f64>::new(loss).scale(1.0).of(&x)? - expected).abs() < 1e-12);
    }
    Ok(())
}

#[test]
fn the_options_of_a_center_can_be_printed() {
    let options = Center::<f64>::new(&Absolute).nan_policy(NanPolicy::Omit);
    assert!(format!("{options:?}").contains("nan_policy: Omit"));
}
