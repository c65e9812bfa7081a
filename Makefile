PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check --compile
EXTRAS = $(shell $(BIN)/python -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies'], sep=',')")

.PHONY: demo test lint bench

demo: .venv/.installed
	$(BIN)/redshank demo

test: .venv/.installed-extras
	$(BIN)/pytest -ra -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.installed-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed build/nfstream/.installed
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) -c requirements-dev.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.installed-extras: .venv/.installed
	$(BIN)/python $(INSTALL) -c requirements-dev.txt -e '.[$(EXTRAS)]'
	touch $@

build/nfstream/.installed: benchmarks/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) -r $<
	touch $@
