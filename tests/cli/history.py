"""A random history of all commands, on a table with random policies, held to the plain model."""

import random
from collections import Counter

import senders
from lakes import Folder
from plain_model import Model, Policy
from project import col, key
from sources import PostgresSource, SqliteSource
from troubles import meet_a_fault

MODELS = {"m": {"from": "t", "steps": [{"group": ["v"]}, {"summarize": {"total": "sum(n)"}}]}}
WHY = ["--why", "drawn"]


def fates_of(result):
    return {name: count for name, count in result.counts.items() if name not in ("forgotten", "repaired")}


class History:
    def __init__(self, p, validator, seed, way, request):
        self.p, self.validator, self.way = p, validator, way
        self.new_store = request.getfixturevalue("new_store")
        self.kinds = ["sqlite"] if request.config.getoption("quick") else ["sqlite", "duckdb", "postgres"]
        self.chance = chance = random.Random(seed)
        self.model = Model(self.draw_policy())
        policy = self.model.policy
        self.sender = self.sender_for(request)
        self.key_type, self.scale = chance.choice(["integer", "string", "decimal(20,2)"]), 0
        self.is_validated = way == "files" and policy.keyed and not policy.halts and chance.random() < 0.25
        self.has_history = (
            policy.keyed
            and (policy.on_change, policy.replace) != ("conflict", "none")
            and chance.random() < 0.7
        )
        self.top = {"exports": [Folder(p).entry]} if chance.random() < 0.3 else {}
        self.top |= {"retention": "1s"} if chance.random() < 0.2 else {}
        self.undo_for = chance.choice(["30d"] * 7 + ["0s"])
        self.names = {}  # elek's, of the batches that can be undone
        self.then = {}  # by elek's name of a batch, the rows after it
        self.knows_counts, self.knows_history = way in ("files", "tap", "log"), way == "files"
        self.has_pruned = self.has_migrated = False
        self.lacks_changes = False
        self.faults, self.told = [], 0
        print(policy, self.undo_for, self.top)
        self.configure()
        if way != "files":
            self.run()

    def draw_policy(self):
        chance = self.chance
        if self.way != "files":
            return Policy(replace="table" if self.way == "snapshots" else "none")
        keyed = chance.random() < 0.8
        on_change = chance.choice(["conflict", "update", "update"]) if keyed else "conflict"
        versioned = on_change == "update" and chance.random() < 0.4
        halts, min_rows = chance.choice([(keyed, None), (False, None), (False, None), (False, 3), (False, 3)])
        return Policy(keyed, on_change, chance.choice(["none", "file", "table"]), versioned, halts, min_rows)

    def sender_for(self, request):
        given = self.model, self.chance
        if self.way in ("files", "tap"):
            return {"files": senders.Files, "tap": senders.Tap}[self.way](self.p, *given)
        if self.way == "log":
            app = PostgresSource(request.getfixturevalue("postgres_server"))
            request.addfinalizer(app.drop)
            return senders.Log(app, *given, changes="log")
        app = SqliteSource(self.p.folder)
        return (
            senders.Cursor(app, *given, cursor="note")
            if self.way == "cursor"
            else senders.Snapshots(app, *given)
        )

    def configure(self, **more):
        policy = self.model.policy
        n = col(
            "n",
            f"decimal({19 + self.scale},{self.scale})" if self.scale else "integer",
            options={"maximum": self.model.maximum},
        )
        self.p.contract(
            (key if policy.keyed else col)("k", self.key_type), col("v"), n, col("note", "integer")
        )
        # The plain model knows the breaker's shares, and none of the signs that random files can show.
        usual = {"allow": ["no_rows", "lost_end", "copy"]}
        settings = {
            "ignore": ["note"],
            "history": self.has_history,
            "undo_for": self.undo_for,
            "breaker": {"max_deleted": "100%"} | usual,
        }
        settings |= {"on_change": policy.on_change, "replace": policy.replace} if self.way == "files" else {}
        settings |= {"version": "n"} if policy.versioned else {}
        settings |= {"on_error": "halt"} if policy.halts else {}
        settings |= {"validator": {"url": self.validator.url, "retries": 99}} if self.is_validated else {}
        if policy.min_rows:
            limits = {"max_rejected": "50%", "max_deleted": "50%", "min_rows": policy.min_rows}
            settings |= {"on_error": "breaker", "breaker": limits | usual}
        self.p.pipeline(self.sender.source, top=self.top, models=MODELS, **settings | more)

    def give(self, *words, counts=None, exit=(0, 1, 3), is_once=False):
        """It may first meet a fault, and is then given again. One that `is_once` may then be refused."""
        chance, p = self.chance, self.p
        # What it prints is shown if it fails.
        for batch in self.model.batches[self.told :]:
            print("   ", batch.name, *batch.rows[:20])
        self.told = len(self.model.batches)
        print(*words, "with the maximum", self.model.maximum)
        if chance.random() < 0.1:
            p.elek(*words, "--dry-run", exit=exit)
        if chance.random() < (0.25 if self.faults else 0.6):
            # Two runs cannot share a slot. A cut changes the address by which a store owns one, or a lake.
            spared = ["race", "cut"] if self.way == "log" else ["cut"] * ("exports" in self.top)
            fault = meet_a_fault(
                p,
                chance,
                words,
                spared=spared,
                rivals=[["verify", "--no-source"], ["prune", "--older-than", "9d"]],
            )
            self.faults += [fault] * bool(fault)
            print("    meets", fault)
            if fault:
                p.elek(*words, exit=(0, 1, 2, 3) if is_once else exit)
        else:
            flags = [
                "--chunk-size",
                str(chance.choice([1, 30, 9999])),
                "--threads",
                str(chance.randint(1, 3)),
            ]
            result = p.elek(*words, *flags * (counts is not None), exit=exit)
            if counts is not None and not self.model.policy.halts:
                assert fates_of(result) == counts
        stored, expected = self.stored("SELECT k, v, n, note FROM t"), self.model.rows()
        assert stored == expected, (Counter(stored) - Counter(expected), Counter(expected) - Counter(stored))

    def stored(self, query):
        return sorted((int(float(k)), *rest) for k, *rest in self.p.sql(query))

    def loading(self, expect, *words, **options):
        """Gives a command that may bring new batches, and learns their names."""
        known, model = len(self.model.batches), self.model
        counts, faults = expect(), len(self.faults)
        self.give(*words, counts=counts, **options or {"exit": self.model.exit()})
        # A tap that is struck by the fault leaves two batches for one.
        if self.way == "tap" and len(self.faults) > faults:
            return
        for batch in self.model.batches[known:] if self.undo_for != "0s" else []:
            last = "SELECT batch FROM elek_batches ORDER BY id DESC LIMIT 1"
            self.names[batch] = batch.name if self.way == "files" else self.p.column(last)[0]
            end = max(index for index, write in enumerate(model.writes) if write.batch is batch) + 1
            rows = sorted(line.row for line in model.table(model.writes[:end]).rows.values())
            self.then[self.names[batch]] = batch, rows if batch.state == "committed" else None

    def run(self):
        self.loading(self.sender.run, "run")

    def send(self):
        self.model.outage = self.is_validated and self.chance.random() < 0.25
        self.validator.status = 404 if self.model.outage else 200
        for _ in range(self.chance.randint(1, 2 if self.told else 5)):
            self.sender.change()
        self.run()

    def decide(self):
        if not self.model.held:
            return
        name = min(self.model.held)
        if self.chance.random() < 0.7:
            self.loading(lambda: self.model.release(name), "release", name, *WHY, is_once=True)
        else:
            self.model.discard(name)
            self.give("discard", name, *WHY, is_once=True)
        self.run()

    def undo_or_release(self):
        last = {self.names.get(batch, batch.name): batch for batch in self.model.batches}
        is_free = lambda name: name not in self.model.held and self.model.settled.get(name, (0, True))[1]  # noqa: E731
        if chosen := [
            b for name, b in last.items() if b in self.names and b.state != "halted" and is_free(name)
        ]:
            batch = self.chance.choice(chosen)
            is_undone = batch.state == "undone"
            batch.state = "committed" if is_undone else "undone"
            if self.way == "files":
                self.model.settled[batch.name] = batch.rows, is_undone
            self.lacks_changes |= self.way == "log" and not is_undone
            self.give("release" if is_undone else "undo", self.names[batch], *WHY, is_once=is_undone)

    def replay(self):
        if self.model.policy.keyed and self.way != "cursor":
            self.model.maximum, overwrite = self.chance.choice([5, 9, 9]), self.chance.random() < 0.3
            self.configure()
            counts = self.model.rejudge(["quarantined", "conflict", "unverified"], overwrite)
            self.give("replay", *["--overwrite"] * overwrite, counts=counts if self.knows_counts else None)

    def discard_quarantine(self):
        if self.way in ("files", "tap", "log") and set(self.model.quarantine().values()) - {"unverified"}:
            self.model.discard_quarantine()
            self.give("quarantine", "discard", *WHY, is_once=True)

    def forget(self):
        by_value = (
            self.model.policy.on_change == "update" and self.undo_for != "0s" and self.chance.random() < 0.4
        )
        # Which keys once had the value is known only while the past is whole.
        by_value &= not self.has_pruned and "retention" not in self.top
        column, value = (1, "c") if by_value else (0, self.chance.randrange(6))
        self.model.forget(column, value)
        self.knows_counts = self.knows_history = False
        self.then = {}
        self.give("forget", "t", "--where", f"{senders.COLUMNS[column]}={value}", *WHY)

    def widen(self):
        self.scale += 1
        self.has_migrated |= not self.model.policy.keyed
        self.configure()
        self.names, self.then = (self.names, self.then) if self.model.policy.keyed else ({}, {})
        self.run_with_other_types()

    def migrate(self):
        self.key_type = "string" if self.key_type == "integer" else "integer"
        self.has_migrated = True
        self.configure()
        self.names, self.then = {}, {}
        self.give("migrate")
        self.run_with_other_types()

    def run_with_other_types(self):
        if self.way in ("files", "tap"):
            self.run()
            return
        # A database is then read anew.
        self.knows_counts = False
        self.loading(self.sender.read_anew, "run")
        self.names = self.names if self.way == "snapshots" else {}

    def prune(self):
        self.has_pruned = True
        if self.chance.random() < 0.3:
            self.configure(undo_for="0s")
            self.names, self.then = {}, {}
        self.give("prune", "--older-than", "0s")
        self.configure()

    def repair(self):
        if self.way in ("log", "cursor"):
            self.run()
            self.knows_counts = self.lacks_changes = False
            self.loading(self.sender.repair, "verify", "--repair", exit=0)

    def has_whole_past(self):
        return self.undo_for != "0s" and not self.has_pruned and not self.has_migrated

    def show(self):
        now = self.model.rows()
        for name, (batch, rows) in self.then.items():
            if rows is None or (batch not in self.names and batch.state != "reloaded") or not self.names:
                continue
            as_numbers = lambda found: sorted((int(float(k)), v, int(n), *rest) for k, v, n, *rest in found)  # noqa: E731
            assert as_numbers(self.p.shown("--as-of", name)) == rows, name
            if self.model.policy.keyed:
                before, after = ({row[0]: row for row in side} for side in (rows, now))
                changes = [
                    (*row, "updated" if row[0] in before else "added") for row in now if row not in rows
                ]
                changes += [(*row, "deleted") for row in rows if row[0] not in after]
                assert as_numbers(self.p.shown("--since", name)) == sorted(changes), name

    def why(self):
        model, k = self.model, self.chance.randrange(8)
        if not model.policy.keyed:
            return
        story = self.p.why(k)
        row = story["row"] and (k, *list(story["row"].values())[1:])
        assert [row] * bool(row) == [each for each in model.rows() if each[0] == k]
        if (0, k) in model.forgotten:
            assert story["events"] == []
        elif (
            self.way == "files"
            and self.knows_counts
            and self.has_whole_past()
            and not model.policy.halts
            and not self.is_validated
        ):
            undone = self.p.sql("SELECT batch, version FROM elek_batches WHERE state = 'undone'")
            told = [
                (event["batch"][3:], event["fate"])
                for event in story["events"]
                if event["sure"]
                and event["fate"] not in ("deleted", "halted")
                and event["state"] != "replayed"
                and (event["batch"], event["version"]) not in undone
            ]
            fates = model.table().fates
            assert sorted(told) == sorted(
                (line.batch.name, fates[line]) for line in fates if line.row[0] == k
            ), "\n".join(map(str, story["events"]))

    def reload(self):
        model = self.model
        model.outage, self.validator.status = False, 200
        self.run()
        if self.way != "files":
            self.knows_counts = False
            self.loading(self.sender.read_anew, "reload", "t", *WHY)
            self.names = self.names if self.way == "snapshots" else {}
            return
        read, left = model.reloadable(self.sender.files)
        # Otherwise it matters in which order the rest was loaded, and how much is left of its past.
        if left and (
            not self.has_whole_past()
            or (model.policy.on_change, model.policy.replace) in [("conflict", "none"), ("conflict", "file")]
        ):
            self.give("reload", "t", *WHY, "--force", "--dry-run")
            return
        model.maximum = self.chance.choice([5, 9])
        self.configure()
        known = len(model.batches)
        model.reload(read)
        for old, new in zip(read, model.batches[known:], strict=True):
            self.names |= {new: self.names.pop(old)} if old in self.names else {}
            self.then = {
                name: each for name, each in self.then.items() if each[0] is not old or new in self.names
            }
        self.knows_counts &= not left
        self.give("reload", "t", *WHY, "--force")

    def move(self):
        p, chance = self.p, self.chance
        new = self.new_store(chance.choice(self.kinds))
        print("move to", new.kind)
        if fault := chance.random() < 0.6 and meet_a_fault(
            p, chance, ["move", new.location], spared=["cut", "power"]
        ):
            self.faults.append(fault)
            print("    meets", fault)
        is_live = [self.is_live(store) for store in (p.store, new.location)]
        assert is_live in ([True, False], [False, True])
        p.elek("move", new.location, exit=(0, 1))
        assert not self.is_live(p.store)
        p.use(new)
        self.give("prune", "--older-than", "9d")

    def is_live(self, store):
        """Whether it has the table, and answers."""
        return self.p.elek("show", "t", "--store", store, exit=(0, 2)).exit == 0

    def drop(self):
        p = self.p
        p.elek("drop", "t", *WHY)
        assert not {"t", "t_history"} & p.db.tables()
        self.model.drop()
        self.model.outage, self.validator.status = False, 200
        self.names, self.then, self.told, self.lacks_changes = {}, {}, 0, False
        self.sender.start_over()
        self.run()

    def step(self):
        steps = [self.send] * 10 + [self.undo_or_release] * 6 + [self.decide] * 4 + [self.replay] * 3
        steps += [self.discard_quarantine, self.forget, self.widen, self.migrate, self.prune, self.repair]
        steps += [self.show, self.why, self.reload] * 2 + [self.move, self.drop]
        self.chance.choice(steps)()

    def versions(self):
        versions = self.stored(
            "SELECT k, v, n, valid_from, valid_to FROM t_history WHERE valid_to IS NOT NULL"
        )
        return sorted(
            versions + self.stored("SELECT k, v, n, valid_from, '' FROM t_history WHERE valid_to IS NULL")
        )

    def check_history(self):
        versions, model = self.versions(), self.model
        assert [each[:3] for each in versions if not each[4]] == [row[:3] for row in model.rows()]
        by_time = sorted(versions, key=lambda each: (each[0], each[3]))
        assert all(a[0] != b[0] or "" < a[4] <= b[3] for a, b in zip(by_time, by_time[1:], strict=False))
        is_clean = not any(fate for write in model.writes for fate in write.verdicts.values())
        if (
            self.knows_history
            and is_clean
            and model.policy.on_change == "update"
            and not model.policy.versioned
        ):
            assert [(*each[:3], each[3][:10], each[4][:10]) for each in versions] == model.history()
        # The plain twin of keeping it in step is to make it anew.
        self.p.sql("DROP TABLE t_history")
        self.run()
        assert self.versions() == versions

    def check(self):
        p, model = self.p, self.model
        self.run()
        status = p.status(exit=1 if self.lacks_changes else model.exit())
        if self.knows_counts:
            assert fates_of(status) == model.status()
            open_rows = p.column("SELECT count(*) FROM elek_quarantine WHERE state = 'open'")
            assert open_rows == [len(model.quarantine())]
        rows = model.rows()
        if not model.exit():
            totals = [
                (v, sum(row[2] for row in rows if row[1] == v)) for v in sorted({row[1] for row in rows})
            ]
            assert sorted(p.sql("SELECT v, total FROM m")) == totals
        if "exports" in self.top:
            assert Folder(p).rows() == sorted(p.rows("k, v, n, note"), key=str)
        self.show()
        self.why()
        p.audit()
        if self.has_history:
            self.check_history()
        assert p.db.kind != "sqlite" or p.column("PRAGMA integrity_check") == ["ok"]
