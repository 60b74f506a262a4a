"""No value of a classified or protected table leaves the process, from any source and through any hold."""

import io
import json
import os
import random
import re

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import test_debezium
import test_taps
from markers import SECRET
from project import col, key, lines

HEADER = "k,email,note,n"
# The marker of a number.
NUMBER = 987650
KINDS = pytest.mark.parametrize("kind", ["classified", "protected"])


class Watcher:
    """Gives commands, and keeps all that they print or send."""

    def __init__(self, p, service, kind):
        self.p, self.service, self.kind, self.told = p, service, kind, []
        self.contract()

    def contract(self, *more, **schema):
        email = col("email", required=True, options={"format": "email"})
        if self.kind == "classified":
            email["classification"] = "Highly Confidential"
        self.p.contract(
            key(), email, col("note"), col("n", "integer", options={"maximum": NUMBER + 5}), *more, **schema
        )

    def pipeline(self, *source, top=None, **settings):
        if self.kind == "protected":
            settings["protect"] = {"secret": SECRET, "hash": ["email"]}
        top = {"notify": self.service.url, "lineage": {"url": self.service.url}, **(top or {})}
        self.p.pipeline(*source, top=top, **{"on_error": "breaker", "breaker": {"min_rows": 1}, **settings})

    def do(self, *words, exit=(0, 1)):
        results = [self.p.elek(*words, "--log-format", "json", exit=exit)]
        if words[0] in ("status", "quarantine") or words[:2] == ("incident", "show"):
            results.append(self.p.elek(*words, text=True, exit=exit))
        self.told += [result.stdout + result.stderr for result in results]
        return results[0]

    def run(self, **options):
        return self.do("run", "--metrics", "elek.prom", **options)

    def settle(self, cause):
        """Looks at a hold in every way, and then gives its batch up."""
        hold = self.run(exit=1).hold
        assert hold["cause"] == cause, hold
        self.do("status")
        self.do("report", f"{len(self.told)}.html")
        self.do("incident", "show")
        self.do("discard", hold["batch"], "--why", "bad")
        self.do("quarantine", "list")
        self.do("quarantine", "discard", "--why", "bad", exit=(0, 1, 2))
        self.do("incident", "close", "--rows", "0", "--fix", "x", "--cause", "y", exit=(0, 1))

    def assert_silent(self):
        pages = [
            path for pattern in ("*.html", "*.md", "*.prom", "*.xml") for path in self.p.folder.rglob(pattern)
        ]
        everything = self.told + [path.read_text() for path in pages] + [str(self.service.requests)]
        assert self.service.requests
        for text in everything:
            for marker in "marker", str(NUMBER)[:-1], "987,65":
                at = text.lower().replace(f"{NUMBER + 5}", "").find(marker)
                assert at < 0, text[max(at - 200, 0) : at + 200]


@pytest.fixture
def watcher(p, validator, kind):
    watching = Watcher(p, validator, kind)
    yield watching
    watching.assert_silent()


def row(k, **other):
    return {"k": k, "email": f"{k}@marker.org", "note": f"Marker {k}", "n": NUMBER, **other}


def csv(*rows, header=HEADER):
    return lines(*[header] * bool(header), *(",".join(map(str, each.values())) for each in rows))


def parquet(*rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(rows)), file)
    return file.getvalue()


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for cells in ["The sheet of Marker"], HEADER.split(","), *([*each.values()] for each in rows):
        book.active.append(cells)
    book.save(file)
    return file.getvalue()


SWAPPED = row(1, email="Marker", n="1@marker.org")
FILES = {
    "no header": ("schema", "a.csv", csv(row(1), row(2), header="")),
    "no header, but a column's name": ("schema", "a.csv", csv(row(1, n="note"), row(2), header="")),
    "a value in the header": ("schema", "a.csv", csv(row(1), header="k,a@marker.org,note,n")),
    "one value twice for a header": ("schema", "a.csv", "k,K,Marker,marker\n1,2,3,4\n"),
    "keys that are data": ("schema", "a.jsonl", '{"Ann Marker": {"n": 1}, "marker": 2}\n'),
    "swapped": ("rejected", "a.csv", "The file of Marker\n" + csv(SWAPPED, row(2, n=NUMBER + 9))),
    "malformed": ("rejected", "a.jsonl", lines(json.dumps(row(1)), '{"k": 2, "email": marker}', '"marker"')),
    "typed": ("rejected", "a.parquet", parquet(row(1, email="Marker"), row(2, n=NUMBER + 9))),
    "a workbook": ("rejected", "a.xlsx", workbook(SWAPPED, row(2, n=NUMBER + 9))),
    "cut short": ("file", "a.csv", csv(row(1)) + '2,2@marker.org,"Marker'),
    "no JSON": ("file", "a.json", '[{"k": 1, "email": "1@marker.org"}, marker'),
}


