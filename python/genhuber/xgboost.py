"""Trains an XGBoost model on one of our losses."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._centers.options import DEFAULT_LOSS
from ._extras import needs_extra
from ._losses.base import Loss
from .boosting import Objective, _weights_of

with needs_extra("xgboost"):
    import xgboost as xgb

__all__ = ["train"]


def train(
    params: Mapping[str, Any] | Iterable[tuple[str, Any]],
    dtrain: xgb.DMatrix,
    num_boost_round: int,
    *,
    loss: Loss = DEFAULT_LOSS,
    **kwargs: Any,
) -> xgb.Booster:
    """As `xgboost.train`, on `loss` and from its best constant.

    Parameters
    ----------
    params : mapping or pairs
        XGBoost's parameters, without an objective. `num_class` defaults to what the labels show.
    dtrain : xgboost.DMatrix
        The training data, with any weights.
    num_boost_round : int
        The most rounds to train for.
    loss : Loss
        Any loss that `genhuber.boosting.Objective` takes.
    **kwargs
        Passed on to `xgboost.train`. Unless they or `params` name a metric, `evals` are scored by
        `Objective.metric`. A `base_score`, a `base_margin` or an `xgb_model` replaces our start.

    Returns
    -------
    xgboost.Booster
        A plain model that does not need genhuber. It predicts raw scores, so a classifier gives
        logits.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> y = 10 + 10 * x[:, 0] + np.tile([-0.1, 0.1], 20)
    >>> y[0] = 1e6
    >>> booster = train({"max_depth": 1}, xgb.DMatrix(x, y), 50)
    >>> booster.inplace_predict(x[[0, -1]]).round()
    array([10., 20.], dtype=float32)
    """
    objective, params = Objective(loss), _as_dict(params)
    if not isinstance(dtrain, xgb.DMatrix):
        raise TypeError(f"dtrain must be an xgboost.DMatrix, not {type(dtrain).__name__}")
    if "objective" in params or "obj" in kwargs:
        raise ValueError("loss is the objective, so leave 'objective' and obj out")
    if kwargs.get("xgb_model") is None:
        params = {**_start(objective, dtrain, params.get("num_class")), **params}
    if "eval_metric" not in params:
        params.setdefault("disable_default_eval_metric", True)
        if kwargs.get("custom_metric") is None:
            kwargs["custom_metric"] = objective.metric
    return xgb.train(params, dtrain, num_boost_round, obj=objective, **kwargs)


def _as_dict(params: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Pairs may name several metrics."""
    if isinstance(params, Mapping):
        return dict(params)
    pairs = list(params)
    metrics = [value for name, value in pairs if name == "eval_metric"]
    return dict(pairs) | ({"eval_metric": metrics} if metrics else {})


def _start(objective: Objective, dtrain: xgb.DMatrix, classes: int | None) -> dict[str, Any]:
    """The parameters of a new model."""
    labels, weights = dtrain.get_label(), _weights_of(dtrain)
    if not labels.size:
        raise ValueError("dtrain has no labels")
    # This objective only gives the saved model its link, which is the identity.
    params: dict[str, Any] = {"objective": "reg:squarederror"}
    if objective._is_multiclass:
        start = objective._class_scores(labels, weights, classes)
        params["num_class"] = len(start)
    else:
        start = objective.base_score(labels.reshape(dtrain.num_row(), -1), weights)
    params["base_score"] = 0.0 if dtrain.get_base_margin().size else np.asarray(start).tolist()
    return params
