"""LightGBM's parameters and datasets for one of our objectives."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import lightgbm as lgb
import numpy as np
from numpy.typing import ArrayLike

from .._input.arrays import Array, as_array
from .._input.operands import dataset_weights
from ..boosting import Objective
from .model import as_list
from .objectives import OBJECTIVE_IS_TAKEN
from .parameters import LIGHTGBM, is_on, refuse_unread

# LightGBM's names for each parameter that matters here.
OBJECTIVE = ("objective", "objective_type", "app", "application", "loss")
METRIC = ("metric", "metrics", "metric_types")
_CLASSES = ("num_class", "num_classes")
_BOOSTING = ("boosting", "boosting_type", "boost")
_LINEAR = ("linear_tree", "linear_trees")


def lookup(params: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((params[name] for name in names if params.get(name) is not None), None)


def metric_names(params: Mapping[str, Any]) -> list[str]:
    given = as_list(lookup(params, METRIC))
    return [name.strip().lower() for each in given for name in each.split(",")]


def check_params(params: Mapping[str, Any], objective: Objective) -> dict[str, Any]:
    """Returns `params` as a new dict. To LightGBM, a parameter that is None is not set."""
    if lookup(params, OBJECTIVE) is not None:
        raise ValueError(OBJECTIVE_IS_TAKEN.format("'objective' and its aliases"))
    if lookup(params, _BOOSTING) in ("rf", "random_forest"):
        raise ValueError("params asks for a random forest, which takes only built-in objectives")
    if not objective._is_multiclass and int(lookup(params, _CLASSES) or 1) > 1:
        raise ValueError(f"num_class is for CrossEntropy and SoftmaxFocal, not {objective.loss!r}")
    refuse_unread(LIGHTGBM, params, metric_names(params))
    return {name: value for name, value in params.items() if value is not None}


def check_dataset(dataset: lgb.Dataset, name: str) -> None:
    if not isinstance(dataset, lgb.Dataset):
        raise TypeError(f"{name} must be a lightgbm.Dataset, not {type(dataset).__name__}")
    if dataset.label is not None:
        check_labels(np.asarray(dataset.label), name)


def check_labels(labels: ArrayLike, name: str) -> None:
    """LightGBM would turn a NaN label into 0."""
    if np.isnan(as_array(labels, "label")).any():
        raise ValueError(f"{name} must have no NaN among its labels")


def require_features(dataset: lgb.Dataset, name: str) -> None:
    """LightGBM fails an internal check on such data, with any objective that is not its own."""
    if not any(map(dataset.feature_num_bin, range(dataset.num_feature()))):
        raise ValueError(
            f"{name} has no feature to split on: each is constant, or there are too few rows "
            "for min_data_in_leaf"
        )


def require_constant_leaves(params: Mapping[str, Any], action: str) -> None:
    if any(is_on(params, name) for name in _LINEAR):
        raise ValueError(f"linear_tree models cannot {action}")


def construct(datasets: list[lgb.Dataset], params: Mapping[str, Any]) -> None:
    """Bins the datasets as `lightgbm.train` would, since only then are their labels known."""
    # A multiclass metric would be refused while the number of classes is not known.
    binning = {name: value for name, value in params.items() if name not in METRIC}
    for dataset in datasets:
        if not _is_constructed(dataset):
            dataset.params = {**(dataset.params or {}), **binning, "objective": "none"}
        if dataset is not datasets[0]:
            dataset.set_reference(datasets[0])
        dataset.construct()
    require_features(datasets[0], "train_set")


def _is_constructed(dataset: lgb.Dataset) -> bool:
    try:
        return dataset.num_data() >= 0
    except lgb.basic.LightGBMError:
        return False


def scored_apart(dataset: lgb.Dataset, params: Mapping[str, Any]) -> lgb.Dataset:
    """The training set to take metrics on. Reading its own scores would make DART drop trees."""
    if str(lookup(params, _BOOSTING)).lower() != "dart":
        return dataset
    # Once it is constructed, a dataset may no longer take an `init_model`.
    labels = dataset.construct().get_label() if dataset.label is None else dataset.label
    return dataset.subset(list(range(len(np.asarray(labels)))))


def count_classes(
    objective: Objective, params: dict[str, Any], train_set: lgb.Dataset, model: Any
) -> None:
    """Sets `num_class` where it is needed, from the earlier `model` or else from the labels."""
    if not objective._is_multiclass or lookup(params, _CLASSES) is not None:
        return
    if model is None:
        params["num_class"] = len(objective.base_score(*labels_of(train_set)))
    else:
        model = model if isinstance(model, lgb.Booster) else lgb.Booster(model_file=model)
        params["num_class"] = model.num_model_per_iteration()


def start_of(
    objective: Objective, labels: Array, weights: Array | None, params: Mapping[str, Any]
) -> Array:
    """The score of each class to start from."""
    if objective._is_multiclass:
        start = objective._class_scores(labels, weights, lookup(params, _CLASSES))
    else:
        start = np.array([objective.base_score(labels, weights)])
    if not is_on(params, "boost_from_average", True):
        return np.zeros_like(start)
    advice = "Give the training data an init_score, and add it to the predictions."
    require_constant_leaves(params, f"have a start built in. {advice}")
    return start


def start_for(objective: Objective, rows: lgb.Dataset, params: Mapping[str, Any]) -> Array | None:
    """The same for a dataset. None if it has scores of its own."""
    if rows.get_field("init_score") is not None:
        return None
    return start_of(objective, *labels_of(rows), {**(rows.params or {}), **params})


def labels_of(dataset: lgb.Dataset) -> tuple[Array, Array | None]:
    return np.asarray(dataset.get_label()), dataset_weights(dataset)


@contextlib.contextmanager
def starting_from(start: Array | None, datasets: list[lgb.Dataset]) -> Iterator[None]:
    """Adds any `start` to the datasets' scores for a while, so that every metric sees it."""
    with contextlib.ExitStack() as stack:
        for dataset in datasets if start is not None else []:
            own = dataset.get_field("init_score")
            # Setting None leaves the field as it is.
            stack.callback(dataset.set_init_score, own)
            stack.callback(dataset.set_field, "init_score", None)
            dataset.set_init_score(scores_from(start, dataset.num_data(), own))
        yield


def scores_from(start: Any, count: int, own: ArrayLike | None) -> Array:
    """`start` for each of `count` rows, plus the user's `own` scores, one class after another."""
    scores = np.repeat(start, count)
    return scores if own is None else scores + np.ravel(own, order="F")
