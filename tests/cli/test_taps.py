"""Singer taps, with one that prints what each test tells it to. test_real_taps.py has those from PyPI."""

import json
import os
import sys

import pytest
import yaml
from project import ROOT, col, key
from servers import eventually

pytestmark = pytest.mark.any_store

COMMAND = [sys.executable, "-S", str(ROOT / "tests/cli/scripted_tap.py")]
PROPERTIES = {"k": {"type": "integer"}, "v": {"type": ["integer", "null"]}}
POSITIVE = {
    "rules": [{"name": "positive", "assert": "v > 0"}],
    "on_error": "breaker",
    "breaker": {"min_rows": 1},
}


def schema(stream="t", properties=PROPERTIES):
    return {"type": "SCHEMA", "stream": stream, "schema": {"properties": properties}, "key_properties": ["k"]}


def record(k, v=1, stream="t", version=None, **more):
    return {"type": "RECORD", "stream": stream, "record": {"k": k, "v": v, **more}, "version": version}


def state(value):
    return {"type": "STATE", "value": {"at": value}}


def activate(version):
    return {"type": "ACTIVATE_VERSION", "stream": "t", "version": version}


def script(p, *steps, properties=PROPERTIES):
    streams = [schema(name, properties) | {"tap_stream_id": f"app-{name}"} for name in "tu"]
    p.write("script.json", {"streams": streams, "steps": steps})


def send(p, *steps, **options):
    script(p, *steps)
    return p.run(**options)


def use_tap(p, tap=None, **settings):
    p.pipeline({"tap": {"command": COMMAND, "config": {"api_token": "marzipan"}, **(tap or {})}}, **settings)


def add_table_u(p):
    document = yaml.safe_load((p.folder / "elek.yaml").read_text())
    document["tables"]["u"] = document["tables"]["t"]
    p.write("elek.yaml", document)


def starts(p):
    return [json.loads(line) for line in (p.folder / "seen.json").read_text().splitlines()]


@pytest.fixture(autouse=True)
def pipeline(p):
    p.contract(key(), col("v", "integer"))
    use_tap(p)


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_the_state_is_handed_back(p):
    assert send(p, schema(), record(1), state(1), record(2), state(2)).counts == {"loaded": 2}
    assert send(p, schema(), record(2), record(1, 5), state(3)).counts == {"duplicate": 1, "updated": 1}
    assert send(p, schema(), state(4)).counts == {}
    send(p, schema())
    assert [start.get("state") for start in starts(p)] == [None, {"at": 2}, {"at": 3}, {"at": 4}]


def test_a_dry_run_moves_nothing(p):
    script(p, record(1), state(1))
    assert p.run("--dry-run").counts == p.run().counts == {"loaded": 1}
    assert "state" not in starts(p)[1]


def test_a_tap_that_fails_keeps_what_a_state_followed(p):
    steps = record(1), state(1), record(2), ["log", "401 for the token marzipan"], ["exit", 1]
    message = send(p, *steps, exit=3).json["error"]["message"]
    assert "401 for the token ***" in message and "exited with 1" in message
    assert p.rows("k") == [(1,)]
    assert send(p, record(2)).counts == {"loaded": 1}
    assert starts(p)[1]["state"] == {"at": 1}


def test_the_config_is_private_and_gone_afterwards(p):
    send(p, record(1))
    (start,) = starts(p)
    assert (start["config"], start["mode"]) == ({"api_token": "marzipan"}, 0o600)
    assert not os.path.exists(start["path"])


def test_no_shell_is_used(p):
    use_tap(p, {"command": ["touch made; true"]})
    p.run(exit=2)
    assert not (p.folder / "made").exists()


def test_only_the_wanted_streams_are_selected(p):
    use_tap(p, {"stream": "app-u", "metadata": {"replication-key": "v"}})
    send(p, record(1), record(2, stream="u"))
    assert p.rows("k") == [(2,)]
    assert [entry["metadata"][0]["metadata"] for entry in starts(p)[0]["catalog"]["streams"]] == [
        {"selected": False},
        {"selected": True, "replication-key": "v"},
    ]
    use_tap(p, {"stream": "w"})
    assert p.run(exit=2).json["error"]["hint"] == "it has t, u"


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_the_state_waits_for_a_table_that_is_held(p):
    use_tap(p, **POSITIVE)
    add_table_u(p)
    result = send(p, record(1, -1), record(2), record(1, stream="u"), state(1), exit=1)
    assert (result.counts_of("t"), result.counts_of("u")) == ({"halted": 2}, {"loaded": 1})
    later = record(3), record(2, stream="u"), state(2)
    assert send(p, *later, exit=1).counts_of("u") == {"loaded": 1}
    p.elek("release", "t@1", "--why", "known")
    result = p.run()
    assert (result.counts_of("t"), result.counts_of("u")) == ({"loaded": 1}, {"duplicate": 1})
    assert p.rows("k") == [(2,), (3,)]
    assert [start.get("state") for start in starts(p)] == [None, {"at": 1}, {"at": 1}]


