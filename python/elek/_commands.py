"""The commands, as functions."""

import datetime
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from elek import _core
from elek._arrow import ArrowStream, rows_of, table_of
from elek._program import PROGRAM
from elek._results import Check, Result, Table, UnavailableError, UsageError, result_of

Path = str | os.PathLike[str]
Moment = str | datetime.date | None
Names = str | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class CheckResult(Table):
    """The rows that would load, typed and repaired, and those that would not.

    `rejected` has batch, line (a row's number, for data in memory), fate, reasons (as JSON) and raw.
    Duplicates and held rows are in neither. `ok` says whether every row would load and no check fails.
    """

    accepted: pa.Table = field(repr=False)
    rejected: pa.Table = field(repr=False)
    checks: list[Check]
    warnings: list[str]
    ok: bool


def as_flags(settings: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from ((name, f"{column}={alias}") for column, alias in as_flags(value))
        elif isinstance(value, list | tuple):
            yield from ((name, str(item)) for item in value)
        elif value is not None:
            yield name, str(value)


def check(
    contract: Path, data: Path | Sequence[Path] | ArrowStream, *, table: str = "", **settings: object
) -> CheckResult:
    """Gives each row the fate that it would have in an empty table, as `elek check` does.

    `data` is a file, files in arrival order, or anything that offers an Arrow stream. `table` picks one of
    the contract's objects. `settings` are `key`, `ignore`, `derive`, `protect` and the keys of a source,
    such as `date_order`.
    """
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, Sequence) and not data:
        raise UsageError("there is no file to check")
    files, rows = (
        ([os.fspath(path) for path in data], None) if isinstance(data, Sequence) else ([], rows_of(data))
    )
    answer, accepted, rejected = _core.check(
        os.fspath(contract), table, list(as_flags(settings)), files, rows
    )
    result = result_of(*answer)
    (found,) = result.tables.values()
    return CheckResult(
        **vars(found),
        accepted=table_of(accepted),
        rejected=table_of(rejected),
        checks=result.checks,
        warnings=result.warnings,
        ok=result.ok,
    )


