# Each target does its own set-up. It needs Python 3.11 or later, make and a C linker.
PYTHON ?= python3

# constraints.txt fixes the version of everything that is installed here, uv included.
UV_VERSION := $(shell sed -n 's/^uv==\([^ ]*\).*/\1/p' constraints.txt)
UV_FOLDER := .tools/uv-$(UV_VERSION)
UV := $(UV_FOLDER)/bin/uv
RUN := $(UV) run --no-project --python .venv
# Named on the command line, the project would be built every time. Read as a requirement, it is built when it changes.
INSTALL := echo '-e .' | $(UV) pip install --python .venv -r - -c constraints.txt --build-constraints constraints.txt

# Without compiled modules, every start of the command takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint lab install pins

demo: .venv/pyvenv.cfg $(UV)
	$(INSTALL)
	$(RUN) leakbench compare

test: install
	$(RUN) pytest -n auto --dist loadfile -q --durations=10
	if command -v cargo >/dev/null; then cd engine && cargo test --locked --quiet --lib --workspace --exclude leakbench-python; fi

lint: install
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) python tools/check_package.py
	$(RUN) mypy tools
	cd engine && cargo fmt --check
	cd engine && PYO3_PYTHON="$(CURDIR)/.venv/bin/python" cargo clippy --locked --workspace --all-targets -- -D warnings

lab: install
	$(RUN) jupyter lab notebooks

install: .venv/pyvenv.cfg $(UV)
	$(INSTALL) --group dev

# Renews every version. `make pins UPGRADE=` only adds and removes what pyproject.toml has gained and lost.
UPGRADE ?= --upgrade
pins: $(UV)
	echo '-e .' | $(UV) pip compile - --group dev --group installers --no-emit-package leakbench $(UPGRADE) \
	  --universal --python-version 3.11 --no-annotate --custom-compile-command 'make pins' --quiet -o constraints.txt

.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --quiet --python $(PYTHON) .venv

$(UV):
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --target $(UV_FOLDER) uv==$(UV_VERSION) || \
	  { $(PYTHON) -m venv $(UV_FOLDER) && $(UV_FOLDER)/bin/python -m pip install --quiet uv==$(UV_VERSION); }
