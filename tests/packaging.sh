#!/usr/bin/env bash
# Installs the committed project in each way that a user might, away from the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR="$work/target"
unset PYO3_PYTHON

git clone --quiet "$root" "$work/source"
cd "$work"
awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' source/README.md > first.py

try() {
    echo "== pip install $*"
    python3 -m venv --clear venv
    # The dependencies may come from the last build, but the project itself must not.
    (cd source && cargo clean --quiet --release --package genhuber)
    venv/bin/pip install --quiet "$@"
    venv/bin/python first.py
    test "$(venv/bin/pip freeze | grep -cv -e '^genhuber' -e '^numpy')" = 0
}

(cd source && "$root/.venv/bin/maturin" build --release --out ../dist && "$root/.venv/bin/maturin" sdist --out ../dist)
oldest_numpy=$(sed -n 's/.*"numpy>=\([0-9.]*\)".*/\1/p' source/pyproject.toml)
try dist/*.whl
try dist/*.whl "numpy==$oldest_numpy"
try dist/*.tar.gz
try "git+file://$work/source"

echo "== cargo package"
(cd source && cargo package --locked)
tar -xf target/package/genhuber-*.crate
cargo new --quiet --vcs none user
cp source/examples/center.rs user/src/main.rs
cd user
cargo add --quiet genhuber --path ../genhuber-*/
cargo add --quiet ndarray@0.17
test "$(cargo tree | grep -c pyo3)" = 0
cargo run --quiet --release
