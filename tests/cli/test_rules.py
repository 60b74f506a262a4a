"""The contract's rules for single values."""

import json

import pytest
from project import col, key, lines

pytestmark = pytest.mark.any_store

VALID = {"metric": "invalidValues", "mustBe": 0}


@pytest.mark.parametrize(
    ("column", "good", "bad", "rule"),
    [
        (col("v", required=True), ["x", " "], [""], "required"),
        (col("v", "integer", options={"minimum": 0.5}), ["1"], ["0"], "minimum"),
        (col("v", "integer", options={"exclusiveMaximum": 100}), ["99"], ["100"], "exclusiveMaximum"),
        (
            col("v", "integer", options={"minimum": 0, "exclusiveMinimum": True}),
            ["1"],
            ["0"],
            "exclusiveMinimum",
        ),
        (col("v", "integer", options={"format": "i8"}), ["-128", "127"], ["128", "-129"], "format"),
        (col("v", "integer", options={"format": "u64"}), [str(2**64 - 1)], [str(2**64), "-1"], "format"),
        (col("v", "decimal(5,2)", options={"maximum": -0.015}), ["-0.02"], ["-0.01"], "maximum"),
        (col("v", "decimal(5,2)", options={"multipleOf": 0.025}), ["0.05"], ["0.02"], "multipleOf"),
        (col("v", "number", options={"multipleOf": 0.1}), ["0.3"], ["0.35"], "multipleOf"),
        (col("v", "number", options={"exclusiveMinimum": 0}), ["1e-300"], ["0"], "exclusiveMinimum"),
        (col("v", "date", options={"maximum": "2026-01-31"}), ["31.01.2026"], ["2026-02-01"], "maximum"),
        (col("v", "time", options={"minimum": "09:00:00"}), ["9:00"], ["08:59:59.9"], "minimum"),
        (
            col("v", "timestamp", options={"minimum": "2026-01-01 00:00:00+10:00"}),
            ["2025-12-31 14:00"],
            ["2025-12-31 13:59"],
            "minimum",
        ),
        (col("v", options={"maxLength": 2}), ["şş"], ["abc"], "maxLength"),
        (col("v", options={"minLength": 2}), ["ab"], ["ş"], "minLength"),
        (col("v", options={"pattern": r"^A\d{2}$"}), ["A12"], ["A123", "a12"], "pattern"),
        (col("v", options={"format": "email"}), ["a.b+c@d.example"], ["a@b", "a b@c.d"], "format"),
        (col("v", options={"format": "uuid"}), ["123e4567-e89b-12d3-a456-426614174000"], ["123"], "format"),
        (col("v", options={"format": "ipv6"}), ["::1"], ["1.2.3.4"], "format"),
        (col("v", enum=[{"value": "a"}]), ["a", " A", ""], ["b"], "enum"),
        (col("v", "integer", options={"enum": [1, 2]}), ["2.0"], ["3"], "enum"),
        (
            col("v", quality=[{**VALID, "arguments": {"validValues": ["m", "M"]}}]),
            ["m", " M "],
            ["n"],
            "invalidValues",
        ),
        (col("v", quality=[{**VALID, "arguments": {"pattern": "^x"}}]), ["xy", ""], ["y"], "invalidValues"),
        (col("v", quality=[{"rule": "validValues", "validValues": ["a"]}]), ["a"], ["b"], "invalidValues"),
        (col("v", quality=[{"metric": "nullValues", "mustBe": 0}]), ["x"], [""], "nullValues"),
        (
            col(
                "v",
                quality=[
                    {"metric": "missingValues", "mustBeLessThan": 1, "arguments": {"missingValues": ["n/a"]}}
                ],
            ),
            ["x"],
            ["", "n/a"],
            "missingValues",
        ),
    ],
)
def test_a_rule(p, column, good, bad, rule):
    p.contract(key(), column)
    result = p.load(lines("k,v", *(f"{k},{value}" for k, value in enumerate(good + bad))))
    assert p.column("SELECT k FROM t") == list(range(len(good)))
    assert result.reasons == {("v", rule): len(bad)}
    assert result.table["not_enforced"] == []


def test_every_type_is_stored_as_documented(p):
    kinds = ["boolean", "number", "decimal(12,2)", "date", "time", "timestamp", "string"]
    p.contract(key(), *(col(name, kind) for name, kind in zip("abcdefg", kinds, strict=True)))
    p.load(lines("k,a,b,c,d,e,f,g", "1,true,0.5,59.90,2026-07-01,09:30,2026-07-01T12:30:00.5+03:00, 0042"))
    assert p.rows("a, b, c, d, e, f, g") == [
        (1, 0.5, 59.9, "2026-07-01", "09:30:00", "2026-07-01 09:30:00.500000", " 0042")
    ]
    assert p.column("SELECT k FROM t WHERE c > 50") == [1]


def test_quarantine_keeps_the_bytes_the_place_and_every_reason(p):
    p.contract(key(), col("a", "integer"), col("b", options={"maxLength": 2, "pattern": "^x"}))
    p.load(b'k,a,b\r\n1,1,"x\n"\r\n,\xff,"y""\nz"\r\n')
    ((batch, line, raw, reasons),) = p.sql("SELECT batch, line, raw, reasons FROM elek_quarantine")
    assert (batch, line, raw) == ("in/a.csv", 4, b',\xff,"y""\nz"')
    assert [reason["rule"] for reason in json.loads(reasons)] == [
        "required",
        "encoding",
        "maxLength",
        "pattern",
    ]


def test_keys_and_valid_values_are_matched_as_repaired(p):
    p.contract(key("k", "string"), col("city", options={"enum": ["İzmir", "Iğdır"]}))
    result = p.load(lines("k,city", "café,izmir", "cafe\u0301, İZMİR", "x,IG\u0306DIR"))
    assert result.counts == {"loaded": 2, "duplicate": 1, "repaired": 3}
    assert p.rows("k, city") == [("café", "İzmir"), ("x", "Iğdır")]


def test_strict_repairs_nothing(p):
    p.contract(key(), col("v", options={"enum": ["a"]}))
    assert p.check(lines("k,v", " 1,a", "2,A", "3,a"), "--strict").counts == {"loaded": 1, "quarantined": 2}


def test_rules_that_cannot_be_enforced_are_reported(p):
    quality = [
        {"type": "custom", "engine": "soda", "implementation": "x"},
        {"type": "text", "description": "plausible"},
    ]
    p.contract(key(), col("v", options={"format": "iban"}, quality=quality))
    result = p.load(lines("k,v", "1,x"))
    assert [note["rule"] for note in result.table["not_enforced"]] == ["format", "custom", "text"]
    assert result.stderr.count("not enforced") == 3


def test_sensitive_values_stay_out_of_messages(p):
    p.contract(key(), col("v", "integer", classification="PII"))
    result = p.load(lines("k,v", "1,12345", "1,67890", "2,s3cret"))
    told = result.stdout + result.stderr + str(p.messages())
    assert "masked" in told and not any(value in told for value in ("12345", "67890", "s3cret"))


def test_odd_names_stay_names(p):
    p.contract(key('k"; DROP TABLE t; --'), col("select"))
    p.pipeline(into='my "table"', on_change="update", replace="file")
    p.load(lines('"k""; DROP TABLE t; --",select', "1,x", "2,x"))
    assert p.load(lines('"k""; DROP TABLE t; --",select', "1,y")).counts == {"updated": 1, "deleted": 1}
