# Needs only Python 3.11 or later. Everything else goes into .tools/ and .venv/.
PYTHON ?= python3
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
BIN := .venv/bin
SOURCE := agentconsole sessions interventions

# The in-process tests that lean on locks and transactions also run on PostgreSQL.
ON_BOTH_DATABASES := tests/core tests/sessions/runner tests/audit tests/interventions/test_*.py \
	$(addprefix tests/interventions/,controls customer_chat outside requests retention routing storms)
# Generated requests run on PostgreSQL alone, which refuses more than SQLite does.
FUZZ := tests/core/api/test_schemathesis.py

.PHONY: demo test lint format install programs test-live chaos bench screenshots

demo: $(filter .tools/%,$(UV))
	@$(UV) sync --quiet --frozen --inexact --no-dev
	@$(BIN)/agentconsole demo $(ARGS)

test: install programs
	$(BIN)/pytest -q -n 2 --dist loadfile --ignore $(FUZZ) $(ARGS)
	TEST_DATABASE=postgres $(BIN)/pytest -q -n 2 --dist loadfile -m in_process $(ON_BOTH_DATABASES)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry $(SOURCE)
	$(BIN)/python manage.py makemigrations --check --dry-run

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

test-live: install
	$(BIN)/pytest -s tests/providers/live_turn.py

chaos: install programs
	$(BIN)/python -m tests.chaos $(ARGS)

bench: install programs
	@$(UV) sync --quiet --frozen --inexact --all-extras --group bench
	$(BIN)/python -m benchmarks $(ARGS)

screenshots: install programs
	$(BIN)/python docs/screenshots.py

# Compiling here spares every process of the tests, also where Python may not write bytecode.
install: $(filter .tools/%,$(UV))
	@$(UV) sync --quiet --frozen --inexact --all-extras
	@$(BIN)/python -m compileall -q $(SOURCE)

programs:
	@sh tests/harness/install-programs.sh

.tools/bin/uv:
	{ $(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv; } \
		|| $(PYTHON) -m pip install --quiet --upgrade --target .tools uv
