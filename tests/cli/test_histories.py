"""Random histories of files, re-sends and reruns, against the plain model."""

import random

import pytest
from plain_model import BAD, Model
from project import col, key, lines

pytestmark = pytest.mark.release_only


def random_row(chance):
    return (
        chance.randrange(12),
        chance.choice("aab"),
        chance.choice([1, 1, 1, 1, 2, 2, BAD]),
        chance.randrange(3),
    )


def mutated(chance, rows):
    rows = [row for row in rows if chance.random() < 0.8]
    return rows + [random_row(chance) for _ in range(chance.randrange(3))]


def set_up(p, chance):
    keyed = chance.random() < 0.75
    on_change = chance.choice(["conflict", "update"]) if keyed else "conflict"
    model = Model(
        keyed,
        on_change,
        chance.choice(["none", "file", "table"]),
        on_change == "update" and chance.random() < 0.5,
        min_rows=5,
    )
    key_type = chance.choice(["integer", "string", "decimal(20,2)"])
    p.contract((key if keyed else col)("k", key_type), col("v"), col("n", "integer"), col("note", "integer"))
    p.pipeline(
        "in/{date}.csv",
        on_change=on_change,
        replace=model.replace,
        ignore=["note"],
        on_error="breaker",
        breaker={"max_rejected": "50%", "max_deleted": "50%", "min_rows": model.min_rows},
        **({"version": "n"} if model.versioned else {}),
    )
    return model


@pytest.mark.parametrize("seed", range(60))
def test_a_history(p, seed):
    chance = random.Random(seed)
    model, files = set_up(p, chance), {}
    for _ in range(10):
        for _ in range(chance.randrange(3)):
            name = chance.choice([*model.held] * 6 + [f"2026-07-0{day}.csv" for day in range(1, 7)])
            earlier = files.get(name) or chance.choice([*files.values(), []])
            files[name] = chance.choice(
                [earlier, mutated(chance, earlier), [random_row(chance) for _ in range(chance.randrange(12))]]
            )
            p.write(f"in/{name}", lines("k,v,n,note", *(",".join(map(str, row)) for row in files[name])))
        counts, stopped = model.run(files)
        flags = ["--chunk-size", str(chance.choice([1, 30, 9999])), "--threads", str(chance.randint(1, 3))]
        if chance.random() < 0.2:
            assert p.run("--dry-run", exit=int(stopped)).counts == counts
        assert p.run(*flags, exit=int(stopped)).counts == counts
        assert sorted((int(k), *rest) for k, *rest in p.rows("k, v, n, note")) == sorted(
            stored.row for stored in model.table.values()
        )
    assert p.status(exit=int(bool(model.held))).counts == model.status()
    assert p.column("SELECT count(*) FROM elek_quarantine") == [
        model.totals["quarantined"] + model.totals["conflict"]
    ]
