//! Reads the rarer number types in place: as a common type of the same size, and then decoded.
//!
//! Each type thus costs one small loop, and not a copy of all the code that walks an array.

use std::ops::Range;

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;

use crate::data::{Borrowed, Element, Steps, Table};

/// Turns numbers that were read as `u8`, `u16`, `i32` or `f64` into what their bits stand for.
pub(super) type Decode = fn(&mut [f64]);

macro_rules! decode {
    ($bits:ty, $swapped:expr, $meaning:expr) => {
        match $swapped {
            true => |run| each(run, |x| $meaning(stored_bits::<$bits>(x).swap_bytes())),
            false => |run| each(run, |x| $meaning(stored_bits::<$bits>(x))),
        }
    };
    ($bits:ty as $number:ty, $swapped:expr) => {
        decode!($bits, $swapped, |bits| bits as $number as f64)
    };
}

/// `None` if `dtype` is not a number of 1 to 8 bytes.
pub(super) fn decoder(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<Option<Decode>> {
    let swapped = dtype.is_native_byteorder() == Some(false);
    if dtype.itemsize() == 2 && dtype.typeobj().name()? == "bfloat16" {
        return Ok(
            Some(decode!(u16, swapped, |bits| f32::from_bits(u32::from(bits) << 16).into())),
        );
    }
    Ok(Some(match (dtype.kind(), dtype.itemsize()) {
        (b'i', 1) => decode!(u8 as i8, swapped),
        (b'i', 2) => decode!(u16 as i16, swapped),
        (b'i', 4) => decode!(u32 as i32, swapped),
        (b'i', 8) => decode!(u64 as i64, swapped),
        (b'u', 2) => decode!(u16, swapped, f64::from),
        (b'u', 4) => decode!(u32, swapped, f64::from),
        (b'u', 8) => decode!(u64, swapped, |bits| bits as f64),
        (b'f', 2) => decode!(u16, swapped, half),
        (b'f', 4) => decode!(u32, swapped, |bits| f32::from_bits(bits).into()),
        (b'f', 8) => decode!(u64, swapped, f64::from_bits),
        _ => return Ok(None),
    }))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn each(run: &mut [f64], change: impl Fn(f64) -> f64) {
    run.iter_mut().for_each(|x| *x = change(*x));
}

/// The bits in the array, from the `f64` that they were read as.
#[cfg_attr(not(debug_assertions), inline(always))]
fn stored_bits<B: TryFrom<u64> + Default>(read: f64) -> B {
    // This sum has a small integer's two's complement in its low bits. A cast would not vectorize.
    const SHIFTER: f64 = (3u64 << 51) as f64;
    let bits = match size_of::<B>() {
        8 => read.to_bits(),
        bytes => (read + SHIFTER).to_bits() & ((1 << (8 * bytes)) - 1),
    };
    B::try_from(bits).unwrap_or_default()
}

/// IEEE 754's binary16.
#[cfg_attr(not(debug_assertions), inline(always))]
fn half(bits: u16) -> f64 {
    let magnitude = u64::from(bits & 0x7fff);
    let value = match magnitude >> 10 {
        0 => f64::from(bits & 0x3ff) / f64::from(1 << 24),
        31 => f64::from_bits(f64::INFINITY.to_bits() | magnitude << 42),
        _ => f64::from_bits((magnitude + ((1023 - 15) << 10)) << 42),
    };
    f64::from_bits(value.to_bits() | u64::from(bits >> 15) << 63)
}

/// A table whose numbers are decoded after each read, while they are in the cache.
pub(super) struct Decoded<'a> {
    pub(super) stored: Box<dyn Table + 'a>,
    pub(super) decode: Decode,
}

impl Table for Decoded<'_> {
    fn lanes(&self) -> usize {
        self.stored.lanes()
    }

    fn samples(&self) -> usize {
        self.stored.samples()
    }

    fn borrow(&self, _: usize) -> Borrowed<'_> {
        Borrowed::Nothing
    }

    fn read(&self, lanes: Range<usize>, samples: Range<usize>, out: &mut [f64], steps: Steps) {
        let mut sides = [(lanes.len(), steps.lane), (samples.len(), steps.sample)];
        self.stored.read(lanes, samples, out, steps);
        if steps.sample != 1 {
            sides.reverse();
        }
        let [(runs, run_step), (len, step)] = sides;
        for start in (0..if len > 0 { runs } else { 0 }).map(|run| run * run_step) {
            match step {
                1 => (self.decode)(&mut out[start..][..len]),
                _ => (0..len).for_each(|at| (self.decode)(&mut out[start + at * step..][..1])),
            }
        }
    }

    fn gather(&self, lane: usize, samples: &[usize], out: &mut [f64]) {
        self.stored.gather(lane, samples, out);
        let len = samples.len().min(out.len());
        (self.decode)(&mut out[..len]);
    }
}

/// NumPy's `longdouble` on x86-64, the x87's 80 bits in 16 bytes. Python converts any other kind.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Extended {
    significand: u64,
    sign_and_exponent: u16,
}

// SAFETY: it is read only from arrays whose items have its 16 bytes, and any bits are valid.
unsafe impl numpy::Element for Extended {
    const IS_COPY: bool = true;

    fn get_dtype(py: Python<'_>) -> Bound<'_, PyArrayDescr> {
        PyArrayDescr::new(py, "g").expect("NumPy has a long double")
    }

    fn clone_ref(&self, _: Python<'_>) -> Self {
        *self
    }
}

impl Element for Extended {
    fn to_f64(self) -> f64 {
        let magnitude = match i64::from(self.sign_and_exponent & 0x7fff) {
            0x7fff if self.significand << 1 == 0 => f64::INFINITY,
            0x7fff => f64::NAN,
            biased => {
                // Two factors reach every power of two that does not round the result to 0 or ∞.
                let exponent = (biased - 16383 - 63).clamp(-2044, 2046);
                let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
                self.significand as f64 * power(exponent / 2) * power(exponent - exponent / 2)
            }
        };
        if self.sign_and_exponent >> 15 == 0 { magnitude } else { -magnitude }
    }
}
