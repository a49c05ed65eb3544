# Tests the project and builds its wheels. It publishes nothing.
name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test
      - run: make docs

  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            options: --zig --compatibility manylinux_2_28
          - os: ubuntu-24.04-arm
            options: --zig --compatibility manylinux_2_28
          - os: macos-latest
          - os: windows-latest
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install uv
      - run: uv pip install --system --constraints requirements.lock --group wheels --group test
      - run: cargo test --locked
      - run: maturin build --release --out dist ${{ matrix.options }}
      - run: uv pip install --system dist/*.whl
      # The rest of the suite needs PyTorch, JAX or Unix, and runs in the job above.
      - run: >-
          pytest -q -n auto tests/python/centers tests/python/losses
          tests/python/test_impurity.py tests/python/test_metrics.py
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
