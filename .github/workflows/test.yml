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
          key: tests-${{ hashFiles('tests/real.py') }}
      - run: sudo apt-get update && sudo apt-get install -y tmux
      - run: make lint
      # This runner has no TOKCLI_TEST_DATA. With CI unset, the tests that need it skip.
      - run: env -u CI make test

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
          key: downstream-${{ hashFiles('tests/real.py') }}
      - run: env -u CI make test-downstream
