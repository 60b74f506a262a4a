"""`status` starts from sums that are kept, and still equals a count of the whole ledger."""

from project import FATES, col, key, lines


def assert_status_equals_the_views(p):
    status = p.status().table
    sums = ", ".join(f"sum({fate})" for fate in FATES)
    assert [tuple(status[fate] for fate in FATES)] == p.sql(f"SELECT {sums} FROM elek_batches")
    assert [status["open_quarantine"]] == p.column(
        "SELECT count(*) FROM elek_quarantine WHERE state = 'open'"
    )
    assert [status["batches"]["committed"]] == p.column(
        "SELECT count(*) FROM elek_batches WHERE state = 'committed'"
    )
    assert status["repairs"] == [{"column": "v", "count": status["repaired"]}]
    rejected = status["quarantined"] + status["conflict"]
    assert sum(reason["rows"] for reason in status["reasons"]) == rejected


def test_a_change_to_an_old_batch_shows(p):
    def allow(least):
        p.contract(key(), col("v", "integer", options={"minimum": least}))

    def send_again():
        p.load(lines("k,v", "30,1", "10030,1"), "30.csv")

    def replay():
        allow(-1)
        p.elek("replay")

    allow(0)
    p.pipeline(on_change="update", replace="file")
    for number in range(1, 1200):
        bad = [f"{number + 10000},{-1 if number == 50 else -2}"] * (number % 10 == 0)
        p.write(f"in/{number}.csv", lines("k,v", f"{number}, 1", *bad))
    changes = [
        lambda: p.elek("undo", "in/10.csv", "--why", "wrong"),
        lambda: p.elek("release", "in/10.csv", "--why", "right"),
        lambda: p.elek("quarantine", "discard", "--batch", "in/20.csv", "--why", "junk"),
        send_again,
        lambda: p.elek("forget", "t", "--where", "k=10040", "--why", "asked"),
        replay,
    ]
    tables = "_elek." * (p.db.kind == "postgres") + "_elek_tables"
    for number, change in enumerate(changes, 2000):
        p.load(lines("k,v", f"{number},1"), f"{number}.csv")
        assert p.column(f"SELECT count(*) FROM {tables} WHERE totals_through > 0") == [1]
        assert_status_equals_the_views(p)
        change()
        assert_status_equals_the_views(p)

    p.load(lines("k,v", "3000,1"), "3000.csv")
    before = p.status()
    p.pipeline(on_change="update", replace="file", undo_for="0s")
    p.elek("prune", "--older-than", "0s")
    after = p.status()
    assert (after.counts, after.reasons, after.batches) == (before.counts, before.reasons, before.batches)
