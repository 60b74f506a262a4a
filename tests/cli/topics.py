"""A topic on the real broker, as a test sees it."""

import datetime
import json
import secrets

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec
from servers import eventually


def millis(moment):
    return int(datetime.datetime.fromisoformat(moment + "Z").timestamp() * 1000)


def finish(futures):
    return [future.result(30) for future in futures.values()]


class Topic:
    def __init__(self, brokers, name=None):
        self.name = name or "t-" + secrets.token_hex(4)
        self.client = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin, self.producer = AdminClient(self.client), None

    def settings(self, **more):
        return {"brokers": self.client["bootstrap.servers"], "topic": self.name, **more}

    def create(self, partitions=1, **config):
        config = {name.replace("_", "."): value for name, value in config.items()}
        eventually(lambda: finish(self.admin.create_topics([NewTopic(self.name, partitions, config=config)])))
        self.wait_for(partitions)
        return self

    def grow(self, partitions):
        finish(self.admin.create_partitions([NewPartitions(self.name, partitions)]))
        self.wait_for(partitions)

    def wait_for(self, partitions):
        self.admin = AdminClient(self.client)
        ends = {TopicPartition(self.name, number): OffsetSpec.latest() for number in range(partitions)}
        eventually(
            lambda: len(self.admin.list_topics(self.name, 5).topics[self.name].partitions) == partitions
        )
        eventually(lambda: all(end.offset >= 0 for end in finish(self.admin.list_offsets(ends))))
        self.producer = Producer(self.client | {"enable.idempotence": True, "linger.ms": 2})

    def delete(self):
        if self.producer is not None:
            finish(self.admin.delete_topics([self.name]))
            self.producer = None

    close = delete

    def put(self, producer, value, partition=0, at=None, **more):
        body = json.dumps(value) if isinstance(value, dict) else value
        producer.produce(self.name, body, partition=partition, timestamp=millis(at) if at else 0, **more)

    def send(self, *values, **options):
        """Each value is a row, or bytes, or None for a tombstone."""
        failures = []
        for value in values:
            self.put(
                self.producer, value, on_delivery=lambda error, _: error and failures.append(error), **options
            )
        assert self.producer.flush(60) == 0 and not failures

    def send_keyed(self, *rows, **options):
        for row in rows:
            self.send(row, key=str(row["k"]), **options)

    def transactions(self):
        producer = Producer(self.client | {"transactional.id": secrets.token_hex(4)})
        producer.init_transactions(60)
        return producer

    def expire(self, before, partition=0):
        finish(self.admin.delete_records([TopicPartition(self.name, partition, before)]))

    def committed(self, group, partitions=1):
        consumer = Consumer(self.client | {"group.id": group})
        try:
            asked = [TopicPartition(self.name, number) for number in range(partitions)]
            return [found.offset for found in consumer.committed(asked, 30)]
        finally:
            consumer.close()
