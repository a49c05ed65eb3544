"""Fits XGBoost's scikit-learn models on one of our objectives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._input.arrays import Array
from .._input.operands import weights_of_shape
from ..boosting import Objective
from .model import BoostedModel, as_list, plain_weights, plain_weights_of_sets, require_unmasked
from .xgboost_setup import Amplified


class XGBoostModel(BoostedModel):
    """Goes before `XGBRegressor` or `XGBClassifier`."""

    objective: Any
    base_score: Any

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
        **kwargs: Any,
    ) -> Self:
        """As in XGBoost. A `base_score`, a `base_margin` or an `xgb_model` replaces our start."""
        params = self._check_fit(X, y, sample_weight, "objective")
        for _, truths in eval_set or []:
            require_unmasked(truths, "eval_set")
        objective, labels, eval_set = self._pose(y, eval_set, params)
        weights = weights_of_shape(plain_weights(sample_weight, "sample_weight"), labels.shape[:1])
        start = objective.base_score(labels, weights)
        if params["base_score"] is None and xgb_model is None:
            start = start if base_margin is None else np.zeros_like(start)
            params["base_score"] = self._base_score(objective, np.asarray(start)).tolist()
        if not as_list(params["eval_metric"]):
            params |= {"eval_metric": objective.metric, "disable_default_eval_metric": True}
        amplified = Amplified.to_suit(objective, labels, weights, params)
        plain = self._library(**amplified.amplify(params), objective=amplified).fit(
            X,
            labels,
            sample_weight=weights,
            base_margin=base_margin,
            eval_set=eval_set,
            verbose=verbose,
            xgb_model=xgb_model,
            sample_weight_eval_set=plain_weights_of_sets(
                sample_weight_eval_set, "sample_weight_eval_set"
            ),
            base_margin_eval_set=base_margin_eval_set,
            **kwargs,
        )
        amplified.restore(plain.get_booster(), params)
        self._adopt(plain)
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
        self.objective, self.base_score = kept

    def _pose(
        self, y: ArrayLike, eval_set: Any, params: dict[str, Any]
    ) -> tuple[Objective, Array, Any]:
        """The objective, the labels and the `eval_set` to fit with. It may change `params`."""
        raise NotImplementedError

    def _base_score(self, objective: Objective, start: Array) -> Array:
        """`start` as XGBoost takes it."""
        return start
