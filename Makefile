PYTHON ?= python3
SYSTEM_PATH := $(PATH)
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: repro test ui

repro: .venv/installed
	$(BIN)/domainlens run $(if $(JOBS),--jobs $(JOBS)) $(STUDY)

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

ui: .venv/installed
	$(BIN)/domainlens ui

# A .venv is made anew if its Python is gone or too old, or if an installation failed in it and it
# lacks pip or PYTHON now names another version.
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
VERSION := import sys; print(sys.version_info[:2])
CHOSEN := PATH="$(SYSTEM_PATH)" $(PYTHON)
SAME = [ "$$($(BIN)/python -c '$(VERSION)')" = "$$($(CHOSEN) -c '$(VERSION)')" ]
UNFINISHED = && $(BIN)/python -c 'import pip' $(if $(filter file,$(origin PYTHON)),,&& $(SAME))
USABLE := $(shell { $(BIN)/python -c '$(NEW_ENOUGH)' \
	$(if $(wildcard .venv/installed),,$(UNFINISHED)) && echo yes; } 2>/dev/null)

ifneq ($(USABLE),yes)
.PHONY: .venv/installed
endif

.venv/installed: requirements.txt pyproject.toml
ifneq ($(USABLE),yes)
	$(if $(shell $(CHOSEN) -c '$(NEW_ENOUGH)' 2>/dev/null && echo yes),,$(error \
		$(PYTHON) is missing or older than 3.11; name another, as in `make PYTHON=python3.12`))
	@$(CHOSEN) -m venv --clear .venv
endif
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	grep -q MLFLOW_DISABLE $(BIN)/activate || echo 'export MLFLOW_DISABLE_TELEMETRY=true' >>$(BIN)/activate
	touch $@
