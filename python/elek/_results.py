"""What the commands find, with the names that their JSON has."""

import json
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Fates:
    """`received` is the sum of the eight after it. The last five stand beside that sum."""

    received: int
    loaded: int
    updated: int
    duplicate: int
    stale: int
    conflict: int
    quarantined: int
    unverified: int
    halted: int
    repaired: int
    late: int
    lost: int
    deleted: int
    forgotten: int = field(default=0, kw_only=True)


@dataclass(frozen=True)
class Batches:
    """How many batches came to each end."""

    committed: int
    unchanged: int
    held: int
    waiting: int


@dataclass(frozen=True)
class Reason:
    """How many rows broke one rule. `column` is None for a rule on the whole row."""

    column: str | None
    rule: str
    rows: int
    message: str


@dataclass(frozen=True)
class Hold:
    """Why a batch was stopped."""

    batch: str
    cause: str
    message: str
    source: str | None = None


@dataclass(frozen=True)
class Failure:
    """Why a table or a sender could not be loaded. Only `status` knows `since` when."""

    message: str
    hint: str | None
    since: str | None = None


@dataclass(frozen=True)
class Table:
    """What became of one table's rows.

    `not_enforced` words the rules that were not upheld, and `repairs` counts repaired values by column.
    `sources` has the same for each sender of a table with several.
    """

    fates: Fates
    batches: Batches
    reasons: list[Reason]
    holds: list[Hold]
    not_enforced: list[str]
    lag: int | None = None
    open_quarantine: int | None = None
    repairs: dict[str, int] = field(default_factory=dict)
    error: Failure | None = None
    sources: "dict[str, Table]" = field(default_factory=dict)


@dataclass(frozen=True)
class Check:
    """A check's `outcome`: pass, warn, fail or skipped."""

    name: str
    on: str
    outcome: str
    value: float | None
    window: str | None = None
    message: str | None = None
    source: str | None = None


@dataclass(frozen=True)
class Step:
    """One verb of a chain, with the rows before and after it."""

    verb: str
    text: str
    why: str | None
    rows_in: int
    rows: int
    unmatched: int | None = None
    multiplied: int | None = None


@dataclass(frozen=True)
class Model:
    """Whether a model is published, or else its `obstacle`."""

    published: bool
    obstacle: str | None
    trace: list[Step]


@dataclass(frozen=True)
class Export:
    """How far one table has come in one export. Its `state` is current or behind."""

    table: str
    export: str
    state: str
    rows: int
    files: int
    written: int | None
    exported_at: str | None
    obstacle: str | None


@dataclass(frozen=True)
class Forecast:
    """What the next run would do with a table: nothing, alter, reload, hold, migrate or stop."""

    action: str
    why: str | None


@dataclass(frozen=True)
class Event:
    """One time that a key came, or was deleted. It is not `sure` if the record's key cannot be read."""

    text: str
    at: str | None
    source: str | None
    batch: str | None
    version: int | None
    line: int | None
    fate: str
    state: str | None
    entry: int | None
    reasons: list[dict[str, Any]]
    changed: list[str]
    row: dict[str, Any] | None
    sure: bool


@dataclass(frozen=True)
class Story:
    """What became of one key. `row` is the stored one, and `limits` say what elek could not look into."""

    summary: str
    row: dict[str, Any] | None
    events: list[Event]
    limits: list[str]

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {event.text}" for event in self.events), *self.limits])


@dataclass(frozen=True)
class Advice:
    """A command that would move things on."""

    purpose: str
    command: str


@dataclass(frozen=True)
class Result:
    """What a command found. `json` is all of it, as `--json` prints it."""

    exit_code: int
    tables: dict[str, Table]
    checks: list[Check]
    models: dict[str, Model]
    warnings: list[str]
    next: list[Advice]
    json: dict[str, Any] = field(repr=False)
    exports: list[Export] = field(default_factory=list, kw_only=True)
    plan: dict[str, Forecast] = field(default_factory=dict, kw_only=True)

    @property
    def ok(self) -> bool:
        """Whether the command would have exited 0."""
        return self.exit_code == 0


class Error(Exception):
    """It says what the command line would. `result` has what was committed before it."""

    def __init__(self, message: str, hint: str | None = None, result: Result | None = None) -> None:
        super().__init__(message, hint)
        self.message, self.hint, self.result = message, hint, result

    def __str__(self) -> str:
        return f"{self.message}\n  {self.hint}" if self.hint else self.message


class UsageError(Error):
    """The call, pipeline or contract is wrong, and nothing was touched."""


class DataError(Error):
    """The data cannot be read or computed with."""


class UnavailableError(Error):
    """Something that elek needs is down, and trying again may work."""


def pick(kind: type[T], entry: dict[str, Any], **more: Any) -> T:
    names = [each.name for each in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: entry[name] for name in names if name in entry} | more)


def table_of(entry: dict[str, Any]) -> Table:
    return pick(
        Table,
        entry,
        fates=pick(Fates, entry),
        batches=pick(Batches, entry["batches"]),
        reasons=[pick(Reason, reason | reason["example"]) for reason in entry["reasons"]],
        holds=[pick(Hold, hold) for hold in entry["holds"]],
        repairs={repair["column"]: repair["count"] for repair in entry["repairs"]},
        error=pick(Failure, entry["error"]) if "error" in entry else None,
        sources={name: table_of(sender) for name, sender in entry.get("sources", {}).items()},
        not_enforced=[
            f"{' on '.join(filter(None, [note['rule'], note['column']]))}, as {note['message']}"
            for note in entry["not_enforced"]
        ],
    )


def parse(exit_code: int, text: str) -> Result:
    report = json.loads(text)
    return Result(
        exit_code,
        {name: table_of(table) for name, table in report["tables"].items()},
        [pick(Check, check) for check in report["checks"]],
        {
            name: pick(Model, model, trace=[pick(Step, step) for step in model["trace"]])
            for name, model in report["models"].items()
        },
        report["warnings"],
        [pick(Advice, advice) for advice in report.get("next", [])],
        report,
        exports=[pick(Export, entry) for entry in report.get("exports", [])],
        plan={entry["table"]: pick(Forecast, entry) for entry in report.get("plan", [])},
    )


def error_of(exit_code: int, text: str) -> Error:
    result = parse(exit_code, text)
    error = result.json["error"]
    place = [str(error[part]) for part in ("file", "line", "column") if error["file"] and error[part]]
    message = f"{':'.join(place)}: {error['message']}" if place else error["message"]
    return {1: DataError, 2: UsageError}.get(exit_code, UnavailableError)(message, error["hint"], result)


def result_of(exit_code: int, text: str) -> Result:
    result = parse(exit_code, text)
    if "error" in result.json:
        raise error_of(exit_code, text)
    return result
