"""`rust_reader.py METADATA QUERY` prints the column k of a query on the table t, as iceberg-rust reads it."""

import sys

from datafusion import SessionContext
from pyiceberg_core.datafusion import IcebergDataFusionTable

context = SessionContext()
context.register_table("t", IcebergDataFusionTable(["lake", "t"], sys.argv[1], {}))
print(context.sql(sys.argv[2]).to_pydict()["k"])
