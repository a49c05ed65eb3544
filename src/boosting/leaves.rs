//! Finds the leaves of a booster's last tree. An objective never sees the tree, but the rows of a
//! leaf are those whose predictions have moved by the same step.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use crate::Result;
use crate::error::ensure_room;

/// Steps are compared with the digits of an `f32`, which hides most rounding of `f64` predictions.
const KEPT_BITS: u64 = !0 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS);

pub(super) struct Leaves {
    pub(super) of_row: Vec<u32>,
    pub(super) count: usize,
}

/// A step that some rows took, and how far rounding may have put it from their leaf's value.
struct Step {
    size: f64,
    error: f64,
    number: u32,
}

impl Leaves {
    /// `epsilon` is that of the type in which the booster sums its trees.
    pub(super) fn from_steps(before: &[f64], after: &[f64], epsilon: f64) -> Result<Self> {
        // In a linear model each row has a step of its own.
        ensure_room(8 * after.len())?;
        let hasher = BuildHasherDefault::<Folded>::default();
        let (mut numbers, mut steps) =
            (HashMap::with_capacity_and_hasher(1024, hasher), Vec::new());
        let number_of = |(old, new): (&f64, &f64)| {
            let bits = (new - old).to_bits() & KEPT_BITS;
            let number = numbers.get(&bits).copied().unwrap_or_else(|| {
                let (size, number) = (f64::from_bits(bits), steps.len() as u32);
                steps.push(Step { size, error: size.abs() * f64::from(f32::EPSILON), number });
                numbers.insert(bits, number);
                number
            });
            // A store for every row would hold up the loads of the next.
            let (step, rounding) = (&mut steps[number as usize], epsilon * new.abs());
            if rounding > step.error {
                step.error = rounding;
            }
            number
        };
        let mut of_row: Vec<_> = before.iter().zip(after).map(number_of).collect();

        steps.sort_unstable_by(|a, b| a.size.total_cmp(&b.size));
        let (mut leaf_of_step, mut count) = (vec![0; steps.len()], 0);
        for leaf in steps.chunk_by(|a, b| b.size - a.size <= a.error.midpoint(b.error)) {
            leaf.iter().for_each(|step| leaf_of_step[step.number as usize] = count);
            count += 1;
        }
        of_row.iter_mut().for_each(|number| *number = leaf_of_step[*number as usize]);
        Ok(Self { of_row, count: count as usize })
    }
}

/// One multiplication. The standard hasher would take as long as the rest of a round.
#[derive(Default)]
struct Folded(u64);

impl Hasher for Folded {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, bits: u64) {
        // 2⁶⁴ over the golden ratio.
        let product = u128::from(self.0 ^ bits) * 0x9e37_79b9_7f4a_7c15;
        self.0 = (product >> 64) as u64 ^ product as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
