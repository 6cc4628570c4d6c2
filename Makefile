BIN := .venv/bin
DATA ?= data
STUBS ?= .
CLIENTS = $(STUBS)/services/rarebird_runtime/clients

.PHONY: install demo up test lint stubs constraints bench

.venv/.installed: pyproject.toml constraints.txt .python-version
	sh deploy/install.sh .venv --editable '.[dev]'
	touch $@

install: .venv/.installed

demo: install
	$(BIN)/rarebird demo

up: install
	$(BIN)/rarebird up --demo

# In file order, so that the deployment tests, which are the longest group, start first.
test: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: install
	mkdir -p $(STUBS)/src
	$(BIN)/python -m grpc_tools.protoc -Iproto --plugin=$(BIN)/protoc-gen-mypy_grpc --mypy_grpc_opt=quiet \
	  $(foreach plugin,python pyi grpc_python mypy_grpc,--$(plugin)_out=$(STUBS)/src) \
	  $(filter-out %/records.proto,$(wildcard proto/rarebird/v1/*.proto))
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=$(STUBS)/src --pyi_out=$(STUBS)/src proto/rarebird/v1/records.proto
	$(BIN)/python -m proto.generate_clients $(CLIENTS)
	$(BIN)/ruff check --config pyproject.toml --quiet --fix --select I,F401 $(CLIENTS)
	$(BIN)/ruff format --config pyproject.toml --quiet $(CLIENTS)

constraints: install
	$(BIN)/uv pip compile --quiet --upgrade --all-extras --no-annotate --custom-compile-command 'make constraints' \
	  --output-file constraints.txt pyproject.toml

bench: install
	$(BIN)/python -m benchmarks.suite $(DATA) $(SYSTEMS)
