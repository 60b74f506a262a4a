"""`elek plan`, held against what `elek run` then does."""

import shutil
from xml.etree import ElementTree

import pytest
from project import col, key

COLUMNS = {"k": key(), "v": col("v"), "price": col("price", "decimal(6,2)"), "at": col("at", "timestamp")}
ROWS = "k,v,price,at\n1,a,1.25,2026-07-01 10:00\n2,b,2.50,2026-07-01 11:00\n"
NEXT = "k,v,price,at\n3,c,1.75,2026-07-02 10:00\n"


def describe(p, columns=None, **settings):
    p.contract(*filter(None, (COLUMNS | (columns or {})).values()))
    p.pipeline("in/{date}.csv", **{"on_change": "update"} | settings)


def action(p, *words):
    result = p.elek("plan", *words, exit=(0, 1, 2))
    if result.exit == 2:
        return "refused"
    (row,) = [row for row in result.json["plan"] if row["table"] == "t"]
    assert result.exit == (row["action"] not in ("nothing", "alter"))
    return row["action"]


def change(wanted, columns=None, rows=NEXT, sql=None, **settings):
    return pytest.param(
        wanted, columns, rows, sql, settings, id=f"{wanted}-{columns or sql or settings or rows}"[:70]
    )


CHANGES = [
    change("nothing"),
    change("nothing", {"v": col("v", options={"maxLength": 3})}),
    change("nothing", rows="k,v,price,at,more\n3,c,1.75,2026-07-02 10:00,x\n"),
    change("nothing", source={"decimal_mark": "."}),
    change("alter", {"more": col("more")}),
    change("alter", {"v": None}),
    change("alter", {"price": col("price", "decimal(12,4)")}),
    change("alter", history=True),
    change("alter", into="u"),
    change("alter", sql="DROP TABLE t"),
    change("reload", source={"timezone": "Europe/Berlin"}),
    change("reload", source={"clean": {"v": "upper(v)"}}),
    change("hold", {"more": col("more", required=True)}),
    change("hold", rows="id,v,price,at\n3,c,1.75,2026-07-02 10:00\n"),
    change("hold", rows="k,v,price,at,more\n3,c,1.75,2026-07-02 10:00,x\n", source={"extra_columns": "hold"}),
    change("migrate", {"v": col("v", "integer")}),
    change("migrate", {"price": col("price", "decimal(6,1)")}),
    change("migrate", {"at": col("at", "date")}),
    change("migrate", key=["k", "v"]),
    change("migrate", key=[], on_change=None),
    change("stop", protect={"secret": "s" * 40, "hash": ["v"]}),
    change("alter", sql="ALTER TABLE t DROP COLUMN v"),
    change("stop", sql="CREATE TABLE u (k integer)", into="u"),
    change("stop", sql="CREATE TABLE t_history (k integer)", history=True),
    change("refused", version="missing"),
    change("refused", models={"m": {"from": "t", "steps": [{"select": ["missing"]}]}}),
    change("refused", checks=[{"name": "c", "sql": "SELECT missing FROM t"}]),
    change("refused", sql="CREATE TABLE m (k integer)", models={"m": {"from": "t"}}),
]


@pytest.mark.spoils_its_store
@pytest.mark.parametrize(("wanted", "columns", "rows", "sql", "settings"), CHANGES)
def test_plan_foresees_the_run(p, wanted, columns, rows, sql, settings):
    describe(p)
    p.load(ROWS, "2026-07-01.csv")
    shutil.copytree(p.folder, p.folder / "main", ignore=shutil.ignore_patterns("store*"))
    describe(p, columns, **settings)
    p.write("in/2026-07-02.csv", rows)
    if sql:
        p.sql(sql)
    before = p.db.contents()
    assert action(p) == wanted
    assert p.db.contents() == before
    if not sql and wanted != "hold" and "checks" not in settings:
        assert action(p, "--against", "main") == wanted
    p.run(exit={"hold": 1, "migrate": 2, "stop": 2, "refused": 2}.get(wanted, 0))


@pytest.mark.stores("sqlite", "postgres")
def test_a_view_that_keeps_a_column_from_widening(p):
    describe(p)
    p.load(ROWS, "2026-07-01.csv")
    p.sql("CREATE VIEW prices AS SELECT price FROM t")
    describe(p, {"price": col("price", "decimal(30,4)")})
    p.run(exit=2 if action(p) == "stop" else 0)


