"""How long `why` takes on a long past, and the time and memory of `show`, `reload` and `move`."""

import random
import statistics
from contextlib import ExitStack
from pathlib import Path

import stores
from changes import configure, start_afresh, timed, write
from stores import KINDS

BATCH_ROWS = 5000


def write_past(rows: int) -> None:
    """New keys ascend. One row in a hundred updates any earlier key, and one in a hundred is bad."""
    chance = random.Random(1)
    for number, start in enumerate(range(0, rows, BATCH_ROWS)):
        with open(f"changes/{number:06}.csv", "w") as out:
            out.write("k,n,v\n")
            out.writelines(
                f"{k},{k % 100_003 if k % 100 else 'bad'},page {k * 31 % 9973}\n"
                for k in range(start, start + BATCH_ROWS)
            )
            out.writelines(
                f"{chance.randrange(start + 1)},{number},again\n" for _ in range(BATCH_ROWS // 100)
            )


def why(rows: int, runs: int) -> str:
    """The store is moved from kind to kind. Each has the time of the slowest of four keys."""
    said: list[str] = []
    keys = (
        4711,
        rows // 2,
        rows - 1,
        rows + 1,
    )  # an early one, a rejected one, the last, and one that never came
    with ExitStack() as stack:
        for kind in KINDS:
            store = stack.enter_context(stores.opened(kind))
            if said:
                seconds, peak = timed("move", store.location)
                configure(store)
            else:
                start_afresh(store)
                configure(store)
                write_past(rows)
                seconds, peak = timed("run")
            times = [statistics.median(timed("why", "clicks", str(k))[0] for _ in range(runs)) for k in keys]
            said.append(f"{kind} filled in {seconds:.0f} s and {peak} MB, why {max(times):.2f} s")
    return "; ".join(said)


def life(rows: int, _runs: int) -> str:
    """On a table of which a second file has updated every tenth row."""
    said = []
    for kind in KINDS:
        with stores.opened(kind) as store:
            start_afresh(store)
            configure(store)
            write("0.csv", range(rows), 0)
            write("1.csv", range(0, rows, 10), 1)
            commands = {
                "load": ["run"],
                "as-of": ["show", "clicks", "--as-of", "changes/0.csv", "--out", "then.csv"],
                "since": ["show", "clicks", "--since", "changes/0.csv", "--out", "since.csv"],
                "reload": ["reload", "clicks", "--why", "timing"],
                "move": ["move", "moved.db"],
            }
            found = {name: timed(*words) for name, words in commands.items()}
            Path("moved.db").unlink()
        said.append(kind + ",".join(f" {name} {s:.1f} s in {peak} MB" for name, (s, peak) in found.items()))
    return "; ".join(said)
