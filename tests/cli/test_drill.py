"""`elek drill`, with the answers that are known for the meters."""

import json
import re
import shutil

import pytest
from project import ROOT, col, key

pytestmark = pytest.mark.stores("sqlite")
LOST = [11, 14, 20, 33, 62, 63, 90, 94, 105, 106, 132, 140, 148, 161, 171, 175, 177, 183, 194]
NINETEEN = ["--where", f"subscriber in ({', '.join(f"'A{number:03}'" for number in LOST)})"]


@pytest.fixture
def meters(p):
    shutil.copytree(
        ROOT / "examples/meters", p.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.db*")
    )
    return p


def edit(p, pattern, new=""):
    p.write("elek.yaml", re.sub(pattern, new, (p.folder / "elek.yaml").read_text()))


@pytest.fixture
def unchecked(meters):
    edit(meters, r"    checks:\n(      - .*\n)+|      manifest: .*\n")
    return meters


def drill(p, *words, exit=(0, 1)):
    return p.elek("drill", *words, exit=exit).json["drill"]


def faults(result):
    (table,) = result["tables"].values()
    return {fault["fault"]: fault for fault in table["faults"]}


def fault(p, name, *words, **options):
    return faults(drill(p, "--fault", name, *words, **options))[name]


def verdicts(result):
    return {name: found["verdict"] for name, found in faults(result).items()}


def test_without_checks_nineteen_lost_meters_are_silent(unchecked):
    lost = fault(unchecked, "at_most_once", *NINETEEN, exit=1)
    assert (lost["verdict"], lost["rows"], lost["fates"]["loaded"]) == ("silent", 19, 181)
    differences, months, means = lost["models"].values()
    assert (differences["rows"], differences["clean_rows"]) == (2162, 2200)
    assert (months["spoilt"], months["cells"]) == (10, 55)
    moves = {move["cell"].split()[-1]: move["by"] for move in means["moves"]}
    assert moves == {"merkez": -9.18, "kuzey": -22.64, "dogu": -9.81, "bati": -28.36, "guney": -20.28}
    assert lost["proposal"] == "tables:\n  readings:\n    checks:\n      - {name: steady_volume, volume: 5%}"


def test_sent_twice_they_are_absorbed(unchecked):
    twice = fault(unchecked, "at_least_once", *NINETEEN, exit=0)
    assert (twice["verdict"], twice["fates"]["duplicate"]) == ("absorbed", 19)


def test_litres_spoil_ten_cells_and_no_mean(unchecked):
    litres = fault(unchecked, "unit_x1000")
    assert [model["spoilt"] for model in litres["models"].values()][1:] == [10, 0]
    assert litres["verdict"] == "silent" and "scale: [reading]" in litres["proposal"]


def test_a_missing_region_spoils_two(unchecked):
    north = fault(unchecked, "missing_group", "--group", "region=kuzey")
    assert north["models"]["region_by_month"]["missing"] == north["models"]["region_by_month"]["spoilt"] == 2
    assert "complete: [region]" in north["proposal"]


def test_with_all_checks_nothing_is_silent_and_all_is_seen_in_july(meters, validator):
    edit(meters, r"\n    window:", f"\n    validator: {validator.url}\n    window:")
    edit(meters, r"\nmodels:", f"\nnotify: {validator.url}\nlineage: {validator.url}\nmodels:")
    before = {path: path.read_bytes() for path in meters.folder.rglob("*.*")}
    result = drill(meters, "--schedule", "both", "--sweep", exit=0)
    assert result["tables"]["readings"]["batch"] == "incoming/2026-07.csv"
    assert (result["caught"], result["absorbed"], result["false_alarms"]) == (10, 5, [])
    for found in faults(result).values():
        if found["verdict"] == "caught":
            seen = [(alarm["windows_later"], alarm["delay_seconds"]) for alarm in found["caught"].values()]
            assert seen == [(0, 31 * 86400), (0, 0)]
    assert result["tables"]["readings"]["unseen"] == []
    assert validator.requests == [] and before == {
        path: path.read_bytes() for path in meters.folder.rglob("*.*")
    }


def test_a_tight_limit_is_a_false_alarm_and_catches_nothing_by_that(meters):
    edit(meters, "within: 50%", "within: 25%, history: 5")
    result = drill(meters, "--fault", "at_least_once", exit=0)
    assert {alarm["name"] for alarm in result["false_alarms"]} == {"steady_use"}
    assert verdicts(result) == {"at_least_once": "absorbed"}


def test_the_sweep_finds_the_band_that_a_volume_check_leaves(meters):
    edit(meters, r"      manifest: .*\n")
    table = drill(meters, "--fault", "exactly_once", "--sweep", exit=1)["tables"]["readings"]
    assert table["unseen"] == [{"from": 1, "to": 10}] and "manifest" in table["sweep_proposal"]
    assert table["sweep"][-1] == {"rows": 200, "verdict": "caught", "caught_by": "every_region_reports"}
    assert "manifest" in fault(meters, "at_most_once", "--share", "1%")["proposal"]


