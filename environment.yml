# Everything that elek is built, tested, linted and benchmarked with.
# `tools/env GROUP` installs one group on its own, so that `make demo` waits for no other.
name: elek
channels:
  - conda-forge
  - nodefaults
dependencies:
  # group: build
  - gxx=14
  - cmake>=3.28
  - ninja
  - ccache
  - patchelf
  - pkg-config
  - cli11=2
  - expat
  - fast_float=8
  - fmt
  - gmock
  - gtest
  - inja=3
  - libadbc-driver-manager
  - libarrow=25
  - libcurl
  - libduckdb=1.5
  - libhwy=1
  - libiconv
  - libparquet=25
  - libpq>=17
  - librdkafka=2
  - libsqlite>=3.51.3
  - libutf8proc
  - libzip
  - nlohmann_json=3
  - openssl
  - prometheus-cpp
  - re2
  - simdjson=4
  - xxhash=0.8
  - yaml-cpp=0.8
  # group: test
  - python=3.13
  - avro
  - jsonschema
  - openpyxl
  - prometheus_client
  - psycopg
  - pyarrow
  - pytest
  - pytest-xdist
  - python-confluent-kafka
  - python-duckdb=1.5
  - python-snappy
  - pyyaml
  - seaweedfs
  - selenium
  - xlsxwriter
  - zstandard
  - pip
  - pip: [openlineage-python]
  # group: python
  - python=3.13
  - pandas<3
  - pip
  - polars
  - pyarrow
  - pyspark=4
  - pytest
  - python-duckdb
  # group: airflow
  - python=3.12
  - apache-airflow=3
  - sqlalchemy<2.1
  - pytest
  # group: postgres
  - postgresql=18
  # group: lint
  - python=3.13
  - clang-format=22
  - clang-tools=22
  - clang=22
  - mypy
  - ruff
  # group: fuzz
  - clangxx=22
  - compiler-rt=22
  # group: bench
  - python=3.13
  - polars
  - psycopg
  - python-confluent-kafka
  - python-duckdb
  - sqlite>=3.51
  - time
  # group: loaders
  - python=3.12
  - pip
  - pip: ["dlt[sqlalchemy]", adbc-driver-manager, adbc-driver-sqlite, "datacontract-cli[csv]"]
