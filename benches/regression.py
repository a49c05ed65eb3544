"""Times RobustRegressor against its peers on 200,000 × 20, and measures its extra memory.

Run it with `python benches/regression.py`. It fails if a target is missed.
"""

import sys
import timeit
import tracemalloc

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import HuberRegressor

from genhuber.sklearn import RobustRegressor

ROWS, COLUMNS = 200_000, 20
LEAST_SPEEDUP = {"HuberRegressor": 2, "statsmodels RLM": 20}
MOST_COPIES = 1


def make_problem():
    """Gaussian columns and noise, with a tenth of the targets far too high."""
    rng = np.random.default_rng(0)
    x, slopes = rng.normal(size=(ROWS, COLUMNS)), rng.normal(size=COLUMNS)
    y = x @ slopes + 3 + rng.normal(size=ROWS)
    y[: ROWS // 10] += rng.exponential(50, ROWS // 10)
    return x, y, slopes


def peak_bytes(fit):
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main():
    x, y, slopes = make_problem()
    with_constant = sm.add_constant(x)
    fits = {
        "RobustRegressor": lambda: RobustRegressor().fit(x, y).coef_,
        "HuberRegressor": lambda: HuberRegressor().fit(x, y).coef_,
        "statsmodels RLM": lambda: sm.RLM(y, with_constant).fit().params[1:],
    }
    seconds = {name: min(timeit.repeat(fit, number=1, repeat=3)) for name, fit in fits.items()}
    ratios = {name: seconds[name] / seconds["RobustRegressor"] for name in fits}
    copies = {name: peak_bytes(fit) / x.nbytes for name, fit in fits.items()}

    print("| Fit | Seconds | Times ours | Extra memory, in copies of X | Largest slope error |")
    print("| --- | --- | --- | --- | --- |")
    for name, fit in fits.items():
        error = np.abs(fit() - slopes).max()
        print(
            f"| {name} | {seconds[name]:.3f} | {ratios[name]:.1f} | {copies[name]:.2f} "
            f"| {error:.4f} |"
        )
    missed = [f"{least}× {name}" for name, least in LEAST_SPEEDUP.items() if ratios[name] < least]
    if copies["RobustRegressor"] > MOST_COPIES:
        missed.append("memory")
    if missed:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
