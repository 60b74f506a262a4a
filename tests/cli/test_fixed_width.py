"""Lines of fixed width."""

import pytest
import yaml
from project import col, key, lines

pytestmark = pytest.mark.any_store

POSITIONS = {"k": "1-3", "name": "4-11", "n": "12-16"}
ROWS = ["001Ayşe, Li  125", "002             ", "  3      Bo00007"]
LOADED = [(1, "Ayşe, Li", 125), (2, None, None), (3, "Bo", 7)]


def read_at(p, positions=POSITIONS, **source):
    p.pipeline(source={"format": "fixed", "positions": positions, **source})


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("name"), col("n", "integer"))
    read_at(p)


@pytest.mark.parametrize(
    ("content", "source"),
    [
        (lines(*ROWS), {"strict": True}),
        ("\ufeff" + "\r\n\r\n".join(ROWS) + "\r\n\x1a", {}),
        (lines(*(row.rstrip() for row in ROWS)), {}),
        ("\r".join(row.ljust(30) for row in ROWS), {}),
        (lines("Sales of July", "K  Name        N", *ROWS), {}),
        (lines("Sales of July", "Nr Kunde   Menge", *ROWS), {"header": 2}),
        (lines(*ROWS).encode("cp1254"), {"encoding": "windows-1254"}),
        (lines(*ROWS).encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_padding_is_no_repair(p, content, source):
    read_at(p, **source)
    assert p.load(content, "a.txt").counts == {"loaded": 3}
    assert p.rows("k, name, n") == LOADED


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"004Cy        12", "in the middle of n"),
        (b"004Cy      123", "in the middle of n"),
        (b"004Cy         123", "past character 16"),
        (b"004Cy\t12", "tab"),
        ("004Zoë       12".encode(), "by bytes"),
        (b"004Zo\xeb        12", "encoding"),
        (b"k  name        n", "repeats the header"),
    ],
)
def test_a_damaged_line_is_quarantined_and_stays_so(p, line, words):
    content = lines("k  name        n", *ROWS).encode() + line + b"\n005Al          5\n"
    assert p.load(content, "a.txt").counts == {"loaded": 4, "quarantined": 1}
    assert words in p.messages()[5]
    assert "loaded" not in p.elek("replay", exit=(0, 1)).counts


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lines(*ROWS) + "004Cy", "cut short"),
        (lines("n  name        k", *ROWS), "positions have n"),
        (lines("k,name,n", "1,a,2"), "CSV"),
        ("\n", "empty"),
    ],
)
def test_a_faulty_file_is_held(p, content, words):
    assert words in p.load(content, "a.txt", exit=1).hold["message"]


def test_text_between_fields_is_announced_unless_it_is_a_filler(p):
    read_at(p, {"k": "1-3", "n": "12-16"})
    assert "characters 4-11" in str(p.load(lines(*ROWS), "a.txt").json["warnings"])
    result = p.check(lines(*ROWS), "--positions", "k=1-3,filler=4-11,n=12-16", exit=0)
    assert result.counts == {"loaded": 3} and "characters" not in str(result.json["warnings"])


def test_replay_takes_wider_positions_but_no_others(p):
    p.contract(key(), col("name"), col("n", "integer", options={"maximum": 200}))
    p.load(lines(*ROWS, "004Cy        300", "005Al        4000"), "a.txt")
    p.contract(key(), col("name"), col("n", "integer"))
    read_at(p, {"k": "1-3", "name": "4-14", "n": "15-17"})
    p.elek("replay", exit=(0, 1))
    assert p.rows("k, name, n")[3:] == [(4, "Cy", 300)]
    read_at(p, POSITIONS | {"n": "12-17"})
    p.elek("replay")
    assert p.rows("k, name, n")[4:] == [(5, "Al", 4000)]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"positions": POSITIONS | {"name": "3-11"}}, "overlap at character 3"),
        ({"positions": POSITIONS | {"n": "16-12"}}, "such as 7-26"),
        ({"positions": POSITIONS | {"k": "0-3"}}, "counted from 1"),
        ({"positions": POSITIONS | {"nmae": 17}}, 'no column "nmae"'),
        ({"positions": {"name": "1-3"}}, "required k has no position"),
        ({"positions": None}, "first and last character"),
        ({"format": "csv"}, "only for fixed width"),
        ({"delimiter": ";"}, "delimiter does not go"),
    ],
)
def test_wrong_settings_are_refused(p, source, words):
    read_at(p, **source)
    assert words in p.run(exit=2).json["error"]["message"]


def test_forget_finds_a_value_that_touches_its_neighbours(p):
    p.contract(key(), col("email"), col("n", "integer"))
    read_at(p, {"k": "1-3", "email": "4-14", "n": "15-17"})
    rows = [
        "001  ann@x.org123",
        "0022  ann@x.org123",
        "003  bob@x.org1234",
        "004joann@x.orgabc",
        "005joann@x.org123",
    ]
    p.load(lines(*rows), "a.txt")
    p.elek("forget", "t", "--where", "email=ann@x.org", "--why", "asked")
    assert p.column("SELECT line FROM elek_quarantine WHERE raw IS NOT NULL ORDER BY line") == [3, 4]
    assert p.rows("k") == [(5,)]


def test_init_needs_the_positions(other):
    other.write(
        "stock.txt",
        lines("id Item Name price", "  1Pen, blue012.50", "  2Ink      007.00", "  3Pad      000.25"),
    )
    assert "--positions" in other.elek("init", "stock.txt", exit=2).json["error"]["hint"]
    other.elek("init", "stock.txt", "--positions", "id=1-3,Item Name=4-12,price=13-18")
    source = yaml.safe_load((other.folder / "elek.yaml").read_text())["tables"]["stock"]["source"]
    assert source["positions"] == {"id": "1-3", "Item Name": "4-12", "price": "13-18"}
    assert "decimal" in (other.folder / "stock.odcs.yaml").read_text()
    assert other.run().counts == {"loaded": 3}