@KINDS
@pytest.mark.any_store
@pytest.mark.parametrize("case", FILES)
def test_a_bad_file(p, watcher, case):
    cause, name, content = FILES[case]
    watcher.pipeline()
    p.write(f"in/{name}", content)
    watcher.settle(cause)
    if watcher.kind == "classified":
        watcher.do("check", "t.odcs.yaml", f"in/{name}", "--junit", "junit.xml")


@KINDS
def test_holds_of_good_files_and_what_mends_them(p, watcher):
    checks = [
        {"name": "a", "assert": "n < 0 and note = email", "severity": "warning"},
        {"name": "s", "sql": "SELECT note, n FROM t", "severity": "warning"},
    ]
    models = {"m": {"from": "t", "checks": [{"name": "b", "assert": "note = ''", "severity": "warning"}]}}
    rules = [{"name": "r", "assert": "note <> 'x' or n < 0"}]
    watcher.pipeline("in/{date}.csv", replace="table", checks=checks, models=models, rules=rules)
    p.write("in/2026-07-01.csv", csv(*map(row, range(30))))
    watcher.run(exit=0)
    p.write("in/2026-07-02.csv", csv(row(1)))
    watcher.settle("deleted")
    p.write("in/2026-07-03.csv", csv(*(row(k, note="Marker") for k in range(30)), row(31, note="x")))
    watcher.run(exit=0)
    for words in ("trace", "m"), ("undo", "2026-07-03.csv", "--why", "x", "--dry-run"), ("verify",):
        watcher.do(*words)


@KINDS
@pytest.mark.any_store
def test_a_manifest_a_contracts_check_and_a_halt(p, watcher):
    watcher.contract(quality=[{"metric": "duplicateValues", "arguments": {"properties": ["n"]}, "mustBe": 0}])
    watcher.pipeline("in/*.csv", source={"manifest": "{file}.json"}, on_error="halt")
    for name, cause, rows, count in (
        ("a", "manifest", [row(1)], 2),
        ("b", "check", [*map(row, range(3))], 3),
        ("c", "halt", [SWAPPED], 1),
    ):
        p.write(f"in/{name}.csv", csv(*rows))
        p.write(f"in/{name}.csv.json", {"rows": count})
        watcher.settle(cause)


@KINDS
@pytest.mark.stores("sqlite", "duckdb")
def test_the_error_of_a_models_query(p, watcher):
    call = {"sqlite": "json_extract('{}', note)", "duckdb": "strptime(note, '%Y')"}[p.db.kind]
    watcher.pipeline(models={"m": {"sql": f"SELECT {call} AS x FROM t"}})
    p.write("in/a.csv", csv(*map(row, range(9))))
    watcher.run(exit=(1, 2))
    assert "(masked)" in watcher.do("trace", "m", exit=(1, 2)).stdout
    watcher.do("drill", exit=(0, 1, 2))


@KINDS
@pytest.mark.any_store
def test_a_shift_of_scale(p, watcher):
    chance = random.Random(1)
    watcher.contract(col("price", "decimal(12,2)"))
    watcher.pipeline("in/{date}.csv")
    for day in range(1, 7):
        rows = [
            row(100 * day + k, price=chance.randrange(10, 20) * (100 if day == 6 else 1)) for k in range(60)
        ]
        p.write(f"in/2026-07-0{day}.csv", csv(*rows, header=HEADER + ",price"))
    watcher.settle("scale")


@KINDS
@pytest.mark.any_store
def test_a_tap(p, watcher):
    def record(values):
        return {"type": "RECORD", "stream": "t", "record": values}

    watcher.pipeline({"tap": {"command": test_taps.COMMAND, "config": {"user": "a"}}})
    test_taps.script(p, "fetched 1@marker.org", record(row(1)), ["log", "failed at Marker"], ["exit", 1])
    assert "run the tap by hand" in watcher.run(exit=3).stderr
    test_taps.script(p, '{"type": "RECORD", "record": {"note": "Marker"')
    watcher.run(exit=3)
    test_taps.script(
        p, "fetched Marker", record(SWAPPED), '{"type": "RECORD", "stream": "t", "record": {marker'
    )
    watcher.settle("rejected")


@KINDS
@pytest.mark.any_store
@pytest.mark.parametrize(
    ("app", "reads"),
    [("sqlite", {"cursor": "n"}), ("duckdb", {}), ("mysql", {}), ("postgres", {"changes": "log"})],
    indirect=["app"],
)
def test_a_database(p, watcher, app, reads):
    app.sql("CREATE TABLE items (k integer PRIMARY KEY, email text, note text, n integer)")
    app.sql(f"INSERT INTO items VALUES (1, '1@marker.org', 'Marker', {NUMBER})")
    watcher.pipeline(app.settings(**reads))
    watcher.run(exit=0)
    app.sql(f"INSERT INTO items VALUES (2, 'Marker', '2@marker.org', {NUMBER + 9})")
    watcher.settle("rejected")
    watcher.do("verify")


