"""Dates and durations give results of their own type, to within one tick."""

import datetime as dt

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import genhuber as gh
from genhuber._input.foreign import unwrap

SECONDS = np.array([60.0, 120, np.nan, 180, 240, 6000, 90])
GROUPS = [0, 0, 0, 1, 1, 0, 1]
SPANS = np.array([None if np.isnan(n) else int(n) * 10**6 for n in SECONDS], "m8[us]")
START = np.datetime64("2026-05-01T00:00", "us")
ZONED = pd.Series(START + SPANS).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")

FORMS = {
    "NumPy": np.asarray,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder()),
    "masked": lambda x: np.ma.array(np.where(np.isnat(x), x[0], x), mask=np.isnat(x)),
    "scalars": list,
    "scalars and NaN": lambda x: [np.nan if np.isnat(item) else item for item in x],
    "Python": np.ndarray.tolist,
    "pandas": pd.Series,
    "pandas scalars": lambda x: list(pd.Series(x)),
    "pandas on Arrow": lambda x: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(x))),
    "polars": pl.Series,
    "Arrow": lambda x: pa.chunked_array([x]),
    "xarray": xr.DataArray,
}
CASES = {
    **{
        f"durations, {name}": (form(SPANS), np.timedelta64(0, "us")) for name, form in FORMS.items()
    },
    **{f"dates, {name}": (form(START + SPANS), START) for name, form in FORMS.items()},
    "zoned, pandas": (ZONED, START),
    "zoned, pandas scalars": (list(ZONED), START),
    "zoned, Python": (pa.array(ZONED).to_pylist(), START),
    "zoned, polars": (pl.from_pandas(ZONED), START),
    "zoned, Arrow": (pa.array(ZONED), START),
}


def assert_seconds(found, origin, seconds):
    """`found` has the type of `origin`, and lies so many `seconds` after it."""
    found = unwrap(found.to_datetime64() if isinstance(found, pd.Timestamp) else found, "").values[
        ()
    ]
    assert found.dtype == origin.dtype
    assert np.ndim(found) or np.isscalar(found)
    ticks = (found - origin) / np.timedelta64(1, "us")
    np.testing.assert_allclose(ticks, seconds * 1e6, rtol=0, atol=0.51)


@pytest.mark.parametrize(("x", "origin"), CASES.values(), ids=CASES)
@pytest.mark.parametrize(("scale", "in_seconds"), [("mad", "mad"), (dt.timedelta(minutes=1), 60)])
def test_every_form_of_time_gives_the_result_of_its_seconds(x, origin, scale, in_seconds):
    zero, omit = np.timedelta64(0, "us"), {"nan_policy": "omit"}
    found, expected = (
        gh.estimate(x, scale=scale, **omit),
        gh.estimate(SECONDS, scale=in_seconds, **omit),
    )
    assert_seconds(found.center, origin, expected.center)
    assert_seconds(found.scale, zero, expected.scale)
    assert_seconds(found.stderr, zero, expected.stderr)
    assert found.count == 6
    assert gh.center(x, scale=scale, **omit) == found.center
    assert_seconds(gh.mad(x, **omit), zero, gh.mad(SECONDS, **omit))
    expected = gh.group_center(SECONDS, GROUPS, scale=in_seconds, **omit)[1]
    assert_seconds(gh.group_center(x, GROUPS, scale=scale, **omit)[1], origin, expected)
    expected = gh.rolling_center(SECONDS, 3, scale=in_seconds)
    assert_seconds(gh.rolling_center(x, 3, scale=scale), origin, expected)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_each_column_of_a_frame_keeps_its_type(make):
    frame = make({"a": SPANS, "b": START + SPANS, "c": SECONDS})
    found = gh.center(frame, gh.Absolute())
    row = found.tolist() if make is pd.DataFrame else list(nw.from_native(found).row(0))
    assert row == [dt.timedelta(seconds=150), START.item() + dt.timedelta(seconds=150), 150]
    with pytest.raises(TypeError, match="x mixes"):
        gh.center(frame, axis=None)


def test_dates_in_mixed_units_do_not_wrap_around():
    last = np.datetime64("9999-12-31")
    assert gh.center([last, last, np.datetime64("2026-01-01T00:00:00")], gh.Absolute()) == last
    with pytest.raises(ValueError, match="no one of them holds all of its times"):
        gh.center([last, last, np.datetime64("2026-01-01", "ns")])


def test_not_a_time_is_nan():
    assert np.isnat(gh.center(SPANS))
    assert np.isnat(gh.estimate(SPANS[:1]).stderr)
    with pytest.raises(ValueError, match="x contains NaN"):
        gh.center(SPANS, nan_policy="raise")
    for nothing in (SPANS[:0], SPANS[2:3]):
        with pytest.warns(RuntimeWarning, match="no samples left"):
            assert np.isnat(gh.center(nothing, nan_policy="omit"))


