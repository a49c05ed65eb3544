"""The code in the manual and in examples/ runs, and the types serve a user."""

import pathlib
import re
import subprocess
import sys

import pytest

import genhuber as gh

ROOT = pathlib.Path(__file__).parents[2]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if PYTHON_BLOCK.search(page.read_text("utf-8"))
]


def run(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_each_page_runs(page, tmp_path):
    blocks = PYTHON_BLOCK.findall(page.read_text("utf-8"))
    if page.name == "recipes.md":
        # Each has to stand alone.
        blocks = [f"exec({block!r}, {{}})" for block in blocks]
    run("-W", "error::RuntimeWarning", "-c", "\n".join(blocks), cwd=tmp_path)


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    core, submodules = page.split("## Submodules")
    assert set(re.findall(r"`(\w+)`", core)) == {"genhuber", *gh.__all__} - {"impurity", "metrics"}
    rows = re.findall(r"^\| \[`(\w+)`.*\|(.*)\|$", submodules, re.MULTILINE)
    listed = {module: set(re.findall(r"\w+", names)) for module, names in rows}
    modules = [path.stem for path in ROOT.glob("python/genhuber/[a-z]*.py")]
    assert listed == {module: set(getattr(gh, module).__all__) for module in modules}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_each_example_prints_or_draws(example, tmp_path):
    picture = tmp_path / "picture.png"
    assert run(example, picture, cwd=tmp_path) or picture.stat().st_size


@pytest.mark.parametrize(
    ("module", "missing"),
    [
        ("frames", "narwhals"),
        ("jax", "jax"),
        ("lightgbm", "lightgbm"),
        ("plot", "matplotlib"),
        ("polars", "polars"),
        ("sklearn", "sklearn"),
        ("torch", "torch"),
        ("xarray", "xarray"),
        ("xgboost", "xgboost"),
    ],
)
def test_an_optional_module_names_its_extra(module, missing, tmp_path):
    code = f"""
import sys
sys.modules["{missing}"] = None
try:
    import genhuber.{module}
except ImportError as error:
    print(error)
"""
    assert f"genhuber[{module}]" in run("-c", code, cwd=tmp_path)


TYPED_USE = """
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import genhuber as gh
from genhuber.boosting import Objective

Float = np.floating[Any]
x = np.zeros((3, 4))
loss: gh.ResidualLoss = gh.Huber(delta=2.0)

assert_type(gh.center([1, 2.5], loss, scale="mad"), Float)
assert_type(gh.center(x, axis=0, nan_policy="omit"), NDArray[Float])
assert_type(gh.estimate(x).stderr, Float)
assert_type(gh.estimate(x, axis=(0,)).count, NDArray[np.intp])
assert_type(gh.mad(x, keepdims=True), NDArray[Float])
assert_type(gh.group_center(x, ["a", "b", "a"])[1], NDArray[Float])
assert_type(gh.rolling_center(x, 2), NDArray[Float])
assert_type(gh.estimate(x).interval(), tuple[Float, Float])
assert_type(gh.hampel(x, 3).outliers, NDArray[np.bool_])
assert_type(gh.qn(x), Float)
assert_type(gh.sn(x, axis=0), NDArray[Float])
assert_type(gh.difference(x, x), gh.Difference[Any])
assert_type(gh.Huber.with_efficiency(0.9), gh.Huber)
assert_type(gh.spatial_center(x), NDArray[Float])
assert_type(loss(x, 0.0), float)
assert_type(loss.gradient_hessian(x, x), tuple[NDArray[Float], NDArray[Float]])
assert_type(gh.metrics.rmse(x, x), float)
assert_type(gh.impurity.gini(["a", "b"]), float)
assert_type(Objective(gh.Logistic()).loss, gh.Loss)

# Each of these has to be an error, or mypy reports the comment as unused.
gh.center(x, nan_policy="skip")  # type: ignore[call-overload]
gh.center(x, gh.Logistic())  # type: ignore[call-overload]
gh.Huber("wide")  # type: ignore[arg-type]
"""


def test_typed_user_code_passes_mypy(tmp_path):
    assert "Success" in run("-m", "mypy", "--strict", "-c", TYPED_USE, cwd=tmp_path)
