//! NumPy arrays as tables to read and slices to write.

use numpy::{
    PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyReadwriteArrayDyn,
    PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::encoding::{Decode, Decoded, Extended, decoder};
use crate::data::{Grid, Table};

/// The most axes that a view of the `numpy` crate can have.
const MAX_AXES: usize = 32;

macro_rules! typed {
    ($($variant:ident($element:ty) = $kind:literal),*) => {
        enum Typed<'py> {
            $($variant(PyReadonlyArrayDyn<'py, $element>)),*
        }

        impl<'py> Typed<'py> {
            /// `None` if the array is of another type, or byte-swapped.
            fn new(array: &Bound<'py, PyUntypedArray>) -> PyResult<Option<Self>> {
                let dtype = array.dtype();
                $(if dtype.kind() == $kind
                    && dtype.itemsize() == size_of::<$element>()
                    && let Ok(array) = array.cast::<PyArrayDyn<$element>>()
                {
                    return Ok(Some(Self::$variant(array.try_readonly()?)));
                })*
                Ok(None)
            }

            fn table(&self, sample_axes: &[usize]) -> Box<dyn Table + '_> {
                match self {
                    $(Self::$variant(array) => Box::new(Grid::new(array.as_array(), sample_axes))),*
                }
            }
        }
    };
}
typed!(
    F64(f64) = b'f',
    F32(f32) = b'f',
    I64(i64) = b'i',
    I32(i32) = b'i',
    I16(i16) = b'i',
    U16(u16) = b'u',
    U8(u8) = b'u',
    Extended(Extended) = b'f'
);

/// The array itself, or else a view of it as a common type, with the way back from that type.
fn open<'py>(array: &Bound<'py, PyUntypedArray>) -> PyResult<(Typed<'py>, Option<Decode>)> {
    if let Some(typed) = Typed::new(array)? {
        return Ok((typed, None));
    }
    let dtype = array.dtype();
    let unreadable = || PyTypeError::new_err(format!("cannot read an array of {dtype}"));
    let decode = decoder(&dtype)?.ok_or_else(unreadable)?;
    let common = ["u1", "u2", "i4", "f8"][dtype.itemsize().ilog2() as usize];
    let view = array.call_method1("view", (common,))?.cast_into()?;
    Ok((Typed::new(&view)?.ok_or_else(unreadable)?, Some(decode)))
}

/// An aligned array of integers or floats, in either byte order.
pub(super) struct Input<'py> {
    given: Bound<'py, PyUntypedArray>,
    /// Without its axes of length 1, if it has more than [`MAX_AXES`].
    typed: Typed<'py>,
    decode: Option<Decode>,
}

impl<'py> FromPyObject<'_, 'py> for Input<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let given = object.cast::<PyUntypedArray>()?.to_owned();
        let mut viewed = given.clone();
        if given.ndim() > MAX_AXES {
            viewed = given.call_method0("squeeze")?.cast_into()?;
        }
        if viewed.ndim() > MAX_AXES {
            return Err(PyValueError::new_err(format!(
                "an array may have at most {MAX_AXES} axes whose length is not 1"
            )));
        }
        let (typed, decode) = open(&viewed)?;
        Ok(Self { given, typed, decode })
    }
}

impl Input<'_> {
    pub(super) fn shape(&self) -> &[usize] {
        self.given.shape()
    }

    /// Whether these are floats that `f32` holds exactly.
    pub(super) fn is_single(&self) -> bool {
        let dtype = self.given.dtype();
        !matches!(dtype.kind(), b'i' | b'u') && dtype.itemsize() <= size_of::<f32>()
    }

    pub(super) fn strides(&self) -> &[isize] {
        self.given.strides()
    }

    /// Lanes that run through `sample_axes`, as in [`Grid::new`].
    pub(super) fn table(&self, sample_axes: &[usize]) -> Box<dyn Table + '_> {
        let stored = self.stored_table(sample_axes);
        match self.decode {
            Some(decode) => Box::new(Decoded { stored, decode }),
            None => stored,
        }
    }

    fn stored_table(&self, sample_axes: &[usize]) -> Box<dyn Table + '_> {
        let shape = self.shape();
        if shape.len() <= MAX_AXES {
            return self.typed.table(sample_axes);
        }
        let renumber = |&axis: &usize| {
            (shape[axis] != 1).then(|| shape[..axis].iter().filter(|&&len| len != 1).count())
        };
        self.typed.table(&sample_axes.iter().filter_map(renumber).collect::<Vec<_>>())
    }

    /// One lane, in row-major order.
    pub(super) fn flat(&self) -> Box<dyn Table + '_> {
        self.table(&(0..self.shape().len()).collect::<Vec<_>>())
    }
}

/// A result for the caller to fill, unless it is not wanted.
pub(super) type Output<'py> = Option<Bound<'py, PyUntypedArray>>;

/// `N` optional results of one float type. Each is contiguous and overlaps nothing else.
pub(super) enum Results<'py, const N: usize> {
    Double([Option<PyReadwriteArrayDyn<'py, f64>>; N]),
    Single([Option<PyReadwriteArrayDyn<'py, f32>>; N]),
}

impl<'py, const N: usize> Results<'py, N> {
    pub(super) fn new(outputs: [Output<'py>; N]) -> PyResult<Self> {
        match outputs.iter().flatten().any(|array| array.dtype().itemsize() == size_of::<f32>()) {
            true => borrow(outputs).map(Self::Single),
            false => borrow(outputs).map(Self::Double),
        }
    }
}

fn borrow<T: numpy::Element, const N: usize>(
    outputs: [Output<'_>; N],
) -> PyResult<[Option<PyReadwriteArrayDyn<'_, T>>; N]> {
    let mut borrowed = [const { None }; N];
    for (slot, output) in borrowed.iter_mut().zip(outputs) {
        if let Some(array) = output {
            *slot = Some(array.cast::<PyArrayDyn<T>>()?.try_readwrite()?);
        }
    }
    Ok(borrowed)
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

/// Runs `$body` with `$slices` bound to the results, at whichever float type they have.
macro_rules! with_results {
    ($results:expr, $slices:pat => $body:expr) => {
        match $crate::python::array::Results::new($results)? {
            $crate::python::array::Results::Double(mut arrays) => {
                let $slices = $crate::python::array::slices(&mut arrays)?;
                $body
            }
            $crate::python::array::Results::Single(mut arrays) => {
                let $slices = $crate::python::array::slices(&mut arrays)?;
                $body
            }
        }
    };
}
pub(super) use with_results;
