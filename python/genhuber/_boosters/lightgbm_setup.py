"""LightGBM's parameters and datasets for one of our objectives, and the model that results."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import lightgbm as lgb
import numpy as np
from numpy.typing import ArrayLike

from .._input.arrays import Array, as_array
from .._input.operands import dataset_weights
from ..boosting import Objective
from .objectives import OBJECTIVE_IS_TAKEN

# LightGBM's names for each parameter that matters here.
OBJECTIVE = ("objective", "objective_type", "app", "application", "loss")
METRIC = ("metric", "metrics", "metric_types")
_CLASSES = ("num_class", "num_classes")
_BOOSTING = ("boosting", "boosting_type", "boost")
_LINEAR = ("linear_tree", "linear_trees")


def lookup(params: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((params[name] for name in names if params.get(name) is not None), None)


def check_params(params: Mapping[str, Any], objective: Objective) -> dict[str, Any]:
    """Returns `params` as a new dict. To LightGBM, a parameter that is None is not set."""
    if lookup(params, OBJECTIVE) is not None:
        raise ValueError(OBJECTIVE_IS_TAKEN.format("'objective' and its aliases"))
    if lookup(params, _BOOSTING) in ("rf", "random_forest"):
        raise ValueError("params asks for a random forest, which takes only built-in objectives")
    if not objective._is_multiclass and int(lookup(params, _CLASSES) or 1) > 1:
        raise ValueError(f"num_class is for CrossEntropy and SoftmaxFocal, not {objective.loss!r}")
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


def require_constant_leaves(params: Mapping[str, Any]) -> None:
    if str(lookup(params, _LINEAR)).lower() in ("true", "+"):
        raise ValueError(
            "linear_tree models cannot have a start built in. Give the training data an "
            "init_score, and add it to the predictions."
        )


def construct(datasets: list[lgb.Dataset], params: Mapping[str, Any]) -> None:
    """Bins the datasets as `lightgbm.train` would, since only then are their labels known."""
    # A multiclass metric would be refused while the number of classes is not known.
    binning = {name: value for name, value in params.items() if name not in METRIC}
    for dataset in datasets:
        dataset._update_params({**binning, "objective": "none"})
        if dataset is not datasets[0]:
            dataset.set_reference(datasets[0])
        dataset.construct()
    require_features(datasets[0], "train_set")


def count_classes(
    objective: Objective, params: dict[str, Any], train_set: lgb.Dataset, model: Any
) -> None:
    """Sets `num_class` where it is needed, from the earlier `model` or else from the labels."""
    if not objective._is_multiclass or lookup(params, _CLASSES) is not None:
        return
    if model is None:
        params["num_class"] = len(objective.base_score(*_labels_of(train_set)))
    else:
        model = model if isinstance(model, lgb.Booster) else lgb.Booster(model_file=model)
        params["num_class"] = model.num_model_per_iteration()


def start_of(
    objective: Objective, train_set: lgb.Dataset, params: Mapping[str, Any]
) -> Array | None:
    """The score of each class to start from. None if the dataset has scores of its own."""
    if objective._is_multiclass:
        start = objective._class_scores(*_labels_of(train_set), lookup(params, _CLASSES))
    else:
        start = np.array([objective.base_score(*_labels_of(train_set))])
    if train_set.get_field("init_score") is not None:
        return None
    require_constant_leaves(train_set.params or {})
    return start


def _labels_of(dataset: lgb.Dataset) -> tuple[Array, Array | None]:
    return np.asarray(dataset.get_label()), dataset_weights(dataset)


@contextlib.contextmanager
def starting_from(start: Array | None, datasets: list[lgb.Dataset]) -> Iterator[None]:
    """Adds any `start` to the datasets' scores for a while, so that every metric sees it."""
    with contextlib.ExitStack() as stack:
        for dataset in datasets if start is not None else []:
            own = dataset.get_field("init_score")
            stack.callback(setattr, dataset, "init_score", dataset.init_score)
            stack.callback(dataset.set_field, "init_score", own)
            dataset.set_field("init_score", scores_from(start, dataset.num_data(), own))
        yield


def scores_from(start: Any, count: int, own: ArrayLike | None) -> Array:
    """`start` for each of `count` rows, plus the user's `own` scores, one class after another."""
    scores = np.repeat(start, count)
    return scores if own is None else scores + np.ravel(own, order="F")


def build_in(start: Array | None, booster: lgb.Booster) -> None:
    """Adds any `start` to the leaves of the first round's trees, since `predict` leaves it out."""
    if start is None:
        return
    trees = booster.dump_model(num_iteration=1)["tree_info"]
    for index, (tree, score) in enumerate(zip(trees, start, strict=True)):
        for leaf in range(tree["num_leaves"]):
            booster.set_leaf_output(index, leaf, booster.get_leaf_output(index, leaf) + score)


def as_built_in(booster: lgb.Booster, objective: str, has_start: bool) -> lgb.Booster:
    """The same trees as a model of LightGBM's "regression", "binary" or "multiclass" objective.

    `refit` and the ONNX converter refuse a model without one, and only the saved text can set it.
    """
    classes = booster.num_model_per_iteration()
    details = {"regression": "", "binary": " sigmoid:1", "multiclass": f" num_class:{classes}"}
    text = booster.model_to_string(num_iteration=-1)
    changes = [
        (r"max_feature_idx=.*", rf"\g<0>\nobjective={objective}{details[objective]}", 1),
        (r"\[objective: .*", f"[objective: {objective}]", 1),
        # These lengths only speed up reading, and the next change makes them wrong.
        (r"tree_sizes=.*\n", "", 1),
    ]
    if has_start:
        # LightGBM marks a tree that holds the start so, or `refit` would shrink the start too.
        changes.append((r"shrinkage=.*", "shrinkage=1", classes))
    for line, replacement, count in changes:
        text = re.sub(f"^{line}", replacement, text, count=count, flags=re.MULTILINE)
    model = lgb.Booster(model_str=text)
    model.params = {**booster.params, "objective": objective}
    model.best_iteration, model.best_score = booster.best_iteration, booster.best_score
    return model
