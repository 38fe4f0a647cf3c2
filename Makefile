# `make test` and `make demo` set up .venv. The GPU goals install nothing: they use .venv if it is
# there, and otherwise the Python environment that is active.
PYTHON ?= python3
VENV := .venv
READY := $(VENV)/.ready
RUN := PATH="$(CURDIR)/$(VENV)/bin:$$PATH:$(CURDIR)/.tools/fortran/bin"
PARALLEL = $(shell $(RUN) python3 -c 'import xdist' 2>/dev/null && echo --numprocesses=auto)

.PHONY: test lint setup demo bench test-gpu bench-gpu clean

test: setup lint
	$(RUN) python3 -m pytest -n auto --dist worksteal $(ARGS)

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

setup: $(READY)
	@sh tools/install-compilers.sh
	@$(RUN) python3 -m compileall -q f2gpu

$(READY): pyproject.toml
	test -x "$(VENV)/bin/python" || $(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/python" -m pip install --quiet --editable ".[dev]" --config-settings editable_mode=compat
	touch "$@"

demo: setup
	$(RUN) f2gpu examples/heat/heat.f90 -o build/heat_gpu
	@echo "The kernels are in:" && ls build/heat_gpu/kernels.*
	$(RUN) python3 examples/heat/run.py

bench: setup
	$(RUN) python3 -m benchmarks $(ARGS)

test-gpu:
	$(RUN) python3 -m pytest --gpu $(PARALLEL) $(ARGS)

bench-gpu:
	$(RUN) python3 -m benchmarks gpu $(ARGS)

clean:
	rm -rf build dist .venv .tools .*_cache *.egg-info
