"""The sender's totals, the only way to see loss."""

import pytest
from project import col, key, lines

pytestmark = pytest.mark.any_store

ROWS = ["1,0.10", "2,0.20", "3,5.00"]
TOTALS = {"rows": 3, "sums": {"amount": "5.30"}}


@pytest.fixture(autouse=True)
def with_manifests(p):
    p.contract(key(), col("amount", "decimal(10,2)", options={"maximum": 9}))
    p.pipeline(source={"manifest": "{file}.json"})


def send(p, rows, manifest=TOTALS, name="a.csv", **options):
    p.write(f"in/{name}.json", manifest)
    return p.load(lines("k,amount", *rows), name, **options)


@pytest.mark.parametrize(
    ("rows", "manifest", "said", "lost"),
    [
        (ROWS[:2], TOTALS, "2 rows and not 3", 1),
        ([*ROWS[:2], " 2,0.2"], TOTALS, "1 repeat is not counted", 1),
        ([*ROWS, "4,0"], TOTALS, "4 rows and not 3", 0),
        (["1,0.11", *ROWS[1:]], TOTALS, "5.31 as the sum of amount and not 5.30", 0),
        (["1,x", *ROWS[1:]], TOTALS, "1 unreadable value", 0),
        (ROWS, {"sha256": "00"}, "another sha256", 0),
        (ROWS, {"row": 3}, 'did you mean "rows"', 0),
        (ROWS, '{"rows": ', "cannot be used", 0),
    ],
)
def test_a_disagreement_holds_the_batch(p, rows, manifest, said, lost):
    result = send(p, rows, manifest, exit=1)
    assert (result.hold["cause"], result.table["lost"], p.rows("k")) == ("manifest", lost, [])
    assert said in result.hold["message"]
    send(p, ROWS)
    assert p.status().counts == {"loaded": 3}


def test_repeats_count_once_and_rejected_rows_count(p):
    result = send(p, [*ROWS, ROWS[2], "4,10", "4,10"], {"rows": 4, "sums": {"amount": 15.3}, "sender": "x"})
    assert result.counts == {"loaded": 3, "duplicate": 1, "quarantined": 2}


def test_a_sender_may_count_every_row(p):
    p.pipeline(source={"manifest": "{file}.json", "manifest_counts": "all"})
    assert send(p, [*ROWS, ROWS[2]], {"rows": 4, "sums": {"amount": "10.30"}}).table["duplicate"] == 1


def test_a_file_waits_for_its_manifest_and_so_do_later_ones(p):
    p.write("in/0.csv", "k\n7\n")
    assert send(p, ROWS).batches == {"waiting": 2}
    p.write("in/0.csv.json", {"rows": 1})
    assert p.run().batches == {"committed": 2}


def test_a_manifest_without_its_file_is_all_lost_unless_the_file_was_loaded(p):
    p.write("in/a.csv.json", TOTALS)
    assert p.run(exit=1).counts == p.run(exit=1).counts == p.status(exit=1).counts == {"lost": 3}
    send(p, ROWS)
    (p.folder / "in/a.csv").unlink()
    p.run()
    assert p.status().counts == {"loaded": 3}


def test_a_release_keeps_the_count_of_what_was_lost(p):
    send(p, ROWS[:2], exit=1)
    p.elek("release", "in/a.csv", "--why", "gone for good")
    assert p.status().counts == {"loaded": 2, "lost": 1}


def test_elek_writes_the_manifest_that_it_accepts(p):
    p.write("in/a.csv", lines("k,amount", *ROWS))
    written = p.elek("manifest", "t.odcs.yaml", "in/a.csv", text=True)
    assert written.json.items() >= TOTALS.items()
    assert send(p, ROWS, written.stdout).counts == {"loaded": 3}
