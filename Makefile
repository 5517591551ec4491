PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
TYPESCRIPT := client/typescript
# Without Node, the TypeScript tests skip and say so.
NODE_TOOLS := $(if $(shell command -v npm),$(TYPESCRIPT)/node_modules/.installed)

.PHONY: demo run test lint install requirements

demo: $(INSTALLED)
	$(BIN)/cachewatch demo $(ARGS)

run: $(INSTALLED)
	$(BIN)/cachewatch serve $(ARGS)

test: $(INSTALLED)-dev $(NODE_TOOLS)
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: $(INSTALLED)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)-dev $(NODE_TOOLS)

# Keeps the pins that still fit; ARGS=--upgrade moves them.
requirements: $(INSTALLED)-dev
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" --output-file requirements.txt $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Cachewatch needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing Cachewatch into $(VENV)..."
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt --editable .
	@touch $@

$(INSTALLED)-dev: pyproject.toml client/pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing Cachewatch and its development tools into $(VENV)..."
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt --editable '.[dev]' --editable client
	@touch $@ $(INSTALLED)

$(TYPESCRIPT)/node_modules/.installed: $(TYPESCRIPT)/package.json
	cd $(TYPESCRIPT) && npm install --loglevel=error --no-package-lock --no-audit --no-fund --ignore-scripts
	@touch $@
