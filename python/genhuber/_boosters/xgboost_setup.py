"""XGBoost's parameters for one of our objectives: its start, its units and its metrics."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xgboost as xgb
from numpy.typing import ArrayLike

from .._input.arrays import Array
from .._input.operands import dataset_weights
from .._learning.scales import label_spread
from .._losses.base import ResidualLoss
from ..boosting import Objective
from .model import as_list
from .objectives import OBJECTIVE_IS_TAKEN, logits_per_score

Params: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]
Metric: TypeAlias = Callable[[Array, xgb.DMatrix], Any]

# The metrics that depend only on the order of the scores.
_BY_RANK = ("auc", "aucpr", "merror", "map", "ndcg", "pre")
# The parameters in the units of the gradient and the curvature, by all their names, and defaults.
_REGULARIZERS = {
    ("reg_lambda", "lambda"): 1.0,
    ("min_child_weight",): 1.0,
    ("reg_alpha", "alpha"): 0.0,
    ("gamma", "min_split_loss"): 0.0,
}
# Labels that need less of a gain than the first get none. The second keeps curvatures in float32.
_LEAST_GAIN, _MOST_GAIN = 2.0**12, 2.0**80
# XGBoost squares a sum of gradients in float32.
_LARGEST_SUM = 1e18


def check_arguments(params: Params, dtrain: xgb.DMatrix, kwargs: dict[str, Any]) -> dict[str, Any]:
    """Returns `params` as a new dict. To XGBoost, a parameter that is None is not set."""
    if not isinstance(dtrain, xgb.DMatrix):
        raise TypeError(f"dtrain must be an xgboost.DMatrix, not {type(dtrain).__name__}")
    pairs = list(params.items() if isinstance(params, Mapping) else params)
    # Pairs may name several metrics.
    metrics = [each for name, value in pairs if name == "eval_metric" for each in as_list(value)]
    given = dict(pairs) | {"eval_metric": metrics or None}
    if given.get("objective") is not None or kwargs.pop("obj", None) is not None:
        raise ValueError(OBJECTIVE_IS_TAKEN.format("'objective' and obj"))
    return {name: value for name, value in given.items() if value is not None}


def labels_of(dtrain: xgb.DMatrix) -> tuple[Array, Array | None]:
    """The labels, with a column for each output, and their weights."""
    labels = dtrain.get_label()
    if not labels.size:
        raise ValueError("dtrain has no labels")
    return labels.reshape(dtrain.num_row(), -1), dataset_weights(dtrain)


def start_params(objective: Objective, dtrain: xgb.DMatrix, classes: int | None) -> dict[str, Any]:
    """The parameters of a new model."""
    labels, weights = labels_of(dtrain)
    # This objective only gives the saved model its link, which is the identity.
    params: dict[str, Any] = {"objective": "reg:squarederror"}
    if objective._is_multiclass:
        start = objective._class_scores(dtrain.get_label(), weights, classes)
        params["num_class"] = len(start)
    else:
        start = objective.base_score(labels, weights)
    params["base_score"] = 0.0 if dtrain.get_base_margin().size else np.asarray(start).tolist()
    return params


class Amplified(NamedTuple):
    """An objective whose gradient and curvature are both multiplied by `gain`.

    XGBoost makes no split that lowers the loss by under 1e-6, so it would learn nothing from tiny
    labels. With the regularizers multiplied too, the gain changes nothing else.
    """

    objective: Objective
    gain: float

    @classmethod
    def to_suit(
        cls, objective: Objective, labels: Array, weights: Array | None, params: Mapping[str, Any]
    ) -> "Amplified":
        if not isinstance(objective.loss, ResidualLoss) or params.get("booster") == "gblinear":
            return cls(objective, 1.0)
        columns = labels.reshape(len(labels), -1).T
        spread = min(label_spread(column, weights, otherwise=1.0) for column in columns)
        total = len(labels) if weights is None else float(weights.sum())
        most = _LARGEST_SUM / (total * float(np.ptp(columns, axis=1).max()) or 1.0)
        gain = min(spread**-2, most, _MOST_GAIN)
        # A power of two changes no digit.
        return cls(objective, 2.0 ** math.floor(math.log2(gain)) if gain > _LEAST_GAIN else 1.0)

    def __call__(
        self, first: ArrayLike, second: Any, /, sample_weight: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        gradient, curvature = self.objective(first, second, sample_weight)
        if self.gain != 1:
            gradient *= self.gain
            curvature *= self.gain
        return gradient, curvature

    def amplify(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """`params`, with the regularizers in the units of this objective."""
        return {**params, **{k: v * self.gain for k, v in self._regularizers(params).items()}}

    def restore(self, booster: xgb.Booster, params: Mapping[str, Any]) -> None:
        """Gives a trained model the user's regularizers back, in case it is trained further."""
        booster.set_param(self._regularizers(params))

    def _regularizers(self, params: Mapping[str, Any]) -> dict[str, float]:
        found: dict[str, float] = {}
        for names, default in _REGULARIZERS.items() if self.gain != 1 else ():
            given = {name: float(params[name]) for name in names if params.get(name) is not None}
            found |= given or {names[0]: default}
        return found


def choose_metric(
    objective: Objective, params: dict[str, Any], custom: Metric | None
) -> Metric | None:
    """The `custom_metric` to train with. It takes from `params` the metrics that it computes."""
    names = params.get("eval_metric", [])
    by_rank = all(name.split("@")[0].rstrip("-") in _BY_RANK for name in names)
    if names and (by_rank or isinstance(objective.loss, ResidualLoss)):
        return custom
    params.pop("eval_metric", None)
    params.setdefault("disable_default_eval_metric", True)
    if not names:
        return custom or objective.metric
    threads = params.get("nthread", params.get("n_jobs"))

    def on_probabilities(scores: Array, data: xgb.DMatrix) -> list[tuple[str, float]]:
        results = _evaluate(names, objective, scores, data, threads)
        own = [] if custom is None else custom(scores, data)
        return results + (own if isinstance(own, list) else [own])

    return on_probabilities


def _evaluate(
    names: list[str], objective: Objective, scores: Array, data: xgb.DMatrix, threads: int | None
) -> list[tuple[str, float]]:
    """XGBoost's own metrics, from a model without trees that turns logits into probabilities."""
    labels, weights = labels_of(data)
    logits = scores * logits_per_score(objective.loss)
    probe = xgb.DMatrix(np.zeros((len(labels), 1)), labels, base_margin=logits, nthread=threads)
    groups = data.get_group()
    probe.set_info(weight=weights, group=groups if groups.size else None)
    params: dict[str, Any] = {"objective": "binary:logistic"}
    if objective._is_multiclass:
        params = {"objective": "multi:softprob", "num_class": scores.shape[1]}
    judge = xgb.Booster({**params, "eval_metric": names, "nthread": threads}, [probe])
    entries = (entry.rpartition(":") for entry in judge.eval(probe, "").split("\t")[1:])
    return [(name.removeprefix("-"), float(value)) for name, _, value in entries]