def command(name: str, *more: str, **flags: Path | bool) -> Result:
    """In a process of its own. Locks on files do not hold within one, so a connection that the caller has
    open to the same SQLite or DuckDB file could corrupt it."""
    words = [
        f"--{flag.replace('_', '-')}" + ("" if value is True else f"={os.fspath(value)}")
        for flag, value in flags.items()
        if value is not False and value != ""
    ]
    with subprocess.Popen(
        [PROGRAM, *name.split(), "--json", *words, *more],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            report, log = child.communicate()
        except BaseException:
            child.terminate()
            child.communicate()
            raise
    if not report:
        raise UnavailableError(log.strip() or f"elek has ended with the status {child.returncode}")
    return result_of(child.returncode, report)


def duration(age: datetime.timedelta) -> str:
    return f"{int(age.total_seconds())}s"


def selection(select: Names, exclude: Names) -> Iterator[str]:
    for flag, names in ("select", select), ("exclude", exclude):
        yield from (f"--{flag}={name}" for name in ([names] if isinstance(names, str) else names))


def init(
    *samples: Path,
    pipeline: Path = "elek.yaml",
    add: bool = False,
    tight: bool = False,
    dry_run: bool = False,
    key: Sequence[str] = (),
    **flags: object,
) -> Result:
    """Drafts contracts and a pipeline from files, a database or a `tap`, as `elek init` does.

    `flags` are its others, such as `table`, `replace` or `date_order`. `json` has the decisions.
    """
    words = [f"--{name.replace('_', '-')}={value}" for name, value in as_flags(flags)]
    return command(
        "init",
        *words,
        "--",
        *(os.fspath(sample) for sample in samples),
        file=pipeline,
        add=add,
        tight=tight,
        dry_run=dry_run,
        key=key if isinstance(key, str) else ",".join(key),
    )


def run(
    pipeline: Path = "elek.yaml",
    *,
    store: Path = "",
    start: Moment = "",
    end: Moment = "",
    dry_run: bool = False,
    no_notify: bool = False,
    select: Names = (),
    exclude: Names = (),
) -> Result:
    """Loads what is pending, checks it and publishes the models, as `elek run` does.

    `start` and `end` are `--from` and `--to`. That the data needs a person is no exception: see `ok`.
    If a source is down, all else is loaded before the exception, whose `result` has each table's `error`.
    """
    dates = {"from": str(start or ""), "to": str(end or "")}
    chosen = selection(select, exclude)
    return command("run", *chosen, file=pipeline, store=store, dry_run=dry_run, no_notify=no_notify, **dates)


def plan(
    pipeline: Path = "elek.yaml",
    *,
    store: Path = "",
    offline: bool = False,
    against: Path = "",
    write: bool = False,
    junit: Path = "",
    select: Names = (),
    exclude: Names = (),
) -> Result:
    """Says in `plan` what the next run would do, as `elek plan` does. `ok` if that needs no person."""
    return command(
        "plan",
        *selection(select, exclude),
        file=pipeline,
        store=store,
        offline=offline,
        against=against,
        write=write,
        junit=junit,
    )


def status(
    pipeline: Path = "elek.yaml", *, store: Path = "", select: Names = (), exclude: Names = ()
) -> Result:
    """The fates of all rows so far, what is stopped and what to do, as `elek status` has them."""
    return command("status", *selection(select, exclude), file=pipeline, store=store)


def undo(
    batch: str = "",
    *,
    why: str,
    run: int = 0,
    table: str = "",
    source: str = "",
    pipeline: Path = "elek.yaml",
    store: Path = "",
    dry_run: bool = False,
) -> Result:
    """Takes a batch, or all batches of a run, back as `elek undo` does. Raises DataError if it cannot."""
    chosen = [f"--run={run}"] * bool(run) + ["--", batch] * bool(batch)
    return command(
        "undo", *chosen, why=why, table=table, source=source, file=pipeline, store=store, dry_run=dry_run
    )


def release(
    batch: str,
    *,
    why: str,
    table: str = "",
    source: str = "",
    pipeline: Path = "elek.yaml",
    store: Path = "",
    dry_run: bool = False,
) -> Result:
    """Loads a stopped batch as it is, or brings an undone one back, as `elek release` does."""
    return command(
        "release",
        "--",
        batch,
        why=why,
        table=table,
        source=source,
        file=pipeline,
        store=store,
        dry_run=dry_run,
    )


def migrate(
    pipeline: Path = "elek.yaml",
    *,
    rename: Mapping[str, str] | None = None,
    quarantine: bool = False,
    backfill: bool = False,
    drop_zeros: bool = False,
    table: str = "",
    why: str = "",
    store: Path = "",
    dry_run: bool = False,
    select: Names = (),
    exclude: Names = (),
) -> Result:
    """Converts the stored tables as `elek migrate` does. Raises DataError if a row does not convert."""
    renames = [f"--rename={old}={new}" for old, new in (rename or {}).items()]
    return command(
        "migrate",
        *renames,
        *selection(select, exclude),
        quarantine=quarantine,
        backfill=backfill,
        drop_zeros=drop_zeros,
        table=table,
        why=why,
        file=pipeline,
        store=store,
        dry_run=dry_run,
    )


def reload(
    table: str,
    *,
    why: str,
    source: str = "",
    start: Moment = "",
    end: Moment = "",
    force: bool = False,
    accept: bool = False,
    pipeline: Path = "elek.yaml",
    store: Path = "",
    dry_run: bool = False,
) -> Result:
    """Reads a table's batches again under today's settings, as `elek reload` does.

    `start` and `end` are `--from` and `--to`. Raises DataError if it stops for a person.
    """
    dates = {"from": str(start or ""), "to": str(end or "")}
    return command(
        "reload",
        "--",
        table,
        why=why,
        source=source,
        force=force,
        accept=accept,
        file=pipeline,
        store=store,
        dry_run=dry_run,
        **dates,
    )


def move(
    to: Path, *, why: str = "", pipeline: Path = "elek.yaml", store: Path = "", dry_run: bool = False
) -> Result:
    """Copies all tables and the ledger to a new store, which takes over, as `elek move` does."""
    return command("move", "--", os.fspath(to), why=why, file=pipeline, store=store, dry_run=dry_run)


def drop(
    table: str, *, why: str, pipeline: Path = "elek.yaml", store: Path = "", dry_run: bool = False
) -> Result:
    """Removes a table with its history and its part of the ledger, as `elek drop` does."""
    return command("drop", "--", table, why=why, file=pipeline, store=store, dry_run=dry_run)


def forget(
    table: str,
    where: Mapping[str, object],
    *,
    why: str,
    blank: str | Sequence[str] = (),
    cascade: bool = False,
    pipeline: Path = "elek.yaml",
    store: Path = "",
    dry_run: bool = False,
) -> Result:
    """Erases the rows with these values, or only their `blank` columns, as `elek forget` does."""
    conditions = [f"--where={column}={value}" for column, value in where.items()]
    conditions += [f"--blank={column}" for column in ([blank] if isinstance(blank, str) else blank)]
    return command(
        "forget",
        *conditions,
        "--",
        table,
        why=why,
        cascade=cascade,
        file=pipeline,
        store=store,
        dry_run=dry_run,
    )


def verify(
    table: str = "",
    *,
    repair: bool = False,
    accept: bool = False,
    why: str = "",
    no_source: bool = False,
    pipeline: Path = "elek.yaml",
    store: Path = "",
    dry_run: bool = False,
    select: Names = (),
    exclude: Names = (),
) -> Result:
    """Audits tables, as `elek verify` does. A difference is no exception: see `ok`."""
    chosen = ["--", table] * bool(table)
    return command(
        "verify",
        *selection(select, exclude),
        *chosen,
        repair=repair,
        accept=accept,
        why=why,
        no_source=no_source,
        file=pipeline,
        store=store,
        dry_run=dry_run,
    )


def detach(
    table: str,
    *,
    why: str,
    source: str = "",
    pipeline: Path = "elek.yaml",
    store: Path = "",
    dry_run: bool = False,
) -> Result:
    """Stops a database from keeping its log for a table, as `elek detach` does."""
    return command("detach", "--", table, why=why, source=source, file=pipeline, store=store, dry_run=dry_run)


def prune(
    pipeline: Path = "elek.yaml",
    *,
    older_than: str | datetime.timedelta,
    store: Path = "",
    dry_run: bool = False,
    select: Names = (),
    exclude: Names = (),
) -> Result:
    """Folds what is old in the ledger into totals, as `elek prune` does."""
    age = older_than if isinstance(older_than, str) else duration(older_than)
    return command(
        "prune", *selection(select, exclude), older_than=age, file=pipeline, store=store, dry_run=dry_run
    )
