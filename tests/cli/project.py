"""A scratch folder in which a test writes files, runs the real program and reads the real store."""

import json
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import pytest
from servers import eventually
from stores import Sqlite

ROOT = Path(__file__).resolve().parents[2]
ELEK = ROOT / os.environ.get("ELEK", "build/bin/elek")
FATES = ["loaded", "updated", "duplicate", "stale", "conflict", "quarantined", "unverified", "halted"]

LOADING = {"run", "release", "discard", "undo", "replay", "migrate", "forget", "prune", "reload"}


def col(name, kind="string", *, options=None, **more):
    """A property of a contract. `kind` may also be a physical type such as decimal(12,2)."""
    types = {"logicalType": "number", "physicalType": kind} if "(" in kind else {"logicalType": kind}
    return {"name": name, **types, **({"logicalTypeOptions": options} if options else {}), **more}


def key(name="k", kind="integer", **more):
    return col(name, kind, primaryKey=True, **more)


def thorough(*cases):
    """Cases of a slow test that only `make test-all` runs."""
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.thorough)
        for case in cases
    ]


def lines(*records):
    return "".join(f"{record}\n" for record in records)


class Result:
    def __init__(self, done):
        self.exit, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr
        self.json = json.loads(done.stdout) if done.stdout.startswith("{") else {}
        for table in self.json.get("tables", {}).values():
            assert table["received"] == sum(table[fate] for fate in FATES)

    @property
    def table(self):
        (table,) = self.json["tables"].values()
        return table

    def counts_of(self, table):
        names = [*FATES, "repaired", "late", "lost", "deleted", "forgotten"]
        return {name: self.json["tables"][table][name] for name in names if self.json["tables"][table][name]}

    @property
    def counts(self):
        """The counts of the only table that are not 0."""
        (name,) = self.json["tables"]
        return self.counts_of(name)

    @property
    def batches(self):
        return {state: count for state, count in self.table["batches"].items() if count}

    @property
    def hold(self):
        (hold,) = self.table["holds"]
        return hold

    @property
    def reasons(self):
        return {(reason["column"], reason["rule"]): reason["rows"] for reason in self.table["reasons"]}

    @property
    def checks(self):
        return [(check["name"], check["outcome"], check["value"]) for check in self.json["checks"]]

    def model(self, name="m"):
        return self.json["models"][name]

    def trace(self, name="m"):
        return [step["rows"] for step in self.model(name)["trace"]]

    @property
    def findings(self):
        """The window of each result that warns or fails."""
        return [check.get("window") for check in self.json["checks"] if check["outcome"] in ("warn", "fail")]


class Follower:
    def __init__(self, project, words):
        descriptor, name = tempfile.mkstemp(".log", dir=project.folder)
        self.path, self.result = Path(name), None
        self.note_load = lambda: project.note_load(words)
        self.process = project.start("run", "--follow", "--json", *words, stderr=descriptor, text=True)
        os.close(descriptor)

    @property
    def log(self):
        return self.path.read_text()

    def until(self, condition):
        def holds():
            if self.process.poll() is not None:
                pytest.fail(f"it has ended: {self.log}")
            return bool(condition())

        eventually(holds, 60)

    def logs(self, words):
        self.until(lambda: words in self.log)

    def stop(self):
        if self.result is None:
            self.process.terminate()
            stdout = self.process.communicate(timeout=60)[0]
            self.result = Result(subprocess.CompletedProcess([], self.process.returncode, stdout, self.log))
            assert self.result.exit in (0, 1) and "Sanitizer" not in self.log, self.log
            self.note_load()
        return self.result


