"""Pictures of losses. This module needs the extra ``genhuber[plot]``."""

import numpy as np

from ._extras import needs_extra
from ._losses.base import ResidualLoss

with needs_extra("plot"):
    from matplotlib import pyplot
    from matplotlib.figure import Figure

__all__ = ["curves"]

# An odd count puts a point on 0.
_RESIDUALS = np.linspace(-6, 6, 1201)
_PANELS = {"rho": "Loss ρ(r)", "psi": "Pull ψ(r)", "weight": "Weight ψ(r)/r"}


def curves(*losses: ResidualLoss) -> Figure:
    """Draws ρ, ψ and the weight ψ(r)/r side by side, for residuals from −6 to 6.

    Parameters
    ----------
    *losses : ResidualLoss
        One or more. Each is a line in every panel.

    Returns
    -------
    matplotlib.figure.Figure
        A pyplot figure with three axes, to adjust, show or save.

    Examples
    --------
    >>> from genhuber.plot import curves
    >>> [axes.get_title() for axes in curves(gh.LogExp(), gh.Tukey()).axes]
    ['Loss ρ(r)', 'Pull ψ(r)', 'Weight ψ(r)/r']
    """
    if not losses:
        raise TypeError("losses must hold at least one loss")
    for loss in losses:
        if not isinstance(loss, ResidualLoss):
            raise TypeError(f"losses must be residual losses, such as LogExp(), not {loss!r}")
    # The curves come first, so that an error in one leaves no figure open.
    heights = {name: [getattr(loss, name)(_RESIDUALS) for loss in losses] for name in _PANELS}

    figure, panels = pyplot.subplots(1, len(_PANELS), figsize=(11, 3.9), layout="constrained")
    for axes, (name, title) in zip(panels, _PANELS.items(), strict=True):
        for loss, height in zip(losses, heights[name], strict=True):
            axes.plot(_RESIDUALS, height, label=_label(loss))
        axes.set(title=title, xlabel="residual r", xlim=_RESIDUALS[[0, -1]])
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)

    # A loss with a corner has an infinite weight at 0, which would flatten all other lines.
    weights = heights["weight"]
    if not np.isfinite(weights).all():
        peaks = [weight.max() for weight in weights if np.isfinite(weight).all()]
        panels[-1].set_ylim(0, 1.5 * max([1.0, *peaks]))
    figure.legend(
        handles=panels[0].lines, loc="outside lower center", ncols=_columns(losses), frameon=False
    )
    return figure


def _label(loss: ResidualLoss) -> str:
    """The loss's repr, unless that holds functions."""
    return type(loss).__name__ if any(map(callable, loss._parameters().values())) else repr(loss)


def _columns(losses: tuple[ResidualLoss, ...]) -> int:
    """As many legend entries as fit a row of about 140 characters."""
    widths = sorted((8 + len(_label(loss)) for loss in losses), reverse=True)
    return max(1, int((np.cumsum(widths) <= 140).sum()))
