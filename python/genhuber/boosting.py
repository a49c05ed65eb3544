"""Our losses as objectives for XGBoost and LightGBM. This module imports neither."""

from __future__ import annotations

import collections
import threading
import weakref
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._centers.axes import center
from ._centers.options import DEFAULT_LOSS
from ._genhuber import LocalTraining, boost_residual, floor_curvatures, scaled_mean
from ._input.arrays import Array, as_array
from ._input.operands import Operands, dataset_weights, pair_rows, weights_of_shape
from ._learning.scales import fixed_scale, has_curvature, label_spread
from ._losses.base import Loss, ResidualLoss
from ._losses.multiclass import CrossEntropy, GeneralizedCrossEntropy, SoftmaxLoss
from ._losses.pointwise import AbsolutePercentage, Exponential, Focal, Hinge, Logistic, SquaredLog
from ._losses.residual import Absolute, AsymmetricLogExp, Quantile, Squared
from ._pickling import FORMAT, require_known_format

__all__ = ["Objective"]

# The logit of 1e-15. It is the start for a class that never occurs, whose best logit is −inf.
_LOGIT_LIMIT = 34.5

# The least curvature under `GeneralizedCrossEntropy`, where the log loss has at most ¼.
_LEAST_CURVATURE = 0.1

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

    Objectives are immutable, comparable and picklable.

    Parameters
    ----------
    loss : Loss
        A residual loss that has curvature, `Logistic`, `Exponential`, `Focal`, or a loss of a row
        of logits, such as `CrossEntropy`.
    scale : "auto" or float
        The s of a residual loss, which sees r/s. A number holds for all rows. With "auto", each row
        is judged among the rows of its leaf in the last tree, for each output apart, and on the
        rows that this process holds.

    Notes
    -----
    The true curvature of a robust loss vanishes on outliers, and training with it diverges. So,
    with ψ scaled to ψ′(0) = 1, the booster gets these:

    - At a fixed scale, the weight w = ψ(u)/u at u = r/s, and the gradient r·w.
    - With "auto", h = max(ψ′(u), ½) at u = (r − m)/s, and the gradient m·h + s·ψ(u). The shift m is
      the point nearest to 0 between the quartiles of the leaf's residuals, and s is 1.2 times their
      median distance from m. A tree can gather outliers into a small leaf, so both quantiles are
      taken nearer to 0 by 6 to 48 rows, the more the commoner outliers are, and a small leaf has at
      least the typical scale. A loss that is not convex would ignore a far segment, so every fifth
      round takes `Huber` in its place. The leaves are told from the change in the predictions: the
      objective remembers those of the last round, and a first round has one leaf.
    - For classes, the true curvature. If the loss is not convex, it is at least that of the log
      loss with the same gradient. For k classes it is the diagonal times k/(k − 1), as in LightGBM.

    Examples
    --------
    >>> objective = Objective(gh.Huber(1.0), scale=2.0)
    >>> objective([0.0, 0.0], [1.0, 8.0])
    (array([1., 2.], dtype=float32), array([1.  , 0.25], dtype=float32))
    """

    loss: Loss = DEFAULT_LOSS
    _: KW_ONLY
    scale: Literal["auto"] | float = "auto"

    # The latest of each output, for each dataset, or each thread that passes arrays. Each instance
    # has its own, and this form of annotation keeps it from being a field.
    _trainings: ClassVar[weakref.WeakKeyDictionary[object, dict[int, LocalTraining]]]

    def __post_init__(self) -> None:
        vars(self)["_trainings"] = weakref.WeakKeyDictionary()
        _require_curvature(self.loss)
        scale = fixed_scale(self.scale, "auto")
        if scale is not None:
            if not isinstance(self.loss, ResidualLoss):
                raise ValueError(f"scale is for residual losses, and {self.loss!r} is not one")
            vars(self)["scale"] = scale

    def __getstate__(self) -> dict[str, Any]:
        parameters = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"format": FORMAT, "parameters": parameters}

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
        operands = self._operands(first, second, sample_weight)
        gradient, hessian = (np.empty(operands[1].shape, np.float32, order="F") for _ in range(2))
        if self._is_multiclass:
            self._write_for_classes(CrossEntropy(), operands, gradient, hessian)
            # The k trees of a round each ignore the others, and would overshoot together.
            classes = operands[1].shape[1]
            hessian *= classes / (classes - 1)
            return gradient, hessian
        loss = self.loss
        owner = second if hasattr(second, "get_label") else threading.current_thread()
        outputs = zip(_outputs(operands), _columns(gradient), _columns(hessian), strict=True)
        for index, (output, gradients, hessians) in enumerate(outputs):
            out = gradients, hessians
            if not isinstance(loss, ResidualLoss):
                self._write_for_classes(Logistic(), output, *out)
            elif self.scale == "auto":
                trainings = self._trainings.setdefault(
                    owner, collections.defaultdict(LocalTraining)
                )
                trainings[index].advance(loss._native, output, out)
            else:
                boost_residual(loss._native, self.scale, output, out)
        return gradient, hessian

    def _write_for_classes(
        self, log_loss: Loss, operands: Operands, gradient: Array, hessian: Array
    ) -> None:
        self.loss._native.write(operands, gradient=gradient, hessian=hessian)
        if isinstance(self.loss, GeneralizedCrossEntropy):
            # A curvature that fell with a label's pull would undo that fall in the leaf's step.
            log_loss._native.write(operands, hessian=hessian)
            shares = 1.0 if operands[2] is None else operands[2][:, None]
            np.maximum(hessian, _LEAST_CURVATURE * shares, out=hessian)
        elif not self.loss.is_convex:
            y_true, y_pred, weights = operands
            misses = np.empty(y_pred.shape, order="F")
            counted = None if weights is None else (weights != 0).view(np.uint8)
            log_loss._native.write((y_true, y_pred, counted), gradient=misses)
            floor_curvatures(misses, (gradient, hessian))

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
        # XGBoost's own functions round a metric to six decimals, so it must have no units.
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
        # Its own best constant leaves a rare class so unlikely that its labels hardly pull.
        loss = CrossEntropy() if isinstance(self.loss, GeneralizedCrossEntropy) else self.loss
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
        return isinstance(self.loss, SoftmaxLoss)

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
    if isinstance(loss, Logistic | Exponential | Focal | SoftmaxLoss):
        return
    if not (isinstance(loss, ResidualLoss) and has_curvature(loss)):
        xgboost, lightgbm = _ALTERNATIVES.get(type(loss), _ALTERNATIVES[Absolute])
        raise ValueError(
            f"loss {loss!r} has no curvature that a booster can use. "
            f"Use XGBoost's objective {xgboost}, or LightGBM's {lightgbm}."
        )


def _columns(array: Array) -> list[Array]:
    return [array] if array.ndim == 1 else list(array.T)


def _outputs(operands: Operands) -> list[Operands]:
    """The operands of each output."""
    y_true, y_pred, weights = operands
    return [(*pair, weights) for pair in zip(_columns(y_true), _columns(y_pred), strict=True)]
