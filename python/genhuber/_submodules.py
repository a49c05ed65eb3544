"""Lets `gh.` complete the public submodules, and imports each at its first use."""

import importlib
import pathlib
import pkgutil
from types import ModuleType


def names() -> list[str]:
    found = pkgutil.iter_modules([str(pathlib.Path(__file__).parent)])
    return [module.name for module in found if not module.name.startswith("_")]


def load(name: str) -> ModuleType:
    if name.startswith("_") or name not in names():
        raise AttributeError(f"module 'genhuber' has no attribute {name!r}")
    try:
        return importlib.import_module(f"genhuber.{name}")
    except ImportError as error:
        # `help`, `hasattr` and completers look at every name, and expect only this error.
        raise AttributeError(f"genhuber.{name} cannot be imported: {error}") from error
