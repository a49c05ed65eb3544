"""The table of a linear model's coefficients."""

import html
from typing import Any

from ..._input.arrays import Array

_HEADINGS = ["", "coef", "stderr", "p-value", "2.5%", "97.5%"]


class Summary(str):
    """Text that a prompt and a notebook show as it prints."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def tabulate(title: str, names: list[str], numbers: Array, footer: str) -> Summary:
    """A line for each name, with the first rows of `numbers`."""
    rows = [[name, *(f"{value:.5g}" for value in numbers[at])] for at, name in enumerate(names)]
    first, *others = (max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True))
    lines = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)])
        for name, *cells in [_HEADINGS, *rows]
    )
    return Summary("\n".join([title, *lines, footer]))
