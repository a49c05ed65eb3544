"""Every container goes through every function that takes samples, with its mask and its unit."""

import collections

import astropy.units as u
import dask.array as da
import netCDF4
import numpy as np
import pint
import pytest
import xarray as xr
from astropy.nddata import CCDData, NDData, NDDataArray
from astropy.table import MaskedColumn
from astropy.utils.masked import Masked
from numpy.testing import assert_allclose, assert_array_equal

import genhuber as gh

UNITS = pint.UnitRegistry()
# Each row is a pair of probabilities, so that every function can take it. The masked rows hold a
# fill value that is outside every domain.
CLEAN = np.array([[p, 1 - p] for p in (0.1, 0.15, 0.9, 0.3, 0.35, 0.6, 0.2, 0.7)])
KEPT = np.array([1, 1, 0, 1, 1, 1, 0, 1], bool)
MASK = np.column_stack([~KEPT] * 2)
FILLED = np.where(MASK, -999.0, CLEAN)
OTHER = CLEAN[::-1].copy()
LABELS = np.array([0, 1, 0, 1, 0, 1, 1, 0])


def netcdf_variable(x, mask):
    dataset = netCDF4.Dataset(f"{np.random.default_rng().integers(2**62)}.nc", "w", diskless=True)
    dims = [dataset.createDimension(f"d{n}", length).name for n, length in enumerate(x.shape)]
    variable = dataset.createVariable("x", "f8", dims, fill_value=-999.0)
    variable[:] = np.where(mask, -999.0, x)
    return variable


def rows_of(make, sequence=list):
    return lambda x, mask: sequence(map(make, x, mask))


def masked_only_if_needed(x, mask):
    return np.ma.array(x, mask=mask) if mask.any() else x


def objects(x, mask):
    items = (
        np.ma.masked if hidden else item for item, hidden in zip(x.flat, mask.flat, strict=True)
    )
    return np.fromiter(items, object).reshape(x.shape)


def ccd(x, mask):
    return CCDData(x, mask=mask, unit="")


MASKED = {
    "np.ma": lambda x, mask: np.ma.array(x, mask=mask),
    "big-endian np.ma": lambda x, mask: np.ma.array(x.astype(">f8"), mask=mask),
    "Masked": Masked,
    "Masked quantity": lambda x, mask: Masked(x * u.one, mask),
    "MaskedColumn": lambda x, mask: MaskedColumn(x, mask=mask),
    "CCDData": ccd,
    "NDData": lambda x, mask: NDData(x, mask=mask),
    "NDData with flags": lambda x, mask: NDData(x, mask=4 * mask),
    "NDDataArray": lambda x, mask: NDDataArray(x, mask=mask),
    "netCDF4": netcdf_variable,
    "pint around np.ma": lambda x, mask: UNITS.Quantity(np.ma.array(x, mask=mask)),
    "Dask": lambda x, mask: da.from_array(np.ma.array(x, mask=mask), 3),
    "list of CCDData": rows_of(ccd),
    "list of NDData": rows_of(lambda x, mask: NDData(x, mask=mask)),
    "tuple of Masked": rows_of(Masked, tuple),
    "deque, partly plain": rows_of(masked_only_if_needed, collections.deque),
    "UserList": rows_of(masked_only_if_needed, collections.UserList),
    "nested np.ma.masked": lambda x, mask: objects(x, mask).tolist(),
    "objects": objects,
}


def bare(found):
    if isinstance(found, tuple):
        return np.array([bare(each) for each in found])
    found = found.data if isinstance(found, xr.DataArray) else found
    return np.asarray(getattr(found, "magnitude", found))


def zero_where_masked(terms):
    full = np.zeros((len(KEPT), *terms.shape[1:]))
    full[KEPT] = terms
    return full


