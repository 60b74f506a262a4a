"""What becomes of a row that passed the rules."""

import gzip
import json

import pytest
from project import col, key, lines


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v"), col("n", "integer"))


def test_the_first_row_of_a_key_stays_and_a_conflict_is_kept_with_its_differences(p):
    result = p.load(lines("k,v,n", "5,p,1", "5,q,2", "5.0,p,1"))
    assert result.counts == {"loaded": 1, "conflict": 1, "duplicate": 1, "repaired": 1}
    assert p.rows("k, v") == [(5, "p")]
    ((line, fate, raw, reasons),) = p.sql("SELECT line, fate, raw, reasons FROM elek_quarantine")
    assert (line, fate, raw) == (3, "conflict", b"5,q,2")
    assert [reason["column"] for reason in json.loads(reasons)] == ["v", "n"]


@pytest.mark.stores("sqlite", "postgres")
def test_the_key_is_a_constraint_of_the_database(p):
    p.load(lines("k,v,n", "1,p,1"))
    with pytest.raises(Exception, match="(?i)unique"):
        p.sql("INSERT INTO t (k) VALUES (1)")


def test_equal_content_is_compared_on_typed_values(p):
    p.contract(key(), col("amount", "decimal(30,2)"), col("at", "timestamp"), col("x", "number"))
    p.load(lines("k,amount,at,x", "1,1.50,2026-03-01T10:00:00Z,0.1", "2,71000000000000000.03,,"))
    again = lines("k,amount,at,x", "1,1.5,2026-03-01T13:00:00+03:00,1e-1", "2,71000000000000000.030,,")
    assert p.load(again, "b.csv").counts == {"duplicate": 2}
    assert p.column("SELECT amount FROM t WHERE amount > 1.4 ORDER BY k") == [
        1.5,
        "71000000000000000.03",
    ]


def test_ignored_columns_are_stored_but_not_compared(p):
    p.pipeline(ignore=["n"])
    assert p.load(lines("k,v,n", "1,p,1", "1,p,2")).counts == {"loaded": 1, "duplicate": 1}
    assert p.rows("n") == [(1,)]


def test_the_pipeline_may_choose_another_key(p):
    p.pipeline(key=["v"])
    result = p.load(lines("k,v,n", "1,p,1", "1,q,1", "2,,1"))
    assert result.counts == {"loaded": 2, "quarantined": 1}
    assert [note["rule"] for note in result.table["not_enforced"]] == ["primaryKey"]


def test_the_higher_version_wins_then_the_later_arrival(p):
    p.pipeline(on_change="update", version="n")
    result = p.load(lines("k,v,n", "1,shipped,3", "1,paid,2", "1,none,", "1,resent,3"))
    assert result.counts == {"loaded": 1, "stale": 2, "updated": 1}
    assert p.rows("v") == [("resent",)]


def test_a_duplicate_advances_the_arrival(p):
    p.pipeline("in/{date}.csv", on_change="update")
    p.load(lines("k,v,n", "1,p,"), "2026-07-01.csv")
    p.load(lines("k,v,n", "1,p,"), "2026-07-03.csv")
    assert p.load(lines("k,v,n", "1,q,"), "2026-07-02.csv").counts == {"stale": 1}


def test_numbers_in_names_arrive_by_their_value(p):
    p.pipeline(on_change="update")
    p.write("in/part-10.csv", lines("k,v,n", "1,new,"))
    assert p.load(lines("k,v,n", "1,old,"), "part-9.csv").counts == {"loaded": 1, "updated": 1}
    assert p.rows("v") == [("new",)]


def test_a_file_replaces_only_the_rows_that_it_brought(p):
    p.pipeline(replace="file")
    p.load(lines("k,v,n", "1,a,1", "2,b,1", "3,c,1"))
    p.load(lines("k,v,n", "4,d,1"), "b.csv")
    result = p.load(lines("k,v,n", "1,z,1", "3,c,oops", "4,y,1"))
    assert result.counts == {"updated": 1, "quarantined": 1, "conflict": 1, "deleted": 1}
    assert p.rows("k, v") == [(1, "z"), (3, "c"), (4, "d")]


