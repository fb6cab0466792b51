name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tokcli-tests
          key: tests-${{ hashFiles('tests/real.py', 'tests/fetch.py') }}
      # The runner already has Chromium.
      - run: sudo apt-get update && sudo apt-get install -y tmux zsh
      - run: make lint
      # GitHub sets CI, under which a test fails if its data or its tools are missing.
      - run: make test-data test

  released:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test-data test-released

  downstream:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tokcli-tests
          key: downstream-${{ hashFiles('tests/real.py', 'tests/fetch.py') }}
      - run: make test-data test-downstream