# Each takes the samples, and `rows`, which cuts any other argument to the same rows.
REDUCTIONS = {
    "center": lambda x, rows: gh.center(x),
    "center, weighted": lambda x, rows: gh.center(x, axis=0, weights=rows(LABELS + 1)),
    "estimate": lambda x, rows: gh.estimate(x, axis=0, nan_policy="raise"),
    "mad": lambda x, rows: gh.mad(x, axis=0),
    "group_center": lambda x, rows: gh.group_center(x, rows(LABELS))[1],
    "group_estimate": lambda x, rows: gh.group_estimate(x, rows(LABELS))[1],
    "qn": lambda x, rows: gh.qn(x, axis=0),
    "sn": lambda x, rows: gh.estimate(x, axis=0, scale="sn"),
    "difference": lambda x, rows: gh.difference(x, OTHER, axis=0),
    "spatial_center": lambda x, rows: gh.spatial_center(x),
    "whitened_center": lambda x, rows: gh.whitened_center(x),
    "centralizing_pair": lambda x, rows: gh.centralizing_pair(x, gh.Huber()),
    "bisect_center": lambda x, rows: gh.bisect_center(x, gh.Huber(), 1e-14),
    "loss of y_true": lambda x, rows: gh.Logistic()(x, rows(OTHER)),
    "loss of y_pred": lambda x, rows: gh.SquaredLog()(rows(OTHER), x, weights=rows(OTHER)),
    "loss of rows": lambda x, rows: gh.CrossEntropy()(x, rows(OTHER)),
    "loss of logits": lambda x, rows: gh.SoftmaxFocal()(rows(LABELS), x),
    "weights": lambda x, rows: gh.center(rows(OTHER), weights=x),
    "weights of a loss": lambda x, rows: gh.Huber()(rows(OTHER), 0.0, weights=x),
    **{
        f"best_constant of {loss}": lambda x, rows, loss=loss: loss.best_constant(x)
        for loss in (
            gh.Huber(),
            gh.SquaredLog(),
            gh.AbsolutePercentage(),
            gh.Logistic(),
            gh.CrossEntropy(),
        )
    },
    **{
        name: lambda x, rows, name=name: getattr(gh.metrics, name)(rows(OTHER), x)
        for name in gh.metrics.__all__
    },
}
TERMS = {
    "value": lambda x, rows: gh.Logistic().value(x, rows(OTHER)),
    "gradient": lambda x, rows: gh.Huber().gradient(rows(OTHER), x),
    "hessian": lambda x, rows: gh.CrossEntropy().hessian(x, rows(OTHER)),
    "rho": lambda x, rows: gh.LogExp().rho(x),
    "weight": lambda x, rows: gh.Cauchy().weight(x),
}


# These give NaN for a masked sample, or take it for one.
IN_PLACE = {
    "rolling_center": lambda x: gh.rolling_center(x, 3, axis=0, min_count=1),
    "rolling_estimate": lambda x: gh.rolling_estimate(x, 3.5, axis=0, times=range(8)),
    "hampel": lambda x: gh.hampel(x, 5, axis=0, threshold=0.5),
    "zscore": lambda x: gh.zscore(x, axis=0, nan_policy="omit"),
    "zscore by group": lambda x: gh.zscore(x, by=LABELS, nan_policy="omit"),
}


@pytest.mark.parametrize("container", MASKED.values(), ids=MASKED)
def test_every_function_leaves_out_what_every_container_masks(container):
    x, given = FILLED.copy(), MASK.copy()
    held = container(x, given)
    for name, call in (REDUCTIONS | TERMS).items():
        expected = call(CLEAN[KEPT], lambda other: other[KEPT])
        expected = zero_where_masked(expected) if name in TERMS else expected
        assert_allclose(bare(call(held, np.asarray)), expected, rtol=1e-11, err_msg=name)
    for name, call in IN_PLACE.items():
        found, expected = bare(call(held)), call(np.where(MASK, np.nan, CLEAN))
        # Dask solves a lane across its chunks, which gives the promised accuracy in other bits.
        is_chunked = name == "zscore" and isinstance(held, da.Array)
        assert_allclose(found, expected, rtol=0, atol=1e-12 * is_chunked, err_msg=name)
    assert_array_equal(x, FILLED)
    assert_array_equal(given, MASK)


@pytest.mark.parametrize("name", [name for name in MASKED if "list of" not in name])
def test_features_and_labels_may_be_masked_too(name):
    feature, labels = MASKED[name](FILLED[:, 0], ~KEPT), MASKED[name](LABELS * 1.0, ~KEPT)
    expected = gh.impurity.best_split(CLEAN[KEPT, 0], LABELS[KEPT])
    assert gh.impurity.best_split(feature, LABELS) == expected
    assert gh.impurity.best_split(CLEAN[:, 0], labels) == expected
    assert gh.impurity.gini(labels) == gh.impurity.gini(LABELS[KEPT])
    keys, centers = gh.group_center(CLEAN, labels)
    assert keys.tolist() == [0, 1]
    assert_array_equal(centers, gh.group_center(CLEAN[KEPT], LABELS[KEPT])[1])


def test_a_masked_majority_does_not_count():
    assert gh.center(Masked([10, 11, 12, 900, 950, 990, 999], [0, 0, 0, 1, 1, 1, 1])) == 11


