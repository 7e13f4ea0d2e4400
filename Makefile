PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
# The tests that depend on which database holds the journal.
JOURNAL_TESTS := analysis cli conversation flow journal knowledge/test_memory.py otel runtime server

.PHONY: demo test test-cluster test-slow lint bench constraints

demo: .venv/ready
	$(BIN)/clearcrew run examples/support_desk $(if $(TICKET),ticket="$$TICKET") || test $$? -eq 3
	@echo
	$(BIN)/clearcrew show last

test: .venv/ready
	$(PYTEST) -m "not cluster and not slow" $(ARGS)

# Workers on real servers, and then the journal tests again, with the journal in PostgreSQL.
test-cluster: .venv/ready
	$(PYTEST) --no-skips -m "cluster and not slow" $(ARGS)
	$(PYTEST) --postgres -m "not cluster and not slow" $(JOURNAL_TESTS:%=tests/%) $(ARGS)

# Real models, llama-server, and the cluster's soak and outages at full size.
test-slow: .venv/ready
	$(PYTEST) -m slow $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/ready
	$(BIN)/pip install --quiet uv
	$(BIN)/python benchmarks/peers/run.py $(ARGS)

# Pins today's newest versions of everything that `make test` installs.
constraints: .venv/ready
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[local,bedrock,cluster,files,mcp,otel,vertex,dev]"
	touch $@
