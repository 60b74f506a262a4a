# Each target installs what it needs from environment.yml.
BUILD = tools/with build tools/build
WITH_POSTGRES = tools/with test python tools/postgres.py
PYTEST = $(WITH_POSTGRES) python tools/broker.py pytest -q -n auto --dist loadgroup
# Under the sanitizers, the slower stores get the tests that reach all of their own code.
SANITIZED = not (postgres or duckdb) or test_stores or test_postgres or test_duckdb or test_fates
THREADED = ($(SANITIZED)) and (test_csv or test_formats or test_fates or test_stores or test_follow or test_kafka \
  or test_avro or test_validator or test_watching or test_stopping or test_replay or test_drill)

.PHONY: build demo package test test-packages test-airflow lint format soak races fuzz bench bench-spark clean

build:
	@$(BUILD) release elek

demo: build
	@examples/shop/demo

# The unit tests run twice, and most of the command-line tests too: as released, and under ASan and UBSan.
test: export ARROW_DEFAULT_MEMORY_POOL = system
test: export ASAN_OPTIONS = suppressions="$(CURDIR)/tests/asan.suppressions"
test:
	@$(BUILD) release elek unit_tests fault_injector
	$(WITH_POSTGRES) build/bin/unit_tests --gtest_brief=1
	$(PYTEST)
	@$(BUILD) sanitizers elek unit_tests
	$(WITH_POSTGRES) build/sanitizers/bin/unit_tests --gtest_brief=1
	ELEK=build/sanitizers/bin/elek $(PYTEST) -m "not release_only" -k "$(SANITIZED)"

package: build
	@tools/package

# What is installed: the archive, the wheel with Spark, and the library.
test-packages: package
	tools/with python pytest -q tests/packages

test-airflow: build
	tools/with airflow pytest -q tests/airflow

lint: build
	@tools/with lint python tools/lint.py

format:
	@tools/with lint python tools/lint.py --format

soak:
	@$(BUILD) release elek fault_injector
	$(WITH_POSTGRES) pytest -q -n auto tests/cli/test_histories.py -k troubled --histories 1000 $(ARGS)

# The tests of all that runs on several threads, under TSan.
races: export TSAN_OPTIONS = halt_on_error=1 suppressions="$(CURDIR)/tests/tsan.suppressions"
races:
	@$(BUILD) races elek unit_tests
	$(WITH_POSTGRES) build/races/bin/unit_tests --gtest_brief=1
	ELEK=build/races/bin/elek $(PYTEST) -m "not release_only" -k "$(THREADED)" $(ARGS)

fuzz:
	@tools/fuzz $(ARGS)

bench: build
	@PYTHONPATH=tools tools/with bench python bench/run.py $(ARGS)

bench-spark: package
	tools/with python pip install -q --no-deps --upgrade --target build/site build/dist/*.whl
	PYTHONPATH=$(CURDIR)/build/site tools/with python python bench/on_spark.py

clean:
	rm -rf build
