"""Every function over every labelled container: NumPy's values, and the container's own labels."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import genhuber as gh

VALUES = np.random.default_rng(0).standard_t(2, (12, 2)).round(1) * [1, 100]
VALUES[[3, 7], [0, 1]] = np.nan
INDEX = pd.Index([5, 3, 9, 1, 0, 2, 11, 4, 10, 6, 8, 7], name="row")
FRAME = pd.DataFrame(VALUES, INDEX, pd.Index(["u", "v"], name="column"))
LABELS, WEIGHTS = np.arange(12) % 2, np.arange(12) % 3 + 1
TABLES = {
    "pandas": FRAME,
    "pandas, nullable": FRAME.astype("Float64"),
    "pandas on Arrow": FRAME.astype("double[pyarrow]"),
    "pandas, mixed": FRAME.astype({"v": "Float64"}),
    "polars": pl.from_pandas(FRAME),
    "polars with NaN": pl.DataFrame(VALUES, ["u", "v"]),
    "Arrow": pa.Table.from_pandas(FRAME, preserve_index=False),
    "Arrow batch": pa.RecordBatch.from_pandas(FRAME, preserve_index=False),
}
CUBE = xr.DataArray(FRAME, name="flux")
CONTAINERS = TABLES | {f"column of {name}": table["u"] for name, table in TABLES.items()}
CONTAINERS |= {"xarray": CUBE, "xarray on Dask": CUBE.chunk(column=1), "xarray, 1-D": CUBE[:, 0]}

REDUCTIONS = {
    "center": lambda x, **options: [gh.center(x, weights=WEIGHTS, **options)],
    "estimate": lambda x, **options: [
        *(found := gh.estimate(x, **options)),
        found.df,
        found.pvalue,
    ],
    "interval": lambda x, **options: gh.estimate(x, **options).interval(),
    "scales": lambda x, **options: [each(x, **options) for each in (gh.mad, gh.qn, gh.sn)],
    "difference": lambda x, **options: gh.difference(x, x[:9], **options),
}
PER_SAMPLE = {
    "zscore": lambda x, **options: [gh.zscore(x, **options), gh.zscore(x, by=LABELS, **options)],
    "rolling_center": lambda x, **options: [gh.rolling_center(x, 3, min_count=2, **options)],
    "rolling_estimate": lambda x, **options: gh.rolling_estimate(x, 5, by=LABELS, **options),
    "hampel": lambda x, **options: gh.hampel(x, 5, threshold=1, **options),
}
every_container = pytest.mark.parametrize("x", CONTAINERS.values(), ids=CONTAINERS)


def values_of(x):
    return VALUES if np.ndim(x) == 2 else VALUES[:, 0]


def floats(found):
    if isinstance(found, pa.Table | pa.RecordBatch):
        return np.column_stack([floats(column) for column in found.columns])
    return np.array(found, float)


def labels(x):
    if isinstance(x, xr.DataArray):
        return x.name, x.dims, {name: each.values.tolist() for name, each in x.coords.items()}
    if isinstance(x, pd.Series | pd.DataFrame):
        return getattr(x, "name", None), [(axis.name, axis.tolist()) for axis in x.axes]
    return getattr(x, "name", None), getattr(x, "column_names", getattr(x, "columns", None))


def axis_for(x):
    return {"axis": 0} if isinstance(x, xr.DataArray) else {}


@every_container
@pytest.mark.parametrize("call", REDUCTIONS.values(), ids=REDUCTIONS)
def test_a_reduction_is_labelled_as_the_containers_own_median(call, x):
    expected = call(values_of(x), axis=0, nan_policy="omit")
    if isinstance(x, xr.DataArray):
        own = x.median("row")
    else:
        own = np.float64() if np.ndim(x) == 1 else x[:1] if "arrow" in str(type(x)) else x.median()
    for found, values in zip(call(x, **axis_for(x)), expected, strict=True):
        assert_allclose(floats(found).ravel(), values, rtol=1e-10)
        assert isinstance(found, np.number if isinstance(own, float) else type(own))
        assert labels(found) == labels(own)


@every_container
@pytest.mark.parametrize("call", PER_SAMPLE.values(), ids=PER_SAMPLE)
def test_a_result_for_each_sample_has_its_label(call, x):
    for found, values in zip(call(x, **axis_for(x)), call(values_of(x), axis=0), strict=True):
        assert_allclose(floats(found), values, rtol=1e-10)
        assert isinstance(found, pa.Array if isinstance(x, pa.Array) else type(x))
        assert labels(found) == labels(x)


@every_container
def test_groups_leave_nan_out(x):
    keys, expected = gh.group_estimate(values_of(x), LABELS, nan_policy="omit")
    found_keys, found = gh.group_estimate(x, LABELS)
    assert_allclose(found_keys, keys)
    assert_allclose(list(map(floats, found)), expected, rtol=1e-10)


@pytest.mark.parametrize("x", TABLES.values(), ids=TABLES)
def test_explicit_arguments_win(x):
    assert gh.center(x, axis=None) == pytest.approx(gh.center(VALUES, nan_policy="omit"))
    assert np.isnan(floats(gh.center(x, nan_policy="propagate"))).all()
    assert_allclose(floats(gh.center(x, gh.Absolute(), axis=1)), np.nanmedian(VALUES, axis=1))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_text_is_named(make):
    with pytest.raises(TypeError, match="column 'city'"):
        gh.zscore(make({"x": [1.0, 2.0], "city": ["1", "2"]}))


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_a_missing_score_is_null(make):
    scores = nw.from_native(gh.zscore(make({"x": [1.0, 2.0, np.nan, None]})))
    assert scores["x"].is_null().to_list() == [False, False, True, True]


def test_pandas_takes_the_functions_as_they_are():
    df = FRAME.set_axis(pd.date_range("2026", periods=12, freq="6h")).assign(key=LABELS)
    x, omit = VALUES[:, 0], {"nan_policy": "omit"}
    assert_allclose(df.groupby("key")["u"].agg(gh.center), gh.group_center(x, LABELS, **omit)[1])
    assert_allclose(df.groupby("key")["u"].transform(gh.zscore), gh.zscore(x, by=LABELS))
    assert_allclose(df.groupby("key").transform(gh.zscore), gh.zscore(VALUES, by=LABELS))
    assert_allclose(df.apply(gh.center)[:2], gh.center(VALUES, axis=0, **omit))
    assert_allclose(
        df.resample("1D").agg(gh.center)["u"], gh.center(x.reshape(3, 4), axis=1, **omit)
    )
    assert_allclose(df.assign(z=gh.zscore(df.sort_values("v")["u"]))["z"], gh.zscore(x))
