"""A topic into PostgreSQL: throughput beside two consumers in Python, latency, and a long run."""

import json
import re
import secrets
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
import stores
import workload
from broker import Broker
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from shapes import PAGES
from stores import Store

PARTITIONS = 4
RATE = 10_000


class Topic:
    def __init__(self, broker: Broker, store: Store, **pace: object) -> None:
        self.name = "clicks-" + secrets.token_hex(4)
        self.client: dict[str, Any] = {"bootstrap.servers": broker.address, "log_level": 0}
        admin = AdminClient(self.client)
        admin.create_topics([NewTopic(self.name, PARTITIONS)])[self.name].result()
        self.producer = Producer(
            self.client | {"enable.idempotence": True, "queue.buffering.max.messages": 0}
        )
        self.sent = 0
        source = {"kafka": {"brokers": broker.address, "topic": self.name}}
        table = {"contract": str(workload.CONTRACT), "source": source, "on_change": "update"}
        pipeline = {"store": store.location, "tables": {"clicks": table}, "follow": pace or None}
        Path("elek.yaml").write_text(json.dumps(pipeline))

    def send(self, messages: list[bytes]) -> None:
        for message in messages:
            self.producer.produce(self.name, message, partition=self.sent % PARTITIONS)
            self.sent += 1
        self.producer.poll(0)

    def batches(self) -> Iterator[list[Any]]:
        consumer = Consumer(self.client | {"group.id": "peer", "fetch.queue.backoff.ms": 5})
        consumer.assign([TopicPartition(self.name, number, 0) for number in range(PARTITIONS)])
        left = self.sent
        while left:
            messages = consumer.consume(min(left, 10_000), 10)
            left -= len(messages)
            yield messages
        consumer.close()


def clicks(rows: int) -> list[bytes]:
    workload.write(f"clicks-{rows}.jsonl", rows)
    return Path(f"clicks-{rows}.jsonl").read_bytes().splitlines()


@contextmanager
def servers(kind: str = "postgres") -> Iterator[tuple[Broker, Store]]:
    with Broker(["-Xmx1g"]) as broker, stores.opened(kind) as store:
        store.clear()
        yield broker, store


def with_elek() -> int:
    done = subprocess.run([workload.ELEK, "run", "--json"], check=True, capture_output=True)
    return int(json.loads(done.stdout)["tables"]["clicks"]["loaded"])


def with_python(topic: Topic, store: Store) -> int:
    """What people write: the same rules, and upserts that commit with the offsets."""
    upsert = (
        "INSERT INTO clicks VALUES (%s, %s, %s, %s, %s) ON CONFLICT (visitor, seen_at) "
        "DO UPDATE SET page = excluded.page, price = excluded.price, campaign = excluded.campaign"
    )
    with psycopg.connect(store.location) as database, database.cursor() as cursor:
        cursor.execute(
            "CREATE TABLE offsets (number int PRIMARY KEY, next bigint); CREATE TABLE rejects (raw bytea);"
            "CREATE TABLE clicks (visitor bigint, seen_at timestamptz, page text, price numeric(10, 2), "
            "campaign text, PRIMARY KEY (visitor, seen_at))"
        )
        for messages in topic.batches():
            rows, rejects = [], []
            for message in messages:
                row = json.loads(message.value())
                page = row["page"].strip().lower()
                if row["visitor"] is None or row["price"] < 0 or page not in PAGES:
                    rejects.append([message.value()])
                else:
                    rows.append([row["visitor"], row["seen_at"], page, row["price"], row["campaign"]])
            cursor.executemany(upsert, rows)
            cursor.executemany("INSERT INTO rejects VALUES (%s)", rejects)
            offsets = {message.partition(): message.offset() + 1 for message in messages}
            cursor.executemany(
                "INSERT INTO offsets VALUES (%s, %s) ON CONFLICT (number) DO UPDATE SET next = excluded.next",
                offsets.items(),
            )
            database.commit()
        return int(cursor.execute("SELECT count(*) FROM clicks").fetchall()[0][0])


def throughput(rows: int, runs: int) -> str:
    with servers() as (broker, store):
        topic = Topic(broker, store)
        topic.send(clicks(rows))
        topic.producer.flush()
        entrants: dict[str, Callable[[], int]] = {
            "elek": with_elek,
            "Python": lambda: with_python(topic, store),
            "only counting": lambda: sum(map(len, topic.batches())),
        }
        seconds: dict[str, list[float]] = {name: [] for name in entrants}
        for _ in range(runs):
            counts = []
            for name, entrant in entrants.items():
                store.clear()
                start = time.perf_counter()
                counts.append(entrant())
                seconds[name].append(time.perf_counter() - start)
            if counts != [counts[0], counts[0], rows]:
                raise SystemExit(f"the counts differ: {counts}")
    return ", ".join(f"{name} {rows / statistics.median(times):,.0f}/s" for name, times in seconds.items())


@contextmanager
def following() -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [workload.ELEK, "run", "--follow"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as follower:
        try:
            yield follower
        finally:
            follower.terminate()


def latency(rows: int, _runs: int) -> str:
    """From just before each message is produced until another session sees its offset committed."""
    messages = clicks(min(rows, 60 * RATE))
    sent_at: list[float] = []
    delays: list[float] = []
    with servers() as (broker, store), psycopg.connect(store.location, autocommit=True) as database:
        topic = Topic(broker, store)
        topic.send(clicks(100)[:PARTITIONS])
        topic.producer.flush()

        def produce() -> None:
            start = time.monotonic()
            for first in range(0, len(messages), RATE // 200):
                time.sleep(max(start + first / RATE - time.monotonic(), 0))
                some = messages[first : first + RATE // 200]
                sent_at.extend([start + first / RATE] * len(some))
                topic.send(some)

        with following():
            time.sleep(5)  # to join the group
            threading.Thread(target=produce).start()
            seen = [1] * PARTITIONS
            while len(delays) < len(messages):
                time.sleep(0.01)
                offsets = database.execute(
                    "SELECT partition_number, next_offset FROM elek_offsets"
                ).fetchall()
                now = time.monotonic()
                for number, offset in offsets:
                    delays += [
                        now - sent_at[(at - 1) * PARTITIONS + number] for at in range(seen[number], offset)
                    ]
                    seen[number] = offset
    cuts = statistics.quantiles(delays, n=100)
    return f"median {cuts[49]:.2f} s, 99th percentile {cuts[98]:.2f} s, worst {max(delays):.2f} s"


def long_run(rows: int, _runs: int) -> str:
    """Ten messages a batch, so that the ledger grows quickly."""
    results = []
    for kind in "sqlite", "postgres":
        with servers(kind) as (broker, store):
            topic = Topic(broker, store, commit_rows=10)
            messages = clicks(rows)
            with following() as follower:
                samples = []
                for first in range(0, rows, rows // 10):
                    start = time.perf_counter()
                    topic.send(messages[first : first + rows // 10])
                    topic.producer.flush()
                    while store.value("SELECT sum(next_offset) FROM elek_offsets") != str(topic.sent):
                        time.sleep(0.2)
                    memory = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{follower.pid}/status").read_text())
                    samples.append(
                        f"{(time.perf_counter() - start) * 1e5 / rows:.1f} ms in {int(memory[0]) // 1024} MB"
                    )
            batches = store.value("SELECT count(*) FROM elek_batches")
            results.append(f"{kind}, {batches} batches: {samples[1]}, {samples[-1]}")
    return "ten messages in the second tenth and in the last; " + "; ".join(results)
