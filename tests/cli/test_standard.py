"""Each key of the ODCS JSON Schema is enforced, reported as not enforced, or listed here as description."""

import json
from importlib.resources import files

import pytest
from project import col, lines

pytestmark = pytest.mark.stores("sqlite")

SCHEMA = json.loads((files("open_data_contract_standard") / "schema.json").read_text())
DEFINITIONS = SCHEMA["$defs"]
EVERYWHERE = "id name description tags authoritativeDefinitions customProperties"
DESCRIPTIONS = {
    "": "apiVersion kind version status context contractCreatedTs dataProduct domain price roles servers "
    "support team tenant",
    "SchemaObject": "businessName context dataGranularityDescription deprecated logicalType physicalName "
    "physicalType synonyms",
    "SchemaProperty": "businessName classification criticalDataElement deprecated examples partitioned "
    "partitionKeyPosition physicalName primaryKeyPosition semanticType synonyms transformDescription "
    "transformSourceObjects",
    "DataQuality": "businessImpact dimension method schedule scheduler",
    "ServiceLevelAgreementProperty": "driver schedule scheduler valueExt",
}
# Of other places, the keys that make up rules, each of which the tests of rules and checks put to use.
RULES = {
    "": "schema slaProperties slaDefaultElement",
    "SchemaObject": "properties quality relationships",
    "DataQuality": "type metric rule arguments query engine implementation severity unit mustBe mustNotBe "
    "mustBeBetween mustNotBeBetween mustBeGreaterThan mustBeGreaterOrEqualTo mustBeLessThan "
    "mustBeLessOrEqualTo",
    "ServiceLevelAgreementProperty": "property value unit element",
}
# What a key may say, and a value that breaks it.
PROPERTIES = {
    "logicalType": ("integer", "a"),
    "logicalTypeOptions": ({"maxLength": 1}, "ab"),
    "physicalType": ("varchar(1)", "ab"),
    "required": (True, None),
    "primaryKey": (True, None),
    "unique": (True, "a"),
    "enum": ([{"value": "b"}], "a"),
    "quality": ([{"metric": "nullValues", "mustBe": 0}], None),
    "relationships": ([{"to": "people.id"}], "a"),
    "properties": ([col("x", required=True)], "a"),
    "items": ({"logicalType": "integer"}, "a"),
    "map": ({"key": {"logicalType": "string"}, "value": {"logicalType": "integer"}}, "a"),
    "encryptedName": ("v_encrypted", "a"),
    "transformLogic": ("upper(w)", "a"),
}
BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]


def bounds(low, middle, high):
    return dict(zip(BOUNDS, [(middle, low), (middle, high), (middle, middle), (middle, middle)], strict=True))


OPTIONS = {
    "string": {
        "minLength": (2, "a"),
        "maxLength": (1, "ab"),
        "pattern": ("^b", "a"),
        "format": ("uuid", "a"),
    },
    "integer": {**bounds(1, 2, 3), "multipleOf": (2, 3), "format": ("i8", 128)},
    "number": {**bounds(1, 2, 3), "multipleOf": (2, 3), "format": ("f32", 1e300)},
    "date": {**bounds("2026-07-01", "2026-07-02", "2026-07-03"), "format": ("dd/MM/yyyy", "07/13/x")},
    "timestamp": {
        **bounds("2026-07-01T00:00:00Z", "2026-07-02T00:00:00Z", "2026-07-03T00:00:00Z"),
        "format": ("dd/MM/yyyy HH:mm", "07/13/x"),
        "timezone": (True, "2026-07-01 09:00:00"),
        "defaultTimezone": ("Europe/Berlin", "2026-03-29 02:30:00"),
    },
    "object": {"minProperties": (1, {}), "maxProperties": (0, {"a": 1}), "required": (["a"], {})},
    "array": {"minItems": (1, []), "maxItems": (0, [1]), "uniqueItems": (True, [1, 1])},
    "vector": {"dimensions": (2, [1]), "elementType": ("int8", [300]), "normalized": (True, [2])},
}
OPTION_DESCRIPTIONS = {"distanceMetric", "embeddingModel", "embeddingModelVersion"}


def parts_of(node):
    """The node, and all that it is made of at the same level of a document."""
    yield node
    inner = [*node.get("allOf", []), *node.get("oneOf", []), *node.get("anyOf", [])]
    inner += [node[branch] for branch in ("then", "else") if branch in node]
    inner += [DEFINITIONS[node["$ref"].split("/")[-1]]] if "$ref" in node else []
    for part in inner:
        yield from parts_of(part)


def keys_of(node):
    return {name for part in parts_of(node) for name in part.get("properties", {})}


@pytest.mark.parametrize("place", DESCRIPTIONS)
def test_every_key_is_accounted_for(place):
    known = f"{EVERYWHERE} {DESCRIPTIONS[place]} {RULES.get(place, ' '.join(PROPERTIES))}".split()
    assert keys_of(DEFINITIONS.get(place, SCHEMA)) - set(known) == set()


def test_every_option_is_accounted_for():
    cases = [part for part in parts_of(DEFINITIONS["SchemaBaseProperty"]) if "if" in part]
    for case in cases:
        kind = next(part for part in parts_of(case["if"]) if "properties" in part)["properties"][
            "logicalType"
        ]
        options = keys_of(case["then"].get("properties", {}).get("logicalTypeOptions", {}))
        assert options - OPTION_DESCRIPTIONS == set(OPTIONS.get(kind["const"], {})), kind
    assert len(cases) >= len(OPTIONS)


def objections(p, column, value, top=None):
    p.contract(col("k", "integer"), column, top=top)
    result = p.check(lines(*(json.dumps({"k": k, "v": value}) for k in (1, 2))), name="a.jsonl")
    return result.table["quarantined"] + len(result.table["not_enforced"])


@pytest.mark.parametrize("name", PROPERTIES)
def test_a_key_of_a_property_is_enforced_or_reported(p, name):
    said, value = PROPERTIES[name]
    assert objections(p, col("v") | {name: said}, value)
    assert not objections(p, col("v"), value)


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in OPTIONS for name in OPTIONS[kind]])
def test_an_option_is_enforced_or_reported(p, kind, name):
    said, value = OPTIONS[kind][name]
    needed = {"dimensions": 1} if kind == "vector" else {}
    assert objections(p, col("v", kind, options=needed | {name: said}), value)


@pytest.mark.parametrize(
    ("column", "is_reported"),
    [
        (col("v", "integer", physicalType="int"), True),
        (col("v", "integer", physicalType="int", options={"minimum": 0, "maximum": 9}), False),
        (col("v", "integer", physicalType="bigint"), False),
        (col("v", physicalType="varchar(3)"), False),
        (col("v", "array", properties=[col("x")]), True),
    ],
)
def test_what_no_rule_upholds_is_reported(p, column, is_reported):
    assert bool(objections(p, column, None)) == is_reported


@pytest.mark.parametrize(
    ("level", "is_reported"), [("frequency", True), ("latncy", True), ("availability", False)]
)
def test_a_service_level(p, level, is_reported):
    top = {"slaProperties": [{"property": level, "value": 1, "unit": "d"}]}
    assert bool(objections(p, col("v"), "a", top)) == is_reported