class Project:
    to_audit: ClassVar[list] = []  # those of the test at hand

    def __init__(self, folder, db=None):
        self.last_load = None
        self.folder = folder
        self.env = {"no_proxy": "127.0.0.1"}
        self.db = db or Sqlite(folder)
        self.store = self.db.location
        folder.mkdir(exist_ok=True)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def contract(self, *properties, top=None, file="t.odcs.yaml", **more):
        header = {
            "apiVersion": "v3.1.0",
            "kind": "DataContract",
            "id": "t",
            "version": "1.0.0",
            "status": "active",
        }
        self.write(
            file, {**header, "schema": [{"name": "t", "properties": properties, **more}], **(top or {})}
        )

    def pipeline(self, files="in/*", source=None, top=None, models=None, **settings):
        """One table `t`, which quarantines bad rows unless told otherwise. `files` may be another source."""
        if isinstance(files, str):
            files = {"files": files}
        table = {
            "contract": "t.odcs.yaml",
            "source": {**({"kafka": files} if "topic" in files else files), **(source or {})},
            "on_error": "quarantine",
        }
        top = {**(top or {}), **({"models": models} if models else {})}
        self.write("elek.yaml", {"store": self.store, "tables": {"t": {**table, **settings}}, **top})

    def start(self, *words, **options):
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "env": os.environ | self.env,
            **options,
        }
        return subprocess.Popen([ELEK, *words], cwd=self.folder, **options)

    @contextmanager
    def following(self, *words):
        """Runs `elek run --follow`, and then ends it as a supervisor would."""
        follower = Follower(self, words)
        try:
            yield follower
            follower.stop()
        finally:
            follower.process.kill()
            follower.process.wait()

    def elek(self, *words, exit=0, text=False, stdin=b""):
        """Runs a command, with --json unless `text`. `exit` is the code or codes that it may end with."""
        command = [ELEK, *words, *([] if text else ["--json"])]
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | self.env, input=stdin, capture_output=True, timeout=120
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode in (exit if isinstance(exit, tuple) else (exit,)), done.stdout + done.stderr
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        result = Result(done)
        has_failed = done.returncode not in (0, 1) or "error" in result.json or "error: " in done.stderr
        if words and words[0] in LOADING and not has_failed and not {"--dry-run", "--help"} & {*words}:
            self.note_load(words)
        return result

    def note_load(self, words):
        """Keeps the pipeline as it was when it last worked, since a test may go on to break it."""
        options = [
            word for pair in pairwise(words) if pair[0] in ("-f", "--file", "--store") for word in pair
        ]
        files = {path: path.read_bytes() for path in self.folder.glob("*.y*ml") if path.is_file()}
        self.last_load = options, files, {k: v for k, v in self.env.items() if k != "LD_PRELOAD"}
        if self not in self.to_audit:
            self.to_audit.append(self)

    def audit(self):
        options, files, self.env = self.last_load
        self.to_audit.remove(self)
        for path, content in files.items():
            path.write_bytes(content)
        found = self.elek("verify", "--no-source", *options, exit=(0, 1)).json["audit"]
        assert [part for part in found if part["state"] == "differs"] == []

    def fail_at(self, step, mode, *words, exit):
        """Runs a command under tests/fault_injector.cc. Returns whether it got as far as that step."""
        with self.failing(step, mode) as fired:
            self.elek(*words, exit=exit)
        return fired.exists()

    @contextmanager
    def failing(self, step, mode, **more):
        """Gives the file that is made when the fault strikes."""
        fired, plain = self.folder / "fired", self.env
        fired.unlink(missing_ok=True)
        self.env = plain | {
            "LD_PRELOAD": str(ELEK.with_name("libfault_injector.so")),
            "TMPDIR": str(self.folder),  # a kill leaves DuckDB's scratch folder to the next run
            "FAULT_STEP": str(step),
            "FAULT_MODE": mode,
            "FAULT_FIRED": str(fired),
            **more,
        }
        try:
            yield fired
        finally:
            self.env = plain

    def run(self, *words, **options):
        return self.elek("run", *words, **options)

    def status(self, **options):
        return self.elek("status", **options)

    def load(self, content, name="a.csv", *words, **options):
        self.write(f"in/{name}", content)
        if not (self.folder / "elek.yaml").exists():
            self.pipeline()
        return self.run(*words, **options)

    def day(self, number, *records, **options):
        """Loads the file of a day in July."""
        return self.load(lines(*records), f"2026-07-{number:02}.csv", **options)

    def undo(self, day, *words, **options):
        return self.elek("undo", f"2026-07-{day:02}.csv", "--why", "wrong", *words, **options)

    def why(self, *key, table="t"):
        return self.elek("why", table, *map(str, key)).json["why"]

    def shown(self, *words, table="t"):
        """The rows that `elek show` writes."""
        self.elek("show", table, *words, "--out", "shown.jsonl")
        return [
            tuple(json.loads(line).values())
            for line in (self.folder / "shown.jsonl").read_text().splitlines()
        ]

    def reload(self, *words, table="t", **options):
        return self.elek("reload", table, "--why", "mended", *words, **options)

    def use(self, db):
        """Sets the pipeline's store."""
        pipeline = json.loads((self.folder / "elek.yaml").read_text())
        self.db, self.store = db, db.location
        self.write("elek.yaml", pipeline | {"store": self.store})
        self.note_load([])

    def check(self, content, *words, name="a.csv", exit=(0, 1)):
        self.write(name, content)
        return self.elek("check", "t.odcs.yaml", name, *words, exit=exit)

    def sql(self, query, *parameters):
        return self.db.sql(query, parameters)

    def has_table(self, name):
        return name in self.db.tables()

    def column(self, query):
        return [row[0] for row in self.sql(query)]

    def rows(self, columns):
        """Sorted here, as stores differ on the place of nulls and the order of text."""
        quoted = re.sub(r"\bat\b", '"at"', columns)  # a keyword in DuckDB
        rows = self.sql(f"SELECT {quoted} FROM t")
        return sorted(rows, key=lambda row: [(cell is not None, isinstance(cell, str), cell) for cell in row])

    def messages(self):
        """Why each row in quarantine is there, by line."""
        rows = self.sql("SELECT line, reasons FROM elek_quarantine ORDER BY line")
        return {line: "; ".join(reason["message"] for reason in json.loads(text)) for line, text in rows}


@cache
def tools(group):
    """The folder that has one group of environment.yml."""
    return subprocess.check_output([ROOT / "tools/env", group], text=True).strip()
