"""Fits XGBoost's scikit-learn models on one of our objectives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._input.arrays import Array
from .._input.operands import weights_of_shape
from .._losses.base import ResidualLoss
from ..boosting import Objective
from .model import BoostedModel, as_list, plain_weights, require_unmasked
from .objectives import Balance
from .parameters import XGBOOST, refuse_unread, take_balance
from .probabilities import calibrated_link, is_focal, through
from .xgboost_metrics import Results, Scorer, evaluate
from .xgboost_setup import Amplified, take_start


class XGBoostModel(BoostedModel):
    """Goes before `XGBRegressor` or `XGBClassifier`."""

    objective: Any
    base_score: Any
    get_booster: Any

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        base_margin: ArrayLike | None = None,
        eval_set: Sequence[tuple[Any, ArrayLike]] | None = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[ArrayLike] | None = None,
        base_margin_eval_set: Sequence[ArrayLike] | None = None,
        feature_weights: ArrayLike | None = None,
        **kwargs: Any,
    ) -> Self:
        """As in XGBoost. A `base_score`, a `base_margin` or an `xgb_model` replaces our start."""
        params = self._check_fit(X, y, sample_weight, "objective")
        for _, truths in eval_set or []:
            require_unmasked(truths, "eval_set")
        refuse_unread(XGBOOST, params, as_list(params["eval_metric"]))
        objective, labels, eval_set = self._pose(y, eval_set, take_balance(params))
        weights = weights_of_shape(plain_weights(sample_weight, "sample_weight"), labels.shape[:1])
        start = objective.base_score(labels, weights)
        from_zero = not take_start(params) or base_margin is not None
        if params["base_score"] is None and xgb_model is None:
            start = np.zeros_like(start) if from_zero else start
            params["base_score"] = self._base_score(objective, np.asarray(start)).tolist()
        _set_up_metrics(objective, params)
        amplified = Amplified.to_suit(objective, labels, weights, params)
        plain = self._library(**amplified.amplify(params), objective=amplified)
        unfitted = dict(vars(plain))
        if sample_weight_eval_set is not None:
            name = "sample_weight_eval_set"
            sample_weight_eval_set = [plain_weights(each, name) for each in sample_weight_eval_set]
        plain.fit(
            X,
            labels,
            sample_weight=weights,
            base_margin=base_margin,
            eval_set=eval_set,
            verbose=verbose,
            xgb_model=xgb_model,
            sample_weight_eval_set=sample_weight_eval_set,
            feature_weights=feature_weights,
            base_margin_eval_set=base_margin_eval_set,
            **kwargs,
        )
        amplified.restore(plain.get_booster(), params)
        self._adopt(plain, unfitted)
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters that XGBoost's core takes."""
        params: dict[str, Any] = self._plain().get_xgb_params()
        return params

    def load_model(self, fname: Any) -> None:
        """As in XGBoost. The file holds the trees, and not the loss that they were fitted on."""
        # XGBoost would take these from the file, and the next fit would start where that one did.
        kept = self.objective, self.base_score
        super().load_model(fname)  # type: ignore[misc]
        if self.objective == "multi:softmax":
            # That one predicts labels, where the model expects probabilities.
            self.get_booster().set_param({"objective": "multi:softprob"})
        self.objective, self.base_score = kept

    def _pose(self, y: ArrayLike, eval_set: Any, balance: Balance) -> tuple[Objective, Array, Any]:
        """The objective, the labels and the `eval_set` to fit with."""
        raise NotImplementedError

    def _base_score(self, objective: Objective, start: Array) -> Array:
        """`start` as XGBoost takes it."""
        return start


def _set_up_metrics(objective: Objective, params: dict[str, Any]) -> None:
    """Leaves to XGBoost the metrics that it gets right, and gives it a `Scorer` for the rest."""
    metrics, link = as_list(params["eval_metric"]), calibrated_link(objective)
    names = [metric for metric in metrics if not callable(metric)]
    functions = [metric for metric in metrics if callable(metric)]
    if not isinstance(objective.loss, ResidualLoss):
        functions = [through(link, function) for function in functions]
    if not metrics:
        functions = [objective.metric]
    taken, names = (names, []) if is_focal(objective.loss) else ([], names)
    if not (taken or functions):
        return

    def score(y_true: Array, scores: Array, **weighted: Array) -> Results:
        info = {"label": y_true, "weight": weighted.get("sample_weight")}
        results = evaluate(taken, link(scores), info, params) if taken else []
        return results + [(each.__name__, each(y_true, scores, **weighted)) for each in functions]

    scorer = Scorer(score, functions[-1].__name__ if functions else taken[-1])
    # XGBoost fails on a list that holds only a callable.
    params["eval_metric"] = [*names, scorer] if names else scorer
    params["callbacks"] = [scorer, *(params["callbacks"] or [])]
    if taken or not metrics:
        params["disable_default_eval_metric"] = True
