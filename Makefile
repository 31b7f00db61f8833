PYTHON ?= python3
EXTRAS ?= hf,dev
# `checked` checks every index in the engine, and `sanitized` adds AddressSanitizer and UndefinedBehaviorSanitizer.
ENGINE ?= plain
BIN := .venv/bin
comma := ,
INSTALLED := .venv/installed-$(subst $(comma),-,$(EXTRAS))

.PHONY: demo test lint setup

demo: setup
	$(BIN)/python examples/azbz/run.py --limit 500

test: setup
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installing builds the engine too, so only a second `make` can tell whether that is out of date.
setup: $(INSTALLED)
	@$(MAKE) --silent .venv/engine-$(ENGINE)

.venv/engine-$(ENGINE): $(wildcard grammarc/engine/*.py grammarc/engine/containers.*)
	rm -f .venv/engine-*
	$(BIN)/python -P grammarc/engine/building.py $(ENGINE)
	touch $@

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$(EXTRAS)]"
	rm -f .venv/engine-*
	touch .venv/engine-plain $@
