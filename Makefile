PYTHON ?= python3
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

# Without its job runners and extra workers the server takes a sixth of the memory.
ui: .venv/installed
	$(BIN)/domainlens sync
	MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false $(BIN)/mlflow ui --host 127.0.0.1 --workers 1

.venv/installed: requirements.txt pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	grep -q MLFLOW_DISABLE $(BIN)/activate || echo 'export MLFLOW_DISABLE_TELEMETRY=true' >>$(BIN)/activate
	touch $@
