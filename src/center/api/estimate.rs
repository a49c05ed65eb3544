//! A center with its error bar.

use distrs::StudentsT;
use ndarray::{Array, Dimension, ShapeBuilder};

use crate::Result;
use crate::center::layout::Fits;
use crate::center::solver::Goal;
use crate::error::{require, require_shape, try_filled};
use crate::kernel::Float;

/// A center and what is known about it: numbers for one lane, or arrays for many.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate<T, C = usize> {
    /// The center.
    pub center: T,
    /// The scale s that it was found at.
    pub scale: T,
    /// The sandwich standard error, which includes the MAD's own error if s is the MAD. It is NaN
    /// without curvature, where s = 0, and for one sample.
    pub stderr: T,
    /// How many samples were not left out.
    pub count: C,
}

/// The estimates of many lanes.
pub(super) type Estimates<T, D> = Estimate<Array<T, D>, Array<usize, D>>;

impl<T: Float> Estimate<T> {
    /// The confidence interval at this `level`, from Student's t on `count` − 1 degrees of freedom.
    ///
    /// ```
    /// use genhuber::{Center, Squared};
    ///
    /// let (low, high) = Center::new(&Squared).estimate(&[1.0f64, 2.0, 3.0])?.interval(0.95)?;
    /// assert!((low + 0.4841).abs() < 1e-4 && (high - 4.4841).abs() < 1e-4);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn interval(&self, level: f64) -> Result<(T, T)> {
        Ok(ends(self.center, self.stderr, critical_values(level)?(self.count)))
    }
}

impl<T: Float, D: Dimension> Estimate<Array<T, D>, Array<usize, D>> {
    /// The low ends and the high ends of each lane's confidence interval at this `level`.
    pub fn interval(&self, level: f64) -> Result<(Array<T, D>, Array<T, D>)> {
        let mut critical_value = critical_values(level)?;
        require_shape("stderr", self.stderr.shape(), self.center.shape())?;
        require_shape("count", self.count.shape(), self.center.shape())?;
        let (mut low, mut high) = (zeros(self.center.raw_dim())?, zeros(self.center.raw_dim())?);
        let lanes = self.center.iter().zip(&self.stderr).zip(&self.count);
        for ((low, high), ((&center, &stderr), &count)) in low.iter_mut().zip(&mut high).zip(lanes)
        {
            (*low, *high) = ends(center, stderr, critical_value(count));
        }
        Ok((low, high))
    }

    /// Room for what `goal` asks for. The other arrays are empty.
    pub(super) fn room(shape: D, goal: Goal) -> Result<Self> {
        let shape_if =
            |is_wanted| if is_wanted { shape.clone() } else { D::zeros(D::NDIM.unwrap_or(1)) };
        Ok(Self {
            center: zeros(shape_if(goal != Goal::Scale))?,
            scale: zeros(shape_if(goal != Goal::Center))?,
            stderr: zeros(shape_if(goal.weight_kind().is_some()))?,
            count: zeros(shape_if(goal.weight_kind().is_some()))?,
        })
    }

    pub(super) fn as_fits(&mut self) -> Fits<'_, T> {
        fn unless_empty<E, D: Dimension>(array: &mut Array<E, D>) -> Option<&mut [E]> {
            array.as_slice_mut().filter(|slice| !slice.is_empty())
        }
        Fits {
            center: unless_empty(&mut self.center),
            scale: unless_empty(&mut self.scale),
            stderr: unless_empty(&mut self.stderr),
            count: unless_empty(&mut self.count),
        }
    }
}

fn ends<T: Float>(center: T, stderr: T, critical_value: f64) -> (T, T) {
    let (center, reach): (f64, f64) = (center.into(), critical_value * stderr.into());
    (T::from_f64(center - reach), T::from_f64(center + reach))
}

/// For a count of samples, how many standard errors an interval at this `level` reaches.
pub(crate) fn critical_values(level: f64) -> Result<impl FnMut(usize) -> f64> {
    require("level", level, level > 0.0 && level < 1.0, "above 0 and below 1")?;
    // Lanes in a row mostly have the same count.
    let mut last = (0, f64::NAN);
    Ok(move |count: usize| {
        if count != last.0 {
            last = (count, StudentsT::ppf(0.5 + level / 2.0, count as f64 - 1.0));
        }
        last.1
    })
}

pub(super) fn zeros<E: Clone + Default, D: Dimension>(
    shape: impl ShapeBuilder<Dim = D>,
) -> Result<Array<E, D>> {
    let shape = shape.into_shape_with_order();
    let values = try_filled(E::default(), shape.size())?;
    Ok(Array::from_shape_vec(shape, values).expect("the length is the shape's product"))
}
