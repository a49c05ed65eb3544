//! The paper's two algorithms, which bisect on the sign of G(c) = Σψ(c − xₙ).

use std::borrow::Cow;
use std::cmp::Ordering::{self, Equal, Greater, Less};

use crate::center::solver::{Plan, Profile, SaturatedPass, Settings};
use crate::data::{Grid, Samples, Table};
use crate::error::{ensure_room, require_positive};
use crate::kernel::{DynResidualLoss, LossPass};
use crate::loss::Form;
use crate::pass::{BlockReader, Runner, read_whole, sort_by};
use crate::scale::Scale;
use crate::select::{Key, QuantileInterval, Selector};
use crate::{Error, Result};

/// The samples of one problem, none of them NaN.
struct Problem<'a> {
    plan: Plan<'a>,
    samples: Cow<'a, [f64]>,
    scale: Scale,
    /// Where the minimum is known without G: for a quantile, and where infinities outweigh the
    /// rest.
    known: Option<QuantileInterval>,
}

impl<'a> Problem<'a> {
    fn new(x: &'a dyn Table, plan: Plan<'a>) -> Result<Self> {
        if plan.bounds.is_some() {
            let reason = "must be convex, or bisection may miss the minimum";
            return Err(Error::invalid("loss", reason));
        }
        let samples = read_whole(x, plan.runner)?;
        if samples.is_empty() {
            return Err(Error::invalid("x", "is empty"));
        } else if let Some(index) = samples.iter().position(|x| x.is_nan()) {
            let value = f64::NAN;
            return Err(Error::Domain { argument: "x", expected: "free of NaN", index, value });
        }
        let is_quantile = matches!(plan.form, Form::Quantile(_));
        let mut known = None;
        if is_quantile || samples.iter().any(|x| x.is_infinite()) {
            if !is_quantile && plan.is_unbounded() {
                let reason = "has an infinity, whose pull under this loss has no limit";
                return Err(Error::invalid("x", reason));
            }
            ensure_room(samples.len())?;
            let all = Samples::unweighted(&samples);
            let middle = Selector::default().quantile(all, Key::Value, plan.limit_quantile());
            known = Some(middle).filter(|middle| is_quantile || !middle.midpoint().is_finite());
        }
        let largest = samples.iter().fold(0.0, |largest, x| x.abs().max(largest));
        let scale = plan.scale_for_reach(Scale::fixed(1.0), largest);
        Ok(Self { plan, samples, scale, known })
    }

    /// The exact sign of G, from one pass. In plain floats G is 0 across any wide gap.
    fn sign(&self, at: f64) -> Result<Ordering> {
        match self.known {
            Some(QuantileInterval { lower, .. }) if at < lower => return Ok(Less),
            Some(QuantileInterval { upper, .. }) => {
                return Ok(if at > upper { Greater } else { Equal });
            }
            None if at.is_infinite() => return Ok(at.total_cmp(&0.0)),
            None => {}
        }
        let (values, pass) =
            (&Grid::of_slice(&self.samples), SaturatedPass::at(&self.plan, at, self.scale));
        let reader =
            BlockReader { is_clean: true, ..BlockReader::new(values, None, 0, self.plan.runner)? };
        let (_, split) = reader.summarize(&pass.with(self.plan.loss))?;
        Ok(split.probe(&self.plan, f64::INFINITY)?.slope.0.partial_cmp(&0.0).unwrap_or(Equal))
    }
}

/// Algorithm 1.
pub(crate) fn centralizing_pair(
    x: &dyn Table,
    loss: &dyn DynResidualLoss,
    runner: Runner<'_>,
) -> Result<(f64, f64)> {
    let profile = Profile::default();
    let mut problem = Problem::new(x, Plan::new((loss, &profile), Settings::default(), runner)?)?;
    if let Some(QuantileInterval { lower, upper }) = problem.known {
        return Ok((lower, upper));
    }
    if let Cow::Borrowed(samples) = problem.samples {
        ensure_room(samples.len())?;
    }
    sort_by(problem.samples.to_mut(), f64::total_cmp, runner)?;
    let sorted = &problem.samples;
    // G < 0 at the least sample and G > 0 at the greatest, unless the two are equal.
    let (mut low, mut high) = (0, sorted.len() - 1);
    while high > low + 1 {
        let middle = (low + high).div_ceil(2);
        match problem.sign(sorted[middle])? {
            Equal => (low, high) = (middle, middle),
            Greater => high = middle,
            Less => low = middle,
        }
    }
    Ok((sorted[low], sorted[high]))
}

/// Algorithm 2.
pub(crate) fn bisect_center(
    x: &dyn Table,
    loss: &dyn DynResidualLoss,
    eps: f64,
    bracket: Option<(f64, f64)>,
    runner: Runner<'_>,
) -> Result<f64> {
    require_positive("eps", eps)?;
    let profile = Profile::default();
    let problem = Problem::new(x, Plan::new((loss, &profile), Settings::default(), runner)?)?;
    let known = problem.known.map(QuantileInterval::midpoint);
    if let Some(center) = known.filter(|center| !center.is_finite()) {
        return Ok(center);
    }
    if let Some((low, high)) = bracket
        && !(low <= high && problem.sign(low)? != Greater && problem.sign(high)? != Less)
    {
        let reason = format!("must enclose the minimizer, and ({low:?}, {high:?}) does not");
        return Err(Error::invalid("bracket", reason));
    }
    let widen = |(low, high): (f64, f64), &x: &f64| (low.min(x), high.max(x));
    let range = || problem.samples.iter().fold((f64::MAX, f64::MIN), widen);
    let (low, high) = bracket.unwrap_or_else(range);
    let (mut low, mut high) = (low.max(f64::MIN), high.min(f64::MAX));
    loop {
        let middle = low.midpoint(high);
        // The second test ends the search at adjacent floats, which may be more than 2ε apart.
        if high.midpoint(-low) <= eps || middle <= low || middle >= high {
            return Ok(middle);
        }
        match problem.sign(middle)? {
            Equal => return Ok(middle),
            Greater => high = middle,
            Less => low = middle,
        }
    }
}
