"""Times the linear models, and counts how often their intervals cover the truth.

Run it with `python benches/regression.py`, followed by any of `tall`, `shapes`, `many_columns` and
`coverage` to print only those. It fails if a target is missed.
"""

import time
import tracemalloc
import warnings

import numpy as np
import scipy.sparse
import statsmodels.api as sm
from harness import duration
from selection import run_tables
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor

from genhuber.sklearn import MMRegressor, RobustRegressor

ROWS, COLUMNS = 200_000, 20
LEAST_SPEEDUP = {"HuberRegressor": 2, "statsmodels RLM": 20}
MOST_COPIES = 1
# Of MMRegressor on tall X and of RobustRegressor on wide X, against HuberRegressor.
MOST_SLOWDOWN = 3
# Of MMRegressor against RobustRegressor, on 5,000 × 300.
MOST_MM_SLOWDOWN = 10
TRIALS = 1000


def with_targets(x, rng):
    """Gaussian slopes and noise, with a tenth of the targets far too high."""
    rows, slopes = x.shape[0], rng.normal(size=x.shape[1])
    y = x @ slopes + 3 + rng.normal(size=rows)
    y[: rows // 10] += rng.exponential(50, rows // 10)
    return x, y, slopes


def gaussian(rows, columns):
    rng = np.random.default_rng(0)
    return with_targets(rng.normal(size=(rows, columns)), rng)


def one_hot(rows, columns):
    """Two factors, of which one has 20 levels."""
    rng = np.random.default_rng(0)
    factors = [
        scipy.sparse.eye_array(levels, format="csr")[rng.integers(levels, size=rows)]
        for levels in (columns - 20, 20)
    ]
    return with_targets(scipy.sparse.hstack(factors, format="csr"), rng)


def best_time(fit, *data):
    """The best of 3 runs, or of those that start within 3 seconds."""
    times = []
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        fit(*data)
        times.append(time.perf_counter() - start)
    return min(times)


def with_peak_bytes(fit):
    tracemalloc.start()
    result = fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


def tall(report):
    x, y, slopes = gaussian(ROWS, COLUMNS)
    with_constant = sm.add_constant(x)
    fits = {
        "RobustRegressor": lambda: RobustRegressor().fit(x, y).coef_,
        "MMRegressor": lambda: MMRegressor().fit(x, y).coef_,
        "HuberRegressor": lambda: HuberRegressor().fit(x, y).coef_,
        "statsmodels RLM": lambda: sm.RLM(y, with_constant).fit().params[1:],
    }
    seconds = {name: best_time(fit) for name, fit in fits.items()}
    columns = "Seconds", "Times the first", "Extra memory, in copies of X", "Largest slope error"
    report.section(f"{ROWS:,} × {COLUMNS}", "Fit", *columns)
    for name, fit in fits.items():
        (found, peak), ratio = with_peak_bytes(fit), seconds[name] / seconds["RobustRegressor"]
        error, copies = np.abs(found - slopes).max(), peak / x.nbytes
        report.row(name, f"{seconds[name]:.3f}", f"{ratio:.1f}", f"{copies:.2f}", f"{error:.4f}")
        report.verdict(f"the speedup over {name}", "", ratio >= LEAST_SPEEDUP.get(name, 0))
        report.verdict("memory", "", name != "RobustRegressor" or copies <= MOST_COPIES)
    slowdown = seconds["MMRegressor"] / seconds["HuberRegressor"]
    report.verdict("the time of MMRegressor", "", slowdown <= MOST_SLOWDOWN)


def shapes(report):
    report.section("Wide and sparse X", "X", "RobustRegressor", "HuberRegressor", "Ratio")
    cases = [(gaussian, 50, columns) for columns in (300, 1000, 3000)]
    for make, rows, columns in [*cases, *((one_hot, 100_000, k) for k in (100, 1000, 20_000))]:
        x, y, _ = make(rows, columns)
        ours = best_time(RobustRegressor(alpha=1).fit, x, y)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            theirs = best_time(HuberRegressor(alpha=1).fit, x, y)
        name = f"{rows:,} × {columns:,}" + (", one-hot" if make is one_hot else "")
        report.row(name, duration(ours), duration(theirs), f"{ours / theirs:.2f}")
        report.verdict(name, "", make is one_hot or ours <= MOST_SLOWDOWN * theirs)


def many_columns(report):
    columns = "RobustRegressor", "MMRegressor", "Ratio", "MMRegressor's largest slope error"
    report.section("A share of the rows in a cluster far out in X and y", "X", *columns)
    for rows, width, share in ((1000, 30, 0.2), (2000, 100, 0.1), (5000, 300, 0.1)):
        rng, count = np.random.default_rng(0), round(share * rows)
        x, slopes = rng.normal(size=(rows, width)), rng.normal(size=width)
        y = x @ slopes + rng.normal(size=rows)
        x[:count, 0] += 10
        y[:count] -= 60
        model, name = MMRegressor(), f"{rows:,} × {width}, {share:.0%}"
        plain, ours = (best_time(each.fit, x, y) for each in (RobustRegressor(), model))
        error, holds = (
            np.abs(model.coef_ - slopes).max(),
            width < 300 or ours <= MOST_MM_SLOWDOWN * plain,
        )
        ratio = report.verdict(f"the time on {name}", f"{ours / plain:.1f}", holds)
        report.row(
            name,
            duration(plain),
            duration(ours),
            ratio,
            report.verdict(name, f"{error:.3f}", error < 0.2),
        )


def trial(rng, rows, columns, law="normal", size=np.ones_like, weight=None):
    """X, y and weights, where every true coefficient is 1."""
    x = getattr(rng, law)(size=(rows, columns))
    y = 1 + x.sum(axis=1) + size(x[:, 0]) * rng.normal(size=rows)
    return x, y, weight and weight * rng.uniform(0.5, 1.5, rows)


def coverage(report):
    # The arguments of a trial, and the least coverage that we aim for.
    cases = {
        "300 rows, constant noise": ((300, 1), 0.92),
        "300 rows, noise as \\|x\\|": ((300, 1, "normal", np.abs), 0.92),
        "300 rows, noise as x in (0, 1)": ((300, 1, "uniform", np.abs), 0.92),
        "300 rows, weights near 1,000": ((300, 1, "normal", np.ones_like, 1000), 0.92),
        "300 rows, noise as a lognormal x": ((300, 1, "lognormal", np.abs), 0),
        "20 rows, 9 columns": ((20, 9), 0.9),
        "5 rows, 1 column": ((5, 1), 0.9),
    }
    report.section(
        "Coverage of the slopes' default 95% intervals", "Data", "RobustRegressor", "MMRegressor"
    )
    for name, (arguments, least) in cases.items():
        rng, hits = np.random.default_rng(0), []
        # One column needs few subsets.
        models = RobustRegressor(), MMRegressor(n_subsamples=500 if arguments[1] > 1 else 20)
        for _ in range(TRIALS):
            data = trial(rng, *arguments)
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                limits = np.array([model.fit(*data).conf_int()[:-1] for model in models])
            # An interval of NaN counts as a miss.
            hits.append((limits[..., 0] < 1) & (limits[..., 1] > 1))
        shares = np.mean(hits, axis=(0, 2))
        report.row(name, *(report.verdict(name, f"{each:.1%}", each >= least) for each in shares))


if __name__ == "__main__":
    run_tables(tall, shapes, many_columns, coverage)
