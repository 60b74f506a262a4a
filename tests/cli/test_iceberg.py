"""What only Iceberg has: its catalog, snapshots and manifests. Spark is in tests/packages."""

import datetime
import json
import time
from decimal import Decimal

import pyarrow as pa
import pytest
from lakes import Gate, Iceberg
from project import col, key
from pyiceberg.expressions import EqualTo, IsNull
from test_exports import BY_DAY, export

pytestmark = pytest.mark.stores("sqlite")
TWO_DAYS = [1, 2], [20635, 20636]  # keys, and the days of 1 and 2 July 2026


@pytest.fixture
def lake(catalog):
    return Iceberg(catalog)


@pytest.fixture
def gate(catalog, lake):
    with Gate(catalog) as gate:
        lake.settings["catalog"] = gate.url
        yield gate
        gate.shutdown()


def test_readers_skip_files_by_their_bounds(p, lake):
    kinds = {
        "b": "boolean",
        "r": "number",
        "d": "decimal(9,2)",
        "w": "decimal(30,2)",
        "s": "string",
        "day": "date",
    }
    export(p, lake, *(col(name, kind) for name, kind in kinds.items()))
    p.day(1, "k,b,r,d,w,s,day", f"1,false,-1.5,-1.28,-{10**20},{'é' * 40},1960-01-01")
    p.day(2, "k,b,r,d,w,s,day", f"2,true,2.5,1.28,{10**20},{'a' * 40},2026-07-01")
    p.day(3, "k,b,r,d,w,s,day", "3,,,,,,")
    sought = [True, 2.5, Decimal("1.28"), Decimal(f"{10**20}.00"), "a" * 40, "2026-07-01"]
    for name, value in zip(kinds, sought, strict=True):
        for condition, k in (EqualTo(name, value), 2), (IsNull(name), 3):
            scan = lake.table().scan(row_filter=condition)
            assert len(scan.plan_files()) == 1 and scan.to_arrow()["k"].to_pylist() == [k], condition
    assert lake.read(row_filter=EqualTo("s", "é" * 40))["k"].to_pylist() == [1]
    assert lake.read(row_filter=EqualTo("d", Decimal("-1.28")))["k"].to_pylist() == [1]


def test_each_version_keeps_its_rows_and_schema(p, lake):
    export(p, lake, col("v", "decimal(5,1)", id="v"))
    p.day(1, "k,v", "1,1.5")
    p.day(2, "k,v", "1,2.5")
    export(p, lake, col("w", "decimal(9,1)", id="v"), col("more"))
    p.day(3, "k,w,more", "2,3.5,a")
    table = lake.table()
    assert [(field.field_id, field.name) for field in table.schema().fields] == [
        (1, "k"),
        (2, "w"),
        (3, "more"),
    ]
    assert [
        lake.read(snapshot_id=each.snapshot_id).sort_by("k").to_pylist() for each in table.snapshots()
    ] == [
        [{"k": 1, "v": 1.5}],
        [{"k": 1, "v": 2.5}],
        [{"k": 1, "w": 2.5, "more": None}, {"k": 2, "w": 3.5, "more": "a"}],
    ]
    assert [each.summary.operation.value for each in table.snapshots()] == [
        "append",
        "overwrite",
        "overwrite",
    ]


def test_many_partitions_keep_their_manifests(p, lake):
    lake.settings["keep_snapshots"] = 1
    export(p, lake, col("seen", "date"), window=BY_DAY)
    p.day(1, "k,seen", *(f"{k},{datetime.date(2024, 1, 1) + datetime.timedelta(k)}" for k in range(600)))
    first = lake.table().current_snapshot().manifests(lake.table().io)[0].manifest_path
    for day in 2, 3:
        p.day(day, "k,seen", f"599,2026-07-0{day}")
    table = lake.table()
    assert (
        len(table.snapshots()) == 1 and table.current_snapshot().manifests(table.io)[0].manifest_path == first
    )
    assert len(table.scan(row_filter="seen >= '2025-08-21'").plan_files()) == 2
    assert len(lake.rows()) == 600 and not lake.leftovers()


@pytest.mark.parametrize("status", [None, 409, 504])
def test_a_commit_whose_answer_is_lost_counts_once(p, lake, gate, status):
    export(p, lake)
    gate.on_commit = lambda pass_on: pass_on() and status
    p.day(1, "k,v", "1,a")
    assert gate.on_commit is None and lake.rows() == [(1, "a")] and len(lake.table().snapshots()) == 1


