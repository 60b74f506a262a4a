"""These tests use only what `make package` has built, installed outside the checkout."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SITE = Path(tempfile.mkdtemp(prefix="elek-site-"))
(WHEEL,) = (ROOT / "build/dist").glob("*.whl")

subprocess.run(
    [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--root-user-action=ignore",
        "--target",
        SITE,
        WHEEL,
    ],
    check=True,
)
sys.path.insert(0, str(SITE))


def pytest_unconfigure():
    shutil.rmtree(SITE)


@pytest.fixture(scope="session")
def site():
    return SITE


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/shop", tmp_path / "shop", ignore=shutil.ignore_patterns("*.db*"))
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"
