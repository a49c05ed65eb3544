//! A user's unoptimized build fits in a small stack. These tests are built that way.

use genhuber::*;
use ndarray::{Axis, aview1};

const STACK: usize = 512 << 10;

fn every_layout<T: Float + From<f32>>(loss: &AnyResidualLoss) -> Result<()> {
    let x: Vec<T> = (0..70_000).map(|at| T::from((at as f32 * 0.7).sin())).collect();
    let (short, labels) = (&x[..28], [0, 1, 2, 3].repeat(7));
    let stack = aview1(short).into_shape_with_order((7, 4)).unwrap();
    let weights = [T::from(2.0); 28];
    for options in [Center::new(loss), Center::new(loss).weights(&weights)] {
        options.estimate(short)?;
        options.estimate_by_group(short, &labels)?;
        options.estimate_rolling(short, Window::new(5))?;
    }
    let options = Center::new(loss);
    options.estimate_along(stack, &[Axis(0)])?;
    options.zscore_along(short, &[Axis(0)], 0.0)?;
    options.hampel(short, Window::new(5), 3.0, 0.0)?;
    options.difference(short, &x[..300])?;
    options.estimate_rolling(&x[..260], Window::new(258))?;
    options.clone().search(Search::Local).estimate(&x)?;
    options.clone().scale_rule(ScaleRule::Qn).estimate(short)?;
    if loss.at(-1.0).value == loss.at(1.0).value {
        options.spatial(stack)?;
        options.whitened(stack)?;
    }
    loss.mean(short, short, None)?;
    loss.gradient_hessian(short, short, None, &mut short.to_vec(), &mut short.to_vec())
}

#[test]
fn every_loss_and_layout_runs_on_small_stacks() -> Result<()> {
    let losses: [AnyResidualLoss; 15] = [
        Absolute.into(),
        AsymmetricLogExp::new(1.0, 2.0, 1.0, 3.0)?.into(),
        Barron::new(0.5, 2.0)?.into(),
        Cauchy::default().into(),
        Huber::default().into(),
        LogCosh.into(),
        LogExp::default().into(),
        LogExp::new(1.0, -1.0)?.into(),
        LogLinear::default().into(),
        Piecewise::default().into(),
        PseudoHuber::default().into(),
        Quantile::new(0.9)?.into(),
        SmoothL1::default().into(),
        Squared.into(),
        Tukey::default().into(),
    ];
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK).num_threads(2).build().unwrap();
    pool.install(|| {
        let (y, logits) = ([0.0, 1.0], [0.3, -2.0]);
        Focal::default().gradient_hessian(&y, &logits, None, &mut [0.0; 2], &mut [0.0; 2])?;
        Logistic.gradient_hessian(&y, &logits, None, &mut [0.0; 2], &mut [0.0; 2])?;
        losses.iter().try_for_each(|loss| every_layout::<f64>(loss).and(every_layout::<f32>(loss)))
    })
}
