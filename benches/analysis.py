"""The speed of the layers on the center: error bars, outliers, windows, scales and polars."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import scipy.ndimage
from harness import contaminated, duration, seconds_in_turn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import MinCovDet

import genhuber as gh
import genhuber.polars

LONG, SERIES, GROUPS = 10**7, 10**6, 10**4


def analysis(report):
    columns = ("Work", "Time", "Beside", "Its time", "Ratio", "At most")
    report.section("Error bars, outliers, windows and scales", *columns)
    rolling = windows, filters, time_windows, grouped_windows, boxes
    for part in lanes, groups, expressions, *rolling, scales, covariances:
        for work, ours, peer, theirs, limit in part():
            own, other = seconds_in_turn(ours, theirs)
            goal = report.verdict(work, f"{limit}×", own <= limit * other)
            report.row(work, duration(own), peer, duration(other), f"{own / other:.3g}×", goal)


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
    for window in 7, 1001:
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
    for window in 7, 1001:
        # A window also holds the sample that it ends at.
        span = np.timedelta64(window - 1, "s")
        of_time = functools.partial(gh.rolling_center, x, span, times=times)
        assert_allclose(of_time()[-1], gh.center(x[times > times[-1] - span]), atol=1e-9)
        of_rows = functools.partial(gh.rolling_center, x, window)
        yield f"Windows of time, 10⁶, {window:,} on average", of_time, "windows of rows", of_rows, 2


def grouped_windows():
    x, labels = contaminated(SERIES), np.random.default_rng(1).integers(100, size=SERIES)
    for window in 7, 101:
        grouped = functools.partial(gh.rolling_center, x, window, by=labels)
        assert_allclose(grouped()[-1], gh.center(x[labels == labels[-1]][-window:]), atol=1e-9)
        plain = functools.partial(gh.rolling_center, x, window)
        yield f"`by=` 100 mixed groups, 10⁶, window {window}", grouped, "no groups", plain, 1.5


def boxes():
    image = contaminated((2048, 2048)).astype(np.float32)
    median = functools.partial(scipy.ndimage.median_filter, image, 5)
    center = functools.partial(gh.rolling_center, image, (5, 5), centered=True)
    hampel = functools.partial(gh.hampel, image, (5, 5))
    assert_allclose(center()[7, 9], gh.center(image[5:10, 7:12]), atol=1e-5)
    values, outliers = hampel()
    assert_array_equal(values[2:-2, 2:-2], np.where(outliers, median(), image)[2:-2, 2:-2])
    for name, ours in ("rolling_center", center), ("hampel", hampel):
        yield f"`{name}`, 5 × 5 on 2,048² float32", ours, "SciPy's `median_filter`", median, 0.1


def scales():
    x = np.random.default_rng(0).normal(size=SERIES)
    for scale in gh.qn, gh.sn:
        assert_allclose(scale(x), 1, atol=0.005)
        ours, sort = functools.partial(scale, x), functools.partial(np.sort, x)
        yield f"`{scale.__name__}`, 10⁶", ours, "`np.sort`", sort, 8


def covariances():
    x = np.random.default_rng(0).normal(size=(SERIES, 10))
    x[::10] += 6
    tall, short = (functools.partial(gh.covariance, rows) for rows in (x, x[: SERIES // 10]))
    assert_allclose(short().covariance, np.eye(10), atol=0.05)
    peer = functools.partial(MinCovDet(random_state=0).fit, x[: SERIES // 10])
    yield "`covariance`, 100,000 × 10", short, "`MinCovDet`", peer, 0.05
    yield "`covariance`, 10⁶ × 10", tall, "a tenth of the rows", short, 13


def expressions():
    x, labels = labelled()
    by_label = pl.DataFrame({"x": x, "label": labels}).group_by("label")
    center = functools.partial(by_label.agg, genhuber.polars.center("x"))
    assert_allclose(center().sort("label")["x"], gh.group_center(x, labels)[1], atol=1e-9)
    median = functools.partial(by_label.agg, pl.col("x").median())
    yield "`genhuber.polars.center`, 10⁷ in 10⁴ groups", center, "polars' `median`", median, 1
