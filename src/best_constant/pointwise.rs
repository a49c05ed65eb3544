//! The best constant prediction of each loss of ratios or labels.

use ndarray::{IxDyn, aview0};

use super::focal::best_log_probabilities;
use super::totals::{Truths, for_each_block, label_totals, log_odds};
use crate::Result;
use crate::center::fits::Fits;
use crate::center::layout::Lanes;
use crate::center::solver::Plan;
use crate::data::{BLOCK, Grid};
use crate::kernel::{Block, BlockLoss, Domain, Pairs, apply};
use crate::loss::pointwise::{
    AbsolutePercentage, Exponential, Focal, Hinge, Logistic, MarginLoss, SquaredLog, log_ratio,
};
use crate::loss::{Pointwise, Terms};
use crate::pass::pieces;
use crate::select::TIED_SHARE;
use crate::simd::Vector;

/// A loss that finds its own best constant.
pub(crate) trait FitConstant: BlockLoss {
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64>;
}

impl FitConstant for SquaredLog {
    /// 1 + c is the geometric mean of 1 + y.
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        let Truths { values: y_true, weights, runner } = truths;
        let step_from = |constant: f64| -> Result<f64> {
            let scalar = aview0(&constant);
            let repeated = scalar.broadcast(IxDyn(&[y_true.samples()]));
            let y_pred = &Grid::flat(repeated.expect("a scalar takes any shape"));
            let log = Pairs { loss: &LogRatio, y_true, y_pred, weights, runner }.mean::<f64>()?;
            Ok((1.0 + constant).mul_add((-log).exp_m1(), constant))
        };
        // The exponential magnifies the mean's rounding. A second step takes that back out.
        let rough = step_from(0.0)?;
        if rough.is_finite() { step_from(rough) } else { Ok(rough) }
    }
}

/// Stands in for [`SquaredLog`], and gives the logarithm unsquared as its value.
struct LogRatio;

impl Pointwise for LogRatio {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, y_true: V, y_pred: V) -> Terms<V> {
        let value = log_ratio(y_true, y_pred);
        Terms { value, slope: value, curvature: value }
    }
}

impl BlockLoss for LogRatio {
    fn domains(&self) -> [Domain; 2] {
        SquaredLog.domains()
    }

    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        apply(self, block);
        Ok(())
    }
}

impl FitConstant for AbsolutePercentage {
    /// The median under the weights w/|y|.
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        let Truths { values, weights, runner } = truths;
        let (mut shares, mut buffer) = (Vec::new(), Vec::new());
        shares.try_reserve_exact(values.samples())?;
        let mut smallest = f64::INFINITY;
        for_each_block(values.samples(), BLOCK, weights, runner, |block, weights| {
            let values = values.fetch(0, block.clone(), &mut buffer);
            let checked = Domain::NonZero.check_weighted("y_true", values, Some(weights));
            checked.map_err(|error| error.at_offset(block.start))?;
            let counted = values.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0);
            smallest = counted.fold(smallest, |smallest, (y, _)| smallest.min(y.abs()));
            shares.extend_from_slice(weights);
            Ok(())
        })?;
        for block in pieces(0..values.samples(), BLOCK) {
            runner.check_stop()?;
            let values = values.fetch(0, block.clone(), &mut buffer);
            for (share, y) in shares[block].iter_mut().zip(values) {
                // Relative to the smallest |y|, nothing overflows. A NaN keeps its weight.
                *share *= (smallest / y.abs()).min(1.0);
            }
        }
        let shares = Grid::of_slice(&shares);
        let plan = Plan::of_medians(runner)?;
        let mut median = [0.0];
        let out = Fits::centers(&mut median);
        Lanes { values, weights: Some(&shares), scales: None }.fit_into(&plan, out)?;
        Ok(median[0])
    }
}

impl FitConstant for Logistic {
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        label_totals(truths, Domain::SoftLabels).map(log_odds)
    }
}

impl FitConstant for Exponential {
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        Ok(log_odds(label_totals(truths, Domain::Labels)?) / 2.0)
    }
}

impl FitConstant for Hinge {
    /// On a tie the loss is flat from −1 to 1, so this is the midpoint. With one class it is flat
    /// from ±1 outward, so this is the finite end.
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        let [negative, positive] = label_totals(truths, Domain::Labels)?;
        let is_tie = (positive - negative).abs() <= TIED_SHARE * (positive + negative);
        Ok(if is_tie { 0.0 } else { (positive - negative).signum() })
    }
}

impl FitConstant for Focal {
    fn fit_constant(&self, truths: Truths<'_>) -> Result<f64> {
        let totals = label_totals(truths, Domain::Labels)?;
        let alpha = self.class_weights().unwrap_or([1.0; 2]);
        let masses = [totals[0] * alpha[0], totals[1] * alpha[1]];
        let logs = best_log_probabilities(self.gamma, &masses, truths.runner)?;
        Ok(logs[1] - logs[0])
    }
}
