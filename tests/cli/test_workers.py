"""Several workers on one PostgreSQL, and a broker of their own, while everything around them fails."""

import json
import os
import random
import signal
import time
from contextlib import ExitStack

import postgres
import pytest
from broker import Broker
from project import Follower, Project, col, key
from servers import eventually
from stores import Postgres
from topics import Topic

pytestmark = [pytest.mark.release_only, pytest.mark.xdist_group("own broker")]
MESSAGES, PARTITIONS = 200_000, 6
MODELS = {
    "m": {
        "from": "t",
        "steps": [{"group": ["region", "window"]}, {"summarize": {"total": "sum(n)", "orders": "count()"}}],
    }
}


@pytest.fixture(scope="module")
def own_broker():
    with Broker() as server:
        yield server


def traffic(chance):
    """Rows with their partitions: new, repeated, changed and bad. A key stays in its partition."""
    rows = []
    for number in range(MESSAGES):
        row = {"k": number, "day": f"2026-07-{1 + number // 10_000:02}", "region": chance.choice("nesw")}
        row["n"] = chance.randrange(1, 500)
        if rows and (draw := chance.random()) < 0.15:
            earlier = chance.choice(rows)
            row = earlier if draw < 0.08 else earlier | {"n": row["n"] if draw < 0.13 else "bad"}
        rows.append(row)
    return rows


def send(topic, producer, rows, chance):
    """In a transaction, after one that is aborted."""
    for these, end in (
        (chance.sample(rows, 50), producer.abort_transaction),
        (rows, producer.commit_transaction),
    ):
        producer.begin_transaction()
        for row in these:
            topic.put(
                producer,
                row if these is rows else row | {"n": 10**6},
                row["k"] % PARTITIONS,
                "2026-06-30T00:00",
            )
        producer.flush(60)
        end(60)


def test_three_workers_in_chaos_equal_one_clean_file_load(tmp_path, own_broker):
    chance = random.Random(7)
    rows = traffic(chance)
    with postgres.for_tests() as database, ExitStack() as cleanup:
        stream, clean = (Project(tmp_path / name, Postgres(database.url)) for name in ("stream", "clean"))
        topic = Topic(own_broker.address).create(PARTITIONS)
        options = {"session.timeout.ms": 2000, "heartbeat.interval.ms": 300}
        top = {"lock_timeout": "2s", "follow": {"commit_rows": 1500, "publish_every": "500ms"}}
        for project, source in (
            (stream, topic.settings(options=options, timeout="3s")),
            (clean, "{date}.jsonl"),
        ):
            project.contract(key(), col("day", "date"), col("region"), col("n", "integer"))
            project.pipeline(source, on_change="update", window={"column": "day"}, models=MODELS, top=top)

        def hire():
            worker = Follower(stream, [])
            cleanup.callback(worker.process.communicate)
            cleanup.callback(worker.process.kill)
            return worker

        def received():
            return stream.column("SELECT coalesce(sum(received), 0) FROM elek_batches")[0]

        def freeze_in_a_transaction():
            """The others must take over its partitions, and the lock that it holds."""
            silent_holders = (
                "SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' "
                "AND granted AND wait_event_type = 'Client' AND state_change < now() - interval '20 ms'"
            )
            for _ in range(300):
                worker = chance.choice(workers)
                worker.process.send_signal(signal.SIGSTOP)
                if stream.sql(silent_holders):
                    break
                worker.process.send_signal(signal.SIGCONT)
            worker.process.send_signal(signal.SIGSTOP)
            eventually(lambda: received() == sent)
            worker.process.send_signal(signal.SIGCONT)

        def kill():
            time.sleep(chance.random() / 3)
            workers.pop(chance.randrange(3)).process.kill()
            workers.append(hire())

        def restart(server):
            time.sleep(chance.random() / 3)
            server.crash()
            server.start()

        workers = [hire() for _ in range(3)]
        faults = [kill, freeze_in_a_transaction, lambda: restart(database), kill, lambda: restart(own_broker)]
        faults += [kill, freeze_in_a_transaction, lambda: restart(database)]
        step = MESSAGES // len(faults)
        for sent, fault in zip(range(step, MESSAGES + 1, step), faults, strict=True):
            eventually(lambda sent=sent: received() >= sent - step * 1.5)
            send(topic, eventually(topic.transactions), rows[sent - step : sent], chance)
            fault()
        eventually(lambda: stream.status().table["lag"] == 0)
        assert [worker.stop().exit for worker in workers] == [0, 0, 0]

        clean.write("2026-06-30.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        clean.run()
        assert stream.status().counts == clean.status().counts
        assert set(clean.status().counts) == {"loaded", "updated", "duplicate", "quarantined"}
        assert len(stream.column("SELECT DISTINCT run_id FROM elek_batches")) >= 4
        for query in "SELECT k, day, region, n FROM t", "TABLE m", "SELECT raw FROM elek_quarantine":
            assert sorted(stream.sql(query)) == sorted(clean.sql(query))
        stream.audit()
        clean.audit()


@pytest.mark.stores("sqlite")
def test_sasl_and_tls_options_reach_the_broker_and_no_message(p, own_broker):
    topic = Topic(own_broker.address).create()
    topic.send({"k": 1})
    p.contract(key())
    options = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "elek",
        "sasl.password": "${KAFKA_PASSWORD}",
        "ssl.ca.location": str(own_broker.certificate),
    }
    p.pipeline(topic.settings(brokers=own_broker.secure_address, options=options))
    p.env["KAFKA_PASSWORD"] = "hunter2"
    refused = p.run(exit=2)
    assert "Kafka refuses" in refused.stderr and "hunter2" not in refused.stderr + refused.stdout
    p.env["KAFKA_PASSWORD"] = "sesame"
    assert p.run().counts == {"loaded": 1}
    assert b"sesame" not in p.db.contents()


@pytest.mark.stores("sqlite")
def test_a_log_that_lost_its_end_is_a_gap(p, own_broker):
    """The broker comes back with less than it had, under a new epoch, as after an unclean election."""
    topic = Topic(own_broker.address).create()
    p.contract(key())
    p.pipeline(topic.settings())
    log = own_broker.folder / f"data/{topic.name}-0/{0:020}.log"

    def restart(size):
        own_broker.crash()
        os.truncate(log, size)
        own_broker.start()
        topic.wait_for(1)

    topic.send(*({"k": k} for k in range(5)))
    size = log.stat().st_size
    p.run()
    restart(size)
    topic.send(*({"k": k} for k in range(5, 10)))
    assert p.run().counts == {"loaded": 5}
    restart(size)
    topic.send(*({"k": k} for k in range(100, 108)))
    hold = p.run(exit=1).hold
    assert hold["cause"] == "gap" and "from 5 on" in hold["message"]
    p.elek("release", hold["batch"], "--why", "the leader was lost")
    assert p.run().counts == {"loaded": 8}
