# Each target installs what it needs into $(VENV).
PYTHON ?= python3
LOWEST_PYTHON ?= python3.10
VENV ?= .venv
BIN := $(VENV)/bin
# The tests of a group share one worker, and so one SLURM.
PARALLEL := -n auto --maxprocesses 4 --dist loadgroup

.PHONY: demo test test-light test-lowest trackers lint screenshots bench soak

demo: $(VENV)/has-images
	$(BIN)/tuimon demo

test: $(VENV)/has-test $(VENV)/has-test-frameworks trackers
	$(BIN)/pytest $(PARALLEL)

# Without torch and the frameworks, whose tests then skip.
test-light: $(VENV)/has-test
	$(BIN)/pytest $(PARALLEL)

# The same with the lowest version of each package that pyproject.toml allows. Needs Python 3.10.
test-lowest:
	$(MAKE) VENV=.venv-lowest PYTHON=$(LOWEST_PYTHON) .venv-lowest/is-lowest
	.venv-lowest/bin/pytest $(PARALLEL) --ignore tests/slurm/test_real_cluster.py

# The clients of experiment trackers, which the tests run as processes of their own.
trackers:
	$(MAKE) VENV=.venv-trackers .venv-trackers/has-test-trackers

lint: $(VENV)/has-lint $(VENV)/has-test $(VENV)/has-test-frameworks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

screenshots: $(VENV)/has-test $(VENV)/has-test-frameworks
	$(BIN)/python -m screenshots.render

bench: $(VENV)/has-bench $(VENV)/has-test-frameworks
	$(BIN)/python -m benchmarks

soak: $(VENV)/has-test
	$(BIN)/python -m tests.soak.kills

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/is-lowest: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --resolution lowest-direct --upgrade \
		--compile-bytecode --editable '.[test]'
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	$(BIN)/python -m compileall -q tuimon
	touch $@
