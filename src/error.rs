//! The crate's one error type.

/// Why a call could not give a result. Each message names the argument and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument, taken as a whole, is not allowed.
    #[error("{argument} {reason}")]
    #[non_exhaustive]
    Invalid {
        /// The argument's name.
        argument: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// An element lies outside the values that its argument may take.
    #[error("{argument} must be {expected}, but has {value:?} at index {index}")]
    #[non_exhaustive]
    Domain {
        /// The argument's name.
        argument: &'static str,
        /// The values that it may take.
        expected: &'static str,
        /// The first bad element's position, counted in row-major order.
        index: usize,
        /// That element.
        value: f64,
    },
    /// An argument's shape does not fit the others.
    #[error("{argument} must have shape {expected:?}, not {found:?}")]
    #[non_exhaustive]
    Shape {
        /// The argument's name.
        argument: &'static str,
        /// The shape that would fit.
        expected: Vec<usize>,
        /// The shape that it has.
        found: Vec<usize>,
    },
    /// The result or a work buffer could not be allocated.
    #[error("out of memory: {0}")]
    OutOfMemory(#[from] std::collections::TryReserveError),
    /// Code outside the crate, such as a callback or a signal handler, ended the call.
    #[error(transparent)]
    Aborted(Box<dyn std::error::Error + Send + Sync>),
}

/// A result with the crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn invalid(argument: &'static str, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Invalid { argument, reason }
    }

    /// Moves an index that counts from the start of a block to count from the start of the data.
    pub(crate) fn at_offset(mut self, offset: usize) -> Self {
        if let Self::Domain { index, .. } = &mut self {
            *index += offset;
        }
        self
    }
}

/// Passes `value` on if `holds`, and otherwise says what was `expected` of it.
pub(crate) fn require(
    argument: &'static str,
    value: f64,
    holds: bool,
    expected: &str,
) -> Result<f64> {
    if holds {
        Ok(value)
    } else {
        Err(Error::invalid(argument, format!("must be {expected}, not {value:?}")))
    }
}

pub(crate) fn require_positive(argument: &'static str, value: f64) -> Result<f64> {
    require(argument, value, value > 0.0 && value.is_finite(), "positive and finite")
}

pub(crate) fn require_non_negative(argument: &'static str, value: f64) -> Result<f64> {
    require(argument, value, value >= 0.0 && value.is_finite(), "finite and at least 0")
}

pub(crate) fn require_shape(
    argument: &'static str,
    found: &[usize],
    expected: &[usize],
) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    let (expected, found) = (expected.to_vec(), found.to_vec());
    Err(Error::Shape { argument, expected, found })
}

/// `vec![value; len]` for a length that the user controls, where running out must not abort.
pub(crate) fn try_filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut filled = Vec::new();
    filled.try_reserve_exact(len)?;
    filled.resize(len, value);
    Ok(filled)
}

/// Fails now if there is no room for so many `f64`, ahead of code that would abort without it.
pub(crate) fn ensure_room(floats: usize) -> Result<()> {
    let mut room = Vec::<f64>::new();
    room.try_reserve_exact(floats)?;
    // The compiler would otherwise drop the allocation, and its failure with it.
    std::hint::black_box(room);
    Ok(())
}
