"""The metrics that XGBoost scores one of our objectives by."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import xgboost as xgb

from .._input.arrays import Array
from .._input.operands import dataset_weights
from .._losses.base import ResidualLoss
from ..boosting import Objective
from .parameters import READ_BY_XGBOOST_METRICS
from .probabilities import raw_link

Results: TypeAlias = list[tuple[str, float]]

# The metrics that depend only on the order of one score.
_BY_RANK = ("auc", "aucpr", "map", "ndcg", "pre")


class Scorer(xgb.callback.TrainingCallback):
    """A custom metric, and the callback that logs its results in full.

    XGBoost would round them to six decimals, and early stopping would then miss any smaller gain.
    """

    def __init__(self, score: Callable[..., Results], name: str = "") -> None:
        """XGBoost's models take only one result, and `name` is that of the last."""
        self._score, self.__name__ = score, name
        self._pending: list[Results] = []
        self.log: dict[str, dict[str, list[Any]]] = {}

    def results(self, *arguments: Any, **named: Any) -> Results:
        """The metric for `train` and `cv`."""
        self._pending.append(self._score(*arguments, **named))
        return self._pending[-1]

    def __call__(self, *arguments: Any, **named: Any) -> float:
        """The metric for a model."""
        return self.results(*arguments, **named)[-1][1]

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        # Each fold scores each set in turn.
        for place, (data, metrics) in enumerate(evals_log.items()):
            folds = self._pending[place :: len(evals_log)]
            values = np.array([[value for _, value in fold] for fold in folds], np.float64)
            values = xgb.collective.allreduce(values, xgb.collective.Op.SUM).reshape(values.shape)
            values /= xgb.collective.get_world_size()
            for (name, _), each in zip(folds[0], values.T, strict=True):
                history = self.log.setdefault(data, {}).setdefault(name, [])
                mean, spread = float(each.mean()), float(each.std())
                history.append(mean if isinstance(model, xgb.Booster) else (mean, spread))
                # Early stopping goes by the last name.
                metrics.pop(name, None)
                metrics[name] = history.copy()
        self._pending.clear()
        return False


def choose_scorer(objective: Objective, params: dict[str, Any], kwargs: dict[str, Any]) -> Scorer:
    """Sets up the metrics of `train` or `cv`. It takes from `params` those that it computes."""
    names, custom = params.get("eval_metric", []), kwargs.get("custom_metric")
    by_rank = all(name.split("@")[0].rstrip("-") in _BY_RANK for name in names)
    if isinstance(objective.loss, ResidualLoss) or (by_rank and not objective._is_multiclass):
        taken = []
    else:
        taken = params.pop("eval_metric", [])
    if "eval_metric" not in params:
        params.setdefault("disable_default_eval_metric", True)
    custom = custom or (None if names else objective.metric)
    link, settings = raw_link(objective), dict(params)

    def score(scores: Array, data: xgb.DMatrix) -> Results:
        own = [] if custom is None else custom(scores, data)
        results = own if isinstance(own, list) else [own]
        if not taken:
            return results
        info = {"label": data.get_label(), "weight": dataset_weights(data)}
        info["group"] = groups if (groups := data.get_group()).size else None
        return evaluate(taken, link(scores), info, settings) + results

    scorer = Scorer(score)
    if taken or custom:
        kwargs["custom_metric"] = scorer.results
        kwargs["callbacks"] = [scorer, *(kwargs.get("callbacks") or [])]
    return scorer


def evaluate(
    names: list[str], probabilities: Array, info: dict[str, Any], params: dict[str, Any]
) -> Results:
    """XGBoost's own metrics, from a model without trees that predicts these `probabilities`."""
    rows, threads = len(probabilities), params.get("nthread", params.get("n_jobs"))
    labels = np.reshape(info["label"], (rows, -1))
    probe = xgb.DMatrix(np.zeros((rows, 1)), base_margin=probabilities, nthread=threads)
    probe.set_info(**{**info, "label": labels})
    settings = {name: params[name] for name in params.keys() & READ_BY_XGBOOST_METRICS}
    settings["objective"] = "reg:squarederror"
    if labels.size < probabilities.size:
        settings["num_class"] = probabilities.shape[1]
    judge = xgb.Booster({**settings, "eval_metric": names, "nthread": threads}, [probe])
    entries = (entry.rpartition(":") for entry in judge.eval(probe, "").split("\t")[1:])
    return [(name.removeprefix("-"), float(value)) for name, _, value in entries]
