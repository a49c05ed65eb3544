"""Our losses as objectives for XGBoost and LightGBM. This module imports neither."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._centers.axes import center
from ._centers.options import DEFAULT_LOSS
from ._centers.scales import mad
from ._genhuber import boost_focal, boost_residual, boost_softmax, scaled_mean
from ._input.arrays import Array, as_array
from ._input.operands import Operands, dataset_weights, pair_rows, weights_of_shape
from ._learning.scales import fixed_scale, has_curvature, label_spread, typical_error
from ._losses.base import Loss, ResidualLoss
from ._losses.multiclass import CrossEntropy, SoftmaxFocal
from ._losses.pointwise import AbsolutePercentage, Exponential, Focal, Hinge, Logistic, SquaredLog
from ._losses.residual import Absolute, AsymmetricLogExp, Quantile, Squared
from ._pickling import FORMAT, require_known_format

__all__ = ["Objective"]

# The logit of 1e-15. It is the start for a class that never occurs, whose best logit is −inf.
_LOGIT_LIMIT = 34.5

# The least automatic scale where most labels are tied, as a share of their spread.
_LEAST_TIED_SCALE = 0.05

# What XGBoost and LightGBM offer in place of a loss that has no usable curvature.
_ALTERNATIVES: dict[type[Loss], tuple[str, str]] = {
    Absolute: ("'reg:absoluteerror'", "'l1'"),
    Quantile: ("'reg:quantileerror'", "'quantile'"),
    Hinge: ("'binary:hinge'", "'binary'"),
    AbsolutePercentage: ("'reg:absoluteerror' with weights 1/|y|", "'mape'"),
    SquaredLog: ("'reg:squaredlogerror'", "'l2' on log1p(y)"),
}


@dataclass(frozen=True)
class Objective:
    """A loss as the objective of XGBoost or LightGBM, in their native or scikit-learn API.

    For a residual loss the gradient is r·w and the curvature is w, where w is the loss's weight
    at r/s as a share of its weight at 0. The true curvature would vanish on outliers, and training
    would diverge. Objectives are immutable, comparable and picklable.

    Parameters
    ----------
    loss : Loss
        A residual loss that has curvature, `Logistic`, `Exponential`, `Focal`, `CrossEntropy` or
        `SoftmaxFocal`.
    scale : "auto" or float
        The s of a residual loss. "auto" is the weighted median of the non-zero |r|, taken again
        every round, for each output, on the rows that this process holds. If most labels are equal,
        it stays above a twentieth of the median distance from them to the others.

    Examples
    --------
    >>> objective = Objective(gh.Huber(1.0), scale=2.0)
    >>> objective([0.0, 0.0], [1.0, 8.0])
    (array([1., 2.], dtype=float32), array([1.  , 0.25], dtype=float32))
    """

    loss: Loss = DEFAULT_LOSS
    _: KW_ONLY
    scale: Literal["auto"] | float = "auto"

    def __post_init__(self) -> None:
        _require_curvature(self.loss)
        scale = fixed_scale(self.scale, "auto")
        if scale is not None:
            if not isinstance(self.loss, ResidualLoss):
                raise ValueError(f"scale is for residual losses, and {self.loss!r} is not one")
            vars(self)["scale"] = scale

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "parameters": {"loss": self.loss, "scale": self.scale}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_known_format(state["format"], self)
        type(self).__init__(self, **state["parameters"])

    # LightGBM passes the weights only to a function of three parameters, and XGBoost only to one
    # that has this name for them.
    def __call__(
        self, first: ArrayLike, second: Any, /, sample_weight: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The gradient and a curvature that is never negative, each times the sample's weight.

        The arguments are ``(y_true, y_pred)``, or ``(y_pred, data)`` with a `DMatrix` or a
        `Dataset`. The results are float32, as both boosters keep them.
        """
        loss, operands = self.loss, self._operands(first, second, sample_weight)
        gradient, hessian = (np.empty(operands[1].shape, np.float32, order="F") for _ in range(2))
        out = {"gradient": gradient, "hessian": hessian}
        if isinstance(loss, SoftmaxFocal):
            boost_softmax(loss.gamma, loss.alpha, operands, out)
        elif isinstance(loss, CrossEntropy):
            boost_softmax(0.0, None, operands, out)
        else:
            for output, *columns in zip(
                _outputs(operands), *map(_columns, out.values()), strict=True
            ):
                self._write(output, dict(zip(out, columns, strict=True)))
        return gradient, hessian

    def _write(self, operands: Operands, out: dict[str, Array]) -> None:
        loss = self.loss
        if isinstance(loss, ResidualLoss):
            scale = _automatic_scale(*operands) if self.scale == "auto" else self.scale
            boost_residual(loss._native, scale, operands, out)
        elif isinstance(loss, Focal):
            boost_focal(loss.gamma, loss.alpha, operands, out)
        else:
            loss._native.write(operands, **out)

    # The two scikit-learn APIs want different results. Only LightGBM's passes the weights (and,
    # to a function of four parameters, the groups) by position, which tells them apart.
    def metric(
        self, first: ArrayLike, second: Any, /, *rest: Any, sample_weight: ArrayLike | None = None
    ) -> Any:
        """A measure of error for early stopping, in the form that the calling API wants.

        It is the weighted mean loss, and lower is better. Under ``scale="auto"`` that would change
        its meaning every round, so it is then the mean absolute error over the spread of the
        labels. `AsymmetricLogExp` weights the two signs by its slopes, and `Squared` squares.

        Examples
        --------
        >>> Objective(gh.Huber(1.0), scale=2.0).metric([0.0, 0.0], [1.0, 8.0])
        1.8125
        """
        weights = rest[0] if rest else sample_weight
        loss, operands = self.loss, self._operands(first, second, weights)
        if isinstance(loss, ResidualLoss):
            value = float(np.mean([self._error(loss, output) for output in _outputs(operands)]))
        elif self._is_multiclass:
            value = loss._native.mean(operands, False)
        else:
            value = float(np.mean([loss._native.mean(each, False) for each in _outputs(operands)]))
        if hasattr(second, "num_row"):
            return "metric", value
        return ("metric", value, False) if rest or hasattr(second, "get_label") else value

    def _error(self, loss: ResidualLoss, operands: Operands) -> float:
        if self.scale != "auto":
            return scaled_mean(loss._native, self.scale, operands)
        if isinstance(loss, AsymmetricLogExp):
            loss = Quantile(loss.left / (loss.left + loss.right))
        elif not isinstance(loss, Squared):
            loss = Absolute()
        # XGBoost rounds a metric to six decimals, so it must not carry the units of the labels.
        y_true, _, weights = operands
        return scaled_mean(loss._native, label_spread(y_true, weights, otherwise=1.0), operands)

    def base_score(self, y: ArrayLike, weights: ArrayLike | None = None) -> Any:
        """The raw score to start from: the robust center of `y`, or the best constant logit.

        Returns
        -------
        float or ndarray
            An array has an entry for each class, or for each column of `y`.

        Examples
        --------
        >>> round(Objective().base_score([1, 2, 3, 4.5, 5, 7, 1e6]), 3)
        4.621
        """
        labels = as_array(y, "y").astype(np.float64, copy=False)
        if labels.ndim not in (1, 2) or not labels.size:
            raise ValueError(f"y must be a non-empty vector or matrix, not of shape {labels.shape}")
        given = weights_of_shape(weights, labels.shape[:1])
        if given is not None and not given.any():
            raise ValueError("weights are all 0, so there is nothing to start from")
        loss = self.loss
        if isinstance(loss, ResidualLoss):
            scale: Literal["mad"] | float = "mad" if self.scale == "auto" else self.scale
            start = center(labels, loss, axis=0, scale=scale, weights=given)
        else:
            parts = [labels] if self._is_multiclass else _columns(labels)
            logits = np.array([loss.best_constant(part, weights=given) for part in parts])
            start = logits.clip(-_LOGIT_LIMIT, _LOGIT_LIMIT).ravel()
        if not np.isfinite(start).all():
            raise ValueError("y has no finite center, because it contains NaN or infinity")
        return start.item() if start.size == 1 else start

    @property
    def _is_multiclass(self) -> bool:
        return isinstance(self.loss, CrossEntropy | SoftmaxFocal)

    def _class_scores(self, y: ArrayLike, weights: ArrayLike | None, classes: int | None) -> Array:
        """`base_score` for this many classes, of which the last may never occur."""
        start: Array = self.base_score(y, weights)
        missing = 0 if classes is None else int(classes) - len(start)
        if missing < 0:
            raise ValueError(f"num_class is {classes}, but there are {len(start)} classes")
        return np.pad(start, (0, missing), constant_values=-_LOGIT_LIMIT)

    def _operands(self, first: ArrayLike, second: Any, weights: ArrayLike | None) -> Operands:
        """The truths, predictions and weights, from either order of arguments."""
        if hasattr(second, "get_label"):
            first, second, weights = second.get_label(), first, dataset_weights(second)
        if self._is_multiclass:
            return pair_rows(first, second, weights)[0]
        y_true, y_pred = as_array(first, "y_true"), as_array(second, "y_pred")
        if y_pred.ndim not in (1, 2):
            raise ValueError(f"y_pred must be a vector or a matrix, not of shape {y_pred.shape}")
        # XGBoost may flatten the labels of several outputs.
        if y_true.shape not in (y_pred.shape, (y_pred.size,), (*y_pred.shape, 1)):
            raise ValueError(
                f"y_true must have the shape of y_pred, {y_pred.shape}, not {y_true.shape}. "
                "For more than two classes use CrossEntropy or SoftmaxFocal."
            )
        return y_true.reshape(y_pred.shape), y_pred, weights_of_shape(weights, y_pred.shape[:1])


