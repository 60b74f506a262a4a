"""Arguments, settings, and what people see."""

import contextlib
import os
import pty
import re
import signal
import sqlite3
import subprocess
import time

import pytest
from project import ELEK, col, key, lines

pytestmark = pytest.mark.stores("sqlite")


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v", "integer"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"on_chnage": "update"}, 'did you mean "on_change"'),
        ({"on_change": "updat"}, 'did you mean "update"'),
        ({"ignore": ["w"]}, 'no column "w"'),
        ({"ignore": ["k"]}, "part of the key"),
        ({"version": "v"}, "on_change: update"),
        ({"window": {"column": "v"}}, "date or timestamp"),
        ({"breaker": {"max_rejected": 10}}, "such as 10%"),
        ({"source": {"timezone": "Mars/Base"}}, "time zone"),
        ({"source": {"settle": "5"}}, "duration"),
        ({"files": "${NOT_SET_ANYWHERE}/*.csv"}, "NOT_SET_ANYWHERE"),
    ],
)
def test_a_wrong_setting_is_pointed_at(p, settings, words):
    p.pipeline(**settings)
    result = p.run(exit=2)
    assert words in result.stderr
    assert (result.json["error"]["file"], result.json["error"]["line"] > 1) == ("elek.yaml", True)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (col("v", "intger"), '"integer"'),
        (col("v", requierd=True), '"required"'),
        (col("v", options={"pattern": "a(?=b)"}), "looks ahead"),
        (col("K"), "two columns"),
    ],
)
def test_a_wrong_contract_is_pointed_at(p, column, words):
    p.contract(key(), column)
    told = p.check("k\n", exit=2).stderr
    assert "t.odcs.yaml:" in told and words in told


def test_variables_are_read_and_never_repeated(p):
    p.env = {"FOLDER": "in", "SECRET": "hunter2"}
    p.pipeline("${FOLDER}/${NAME:-*}.csv")
    assert p.load("k\n1\n").counts == {"loaded": 1}
    p.pipeline(on_change="${SECRET}")
    result = p.run(exit=2)
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["rnu"],
        ["run", "--fast"],
        ["run", "--memory", "1MB"],
        ["check", "t.odcs.yaml"],
        ["check", "t.odcs.yaml", "no.csv"],
        ["run"],
    ],
)
def test_wrong_arguments_exit_2(p, words):
    assert p.elek(*words, exit=2, text=True).stderr.startswith("error: ")


def test_each_command_has_an_example_whose_flags_exist(p):
    def help_for(*words):
        return p.elek(*words, "--help", text=True).stdout

    def commands_in(text):
        return re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE)

    assert re.findall(r"^[A-Z ]+:$", help_for(), re.MULTILINE)[1:3] == ["LOAD:", "SEE HOW IT WENT:"]
    paths = [[name] for name in commands_in(help_for())]
    paths += [[*path, name] for path in paths for name in commands_in(help_for(*path))]
    assert len(paths) > 30
    for path in paths:
        text = help_for(*path)
        example = re.search(rf"^Examples?:\n.*?(elek {' '.join(path)}\b[^\n;&|]*)", text, re.M | re.S)[1]
        options = help_for(*example.split()[1:3]) if commands_in(text) else text.split("Example")[0]
        assert all(flag in options for flag in re.findall(r"--[a-z-]+", example)), example


def test_help_names_the_flags(p):
    assert "--dry-run" in p.elek("run", "--help", text=True).stdout
    assert "Exit codes" in p.elek("--help", text=True).stdout


def test_check_compares_keys_across_files_and_skips_held_ones(p):
    p.write("held.csv", "k,v\n2,9\n3")
    p.write("b.csv", lines("k,v", "1,1", "1,2", "2,2"))
    result = p.elek("check", "t.odcs.yaml", "-", "held.csv", "b.csv", stdin=b"k,v\n1,1\n", exit=1)
    assert result.counts == {"loaded": 2, "duplicate": 1, "conflict": 1, "halted": 2}
    assert p.check(lines("k,v", "1,1"), exit=0).counts == {"loaded": 1}


def test_the_summary_shows_the_sum_and_an_example_that_cannot_steer_the_terminal(p):
    summary = p.load(lines("k,v", "1,1", "1,1", "2,\x1b[2J"), text=True).stdout
    assert "3 received = 1 loaded + 1 duplicate + 1 quarantined" in summary
    assert r'in/a.csv:4: "\x1b[2J" is not an integer' in summary


def test_status_creates_no_store(p):
    p.pipeline()
    assert p.status().counts == {}
    assert not (p.folder / "store.db").exists()


