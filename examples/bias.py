"""How far outliers on one side move each center. Needs matplotlib and SciPy.

The good samples are evenly spaced quantiles of a standard Gaussian, so nothing here is random.
All outliers share one value: 10⁶, or whichever moves the center most.

    python examples/bias.py [picture.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

import genhuber as gh

SAMPLES = 1000
PERCENTS = np.arange(0, 50, 2)
DISTANCES = np.append(np.geomspace(1, 100, 100), 1e6)
LOSSES = {
    "LogExp(), the default": gh.LogExp(),
    "Huber()": gh.Huber(),
    "Absolute(), the median": gh.Absolute(),
    "Tukey()": gh.Tukey(),
}


def contaminated(percent):
    """A row of samples for each distance of the outliers."""
    good = SAMPLES - SAMPLES * percent // 100
    rows = np.repeat(DISTANCES[:, None], SAMPLES, axis=1)
    rows[:, :good] = ndtri((np.arange(good) + 0.5) / good)
    return rows


figure = Figure(figsize=(8, 3.2), layout="constrained")
far, worst = figure.subplots(1, 2, sharey=True)
shown = np.isin(PERCENTS, [10, 20, 40, 48])
print("Bias with", PERCENTS[shown], "% of outliers: far out, and at the worst distance")
for name, loss in LOSSES.items():
    bias = np.abs([gh.center(contaminated(percent), loss, axis=1) for percent in PERCENTS])
    print(f"{name:>22}", bias[shown, -1].round(2), bias[shown].max(axis=1).round(2))
    line = "-" if loss.is_convex else "--"
    far.plot(PERCENTS, bias[:, -1], line, label=name)
    worst.plot(PERCENTS, bias.max(axis=1), line)

far.set(title="Outliers far out", ylabel="bias, in standard deviations", ylim=(-0.1, 4))
worst.set(title="Outliers at the worst distance")
far.legend(frameon=False)
figure.supxlabel("samples that are outliers on one side, %", size="medium")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "bias.png", dpi=100)