def test_a_deletion_needs_only_its_key(p):
    send(p, record(1), record(2, _sdc_deleted_at=None))
    deletion = {
        "type": "RECORD",
        "stream": "t",
        "record": {"k": 1, "_sdc_deleted_at": "2026-07-01T00:00:00Z"},
    }
    assert send(p, deletion).counts["deleted"] == 1
    assert p.rows("k") == [(2,)]


@pytest.mark.stores("sqlite", "postgres", "duckdb")
@pytest.mark.parametrize("activates_first", [True, False])
def test_a_new_version_deletes_the_rest_after_a_clean_end(p, activates_first):
    def version(number, keys):
        steps = [record(k, version=number) for k in keys]
        return [activate(number), *steps] if activates_first else [*steps, activate(number)]

    send(p, *version(1, range(10)))
    send(p, *version(2, range(3)), state(1), ["exit", 1], exit=3)
    assert len(p.rows("k")) == 10
    assert send(p, *version(3, range(9))).counts == {"duplicate": 9, "updated": 1, "deleted": 1}
    assert send(p, *version(3, [0])).counts == {"duplicate": 1}


def test_a_version_that_deletes_most_rows_is_held(p):
    use_tap(p, on_error="breaker")
    send(p, *(record(k, version=1) for k in range(200)), activate(1))
    assert send(p, record(1, version=2), activate(2), exit=1).hold["cause"] == "deleted"
    assert len(p.rows("k")) == 200


def test_under_replace_table_each_run_is_a_snapshot(p):
    use_tap(p, replace="table")
    send(p, record(1), record(2), record(3), state(1))
    send(p, record(1), state(2), ["exit", 1], exit=3)
    assert send(p, record(1), record(2)).counts == {"duplicate": 2, "deleted": 1}
    assert p.run().batches == {"unchanged": 1}
    assert not any("state" in start for start in starts(p))


def test_without_a_key_the_record_at_the_bookmark_counts_once(p):
    p.contract(col("k", "integer"), col("v", "integer"))
    described = schema() | {"key_properties": [], "bookmark_properties": ["v"]}
    send(p, described, record(1, 1), record(2, 2), record(2, 2), state(2))
    send(p, described, record(2, 2), record(2, 2), record(2, 2), record(3, 3), state(3))
    assert p.rows("k") == [(1,), (2,), (2,), (2,), (3,)]


def test_a_changed_schema_is_announced(p):
    send(p, schema(), record(1))
    changed = schema(properties={"k": {"type": "string"}, "w": {"type": "integer"}})
    result = send(p, changed, *({**record(0), "record": {"k": k, "w": 1}} for k in ("2", "two")))
    assert result.counts == {"loaded": 1, "repaired": 1, "quarantined": 1}
    assert "no longer has v" in str(result.json["warnings"]) and '"w"' in "".join(result.json["warnings"])


def test_other_output_is_announced_and_a_broken_record_quarantined(p):
    result = send(p, "Connecting with marzipan", {"type": "METRIC"}, json.dumps(record(1))[:-25], record(2))
    assert result.counts == {"loaded": 1, "quarantined": 1}
    assert "such as: Connecting with ***" in result.json["warnings"][0]


def test_records_in_files_are_refused(p):
    assert "batch_config" in send(p, {"type": "BATCH", "stream": "t"}, state(1), exit=2).stderr
    send(p, schema())
    assert "state" not in starts(p)[1]


def test_a_tap_that_hangs_is_stopped(p):
    use_tap(p, {"timeout": "3s"})
    assert "wrote nothing for 3 s" in send(p, record(1), state(1), ["sleep", 600], exit=3).stderr
    assert p.rows("k") == [(1,)]
    assert not os.path.exists(f"/proc/{starts(p)[0]['pid']}")


def test_a_tap_ends_with_a_killed_elek(p):
    def is_alive(pid):
        return os.path.exists(f"/proc/{pid}/exe")

    script(p, record(1), ["sleep", 600])
    with p.start("run") as elek:
        pid = eventually(lambda: starts(p)[0]["pid"])
        assert is_alive(pid)
        elek.kill()
    eventually(lambda: not is_alive(pid), 10)


def test_no_digit_is_lost(p):
    p.contract(key(), col("v", "string"))
    send(p, json.dumps(record(1, 0)).replace('"v": 0', '"v": 12345678901234567.89'))
    assert p.rows("v") == [("12345678901234567.89",)]


