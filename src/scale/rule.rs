//! The ways to find a lane's scale.

/// How each lane gets its scale s, unless that is fixed.
///
/// ```
/// use genhuber::{Center, ScaleRule};
///
/// let ratings = [5.0f64, 5.0, 5.0, 5.0, 5.0, 4.0, 4.0, 1.0];
/// assert_eq!(Center::default().scale_rule(ScaleRule::Mad).of(&ratings)?, 5.0);
/// assert!(Center::default().of(&ratings)? < 4.8);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScaleRule {
    /// The MAD, after equal samples are spread over the cell that they were rounded into. It is the
    /// plain MAD where no two are equal.
    #[default]
    Auto,
    /// The textbook [`mad`](crate::mad).
    Mad,
    /// [`qn`](crate::qn). It takes no weights.
    Qn,
    /// [`sn`](crate::sn). It takes no weights.
    Sn,
    /// Huber's Proposal 2, for a convex loss: Σψ(u)² = (n − 1)·E\[ψ(Z)²\] with a Gaussian Z.
    Joint,
    /// Σ(ψ(u)/ψ(∞))² = log n, for a symmetric convex loss with a bounded ψ. s grows with n, so the
    /// center tends to the mean while a few wild values stay harmless.
    Adaptive,
}

impl ScaleRule {
    /// Whether s is a median distance, which short lanes, windows and clusters can all find.
    pub(crate) fn is_mad(self) -> bool {
        matches!(self, Self::Auto | Self::Mad)
    }
}
