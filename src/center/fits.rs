//! The columns that results go into.

use crate::Result;
use crate::center::lane::Fit;
use crate::kernel::Precision;
use crate::simd::{Real, Vector};

/// One result for each lane.
pub(crate) enum Column<'a> {
    Single(&'a mut [f32]),
    Double(&'a mut [f64]),
    Counts(&'a mut [usize]),
}

/// A column for each field of a [`Fit`]. `None` skips one.
pub(crate) type Fits<'a> = Fit<Option<Column<'a>>>;

/// Evaluates `$body` with `$slots` bound to a column's slice.
macro_rules! with_slots {
    ($column:expr, $slots:ident => $body:expr) => {
        match $column {
            Column::Single($slots) => $body,
            Column::Double($slots) => $body,
            Column::Counts($slots) => $body,
        }
    };
}

macro_rules! columns {
    ($($variant:ident($element:ty)),*) => {$(
        impl<'a> From<&'a mut [$element]> for Column<'a> {
            fn from(slots: &'a mut [$element]) -> Self {
                Self::$variant(slots)
            }
        }
    )*};
}
columns!(Single(f32), Double(f64), Counts(usize));

impl<'a> Column<'a> {
    pub(crate) fn of<T: Precision>(slots: &'a mut [T]) -> Option<Self> {
        Some(match T::slice_mut(slots) {
            Ok(slots) => Self::Double(slots),
            Err(slots) => Self::Single(slots),
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write<T: Real>(&mut self, first: usize, values: &[T]) {
        with_slots!(self, slots => {
            for (slot, &value) in slots[first..][..values.len()].iter_mut().zip(values) {
                *slot = Into::<f64>::into(value) as _;
            }
        })
    }
}

impl<N> Fit<N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn fields(&self) -> [&N; 6] {
        [&self.center, &self.scale, &self.stderr, &self.df, &self.median, &self.count]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn fields_mut(&mut self) -> [&mut N; 6] {
        [
            &mut self.center,
            &mut self.scale,
            &mut self.stderr,
            &mut self.df,
            &mut self.median,
            &mut self.count,
        ]
    }

    pub(crate) fn from_fields([center, scale, stderr, df, median, count]: [N; 6]) -> Self {
        Self { center, scale, stderr, df, median, count }
    }
}

impl<'a> Fits<'a> {
    pub(crate) fn centers<T: Precision>(centers: &'a mut [T]) -> Self {
        Self { center: Column::of(centers), ..Self::default() }
    }

    /// Takes the first `len` results away.
    pub(crate) fn split_off(&mut self, len: usize) -> Self {
        let split = |column: &mut Option<Column<'a>>| {
            let column = column.as_mut()?;
            with_slots!(column, slots => slots.split_off_mut(..len).map(Column::from))
        };
        Self::from_fields(self.fields_mut().map(split))
    }

    pub(crate) fn set(&mut self, lane: usize, fit: Fit) {
        for (column, value) in self.fields_mut().into_iter().zip(fit.fields()) {
            column.iter_mut().for_each(|column| column.write(lane, &[*value]));
        }
    }

    /// Sets so many `lanes` from the elements of vectors.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn set_each<V: Vector>(&mut self, first: usize, lanes: usize, fits: &Fit<V>) {
        for (column, values) in self.fields_mut().into_iter().zip(fits.fields()) {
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
pub(crate) fn collect_fits(
    lanes: usize,
    fill: impl FnOnce(Fits<'_>) -> Result<()>,
) -> Result<Vec<Fit>> {
    let mut columns = Fit::EMPTY.fields().map(|&empty| vec![empty; lanes]);
    fill(Fits::from_fields(columns.each_mut().map(|column| Some(Column::Double(column)))))?;
    Ok((0..lanes)
        .map(|lane| Fit::from_fields(columns.each_ref().map(|column| column[lane])))
        .collect())
}
