"""Warnings about inputs that give NaN."""

import sys
import warnings


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the line that called this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("genhuber."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_shortfalls(empty: int, without_scale: int, what: str) -> None:
    if empty:
        warn(f"{empty} {what}(s) had no samples left, and gave NaN", RuntimeWarning)
    if without_scale:
        warn(
            f"{without_scale} {what}(s) have a scale of 0, since most of their samples are equal, "
            'so their standard error is NaN. For such data, try scale="adaptive".',
            RuntimeWarning,
        )
