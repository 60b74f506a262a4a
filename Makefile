# Each target installs what it needs from environment.yml.
BUILD = tools/with build tools/build
PYTEST = tools/with test pytest -q -n auto

.PHONY: build demo test lint format fuzz bench clean

build:
	@$(BUILD) release elek

demo: build
	@examples/shop/demo

# The unit tests run twice, and most of the command-line tests too: as released, and under ASan and UBSan.
test: export ARROW_DEFAULT_MEMORY_POOL = system
test:
	@$(BUILD) release elek unit_tests fault_injector
	build/bin/unit_tests --gtest_brief=1
	$(PYTEST)
	@$(BUILD) sanitizers elek unit_tests
	build/sanitizers/bin/unit_tests --gtest_brief=1
	ELEK=build/sanitizers/bin/elek $(PYTEST) -m "not release_only"

lint: build
	@tools/with lint python tools/lint.py

format:
	@tools/with lint python tools/lint.py --format

fuzz:
	@tools/fuzz $(ARGS)

bench: build
	@tools/with bench python bench/run.py $(ARGS)

clean:
	rm -rf build
