PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
KIT := $(BIN)/ingest-kit
OUT ?= dist/kit

.PHONY: ingest kit test test-kit test-platforms lint generated bench lock compiled

# The samples include documents that must be rejected, so there status 3 is the right result.
ingest: compiled
ifdef INPUT
	@$(KIT) ingest "$(INPUT)" $(ARGS)
else
	@$(KIT) ingest samples --trust-root trust-roots/demo --store samples.db $(ARGS); test $$? -eq 3
	@$(KIT) feed add sample-feeds --trust-root trust-roots/demo --store samples.db
	@$(KIT) scan --store samples.db
endif

kit: .venv/run
	@$(KIT) build "$(OUT)" $(ARGS)

test: .venv/dev compiled
	$(BIN)/pytest -q -n auto $(ARGS)

# These download, build and install, so they are apart from the tests that need no network.
test-kit: .venv/dev
	$(BIN)/pytest -q -m builds $(ARGS)

test-platforms: .venv/dev
	$(BIN)/pytest -q -m platforms $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

generated: .venv/dev
	$(BIN)/python -m tools.generate

bench: .venv/dev compiled
	$(BIN)/python -m bench $(if $(INPUT),--input "$(INPUT)") $(ARGS)

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header pyproject.toml
lock: .venv/dev
	$(LOCK) -o requirements.lock
	$(LOCK) --group dev -c requirements.lock -o requirements-dev.lock
	$(BIN)/python -m tools.lock_runtime

.venv/run: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(PIP) install --require-hashes -r requirements.lock
	$(PIP) install --no-deps --editable .
	@touch $@

# Python keeps no byte code where PYTHONDONTWRITEBYTECODE is set, and each start would take a third longer.
compiled: .venv/run
	@$(BIN)/python -m compileall -q kit

.venv/dev: requirements-dev.lock .venv/run
	$(PIP) install --require-hashes -r requirements-dev.lock
	@touch $@
