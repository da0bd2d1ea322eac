# Each target builds .venv first, if it is missing or out of date.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test lint bench screenshots

run: $(READY)
	$(BIN)/python -m orangecontrib.cliff.tutorials

test: $(READY)
	$(BIN)/python -m pytest -n auto --maxprocesses 4

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA is a folder of .tab files; see doc/benchmarks.md.
bench: $(READY)
	$(if $(DATA),,$(error Name a folder of data sets: make bench DATA=folder))
	$(BIN)/python -m benchmarks.accuracy "$(DATA)"
	$(BIN)/python -m benchmarks.speed

screenshots: $(READY)
	$(BIN)/python doc/screenshots.py

$(READY): pyproject.toml setup.py $(wildcard doc/*.md doc/widgets/*.md)
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 10) or sys.exit("Python 3.10 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[qt6,test,lint,bench]"
	touch $@
