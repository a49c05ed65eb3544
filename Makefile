PYTHON ?= python3
BIN := .venv/bin
export PYO3_PYTHON := $(abspath $(BIN)/python)
export VIRTUAL_ENV := $(abspath .venv)
# Without cached bytecode, each test process would compile PyTorch anew.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test check lint bench packaging wheels docs lock install develop
.PHONY: lint-rust lint-python stubs test-rust test-python

demo: install
	$(BIN)/python examples/demo.py

# Side by side, since most steps keep only one core busy. Cargo's cache for edits slows a whole build.
test:
	CARGO_INCREMENTAL=0 $(MAKE) -j test-python test-rust lint

lint: lint-python lint-rust stubs

test-rust:
	cargo test --locked
	cargo run --locked --profile test --example center

test-python: .venv/frameworks.stamp develop
	$(BIN)/pytest -q -n 2 --dist worksteal

lint-rust: | $(BIN)/uv
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --features python -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --features python

lint-python: .venv/frameworks.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=python $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/python tests/layers.py
	$(BIN)/mypy

stubs: .venv/test.stamp develop
	$(BIN)/python -m mypy.stubtest genhuber._genhuber --mypy-config-file pyproject.toml

# Without the slowest: the comparisons with mpmath and brute force, and Dask.
check:
	$(MAKE) -j lint-python develop
	cargo fmt --check
	$(BIN)/pytest -q -n 2 --dist worksteal -x tests/python/centers tests/python/losses tests/python/input \
		$(foreach name,accuracy conformance dask global_search,--ignore-glob "*$(name)*")

bench: .venv/frameworks.stamp .venv/bench.stamp install
	$(BIN)/python benches/compare.py

packaging: .venv/build.stamp
	tests/packaging.sh

wheels: .venv/wheels.stamp
	tests/wheels.sh $(STEPS)

# The pages link to files all over the repository, so MkDocs gets a copy with the same layout.
docs: .venv/docs.stamp
	rm -rf target/pages
	mkdir -p target/pages
	cp -R README.md CHANGELOG.md CONTRIBUTING.md LICENSE benches docs examples tests target/pages
	$(BIN)/mkdocs build --strict

# The newest versions of every dependency group, for all platforms and Pythons.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.lock \
		$(addprefix --group ,build test frameworks bench wheels docs)

# Both build in place, in python/genhuber: one for speed, and one for tests.
install: .venv/build.stamp
	$(BIN)/maturin develop --uv --release

develop: .venv/build.stamp
	$(BIN)/maturin develop --uv

# One stamp for each dependency group in pyproject.toml.
.venv/frameworks.stamp: .venv/test.stamp

.venv/%.stamp: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --constraints requirements.lock --group $*
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
