"""Lets a loss be made inside a compiled function, whose tracer cannot follow a call into Rust."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

from .._losses.base import Loss
from .._losses.generalized import GeneralizedHuber
from .catalog import describe, rebuild

_plain_post_init = Loss.__post_init__


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _attributes(name: str, parameters: Any) -> Any:
    """Runs once while tracing, and checks the parameters as any other call does."""
    return tuple(vars(rebuild(name, parameters)).items())


def _fixed(value: Any) -> Any:
    """The tracer makes a number symbolic once it has seen it change."""
    if isinstance(value, (tuple, list)):
        return tuple(map(_fixed, value))
    return guard_scalar(value) if isinstance(value, (int, float)) else value


def _traceable_post_init(self: Loss) -> None:
    if not torch.compiler.is_dynamo_compiling() or isinstance(self, GeneralizedHuber):
        return _plain_post_init(self)
    for name, value in _attributes(*_fixed(describe(self))):
        object.__setattr__(self, name, value)


def let_losses_be_traced() -> None:
    # `torch.compiler.substitute_in_graph` does this for functions, and passes over methods.
    Loss.__post_init__ = _traceable_post_init  # type: ignore[method-assign]
