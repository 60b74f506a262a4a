"""Checks on windows, and what they keep from readers."""

import pytest
from project import col, key, lines

REPORT = {"m": {"from": "t", "steps": [{"group": ["window"]}, {"summarize": {"n": "count()"}}]}}
COMPLETE = {"name": "c", "complete": ["shop"]}
VOLUME = {"name": "c", "volume": "20%"}


def set_up(p, check, days=4, **window):
    p.contract(key("k", "string"), col("day", "date"), col("shop"), col("amount", "integer"))
    p.pipeline("in/{date}.csv", window={"column": "day", **window}, checks=[check], models=REPORT)
    for day in range(1, days + 1):
        send(p, day)
    return p.run()


def send(p, day, shops="aabb", amount=10, about=None):
    rows = [f"{day}-{n},2026-07-{about or day:02},{shop},{amount}" for n, shop in enumerate(shops)]
    p.write(f"in/2026-07-{day:02}.csv", lines("k,day,shop,amount", *rows))


def published_days(p):
    return p.column("SELECT count(*) FROM m")[0]


def test_a_check_is_skipped_until_it_has_history(p):
    assert set_up(p, VOLUME, days=3).checks == [("c", "skipped", None)]
    send(p, 4)
    assert p.run().checks == [("c", "pass", 0)]


@pytest.mark.parametrize(
    ("check", "sent", "found"),
    [
        (COMPLETE, {"shops": "aaaa"}, (1, 'shop "b"', 0, 2)),
        (VOLUME, {"shops": "ab"}, (0.5, None, 2, 4)),
        (VOLUME, {"shops": ""}, (1, None, 0, 4)),
        (
            {"name": "c", "drift": "amount", "by": ["shop"], "within": "50%"},
            {"shops": "aabbbb"},
            (1, 'shop "b"', 40, 20),
        ),
        ({"name": "c", "assert": "amount > 0"}, {"amount": -1}, (4, None, None, None)),
    ],
)
def test_a_finding_names_its_window_and_keeps_the_last_good_report(p, check, sent, found):
    set_up(p, check)
    send(p, 5, **sent)
    for result in (p.run(exit=1), p.run(exit=1), p.status(exit=1)):
        (finding,) = result.json["checks"]
        assert finding["window"] == "2026-07-05" and not result.model()["published"]
        assert tuple(finding.get(name) for name in ("value", "group", "measured", "baseline")) == found
    assert published_days(p) == 4


def test_an_open_window_is_not_judged(p):
    set_up(p, VOLUME, grace="1d")
    send(p, 5, "a")
    p.run()
    send(p, 6)
    assert p.run(exit=1).findings == ["2026-07-05"]


def test_late_rows_mend_a_window(p):
    set_up(p, COMPLETE)
    send(p, 5, "aa")
    p.run(exit=1)
    p.write(
        "in/2026-07-06.csv",
        lines("k,day,shop,amount", "x,2026-07-05,b,", "y,2026-07-06,a,", "z,2026-07-06,b,"),
    )
    assert p.run().findings == [] and published_days(p) == 6


def test_a_waiver_covers_no_later_finding_until_a_new_level_prevails(p):
    set_up(p, COMPLETE)
    for day in (5, 6, 7):
        send(p, day, "aa")
        p.run(exit=1)
        p.elek("waive", "c", "--why", "b has closed")
        p.status()
        assert p.run().model()["published"]
    send(p, 8, "aa")
    p.run()
    assert p.column("SELECT why FROM elek_waivers") == ["b has closed"] * 3
    assert "nothing under" in p.elek("waive", "c", "--why", "again", exit=2).stderr


def test_a_waived_query_fails_on_a_new_row(p):
    set_up(p, {"name": "c", "sql": "SELECT k FROM t WHERE amount < 0"})
    for day in (5, 6):
        send(p, day, "a", amount=-1)
        p.run(exit=1)
        p.elek("waive", "c", "--why", "a refund")
        p.run()


def test_a_warning_publishes(p):
    set_up(p, {**VOLUME, "severity": "warning"})
    send(p, 5, "a")
    assert p.run().checks == [("c", "warn", 0.75)] and published_days(p) == 5


def test_a_stray_old_row_does_not_report_years_of_empty_windows(p):
    p.write("in/2026-06-30.csv", "k,day,shop\nold,1970-01-01,a\n")
    assert set_up(p, COMPLETE).findings == []


def test_a_failing_model_stays_as_it_was_with_its_readers(p):
    set_up(p, {"name": "c", "assert": "true"})
    models = {
        "m": {**REPORT["m"], "checks": [{"name": "few", "sql": "SELECT n FROM m WHERE n > 4"}]},
        "below": {"from": "m"},
        "beside": {"from": "t"},
    }
    p.pipeline("in/{date}.csv", window={"column": "day"}, models=models)
    send(p, 5, "aabbb")
    result = p.run(exit=1)
    assert {name: model["published"] for name, model in result.json["models"].items()} == {
        "m": False,
        "below": False,
        "beside": True,
    }
    assert published_days(p) == 4


def test_a_held_batch_keeps_models_unpublished(p):
    set_up(p, VOLUME)
    send(p, 5)
    p.write("in/2026-07-06.csv", "")
    assert p.run(exit=1).model()["obstacle"] == "t has a stopped batch"
    send(p, 6)
    assert p.run().model()["scope"] == "2026-07-05 to 2026-07-06"


def test_rows_that_were_loaded_and_never_published_are_made_good(p):
    set_up(p, VOLUME)
    whole = (p.folder / "elek.yaml").read_text()
    p.pipeline("in/{date}.csv", window={"column": "day"})
    send(p, 5)
    p.run()
    p.write("elek.yaml", whole)
    assert p.run().model()["scope"] == "2026-07-05" and published_days(p) == 5
