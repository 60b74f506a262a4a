"""Every read, write and sync of a load fails in turn. A second run must then end as a clean one does."""

import itertools
import resource
import shutil
import signal

import duckdb
import pytest
from project import Project, col, key, lines, thorough
from stores import Duckdb, Sqlite

pytestmark = [pytest.mark.release_only, pytest.mark.stores("sqlite")]


@pytest.fixture
def template(tmp_path, store_kind):
    """A store with one batch, and pending files that load, update, delete and reject."""
    folder = tmp_path / "template"
    p = Project(folder, {"sqlite": Sqlite, "duckdb": Duckdb}[store_kind](folder))
    p.contract(key(), col("v", "integer"))
    p.pipeline("in/{date}.csv", replace="file", models={"m": {"from": "t"}})
    p.load(lines("k,v", "1,1", "2,2", "3,bad"), "2026-07-01.csv")
    p.write("in/2026-07-01.csv", lines("k,v", "1,9", "3,3"))
    p.write("in/2026-07-02.csv", lines("k,v", "1,1", "3,3", "4,4", "5,bad"))
    return p


def copy_of(template):
    folder = template.folder.with_name("copy")
    shutil.rmtree(folder, ignore_errors=True)
    return Project(shutil.copytree(template.folder, folder), type(template.db)(folder))


def state(p):
    assert p.db.kind != "sqlite" or p.column("PRAGMA integrity_check") == ["ok"]
    return (
        p.rows("k, v"),
        p.sql("SELECT batch, line, fate, state, raw FROM elek_quarantine ORDER BY id"),
        p.sql(
            "SELECT batch, state, received, loaded, updated, duplicate, deleted FROM elek_batches ORDER BY id"
        ),
    )


def fail_at(p, step, mode, *flags):
    return p.fail_at(
        step, mode, "run", *flags, exit=(0, -signal.SIGKILL if mode in ("kill", "tear", "power") else 3)
    )


def stages_of(template):
    """The state before the run, and after each of its batches."""
    p = copy_of(template)
    stages = [state(p)]
    for end in ("2026-07-02", "2026-07-03"):
        p.run("--to", end)
        stages.append(state(p))
    return stages


@pytest.mark.parametrize("mode", ["once", "full", "power", *thorough("lasting", "kill")])
def test_every_step_fails_in_turn(template, mode):
    stages, reached = stages_of(template), set()
    for step in itertools.count(1):
        p = copy_of(template)
        if not fail_at(p, step, mode):
            break
        reached.add(stages.index(state(p)))
        assert p.sql("SELECT k, v FROM m ORDER BY k") in (stages[0][0], stages[-1][0])
        p.run()
        assert state(p) == stages[-1], f"after a fault at step {step}"
        assert p.sql("SELECT k, v FROM m ORDER BY k") == p.rows("k, v")
    # Under "power", the middle stage is only ever seen if a commit is durable before the next begins.
    assert reached == {0, 1, 2}


@pytest.mark.parametrize("mode", ["power", *thorough("lasting")])
def test_the_first_run_of_all_fails_in_turn(template, mode):
    template.db.clear()
    clean = copy_of(template)
    clean.run()
    expected = state(clean)
    for step in itertools.count(1, 3):
        p = copy_of(template)
        if not fail_at(p, step, mode):
            break
        p.run()
        assert state(p) == expected, f"after a fault at step {step}"
    assert step > 50


def test_a_load_that_spills_fails_along_the_way(template):
    template.write(
        "in/2026-07-03.csv",
        lines("k,v", *(f"{k * 7919 % 100_003},{k % 50 or 'bad'}" for k in range(120_000))),
    )
    clean = copy_of(template)
    clean.run()
    expected = state(clean)
    for step in (60 + 37 * n * n for n in itertools.count()):
        p = copy_of(template)
        if not fail_at(p, step, ["once", "full", "power"][step % 3], "--memory", "64MB"):
            break
        p.run()
        assert state(p) == expected, f"after a fault at step {step}"
    assert step > 500


@pytest.mark.stores("sqlite", "duckdb")
def test_the_kernel_refuses_more_bytes(template):
    template.write("in/2026-07-03.csv", lines("k,v", *(f"{k},1" for k in range(10, 200_000))))
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))  # noqa: E731
    with template.start("run", preexec_fn=limit) as process:
        assert process.wait() == 3
    assert template.status(exit=1).batches == {"committed": 3, "waiting": 1}
    assert template.run().counts == {"loaded": 199_990}


@pytest.mark.stores("duckdb")
@pytest.mark.parametrize("mode", ["kill", *thorough("lasting")])
def test_steps_fail_in_duckdb(template, mode):
    stages = stages_of(template)
    for step in itertools.count(1, 2):
        p = copy_of(template)
        if not fail_at(p, step, mode):
            break
        assert state(p) in stages
        p.run()
        assert state(p) == stages[-1], f"after a fault at step {step}"
        assert p.sql("SELECT k, v FROM m ORDER BY k") == p.rows("k, v")
    assert step > 8


@pytest.mark.stores("duckdb")
def test_a_write_to_duckdb_is_torn(template):
    """DuckDB alone refuses the file after some of these."""
    template.elek("prune", "--older-than", "9d")  # from the third checkpoint on, blocks are used again
    stages, refused = stages_of(template), 0
    for step in itertools.count(1):
        p = copy_of(template)
        if not fail_at(p, step, "tear"):
            break
        try:
            duckdb.connect(p.db.path, read_only=True).close()
        except duckdb.IOException:
            refused += 1
            p.status()
            assert state(p) in stages
            p.run()
            assert state(p) == stages[-1], f"after a fault at step {step}"
    assert refused > 0 and [path.name for path in p.folder.glob("*.duckdb*")] == [p.db.path.name]


@pytest.mark.stores("duckdb")
@pytest.mark.parametrize("mode", ["full", "kill"])
def test_making_a_duckdb_file_fails(template, mode):
    template.db.clear()
    for step in range(3, 8):
        p = copy_of(template)
        assert fail_at(p, step, mode)
        assert p.run().table["loaded"] == 3


@pytest.mark.stores("sqlite", "duckdb")
def test_runs_at_the_same_time_repeat_nothing(template):
    template.db.clear()
    for day in range(3, 29):
        template.write(
            f"in/2026-07-{day:02}.csv", lines("k,v", *(f"{day * 50 + k},{k or 'bad'}" for k in range(80)))
        )
    alone = copy_of(template)
    alone.run()
    for process in [template.start("run") for _ in range(5)]:
        with process:
            assert process.wait() == 0, process.stderr.read()
    assert state(template) == state(alone)
