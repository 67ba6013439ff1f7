# Only Python 3.11 to 3.14 is needed. uv is installed into .tools, and the project into .venv.
PYTHON ?= python3
NEWEST_PYTHON ?= python3.14
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: install demo test test-servers test-fast lint docs check-wheel check-bounds

install: .venv/.installed

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.13,<0.14'

.venv/.installed: pyproject.toml uv.lock | $(UV)
	@echo "Installing into .venv"
	$(UV) sync --quiet --locked --all-extras --python .tools/bin/python
	touch $@

demo: install
	$(BIN)/metersift demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not servers"

test-servers: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m servers

test-fast: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py

check-wheel: | $(UV)
	UV=$(abspath $(UV)) .ci/check-wheel

check-bounds: | $(UV)
	UV=$(abspath $(UV)) .ci/check-bounds lowest-direct $(abspath .tools/bin/python)
	UV=$(abspath $(UV)) .ci/check-bounds highest $(NEWEST_PYTHON)
