"""The rules of loading, one row at a time in memory, with none of elek's machinery.

A row is (k, v, n, note): a key, some content, a version, and a column that is ignored.
"""

from collections import Counter
from dataclasses import dataclass, field

BAD = "bad"  # as a row's n, it gets the row quarantined


@dataclass
class Stored:
    row: tuple
    arrival: tuple  # name, version, line


@dataclass
class Model:
    keyed: bool
    on_change: str
    replace: str
    versioned: bool
    min_rows: int
    table: dict = field(default_factory=dict)
    committed: dict = field(default_factory=dict)  # name: (version, rows)
    totals: Counter = field(default_factory=Counter)
    claims: dict = field(default_factory=dict)  # (key, name): the row as that file has it too
    held: dict = field(default_factory=dict)  # name: rows

    def run(self, files):
        """Returns the counts of the run, and whether it ends with a held batch."""
        counts = Counter()
        for name in sorted(files):
            rows = files[name]
            self.held.pop(name, None)
            if name in self.committed and self.committed[name][1] == rows:
                continue
            version = self.committed.get(name, (0,))[0] + 1
            table = dict(self.table)
            claims = {claim: row for claim, row in self.claims.items() if claim[1] != name}
            fates = self.merge(table, claims, name, version, rows)
            if self.must_hold(name, rows, fates):
                self.held[name] = rows
                return counts + Counter(halted=len(rows)), True
            self.table, self.claims, self.committed[name] = table, claims, (version, rows)
            counts += fates
            self.totals += fates
        return counts, False

    def status(self):
        return self.totals + Counter(halted=sum(len(rows) for rows in self.held.values()))

    def replaceable(self, stored, name):
        return self.replace == "table" or (self.replace == "file" and stored.arrival[0] == name)

    def must_hold(self, name, rows, fates):
        known_bytes = any(other != name and known == rows for other, (_, known) in self.committed.items())
        if not self.keyed and self.replace != "table" and rows and known_bytes:
            return True
        rejected = fates["quarantined"] + fates["conflict"]
        replaceable = sum(self.replaceable(stored, name) for stored in self.table.values())
        too_many = lambda part, whole: part >= self.min_rows and part * 2 > whole  # noqa: E731
        return (
            (rows and rejected == len(rows))
            or too_many(rejected, len(rows))
            or too_many(fates["deleted"], replaceable)
        )

    def merge(self, table, claims, name, version, rows):
        fates, ranks, present = Counter(), Counter(), set()
        outdated = self.replace == "table" and any(other > name for other in self.committed)
        old = {key for key, stored in table.items() if self.replaceable(stored, name)}
        unclaimed = set(old)
        for line, row in enumerate(rows):
            key = row[0] if self.keyed else (self.replace == "table" or name, row[:3], ranks[row[:3]])
            ranks[row[:3]] += 1
            present.add(key)
            if row[2] == BAD:
                fates["quarantined"] += 1
                continue
            incoming = Stored(row, (name, version, line))
            fate, wins = self.fate(incoming, table.get(key), key in unclaimed, outdated)
            unclaimed.discard(key)
            fates[fate] += 1
            if fate == "duplicate" and self.replace == "file" and table[key].arrival[0] != name:
                loser = table[key] if wins else incoming
                claims[key, loser.arrival[0]] = loser
            if wins:
                table[key] = incoming
        for key in set() if outdated else old - present:
            row = table.pop(key).row
            if heirs := [claim.arrival for claim in claims.values() if claim.row[:3] == row[:3]]:
                table[key] = Stored(row, min(heirs))
            else:
                fates["deleted"] += 1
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
        rank = lambda entry: (entry.row[2] if self.versioned else 0, entry.arrival)  # noqa: E731
        wins = rank(incoming) > rank(stored)
        return ("duplicate" if equal else "updated" if wins else "stale"), wins
