"""What the boosted scikit-learn models share."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._input.arrays import Array, as_array
from .._input.foreign import unwrap
from .._learning.estimator import SupervisedEstimator
from .objectives import OBJECTIVE_IS_TAKEN


class BoostedModel(SupervisedEstimator):
    """Goes before a library's model, and hides our parameters from it.

    Both libraries hand every parameter to their core, where `loss` even names the objective. So a
    plain model does the fitting, and this one takes over its state.
    """

    _library: ClassVar[type]
    _ours: ClassVar[tuple[str, ...]]
    # scikit-learn makes these for each subclass.
    set_fit_request: Callable[..., Self]
    set_predict_request: Callable[..., Self]
    set_score_request: Callable[..., Self]

    def _own_parameters(self) -> set[str]:
        """Ours, and any that a subclass adds."""
        given = inspect.signature(type(self).__init__).parameters.values()
        named = [each.name for each in given if each.kind != each.VAR_KEYWORD]
        return {*self._ours, *named[1:]}

    def _unmask_features(self, X: Any) -> tuple[Any, Any]:
        """X goes to the library as it is."""
        return X, False

    def _plain(self) -> Any:
        """The library's model with this one's state."""
        plain: Any = object.__new__(self._library)
        vars(plain).update(vars(self))
        return plain

    def _get_params(self, deep: bool) -> dict[str, Any]:
        params: dict[str, Any] = self._plain().get_params(deep)
        return params | {name: getattr(self, name) for name in sorted(self._own_parameters())}

    def _set_params(self, params: dict[str, Any]) -> None:
        for name in self._own_parameters() & params.keys():
            setattr(self, name, params.pop(name))
        super()._set_params(params)

    def _check_fit(
        self, X: object, y: object, weights: object, *objective_names: str
    ) -> dict[str, Any]:
        """Returns the parameters for a new plain model, which must not name an objective."""
        if y is None:
            model = type(self).__name__
            raise ValueError(f"{model} requires y to be passed, but the target y is None")
        require_unmasked(y, "y")
        params: dict[str, Any] = self._plain().get_params()
        for name in objective_names:
            if params.pop(name, None) is not None:
                raise ValueError(OBJECTIVE_IS_TAKEN.format(repr(name)))
        return params

    def _adopt(self, fitted: Any, unfitted: dict[str, Any]) -> None:
        """Takes the state of a plain model, whose attributes were `unfitted`, but no parameter."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            del vars(self)[name]
        parameters = fitted.get_params()
        for name, value in vars(fitted).items():
            # The parameters that a constructor does not name are in a dict, which a fit keeps.
            if not (
                name in parameters or (isinstance(value, dict) and value is unfitted.get(name))
            ):
                vars(self)[name] = value


def require_unmasked(labels: object, name: str) -> None:
    """Both libraries would read what lies under the mask."""
    if unwrap(labels, name).mask is not None:
        raise ValueError(f"{name} has masked entries: drop their rows first")


def plain_weights(weights: ArrayLike | None, name: str) -> Any:
    """Weights as both libraries read them. They would ignore a mask, and XGBoost the byte order."""
    return None if weights is None else as_array(weights, name, masked=0.0)


def encode_classes(y: ArrayLike, several_columns: bool = False) -> tuple[Array, Array]:
    """The distinct labels in order, and the place of each sample's among them."""
    # The libraries import without scikit-learn, and so must we.
    from sklearn.utils import assert_all_finite, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets, is_multilabel

    labels = np.asarray(y)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    if not (several_columns and is_multilabel(labels)):
        labels = column_or_1d(labels, warn=True)
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels)


def codes_of(y: ArrayLike, classes: Array) -> Array:
    """The place of each label of an `eval_set` among `classes`."""
    labels = np.asarray(y)
    if (is_new := ~np.isin(labels, classes)).any():
        raise ValueError(f"eval_set has the label {labels[is_new].tolist()[0]!r}, which y lacks")
    return np.searchsorted(classes, labels)


def as_list(value: Any) -> list[Any]:
    """A parameter that may be None, one item or several."""
    if isinstance(value, list | tuple | set):
        return list(value)
    return [] if value is None else [value]
