"""Runs a peer: `dlt FILE STORE`, `dlt-table SOURCE STORE` or `datacontract FILE CONTRACT`."""

import os
import sys
from pathlib import Path


def merge_with_dlt(file: str, store: str) -> None:
    """By its quickest way: Arrow batches, which it writes as Parquet and loads through ADBC."""
    os.environ.update(RUNTIME__DLTHUB_TELEMETRY="false", RUNTIME__LOG_LEVEL="ERROR")
    import dlt
    import pyarrow.csv

    destination = dlt.destinations.sqlalchemy(f"sqlite:///{store}")
    pipeline = dlt.pipeline("clicks", pipelines_dir="out/dlt", destination=destination, dataset_name="main")
    pipeline.run(
        iter(pyarrow.csv.open_csv(file)),
        table_name="clicks",
        write_disposition="merge",
        primary_key=["visitor", "seen_at"],
        loader_file_format="parquet",
    )


def copy_table_with_dlt(source: str, store: str) -> None:
    """By its quickest way: ConnectorX reads Arrow batches, which it writes as CSV and loads with COPY."""
    os.environ.update(RUNTIME__DLTHUB_TELEMETRY="false", RUNTIME__LOG_LEVEL="ERROR")
    import dlt
    from dlt.sources.sql_database import sql_table

    destination = dlt.destinations.postgres(store)
    pipeline = dlt.pipeline("clicks", pipelines_dir="out/dlt", destination=destination, dataset_name="public")
    table = sql_table(
        source.replace("://", "+psycopg2://"), "clicks", backend="connectorx", backend_kwargs={"conn": source}
    )
    pipeline.run(table, write_disposition="replace", loader_file_format="csv")


def test_with_datacontract(file: str, contract: str) -> None:
    """Prints how many rows lack a value or are below a minimum. It counts by rule, not by row."""
    from datacontract.data_contract import DataContract

    server = f"servers: [{{server: local, type: local, format: csv, path: {file}}}]\n"
    run = DataContract(data_contract_str=Path(contract).read_text() + server).test()
    kinds = ("field_primary_key_required", "field_minimum")
    print(sum(c.diagnostics["value"] for c in run.checks if c.result == "failed" and c.type in kinds))


if __name__ == "__main__":
    jobs = {"dlt": merge_with_dlt, "dlt-table": copy_table_with_dlt, "datacontract": test_with_datacontract}
    jobs[sys.argv[1]](*sys.argv[2:])
