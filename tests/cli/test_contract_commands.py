"""contract lint, contract diff, and JUnit."""

from xml.etree import ElementTree

import pytest
from project import col, key

pytestmark = pytest.mark.stores("sqlite")


def valid(*values):
    return [{"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}]


def test_lint_lists_each_rule(p):
    p.contract(key(), col("v", quality=[{"type": "text", "description": "be nice"}]))
    rules = p.elek("contract", "lint", "t.odcs.yaml").json["rules"]
    assert {(rule["column"], rule["rule"], rule["enforced"]) for rule in rules} == {
        ("k", "type", True),
        ("k", "primaryKey", True),
        ("v", "type", True),
        ("v", "text", False),
    }


def test_lint_points_at_a_fault(p):
    p.write(
        "c.yaml",
        "apiVersion: v3.1.0\nschema:\n  - name: t\n    properties:\n      - {name: v, logicalType: intger}\n",
    )
    said = p.elek("contract", "lint", "c.yaml", exit=2, text=True).stderr
    assert "c.yaml:5:32" in said and '"integer"' in said


# Before, after, and the modes in which that breaks.
CHANGES = [
    ([], [col("v")], set()),
    ([], [col("v", required=True)], {"backward"}),
    ([col("v", required=True)], [], {"forward"}),
    ([col("v")], [col("v", required=True)], {"backward"}),
    ([col("v", "decimal(8,2)")], [col("v", "decimal(10,2)")], {"forward"}),
    ([col("v", "decimal(8,2)")], [col("v", "decimal(8,3)")], {"backward", "forward"}),
    (
        [col("v", "integer", options={"maximum": 5})],
        [col("v", "integer", options={"maximum": 4})],
        {"backward"},
    ),
    (
        [col("v", "integer", options={"format": "i16"})],
        [col("v", "integer", options={"format": "i32"})],
        {"forward"},
    ),
    ([col("v", quality=valid("a"))], [col("v", quality=valid("a", "b"))], {"forward"}),
    ([col("v", options={"pattern": "a"})], [col("v", options={"pattern": "b"})], {"backward", "forward"}),
    ([col("v")], [col("v", unique=True)], {"backward"}),
    ([col("v", required=True)], [key("v", "string")], {"backward", "forward"}),
    ([col("v", id="x")], [col("w", id="x")], {"backward", "forward"}),
    (
        [col("o", "object", properties=[col("a")])],
        [col("o", "object", properties=[col("a", required=True)])],
        {"backward"},
    ),
]


@pytest.mark.parametrize(("before", "after", "breaks"), CHANGES)
def test_a_change(p, before, after, breaks):
    p.contract(key(), *before, file="old.yaml")
    p.contract(key(), *after, file="new.yaml")
    for mode in ("backward", "forward", "full"):
        broken = bool(breaks) if mode == "full" else mode in breaks
        changes = p.elek("contract", "diff", "old.yaml", "new.yaml", "--mode", mode, exit=int(broken)).json[
            "changes"
        ]
        assert changes and any(change["steps"] for change in changes) == broken


def test_diff_is_transitive(p):
    p.contract(key(), col("v"), file="1.yaml")
    p.contract(key(), file="2.yaml")
    p.contract(key(), col("v", "integer"), file="3.yaml")
    p.elek("contract", "diff", "2.yaml", "3.yaml")
    p.elek("contract", "diff", "1.yaml", "2.yaml", "3.yaml", "--junit", "out.xml", exit=1)
    assert ElementTree.parse(p.folder / "out.xml").find("testsuite").get("failures") == "1"


def test_check_writes_junit(p):
    p.contract(key(), col("v", "integer"))
    p.check("k,v\n1,<&\x1b>\n", "--junit", "out.xml", exit=1)
    cases = ElementTree.parse(p.folder / "out.xml").iter("testcase")
    assert {(case.get("classname"), case.get("name"), len(case)) for case in cases} == {
        ("t.k", "type", 0),
        ("t.k", "primaryKey", 0),
        ("t.v", "type", 1),
    }
