"""Dask arrays give the values of arrays in memory, lazily."""

import collections
import gc
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import astropy.units as u
import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from astropy.utils.masked import Masked
from distributed import Client, LocalCluster
from oracle import assert_accurate

import genhuber as gh

N = 200_000
CHUNKS = {"even": 25_000, "uneven": ((1, 0, 120_000, 7, 0, 79_992),)}


def assert_same(lazy, x, *args, **options):
    assert isinstance(lazy, da.Array)
    expected, found = gh.center(x, *args, **options), lazy.compute()
    assert (
        (lazy.shape, lazy.dtype) == (found.shape, found.dtype) == (expected.shape, expected.dtype)
    )
    layout = {key: options[key] for key in ("axis", "keepdims") if key in options}
    assert_accurate(found, expected, 0.67 * gh.mad(x, nan_policy="omit", **layout))


@pytest.mark.parametrize("chunks", CHUNKS.values(), ids=CHUNKS)
@pytest.mark.parametrize("order", [np.asarray, np.sort, np.round])
@pytest.mark.parametrize("scale", ["auto", 0.5])
@pytest.mark.parametrize("weighted", [False, True])
def test_long_lane_equals_memory(chunks, order, scale, weighted):
    rng = np.random.default_rng(1)
    x = order(rng.standard_t(3, N) * 3)
    x[::97] = np.nan
    options = {"scale": scale, "nan_policy": "omit"}
    options["weights"] = rng.integers(0, 3, N) * 0.1 if weighted else None
    assert_same(gh.center(da.from_array(x, chunks), **options), x, **options)


@pytest.mark.parametrize(
    "loss", [gh.Huber(), gh.LogExp(1, 3), gh.Absolute(), gh.Squared(), gh.LogExp(1, -1)], ids=repr
)
def test_every_kind_of_loss_on_far_clusters(loss):
    x = np.random.default_rng(2).normal(size=N) + 5000 * (np.arange(N) % 2)
    options = {"scale": 1.0, "search": "local"}
    assert_same(gh.center(da.from_array(x, 60_000), loss, **options), x, loss, **options)


