//! What a quantile is, for weighted and tied samples alike.

use std::cmp::Ordering;

use crate::simd::{Compensated, Mask, Real, Vector};

/// What to order the samples by.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Key {
    Value,
    /// The distance from a finite point.
    Distance(f64),
}

impl Key {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn of<V: Vector>(self, value: V) -> V {
        match self {
            Self::Value => value,
            Self::Distance(point) => (value - point).abs(),
        }
    }
}

/// The keys on the two sides of a quantile. They differ only where the two sides are tied.
#[derive(Clone, Copy)]
pub(crate) struct QuantileInterval {
    pub(crate) lower: f64,
    pub(crate) upper: f64,
}

impl QuantileInterval {
    pub(crate) fn at(key: f64) -> Self {
        Self { lower: key, upper: key }
    }

    pub(crate) fn midpoint(self) -> f64 {
        self.lower.midpoint(self.upper)
    }
}

/// The two sides of a median are tied if they differ by no more than this share of the total
/// weight.
pub(crate) const TIED_SHARE: f64 = 2.0 * f64::EPSILON;

/// Which split to find, where several are tied because the samples between them weigh nothing.
#[derive(Clone, Copy)]
pub(super) enum Tie {
    Any,
    Lowest,
    Highest,
}

/// The weight that lies below a quantile.
#[derive(Clone, Copy)]
pub(super) struct Rank {
    weight: Compensated,
    slack: f64,
}

/// Where a quantile lies, seen from a pivot.
#[derive(PartialEq)]
pub(super) enum Side {
    Below,
    /// Between the pivot and the next key down.
    JustBelow,
    At,
    /// Between the pivot and the next key up.
    JustAbove,
    Above,
}

impl Rank {
    /// Weights that are off only by rounding split exactly, so that their unit does not matter. So
    /// does a `q` that is, since users mean a tenth by 0.1.
    pub(super) fn new(total: Compensated, q: f64, tie: Tie) -> Self {
        let weight = total.times(q);
        let slack = TIED_SHARE * weight.value();
        match tie {
            Tie::Any => Self { weight, slack },
            Tie::Lowest => Self { weight: weight - slack.into(), slack: 0.0 },
            Tie::Highest => Self { weight: weight + slack.into(), slack: 0.0 },
        }
    }

    /// Whether a sample of this weight could lie wholly within a tie.
    pub(super) fn ignores(self, weight: f64) -> bool {
        weight <= 2.0 * self.slack
    }

    /// `before` is the weight below the pivot, and `through` adds the weight at it.
    pub(super) fn side(self, before: Compensated, through: Compensated) -> Side {
        match (self.compare(before), self.compare(through)) {
            (Ordering::Greater, _) => Side::Below,
            (Ordering::Equal, _) => Side::JustBelow,
            (_, Ordering::Greater) => Side::At,
            (_, Ordering::Equal) => Side::JustAbove,
            _ => Side::Above,
        }
    }

    /// How far through the weight from `start` to `end` the quantile lies.
    pub(super) fn fraction(self, start: Compensated, end: Compensated) -> f64 {
        self.above(start) / (end - start).value()
    }

    /// How much weight lies between the `floor` and the quantile.
    #[inline]
    pub(super) fn above(self, floor: Compensated) -> f64 {
        (self.weight - floor).value()
    }

    fn compare(self, weight: Compensated) -> Ordering {
        match (weight - self.weight).value() {
            excess if excess > self.slack => Ordering::Greater,
            excess if excess < -self.slack => Ordering::Less,
            _ => Ordering::Equal,
        }
    }
}

/// How many keys were chosen, and their weight: that count, or a sum that loses nothing.
#[derive(Clone, Copy)]
pub(super) struct WeightTally<V> {
    /// Integers in the bits, which add in one cycle.
    count: V,
    weight: Compensated<V>,
}

impl<V: Vector> WeightTally<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(zero: V) -> Self {
        Self { count: zero, weight: Compensated::starting_at(zero) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add<const WEIGHTED: bool>(&mut self, chosen: V::Mask, weights: V) {
        let one = V::Real::pick(f32::from_bits(1).into(), f64::from_bits(1));
        self.count = self.count.add_bits(chosen.select(one, 0.0));
        if WEIGHTED {
            self.weight.push_weight(chosen.select(weights, 0.0));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn total<const WEIGHTED: bool>(self) -> (usize, Compensated) {
        let count = self.count.elements().iter().map(|count| count.low_bits()).sum();
        (count, if WEIGHTED { self.weight.total() } else { (count as f64).into() })
    }
}
