"""Rows into and out of the core."""

from typing import Protocol

import pyarrow as pa

from elek import _core


class ArrowStream(Protocol):
    """A table of pyarrow, Polars, pandas or DuckDB, among others."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def rows_of(data: ArrowStream) -> _core.Rows:
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"a {type(data).__name__} offers no Arrow stream; collect it, or try pyarrow.table()")
    # An index without a name is no column.
    if type(data).__module__.startswith("pandas") and not any(getattr(data, "index").names):  # noqa: B009
        data = pa.Table.from_pandas(data, preserve_index=False)
    return _core.Rows(data)


def table_of(rows: _core.Rows) -> pa.Table:
    return pa.RecordBatchReader.from_stream(rows).read_all()
