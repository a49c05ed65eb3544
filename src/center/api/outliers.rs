//! Which samples lie far from the rest.

use ndarray::{ArrayD, AsArray, Axis, Dimension};

use super::builder::Center;
use super::call::{Call, distinct_axes};
use super::estimate::zeros;
use super::labels::NumberedLabels;
use crate::Result;
use crate::center::fits::{Column, Fits};
use crate::center::layout::{AnyWindow, Hampel, Scores, reading_order};
use crate::center::solver::Goal;
use crate::data::Grid;
use crate::error::try_filled;
use crate::kernel::Float;
use crate::pass::{NanPolicy, Runner};
use crate::scale::ScaleRule;

/// What [`Center::hampel`] gives, with an entry for each sample.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Filtered<T> {
    /// The samples, with each outlier replaced by the center of its window.
    pub values: Vec<T>,
    /// Which samples were replaced.
    pub outliers: Vec<bool>,
}

impl<T: Float> Center<'_, T> {
    /// Each sample's robust z-score, (x − center)/max(s, `min_scale`), in the lane that runs
    /// through `axes`. It is NaN for a sample that is left out.
    ///
    /// Where s and `min_scale` are both 0, s is √(π/2) × the share of the samples off the median ×
    /// the low median of their distances, and a constant lane gives zeros. NaN is left out, unless
    /// the policy says to raise.
    ///
    /// ```
    /// use genhuber::{Absolute, Center};
    /// use ndarray::{Axis, array};
    ///
    /// let x = array![[5.0, 5.0, 5.0, 8.0], [1.0, 1.0, 1.0, 1.0]];
    /// let scores = Center::new(&Absolute).zscore_along(&x, &[Axis(1)], 2.0)?;
    /// assert_eq!(scores, array![[0.0, 0.0, 0.0, 1.5], [0.0, 0.0, 0.0, 0.0]].into_dyn());
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn zscore_along<'x, D: Dimension>(
        &self,
        x: impl AsArray<'x, T, D>,
        axes: &[Axis],
        min_scale: f64,
    ) -> Result<ArrayD<T>> {
        let x = x.into().into_dyn();
        let (axes, shape) = distinct_axes(x.shape(), axes)?;
        // The scores come lane by lane, in the order that the samples are read in.
        let mut order: Vec<_> = (0..x.ndim()).filter(|axis| !axes.contains(axis)).collect();
        order.extend(reading_order(x.shape(), x.strides(), &axes));
        let mut scores = zeros(order.iter().map(|&axis| x.shape()[axis]).collect::<Vec<_>>())?;
        let out = scores.as_slice_mut().unwrap_or_default();
        self.scoring(min_scale).with_lanes(x, (&axes, &shape), |plan, lanes| {
            Scores { lanes, groups: None, min_scale }.write(plan, out)
        })?;
        let mut places: Vec<_> = (0..order.len()).collect();
        places.sort_by_key(|&place| order[place]);
        Ok(scores.permuted_axes(places))
    }

    /// As [`Self::zscore_along`], among the samples that share each label.
    pub fn zscore_by_group<K: Ord + Clone>(
        &self,
        x: &[T],
        labels: &[K],
        min_scale: f64,
    ) -> Result<Vec<T>> {
        let labels = NumberedLabels::new(labels, x.len())?;
        let (groups, mut scores) = (labels.groups(), try_filled(T::default(), x.len())?);
        self.scoring(min_scale).with_series(x, groups.count, |plan, lanes| {
            Scores { lanes, groups: Some(groups), min_scale }.write(plan, &mut scores)
        })?;
        Ok(scores)
    }

    fn scoring(&self, min_scale: f64) -> Call<'_, T> {
        let mut call = self.aim(Scores::goal(min_scale)).widened();
        if call.settings.nan_policy != NanPolicy::Raise {
            call.settings.nan_policy = NanPolicy::Omit;
        }
        call
    }

    /// Replaces each sample that lies more than `threshold` × max(s, `min_scale`) from the center
    /// of its window by that center. NaN stays, and is no outlier.
    ///
    /// By default s is the window's plain MAD. Where that is 0, s is the step that the series reads
    /// in, if it shows one.
    ///
    /// With [`Absolute`](crate::Absolute), a centered window and a `min_count` of 1, this is the
    /// Hampel filter.
    ///
    /// ```
    /// use genhuber::{Absolute, Center, Window};
    ///
    /// let window = Window::new(5).centered(true).min_count(1);
    /// let found = Center::new(&Absolute).hampel(&[1.0, 2.0, 90.0, 4.0, 5.0], window, 3.0, 0.0)?;
    /// assert_eq!(found.values, [1.0, 2.0, 4.0, 4.0, 5.0]);
    /// assert_eq!(found.outliers, [false, false, true, false, false]);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    pub fn hampel<'w>(
        &self,
        x: &[T],
        window: impl Into<AnyWindow<'w>>,
        threshold: f64,
        min_scale: f64,
    ) -> Result<Filtered<T>> {
        let hampel = Hampel::new(threshold, min_scale)?;
        let (mut centers, mut scales) = (try_filled(0.0, x.len())?, try_filled(0.0, x.len())?);
        let out = Fits { scale: Column::of(&mut scales), ..Fits::centers(&mut centers) };
        let (mut call, rule) = (self.aim(Goal::CenterAndScale).widened(), self.settings.rule);
        call.settings.rule = if rule.is_mad() { ScaleRule::Mad } else { rule };
        call.fit_windows(x, window.into(), out)?;
        let (series, mut outliers) =
            ([(0..x.len(), None)].into_iter(), try_filled(false, x.len())?);
        let fits = (&mut centers[..], &scales[..]);
        hampel.apply((&Grid::of_slice(x), series), fits, &mut outliers, Runner::default())?;
        let mut values = try_filled(T::default(), x.len())?;
        values.iter_mut().zip(centers).for_each(|(value, center)| *value = T::from_f64(center));
        Ok(Filtered { values, outliers })
    }
}
