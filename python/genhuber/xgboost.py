"""Trains XGBoost models on our losses."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._centers.options import DEFAULT_LOSS
from ._extras import needs_extra
from ._input.arrays import Array, as_array
from ._losses.base import Loss, ResidualLoss
from .boosting import Objective

with needs_extra("xgboost"):
    import xgboost as xgb
    from scipy.special import expit

    from ._boosters import xgboost_setup as _setup
    from ._boosters.model import as_list, codes_of, encode_classes
    from ._boosters.objectives import (
        DEFAULT_CLASS_LOSS,
        Scale,
        class_objective,
        on_probabilities,
        regression_objective,
    )
    from ._boosters.xgboost_model import XGBoostModel

__all__ = ["Classifier", "Regressor", "cv", "train"]

# A binary classifier's start is a float32 probability, which must not round to 0 or 1.
_LEAST_PROBABILITY = 1e-7
# The attribute of a saved model that holds its classes.
_CLASSES = "genhuber_classes"


def train(
    params: _setup.Params,
    dtrain: xgb.DMatrix,
    num_boost_round: int = 10,
    evals: Sequence[tuple[xgb.DMatrix, str]] | None = None,
    *,
    loss: Loss = DEFAULT_LOSS,
    scale: Scale = "auto",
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
    evals : pairs of a DMatrix and a name, optional
        Scored by `Objective.metric`, unless `params` or `custom_metric` names another. For classes,
        a built-in metric gets probabilities, and a `custom_metric` raw scores.
    loss : Loss
        Any loss that `genhuber.boosting.Objective` takes.
    scale : "auto" or float
        As in `Objective`. With 1, the parameters of `loss` are in the units of the labels.
    **kwargs
        Passed on to `xgboost.train`. A `base_score`, a `base_margin` or an `xgb_model` replaces
        our start.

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
    objective = Objective(loss, scale=scale)
    params = _setup.check_arguments(params, dtrain, kwargs)
    if kwargs.get("xgb_model") is None:
        params = _setup.start_params(objective, dtrain, params.get("num_class")) | params
    kwargs["custom_metric"] = _setup.choose_metric(objective, params, kwargs.get("custom_metric"))
    obj = _setup.Amplified.to_suit(objective, *_setup.labels_of(dtrain), params)
    booster = xgb.train(
        obj.amplify(params), dtrain, num_boost_round, evals=evals, obj=obj, **kwargs
    )
    obj.restore(booster, params)
    return booster


def cv(
    params: _setup.Params,
    dtrain: xgb.DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Sequence[str] = (),
    *,
    loss: Loss = DEFAULT_LOSS,
    scale: Scale = "auto",
    **kwargs: Any,
) -> Any:
    """As `xgboost.cv`, on `loss`. Each fold starts from the best constant of its own training rows.

    Parameters
    ----------
    params, dtrain, num_boost_round, loss, scale
        As in `train`.
    nfold, stratified, folds, metrics, **kwargs
        As in `xgboost.cv`, which has `early_stopping_rounds`. An `fpreproc` runs before the start
        is taken.

    Returns
    -------
    pandas.DataFrame or dict
        As from `xgboost.cv`. Our metric is named "metric".

    Examples
    --------
    >>> x = np.repeat(np.arange(5.0), 50)[:, None]
    >>> y = 1e4 + 10 * x[:, 0] + np.tile([-0.1, 0.1], 125)
    >>> history = cv({}, xgb.DMatrix(x, y), 500, metrics="mae", early_stopping_rounds=3)
    >>> len(history) < 500, round(float(history["test-mae-mean"].min()), 1)
    (True, 0.1)
    """
    objective = Objective(loss, scale=scale)
    params = _setup.check_arguments(params, dtrain, kwargs)
    if metrics:
        params["eval_metric"] = as_list(metrics)
    if objective._is_multiclass:
        # A fold may lack a class.
        whole = _setup.start_params(objective, dtrain, params.get("num_class"))
        params["num_class"] = whole["num_class"]
    kwargs["custom_metric"] = _setup.choose_metric(objective, params, kwargs.get("custom_metric"))
    own_preparation: Callable[..., Any] = kwargs.get("fpreproc") or (lambda *fold: fold)
    objectives: dict[xgb.DMatrix, _setup.Amplified] = {}

    def prepare(*fold: Any) -> tuple[xgb.DMatrix, xgb.DMatrix, dict[str, Any]]:
        rows, held_out, params = own_preparation(*fold)
        params = _setup.start_params(objective, rows, params.get("num_class")) | params
        objectives[rows] = _setup.Amplified.to_suit(objective, *_setup.labels_of(rows), params)
        return rows, held_out, objectives[rows].amplify(params)

    kwargs |= {"fpreproc": prepare, "obj": lambda scores, rows: objectives[rows](scores, rows)}
    return xgb.cv(
        params, dtrain, num_boost_round, nfold=nfold, stratified=stratified, folds=folds, **kwargs
    )


class Regressor(XGBoostModel, xgb.XGBRegressor):
    """`xgboost.XGBRegressor` on `loss`, from the robust center of the targets.

    Parameters
    ----------
    loss : ResidualLoss
        Any that has curvature. Its parameters are set as `loss__delta`, and so on.
    scale : "auto" or float
        As in `genhuber.boosting.Objective`.
    **kwargs
        XGBoost's parameters, without an objective. `eval_metric` defaults to `Objective.metric`.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> y = 10 + 10 * x[:, 0] + np.tile([-0.1, 0.1], 20)
    >>> y[0] = 1e6
    >>> Regressor(n_estimators=50).fit(x, y).predict(x[[0, -1]]).round()
    array([10., 20.], dtype=float32)
    """

    _library, _ours = xgb.XGBRegressor, ("loss", "scale")

    def __init__(
        self, *, loss: ResidualLoss = DEFAULT_LOSS, scale: Scale = "auto", **kwargs: Any
    ) -> None:
        self.loss, self.scale = loss, scale
        super().__init__(**{"objective": None, **kwargs})

    def _pose(
        self, y: ArrayLike, eval_set: Any, params: dict[str, Any]
    ) -> tuple[Objective, Array, Any]:
        labels = as_array(y, "y").astype(np.float32)
        sets = [(x, as_array(truths, "eval_set")) for x, truths in eval_set or []]
        return regression_objective(self.loss, self.scale), labels, sets


class Classifier(XGBoostModel, xgb.XGBClassifier):
    """`xgboost.XGBClassifier` on `loss`, from its best constant. The labels may be of any type.

    Parameters
    ----------
    loss : Loss
        `Focal`, `Logistic` or `Exponential`, or `SoftmaxFocal` or `CrossEntropy`. For more than two
        classes `Focal` becomes `SoftmaxFocal` and `Logistic` becomes `CrossEntropy`. A focal loss
        gives probabilities that are less confident than the truth.
    **kwargs
        XGBoost's parameters, without an objective. `eval_metric` defaults to the mean loss, and any
        other gets probabilities.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> model = Classifier(n_estimators=20).fit(x, np.repeat(["no", "yes"], 20))
    >>> model.predict(x[[0, -1]]).tolist(), model.predict_proba(x).shape
    (['no', 'yes'], (40, 2))
    """

    _library, _ours = xgb.XGBClassifier, ("loss",)
    set_predict_proba_request: Callable[..., Self]

    def __init__(self, *, loss: Loss = DEFAULT_CLASS_LOSS, **kwargs: Any) -> None:
        self.loss = loss
        super().__init__(**{"objective": None, **kwargs})

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        self.get_booster()
        return self._classes

    def predict(self, X: Any, *, output_margin: bool = False, **kwargs: Any) -> Any:
        """The labels, or with `output_margin` the logits. The rest is as in XGBoost."""
        found = super().predict(X, output_margin=output_margin, **kwargs)
        return found if output_margin else self._classes[found.astype(np.intp)]

    def save_model(self, fname: Any) -> None:
        """As in XGBoost, with the labels. `xgboost.XGBClassifier` reads the file too."""
        self.get_booster().set_attr(**{_CLASSES: json.dumps(self._classes.tolist())})
        super().save_model(fname)

    def load_model(self, fname: Any) -> None:
        """As in XGBoost. The file holds the trees and the labels, and not the loss."""
        super().load_model(fname)
        saved = self.get_booster().attr(_CLASSES)
        self._classes = np.array(json.loads(saved)) if saved else np.arange(self.n_classes_)

    def _pose(
        self, y: ArrayLike, eval_set: Any, params: dict[str, Any]
    ) -> tuple[Objective, Array, Any]:
        classes, codes = encode_classes(y, several_columns=True)
        objective = class_objective(self.loss, len(classes))
        metrics = [on_probabilities(each, objective) for each in as_list(params["eval_metric"])]
        # XGBoost fails on a list that holds only a callable.
        params["eval_metric"], self._classes = metrics[0] if len(metrics) == 1 else metrics, classes
        return objective, codes, [(x, codes_of(labels, classes)) for x, labels in eval_set or []]

    def _base_score(self, objective: Objective, start: Array) -> Array:
        if objective._is_multiclass:
            return start
        return np.clip(expit(start), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
