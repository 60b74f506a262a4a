# Each target installs what it needs from environment.yml.
BUILD = tools/with build tools/build
WITH_POSTGRES = tools/with test python tools/postgres.py
WITH_SERVERS = $(WITH_POSTGRES) python tools/broker.py
PYTEST = pytest -q -n auto --dist loadgroup
WITH_JAVA = java=$$(tools/env java) && JAVA_HOME=$$java/lib/jvm
# The sanitizers get the tests that reach the most code that handles bytes, and each store's own.
SANITIZED = (test_csv or test_formats or test_avro or test_rules or test_replay or test_models \
  or test_undo or test_migrate or test_history.py or test_workbooks or test_table_edges or test_init or test_kafka or test_stored_rules \
  or test_taps or test_zip or test_iceberg or test_parquet_folders) and not (postgres or duckdb) \
  or test_fates or test_stores or test_sftp_with_a_key
THREADED = test_stores or test_fates or test_large_batches or test_side_by_side or not (postgres or duckdb) and \
  (test_csv or test_formats or test_follow or test_kafka or test_avro or test_validator or test_watching \
  or test_stopping or test_replay or test_drill or test_taps or test_alerts or test_databases or test_debezium \
  or test_remote_files or test_parquet_folders) or test_database_log and sqlite

.NOTPARALLEL:
.PHONY: build demo quick test test-release test-sanitizers test-all package test-office test-packages test-airflow lint \
  format soak races fuzz bench bench-spark clean

build:
	@$(BUILD) release elek

demo: build
	@examples/shop/demo

quick:
	@$(BUILD) release elek unit_tests fault_injector
	build/bin/unit_tests --gtest_brief=1 --gtest_filter='-*postgres*:*kafka*:*_server'
	tools/with test $(PYTEST) --quick $(ARGS)

test: test-release test-sanitizers

test-release:
	@$(BUILD) release elek unit_tests fault_injector
	$(WITH_SERVERS) build/bin/unit_tests --gtest_brief=1
	$(WITH_SERVERS) $(PYTEST) $(MORE) $(ARGS)

test-sanitizers: export ARROW_DEFAULT_MEMORY_POOL = system
test-sanitizers: export ASAN_OPTIONS = suppressions="$(CURDIR)/tests/asan.suppressions"
test-sanitizers:
	@$(BUILD) sanitizers elek unit_tests
	$(WITH_SERVERS) build/sanitizers/bin/unit_tests --gtest_brief=1
	ELEK=build/sanitizers/bin/elek $(WITH_SERVERS) $(PYTEST) -m "not release_only" -k "$(SANITIZED)" $(ARGS)

# All that CI runs, and what it leaves out for time.
test-all: MORE = --every-store --debezium --thorough --histories=40
test-all: SANITIZED = not (postgres or duckdb) or test_stores or test_postgres or test_duckdb or test_fates or test_sftp_with_a_key
test-all: LINT = --each-file
test-all: lint test test-office test-packages

package: build
	@tools/package

# What is installed: the archive, the wheel with Spark, and the library.
test-packages: package
	$(WITH_JAVA) tools/with python pytest -q tests/packages

test-office: build
	@tools/libreoffice
	tools/with test pytest -q --libreoffice -m libreoffice tests/cli/test_mending_workbook.py

test-airflow: build
	tools/with airflow pytest -q tests/airflow

lint: build
	@tools/with lint python tools/lint.py $(LINT)

format:
	@tools/with lint python tools/lint.py --format

soak:
	@$(BUILD) release elek fault_injector
	$(WITH_POSTGRES) pytest -q -n auto tests/cli/test_histories.py --histories=1000 $(ARGS)

# The tests of all that runs on several threads, under TSan.
# DuckDB holds more locks at once than its search for deadlocks can follow.
races: export TSAN_OPTIONS = halt_on_error=1 detect_deadlocks=0 suppressions="$(CURDIR)/tests/tsan.suppressions"
races:
	@$(BUILD) races elek unit_tests
	$(WITH_SERVERS) build/races/bin/unit_tests --gtest_brief=1
	ELEK=build/races/bin/elek $(WITH_SERVERS) $(PYTEST) -m "not release_only" -k "$(THREADED)" $(ARGS)

fuzz:
	@tools/fuzz $(ARGS)

bench: build
	@PYTHONPATH=tools tools/with bench python bench/run.py $(ARGS)

bench-spark: package
	tools/with python pip install -q --no-deps --upgrade --target build/site build/dist/*.whl
	$(WITH_JAVA) PYTHONPATH=$(CURDIR)/build/site tools/with python python bench/on_spark.py

clean:
	rm -rf build
