"""A table as it was, and what has changed since."""

import datetime
import stat

import pyarrow.parquet as pq
import pytest
from project import col, key, lines

HEADER = "k,v"


@pytest.fixture
def t(p):
    p.contract(key(), col("v"))
    p.pipeline("in/{date}.csv", replace="table", breaker={"max_deleted": "100%"})
    return p


def now():
    return datetime.datetime.now(datetime.UTC).isoformat()


def test_by_batch_and_by_time(t):
    start = now()
    t.day(1, HEADER, "1,a", "2,a", "3,a")
    between = now()
    t.day(2, HEADER, "1,a", "2,b", "4,a")
    t.day(3, HEADER, "1,a", "2,a", "4,b")
    for when in "2026-07-01.csv", "in/2026-07-01.csv", between:
        assert t.shown("--as-of", when) == [(1, "a"), (2, "a"), (3, "a")]
        assert t.shown("--since", when) == [(3, "a", "deleted"), (4, "b", "added")]
    assert t.shown("--as-of", start) == t.shown("--as-of", "1h") == []
    assert t.shown("--since", between, "--as-of", "2026-07-02.csv") == [
        (2, "b", "updated"),
        (3, "a", "deleted"),
        (4, "a", "added"),
    ]
    assert t.shown() == t.shown("--as-of", now()[:10]) == t.rows("k, v")


def test_an_undone_batch_was_there_in_its_time(t):
    t.day(1, HEADER, "1,a")
    t.day(2, HEADER, "1,wrong")
    then = now()
    t.undo(2)
    assert (t.shown("--as-of", then), t.shown("--since", then)) == ([(1, "wrong")], [(1, "a", "updated")])


def test_a_forgotten_person_is_gone_from_all_times(t):
    t.day(1, HEADER, "1,a", "2,a")
    t.day(2, HEADER, "1,b", "2,b")
    t.elek("forget", "t", "--where", "k=2", "--why", "asked")
    assert t.shown("--as-of", "2026-07-01.csv") == [(1, "a")]
    assert t.shown("--since", "2026-07-01.csv") == [(1, "b", "updated")]


def test_before_its_first_load_the_history_answers(t):
    t.pipeline("in/{date}.csv", on_change="update", history=True)
    t.day(11, HEADER, "1,a")
    t.day(13, HEADER, "1,b", "2,b")
    assert t.shown("--as-of", "2026-07-12") == [(1, "a")]
    assert t.shown("--since", "2026-07-12") == [(1, "b", "updated"), (2, "b", "added")]
    assert "by its history" in t.elek("show", "t", "--as-of", "2026-07-12", text=True).stdout


def test_it_refuses_what_it_cannot_know(t):
    t.day(1, HEADER, "1,a")
    t.day(2, HEADER, "1,b")
    assert "is no time" in t.elek("show", "t", "--as-of", "2026-07-09.csv", exit=2).stderr
    assert "swap" in t.elek("show", "t", "--since", "2026-07-02.csv", "--as-of", "1", exit=2).stderr
    t.pipeline("in/{date}.csv", replace="table", undo_for="0s")
    t.day(3, HEADER, "1,c")
    assert "cannot see back" in t.elek("show", "t", "--as-of", "2026-07-01.csv", exit=1).stderr


def test_a_column_that_came_later_was_null(t):
    t.day(1, HEADER, "1,a")
    t.day(2, HEADER, "1,b")
    t.contract(key(), col("v"), col("n", "integer"))
    t.day(3, "k,v,n", "1,b,5")
    assert t.shown("--as-of", "2026-07-01.csv") == [(1, "a", None)]


@pytest.mark.any_store
def test_its_files(t):
    t.contract(key(), col("v", classification="restricted"))
    t.day(1, HEADER, "1,marker", "2,marker")
    printed = t.elek("show", "t", "--limit", "1")
    assert (len(printed.json["rows"]), printed.json["shown"][0]["rows"]) == (1, 2)
    assert "marker" not in printed.stdout + t.elek("show", "t", text=True).stdout
    for name in "rows.csv", "rows.parquet":
        t.elek("show", "t", "--out", name)
        assert stat.S_IMODE((t.folder / name).stat().st_mode) == 0o600
    assert (t.folder / "rows.csv").read_text() == lines(HEADER, "1,marker", "2,marker")
    assert pq.read_table(t.folder / "rows.parquet")["k"].to_pylist() == [1, 2]
    assert "loads files of this name" in t.elek("show", "t", "--out", "in/2026-07-01.csv", exit=2).stderr


@pytest.mark.any_store
def test_forget_names_the_files_that_have_the_person(t):
    t.day(1, HEADER, "1,a", "2,gone@marker.org", "bad,gone@marker.org")
    t.elek("show", "t", "--out", "rows.csv")
    t.elek("show", "t", "--limit", "1", "--since", "2026-07-01.csv", "--out", "none.csv")
    t.elek("quarantine", "export", "rows.xlsx")
    t.write("broken.xlsx", "no workbook")
    done = t.elek("forget", "t", "--where", "v=gone@marker.org", "--why", "asked", exit=1)
    assert {each["still_in"] for each in done.json["remaining"]} == {"rows.csv", "rows.xlsx"}


@pytest.mark.release_only
def test_more_rows_than_fit_in_memory(t):
    keys, long = range(150_000), "x" * 200
    t.day(1, HEADER, *(f"{k},{long}{k}" for k in keys))
    t.day(2, HEADER, *(f"{k},{long}{k + k % 2}" for k in keys if k % 10))
    assert t.shown("--as-of", "2026-07-01.csv", "--memory", "64MB") == [(k, f"{long}{k}") for k in keys]
    assert t.elek("show", "t", "--since", "2026-07-01.csv", "--memory", "64MB").json["shown"] == [
        {"table": "t", "rows": 90_000, "added": 0, "updated": 75_000, "deleted": 15_000}
    ]


def test_each_time_in_the_views_has_a_typed_twin(t):
    t.day(1, HEADER, "1,a", "bad,a")
    t.elek("quarantine", "discard", "--why", "junk")
    t.elek("forget", "t", "--where", "k=1", "--why", "asked")
    t.elek("incident", "open", "A test")
    t.undo(1)
    twins = {
        "runs": "started",
        "batches": "recorded",
        "quarantine": "closed",
        "decisions": "decided",
        "forgotten": "forgotten",
        "incidents": "opened",
    }
    for view, name in twins.items():
        rows = t.sql(f"SELECT {name}_at, {name}_time FROM elek_{view}")
        times = [tuple(map(datetime.datetime.fromisoformat, row)) for row in rows]
        assert times and all(text == time for text, time in times), view
