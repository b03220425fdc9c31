PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
READY := .venv/ready

PYTEST := $(BIN)/pytest --quiet --numprocesses=2 --dist=loadfile
USUAL := not slow and not gazebo and not launch and not cluster

CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
GAZEBO_PACKAGES := python=3.11 gz-sim=10 gz-transport-python gz-msgs-python

LOWEST := .venv-lowest
LOWEST_PINS = $(shell sed -n '/install_requires/,/^    ]/s/^ *"\(.*\)>=\([0-9.]*\).*/\1==\2/p' setup.py)
# These use every required library, and neither ROS nor torch.
LOWEST_TESTS := test/cli/test_data.py test/development/test_bag_kinds.py \
	test/development/test_csv_file.py test/formats test/robots/test_camera_streams.py \
	test/navigator/test_map_file.py test/navigator/test_range_finder.py test/navigator/test_warm_up.py \
	test/robots/test_capture.py test/robots/test_protocol.py test/runs test/settings/test_loading.py \
	test/vision/test_decoding.py test/vision/test_stripes.py test/worlds/test_arena.py \
	test/worlds/test_maze.py -k "not maze_run"

.PHONY: demo test setup test-types test-slow test-lowest test-cluster test-gazebo gazebo

demo: $(READY)
	$(BIN)/khepera-devrl demo

# Tests with deadlines get the machine to themselves, once the others have compiled the kernels.
test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(PYTEST) -m "not realtime and $(USUAL)"
	$(PYTEST) -m "realtime and $(USUAL)"

test-types: $(READY)
	$(BIN)/mypy

test-slow: $(READY)
	$(PYTEST) -m "slow and not realtime"
	$(PYTEST) -m "slow and realtime"

setup: $(READY)

$(INSTALLED): setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[ros,maze,ray,test]"
	touch $@

# Numba does not notice when a compiled function calls one in another file that has changed.
$(READY): $(INSTALLED) $(shell find khepera_devrl/navigator khepera_devrl/worlds khepera_devrl/vision khepera_devrl/development -name '*.py')
	@find khepera_devrl -name '*.nb[ic]' -delete
	@touch $@

$(LOWEST)/installed: setup.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet $(LOWEST_PINS) hypothesis pytest pytest-timeout --editable .
	touch $@

# The lowest versions that setup.py allows. Each Numba needs machine code of its own.
test-lowest: $(LOWEST)/installed
	rm -rf $(LOWEST)/numba
	NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest $(LOWEST_TESTS)

test-cluster: $(READY)
	$(BIN)/pytest -m cluster

test-gazebo: $(READY) gazebo
	$(BIN)/pytest -m gazebo

gazebo: $(READY)
	@if $(BIN)/python -c 'import khepera_devrl.worlds.gazebo.finding as f; f.find_gazebo()' 2>/dev/null; then \
		echo "Gazebo is installed already."; \
	elif [ -n "$$KHEPERA_DEVRL_GAZEBO" ]; then \
		echo "KHEPERA_DEVRL_GAZEBO names no Gazebo with Python bindings: correct it, or unset it." >&2; exit 1; \
	elif [ -z "$(CONDA)" ]; then \
		echo "make gazebo needs micromamba or conda on the PATH." >&2; exit 1; \
	else \
		"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.gazebo" --override-channels \
			--channel conda-forge $(GAZEBO_PACKAGES); \
	fi
