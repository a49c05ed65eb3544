"""Data in any ordinary form gives the result of clean data, and is never changed."""

import datetime
import decimal
import tracemalloc

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from astropy.io import fits

import genhuber as gh

X = np.random.default_rng(0).integers(0, 100, (6, 50, 4)).astype(float)


def packed_field(x):
    records = np.zeros(x.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = x
    return records["value"]


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "strided": lambda x: np.repeat(np.repeat(x, 2, axis=1), 3, axis=2)[:, ::2, ::3],
    "cropped": lambda x: np.pad(x, 1)[1:-1, 1:-1, 1:-1],
    "big-endian": lambda x: x.astype(">f8"),
    "packed": packed_field,
    "unaligned": unaligned,
    "masked": np.ma.array,
    **{
        str(np.dtype(code)) + code: lambda x, code=code: x.astype(code)
        for code in np.typecodes["AllInteger"] + "gO"
    },
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("axis", [None, 0, 1, (0, 2)])
def test_every_form_gives_the_same_result(form, axis):
    x = form(X)
    found = gh.center(x, axis=axis, weights=form(X % 3 + 1))
    np.testing.assert_allclose(found, gh.center(X, axis=axis, weights=X % 3 + 1), rtol=1e-13)
    np.testing.assert_array_equal(
        gh.Huber().value(x, X / 2), gh.Huber().value(X, X / 2), strict=True
    )
    np.testing.assert_array_equal(np.asarray(x, float), X)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, None, 2, 7], dtype="Int64"),
        pd.Series([1, None, 2, 7], dtype="Float64"),
        pd.Series([1, None, 2, 7], dtype="int32[pyarrow]"),
        pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [2.0, 7.0]}),
        pl.Series([1, None, 2, 7]),
        pa.chunked_array([[1, None], [2, 7]]),
        pa.chunked_array([[1, None], [2, 7]]).dictionary_encode(),
        pa.table({"a": pa.array([1, None, 2, 7]).dictionary_encode()}),
        pl.Series([1, None, 2, 7], dtype=pl.Int8),
        [decimal.Decimal(1), None, 2, 7.0],
    ],
    ids=lambda column: type(column).__name__,
)
def test_a_missing_value_is_nan(column):
    assert np.isnan(gh.center(column, axis=None, nan_policy="propagate"))
    assert gh.center(column, axis=None, nan_policy="omit") == pytest.approx(
        gh.center([1, 2, 7]), rel=1e-14
    )


def test_a_list_of_masked_arrays_keeps_its_masks():
    frames = [np.array([1.0, 2.0]), np.ma.array([3.0, 1e9], mask=[False, True])]
    np.testing.assert_array_equal(gh.center(frames, gh.Squared(), axis=0), [2, 2])


def test_read_only_memory_map(tmp_path):
    x = np.random.default_rng(1).normal(size=(3, 100_000)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    for axis in (None, 0, 1):
        np.testing.assert_array_equal(gh.center(mapped, axis=axis), gh.center(x, axis=axis))


@pytest.mark.parametrize(
    ("given", "result"),
    [
        (ml_dtypes.bfloat16, "f4"),
        (ml_dtypes.float8_e4m3fn, "f4"),
        ("i1", "f8"),
        ("f2", "f4"),
        ("f4", "f4"),
        (">f4", "f4"),
        ("f8", "f8"),
        ("u2", "f8"),
        ("?", "f8"),
    ],
)
def test_result_types(given, result):
    x = np.ones(3, given)
    assert type(gh.center(x, scale=1.0, weights=[0.1, 1, 1])) is np.dtype(result).type
    assert gh.Huber().gradient(x, 0.5).dtype == result


NUMBER_TYPES = [
    np.dtype(ml_dtypes.bfloat16),
    *dict.fromkeys(
        np.dtype(code).newbyteorder(order)
        for code in np.typecodes["AllInteger"] + "efd"
        for order in "<>"
    ),
    # Only the x87's long double is read in place.
    *[np.dtype(np.longdouble)] * (np.finfo(np.longdouble).nmant == 63),
]


def all_kinds_of_value(dtype):
    """Every bit pattern of a short type, and random ones and the extremes of a long one."""
    rng = np.random.default_rng(2)
    if dtype.itemsize <= 2:
        return np.arange(2**16, dtype=np.uint16).view(dtype)
    if dtype.kind != "f":
        ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0], dtype)
        return np.frombuffer(rng.bytes(8000) + ends.tobytes(), dtype)
    exponents = rng.integers(
        *np.clip([np.finfo(dtype).minexp - 9, np.finfo(dtype).maxexp], -1100, 1100), 2000
    )
    values = np.ldexp(rng.uniform(-1, 1, 2000).astype(np.longdouble) / 3, exponents)
    return np.r_[values, 0, np.inf, -np.inf, np.nan].astype(dtype)


@pytest.mark.parametrize("dtype", NUMBER_TYPES, ids=str)
def test_every_number_type_is_read_as_numpy_converts_it(dtype):
    x = all_kinds_of_value(dtype)
    with np.errstate(all="ignore"):
        expected = x.astype(float)
    # The median of a lane of one sample is that sample.
    found = gh.center(x[:, None], gh.Absolute(), axis=1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=5e-324)


