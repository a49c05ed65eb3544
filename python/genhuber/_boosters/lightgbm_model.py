"""Fits LightGBM's scikit-learn models on one of our objectives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike

from .._input.arrays import Array
from .._losses.base import Loss, ResidualLoss
from ..boosting import Objective
from . import lightgbm_setup as setup
from .lightgbm_booster import Booster, build_in
from .lightgbm_metrics import choose_metrics
from .lightgbm_sets import ValidationSets, eval_pairs, weigh
from .model import BoostedModel, as_list, plain_weights, require_unmasked
from .objectives import Balance
from .parameters import take_balance
from .probabilities import calibrated_link, through


class LightGBMModel(BoostedModel):
    """Goes before `LGBMRegressor` or `LGBMClassifier`."""

    booster_: Any
    # The loss of the fit. A model that was pickled without it predicts as it did.
    _fitted_loss: Loss | None = None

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
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: list[Callable[..., Any]] | None = None,
        init_model: Any = None,
        eval_X: Any = None,
        eval_y: Any = None,
        **kwargs: Any,
    ) -> Self:
        """As in LightGBM. An `init_score` or an `init_model` replaces our start."""
        params = self._check_fit(X, y, sample_weight, *setup.OBJECTIVE)
        sets = eval_pairs(eval_set, eval_X, eval_y)
        for _, truths in sets:
            require_unmasked(truths, "eval_set")
        classes, labels, set_labels = self._encode(y, [truths for _, truths in sets])
        objective = self._objective_for(classes, take_balance(params))
        functions, names = self._split_metrics(objective, as_list(eval_metric))
        names += [name for alias in setup.METRIC for name in as_list(params.pop(alias, None))]
        params["metric"] = names or None
        setup.check_params(params, objective)
        ours = choose_metrics(objective, params, bool(functions), calibrated_link(objective))
        # Left alone, LightGBM would add its default metric, and fail on a small set of rows.
        params = {"feature_pre_filter": False, **params, "metric": params["metric"] or "None"}

        given = plain_weights(sample_weight, "sample_weight")
        weights, start = weigh(y, given, params.pop("class_weight")), None
        if init_score is None and init_model is None:
            start = setup.start_of(objective, labels, weights, params)
            init_score = setup.scores_from(start, len(labels), None)

        validation = ValidationSets(
            eval_names, eval_sample_weight, eval_class_weight, eval_init_score
        )
        for (x, truths), encoded in zip(sets, set_labels, strict=True):
            if x is X and truths is y:
                validation.add_training(x, encoded, weights, init_score)
            else:
                validation.add(x, truths, encoded, start)

        plain = self._library(**params, objective=objective)
        unfitted = dict(vars(plain))
        plain.fit(
            X,
            y,
            sample_weight=weights,
            init_score=init_score,
            eval_metric=ours.functions + functions,
            feature_name=feature_name,
            categorical_feature=categorical_feature,
            callbacks=[_Prepare(validation.training_name), *ours.callbacks, *(callbacks or [])],
            init_model=init_model,
            **validation.arguments(),
            **kwargs,
        )
        link = "multiclass" if objective._is_multiclass else "binary"
        link = "regression" if isinstance(objective.loss, ResidualLoss) else link
        build_in(start, plain.booster_)
        # With a built-in objective's name, LightGBM turns the scores into probabilities and labels.
        self._adopt(plain.set_params(objective=link), unfitted)
        self._fitted_loss = objective.loss
        self._enable_refit(link)
        return self

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """As in LightGBM."""
        options = start_iteration, num_iteration, pred_leaf, pred_contrib, validate_features
        return self._plain().predict(X, raw_score, *options, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "booster_"):
            self._enable_refit()

    def _enable_refit(self, link: str | None = None) -> None:
        """Puts our `Booster` in the place of LightGBM's, which has no setter."""
        plain, params = self.booster_, self.get_params(deep=False)
        classes = max(plain.num_model_per_iteration(), 2)
        unfitted = type(self)(**params)

        def make_objective() -> Objective:
            return unfitted._objective_for(classes, take_balance(dict(params)))

        ours = Booster(plain, make_objective, link)
        vars(self).update({name: ours for name, value in vars(self).items() if value is plain})

    def _split_metrics(
        self, objective: Objective, metrics: list[Any]
    ) -> tuple[list[Any], list[str]]:
        """The callables, and the names."""
        functions = [metric for metric in metrics if callable(metric)]
        names = [metric for metric in metrics if not callable(metric)]
        if isinstance(objective.loss, ResidualLoss):
            return functions, names
        # LightGBM's classifier takes any name for these, whatever the number of classes.
        kind = "multi_" if objective._is_multiclass else "binary_"
        proper = {
            prefix + name: kind + name
            for prefix in ("", "binary_", "multi_")
            for name in ("logloss", "error")
        }
        link = calibrated_link(objective)
        return [through(link, each) for each in functions], [proper.get(n, n) for n in names]

    def _encode(self, y: ArrayLike, others: list[Any]) -> tuple[int, Array, list[Array]]:
        """The number of classes, and `y` and the `others` as the objective will get them."""
        raise NotImplementedError

    def _objective_for(self, classes: int, balance: Balance) -> Objective:
        raise NotImplementedError


class _Prepare:
    """A callback, since only the model sees the dataset and the booster that it builds."""

    before_iteration = True

    def __init__(self, training_name: str) -> None:
        self._training_name = training_name

    def __call__(self, env: Any) -> None:
        if env.iteration == env.begin_iteration:
            setup.require_features(env.model.train_set, "X")
            # Early stopping leaves out the set of this name.
            env.model.set_train_data_name(self._training_name)
