# `make test` installs locked versions. This tries the two ends of what the project supports.
name: Dependencies

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
      - run: make lock
      - run: cargo update
      - run: make test

  oldest:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        id: free-threaded
        with:
          python-version: "3.14t"
          update-environment: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make packaging
        env:
          FREE_THREADED_PYTHON: ${{ steps.free-threaded.outputs.python-path }}
