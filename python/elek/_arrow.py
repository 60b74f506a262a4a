"""Rows into and out of the core."""

from typing import Protocol

import pyarrow as pa

from elek import _core


class ArrowStream(Protocol):
    """A table of pyarrow, Polars, pandas or DuckDB, among others."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def rows_of(data: ArrowStream) -> _core.Rows:
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"a {type(data).__name__} offers no Arrow stream; pyarrow.table() may convert it")
    return _core.Rows(data)


def table_of(rows: _core.Rows) -> pa.Table:
    return pa.RecordBatchReader.from_stream(rows).read_all()
