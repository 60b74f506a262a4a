"""The rules of loading, one row at a time in memory, with none of elek's machinery.

A row is (k, v, n, note): a key, some content, a version, and a column that is ignored.
"""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field

BAD = "bad"  # as a row's n, it gets the row quarantined


@dataclass
class Row:
    row: tuple
    arrival: tuple  # name, version, line


@dataclass
class State:
    table: dict = field(default_factory=dict)
    claims: dict = field(default_factory=dict)  # (key, name): the row as that file has it too
    offers: dict = field(default_factory=dict)  # (key, name): that file's best row
    kept: list = field(default_factory=list)  # the open quarantine: (Row, fate)
    committed: dict = field(default_factory=dict)  # name: version
    totals: Counter = field(default_factory=Counter)


@dataclass
class Model:
    keyed: bool
    on_change: str
    replace: str
    versioned: bool
    min_rows: int
    maximum: int = 5  # of n
    outage: bool = False  # of the validator
    state: State = field(default_factory=State)
    settled: dict = field(default_factory=dict)  # name: rows, and whether they were loaded
    held: dict = field(default_factory=dict)  # name: rows

    def run(self, files):
        """Returns the counts of the run."""
        counts = self.rejudge(["unverified"])
        for name in sorted(files):
            rows = files[name]
            self.held.pop(name, None)
            if self.settled.get(name, [None])[0] == rows:
                continue
            before = deepcopy(self.state)
            fates = self.load(name, rows)
            if self.must_hold(before, name, rows, fates):
                self.state, self.held[name] = before, rows
                return counts + Counter(halted=len(rows))
            self.settled[name] = rows, True
            counts += fates
        return counts

    def release(self, name):
        self.settled[name] = self.held.pop(name), True
        return self.load(name, self.settled[name][0])

    def discard(self, name):
        self.settled[name] = self.held.pop(name), False
        self.state.totals["halted"] += len(self.settled[name][0])

    def rejudge(self, fates, overwrite=False):
        state, counts = self.state, Counter()
        for batch in sorted({row.arrival[:2] for row, fate in state.kept if fate in fates}):
            picked = [(row, fate) for row, fate in state.kept if row.arrival[:2] == batch and fate in fates]
            state.kept = [entry for entry in state.kept if entry not in picked]
            state.totals -= Counter(fate for _, fate in picked)
            counts += self.merge(
                *batch, sorted((row for row, _ in picked), key=lambda row: row.arrival), overwrite
            )
        return counts

    def status(self):
        return self.state.totals + Counter(halted=sum(len(rows) for rows in self.held.values()))

    def exit(self):
        return 1 if self.held else 3 if self.state.totals["unverified"] else 0

    def replaceable(self, stored, name):
        return self.replace == "table" or (self.replace == "file" and stored.arrival[0] == name)

    def outdated(self, name, version):
        return self.replace == "table" and any(
            other > (name, version) for other in self.state.committed.items()
        )

    def must_hold(self, before, name, rows, fates):
        known_bytes = any(other != name and known == (rows, True) for other, known in self.settled.items())
        if not self.keyed and self.replace != "table" and rows and known_bytes:
            return True
        rejected = fates["quarantined"] + fates["conflict"]
        replaceable = sum(self.replaceable(stored, name) for stored in before.table.values())
        too_many = lambda part, whole: part >= self.min_rows and part * 2 > whole  # noqa: E731
        return (
            (rows and rejected == len(rows))
            or too_many(rejected, len(rows))
            or too_many(fates["deleted"], replaceable)
        )

    def load(self, name, rows):
        state = self.state
        version = state.committed[name] = state.committed.get(name, 0) + 1
        state.claims = {claim: row for claim, row in state.claims.items() if claim[1] != name}
        for row, fate in list(state.kept):
            if row.arrival[0] == name and (fate != "unverified" or self.replace != "none"):
                state.kept.remove((row, fate))
                if fate == "unverified":
                    state.totals.update(unverified=-1, stale=1)
        incoming = [Row(row, (name, version, line)) for line, row in enumerate(rows)]
        state.offers = {offer: row for offer, row in state.offers.items() if offer[1] != name}
        old = {key: stored.row for key, stored in state.table.items() if self.replaceable(stored, name)}
        fates = self.merge(name, version, incoming)
        for key in old if self.versioned else ():
            if state.table[key].row != old[key]:
                state.table[key] = self.best_offer(key) or state.table[key]
        for key in set() if self.outdated(name, version) else set(old) - set(self.keys(incoming)):
            row = state.table.pop(key).row
            if heir := self.best_offer(key):
                state.table[key] = heir
            elif heirs := [claim for claim in state.claims.values() if claim.row[:3] == row[:3]]:
                state.table[key] = min(heirs, key=lambda claim: claim.arrival)
            else:
                fates["deleted"] += 1
                state.totals["deleted"] += 1
        return fates

    def rank(self, entry):
        return (entry.row[2] if self.versioned else 0, entry.arrival)

    def best_offer(self, key):
        """What the files now have for a key that one of them has mended."""
        mends = self.on_change == "update" and self.replace == "file"
        offers = [row for offer, row in self.state.offers.items() if mends and offer[0] == key]
        return max(offers, key=self.rank, default=None)

    def keys(self, rows):
        ranks = Counter()
        for row in rows:
            content = row.row[:3]
            ranks[content] += 1
            yield (
                content[0]
                if self.keyed
                else (self.replace == "table" or row.arrival[0], content, ranks[content])
            )

    def merge(self, name, version, rows, overwrite=False):
        table, fates, claimed = self.state.table, Counter(), set()
        for incoming, key in zip(rows, self.keys(rows), strict=True):
            stored = table.get(key)
            if incoming.row[2] == BAD or incoming.row[2] > self.maximum:
                fate, wins = "quarantined", False
            elif self.outage:
                fate, wins = "unverified", False
            else:
                supersedes = (
                    stored and self.replaceable(stored, name) and stored.arrival[:2] != (name, version)
                )
                fate, wins = self.fate(
                    incoming, stored, supersedes and key not in claimed, self.outdated(name, version)
                )
                claimed.add(key)
            if fate == "conflict" and overwrite:
                fate, wins = "updated", True
            fates[fate] += 1
            if fate in ("quarantined", "conflict", "unverified"):
                self.state.kept.append((incoming, fate))
            else:
                offers = self.state.offers
                offers[key, name] = max(offers.get((key, name), incoming), incoming, key=self.rank)
            if fate == "duplicate" and self.replace == "file" and stored.arrival[0] != name:
                loser = stored if wins else incoming
                self.state.claims[key, loser.arrival[0]] = loser
            if wins:
                table[key] = incoming
        self.state.totals += fates
        return fates

    def fate(self, incoming, stored, supersedes, outdated):
        equal = stored is not None and stored.row[:3] == incoming.row[:3]
        if outdated:
            return ("duplicate" if equal else "stale"), False
        if stored is None:
            return "loaded", True
        if supersedes:
            return ("duplicate" if equal else "updated"), True
        if self.on_change == "conflict":
            return ("duplicate" if equal else "conflict"), equal and incoming.arrival < stored.arrival
        wins = self.rank(incoming) > self.rank(stored)
        return ("duplicate" if equal else "updated" if wins else "stale"), wins
