"""The results that have named fields."""

from types import GenericAlias
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .._genhuber import to_critical_values
from .._input.arrays import Array, Floats, as_real
from .._input.foreign import is_instance

_Value = TypeVar("_Value")
_Count = TypeVar("_Count")


class Estimate(NamedTuple, Generic[_Value, _Count]):
    """What `estimate` returns. Each field has the shape of the centers.

    Attributes
    ----------
    center
        As from `center`.
    scale
        The s that was used.
    stderr
        The sandwich standard error, which includes the MAD's own error if s is the MAD. It is NaN
        where the loss has no curvature, where s = 0, and for one sample.
    count
        How many samples were not left out.
    """

    center: _Value
    scale: _Value
    stderr: _Value
    count: _Count  # type: ignore[assignment]

    def interval(self, level: float = 0.95) -> tuple[_Value, _Value]:
        """The low and the high end of the confidence interval at this `level`.

        It takes Student's t on ``count - 1`` degrees of freedom, and is NaN where `stderr` is.

        Examples
        --------
        >>> low, high = gh.estimate([1, 2, 3], gh.Squared()).interval()
        >>> print(f"{low:.3f} to {high:.3f}")
        -0.484 to 4.484
        """
        center, _, stderr, count = cast("tuple[Any, ...]", self)
        dtype = np.float32 if getattr(stderr, "dtype", None) == np.float32 else np.float64
        options = as_real(level, "level"), dtype
        if is_instance(count, "dask.array", "Array"):
            reach = count.map_blocks(_critical, *options, meta=_critical(count._meta, *options))
        else:
            reach = _critical(count, *options)
        reach = stderr * reach
        return center - reach, center + reach

    # The two bases disagree on this method's signature, which stubtest reports.
    @classmethod
    def __class_getitem__(cls, item: Any, /) -> GenericAlias:
        return GenericAlias(cls, item)


def _critical(count: Any, level: float, dtype: type) -> Array:
    """How many standard errors an interval reaches, for each count of samples."""
    values = np.array(count, np.float64, order="C")
    to_critical_values(values, level)
    return values.astype(dtype, copy=False)


class Filtered(NamedTuple):
    """What `hampel` returns. Each field has the shape of the samples.

    Attributes
    ----------
    values
        The samples, with each outlier replaced by the center of its window.
    outliers
        Which samples were replaced.
    """

    values: Floats
    outliers: NDArray[np.bool_]
