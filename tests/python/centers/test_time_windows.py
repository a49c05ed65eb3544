"""Windows of time hold the samples that those of pandas do."""

import datetime as dt

import astropy.units as u
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh

HOUR = np.timedelta64(1, "h")
MEDIAN = gh.Absolute()


def readings(n, unit="s", zone=None):
    """At uneven times across a change of the clocks, with ties, long gaps and NaN."""
    rng = np.random.default_rng(0)
    steps = rng.choice([0, 1, 60, 600, 3600, 10**5], n, p=[0.2, 0.2, 0.3, 0.25, 0.049, 0.001])
    times = pd.DatetimeIndex(np.datetime64("2026-03-28") + np.cumsum(steps).astype("m8[s]"))
    times = times.as_unit(unit)
    x = np.where(rng.random(n) < 0.05, np.nan, rng.standard_t(2, n))
    return pd.Series(x, times.tz_localize("UTC").tz_convert(zone) if zone else times)


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize("window", ["1s", "1500ms", "2500ms", "3s", "2min", "2h", "30h", "9000h"])
@pytest.mark.parametrize(("unit", "zone"), [("ns", "Europe/Paris"), ("s", None)])
def test_each_window_is_that_of_pandas(unit, zone, window, centered):
    x = readings(9000, unit, zone)
    # In nanoseconds, pandas need not round a window.
    rolling = x.set_axis(x.index.as_unit("ns")).rolling(window, center=centered)
    found = gh.rolling_estimate(x, window, MEDIAN, centered=centered)
    assert_array_equal(found.count, rolling.count())
    assert_allclose(found.center, rolling.median(), rtol=1e-15)


@pytest.mark.parametrize("window", [1, 20])
def test_each_center_is_that_of_its_window(window):
    x = readings(1500)
    rolling = x.rolling(f"{window}h", min_periods=3)
    expected = rolling.apply(lambda part: gh.center(part, nan_policy="omit"), raw=True)
    found = gh.rolling_center(np.c_[x, -x], window * HOUR, axis=0, times=x.index, min_count=3)
    assert_allclose(found, np.c_[expected, -expected], atol=1e-11)


@pytest.mark.parametrize("centered", [False, True])
def test_every_form_of_time_gives_the_same_windows(centered):
    x = readings(300, "us", "Asia/Tokyo")
    spans = (x.index - x.index[0]).to_numpy()
    seconds = spans.astype("m8[s]").astype(int)
    expected = x.rolling("2h", center=centered).median()
    for times, window in [
        (pl.from_pandas(x.index), dt.timedelta(hours=2)),
        (list(x.index.to_pydatetime()), 2 * HOUR),
        (x.index, pd.Timedelta("2h")),
        (x.index, "1h60m"),
        (spans.astype(">m8[ms]"), np.timedelta64(120, "m")),
        (np.repeat(seconds, 2)[::2] + 2**62, 7200),
        (seconds.astype(np.uint32), 7200.0),
        (seconds / 8, 900),
        (seconds * u.s, 2 * u.h),
    ]:
        found = gh.rolling_center(x.to_numpy(), window, MEDIAN, times=times, centered=centered)
        assert_allclose(found, expected, rtol=1e-15)


def test_times_may_lie_further_apart_than_an_int64_holds():
    times = np.array([-(2**63) + 1, 0, 2**63 - 1])
    assert_array_equal(gh.rolling_center([1, 3, 9], 2**63, MEDIAN, times=times), [1, 2, 6])
    assert gh.rolling_center([], HOUR, times=np.array([], "M8[s]")).shape == (0,)


DAYS = np.array([0, 1, 2, 3], "M8[D]")


@pytest.mark.parametrize(
    ("window", "times", "error", "message"),
    [
        (HOUR, DAYS[[0, 2, 1, 0]], ValueError, "ascending order, but go back at position 2"),
        (1, [0, 2.0, 1, np.nan], ValueError, "go back at position 2"),
        (1, [0, np.nan, 2, 1], ValueError, "known and finite, but the one at position 1"),
        (1, [0, 1, 2, np.inf], ValueError, "at position 3 is not"),
        (HOUR, [None, *DAYS[1:]], ValueError, "at position 0 is not"),
        (HOUR, np.ma.array(DAYS, mask=[0, 0, 1, 0]), ValueError, "at position 2 is not"),
        (1, pl.Series([0, 1, None, 3]), ValueError, "at position 2 is not"),
        (HOUR, DAYS[:3], ValueError, r"times must have shape \(4,\), not \(3,\)"),
        (HOUR, None, TypeError, "window is a duration, so pass times="),
        (2, DAYS, TypeError, "window must be a duration"),
        ("1mo", DAYS, ValueError, "window must be a fixed duration"),
        ("5", DAYS, ValueError, "window must be a fixed duration"),
        (HOUR, range(4), TypeError, "window must be a number"),
        (-HOUR, DAYS, ValueError, "window must be positive"),
        (0, range(4), ValueError, "window must be positive"),
        (np.timedelta64(1, "M"), DAYS, ValueError, "window is in .* does not convert"),
        (1, list("abcd"), TypeError, "times must hold real numbers"),
    ],
)
def test_bad_times_and_windows_are_refused_by_name(window, times, error, message):
    for function in gh.rolling_center, gh.rolling_estimate, gh.hampel:
        with pytest.raises(error, match=message):
            function([1, 2, 3, 4], window, times=times)
