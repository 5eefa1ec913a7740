# Each target does its own set-up. It needs Python 3.11 or later, make and a C linker.
PYTHON ?= python3
UV := $(or $(shell command -v uv 2>/dev/null),.tools/bin/uv)

# Without compiled modules, every start of the command takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint lab install

demo: $(UV)
	$(UV) run --no-default-groups leakbench compare

test: install
	$(UV) run pytest -n auto --dist loadfile -q --durations=10
	if command -v cargo >/dev/null; then cd engine && cargo test --quiet --workspace --exclude leakbench-python; fi

lint: install
	$(UV) run ruff check
	$(UV) run ruff format --check
	$(UV) run mypy
	$(UV) run lint-imports --no-cache
	cd engine && cargo fmt --check
	cd engine && PYO3_PYTHON=$(CURDIR)/.venv/bin/python cargo clippy --workspace --all-targets -- -D warnings

lab: install
	$(UV) run jupyter lab notebooks

install: $(UV)
	$(UV) sync

.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --target .tools uv || \
	  { $(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv; }
