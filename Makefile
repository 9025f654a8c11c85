# Needs only Python 3.11 or later. Everything else goes into .tools/ and .venv/.
PYTHON ?= python3
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
BIN := .venv/bin
SOURCE := agentconsole sessions interventions

# The in-process tests that lean on locks and transactions also run on PostgreSQL.
ON_BOTH_DATABASES := tests/core tests/sessions/runner tests/sessions/search tests/audit \
	tests/interventions/requests
ON_BOTH_WHEN_SLOW := tests/interventions/test_*.py $(addprefix tests/interventions/,controls \
	conversations customer_chat outside quality retention routing storms)
# Generated requests run on PostgreSQL alone, which refuses more than SQLite does.
FUZZ := tests/core/api/test_schemathesis.py

# The lock has Django 5.2 for Python 3.11, and Django 6 for later ones. This short run on the newest
# pair goes through the code that is closest to Python's and Django's own.
NEWEST := 3.14
ON_NEWEST ?= tests/processes/test_bounds.py tests/sdk/test_tools.py tests/accounts/test_passwords.py \
	tests/core/api/test_bodies.py tests/core/api/test_middleware.py \
	tests/sessions/replay/test_the_tool_that_runs.py tests/sessions/runner/test_approvals.py

.PHONY: demo test test-slow test-newest lint format install programs test-live chaos bench screenshots

demo: $(filter .tools/%,$(UV))
	@$(UV) sync --quiet --frozen --inexact --no-dev --extra mcp
	@$(BIN)/agentconsole demo $(ARGS)

test: install programs
	$(BIN)/pytest -q -n 2 --dist loadfile --ignore $(FUZZ) -m "not slow" $(ARGS)
	TEST_DATABASE=postgres $(BIN)/pytest -q -n 2 --dist loadfile -m "in_process and not slow" \
		--ignore $(FUZZ) $(ON_BOTH_DATABASES)

test-slow: install programs
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow $(ARGS)
	TEST_DATABASE=postgres $(BIN)/pytest -q -n 2 --dist loadfile -m in_process $(FUZZ) $(ON_BOTH_WHEN_SLOW)

test-newest: $(filter .tools/%,$(UV)) programs .newest/venv
	@UV_PROJECT_ENVIRONMENT=.newest/venv $(UV) sync --quiet --frozen --all-extras --no-compile-bytecode
	.newest/venv/bin/python -c 'import django; assert django.VERSION >= (6,)'
	PYTHONDONTWRITEBYTECODE= .newest/venv/bin/pytest -q -n 2 --dist loadfile $(ON_NEWEST) $(ARGS)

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

# That Python comes from conda-forge where micromamba is installed. Otherwise uv finds or fetches it.
.newest/venv: | $(filter .tools/%,$(UV))
	if command -v micromamba >/dev/null; then \
		micromamba create -qy -p "$$PWD/.newest/python" -c conda-forge python=$(NEWEST) \
			&& $(UV) venv -q --python .newest/python/bin/python $@; \
	else $(UV) venv -q --python $(NEWEST) $@; fi

.tools/bin/uv:
	{ $(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv; } \
		|| $(PYTHON) -m pip install --quiet --upgrade --target .tools uv
