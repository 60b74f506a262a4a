"""`rust_reader.py METADATA MANIFEST...` prints a table's keys and its files' partitions, by iceberg-rust."""

import json
import sys
from pathlib import Path

from datafusion import SessionContext
from pyiceberg_core.datafusion import IcebergDataFusionTable
from pyiceberg_core.manifest import read_manifest_entries

DELETED = 2

context = SessionContext()
context.register_table("t", IcebergDataFusionTable(["lake", "t"], sys.argv[1], {}))
partitions = [
    value and value.value()
    for path in sys.argv[2:]
    for entry in read_manifest_entries(Path(path).read_bytes()).entries()
    if entry.status != DELETED
    for value in entry.data_file.partition
]
print(json.dumps([context.sql("SELECT k FROM t ORDER BY k").to_pydict()["k"], sorted(partitions, key=str)]))
