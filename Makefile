PYTHON ?= python3
BIN := .venv/bin
SUBPACKAGES := etl gis mapmatch models simulate sql
# mypy and import-linter need the package as one directory tree.
LINT_TREE := .venv/lint

.PHONY: setup demo test test-unit test-qgis lint docs

setup: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m fleettopics.steps.warm_up
	@touch $@

demo: setup
	$(BIN)/fleettopics demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/viewers

test-unit: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/viewers -m 'not database'

test-qgis: setup
	$(BIN)/pytest tests/viewers

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf $(LINT_TREE)/fleettopics && mkdir -p $(LINT_TREE)
	@cp -rp fleettopics $(LINT_TREE) && cp -rp $(SUBPACKAGES) $(LINT_TREE)/fleettopics
	cd $(LINT_TREE) && ../bin/mypy --config-file ../../pyproject.toml -p fleettopics
	cd $(LINT_TREE) && ../bin/lint-imports ../../pyproject.toml
	$(BIN)/sqlfluff lint --processes 2 sql

docs: setup
	$(BIN)/python docs/relations.py
