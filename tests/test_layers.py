"""Each folder of src/ includes only what the table in docs/architecture.md allows it."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def allowed():
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    reach = {}
    for folder, uses in rows:
        named = list(reach) if "all above" in uses else re.findall(r"\w+", uses)
        reach[folder] = {folder}.union(*(reach[name] for name in named))
    # The command line sees plain data and the facade, not what lies behind it.
    reach["cli"] = {"cli", "api", "schema", "base"}
    return reach


def test_includes_follow_the_table():
    reach = allowed()
    assert set(reach) == {folder.name for folder in (ROOT / "src").iterdir()}
    for path in (ROOT / "src").rglob("*.*"):
        folder = path.relative_to(ROOT / "src").parts[0]
        assert set(re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)) <= reach[folder], path
