"""A batch is held against what its source has sent before: its columns, numbers, dates and snapshots."""

import io
import json
import random

import pytest
import xlsxwriter
from project import col, key, lines


def release(p, result, **options):
    return p.elek("release", result.hold["batch"], "--why", "it is right", **options)


def people(keys, name="email"):
    return [{"k": k, "status": "open"} | ({name: f"u{k}@example.org"} if name else {}) for k in keys]


def written(rows, ending):
    if ending == "jsonl":
        return lines(*map(json.dumps, rows))
    return lines(",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows))


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
@pytest.mark.parametrize("name", ["mail", None])
def test_a_column_that_goes_holds_one_batch(p, ending, name):
    p.contract(key(), col("status"), col("email"))
    p.pipeline(on_change="update")
    p.load(written(people(range(50)), ending), f"1.{ending}")
    held = p.load(written(people(range(50), name), ending), f"2.{ending}", exit=1)
    assert held.hold["cause"] == "schema" and ('{email: "mail"}' in held.hold["message"]) == bool(name)
    assert p.column("SELECT count(email) FROM t") == [50]
    release(p, held)
    for number, columns in enumerate([name, "email", name], 3):
        p.load(written(people(range(50), columns), ending), f"{number}.{ending}")


@pytest.mark.any_store
@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_a_sparse_column_may_be_empty_unless_that_wipes_stored_values(p, ending):
    def send(number, keys, has_email, **options):
        rows = [{"k": k, "status": number, "email": "a" if has_email and k % 2 else ""} for k in keys]
        if ending == "jsonl":
            rows = [{name: value for name, value in row.items() if value != ""} for row in rows]
        return p.load(written(rows, ending), f"{number}.{ending}", **options)

    p.contract(key(), col("status"), col("email"))
    p.pipeline(on_change="update")
    send(1, range(100), True)
    send(2, range(100, 200), False)
    assert "email" in send(3, range(100), False, exit=1).hold["message"]


@pytest.mark.any_store
def test_the_setting_that_the_hold_names_answers_it(p):
    p.contract(key(), col("status"), col("email"))
    p.load(written(people(range(3)), "csv"))
    p.load(written(people([3], "address"), "csv"), "b.csv", exit=1)
    p.pipeline(source={"columns": {"email": "address"}})
    p.run()
    assert p.column("SELECT count(email) FROM t") == [4]


@pytest.mark.any_store
def test_a_late_file_from_before_a_column_passes(p):
    p.contract(key(), col("email"))
    p.pipeline("in/{date}.csv")
    p.day(5, "k,email", "5,a")
    p.day(4, "k", "4")
    p.day(6, "k", "6", exit=1)


@pytest.mark.any_store
def test_undo_takes_an_answer_back(p):
    p.contract(key(), col("email"))
    p.pipeline("in/{date}.csv")
    p.day(1, "k,email", "1,a")
    release(p, p.day(2, "k", "2", exit=1))
    p.undo(2)
    p.day(3, "k", "3", exit=1)


@pytest.mark.any_store
@pytest.mark.parametrize("how", [{}, {"cursor": "rev"}])
def test_a_column_that_the_application_renames(p, app, how):
    app.items((1, 10), (2, 20))
    p.contract(key(), col("v", "integer"), col("rev", "integer"))
    p.pipeline(app.settings(**how))
    p.run()
    app.sql("ALTER TABLE items RENAME v TO value")
    app.sql("UPDATE items SET rev = 2")
    assert '"value"' in p.run(exit=1).hold["message"] and p.rows("v") == [(10,), (20,)]


@pytest.mark.any_store
@pytest.mark.parametrize("runs", [1, 2])
def test_a_field_that_a_producer_renames(p, topic, runs):
    p.contract(key(), col("status"), col("email"))
    p.pipeline(topic.create().settings())
    topic.send(*people(range(30)))
    if runs == 2:
        p.run()
    topic.send(*people(range(30, 33), "mail"))
    assert '"mail"' in p.run(exit=1).hold["message"]


def amounts(p, day, factor=1, rows=50, spread=1, **options):
    draw = random.Random(day)
    records = (f"{day * 1000 + k},{draw.lognormvariate(4, spread) * factor:.2f}" for k in range(rows))
    return p.day(day, "k,amount", *records, **options)


@pytest.mark.any_store
@pytest.mark.parametrize("kind", ["decimal(14,2)", "number"])
@pytest.mark.parametrize(("factor", "rows", "spread"), [(100, 50, 2), (0.01, 50, 1), (1000, 5, 0.3)])
def test_another_unit_is_held_without_any_setting(p, kind, factor, rows, spread):
    p.contract(key(), col("amount", kind))
    for day in 1, 2, 3:
        amounts(p, day, 1, rows, spread)
    held = amounts(p, 4, factor, rows, spread, exit=1)
    assert held.hold["cause"] == "scale"
    release(p, held)
    for day, again in enumerate([1, factor, 1], 5):
        amounts(p, day, again, rows, spread)


@pytest.mark.any_store
def test_a_sign_can_be_allowed(p):
    p.contract(key(), col("amount", "decimal(14,2)"))
    p.pipeline(breaker={"allow": "scale"})
    amounts(p, 1)
    amounts(p, 2, 100)


@pytest.mark.parametrize("runs", [1, 4])
def test_thousands_from_a_sender_of_decimal_commas(p, runs):
    p.contract(key(), col("amount", "decimal(12,3)"))
    p.pipeline("in/{date}.csv")
    for day, rows in enumerate([['1,"12,50"'], ["2,7"], ["3,2.500", "4,80"], ["5,2.500", "6,0.25"]], 1):
        p.write(f"in/2026-07-0{day}.csv", lines("k,amount", *rows))
        if runs > 1 or day == 4:
            p.run()
    assert "decimal_mark" in p.messages()[2] and p.column("SELECT k FROM t ORDER BY k") == [1, 2, 4, 5, 6]
    assert p.elek("replay").counts == {"quarantined": 1}
    p.pipeline("in/{date}.csv", {"decimal_mark": ","})
    p.elek("replay")
    assert p.column("SELECT amount FROM t WHERE k = 3") == [2500]


@pytest.mark.any_store
def test_commas_that_come_later_call_earlier_numbers_into_question(p):
    p.contract(key(), col("amount", "decimal(12,3)"))
    p.load(lines("k,amount", "1,2.500"))
    assert "in/a.csv" in p.load(lines("k,amount", '2,"12,50"'), "b.csv", exit=1).hold["message"]
    p.pipeline(source={"decimal_mark": ","})
    p.elek("undo", "in/a.csv", "--why", "thousands", exit=(0, 1))
    p.load(lines("k,amount", "1,2.500", ""))
    assert p.column("SELECT count(*) FROM t WHERE amount IN (2500, 12.5)") == [2]


@pytest.mark.any_store
def test_dates_with_dots_and_the_month_first(p):
    p.contract(key(), col("day", "date"))
    assert p.load(lines("k,day", "1,03.04.2026", "2,03.25.2026", "3,05.05.2026")).counts["quarantined"] == 2
    assert p.load(lines("k,day", "4,03.06.2026", "5,2026-01-01"), "b.csv").counts["quarantined"] == 1
    assert all("date_order" in message for message in p.messages().values())
    p.pipeline(source={"date_order": "mdy"})
    p.elek("replay")
    assert p.column("SELECT day FROM t WHERE k IN (1, 2, 4) ORDER BY k") == [
        "2026-03-04",
        "2026-03-25",
        "2026-03-06",
    ]


@pytest.mark.any_store
def test_one_slip_among_dates_with_the_day_first_doubts_no_other(p):
    p.contract(key(), col("day", "date"))
    rows = [f"{k},{k % 28 + 1}.03.2026" for k in range(60)]
    assert p.load(lines("k,day", *rows, "99,12.13.2026")).reasons == {("day", "type"): 1}


@pytest.fixture
def snapshot(p):
    p.contract(key(), col("name"))
    p.pipeline("in/{date}.csv", replace="table")
    rows = [f"{k * 37 % 1000},n{k}" for k in range(1000)]
    p.day(1, "k,name", *rows)
    return rows


def test_a_snapshot_without_its_end_is_held_though_it_has_changes(p, snapshot):
    p.day(2, "k,name", *snapshot[1:])
    changed = [*snapshot[1:5], "5000,new", "185,renamed", *snapshot[7:910]]
    held = p.day(3, "k,name", *changed, exit=1)
    assert held.hold["cause"] == "deleted" and "lacks the end" in held.hold["message"]
    release(p, held)
    p.day(4, "k,name", *changed[:-20])


@pytest.mark.any_store
@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[:-1],
        lambda rows: [*rows[:-20], "5000,new"],
        lambda rows: [*(f"{k},new" for k in range(5000, 5010)), *rows[:-20]],
    ],
)
def test_deletes_at_the_end_of_a_whole_snapshot_pass(p, snapshot, change):
    assert p.day(2, "k,name", *change(snapshot)).counts["deleted"] > 0


