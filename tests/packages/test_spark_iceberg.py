"""Spark reads and compacts what the installed elek exports to Iceberg."""

import datetime
import json
import urllib.request
from decimal import Decimal
from pathlib import Path

import elek
import pytest

TYPES = {
    "b": "boolean",
    "r": "number",
    "small": "decimal(9,2)",
    "middle": "decimal(18,2)",
    "large": "decimal(38,2)",
    "s": "string",
    "day": "date",
    "clock": "time",
    "nested": "object",
}


@pytest.fixture
def load(catalog, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()

    def load(day, /, *rows, **types):
        columns = [
            {"name": "k", "logicalType": "integer", "primaryKey": True},
            {"name": "seen", "logicalType": "timestamp"},
        ]
        for name, kind in types.items():
            declared = (
                {"logicalType": "number", "physicalType": kind} if "(" in kind else {"logicalType": kind}
            )
            columns.append(
                {"name": name, "id": name[0], **declared} if len(types) < 3 else {"name": name, **declared}
            )
        header = {
            "apiVersion": "v3.1.0",
            "kind": "DataContract",
            "id": "t",
            "version": "1",
            "status": "active",
        }
        Path("t.yaml").write_text(json.dumps(header | {"schema": [{"name": "t", "properties": columns}]}))
        table = {
            "contract": "t.yaml",
            "source": {"files": "in/*"},
            "on_change": "update",
            "window": {"column": "seen"},
        }
        entry = {"iceberg": {"catalog": catalog.url, "namespace": request.node.name}, "time_as_text": True}
        Path("elek.yaml").write_text(
            json.dumps({"store": "s.duckdb", "tables": {"t": table}, "exports": [entry]})
        )
        Path(f"in/{day}.csv").write_text("\n".join([",".join(["k", "seen", *types]), *rows]) + "\n")
        (progress,) = elek.run().exports
        return progress

    return load


def rows(spark, query):
    return [tuple(row) for row in spark.sql(query).collect()]


def test_every_type(spark, load):
    load(
        1,
        f"1,2026-07-01 09:00:00.000001,true,0.1,-1.25,{10**15},{10**35},ü,1500-01-01,09:30,{{}}",
        "2" + "," * 10,
        **TYPES,
    )
    values = True, 0.1, Decimal("-1.25"), 10**15, 10**35, "ü", datetime.date(1500, 1, 1), "09:30:00", "{}"
    assert rows(
        spark, f"SELECT k, unix_micros(seen), {', '.join(TYPES)} FROM lake.test_every_type.t ORDER BY k"
    ) == [
        (1, 1782896400000001, *values),
        (2, *[None] * 10),
    ]
    assert rows(spark, "SELECT k FROM lake.test_every_type.t WHERE small < 0 AND large > 5 AND s = 'ü'") == [
        (1,)
    ]


def test_versions(spark, load, catalog):
    load(1, "1,2026-07-01,1.5", value="decimal(5,1)")
    load(2, "1,2026-07-02,2.5", value="decimal(5,1)")
    load(3, "2,2026-07-02,3.5,a", volume="decimal(20,1)", more="string")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metadata = json.load(opener.open(f"{catalog.url}/v1/namespaces/test_versions/tables/t"))["metadata"]
    ids = [entry["snapshot-id"] for entry in metadata["snapshot-log"]]
    versions = [
        spark.sql(f"SELECT * FROM lake.test_versions.t VERSION AS OF {each} ORDER BY k") for each in ids
    ]
    assert [[row.asDict() for row in version.drop("seen").collect()] for version in versions] == [
        [{"k": 1, "value": 1.5}],
        [{"k": 1, "value": 2.5}],
        [{"k": 1, "volume": 2.5, "more": None}, {"k": 2, "volume": 3.5, "more": "a"}],
    ]


def test_compaction(spark, load):
    table = "test_compaction.t"
    for day in 1, 2, 3:
        load(day, f"{day},2026-07-01,a", f"1{day},2026-07-02,a", v="string")
    spark.sql(
        f"CALL lake.system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))"
    )
    spark.sql(f"CALL lake.system.expire_snapshots('{table}', TIMESTAMP '2100-01-01', 1)")
    theirs = set(rows(spark, f"SELECT file_path FROM lake.{table}.files"))
    assert len(theirs) == 2
    assert load(4, "4,2026-07-01,a", v="string").written == 1
    assert theirs < set(rows(spark, f"SELECT file_path FROM lake.{table}.files"))
    assert load(5, "12,2026-07-02,b", v="string").written == 3
    assert len(theirs & set(rows(spark, f"SELECT file_path FROM lake.{table}.files"))) == 1
    assert all(Path(path.removeprefix("file:")).exists() for (path,) in theirs)
    assert rows(spark, f"SELECT count(*), count_if(v = 'b') FROM lake.{table}") == [(7, 1)]

    spark.sql(f"UPDATE lake.{table} SET v = 'theirs' WHERE k = 1")
    with pytest.raises(elek.UsageError, match="someone else has written rows"):
        load(6, "5,2026-07-01,a", v="string")
