# Every target sets up what it needs: a virtual environment in .venv and, for the tests, a browser.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := $(VENV)/.ready

.DEFAULT_GOAL := help
.PHONY: help setup demo test lint test-apps schemas constraints

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.12 ...")'
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

setup: $(READY) ## Make .venv, and install Chromium if there is none
	@$(BIN)/python scripts/ensure_browser.py

demo: $(READY) ## Verify the sample shop; ARGS='--fault NAME' switches on a defect
	@$(BIN)/python scripts/ensure_browser.py || echo "The demo needs no browser, and goes on."
	$(BIN)/e2e-verify demo $(ARGS)

lint: $(READY) ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint setup ## Lint, then run the tests; ARGS go to pytest
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

test-apps: setup ## Run the tests against real Gitea and Django (needs gitea or micromamba)
	$(BIN)/pytest -m apps $(ARGS)

schemas: $(READY) ## Write schemas/ from the models
	$(BIN)/python scripts/write_schemas.py

constraints: $(READY) ## Pin new dependencies in constraints.txt; ARGS=--upgrade moves every pin
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make constraints' --output-file constraints.txt $(ARGS)