@pytest.mark.parametrize("chunks", [(40, 7, 6), (3, 30, 6), (7, 4, 2), -1])
@pytest.mark.parametrize("axis", [None, 0, -2, (0, 1), (0, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes_and_chunkings(chunks, axis, keepdims):
    x = np.random.default_rng(3).standard_t(3, (40, 30, 6)).astype(np.float32)
    options = {"axis": axis, "keepdims": keepdims}
    assert_same(gh.center(da.from_array(x, chunks), **options), x, **options)


@pytest.mark.parametrize("chunks", [(500, 1), (50, 2)])
@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_weights_along_the_axis_and_a_scale_per_lane(chunks, wrap):
    rng = np.random.default_rng(4)
    x, weights, scale = rng.normal(size=(500, 3)), rng.random(500), np.array([0.5, 1, 2])
    lazy = gh.center(da.from_array(x, chunks), axis=0, weights=wrap(weights), scale=wrap(scale))
    assert_same(lazy, x, axis=0, weights=weights, scale=scale)


@pytest.mark.parametrize("scale", ["qn", "sn", "joint", "adaptive"])
def test_every_scale_works_on_a_long_lane(scale):
    x = np.random.default_rng(5).lognormal(size=900)
    assert_same(gh.center(da.from_array(x, 300), scale=scale), x, scale=scale)


def test_mad_estimate_and_masks():
    x = np.ma.masked_greater(np.random.default_rng(5).normal(size=N), 1)
    lazy = da.from_array(x, 30_000)
    assert gh.mad(lazy).compute() == gh.mad(x.compressed())
    np.testing.assert_allclose(dask.compute(*gh.estimate(lazy)), gh.estimate(x), rtol=1e-11)


@pytest.mark.parametrize("loss", [gh.LogExp(), gh.Absolute(), gh.Squared(), gh.Huber()], ids=repr)
@pytest.mark.parametrize("masked", [slice(1), slice(70_000, 100_000), slice(-5, None)])
def test_only_some_chunks_have_masked_entries(loss, masked):
    x = np.ma.array(np.random.default_rng(8).exponential(size=N))
    x[masked] = np.ma.masked
    assert_same(gh.center(da.from_array(x, 25_000), loss), x.compressed(), loss)


def test_masks_count_wherever_a_dask_array_is_taken():
    x = np.array([[1.0, 5.0], [2.0, 7.0], [1e9, 1e9]])
    weights = da.from_array(np.ma.array(np.ones(3), mask=[False, False, True]))
    for samples in (x, da.from_array(x, (3, 1))):
        found = gh.center(samples, gh.Squared(), axis=0, weights=weights)
        np.testing.assert_array_equal(found, [1.5, 6])
    lazy = da.ma.masked_greater(da.from_array(x[:, 0]), 9)
    assert gh.Squared().best_constant(lazy) == 1.5
    assert gh.group_center(lazy, [0, 0, 0])[1] == [1.5]
    labels = da.ma.masked_equal(da.from_array(np.array([0, 0, 1])), 1)
    np.testing.assert_array_equal(gh.group_center(x[:, 0], labels), [[0], [1.5]])


@pytest.mark.parametrize("setting", ["pool", "scheduler"])
def test_more_long_lanes_than_a_configured_pool_has_threads(setting):
    x = np.random.default_rng(9).normal(size=(3, 20_000))
    with ThreadPoolExecutor(2) as pool, dask.config.set({setting: pool}):
        assert_same(gh.center(da.from_array(x, (1, 5000)), axis=1), x, axis=1)


def test_nothing_is_read_until_compute_and_then_in_four_passes():
    reads = []

    def read(block_id=None):
        reads.append(block_id)
        return np.random.default_rng(block_id).standard_t(3, 250_000)

    lazy = gh.center(da.map_blocks(read, chunks=((250_000,) * 8,), meta=np.empty(0)))
    assert not reads
    assert abs(lazy.compute()) < 0.01
    assert len(reads) == 4 * 8


def counted(reads, chunks, make):
    """An array that tells `reads` of each chunk that is computed, and on which thread."""

    def read(block_id=None):
        reads.append((block_id, threading.get_ident()))
        return make(np.random.default_rng(block_id))

    meta = make(np.random.default_rng(0))[(slice(0),) * len(chunks)]
    return da.map_blocks(read, chunks=chunks, meta=meta)


def test_lanes_that_share_their_upstream_share_their_passes():
    reads = []
    a = counted(reads, ((16,), (1000,) * 4), lambda rng: rng.standard_t(3, (16, 1000)))
    found = gh.center(a.rechunk({0: 1}), axis=1).compute()
    assert set(collections.Counter(block for block, _ in reads).values()) == {4}
    np.testing.assert_allclose(found, gh.center(a.compute(), axis=1), atol=1e-12)


def test_lanes_in_several_batches(monkeypatch):
    monkeypatch.setattr("genhuber._centers.steering._SUMMARY_BUDGET", 2000)
    x = np.random.default_rng(10).normal(size=(5, 1000))
    assert_same(gh.center(da.from_array(x, ((3, 0, 2), 200)), axis=1), x, axis=1)


@pytest.mark.parametrize("setting", [{"scheduler": "synchronous"}, {"num_workers": 1}], ids=str)
def test_the_passes_follow_the_configured_scheduler(setting):
    reads = []
    lazy = gh.center(counted(reads, ((20_000,) * 8,), lambda rng: rng.normal(size=20_000)))
    with dask.config.set(setting):
        lazy.compute()
    (thread,) = {thread for _, thread in reads}
    assert (thread == threading.get_ident()) == ("scheduler" in setting)


@pytest.mark.parametrize("step", [1, 10**9, 0.5])
def test_labels_are_computed_once(step):
    reads = []
    labels = counted(reads, ((50,) * 2,), lambda rng: rng.integers(3, size=50) * step)
    keys, _ = gh.group_center(np.arange(100), labels)
    assert len(reads) == 2
    assert keys.tolist() == [0, step, 2 * step]


@pytest.mark.parametrize("chunks", [(40, 1), (20, 3), (5, 2)])
def test_weights_broadcast(chunks):
    x, weights = np.random.default_rng(11).normal(size=(40, 3)), np.arange(40)[:, None] % 3
    for given in (weights, da.from_array(weights, 7)):
        assert_same(
            gh.center(da.from_array(x, chunks), axis=0, weights=given), x, axis=0, weights=weights
        )


@pytest.mark.parametrize("chunks", [(40, 1), (20, 3), (5, 2)])
@pytest.mark.parametrize("wrap", [lambda scale: scale, da.from_array], ids=["eager", "lazy"])
def test_chunks_keep_their_units_and_masks(chunks, wrap):
    x = np.random.default_rng(12).exponential(size=(40, 3))
    lazy = da.from_array(Masked(x * u.km, x > 2), chunks, name=False)
    found = gh.center(lazy, axis=0, scale=wrap([500, 500, 250] * u.m))
    expected = gh.center(x, axis=0, weights=x <= 2, scale=[0.5, 0.5, 0.25])
    assert_accurate(found.compute().to_value("km"), expected, 0.3)


@pytest.mark.parametrize("chunks", [(41, 1), (20, 3), (5, 2)])
def test_dates_and_durations(chunks):
    ticks = np.random.default_rng(13).integers(1000, size=(41, 3)) + np.array(
        [0, 10**18, -(10**18)]
    )
    x = ticks.astype("M8[ns]")
    lazy = da.from_array(x, chunks)
    medians = gh.center(lazy, gh.Absolute(), axis=0)
    assert medians.dtype == x.dtype
    np.testing.assert_array_equal(medians.compute(), np.sort(x, axis=0)[20], strict=True)
    options = {"axis": 0, "scale": np.timedelta64(1, "us")}
    found = dask.compute(*gh.estimate(lazy, **options))
    for field, expected in zip(found, gh.estimate(x, **options), strict=True):
        np.testing.assert_array_equal(field, expected, strict=True)


def test_nan_and_empty_lanes():
    x = da.from_array(np.r_[np.arange(99.0), np.nan], 10)
    assert np.isnan(gh.center(x).compute())
    with pytest.raises(ValueError, match="x contains NaN"):
        gh.center(x, nan_policy="raise").compute()
    for empty in (x[:0], x * np.nan):
        with pytest.warns(RuntimeWarning, match="no samples left"):
            assert np.isnan(gh.center(empty, nan_policy="omit").compute())


def test_bad_options_raise_before_anything_is_computed():
    x = da.arange(100.0, chunks=10)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        gh.center(x[x > 3])
    with pytest.raises(ValueError, match="nan_policy"):
        gh.center(x, nan_policy="skip")
    with pytest.raises(ValueError, match="weights must have shape"):
        gh.center(x, weights=np.ones(99))
    with pytest.raises(TypeError, match="x must hold real numbers"):
        gh.center(x * 1j)


@pytest.mark.parametrize("loss", [gh.Tukey(), gh.Cauchy(), gh.Piecewise()], ids=repr)
def test_the_global_search_finds_the_lower_of_two_minima_in_a_long_lane(loss):
    x = np.random.default_rng(2).normal(size=4000) * np.repeat([9, 0.5], [2400, 1600])
    x[2400:] += 100
    found = gh.center(da.from_array(x, 1000), loss, scale=0.5)
    assert_same(found, x, loss, scale=0.5)


@pytest.mark.parametrize("chunks", [10, 100])
def test_a_later_assignment_is_not_seen(chunks):
    values = np.r_[np.arange(99.0), 1e6]
    x = da.from_array(values, chunks)
    center, scale = gh.center(x), gh.mad(x)
    x[abs(x - center) > 3 * scale] = center
    assert center.compute() == pytest.approx(gh.center(values), abs=1e-10)
    assert x[-1].compute() == pytest.approx(gh.center(values), abs=1e-10)


ROUNDED = np.random.default_rng(14).standard_t(2, (60, 8)).round()
HOURS = np.cumsum(np.arange(60) % 4).astype("M8[h]")
PER_SAMPLE = {
    "zscore": lambda x: [gh.zscore(x, axis=0)],
    "zscore of all": lambda x: [gh.zscore(x, weights=np.arange(60)[:, None] % 3)],
    "zscore at a scale of 0": lambda x: [gh.zscore((x > 2) * x * np.pi, axis=0, scale="mad")],
    "rolling_center": lambda x: [gh.rolling_center(x, 9, axis=0, weights=np.arange(60) % 3 + 1)],
    "rolling_estimate": lambda x: gh.rolling_estimate(x, 30, gh.Squared(), axis=0, centered=True),
    "of times": lambda x: [gh.rolling_center(x, "9h", axis=0, times=HOURS, by=np.arange(60) % 2)],
    "hampel": lambda x: gh.hampel(x, 5, axis=0),
    "box": lambda x: gh.hampel(x, (3, 5), threshold=2),
}


@pytest.mark.parametrize("chunks", [(60, 3), (7, 3)])
@pytest.mark.parametrize("call", PER_SAMPLE.values(), ids=PER_SAMPLE)
def test_scores_and_windows_stay_lazy_and_in_chunks(call, chunks):
    found = call(da.from_array(ROUNDED, chunks))
    # A chunk may have to grow to the length of a window.
    assert all(math.prod(each.chunksize) <= 180 for each in found)
    for each, expected in zip(dask.compute(*found), call(ROUNDED), strict=True):
        np.testing.assert_allclose(each, expected, atol=1e-10, strict=True)


@pytest.mark.parametrize("chunks", [None, {"time": 5}, {"place": 2}])
def test_xarray_reduce(chunks):
    x = np.random.default_rng(6).normal(size=(60, 4))
    array = xr.DataArray(x, dims=["time", "place"])
    reduced = (array.chunk(chunks) if chunks else array).reduce(gh.center, "time")
    assert reduced.dims == ("place",)
    assert isinstance(reduced.data, da.Array) == bool(chunks)
    np.testing.assert_allclose(reduced, gh.center(x, axis=0), atol=1e-12)


def test_on_a_cluster_of_two_processes():
    x = np.random.default_rng(7).standard_t(3, (N, 3))
    weights = np.arange(N) % 3
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster),
    ):
        # More steering tasks than threads: each has to give up its thread while it waits.
        lazy = da.from_array(x, (30_000, 1))
        assert_same(gh.center(lazy, axis=0, weights=weights), x, axis=0, weights=weights)
        assert_same(gh.center(lazy.persist(), gh.Huber()), x, gh.Huber())
        # Nothing but the running computation holds the persisted chunks.
        running = gh.center((lazy + 1).persist()).persist()
        gc.collect()
        assert_same(running, x + 1)
