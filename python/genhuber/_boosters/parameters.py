"""The parameters that only the built-in objectives read. Each is honored here, or refused."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .objectives import Balance

_IS_UNBALANCE = ("is_unbalance", "unbalance", "unbalanced_sets")


class _Unread(NamedTuple):
    """Parameters that do nothing, unless one of the `metrics` is asked for."""

    names: tuple[str, ...]
    advice: str
    metrics: tuple[str, ...] = ()
    # The value that asks for no effect, if there is one.
    neutral: float | None = None


_IN_THE_LOSS = "A loss has its own parameters, such as Huber(delta=2)."
_NO_RANKING = "No loss here ranks."
_NDCG = ("ndcg", "lambdarank", "rank_xendcg", "xendcg", "xe_ndcg", "xe_ndcg_mart", "xendcg_mart")

LIGHTGBM = [
    _Unread(("alpha",), _IN_THE_LOSS, ("huber", "quantile")),
    _Unread(("fair_c",), _IN_THE_LOSS, ("fair",)),
    _Unread(("tweedie_variance_power",), _IN_THE_LOSS, ("tweedie",)),
    _Unread(("poisson_max_delta_step",), "Use max_delta_step."),
    _Unread(("sigmoid",), "The scores are plain logits.", neutral=1),
    _Unread(("reg_sqrt",), "Train on the square roots of the labels.", neutral=0),
    _Unread(
        tuple(
            f"{side}_{name}"
            for side in ("pos", "neg")
            for name in ("bagging_fraction", "bagging", "sub_row", "subsample")
        ),
        "Use bagging_fraction and scale_pos_weight.",
        neutral=1,
    ),
    _Unread(("label_gain",), _NO_RANKING, _NDCG),
    _Unread(("objective_seed", "lambdarank_truncation_level", "lambdarank_norm"), _NO_RANKING),
    _Unread(("lambdarank_position_bias_regularization",), _NO_RANKING, neutral=0),
]
XGBOOST = [
    _Unread(("huber_slope",), _IN_THE_LOSS, ("mphe",)),
    _Unread(("quantile_alpha",), _IN_THE_LOSS, ("quantile",)),
    _Unread(("expectile_alpha",), _IN_THE_LOSS, ("expectile",)),
    _Unread(("tweedie_variance_power",), _IN_THE_LOSS),
    _Unread(
        ("aft_loss_distribution", "aft_loss_distribution_scale"), _IN_THE_LOSS, ("aft-nloglik",)
    ),
    _Unread(("ndcg_exp_gain",), _NO_RANKING, ("ndcg",)),
    _Unread(
        tuple(
            f"lambdarank_{name}"
            for name in (
                "pair_method",
                "num_pair_per_sample",
                "normalization",
                "score_normalization",
                "unbiased",
                "bias_norm",
            )
        ),
        _NO_RANKING,
    ),
]
READ_BY_XGBOOST_METRICS = {name for entry in XGBOOST if entry.metrics for name in entry.names}


def refuse_unread(table: list[_Unread], params: Mapping[str, Any], metrics: Iterable[Any]) -> None:
    """Neither library says a word about a parameter of an objective that is not in use."""
    asked = {name.split("@")[0].rstrip("-") for name in metrics if isinstance(name, str)}
    for names, advice, readers, neutral in table:
        for name in () if asked.intersection(readers) else names:
            if params.get(name) is not None and (
                neutral is None or _number(params, name) != neutral
            ):
                raise ValueError(f"{name} is for the library's own objectives. {advice}")


def take_balance(params: dict[str, Any]) -> Balance:
    """Removes the parameters that weight two classes, and returns what they ask for."""
    weight = _number(params, "scale_pos_weight", 1.0)
    is_unbalanced = any(is_on(params, name) for name in _IS_UNBALANCE)
    for name in ("scale_pos_weight", *_IS_UNBALANCE):
        params.pop(name, None)
    if not 0 < weight < math.inf:
        raise ValueError(f"scale_pos_weight must be positive and finite, not {weight}")
    if is_unbalanced and weight != 1:
        raise ValueError("is_unbalance and scale_pos_weight both weight the classes: give only one")
    return "equal" if is_unbalanced else weight


def is_on(params: Mapping[str, Any], name: str, default: bool = False) -> bool:
    return bool(_number(params, name, default))


def _number(params: Mapping[str, Any], name: str, default: float = 0.0) -> float:
    """Both libraries take any value as text, and None as no value."""
    words = {"none": default, "true": 1.0, "+": 1.0, "false": 0.0, "-": 0.0}
    text = str(params.get(name)).lower()
    try:
        return words[text] if text in words else float(text)
    except ValueError:
        raise ValueError(f"{name} must be a number or a flag, not {params[name]!r}") from None
