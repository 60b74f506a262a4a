"""`elek.spark` on real PySpark with two executor processes, against the command line."""

import json
import os
import random
import re
import runpy
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from elek import spark as elek
from pyspark import TaskContext

CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: t
version: 1.0.0
status: active
schema:
  - name: t
    properties:
      - {name: k, logicalType: integer, primaryKey: true}
      - {name: n, logicalType: number, physicalType: "decimal(9,3)", logicalTypeOptions: {minimum: 0}}
      - {name: clock, logicalType: time}
      - name: tag
        logicalType: string
        quality:
          - {name: few_repeats, type: library, metric: duplicateValues, mustBe: 0, severity: warning}
          - {name: few_nulls, type: library, metric: nullValues, mustBeLessThan: 50, unit: percent}
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.yaml").write_text(CONTRACT)
    return tmp_path


def write_parts(name, count, seed):
    chance = random.Random(seed)
    for part in range(count):
        numbers = chance.choices(["1", "1.0 ", "2", "-1", "x"], [60, 10, 24, 3, 3], k=150)
        rows = [
            f"{chance.randrange(900)},{n},09:30,{'a' if row % 5 else ''}" for row, n in enumerate(numbers)
        ]
        Path(f"{name}-{part}.csv").write_text("\n".join(["k,n,clock,tag", *rows, ""]))


def command_line(site, files, **settings):
    table = {"contract": "t.yaml", "source": {"files": files}, **settings}
    Path("elek.yaml").write_text(json.dumps({"store": "t.db", "tables": {"t": table}}))
    return json.loads(subprocess.run([site / "elek/bin/elek", "run", "--json"], capture_output=True).stdout)[
        "tables"
    ]["t"]


def failing_once(stage, marks):
    """A stage whose tasks each die after their first piece of work, on their first attempt."""

    def flaky(self, *arguments):
        for batch in stage(self, *arguments):
            yield batch
            if (task := TaskContext.get()).attemptNumber() == 0:
                (marks / f"{stage.__name__}-{task.partitionId()}-{os.getppid()}.failed").touch()
                raise RuntimeError("injected")

    return flaky


@pytest.mark.parametrize("on_change", ["conflict", "update"])
def test_the_fates_equal_the_command_lines_though_tasks_fail(spark, site, here, monkeypatch, on_change):
    stages = {stage.__name__: failing_once(stage, here) for stage in (elek._Job.judge, elek._Job.settle)}
    if on_change == "conflict":
        monkeypatch.setattr(elek, "_Job", type("Flaky", (elek._Job,), stages))
    settings = {
        "on_error": "quarantine",
        "on_change": on_change,
        "rules": [{"name": "not_13", "assert": "k != 13"}],
    }
    existing = None
    for name, count in ("a", 12), ("b", 2):
        write_parts(name, count, name)
        result = elek.check(
            spark.read.csv(f"{here}/{name}-*.csv", header=True), "t.yaml", existing, **settings
        )
        expected = command_line(site, f"{name}-*.csv", **settings)
        assert asdict(result.fates).items() <= expected.items() and result.fates.duplicate > 0
        assert {(r.column, r.rule): r.rows for r in result.reasons} == {
            (r["column"], r["rule"]): r["rows"] for r in expected["reasons"]
        }
        assert result.rejected.count() == result.fates.quarantined + result.fates.conflict
        kept = existing.join(result.accepted, "k", "left_anti") if existing else result.accepted.limit(0)
        existing = kept.unionByName(result.accepted)
    with closing(sqlite3.connect("t.db")) as store:
        assert (
            sorted(map(tuple, existing.collect()))
            == store.execute("SELECT k, n, clock || '.000000', tag FROM t ORDER BY k").fetchall()
        )
    assert {mark.name.split("-")[0] for mark in here.glob("*.failed")} == (
        {"judge", "settle"} if on_change == "conflict" else set()
    )


def rows(spark, *records):
    return spark.createDataFrame(records, "k string, n string, tag string").repartition(3)


def test_checks_and_the_breaker_see_the_whole(spark, here):
    spread = elek.check(rows(spark, *[(str(k), "1", "aabbcd"[k]) for k in range(6)]), "t.yaml")
    assert spread.ok and [(check.name, check.value) for check in spread.checks] == [
        ("few_nulls", 0),
        ("few_repeats", 2),
    ]
    bad = elek.check(rows(spark, *[(str(k), "x" if k < 10 else "1", str(k)) for k in range(50)]), "t.yaml")
    assert (bad.ok, bad.holds[0].cause, bad.fates.halted, bad.accepted.count()) == (False, "rejected", 50, 0)
    doubtful = elek.check(rows(spark, ("1", "1.234", "a"), ("2", "7,25", "b")), "t.yaml")
    assert [row.k for row in doubtful.accepted.collect()] == [2]


def test_without_files_order_by_or_else_the_content_says_which_is_first(spark, here):
    data = rows(spark, ("1", "2", "a"), ("1", "1", "b"))
    assert [elek.check(data, "t.yaml", order_by=order).accepted.first().tag for order in (None, ["tag"])] == [
        "b",
        "a",
    ]


def test_the_example_appends_a_day_once(spark, root, shop):
    append_day = runpy.run_path(str(root / "examples/spark/append_day.py"))["append_day"]
    days = [f"{shop}/incoming/events/2026-06-0{day}.csv" for day in (1, 2, 2)]
    loaded = [append_day(spark, "events.odcs.yaml", day, f"{shop}/lake").fates.loaded for day in days]
    assert loaded[1] > loaded[2] == 0 and spark.read.parquet(f"{shop}/lake").count() == sum(loaded)


def test_the_manuals_example_runs(spark, root, shop):
    example = re.search(
        r"## Spark\s+```python\n(.*?)```", (root / "docs/reference/python.md").read_text(), re.DOTALL
    )[1]
    first, second = (
        spark.read.csv(f"{shop}/incoming/events/2026-06-0{day}.csv", header=True) for day in (1, 2)
    )
    before = elek.check(first, "events.odcs.yaml")
    before.accepted.write.parquet(f"{shop}/lake/events")
    names = {"spark": spark, "df": second}
    exec(example.replace("lake/", f"{shop}/lake/"), names)
    assert (
        spark.read.parquet(f"{shop}/lake/events").count()
        == before.fates.loaded + names["result"].fates.loaded
        > before.fates.loaded
    )
