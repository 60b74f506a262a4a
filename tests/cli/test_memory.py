"""Small inputs that must not take much memory. Each runs under a limit on its address space."""

import resource

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from project import col, key, lines, thorough

pytestmark = pytest.mark.release_only


def run_within(p, megabytes, *words):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)

    with p.start(*words, "--threads", "2", preexec_fn=limit, text=True) as process:
        assert process.communicate(timeout=120) and process.returncode == 0, words


@pytest.mark.parametrize(
    ("column", "step", "result"),
    [
        ("v", "case when v = 'z' then 'y' else v end", "a"),
        ("x", "round(x * 1.1e0, 2)", 17.5),
        ("n", "least(n, n + 1)", 1),
    ],
)
def test_a_long_chain_of_steps(p, column, step, result):
    p.contract(key(), col("v"), col("x", "number"), col("n", "integer"))
    p.pipeline(models={"m": {"from": "t", "steps": [{"derive": {column: step}}] * 30}})
    p.write("in/a.csv", lines("k,v,x,n", "1,a,1,1"))
    run_within(p, 3000, "run")
    assert p.column(f"SELECT {column} FROM m") == [pytest.approx(result, 0.01)]


def test_a_deep_expression(p):
    p.contract(key(), col("x", "number"))
    deep = "round(" * 16 + "x" + " * 1.1e0, 2)" * 16
    p.pipeline(models={"m": {"from": "t", "steps": [{"derive": {"x": deep}}]}})
    p.write("in/a.csv", lines("k,x", "1,1"))
    run_within(p, 3000, "run")
    assert p.column("SELECT x FROM m") == [pytest.approx(4.6, 0.01)]


@pytest.mark.stores("sqlite")
@pytest.mark.parametrize("is_nested", [False, True])
def test_parquet_rows_that_share_one_long_value(p, is_nested):
    shared = pa.DictionaryArray.from_arrays([0] * 1500, ["x" * 2**20])
    values = pa.ListArray.from_arrays(range(1501), shared) if is_nested else shared
    pq.write_table(
        pa.table({"k": range(1500), "v": values}),
        p.folder / "a.parquet",
        store_schema=False,
        dictionary_pagesize_limit=2**22,
    )
    p.contract(key(), col("v", "array" if is_nested else "string"))
    run_within(p, 1500, "check", "t.odcs.yaml", "a.parquet", "--memory", "64MB")


@pytest.mark.stores("sqlite")
def test_many_small_files(p):
    p.contract(key())
    p.pipeline()
    for k in range(200):
        p.write(f"in/{k}.csv", lines("k", k))
    run_within(p, 1500, "run")
    assert len(p.rows("k")) == 200


@pytest.mark.stores("duckdb")
@pytest.mark.parametrize(("rows", "columns", "size"), [(150, 1, 2**20), *thorough((30_000, 300, 4))])
def test_wide_rows_fit_the_usual_budget(p, rows, columns, size):
    names = [f"c{n}" for n in range(columns)]
    p.contract(key(), *map(col, names))
    p.pipeline(on_change="update")
    for name, fate in ("a", "loaded"), ("b", "updated"):
        records = (",".join([str(k), *[f"{name}{k}".ljust(size, "x")] * columns]) for k in range(rows))
        assert p.load(lines(",".join(["k", *names]), *records), f"{name}.csv").counts == {fate: rows}


@pytest.mark.stores("duckdb")
def test_a_migration_of_wide_rows_fits_it_too(p):
    p.contract(key(), col("n", "integer"), col("v"))
    p.load(lines("k,n,v", *(f"{k},{k}," + str(k).ljust(2**20, "x") for k in range(150))))
    p.contract(key(), col("n"), col("v"))
    assert p.elek("migrate").json["migrated"] == [{"table": "t", "rows_rewritten": 150, "quarantined": 0}]