@pytest.mark.parametrize("dtype", ["M8[Y]", "M8[M]", "M8[D]", "M8[10ms]", "m8[M]", "m8[as]"])
def test_the_tick_is_kept(dtype):
    x = np.array([10, 20, 30], dtype)
    assert_array_equal(gh.center(x), x[1], strict=True)
    assert_array_equal(gh.mad(x), np.array(15, (x - x).dtype), strict=True)


# Three clusters that are centuries apart, where a float resolves only hundreds of nanoseconds.
BASES = np.array([-(2**63) + 10, 1_790_000_000 * 10**9 + 1, 2**63 - 2000])
OFFSETS = np.random.default_rng(0).integers(1000, size=(3, 41))
FAR_APART = (BASES[:, None] + OFFSETS).astype("M8[ns]")


def assert_ticks(found, expected):
    np.testing.assert_allclose(found.astype(np.int64).T - BASES, expected.T, rtol=0, atol=0.51)


def test_lanes_and_groups_that_are_centuries_apart_keep_every_tick():
    expected = gh.estimate(OFFSETS, axis=1)
    assert_ticks(gh.center(FAR_APART, axis=1), expected.center)
    assert_ticks(gh.center(FAR_APART, axis=1, keepdims=True), expected.center[:, None])
    assert_ticks(gh.group_center(FAR_APART.T.ravel(), np.tile([3, 5, 8], 41))[1], expected.center)
    assert_array_equal(gh.mad(FAR_APART, axis=1).astype(np.int64), np.rint(expected.scale))


def test_outliers_at_both_ends_of_time_cost_no_tick():
    x = np.r_[FAR_APART[1], FAR_APART[0, :2], FAR_APART[2, :1]]
    expected = gh.center(np.r_[OFFSETS[1], -np.inf, -np.inf, np.inf])
    assert int(gh.center(x).astype(np.int64) - BASES[1]) == pytest.approx(expected, abs=0.51)


@pytest.mark.parametrize(("window", "centered"), [(5, False), (4, True), (5, True), (100, True)])
@pytest.mark.parametrize("scaled", [False, True])
def test_windows_that_are_centuries_apart_keep_every_tick(window, centered, scaled):
    mask, scales = OFFSETS % 7 == 0, np.arange(50, 91)
    options = {"centered": centered, "min_count": 3}
    found = gh.rolling_center(
        np.ma.array(FAR_APART, mask=mask).T,
        window,
        axis=0,
        **options,
        scale=scales[:, None].astype("m8[ns]") if scaled else "mad",
    ).T
    expected = gh.rolling_center(
        np.ma.array(OFFSETS, mask=mask), window, **options, scale=scales if scaled else "mad"
    )
    assert_ticks(
        np.where(np.isnat(found), FAR_APART, found), np.where(np.isnan(expected), OFFSETS, expected)
    )
    assert_array_equal(np.isnat(found), np.isnan(expected))


def test_the_median_of_scattered_dates_is_one_of_them():
    x = np.random.default_rng(1).integers(-(2**62), 2**62, 101).astype("M8[ns]")
    assert gh.center(x, gh.Absolute()) == np.sort(x)[50]
    windows = np.lib.stride_tricks.sliding_window_view(x, 5)
    assert_array_equal(gh.rolling_center(x, 5, gh.Absolute())[4:], np.sort(windows)[:, 2])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gh.center(SPANS, scale=60), TypeError, "scale must be a duration"),
        (lambda: gh.center(SPANS, scale=START), TypeError, "scale must be a duration"),
        (lambda: gh.center(SPANS, scale=-SPANS[0]), ValueError, "scale must be positive"),
        (lambda: gh.center(SPANS, scale=np.timedelta64(1, "M")), ValueError, "scale is in"),
        (lambda: gh.center(SECONDS, scale=SPANS[0]), TypeError, "scale must hold real numbers"),
        (lambda: gh.center(SECONDS, weights=SPANS), TypeError, "weights must hold real numbers"),
        (lambda: gh.center([dt.date.min, dt.timedelta(1)]), TypeError, "x mixes dates with dur"),
        (lambda: gh.center([ZONED[0], dt.datetime.min]), TypeError, "x mixes times that have a"),
        (lambda: gh.mad(FAR_APART[::2]), OverflowError, "the spread of x is more than"),
        (lambda: gh.spatial_center(FAR_APART), TypeError, "X must hold real numbers"),
        (lambda: gh.metrics.mae(SPANS, SPANS), TypeError, "y_true must hold real numbers"),
        (lambda: gh.Huber(np.timedelta64(3, "ns")), TypeError, "delta must be a real number"),
        (lambda: gh.rolling_center(SECONDS, np.timedelta64(3, "ns")), TypeError, "window is a"),
    ],
)
def test_times_in_the_wrong_place_are_refused_by_name(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call()
