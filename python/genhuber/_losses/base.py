"""What every loss object can do."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._genhuber import NativeLoss, residual_loss
from .._input.alignment import require_same_order
from .._input.arrays import Array, Floats, as_real, float_type, take_numbers, without
from .._input.lanes import as_axes, pack_data
from .._input.operands import Paired, either_weights, pair_residuals, pair_up
from .._input.samples import take_real_samples
from .._pickling import FORMAT, by_public_name, require_known_format
from .results import center_of_lane, write_results


@dataclasses.dataclass(frozen=True)
class Loss:
    """The base of every loss. Losses are immutable, hashable, comparable and picklable.

    `y_true` and `y_pred` have equal shapes, or one is a scalar. `weights` has that shape too, with
    1 for any axis that it does not vary along, and is finite and at least 0. A sample that is
    masked or has weight 0 gives 0, whatever it holds. Results are in the unit of `y_true`.

    Examples
    --------
    >>> loss = gh.Huber(2.0)
    >>> loss([0.0, 0.0], [1.0, 5.0])
    4.25
    >>> loss.gradient([0.0, 0.0], [1.0, 5.0])
    array([1., 2.])
    """

    # Each instance has its own. This form of annotation keeps it from being a field.
    _native: ClassVar[NativeLoss]

    def _pair_up(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
        return pair_up(y_true, y_pred, weights)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_native", self._compile())

    def _compile(self) -> Any:
        """Checks the parameters and builds the Rust loss."""
        raise TypeError(f"{type(self).__name__} is a base class: use one of the losses")

    @classmethod
    def _built_in(cls) -> type[Loss]:
        """The class whose formula this one has: itself, unless a user has subclassed it."""
        return next(base for base in cls.__mro__ if base.__module__.partition(".")[0] == "genhuber")

    def _parameters(self) -> dict[str, Any]:
        fields = dataclasses.fields(self._built_in())
        return {field.name: getattr(self, field.name) for field in fields}

    def _real_parameters(self) -> list[float]:
        """Stores each parameter as a plain float, so that its repr reads back."""
        parameters = {name: as_real(value, name) for name, value in self._parameters().items()}
        vars(self).update(parameters)
        return list(parameters.values())

    # A pickle holds the public class name and the parameters by name, and what a subclass adds.
    def __reduce__(self) -> tuple[Any, ...]:
        return by_public_name(self)

    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        return copied

    def __getstate__(self) -> dict[str, Any]:
        parameters = {name: value for name, value in vars(self).items() if name != "_native"}
        return {"format": FORMAT, "parameters": parameters}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_known_format(state["format"], self)
        vars(self).update(state["parameters"])
        Loss.__post_init__(self)

    # scikit-learn's scorers expect a function, and ask for its name. Type checkers would take this
    # property for the name of the class too.
    if TYPE_CHECKING:
        __name__: ClassVar[str]
    else:
        __name__ = property(lambda self: type(self).__name__)

    @property
    def is_convex(self) -> bool:
        """Whether the loss is convex in `y_pred`, at these parameters."""
        return self._native.is_convex()

    def __call__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The weighted mean loss, Σwℓ / Σw. `sample_weight` is a second name for `weights`."""
        # XGBoost and LightGBM call an objective with their data in this place.
        if hasattr(type(y_pred), "get_label"):
            raise TypeError(f"a booster takes genhuber.boosting.Objective({self!r}), not the loss")
        operands, dtype = self._pair_up(y_true, y_pred, either_weights(weights, sample_weight))
        return self._native.mean(operands, dtype == np.float32)

    def value(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        out: Floats | None = None,
    ) -> Floats:
        """Each sample's loss, times its weight."""
        return self._terms(y_true, y_pred, weights, {"value": out})[0]

    def gradient(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        out: Floats | None = None,
    ) -> Floats:
        """Each sample's first derivative in `y_pred`, times its weight."""
        return self._terms(y_true, y_pred, weights, {"gradient": out})[0]

    def hessian(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        out: Floats | None = None,
    ) -> Floats:
        """Each sample's second derivative in `y_pred`, times its weight."""
        return self._terms(y_true, y_pred, weights, {"hessian": out})[0]

    def gradient_hessian(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        out: tuple[Floats, Floats] | None = None,
    ) -> tuple[Floats, Floats]:
        """The gradient and the Hessian from one pass. `out` is a pair of arrays."""
        if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
            raise TypeError("out must be a pair of arrays")
        outs = dict(zip(("gradient", "hessian"), out or (None, None), strict=True))
        gradient, hessian = self._terms(y_true, y_pred, weights, outs)
        return gradient, hessian

    def best_constant(self, y_true: ArrayLike, *, weights: ArrayLike | None = None) -> Any:
        """The constant prediction with the least loss."""
        return self._best_constant(y_true, weights)

    def _best_constant(self, y_true: ArrayLike, weights: ArrayLike | None) -> Any:
        raise NotImplementedError

    def _value_shape(self, y_pred: Array) -> tuple[int, ...]:
        return y_pred.shape

    def _terms(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        weights: ArrayLike | None,
        outs: dict[str, Floats | None],
        kernel: Callable[..., None] | None = None,
    ) -> list[Floats]:
        """Computes the terms that are keys of `outs`."""
        operands, dtype = self._pair_up(y_true, y_pred, weights)

        def write(targets: list[Floats]) -> None:
            (kernel or self._native.write)(operands, **dict(zip(outs, targets, strict=True)))

        shape = self._value_shape(operands[1]) if "value" in outs else operands[1].shape
        return write_results(write, list(outs.values()), shape, dtype, operands)


