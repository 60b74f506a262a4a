"""What must hold on every store: types, schemas, large batches, and tables that elek did not make."""

import json

import pytest
from project import col, key, lines

TYPED = [
    key("k", "string"),
    col("i", "integer"),
    col("x", "number"),
    col("d", "decimal(38,10)"),
    col("cents", "decimal(2,2)"),
    col("b", "boolean"),
    col("day", "date"),
    col("clock", "time"),
    col("moment", "timestamp"),
    col("o", "object"),
]


def test_extreme_values_come_back_as_they_went_in(p):
    p.contract(*TYPED)
    nested = {"bb": [1.5, 1e30, -1e-30, None, {"é\t": '\b"\\/😀'}], "a": True, "ccc": {}, "B": 10**25 + 1}
    rows = [
        {
            "k": 'it\'s \\ "?" $1',
            "i": -(2**63),
            "x": 5e-324,
            "d": "-" + "9" * 28 + "." + "9" * 10,
            "cents": 0.05,
            "b": True,
            "day": "0001-01-01",
            "clock": "00:00:00",
            "moment": "0001-01-01 00:00:00",
            "o": nested,
        },
        {
            "k": "İ",
            "i": 2**63 - 1,
            "x": 1.7976931348623157e308,
            "d": "0.0000000001",
            "cents": 0,
            "b": False,
            "day": "9999-12-31",
            "clock": "23:59:59.5",
            "moment": "9999-12-31 23:59:59.999999",
            "o": {},
        },
        {"k": ""},
    ]
    content = lines(*map(json.dumps, rows))
    assert p.load(content, "a.jsonl").counts_of("t")["loaded"] == 3
    assert p.load(content + "\n", "b.jsonl").counts_of("t")["duplicate"] == 3
    assert p.sql("SELECT i, cents, b, clock FROM t WHERE k = 'İ'") == [(2**63 - 1, 0, 0, "23:59:59.500000")]


@pytest.mark.stores("postgres", "duckdb")
def test_into_names_a_schema(p):
    p.contract(key(), col("Order ID"))
    p.pipeline(into="store.orders", on_change="update", models={"m": {"from": "t"}})
    p.load(lines("k,Order ID", "1,a"))
    assert p.load(lines("k,Order ID", "1,b", "2,b"), "b.csv").counts == {"loaded": 1, "updated": 1}
    schema = "store" if p.db.kind == "postgres" else "store.store"  # the file, too, is called store
    assert (
        p.column(f'SELECT "Order ID" FROM {schema}.orders')
        == p.column('SELECT "Order ID" FROM m')
        == ["b", "b"]
    )


@pytest.mark.release_only
def test_large_batches_mingle_with_stored_keys(p):
    p.contract(key("k", "string"), col("v", "integer"))
    p.pipeline(on_change="update")
    first = {f"{'aBé'[k % 3]}{k}": 1 for k in range(0, 90_000, 2)}
    second = {f"{'aBéz_'[k % 5]}{k}": k % 2 + 1 for k in range(0, 200_000, 3)}
    for name, rows in ("a.csv", first), ("b.csv", second):
        result = p.load(
            lines("k,v", *(f"{k},{v}" for k, v in rows.items() for _ in range(3))), name, "--memory", "64MB"
        )
    assert result.table["loaded"] == len(second.keys() - first.keys())
    assert p.rows("k, v") == sorted((first | second).items())


@pytest.mark.parametrize("zone", ["+05:30", "America/New_York"])
def test_windows_lie_in_their_zone(p, zone):
    p.contract(key(), col("seen", "timestamp"))
    steps = [{"group": ["window"]}, {"summarize": {"n": "count()"}}]
    p.pipeline(window={"column": "seen", "timezone": zone}, models={"m": {"from": "t", "steps": steps}})
    p.load(lines("k,seen", "1,2026-07-01T03:59:00Z", "2,2026-07-01T04:00:00Z", "3,2026-07-01T18:30:00Z"))
    days = (
        [("2026-07-01", 2), ("2026-07-02", 1)] if zone == "+05:30" else [("2026-06-30", 1), ("2026-07-01", 2)]
    )
    assert p.sql('SELECT "window", n FROM m ORDER BY 1') == days


