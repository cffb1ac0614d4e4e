PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs benchmarks

demo: .venv/ready
	$(BIN)/csnet run corner-point

test: .venv/ready
	$(BIN)/pytest -q

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/ready
	$(BIN)/python docs/scenario_reference.py > docs/scenario.md
	$(BIN)/python docs/overview.py

benchmarks: .venv/ready
	$(BIN)/pip install -q -e '.[benchmarks]'
	$(BIN)/python -m benchmarks

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
