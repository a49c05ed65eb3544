//! NumPy arrays as tables to read and slices to write.

use numpy::{
    PyArrayDescrMethods, PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::table::{Grid, Table};

macro_rules! input {
    ($($variant:ident($element:ty) = $kind:literal),*) => {
        /// An aligned array in native byte order, of a type that is read in place.
        pub(super) enum Input<'py> {
            $($variant(PyReadonlyArrayDyn<'py, $element>)),*
        }

        impl<'py> FromPyObject<'_, 'py> for Input<'py> {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                let dtype = object.cast::<PyUntypedArray>()?.dtype();
                $(if dtype.kind() == $kind && dtype.itemsize() == size_of::<$element>() {
                    let array = object.cast::<numpy::PyArrayDyn<$element>>()?;
                    return Ok(Self::$variant(numpy::PyArrayMethods::try_readonly(&*array)?));
                })*
                Err(PyTypeError::new_err(format!("cannot read an array of {dtype}")))
            }
        }

        impl Input<'_> {
            pub(super) fn shape(&self) -> &[usize] {
                match self {
                    $(Self::$variant(array) => array.shape()),*
                }
            }

            pub(super) fn strides(&self) -> &[isize] {
                match self {
                    $(Self::$variant(array) => array.strides()),*
                }
            }

            /// Lanes that run through `sample_axes`, as in [`Grid::new`].
            pub(super) fn table(&self, sample_axes: &[usize]) -> Box<dyn Table + '_> {
                match self {
                    $(Self::$variant(array) => Box::new(Grid::new(array.as_array(), sample_axes))),*
                }
            }
        }
    };
}
input!(
    F64(f64) = b'f',
    F32(f32) = b'f',
    I64(i64) = b'i',
    I32(i32) = b'i',
    I16(i16) = b'i',
    U16(u16) = b'u',
    U8(u8) = b'u'
);

impl Input<'_> {
    /// One lane, in row-major order.
    pub(super) fn flat(&self) -> Box<dyn Table + '_> {
        self.table(&(0..self.shape().len()).collect::<Vec<_>>())
    }
}

/// `N` optional results of one float type. Each is C-contiguous and overlaps nothing else.
#[derive(FromPyObject)]
pub(super) enum Results<'py, const N: usize> {
    Double([Option<PyReadwriteArrayDyn<'py, f64>>; N]),
    Single([Option<PyReadwriteArrayDyn<'py, f32>>; N]),
}

pub(super) fn slices<'a, T: numpy::Element, const N: usize>(
    arrays: &'a mut [Option<PyReadwriteArrayDyn<'_, T>>; N],
) -> PyResult<[Option<&'a mut [T]>; N]> {
    let mut slices = [const { None }; N];
    for (slice, array) in slices.iter_mut().zip(arrays) {
        *slice = array.as_mut().map(|array| array.as_slice_mut()).transpose()?;
    }
    Ok(slices)
}
