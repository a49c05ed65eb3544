"""Turns labels and logits into margins, by operations that the libraries differentiate well.

No check can raise without waiting for the device, so a bad label gives NaN. That NaN is
never multiplied into a margin, so that it stays out of the gradient of a weightless sample.
"""

from .formula import Namespace, Tensor
from .library import Library

# How far from 1 a row of probabilities may sum. Rounding them to bfloat16 stays within it.
_SUM_TOLERANCE = 0.01


def as_probability(
    xp: Namespace, labels: Tensor, is_weightless: Tensor | None, is_soft: bool
) -> Tensor:
    """The probability of the positive class, from labels that are all 0/1 or all −1/+1."""
    is_minus_one = labels == -1
    has_signs = xp.any(is_minus_one if is_weightless is None else is_minus_one & ~is_weightless)
    is_plain = (labels >= 0) & (labels <= 1) if is_soft else (labels == 0) | (labels == 1)
    is_valid = (abs(labels) == 1) | (is_plain & ~has_signs)
    return xp.where(is_valid, xp.clip(labels, 0.0, None), xp.nan)


def binary_margin(xp: Namespace, scores: Tensor, probability: Tensor) -> Tensor:
    return xp.where(probability > 0, scores, -scores) + 0 * probability


class Softmax:
    """A softmax as two-class problems: a class's margin is its logit less the others' logsumexp.

    The largest term of each logsumexp is set apart and stays differentiable. That way 1 − p keeps
    its digits as p nears 1, in both derivatives too. Results keep the class axis.
    """

    def __init__(self, library: Library, logits: Tensor) -> None:
        self._library, self._xp = library, library.xp
        self._axis = library.class_axis(logits.ndim)
        self._halves = 0.5 * logits
        self._classes = self.per_class(library.indices(logits.shape[self._axis], logits))

    def per_class(self, values: Tensor) -> Tensor:
        """Lays one value for each class along the class axis."""
        return values.reshape([-1 if at == self._axis else 1 for at in range(self._halves.ndim)])

    def per_sample(self, values: Tensor) -> Tensor:
        """Adds the class axis to values in the shape of the samples."""
        return values[(*[slice(None)] * self._axis, None)]

    def total(self, values: Tensor) -> Tensor:
        return self._xp.sum(values, axis=self._axis, keepdims=True)

    def is_class(self, index: Tensor) -> Tensor:
        return self._classes == self._library.cast(index, self._classes.dtype)

    def pick(self, values: Tensor, is_chosen: Tensor) -> Tensor:
        return self.total(self._xp.where(is_chosen, values, 0.0))

    def is_index(self, labels: Tensor) -> Tensor:
        count = self._halves.shape[self._axis]
        return (labels >= 0) & (labels < count) & (labels == self._xp.floor(labels))

    def is_distribution(self, probabilities: Tensor) -> Tensor:
        return (probabilities >= 0) & (abs(self.total(probabilities) - 1) <= _SUM_TOLERANCE)

    def _split_top(self, halves: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Which class leads, its half logit, and each other class's odds against it."""
        xp = self._xp
        is_top = self.is_class(xp.argmax(halves, axis=self._axis, keepdims=True))
        top = self.pick(halves, is_top)
        # A NaN fails the comparison. It counts as the top, and so reaches the margin by addition.
        gaps = halves - top
        return is_top, top, xp.exp(2 * xp.where((gaps <= 0) & ~is_top, gaps, -xp.inf))

    def half_margin(self, is_chosen: Tensor) -> Tensor:
        """Of one class for each sample."""
        xp = self._xp
        _, rival, odds = self._split_top(xp.where(is_chosen, -xp.inf, self._halves))
        return self.pick(self._halves, is_chosen) - rival - 0.5 * xp.log1p(self.total(odds))

    def half_margins(self) -> Tensor:
        """Of every class."""
        is_top, top, odds = self._split_top(self._halves)
        trailing = self._halves - top - 0.5 * self._xp.log1p(self.total(odds) - odds)
        return self._xp.where(is_top, self.half_margin(is_top), trailing)
