"""The source keeps to the table of layers in docs/architecture.md."""

import re
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
LAYERS = re.findall(r"^\| `(\w+)` \|", (SOURCE.parent / "docs/architecture.md").read_text(), re.MULTILINE)
FILES = {path.relative_to(SOURCE): path.read_text() for path in SOURCE.rglob("*.*")}


def test_a_layer_includes_only_earlier_ones():
    assert set(LAYERS) == {folder.name for folder in SOURCE.iterdir()}
    for path, text in FILES.items():
        layer = path.parts[0]
        # The command line sees plain data and the facade, not what lies behind it.
        allowed = (
            ["base", "types", "results", "api", "cli"]
            if layer == "cli"
            else LAYERS[: LAYERS.index(layer) + 1]
        )
        assert set(re.findall(r'^#include "(\w+)/', text, re.MULTILINE)) <= set(allowed), path


def test_no_folder_is_crowded():
    for folder in {path.parent for path in FILES}:
        assert sum(path.parent == folder for path in FILES) <= 26, folder


def test_only_the_ledger_names_its_tables():
    tables = re.findall(r'"(_elek_\w+)"', FILES[Path("ledger/schema.cc")])
    assert len(tables) > 20
    for path, text in FILES.items():
        used = re.search(rf"(FROM|JOIN|INTO|UPDATE|TABLE) ({'|'.join(tables)})\b", text)
        assert path.parts[0] == "ledger" or not used, path


def test_only_the_feeds_know_of_kafka():
    for path, text in FILES.items():
        # `elek contract diff` asks a schema registry, which is no source.
        assert path.parts[0] == "feeds" or not re.search('#include "feeds/kafka/(?!registry)', text), path


def test_no_two_types_share_a_name():
    """The linker would take the one's templates and inline functions for the other's, and say nothing."""
    homes = defaultdict(set)
    for path, text in FILES.items():
        text = re.sub(r"^namespace \{$.*?^\}  // namespace$", "", text, flags=re.S | re.M)
        for space, body in re.findall(
            r"^namespace ([\w:]+) \{$(.*?)^\}  // namespace \1$", text, re.S | re.M
        ):
            for name in re.findall(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: \{| : )", body, re.M):
                homes[space, name].add(path)
    assert len(homes) > 300
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
