"""The source keeps to the table of layers in docs/architecture.md."""

import re
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
ARCHITECTURE = (SOURCE.parent / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `(\w+)` \|", ARCHITECTURE, re.MULTILINE)
FILES = {path.relative_to(SOURCE): path.read_text() for path in SOURCE.rglob("*.*")}
LEDGER_TABLES = re.findall(r'"(_elek_\w+)"', FILES[Path("ledger/schema.cc")])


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
    assert len(LEDGER_TABLES) > 20
    for path, text in FILES.items():
        used = re.search(rf"(FROM|JOIN|INTO|UPDATE|TABLE) ({'|'.join(LEDGER_TABLES)})\b", text)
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


def test_a_folder_of_batch_includes_only_earlier_ones():
    order = re.findall(r"^\| `batch/(\w+)` \|", ARCHITECTURE, re.MULTILINE)
    for path, text in FILES.items():
        if path.parts[0] == "batch":
            allowed = order[: order.index(path.parts[1]) + 1]
            assert set(re.findall(r'^#include "batch/(\w+)', text, re.MULTILINE)) <= set(allowed), path


def files_with(pattern):
    return {str(path) for path, text in FILES.items() if re.search(pattern, text)}


def test_only_the_gate_writes_the_rows_of_users_tables():
    # The ledger's tables are named in a statement, so any other name is a user's.
    statement = r'(INSERT INTO|DELETE FROM|UPDATE|TRUNCATE) (?!_elek_|OF\b)[{"]'
    writers = files_with(rf"[.>](write_rows|rebuild_table|reset_model|insert_counted)\(|{statement}")
    assert {path for path in writers if not path.startswith(("store/", "batch/gate/"))} == {
        "batch/group/deferring_transaction.cc",  # these two pass the gate's calls on
        "batch/group/deferring_transaction.h",
        "commands/embed/frame.cc",  # a scratch store
        "publish/model_audit.cc",  # temporary tables
        "publish/temporary_models.cc",
        "batch/upgrade/old_past.cc",  # the rest go through lists of the ledger's tables
        "ledger/privacy/erasure.cc",
        "ledger/pruning.cc",
        "ledger/schema.cc",
        "ledger/tables/removal.cc",
        "ledger/upgrade.cc",
    }


def test_the_architecture_names_each_table_of_the_ledger():
    assert [table for table in LEDGER_TABLES if f"`{table.removeprefix('_elek_')}`" not in ARCHITECTURE] == []
