//! A lane whose chunks lie on other machines.
//!
//! The ordinary solver runs against a log of replies. When it asks for a pass that is not in the
//! log, it exits early, and the request goes out to every chunk. Then it runs again from the start,
//! which is cheap, and takes the same path one pass further.

use std::any::type_name;

use serde::{Deserialize, Serialize};

use super::axes::Lanes;
use crate::center::fits::Fit;
use crate::center::global::{KnotPass, TotalLossPass, Zones};
use crate::center::joint::Squares;
use crate::center::lane::{Known, fit_long};
use crate::center::solver::{
    Certificate, Extent, LikeTanh, Plan, Pulls, SaturatedPass, Series, Tails, Total,
};
use crate::center::stderr::{Influence, Weights};
use crate::data::{Buffer, Tally, weight_unit};
use crate::kernel::{DynResidualLoss, LossPass, SumPass, WithLoss};
use crate::pass::{
    BlockReader, EarlyExit, LaneResult, Pass, Runner, Source, Summary, Wire, largest_in_lane,
};
use crate::scale::ScaleRule;
use crate::select::{Bins, Census, Neighbors, PivotBracket};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
enum Request {
    /// This share of the samples, and the largest weight.
    Draw { share: f64 },
    /// The summary of the pass whose type has this name.
    Pass { name: String, pass: Vec<u8>, weight_unit: f64 },
}

fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(message).map_err(|error| Error::Aborted(error.to_string().into()))
}

fn decode<T: Wire>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| mismatch())
}

fn mismatch() -> Error {
    Error::Aborted("every worker must run the same build of genhuber".into())
}

/// The replies of all chunks to one request.
pub(crate) type Round<'a> = Vec<&'a [u8]>;

pub(crate) enum Progress {
    Request(Vec<u8>),
    Done(Fit),
}

struct Replay<'a> {
    len: usize,
    rounds: std::slice::Iter<'a, Round<'a>>,
    weight_unit: f64,
    request: Option<Request>,
}

impl<'a> Replay<'a> {
    fn replies(&mut self, request: Request) -> LaneResult<&'a Round<'a>> {
        self.rounds.next().ok_or_else(|| {
            self.request = Some(request);
            EarlyExit::Pending
        })
    }
}

impl Source for Replay<'_> {
    fn len(&self) -> usize {
        self.len
    }

    fn draw(&mut self, size: usize) -> LaneResult<Buffer> {
        let (mut drawn, mut largest) = (Buffer::default(), 0.0f64);
        for reply in self.replies(Request::Draw { share: size as f64 / self.len as f64 })? {
            let (part, heaviest): (Buffer, f64) = decode(reply)?;
            drawn.try_merge(part)?;
            largest = largest.max(heaviest);
        }
        self.weight_unit = weight_unit(largest);
        drawn.weights.iter_mut().for_each(|w| *w = (*w * self.weight_unit).max(f64::MIN_POSITIVE));
        Ok(drawn)
    }

    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<(Tally, P::Summary)> {
        let (name, pass) = (type_name::<P>().into(), encode(pass)?);
        let request = Request::Pass { name, pass, weight_unit: self.weight_unit };
        let mut total = <(Tally, P::Summary)>::default();
        for reply in self.replies(request)? {
            total.try_merge(decode(reply)?)?;
        }
        Ok(total)
    }

    fn weight_unit(&self) -> f64 {
        self.weight_unit
    }

    fn is_remote(&self) -> bool {
        true
    }
}

/// Takes a lane of `len` samples as far as the `rounds` so far allow.
pub(crate) fn advance(
    plan: &Plan<'_>,
    len: usize,
    scale: Option<f64>,
    rounds: &[Round<'_>],
) -> Result<Progress> {
    if scale.is_none() && matches!(plan.settings.rule, ScaleRule::Qn | ScaleRule::Sn) {
        let reason = "cannot be Qn or Sn where a lane spans many chunks, since they sort it";
        return Err(Error::invalid("scale", reason));
    }
    let mut replay = Replay { len, rounds: rounds.iter(), weight_unit: 1.0, request: None };
    let fit = fit_long(plan, &mut replay, Known::at(scale))?;
    replay.request.map_or(Ok(Progress::Done(fit)), |next| encode(&next).map(Progress::Request))
}

/// One chunk's reply for one of its lanes.
pub(crate) fn reply(
    loss: &dyn DynResidualLoss,
    chunk: Lanes<'_>,
    lane: usize,
    request: &[u8],
    runner: Runner<'_>,
) -> Result<Vec<u8>> {
    let Lanes { values, weights, .. } = chunk;
    let reader =
        |weight_unit| BlockReader { values, weights, lane, weight_unit, runner, is_clean: false };
    let (name, pass, reader) = match decode(request)? {
        Request::Draw { share } => {
            let largest = weights.map_or(Ok(1.0), |all| largest_in_lane(all, lane, runner))?;
            let size = (share * values.samples() as f64).ceil() as usize;
            return encode(&(reader(1.0).sample(size)?, largest));
        }
        Request::Pass { name, pass, weight_unit } => (name, pass, reader(weight_unit)),
    };
    macro_rules! run_one_of {
        ($($kind:ty),*; $($with_loss:ty),*) => {
            $(if name == type_name::<$kind>() {
                return encode(&reader.summarize(&decode::<$kind>(&pass)?)?);
            })*
            $(if name == type_name::<WithLoss<'_, $with_loss>>() {
                return encode(&reader.summarize(&decode::<$with_loss>(&pass)?.with(loss))?);
            })*
        };
    }
    run_one_of!(
        Bins, Census, PivotBracket, Neighbors, Extent, Total, KnotPass;
        SaturatedPass, TotalLossPass, SumPass<Certificate, 0, 4>, SumPass<Influence, 8, 11>,
        SumPass<LikeTanh, 0, 2>, SumPass<Pulls, 1, 4>, SumPass<Series, 0, 9>, SumPass<Zones, 0, 8>,
        SumPass<Squares, 0, 5>, SumPass<Tails, 1, 5>, SumPass<Weights, 0, 2>
    );
    Err(mismatch())
}
