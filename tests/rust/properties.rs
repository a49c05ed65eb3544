//! Random and extreme input: every call ends, with a right answer or an error.
//!
//! The seed is fixed. For a long run, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

use genhuber::*;
use ndarray::{Array2, Axis, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    let rng_seed =
        if config.rng_seed == RngSeed::Random { RngSeed::Fixed(0) } else { config.rng_seed };
    ProptestConfig { rng_seed, ..config }
}

fn magnitude() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![3 => -2.0..2.0, 1 => -300.0..300.0].prop_map(|power: f64| 10f64.powf(power))
}

fn sample() -> impl Strategy<Value = f64> {
    prop_oneof![
        8 => -10.0..10.0,
        4 => (-3..4).prop_map(f64::from),
        2 => (magnitude(), -1.0..1.0).prop_map(|(size, share)| size * share),
        1 => prop::sample::select(vec![
            f64::MAX, f64::MIN, 5e-324, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
        ]),
    ]
}

fn weight() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), Just(1.0), Just(0.1), magnitude()]
}

/// The `kind`-th loss, at parameter `p`.
fn loss(kind: i32, p: f64) -> AnyResidualLoss {
    let built = match kind {
        0 => LogExp::new(p, 0.0).map(Into::into),
        1 => LogExp::new(1.0, p).map(Into::into),
        2 => LogExp::new(p, -1.0).map(Into::into),
        3 => Huber::new(p).map(Into::into),
        4 => PseudoHuber::new(p).map(Into::into),
        5 => Cauchy::new(p).map(Into::into),
        6 => Tukey::new(p).map(Into::into),
        7 => Piecewise::new(p).map(Into::into),
        8 => Barron::new(1.5, p).map(Into::into),
        9 => Barron::new(-2.0, p).map(Into::into),
        10 => LogLinear::new(1.0, p).map(Into::into),
        11 => AsymmetricLogExp::new(p, 2.0, 1.0, 3.0).map(Into::into),
        12 => SmoothL1::new(p).map(Into::into),
        _ => Ok(Squared.into()),
    };
    built.unwrap()
}

/// Whether a loss may fail with this `message` at the MAD or a given `scale`. Its ρ, ψ and ψ′ stay
/// below about the square of its width, of the inverse of that, or of a residual.
fn is_due(message: &str, parameter: f64, samples: &[(f64, f64)], scale: f64) -> bool {
    let is_narrow_or_wide = !(1e-145..1e145).contains(&parameter);
    let is_far = kept(samples).any(|(x, _)| x.abs() / scale > 1e145);
    match message.split([' ', ':']).take(2).collect::<Vec<_>>()[..] {
        ["loss", "underflows"] => is_narrow_or_wide,
        ["loss", "overflowed"] => is_narrow_or_wide || is_far && parameter > 1e10,
        _ => false,
    }
}

/// The samples that count: numbers with a weight.
fn kept(samples: &[(f64, f64)]) -> impl Iterator<Item = (f64, f64)> + Clone {
    samples.iter().copied().filter(|&(x, weight)| weight > 0.0 && !x.is_nan())
}

fn check_center(
    loss: &AnyResidualLoss,
    parameter: f64,
    samples: &[(f64, f64)],
    scale: Option<f64>,
) -> std::result::Result<(), TestCaseError> {
    let (x, weights): (Vec<_>, Vec<_>) = samples.iter().copied().unzip();
    let options = Center::new(loss).weights(&weights).nan_policy(NanPolicy::Omit);
    let Estimate { center, scale, count, .. } =
        match scale.into_iter().fold(options.clone(), Center::scale).estimate(&x) {
            Ok(found) => found,
            Err(error) => {
                let scale = scale.unwrap_or(options.mad_along(&x, &[Axis(0)]).unwrap().sum());
                prop_assert!(is_due(&error.to_string(), parameter, samples, scale), "{error}");
                return Ok(());
            }
        };
    let kept = kept(samples);
    prop_assert_eq!(count, kept.clone().count());
    if count == 0 || kept.clone().any(|(x, _)| x.is_infinite()) {
        prop_assert!(count > 0 || center.is_nan());
        return Ok(());
    }
    let (least, greatest) =
        kept.clone().fold((f64::MAX, f64::MIN), |(low, high), (x, _)| (low.min(x), high.max(x)));
    let slack = 1e-12 * least.abs().max(greatest.abs()) + 2e-323;
    prop_assert!(
        least - slack <= center && center <= greatest + slack,
        "{center} is outside the samples"
    );

    // No sample is a better center, where plain sums can tell.
    let total = |c: f64| {
        kept.clone().map(|(x, weight)| weight * loss.at((c - x) / scale).value).sum::<f64>()
    };
    // A well around a sample can be narrower than the slack, so those samples are tried too.
    let nearby = kept.clone().map(|(x, _)| x).filter(|x| (x - center).abs() <= slack);
    let ours: Vec<_> =
        [center - slack, center, center + slack].into_iter().chain(nearby).map(total).collect();
    for (x, _) in kept.clone().filter(|(x, _)| (x - center).abs() > slack) {
        let is_comparable = (1e-200..1e200).contains(&ours[1])
            && total(x) > 1e-200
            && (greatest - least) / scale < 1e200;
        let is_beaten = ours.iter().all(|&ours| total(x) < ours * (1.0 - 1e-9));
        prop_assert!(!(is_comparable && is_beaten), "{x} beats {center}: {} < {ours:?}", total(x));
    }
    Ok(())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_sample_beats_the_center(
        samples in prop::collection::vec((sample(), weight()), 0..12),
        repeats in prop::sample::select(vec![1, 1, 1, 15]),
        kind in 0..14,
        parameter in magnitude(),
        scale in prop::option::of(magnitude()),
    ) {
        check_center(&loss(kind, parameter), parameter, &samples.repeat(repeats), scale)?;
    }

    #[test]
    fn a_lane_does_not_depend_on_its_layout_or_its_neighbors(
        values in prop::collection::vec(sample(), 120),
        rows in prop::sample::select(vec![1, 2, 5, 12, 120]),
        step in prop::sample::select(vec![1, 2, -1]),
        kind in 0..14,
    ) {
        let stack = Array2::from_shape_vec((rows, 120 / rows), values).unwrap();
        let stack = stack.slice(s![..;step, ..;step]);
        let loss = loss(kind, 1.0);
        let options = Center::new(&loss).nan_policy(NanPolicy::Omit);
        for (lane, together) in stack.columns().into_iter().zip(options.along(stack, &[Axis(0)]).unwrap()) {
            let alone = options.of(&lane.to_vec()).unwrap();
            let deviation = options.mad_along(lane, &[Axis(0)]).unwrap().sum();
            let allowed = (1e-12 * deviation).max(8.0 * f64::EPSILON * alone.abs());
            let is_same = alone == together || alone.is_nan() && together.is_nan();
            prop_assert!(is_same || (alone - together).abs() <= allowed);
        }
    }

    #[test]
    fn a_loss_is_nan_only_for_nan(r in sample(), kind in 0..14, parameter in magnitude()) {
        let Terms { value, slope, curvature } = loss(kind, parameter).at(r);
        prop_assert_eq!([value, slope, curvature].map(f64::is_nan), [r.is_nan(); 3]);
        prop_assert!(r.is_nan() || value >= 0.0);
    }
}
