"""The archive, the wheel and the library, each on the example shop."""

import os
import re
import subprocess
import sys
import tarfile

import pytest


@pytest.fixture(scope="module")
def build_environment(root):
    return subprocess.check_output([root / "tools/env", "build"], text=True).strip()


@pytest.fixture
def elsewhere(root, build_environment, shop):
    """Runs a command for which the checkout and the build environment are empty folders."""

    def run(*command, **variables):
        hide = 'for folder in "$1" "$2"; do mount -t tmpfs none "$folder" || exit; done; shift 2; exec "$@"'
        isolated = ["unshare", "-Urm", "sh", "-c", hide, "sh", root, build_environment, *command]
        done = subprocess.run(
            isolated, env={"PATH": "/usr/bin:/bin", **variables}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert run("ls", "-A", build_environment) == ""
    return run


def test_the_archive(root, tmp_path, shop, elsewhere):
    (archive,) = (root / "build/dist").glob("*.tar.gz")
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    home = next(tmp_path.glob("elek-*")).rename(tmp_path / "moved here")
    elek = home / "bin/elek"
    assert re.fullmatch(r"elek \d+\.\d+\.\d+ \(ledger format \d+\)\n", elsewhere(elek, "--version"))
    for store in "shop.db", "shop.duckdb":
        assert "1,069 loaded" in elsewhere(elek, "run", "--store", store)
    elsewhere(
        elek,
        "init",
        "-f",
        "../zoned.yaml",
        "incoming/orders/2026-06-01.csv",
        "--timezone",
        "Asia/Kolkata",
        "--encoding",
        "windows-1252",
    )

    complete = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _elek; echo "${COMPREPLY[@]}"'
    script = home / "share/bash-completion/completions/elek"
    for words, expected in (
        ("elek dri", "drill"),
        ("elek contract d", "diff"),
        ("elek run --fo", "--follow"),
        ("elek check f", ""),
    ):
        assert elsewhere("bash", "-c", complete, script, *words.split()).strip() == expected
    assert ".SS elek quarantine export\n" in (home / "share/man/man1/elek.1").read_text()


def test_the_wheel(site, elsewhere):
    assert "1,069 loaded" in elsewhere(site / "bin/elek", "run", PYTHONPATH=site)
    script = "import elek; print(elek.run(store='other.duckdb').tables['events'].fates.loaded)"
    assert elsewhere(sys.executable, "-c", script, PYTHONPATH=site) == "1069\n"


@pytest.mark.parametrize(
    "imports",
    [
        "import elek, pyarrow",
        "import pyarrow, elek",
        "import ctypes; ctypes.CDLL('libstdc++.so.6', ctypes.RTLD_GLOBAL); import pyarrow, elek",
    ],
)
def test_the_wheel_and_pyarrow_each_keep_their_own_cpp_library(site, elsewhere, imports):
    check = "elek.check('orders.odcs.yaml', 'incoming/orders/2026-06-03.csv', timezone='Asia/Tokyo')"
    script = f"{imports}; assert {check}.accepted.to_pylist(); print(pyarrow.decimal128(10, 2))"
    assert elsewhere(sys.executable, "-c", script, PYTHONPATH=site) == "decimal128(10, 2)\n"


def test_the_library(root, tmp_path, shop, build_environment):
    def cmake(*words):
        environment = os.environ | {"CXX": f"{build_environment}/bin/g++"}
        subprocess.run([root / "tools/with", "build", "cmake", *words], env=environment, check=True)

    cmake("--install", root / "build/release", "--prefix", tmp_path / "prefix")
    cmake(
        "-GNinja",
        "-S",
        root / "examples/cpp",
        "-B",
        tmp_path / "build",
        f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix",
    )
    cmake("--build", tmp_path / "build")
    assert (
        subprocess.check_output(tmp_path / "build/nightly", text=True)
        == "events: 1069 loaded\norders: 135 loaded\n"
    )
