PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps
# Three keep two cores busy, since some tests wait for a deadline.
PYTEST := $(BIN)/pytest -n 3 --dist loadgroup
BUILD_EXPLORER := $(BIN)/python explorer/build.py
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: demo explorer test quick services bench check format schema lock

demo: .venv/runtime  ## Serve the sample lakehouse. ARGS="--port 9000" passes flags.
	-$(BUILD_EXPLORER)
	$(BIN)/lakegraph demo $(ARGS)

explorer: .venv/runtime  ## Compile the web app, if Node.js is there and the sources have changed.
	$(BUILD_EXPLORER)

test: .venv/dev  ## Every test, with Trino, PostgreSQL and S3.
	$(BUILD_EXPLORER)
	$(PYTEST) $(ARGS)

quick: .venv/dev  ## The tests that need no service.
	$(PYTEST) -m "not services" $(ARGS)

services: | $(BIN)/python  ## Install the servers, dbt and Superset now, and not at the first test of each.
	$(BIN)/python -m tests.services.install

bench: .venv/dev benchmarks/peers/node_modules  ## Measure. ARGS="replies ingest" picks measures.
	$(BIN)/python -m benchmarks $(ARGS)

benchmarks/peers/node_modules: benchmarks/peers/package-lock.json
	npm --prefix $(@D) ci --no-audit --no-fund

check: .venv/dev  ## Lint, format, types, import rules, the schema, and the explorer.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy docker/stack/seed.py
	$(BIN)/lint-imports
	$(BIN)/lakegraph schema --baseline tests/releases/schema.baseline.graphql
	$(BIN)/lakegraph schema | diff -u schema.graphql - || { echo "Run: make schema"; exit 1; }
	$(BUILD_EXPLORER)
	npm --prefix explorer run --silent check

format: .venv/dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BUILD_EXPLORER)
	npm --prefix explorer run --silent format

schema: .venv/runtime
	$(BIN)/lakegraph schema --baseline tests/releases/schema.baseline.graphql --advance
	$(BIN)/lakegraph schema > schema.graphql

lock:  ## Pin the versions anew. Needs uv.
	$(COMPILE) pyproject.toml --group dev --all-extras -o requirements/dev.txt
	$(COMPILE) pyproject.toml --group build -c requirements/dev.txt -o requirements/runtime.txt
	$(COMPILE) --group clickhouse --no-deps -o requirements/clickhouse.txt
	$(COMPILE) --group metastore --no-deps -o requirements/metastore.txt
	$(COMPILE) --group dbt -o requirements/dbt.txt
	$(COMPILE) --group superset -o requirements/superset.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Lakegraph needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/runtime .venv/dev: .venv/%: requirements/%.txt pyproject.toml | $(BIN)/python
	$(INSTALL) -r $<
	$(INSTALL) --no-build-isolation --editable .
	@touch $@