def test_replay_and_undo(p):
    use_tap(p, rules=POSITIVE["rules"])
    send(p, record(1, -1), record(2), state(1))
    send(p, record(2, 5), state(2))
    use_tap(p)
    p.elek("replay")
    p.elek("undo", "t@2", "--why", "wrong")
    assert p.rows("k, v") == [(1, -1), (2, 1)]


def test_follow_starts_it_again_and_again(p):
    script(p, record(1), state(1))
    with p.following() as follower:
        follower.until(lambda: "1 loaded" in follower.log and starts(p)[-1].get("state") == {"at": 1})
        script(p, record(2), state(2))
        follower.until(lambda: starts(p)[-1].get("state") == {"at": 2})
    assert p.rows("k") == [(1,), (2,)]


def test_init_drafts_a_table_for_each_stream(p):
    (p.folder / "elek.yaml").unlink()
    (p.folder / "t.odcs.yaml").unlink()
    p.write("config.json", {"api_token": "marzipan"})
    properties = {"k": {"type": "integer"}, "v": {"type": "number", "multipleOf": 0.01}}
    script(p, record(1, 2.5), record(2, 0.125, stream="u"), properties=properties)
    p.elek("init", "--tap", " ".join(COMMAND), "--config", "config.json")
    assert "marzipan" not in (p.folder / "elek.yaml").read_text()
    result = p.run(exit=(0, 1))
    assert (result.counts_of("t"), result.counts_of("u")) == ({"loaded": 1}, {"quarantined": 1})


def test_a_version_that_was_complete_before_a_failure_still_deletes(p):
    use_tap(p, breaker={"max_deleted": "100%"})
    send(p, schema(), record(1, version=1), record(2, version=1), activate(1), state(1))
    send(p, schema(), record(1, version=2), activate(2), state(2), ["exit", 1], exit=3)
    send(p, schema(), record(3, version=2), state(3))
    assert p.rows("k") == [(1,), (3,)]


def test_a_variable_is_masked_whatever_its_key_and_escapes(p):
    p.env["PW"] = "pä/hushhush"
    use_tap(p, {"config": {"pw": "${PW}"}})
    assert "hushhush" not in send(p, ["log", json.dumps(p.env["PW"])], ["exit", 1], exit=3).stderr


def test_without_key_and_bookmark_a_resumed_tap_is_warned_of(p):
    p.contract(col("k", "integer"), col("v", "integer"))
    assert "no replication key" not in send(p, schema(), record(1), state(1)).stderr
    assert "no replication key" in send(p, schema(), record(2), state(2)).stderr


def test_streams_of_one_name_stay_apart_and_share_the_state(p):
    p.contract(key(), col("v", "integer"))
    tables = {
        name: {
            "contract": "t.odcs.yaml",
            "source": {"tap": {"command": COMMAND, "config": {}, "stream": name}},
        }
        for name in "tu"
    }
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    steps = [
        ["select", name, step] for v, name in enumerate("tu") for step in (record(1, v, "users"), state(name))
    ]
    p.write(
        "script.json",
        {"streams": [schema("users") | {"tap_stream_id": name} for name in "tu"], "steps": steps},
    )
    p.run()
    p.run()
    assert p.sql("SELECT t.v, u.v FROM t, u") == [(0, 1)]
    assert [start.get("state") for start in starts(p)] == [None, {"at": "t"}, {"at": "u"}, {"at": "t"}]


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_a_soft_delete_keeps_the_row_s_values(p):
    def deleted(k):
        return record(k, None, _sdc_deleted_at="2026-07-01T10:00:00Z")

    p.contract(key(), col("v", "integer"), col("mail"), col("_sdc_deleted_at", "timestamp"))
    use_tap(p, protect={"secret": "s" * 32, "hash": ["mail"]})
    send(p, record(1, 10, mail="a@example.org"), record(2, 20), state(1))
    (mail,) = p.column("SELECT mail FROM t WHERE k = 1")
    send(p, deleted(1), record(3, 30), deleted(3), deleted(2), record(2, 21), deleted(4), state(2))
    at = "2026-07-01 10:00:00"
    assert p.rows("k, v, mail, _sdc_deleted_at") == [
        (1, 10, mail, at),
        (2, 21, None, None),
        (3, 30, None, at),
        (4, None, None, at),
    ]
    send(p, deleted(2), state(3))
    assert p.rows("k, v")[1] == (2, 21) and starts(p)[-1]["state"] == {"at": 2}


@pytest.mark.parametrize("closing", [[activate(9)], []])
def test_an_older_version_deletes_nothing(p, closing):
    p.contract(key(), col("v", "integer"))
    use_tap(p, breaker={"max_deleted": "100%"})
    send(p, record(1, version=9), record(2, version=9), *closing, state(1))
    assert "older" in send(p, record(1, version=4), activate(4), state(2)).stderr
    assert len(p.rows("k")) == 2
    assert send(p, record(1, version=10), activate(10)).counts["deleted"] == 1


