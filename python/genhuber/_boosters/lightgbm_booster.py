"""The LightGBM model that results from one of our objectives: its start, its link and its refit."""

from collections.abc import Callable, Mapping
from typing import Any

import lightgbm as lgb
import numpy as np

from .._input.arrays import Array, as_array
from .._input.operands import weights_of_shape
from ..boosting import Objective
from .lightgbm_setup import check_labels, lookup, require_constant_leaves, start_of
from .model import plain_weights, require_unmasked

_L1 = ("lambda_l1", "reg_alpha", "l1_regularization")
_L2 = ("lambda_l2", "reg_lambda", "lambda", "l2_regularization")
_LONGEST_STEP = ("max_delta_step", "max_tree_output", "max_leaf_output")


def build_in(start: Array | None, booster: lgb.Booster) -> None:
    """Adds any `start` to the leaves of the first round's trees, since `predict` leaves it out."""
    if start is None:
        return
    trees = booster.dump_model(num_iteration=1)["tree_info"]
    for index, (tree, score) in enumerate(zip(trees, start, strict=True)):
        for leaf in range(tree["num_leaves"]):
            booster.set_leaf_output(index, leaf, booster.get_leaf_output(index, leaf) + score)


def _with_link(booster: lgb.Booster, link: str) -> tuple[str, dict[str, Any]]:
    """The text and the parameters of a model that predicts and exports as a built-in one.

    LightGBM has no call for this that would not also hand the built-in loss to `refit`. So the
    header of the text names the `link`, and the parameters an objective that the ONNX converter
    knows by its first word, and that `refit` refuses by name.
    """
    classes, name = (
        booster.num_model_per_iteration(),
        f"{link}_whose_robust_refit_is_lost_in_saving",
    )
    details = {"regression": "", "binary": " sigmoid:1", "multiclass": f" num_class:{classes}"}
    text = booster.model_to_string(num_iteration=-1)
    text = text.replace("\nfeature_names=", f"\nobjective={link}{details[link]}\nfeature_names=", 1)
    text = text.replace("\n[objective: custom]", f"\n[objective: {name}]", 1)
    return text, {**booster.params, "objective": name}


class Booster(lgb.Booster):
    """A `lightgbm.Booster` whose `refit` takes the loss that it was trained on.

    It pickles and copies as a plain one, which needs no genhuber and refuses to refit.
    """

    # A slot keeps this out of the state that LightGBM pickles.
    __slots__ = ("_make_objective",)

    def __init__(
        self, trained: lgb.Booster, make_objective: Callable[[], Objective], link: str | None = None
    ) -> None:
        """`link` is "regression", "binary" or "multiclass", for a model that has none yet."""
        if link is None:
            text, params = trained.model_to_string(num_iteration=-1), dict(trained.params)
        else:
            text, params = _with_link(trained, link)
        super().__init__(model_str=text)
        self.params, self._make_objective = params, make_objective
        self.best_iteration, self.best_score = trained.best_iteration, trained.best_score

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (lgb.Booster,), self.__getstate__()

    def refit(
        self,
        data: Any,
        label: Any,
        decay_rate: float = 0.9,
        reference: Any = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        dataset_params: Any = None,
        free_raw_data: bool = True,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> "Booster":
        """As in LightGBM. No dataset is built, so the arguments for one are not needed."""
        params = {**self.params, **(dataset_params or {})}
        require_constant_leaves(params, "be refitted")
        require_unmasked(label, "label")
        check_labels(label, "label")
        if not 0 <= decay_rate <= 1:
            raise ValueError(f"decay_rate must be from 0 to 1, not {decay_rate!r}")
        kwargs |= {"num_iteration": -1, "validate_features": validate_features}
        leaves = np.asarray(self.predict(data, pred_leaf=True, **kwargs))
        labels = as_array(label, "label").astype(np.float32).ravel()
        if len(labels) != len(leaves):
            raise ValueError(
                f"label must have {len(leaves)} entries, as data has, not {len(labels)}"
            )
        weights = weights_of_shape(plain_weights(weight, "weight"), labels.shape)

        model, objective = Booster(self, self._make_objective), self._make_objective()
        classes, trees = self.num_model_per_iteration(), self.dump_model(-1)["tree_info"]
        start, scores = np.zeros(classes), np.zeros((len(labels), classes), order="F")
        if init_score is None:
            start = start_of(objective, labels, weights, {**params, "num_class": classes})
        else:
            scores += np.reshape(init_score, scores.shape, order="F")
        for index, tree in enumerate(trees):
            column, of_row = index % classes, leaves[:, index]
            if column == 0:
                given = scores + start if classes > 1 else scores[:, 0] + start
                terms = np.reshape(objective(labels, given, weights), (2, *scores.shape))
            sums = (np.bincount(of_row, each, tree["num_leaves"]) for each in terms[..., column])
            fresh = start[column] + tree["shrinkage"] * _newton_steps(params, *sums)
            old = np.array([self.get_leaf_output(index, leaf) for leaf in range(len(fresh))])
            values = decay_rate * old + (1 - decay_rate) * fresh
            for leaf, value in enumerate(values):
                model.set_leaf_output(index, leaf, value)
            scores[:, column] += values[of_row]
            start[column] = 0.0
        return model


def _newton_steps(params: Mapping[str, Any], gradients: Array, curvatures: Array) -> Array:
    """The leaves' values from their sums, regularized as in training."""
    l1, l2, longest = (float(lookup(params, names) or 0) for names in (_L1, _L2, _LONGEST_STEP))
    pulls = gradients.clip(-l1, l1) - gradients
    steps: Array = pulls / np.where(curvatures > 0, curvatures + l2, np.inf)
    return steps.clip(-longest, longest) if longest > 0 else steps
