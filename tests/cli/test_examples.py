"""The examples, and the output that the README shows of them."""

import os
import re
import subprocess

from project import ELEK, ROOT


def test_the_shop_demo(p):
    environment = os.environ | {"ELEK": str(ELEK)}
    demo = subprocess.run(
        [ROOT / "examples/shop/demo", p.folder], env=environment, capture_output=True, text=True, check=True
    )
    first, second, third = demo.stdout.split("$ elek run\n")[1:]
    assert all(
        fate in first for fate in ("loaded", "updated", "duplicate", "stale", "conflict", "quarantined")
    )
    assert "nothing new" in second and "received" not in second
    assert "halted" in third
    shown = re.search(r"\$ elek run\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert set(shown.splitlines()) <= set(first.splitlines())