@pytest.mark.parametrize(
    "stack",
    [rows_of(lambda x, mask: CCDData(x, mask=mask, unit="adu")), MASKED["deque, partly plain"]],
)
def test_a_stack_of_exposures(stack):
    x = np.array([100, 9999, 102, 9999]).reshape(4, 1, 1)
    assert_array_equal(gh.center(stack(x, x > 1000), axis=0), [[101]], strict=False)


def test_a_masked_scalar_has_no_say_in_the_type():
    assert gh.center([np.float32(1), np.ma.masked, np.float32(3)]).dtype == np.float32
    assert gh.center([np.timedelta64(2, "h"), np.ma.masked]) == np.timedelta64(2, "h")
    keys, _ = gh.group_center([1, 2, 3], [2**60 + 1, np.ma.masked, 2**60])
    assert keys.tolist() == [2**60, 2**60 + 1]


def test_a_masked_text_is_not_looked_at():
    assert gh.center(np.ma.array([1, "n/a", 3], object, mask=[0, 1, 0])) == 2


def test_items_of_unequal_length_are_refused_by_name():
    with pytest.raises(ValueError, match="x is not a rectangular array"):
        gh.center([np.ma.array([1, 2]), np.ma.array([1])])


QUANTITIES = {
    "astropy": u.Quantity,
    "astropy, masked": lambda x, unit: Masked(u.Quantity(x, unit)),
    "CCDData": lambda x, unit: CCDData(np.asarray(x), unit=unit),
    "MaskedColumn": lambda x, unit: MaskedColumn(x, unit=unit) if np.ndim(x) else x * u.Unit(unit),
    "pint": UNITS.Quantity,
    "xarray around pint": lambda x, unit: xr.DataArray(UNITS.Quantity(np.asarray(x), unit)),
}
# Each takes the samples in km, and `other`, which gives lengths in km another unit.
WITH_UNITS = {
    "center": lambda x, other: gh.center(x, axis=0, scale=other([0.5, 0.1])),
    "estimate": lambda x, other: gh.estimate(x, scale=other(0.5)),
    "mad": lambda x, other: gh.mad(x, axis=0, weights=other(LABELS + 1)),
    "group_center": lambda x, other: gh.group_center(x, LABELS, scale=other([[0.1], [0.2]]))[1],
    "rolling_center": lambda x, other: gh.rolling_center(x, 3, axis=0, scale=other(0.1)),
    "group_estimate": lambda x, other: gh.group_estimate(x, LABELS, scale=other(0.1))[1],
    "rolling_estimate": lambda x, other: gh.rolling_estimate(x, 3, axis=0, scale=other(0.1)),
    "hampel": lambda x, other: gh.hampel(x, 3, axis=0, min_scale=other(0.15)).values,
    "zscore": lambda x, other: gh.zscore(x, min_scale=other(0.9)),
    "qn": lambda x, other: gh.qn(x),
    "spatial_center": lambda x, other: gh.spatial_center(x, scale=other(0.1)),
    "whitened_center": lambda x, other: gh.whitened_center(x),
    "bisect_center": lambda x, other: gh.bisect_center(
        x, gh.Huber(), other(0.01), bracket=(other(0.125), other(2.0))
    ),
    "gradient": lambda x, other: gh.Huber(0.1).gradient(x, other(OTHER)),
    "psi": lambda x, other: gh.Huber(0.5).psi(x),
    "best_constant": lambda x, other: gh.Huber(0.1).best_constant(x),
    "rmse": lambda x, other: gh.metrics.rmse(x, other(0.3)),
    "mape": lambda x, other: gh.metrics.mape(x, other(OTHER)),
    "list items": lambda x, other: gh.center([x, other(OTHER), OTHER], axis=0),
}


@pytest.mark.parametrize("quantity", QUANTITIES.values(), ids=QUANTITIES)
def test_every_function_converts_to_the_unit_of_the_samples(quantity):
    for name, call in WITH_UNITS.items():
        other = UNITS.Quantity if quantity is QUANTITIES["xarray around pint"] else quantity
        found = call(quantity(CLEAN, "km"), lambda km, make=other: make(np.multiply(km, 1000), "m"))
        expected = call(CLEAN, lambda km: km)
        assert_allclose(bare(found), expected, rtol=1e-12, atol=1e-15, err_msg=name)


