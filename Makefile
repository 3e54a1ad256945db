PYTHON_VERSION := $(shell cat .python-version)
GENSIM_PYTHON_VERSION := 3.13
BIN := .venv/bin
PIP_INSTALL := -m pip install --quiet --constraint constraints.txt

# Both take a directory and a Python version. An environment of any other version is replaced.
is_usable = $(1)/bin/python -I -c 'import pip, sys; assert sys.version.startswith("$(2).")' 2>/dev/null
create_venv = $(is_usable) || { python=$$(scripts/find-python $(2)) && "$$python" -m venv --clear $(1); }

.PHONY: demo test lint gensim FORCE

demo: .venv/installed
	$(BIN)/python examples/make_sessions.py > .venv/sessions.txt
	$(BIN)/itemtune tune .venv/sessions.txt --home .venv/demo

test: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# gensim does not build on the project's Python, so the tests and benchmarks run it in this one.
gensim: .venv/installed
	@$(call create_venv,.venv/gensim,$(GENSIM_PYTHON_VERSION))
	.venv/gensim/bin/python $(PIP_INSTALL) gensim

.venv/installed: pyproject.toml constraints.txt $(shell $(call is_usable,.venv,$(PYTHON_VERSION)) || echo FORCE)
	@$(call create_venv,.venv,$(PYTHON_VERSION))
	$(BIN)/python $(PIP_INSTALL) --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python $(PIP_INSTALL) --editable '.[$*]'
	touch $@
