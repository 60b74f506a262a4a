"""Verbs, their trace, and what a run computes."""

import pytest
from project import col, key, lines

SALES = lines(
    "k,day,shop,amount",
    "1,2026-07-01,a,0.10",
    "2,2026-07-01,b,0.20",
    "3,2026-07-02,a,5.00",
    "4,2026-07-02,a,5.00",
    "5,2026-07-04,b,",
)
DAILY = [{"group": ["window"]}, {"summarize": {"total": "sum(amount)"}}]


def set_up(p, *steps, models=None, **settings):
    p.contract(key(), col("day", "date"), col("shop"), col("amount", "decimal(10,2)"))
    models = {"m": {"from": "t", "steps": steps}, **(models or {})}
    p.pipeline(window={"column": "day"}, models=models, **settings)


def build(p, *steps, exit=0, **settings):
    set_up(p, *steps, **settings)
    return p.load(SALES, exit=exit)


@pytest.mark.parametrize(
    ("steps", "columns", "rows", "trace"),
    [
        ([{"filter": "amount > 0.1"}], "k", [(2,), (3,), (4,)], [5, 3]),
        ([{"filter": "false"}], "k", [], [5, 0]),
        ([{"derive": {"k": "k * 2", "n": "k + 1"}}, {"take": 1}], "k, n", [(2, 3)], [5, 5, 1]),
        ([{"select": ["shop"]}, "distinct", {"sort": "shop"}], "*", [("a",), ("b",)], [5, 5, 2, 2]),
        ([{"distinct": ["shop", "amount"]}], "count(*)", [(4,)], [5, 4]),
        ([{"sort": ["-amount"]}, {"select": ["k"]}], "k", [(3,), (4,), (2,), (1,), (5,)], [5, 5, 5]),
        ([{"sort": ["amount"]}, {"select": ["k"]}, {"take": 2}], "k", [(1,), (2,)], [5, 5, 5, 2]),
        ([{"group": "shop"}, {"sort": ["-amount"]}, {"take": 1}], "k", [(3,), (2,)], [5, 5, 5, 2]),
        (
            [{"filter": "k < 3"}, {"summarize": {"s": "sum(amount)", "n": "count()", "each": "s / n"}}],
            "*",
            [(0.3, 2, 0.15)],
            [5, 2, 1],
        ),
        (
            [
                {
                    "summarize": {
                        "a": "count(amount)",
                        "b": "count_distinct(shop)",
                        "c": "min(day)",
                        "d": "max(amount)",
                    }
                }
            ],
            "*",
            [(4, 2, "2026-07-01", 5)],
            [5, 1],
        ),
        ([*DAILY, {"diff": "total", "as": "up"}], '"window", up', [("2026-07-02", 9.7)], [5, 5, 3, 1]),
    ],
)
def test_verbs(p, steps, columns, rows, trace):
    assert build(p, *steps).trace() == trace
    assert p.sql(f"SELECT {columns} FROM m") == rows
    assert p.column("SELECT count(*) FROM t") == [5]


@pytest.mark.parametrize(("how", "rows"), [("inner", 6), ("left", 8)])
def test_a_join_counts_unmatched_and_multiplied_rows(p, how, rows):
    days = {"from": "t", "steps": [{"filter": "shop = 'a'"}, {"distinct": ["shop", "day"]}]}
    step = build(p, {"join": "days", "by": ["shop"], "how": how}, models={"days": days}).model()["trace"][1]
    assert (step["rows_in"], step["rows"], step["unmatched"], step["multiplied"]) == (5, rows, 2, 3)
    assert p.column("SELECT days_day FROM m WHERE k = 1 ORDER BY 1") == ["2026-07-01", "2026-07-02"]


def test_a_diff_of_repeated_keys_is_refused(p):
    result = build(p, {"diff": "amount", "by": ["shop"]}, exit=1)
    assert "1 row has the key and window of another" in result.json["checks"][0]["message"]


def test_an_overflow_fails_its_model_and_no_other(p):
    result = build(p, {"derive": {"x": "k * 9223372036854775807"}}, models={"n": {"from": "t"}}, exit=1)
    said = "too large for the type integer" if p.db.kind == "sqlite" else "too large for its type"
    assert said in result.json["checks"][0]["message"]
    assert (result.model()["published"], result.model("n")["published"]) == (False, True)


def test_max_drop_holds_until_it_is_waived(p):
    result = build(p, {"filter": "k = 1", "max_drop": "50%", "why": "only the first"}, exit=1)
    assert result.checks == [("max_drop", "fail", 0.8)]
    p.status(exit=1)
    p.elek("waive", "max_drop", "--why", "it is meant to")
    assert p.run().model()["published"]
    assert p.sql("SELECT why, rows_in, rows_out FROM elek_steps WHERE step = 1 AND published = 1") == [
        ("only the first", 5, 1)
    ]


def test_a_run_computes_only_what_its_rows_touch(p):
    build(p, *DAILY, on_change="update", replace="file")
    assert p.run().model()["computed"] == "nothing"
    # The row leaves one window for another, and the last row goes.
    result = p.load(SALES.replace("2,2026-07-01", "2,2026-07-09").replace("5,2026-07-04,b,\n", ""))
    assert (result.model()["scope"], result.trace()[0]) == ("2026-07-01, 2026-07-04, 2026-07-09", 2)
    assert p.sql("SELECT * FROM m ORDER BY 1") == [
        ("2026-07-01", 0.1),
        ("2026-07-02", 10),
        ("2026-07-09", 0.2),
    ]


def test_what_cannot_be_split_is_rebuilt_and_says_why(p):
    build(p, {"group": ["shop"]}, {"summarize": {"n": "count()"}})
    model = p.load("k,day,shop,amount\n9,2026-07-09,c,\n", "b.csv").model()
    assert (model["computed"], model["scope"], model["trace"][0]["rows"]) == (
        "whole",
        "summarize spans windows",
        6,
    )


