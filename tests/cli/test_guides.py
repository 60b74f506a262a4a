"""Follows the tutorial and each guide as a reader would, in one shell.

A block below a line that ends in "`NAME`:" is written to that file. In a console block, each command must
exit as its comment says and print the lines below it, in which … stands for any text.
"""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest
from broker import Broker, free_ports
from project import ELEK, ROOT, tools

pytestmark = [pytest.mark.release_only]

BLOCK = re.compile(r"(.*)\n\n```(\w+)\n((?:.*\n)*?)```")
AWAIT_SERVER = "for _ in {1..300}; do (: </dev/tcp/127.0.0.1/8765) 2>/dev/null && break; sleep 0.1; done"


def steps_of(page):
    """Each is a command, and what it prints."""
    for before, language, text in BLOCK.findall((ROOT / "docs" / page).read_text()):
        if language == "console":
            yield from re.findall(r"^\$ (.+)\n((?:[^$\n].*\n)*)", text, re.MULTILINE)
        elif named := re.search(r"([Ww]rite|the end of) `(\S+)`:$", before):
            arrow = ">>" if named[1] == "the end of" else ">"
            yield f"mkdir -p $(dirname {named[2]}); cat {arrow} {named[2]} <<'END'\n{text}END", ""


@pytest.fixture
def follow(tmp_path):
    def follow_page(page, example=None, groups=(), **variables):
        folder, steps = tmp_path / "work", list(steps_of(page))
        folder.mkdir()
        if example:
            unwanted = shutil.ignore_patterns("*.db*")
            shutil.copytree(ROOT / "examples" / example, folder, dirs_exist_ok=True, ignore=unwanted)
        script = "".join(
            f"{{ {command}\n}} >../{n}.out 2>&1; echo $? >../{n}.exit\n"
            + f"{AWAIT_SERVER}\n" * command.endswith("&")
            for n, (command, _) in enumerate(steps)
        )
        (folder / "steps.sh").write_text(script)
        port = str(free_ports(1)[0])
        for path in folder / "steps.sh", *folder.glob("inbox.py"):
            path.write_text(path.read_text().replace("8765", port))
        path = ":".join([str(ELEK.parent), os.environ["PATH"], *(f"{tools(group)}/bin" for group in groups)])
        environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"} | variables
        with subprocess.Popen(
            ["bash", "steps.sh"], cwd=folder, env=environment, start_new_session=True
        ) as shell:
            try:
                shell.wait(300)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)

        assert sum(shown.count("\n") for _, shown in steps) > 0
        for n, (command, shown) in enumerate(steps):
            printed = (tmp_path / f"{n}.out").read_text()
            code = re.search(r"# exit (\d)$|$", command)[1] or "0"
            assert (tmp_path / f"{n}.exit").read_text().strip() == code, f"{command}\n{printed}"
            for line in shown.splitlines():
                pattern = ".*".join(map(re.escape, line.split("…")))
                assert re.search(f"^{pattern}$", printed, re.MULTILINE), f"{command}\n{printed}"
        return folder

    return follow_page


def test_every_guide_is_followed():
    source = (ROOT / "tests/cli/test_guides.py").read_text()
    assert [page.name for page in ROOT.glob("docs/guides/*.md") if f'{page.name}"' not in source] == []


def test_the_tutorial(follow):
    folder = follow("tutorial.md", "tutorial")
    assert "test orders" in (folder / "report.html").read_text()
    assert len(list((folder / "incidents").iterdir())) == 1


def test_the_runbook(follow):
    assert len(list((follow("guides/runbook.md", "orders") / "incidents").iterdir())) == 1


@pytest.mark.parametrize(
    "page",
    [
        "daily-files.md",
        "snapshots.md",
        "personal-data.md",
        "changed-contract.md",
        "missing-row.md",
        "lake.md",
        "dbt.md",
        "production.md",
        "many-senders.md",
        "environments.md",
    ],
)
def test_a_guide_that_needs_no_server(follow, page):
    follow(f"guides/{page}", groups=["guides"])


@pytest.mark.own_server
def test_an_api(follow):
    follow("guides/api.md", groups=["tap-rest"])


@pytest.mark.parametrize("app", ["postgres"], indirect=True)
@pytest.mark.parametrize("page", ["app-database.md", "all-tables.md"])
def test_a_database(follow, app, page):
    password = app.url.split("@")[0].split(":")[2]
    url = app.url.replace(f":{password}@", "@")
    follow(f"guides/{page}", groups=["postgres"], APP_URL=url, PGPASSWORD=password)
    assert app.sql("SELECT * FROM pg_replication_slots WHERE database = current_database()") == []


@pytest.mark.own_server
def test_kafka(follow):
    with Broker() as broker:  # the shared one has the example's own topic of that name
        follow("guides/kafka.md", "stream", BROKERS=broker.address)
