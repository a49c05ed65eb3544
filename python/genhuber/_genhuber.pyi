from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Operands: TypeAlias = tuple[_Array, _Array, _Array | None]
_Options: TypeAlias = tuple[Any, ...]
_Out: TypeAlias = dict[str, _Array]
_Labels: TypeAlias = tuple[_Array, int, int]
_Shortfalls: TypeAlias = tuple[int, int]
_Data: TypeAlias = tuple[
    _Array | list[_Array], Sequence[int], tuple[_Array, _Array] | None, _Array | None
]
_WindowSpec: TypeAlias = tuple[int | tuple[_Array, float], int, bool, _Array, _Array | None]

__all__ = [
    "MAX_THREADS",
    "SIMD_LEVEL",
    "VERSION",
    "LocalTraining",
    "NativeLoss",
    "advance_lane",
    "best_split",
    "binary_score",
    "bisect_center",
    "boost_residual",
    "center_if_short",
    "centralizing_pair",
    "differentiate_lanes",
    "exceeds_floats",
    "fit_boxes",
    "fit_differences",
    "fit_groups",
    "fit_lanes",
    "fit_points",
    "fit_runs",
    "fit_scatter",
    "fit_windows",
    "floor_curvatures",
    "focal_loss",
    "generalized_cross_entropy",
    "generalized_huber",
    "get_num_threads",
    "impurity",
    "multiclass_score",
    "nonzero_median",
    "parameter_for_efficiency",
    "plain_loss",
    "replace_outliers",
    "reply_for_chunk",
    "residual_loss",
    "residual_scale",
    "root_mean_square",
    "scaled_mean",
    "score_lanes",
    "series_step",
    "set_num_threads",
    "softmax_loss",
    "sort_by_group",
    "to_critical_values",
    "to_p_values",
    "window_bounds",
]

VERSION: str
SIMD_LEVEL: str
MAX_THREADS: int

def get_num_threads() -> int: ...
def set_num_threads(threads: int) -> None: ...
def residual_loss(name: str, parameters: Sequence[float]) -> NativeLoss: ...
def generalized_huber(
    callables: Sequence[Callable[[_Array], _Array]], convex: bool
) -> NativeLoss: ...
def parameter_for_efficiency(name: str, efficiency: float) -> float: ...
def fit_lanes(options: _Options, data: _Data, out: _Out) -> _Shortfalls: ...
def center_if_short(options: _Options, x: object) -> Any: ...
def fit_groups(
    options: _Options, data: _Data, labels: _Labels, sizes: _Array, out: _Out
) -> _Shortfalls: ...
def fit_runs(options: _Options, data: _Data, sizes: _Array, out: _Out) -> _Shortfalls: ...
def fit_differences(options: _Options, x: _Data, y: _Data, out: _Out) -> _Shortfalls: ...
def fit_windows(options: _Options, data: _Data, spec: _WindowSpec, out: _Out) -> _Shortfalls: ...
def fit_boxes(
    options: _Options,
    data: _Data,
    sides: Sequence[tuple[int, int]],
    min_count: int,
    centered: bool,
    out: _Out,
) -> _Shortfalls: ...
def sort_by_group(labels: _Labels, order: _Array) -> _Array: ...
def window_bounds(spec: _WindowSpec, bounds: _Array) -> None: ...
def replace_outliers(
    x: _Array,
    centers: _Array,
    scales: _Array,
    outliers: _Array,
    edges: _Array,
    steps: _Array | None,
    limits: tuple[float, float],
) -> None: ...
def series_step(x: _Array) -> float: ...
def exceeds_floats(x: _Array) -> bool: ...
def differentiate_lanes(
    options: _Options,
    data: _Data,
    *,
    center: _Array,
    by_sample: _Array,
    by_scale: _Array,
    by_weight: _Array | None = None,
) -> tuple[_Shortfalls, list[int]]: ...
def score_lanes(
    options: _Options, data: _Data, labels: _Labels | None, min_scale: float, scores: _Array | None
) -> tuple[_Shortfalls, list[int]]: ...
def to_critical_values(df: _Array, level: float) -> None: ...
def to_p_values(t: _Array, df: _Array) -> None: ...
def fit_points(
    options: _Options, x: _Array, weights: _Array | None, scale: float | None, whiten: bool
) -> _Array | None: ...
def fit_scatter(
    options: _Options, x: _Array, names: Sequence[str], support: float, level: float
) -> tuple[_Array, _Array, _Array, _Array, _Array]: ...
def centralizing_pair(loss: NativeLoss, x: _Array) -> tuple[float, float]: ...
def bisect_center(
    loss: NativeLoss, x: _Array, eps: float, bracket: tuple[float, float] | None
) -> float: ...
def advance_lane(
    options: _Options,
    wanted: Sequence[str],
    len: int,
    scale: float | None,
    rounds: Sequence[Sequence[bytes]],
) -> bytes | dict[str, Any]: ...
def reply_for_chunk(
    options: _Options, data: _Data, requests: Sequence[tuple[int, bytes]]
) -> list[bytes]: ...
def plain_loss(name: str) -> NativeLoss: ...
def focal_loss(gamma: float, alpha: float | None) -> NativeLoss: ...
def softmax_loss(gamma: float, alpha: Sequence[float] | None) -> NativeLoss: ...
def generalized_cross_entropy(q: float) -> NativeLoss: ...
def root_mean_square(operands: _Operands) -> float: ...
def binary_score(operands: _Operands, gamma: float, alpha: float | None, single: bool) -> float: ...
def multiclass_score(
    operands: _Operands, gamma: float, alpha: Sequence[float] | None, single: bool
) -> float: ...
def impurity(measure: str, y: _Array, by: _Array, weights: _Array | None) -> float: ...
def best_split(
    x: _Array, y: _Array, by_entropy: bool, weights: _Array | None
) -> dict[str, float] | None: ...
def residual_scale(operands: _Operands) -> float: ...
def nonzero_median(operands: _Operands) -> float: ...
def scaled_mean(loss: NativeLoss, scale: float, operands: _Operands) -> float: ...
def boost_residual(
    loss: NativeLoss, scale: float, operands: _Operands, out: tuple[_Array, _Array]
) -> None: ...
def floor_curvatures(misses: _Array, out: tuple[_Array, _Array]) -> None: ...

@final
class LocalTraining:
    def advance(
        self, loss: NativeLoss, operands: _Operands, out: tuple[_Array, _Array]
    ) -> None: ...

@final
class NativeLoss:
    def is_convex(self) -> bool: ...
    def offset(self) -> float: ...
    def efficiency(self) -> float: ...
    def mean(self, operands: _Operands, single: bool) -> float: ...
    def mean_with_gradient(self, operands: _Operands, gradient: _Array, factor: float) -> float: ...
    def write(
        self,
        operands: _Operands,
        *,
        value: _Array | None = None,
        gradient: _Array | None = None,
        hessian: _Array | None = None,
    ) -> None: ...
    def best_constant(self, y_true: _Array, weights: _Array | None) -> _Array: ...
    def write_weight(self, operands: _Operands, *, value: _Array) -> None: ...
