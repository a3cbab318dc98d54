PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS ?= benchmarks/.venv
FRAMEWORKS := tests/frameworks
PACKAGES := --quiet --constraint constraints.txt --editable '.[dev]'
# More than there are cores, because many tests mostly wait.
WORKERS ?= 6
PYTEST = $(BIN)/pytest -n $(WORKERS) --maxschedchunk 1

# uv compiles nothing as it installs, so each process would compile every library again.
unexport PYTHONDONTWRITEBYTECODE

# uv takes seconds where pip takes a minute. It reads none of pip's settings, so it is told of a
# mirror, and pip takes over if it fails.
install = mirror="$${PIP_INDEX_URL:-$$($(BIN)/pip config get global.index-url 2>/dev/null)}"; \
	$(BIN)/uv pip install --python $(1) $${mirror:+--default-index "$$mirror"} $(2) \
	|| $(BIN)/pip --python $(1) install $(2)

.PHONY: demo test test-slow frameworks chaos bench lint format reference constraints

demo: $(VENV)/installed  ## The guided tour. ARGS=--keep leaves the Temporal UI up.
	$(BIN)/scenecall demo $(ARGS)

test: $(VENV)/installed  ## All tests but the slowest. ARGS goes to pytest.
	$(PYTEST) -m 'not slow and not long' $(ARGS)

# Six of these share the cores, so a test of one minute can take five.
test-slow: $(VENV)/installed  ## Those.
	$(PYTEST) -m 'slow or long' --timeout 900 $(ARGS)

frameworks: $(VENV)/installed  ## Installs the frameworks that one test runs, in an environment of their own.
	$(PYTHON) -m venv --clear --without-pip $(FRAMEWORKS)/.venv
	@$(call install,$(FRAMEWORKS)/.venv/bin/python,--quiet --constraint $(FRAMEWORKS)/constraints.txt --requirement $(FRAMEWORKS)/requirements.txt)

chaos: $(VENV)/installed  ## The fault harness. Needs PostgreSQL. ARGS=--help lists its options.
	$(BIN)/python -m tests.chaos $(ARGS)

bench: $(PEERS)/installed  ## The benchmark, in about an hour. ARGS names some of its parts.
	$(PEERS)/bin/python -m benchmarks $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(VENV)/installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

reference: $(VENV)/installed  ## Writes docs/reference/ from the code.
	$(BIN)/python -m tools.reference

constraints:  ## Pin the newest versions that pyproject.toml allows.
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "scenecall needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	@$(call install,$(BIN)/python,$(PACKAGES))
	@touch $@

$(PEERS)/installed: pyproject.toml constraints.txt benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --constraint constraints.txt --editable '.[postgres,server]' \
		pytest --requirement benchmarks/peers.txt
	@touch $@
