//! A center with its error bar.

use ndarray::{Array, Dimension, ShapeBuilder};

use super::student::{critical_values, p_value};
use crate::Result;
use crate::center::fits::{Column, Fits};
use crate::center::solver::Goal;
use crate::error::{require_shape, try_filled};
use crate::kernel::Float;

/// A center and what is known about it: numbers for one lane, or arrays for many.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate<T, C = usize> {
    /// The center.
    pub center: T,
    /// The scale s that it was found at.
    pub scale: T,
    /// The standard error, which includes the scale's own. It is 0 for a constant lane, and NaN for
    /// one sample and where s is 0 in any other lane.
    pub stderr: T,
    /// How many samples were not left out.
    pub count: C,
    /// The degrees of freedom of `stderr`: Kish's effective count less 1, or the total of weights
    /// that are counts less 1.
    pub df: T,
}

/// The estimates of many lanes.
pub(super) type Estimates<T, D> = Estimate<Array<T, D>, Array<usize, D>>;

impl<T: Float> Estimate<T> {
    /// The confidence interval at this `level`, from Student's t on `df` degrees of freedom.
    ///
    /// ```
    /// use genhuber::{Center, Squared};
    ///
    /// let (low, high) = Center::new(&Squared).estimate(&[1.0f64, 2.0, 3.0])?.interval(0.95)?;
    /// assert!((low + 0.4841).abs() < 1e-4 && (high - 4.4841).abs() < 1e-4);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn interval(&self, level: f64) -> Result<(T, T)> {
        Ok(ends(self.center, self.stderr, critical_values(level)?(self.df.into())))
    }

    /// The two-sided p-value for a center of 0.
    pub fn pvalue(&self) -> T {
        T::from_f64(p_value(self.center.into(), self.stderr.into(), self.df.into()))
    }
}

impl<T: Float, D: Dimension> Estimate<Array<T, D>, Array<usize, D>> {
    /// The low ends and the high ends of each lane's confidence interval at this `level`.
    pub fn interval(&self, level: f64) -> Result<(Array<T, D>, Array<T, D>)> {
        intervals([&self.center, &self.stderr, &self.df], level)
    }

    /// Each lane's two-sided p-value for a center of 0.
    pub fn pvalue(&self) -> Array<T, D> {
        let mut pvalues = self.center.clone();
        for (slot, (&stderr, &df)) in pvalues.iter_mut().zip(self.stderr.iter().zip(&self.df)) {
            *slot = T::from_f64(p_value((*slot).into(), stderr.into(), df.into()));
        }
        pvalues
    }

    /// Room for what `goal` asks for. The other arrays are empty.
    pub(super) fn room(shape: D, goal: Goal) -> Result<Self> {
        let shape_if =
            |is_wanted| if is_wanted { shape.clone() } else { D::zeros(D::NDIM.unwrap_or(1)) };
        Ok(Self {
            center: zeros(shape_if(goal != Goal::Scale))?,
            scale: zeros(shape_if(goal != Goal::Center))?,
            stderr: zeros(shape_if(goal == Goal::Estimate))?,
            count: zeros(shape_if(goal == Goal::Estimate))?,
            df: zeros(shape_if(goal == Goal::Estimate))?,
        })
    }

    pub(super) fn as_fits(&mut self) -> Fits<'_> {
        fn unless_empty<E, D: Dimension>(array: &mut Array<E, D>) -> Option<&mut [E]> {
            array.as_slice_mut().filter(|slice| !slice.is_empty())
        }
        Fits {
            center: unless_empty(&mut self.center).and_then(Column::of),
            scale: unless_empty(&mut self.scale).and_then(Column::of),
            stderr: unless_empty(&mut self.stderr).and_then(Column::of),
            df: unless_empty(&mut self.df).and_then(Column::of),
            median: None,
            count: unless_empty(&mut self.count).map(Column::Counts),
        }
    }
}

/// The low ends and the high ends, from the estimates, their errors and their degrees of freedom.
pub(super) fn intervals<T: Float, D: Dimension>(
    [center, stderr, df]: [&Array<T, D>; 3],
    level: f64,
) -> Result<(Array<T, D>, Array<T, D>)> {
    let mut critical_value = critical_values(level)?;
    require_shape("stderr", stderr.shape(), center.shape())?;
    require_shape("df", df.shape(), center.shape())?;
    let (mut low, mut high) = (zeros(center.raw_dim())?, zeros(center.raw_dim())?);
    for ((low, high), ((&center, &stderr), &df)) in
        low.iter_mut().zip(&mut high).zip(center.iter().zip(stderr).zip(df))
    {
        (*low, *high) = ends(center, stderr, critical_value(df.into()));
    }
    Ok((low, high))
}

pub(super) fn ends<T: Float>(center: T, stderr: T, critical_value: f64) -> (T, T) {
    let (center, reach): (f64, f64) = (center.into(), critical_value * stderr.into());
    (T::from_f64(center - reach), T::from_f64(center + reach))
}

pub(super) fn zeros<E: Clone + Default, D: Dimension>(
    shape: impl ShapeBuilder<Dim = D>,
) -> Result<Array<E, D>> {
    let shape = shape.into_shape_with_order();
    let values = try_filled(E::default(), shape.size())?;
    Ok(Array::from_shape_vec(shape, values).expect("the length is the shape's product"))
}
