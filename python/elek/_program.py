"""The `elek` command."""

import os
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("bin") / "elek"


def main() -> None:
    os.execv(PROGRAM, ["elek", *sys.argv[1:]])