@pytest.mark.any_store
def test_an_export_with_the_newest_first_is_no_rolling_window(p, snapshot):
    new = [f"{k},new" for k in range(5000, 5100)]
    p.day(2, "k,name", *new[50:], *snapshot)
    assert "[lost_end]" in p.day(3, "k,name", *new, *snapshot[:-40], exit=1).hold["message"]


@pytest.mark.parametrize("bad", [0, 100])
def test_a_hold_tells_all_that_a_release_would_let_through(p, snapshot, bad):
    keys = [row.split(",")[0] for row in snapshot[:200]]
    p.pipeline("in/{date}.csv", replace="table", on_error="breaker")
    message = p.day(2, "k", *keys, *["x"] * bad, exit=1).hold["message"]
    assert "lacks the column name" in message and "would delete 800 of 1,000 rows" in message
    assert p.column("SELECT count(name) FROM t") == [1000]


@pytest.mark.any_store
def test_a_trailer_with_another_count_is_no_new_bad_row(p, snapshot):
    for number in 2, 3, 4:
        rows = snapshot[:500] + snapshot[498 + number :]
        p.day(number, "k,name", *rows, f"TRL,{len(rows)}")
    assert p.column("SELECT count(*) FROM t") == [998]


@pytest.mark.parametrize("settings", [{"replace": "table"}, {"on_change": "update"}])
def test_new_rows_in_cents_among_many_that_are_stored(p, settings):
    p.contract(key(), col("amount", "decimal(12,2)"))
    p.pipeline("in/{date}.csv", **settings)
    rows = [f"{k},{(10 + k % 50) * (100 if k >= 1050 else 1)}" for k in range(1150)]
    p.day(1, "k,amount", *rows[:1000])
    p.day(2, "k,amount", *rows[:1050])
    held = p.day(3, "k,amount", *rows[:1100], exit=1)
    assert "about 100x" in held.hold["message"] and "of 50 new values" in held.hold["message"]
    release(p, held)
    p.day(4, "k,amount", *rows)


