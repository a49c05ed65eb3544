"""The results that have named fields."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from .._genhuber import to_critical_values, to_p_values
from .._input.arrays import as_real
from .._input.containers import column_like, frame_like
from .._input.foreign import columns_of, is_container, is_data_frame, is_instance, unwrap
from .._pickling import by_public_name

_Value = TypeVar("_Value")
_Count = TypeVar("_Count")
_Flags = TypeVar("_Flags")


class _Fields(NamedTuple, Generic[_Value, _Count]):
    center: _Value
    scale: _Value
    stderr: _Value
    count: _Count  # type: ignore[assignment]


class Estimate(_Fields[_Value, _Count]):
    """What `estimate` returns. Each field has the shape of the centers, and it unpacks in four.

    Attributes
    ----------
    center
        As from `center`.
    scale
        The s that was used.
    stderr
        The standard error, which includes the scale's own. It is 0 for a constant lane and NaN for
        one sample. It is NaN with a `RuntimeWarning` where s is 0 in any other lane, except for a
        mean, and for a quantile that is off the median.
    count
        How many samples were not left out.
    """

    _df: Any = None

    def __new__(
        cls, center: _Value, scale: _Value, stderr: _Value, count: _Count, *, df: Any = None
    ) -> Self:
        self = tuple.__new__(cls, (center, scale, stderr, count))
        self._df = df
        return self

    @property
    def df(self) -> Any:
        """The degrees of freedom: Kish's effective count less 1, or the total of counts less 1."""
        return _combine(lambda count: count - 1.0, self.count) if self._df is None else self._df

    @property
    def pvalue(self) -> Any:
        """The two-sided p-value for a center of 0."""
        return _combine(p_values, self.center, self.stderr, self.df)

    def interval(self, level: float = 0.95) -> tuple[_Value, _Value]:
        """The low and the high end of the confidence interval at this `level`.

        It takes Student's t on `df` degrees of freedom, and is NaN where `stderr` is.

        Examples
        --------
        >>> low, high = gh.estimate([1, 2, 3], gh.Squared()).interval()
        >>> print(f"{low:.3f} to {high:.3f}")
        -0.484 to 4.484
        """
        return _interval(self.center, self.stderr, self.df, level)

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**{**self._asdict(), "df": self._df, **changes})

    __replace__ = _replace


class Difference(NamedTuple, Generic[_Value]):
    """What `difference` returns. Each field has an entry for each lane.

    Attributes
    ----------
    difference
        The center of x less that of y.
    stderr
        Its standard error.
    df
        Welch's degrees of freedom.
    pvalue
        The two-sided p-value for no difference.
    """

    difference: _Value
    stderr: _Value
    df: Any
    pvalue: Any

    def interval(self, level: float = 0.95) -> tuple[_Value, _Value]:
        """The low and the high end of the confidence interval at this `level`."""
        return _interval(self.difference, self.stderr, self.df, level)


class Filtered(NamedTuple, Generic[_Value, _Flags]):
    """What `hampel` returns. Each field has the shape of the samples.

    Attributes
    ----------
    values
        The samples, with each outlier replaced by the center of its window.
    outliers
        Which samples were replaced.
    """

    values: _Value
    outliers: _Flags


class Scatter(NamedTuple):
    """What `covariance` returns, with the labels and the unit of its input.

    Attributes
    ----------
    center, covariance
        Of the rows that are not far out.
    distances
        Each row's Mahalanobis distance, not squared. NaN for a row that was left out.
    outliers
        Which rows lie past χ²'s `level`.
    """

    center: Any
    covariance: Any
    distances: Any
    outliers: Any


_result: Any
for _result in Estimate, Difference, Filtered, Scatter:
    _result.__reduce__ = lambda self: by_public_name(self, tuple(self))
    _result.__copy__ = lambda self: self._replace()


def _interval(middle: Any, stderr: Any, df: Any, level: float) -> tuple[Any, Any]:
    level = as_real(level, "level")
    to_critical_values(np.empty(0), level)

    def end(sign: float) -> Callable[..., Any]:
        return lambda middle, stderr, df: middle + stderr * _critical(df, level, sign, stderr)

    return _combine(end(-1), middle, stderr, df), _combine(end(1), middle, stderr, df)


def _critical(df: Any, level: float, sign: float, like: Any) -> Any:
    """How many standard errors an interval reaches."""
    dtype = np.float32 if getattr(like, "dtype", None) == np.float32 else np.float64
    if is_instance(df, "dask.array", "Array"):
        return df.map_blocks(_critical, level, sign, np.empty(0, dtype), dtype=dtype)
    values = np.array(df, np.float64, order="C")
    to_critical_values(values, level)
    return (sign * values).astype(dtype, copy=False)


def p_values(estimate: Any, stderr: Any, df: Any) -> Any:
    if is_instance(df, "dask.array", "Array"):
        bare = (getattr(each, "magnitude", each) for each in (estimate, stderr))
        return df.map_blocks(lambda df, x, error: p_values(x, error, df), *bare, dtype=df.dtype)
    estimate, stderr = (unwrap(each, "the estimate").values for each in (estimate, stderr))
    if estimate.dtype.kind == "M":
        raise TypeError("a date has no 0 to test against: use difference to compare two")
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.array(estimate / stderr, np.float64, order="C")
    to_p_values(values, np.array(df, np.float64, order="C"))
    return values.astype(np.float32 if stderr.dtype == np.float32 else np.float64)[()]


def _combine(function: Callable[..., Any], *fields: Any) -> Any:
    """Applies a function of arrays to some fields, and gives it the labels of the first."""
    first = fields[0]
    if not is_container(first):
        return function(*fields)
    if is_instance(first, "xarray", "DataArray"):
        return first.copy(data=function(*(each.data for each in fields)))
    if is_data_frame(first):
        columns = [_combine(function, *each) for each in zip(*map(columns_of, fields), strict=True)]
        return frame_like(
            first, [getattr(each, "array", each) for each in columns], getattr(first, "index", None)
        )
    if getattr(first, "dtype", None) == np.dtype(object):
        # A pandas Series of the results for columns of several types.
        return type(first)(list(map(function, *fields)), first.index)
    column = column_like(
        first, function(*(unwrap(each, "the estimate").values for each in fields)), is_location=True
    )
    return column.set_axis(first.index).rename(first.name) if hasattr(first, "iloc") else column
