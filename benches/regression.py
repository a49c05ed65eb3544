"""Prints the tables on linear regression that are in docs/learning.md.

Run it with `python benches/regression.py`, followed by any of `tall`, `shapes` and `coverage` to
print only those. It fails if a target is missed.
"""

import sys
import time
import tracemalloc
import warnings

import numpy as np
import scipy.sparse
import scipy.stats
import statsmodels.api as sm
from harness import Report, duration
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor

from genhuber.sklearn import MMRegressor, RobustRegressor

ROWS, COLUMNS = 200_000, 20
LEAST_SPEEDUP = {"HuberRegressor": 2, "statsmodels RLM": 20}
MOST_COPIES = 1
# Of MMRegressor on tall X and of RobustRegressor on wide X, against HuberRegressor.
MOST_SLOWDOWN = 3
TRIALS, TRIAL_ROWS, COVERAGE = 1000, 300, (0.92, 0.98)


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


def coverage(report):
    models = {
        '`RobustRegressor`, `"huber"`': RobustRegressor(),
        '`RobustRegressor`, `"sandwich"`': RobustRegressor(cov_type="sandwich"),
        '`MMRegressor`, `"sandwich"`': MMRegressor(n_subsamples=20),
    }
    cases = {
        "Constant": ("normal", np.ones_like),
        "\\|x\\|": ("normal", np.abs),
        "x, which is lognormal": ("lognormal", np.abs),
    }
    report.section("Coverage of the slope's 95% interval", "Size of the noise", *models)
    for name, (law, size) in cases.items():
        rng, hits = np.random.default_rng(0), []
        for _ in range(TRIALS):
            x = getattr(rng, law)(size=TRIAL_ROWS)
            y = 1 + 2 * x + size(x) * rng.normal(size=TRIAL_ROWS)
            fits = [model.fit(x[:, None], y) for model in models.values()]
            hits.append([abs(fit.coef_[0] - 2) / fit.coef_stderr_[0] for fit in fits])
        shares = np.mean(np.less(hits, scipy.stats.norm.ppf(0.975)), axis=0)
        report.row(name, *(f"{share:.1%}" for share in shares))
        holds = all(COVERAGE[0] <= share <= COVERAGE[1] for share in shares[1:])
        report.verdict(f"coverage at {name}", "", law != "normal" or holds)


def main():
    report, tables = Report(), {table.__name__: table for table in (tall, shapes, coverage)}
    for name in sys.argv[1:] or tables:
        tables[name](report)
    if report.missed:
        sys.exit(f"Missed: {', '.join(report.missed)}")


if __name__ == "__main__":
    main()
