PYTHON ?= python3
BIN := .venv/bin
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: demo test lint bench packaging install

demo: install
	$(BIN)/python examples/demo.py

test: lint
	cargo test --locked
	cargo run --locked --example center
	$(BIN)/pytest -q -n 2

lint: .venv/test.stamp install
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --all-targets --features python -- -D warnings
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

# A release build, in place in python/genhuber.
install: .venv/build.stamp
	VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --release

# One stamp for each dependency group in pyproject.toml.
.venv/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