@dataclasses.dataclass(frozen=True)
class ResidualLoss(Loss):
    """The base of the losses ρ(r) of the residual r = y_pred − y_true. Always ρ(0) = 0.

    Examples
    --------
    >>> gh.Huber(2.0).weight([0.0, 1.0, 8.0])
    array([1.  , 1.  , 0.25])
    """

    def _compile(self) -> NativeLoss:
        return residual_loss(self._built_in().__name__, self._real_parameters())

    def _pair_up(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None) -> Paired:
        return pair_residuals(y_true, y_pred, weights)

    def best_constant(self, y_true: ArrayLike, *, weights: ArrayLike | None = None) -> Any:
        """The constant prediction with the least loss: the center of `y_true` at scale 1."""
        truth = take_real_samples(y_true, "y_true")
        require_same_order(("y_true", "weights"), y_true, weights)
        data = pack_data(truth, as_axes(None, truth.values.ndim), weights, np.ones(()))
        return center_of_lane(self, data, float_type(truth.values))

    @property
    def offset(self) -> float:
        """The constant that turns ρ into the form in the generalized Huber paper."""
        return self._native.offset()

    @property
    def efficiency(self) -> float:
        """The variance of the mean over that of this loss's center, on many Gaussian samples.

        The scale is their standard deviation.

        Examples
        --------
        >>> round(gh.Huber().efficiency, 3), round(gh.Absolute().efficiency, 3)
        (0.95, 0.637)
        """
        return self._native.efficiency()

    def rho(self, r: ArrayLike) -> Floats:
        """The loss, ρ(r)."""
        return self._at(r, "value")

    def psi(self, r: ArrayLike) -> Floats:
        """The pull of a residual, ψ(r) = ρ′(r)."""
        return self._at(r, "gradient")

    def psi_prime(self, r: ArrayLike) -> Floats:
        """The curvature, ρ″(r)."""
        return self._at(r, "hessian")

    def weight(self, r: ArrayLike) -> Floats:
        """The weight in reweighted least squares, ψ(r)/r, and its limit at 0."""
        return self._at(r, "value", self._native.write_weight)

    def _at(self, r: ArrayLike, term: str, kernel: Callable[..., None] | None = None) -> Floats:
        residuals, mask, _ = take_numbers(r, "r")
        weights = None if mask is None else without(mask, None)
        return self._terms(0.0, residuals, weights, {term: None}, kernel)[0]
