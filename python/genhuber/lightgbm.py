"""Trains LightGBM models on our losses."""

import contextlib
import functools
import pathlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._centers.options import DEFAULT_LOSS
from ._extras import needs_extra
from ._input.arrays import Array, as_array
from ._losses.base import Loss, ResidualLoss
from .boosting import Objective

with needs_extra("lightgbm"):
    import lightgbm as lgb

    from ._boosters import lightgbm_setup as _setup
    from ._boosters.lightgbm_booster import Booster, build_in
    from ._boosters.lightgbm_metrics import choose_metrics
    from ._boosters.lightgbm_model import LightGBMModel
    from ._boosters.model import as_list, codes_of, encode_classes
    from ._boosters.objectives import (
        DEFAULT_CLASS_LOSS,
        Balance,
        Scale,
        class_objective,
        make_objective,
        regression_objective,
    )
    from ._boosters.parameters import take_balance
    from ._boosters.probabilities import for_columns, raw_link, undo_focus

__all__ = ["Classifier", "Regressor", "cv", "train"]


def train(
    params: Mapping[str, Any],
    train_set: lgb.Dataset,
    num_boost_round: int = 100,
    valid_sets: Sequence[lgb.Dataset] | lgb.Dataset | None = None,
    valid_names: list[str] | None = None,
    feval: Any = None,
    init_model: str | pathlib.Path | lgb.Booster | None = None,
    keep_training_booster: bool = False,
    callbacks: list[Callable[..., Any]] | None = None,
    *,
    loss: Loss = DEFAULT_LOSS,
    scale: Scale = "auto",
    **kwargs: Any,
) -> lgb.Booster:
    """As `lightgbm.train`, on `loss` and from its best constant.

    Parameters
    ----------
    params : mapping
        LightGBM's parameters, without an objective. `num_class` defaults to what the labels show.
        `scale_pos_weight` and `is_unbalance` weight two classes, and ``boost_from_average=False``
        starts from 0. Any other parameter of a built-in objective raises, unless a metric reads it.
    train_set : lightgbm.Dataset
        The training data, with any weights. An `init_score` replaces our start.
    num_boost_round : int
        The most rounds to train for.
    valid_sets, valid_names, feval
        The sets are scored by `Objective.metric`, unless `params` or `feval` names another. For
        classes, the built-in log losses, `binary_error`, `l1`, `l2` and `rmse` get probabilities,
        and other metrics raw scores.
    init_model, keep_training_booster, callbacks, **kwargs
        As in `lightgbm.train`. An `init_model` replaces our start.
    loss : Loss
        Any loss that `genhuber.boosting.Objective` takes.
    scale : "auto" or float
        As in `Objective`. With 1, the parameters of `loss` are in the units of the labels.

    Returns
    -------
    lightgbm.Booster
        It predicts raw scores, so a classifier gives logits: half of them under `Exponential`, and
        too timid ones under a focal loss. The start goes into its first trees when training ends,
        so a callback sees the model without it. Its `refit` takes `loss`. Once saved or pickled, it
        needs no genhuber and refuses to refit, as it does with `keep_training_booster`. Under a
        residual loss it exports to ONNX. For classes, only the `booster_` of a `Classifier` does.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> y = 10 + 10 * x[:, 0] + np.tile([-0.1, 0.1], 20)
    >>> y[0] = 1e6
    >>> booster = train({"min_data_in_leaf": 5, "verbose": -1}, lgb.Dataset(x, y))
    >>> booster.predict(x[[0, -1]]).round()
    array([10., 20.])
    """
    params = dict(params)
    new_objective = functools.partial(make_objective, loss, scale, take_balance(params))
    objective = new_objective()
    params = _setup.check_params(params, objective)
    sets = [valid_sets] if isinstance(valid_sets, lgb.Dataset) else list(valid_sets or [])
    for dataset in [train_set, *sets]:
        _setup.check_dataset(dataset, "train_set" if dataset is train_set else "each of valid_sets")
    # A dataset may come twice, and must get the start once.
    datasets = list(dict.fromkeys([train_set, *sets]))
    if init_model is None:
        _setup.construct(datasets, params)
    _setup.count_classes(objective, params, train_set, init_model)
    start = _setup.start_for(objective, train_set, params) if init_model is None else None
    ours = choose_metrics(objective, params, feval is not None, raw_link(objective))
    names = as_list(valid_names)
    names += ["training" if each is train_set else f"valid_{at}" for at, each in enumerate(sets)][
        len(names) :
    ]
    with _setup.starting_from(start, datasets):
        sets = [_setup.scored_apart(each, params) if each is train_set else each for each in sets]
        booster = lgb.train(
            {**params, "objective": objective},
            train_set,
            num_boost_round,
            valid_sets=sets or None,
            valid_names=names,
            feval=ours.functions + as_list(feval),
            init_model=init_model,
            # LightGBM would copy the model through its text, as we do below.
            keep_training_booster=True,
            callbacks=ours.callbacks + as_list(callbacks),
            **kwargs,
        )
    build_in(start, booster)
    if keep_training_booster:
        return booster
    # No built-in objective for classes predicts raw scores.
    return Booster(booster, new_objective, "regression" if isinstance(loss, ResidualLoss) else None)


