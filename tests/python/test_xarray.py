"""The xarray functions give what the array functions give, by name and coordinate."""

import dask.array as da
import numpy as np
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
