"""Robust losses and robust centers."""

from . import _genhuber
from ._algorithms import bisect_center, centralizing_pair
from ._center import Estimate, center, estimate, mad
from ._config import get_num_threads, set_num_threads, show_config
from ._groups import group_center
from ._loss import Loss, ResidualLoss
from ._residual_losses import Absolute, Huber, LogCosh, LogExp, Squared
from ._rolling import rolling_center

__version__: str = _genhuber.VERSION

__all__ = [
    "Absolute",
    "Estimate",
    "Huber",
    "LogCosh",
    "LogExp",
    "Loss",
    "ResidualLoss",
    "Squared",
    "bisect_center",
    "center",
    "centralizing_pair",
    "estimate",
    "get_num_threads",
    "group_center",
    "mad",
    "rolling_center",
    "set_num_threads",
    "show_config",
]

# Pickles record the module, so it has to be the public one, whatever file defines the name.
for _name in __all__:
    if isinstance(globals()[_name], type | type(show_config)):
        globals()[_name].__module__ = __name__