def test_an_older_snapshot_changes_nothing(p):
    p.pipeline("in/{date}.csv", replace="table")
    p.load(lines("k,v,n", "1,a,1", "2,b,1"), "2026-07-02.csv")
    result = p.load(lines("k,v,n", "1,a,1", "3,c,1"), "2026-07-01.csv")
    assert result.counts == {"duplicate": 1, "stale": 1}
    assert "snapshot" in result.stderr
    assert p.rows("k") == [(1,), (2,)]


def test_one_key_many_times_over_many_blocks(p):
    p.pipeline(on_change="update")
    assert p.load(lines("k,v,n", *(f"1,x,{n // 2}" for n in range(30000)))).counts == {
        "loaded": 1,
        "updated": 14999,
        "duplicate": 15000,
    }
    assert p.rows("n") == [(14999,)]


class TestWithoutAKey:
    @pytest.fixture(autouse=True)
    def keyless(self, p, contract):
        p.contract(col("n", "integer"))

    def test_equal_rows_all_count(self, p):
        assert p.load(lines("n", 1, 1, 2)).counts == {"loaded": 3}
        assert p.load(lines("n", 1), "b.csv").counts == {"loaded": 1}
        assert p.load(lines("n", 3, 1)).counts == {"loaded": 1, "duplicate": 1, "deleted": 2}
        assert p.rows("n") == [(1,), (1,), (3,)]

    def test_known_bytes_under_a_new_name_are_held(self, p):
        p.load(lines("n", 1))
        hold = p.load(lines("n", 1), "copy.csv", exit=1).hold
        assert hold["cause"] == "file" and "in/a.csv" in hold["message"]

    def test_a_growing_file_that_gains_a_column_repeats_nothing(self, p):
        p.pipeline(replace="none")
        p.load(lines("n", 1, 2))
        p.contract(col("v"), col("n", "integer"))
        assert p.load(lines("n,v", "1,x", "2,y", "3,z")).counts == {"duplicate": 2, "loaded": 1}

    def test_snapshots_are_compared_whatever_their_names(self, p):
        p.pipeline(replace="table")
        p.load(lines("n", 1, 2))
        assert p.load(lines("n", 2, 3), "b.csv").counts == {"duplicate": 1, "loaded": 1, "deleted": 1}


class TestLateRows:
    ROWS = lines("k,at", "1,2026-07-01 23:59:59", "2,2026-07-02 00:00:00", "3,2026-06-30 10:00:00", "4,")

    @pytest.mark.parametrize(
        ("window", "late"),
        [
            ({}, 2),
            ({"grace": "1d"}, 1),
            ({"grace": "1s"}, 1),
            ({"every": "month"}, 1),
            ({"every": "week"}, 0),
            ({"timezone": "Europe/Istanbul"}, 1),
        ],
    )
    def test_a_row_is_late_once_its_window_has_closed(self, p, window, late):
        p.contract(key(), col("at", "timestamp"))
        p.pipeline("in/{date}.csv", window={"column": "at", "every": "day", **window})
        result = p.load(self.ROWS, "2026-07-02.csv")
        assert (result.table["loaded"], result.table["late"]) == (4, late)

    def test_refusing_late_rows_does_not_refuse_repeats(self, p):
        p.contract(key(), col("at", "timestamp"))
        p.pipeline("in/{date}.csv", window={"column": "at", "every": "day", "late": "quarantine"})
        p.load(lines("k,at", "1,2026-07-01 23:59:59"), "2026-07-01.csv")
        result = p.load(self.ROWS, "2026-07-02.csv")
        assert result.counts == {"duplicate": 1, "loaded": 2, "quarantined": 1}
        assert result.reasons == {("at", "late"): 1}


def test_a_row_that_moves_to_an_earlier_file_is_kept(p):
    p.contract(key(), col("v"))
    p.pipeline(on_change="update", replace="file")
    p.write("in/a.csv", "k,v\n1,a\n")
    p.load("k,v\n2,b\n3,c\n", "b.csv")
    p.write("in/a.csv", "k,v\n1,a\n2,b\n")
    assert p.load("k,v\n3,c\n", "b.csv").counts == {"duplicate": 3}
    assert p.load("k,v\n1,a\n").counts == {"duplicate": 1, "deleted": 1}


def test_without_a_key_a_compressed_copy_is_a_copy(p):
    p.contract(col("k"), col("v"))
    p.load("k,v\n1,a\n")
    assert "same bytes" in p.load(gzip.compress(b"k,v\n1,a\n"), "a.csv.gz", exit=1).hold["message"]
