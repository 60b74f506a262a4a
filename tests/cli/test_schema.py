"""docs/elek.schema.json has the keys and choices that elek itself offers when it meets an unknown one."""

import copy
import json
import re
from collections import defaultdict

import jsonschema
import pytest
import yaml
from project import ROOT, col, key

pytestmark = [pytest.mark.stores("sqlite"), pytest.mark.release_only]

SCHEMA = json.loads((ROOT / "docs/elek.schema.json").read_text())
UNKNOWN = "zzzzzzzzzzzzzzzzzzzz"
FILES = """
store: store.db
tables:
  t:
    contract: t.odcs.yaml
    source: {files: "in/*", manifest: "{file}.json"}
    window: {column: day}
    rules: [{name: r, assert: k > 0}]
    validator: {url: "http://127.0.0.1:1"}
    breaker: {min_rows: 1}
    sequence: {column: k}
    checks: [{name: c, volume: 5%}]
    protect: {secret: a-secret-of-some-length}
models:
  m: {from: t, steps: [{join: t, by: [k]}, {diff: k, by: [k], as: d}, {take: 1}]}
consumers: [{name: c, reads: [m]}]
roles: {commander: c}
notify: {url: "http://127.0.0.1:1"}
lineage: {url: "http://127.0.0.1:1"}
follow: {commit_rows: 1}
exports: [{iceberg: {catalog: "http://127.0.0.1:1", namespace: n}}]
"""
TOPIC = """
store: store.db
tables:
  t:
    contract: t.odcs.yaml
    source: {kafka: {brokers: "127.0.0.1:1", topic: t, registry: {url: "http://127.0.0.1:1"}}}
"""
DATABASE = """
store: store.db
tables:
  t:
    contract: t.odcs.yaml
    source: {database: {url: "postgresql://127.0.0.1:1/app", table: t}}
"""
TAP = """
store: store.db
tables:
  t: {contract: t.odcs.yaml, source: {tap: {command: [tap-none]}}}
"""
WHOLE = """
store: store.db
databases: {app: {url: app.db}}
"""
SENDERS = """
store: store.db
defaults: {contract: t.odcs.yaml}
tables:
  t: {sources: {a: {files: "in/*"}}}
"""


def resolved(node):
    return SCHEMA["definitions"][node["$ref"].split("/")[-1]] if "$ref" in node else node


def maps_in(value, node, path=()):
    """The place of each map that has fixed keys, and its part of the schema."""
    node = resolved(node)
    if isinstance(value, dict) and "properties" in node:
        yield path, node
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            part = (
                node.get("properties", {}).get(name) or node.get("additionalProperties") or node.get("items")
            )
            yield from maps_in(inner, part or {}, (*path, name))


def offered(p, document, path, name, alone=False):
    """What elek offers in place of an unknown key, or of an unknown value of the key `name`."""
    place = document = copy.deepcopy(document)
    for step in path:
        place = place[step]
    if alone:
        place.clear()
    place[name] = UNKNOWN
    p.write("elek.yaml", document)
    error = p.run(exit=2).json["error"]
    if error["message"] == f'unknown key "{name}"' and name != UNKNOWN:
        return set()  # it goes with another verb
    assert UNKNOWN in error["message"], error
    return set(re.fullmatch("choose from (.*)", error["hint"])[1].split(", "))


def test_it_has_every_key_and_choice_and_no_other(p):
    p.contract(key(), col("day", "date"))
    keys, choices, nodes = defaultdict(set), defaultdict(set), {}
    for document in map(yaml.safe_load, (FILES, TOPIC, DATABASE, TAP, WHOLE, SENDERS)):
        jsonschema.validate(document, SCHEMA)
        for path, node in maps_in(document, SCHEMA):
            nodes[id(node)] = node
            keys[id(node)] |= offered(p, document, path, UNKNOWN) | offered(
                p, document, path, UNKNOWN, alone=True
            )
            for name, part in node["properties"].items():
                if "enum" in part.get("anyOf", [{}])[0] and (
                    {"kafka", "database", "databases"} & {*path} or "models" in document
                ):
                    choices[id(node), name] |= offered(p, document, path, name)
    assert len(nodes) == json.dumps(SCHEMA).count('"properties"')
    for place, node in nodes.items():
        assert keys[place] == set(node["properties"])
    for (place, name), words in choices.items():
        assert words == set(nodes[place]["properties"][name]["anyOf"][0]["enum"])


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*/elek.yaml")), ids=lambda path: path.parent.name)
def test_an_example_fits_it(path):
    jsonschema.validate(yaml.safe_load(path.read_text()), SCHEMA)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("5%", "5"),
        ("join: t, by: [k]", "join: t"),
        ("volume: 5%", "drift: k"),
        ("store: store.db", ""),
        ("volume: 5%", "by: k"),
        ("take: 1", "take: 1, sort: k"),
        ("min_rows: 1", "min_rows: -1"),
        ("{column: k}", "{column: k, grace: 5}"),
        ("http://", ""),
    ],
)
def test_it_refuses_what_elek_refuses(p, right, wrong):
    p.contract(key(), col("day", "date"))
    p.write("elek.yaml", FILES.replace(right, wrong))
    p.run(exit=2)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(FILES.replace(right, wrong)), SCHEMA)


def test_the_command_prints_it(p):
    assert p.elek("schema", text=True).json == SCHEMA