def test_a_seed_repeats_it(unchecked):
    first, again, other = (fault(unchecked, "at_most_once", "--seed", seed) for seed in "112")
    assert first == again != other


def days(p, ending="csv", **settings):
    p.pipeline("in/{date}." + ending, **settings)
    for day in range(1, 29):
        rows = [{"k": 100 * day + k, "day": f"2026-02-{day:02}", "n": 10 + k} for k in range(30)]
        text = [",".join(map(str, row.values())) if ending == "csv" else json.dumps(row) for row in rows]
        p.write(
            f"in/2026-02-{day:02}.{ending}", ("k,day,n\n" if ending == "csv" else "") + "\n".join(text) + "\n"
        )


@pytest.mark.stores("sqlite", "duckdb", "postgres")
def test_each_proposal_holds_on_each_store(p, other):
    p.contract(col("k", "integer"), col("day", "date"), col("n", "integer"))
    days(p, "jsonl")
    scratch = ["--scratch", other.store] if p.db.kind == "postgres" else []
    words = ["--batches", "5", "--fault", "renamed,at_least_once,numbers_as_text", *scratch]
    found = faults(drill(p, *words, exit=1))
    assert found["renamed"]["verdict"] == "caught"
    assert "window: {column: day, every: day}" in found["at_least_once"]["proposal"]
    assert not p.has_table("t") and not other.has_table("t")
    days(
        p,
        "jsonl",
        source={"extra_columns": "hold", "strict": True},
        window={"column": "day"},
        checks=[{"name": "v", "volume": "5%"}],
    )
    stages = [alarm["caught"]["batch"]["stage"] for alarm in faults(drill(p, *words, exit=0)).values()]
    assert stages == ["batch", "table", "rows"]


def test_damage_that_a_later_file_overwrites_was_served_all_the_same(p):
    p.contract(key(), col("n", "integer"))
    p.pipeline("in/{date}.csv", on_change="update")
    for day in range(1, 5):
        p.write(f"in/2026-02-0{day}.csv", f"k,n\n1,{day}\n2,{day}\n")
    result = drill(p, "--fault", "unit_x100,at_most_once,at_least_once", exit=1)
    assert list(verdicts(result).values()) == ["silent", "silent", "absorbed"]


def test_a_run_on_each_arrival_sees_it_sooner_and_reads_more(p):
    p.contract(key(), col("day", "date"), col("n", "integer", required=True))
    models = {"m": {"from": "t", "steps": [{"group": ["window"]}, {"summarize": {"total": "sum(n)"}}]}}
    days(p, window={"column": "day", "every": "week"}, models=models)
    result = drill(p, "--fault", "renamed,late", "--schedule", "both", "--batch", "2026-02-17")
    assert [alarm["delay_seconds"] for alarm in faults(result)["renamed"]["caught"].values()] == [
        6 * 86400,
        0,
    ]
    assert verdicts(result)["late"] == "absorbed"
    batch, stream = result["schedules"].values()
    assert (batch, stream["runs"]) == ({"runs": 5, "rows_read": 2 * 840}, 28) and stream[
        "rows_read"
    ] > 4 * 840


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--fault", "lat"], 'did you mean "late"'),
        (["--fault", "unit_x100", "--column", "region"], "none of the faults"),
        (["--batch", "2030-01"], "there is no batch"),
        (["--where", "reading < 0"], "picks none"),
        (["--group", "region=mars"], "none of its rows has"),
        (["--scratch", "meters.db"], "does not use"),
        (["--html", "meters.db"], "must end in .html"),
    ],
)
def test_a_wrong_drill_is_refused(meters, words, message):
    assert message in meters.elek("drill", *words, exit=2).stderr


@pytest.mark.parametrize(
    ("files", "settings", "own_faults"),
    [
        ("in/{date}.csv", {}, []),
        ("in/{date}.csv", {"replace": "table"}, ["cut_snapshot"]),
        ("in/*.csv", {"key": []}, ["overwritten", "sent_again"]),
    ],
)
def test_a_changed_source_is_caught_without_any_setting(p, files, settings, own_faults):
    p.contract(key("name", "string"), col("amount", "decimal(12,2)"))
    p.pipeline(files, on_error="breaker", **settings)
    for number in range(1, 9):
        day = 0 if "replace" in settings else number
        rows = (f"n{day}-{k},{20 + k * 7 % 61}.{(k + number) % 90 + 10}\n" for k in range(60))
        p.write(f"in/2026-07-0{number}.csv", "name,amount\n" + "".join(rows))
    result = drill(p)
    found = verdicts(result)
    caught = [
        "renamed",
        "dropped_column",
        "unit_x100",
        "half_written",
        "missing_folder",
        "decimal_commas",
        "totals_row",
    ]
    assert {name: found[name] for name in caught + own_faults} == dict.fromkeys(caught + own_faults, "caught")
    assert (found["moved_folder"], result["false_alarms"]) == ("absorbed", [])