@pytest.mark.parametrize("config", ["config.json", {"api_token": "marzipan"}])
def test_a_renewed_token_is_kept_and_stays_secret(p, config):
    p.contract(key(), col("v", "integer"))
    p.write("config.json", {"api_token": "marzipan"})
    use_tap(p, {"config": config})
    failed = send(p, ["renew", "nougat"], ["log", "got nougat"], ["exit", 1], exit=3)
    assert "nougat" not in failed.stdout + failed.stderr
    kept = list(p.folder.glob(".elek/renewed-*"))
    assert [path.stat().st_mode & 0o077 for path in kept] == ([] if config == "config.json" else [0])
    send(p, record(1))
    use_tap(p, {"config": {"api_token": "fudge"}})
    p.run()
    assert [start["config"]["api_token"] for start in starts(p)] == ["marzipan", "nougat", "fudge"]


def test_only_the_contract_s_fields_are_asked_for_and_a_new_one_is_announced(p):
    def offer(*names):
        fields = [
            {"breadcrumb": ["properties", name], "metadata": {"inclusion": "available"}} for name in names
        ]
        stream = schema(properties={name: {} for name in names}) | {
            "metadata": fields,
            "replication_key": "at",
        }
        p.write("script.json", {"streams": [stream], "steps": [schema(), record(1)]})
        return p.run().stderr

    p.contract(key(), col("v", "integer"), col("city"))
    use_tap(p)
    assert "offers" not in offer("k", "v", "w", "at")
    assert "now also offers x," in offer("k", "v", "w", "x", "at")
    fields = starts(p)[-1]["catalog"]["streams"][0]["metadata"]
    assert [each["breadcrumb"][1:] for each in fields if each["metadata"]["selected"]] == [
        ["k"],
        ["v"],
        ["at"],
        [],
    ]


def test_a_soft_delete_in_a_snapshot_keeps_the_row_s_values(p):
    p.contract(key(), col("v", "integer"), col("_sdc_deleted_at", "timestamp"))
    use_tap(p, replace="table")
    send(p, record(1, 10), record(2, 20))
    send(p, record(1, 10), record(2, None, _sdc_deleted_at="2026-07-01T10:00:00Z"))
    assert p.rows("v, _sdc_deleted_at") == [(10, None), (20, "2026-07-01 10:00:00")]


def test_another_tap_with_the_same_config_gets_no_renewed_token(p):
    p.contract(key(), col("v", "integer"))
    use_tap(p)
    send(p, ["renew", "nougat"])
    use_tap(p, {"command": [sys.executable, "-sS", COMMAND[-1]]})
    send(p)
    assert starts(p)[-1]["config"] == {"api_token": "marzipan"}


def test_a_soft_delete_does_not_read_stored_values_in_the_sender_s_spelling(p):
    columns = [
        col("at", "timestamp"),
        col("day", "date", options={"format": "yyyy-dd-MM"}),
        col("w", "decimal(9,3)"),
    ]
    p.contract(
        key(),
        *columns,
        col("is", "boolean"),
        col("o", "object"),
        col("city"),
        col("_sdc_deleted_at", "timestamp"),
    )
    source = {"timezone": "Europe/Istanbul", "decimal_mark": ",", "columns": {"city": "address.city"}}
    p.pipeline({"tap": {"command": COMMAND, "config": {}}}, source)
    values = {"at": "2026-07-01 15:00:00", "day": "2026-02-03", "w": "1,234", "is": True, "o": {"a": [1]}}
    send(p, record(1, **values, address={"city": "Van"}))
    before = p.rows('at, day, w, "is", o, city')
    for _ in range(2):
        send(p, record(1, _sdc_deleted_at="2026-07-02T10:00:00Z"))
        assert p.rows('at, day, w, "is", o, city') == before and p.rows("_sdc_deleted_at") != [(None,)]


def test_a_soft_delete_takes_nothing_from_a_bad_record_and_is_held_with_its_batch(p):
    p.contract(key(), col("v", "integer"), col("_sdc_deleted_at", "timestamp"))
    use_tap(p, **POSITIVE)
    send(p, record(1, 5), state(1))
    steps = [
        ["resume"],
        state(1),
        record(1, -1),
        record(1, None, _sdc_deleted_at="2026-07-01T10:00:00Z"),
        state(2),
    ]
    p.elek("release", send(p, *steps, exit=1).hold["batch"], "--why", "one bad record")
    assert p.run().counts == {}
    assert p.rows("v, _sdc_deleted_at") == [(5, "2026-07-01 10:00:00")]
