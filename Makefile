PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
KIT := $(BIN)/ingest-kit

.PHONY: ingest test lint generated bench lock

# The samples include two documents that must be rejected, so there status 3 is the right result.
ingest: .venv/run
ifdef INPUT
	@$(KIT) ingest "$(INPUT)" $(ARGS)
else
	@$(KIT) ingest samples --trust-root trust-roots/demo --store samples.db $(ARGS); test $$? -eq 3
endif

test: .venv/dev
	$(BIN)/pytest -q -n auto $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

generated: .venv/dev
	$(BIN)/python -m tools.generate

bench: .venv/dev
	$(BIN)/python -m bench $(if $(INPUT),--input "$(INPUT)") $(ARGS)

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header pyproject.toml
lock: .venv/dev
	$(LOCK) -o requirements.lock
	$(LOCK) --group dev -c requirements.lock -o requirements-dev.lock

.venv/run: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install --require-hashes -r requirements.lock
	$(PIP) install --no-deps --editable .
	@touch $@

.venv/dev: requirements-dev.lock .venv/run
	$(PIP) install --require-hashes -r requirements-dev.lock
	@touch $@
