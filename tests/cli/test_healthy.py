"""A year of healthy, varied deliveries stops nothing and loses nothing, on default settings."""

import datetime
import json
import random
from itertools import count

import pytest
from project import col, key, lines, thorough

pytestmark = pytest.mark.stores("sqlite")
DAYS = [datetime.date(2025, 1, 1) + datetime.timedelta(number) for number in range(365)]
SEEDS = pytest.mark.parametrize("seed", [0, *thorough(*range(1, 30))])
ITEMS = [
    f"{kind} {size}".strip()
    for kind in ("tea", "coffee", "bun", "soup", "cake", "juice", "bagel", "salad")
    for size in ("", "large", "to go")
]


class Shop:
    """It is quiet at weekends, grows threefold in the year, and its prices rise."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.size, self.spread = chance.choice([3, 12, 60]), chance.choice([0.3, 1, 2, 3])
        self.keys = count(1)

    def rows_on(self, day):
        usual = self.size * (1 + DAYS.index(day) / 180) * (0.2 if day.weekday() > 4 else 1)
        return round(usual * self.chance.lognormvariate(0, 0.4))

    def order(self, day):
        chance = self.chance
        has_a_campaign = day.month in (1, 6, 11)
        amount = chance.lognormvariate(3 + DAYS.index(day) / 500, self.spread)
        return {
            "k": next(self.keys),
            "day": str(day),
            "amount": round(amount * chance.choice([1] * 30 + [-1, 0]), 2),
            "weight": round(10 ** chance.uniform(-2, 2), 4),
            "discount": round(chance.uniform(1, 20), 2) if has_a_campaign and chance.random() < 0.2 else None,
            "note": "call back" if chance.random() < 0.01 else None,
            "shipped": str(day) if day.weekday() < 5 and chance.random() < 0.7 else None,
        }

    def orders(self, day):
        return [self.order(day) for _ in range(self.rows_on(day))]


COLUMNS = [
    col("day", "date"),
    col("amount", "decimal(12,2)"),
    col("weight", "number"),
    col("discount", "decimal(9,2)"),
    col("note"),
    col("shipped", "date"),
]
HEADER = "k," + ",".join(column["name"] for column in COLUMNS)


def as_csv(rows, header=HEADER):
    return lines(header, *(",".join("" if v is None else str(v) for v in row.values()) for row in rows))


def as_json_lines(rows):
    return lines(*(json.dumps({name: v for name, v in row.items() if v is not None}) for row in rows))


def daily_csv(p, shop):
    p.contract(key(), *COLUMNS)
    p.pipeline("in/{date}.csv", on_error="breaker")
    return {f"{day}.csv": as_csv(shop.orders(day)) for day in DAYS}


def named_scales(p, shop):
    files = daily_csv(p, shop)
    p.pipeline("in/{date}.csv", on_error="breaker", breaker={"scale": ["amount", "weight"]})
    return files


def sparse_json(p, shop):
    p.contract(key(), *COLUMNS)
    p.pipeline("in/{date}.jsonl", on_error="breaker", on_change="update")
    return {f"{day}.jsonl": as_json_lines(rows) for day in DAYS if (rows := shop.orders(day))}


def numbered_updates(p, shop):
    p.contract(key(), *COLUMNS)
    p.pipeline("in/*.csv", on_error="breaker", on_change="update")
    files, sent = {}, []
    for number, day in enumerate(DAYS):
        changed = [row | {"note": str(day)} for row in shop.chance.sample(sent, min(len(sent), 2))]
        sent += (new := shop.orders(day))
        files[f"export_{number}.csv"] = as_csv(new + changed)
    return files


def snapshots(p, shop):
    p.contract(key(), *COLUMNS)
    p.pipeline("in/{date}.csv", on_error="breaker", replace="table")
    rows, files = [shop.order(DAYS[0]) for _ in range(5 * shop.size)], {}
    order = shop.chance.choice([lambda row: row["k"], lambda row: -row["k"], lambda row: row["weight"]])
    for day in DAYS:
        for _ in range(min(shop.chance.randint(0, 1 + len(rows) // 30), len(rows) - 10)):
            rows.pop(shop.chance.randrange(len(rows)))
        rows += shop.orders(day)[: shop.chance.choice([0, 2, shop.size // 4])]
        files[f"{day}.csv"] = as_csv(sorted(rows, key=order))
    return files


def till_without_a_key(p, shop):
    """Few kinds of row, which recur within files and between them."""
    p.contract(col("item"), col("pieces", "integer"), col("price", "decimal(9,2)"))
    p.pipeline("in/{date}.csv", on_error="breaker")
    prices = {item: shop.chance.randint(4, 24) / 2 for item in ITEMS}
    files = {}
    for day in DAYS:
        items = shop.chance.choices(ITEMS, k=shop.rows_on(day))
        rows = [f"{item},{shop.chance.choice([1, 1, 1, 2, 3, 6])},{prices[item]:.2f}" for item in items]
        # The same bytes twice are held whatever a profile says.
        if (text := lines("item,pieces,price", *rows)) not in files.values():
            files[f"{day}.csv"] = text
    return files


def small_reports(p, shop):
    """A label and a number, with nothing else to tell a row from a total."""
    p.contract(key("day", "date"), key("region", "string"), col("revenue", "decimal(12,2)"))
    p.pipeline("in/{date}.csv", on_error="breaker")
    regions = ["north", "south", "east", "west", "centre", "coast"][: shop.chance.randint(3, 6)]
    return {
        f"{day}.csv": lines(
            "day,region,revenue", *(f"{day},{r},{shop.order(day)['amount']}" for r in regions)
        )
        for day in DAYS
    }


SENDERS = [
    daily_csv,
    named_scales,
    sparse_json,
    numbered_updates,
    snapshots,
    till_without_a_key,
    small_reports,
]


@SEEDS
@pytest.mark.parametrize("sender", SENDERS)
def test_a_year_of_files(p, sender, seed):
    files = sender(p, Shop(seed))
    for name, text in files.items():
        p.write(f"in/{name}", text)
    done = p.run()
    # In this one, three amounts add up to the fourth, to the cent.
    by_chance = {(None, "totals"): 1} if (sender, seed) == (small_reports, 9) else {}
    assert done.batches == {"committed": len(files)} and done.reasons == by_chance


@SEEDS
@pytest.mark.parametrize("cursor", ["k", "changed"])
def test_a_quarter_behind_a_cursor(p, app, cursor, seed):
    shop = Shop(seed)
    app.sql("CREATE TABLE items (k INTEGER PRIMARY KEY, amount REAL, note TEXT, changed TIMESTAMP)")
    p.contract(key(), col("amount", "number"), col("note"), col("changed", "timestamp"))
    p.pipeline(app.settings(cursor=cursor), on_error="breaker")
    for day in DAYS[:90]:
        for row in shop.orders(day)[:8]:
            app.sql(
                "INSERT INTO items VALUES (?, ?, ?, ?)",
                (row["k"], row["amount"], row["note"], f"{day} 09:00:00"),
            )
        if shop.chance.random() < 0.3:
            app.sql("DELETE FROM items WHERE k = (SELECT max(k) FROM items)")
        p.run()
    assert set(app.sql("SELECT k FROM items")) <= set(p.sql("SELECT k FROM t"))


@pytest.mark.parametrize("at_weekends", [30, 0])
def test_weekends_are_waived_once(p, at_weekends):
    p.contract(key(), col("day", "date"), col("n", "integer"))
    checks = [{"name": "rows", "volume": "30%"}, {"name": "sum", "drift": "n", "within": "30%"}]
    p.pipeline("in/{date}.csv", window={"column": "day"}, checks=checks)
    keys, monday = count(), DAYS[5]

    def send(days, rows_on):
        for day in (monday + datetime.timedelta(number) for number in days):
            p.write(
                f"in/{day}.csv", lines("k,day,n", *(f"{next(keys)},{day},1" for _ in range(rows_on(day))))
            )

    def usual(day):
        return round((at_weekends if day.weekday() > 4 else 100) * 1.003 ** DAYS.index(day))

    send(range(8), usual)
    assert len(p.run(exit=1).findings) == 4
    for name in "rows", "sum":
        p.elek("waive", name, "--why", "a weekend")
    send(range(8, 350), usual)
    assert len(p.run().findings) == 4
    send([350], lambda _: at_weekends)
    send([351], usual)
    assert len(p.run(exit=1).findings) == 6
