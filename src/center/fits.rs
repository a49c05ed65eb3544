//! A lane's results, and the columns that they go into.

use crate::Result;
use crate::kernel::Precision;
use crate::simd::{Real, Vector};

/// Those results that the goal does not ask for may be anything.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fit<N = f64> {
    pub(crate) center: N,
    pub(crate) scale: N,
    pub(crate) stderr: N,
    /// The degrees of freedom of `stderr`.
    pub(crate) df: N,
    /// What the scale is measured from, where that is a MAD whose ties were not spread.
    pub(crate) median: N,
    pub(crate) count: N,
}

impl Fit {
    pub(crate) const EMPTY: Self = Self { count: 0.0, ..Self::all(f64::NAN) };
}

impl<N> Fit<N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn all(value: N) -> Self
    where
        N: Copy,
    {
        Self { center: value, scale: value, stderr: value, df: value, median: value, count: value }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn fields(&mut self) -> [&mut N; 6] {
        let Self { center, scale, stderr, df, median, count } = self;
        [center, scale, stderr, df, median, count]
    }

    pub(crate) fn from_fields([center, scale, stderr, df, median, count]: [N; 6]) -> Self {
        Self { center, scale, stderr, df, median, count }
    }
}

/// One result for each lane.
pub(crate) enum Column<'a> {
    Single(&'a mut [f32]),
    Double(&'a mut [f64]),
    Counts(&'a mut [usize]),
}

/// A column for each field of a [`Fit`]. `None` skips one.
pub(crate) type Fits<'a> = Fit<Option<Column<'a>>>;

impl<'a> Column<'a> {
    pub(crate) fn of<T: Precision>(slots: &'a mut [T]) -> Option<Self> {
        Some(T::slice_mut(slots).map_or_else(Self::Single, Self::Double))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write<T: Real>(&mut self, first: usize, values: &[T]) {
        let (part, values) = (first..first + values.len(), values.iter().map(|&x| x.into()));
        match self {
            Self::Single(to) => to[part].iter_mut().zip(values).for_each(|(to, x)| *to = x as f32),
            Self::Double(to) => to[part].iter_mut().zip(values).for_each(|(to, x)| *to = x),
            Self::Counts(to) => to[part].iter_mut().zip(values).for_each(|(to, x)| *to = x as _),
        }
    }
}

impl<'a> Fits<'a> {
    pub(crate) fn centers<T: Precision>(centers: &'a mut [T]) -> Self {
        Self { center: Column::of(centers), ..Self::default() }
    }

    /// Takes the first `len` results away.
    pub(crate) fn split_off(&mut self, len: usize) -> Self {
        Self::from_fields(self.fields().map(|column| match column.as_mut()? {
            Column::Single(slots) => slots.split_off_mut(..len).map(Column::Single),
            Column::Double(slots) => slots.split_off_mut(..len).map(Column::Double),
            Column::Counts(slots) => slots.split_off_mut(..len).map(Column::Counts),
        }))
    }

    #[inline]
    pub(crate) fn set(&mut self, lane: usize, mut fit: Fit) {
        for (column, value) in self.fields().into_iter().zip(fit.fields()) {
            column.iter_mut().for_each(|column| column.write(lane, &[*value]));
        }
    }

    /// Sets so many `lanes` from the elements of vectors.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn set_each<V: Vector>(&mut self, first: usize, lanes: usize, mut fits: Fit<V>) {
        for (column, values) in self.fields().into_iter().zip(fits.fields()) {
            match column {
                // A constant length makes this a few instructions.
                Some(column) if lanes == V::WIDTH => column.write(first, values.elements()),
                Some(column) => column.write(first, &values.elements()[..lanes]),
                None => {}
            }
        }
    }
}

/// The fits of so many lanes, once `fill` has written them.
pub(crate) fn collect_fits(len: usize, fill: impl FnOnce(Fits) -> Result<()>) -> Result<Vec<Fit>> {
    let mut columns = { Fit::EMPTY }.fields().map(|empty| vec![*empty; len]);
    fill(Fits::from_fields(columns.each_mut().map(|column| Some(Column::Double(column)))))?;
    Ok((0..len).map(|at| Fit::from_fields(columns.each_ref().map(|column| column[at]))).collect())
}
