"""Seeded histories equal the plain model, also when faults strike. `make soak` draws many more of those."""

import signal
from urllib.parse import urlsplit

import pytest
from history import History
from project import thorough
from servers import Cutter

pytestmark = pytest.mark.release_only

FAULTS = {
    "sqlite": ["once", "lasting", "full", "kill", "power", "power", "race"],
    "duckdb": ["once", "lasting", "full", "kill", "kill", "race"],
    "postgres": ["cut", "cut", "cut", "lasting", "kill", "race"],
}
# About as many reads, writes and syncs as a command makes.
STEPS = {"sqlite": 90, "duckdb": 20, "postgres": 6}


def cut_the_line(p, chance, words):
    port = urlsplit(p.store).port
    with Cutter(port, b"", chance.randint(1, 120), delivers=chance.random() < 0.5) as cutter:
        store = p.store.replace(f":{port}/", f":{cutter.server_address[1]}/")
        p.elek(*words, "--store", store, exit=(0, 1, 3))
        cutter.shutdown()
        return cutter.count <= 0


class TroubledHistory(History):
    """Each command first meets a fault, and is then given again."""

    def __init__(self, p, validator, seed, note):
        super().__init__(p, validator, seed)
        self.note, self.injected = note, 0

    def expect(self, counts, *words, exit=(0, 1, 3)):
        fault = self.chance.choice(FAULTS[self.p.db.kind])
        # A batch can be released only once.
        again = (0, 1, 2, 3) if words[0] == "release" else (0, 1, 3)
        if fault == "race":
            struck = self.race(words, again)
        elif fault == "cut":
            struck = cut_the_line(self.p, self.chance, words)
        else:
            step = self.chance.randint(1, STEPS[self.p.db.kind])
            struck = self.p.fail_at(step, fault, *words, exit=(0, 1, 3, -signal.SIGKILL))
        if struck:
            self.note("fault", f"{self.p.db.kind} {fault}")
        if struck and fault != "race":
            self.injected += 1
            self.p.elek(*words, exit=again if words[0] == "release" else exit)
        self.verify_table()

    def race(self, words, exits):
        for process in [self.p.start(*words) for _ in range(self.chance.randint(2, 3))]:
            assert process.communicate() and process.returncode in exits
        return True


@pytest.mark.stores(*["sqlite"] * 4, "postgres", "postgres", "duckdb")
@pytest.mark.parametrize("seed", [*range(4), *thorough(*range(4, 12))])
def test_a_history(p, validator, seed, request):
    """Each entry of `stores` draws its own histories, and the quicker stores get more."""
    history = History(p, validator, request.node.callspec.id)
    for _ in range(10):
        history.step()
    history.verify_totals()


def test_a_troubled_history(p, validator, soak_seed, request, record_property):
    history = TroubledHistory(p, validator, request.node.callspec.id, record_property)
    for _ in range(history.chance.choice([2, 2, 2, 4])):
        history.step()
    # A fault may be set for a step that its command never reaches.
    for _ in range(30):
        if not history.injected:
            history.step()
    assert history.injected, "no fault struck, so this history has tested none"
    history.verify_totals()
    assert p.db.kind != "sqlite" or p.column("PRAGMA integrity_check") == ["ok"]
