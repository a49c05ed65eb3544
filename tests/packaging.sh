#!/usr/bin/env bash
# Installs the committed project in each way that a user might, away from the checkout.
# It takes a free-threaded Python from FREE_THREADED_PYTHON, or else from conda-forge by micromamba.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR="$work/target"
unset PYO3_PYTHON VIRTUAL_ENV
python=python3

git clone --quiet "$root" "$work/source"
cd "$work"

try() {
    echo "== pip install $*"
    "$python" -m venv --clear venv
    # The dependencies may come from the last build, but the project itself must not.
    (cd source && cargo clean --quiet --release --package genhuber)
    venv/bin/pip install --quiet "$@"
    venv/bin/python source/examples/demo.py
    test "$(venv/bin/pip freeze | grep -cv -e '^genhuber' -e '^numpy')" = 0
}

(cd source && "$root/.venv/bin/maturin" build --release --out ../dist && "$root/.venv/bin/maturin" sdist --out ../dist)
oldest_numpy=$(sed -n 's/.*"numpy>=\([0-9.]*\)".*/\1/p' source/pyproject.toml)
try dist/*.whl
try dist/*.whl "numpy==$oldest_numpy"
# The wheel has shown that an optimized build works. The builds from here on need only find their files.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off
try dist/*.tar.gz

# No wheel serves a free-threaded Python, so it takes the turn of the install from git.
python=${FREE_THREADED_PYTHON:-$work/free-threaded/bin/python}
if [[ -z ${FREE_THREADED_PYTHON:-} ]]; then
    micromamba create --quiet --yes --prefix "$work/free-threaded" -c conda-forge python-freethreading
fi
try "git+file://$work/source"
echo "== the import turns the GIL back on"
venv/bin/python -W ignore::RuntimeWarning -c '
import sys
assert not sys._is_gil_enabled()
import genhuber
assert sys._is_gil_enabled()
assert genhuber.center(range(200_001)) == 100_000
'

# Installs the extras that these options pick, at the lowest versions that pyproject.toml allows.
install_lowest() {
    local uv=$root/.venv/bin/uv
    python3 -m venv --clear --without-pip venv
    "$uv" pip install --quiet --python venv --resolution lowest-direct -r source/pyproject.toml "$@"
    "$uv" pip freeze --quiet --python venv > lowest.txt
    # xgboost-cpu would overwrite the XGBoost under test.
    "$uv" pip install --quiet --python venv --constraints lowest.txt --excludes <(echo xgboost-cpu) \
        --group source/pyproject.toml:test dist/*.whl
}

# Old libraries warn of each other, which says nothing about this one.
run_tests() {
    (cd source/tests/python && "$work/venv/bin/pytest" -q -n 2 -W ignore::DeprecationWarning \
        -W "ignore:X does not have valid feature names:UserWarning" "$@")
}

echo "== the optional modules, at their lowest versions"
# JAX would pull NumPy up from its floor.
install_lowest --all-extras --excludes <(printf 'jax\ntorch\n')
run_tests input learning centers/test_dask.py test_frames.py test_plot.py test_polars.py test_xarray.py

echo "== PyTorch and JAX, at their lowest versions"
install_lowest --extra jax --extra torch
"$root/.venv/bin/uv" pip install --quiet --python venv --constraints lowest.txt optax
run_tests frameworks

echo "== cargo package"
# The program below builds what was packed, so Cargo need not.
(cd source && cargo package --locked --no-verify)
tar -xf target/package/genhuber-*.crate
cargo new --quiet --vcs none user
cp source/examples/center.rs user/src/main.rs
cd user
cargo add --quiet genhuber --path ../genhuber-*/
cargo add --quiet ndarray@0.17
test "$(cargo tree | grep -c pyo3)" = 0
cargo run --quiet --release