@pytest.mark.any_store
def test_a_column_that_may_be_left_out_may_not_be_renamed(p):
    p.contract(key(), col("status"), col("email"))
    p.pipeline(on_change="update")
    p.load(written(people(range(50)), "csv"), "1.csv")
    release(p, p.load(written(people([99], None), "csv"), "2.csv", exit=1))
    p.load(written(people(range(50)), "csv"), "3.csv")
    p.load(written(people(range(50), "address"), "csv"), "4.csv", exit=1)


@pytest.mark.any_store
def test_small_batches_that_wipe_a_column_count_together(p):
    p.contract(key(), col("name"))
    p.pipeline("in/{date}.csv", on_change="update")
    p.day(1, "k,name", *(f"{k},a" for k in range(200)))
    p.day(2, "k,name", *(f"{k}," for k in range(6)))
    assert "name is empty" in p.day(3, "k,name", *(f"{k}," for k in range(6, 12)), exit=1).hold["message"]


@pytest.mark.any_store
@pytest.mark.parametrize("kept", [{}, {"email": ""}])
def test_a_few_records_show_a_new_name(p, kept):
    p.contract(key(), col("status"), col("email"))
    p.pipeline(on_change="update")
    rows = 50 if kept else 5
    p.load(written(people(range(rows)), "jsonl"), "1.jsonl")
    p.load(written([row | kept for row in people(range(rows), "address")], "jsonl"), "2.jsonl", exit=1)


def test_a_new_row_without_a_readable_key_deletes_nothing(p, snapshot):
    spoilt = [*snapshot[:7], "#" + snapshot[7], *snapshot[8:]]
    held = p.day(2, "k,name", *spoilt, exit=1)
    assert "line 9" in held.hold["message"]
    release(p, held)
    assert p.day(3, "k,name", *spoilt[1:]).counts["deleted"] == 1
    p.day(4, "k,name", "#" + spoilt[1], *spoilt[2:], exit=1)


def test_a_snapshot_without_rows(p):
    p.contract(key())
    p.pipeline("in/{date}.csv", replace="table")
    p.day(1, "k", 1, 2)
    release(p, p.day(2, "k", exit=1))
    p.day(3, "k", 1)
    assert p.day(4, "k").counts == {"deleted": 1}


def sales(*numbers):
    return lines("amount,sold_at", *(f"{n}.50,2026-07-01 09:{n // 60:02}:{n % 60:02}" for n in numbers))


