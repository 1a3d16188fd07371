# Every target sets up what it needs: a virtual environment in .venv and, for the tests, a browser.
PYTHON ?= python3
VENV ?= .venv
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
READY := $(VENV)/.ready
TOOLS := .venv-tools/$(SCRIPTS)
EXTRAS ?= browser,xlsx
# Six keep two cores busy, since a test spends much of its time waiting for a server or a browser.
WORKERS ?= 6

.DEFAULT_GOAL := help
.PHONY: help setup demo test test-fast test-oldest compile lint test-apps schemas reference constraints
.PHONY: install dist secrets secrets-baseline check-install check-ci

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

DEV := --quiet --constraint constraints.txt --editable '.[dev]'
# uv installs in a third of pip's time. It does not read pip's settings, so it is left out where they name an index.
WITH_UV := test -z "$$PIP_INDEX_URL$$($(BIN)/python -m pip config get global.index-url 2>/dev/null)" \
	&& $(BIN)/python -m pip install --quiet uv \
	&& UV_NATIVE_TLS=1 $(BIN)/uv pip install --compile-bytecode --python $(BIN)/python

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.12 ...")'
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv $(VENV)
	$(WITH_UV) $(DEV) || $(BIN)/python -m pip install $(DEV)
	@touch $@

setup: $(READY) ## Make .venv, and install Chromium, Xvfb and xdotool where they are missing
	@$(BIN)/python scripts/ensure_browser.py --display

demo: $(READY) ## Verify the sample shop; ARGS='--fault NAME' switches on a defect
	@$(BIN)/python scripts/ensure_browser.py || echo "The demo needs no browser, and goes on."
	$(BIN)/e2e-verify demo $(ARGS)

lint: $(READY) ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Without byte code, each worker and each process that a test starts would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

compile: $(READY)
	$(BIN)/pytest --collect-only --quiet > /dev/null

test: $(READY) ## Lint, then run the tests; ARGS go to pytest
	$(MAKE) --no-print-directory --jobs 3 lint setup compile
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

test-fast: $(READY) ## Run the tests that need no browser and kill no process; ARGS go to pytest
	$(BIN)/pytest -n $(WORKERS) --dist loadfile -m 'not (apps or browser or slow)' $(ARGS)

test-oldest: $(READY) ## Run the tests with the oldest version of each dependency that pyproject.toml allows
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --extra browser --extra xlsx --resolution lowest-direct \
		--no-deps --output-file .venv-oldest.txt
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python .venv-oldest
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-oldest --constraint .venv-oldest.txt --editable '.[dev]'
	.venv-oldest/$(SCRIPTS)/pytest --timeout 600 -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

test-apps: setup ## Run the tests against real Gitea, Django, Wagtail, Directus and Vendure (needs micromamba and a C++ compiler)
	$(BIN)/pytest -m apps $(ARGS)

schemas: $(READY) ## Write schemas/ from the models
	$(BIN)/python scripts/write_schemas.py

reference: $(READY) ## Write docs/reference/ from the commands, the models and the reason codes
	$(BIN)/python scripts/write_reference.py

constraints: $(READY) ## Pin new dependencies in constraints.txt; ARGS=--upgrade moves every pin
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make constraints' --output-file constraints.txt $(ARGS)

install: ## Install this checkout for PYTHON; CLEAN=1 insists on a clean tree, COMMIT=SHA also on that commit
	$(PYTHON) scripts/install.py --extras '$(EXTRAS)' --commit '$(COMMIT)' $(if $(CLEAN),--clean)

.venv-tools/.ready: scripts/tools.txt
	$(PYTHON) -m venv .venv-tools
	$(TOOLS)/python -m pip install --quiet --requirement $<
	@touch $@

dist: secrets ## Build and check the wheel and the source archive, a wheelhouse and an SBOM, in dist/
	rm -rf dist .venv-sbom
	$(TOOLS)/python -m build --quiet
	$(TOOLS)/python scripts/check_dist.py dist/*.whl dist/*.tar.gz
	$(TOOLS)/python -m pip wheel --quiet --constraint constraints.txt --wheel-dir dist/wheelhouse "$$(echo dist/*.whl)[$(EXTRAS)]"
	$(PYTHON) -m venv --without-pip .venv-sbom
	$(TOOLS)/python -m pip --isolated --python .venv-sbom install --quiet --no-compile --no-index \
		--find-links dist/wheelhouse 'e2e-verification[$(EXTRAS)]'
	$(TOOLS)/cyclonedx-py environment .venv-sbom --output-reproducible --output-file dist/sbom.cdx.json
	rm -rf .venv-sbom

# --no-verify: by default a finding is sent to its vendor, to see whether it is live.
secrets: .venv-tools/.ready ## Scan the tracked files for secrets
	git ls-files -z | xargs -0 $(TOOLS)/detect-secrets-hook --no-verify --baseline .secrets.baseline

secrets-baseline: .venv-tools/.ready ## Accept what `make secrets` finds today as sample data
	$(TOOLS)/detect-secrets scan --no-verify --slim --disable-plugin KeywordDetector \
		--exclude-files '^\.secrets\.baseline$$' > .secrets.baseline

check-install: dist setup ## Run the demo from the wheel, a git URL and the wheelhouse
	$(BIN)/python scripts/check_install.py

check-ci: .venv-tools/.ready ## Check the CI files against their schemas, and with actionlint (on PATH)
	$(TOOLS)/check-jsonschema --builtin-schema github-actions action.yml
	$(TOOLS)/check-jsonschema --builtin-schema github-workflows .github/workflows/*.yml examples/ci/github-*.yml
	$(TOOLS)/check-jsonschema --builtin-schema gitlab-ci examples/ci/gitlab-*.yml
	$(TOOLS)/check-jsonschema --builtin-schema compose-spec compose.yaml
	$(TOOLS)/kubernetes-validate --strict examples/ci/kubernetes-*.yaml
	actionlint .github/workflows/*.yml examples/ci/github-*.yml

.PHONY: bench crash soundness detection steadiness sabotage published-bugs bench-watch

bench: setup ## Time e2e-verify beside its peers (needs npm and micromamba, and an idle machine)
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-watch: setup ## Time --watch on the sample shop, from a save to its verdict
	$(BIN)/python -m benchmarks.watch

crash: $(READY) ## Kill runs at 500 seeded moments, and count duplicates and orphans
	$(BIN)/python -m benchmarks.crash $(ARGS)

soundness: $(READY) ## Run 5,000 generated applications, and count false PASSes and needless REVIEWs
	$(BIN)/python -m benchmarks.soundness $(ARGS)

detection: setup ## Run every seeded fault and healthy target, and print caught, missed and false alarms
	$(BIN)/python -m benchmarks.detection

steadiness: setup ## Run the healthy shop's pages 20 times in a row, and list each check that does not pass
	$(BIN)/python -m benchmarks.steadiness $(ARGS)

sabotage: $(READY) ## Break the code that keeps the promises a line at a time, and list what no test notices
	$(BIN)/python -m benchmarks.sabotage $(ARGS)

published-bugs: $(READY) ## Count the ten published bugs that are found when told, by policy and blind
	$(BIN)/python -m benchmarks.published_bugs $(ARGS)

.PHONY: fuzz

fuzz: $(READY) ## Feed mutated inputs to our parsers for 4 minutes, and list each crash or hang (needs Linux)
	$(BIN)/python -m pip install --quiet atheris==3.0.0
	$(BIN)/python -m benchmarks.fuzz $(ARGS)
