"""The verbs of a model, on data in memory."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cached_property

import pyarrow as pa

from elek import _core
from elek._arrow import ArrowStream, rows_of, table_of
from elek._results import DataError, Step, UsageError, result_of

Names = str | Sequence[str]


class Frame:
    """A chain of verbs. Each returns a new frame, which is computed once it is read."""

    def __init__(
        self, inputs: Mapping[str, _core.Rows], steps: Sequence[dict[str, object]], window: object
    ) -> None:
        self._inputs, self._steps, self._window = inputs, steps, window

    def _then(self, step: dict[str, object], inputs: Mapping[str, _core.Rows] | None = None) -> Frame:
        return Frame({**self._inputs, **(inputs or {})}, [*self._steps, step], self._window)

    def filter(self, condition: str) -> Frame:
        """Keeps the rows for which the condition is true."""
        return self._then({"filter": condition})

    def derive(self, **columns: str) -> Frame:
        """Adds or replaces columns. Each expression may use those before it."""
        return self._then({"derive": columns})

    def select(self, *columns: str) -> Frame:
        """Keeps these columns, in this order."""
        return self._then({"select": columns})

    def group(self, *columns: str) -> Frame:
        """Groups the rows for the next `summarize` or `take`."""
        return self._then({"group": columns})

    def summarize(self, **aggregates: str) -> Frame:
        """Makes one row of each group, or of all rows."""
        return self._then({"summarize": aggregates})

    def sort(self, *columns: str) -> Frame:
        """Sorts by these columns. "-name" descends."""
        return self._then({"sort": columns})

    def take(self, count: int) -> Frame:
        """Keeps the first rows, or after `group` the first of each group. It needs a `sort` before it."""
        if not any("sort" in step for step in self._steps):
            raise UsageError("take does not go by the order of the data", "sort the frame first")
        return self._then({"take": count})

    def distinct(self, *columns: str) -> Frame:
        """Drops repeated rows, after selecting these columns if any are given."""
        return self._then({"distinct": columns or None})

    def join(
        self, other: ArrowStream, by: Names | Mapping[str, str], how: str = "inner", name: str = "other"
    ) -> Frame:
        """Joins a table or frame. A column that both sides have comes with `name` before it."""
        if name in self._inputs:
            raise UsageError(f"the chain has a table {name} already", "give join another name")
        return self._then({"join": name, "by": by, "how": how}, {name: rows_of(other)})

    def diff(self, column: str, by: Names, name: str) -> Frame:
        """Adds, as `name`, the value less that key's value in the window just before."""
        return self._then({"diff": column, "by": by, "as": name})

    def why(self, reason: str, max_drop: str | None = None) -> Frame:
        """Gives the last step its reason. Dropping more than `max_drop`, such as "20%", is a DataError."""
        if not self._steps:
            raise UsageError("why explains the step before it, and there is none")
        last = self._steps[-1] | {"why": reason, "max_drop": max_drop}
        return Frame(self._inputs, [*self._steps[:-1], last], self._window)

    @cached_property
    def _computed(self) -> tuple[list[Step], _core.Rows]:
        chain = json.dumps({"steps": self._steps, "window": self._window}, ensure_ascii=False)
        answer, rows = _core.compute(list(self._inputs.items()), chain)
        result = result_of(*answer)
        for check in result.checks:
            if check.outcome == "fail":
                raise DataError(check.message or check.name)
        return result.models["result"].trace, rows

    @property
    def trace(self) -> list[Step]:
        """Each step, with the rows left after it."""
        return list(self._computed[0])

    def to_arrow(self) -> pa.Table:
        """The result. Polars and DuckDB also take the frame itself."""
        return table_of(self._computed[1])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._computed[1].__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"<elek.Frame {' → '.join(['data', *(next(iter(step)) for step in self._steps)])}>"


def frame(data: ArrowStream, *, window: Mapping[str, str] | None = None) -> Frame:
    """Starts a chain on anything that offers an Arrow stream. `window` is as in a pipeline."""
    return Frame({"data": rows_of(data)}, [], window)