@pytest.mark.parametrize(("second", "all_rows"), [(range(8, 16), 16), (range(3, 12), 12)])
def test_latest_csv_without_a_key(p, second, all_rows):
    p.contract(col("amount", "decimal(9,2)"), col("sold_at", "timestamp"))
    p.load(sales(*range(8)), "latest.csv")
    assert "replace: none" in p.load(sales(*second), "latest.csv", exit=1).hold["message"]
    p.pipeline(replace="none")
    p.run()
    assert p.column("SELECT count(*) FROM t") == [all_rows]


@pytest.mark.parametrize("second", [range(201), range(5, 200), range(100)])
def test_a_file_that_nearly_repeats_another_without_a_key(p, second):
    p.contract(col("amount", "decimal(9,2)"), col("sold_at", "timestamp"))
    p.load(sales(*range(200)))
    p.load(sales(*range(1000, 1200)), "b.csv")
    assert "nearly repeats in/a.csv" in p.load(sales(*second), "c.csv", exit=1).hold["message"]
    p.elek("undo", "a.csv", "--why", "replaced")
    assert p.run().counts == {"loaded": len(second)}


@pytest.mark.any_store
@pytest.mark.parametrize("above", [["1,x"], [f"{k},x" for k in range(60)], ["Stock", "", "1,x", "2,y"]])
@pytest.mark.parametrize("below", [["70,x"], []])
def test_rows_above_the_header(p, above, below):
    p.contract(key(), col("v"))
    text = lines(*above, "k,v", *below)
    assert "above the header" in p.load(text, exit=1).hold["message"] == p.check(text, exit=1).hold["message"]
    p.pipeline(source={"header": len(above) + 1})
    p.run()


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("second", "is_held"),
    [
        ([["k", "v"], [2, "b"]], True),
        ([[2, "b"], [3, "c"], [4, "d"]], True),
        ([["k", "v"]], False),
        ([["note"], ["x"]], False),
    ],
)
def test_another_sheet(p, second, is_held):
    p.contract(key(), col("v"))
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for rows in [["k", "v"], [1, "a"]], second:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    p.load(content.getvalue(), "a.xlsx", exit=int(is_held))
    p.pipeline(source={"sheet": "Sheet1"})
    p.run()


REGIONS = ["north,3,10.50", "south,4,17.25", "east,5,24.50", "west,6,31.50"]


@pytest.mark.any_store
@pytest.mark.parametrize("chunk", ["1", "9999"])
@pytest.mark.parametrize("total", ["Yhteensä,18,83.75", ",18,83.75", "総計,,83.75", "x,18,20.94"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_row_that_is_the_sum_of_the_others(p, total, is_first, chunk):
    p.contract(col("region"), col("visits", "integer"), col("amount", "decimal(9,2)"))
    text = lines("region,visits,amount", *([total, *REGIONS] if is_first else [*REGIONS, total]))
    assert p.load(text, "a.csv", "--chunk-size", chunk).reasons == {(None, "totals"): 1}
    assert p.column("SELECT sum(visits) FROM t") == [18]
    p.pipeline(source={"totals": "load"})
    assert p.elek("replay").counts == {"loaded": 1}


@pytest.mark.any_store
@pytest.mark.parametrize("step", [1, -1])
def test_a_mean_beside_the_sum(p, step):
    p.contract(col("region"), col("visits", "integer"), col("amount", "decimal(9,2)"))
    text = lines("region,visits,amount", *REGIONS, *["Yhteensä,18,83.75", "Keskiarvo,,20.94"][::step])
    assert p.check(text).reasons == {(None, "totals"): 2}


@pytest.mark.any_store
@pytest.mark.parametrize("label", ["Yhteensä", "Grand Total"])
def test_subtotals_without_a_telling_label_hold_the_file(p, label):
    p.contract(col("region"), col("visits", "integer"), col("amount", "decimal(9,2)"))
    rows = ["A,7,27.75", *REGIONS[:2], "B,11,56.00", *REGIONS[2:], f"{label},18,83.75"]
    assert "[subtotals]" in p.load(lines("region,visits,amount", *rows), exit=1).hold["message"]


@pytest.mark.any_store
def test_a_sum_in_json(p):
    p.contract(col("region"), col("visits", "integer"), col("amount", "decimal(9,2)"))
    rows = [
        dict(zip(["region", "visits", "amount"], row.split(","), strict=True))
        for row in [*REGIONS, "All,18,83.75"]
    ]
    assert p.load(written(rows, "jsonl"), "a.jsonl").reasons == {(None, "totals"): 1}


@pytest.mark.any_store
def test_the_rounded_sum_of_a_long_file(p):
    p.contract(key("name", "string"), col("amount", "number"))
    exact = [random.Random(k).uniform(0, 100) for k in range(20_000)]
    text = lines("name,amount", *(f"n{k},{v:.2f}" for k, v in enumerate(exact)), f"x,{sum(exact):.2f}")
    assert p.check(text).reasons == {(None, "totals"): 1}


@pytest.mark.any_store
@pytest.mark.parametrize(
    "rows", [["1,a,10", "2,b,20", "3,c,30"], ["1,a,10", "2,b,20", "3,c,30", "4,d,40", "5,e,100"]]
)
def test_records_that_add_up_by_chance_are_data(p, rows):
    p.contract(key(), col("name"), col("n", "integer"))
    assert p.check(lines("k,name,n", *rows)).reasons == {}


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        (col("v", physicalType="varchar(3)"), ["EUR", "äöü"], ["Euros"]),
        (col("v", "integer", physicalType="smallint"), [32767, -32768], [32768, -32769]),
        (col("v", "integer", physicalType="int unsigned"), [0, 2**32 - 1], [-1, 2**32]),
        (col("v", "integer", physicalType="INTEGER"), [2**40], []),
        (col("v", "integer"), ["1e3", "1.5e3", "4.006381234567E+12"], ["4.00638E+12", "1E+12", "1.23E+08"]),
    ],
)
def test_values_that_their_type_cannot_have(p, column, good, bad):
    p.contract(key(), column)
    counts = p.load(lines("k,v", *(f"{k},{v}" for k, v in enumerate(good + bad)))).counts
    assert (counts["loaded"], counts.get("quarantined", 0)) == (len(good), len(bad))


