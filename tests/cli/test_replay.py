"""Working on the quarantine, and judging it again."""

import csv
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from project import col, key, lines


def allow(p, maximum, **more):
    p.contract(
        key("k", "string"),
        col("n", "integer", options={"maximum": maximum}),
        col("note", **more),
        col("at", "timestamp"),
    )


def export(p, *words):
    p.elek("quarantine", "export", "rows.csv", *words)
    with open(p.folder / "rows.csv", newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def save(p, rows, **dialect):
    with open(p.folder / "rows.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)


def listed(p, *words):
    return [entry["line"] for entry in p.elek("quarantine", "list", *words).json["quarantine"]]


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_mended_rule_lets_rows_of_any_format_in_once(p, ending):
    allow(p, 5)
    p.pipeline(models={"m": {"from": "t"}})
    rows = [
        {"k": "a", "n": 1, "note": "x"},
        {"k": "b", "n": 7, "note": 'two\n"lines"'},
        {"k": "c", "n": 99, "note": "x"},
    ]
    path = p.write(f"in/a.{ending}", lines(*map(json.dumps, rows)))
    if ending == "csv":
        path.write_text('Title\nnote;N;k\nx;1;a\n"two\n""lines""";7;b\nx;99;c\n')
    elif ending == "parquet":
        pa.parquet.write_table(pa.Table.from_pylist(rows), path)
    elif ending == "xlsx":
        book = openpyxl.Workbook()
        for row in [rows[0].keys(), *(row.values() for row in rows)]:
            book.active.append(list(row))
        book.save(path)
    p.run()
    allow(p, 9)
    assert p.elek("replay").counts == {"loaded": 1, "quarantined": 1}
    assert p.elek("replay").counts == {"quarantined": 1}
    assert (p.status().counts, p.status().reasons) == ({"loaded": 2, "quarantined": 1}, {("n", "maximum"): 1})
    assert p.column("SELECT note FROM m WHERE k = 'b'") == ['two\n"lines"']


def test_an_edit_survives_a_spreadsheet_and_keeps_its_original(p):
    allow(p, 5)
    p.load(
        lines("k,n,note,at", "0042,7,=1+1,2026-03-01 10:00:07", "12345678901234567,8,'x,", "c,9,,,too many")
    )
    rows = export(p)
    assert [row["note"] for row in rows] == ["'=1+1", "''x", ""] and rows[2]["_elek_raw"] == "c,9,,,too many"
    rows[0] |= {"k": "42", "n": "1", "at": "3/1/2026 10:00"}
    rows[1] |= {"k": "1,23457E+16", "n": "2"}
    rows[2] |= {"k": "c", "n": "3"}
    save(p, rows[::-1], delimiter=";")
    assert p.elek("replay", "--fixed", "rows.csv").counts == {"loaded": 3}
    assert p.rows("k, n, note, at") == [
        ("0042", 1, "=1+1", "2026-03-01 10:00:07"),
        ("12345678901234567", 2, "'x", None),
        ("c", 3, None, None),
    ]
    assert p.sql("SELECT state, raw FROM elek_quarantine WHERE line = 4") == [("replayed", b"c,9,,,too many")]
    assert p.elek("replay", "--fixed", "rows.csv").counts == {}


def test_json_lines_come_back_as_they_are_edited(p):
    allow(p, 5)
    p.load('{"k": "a", "n": 7}\n{"k": "b", "n": 8}\n', "a.jsonl")
    p.elek("quarantine", "export", "rows.jsonl")
    p.write("rows.jsonl", (p.folder / "rows.jsonl").read_text().splitlines()[0].replace('"n":7', '"n":1'))
    assert p.elek("replay", "--fixed", "rows.jsonl").counts == {"loaded": 1} and listed(p) == [2]


@pytest.mark.parametrize(
    ("damage", "said"),
    [({"_elek_id": ""}, "no _elek_id"), ({"_elek_id": "1"}, "twice"), ({"_elek_line": "9"}, "no entry")],
)
def test_an_edit_that_fits_no_entry_changes_nothing(p, damage, said):
    allow(p, 5)
    p.load("k,n\na,7\nb,8\n")
    first, second = export(p)
    save(p, [first | {"n": "1"}, second | damage])
    assert said in p.elek("replay", "--fixed", "rows.csv", exit=2).stderr
    assert p.elek("replay").counts == {"quarantined": 2}


def test_a_conflict_names_its_columns_and_wins_only_when_told_to(p):
    allow(p, 5)
    p.load("k,n,note\na,1,x\na,2,x\n")
    assert (listed(p, "--rule", "conflict", "--column", "N"), listed(p, "--column", "note")) == ([3], [])
    assert p.elek("replay").counts == {"conflict": 1}
    assert p.elek("replay", "--overwrite").counts == {"updated": 1} and p.rows("n") == [(2,)]


def test_a_replayed_row_does_not_overwrite_a_newer_one(p):
    allow(p, 5)
    p.pipeline(on_change="update")
    p.write("in/b.csv", "k,n\na,1\n")
    p.load("k,n\na,7\n")
    allow(p, 9)
    assert p.elek("replay").counts == {"stale": 1}


def test_without_a_key_a_mended_row_may_equal_a_stored_one(p):
    p.contract(col("k"), col("n", "integer"))
    p.load("k,n\na,1\na,l\n")
    save(p, [row | {"n": "1"} for row in export(p)])
    assert p.elek("replay", "--fixed", "rows.csv").counts == {"loaded": 1} and len(p.rows("k")) == 2


def test_an_edit_outlives_a_new_version_of_its_file(p):
    p.contract(col("k"), col("n", "integer"))
    p.load("k,n\na,1\nb,l\n")
    save(p, [row | {"n": "2"} for row in export(p)])
    p.elek("replay", "--fixed", "rows.csv")
    assert "quarantined" not in p.load("k,n\na,1\nb,l\nc,3\n").counts
    assert p.rows("k, n") == [("a", 1), ("b", 2), ("c", 3)] and listed(p) == []


def test_a_change_that_no_reason_asked_for_is_announced(p):
    allow(p, 5)
    p.load("k,n,note\na,7,1-2\n")
    save(p, [row | {"n": "2", "note": "02-Jan"} for row in export(p)])
    assert 'note in line 2, from "1-2" to "02-Jan"' in p.elek("replay", "--fixed", "rows.csv").stderr


def test_a_replay_neither_guesses_a_number_nor_loads_totals_but_learns_the_settings(p):
    p.contract(key("k", "string"), col("n", "decimal(9,3)"))
    p.load(b"k;n\na;1.234\nb;2,5\n\xe9;1\nTotal;3\n")
    assert p.elek("replay").counts == {"quarantined": 3}
    p.pipeline(source={"decimal_mark": ",", "encoding": "latin1"})
    p.elek("replay")
    assert p.rows("k, n") == [("a", 1234), ("b", 2.5), ("é", 1)]


def test_sensitive_values_are_not_listed(p):
    allow(p, 5, classification="pii")
    p.load("k,n,note\na,7,secret\nb,1,secret,,x\nc,1,secret\nc,1,secret2\n")
    assert "secret" not in p.elek("quarantine", "list").stdout + p.status().stdout
    assert listed(p) == [2, 3, 5]


def test_a_purge_takes_only_the_bytes_of_closed_entries(p):
    allow(p, 5)
    p.load("k,n\na,7\nb,x\n")
    p.elek("quarantine", "discard", "--rule", "type", "--why", "junk")
    p.elek("quarantine", "purge", "--older-than", "1d")
    assert p.column("SELECT raw FROM elek_quarantine ORDER BY line") == [b"a,7", b"b,x"]
    p.elek("quarantine", "purge", "--older-than", "0")
    assert p.column("SELECT raw FROM elek_quarantine ORDER BY line") == [b"a,7", None]
    assert p.db.kind != "sqlite" or b"b,x" not in p.db.contents()
    assert (p.status().counts, listed(p, "--state", "discarded")) == ({"quarantined": 2}, [3])


@pytest.mark.any_store
@pytest.mark.parametrize("name", ["totals", "tombstone", "released"])
def test_a_rule_may_have_any_name(p, name):
    p.contract(key(), col("n", "integer"))
    p.pipeline(on_change="update", rules=[{"name": name, "assert": "n < 10"}])
    p.load("k,n\n1,5\n", "y.csv")
    assert p.load("k,n\n1,50\n", "z.csv").counts == {"quarantined": 1}
    p.pipeline(on_change="update")
    p.elek("replay", "--batch", "in/z.csv")
    assert p.sql("SELECT n FROM t WHERE k = 1") == [(50,)]


@pytest.mark.any_store
@pytest.mark.parametrize(("encoding", "word"), [("latin-1", "é"), ("utf8", None), ("utf-8-sig", None)])
def test_an_encoding_may_be_spelt_as_in_python(p, encoding, word):
    p.contract(key(), col("s"))
    p.pipeline("in/z.csv")
    p.load("k,s\n9,é\n".encode("latin-1"), "z.csv")
    p.pipeline("in/z.csv", source={"encoding": encoding})
    p.elek("replay", "--batch", "in/z.csv")
    assert p.column("SELECT s FROM t WHERE k = 9") == ([word] if word else [])
