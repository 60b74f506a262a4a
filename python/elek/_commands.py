"""check, run and status."""

import datetime
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from elek import _core
from elek._arrow import ArrowStream, rows_of, table_of
from elek._results import Check, Result, Table, result_of

Path = str | os.PathLike[str]
Moment = str | datetime.date


@dataclass(frozen=True, kw_only=True)
class CheckResult(Table):
    """The rows that would load, typed and repaired, and those that would not.

    `rejected` has batch, line (a row's number, for data in memory), fate, reasons (as JSON) and raw.
    The rows of a held batch are in neither. `ok` says whether every row would load and no check fails.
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
    the contract's objects. `settings` are `key`, `ignore` and the keys of a source, such as `date_order="dmy"`.
    """
    if isinstance(data, str | os.PathLike):
        data = [data]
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


def run(
    pipeline: Path = "elek.yaml",
    *,
    store: Path = "",
    start: Moment = "",
    end: Moment = "",
    dry_run: bool = False,
) -> Result:
    """Loads what is pending, checks it and publishes the models, as `elek run` does.

    `start` and `end` are `--from` and `--to`. That the data needs a person is no exception: see `ok`.
    """
    return result_of(*_core.run(os.fspath(pipeline), os.fspath(store), str(start), str(end), dry_run))


def status(pipeline: Path = "elek.yaml", *, store: Path = "") -> Result:
    """The fates of all rows so far, what is stopped and what to do, as `elek status` has them."""
    return result_of(*_core.status(os.fspath(pipeline), os.fspath(store)))
