"""Robust losses and robust centers."""

import typing as _typing

from . import _genhuber, _submodules, impurity, metrics
from ._centers.axes import center, estimate
from ._centers.difference import difference
from ._centers.groups import group_center, group_estimate
from ._centers.paper import bisect_center, centralizing_pair
from ._centers.results import Difference, Estimate, Filtered, Scatter
from ._centers.rolling import hampel, rolling_center, rolling_estimate
from ._centers.scales import mad, qn, sn
from ._centers.scatter import covariance
from ._centers.scores import zscore
from ._centers.spatial import spatial_center, whitened_center
from ._config import get_num_threads, set_num_threads, show_config
from ._losses.base import Loss, ResidualLoss
from ._losses.generalized import GeneralizedHuber
from ._losses.multiclass import CrossEntropy, GeneralizedCrossEntropy, SoftmaxFocal
from ._losses.pointwise import AbsolutePercentage, Exponential, Focal, Hinge, Logistic, SquaredLog
from ._losses.residual import (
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

__version__: str = _genhuber.VERSION

__all__ = [
    "Absolute",
    "AbsolutePercentage",
    "AsymmetricLogExp",
    "Barron",
    "Cauchy",
    "CrossEntropy",
    "Difference",
    "Estimate",
    "Exponential",
    "Filtered",
    "Focal",
    "GeneralizedCrossEntropy",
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
    "Scatter",
    "SmoothL1",
    "SoftmaxFocal",
    "Squared",
    "SquaredLog",
    "Tukey",
    "bisect_center",
    "center",
    "centralizing_pair",
    "covariance",
    "difference",
    "estimate",
    "get_num_threads",
    "group_center",
    "group_estimate",
    "hampel",
    "impurity",
    "mad",
    "metrics",
    "qn",
    "rolling_center",
    "rolling_estimate",
    "set_num_threads",
    "show_config",
    "sn",
    "spatial_center",
    "whitened_center",
    "zscore",
]

# A type checker that saw `__getattr__` would accept any misspelled name.
if not _typing.TYPE_CHECKING:
    __getattr__ = _submodules.load

    def __dir__() -> list[str]:
        return sorted({*globals(), *_submodules.names()})


# A pickle of a function records its module, which has to be the public one.
for _name in __all__:
    if isinstance(globals()[_name], type(show_config)):
        globals()[_name].__module__ = __name__
