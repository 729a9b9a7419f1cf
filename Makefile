PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-floors lint docs bench

demo: .venv/.core
	$(BIN)/doxa demo --plot demo.png

test: .venv/.test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -rs

test-slow: .venv/.test
	$(BIN)/pytest -m slow -n 2 --dist loadfile -rs

test-floors: .venv-floors/.test
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-floors/cache .venv-floors/bin/pytest -n auto --maxprocesses 4 --dist loadfile

docs: .venv/.docs
	$(BIN)/mkdocs build
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter execute docs/notebooks/*.ipynb

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

.venv/.core: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test: .venv/.core
	$(BIN)/pip install --quiet --editable '.[test,cluster,explore]'
	touch $@

.venv/.docs: .venv/.core
	$(BIN)/pip install --quiet --editable '.[docs]'
	touch $@

# Every required dependency at the oldest version that pyproject.toml allows.
.venv-floors/.test: pyproject.toml
	$(PYTHON) -m venv --clear .venv-floors
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\(.*\)".*/\1==\2/p' $< > .venv-floors/constraints.txt
	.venv-floors/bin/pip install --quiet --constraint .venv-floors/constraints.txt --editable '.[test,cluster,explore]'
	touch $@

.venv/.bench: .venv/.core benchmarks/requirements.txt
	$(BIN)/pip install --quiet --requirement benchmarks/requirements.txt
	touch $@

.venv/.cuda: .venv/.test
	$(BIN)/pip install --quiet --editable '.[cuda]'
	touch $@
