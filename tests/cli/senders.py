"""Sources that change by chance. Each tells the plain model what a run will read."""

import sys

from plain_model import BAD, GONE
from project import ROOT, lines

COLUMNS = ["k", "v", "n", "note"]


class Files:
    source = "in/{date}.csv"

    def __init__(self, p, model, chance):
        self.p, self.model, self.chance, self.files = p, model, chance, {}
        self.numbers = chance.choice([[1, 1, 1, 1, 1, 2, 2, 9, BAD]] * 2 + [[1, 1, 2, 3]])
        # Long runs of unchanged rows are kept in another way than single ones.
        self.bulk = [(k, "a", 1, 0) for k in range(100, 170)] * (chance.random() < 0.15)

    def random_rows(self, most):
        pick, below = self.chance.choice, self.chance.randrange
        return [(below(10), pick("aaabbc"), pick(self.numbers), below(3)) for _ in range(below(most))]

    def change(self):
        chance, files = self.chance, self.files
        stopped = [*self.model.held, *self.model.halted()]
        name = chance.choice(stopped * 6 + [f"2026-07-0{day}.csv" for day in range(1, 7)])
        earlier = files.get(name) or chance.choice([*files.values(), self.bulk])
        mutated = [row for row in earlier if chance.random() < (0.8 if row[0] < 100 else 0.98)]
        files[name] = chance.choice(
            [earlier, mutated + self.random_rows(3), self.random_rows(12) + self.bulk]
        )
        self.p.write(
            f"in/{name}", lines(",".join(COLUMNS), *(",".join(map(str, row)) for row in files[name]))
        )

    def run(self):
        return self.model.run(self.files)

    def start_over(self):
        pass


class Changes:
    """The changes since the last run are one batch."""

    def __init__(self, model, chance):
        self.model, self.chance, self.rows, self.unread, self.count = model, chance, {}, [], 0

    def change(self):
        for _ in range(self.chance.randint(1, 4)):
            self.count += 1
            pick = self.chance.choice
            row = self.chance.randrange(6), pick([*"aabc", GONE]), pick([1, 1, 1, 2, 9]), self.count
            if row[1] is not GONE or row[0] in self.rows:
                self.rows = {
                    k: each for k, each in (self.rows | {row[0]: row}).items() if each[1] is not GONE
                }
                self.unread.append(row)
                self.apply(row)

    def load(self, rows):
        if rows:
            self.model.load(f"{len(self.model.batches):04}", rows)

    def run(self):
        self.load(self.unread)
        self.unread = []


class Tap(Changes):
    def __init__(self, p, model, chance):
        super().__init__(model, chance)
        self.p, self.steps, self.sent = p, [["resume"]], []
        command = [sys.executable, "-S", str(ROOT / "tests/cli/scripted_tap.py")]
        self.source = {"tap": {"command": command, "stream": "t", "config": {"user": "a"}}}
        self.write()

    def write(self):
        properties = {name: {"type": "string" if name == "v" else "integer"} for name in COLUMNS}
        stream = {"stream": "t", "tap_stream_id": "t", "schema": {"properties": properties}}
        self.p.write("script.json", {"streams": [stream], "steps": self.steps})

    def apply(self, row):
        record = dict(zip(COLUMNS, row, strict=True))
        record = {"k": row[0], "_sdc_deleted_at": "2026-07-01"} if row[1] is GONE else record
        self.steps += [{"type": "RECORD", "stream": "t", "record": record}]
        self.steps += [{"type": "STATE", "value": {"at": len(self.steps)}}]
        self.sent.append(row)
        self.write()

    def start_over(self):
        self.unread = list(self.sent)

    def read_anew(self):
        self.start_over()
        self.run()


class Log(Changes):
    def __init__(self, app, model, chance, **settings):
        super().__init__(model, chance)
        self.app, self.source = app, app.settings(**settings)
        app.sql("CREATE TABLE items (k integer PRIMARY KEY, v text, n integer, note integer)")

    def apply(self, row):
        self.app.sql(
            f"DELETE FROM items WHERE k = {row[0]}"
            if row[1] is GONE
            else f"INSERT INTO items VALUES {row} ON CONFLICT (k) "
            "DO UPDATE SET v = excluded.v, n = excluded.n, note = excluded.note"
        )

    def start_over(self):
        self.unread = sorted(self.rows.values())

    def repair(self, deletes=True, compared=3, knows_discards=True):
        stored = {row[0]: row[:compared] for row in self.model.rows()}
        # A row that is rejected again keeps its entry, open or discarded.
        waiting = [line.row for line in self.model.quarantine()]
        waiting += [
            line.row for line in self.model.discarded if self.model.judge(line.row) and knows_discards
        ]
        differing = [
            row for k, row in self.rows.items() if stored.get(k) != row[:compared] and row not in waiting
        ]
        differing = [row for row in differing if self.model.judge(row) != "stale"]
        extra = stored.keys() - {k for k, row in self.rows.items() if self.model.judge(row) != "stale"}
        self.load(differing + [(k, GONE, 0, 0) for k in extra if deletes])

    def read_anew(self):
        self.model.superseded |= {
            line for line in self.model.quarantine() if line.row not in self.rows.values()
        }
        # A snapshot spells a row otherwise than the log, so one that was discarded is rejected anew.
        self.repair(compared=4, knows_discards=False)


class Snapshots(Log):
    def run(self):
        self.model.run({"items": sorted(self.rows.values())})

    def read_anew(self):
        self.model.settled.clear()
        self.run()


class Cursor(Log):
    def run(self):
        self.unread = [row for row in self.rows.values() if row in self.unread]
        super().run()

    def read_anew(self):
        self.repair(deletes=False, compared=4)
