//! The number types that arrays are read in place from.

/// A number that an array may hold.
pub trait Element: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    fn to_f64(self) -> f64;

    #[doc(hidden)]
    fn borrow(_: &[Self]) -> Borrowed<'_> {
        Borrowed::Nothing
    }
}

/// A lane that kernels can read where it lies, if it is contiguous and of floats.
#[derive(Debug)]
pub enum Borrowed<'a> {
    Double(&'a [f64]),
    Single(&'a [f32]),
    Nothing,
}

macro_rules! elements {
    ($($element:ty $(: $variant:ident)?),*) => {$(
        impl Element for $element {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn to_f64(self) -> f64 {
                self as f64
            }

            $(fn borrow(lane: &[Self]) -> Borrowed<'_> {
                Borrowed::$variant(lane)
            })?
        }
    )*};
}
elements!(f64: Double, f32: Single, i64, i32, i16, u16, u8, usize);
