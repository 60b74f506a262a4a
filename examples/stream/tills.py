"""Three tills send payments. Of each till's 100 receipts, one is sent twice, one is bad and one is lost."""

import argparse
import datetime
import json
import os
import time

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--receipts", type=int, default=1000, help="for each till")
parser.add_argument("--first", type=int, default=1, help="the number of the first receipt")
parser.add_argument("--pause", type=float, default=0.02, help="seconds between receipts")
parser.add_argument("--cents-from", type=int, help="the receipt from which amounts are sent in cents")
options = parser.parse_args()

client = {"bootstrap.servers": os.environ.get("BROKERS", "localhost:9092"), "log_level": 0}
admin = AdminClient(client)
if "payments" not in admin.list_topics(timeout=30).topics:
    admin.create_topics([NewTopic("payments", 3)])["payments"].result()
producer = Producer(client | {"enable.idempotence": True})

for receipt in range(options.first, options.first + options.receipts):
    for partition, till in enumerate(["north", "south", "kiosk"]):
        cents = 300 + (receipt * 731 + partition * 97) % 2500
        amount = cents if receipt >= (options.cents_from or receipt + 1) else cents / 100
        payment = {
            "till": till,
            "receipt": receipt,
            "amount": -amount if receipt % 100 == 20 else amount,
            "paid_at": datetime.datetime.now(datetime.UTC).isoformat(),
        }
        for _ in range({10: 2, 30: 0}.get(receipt % 100, 1)):
            producer.produce("payments", json.dumps(payment), key=till, partition=partition)
    producer.poll(0)
    time.sleep(options.pause)
producer.flush()
