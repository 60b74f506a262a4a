"""The rules of loading, one row at a time in memory, with none of elek's machinery.

A row is (k, v, n, note): a key, some content, a version, and a column that is ignored. The model keeps each
write, and plays them all again for any question. So an undone batch is simply skipped.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

BAD = "bad"  # as a row's n, it gets the row quarantined
GONE = None  # as a row's v, it deletes the key
KEPT = ("quarantined", "conflict", "unverified")


@dataclass(eq=False)
class Batch:
    name: str
    version: int
    rows: list
    state: str = "committed"  # or undone, halted, given up or reloaded
    taken: int = 0  # rows
    forgotten: set = field(default_factory=set)  # the numbers of rows that had such a value when they came


@dataclass(frozen=True)
class Line:
    batch: Batch
    number: int

    @property
    def row(self):
        return self.batch.rows[self.number]

    @property
    def arrival(self):
        return self.batch.name, self.batch.version, self.number


@dataclass
class Write:
    batch: Batch
    verdicts: dict  # by Line: None, or the fate that keeps it from the table
    kind: str = "load"  # or retry or overwrite
    is_through: bool = True


@dataclass
class Policy:
    keyed: bool = True
    on_change: str = "update"
    replace: str = "none"
    versioned: bool = False
    halts: bool = False
    min_rows: int | None = None  # of the breaker, if there is one


@dataclass
class Table:
    """What some writes give."""

    policy: Policy
    rows: dict = field(default_factory=dict)  # by key: Line
    offers: dict = field(default_factory=dict)  # by key and then by file: its best Line
    deletions: dict = field(default_factory=dict)  # by key: the last arrival
    fates: dict = field(default_factory=dict)  # by Line
    deleted: int = 0
    newest: tuple = ()  # the last snapshot

    def keys(self, batch):
        ranks = Counter()
        for row in batch.rows:
            ranks[row[:3]] += 1
            scope = self.policy.replace == "table" or batch.name
            yield row[0] if self.policy.keyed else (scope, row[:3], ranks[row[:3]])

    def rank(self, line):
        return line.row[2] if self.policy.versioned else 0, line.arrival

    def replaces(self, batch, stored):
        replace = self.policy.replace
        is_own = replace == "table" or (replace == "file" and stored.batch.name == batch.name)
        return is_own and stored.batch is not batch

    def play(self, write):
        batch, keys = write.batch, list(self.keys(write.batch))
        is_outdated = self.policy.replace == "table" and self.newest > (batch.name, batch.version)
        for line, verdict in write.verdicts.items():
            if self.fates.get(line, "conflict") in KEPT:
                self.fates[line] = verdict or self.merge(line, keys[line.number], write.kind, is_outdated)
        self.newest = max(self.newest, (batch.name, batch.version))
        if write.kind == "load" and write.is_through and not is_outdated:
            self.sweep(batch, {key for number, key in enumerate(keys) if number not in batch.forgotten})
        for key, offers in self.offers.items() if self.policy.on_change == "update" else ():
            self.rows |= {key: max(offers.values(), key=self.rank)} if offers else {}

    def merge(self, line, key, kind, is_outdated):
        fate, wins = self.decide(line, key, kind, is_outdated)
        if self.policy.replace == "file" and self.policy.keyed:
            offers = self.offers.setdefault(key, {})
            own = offers.get(line.batch.name)
            if own and own.batch is not line.batch:
                own = offers.pop(line.batch.name) and None
            is_better = not own or (self.rank(line) > self.rank(own)) == (self.policy.on_change == "update")
            offers |= {line.batch.name: line} if wins or (fate != "conflict" and is_better) else {}
        if line.row[1] is GONE:
            self.deletions[key] = max(self.deletions.get(key, ()), line.arrival)
            self.deleted += bool(wins and self.rows.pop(key))
        elif wins:
            self.rows[key] = line
        return fate

    def decide(self, line, key, kind, is_outdated):
        """The fate, and whether the line takes the key."""
        stored = self.rows.get(key)
        equal = stored is not None and stored.row[:3] == line.row[:3]
        if line.row[1] is GONE:
            wins = stored is not None and line.arrival > stored.arrival
            return ("updated" if wins else "stale" if stored else "duplicate"), wins
        if is_outdated or self.deletions.get(key, ()) > line.arrival:
            return ("duplicate" if equal and is_outdated else "stale"), False
        if stored is None:
            return "loaded", True
        if self.replaces(line.batch, stored):
            return ("duplicate" if equal else "updated"), True
        if self.policy.on_change == "update":
            wins = self.rank(line) > self.rank(stored)
            return ("duplicate" if equal else "updated" if wins else "stale"), wins
        if equal:
            return "duplicate", line.arrival < stored.arrival
        return ("updated", True) if kind == "overwrite" else ("conflict", False)

    def sweep(self, batch, keys):
        for key in self.offers.keys() - keys:
            self.offers[key].pop(batch.name, None)
        for key in [
            key for key, stored in self.rows.items() if key not in keys and self.replaces(batch, stored)
        ]:
            gone = self.rows.pop(key)
            offers = self.offers.get(key, {}).values()
            heirs = [
                line for line in offers if self.policy.on_change == "update" or line.row[:3] == gone.row[:3]
            ]
            self.rows |= {key: min(heirs, key=lambda line: line.arrival)} if heirs else {}
            self.deleted += not heirs


@dataclass
class Model:
    policy: Policy
    maximum: int = 5  # of n
    outage: bool = False  # of the validator
    writes: list = field(default_factory=list)
    batches: list = field(default_factory=list)
    settled: dict = field(
        default_factory=dict
    )  # by name: the rows that need not be read again, and if they were loaded
    held: dict = field(default_factory=dict)  # by name: rows
    discarded: set = field(default_factory=set)  # lines of the quarantine
    superseded: set = field(default_factory=set)  # likewise, by a new read of all rows
    forgotten: set = field(default_factory=set)  # each the place of a column, and a value
    given_up: int = 0  # rows

    def table(self, writes=None):
        table = Table(self.policy)
        for write in self.writes if writes is None else writes:
            if write.batch.state not in ("undone", "reloaded"):
                table.play(write)
        return table

    def rows(self):
        return sorted(line.row for line in self.table().rows.values())

    def quarantine(self):
        """The open lines, with their fates."""
        last = {batch.name: batch for batch in self.batches if batch.state not in ("undone", "reloaded")}
        return {
            line: fate
            for line, fate in self.table().fates.items()
            if fate in KEPT
            and line not in self.discarded | self.superseded
            and (last[line.batch.name] is line.batch or fate == "unverified")
        }

    def status(self):
        table = self.table()
        halted = [len(batch.rows) - batch.taken for batch in self.batches if batch.state == "halted"]
        halted += [len(batch.rows) for batch in self.batches if batch.state == "undone"]
        halted += [*map(len, self.held.values()), self.given_up]
        return Counter(table.fates.values()) + Counter(halted=sum(halted), deleted=table.deleted)

    def halted(self):
        return {batch.name: batch for batch in self.batches if batch.state == "halted"}

    def exit(self):
        return 1 if self.held or self.halted() else 3 if "unverified" in self.quarantine().values() else 0

    def judge(self, row):
        if any(row[column] == value for column, value in self.forgotten):
            return "stale"
        if row[1] is not GONE and (row[2] == BAD or row[2] > self.maximum):
            return "quarantined"
        return "unverified" if self.outage else None

    def write(self, batch, numbers, kind="load", may_halt=True):
        """Returns its counts."""
        deleted = self.table().deleted
        write = Write(
            batch, {Line(batch, number): self.judge(batch.rows[number]) for number in numbers}, kind
        )
        self.writes.append(write)
        if kind == "load":
            batch.forgotten |= {line.number for line, fate in write.verdicts.items() if fate == "stale"}
            fates = self.table().fates
            halts = self.policy.halts and may_halt
            stops = [line.number for line in write.verdicts if fates[line] in KEPT and halts]
            batch.taken = min(stops, default=len(batch.rows) - 1) + 1
            batch.state, write.is_through = "halted" if stops else "committed", not stops
            write.verdicts = {
                line: fate for line, fate in write.verdicts.items() if line.number < batch.taken
            }
        table = self.table()
        return Counter(table.fates[line] for line in write.verdicts) + Counter(
            deleted=table.deleted - deleted
        )

    def load(self, name, rows):
        self.held.pop(name, None)
        self.settled[name] = rows, True
        for line, fate in self.quarantine().items():
            if line.batch.name == name and fate == "unverified" and self.policy.replace != "none":
                self.overrule(line, "stale")
        if name in self.halted():
            self.halted()[name].state = "given up"
        self.batches.append(Batch(name, len(self.batches), rows))
        return self.write(self.batches[-1], range(len(rows)))

    def overrule(self, line, fate):
        for write in self.writes:
            write.verdicts |= {line: fate} if line in write.verdicts else {}

    def run(self, files):
        """Returns the counts of the run."""
        counts = self.rejudge(["unverified"])
        for name in sorted(files):
            rows = files[name]
            self.held.pop(name, None)
            if self.settled.get(name, [None])[0] != rows:
                if self.must_hold(name, rows):
                    self.held[name] = rows
                    return counts + Counter(halted=len(rows))
                counts += self.load(name, rows)
            elif batch := self.halted().get(name):
                last = Line(batch, batch.taken - 1)
                self.write(batch, range(batch.taken - (last in self.quarantine()), len(rows)))
            if name in self.halted():
                break
        return counts

    def must_hold(self, name, rows):
        policy = self.policy
        if policy.min_rows is None:
            return False
        batch, before = Batch(name, len(self.batches), rows), self.table()
        fates = self.write(batch, range(len(rows)))
        self.writes.pop()
        rejected = fates["quarantined"] + fates["conflict"]
        replaceable = sum(before.replaces(batch, stored) for stored in before.rows.values())
        too_many = lambda part, whole: part >= policy.min_rows and part * 2 > whole  # noqa: E731
        return (
            (rows and rejected == len(rows))
            or too_many(rejected, len(rows))
            or too_many(fates["deleted"], replaceable)
        )

    def release(self, name):
        return self.load(name, self.held[name])

    def discard(self, name):
        self.settled[name] = self.held.pop(name), False
        self.given_up += len(self.settled[name][0])

    def reloadable(self, files):
        """The batches that a reload reads, and those that stay."""
        live = [batch for batch in self.batches if batch.state not in ("undone", "reloaded")]
        live.sort(key=lambda batch: (batch.name, batch.version))
        last = {batch.name: batch for batch in self.batches}
        read = [
            batch
            for batch in live
            if batch.state == "committed"
            and last[batch.name] is batch
            and self.settled[batch.name][1]
            and files[batch.name] == batch.rows
        ]
        if self.policy.replace == "table" and live and live[-1] not in read:
            read = []
        return read, [batch for batch in live if batch not in read]

    def reload(self, batches):
        fates = self.table().fates
        overwritten = {
            line
            for write in self.writes
            if write.kind == "overwrite"
            for line in write.verdicts
            if fates.get(line) not in KEPT and self.policy.on_change == "conflict"
        }
        for batch in batches:
            batch.state = "reloaded"
        for old in batches:
            self.batches.append(new := Batch(old.name, len(self.batches), old.rows))
            self.write(new, range(len(new.rows)), may_halt=False)
            for line in [line for line in self.discarded if line.batch is old]:
                again = Line(new, line.number)
                if self.table().fates[again] in KEPT or (
                    fates[line] == "conflict" and self.judge(line.row) != "stale"
                ):
                    self.discarded.add(again)
                    self.overrule(
                        again, "conflict" if fates[line] == "conflict" else self.table().fates[again]
                    )
            winners = [
                line.number
                for line, fate in self.quarantine().items()
                if line.batch is new and fate == "conflict" and Line(old, line.number) in overwritten
            ]
            if winners:
                self.write(new, winners, "overwrite")

    def drop(self):
        """All is lost, but for who is forgotten."""
        vars(self).update(vars(Model(self.policy, self.maximum, forgotten=self.forgotten)))

    def rejudge(self, fates, overwrite=False):
        picked = sorted(
            (line for line, fate in self.quarantine().items() if fate in fates), key=lambda line: line.arrival
        )
        counts = Counter()
        for batch, lines in groupby(picked, lambda line: line.batch):
            counts += self.write(
                batch, [line.number for line in lines], "overwrite" if overwrite else "retry"
            )
        return counts

    def discard_quarantine(self):
        for line, fate in self.quarantine().items():
            if fate != "unverified":
                self.discarded.add(line)
                self.overrule(line, fate)

    def forget(self, column, value):
        """A key whose last row has the value goes for good, with its past. Any other loses those rows."""
        self.forgotten.add((column, value))
        table = self.table()
        has_it = {line for line in table.fates.keys() | self.all_lines() if line.row[column] == value}
        merged = {
            line.row[0]
            for write in self.writes
            for line, fate in write.verdicts.items()
            if line in has_it and not fate
        }
        others = {
            line.row[0]
            for write in self.writes
            for line, fate in write.verdicts.items()
            if line not in has_it and line.row[1] is not GONE and fate != "stale"
        }
        merged |= {
            line.row[0] for line in has_it if any(write.verdicts.get(line) in KEPT for write in self.writes)
        } - others
        keys = (
            merged - {key for key, line in table.rows.items() if line not in has_it}
            if self.policy.keyed
            else set()
        )
        self.forgotten |= {(0, key) for key in keys}
        for line in self.all_lines():
            if line in has_it or line.row[0] in keys:
                self.overrule(line, "stale")

    def all_lines(self):
        return {line for write in self.writes for line in write.verdicts}

    def history(self):
        """Each (k, v, n, from, to), had each file come on its day. It knows no version or rejected line."""
        batches = sorted(
            (batch for batch in self.batches if batch.state not in ("undone", "reloaded")),
            key=lambda batch: batch.name,
        )
        table, versions, open_ones = Table(self.policy), [], {}
        for name, same_day in groupby(batches, lambda batch: batch.name):
            for batch in list(same_day)[0 if self.policy.replace == "none" else -1 :]:
                table.play(Write(batch, {Line(batch, number): None for number in range(len(batch.rows))}))
            rows = {line.row[:3] for line in table.rows.values()}
            versions += [(*row, open_ones.pop(row), name[:10]) for row in open_ones.keys() - rows]
            open_ones = dict.fromkeys(rows, name[:10]) | open_ones
        return sorted(versions + [(*row, start, "") for row, start in open_ones.items()])
