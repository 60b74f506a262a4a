"""init --add: a pipeline gains tables, and loses nothing."""

import json

import pytest
import yaml
from project import key

pytestmark = pytest.mark.stores("sqlite")

TABLE = "{contract: t.odcs.yaml, source: {files: in/*.csv}}"
LAYOUTS = {
    "comments": f"# ours\nstore: store.db\ntables:\n  t: {TABLE} # the first\n  # u: later\n"
    "\n# then\nlock_timeout: 1s\n",
    "four spaces": "tables:\n    t:\n        contract: t.odcs.yaml\n# why\n"
    "        source:\n            files: in/*.csv\nstore: ${UNSET:-store.db}",
    "windows": f"\ufeffstore: store.db\r\ntables:\r\n  t: {TABLE}\r\n",
    "one line": f"store: store.db\ntables: {{t: {TABLE}}}\n",
    "json": json.dumps({"store": "store.db", "tables": {"t": yaml.safe_load(TABLE)}}, indent="\t") + "\n",
}


@pytest.fixture
def p(p):
    p.contract(key())
    p.write("in/a.csv", "k\n1\n")
    p.write("elek.yaml", LAYOUTS["comments"])
    p.write("returns.csv", "id,n\n1,2\n")
    return p


@pytest.mark.parametrize("layout", LAYOUTS)
def test_all_else_stays_as_it_was(p, layout):
    path = p.write("elek.yaml", LAYOUTS[layout])
    path.chmod(0o600)
    before = path.read_bytes()
    p.elek("init", "--add", "returns.csv")
    rest = iter(path.read_bytes())
    assert all(byte in rest for byte in before)
    assert path.stat().st_mode & 0o777 == 0o600
    result = p.run()
    assert (result.counts_of("t"), result.counts_of("returns")) == ({"loaded": 1}, {"loaded": 1})


@pytest.mark.parametrize(
    "text", ["store: store.db\n", "tables:\nstore: store.db\n", "store: store.db\ntables: {}"]
)
def test_the_first_table(p, text):
    p.write("elek.yaml", text)
    p.elek("init", "--add", "returns.csv")
    assert p.run().counts_of("returns") == {"loaded": 1}


def test_a_name_that_is_taken(p):
    p.write("other/t.csv", "id\n1\n")
    assert p.elek("init", "--add", "other/t.csv").json["drafts"][0]["table"] == "t_2"
    assert p.run().counts_of("t_2") == {"loaded": 1}


def test_files_that_are_read_already_are_left_out(p):
    said = p.elek("init", "--add", "in/a.csv", "returns.csv")
    assert [draft["table"] for draft in said.json["drafts"]] == ["returns"]
    assert "nothing to add" in p.elek("init", "--add", "returns.csv", exit=2).stderr


def test_a_pattern_with_a_variable(p):
    p.write("elek.yaml", LAYOUTS["comments"].replace("in/*.csv", '"${FOLDER:-./in}/*.csv"'))
    assert "nothing to add" in p.elek("init", "--add", "in/a.csv", exit=2).stderr


def test_a_pattern_that_would_take_another_tables_files(p):
    p.elek("init", "--add", "returns.csv")
    before = (p.folder / "elek.yaml").read_text()
    for name in "north", "south":
        p.write(f"{name}.csv", "a,b\nx,1\n")
    assert "files of returns" in p.elek("init", "--add", "north.csv", "south.csv", exit=2).stderr
    assert (p.folder / "elek.yaml").read_text() == before


def test_it_needs_a_pipeline_and_init_needs_none(p):
    assert "give --add" in p.elek("init", "returns.csv", exit=2).stderr
    assert "no pipeline to add to" in p.elek("init", "--add", "returns.csv", "-f", "x.yaml", exit=2).stderr
    assert "own store" in p.elek("init", "--add", "returns.csv", "--store", "x.db", exit=2).stderr
