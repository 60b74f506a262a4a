"""A cursor loses no late commit, and notices a source that has gone back."""

import pytest
from project import col, key

pytestmark = pytest.mark.any_store
EVERY = pytest.mark.parametrize("app", ["sqlite", "duckdb", "mysql", "postgres"], indirect=True)


def stamped(app, k, time):
    app.sql(f"INSERT INTO items VALUES ({k}, '{time}')")


def by_time(p, app, **source):
    app.sql("CREATE TABLE items (k integer PRIMARY KEY, changed timestamp)")
    p.contract(key(), col("changed", "timestamp"))
    p.pipeline(app.settings(query="SELECT * FROM items", cursor="changed"), source)


def by_number(p, app, keys, **settings):
    app.items(*((k, 0) for k in keys))
    p.contract(key(), col("v", "integer"))
    p.pipeline(app.settings(query="SELECT k, v FROM items", cursor="k"), **settings)
    p.run()


@EVERY
def test_a_time_looks_back_an_hour(p, app):
    by_time(p, app)
    stamped(app, 1, "2026-07-01 09:00:00")
    p.run()
    stamped(app, 2, "2026-07-01 08:01:00")
    assert p.run().counts == {"loaded": 1} and p.run().counts == {}


def test_it_looks_further_where_the_clocks_go_back(p, app):
    by_time(p, app, timezone="Europe/Berlin", repeated_hour="earlier")
    stamped(app, 1, "2026-10-25 02:59:00")
    p.run()
    stamped(app, 2, "2026-10-25 01:30:00")
    assert p.run().counts == {"loaded": 1}


@EVERY
def test_a_counter_looks_into_its_gaps(p, app):
    by_number(p, app, [2, 3, *range(6, 400, 2)])
    app.add((401, 0))
    p.run()
    for late in [1, 4], [201, 400]:
        app.add(*((k, 0) for k in late))
        assert p.run().counts == {"loaded": 2}
    assert p.run().counts == {}


@EVERY
def test_a_unix_time_looks_back_an_hour(p, app):
    app.items(*((k, 1_700_000_000 + k) for k in range(100)))
    p.contract(key(), col("v", "integer"))
    p.pipeline(app.settings(query="SELECT k, v FROM items", cursor="v"))
    p.run()
    app.add((200, 1_700_000_050))
    assert p.run().counts == {"loaded": 1}


@EVERY
@pytest.mark.parametrize("keep", [10, 0])
def test_a_source_that_has_gone_back_is_held(p, app, keep):
    by_number(p, app, range(1, 301))
    app.sql(f"DELETE FROM items WHERE k > {keep}")
    app.add((keep + 1, 1))
    hold = p.run(exit=1).hold
    assert hold["cause"] == "cursor" and f"is {keep + 1}, where it was 300" in hold["message"]
    p.elek("release", hold["batch"], "--why", "restored")
    app.add((keep + 2, 1))
    assert p.run().counts == {"updated": 1} and p.column("SELECT sum(v) FROM t") == [2]


@pytest.mark.parametrize("keep", [18, 0])
def test_the_newest_rows_may_be_deleted_and_their_numbers_used_again(p, app, keep):
    by_number(p, app, range(1, 21))
    app.sql(f"DELETE FROM items WHERE k > {keep}")
    assert p.run().counts == {} and p.run().batches == {"unchanged": 1}
    app.add((keep + 1, 1))
    assert p.run().counts == {"updated": 1}
