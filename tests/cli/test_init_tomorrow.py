"""Draws tables of many kinds, drafts from their first days, and loads the rest. Every value must arrive."""

import csv
import datetime
import io
import json
import random
from decimal import Decimal

import pytest
from project import thorough

pytestmark = pytest.mark.stores("sqlite")

FIRST_DAY = datetime.date(2025, 12, 29)
NAMES = [
    "t_%Y-%m-%d",
    "t_%Y%m%d_120000",
    "t_%d.%m.%Y",
    "t %m-%d-%y",
    "t_%d%b%Y",
    "%Y/%m/%d/t",
    "dt=%Y-%m-%d/t",
]


def money(draw, later):
    return Decimal(draw.randrange(500, 9000)) / 100


# Each takes whether the row comes after the sample, and so may be unlike it.
COLUMNS = {
    "status": lambda draw, later: draw.choice(["new", "paid", *["lost", "Paid"] * later]),
    "country": lambda draw, later: draw.choice(["DE", "FR", *["NA"] * later]),
    "zip": lambda draw, later: f"{draw.randrange(100 if later else 10_000, 99_999):05}",
    "version": lambda draw, later: f"4.{draw.randrange(1, 30 if later else 9)}",
    "amount": money,
    "price": lambda draw, later: money(draw, later) if later else Decimal(draw.randrange(5, 90)),
    "latitude": lambda draw, later: round(draw.uniform(40, 60), 15 if later else 4),
    "weight": lambda draw, later: round(draw.uniform(5, 90), 1 if later else None),
    "stock": lambda draw, later: (
        None if later and draw.random() < 0.2 else draw.randrange(10 ** (2 + 9 * later))
    ),
    "active": lambda draw, later: draw.random() < 0.5,
    "due": lambda draw, later: datetime.date(2026, draw.randint(1, 12), draw.randint(1 if later else 13, 28)),
    "note": lambda draw, later: draw.choice(['a "b", c', "two\nlines", "ü; ö"]) if later else None,
}


def entities(draw, day):
    return "id", range(100 * day, 100 * day + draw.randrange(12, 40))


def payments(draw, day):
    """Distinct at first, as a sample may be."""
    return "customer_id", draw.sample(range(60), 25) if day < 3 else draw.choices(range(60), k=25)


def readings(draw, day):
    return "meter_id", range(20)


def row_numbers(draw, day):
    return "row_number", range(1, draw.randrange(12, 40))


class Sender:
    def __init__(self, draw):
        self.ending = draw.choice(["csv", "csv", "tsv", "jsonl"])
        self.is_german = self.ending == "csv" and draw.random() < 0.4
        self.dates = "%d.%m.%Y" if self.is_german else draw.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"])
        self.null = draw.choice(["", "NA", "NULL"])

    def cell(self, name, value):
        if isinstance(value, datetime.date):
            return value.strftime(self.dates)
        if self.ending == "jsonl":
            return float(value) if isinstance(value, Decimal) else value
        if value is None:
            return self.null if name == "stock" else ""
        return str(value).replace(".", ",") if self.is_german and not isinstance(value, str) else value

    def file(self, rows):
        cells = [{name: self.cell(name, value) for name, value in row.items()} for row in rows]
        if self.ending == "jsonl":
            return "".join(json.dumps(row) + "\n" for row in cells)
        text = io.StringIO()
        delimiter = "\t" if self.ending == "tsv" else ";" if self.is_german else ","
        csv.writer(text, delimiter=delimiter).writerows([cells[0], *(row.values() for row in cells)])
        return text.getvalue()


def as_stored(value):
    if isinstance(value, datetime.date):
        return str(value)
    return float(value) if isinstance(value, Decimal) else value


@pytest.mark.parametrize("seed", [*range(40), *thorough(*range(40, 600))])
def test_the_rest_loads_under_a_draft_from_a_part(p, seed):
    draw = random.Random(seed)
    kind = draw.choice([entities, payments, readings, row_numbers])
    columns = ["amount", *draw.sample(sorted(COLUMNS.keys() - {"amount"}), draw.randint(1, 6))]
    sender, naming, samples = Sender(draw), draw.choice(NAMES), draw.randint(1, 3)
    sent, names = [], []
    for day in range(5):
        first, ids = kind(draw, day)
        rows = [{first: n} | {name: COLUMNS[name](draw, day >= samples) for name in columns} for n in ids]
        sent += rows
        names.append(f"t/{(FIRST_DAY + datetime.timedelta(day)).strftime(naming)}.{sender.ending}")
        p.write(names[-1], sender.file(rows))
        if len(names) == samples:
            p.elek("init", *names, "--store", p.store)
            assert p.run().table["loaded"] == len(sent)
    p.run()
    stored = p.sql(f"SELECT {', '.join(sent[0])} FROM t")
    assert len(stored) == len(sent)
    assert set(stored) == {tuple(map(as_stored, row.values())) for row in sent}
