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
from ._losses.multiclass import SoftmaxFocal
from ._losses.pointwise import Focal
from .boosting import Objective

with needs_extra("xgboost"):
    import xgboost as xgb
    from scipy.special import expit

    from ._boosters import xgboost_setup as _setup
    from ._boosters.model import as_list, codes_of, encode_classes
    from ._boosters.objectives import (
        DEFAULT_CLASS_LOSS,
        Balance,
        Scale,
        class_objective,
        make_objective,
        regression_objective,
    )
    from ._boosters.parameters import XGBOOST, refuse_unread, take_balance
    from ._boosters.probabilities import for_columns, is_focal, undo_focus
    from ._boosters.xgboost_metrics import choose_scorer
    from ._boosters.xgboost_model import XGBoostModel

__all__ = ["Classifier", "Regressor", "cv", "train"]

# A binary classifier's start is a float32 probability, which must not round to 0 or 1.
_LEAST_PROBABILITY = 1e-7
# The attributes of a saved model that hold its classes, and the γ and α of a focal loss.
_CLASSES, _FOCUS = "genhuber_classes", "genhuber_focus"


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
        `scale_pos_weight` and LightGBM's `is_unbalance` weight two classes. Any other parameter of
        a built-in objective raises, unless a metric reads it.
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
        our start, and ``boost_from_average=0`` makes it 0.

    Returns
    -------
    xgboost.Booster
        A plain model that does not need genhuber. It predicts raw scores, so a classifier gives
        logits: half of them under `Exponential`, and too timid ones under a focal loss.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> y = 10 + 10 * x[:, 0] + np.tile([-0.1, 0.1], 20)
    >>> y[0] = 1e6
    >>> booster = train({"max_depth": 1}, xgb.DMatrix(x, y), 50)
    >>> booster.inplace_predict(x[[0, -1]]).round()
    array([10., 20.], dtype=float32)
    """
    params = _setup.check_arguments(params, dtrain, kwargs)
    refuse_unread(XGBOOST, params, params.get("eval_metric", []))
    objective = make_objective(loss, scale, take_balance(params))
    if kwargs.get("xgb_model") is None:
        params = _setup.with_start(objective, dtrain, params)
    amplified = _setup.Amplified.to_suit(objective, *_setup.labels_of(dtrain), params)
    obj = amplified.for_training(dtrain, kwargs.get("callbacks"))
    choose_scorer(objective, params, kwargs)
    booster = xgb.train(
        amplified.amplify(params), dtrain, num_boost_round, evals=evals, obj=obj, **kwargs
    )
    amplified.restore(booster, params)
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
    params = _setup.check_arguments(params, dtrain, kwargs)
    if metrics:
        params["eval_metric"] = as_list(metrics)
    refuse_unread(XGBOOST, params, params.get("eval_metric", []))
    objective = make_objective(loss, scale, take_balance(params))
    if objective._is_multiclass:
        # A fold may lack a class.
        params["num_class"] = _setup.with_start(objective, dtrain, params)["num_class"]
    callbacks = kwargs.get("callbacks")
    scorer = choose_scorer(objective, params, kwargs)
    own_preparation: Callable[..., Any] = kwargs.get("fpreproc") or (lambda *fold: fold)
    objectives: dict[xgb.DMatrix, Callable[..., Any]] = {}

    def prepare(*fold: Any) -> tuple[xgb.DMatrix, xgb.DMatrix, dict[str, Any]]:
        rows, held_out, params = own_preparation(*fold)
        params = _setup.with_start(objective, rows, params)
        amplified = _setup.Amplified.to_suit(objective, *_setup.labels_of(rows), params)
        objectives[rows] = amplified.for_training(rows, callbacks)
        return rows, held_out, amplified.amplify(params)

    kwargs |= {"fpreproc": prepare, "obj": lambda scores, rows: objectives[rows](scores, rows)}
    results: Any = xgb.cv(
        params, dtrain, num_boost_round, nfold=nfold, stratified=stratified, folds=folds, **kwargs
    )
    for data, log in scorer.log.items():
        for name, history in log.items():
            for kind, values in zip(("mean", "std"), zip(*history, strict=True), strict=True):
                column = f"{data}-{name}-{kind}"
                results[column] = list(values[: len(results[column])])
    return results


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

    def _pose(self, y: ArrayLike, eval_set: Any, balance: Balance) -> tuple[Objective, Array, Any]:
        labels = as_array(y, "y").astype(np.float32)
        sets = [(x, as_array(truths, "eval_set")) for x, truths in eval_set or []]
        return regression_objective(self.loss, self.scale, balance), labels, sets


class Classifier(XGBoostModel, xgb.XGBClassifier):
    """`xgboost.XGBClassifier` on `loss`, from its best constant. The labels may be of any type.

    Parameters
    ----------
    loss : Loss
        `Logistic`, `Exponential`, `Focal`, or a loss of a row of logits. For more than two classes
        `Logistic` becomes `CrossEntropy` and `Focal` becomes `SoftmaxFocal`. `predict_proba` undoes
        the distortion of a focal loss, its `alpha` too, so that `alpha` moves only `predict`.
    **kwargs
        XGBoost's parameters, without an objective. `eval_metric` defaults to the mean loss, and any
        other gets those of `predict_proba`. `scale_pos_weight` and `is_unbalance` weight two
        classes, and like any weights they tilt the probabilities.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> model = Classifier(n_estimators=20).fit(x, np.repeat(["no", "yes"], 20))
    >>> model.predict(x[[0, -1]]).tolist(), model.predict_proba(x).shape
    (['no', 'yes'], (40, 2))
    """

    _library, _ours = xgb.XGBClassifier, ("loss",)
    set_predict_proba_request: Callable[..., Self]
    # The loss of the fit. A model that was pickled without it predicts as it did.
    _fitted_loss: Loss | None = None

    def __init__(self, *, loss: Loss = DEFAULT_CLASS_LOSS, **kwargs: Any) -> None:
        self.loss = loss
        super().__init__(**{"objective": None, **kwargs})

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        self.get_booster()
        return self._classes

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Any = None,
        **kwargs: Any,
    ) -> Any:
        """The labels, or with `output_margin` the logits. The rest is as in XGBoost."""
        found = super().predict(
            X,
            output_margin=output_margin,
            validate_features=validate_features,
            base_margin=base_margin,
            iteration_range=iteration_range,
            **kwargs,
        )
        return found if output_margin else self._classes[found.astype(np.intp)]

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Any = None,
    ) -> Any:
        """As in XGBoost, without the distortion of a focal loss."""
        found = super().predict_proba(X, validate_features, base_margin, iteration_range)
        loss = self._fitted_loss
        if isinstance(loss, Focal):
            model = json.loads(self.get_booster().save_config())["learner"]["learner_model_param"]
            # With several labels, each column is that of a positive class.
            loss = loss if int(model["num_target"]) > 1 else for_columns(loss)
        return undo_focus(loss, found)

    def save_model(self, fname: Any) -> None:
        """As in XGBoost, with the labels and the distortion, which `XGBClassifier` would ignore."""
        loss: Any = self._fitted_loss
        focus = json.dumps([loss.gamma, loss.alpha]) if is_focal(loss) else None
        self.get_booster().set_attr(**{_CLASSES: json.dumps(self._classes.tolist()), _FOCUS: focus})
        super().save_model(fname)

    def load_model(self, fname: Any) -> None:
        """As in XGBoost. The file holds what is needed to predict, and leaves `loss` as it is."""
        super().load_model(fname)
        saved, focus = map(self.get_booster().attr, (_CLASSES, _FOCUS))
        self._classes = np.array(json.loads(saved)) if saved else np.arange(self.n_classes_)
        kind = SoftmaxFocal if self.n_classes_ > 2 else Focal
        self._fitted_loss = kind(*json.loads(focus)) if focus else None

    def _pose(self, y: ArrayLike, eval_set: Any, balance: Balance) -> tuple[Objective, Array, Any]:
        classes, codes = encode_classes(y, several_columns=True)
        objective = class_objective(self.loss, len(classes), balance)
        self._classes, self._fitted_loss = classes, objective.loss
        return objective, codes, [(x, codes_of(labels, classes)) for x, labels in eval_set or []]

    def _base_score(self, objective: Objective, start: Array) -> Array:
        if objective._is_multiclass:
            return start
        return np.clip(expit(start), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
