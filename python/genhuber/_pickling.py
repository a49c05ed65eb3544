"""What our pickles hold: a format number, and only public names."""

import importlib
import pickle
from typing import Any

FORMAT = 1


def require_known_format(found: int, owner: object) -> None:
    """Refuses to load `owner` from a pickle that a later release wrote."""
    if found > FORMAT:
        raise pickle.UnpicklingError(
            f"this {type(owner).__name__} was pickled in format {found}, but this release of "
            f"genhuber reads formats up to {FORMAT}: upgrade genhuber to load it"
        )


class _Lookup:
    """Stands in a pickle for what a call gives when that is loaded."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def by_public_name(value: Any, *arguments: Any) -> tuple[Any, ...]:
    """What `__reduce__` returns, so that the file that defines a class of `genhuber` may move.

    The `arguments` go to `__new__`. The class must have a `__copy__`, which could not use this.
    """
    kind: Any = type(value)
    if vars(importlib.import_module("genhuber")).get(name := kind.__name__) is kind:
        kind = _Lookup(getattr, _Lookup(importlib.import_module, "genhuber"), name)
    base = tuple if isinstance(value, tuple) else object
    return base.__new__, (kind, *arguments), value.__getstate__()