@KINDS
@pytest.mark.any_store
def test_a_cursor_that_goes_back(p, watcher, app):
    app.sql("CREATE TABLE items (k integer PRIMARY KEY, email text, note text, n integer)")
    app.sql(
        "INSERT INTO items VALUES "
        + ", ".join(f"({NUMBER * 100 + k}, '{k}@marker.org', '', 1)" for k in range(30))
    )
    watcher.pipeline(app.settings(cursor="k"))
    watcher.run(exit=0)
    app.sql(f"DELETE FROM items WHERE k > {NUMBER * 100 + 5}")
    watcher.settle("cursor")


@KINDS
@pytest.mark.any_store
def test_a_validators_reason(p, watcher):
    def answer(body):
        reasons = [
            f"{each['note'].upper()} of <{each['email']}> owes {each['n']:,}" for each in body.get("rows", [])
        ]
        watcher.service.requests[:] = [each for each in watcher.service.requests if "rows" not in each[1]]
        return {"results": [{"valid": False, "reason": reason} for reason in reasons]}

    watcher.service.answer = answer
    watcher.pipeline(validator={"url": watcher.service.url})
    p.write("in/a.csv", csv(row(1), row(2)))
    watcher.settle("rejected")
    assert "owes" in watcher.told[0]


@KINDS
@pytest.mark.any_store
@pytest.mark.parametrize("app", ["duckdb", "postgres"], indirect=True)
def test_the_error_of_a_sources_query(p, watcher, app):
    app.sql("CREATE TABLE items (k integer, email text)")
    app.sql("INSERT INTO items VALUES (1, '1@marker.org')")
    source = app.settings(query="SELECT k, email, CAST(email AS integer) AS n FROM items")
    watcher.pipeline(source)
    assert re.search("cannot be cast|invalid input", watcher.run(exit=(2, 3)).stderr)


@KINDS
@pytest.mark.any_store
@pytest.mark.parametrize("envelope", [{}, {"envelope": "debezium"}], ids=["plain", "debezium"])
def test_a_topic(p, watcher, topic, envelope):
    watcher.pipeline(topic.create().settings(**envelope))
    swapped = test_debezium.event("c", 1, None, **SWAPPED) if envelope else SWAPPED
    topic.send(swapped, b"marker", key=b"marker", headers=[("h", b"marker")])
    watcher.settle("rejected")
    topic.send(swapped, swapped)
    topic.expire(3)
    watcher.settle("gap")


@pytest.mark.any_store
@pytest.mark.parametrize("kind", [None])
def test_messages_that_are_older_than_the_classification(p, watcher):
    watcher.pipeline()
    p.load(csv(SWAPPED), exit=1)
    watcher.service.requests.clear()
    watcher.kind = "classified"
    watcher.contract()
    watcher.settle("rejected")


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("level", "is_masked"), [("PUBLIC", False), ("internal", False), ("top secret", True)]
)
def test_every_classification_counts_but_two(p, level, is_masked):
    p.contract(key(), col("name", classification=level))
    assert ("marker" not in p.check(lines("k,name", "marker,1")).stdout) == is_masked


@pytest.mark.any_store
def test_a_table_that_refers_to_a_classified_column_is_masked(p):
    p.contract(key("email", "string", classification="pii"))
    p.contract(key(), col("buyer", relationships=[{"to": "t.email"}]), file="c.odcs.yaml", name="c")
    tables = {name: {"contract": f"{name}.odcs.yaml", "source": {"files": f"in/{name}*"}} for name in "tc"}
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    p.write("in/t.csv", lines("email", "a@x.org"))
    result = p.load(lines("k,buyer", "1,a@x.org", "2,b@marker.org"), "c.csv")
    assert result.counts_of("c")["quarantined"] == 1 and "marker" not in result.stdout


@pytest.mark.stores("sqlite", "duckdb")
def test_files_with_classified_rows_are_not_for_others(p, request):
    before = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(before))
    p.contract(key(), col("email"))
    p.pipeline(top={"exports": [{"parquet": "lake"}]})
    p.load(lines("k,email", "1,a@x.org"))
    assert (p.folder / p.store).stat().st_mode & 0o004
    p.contract(key(), col("email", classification="pii"))
    p.load(lines("k,email", "2,b@x.org", "x,c@x.org"), "b.csv")
    p.elek("quarantine", "export", "rows.csv")
    p.check(lines("k,email", "1,a@x.org"), "--accepted", "good.parquet", "--rejects", "bad.jsonl")
    for path in p.folder / p.store, p.folder / "lake/t", *(p.folder / "lake/t").iterdir():
        assert path.stat().st_mode & 0o047 == 0o040, path
    for name in "rows.csv", "good.parquet", "bad.jsonl":
        assert (p.folder / name).stat().st_mode & 0o777 == 0o600, name


@pytest.mark.any_store
def test_a_key_that_is_data_is_masked(p):
    p.contract(key(), col("email", classification="pii"))
    warned = p.load('{"k": 1, "email": "b@x.org", "ann@x.org": 1, "note": 1}', "a.jsonl").stderr
    assert "note" in warned and "ann@" not in warned
