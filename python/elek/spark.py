"""A contract's rules on a Spark DataFrame. The executors run the same core as the command line."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from elek import _core
from elek._arrow import table_of
from elek._results import Check, Table, UsageError, result_of

__all__ = ["SparkResult", "check"]

_TABLE_KEYS = {"key", "ignore", "on_change", "version", "rules", "on_error", "breaker", "derive", "protect"}
_NOTES = "kind long, key binary, row binary, count long, reasons string"
_REASONS = "array<struct<column string, rule string, message string>>"
_FILE = "_elek_file"


@dataclass(frozen=True, kw_only=True)
class SparkResult(Table):
    """`accepted` has the new and changed rows, one for each key. `rejected` has fate, reasons and raw.

    If the batch is held, `ok` is false and `accepted` is empty.
    """

    accepted: DataFrame = field(repr=False)
    rejected: DataFrame = field(repr=False)
    checks: list[Check]
    warnings: list[str]
    ok: bool


@dataclass(frozen=True)
class _Job:
    """All that an executor needs."""

    name: str
    contract: str
    tables: str
    files: list[str]
    doubts: int = 0

    def shards(self) -> _core.Shards:
        return _core.Shards(self.name, self.contract, self.tables, self.doubts)

    def judge(
        self, batches: Iterator[pa.RecordBatch], order: list[str], stored: bool
    ) -> Iterator[pa.RecordBatch]:
        shards = self.shards()
        for batch in batches:
            for notes in table_of(shards.judge(_core.Rows(pa.table(batch)), stored)).to_batches():
                columns = {name: notes[name] for name in notes.schema.names if name != "index"}
                columns |= {name: columns[name].view(pa.binary()) for name in ("key", "row")}
                for name in order:
                    place = (
                        pc.index_in(batch[name], pa.array(self.files, pa.string()))
                        if name == _FILE
                        else batch[name]
                    )
                    columns[name] = place.take(notes["index"])
                yield pa.record_batch(columns)

    def settle(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        shards = self.shards()
        for batch in batches:
            yield from _for_spark(shards.settle(_core.Rows(pa.table(batch)), False)).to_batches()
        yield from _for_spark(shards.settle(_core.Rows(pa.table({})), True)).to_batches()


def _for_spark(rows: _core.Rows) -> pa.Table:
    """Spark has no type for a time of day."""
    table = table_of(rows)
    return table.cast(
        pa.schema(
            each.with_type(pa.string()) if pa.types.is_time(each.type) else each for each in table.schema
        )
    )


def _with_arrival(
    df: DataFrame, order_by: Sequence[str | Column] | None
) -> tuple[DataFrame, list[str], list[str]]:
    """Adds the columns that say which row of a key comes first. Returns their names, and the files."""
    if isinstance(order_by, str):
        order_by = [order_by]
    if order_by is not None:
        order = {
            f"_elek_order{index}": f.col(each) if isinstance(each, str) else each
            for index, each in enumerate(order_by)
        }
        return df.withColumns(order), list(order), []
    # A row's number survives a retry only straight from a file, and only there does a row have a file's name.
    from_file = f.input_file_name() != ""
    order = {
        _FILE: f.input_file_name(),
        "_elek_block": f.when(from_file, f.input_file_block_start()),
        "_elek_place": f.when(from_file, f.monotonically_increasing_id()),
    }
    try:
        files = _core.in_arrival_order(df.inputFiles())
        return (df.withColumns(order), list(order), files) if files else (df, [], [])
    except AnalysisException:  # a join of files
        return df, [], []


def _notes(job: _Job, df: DataFrame, order: list[str], stored: bool) -> DataFrame:
    kinds = "".join(
        f", {name} {'int' if name == _FILE else df.schema[name].dataType.simpleString()}" for name in order
    )
    return df.mapInArrow(lambda batches: job.judge(batches, order, stored), _NOTES + kinds)


def _settled(job: _Job, df: DataFrame, order: list[str], existing: DataFrame | None) -> DataFrame:
    notes = _notes(job, df, order, False)
    if existing is not None:
        notes = notes.unionByName(_notes(job, existing, [], True), allowMissingColumns=True)
    # Without a key, rows need only be spread.
    piles = notes.repartition(f.when(f.length("key") > 0, f.col("key")).otherwise(f.col("row")))
    in_order = piles.sortWithinPartitions("key", "kind", *order, "row").drop(*order)
    schema = from_arrow_schema(_for_spark(job.shards().settle(_core.Rows(pa.table({})), True)).schema)
    settled = in_order.mapInArrow(job.settle, schema)
    # A mere cache would be computed again once the caller has appended to `existing`.
    return (
        settled.checkpoint() if df.sparkSession.sparkContext.getCheckpointDir() else settled.localCheckpoint()
    )


def _totals(settled: DataFrame) -> tuple[dict[str, int], list[tuple[str, str, str, int]]]:
    counts = {"repaired": 0}
    for fate, repaired, count in settled.groupBy("_elek_fate", "_elek_repaired").sum("_elek_count").collect():
        counts[fate] = counts.get(fate, 0) + count
        counts["repaired"] += count if repaired else 0
    reasons = f.from_json("_elek_reasons", _REASONS)
    broken = f.array_distinct(f.transform(reasons, lambda reason: reason.dropFields("message")))
    by_rule = (
        settled.where("_elek_reasons IS NOT NULL").select(f.inline(broken)).groupBy("column", "rule").count()
    )
    return counts, [(column or "", rule, "", rows) for column, rule, rows in by_rule.collect()]


def check(
    df: DataFrame,
    contract: str | os.PathLike[str],
    existing: DataFrame | None = None,
    *,
    order_by: Sequence[str | Column] | None = None,
    table: str = "data",
    **settings: Any,
) -> SparkResult:
    """Gives each row the fate that it would have if `df` were loaded, as one batch, into `existing`.

    Of rows with one key, the first is the least by `order_by`. Without that, it is the first by file name and
    place in the file if `df` comes straight from files. Any tie goes to the lesser content, column by column.
    `settings` are keys of a pipeline's source, and of its table: key, ignore, on_change, version, rules,
    on_error, breaker, derive and protect.
    """
    try:
        text = Path(contract).read_text(encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{os.fspath(contract)}: {error.strerror}") from None
    entry = {name: settings.pop(name) for name in _TABLE_KEYS & settings.keys()}
    tables = json.dumps(
        {table: {"contract": "-", "source": {**settings, "files": "-"}, **entry}}, ensure_ascii=False
    )
    ordered, order, files = _with_arrival(df, order_by)
    job = _Job(os.fspath(contract), text, tables, files)
    sample = _core.Rows(to_arrow_schema(df.schema).empty_table())

    settled = _settled(job, ordered, order, existing)
    counts, examples = _totals(settled)
    if doubts := _core.Shards.doubts_in(counts):  # only the whole shows that its 1.234 has two readings
        job = replace(job, doubts=doubts)
        settled = _settled(job, ordered, order, existing)
        counts, examples = _totals(settled)

    result = result_of(*job.shards().conclude(sample, counts, examples))
    (found,) = result.tables.values()
    own = [name for name in settled.columns if name.startswith("_elek_")]
    return SparkResult(
        **vars(found),
        accepted=settled.where(f.col("_elek_accepted") & f.lit(result.ok)).drop(*own),
        rejected=settled.where("_elek_reasons IS NOT NULL").selectExpr(
            "_elek_fate AS fate", "_elek_reasons AS reasons", "_elek_raw AS raw"
        ),
        checks=result.checks,
        warnings=result.warnings,
        ok=result.ok,
    )
