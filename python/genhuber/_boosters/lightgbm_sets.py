"""The training and validation data of LightGBM's scikit-learn models: pairs, weights and scores."""

from typing import Any

import numpy as np

from .._input.arrays import Array
from .._input.operands import weights_of_shape
from .lightgbm_setup import scores_from
from .model import as_list, plain_weights


class ValidationSets:
    """Collects the `eval_` arguments of a plain model's `fit`.

    The training set is scored as any other, since reading its own scores would disturb DART.
    """

    def __init__(self, names: Any, weights: Any, class_weights: Any, scores: Any) -> None:
        """Each of the user's arguments is None, a list, or a dict by the sets' places."""
        self._given = dict(enumerate(as_list(names))), weights, class_weights, scores
        self._sets: list[tuple[Any, ...]] = []
        self.training_name = "training"

    def add_training(self, x: Any, labels: Array, weights: Array | None, scores: Any) -> None:
        self.training_name = self._next_given()[0] or "training"
        self._sets.append((x, labels, self.training_name, weights, scores))

    def add(self, x: Any, y: Any, labels: Array, start: Array | None) -> None:
        """`labels` is `y` as the objective gets it."""
        name, weights, class_weights, scores = self._next_given()
        weights = weigh(y, plain_weights(weights, "eval_sample_weight"), class_weights)
        scores = scores if start is None else scores_from(start, len(labels), scores)
        self._sets.append((x, labels, name or f"valid_{len(self._sets)}", weights, scores))

    def arguments(self) -> dict[str, Any]:
        if not self._sets:
            return {}
        xs, labels, *rest = zip(*self._sets, strict=True)
        names = "eval_names", "eval_sample_weight", "eval_init_score"
        return {"eval_X": xs, "eval_y": labels, **dict(zip(names, map(list, rest), strict=True))}

    def _next_given(self) -> list[Any]:
        place = len(self._sets)
        return [
            each[place] if isinstance(each, list | tuple) else (each or {}).get(place)
            for each in self._given
        ]


def eval_pairs(eval_set: Any, eval_X: Any, eval_y: Any) -> list[Any]:
    """LightGBM takes a pair or a list of pairs, or X and y apart, each one or a tuple."""
    if eval_X is None and eval_y is None:
        return [eval_set] if isinstance(eval_set, tuple) else list(eval_set or [])
    xs, ys = (each if isinstance(each, tuple) else (each,) for each in (eval_X, eval_y))
    if eval_set is not None or eval_X is None or eval_y is None or len(xs) != len(ys):
        raise ValueError("give either eval_set, or both eval_X and eval_y with as many sets each")
    return list(zip(xs, ys, strict=True))


def weigh(y: Any, sample_weight: Array | None, class_weight: Any) -> Array | None:
    """The sample weights times those of the classes."""
    if class_weight is None:
        return weights_of_shape(sample_weight, np.shape(y)[:1])
    # LightGBM imports without scikit-learn, and so must we.
    from sklearn.utils.class_weight import compute_sample_weight

    # scikit-learn would take a label such as "1" for a number, and then miss it among the keys.
    classes, codes = np.unique(np.ravel(y), return_inverse=True)
    if isinstance(class_weight, dict):
        known = classes.tolist()
        if (strangers := class_weight.keys() - known) and known - class_weight.keys():
            raise ValueError(f"class_weight has the key {strangers.pop()!r}, but y has {known}")
        class_weight = {code: class_weight.get(label, 1.0) for code, label in enumerate(known)}
    by_class: Array = compute_sample_weight(class_weight, codes)
    weights = weights_of_shape(sample_weight, codes.shape)
    return by_class if weights is None else by_class * weights
