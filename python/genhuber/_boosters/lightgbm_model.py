"""Fits LightGBM's scikit-learn models on one of our objectives."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._input.arrays import Array
from .._input.operands import weights_of_shape
from .._losses.base import ResidualLoss
from ..boosting import Objective
from . import lightgbm_setup as setup
from .lightgbm_metrics import choose_metrics
from .model import BoostedModel, as_list, plain_weights, plain_weights_of_sets, require_unmasked


class LightGBMModel(BoostedModel):
    """Goes before `LGBMRegressor` or `LGBMClassifier`."""

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        init_score: ArrayLike | None = None,
        eval_set: Any = None,
        eval_names: list[str] | None = None,
        eval_sample_weight: Any = None,
        *,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        categorical_feature: Any = "auto",
        callbacks: list[Callable[..., Any]] | None = None,
        init_model: Any = None,
        eval_X: Any = None,
        eval_y: Any = None,
        **kwargs: Any,
    ) -> Self:
        """As in LightGBM. An `init_score` or an `init_model` replaces our start."""
        params = self._check_fit(X, y, sample_weight, *setup.OBJECTIVE)
        eval_set = _eval_pairs(eval_set, eval_X, eval_y)
        for _, truths in eval_set:
            require_unmasked(truths, "eval_set")
        objective, labels, metrics = self._pose(y, eval_set, as_list(eval_metric))
        setup.check_params(params, objective)
        sample_weight = plain_weights(sample_weight, "sample_weight")
        start = None
        if init_score is None and init_model is None:
            setup.require_constant_leaves(params)
            weights = _with_class_weights(sample_weight, params["class_weight"], y, len(labels))
            start = np.atleast_1d(objective.base_score(labels, weights))
            init_score = setup.scores_from(start, len(labels), None)
            own = eval_init_score or {}
            own = own if isinstance(own, dict) else dict(enumerate(own))
            eval_init_score = [
                setup.scores_from(start, len(labels), own.get(index))
                for index, (_, labels) in enumerate(eval_set)
            ]

        functions = [metric for metric in metrics if callable(metric)]
        names = [metric for metric in metrics if not callable(metric)]
        names += [name for alias in setup.METRIC for name in as_list(params.pop(alias, None))]
        params["metric"] = names or None
        ours = choose_metrics(objective, params, bool(functions), logits_per_score=1.0)
        # Left alone, LightGBM would add its default metric, and fail on a small set of rows.
        params = {"feature_pre_filter": False, **params, "metric": params["metric"] or "None"}
        with warnings.catch_warnings():
            # Only `eval_set` works in every release, and has its labels encoded.
            warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
            plain = self._library(**params, objective=objective).fit(
                X,
                y,
                sample_weight=sample_weight,
                init_score=init_score,
                eval_set=eval_set or None,
                eval_names=eval_names,
                eval_sample_weight=plain_weights_of_sets(eval_sample_weight, "eval_sample_weight"),
                eval_init_score=eval_init_score,
                eval_metric=ours.functions + functions,
                categorical_feature=categorical_feature,
                callbacks=[_RequireFeatures(), *ours.callbacks, *(callbacks or [])],
                init_model=init_model,
                **kwargs,
            )
        setup.build_in(start, plain.booster_)
        self._adopt(plain)
        # With a built-in objective's name, LightGBM turns the scores into probabilities and labels.
        self._objective: Any = "multiclass" if objective._is_multiclass else "binary"
        if isinstance(objective.loss, ResidualLoss):
            self._objective = "regression"
        self._Booster: Any = setup.as_built_in(plain.booster_, self._objective, start is not None)
        return self

    def _process_params(self, stage: str) -> dict[str, Any]:
        """The parameters that LightGBM's core takes, which `predict` asks for."""
        params: dict[str, Any] = self._plain()._process_params(stage)
        return params

    def _pose(
        self, y: ArrayLike, eval_set: list[Any], metrics: list[Any]
    ) -> tuple[Objective, Array, list[Any]]:
        """The objective, the labels as it will get them, and the metrics to fit with."""
        raise NotImplementedError


class _RequireFeatures:
    """A callback, since only the model sees the dataset that it builds."""

    before_iteration = True

    def __call__(self, env: Any) -> None:
        if env.iteration == env.begin_iteration:
            setup.require_features(env.model.train_set, "X")


def _eval_pairs(eval_set: Any, eval_X: Any, eval_y: Any) -> list[Any]:
    """LightGBM takes a pair or a list of pairs, or X and y apart, each one or a tuple."""
    if eval_X is None and eval_y is None:
        return [eval_set] if isinstance(eval_set, tuple) else list(eval_set or [])
    xs, ys = (each if isinstance(each, tuple) else (each,) for each in (eval_X, eval_y))
    if eval_set is not None or eval_X is None or eval_y is None or len(xs) != len(ys):
        raise ValueError("give either eval_set, or both eval_X and eval_y with as many sets each")
    return list(zip(xs, ys, strict=True))


def _with_class_weights(
    sample_weight: ArrayLike | None, class_weight: Any, y: ArrayLike, count: int
) -> Array | None:
    # LightGBM imports without scikit-learn, and so must we.
    from sklearn.utils.class_weight import compute_sample_weight

    weights = weights_of_shape(sample_weight, (count,))
    if class_weight is None:
        return weights
    by_class: Array = compute_sample_weight(class_weight, y)
    return by_class if weights is None else by_class * weights
