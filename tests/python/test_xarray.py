"""The xarray functions give what the array functions give, by name and coordinate."""

import dask
import dask.array as da
import numpy as np
import pint
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import genhuber as gh
import genhuber.xarray as ghx


@pytest.fixture(params=[False, True], ids=["NumPy", "Dask"])
def cube(request):
    values = np.random.default_rng(0).standard_t(2, (20, 4, 3))
    values[::6, 1] = np.nan
    coords = {"time": np.arange(20), "y": list("abcd"), "height": ("y", [1, 2, 3, 4]), "run": 7}
    array = xr.DataArray(values, coords, ("time", "y", "x"), "flux", {"units": "W"})
    return array.chunk(time=7, y=2) if request.param else array


@pytest.mark.parametrize("dim", ["time", ["x", "time"], None, ...])
@pytest.mark.parametrize("keep_attrs", [None, False, True])
def test_the_labels_are_those_of_xarrays_own_median(cube, dim, keep_attrs):
    dataset = xr.Dataset({"flux": cube, "line": cube[:, 0, 0].drop_vars(["y", "height"])})
    dataset = dataset.assign(note=("time", list("ab" * 10))).assign_attrs(title="t")
    for obj in cube, dataset:
        found = ghx.center(obj, dim, gh.Absolute(), keep_attrs=keep_attrs)
        xr.testing.assert_identical(found, obj.compute().median(dim, keep_attrs=keep_attrs))


def test_results_equal_those_of_the_arrays_and_stay_lazy(cube):
    options = {"axis": 0, "nan_policy": "omit"}
    for name in "center", "mad", "zscore":
        found = getattr(ghx, name)(cube, "time")
        assert isinstance(found.data, da.Array) == isinstance(cube.data, da.Array)
        assert_allclose(found, getattr(gh, name)(cube.values, **options), atol=1e-11)
        assert getattr(ghx, name)(cube, "time", skipna=False).sel(y="b").isnull().all()


def test_weights_and_scales_align_by_name_and_coordinate(cube):
    weights = xr.DataArray(np.arange(1.0, 61).reshape(3, 20), {"time": cube.time}, ("x", "time"))
    scale = xr.DataArray([4.0, 3, 2, 1], {"y": list("dcba")}, "y")
    # The first time has no weight.
    labelled = {"weights": weights[:, :0:-1], "scale": scale}
    plain = {
        "weights": (weights.values * (np.arange(20) > 0)).T[:, None],
        "scale": [[1], [2], [3], [4]],
    }
    for name in "center", "zscore":
        expected = getattr(gh, name)(cube.values, axis=0, nan_policy="omit", **plain)
        assert_allclose(getattr(ghx, name)(cube, "time", **labelled), expected, atol=1e-11)


def test_scores_keep_the_coordinates_and_drop_the_unit(cube):
    dataset = xr.Dataset({"flux": cube, "area": ("x", [1, 2, 3])}, attrs={"title": "t"})
    found = ghx.zscore(dataset, "time")
    assert found.coords.equals(dataset.coords)
    xr.testing.assert_identical(found["area"], dataset["area"])
    assert found.attrs == found["flux"].attrs == {}
    assert ghx.zscore(dataset, "time", keep_attrs=True)["flux"].attrs == cube.attrs


def test_dates_give_a_date():
    dates = xr.DataArray(np.array([0, 2, "NaT"], "M8[ns]"), dims="time")
    assert ghx.center(dates).values == np.datetime64(1, "ns")


def test_bad_arguments_are_refused_by_name(cube):
    with pytest.raises(ValueError, match="dim names 'z'"):
        ghx.center(cube, "z")
    with pytest.raises(TypeError, match="weights must be a DataArray"):
        ghx.mad(cube, "time", weights=np.ones(20))
    with pytest.raises(ValueError, match="weights has the dimension 'z'"):
        ghx.center(cube, weights=xr.DataArray([1], dims="z"))
    with pytest.raises(TypeError, match="obj must be a DataArray or a Dataset"):
        ghx.zscore(cube.values)


def test_an_estimate_is_a_dataset_of_its_fields(cube):
    found, expected = (
        ghx.estimate(cube, "time"),
        gh.estimate(cube.values, axis=0, nan_policy="omit"),
    )
    assert_allclose(found.to_dataarray(), expected, rtol=1e-9)
    assert found.coords.equals(cube.compute().median("time").coords)
    assert list(ghx.estimate(cube.to_dataset(), "time")) == [f"flux_{name}" for name in found]


@pytest.mark.parametrize("window", [{"time": 5}, {"x": 3, "time": 4}])
def test_windows_are_those_of_xarray(cube, window):
    for obj in cube, xr.Dataset({"flux": cube, "area": ("y", [1, 2, 3, 4])}, attrs={"title": "t"}):
        found = ghx.rolling_center(obj, window, gh.Absolute(), min_count=2, centered=True)
        assert dask.is_dask_collection(found) == dask.is_dask_collection(obj)
        xr.testing.assert_allclose(found, obj.compute().rolling(window, 2, True).median())
        assert found.attrs == obj.attrs
        values, outliers = ghx.hampel(obj, window)
        xr.testing.assert_equal(values.where(~outliers), obj.where(~outliers))


def test_a_duration_counts_along_the_coordinate(cube):
    days = cube.assign_coords(time=cube.time.astype("M8[D]").astype("M8[s]"))
    expected = ghx.rolling_center(days, {"time": 3}, min_count=1)
    xr.testing.assert_allclose(ghx.rolling_center(days, {"time": "3D"}), expected)


@pytest.mark.parametrize(
    "decode", [lambda dataset: dataset, lambda dataset: dataset.set_coords("time_bnds")]
)
def test_cf_bounds_go_with_their_coordinate(cube, decode):
    edges = np.arange(40).reshape(20, 2).astype("M8[ns]")
    dataset = xr.Dataset({"flux": cube, "time_bnds": (("time", "bnds"), edges)})
    dataset["time"].attrs["bounds"] = "time_bnds"
    dataset, weights = decode(dataset), cube.height
    assert list(ghx.center(dataset, scale=2.0, weights=weights).variables) == ["run", "flux"]
    for found in ghx.center(dataset, "y", weights=weights), ghx.zscore(dataset, "time", scale=2.0):
        np.testing.assert_array_equal(found["time_bnds"], edges)


def test_a_pint_unit_survives(cube):
    units = pint.UnitRegistry()
    cube = cube.copy(data=units.Quantity(cube.data, "degC"))
    found = ghx.estimate(cube, "time")
    assert [found[name].data.units for name in ("center", "stderr")] == [
        units.degC,
        units.delta_degC,
    ]
    assert ghx.rolling_center(cube, {"time": 3}).data.units == units.degC
    assert type(ghx.zscore(cube, "time").compute().data) is np.ndarray
