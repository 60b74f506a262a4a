"""The same work in other tools: type each cell, repair, judge, and find repeated keys."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import duckdb
import polars as pl
import workload
from shapes import KEY, shape_of
from stores import Store


class Counts(NamedTuple):
    """None where a tool cannot tell."""

    loaded: int | None = None
    duplicate: int | None = None
    quarantined: int | None = None


def judged_sql(file: str) -> str:
    """The typed rows, and whether each is `good`. Read as text, or one bad cell would fail the file."""
    columns = shape_of(file).columns
    as_text = dict.fromkeys(columns, "VARCHAR")
    source = {
        "csv": f"read_csv('{file}', columns = {as_text}, header = true, auto_detect = false, "
        """escape = '"')""",
        "jsonl": f"read_ndjson('{file}', columns = {as_text})",
        "parquet": f"read_parquet('{file}')",
    }[file.split(".")[1]]
    typed = ", ".join(f"{kind.sql.format(name)} AS {name}" for name, kind in columns.items())
    rules = (f"{name} IS NOT NULL AND {kind.sql_rule.replace('{}', name)}" for name, kind in columns.items())
    return f"SELECT *, {' AND '.join(rules)} AS good FROM (SELECT {typed} FROM {source})"


def duckdb_check(file: str, _store: Store) -> Counts:
    ((keys, good, bad),) = duckdb.sql(f"""
        SELECT count(*) FILTER (good), sum(n) FILTER (good), sum(n) FILTER (NOT good)
        FROM (SELECT good, count(*) AS n FROM ({judged_sql(file)})
              GROUP BY good, if(good, visitor, NULL), if(good, seen_at, NULL))""").fetchall()
    return Counts(keys, (good or 0) - keys, bad or 0)


def polars_check(file: str, _store: Store) -> Counts:
    columns = shape_of(file).columns
    if file.endswith(".parquet"):
        rows = pl.scan_parquet(file)
    elif file.endswith(".jsonl"):
        rows = pl.scan_ndjson(file, schema=dict.fromkeys(columns, pl.String))
    else:
        rows = pl.scan_csv(file, infer_schema=False)
    texts = [name for name, dtype in rows.collect_schema().items() if dtype == pl.String]
    rules = [kind.polars_rule(pl.col(name)) for name, kind in columns.items() if kind.polars_rule]
    keys = (
        rows.with_columns(columns[name].polars(pl.col(name)) for name in texts)
        .with_columns(good=pl.all_horizontal(pl.all().is_not_null(), *rules))
        .group_by("good", pl.when("good").then(pl.col(*KEY)))
        .len()
    )
    totals = keys.select(
        keys=pl.col("good").sum(), good=pl.col("len").filter("good").sum(), rows=pl.col("len").sum()
    )
    key_count, good_count, row_count = totals.collect(engine="streaming").row(0)
    return Counts(key_count, good_count - key_count, row_count - good_count)


def write_sieved(file: str) -> None:
    """Peers that judge nothing are given just the good rows, repaired, in files like the original ones."""
    rows = f"SELECT * EXCLUDE good FROM ({judged_sql(file)}) WHERE good"
    duckdb.sql(f"COPY ({rows}) TO 'sieved.csv'")
    if "*" in file:
        workload.split("sieved.csv", "sieved/*.csv", 98)


def definition(file: str) -> str:
    return ", ".join(f"{name} {kind.sql_type}" for name, kind in shape_of(file).columns.items())


def sqlite_import(file: str, store: Store) -> None:
    """Each file is a transaction, as in elek."""
    files = sorted(Path("sieved").iterdir()) if "*" in file else [Path("sieved.csv")]
    script = [
        "PRAGMA cache_size = -131072;",
        *["PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"] * (len(files) > 1),
        f"CREATE TABLE IF NOT EXISTS clicks ({definition(file)},",
        "PRIMARY KEY (visitor, seen_at) ON CONFLICT IGNORE);",
        *(f".import --csv --skip 1 {name} clicks" for name in files),
    ]
    subprocess.run(
        ["sqlite3", "-bail", store.location],
        input="\n".join(script).encode(),
        check=True,
        capture_output=True,
    )


def postgres_upsert(file: str, store: Store) -> None:
    store.execute(
        f"CREATE TABLE IF NOT EXISTS clicks ({definition(file)}, PRIMARY KEY (visitor, seen_at))",
        f"CREATE TEMP TABLE sent ({definition(file)})",
        r"\copy sent FROM 'sieved.csv' CSV HEADER",
        "INSERT INTO clicks SELECT * FROM sent ON CONFLICT DO NOTHING",
    )


def duckdb_load(file: str, store: Store) -> Counts:
    with duckdb.connect(store.location) as db:
        db.execute(f"""
            SET enable_progress_bar = false;
            BEGIN;
            CREATE TEMP TABLE sent AS {judged_sql(file)};
            CREATE TABLE IF NOT EXISTS clicks ({definition(file)});
            CREATE OR REPLACE TABLE rejects AS FROM sent WHERE NOT good""")
        ((loaded,),) = db.execute("""
            INSERT INTO clicks SELECT DISTINCT ON (visitor, seen_at) * EXCLUDE good
            FROM sent ANTI JOIN clicks USING (visitor, seen_at) WHERE good""").fetchall()
        db.execute("COMMIT")
        sent, bad = (db.table(name).shape[0] for name in ("sent", "rejects"))
    return Counts(loaded, sent - loaded - bad, bad)


def duckdb_load_with_reasons(file: str, store: Store) -> Counts:
    """Also keeps what a replay needs of a bad row: its place, its text, and each rule that it broke."""
    columns = shape_of(file).columns
    typed = ", ".join(
        f"{kind.sql.format(name)} AS {name}, {name} AS sent_{name}" for name, kind in columns.items()
    )
    reasons = ", ".join(
        f"""CASE WHEN ({name} IS NOT NULL AND {kind.sql_rule.replace("{}", name)}) IS NOT TRUE
            THEN {{'column': '{name}', 'value': sent_{name}, 'message': sent_{name} || ' is not allowed'}}
            END"""
        for name, kind in columns.items()
    )
    with duckdb.connect(store.location) as db:
        db.execute(f"""
            SET enable_progress_bar = false;
            BEGIN;
            CREATE TEMP TABLE sent AS SELECT *, list_filter([{reasons}], lambda r: r IS NOT NULL) AS reasons
            FROM (SELECT row_number() OVER () + 1 AS line, {typed}
                  FROM read_csv('{file}', all_varchar = true));
            CREATE TABLE clicks ({definition(file)});
            CREATE TABLE rejects AS
            SELECT line, concat_ws(',', *COLUMNS('^sent_')) AS original, to_json(reasons) AS reasons
            FROM sent WHERE reasons <> []""")
        ((loaded,),) = db.execute(f"""
            INSERT INTO clicks SELECT DISTINCT ON (visitor, seen_at) {", ".join(columns)}
            FROM sent WHERE reasons = []""").fetchall()
        db.execute("COMMIT")
        sent, bad = (db.table(name).shape[0] for name in ("sent", "rejects"))
    return Counts(loaded, sent - loaded - bad, bad)


def in_own_environment(*words: str) -> str:
    """dlt and datacontract-cli pin other versions of what the other peers use."""
    root = workload.CONTRACT.parent.parent
    command: list[Path | str] = [root / "tools/with", "loaders", "python", root / "bench/loaders.py"]
    return subprocess.run([*command, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def dlt_merge(_file: str, store: Store) -> None:
    in_own_environment("dlt", "sieved.csv", store.location)


def datacontract_test(file: str, _store: Store) -> Counts:
    return Counts(quarantined=int(in_own_environment("datacontract", file, str(workload.CONTRACT))))
