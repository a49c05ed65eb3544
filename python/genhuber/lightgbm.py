"""Trains a LightGBM model on one of our losses."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._centers.options import DEFAULT_LOSS
from ._extras import needs_extra
from ._input.arrays import Array, as_array
from ._losses.base import Loss
from .boosting import Objective, _weights_of

with needs_extra("lightgbm"):
    import lightgbm as lgb

__all__ = ["train"]

# LightGBM's names for each parameter that matters here.
_OBJECTIVE = ("objective", "objective_type", "app", "application", "loss")
_METRIC = ("metric", "metrics", "metric_types")
_CLASSES = ("num_class", "num_classes")
_BOOSTING = ("boosting", "boosting_type", "boost")
_LINEAR = ("linear_tree", "linear_trees")


def train(
    params: Mapping[str, Any],
    train_set: lgb.Dataset,
    num_boost_round: int,
    *,
    loss: Loss = DEFAULT_LOSS,
    **kwargs: Any,
) -> lgb.Booster:
    """As `lightgbm.train`, on `loss` and from its best constant.

    Parameters
    ----------
    params : mapping
        LightGBM's parameters, without an objective. `num_class` defaults to what the labels show.
    train_set : lightgbm.Dataset
        The training data, with any weights.
    num_boost_round : int
        The most rounds to train for.
    loss : Loss
        Any loss that `genhuber.boosting.Objective` takes.
    **kwargs
        Passed on to `lightgbm.train`. Unless they or `params` name a metric, `valid_sets` are
        scored by `Objective.metric`. An `init_score` or an `init_model` replaces our start.

    Returns
    -------
    lightgbm.Booster
        A plain model that does not need genhuber. It predicts raw scores, so a classifier gives
        logits. The start goes into its first trees when training ends, so a callback sees the
        model without it.

    Examples
    --------
    >>> x = np.repeat([[0.0], [1.0]], 20, axis=0)
    >>> y = 10 + 10 * x[:, 0] + np.tile([-0.1, 0.1], 20)
    >>> y[0] = 1e6
    >>> booster = train({"min_data_in_leaf": 5, "verbose": -1}, lgb.Dataset(x, y), 100)
    >>> booster.predict(x[[0, -1]]).round()
    array([10., 20.])
    """
    objective, params = Objective(loss), {**params}
    if any(name in params for name in _OBJECTIVE):
        raise ValueError("loss is the objective, so leave 'objective' and its aliases out")
    if _lookup(params, _BOOSTING) in ("rf", "random_forest"):
        raise ValueError("params asks for a random forest, which takes only built-in objectives")
    if kwargs.get("feval") is None and _lookup(params, _METRIC) is None:
        kwargs["feval"] = objective.metric
    given = kwargs.get("valid_sets")
    valid_sets = [given] if isinstance(given, lgb.Dataset) else list(given or [])
    for dataset in [train_set, *valid_sets]:
        _check(dataset, "train_set" if dataset is train_set else "each of valid_sets")
    # A dataset may come twice, and must get the start once.
    datasets = list(dict.fromkeys([train_set, *valid_sets]))

    def run() -> lgb.Booster:
        return lgb.train({**params, "objective": objective}, train_set, num_boost_round, **kwargs)

    classes, model = _lookup(params, _CLASSES), kwargs.get("init_model")
    if not objective._is_multiclass and classes is not None and int(classes) > 1:
        raise ValueError(f"num_class is for CrossEntropy and SoftmaxFocal, not {loss!r}")
    if model is not None:
        if objective._is_multiclass and classes is None:
            model = model if isinstance(model, lgb.Booster) else lgb.Booster(model_file=model)
            params["num_class"] = model.num_model_per_iteration()
        return run()

    _construct(datasets, params)
    # LightGBM fails an internal check on such data, with any objective that is not its own.
    if not any(map(train_set.feature_num_bin, range(train_set.num_feature()))):
        raise ValueError(
            "train_set has no feature to split on: each is constant, or there are too few rows "
            "for min_data_in_leaf"
        )
    labels, weights = np.asarray(train_set.get_label()), _weights_of(train_set)
    if objective._is_multiclass:
        start = objective._class_scores(labels, weights, classes)
        if classes is None:
            params["num_class"] = len(start)
    else:
        start = np.array([objective.base_score(labels, weights)])
    if train_set.get_field("init_score") is not None:
        return run()
    if str(_lookup(train_set.params or {}, _LINEAR)).lower() in ("true", "+"):
        raise ValueError(
            "linear_tree models cannot have a start built in. Give train_set an init_score, "
            "and add it to the predictions."
        )
    with contextlib.ExitStack() as stack:
        for dataset in datasets:
            stack.enter_context(_starting_from(start, dataset))
        booster = run()
    _build_in(start, booster)
    return booster


def _lookup(params: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((params[name] for name in names if name in params), None)


def _check(dataset: lgb.Dataset, name: str) -> None:
    if not isinstance(dataset, lgb.Dataset):
        raise TypeError(f"{name} must be a lightgbm.Dataset, not {type(dataset).__name__}")
    # Constructing the dataset would turn a NaN label into 0.
    if dataset.label is not None and np.isnan(as_array(np.asarray(dataset.label), "label")).any():
        raise ValueError(f"{name} must have no NaN among its labels")


def _construct(datasets: list[lgb.Dataset], params: dict[str, Any]) -> None:
    """Bins the datasets as `lightgbm.train` would, since only then are their labels known."""
    for dataset in datasets:
        dataset._update_params({**params, "objective": "none"})
        if dataset is not datasets[0]:
            dataset.set_reference(datasets[0])
        dataset.construct()


@contextlib.contextmanager
def _starting_from(start: Array, dataset: lgb.Dataset) -> Iterator[None]:
    """Adds `start` to the dataset's scores for a while, so that every metric sees it."""
    cached, own = dataset.init_score, dataset.get_field("init_score")
    scores = np.tile(start, (dataset.num_data(), 1))
    if own is not None:
        scores += own.reshape(scores.shape)
    dataset.set_field("init_score", scores.ravel(order="F"))
    try:
        yield
    finally:
        dataset.set_field("init_score", own)
        dataset.init_score = cached


def _build_in(start: Array, booster: lgb.Booster) -> None:
    """Adds `start` to the leaves of the first round's trees, since `predict` leaves it out."""
    trees = booster.dump_model(num_iteration=1)["tree_info"]
    for index, (tree, score) in enumerate(zip(trees, start, strict=True)):
        for leaf in range(tree["num_leaves"]):
            booster.set_leaf_output(index, leaf, booster.get_leaf_output(index, leaf) + score)
