PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test bench lint types

demo: $(VENV)/.core
	@$(BIN)/lineage demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto

# Everything that needs no model. DATA=folder adds the public dialogues.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks all $(if $(DATA),--data "$(DATA)")

lint: $(VENV)/.lint types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy does not follow setuptools' package-dir, so it checks the installed layout, made of links.
types: $(VENV)/.lint
	@rm -rf build/types && mkdir -p build/types/lineage
	@ln -s "$(CURDIR)"/lineage/* "$(CURDIR)"/rules "$(CURDIR)"/nodes "$(CURDIR)"/pipelines build/types/lineage
	cd build/types && "$(abspath $(BIN))/mypy" --config-file ../../pyproject.toml --cache-dir ../mypy -p lineage

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(INSTALL) . && touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(INSTALL) ".[$*]" && touch $@
