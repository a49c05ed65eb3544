"""The metrics that LightGBM scores one of our objectives by."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import lightgbm as lgb
import numpy as np

from .._input.arrays import Array
from .._input.operands import dataset_weights
from .._losses.base import ResidualLoss
from ..boosting import Objective
from ..metrics import log_loss, mae, mse, rmse
from .lightgbm_setup import METRIC, lookup, metric_names
from .probabilities import Link

# Under a custom objective, LightGBM's own versions of these take raw scores for probabilities.
_BINARY = {
    "binary_logloss": ("binary_logloss", "binary"),
    "cross_entropy": ("cross_entropy", "xentropy"),
    "binary_error": ("binary_error",),
    "l1": ("l1", "mae", "mean_absolute_error", "regression_l1"),
    "l2": ("l2", "mse", "mean_squared_error", "regression_l2", "regression"),
    "rmse": ("rmse", "root_mean_squared_error", "l2_root"),
}
_MULTICLASS = {
    "multi_logloss": (
        "multi_logloss",
        "multiclass",
        "softmax",
        "multiclassova",
        "multiclass_ova",
        "ova",
        "ovr",
    )
}
_DISTANCES = {"l1": mae, "l2": mse, "rmse": rmse}


class Metrics(NamedTuple):
    """What to add to the user's own functions and callbacks."""

    functions: list[Callable[..., Any]]
    callbacks: list[Callable[..., Any]]


def choose_metrics(
    objective: Objective, params: dict[str, Any], has_own: bool, link: Link
) -> Metrics:
    """Leaves in `params` the metrics that LightGBM gets right, and returns functions for the rest.

    With none named, and unless the user `has_own` functions, the metric is the objective's.
    """
    given, names = lookup(params, METRIC), metric_names(params)
    table = _MULTICLASS if objective._is_multiclass else _BINARY
    proper = {alias: name for name, aliases in table.items() for alias in aliases}
    if isinstance(objective.loss, ResidualLoss) or not proper.keys() & names:
        return Metrics([objective.metric] if given is None and not has_own else [], [])
    for alias in METRIC:
        params.pop(alias, None)
    params["metric"] = [name for name in names if name not in proper] or ["None"]
    taken = dict.fromkeys(proper[name] for name in names if name in proper)
    functions: list[Callable[..., Any]] = [functools.partial(_score, name, link) for name in taken]
    return Metrics(functions, [_PutFirst(proper[names[0]])] if names[0] in proper else [])


def _score(
    name: str, link: Link, first: Array, second: Any, weights: Array | None = None
) -> tuple[str, float, bool]:
    """Takes the arguments of the native API, or those of the scikit-learn one."""
    if isinstance(second, lgb.Dataset):
        first, second, weights = np.asarray(second.get_label()), first, dataset_weights(second)
    probabilities = link(second)
    if name == "binary_error":
        return name, float(np.average((probabilities > 0.5) != (first > 0), weights=weights)), False
    return name, _DISTANCES.get(name, log_loss)(first, probabilities, weights=weights), False


class _PutFirst:
    """Gives a metric back its first place, which `first_metric_only` goes by."""

    def __init__(self, name: str) -> None:
        # Callbacks run in the order of this number.
        self._name, self.order = name, -math.inf

    def __call__(self, env: lgb.callback.CallbackEnv) -> None:
        (env.evaluation_result_list or []).sort(key=lambda result: result[1] != self._name)