@pytest.mark.any_store
def test_it_makes_no_store_and_offline_needs_no_variable(p):
    describe(p)
    assert action(p) == "alter"
    p.pipeline(
        {"database": {"url": "${NO_URL}", "table": "t"}}, top={"store": "${NO_STORE}", "notify": "${NO_HOOK}"}
    )
    assert (action(p), action(p, "--offline")) == ("refused", "nothing")
    assert not p.db.path.exists()


@pytest.mark.any_store
def test_a_source_that_is_down_is_exit_3(p, app, validator):
    validator.status = 503
    describe(p)
    p.pipeline(validator.url + "a.csv")
    assert "error" in p.elek("plan", exit=3).table


@pytest.mark.any_store
def test_it_reads_each_waiting_file_and_takes_no_password_for_a_rename(p):
    p.contract(key(), col("v", required=True))
    p.load("k,v\n1,a\n")
    p.write("in/b.csv", "k,password\n2,hush\n")
    p.write("in/c.csv", "k,v\n3,c\n")
    assert action(p, "--write") == "hold"
    assert "password" not in (p.folder / "t.odcs.yaml").read_text()


@pytest.mark.any_store
def test_a_new_column_gets_a_type_that_fits_each_sender(p):
    p.contract(key())
    sources = {name: {"files": f"{name}.csv"} for name in "ab"}
    p.write("elek.yaml", {"store": p.store, "tables": {"t": {"contract": "t.odcs.yaml", "sources": sources}}})
    p.write("a.csv", "k,x\n1,1\n")
    p.write("b.csv", "k,x\n2,abc\n")
    p.elek("plan", "--write")
    assert p.run().counts == {"loaded": 2}


@pytest.mark.any_store
def test_junit(p):
    describe(p)
    p.load(ROWS, "2026-07-01.csv")
    describe(p, {"v": col("v", "integer")})
    p.elek("plan", "--junit", "plan.xml", exit=1)
    (case,) = ElementTree.parse(p.folder / "plan.xml").iter("testcase")
    assert case.get("name") == "t" and "migrate" in case.find("failure").get("message")


HEAD = "# Ours\napiVersion: v3.1.0\nkind: DataContract\nid: t\nversion: 1.0.0\nstatus: active\nschema:\n"
LAYOUTS = {
    "blocks": """\
  - name: t
    properties:
      - name: k   # the key
        logicalType: integer
        primaryKey: true

      # What it costs
      - name: amount<
        synonyms: [{synonym: amount_eur}]>
        logicalType: string
        required: true<
      - name: note
        logicalType: string>
    description: last
""",
    "flow": """\
- name: t
  properties:
  - {name: k, logicalType: integer, primaryKey: true}  # the key {
  - {name: amount, description: "a } b", required: true<, synonyms: [{synonym: amount_eur}]>}<
  - {name: note, logicalType: string}>
# The end
""",
}


@pytest.mark.any_store
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_write_adds_only_what_is_new(p, layout, newline):
    text = HEAD + LAYOUTS[layout]
    parts = text.replace(">", "<").split("<")  # every other one is new
    contract = p.write("t.odcs.yaml", "".join(parts[::2]).replace("\n", newline))
    p.load("k,amount\n1,5\n")
    p.write("in/b.csv", "k,amount_eur,note,api_token\n2,6,hello,hush\n")
    assert (action(p), action(p, "--write")) == ("hold", "alter")
    assert contract.read_bytes().decode() == "".join(parts).replace("\n", newline)
    p.run()
    assert p.rows("k, amount, note") == [(1, "5", None), (2, "6", "hello")]


@pytest.mark.any_store
@pytest.mark.parametrize("app", ["sqlite", "postgres", "mysql"], indirect=True)
def test_write_takes_a_databases_types(p, app):
    app.items((1, 2))
    app.sql("ALTER TABLE items ADD COLUMN price decimal(8,2) DEFAULT 1.25")
    p.contract(key(), col("v", "integer"))
    p.pipeline(app.settings())
    assert action(p, "--write") == "alter"
    p.run()
    assert p.rows("k, v, rev, price") == [(1, 2, 1, 1.25)]
