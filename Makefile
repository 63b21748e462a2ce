PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test quick peers bench lint types

demo: $(VENV)/.core
	@$(BIN)/lineage demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto

quick: $(VENV)/.test
	$(BIN)/python -m pytest -n auto -m "not slow"

# The tests that compare with joblib, LangGraph and Hamilton. Here a missing peer is a failure.
peers: $(VENV)/.test $(VENV)/.bench
	LINEAGE_TEST_PEERS=required $(BIN)/python -m pytest -m peer

# The hash's tests on another Python, from conda-forge: `make hashes-3.14`. uv installs faster than pip.
hashes-%:
	micromamba create --quiet --yes --prefix "$(CURDIR)/build/python$*" --channel conda-forge python=$* uv
	build/python$*/bin/uv pip install --quiet --python build/python$*/bin/python --editable ".[test]"
	build/python$*/bin/python -m pytest -q $(wildcard tests/codehash tests/execution/observing)

# Everything that needs no model. DATA=folder adds the public dialogues, and AGAINST=checkout the last release.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks all $(if $(DATA),--data "$(DATA)") $(if $(AGAINST),--against "$(AGAINST)")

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
