"""The accuracy holds with each instruction set that this processor has."""

import functools
import pathlib

import pytest
from numpy._core._multiarray_umath import __cpu_features__ as CPU_FEATURES
from processes import run_python

HERE = pathlib.Path(__file__).parent
NAMES = ["accuracy", "error_bars", "groups_and_windows", "scales", "time_windows"]
FILES = [HERE / "losses/test_conformance.py", *(HERE / f"centers/test_{name}.py" for name in NAMES)]


@functools.cache
def level(**environment):
    return run_python("gh.show_config()", **environment).splitlines()[1].split()[-1]


@pytest.mark.parametrize("cap", ["avx2", "baseline"])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_cap_gives_its_level_and_the_accuracy_holds_there(file, cap):
    if CPU_FEATURES.get("ASIMD"):
        expected = "neon"
    else:
        expected = cap if CPU_FEATURES["AVX2"] and CPU_FEATURES["FMA3"] else "baseline"
    assert level(GENHUBER_SIMD=cap) == expected
    # At the level that needs no cap, the file runs anyway.
    if expected != level():
        arguments = ["-q", "-p", "no:cacheprovider", str(file)]
        run_python(f"import pytest; raise SystemExit(pytest.main({arguments}))", GENHUBER_SIMD=cap)
