"""Checks on a batch and on a whole table."""

from datetime import UTC, datetime, timedelta

import pytest
from project import col, key, lines

ROWS = lines("k,v", "1,", "2,a", "3,a", "4,b")


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v"))


@pytest.mark.parametrize(("severity", "outcome", "code"), [("error", "fail", 1), ("warning", "warn", 0)])
def test_a_query_that_returns_rows_is_reported_and_undoes_nothing(p, severity, outcome, code):
    p.pipeline(checks=[{"name": "no_a", "sql": "SELECT k FROM {table} WHERE v = 'a';", "severity": severity}])
    result = p.load(ROWS, exit=code)
    assert (result.checks, result.counts) == ([("no_a", outcome, 2)], {"loaded": 4})
    assert p.status(exit=code).checks == result.checks
    assert p.sql("SELECT name, outcome, value FROM elek_checks") == result.checks


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t RETURNING k",
        "SELECT 1; DROP TABLE t",
        "PRAGMA query_only = 0",
        "ATTACH 'x.db' AS x",
        "COMMIT",
        "VACUUM INTO 'x.db'",
        'SELECT 1 FROM t WHERE "w" = 1',
        "SELEC 1",
        "",
    ],
)
def test_a_query_that_writes_or_is_wrong_is_refused_before_anything_is_touched(p, query):
    p.pipeline(checks=[{"name": "c", "sql": query}])
    assert "elek.yaml:" in p.load(ROWS, exit=2).stderr
    assert list(p.folder.glob("*db")) == [] and not p.db.tables()


@pytest.mark.stores("sqlite", "duckdb")
def test_a_query_may_use_the_stores_json_functions(p):
    p.pipeline(checks=[{"name": "c", "sql": "SELECT 1 FROM elek_quarantine, json_each(reasons)"}])
    assert p.load(ROWS).checks == [("c", "pass", 0)]


def test_a_query_that_never_ends_fails_at_its_time_limit(p):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    p.pipeline(checks=[{"name": "c", "sql": endless, "timeout": "100ms"}])
    assert "time limit" in p.load(ROWS, exit=1).json["checks"][0]["message"]


@pytest.mark.parametrize(
    ("rule", "value", "passes"),
    [
        ({"metric": "nullValues", "mustBeLessThan": 30, "unit": "percent"}, 25, True),
        ({"metric": "nullValues", "mustBeBetween": [1, 5]}, 1, False),
        ({"metric": "nullValues", "mustNotBeBetween": [1, 5]}, 1, True),
        ({"metric": "nullValues", "mustBeGreaterThan": 0, "mustNotBe": 1}, 1, False),
        (
            {"metric": "missingValues", "mustBeLessOrEqualTo": 2, "arguments": {"missingValues": ["a"]}},
            3,
            False,
        ),
        (
            {"metric": "invalidValues", "mustBeGreaterOrEqualTo": 1, "arguments": {"validValues": ["a"]}},
            1,
            True,
        ),
        ({"metric": "duplicateValues", "mustBe": 0}, 1, False),
    ],
)
def test_a_metric_with_a_threshold_judges_the_batch(p, rule, value, passes):
    p.contract(key(), col("v", quality=[{"name": "m", **rule}]))
    result = p.load(ROWS, exit=int(not passes))
    assert result.checks == [("m", "pass" if passes else "fail", value)]
    assert result.counts == {"loaded" if passes else "halted": 4}


def test_a_mild_severity_rejects_nothing(p):
    p.contract(key(), col("v", quality=[{"metric": "nullValues", "mustBe": 0, "severity": "Minor"}]))
    result = p.load(ROWS)
    assert (result.counts, result.checks) == ({"loaded": 4}, [("v.nullValues", "warn", 1)])


def test_the_contracts_rules_on_the_table(p):
    query = {"type": "sql", "query": "SELECT count(*) FROM {object} WHERE {property} = 'a'", "mustBe": 2}
    p.contract(key(), col("v", quality=[query]), quality=[{"metric": "rowCount", "mustBeGreaterThan": 4}])
    assert p.load(ROWS, exit=1).checks == [("v.sql", "pass", 2), ("rowCount", "fail", 4)]
    assert p.load(lines("k,v", "5,c"), "b.csv").checks[1] == ("rowCount", "pass", 5)


@pytest.mark.parametrize(("hours", "code"), [(23, 0), (25, 1)])
def test_freshness(p, hours, code):
    level = {"property": "latency", "value": 1, "unit": "d", "element": "t.at"}
    p.contract(key(), col("at", "timestamp"), top={"slaProperties": [level]})
    p.load(lines("k,at", f"1,{datetime.now(UTC) - timedelta(hours=hours)}"), exit=code)
