"""The commands that answer questions about a table, as functions."""

import datetime
import tempfile
from collections.abc import Mapping

import pyarrow as pa

from elek._commands import Moment, Path, command, duration
from elek._results import Event, Story, pick


def why(table: str, *key: object, pipeline: Path = "elek.yaml", store: Path = "") -> Story:
    """Tells what became of one key, as `elek why` does. Give its values in order, or as one mapping."""
    words = (
        [f"{column}={value}" for column, value in key[0].items()]
        if len(key) == 1 and isinstance(key[0], Mapping)
        else [str(value) for value in key]
    )
    story = command("why", "--", table, *words, file=pipeline, store=store).json["why"]
    return pick(Story, story, events=[pick(Event, event) for event in story["events"]])


def show(
    table: str,
    *,
    as_of: Moment | datetime.timedelta = "",
    since: Moment | datetime.timedelta = "",
    source: str = "",
    pipeline: Path = "elek.yaml",
    store: Path = "",
) -> pa.Table:
    """The table as it was, or the rows that differ since, as `elek show --out` writes them.

    A moment is a batch, a date, a time (in UTC, unless it has a zone), or how long ago.
    """
    from pyarrow import parquet  # noqa: PLC0415 (it would slow every import of elek)

    def text(moment: Moment | datetime.timedelta) -> str:
        return duration(moment) if isinstance(moment, datetime.timedelta) else str(moment or "")

    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/rows.parquet"
        moments = {"as_of": text(as_of), "since": text(since)}
        command("show", "--", table, out=out, source=source, file=pipeline, store=store, **moments)
        return parquet.read_table(out)