@pytest.mark.stores("postgres")
@pytest.mark.parametrize("limit", ["idle_in_transaction_session_timeout", "transaction_timeout"])
def test_the_store_s_limits_on_time_do_not_end_the_wait_for_a_catalog(p, lake, gate, limit):
    export(p, lake)
    p.db.administer(f"ALTER DATABASE {p.db.name} SET {limit} = '300ms'")

    def answer_late(pass_on):
        time.sleep(0.6)
        pass_on()
        return 504

    gate.on_commit = answer_late
    p.day(1, "k,v", "1,a")
    assert gate.on_commit is None and lake.rows() == [(1, "a")]


def test_a_commit_that_lands_late_has_its_files(p, lake, gate):
    export(p, lake)
    late = []
    gate.on_commit = lambda pass_on: late.append(pass_on) or 504
    p.day(1, "k,v", "1,a", exit=3)
    late[0]()
    assert lake.rows() == [(1, "a")]
    assert p.run().json["exports"][0]["written"] == 0


def test_an_outage_costs_no_row(p, lake, gate):
    export(p, lake)
    p.day(1, "k,v", "1,ann@example.org")
    gate.status = 503
    assert p.day(2, "k,v", "2,b", exit=3).counts == {"loaded": 1}
    (entry,) = p.status().json["exports"]
    assert (entry["state"], entry["obstacle"]) == ("behind", "the catalog answered with status 503")
    p.elek("report", "page.html")
    assert "The export of t to" in (p.folder / "page.html").read_text()

    p.elek("forget", "t", "--where", "k=1", "--why", "asked", exit=3)
    assert p.day(3, "k,v", "3,c", exit=3).counts == {"loaded": 1}
    assert "pending" in p.status(exit=1).stderr
    gate.status = None
    p.run()
    assert lake.rows() == [(2, "b"), (3, "c")] and len(lake.table().snapshots()) == 1
    p.status()


def test_logins(p, lake, gate):
    gate.tokens = {"right"}
    p.env["SECRET"] = "not-for-logs"
    for login in {"token": "${SECRET}"}, {"client_id": "elek", "client_secret": "${SECRET}"}:
        export(p, lake, entry={"iceberg": lake.settings | login})
        refused = p.day(1, "k,v", "1,a", exit=2)
        assert "refused the login" in refused.stderr and p.rows("k") == [(1,)]
        assert (
            "not-for-logs" not in refused.stderr + refused.stdout and b"not-for-logs" not in p.db.contents()
        )
    export(p, lake, entry={"iceberg": lake.settings | {"token": "right"}})
    p.run()
    export(p, lake, entry={"iceberg": lake.settings | {"client_id": "elek", "client_secret": "sesame"}})

    def expire_the_token(_):
        gate.tokens = {"another"}
        return 401

    gate.on_commit = expire_the_token
    p.day(2, "k,v", "2,b")
    assert lake.rows() == [(1, "a"), (2, "b")]


def test_rows_of_someone_else_stop_it(p, lake, gate):
    export(p, lake)
    p.day(1, "k,v", "1,a")
    own = lake.table().current_snapshot().snapshot_id

    def get_there_first(pass_on):
        lake.table().append(pa.table({"k": [9], "v": ["theirs"]}))
        return pass_on()[0]

    gate.on_commit = get_there_first
    refused = p.day(2, "k,v", "2,b", exit=2)
    assert "someone else has written rows" in refused.stderr and str(own) in refused.stderr
    assert lake.rows() == [(1, "a"), (9, "theirs")]
    p.status(exit=1)
    lake.table().manage_snapshots().rollback_to_snapshot(own).commit()
    p.run()
    assert lake.rows() == [(1, "a"), (2, "b")]
    lake.client.drop_table((lake.namespace, "t"))
    p.run()
    assert lake.rows() == [(1, "a"), (2, "b")]


def test_a_table_with_rows_is_not_taken_over(p, lake):
    rows = pa.table({"k": [9], "v": ["theirs"]})
    lake.client.create_namespace(lake.namespace)
    lake.client.create_table((lake.namespace, "t"), rows.schema).append(rows)
    export(p, lake, entry={"adopt": True})
    assert "someone else has written rows" in p.day(1, "k,v", "1,a", exit=2).stderr