def test_a_changed_definition_or_a_dropped_table_rebuilds(p):
    build(p, *DAILY)
    assert build(p, {"filter": "shop = 'a'"}, *DAILY).model()["scope"] == "its definition has changed"
    p.sql("DROP TABLE m")
    assert p.run().trace() == [5, 3, 3, 2]


def test_a_query_can_read_models_and_feed_them(p):
    models = {
        "top": {"from": "q", "steps": [{"filter": "big > 1 and year(first) = 2026"}]},
        "q": {
            "sql": 'SELECT max(total) AS big, min(d."window") AS first FROM t, m AS d WHERE t.k = 1; -- done'
        },
    }
    assert list(build(p, *DAILY, models=models).json["models"]) == ["m", "q", "top"]
    assert p.sql("SELECT * FROM top") == [(10, "2026-07-01")]


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"from": "x"}, "form a cycle: x reads x"),
        ({"from": "tt"}, 'did you mean "t"'),
        ({"sql": "DELETE FROM t"}, "may only read"),
        ({"sql": "SELECT nothing_such FROM t"}, "cannot run"),
        ({"from": "t", "steps": [{"fliter": "k > 0"}]}, 'did you mean "filter"'),
        ({"from": "t", "steps": [{"filter": "shop > 1"}]}, "integer and text do not go together"),
        ({"from": "t", "steps": [{"filter": "sum(k) > 1"}]}, "belongs in summarize"),
        ({"from": "t", "steps": [{"summarize": {"x": "k + max(k)"}}]}, "differs within a group"),
        ({"from": "t", "steps": [{"group": ["shop"]}]}, "follow group by summarize"),
        (
            {"from": "t", "checks": [{"name": "c", "drift": "amuont", "within": "5%"}]},
            'did you mean "amount"',
        ),
    ],
)
def test_a_wrong_model_stops_the_run_before_any_row_moves(p, model, said):
    assert said in build(p, models={"x": model}, exit=2).stderr
    assert not p.has_table("t")


@pytest.mark.parametrize(
    ("written", "place"),
    [
        ("k > 0 and amuont > 1", "7:27"),
        ("'k > 0 and amuont > 1'", "7:28"),
        (">\n         k > amuont", "8:14"),
    ],
)
def test_an_error_points_into_the_expression(p, written, place):
    set_up(p)
    p.write(
        "elek.yaml",
        lines(
            f"store: {p.store}",
            "tables: {t: {contract: t.odcs.yaml, source: {files: a.csv}}}",
            "models:",
            "  m:",
            "    from: t",
            "    steps:",
            f"      - filter: {written}",
        ),
    )
    assert f'elek.yaml:{place}: there is no column "amuont"' in p.run(exit=2).stderr


def test_a_table_of_someone_elses_is_not_replaced(p):
    p.sql("CREATE TABLE m (mine INTEGER)")
    assert "no model of elek's" in build(p, exit=2).stderr


def test_trace_computes_a_model_that_was_never_published(p):
    build(p)
    set_up(p, *DAILY, models={"n": {"from": "m", "steps": [{"sort": ["-total"]}]}})
    result = p.elek("trace", "n", "--limit", "1")
    assert (result.trace("m"), result.trace("n")) == ([5, 5, 3], [3, 3])
    assert result.json["rows"] == [{"window": "2026-07-02", "total": 10}]
    assert "GROUP BY" in p.elek("trace", "m", "--sql", text=True).stdout
    assert p.column("SELECT count(*) FROM m") == [5] and not p.has_table("n")


def test_a_query_on_a_view_comes_after_what_the_view_hides(p):
    build(p, *DAILY)
    p.sql("CREATE VIEW v AS SELECT * FROM m")
    p.pipeline(
        window={"column": "day"},
        models={"q": {"sql": "SELECT count(*) AS n FROM v"}, "m": {"from": "t", "steps": DAILY}},
    )
    p.load("k,day,shop,amount\n9,2026-07-09,,\n", "b.csv")
    assert p.column("SELECT n FROM q") == [4]


@pytest.mark.parametrize(
    ("zone", "day"), [("America/New_York", "03-09"), ("America/New_York", "11-02"), ("Asia/Kolkata", "03-09")]
)
def test_hours_follow_each_other_whatever_the_clocks_do(p, zone, day):
    p.contract(key(), col("at", "timestamp"))
    steps = [{"diff": "k", "as": "up"}, {"derive": {"since": "date_diff('minute', window, at)"}}]
    p.pipeline(
        window={"column": "at", "every": "hour", "timezone": zone},
        models={"m": {"from": "t", "steps": steps}},
    )
    p.load(lines("k,at", *(f"{hour},2025-{day} 0{hour}:40Z" for hour in range(5, 9))))
    assert p.sql("SELECT up, since FROM m") == [(1, 10 if zone == "Asia/Kolkata" else 40)] * 3


def test_a_condition_guards_a_cast(p):
    assert build(
        p, {"derive": {"x": "shop in ('a', 'b') or shop::integer > 0"}}, {"filter": "x"}
    ).trace() == [5, 5, 5]


def test_a_row_rule_gives_the_values_that_broke_it(p):
    set_up(p, rules=[{"name": "small", "assert": "shop = 'b' or amount < 1"}])
    assert p.load(SALES + "6,2026-07-04,a,\n7,2026-07-04,a,x\n").reasons == {
        (None, "small"): 2,
        ("amount", "type"): 1,
    }
    assert p.messages()[4] == """shop = 'b' or amount < 1 is false: shop is "a", amount is "5.00\""""
