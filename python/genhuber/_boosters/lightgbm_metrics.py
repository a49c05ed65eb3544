"""The metrics that LightGBM scores one of our objectives by."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import lightgbm as lgb
import numpy as np
from scipy.special import expit

from .._input.arrays import Array
from .._input.operands import dataset_weights
from .._losses.base import ResidualLoss
from .._losses.multiclass import CrossEntropy
from .._losses.pointwise import Logistic
from ..boosting import Objective
from ..metrics import mae, mse, rmse
from .lightgbm_setup import METRIC, lookup
from .model import as_list

# Under a custom objective, LightGBM's own versions of these take raw scores for probabilities.
_BINARY = {
    "binary_logloss": ("binary_logloss", "binary"),
    "cross_entropy": ("cross_entropy", "xentropy"),
    "binary_error": ("binary_error",),
    "l1": ("l1", "mae", "mean_absolute_error", "regression_l1"),
    "l2": ("l2", "mse", "mean_squared_error", "regression_l2", "regression"),
    "rmse": ("rmse", "root_mean_squared_error", "l2_root"),
}
_MULTICLASS = {"multi_logloss": ("multi_logloss", "multiclass", "softmax")}
_DISTANCES = {"l1": mae, "l2": mse, "rmse": rmse}


class Metrics(NamedTuple):
    """What to add to the user's own functions and callbacks."""

    functions: list[Callable[..., Any]]
    callbacks: list[Callable[..., Any]]


def choose_metrics(
    objective: Objective, params: dict[str, Any], has_own: bool, logits_per_score: float
) -> Metrics:
    """Leaves in `params` the metrics that LightGBM gets right, and returns functions for the rest.

    With none named, and unless the user `has_own` functions, the metric is the objective's.
    """
    given = lookup(params, METRIC)
    names = [name.strip().lower() for each in as_list(given) for name in each.split(",")]
    table = _MULTICLASS if objective._is_multiclass else _BINARY
    proper = {alias: name for name, aliases in table.items() for alias in aliases}
    if isinstance(objective.loss, ResidualLoss) or not proper.keys() & names:
        return Metrics([objective.metric] if given is None and not has_own else [], [])
    for alias in METRIC:
        params.pop(alias, None)
    params["metric"] = [name for name in names if name not in proper] or ["None"]
    taken = dict.fromkeys(proper[name] for name in names if name in proper)
    functions: list[Callable[..., Any]] = [
        functools.partial(_score, name, logits_per_score) for name in taken
    ]
    return Metrics(functions, [_PutFirst(proper[names[0]])] if names[0] in proper else [])


def _score(
    name: str, logits_per_score: float, first: Array, second: Any, weights: Array | None = None
) -> tuple[str, float, bool]:
    """Takes the arguments of the native API, or those of the scikit-learn one."""
    if isinstance(second, lgb.Dataset):
        first, second, weights = np.asarray(second.get_label()), first, dataset_weights(second)
    if name == "binary_error":
        return name, float(np.average((second > 0) != (first > 0), weights=weights)), False
    logits = second * logits_per_score
    if name in _DISTANCES:
        return name, _DISTANCES[name](first, expit(logits), weights=weights), False
    loss = CrossEntropy() if name in _MULTICLASS else Logistic()
    return name, loss(first, logits, weights=weights), False


class _PutFirst:
    """Gives a metric back its first place, which `first_metric_only` goes by."""

    def __init__(self, name: str) -> None:
        # Callbacks run in the order of this number.
        self._name, self.order = name, -math.inf

    def __call__(self, env: lgb.callback.CallbackEnv) -> None:
        (env.evaluation_result_list or []).sort(key=lambda result: result[1] != self._name)