def test_a_tag_is_kept_and_holds_up_a_forget(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a", "2,b")
    lake.table().manage_snapshots().create_tag(lake.table().current_snapshot().snapshot_id, "audit").commit()
    assert (
        '"audit" keeps an old snapshot'
        in p.elek("forget", "t", "--where", "k=1", "--why", "asked", exit=2).stderr
    )
    assert len(lake.read(snapshot_id=lake.table().refs()["audit"].snapshot_id)) == 2
    lake.table().manage_snapshots().remove_tag("audit").commit()
    p.run()
    assert len(lake.table().snapshots()) == 1 and not lake.leftovers()


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"parquet": "in"}, "t would load the files of this export"),
        ({"parquet": "gs://bucket"}, "must be a folder"),
        ({"parquet": "lake", "iceberg": {"catalog": "x"}}, "either parquet or iceberg"),
        ({"parquet": "lake", "tables": ["tt"]}, '"t"'),
        ({"iceberg": {"catalog": "http://me:hush@127.0.0.1:1", "namespace": "n"}}, "takes no login"),
        (
            {"iceberg": {"catalog": "http://127.0.0.1:1", "namespace": "n", "client_id": "me"}},
            "client_secret",
        ),
    ],
)
def test_wrong_settings(p, entry, words):
    p.contract(key())
    p.pipeline("in/**/*.parquet", top={"exports": [entry]})
    refused = p.run(exit=2)
    assert words in refused.stderr and "hush" not in json.dumps(refused.json) and not p.db.path.exists()


def test_a_reader_in_rust_finds_the_rows_of_a_partition(p, lake):
    export(p, lake, col("order date", "date"), window={"column": "order date"})
    p.day(1, "k,order date", "1,2026-07-01", "2,2026-07-02")
    assert lake.read_by_rust() == TWO_DAYS


def test_a_table_that_only_grows_has_its_new_rows_in_appends(p, lake):
    export(p, lake)
    for day in range(1, 10):
        p.day(day, "k,v", f"{day},a")
    summaries = [snapshot.summary for snapshot in lake.table().snapshots()]
    assert {summary.operation.value for summary in summaries} == {"append", "replace"}
    assert sum(int(each["added-records"]) for each in summaries if each.operation.value == "append") == 9
    assert len(lake.rows()) == 9 > len(lake.files())


def test_no_file_is_removed_if_the_catalog_collects_them(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a", "2,b")
    lake.table().transaction().set_properties({"gc.enabled": "false"}).commit_transaction()
    before = lake.files()
    assert "gc.enabled" in p.elek("forget", "t", "--where", "k=1", "--why", "asked").stderr
    assert lake.rows() == [(2, "b")] and before <= lake.everything()


def test_a_catalog_that_refuses_to_hand_out_keys_can_be_used(p, lake, gate):
    gate.refuses_keys = True
    export(p, lake)
    p.day(1, "k,v", "1,a")
    assert lake.rows() == [(1, "a")]


@pytest.mark.parametrize("is_older", [False, True])
def test_a_new_column_may_have_the_name_of_the_partition(p, lake, gate, is_older):
    """A table of an older elek has its partition named after the column."""
    gate.rewrite = lambda body: body.replace(b"_elek_day", b"at_day") if is_older else body
    export(p, lake, col("at", "timestamp"), window={"column": "at"})
    p.day(1, "k,at", "1,2026-07-01 10:00:00")
    gate.rewrite = bytes
    export(p, lake, col("at", "timestamp"), col("at_day", "date"), window={"column": "at"})
    p.day(2, "k,at,at_day", "2,2026-07-02 10:00:00,2026-07-02")
    assert lake.rows("k, at_day") == [(1, None), (2, "2026-07-02")]
    assert lake.read_by_rust() == TWO_DAYS


def test_manifests_that_give_the_partition_another_name_are_mended_without_new_data(p, lake):
    export(p, lake, col("seen", "date"), window=BY_DAY)
    p.day(1, "k,seen", "1,2026-07-01", "2,2026-07-02")
    (manifest,), files = lake.root.rglob("*-m0.avro"), lake.files()
    manifest.write_bytes(manifest.read_bytes().replace(b"_elek_day", b"a_period_", 1))
    assert lake.read_by_rust()[1] == [None, None]
    p.run()
    assert lake.read_by_rust() == TWO_DAYS and lake.files() == files