def test_a_locked_store_is_worth_another_try(p):
    p.pipeline(top={"lock_timeout": "100ms"})
    p.run()
    with contextlib.closing(sqlite3.connect(p.folder / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "another process" in p.run(exit=3).stderr
        p.status()


def on_a_terminal(p, *words, while_running=lambda: None):
    ours, theirs = pty.openpty()
    p.env |= {"TERM": "xterm"}
    with p.start(*words, stdout=theirs, stderr=theirs), open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        while_running()
        shown = b""
        with contextlib.suppress(OSError):
            while data := screen.read(4096):
                shown += data
    return shown.decode()


def test_a_terminal_gets_colour_unless_it_asks_for_none(p):
    p.load("k,v\n1,1\n")
    p.env = {"NO_COLOR": ""}
    assert "\x1b[32m1 loaded" in on_a_terminal(p, "status")
    p.env = {"NO_COLOR": "1"}
    assert "\x1b" not in on_a_terminal(p, "status")


def test_a_terminal_gets_a_progress_bar_when_it_has_to_wait(p):
    os.mkfifo(p.folder / "slow.csv")

    def send_slowly():
        with open(p.folder / "slow.csv", "w") as pipe:
            time.sleep(0.3)
            pipe.write("k,v\n1,1\n")

    assert "100% reading slow.csv" in on_a_terminal(
        p, "check", "t.odcs.yaml", "slow.csv", while_running=send_slowly
    )


def test_show_and_move_have_a_progress_bar(p, new_store):
    contract, new = p.folder / "t.odcs.yaml", new_store("sqlite")

    def with_a_slow_contract(*words):
        def send_slowly():
            with open(contract, "w") as pipe:
                time.sleep(0.3)
                pipe.write(text)
                contract.unlink()  # it may be read again
                contract.write_text(text)

        text = contract.read_text()
        contract.unlink()
        os.mkfifo(contract)
        return on_a_terminal(p, *words, while_running=send_slowly)

    p.load("k,v\n1,1\n", "a.csv")
    assert "% reading t" in with_a_slow_contract("show", "t", "--out", "rows.csv")
    assert "% moving " in with_a_slow_contract("move", new.location)
    p.use(new)


@pytest.mark.release_only
def test_ctrl_c_rolls_the_open_batch_back(p):
    p.load("k,v\n-1,1\n")
    p.write("in/b.csv", lines("k,v", *(f"{k},1" for k in range(1_500_000))))
    log = p.folder / "store.db-wal"
    with p.start("run", "--memory", "64MB") as process:
        while process.poll() is None and not (log.exists() and log.stat().st_size > 500_000):
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130 and b"rolled back" in process.stderr.read()
    assert p.rows("k") == [(-1,)]
    assert p.run().counts == {"loaded": 1_500_000}


SECRET_URL = "postgresql://app:s3cret@word@127.0.0.1:1/shop"


@pytest.mark.stores("sqlite")
@pytest.mark.parametrize(
    "words",
    [
        ["run"],
        ["run", SECRET_URL],
        ["run", "--stor", SECRET_URL],
        ["run", "-f", SECRET_URL],
        ["check", "t.odcs.yaml", SECRET_URL],
        ["init", SECRET_URL, "-f", "new.yaml"],
        [SECRET_URL],
    ],
)
def test_a_password_in_the_wrong_place_is_masked(p, words):
    p.contract(key())
    p.pipeline(SECRET_URL)
    for text in True, False:
        result = p.elek(*words, exit=(1, 2, 3), text=text)
        assert "s3cret" not in result.stdout + result.stderr and "word@" not in result.stdout + result.stderr


@pytest.mark.stores("sqlite")
@pytest.mark.parametrize("name", ["a\nb.csv", "it's \\n.csv", "tab\t$x.csv"])
def test_a_printed_command_works_for_any_file_name(p, name):
    p.contract(key())
    (command,) = (
        step["command"] for step in p.load("", name, exit=1).json["next"] if "discard" in step["command"]
    )
    subprocess.run(["bash", "-c", command.replace("elek", str(ELEK), 1)], cwd=p.folder, check=True)
    assert p.column("SELECT state FROM elek_batches") == ["discarded"]


@pytest.mark.stores("sqlite")
def test_a_new_store_is_not_named_like_data(p):
    p.contract(key())
    for name in "lake.parquet", "lake/":
        assert "a store is a database" in p.load("k\n1\n", "a.csv", "--store", name, exit=2).stderr
    p.run()
    p.db.path.rename(p.folder / "lake.parquet")
    assert p.elek("status", "--store", "lake.parquet").counts == {"loaded": 1}
    p.run("--store", "lake.parquet")


@pytest.mark.stores("sqlite")
def test_manifest_counts_alone_is_remarked_on(p):
    p.contract(key())
    p.pipeline(source={"manifest_counts": "al"})
    assert "manifest_counts" in p.run().stderr


def test_the_export_that_is_offered_has_a_free_name(p):
    p.load(lines("k,v", "1,x"))
    p.elek("quarantine", "export", "rows.csv")
    assert "elek quarantine export rows-2.csv" in [advice["command"] for advice in p.status().json["next"]]


@pytest.mark.stores("postgres")
def test_a_store_is_offered_again_unless_its_address_may_hold_a_secret(p):
    login, place = p.store.split("@")
    user, p.env["PGPASSWORD"] = login.rsplit(":", 1)
    p.load(lines("k,v", "1,x"))
    for given, offered in (p.store, '"${STORE:?}"'), (f"{user}@{place}", f"{user}@{place}"):
        command = p.elek("status", "--store", given).json["next"][0]["command"]
        assert command.replace("'", "") == f"elek quarantine list --store {offered}"
