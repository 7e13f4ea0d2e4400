PYTHON ?= python3
BIN := .venv/bin
NO_JOURNAL := files tools models/codecs models/test_local.py

.PHONY: demo test test-cluster lint bench constraints

demo: .venv/ready
	$(BIN)/clearcrew run examples/support_desk $(if $(TICKET),ticket="$$TICKET") || test $$? -eq 3
	@echo
	$(BIN)/clearcrew show last

test: .venv/ready
	$(BIN)/pytest -n 2 $(ARGS)

# Workers on real servers, and then the tests that keep a journal, with it in PostgreSQL.
test-cluster: .venv/ready
	$(BIN)/pytest -n 2 --no-skips -m cluster $(ARGS)
	$(BIN)/pytest -n 2 --postgres -m "not cluster and not real_model" $(NO_JOURNAL:%=--ignore=tests/%) $(ARGS)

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
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[local,cluster,files,mcp,otel,dev]"
	touch $@
