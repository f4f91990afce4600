# A short front for CMake and the scripts in scripts/.

TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/neve
PYTHON := $(TOOLS)/venv/bin/python

.PHONY: all demo test histories lint format bench clean build-packages test-tools

all: build-packages
	@test -f build/build.ninja || cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release
	@cmake --build build --target neve

demo: all
	build/neve demo

test: all test-tools
	@$(PYTHON) scripts/run_tests.py

# To replay one and keep its table: make histories SEED=17 COUNT=1
SEED := 1
COUNT := 2000
histories: all test-tools
	@PYTHONPATH=. $(PYTHON) tests/e2e/histories.py $(SEED) $(COUNT)

lint: build-packages test-tools
	@scripts/install-packages.sh lint
	@scripts/lint.sh $(TOOLS)/venv check

format: test-tools
	@scripts/install-packages.sh lint
	@scripts/lint.sh $(TOOLS)/venv format

# For example: make bench BENCH="--workloads tiny --peers duckdb"
bench: all test-tools
	@$(PYTHON) -m bench --lakes $(TOOLS)/lakes $(BENCH)

clean:
	rm -rf build

build-packages:
	@scripts/install-packages.sh build

test-tools:
	@scripts/install-packages.sh test
	@scripts/install-test-tools.sh $(TOOLS)
