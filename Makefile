PYTHON ?= python3
BIN := .venv/bin
export PYO3_PYTHON := $(abspath $(BIN)/python)
export VIRTUAL_ENV := $(abspath .venv)
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test check lint bench packaging install develop

demo: install
	$(BIN)/python examples/demo.py

test: lint
	cargo test --locked
	cargo run --locked --example center
	$(BIN)/pytest -q -n 2 --dist worksteal

check: .venv/test.stamp develop
	cargo fmt --check
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist worksteal -x tests/python/centers tests/python/losses --ignore-glob "*dask*"

lint: .venv/test.stamp develop
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --features python -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/python tests/layers.py
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest genhuber --mypy-config-file pyproject.toml

bench: .venv/test.stamp .venv/bench.stamp install
	$(BIN)/python benches/compare.py

packaging: .venv/build.stamp
	tests/packaging.sh

# Both build in place, in python/genhuber: one for speed, and one for tests.
install: .venv/build.stamp
	$(BIN)/maturin develop --uv --release

develop: .venv/build.stamp
	$(BIN)/maturin develop --uv

# One stamp for each dependency group in pyproject.toml.
.venv/%.stamp: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --group $*
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