def cv(
    params: Mapping[str, Any],
    train_set: lgb.Dataset,
    num_boost_round: int = 100,
    folds: Any = None,
    nfold: int = 5,
    stratified: bool = True,
    shuffle: bool = True,
    metrics: str | list[str] | None = None,
    feval: Any = None,
    init_model: str | pathlib.Path | lgb.Booster | None = None,
    fpreproc: Callable[..., Any] | None = None,
    seed: int = 0,
    callbacks: list[Callable[..., Any]] | None = None,
    eval_train_metric: bool = False,
    return_cvbooster: bool = False,
    *,
    loss: Loss = DEFAULT_LOSS,
    scale: Scale = "auto",
) -> dict[str, Any]:
    """As `lightgbm.cv`, on `loss`. Each fold starts from the best constant of its training rows.

    Parameters
    ----------
    params, train_set, num_boost_round, feval, init_model, loss, scale
        As in `train`.
    stratified : bool
        Under a residual loss it applies only to whole labels that each occur `nfold` times or more.
    folds, nfold, shuffle, metrics, fpreproc, seed, callbacks, eval_train_metric, return_cvbooster
        As in `lightgbm.cv`. An `fpreproc` runs before the start is taken.

    Returns
    -------
    dict
        As from `lightgbm.cv`. Our metric is named "metric", and the boosters have their starts.
        They refuse to refit.

    Examples
    --------
    >>> x = np.repeat(np.arange(5.0), 50)[:, None]
    >>> y = 1e4 + 10 * x[:, 0] + np.tile([-0.1, 0.1], 125)
    >>> params = {"metric": "l1", "early_stopping_round": 3, "verbose": -1}
    >>> errors = cv(params, lgb.Dataset(x, y), 500)["valid l1-mean"]
    >>> len(errors) < 500, round(float(errors[-1]), 1)
    (True, 0.1)
    """
    params = dict(params)
    if metrics is not None:
        params = {k: v for k, v in params.items() if k not in _setup.METRIC} | {"metric": metrics}
    objective = make_objective(loss, scale, take_balance(params))
    params = _setup.check_params(params, objective)
    _setup.check_dataset(train_set, "train_set")
    if init_model is None:
        _setup.construct([train_set], params)
    # A fold may lack a class, so they are counted on all rows.
    _setup.count_classes(objective, params, train_set, init_model)
    ours = choose_metrics(objective, params, feval is not None, raw_link(objective))
    starts, stack = [], contextlib.ExitStack()

    def prepare(*fold: Any) -> tuple[lgb.Dataset, lgb.Dataset, dict[str, Any]]:
        rows, held_out, params = fpreproc(*fold) if fpreproc else fold
        start = None
        if init_model is None:
            _setup.construct([rows, held_out], params)
            start = _setup.start_for(objective, rows, params)
        starts.append(start)
        stack.enter_context(_setup.starting_from(start, [rows, held_out]))
        return rows, held_out, params

    with stack:
        results: dict[str, Any] = lgb.cv(
            {**params, "objective": objective},
            train_set,
            num_boost_round,
            folds=folds,
            nfold=nfold,
            stratified=stratified and _has_strata(loss, train_set, nfold),
            shuffle=shuffle,
            feval=ours.functions + as_list(feval),
            init_model=init_model,
            fpreproc=prepare,
            seed=seed,
            callbacks=ours.callbacks + as_list(callbacks),
            eval_train_metric=eval_train_metric,
            return_cvbooster=return_cvbooster,
        )
    if return_cvbooster:
        for start, booster in zip(starts, results["cvbooster"].boosters, strict=True):
            build_in(start, booster)
    return results


