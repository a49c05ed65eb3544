//! Losses that depend on more than the residual: ratios, labels and classes.
