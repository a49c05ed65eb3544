"""Robust losses and robust centers."""

from . import _genhuber
from ._config import get_num_threads, set_num_threads, show_config
from ._loss import Loss, ResidualLoss
from ._residual_losses import Absolute, Huber, LogCosh, LogExp, Squared

__version__: str = _genhuber.VERSION

__all__ = [
    "Absolute",
    "Huber",
    "LogCosh",
    "LogExp",
    "Loss",
    "ResidualLoss",
    "Squared",
    "get_num_threads",
    "set_num_threads",
    "show_config",
]

# Pickles record the module, so it has to be the public one, whatever file defines the name.
for _name in __all__:
    if isinstance(globals()[_name], type | type(show_config)):
        globals()[_name].__module__ = __name__
