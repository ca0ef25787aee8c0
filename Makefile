# Every target sets up what it needs, given Linux, Python 3.11+ and make.

PYTHON ?= python3
BIN := .venv/bin
PINS := operator/constraints.txt
INSTALLED := .venv/.installed

.PHONY: help install demo test lint bench e2e generate pins compiled

help: ## List the targets
	@sed -n 's/^\([a-z0-9]*\):.*## /\1\t/p' Makefile | expand -t 10

install: compiled ## Create .venv, with the commands and the development tools

demo: $(INSTALLED) ## Run the operator on a local control plane; KEEP=1 leaves it running
	@exec $(BIN)/python -m footprint.sandbox $(if $(filter-out 0,$(KEEP)),--keep) $(ARGS)

test: compiled ## Run the unit, conformance and integration tests; ARGS go to pytest
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(INSTALLED) ## Check style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: compiled ## Run the benchmarks; ARGS go to them
	$(BIN)/python -m tests.benchmark $(ARGS)

e2e: $(INSTALLED) ## Test the image on a kind cluster (needs Docker)
	tests/e2e/kind.sh

generate: $(INSTALLED) ## Rewrite the generated files
	$(BIN)/python -m generate

pins: ## Move every dependency to its newest allowed version
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --editable '.[dev]'
	build/pins/bin/python -m pip freeze --exclude-editable > $(PINS)

# As an ordinary install is. Where Python may not write bytecode, each process would otherwise compile the source anew.
compiled: $(INSTALLED)
	@$(BIN)/python -m compileall -q operator

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml $(PINS) | $(BIN)/pip
	@echo "Installing Python dependencies into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(PINS) --editable '.[dev]'
	@touch $@
