"""A random history of files, re-sends, holds, releases, replays and outages, held to the plain model."""

import random

from plain_model import BAD, Model
from project import col, key, lines


class History:
    def __init__(self, p, validator, seed):
        self.p, self.validator, self.files = p, validator, {}
        self.chance = chance = random.Random(seed)
        keyed = chance.random() < 0.75
        on_change = chance.choice(["conflict", "update"]) if keyed else "conflict"
        versioned = on_change == "update" and chance.random() < 0.5
        self.model = Model(keyed, on_change, chance.choice(["none", "file", "table"]), versioned, min_rows=3)
        self.key_type = chance.choice(["integer", "string", "decimal(20,2)"])
        self.validated = keyed and chance.random() < 0.5
        self.write_contract()
        p.pipeline(
            "in/{date}.csv",
            on_change=on_change,
            replace=self.model.replace,
            ignore=["note"],
            on_error="breaker",
            breaker={"max_rejected": "50%", "max_deleted": "50%", "min_rows": self.model.min_rows},
            **({"version": "n"} if versioned else {}),
            **({"validator": {"url": validator.url, "retries": 99}} if self.validated else {}),
        )

    def write_contract(self):
        n = col("n", "integer", options={"maximum": self.model.maximum})
        self.p.contract(
            (key if self.model.keyed else col)("k", self.key_type), col("v"), n, col("note", "integer")
        )

    def random_rows(self, most):
        pick, below = self.chance.choice, self.chance.randrange
        return [
            (below(12), pick("aab"), pick([1, 1, 1, 1, 1, 2, 2, 9, BAD]), below(3))
            for _ in range(below(most))
        ]

    def send(self):
        chance, files = self.chance, self.files
        name = chance.choice([*self.model.held] * 6 + [f"2026-07-0{day}.csv" for day in range(1, 7)])
        earlier = files.get(name) or chance.choice([*files.values(), []])
        mutated = [row for row in earlier if chance.random() < 0.8] + self.random_rows(3)
        files[name] = chance.choice([earlier, mutated, self.random_rows(12)])
        self.p.write(f"in/{name}", lines("k,v,n,note", *(",".join(map(str, row)) for row in files[name])))

    def expect(self, counts, *words, exit=(0, 1, 3)):
        flags = [
            "--chunk-size",
            str(self.chance.choice([1, 30, 9999])),
            "--threads",
            str(self.chance.randint(1, 3)),
        ]
        if self.chance.random() < 0.2:
            assert self.p.elek(*words, "--dry-run", exit=exit).counts == counts
        assert self.p.elek(*words, *flags, exit=exit).counts == counts
        self.verify_table()

    def verify_table(self):
        stored = sorted((int(k), *rest) for k, *rest in self.p.rows("k, v, n, note"))
        assert stored == sorted(entry.row for entry in self.model.state.table.values())

    def step(self):
        chance, model = self.chance, self.model
        model.outage = self.validated and chance.random() < 0.25
        self.validator.status = 404 if model.outage else 200
        for _ in range(chance.randrange(3 if self.files else 8)):
            self.send()
        self.expect(model.run(self.files), "run", exit=model.exit())

        if model.held and chance.random() < 0.4:
            name = min(model.held)
            if chance.random() < 0.7:
                self.expect(model.release(name), "release", name, "--why", "drawn")
            else:
                model.discard(name)
                self.p.elek("discard", name, "--why", "drawn")
        if model.keyed and chance.random() < 0.3:
            model.maximum, overwrite = chance.choice([5, 9]), chance.random() < 0.3
            self.write_contract()
            counts = model.rejudge(["quarantined", "conflict", "unverified"], overwrite)
            self.expect(counts, "replay", *["--overwrite"] * overwrite)

    def verify_totals(self):
        assert self.p.status(exit=self.model.exit()).counts == self.model.status()
        open_rows = self.p.column("SELECT count(*) FROM elek_quarantine WHERE state = 'open'")
        assert open_rows == [len(self.model.state.kept)]
