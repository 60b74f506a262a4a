"""The outbox, its events and the heartbeat."""

import time

import pytest
from project import col, key
from servers import eventually

pytestmark = pytest.mark.any_store
every_store = pytest.mark.stores("sqlite", "postgres", "duckdb")


@pytest.fixture
def hook(p, validator):
    p.contract(key(), col("v", required=True))
    p.pipeline("in/{date}.csv", top={"notify": validator.url})
    validator.events = lambda: [body["event"] for _, body in validator.requests]
    return validator


@every_store
def test_each_stop_and_each_recovery_is_told_once(p, hook):
    p.day(1, "k", "1", exit=1)
    p.run(exit=1)
    p.day(1, "k,v", "1,a")
    p.run()
    p.day(2, "k,<!channel>", "2,a", exit=1)
    assert hook.events() == ["opened", "recovered", "recurred"]
    last = hook.requests[-1][1]
    assert last.keys() == {"event", "id", "table", "cause", "title", "text", "alert_id"}
    assert "in/2026-07-02.csv" in last["text"] and f"elek incident show {last['id']}" in last["text"]
    assert "&lt;!channel&gt;" in last["text"] and "<" not in last["text"]


def test_what_joins_an_incident_is_told_at_most_once_an_hour(p, hook):
    for day in 1, 2, 3:
        p.day(day, "k", day, exit=1)
        p.write(f"in/2026-07-0{day}.csv", f"k,v\n{day},a\n")
    assert hook.events() == ["opened", "recurred"]


def test_a_check_recovers(p, hook):
    p.pipeline(
        "in/{date}.csv",
        top={"notify": hook.url},
        on_change="update",
        checks=[{"name": "c", "assert": "v = 'a'"}],
    )
    p.day(1, "k,v", "1,b", exit=1)
    p.elek("replay", exit=1)
    assert hook.events() == ["opened"]
    p.day(2, "k,v", "1,a")
    assert hook.events() == ["opened", "recovered"]


@every_store
def test_alerts_outlive_an_outage_in_their_order(p, hook):
    hook.status = 404
    assert "will try again" in p.day(1, "k", "1", exit=1).stderr
    p.day(1, "k,v", "1,a")
    assert "2 alerts wait" in p.status().stderr
    first, hook.status = hook.requests[0][1], 200
    hook.requests.clear()
    p.run()
    p.run()
    assert hook.events() == ["opened", "recovered"] and hook.requests[0][1] == first


@every_store
def test_an_alert_outlives_a_kill_and_holds_no_lock(p, hook):
    hook.delay = 3
    p.write("in/2026-07-01.csv", "k\n1\n")
    with p.start("run") as sending:
        eventually(lambda: bool(hook.requests))
        p.run(exit=1)
        assert sending.poll() is None and len(hook.requests) == 1
        sending.kill()
    hook.delay = 0
    p.run(exit=1)
    assert hook.events() == ["opened"] * 2 and len({body["alert_id"] for _, body in hook.requests}) == 1


@every_store
def test_a_failure_is_told_once_until_a_run_succeeds(p, hook):
    p.day(1, "k,v", "1,a")
    for _ in range(2):
        p.write("t.odcs.yaml", "no: contract")
        p.run(exit=2)
        p.run(exit=2)
        p.contract(key(), col("v", required=True))
        p.run()
    assert hook.events() == ["failed"] * 2 and "t.odcs.yaml" in hook.requests[0][1]["text"]


def test_a_failure_without_a_store_is_told_directly(p, hook):
    p.run("--store", "postgresql://u:hunter2@127.0.0.1:1/db", exit=3)
    ((_, body),) = hook.requests
    assert body["cause"] == "unavailable" and "hunter2" not in str(body)


def test_a_trial_wakes_nobody(p, hook):
    p.write("in/2026-07-01.csv", "k\n1\n")
    for flag in "--dry-run", "--no-notify":
        p.run(flag, exit=1)
        p.run(flag, "--from", "never", exit=2)
    p.pipeline("in/{date}.csv", top={"notify": {"url": "${NOT_SET:-}", "heartbeat": ""}})
    p.run(exit=1)
    assert hook.requests == []


def test_the_heartbeat_follows_good_runs(p, hook):
    p.pipeline("in/{date}.csv", top={"notify": {"heartbeat": hook.url + "ping"}})
    hook.answer = str
    p.day(1, "k,v", "1,a")
    p.day(2, "k", "1", exit=1)
    assert [path for _, path in hook.requests] == ["/ping"]


def test_following_loads_beside_a_slow_receiver(p, hook):
    top = {
        "notify": {"url": hook.url, "heartbeat": hook.url, "timeout": "60s"},
        "follow": {"publish_every": "50ms", "poll_every": "20ms"},
    }
    p.pipeline("in/{date}.csv", top=top, source={"settle": "0s"})
    released = []
    hook.answer = lambda body: body == "/" or eventually(lambda: bool(released), 60)
    p.write("in/2026-07-01.csv", "k\n1\n")
    with p.following() as follower:
        follower.until(lambda: hook.requests)
        p.write("a.csv", "k,v\n1,a\n").rename(p.folder / "in/2026-07-01.csv")
        follower.until(lambda: any(body == "/" for _, body in hook.requests))
        released.append(time.time())
    assert [body["event"] for _, body in hook.requests if body != "/"] == ["opened", "recovered"]
    assert p.rows("k") == [(1,)]


def test_what_a_muted_run_met_is_told_by_the_next(p, hook):
    p.load("k\n1\n", "2026-07-01.csv", "--no-notify", exit=1)
    assert hook.events() == []
    p.run(exit=1)
    p.run(exit=1)
    assert hook.events() == ["opened"]


def test_a_fault_in_notify_itself_is_told(p, hook):
    p.pipeline(top={"notify": {"url": hook.url, "heartbeat": "${NOT_SET}"}})
    p.run(exit=2)
    assert hook.events() == ["failed"]
