"""Writes incoming/: three weeks of an invented shop, with the faults that real senders make."""

import random
from collections import defaultdict
from datetime import date, datetime, timedelta
from pathlib import Path

FIRST_DAY, DAYS = datetime(2026, 6, 1), 21
chance = random.Random(7)
events: dict[date, list[list[object]]] = defaultdict(list)
orders: dict[date, list[list[object]]] = defaultdict(list)


def send_event(number: int, user: int, kind: str, moment: datetime) -> None:
    sent = moment + timedelta(days=2 if chance.random() < 0.02 else 0, seconds=2)
    row: list[object] = [number, user, kind, moment, sent]
    faults: list[tuple[int, object]] = [
        (2, f" {kind.upper()}"),
        (3, f"{moment:%d.%m.%Y %H:%M:%S}"),
        (1, ""),
        (2, "wishlist"),
        (3, f"{moment:%m/%d/%Y %H:%M:%S}"),
    ]
    if chance.random() < 0.05:
        column, value = chance.choice(faults)
        row[column] = value
    events[sent.date()].append(row)
    if chance.random() < 0.03:  # a retry, now and then under another user
        sent += timedelta(hours=9)
        events[sent.date()].append([number, row[1] if chance.random() < 0.8 else user + 1, *row[2:4], sent])


def send_order(number: int, moment: datetime) -> None:
    amount = f"{chance.uniform(8, 240):.2f}"
    for status in ("placed", "paid", "shipped"):
        sent = moment + timedelta(days=2 if chance.random() < 0.08 else 0)
        orders[sent.date()].append(
            [f"S-{number:04}", status, f"-{amount}" if chance.random() < 0.02 else amount, moment]
        )
        moment += timedelta(hours=chance.randint(1, 20))


def write(table: str, header: str, days: dict[date, list[list[object]]]) -> None:
    folder = Path(__file__).parent / "incoming" / table
    folder.mkdir(parents=True, exist_ok=True)
    for offset in range(DAYS):
        day = (FIRST_DAY + timedelta(offset)).date()
        records = [header, *(",".join(map(str, row)) for row in days[day])]
        (folder / f"{day}.csv").write_text("\n".join(records) + "\n")


def main() -> None:
    number = 0
    for user in range(1000, 1000 + 20 * DAYS):
        moment = FIRST_DAY + timedelta(
            days=(user - 1000) // 20, seconds=chance.randrange(6 * 3600, 22 * 3600)
        )
        steps = ["visit", "view", "cart", "purchase"][: chance.choice([1, 2, 2, 3, 4, 4])]
        if len(steps) > 1 and chance.random() < 0.02:  # a phone whose clock is wrong
            steps[:2] = steps[1::-1]
        for kind in steps:
            number += 1
            moment += timedelta(seconds=chance.randrange(20, 600))
            send_event(number, user, kind, moment)
        if "purchase" in steps:
            send_order(user, moment)
    write("events", "event_id,user_id,event_type,event_time,sent_at", events)
    write("orders", "order_id,status,amount,updated_at", orders)


if __name__ == "__main__":
    main()