def test_a_check_that_fails_midway_spoils_nothing_else(p):
    p.contract(key(), col("v"))
    checks = [{"name": "c", "assert": "cast(v as integer) > 0", "severity": "warning"}]
    p.pipeline(checks=checks, models={"m": {"from": "t"}})
    result = p.load(lines("k,v", "1,secret"))
    assert "cannot be cast" in result.json["checks"][0]["message"] and "secret" not in result.stdout
    assert p.column("SELECT v FROM m") == ["secret"]


def test_nested_values_break_ties_last_and_cannot_be_sorted_by(p):
    p.contract(col("o", "object"), key())
    p.pipeline(models={"m": {"from": "t", "steps": [{"take": 1}]}})
    p.load(lines('{"k": 1, "o": {"b": 1}}', '{"k": 2, "o": {}}', '{"k": 3, "o": {"a": 1}}'), "a.jsonl")
    assert p.column("SELECT k FROM m") == [1]
    p.pipeline(models={"m": {"from": "t", "steps": [{"sort": ["o"]}]}})
    assert "no order" in p.run(exit=2).stderr


def test_a_trace_shows_the_same_rows_of_an_unsorted_model(p):
    p.contract(key(), col("v"))
    p.pipeline(models={"m": {"from": "t", "steps": [{"group": ["v"]}, {"summarize": {"n": "count()"}}]}})
    p.load(lines("k,v", *(f"{k},v{99 - k}" for k in range(50))))
    assert [row["v"] for row in p.elek("trace", "m", "--limit", "2").json["rows"]] == ["v50", "v51"]


def test_a_date_past_the_last_is_too_large(p):
    p.contract(key(), col("d", "date"))
    p.pipeline(models={"m": {"from": "t", "steps": [{"derive": {"next": "d + 1"}}]}})
    message = p.load(lines("k,d", "1,9999-12-31"), exit=1).json["checks"][0]["message"]
    assert "too large" in message and "cast" not in message


