//! The scales that a user fixed.

use std::ops::Range;

use crate::Result;
use crate::data::Table;
use crate::error::{require_positive, try_filled};

/// Reads and checks some of the scales that a user gave.
pub(crate) fn read_scales(
    scales: Option<&dyn Table>,
    part: Range<usize>,
) -> Result<Option<Vec<f64>>> {
    let Some(scales) = scales else { return Ok(None) };
    let mut read = try_filled(0.0, part.len())?;
    scales.read_lane(0, part, &mut read);
    read.iter().try_for_each(|&scale| require_positive("scale", scale).map(drop))?;
    Ok(Some(read))
}