def _has_strata(loss: Loss, dataset: lgb.Dataset, folds: int) -> bool:
    """LightGBM stratifies by default, and then fails on the labels of most regressions."""
    if not isinstance(loss, ResidualLoss):
        return True
    if dataset.label is None:
        return False
    values, counts = np.unique(np.asarray(dataset.label, float), return_counts=True)
    return bool((values == values.round()).all() and counts.min() >= folds)


class Regressor(LightGBMModel, lgb.LGBMRegressor):  # type: ignore[misc]
    """`lightgbm.LGBMRegressor` on `loss`, with the robust center of the targets built in.

    Parameters
    ----------
    loss : ResidualLoss
        Any that has curvature. Its parameters are set as `loss__delta`, and so on.
    scale : "auto" or float
        As in `genhuber.boosting.Objective`.
    **kwargs
        LightGBM's parameters, without an objective. The metric defaults to `Objective.metric`.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> y = 10 + 10 * x[:, 0] + np.tile([-0.1, 0.1], 20)
    >>> y[0] = 1e6
    >>> Regressor(min_child_samples=5, verbose=-1).fit(x, y).predict(x[[0, -1]]).round()
    array([10., 20.])
    """

    _library, _ours = lgb.LGBMRegressor, ("loss", "scale")

    def __init__(
        self, *, loss: ResidualLoss = DEFAULT_LOSS, scale: Scale = "auto", **kwargs: Any
    ) -> None:
        self.loss, self.scale = loss, scale
        super().__init__(**kwargs)

    def _encode(self, y: ArrayLike, others: list[Any]) -> tuple[int, Array, list[Array]]:
        for labels in others:
            _setup.check_labels(labels, "eval_set")
        labels = as_array(y, "y").astype(np.float32)
        if labels.size != len(labels):
            raise ValueError(f"y must be a vector, not of shape {labels.shape}")
        # Only a copy keeps LightGBM from scoring the training set as such.
        return 0, labels.ravel(), [as_array(each, "eval_set").copy() for each in others]

    def _objective_for(self, classes: int, balance: Balance) -> Objective:
        return regression_objective(self.loss, self.scale, balance)


class Classifier(LightGBMModel, lgb.LGBMClassifier):  # type: ignore[misc]
    """`lightgbm.LGBMClassifier` on `loss`, with its best constant built in.

    Parameters
    ----------
    loss : Loss
        As in `genhuber.xgboost.Classifier`. Only `predict_proba` undoes the distortion of a focal
        loss: `booster_` and its exports keep it.
    **kwargs
        LightGBM's parameters, without an objective. The metric defaults to the mean loss. A
        callable gets probabilities, and so do the built-in metrics that `train` lists.
        `class_weight`, `scale_pos_weight` and `is_unbalance` apply, and tilt the probabilities.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> model = Classifier(verbose=-1).fit(x, np.repeat(["no", "yes"], 20))
    >>> model.predict(x[[0, -1]]).tolist(), model.predict_proba(x).shape
    (['no', 'yes'], (40, 2))
    """

    _library, _ours = lgb.LGBMClassifier, ("loss",)
    set_decision_function_request: Callable[..., Self]
    set_predict_proba_request: Callable[..., Self]

    def __init__(self, *, loss: Loss = DEFAULT_CLASS_LOSS, **kwargs: Any) -> None:
        self.loss = loss
        super().__init__(**kwargs)

    def predict_proba(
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
        """As in LightGBM, without the distortion of a focal loss."""
        options = start_iteration, num_iteration, pred_leaf, pred_contrib, validate_features
        found = self._plain().predict_proba(X, raw_score, *options, **kwargs)
        if raw_score or pred_leaf or pred_contrib:
            return found
        return undo_focus(for_columns(self._fitted_loss), found)

    def decision_function(
        self,
        X: Any,
        *,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """The raw scores, as in LightGBM."""
        rounds = start_iteration, num_iteration
        return self.predict(X, True, *rounds, validate_features=validate_features, **kwargs)

    def _encode(self, y: ArrayLike, others: list[Any]) -> tuple[int, Array, list[Array]]:
        classes, codes = encode_classes(y)
        return len(classes), codes, [codes_of(labels, classes) for labels in others]

    def _objective_for(self, classes: int, balance: Balance) -> Objective:
        return class_objective(self.loss, classes, balance)
