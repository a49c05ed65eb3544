"""What the shared code needs from PyTorch or JAX, beyond the functions that both name alike."""

from collections.abc import Sequence
from typing import Any, Protocol

from .._losses.base import Loss
from .formula import Formula, Namespace, Tensor


class Library(Protocol):
    xp: Namespace
    # What the library calls the first two operands of a loss.
    prediction_name: str
    truth_name: str

    def class_axis(self, ndim: int) -> int:
        """Where logits of that many dimensions have their classes."""

    def is_float(self, x: Tensor) -> bool: ...

    def cast(self, x: Tensor, dtype: Any) -> Tensor: ...

    def indices(self, count: int, like: Tensor) -> Tensor:
        """The integers below `count`, on the device of `like`."""

    def numbers(self, values: Sequence[float], like: Tensor) -> Tensor:
        """`values` in the type of `like`, and on its device."""

    def stop_gradient(self, x: Tensor) -> Tensor: ...

    def require_constant(self, x: Tensor, complaint: str) -> Tensor:
        """`x`, unless it is being differentiated, which raises `ValueError`."""

    def evaluate(
        self,
        formula: Formula[Loss],
        x: Tensor,
        constant: Tensor | None,
        is_weightless: Tensor | None,
    ) -> Tensor:
        """The formula's value, whose derivatives in `x` are the formula's own.

        The other operands broadcast to `x`.
        """
