PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint agreement

demo: .venv/has-nocsim
	mkdir -p out
	$(BIN)/nocsim run chiplets -o out/demo.h5
	$(BIN)/nocsim plot out/demo.h5

test: .venv/has-dev
	$(BIN)/python -m tests.support.variants
	$(BIN)/pytest -m "not slow" -n 2 --dist loadfile

test-slow: .venv/has-cuda .venv/has-cluster
	$(BIN)/pytest -m slow -n 2 --dist loadfile

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

agreement: .venv/has-nocsim
	$(BIN)/python -m bench.agreement

.venv/has-nocsim: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: .venv/has-nocsim
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

.venv/has-cuda .venv/has-cluster: .venv/has-dev
