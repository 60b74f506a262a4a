"""Runs clang-format, ruff, mypy and clang-tidy. With --format, rewrites the files instead.

clang-tidy reads the units that the build compiles. With --each-file it also compiles each file alone, for the
few checks that look only at the file that they are given.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# clang-tidy takes seconds a file, so a pass is remembered by everything that could change it.
PASSED = Path(os.environ["ELEK_PREFIX"]) / "tidy-passed"
IN_UNITS = "-bugprone-suspicious-include"
ALONE = "-*,misc-unused-alias-decls,misc-unused-using-decls,readability-redundant-preprocessor"


def run(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT).returncode == 0


@cache
def own_includes(path: Path) -> frozenset[Path]:
    """The file and the project's headers that it includes, however indirectly."""
    names = re.findall(r'^#include "(.+\.h)"', path.read_text(), re.MULTILINE)
    headers = [folder / name for name in names for folder in (ROOT / "src", ROOT / "tests")]
    return frozenset({path}).union(*(own_includes(header) for header in headers if header.exists()))


def clang_flags(command: str) -> list[str]:
    """GCC's flags that clang needs too, and where GCC keeps its standard library."""
    compiler, *words = shlex.split(command)
    flags = [word for word in words if word.startswith(("-I", "-D", "-std="))]
    prefix = Path(compiler).parent.parent
    (gcc,) = prefix.glob("lib/gcc/*/*")
    target = gcc.parent.name
    return [
        *flags,
        f"--target={target}",
        f"--gcc-install-dir={gcc}",
        f"--sysroot={prefix / target / 'sysroot'}",
        f"-isystem{prefix / 'include'}",
    ]


def sources_of(unit: Path) -> list[Path]:
    if unit.parent.name == "Unity":
        return [Path(name) for name in re.findall(r'^#include "(.+)"', unit.read_text(), re.MULTILINE)]
    return [unit] if unit.suffix == ".cc" else []


def tidy(unit: Path, command: str, checks: str) -> bool:
    flags = clang_flags(command)
    read = sorted(frozenset[Path]().union(*map(own_includes, sources_of(unit))))
    inputs = [path.read_text() for path in (ROOT / ".clang-tidy", *read)]
    stamp = PASSED / hashlib.sha256(repr((inputs, flags, checks)).replace(str(ROOT), "").encode()).hexdigest()
    if stamp.exists():
        return True
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}", f"--checks={checks}"]
    done = subprocess.run(["clang-tidy", *options, str(unit), "--", *flags], capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def tidy_all(each_file: bool) -> bool:
    PASSED.mkdir(exist_ok=True)
    entries = json.loads((ROOT / "build/release/compile_commands.json").read_text())
    units = [(Path(entry["file"]), entry["command"]) for entry in entries]
    jobs = [(unit, command, IN_UNITS) for unit, command in units if sources_of(unit)]
    if each_file:
        jobs += [(source, command, ALONE) for unit, command in units for source in sources_of(unit)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda job: tidy(*job), jobs))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return all(results)


def main() -> bool:
    sources = [
        path for folder in ("src", "tests", "python", "examples") for path in (ROOT / folder).rglob("*")
    ]
    sources = [path for path in sources if path.suffix in (".cc", ".h")]
    if sys.argv[1:] == ["--format"]:
        return run("clang-format", "-i", *sources) & run("ruff", "format") & run("ruff", "check", "--fix")
    return (
        run("clang-format", "--dry-run", "--Werror", *sources)
        & run("ruff", "format", "--check")
        & run("ruff", "check")
        & run("mypy")
        & tidy_all(each_file="--each-file" in sys.argv)
    )


if __name__ == "__main__":
    sys.exit(not main())
