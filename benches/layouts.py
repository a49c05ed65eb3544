"""Every residual loss in four layouts, beside `np.median`."""

import functools

import matplotlib.pyplot as plt
import numpy as np
from checks import check
from harness import contaminated, duration, for_this_processor, seconds_in_turn

import genhuber as gh

LAYOUTS = {
    "10⁷": ((10**7,), 0),
    "10⁴ × 10³, axis 1": ((10**4, 10**3), 1),
    "25 × 2²⁰, axis 0": ((25, 2**20), 0),
    "5 × 2²², axis 0": ((5, 2**22), 0),
}
# The least speedup that we aim for, in each layout or in all.
TARGETS = {
    "LogExp()": (gh.LogExp(), (10, 5, 9, 5)),
    "LogCosh()": (gh.LogCosh(), 1),
    "Huber()": (gh.Huber(), 4),
    "SmoothL1()": (gh.SmoothL1(), 1),
    "PseudoHuber()": (gh.PseudoHuber(), 1),
    "AsymmetricLogExp()": (gh.AsymmetricLogExp(), 1),
    "Barron()": (gh.Barron(), 1),
    "Barron(0)": (gh.Barron(0), 1),
    "Tukey()": (gh.Tukey(), 2),
    "Cauchy()": (gh.Cauchy(), 1),
    "LogLinear()": (gh.LogLinear(), 1),
    "Piecewise()": (gh.Piecewise(), 0.5),
    "Squared()": (gh.Squared(), 1),
    "Absolute()": (gh.Absolute(), 1),
    "Quantile()": (gh.Quantile(), 1),
}


def checked_center(x, loss, axis):
    lanes = np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1)[:, :1000]
    check(np.ravel(gh.center(x, loss, axis=axis))[:1000], lanes, loss=loss)
    return functools.partial(gh.center, x, loss, axis=axis)


def layouts(report):
    times = []
    for shape, axis in LAYOUTS.values():
        x = contaminated(shape)
        calls = [checked_center(x, loss, axis) for loss, _ in TARGETS.values()]
        single = checked_center(x.astype(np.float32), gh.LogExp(), axis)
        times.append(seconds_in_turn(functools.partial(np.median, x, axis), *calls, single))
    median, *ours, single = np.transpose(times)

    def row(name, speedups, targets):
        cells = [
            report.verdict(f"{name}, {layout}", f"{speedup:.2f}×", speedup >= target)
            for layout, speedup, target in zip(LAYOUTS, speedups, targets, strict=True)
        ]
        report.row(name, *cells, ", ".join(f"{target:.2g}×" for target in dict.fromkeys(targets)))

    report.section("The speedup over `np.median`", "Loss", *LAYOUTS, "Target")
    report.row("`np.median`'s time", *map(duration, median), "")
    for (name, (_, targets)), own in zip(TARGETS.items(), ours, strict=True):
        row(f"`{name}`", median / own, for_this_processor(np.broadcast_to(targets, len(LAYOUTS))))
    row("float32, over our float64", ours[0] / single, [for_this_processor(1.3)] * len(LAYOUTS))
    if report.chart:
        draw(median / ours, report.chart)


def draw(speedups, path):
    figure, axes = plt.subplots(figsize=(8, 5), layout="constrained")
    for layout, column, marker in zip(LAYOUTS, speedups.T, "os^D", strict=True):
        axes.scatter(column, list(TARGETS), marker=marker, label=layout, zorder=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="np.median's time over center's (above 1, center is faster)")
    ticks = [0.5, 1, 2, 5, 10, 20]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.grid(axis="y", color="0.9")
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=len(LAYOUTS), frameon=False)
    figure.savefig(path, dpi=100)
