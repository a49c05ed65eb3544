"""The types in the public functions' overloads, where only `Bare` numbers have a known result."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._input.codes import Labels
from .._input.lanes import Axis, Scale
from .._input.windows import Span
from .options import NanPolicy, Search, WeightKind

Bare: TypeAlias = NDArray[Any] | Sequence[Any] | float
Float: TypeAlias = np.floating[Any]
Counts: TypeAlias = NDArray[np.intp]


class Weighing(TypedDict, total=False):
    scale: Scale
    weights: ArrayLike | None
    weight_kind: WeightKind


class Fitting(Weighing, total=False):
    nan_policy: NanPolicy
    search: Search


class Scoring(Fitting, total=False):
    axis: Axis
    by: Labels | None
    min_scale: Span


class Windowing(TypedDict, total=False):
    axis: Axis
    centered: bool
    times: ArrayLike | None
    by: Labels | None


class Rolling(Weighing, Windowing, total=False):
    min_count: int | None


class Filtering(Windowing, total=False):
    threshold: float
    min_scale: Span
    weights: ArrayLike | None
    min_count: int


class Reducing(TypedDict, total=False):
    axis: Axis
    keepdims: bool


class FittingAlong(Fitting, Reducing, total=False):
    pass


class MadOptions(Reducing, total=False):
    weights: ArrayLike | None
    nan_policy: NanPolicy


class PairwiseOptions(Reducing, total=False):
    nan_policy: NanPolicy
    corrected: bool
