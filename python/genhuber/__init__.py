"""Robust losses and robust centers."""

from . import _genhuber, impurity, metrics
from ._algorithms import bisect_center, centralizing_pair
from ._center import Estimate, center, estimate, mad
from ._config import get_num_threads, set_num_threads, show_config
from ._generalized import GeneralizedHuber
from ._groups import group_center
from ._loss import Loss, ResidualLoss
from ._other_losses import (
    AbsolutePercentage,
    CrossEntropy,
    Exponential,
    Focal,
    Hinge,
    Logistic,
    SoftmaxFocal,
    SquaredLog,
)
from ._residual_losses import (
    Absolute,
    AsymmetricLogExp,
    Barron,
    Cauchy,
    Huber,
    LogCosh,
    LogExp,
    LogLinear,
    Piecewise,
    PseudoHuber,
    Quantile,
    SmoothL1,
    Squared,
    Tukey,
)
from ._rolling import rolling_center
from ._spatial import spatial_center, whitened_center

__version__: str = _genhuber.VERSION

__all__ = [
    "Absolute",
    "AbsolutePercentage",
    "AsymmetricLogExp",
    "Barron",
    "Cauchy",
    "CrossEntropy",
    "Estimate",
    "Exponential",
    "Focal",
    "GeneralizedHuber",
    "Hinge",
    "Huber",
    "LogCosh",
    "LogExp",
    "LogLinear",
    "Logistic",
    "Loss",
    "Piecewise",
    "PseudoHuber",
    "Quantile",
    "ResidualLoss",
    "SmoothL1",
    "SoftmaxFocal",
    "Squared",
    "SquaredLog",
    "Tukey",
    "bisect_center",
    "center",
    "centralizing_pair",
    "estimate",
    "get_num_threads",
    "group_center",
    "impurity",
    "mad",
    "metrics",
    "rolling_center",
    "set_num_threads",
    "show_config",
    "spatial_center",
    "whitened_center",
]

# Pickles record the module, so it has to be the public one, whatever file defines the name.
for _name in __all__:
    if isinstance(globals()[_name], type | type(show_config)):
        globals()[_name].__module__ = __name__