def test_an_object_keeps_its_null_members_unless_they_are_declared(p):
    p.contract(key(), col("o", "object", properties=[col("known")]))
    p.load('{"k": 1, "o": {"known": null, "other": null, "in": {"x": null}}}', "a.jsonl")
    (stored,) = p.column("SELECT CAST(o AS TEXT) FROM t")
    assert json.loads(stored) == {"other": None, "in": {"x": None}}
    assert p.load('{"k": 1, "o": {"other": null, "in": {"x": null}}}', "b.jsonl").counts == {"duplicate": 1}
    assert p.load('{"k": 1, "o": {"in": {"x": null}}}', "c.jsonl").counts == {"conflict": 1}


def order(number, *skus, **more):
    return json.dumps({"id": number, "items": [{"sku": sku} for sku in skus], **more})


@pytest.mark.parametrize("days", [(1, 2), (2, 1)])
@pytest.mark.parametrize("columns", [["id", "sku"], ["sku", "id"]])
def test_a_record_that_comes_again_replaces_all_its_rows(p, days, columns):
    p.contract(key("id"), key("sku", "string"))
    p.pipeline("in/{date}.jsonl", {"unnest": "items"}, on_change="update", key=columns, history=True)
    files = {
        1: [order(1, "A", "B"), order(2, "A"), order(3, "A", "B"), order(3, "C")],
        2: [order(1, "A", "C"), order(4, "B")],
    }
    for day in days:
        p.load(lines(*files[day]), f"2026-07-0{day}.jsonl")
    wanted = [(1, "A"), (1, "C"), (2, "A"), (3, "C"), (4, "B")]
    assert p.rows("id, sku") == wanted
    p.load(lines(order(1), order(2, "B", None), order(4, "D")), "2026-07-03.jsonl")
    assert p.rows("id, sku") == [(2, "A"), (2, "B"), (3, "C"), (4, "D")]
    p.elek("undo", "2026-07-03.jsonl", "--why", "wrong")
    assert p.rows("id, sku") == wanted


def test_a_parent_that_loses_a_row_with_children_fails_a_check(p):
    p.contract(key(), file="parent.yaml", name="parent")
    p.contract(key(), col("of", "integer", relationships=[{"to": "parent.k"}]))
    tables = {
        "parent": {"contract": "parent.yaml", "source": {"files": "parent.csv"}, "replace": "table"},
        "t": {"contract": "t.odcs.yaml", "source": {"files": "in/*"}},
    }
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    p.write("parent.csv", lines("k", 1, 2, 3))
    p.load(lines("k,of", "10,1", "11,2"))
    p.write("parent.csv", lines("k", 1, 2))
    assert p.run().checks == []
    p.write("parent.csv", lines("k", 1))
    for result in p.run(exit=1), p.run(exit=1), p.status(exit=1):
        assert result.checks == [("of.relationship", "fail", 1)]
    p.elek("waive", "of.relationship", "--why", "known")
    p.run()
    p.write("parent.csv", lines("k", 1, 2))
    assert p.run().checks == p.status().checks == []
