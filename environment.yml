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
  - bzip2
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
  - liblzma-devel
  - libparquet=25
  - libpq>=17
  - librdkafka=2
  - libsqlite>=3.51.3
  - libssh2
  - libutf8proc
  - libzip
  - mariadb-connector-c=3
  - nlohmann_json=3
  - openssl
  - prometheus-cpp
  - re2
  - simdjson=4
  - snappy
  - xxhash=0.8
  - yaml-cpp=0.8
  - zlib-ng=2
  - zstd
  # group: test
  - python=3.13
  - asyncssh
  - avro
  - cryptography
  - gnupg
  - sqlite>=3.50 # gnupg takes any, and an old one overwrites the library that Python needs
  - jsonschema
  - openpyxl
  - prometheus_client
  - psycopg
  - pyarrow
  - pyiceberg
  - pymysql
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
  - pip: [openlineage-python, open-data-contract-standard==3.2.*]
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
  # group: mysql
  - mysql-server=9
  # group: tap-rest
  - setuptools<80
  - python=3.11
  - pip
  - pip: [tap-rest-api-msdk==1.4.2]
  # group: tap-postgres
  - python=3.9
  - pip
  - pip: [pipelinewise-tap-postgres==2.1.0]
  # group: iceberg-rust
  - python=3.12
  - pip
  - pip: [pyiceberg-core==0.10.1, datafusion==53.*]
  # group: guides
  - python=3.13
  - duckdb-cli=1.5
  - sqlite
  - pip
  - pip: [dbt-duckdb, dbt-core==1.10.*, duckdb==1.5.*]
  # group: java
  - openjdk=17
  - maven
  # group: browser
  - firefox
  - geckodriver
  - alsa-lib
  - fonts-conda-forge
  - gtk3
  # group: lint
  - python=3.13
  - clang-format=22
  - clang-tools=22
  - clang=22
  - mypy
  - ruff
  # group: clang
  - clangxx=22
  - compiler-rt=22
  # group: bench
  - python=3.13
  - polars
  - psycopg
  - pyarrow
  - pyiceberg
  - python-confluent-kafka
  - python-duckdb
  - sqlite>=3.51
  - time
  # group: loaders
  - python=3.12
  - pip
  - pip: ["dlt[sqlalchemy]", psycopg2-binary, connectorx, adbc-driver-manager, adbc-driver-sqlite, "datacontract-cli[csv]"]
  # group: target-postgres
  - python=3.12
  - pip
  - pip: [meltanolabs-target-postgres]