class TestAnExistingTable:
    @pytest.fixture(autouse=True)
    def contract(self, p):
        p.contract(key(), col("v"), col("seen", "timestamp"))
        p.pipeline(adopt=True, on_change="update")

    def test_is_adopted_only_when_asked(self, p):
        p.sql("CREATE TABLE t (note TEXT DEFAULT 'new', seen TIMESTAMP, v TEXT, k INTEGER PRIMARY KEY)")
        p.sql("INSERT INTO t VALUES ('one', '2026-07-01 09:30:00', 'a', 1), ('two', NULL, 'b', 2)")
        p.pipeline()
        refusal = p.load(lines("k,v,seen", "1,a,2026-07-01T09:30:00Z", "2,c,", "3,d,"), exit=2).stderr
        assert all(words in refusal for words in ("_elek_batch", "_elek_line", "adopt: true"))
        assert len(p.sql("SELECT * FROM t")[0]) == 4

        p.pipeline(adopt=True, on_change="update")
        assert p.run().counts == {"loaded": 1, "updated": 1, "duplicate": 1}
        assert p.rows("k, v, note") == [(1, "a", "one"), (2, "c", "two"), (3, "d", "new")]
        assert p.run().counts == {}

    @pytest.mark.parametrize(
        ("columns", "said"),
        [
            ("k BIGINT PRIMARY KEY, seen TIMESTAMP", "no column v"),
            ("k BIGINT PRIMARY KEY, v BIGINT, seen TIMESTAMP", "its column v is"),
            ("k BIGINT PRIMARY KEY, v TEXT, seen TIMESTAMP, owner TEXT NOT NULL", "owner needs a value"),
        ],
    )
    def test_must_have_the_columns(self, p, columns, said):
        p.sql(f"CREATE TABLE t ({columns})")
        assert said in p.run(exit=2).stderr

    def test_is_told_which_indexes_it_would_get(self, p):
        p.sql("CREATE TABLE t (k BIGINT PRIMARY KEY, v TEXT, seen TIMESTAMP)")
        p.pipeline()
        assert "index" not in p.run(exit=2).stderr
        p.pipeline(replace="file")
        assert ('an index on ("_elek_batch")' in p.run(exit=2).stderr) == (p.db.kind != "duckdb")

    def test_must_tell_texts_apart(self, p):
        if p.db.kind == "postgres":
            options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
            p.sql(f"CREATE COLLATION nocase ({options})")
        p.sql("CREATE TABLE t (k BIGINT PRIMARY KEY, v TEXT COLLATE nocase, seen TIMESTAMP)")
        assert "column v has a collation" in p.run(exit=2).stderr

    @pytest.mark.stores("postgres", "duckdb")
    def test_must_not_generate_a_column_of_the_contract(self, p):
        stored = "STORED" if p.db.kind == "postgres" else ""
        p.sql(f"CREATE TABLE t (k BIGINT, v TEXT GENERATED ALWAYS AS ('a') {stored}, seen TIMESTAMP)")
        assert "column v is generated" in p.run(exit=2).stderr

    @pytest.mark.parametrize("constraint", ["UNIQUE", "CHECK (v <> 'a')"])
    def test_has_its_own_constraint_named(self, p, constraint):
        p.sql(f"CREATE TABLE t (k BIGINT PRIMARY KEY, v TEXT {constraint}, seen TIMESTAMP)")
        assert "say the same in the contract" in p.load(lines("k,v", "1,a", "2,a"), exit=2).stderr
        assert p.rows("k") == []

    def test_may_spell_nested_values_its_own_way(self, p):
        p.contract(key(), col("o", "object"))
        p.sql("CREATE TABLE t (k BIGINT PRIMARY KEY, o JSON)")
        p.sql("""INSERT INTO t VALUES (1, '{"b": 1.0, "a": 2}')""")
        assert p.load('{"k": 1, "o": {"a": 2, "b": 1}}\n', "a.jsonl").counts == {"duplicate": 1}

    def test_must_have_the_key(self, p):
        p.sql("CREATE TABLE t (k BIGINT, v TEXT, seen TIMESTAMP, UNIQUE (k, v))")
        p.sql("INSERT INTO t (k, v) VALUES (1, 'a'), (1, 'b')")
        assert "key" in p.run(exit=2).stderr

    def test_must_hold_values_that_elek_can_read(self, p):
        p.sql("CREATE TABLE t (k BIGINT PRIMARY KEY, v TEXT, seen TIMESTAMP)")
        p.sql("INSERT INTO t VALUES (1, 'a', 'infinity')")
        assert "values that are no timestamp" in p.run(exit=2).stderr

    @pytest.mark.stores("postgres", "duckdb")
    def test_quarantines_what_it_cannot_hold(self, p):
        p.sql("CREATE TABLE t (k SMALLINT PRIMARY KEY, v TEXT NOT NULL, seen TIMESTAMPTZ)")
        assert p.load(lines("k,v,seen", "-32768,a,2026-07-01T09:30Z", "32768,a,", "2,,")).reasons == {
            ("k", "store"): 1,
            ("v", "store"): 1,
        }
        assert p.load(lines("k,v,seen", "-32768,a,2026-07-01T10:30+01:00"), "b.csv").counts == {
            "duplicate": 1
        }


def test_stored_rows_are_found_whether_the_keys_sought_are_dense_or_sparse(p):
    p.contract(key("shop", "string"), key("at", "timestamp"), col("v", "integer"))
    p.pipeline(on_change="update")
    shops = ["", "A", "a'?", "b", "É"]

    def send(day, seconds):
        rows = (f"x{shop},2026-07-01 00:{n // 60:02}:{n % 60:02},{day}" for shop in shops for n in seconds)
        return p.day(day, "shop,at,v", *rows).counts

    assert send(1, range(0, 600, 2)) == {"loaded": 1500}
    assert send(2, range(100, 700)) == {"updated": 1250, "loaded": 1750}
    assert send(3, range(5, 800, 15)) == {"updated": 215, "loaded": 50}
