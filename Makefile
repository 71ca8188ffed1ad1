# Needs only make and Python 3.11 or newer. Everything is installed into .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark validate

demo: $(VENV)/.installed
	$(BIN)/thetahat fit examples/data/sea_temperature.csv --model gev --x temperature --of "quantile(0.99)"

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python benchmarks/page.py

validate: $(VENV)/.installed-test
	$(BIN)/python validation/page.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
