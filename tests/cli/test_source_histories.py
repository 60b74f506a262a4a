"""Two tables copy a database or an API through seeded changes, with a fault in each run, and lose nothing."""

import json
import random
import sys

import pytest
from project import ROOT, col, key
from sources import PostgresSource, SqliteSource
from troubles import meet_a_fault

pytestmark = pytest.mark.release_only


class Database:
    def __init__(self, app, **settings):
        self.app, self.source, self.rev = app, app.settings(**settings), 0
        self.sees_deletes = "cursor" not in settings
        app.items()

    def change(self, k, v):
        self.rev += 1
        self.app.sql(
            f"DELETE FROM items WHERE k = {k}"
            if v is None
            else f"INSERT INTO items VALUES ({k}, {v}, {self.rev}) "
            "ON CONFLICT (k) DO UPDATE SET v = excluded.v, rev = excluded.rev"
        )


class Api:
    sees_deletes = True

    def __init__(self, p):
        self.p, self.steps = p, [["resume"]]
        command = [sys.executable, "-S", str(ROOT / "tests/cli/scripted_tap.py")]
        self.source = {"tap": {"command": command, "stream": "t", "config": {"user": "a"}}}
        self.write()

    def write(self):
        properties = {name: {"type": "integer"} for name in ("k", "v", "rev")}
        stream = {"stream": "t", "tap_stream_id": "t", "schema": {"properties": properties}}
        self.p.write("script.json", {"streams": [stream], "steps": self.steps})

    def change(self, k, v):
        row = {"k": k, "v": v, "rev": len(self.steps)} | (
            {"_sdc_deleted_at": "2026-07-01"} if v is None else {}
        )
        self.steps += [{"type": "RECORD", "stream": "t", "record": row}]
        self.steps += [{"type": "STATE", "value": {"at": len(self.steps)}}]
        self.write()


def source_for(way, p, request):
    if way == "tap":
        return Api(p)
    if way == "log":
        app = PostgresSource(request.getfixturevalue("postgres_server"))
        request.addfinalizer(app.drop)
        return Database(app, changes="log")
    return Database(SqliteSource(p.folder), **({"cursor": "rev"} if way == "cursor" else {}))


@pytest.mark.parametrize("way", ["snapshot", "cursor", "tap", "log"])
def test_a_troubled_source(p, way, request, record_property):
    chance = random.Random(request.node.callspec.id)
    source = source_for(way, p, request)
    p.contract(key(), col("v", "integer", options={"minimum": 0}), col("rev", "integer"))
    p.pipeline(source.source, breaker={"max_deleted": "100%"})
    pipeline = json.loads((p.folder / "elek.yaml").read_text())
    p.write(
        "elek.yaml", pipeline | {"tables": {name: pipeline["tables"]["t"] | {"into": name} for name in "tu"}}
    )
    p.run()

    rows, changes = {}, 0
    for is_last in False, True:
        drawn = [
            (chance.randrange(6), chance.choice([1, 2, 3, -1, None])) for _ in range(chance.randint(2, 6))
        ]
        for k, v in drawn + [(k, 4) for k in range(6) if is_last and (k, -1) in [*drawn, *rows.items()]]:
            if v is not None or (k in rows and source.sees_deletes):
                source.change(k, v)
                rows, changes = {each: n for each, n in (rows | {k: v}).items() if n is not None}, changes + 1
        # Two runs cannot share a slot, and a slot is its store's by name.
        if fault := meet_a_fault(p, chance, ["run"], (0, 3), spared=("race", "cut") * (way == "log")):
            record_property("fault", fault)
    p.run()

    status = p.status().json["tables"]
    for name in "tu":
        assert sorted(p.sql(f"SELECT k, v FROM {name}")) == sorted(rows.items())
    received = [status[name]["received"] for name in "tu"]
    if way == "log":
        assert received == [changes, changes]
    elif way == "tap":  # it resumes for the table that is behind, so the other gets some records again
        assert min(received) >= changes
