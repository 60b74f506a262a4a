"""The same rows, in any splits, order and delays, give the tables, models and findings of one load."""

import random
from datetime import datetime, timedelta

import pytest
from project import col, key, lines, thorough

pytestmark = [pytest.mark.release_only, pytest.mark.any_store]

SUMS = [{"group": ["shop", "window"]}, {"summarize": {"total": "sum(amount)", "n": "count()"}}]
CHECKS = [
    {"name": "a", "complete": ["shop"], "history": 2, "severity": "warning"},
    {"name": "b", "drift": "amount", "by": ["shop"], "within": "60%", "severity": "warning"},
    {"name": "c", "assert": "amount < 90", "severity": "warning"},
]
MODELS = {
    "sums": {"from": "t", "steps": SUMS, "checks": [{"name": "d", "volume": "10%", "severity": "warning"}]},
    "bends": {
        "from": "t",
        "steps": [*SUMS, {"diff": "total", "by": ["shop"], "as": "up"}, {"diff": "up", "by": ["shop"]}],
    },
    "large": {"from": "t", "steps": [{"filter": "amount > 50"}, {"select": ["k"]}]},
    "shares": {
        "from": "t",
        "steps": [
            {"join": "sums", "by": ["shop", "window"], "how": "left"},
            {"derive": {"share": "amount / total"}},
        ],
    },
    "best": {"from": "t", "steps": [{"group": ["window"]}, {"sort": ["-amount"]}, {"take": 2}]},
    "shops": {"from": "sums", "steps": [{"group": ["shop"]}, {"summarize": {"most": "max(total)"}}]},
    "behind": {"from": "sums", "steps": [{"join": "shops", "by": ["shop"]}, {"filter": "total < most"}]},
}
# Each span holds a change of the clocks.
SPANS = {
    "hour": timedelta(hours=9),
    "day": timedelta(days=9),
    "week": timedelta(days=60),
    "month": timedelta(days=250),
}


def deliver(p, day, rows):
    p.write(
        f"in/2026-01-{day:02}.csv",
        lines("k,at,shop,amount,version", *(",".join(map(str, row)) for row in rows)),
    )


def outcome(p):
    checks = p.run().json["checks"]
    tables = {name: sorted(p.sql(f"SELECT * FROM {name}"), key=repr) for name in MODELS}
    return p.rows("k, at, shop, amount"), tables, checks


@pytest.mark.stores("sqlite", "sqlite", "sqlite", "postgres", "duckdb")
@pytest.mark.parametrize("every", [*list(SPANS)[:2], *thorough(*list(SPANS)[2:])])
def test_any_delivery(p, other, every, request):
    """Each entry of `stores` draws its own deliveries, and the quickest store gets more."""
    chance = random.Random(request.node.callspec.id)
    zone = chance.choice(["UTC", "Europe/Berlin", "Asia/Kolkata"])

    def random_row(version):
        at = datetime(2024, 10, 27, 1) + SPANS[every] * (chance.random() - 0.5)
        at = "" if chance.random() < 0.05 else f"{at:%Y-%m-%d %H:%M:%S}"
        return chance.randrange(80), at, chance.choice("aabbc"), chance.randrange(10000) / 100, version

    rows = [random_row(version) for version in range(120)]
    for project in (p, other):
        project.contract(
            key(),
            col("at", "timestamp"),
            col("shop"),
            col("amount", "decimal(8,2)"),
            col("version", "integer"),
        )
        project.pipeline(
            "in/{date}.csv",
            window={"column": "at", "every": every, "timezone": zone},
            on_change="update",
            version="version",
            replace="file",
            breaker={"max_deleted": "100%"},
            checks=CHECKS,
            models=MODELS,
        )
    deliver(other, 1, rows)
    deliver(other, 28, [])

    rows += chance.sample(rows, 15)
    rows.sort(key=lambda row: row[1] if chance.random() < 0.9 else random_row(0)[1])
    cuts = [0, *sorted(chance.sample(range(len(rows)), 10)), len(rows)]
    deliver(p, 28, [(900 + n, *random_row(0)[1:]) for n in range(4)])  # to be taken back
    for part, day in enumerate(chance.sample(range(1, 28), 11)):
        deliver(p, day, rows[cuts[part] : cuts[part + 1]])
        if chance.random() < 0.8:
            p.run()
    deliver(p, 28, [])
    assert outcome(p) == outcome(other)