def _require_curvature(loss: Loss) -> None:
    if not isinstance(loss, Loss):
        raise TypeError(f"loss must be one of genhuber's losses, such as LogExp(), not {loss!r}")
    if isinstance(loss, Logistic | Exponential | Focal | CrossEntropy | SoftmaxFocal):
        return
    if not (isinstance(loss, ResidualLoss) and has_curvature(loss)):
        xgboost, lightgbm = _ALTERNATIVES.get(type(loss), _ALTERNATIVES[Absolute])
        raise ValueError(
            f"loss {loss!r} has no curvature that a booster can use. "
            f"Use XGBoost's objective {xgboost}, or LightGBM's {lightgbm}."
        )


def _automatic_scale(y_true: Array, y_pred: Array, weights: Array | None) -> float:
    # The MAD's factor of 1.4826 would let outliers on one side pull every leaf that much further.
    scale = typical_error(y_true, y_pred, weights, otherwise=0.0)
    if not scale:
        # Every gradient is 0, at any scale.
        return 1.0
    # Tied labels are soon fitted almost exactly. The scale would follow them to 0, and then every
    # other sample would count as an outlier and stop being learned.
    if mad(y_true, weights=weights) == 0:
        return max(scale, _LEAST_TIED_SCALE * label_spread(y_true, weights, otherwise=0.0))
    return scale


def _columns(array: Array) -> list[Array]:
    return [array] if array.ndim == 1 else list(array.T)


def _outputs(operands: Operands) -> list[Operands]:
    """The operands of each output."""
    y_true, y_pred, weights = operands
    return [(*pair, weights) for pair in zip(_columns(y_true), _columns(y_pred), strict=True)]
