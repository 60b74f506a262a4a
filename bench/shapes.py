"""The two shapes of data. Each says how its rows are made, and has its rules once for each tool."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

PAGES = ["home", "search", "product", "basket", "payment"]
PEOPLE = ["Şule Öztürk", "José Núñez", "Zoë Müller", "Łukasz Żak", 'Ann "Nan" Lee', "Åsa Lindén", "Bo Li"]
SKU = r"^[A-Z]{3}-[0-9]{4,6}$"
EMAIL = r"^[a-z0-9.]+@[a-z]+\.[a-z]{2,3}$"


@dataclass
class Kind:
    """A kind of column. In its SQL, `n` is the row's number, `h` a hash of it, and `{}` the cell."""

    made: str
    odcs: dict[str, Any]
    sql_type: str
    sql: str = "{}"
    sql_rule: str = "true"
    polars: Callable[[pl.Expr], pl.Expr] = lambda cell: cell
    polars_rule: Callable[[pl.Expr], pl.Expr] | None = None


def text(**options: object) -> dict[str, Any]:
    return {"logicalType": "string", **({"logicalTypeOptions": options} if options else {})}


def integer(made: str) -> Kind:
    return Kind(
        made,
        {"logicalType": "integer"},
        "BIGINT",
        sql="try_cast({} AS BIGINT)",
        polars=lambda cell: cell.cast(pl.Int64, strict=False),
    )


def matching(made: str, pattern: str) -> Kind:
    return Kind(
        made,
        text(pattern=pattern),
        "TEXT",
        sql_rule=f"regexp_matches({{}}, '{pattern}')",
        polars_rule=lambda cell: cell.str.contains(pattern),
    )


def money(negative: str) -> Kind:
    return Kind(
        f"(if({negative}, -0.01, 0.01) * (1 + h % 50000)::INT)::DECIMAL(10, 2)",
        {"logicalType": "number", "physicalType": "decimal(10,2)", "logicalTypeOptions": {"minimum": 0}},
        "DECIMAL(10, 2)",
        sql="try_cast({} AS DECIMAL(10, 2))",
        sql_rule="{} >= 0",
        polars=lambda cell: cell.cast(pl.Decimal(10, 2), strict=False),
        polars_rule=lambda cell: cell >= 0,
    )


def one_of(words: list[str]) -> str:
    return f"{words}[(1 + h % {len(words)})::INT]"


MOMENT = Kind(
    "TIMESTAMP '2026-01-01' + to_seconds(n)",
    {"logicalType": "timestamp"},
    "TIMESTAMP",
    sql="try_cast({} AS TIMESTAMP)",
    polars=lambda cell: cell.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False, cache=False),
)
PAGE = Kind(
    f"CASE slot WHEN 5 THEN upper({one_of(PAGES)}) ELSE {one_of(PAGES)} || if(slot = 66, ' ', '') END",
    text(enum=PAGES),
    "TEXT",
    sql="lower(trim({}))",
    sql_rule=f"{{}} IN {PAGES}",
    polars=lambda cell: cell.str.strip_chars().str.to_lowercase(),
    polars_rule=lambda cell: cell.is_in(PAGES),
)
REMARK = Kind(
    f"{one_of(PEOPLE)} || ', flat ' || h % 977 || if(h % 50 = 0, chr(10) || 'rear door', '')",
    text(maxLength=60),
    "TEXT",
    sql_rule="length({}) <= 60",
    polars_rule=lambda cell: cell.str.len_chars() <= 60,
)
VISITOR = integer("CASE WHEN slot <> 17 THEN (h % 3000000)::BIGINT END")


@dataclass
class Shape:
    """Of 100 rows, one repeats an earlier one, two need a repair and two are bad."""

    more: dict[str, Kind] = field(default_factory=dict)
    negative: str = "slot = 41"

    @property
    def columns(self) -> dict[str, Kind]:
        campaign = Kind("'c' || h % 900", text(), "TEXT")
        price = money(self.negative)
        first = {"visitor": VISITOR, "seen_at": MOMENT, "page": PAGE, "price": price, "campaign": campaign}
        return first | self.more


SEVEN = {
    "remark": REMARK,
    "person": Kind(one_of(PEOPLE), text(), "TEXT"),
    "sku": matching(f"{one_of(['ABC', 'KLM', 'XYZ'])} || '-' || 1000 + h % 900000", SKU),
    "email": matching("'user.' || h % 99991 || '@example.org'", EMAIL),
    "net": money("false"),
    "tax": money("false"),
    "units": integer("(h % 500)::INT"),
}
SHAPES = {
    "clicks": Shape(),
    "bad": Shape(negative="true"),
    "wide": Shape({f"{name}_{number}": kind for number in range(5) for name, kind in SEVEN.items()}),
}
KEY = ["visitor", "seen_at"]


def shape_of(file: str) -> Shape:
    """A file's name begins with its shape: wide.csv, clicks-7.jsonl, clicks/1.csv."""
    return next((shape for name, shape in SHAPES.items() if file.startswith(name)), SHAPES["clicks"])
