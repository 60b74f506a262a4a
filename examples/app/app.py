"""A small application that takes, ships and cancels orders in the PostgreSQL database at APP_URL."""

import argparse
import os
import random
import time

import psycopg

TABLE = """CREATE TABLE IF NOT EXISTS orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    region text NOT NULL,
    amount numeric(10, 2) NOT NULL,
    status text NOT NULL DEFAULT 'open')"""
OLDEST_OPEN = "id = (SELECT min(id) FROM orders WHERE status = 'open')"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=1000)
    parser.add_argument("--pause", type=float, default=0.1, help="seconds between two orders")
    options = parser.parse_args()
    with psycopg.connect(os.environ["APP_URL"], autocommit=True) as database:
        database.execute(TABLE)
        for number in range(1, options.orders + 1):
            # Every 50th has a bug: a refund that is booked as an order.
            amount = random.randint(5, 200) * (-1 if number % 50 == 0 else 1)
            region = random.choice(["north", "south", "east"])
            database.execute("INSERT INTO orders (region, amount) VALUES (%s, %s)", [region, amount])
            if number % 2 == 0:
                database.execute(f"UPDATE orders SET status = 'shipped' WHERE {OLDEST_OPEN}")
            if number % 20 == 0:
                database.execute(f"DELETE FROM orders WHERE {OLDEST_OPEN}")
            time.sleep(options.pause)


if __name__ == "__main__":
    main()
