"""XGBoost's parameters for one of our objectives: its start and its units."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xgboost as xgb
from numpy.typing import ArrayLike

from .._centers.scales import mad
from .._input.arrays import Array
from .._input.operands import dataset_weights
from .._learning.scales import label_spread
from .._losses.base import ResidualLoss
from ..boosting import Objective
from .model import as_list
from .objectives import OBJECTIVE_IS_TAKEN
from .parameters import is_on

Params: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]

# The parameters in the units of the gradient and the curvature, by all their names, and defaults.
_REGULARIZERS = {
    ("reg_lambda", "lambda"): 1.0,
    ("min_child_weight",): 1.0,
    ("reg_alpha", "alpha"): 0.0,
    ("gamma", "min_split_loss"): 0.0,
}
# Labels that need less of a gain than the first get none. The second keeps curvatures in float32.
_LEAST_GAIN, _MOST_GAIN = 2.0**12, 2.0**80
# Where most labels are tied, the gradients that find a segment are this share of their spread.
_TIED = 1e-7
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


def with_start(objective: Objective, dtrain: xgb.DMatrix, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters of a new model."""
    labels, weights = labels_of(dtrain)
    # This objective only gives the saved model its link, which is the identity.
    ours: dict[str, Any] = {"objective": "reg:squarederror"}
    if objective._is_multiclass:
        start = objective._class_scores(dtrain.get_label(), weights, params.get("num_class"))
        ours["num_class"] = len(start)
    else:
        start = objective.base_score(labels, weights)
    params = dict(params)
    from_zero = not take_start(params) or dtrain.get_base_margin().size
    ours["base_score"] = 0.0 if from_zero else np.asarray(start).tolist()
    return ours | params


def take_start(params: dict[str, Any]) -> bool:
    """Removes `boost_from_average`, and returns it. Turned off, it fails on a custom objective."""
    is_wanted = is_on(params, "boost_from_average", True)
    params.pop("boost_from_average", None)
    return is_wanted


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
        spread = min(
            label_spread(column, weights, otherwise=1.0)
            * (_TIED if mad(column, weights=weights) == 0 else 1.0)
            for column in columns
        )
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

    def for_training(self, rows: xgb.DMatrix, callbacks: Any) -> Callable[..., Any]:
        """Fetches the labels once, since on a small table that takes XGBoost as long as a tree.

        The user's `callbacks` may change the labels or the weights as training goes.
        """
        if callbacks:
            return self.__call__
        labels, weights = rows.get_label(), dataset_weights(rows)
        # Each fold's rounds need a memory of their own.
        own = self._replace(objective=copy.copy(self.objective))
        return lambda scores, _: own(labels, scores, weights)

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
