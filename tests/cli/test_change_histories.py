"""After seeded undos, mended files, migrations and pruning, with faults within each, a store equals a fresh
one that was given only what was not undone."""

import random
import signal
from dataclasses import dataclass, field

import pytest
from lakes import Folder
from project import Project, col, key, lines

pytestmark = pytest.mark.release_only

MODELS = {"m": {"from": "t", "steps": [{"group": ["v"]}, {"summarize": {"total": "sum(n)"}}]}}
FAULTS = {
    "sqlite": (["kill", "power", "once", "full"], 60),
    "duckdb": (["kill", "lasting"], 15),
    "postgres": (["kill"], 3),
}


@dataclass
class Sent:
    name: str
    text: str
    is_undone: bool = False


@dataclass
class Types:
    k: str = "integer"
    n: str = "integer"
    maximum: int = 5


@dataclass
class Course:
    p: Project
    chance: random.Random
    types: Types = field(default_factory=Types)
    events: list = field(default_factory=list)  # each a Sent, or the maximum of a replay
    undoable_from: int = 0
    struck: int = 0
    exports: bool = False

    def __post_init__(self):
        pick = self.chance.choice
        self.keyed = self.chance.random() < 0.85
        self.policy = {"on_change": pick(["update", "update", "conflict"]) if self.keyed else "conflict"}
        self.policy["replace"] = pick(["none", "file", "table"])
        self.updates = self.policy["on_change"] == "update"
        self.policy |= {"version": "n"} if self.updates and pick([True, False]) else {}
        self.policy["history"] = self.keyed and (self.updates or self.policy["replace"] == "table")
        self.numbers = pick([[1, 1, 1, 2, 3], [1, 1, 1, 2, 3, 9]])
        self.many = [f"{k},a,1" for k in range(100, 700)] * (self.chance.random() < 0.2)
        self.configure(self.p, self.types)

    def configure(self, p, types):
        n = col("n", types.n, options={"maximum": types.maximum})
        p.contract((key if self.keyed else col)("k", types.k), col("v"), n)
        top = {"exports": [Folder(p).entry]} if p is self.p and self.exports else {}
        p.pipeline(
            "in/{date}.csv",
            breaker={"max_deleted": "100%", "min_rows": 9999},
            models=MODELS,
            top=top,
            **self.policy,
        )

    def give(self, *words):
        modes, steps = FAULTS[self.p.db.kind]
        is_done = False
        if self.chance.random() < 0.3:
            step, mode = self.chance.randint(1, steps), self.chance.choice(modes)
            is_done = not self.p.fail_at(step, mode, *words, exit=(0, 3, -signal.SIGKILL))
            self.struck += not is_done
            # A batch can be released only once.
            is_done = is_done or (words[0] == "release" and self.p.elek(*words, exit=(0, 2)))
        return is_done or self.p.elek(*words)

    def last_versions(self):
        return {sent.name: sent for sent in self.events if isinstance(sent, Sent)}

    def send(self):
        chance, pick = self.chance, self.chance.choice
        earlier = pick([*self.last_versions().values(), Sent("", "k,v,n")]).text.split()[1:]
        rows = [row for row in earlier if chance.random() < 0.8 and row not in self.many]
        rows += [
            f"{chance.randrange(9)},{pick('aab')},{pick(self.numbers)}" for _ in range(chance.randint(1, 4))
        ]
        # The blank lines make its bytes new.
        sent = Sent(
            f"2026-07-0{chance.randint(1, 5)}.csv",
            lines("k,v,n", *rows, *self.many, *[""] * len(self.events)),
        )
        self.events.append(sent)
        self.p.write(f"in/{sent.name}", sent.text)
        self.give("run")

    def undo_or_release(self):
        open_to_it = self.events[self.undoable_from :]
        if chosen := [
            sent for sent in self.last_versions().values() if any(sent is each for each in open_to_it)
        ]:
            sent = self.chance.choice(chosen)
            self.give("release" if sent.is_undone else "undo", sent.name, "--why", "drawn")
            sent.is_undone = not sent.is_undone

    def replay(self):
        """Verdicts stand, so it is kept apart from undos that would open or close a version's quarantine."""
        names = [sent.name for sent in self.events if isinstance(sent, Sent)]
        if (
            self.updates
            and self.types.maximum == 5
            and len(set(names)) == len(names)
            and not any(sent.is_undone for sent in self.events)
        ):
            self.types.maximum = 9
            self.events.append(9)
            self.configure(self.p, self.types)
            self.give("replay")

    def widen(self):
        self.types.n = {"integer": "decimal(9,1)"}.get(self.types.n, "decimal(14,3)")
        self.configure(self.p, self.types)
        self.give("run")
        self.undoable_from = self.undoable_from if self.keyed else len(self.events)

    def migrate(self):
        self.types.k = "string" if self.types.k == "integer" else "integer"
        self.configure(self.p, self.types)
        # A mended file needs the journal, which a migration ends.
        if self.policy["replace"] == "file" and self.updates:
            self.types.k = "integer"
            self.configure(self.p, self.types)
            return
        self.give("migrate")
        self.undoable_from = len(self.events)

    def prune(self):
        self.give("prune", "--older-than", "0s")

    def picture(self, p, with_counts=True):
        p.run()
        history = (
            p.sql("SELECT k, v, n, valid_from, valid_to FROM t_history") if self.policy["history"] else []
        )
        if p is self.p and self.exports:
            lake = Folder(p)
            assert lake.rows() == sorted(p.rows("k, v, n"), key=str)
            assert lake.rows(name="m") == sorted(p.sql("SELECT * FROM m"), key=str)
            assert not self.policy["history"] or lake.rows(name="t_history") == sorted(history, key=str)
        status = p.status()
        counts = {name: count for name, count in status.counts.items() if name != "halted"}
        return (
            p.rows("k, v, n"),
            sorted(p.sql("SELECT * FROM m")),
            sorted(history, key=str),
            with_counts and (counts, status.table["open_quarantine"]),
        )

    def fresh(self, folder, in_one_run=False):
        p = Project(folder)
        self.configure(p, Types(self.types.k, self.types.n))
        for event in self.events:
            if isinstance(event, int):
                self.configure(p, self.types)
                p.run()
                p.elek("replay")
            elif not event.is_undone:
                p.write(f"in/{event.name}", event.text)
                in_one_run or p.run()
        return p


def test_a_course_of_changes(p, soak_seed, request, tmp_path_factory, record_property):
    course = Course(p, random.Random(request.node.callspec.id), exports=soak_seed % 4 == 0)
    steps = [course.send] * 7 + [course.undo_or_release] * 5 + [course.replay] * 2
    steps += [course.widen, course.migrate, course.prune]
    course.send()
    for _ in range(14):
        course.chance.choice(steps)()
    assert course.picture(p) == course.picture(course.fresh(tmp_path_factory.mktemp("fresh"))), course.events
    # Where files replace what they brought, only the last versions matter, if no line is rejected.
    has_rejects = any(",9" in sent.text for sent in course.events if isinstance(sent, Sent))
    if course.updates and course.policy["replace"] != "none" and not has_rejects:
        at_once = course.fresh(tmp_path_factory.mktemp("at_once"), in_one_run=True)
        assert course.picture(p, False) == course.picture(at_once, False), course.events
    for _ in range(course.struck):
        record_property("fault", f"{p.db.kind} in a change")
