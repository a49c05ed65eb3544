"""What all our scikit-learn estimators share. It imports none of their libraries."""

from __future__ import annotations

import dataclasses
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._input.foreign import is_data_frame, is_instance, unwrap
from .._input.operands import row_weights
from .._losses.base import Loss
from .._pickling import FORMAT, require_known_format

_NESTED = "loss__"


class Versioned:
    """Goes before an estimator's base class, and puts our format number in its pickles."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {**state, "format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        # The first release wrote no number.
        require_known_format(state.pop("format", 1), self)
        super().__setstate__(state)  # type: ignore[misc]


class LossEstimator(Versioned):
    """Goes before an estimator's base class, and exposes its loss's parameters as `loss__NAME`.

    Losses are immutable, so setting one gives the estimator a new loss.
    """

    loss: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's parameters. If `deep`, those of its loss too, such as `loss__delta`."""
        params = self._get_params(deep)
        if deep:
            params |= {_NESTED + name: value for name, value in _parameters(self.loss).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Sets parameters, which may be those of the loss, such as `loss__delta`."""
        names = [name for name in params if name.startswith(_NESTED)]
        changes = {name.removeprefix(_NESTED): params.pop(name) for name in names}
        if changes:
            loss = params.get("loss", self.loss)
            known = _parameters(loss)
            if strangers := sorted(changes.keys() - known.keys()):
                raise ValueError(
                    f"loss {loss!r} has no parameter {strangers[0]!r}. Its own are {list(known)}."
                )
            if any(value is not known[name] for name, value in changes.items()):
                params["loss"] = dataclasses.replace(loss, **changes)
        self._set_params(params)
        return self

    def _get_params(self, deep: bool) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)  # type: ignore[misc]
        return params

    def _set_params(self, params: dict[str, Any]) -> None:
        super().set_params(**params)  # type: ignore[misc]


class SupervisedEstimator(LossEstimator):
    """A regressor or a classifier."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² for a regressor, and the accuracy for a classifier. Masked rows are left out."""
        (X, masked_x), (y, masked_y) = self._unmask_features(X), unmask(y, "y")
        masks = [mask for mask in (masked_x, masked_y) if np.any(mask)]
        weights = row_weights(sample_weight, np.shape(y)[0], *masks)
        return float(super().score(X, y, sample_weight=weights))  # type: ignore[misc]

    def _unmask_features(self, X: Any) -> tuple[Any, Any]:
        return unmask(X, "X")


def unmask(value: Any, name: str) -> tuple[Any, Any]:
    """`value` without the masks and units that scikit-learn would ignore, and its masked rows."""
    is_sparse = any(is_instance(value, "scipy.sparse", kind) for kind in ("sparray", "spmatrix"))
    if is_sparse or is_data_frame(value):
        return value, False
    values, mask, unit = unwrap(value, name)
    if mask is None:
        return value if unit is None else values, False
    # Any entry that is not masked is a valid number or label.
    filler = 0 if mask.all() else values.flat[mask.argmin()]
    return np.where(mask, filler, values), mask.any(tuple(range(1, mask.ndim)))


def _parameters(loss: object) -> dict[str, Any]:
    """Until it is fitted, an estimator may hold anything as its loss."""
    return loss._parameters() if isinstance(loss, Loss) else {}
