"""What a loss's formula is, in a library's own operations."""

import abc
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from .._losses.base import Loss

# A `torch.Tensor` or a `jax.Array`.
Tensor: TypeAlias = Any
# `torch` or `jax.numpy`, for the functions that have one name and one meaning in both.
Namespace: TypeAlias = Any

L = TypeVar("L", bound=Loss, covariant=True)

# Below this, log(1 + x) and x are the same float.
NEGLIGIBLE = 1e-18


def with_rank(x: Tensor, ndim: int) -> Tensor:
    """Adds the leading axes that broadcasting would, which JAX can be set to refuse."""
    return x[(None,) * (ndim - x.ndim)]


@dataclass(frozen=True)
class Formula(abc.ABC, Generic[L]):
    """A function of one argument and its first two derivatives, for each element.

    The libraries never differentiate these methods, so a branch that `where` discards may overflow.
    Some formulas take a second operand, which is held constant.
    """

    xp: Namespace
    loss: L

    @abc.abstractmethod
    def value(self, x: Tensor, constant: Tensor, /) -> Tensor: ...

    @abc.abstractmethod
    def slope(self, x: Tensor, constant: Tensor, /) -> Tensor: ...

    @abc.abstractmethod
    def curvature(self, x: Tensor, constant: Tensor, /) -> Tensor: ...

    def derivative(
        self, order: int, x: Tensor, constant: Tensor | None, is_weightless: Tensor | None
    ) -> Tensor:
        """The derivative of that order, where order 0 is the value.

        A weightless sample keeps a finite result, which is the derivative in its weight. Any other
        becomes 0, so that the product with the weight is 0.
        """
        xp = self.xp
        if order > 2:
            raise NotImplementedError(f"{self.loss!r} has two derivatives, and no third")
        term = (self.value, self.slope, self.curvature)[order](x, constant)
        if order == 2:
            term = xp.where(xp.isnan(x), x, term)
        if is_weightless is None:
            return term
        return xp.where(is_weightless & ~xp.isfinite(term), 0.0, term)

    def choose(self, condition: Tensor, yes: float, no: float, like: Tensor) -> Tensor:
        """One of two numbers in the type of `like`. A plain `where` would round them to float32."""
        return self.xp.where(condition, self.xp.full_like(like, yes), no)

    def sign(self, x: Tensor) -> Tensor:
        """PyTorch's own turns NaN into 0."""
        return self.xp.where(x > 0, 1.0, self.xp.where(x < 0, -1.0, x))

    def log1p_of_power(self, power: Tensor, size: Tensor, log_scale: Any, degree: int) -> Tensor:
        """log(1 + `power`), where `power` is (`size`/scale)^`degree` and may have overflowed."""
        xp = self.xp
        return xp.where(xp.isinf(power), (xp.log(size) - log_scale) * degree, xp.log1p(power))

    def weighted(self, weight: Tensor, loss: Tensor) -> Tensor:
        """The product, except that an infinite loss of no weight is 0."""
        return weight * self.xp.where((weight == 0) & self.xp.isinf(loss), 0.0, loss)
