PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS ?= benchmarks/.venv

.PHONY: demo test chaos bench lint format constraints

demo: $(VENV)/installed  ## The guided tour. ARGS=--keep leaves the Temporal UI up.
	$(BIN)/scenecall demo $(ARGS)

test: $(VENV)/installed  ## All tests. ARGS goes to pytest.
	$(BIN)/pytest -n 3 $(ARGS)

chaos: $(VENV)/installed  ## The fault harness. Needs PostgreSQL. ARGS=--help lists its options.
	$(BIN)/python -m tests.chaos $(ARGS)

bench: $(PEERS)/installed  ## The benchmark, in about half an hour. ARGS names some of its parts.
	$(PEERS)/bin/python -m benchmarks $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(VENV)/installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

constraints:  ## Pin the newest versions that pyproject.toml allows.
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "scenecall needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

$(PEERS)/installed: pyproject.toml constraints.txt benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --constraint constraints.txt --editable '.[postgres,server]' \
		pytest --requirement benchmarks/peers.txt
	@touch $@
