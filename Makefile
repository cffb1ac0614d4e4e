PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
MARKS ?= not slow
LEAST ?= .venv/least

.PHONY: demo test test-all test-least lint docs benchmarks

demo: .venv/ready
	$(BIN)/csnet run corner-point

test: .venv/ready
	$(BIN)/python -m compileall -q csnet fusion sensors # once, not in each of the tests' processes
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 3 --dist loadfile -m "$(MARKS)"

test-all:
	$(MAKE) test MARKS=

# Every dependency at the least version that pyproject.toml allows. TESTS narrows the run.
test-least:
	$(PYTHON) -m venv --clear $(LEAST)
	$(LEAST)/bin/pip install -q uv
	$(LEAST)/bin/uv pip install -q --compile-bytecode --python $(LEAST) --resolution lowest-direct -e '.[dev]'
	NUMBA_CACHE_DIR=$(abspath $(LEAST))/kernels $(LEAST)/bin/pytest -q $(TESTS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -n 2

docs: .venv/ready
	$(BIN)/python docs/scenario_reference.py > docs/scenario.md
	$(BIN)/python docs/overview.py
	$(BIN)/python docs/tutorials.py

benchmarks: .venv/ready
	$(BIN)/pip install -q -e '.[benchmarks]'
	$(BIN)/python -m benchmarks

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -e '.[dev]'
	-$(BIN)/python -W ignore -m compileall -qq -j0 -x /tests/ .venv/lib # pip would use one core, and compile libraries' tests too
	touch $@
