"""The speed of error bars, outlier flags, windows of time and polars, and intervals' coverage."""

import functools

import numpy as np
import pandas as pd
import polars as pl
from harness import contaminated, duration, seconds_in_turn
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh
import genhuber.polars

LONG, SERIES, GROUPS = 10**7, 10**6, 10**4


def analysis(report):
    columns = ("Work", "Time", "Beside", "Its time", "Ratio", "At most")
    report.section("Error bars, outliers and windows of time", *columns)
    for part in lanes, groups, windows, filters, time_windows, scales, expressions:
        for work, ours, peer, theirs, limit in part():
            own, other = seconds_in_turn(ours, theirs)
            goal = report.verdict(work, f"{limit}×", own <= limit * other)
            report.row(work, duration(own), peer, duration(other), f"{own / other:.2f}×", goal)


def lanes():
    for name, x, axis in [
        ("10⁷ samples", contaminated(LONG), None),
        ("25 × 2¹⁶", contaminated((25, 2**16)), 0),
    ]:
        center, estimate, zscore = (
            functools.partial(each, x, axis=axis) for each in (gh.center, gh.estimate, gh.zscore)
        )
        found = estimate()
        assert_array_equal(found.center, center())
        assert_allclose(zscore(), (x - found.center) / found.scale, atol=1e-9)
        yield f"`estimate`, {name}", estimate, "`center`", center, 2
        yield f"`zscore`, {name}", zscore, "`center`", center, 2


def labelled():
    return contaminated(LONG), np.random.default_rng(1).integers(GROUPS, size=LONG)


def groups():
    x, labels = labelled()
    center = functools.partial(gh.group_center, x, labels)
    estimate = functools.partial(gh.group_estimate, x, labels)
    zscore = functools.partial(gh.zscore, x, by=labels)
    assert_allclose(estimate()[1].stderr[7], gh.estimate(x[labels == 7]).stderr)
    assert_allclose(zscore()[labels == 7], gh.zscore(x[labels == 7]), atol=1e-9)
    yield "`group_estimate`, 10⁷ in 10⁴ groups", estimate, "`group_center`", center, 2
    yield "`zscore(by=)`, the same", zscore, "`group_center`", center, 2


def windows():
    x = contaminated(SERIES)
    for window in 7, 101, 1001, 10_001:
        center = functools.partial(gh.rolling_center, x, window)
        estimate = functools.partial(gh.rolling_estimate, x, window)
        assert_allclose(estimate().stderr[-1], gh.estimate(x[-window:]).stderr, rtol=1e-4)
        yield f"`rolling_estimate`, 10⁶, window {window:,}", estimate, "`rolling_center`", center, 2


def filters():
    x = contaminated(SERIES)
    for window in 7, 1001:
        hampel = functools.partial(gh.hampel, x, window)
        median = pd.Series(x).rolling(window, center=True, min_periods=1).median
        values, outliers = hampel()
        assert_allclose(values, np.where(outliers, median(), x))
        yield f"`hampel`, 10⁶, window {window:,}", hampel, "pandas' rolling median", median, 1


def time_windows():
    """Samples that arrive at random, one a second on average."""
    x, gaps = contaminated(SERIES), np.random.default_rng(1).exponential(1e9, SERIES)
    times = np.cumsum(gaps).astype("M8[ns]")
    for window in 7, 101, 1001:
        # A window also holds the sample that it ends at.
        span = np.timedelta64(window - 1, "s")
        of_time = functools.partial(gh.rolling_center, x, span, times=times)
        assert_allclose(of_time()[-1], gh.center(x[times > times[-1] - span]), atol=1e-9)
        of_rows = functools.partial(gh.rolling_center, x, window)
        yield f"Windows of time, 10⁶, {window:,} on average", of_time, "windows of rows", of_rows, 2


def scales():
    x = np.random.default_rng(0).normal(size=SERIES)
    assert_allclose(gh.qn(x), 1, atol=0.005)
    yield "`qn`, 10⁶", functools.partial(gh.qn, x), "`np.sort`", functools.partial(np.sort, x), 20


def expressions():
    x, labels = labelled()
    by_label = pl.DataFrame({"x": x, "label": labels}).group_by("label")
    center = functools.partial(by_label.agg, genhuber.polars.center("x"))
    assert_allclose(center().sort("label")["x"], gh.group_center(x, labels)[1], atol=1e-9)
    median = functools.partial(by_label.agg, pl.col("x").median())
    yield "`genhuber.polars.center`, 10⁷ in 10⁴ groups", center, "polars' `median`", median, 2


def coverage(report):
    """How often a 95% interval holds the center of the population."""
    rng, sizes = np.random.default_rng(0), (5, 10, 30, 100, 1000)
    draws = {
        "Gaussian": rng.standard_normal,
        "Student's t on 2": lambda shape: rng.standard_t(2, shape),
        "Exponential": rng.standard_exponential,
        "Lognormal": lambda shape: rng.lognormal(size=shape),
        "Lognormal, rounded to 0.1": lambda shape: rng.lognormal(size=shape).round(1),
        "Lognormal, rounded to 0.5": lambda shape: (2 * rng.lognormal(size=shape)).round() / 2,
    }
    losses = gh.LogExp(), gh.Huber(), gh.Tukey()
    report.section("Coverage of 95% intervals", "Data", *(f"n = {n:,}" for n in sizes))
    for name, draw in draws.items():
        population, cells = draw(4 * SERIES), []
        truths = [gh.center(population, loss) for loss in losses]
        for x in (draw((20_000, n)) for n in sizes):
            intervals = [gh.estimate(x, loss, axis=1).interval() for loss in losses]
            hits = [
                (low <= at) & (at <= high)
                for at, (low, high) in zip(truths, intervals, strict=True)
            ]
            cells.append(", ".join(f"{100 * each.mean():.1f}" for each in hits))
        report.row(name, *cells)
