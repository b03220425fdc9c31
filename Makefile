PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
READY := .venv/ready

CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
GAZEBO_PACKAGES := python=3.11 gz-sim=10 gz-transport-python gz-msgs-python

.PHONY: demo test setup test-cluster test-gazebo gazebo

demo: $(READY)
	$(BIN)/khepera-devrl demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

setup: $(READY)

$(INSTALLED): setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[ros,maze,ray,test]"
	touch $@

# Numba does not notice when a compiled function calls one in another file that has changed.
$(READY): $(INSTALLED) $(shell find khepera_devrl/sim khepera_devrl/vision -name '*.py')
	@find khepera_devrl -name '*.nb[ic]' -delete
	@touch $@

test-cluster: $(READY)
	$(BIN)/pytest -m cluster

test-gazebo: $(READY) gazebo
	$(BIN)/pytest -m gazebo

gazebo:
	@if [ -n "$$KHEPERA_DEVRL_GAZEBO" ] || command -v gz >/dev/null || [ -e .gazebo/bin/gz ]; then \
		echo "Gazebo is installed already."; \
	elif [ -z "$(CONDA)" ]; then \
		echo "make gazebo needs micromamba or conda on the PATH." >&2; exit 1; \
	else \
		"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.gazebo" --override-channels \
			--channel conda-forge $(GAZEBO_PACKAGES); \
	fi
