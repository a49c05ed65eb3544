"""The polars expressions give what the array functions give, wherever a median can stand."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import genhuber as gh
import genhuber.polars as ghp


@pytest.fixture(scope="module")
def df():
    rng, n = np.random.default_rng(0), 3000
    columns = {"key": rng.zipf(1.5, n) % 40, "x": rng.standard_t(2, n), "w": rng.integers(0, 4, n)}
    frame = pl.DataFrame(columns).with_row_index("row").cast({"row": pl.Int64})
    return frame.with_columns(pl.when((pl.col("row") % 7 > 0) & (pl.col("key") != 5)).then("x"))


CONTEXTS = {
    "select": lambda df, of: df.select(of(pl.col("x", "w"))),
    "with_columns": lambda df, of: df.with_columns(pl.col("x") - of(pl.col("x"))),
    "agg": lambda df, of: df.group_by("key").agg(of(pl.col("x", "w"))).sort("key"),
    "filtered": lambda df, of: df.group_by("key").agg(of(pl.col("x").filter(key=2))).sort("key"),
    "over": lambda df, of: df.select(of(pl.col("x")).over("key")),
    "dynamic": lambda df, of: df.group_by_dynamic("row", every="50i").agg(of(pl.col("x"))),
    "rolling": lambda df, of: df.rolling("row", period="9i").agg(of(pl.col("x"))),
    "field": lambda df, of: df.select(pl.struct("x").struct.with_fields(y=of(pl.field("x")))),
    "Int128": lambda df, of: df.select(of(pl.col("w").cast(pl.Int128))),
    "no rows": lambda df, of: df.clear().select(of(pl.col("x"))),
    "no groups": lambda df, of: df.clear().group_by("key").agg(of(pl.col("x"))),
}


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("context", CONTEXTS.values(), ids=CONTEXTS)
def test_the_median_equals_that_of_polars(df, context, engine):
    found = context(df.lazy(), lambda column: ghp.center(column, gh.Absolute()))
    expected = context(df, pl.Expr.median)
    assert found.collect_schema() == expected.schema
    assert_frame_equal(found.collect(engine=engine), expected)


def test_each_group_has_the_results_of_its_rows(df):
    df = df.filter(pl.col("key") != 5)
    found = df.group_by("key").agg(
        plain=ghp.center("x"),
        tuned=ghp.center("x", gh.Tukey(), scale=2.0, weights=pl.col("w") + 1, search="local"),
        mad=ghp.mad("x", weights=pl.when(pl.col("w") > 0).then("w")),
    )
    for key, *results in found.rows():
        x, w = df.filter(key=key).drop_nulls().select("x", "w").to_numpy().T
        tuned = gh.center(x, gh.Tukey(), scale=2.0, weights=w + 1, search="local")
        assert_allclose(results, [gh.center(x), tuned, gh.mad(x, weights=w)], atol=1e-11)


def test_a_center_fills_a_pivot(df):
    def pivot(function):
        return df.pivot("w", index="key", values="x", aggregate_function=function)

    assert_frame_equal(pivot(ghp.center(pl.element(), gh.Absolute())), pivot(pl.element().median()))


def test_estimates_and_windows_are_those_of_each_group(df):
    df = df.filter(pl.col("key") < 4).with_columns(
        w=pl.col("w") + 1, t=pl.col("row").cast(pl.Datetime("ms"))
    )
    found = df.lazy().with_columns(
        estimate=ghp.estimate("x", weights="w").over("key"),
        score=ghp.zscore("x", scale=2, weights="w").over("key"),
        rolled=ghp.rolling_center("x", "40ms", times="t").over("key"),
        filtered=ghp.hampel("x", 7, weights="w").over("key"),
    )
    for part in found.collect().partition_by("key"):
        x, w, t = (part[name] for name in "xwt")
        assert_allclose(list(part["estimate"][0].values()), gh.estimate(x, weights=w), rtol=1e-9)
        assert_allclose(part["score"], gh.zscore(x, scale=2, weights=w), atol=1e-11)
        assert_allclose(part["rolled"], gh.rolling_center(x, "40ms", times=t), atol=1e-11)
        assert_allclose(
            part["filtered"].struct.unnest().to_numpy().T, gh.hampel(x.to_numpy(), 7, weights=w)
        )


def test_scores_keep_their_rows_and_their_nulls(df):
    found = df.lazy().select(ghp.zscore("x"), within=ghp.zscore("x").over("key")).collect()
    assert_allclose(found["x"], gh.zscore(df["x"].to_numpy()), atol=1e-11)
    assert_allclose(found["within"], gh.zscore(df["x"], by=df["key"]), atol=1e-11)
    assert pl.DataFrame({"x": [1.0, 2, np.nan, 3]}).filter(ghp.zscore("x") > 3).is_empty()
    assert found["within"].is_null().equals(df["x"].is_null())
    assert df.clear().select(ghp.zscore("x")).shape == (0, 1)
    assert df.clear().select(ghp.zscore("x").over("key")).shape == (0, 1)
    assert pl.DataFrame({"x": [5, 5, 7]}).select(ghp.zscore("x", min_scale=2))["x"][2] == 1


def test_nan_is_left_out_and_types_are_kept():
    days = pl.Series([dt.date(2026, 1, 1), None, dt.date(2026, 1, 3)])
    zoned = days.cast(pl.Datetime("ms")).dt.replace_time_zone("Asia/Tokyo")
    df = pl.DataFrame({"days": days, "zoned": zoned, "span": zoned - zoned[0]}).with_columns(
        single=pl.Series([1, np.nan, 3], dtype=pl.Float32, strict=False),
        flag=pl.Series([True, False, None]),
        money=pl.Series([1, None, 3]).cast(pl.Decimal(9, 2)),
    )
    found = df.select(ghp.center(pl.all()))
    assert found.dtypes == [*df.dtypes[:4], pl.Float64, pl.Float64]
    day = dt.timedelta(days=1)
    assert found.row(0) == (days[0] + day, zoned[0] + day, day, 2, 0.5, 2)
    assert df.select(ghp.mad("days")).item() == day
    assert df.select(ghp.mad("zoned")).item() / day == pytest.approx(1.4826, abs=1e-4)
    assert df.select(ghp.center("days", scale=day)).item() == days[0] + day
    assert_allclose(df.select(ghp.zscore("zoned"))["zoned"], [-0.6745, np.nan, 0.6745], atol=1e-4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ghp.center("text"), "column must hold real numbers, but 'text' has String"),
        (lambda: ghp.center("x", weights="text"), "weights must hold real numbers"),
        (lambda: ghp.center("x", weights=-pl.col("x")), "weights must be finite and at least 0"),
        (lambda: ghp.mad("x", weights=pl.col("x").head(1)), "weights must have a row for each"),
        (lambda: ghp.center("x", scale=[1, 2]), "scale must be a name or one number"),
        (lambda: ghp.center([1, 2]), "column must be a name or an expression"),
        (lambda: ghp.zscore("x", "huber"), "loss must be a residual loss"),
    ],
)
def test_bad_arguments_are_refused_by_name(make, message):
    with pytest.raises((TypeError, ValueError, pl.exceptions.PolarsError), match=message):
        pl.DataFrame({"x": [1, 2], "text": ["a", "b"]}).select(make())