def peak_memory(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", NUMBER_TYPES, ids=str)
def test_every_number_type_is_read_in_place(dtype):
    plain = np.random.default_rng(3).integers(0, 100, (300, 40, 30)).astype(float)
    x = plain.astype(dtype)
    calls = [
        lambda x: gh.center(x),
        lambda x: gh.center(x, axis=0, weights=x),
        lambda x: gh.center(x[::-1, :5].T, axis=0),
        lambda x: gh.mad(x[:, :, ::2], axis=(0, 2)),
        lambda x: gh.metrics.mae(x, x[::-1]),
    ]
    for call in calls:
        found, peak = peak_memory(lambda call=call: call(x))
        np.testing.assert_allclose(found, call(plain), rtol=2e-5 if dtype.itemsize < 8 else 1e-13)
        assert peak < x.size / 4


def test_a_memory_mapped_fits_stack_is_read_in_place(tmp_path):
    stack = np.random.default_rng(4).normal(size=(25, 100, 100)).astype(np.float32)
    fits.writeto(tmp_path / "stack.fits", stack)
    with fits.open(tmp_path / "stack.fits", memmap=True) as file:
        mapped = file[0].data
        found, peak = peak_memory(lambda: gh.center(mapped, axis=0))
    assert mapped.dtype == ">f4"
    np.testing.assert_array_equal(found, gh.center(stack, axis=0), strict=True)
    assert peak < stack.nbytes / 10


@pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 1 has no more than 32")
def test_more_dimensions_than_a_rust_view_has():
    deep = X.reshape(6, *[1] * 20, 50, *[1] * 20, 4)
    found = gh.center(deep, axis=(3, 21), weights=deep + 1)
    np.testing.assert_array_equal(found.squeeze(), gh.center(X, axis=1, weights=X + 1))
    np.testing.assert_array_equal(gh.Huber().value(deep, 0.0).squeeze(), gh.Huber().rho(X))


def test_a_scalar_is_its_own_center():
    assert type(gh.center(3)) is np.float64
    assert gh.center(3) == 3


@pytest.mark.parametrize(
    "x",
    [
        [1j],
        ["1"],
        [b"1"],
        [datetime.time.min],
        pd.Series(["1"]),
        {1: 2},
    ],
    ids=repr,
)
def test_what_is_not_a_real_number_is_refused_by_name(x):
    with pytest.raises(TypeError, match="x must hold real numbers"):
        gh.center(x)
    with pytest.raises(TypeError, match="y_pred must hold real numbers"):
        gh.Huber()([1.0], x)


def test_ragged_lists_are_refused_by_name():
    with pytest.raises(ValueError, match="x is not a rectangular array"):
        gh.center([[1], [2, 3]])


def test_a_column_never_broadcasts_against_a_row():
    with pytest.raises(ValueError, match=r"equal shapes.*\(3,\) and \(3, 1\)"):
        gh.Huber()(np.ones(3), np.ones((3, 1)))


@pytest.mark.parametrize("shift", [0, 1])
def test_out_may_overlap_an_input(shift):
    buffer = np.linspace(-3, 3, 100_001)
    y_pred, out = buffer[:-1], buffer[shift:][:100_000]
    expected = np.tanh(y_pred)
    assert gh.LogCosh().gradient(0.0, y_pred, out=out) is out
    np.testing.assert_allclose(out, expected, rtol=1e-14)


def test_out_may_be_strided():
    both = np.zeros((3, 2))
    gh.Squared().gradient_hessian([0, 0, 0], [1, 2, 3], out=(both[:, 0], both[:, 1]))
    np.testing.assert_array_equal(both, [[2, 2], [4, 2], [6, 2]])


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        ([0.0] * 3, TypeError, "out must be a NumPy array"),
        (np.zeros(3, np.float32), TypeError, "out must have dtype float64"),
        (np.zeros(4), ValueError, "out must have shape"),
        (np.broadcast_to(0.0, 3), ValueError, "out is read-only"),
    ],
)
def test_a_bad_out_is_refused(out, error, message):
    with pytest.raises(error, match=message):
        gh.Huber().value(np.ones(3), 0.0, out=out)


def test_the_two_outs_must_differ():
    out = np.zeros(3)
    with pytest.raises(ValueError, match="do not overlap"):
        gh.Huber().gradient_hessian(np.ones(3), 0.0, out=(out, out))


def test_a_list_of_memory_mapped_frames_is_read_in_place(tmp_path):
    stack = np.random.default_rng(4).normal(size=(25, 100, 100)).astype(np.float32)
    for at, frame in enumerate(stack):
        np.save(tmp_path / f"{at}.npy", frame)
    frames = [np.load(tmp_path / f"{at}.npy", "r") for at in range(25)]
    found, peak = peak_memory(lambda: gh.center(frames, axis=0))
    np.testing.assert_array_equal(found, gh.center(stack, axis=0), strict=True)
    assert peak < stack.nbytes / 10


@pytest.mark.parametrize(
    "make",
    [np.array, list, np.uint64, pd.Series, pl.Series, pa.array, lambda x: pd.array([*x, None])],
)
def test_integers_too_wide_for_a_float_keep_their_digits(make):
    offsets = np.array([0, 10, 20, 30, 40])
    x = make((1_760_000_000_000_000_000 + offsets).tolist())
    assert gh.mad(x, nan_policy="omit") == pytest.approx(14.826, abs=1e-3)
    np.testing.assert_allclose(np.asarray(gh.zscore(x))[:5], gh.zscore(offsets), atol=1e-12)


def test_wide_integers_are_subtracted_before_they_round():
    x = 1_760_000_000_000_000_000 + np.array([0, 10, 20, 30, 40])
    assert gh.metrics.mae(x, x + 5) == gh.metrics.rmse(x, x + 5) == gh.Absolute()(x, x - 5) == 5
    assert gh.difference(x + 5, x).difference == 5