@pytest.mark.parametrize("quantity", [u.Quantity, UNITS.Quantity])
def test_quantities_give_quantities(quantity):
    x, km = quantity(CLEAN, "km"), quantity(1, "km")
    found, apart = gh.estimate(x, axis=0), gh.difference(x, quantity(OTHER * 500, "m"))
    lengths = [*found[:3], *found.interval(), *apart[:2], *apart.interval(), gh.center(x)]
    lengths += [gh.mad(x), gh.qn(x), gh.sn(x), gh.rolling_center(x, 1), gh.hampel(x, 3).values]
    lengths += [gh.group_center(x, LABELS)[1], gh.center([km, quantity(1, "m")])]
    assert {
        (type(each), str(each / np.ones(np.shape(each)) * 0).split()[-1]) for each in lengths
    } == {(type(km), str(km).split()[-1])}
    plain = found.count, found.df, found.pvalue, apart.pvalue, gh.zscore(x), gh.hampel(x, 3)[1]
    assert {type(each) for each in plain} == {np.ndarray, np.float64}
    assert float(apart.difference / km) == pytest.approx(0.25)
    assert float(np.sin(gh.center(quantity([29, 30, 31], "deg")))) == pytest.approx(0.5)


@pytest.mark.parametrize("quantity", [u.Quantity, UNITS.Quantity])
def test_kilometers_and_meters(quantity):
    x = quantity([1, 2, 3, 4, 100], "km")
    assert bare(gh.center(x, scale=quantity(500, "m"))) == pytest.approx(3.0012339, abs=5e-8)
    assert bare(gh.center(x, scale=0.5)) == pytest.approx(3.0012339, abs=5e-8)
    assert gh.metrics.mae(quantity([1], "km"), quantity([1000], "m")) == 0
    assert gh.metrics.mae(quantity([0], "m"), quantity(np.float16([200]), "km")) == 200_000
    assert gh.metrics.mae(0, quantity([2], "km")) == 2
    assert gh.metrics.mae([0.5], quantity([50], "%")) == 0


def test_a_temperature_is_converted_as_a_level_and_its_scale_as_a_difference():
    celsius = UNITS.Quantity([1, 2, 3, 4, 100], "degC")
    for scale in (0.5, "K"), (0.5, "degC"), (0.9, "delta_degF"):
        assert gh.center(celsius, scale=UNITS.Quantity(*scale)).m == pytest.approx(3.0012339)
    assert gh.mad(celsius).m_as("K") == pytest.approx(1.4826, abs=1e-4)
    assert gh.metrics.mae(celsius, celsius.to("K")) == pytest.approx(0, abs=1e-12)
    assert gh.metrics.mae([1] * u.deg_C, [274.15] * u.K) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("unit", "scale"),
    [
        (u.deg_C, 0.5 * u.K),
        (u.K, 0.9 * u.imperial.deg_F),
        (u.ABmag, 0.5 * u.mag),
        (u.ABmag, 500 * u.mmag),
        (u.dex(u.cm), 0.5 * u.dex(u.m)),
    ],
    ids=str,
)
def test_a_scale_ignores_where_an_astropy_unit_has_its_zero(unit, scale):
    found = gh.center([1, 2, 3, 4, 100] * unit, scale=scale)
    assert (found.value, found.unit) == (pytest.approx(3.0012339, abs=5e-8), unit)


def test_a_logarithmic_scale_is_a_difference_or_is_refused():
    x = np.array([1.0, 2, 3, 40, 100])
    assert gh.center(x * u.dB, scale=20 * u.dB).value == gh.center(x, scale=20)
    for scale in 20 * u.dB(u.one), UNITS.Quantity(20, "dB"):
        with pytest.raises(ValueError, match="scale is in"):
            gh.center(x, scale=scale)


@pytest.mark.parametrize(
    ("x", "other"),
    [
        ([1.0] * u.km, [1.0] * u.s),
        (UNITS.Quantity([1.0], "km"), UNITS.Quantity([1.0], "s")),
        ([1.0] * u.km, UNITS.Quantity([1.0], "m")),
        (UNITS.Quantity([1.0], "km"), [1.0] * u.m),
        ([1.0], [1.0] * u.m),
        ([1.0], UNITS.Quantity([1.0], "m")),
    ],
    ids=str,
)
def test_units_that_do_not_convert_are_refused_by_name(x, other):
    with pytest.raises(ValueError, match=r"^scale is in '\w+', which does not convert to"):
        gh.center(x, scale=other[0])
    with pytest.raises(ValueError, match=r"^y_pred is in"):
        gh.metrics.mae(x, other)
    if not isinstance(x, list):
        with pytest.raises(ValueError, match=r"^an item of x is in"):
            gh.center([x, other])
