# Each target sets up all that it needs in .venv. They need Python 3.11 or later and a C compiler.

PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
DEMO := build/demo
DOWNSTREAM := .downstream/bin
DOWNSTREAM_PIP := $(DOWNSTREAM)/python -m pip install --quiet --root-user-action ignore
PACKAGE := $(shell find tokcli -name __pycache__ -prune -o -print)
NATIVE_SOURCES := $(shell find native/src -name '*.rs') native/build.rs native/Cargo.toml native/Cargo.lock

# Without Rust on the path, a toolchain is fetched into .toolchain, and used from there.
ifeq ($(shell command -v cargo),)
TOOLCHAIN := .toolchain/env
RUST := . $(TOOLCHAIN) &&
endif
CARGO := $(RUST) cd native && PYO3_PYTHON=../$(BIN)/python PYO3_BUILD_EXTENSION_MODULE=1 cargo

# The tests start the command thousands of times, and would compile it each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-data test-downstream test-released lint docs install clean

demo: install
	@mkdir -p $(DEMO)
	$(BIN)/tokcli train sample_corpora --vocab 2000 -o $(DEMO)/tokenizer.json
	$(BIN)/tokcli inspect -t $(DEMO)/tokenizer.json "The lowest tide uncovered the newest map."
	$(BIN)/tokcli compare -t $(DEMO)/tokenizer.json -t builtin \
		sample_corpora/prose.txt sample_corpora/code.txt sample_corpora/languages/hin.txt

test: install .venv/has-test
	$(CARGO) test --release --locked --quiet
	$(BIN)/pytest --quiet --numprocesses auto --dist loadfile --durations 10
	@echo "Two more suites did not run: make test-downstream and make test-released."

# Downloads OpenAI's rank files, NTREX and JTokkit's vectors. Without them, many tests skip.
test-data: install .venv/has-test
	$(BIN)/python -m tests.fetch

# Builds each released commit from the git history, and runs it beside today's code.
test-released: install .venv/has-test
	$(RUST) $(BIN)/pytest --quiet tests/released

# Hands our files to PyTorch, llama.cpp and the libraries built on them. It also needs micromamba.
test-downstream: .downstream/has-tokcli
	$(DOWNSTREAM)/pytest --quiet --durations 10 tests/downstream

lint: install .venv/has-test .venv/has-lint
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --allowlist .ci/stubtest.txt tokcli._native
	$(BIN)/lint-imports
	$(CARGO) fmt --check
	$(CARGO) clippy --all-targets --locked --quiet -- --deny warnings

docs: install .venv/has-test
	$(BIN)/python docs/commands.py
	$(BIN)/python -m tests.docs

install: .venv/has-tokcli

clean:
	rm -rf .venv .downstream .toolchain build native/target tokcli/_native.*so

.venv/has-pip:
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	@touch $@

.venv/has-tokcli: .venv/has-pip $(TOOLCHAIN) pyproject.toml $(NATIVE_SOURCES)
	@echo "Building tokcli. The first time, this takes a few minutes."
	$(RUST) $(PIP) --editable .
	@touch $@

.venv/has-test .venv/has-lint: .venv/has-%: .venv/has-pip pyproject.toml
	$(PIP) --group $*
	@touch $@

.downstream/has-conda:
	micromamba create --yes --quiet --prefix ./.downstream --override-channels --channel conda-forge \
		python=3.12 pytorch-cpu=2.13.0 llama.cpp=9222 'pip>=25.1'
	@touch $@

.downstream/has-tools: .downstream/has-conda pyproject.toml
	$(DOWNSTREAM_PIP) --group downstream
	@touch $@

# One wheel serves every Python, and building it in .venv reuses the extension that is built there.
.downstream/has-tokcli: .downstream/has-tools .venv/has-tokcli $(PACKAGE)
	rm -rf build/wheel
	$(RUST) $(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir build/wheel .
	$(DOWNSTREAM_PIP) --force-reinstall --no-deps build/wheel/*.whl
	$(DOWNSTREAM_PIP) build/wheel/*.whl
	@touch $@

.toolchain/env: | .venv/has-pip
	$(PIP) puccinialin
	$(BIN)/python -m puccinialin --location $(CURDIR)/.toolchain --info-json .venv/rust.json
	$(BIN)/python -c 'import json, shlex; \
		env = json.load(open(".venv/rust.json"))["env"]; \
		print(*(f"export {name}={shlex.quote(env[name])}" for name in env), sep="\n")' > $@
