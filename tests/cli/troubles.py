"""The faults and rivals that a command may meet."""

import signal
from urllib.parse import urlsplit

from servers import Cutter

FAULTS = {
    "sqlite": ["once", "lasting", "full", "kill", "power", "power", "race"],
    "duckdb": ["once", "lasting", "full", "kill", "kill", "race"],
    "postgres": ["cut", "cut", "cut", "lasting", "kill", "race"],
}
# About as many reads, writes and syncs as a command makes.
STEPS = {"sqlite": 90, "duckdb": 20, "postgres": 6}


def cut_the_line(p, chance, words, exits):
    port = urlsplit(p.store).port
    with Cutter(port, b"", chance.randint(1, 120), delivers=chance.random() < 0.5) as cutter:
        store = p.store.replace(f":{port}/", f":{cutter.server_address[1]}/")
        p.elek(*words, "--store", store, exit=exits)
        cutter.shutdown()
        return cutter.count <= 0


def race(p, commands, exits):
    for process in [p.start(*words) for words in commands]:
        output = b"".join(process.communicate()).decode()
        assert process.returncode in exits and "  differs " not in output, output
    return True


def meet_a_fault(p, chance, words, exits=(0, 1, 3), spared=(), rivals=()):
    """Gives the command once. Returns the fault, if it has struck."""
    fault = chance.choice([each for each in FAULTS[p.db.kind] if each not in spared])
    if fault == "race":
        struck = race(p, [words, words, chance.choice([words, *rivals])], (*exits, 2))
    elif fault == "cut":
        struck = cut_the_line(p, chance, words, exits)
    else:
        struck = p.fail_at(chance.randint(1, STEPS[p.db.kind]), fault, *words, exit=(*exits, -signal.SIGKILL))
    p.note_load([])
    return f"{p.db.kind} {fault}" if struck else None
