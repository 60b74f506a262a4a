"""Runs the manual's examples. Only hosts, ports and absolute paths are changed, to those of the test."""

import json
import os
import re
import shlex
import shutil
import subprocess
import urllib.request
from datetime import UTC, datetime
from functools import cache

import jsonschema
import postgres
import pytest
import yaml
from broker import free_ports
from file_servers import Sftp, Web
from lakes import Folder, Iceberg
from project import ELEK, ROOT, col, key, lines
from servers import eventually
from stores import Postgres
from test_guides import steps_of

pytestmark = [pytest.mark.stores("sqlite"), pytest.mark.release_only]

PATHS = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
PAGES = {page: path.read_text() for page, path in PATHS.items()}
BLOCKS = [
    (page, text) for page in PAGES for text in re.findall(r"^```\w*\n(.*?)^```", PAGES[page], re.S | re.M)
]
# Each is named by its page and its first words.
SETTINGS = [
    ("pipeline", "store:"),
    ("pipeline", "rules:"),
    ("pipeline", "defaults:"),
    ("models", "models:"),
    ("mending", "validator:"),
    ("mending", "consumers:"),
    ("privacy", "protect:"),
    ("alerts", "notify:"),
    ("streams", "sequence:"),
    ("watching", "lineage:"),
]
RUN_ELSEWHERE = {
    ("README", "make demo"): "test_examples.py and .ci/run",
    ("README", "$ elek"): "test_examples.py",
    ("models", "$ elek trace"): "test_examples.py",
    ("tutorial", "make build"): "test_guides.py copies the folder",
    ("kafka", "tools/with test"): "test_guides.py has a broker, and copies the folder",
    ("taps", "tap:"): "test_real_taps.py",
    ("python", "import elek"): "tests/packages",
    ("python", "from elek import spark"): "tests/packages",
    ("architecture", "feed → read"): "a diagram",
    ("concepts", " source"): "a diagram",
}
NOT_RUN = [
    ("architecture", "                      ┌► table"),
    ("python", "python -m venv"),
]  # it needs a cluster, and the page says so
PIPELINE = """\
store: shop.db
tables:
  orders:
    contract: orders.odcs.yaml
    source:
      files: incoming/*.csv
"""
HEADER = "order_id,amount,created_at,updated_at,received_at,shipped_at,status,region,receipt,till"
ENVIRONMENT = {"PATH": f"{ELEK.parent}:{os.environ['PATH']}"}


def block(page, start):
    (text,) = (text for found, text in BLOCKS if found == page and text.startswith(start))
    return text


def shell(p, script, exit=0):
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=p.folder,
        env=os.environ | p.env | ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == exit, script + done.stdout + done.stderr
    return done.stdout


def follow(p, command, condition):
    """Runs a command line that has --follow, until the condition holds."""
    with p.following(
        *(word for word in shlex.split(command, comments=True)[2:] if word != "--follow")
    ) as follower:
        follower.until(lambda: condition(follower))


def serves_metrics(p, command):
    port, opener = free_ports(1)[0], urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def served():
        return b"elek_needs_person" in opener.open(f"http://127.0.0.1:{port}/metrics").read()

    follow(p, command.replace("9464", str(port)), lambda _: eventually(served))


@pytest.fixture
def shop(p):
    """A pipeline with every column that an example names."""
    moments = [col(name, "timestamp") for name in HEADER.split(",") if name.endswith("_at")]
    numbers = col("amount", "decimal(10,2)"), col("receipt", "integer")
    p.contract(
        key("order_id", "string"),
        *numbers,
        *moments,
        *map(col, ["status", "region", "till"]),
        file="orders.odcs.yaml",
    )
    p.write("elek.yaml", PIPELINE)
    for day in range(1, 10):
        moments = ",".join([f"2026-07-0{day} 09:30"] * 4)
        rows = (f"S-{day}-{n},{n + 5}.50,{moments},paid,north,{day * 20 + n},a" for n in range(20))
        p.write(f"incoming/2026-07-0{day}.csv", lines(HEADER, *rows))
    return p


def test_every_block_is_run():
    here = re.findall(r'block\(\s*"([\w-]+)", "([^"]+)"', (ROOT / "tests/cli/test_manual.py").read_text())
    known = [*here, *SETTINGS, *RUN_ELSEWHERE, *NOT_RUN]
    guides = [page for page, path in PATHS.items() if path.parent.name == "guides" or page == "tutorial"]
    followed = {page: "".join(f"{command}\n" for command, _ in steps_of(PATHS[page])) for page in guides}
    assert [
        (page, text)
        for page, text in BLOCKS
        if text.split("\n")[0].removeprefix("$ ") not in followed.get(page, "")
        and not any(page == p and text.startswith(start) for p, start in known)
    ] == []


def test_two_senders(shop):
    document = yaml.safe_load(PIPELINE)
    document["tables"]["orders"] |= {"source": None} | yaml.safe_load(block("senders", "sources:"))
    shop.write("elek.yaml", document)
    (shop.folder / "incoming").rename(shop.folder / "north")
    assert shop.run().table["sources"]["north"]["loaded"] == 180


def test_a_whole_database(p, app):
    app.items((1, 1))
    app.sql("CREATE TABLE audit_log (k integer)")
    p.write("elek.yaml", "store: store.db\n" + block("whole-database", "databases:"))
    assert list(p.run().json["tables"]) == ["items"]


def test_drafting_and_adding(p):
    p.write("data/orders.csv", "id,n\n1,2\n")
    p.write("returns/2026-07-01.csv", "order_id,why\n1,late\n")
    shell(p, block("init", "elek init"))
    assert list(p.run().json["tables"]) == ["orders", "returns"]


@cache
def help_for(words):
    return subprocess.run([ELEK, *words, "--help"], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_links_in_the_text_exist(page):
    for command in re.findall(r"`elek ([a-z][^`]*)`", PAGES[page]):
        words = tuple(re.match(r"(?:(?:contract|quarantine|incident) (?=[a-z]))?\w+", command)[0].split())
        assert f"elek {' '.join(words)} " in help_for(words).replace("\n", " "), command
        assert all(flag in help_for(words) for flag in re.findall(r"--[a-z-]+", command)), command
    folder = PATHS[page].parent
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        assert (folder / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (folder / target).read_text() if target else PAGES[page], re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize(("page", "start"), SETTINGS)
def test_a_piece_of_a_pipeline(shop, validator, page, start):
    schema = json.loads(shell(shop, "elek schema"))
    piece = yaml.safe_load(re.sub(r'https?://[^"]+', validator.url, block(page, start)))
    document = yaml.safe_load(block("pipeline", "store:"))
    (document if piece.keys() <= schema["properties"].keys() else document["tables"]["orders"]).update(piece)
    jsonschema.validate(document, schema)
    shop.write("elek.yaml", document)
    shop.env |= {"FRAUD_TOKEN": "token", "WEBHOOK_URL": validator.url, "ELEK_SECRET": "s" * 16}
    result = shop.run()
    assert (result.counts, result.json["warnings"]) == ({"loaded": 180}, [])
    assert bool(validator.requests) == (start in ("validator:", "lineage:"))


def test_shaping(p):
    money = [col(name, "decimal(10,2)") for name in ("gross", "tax", "net")]
    texts = col("phone"), col("city")
    p.contract(
        key("order_id"), key("sku", "string"), *texts, *money, col("day", "date"), file="lines.odcs.yaml"
    )
    p.write("elek.yaml", block("shaping", "store:"))
    p.write("incoming/2026-07-01.jsonl", block("shaping", "{"))
    assert p.run("--store", p.store).json["warnings"] == []
    assert p.sql("SELECT sku, phone, city, net, day FROM lines ORDER BY sku") == [
        ("A", "5550100", "Oslo", 10, "2026-07-01"),
        ("B", "5550100", "Oslo", 5, "2026-07-01"),
    ]


def test_the_schema_for_editors(shop):
    shell(shop, block("pipeline", "elek schema"))
    named = re.match(r"# yaml-language-server: \$schema=(\S+)", (shop.folder / "elek.yaml").read_text())[1]
    assert json.loads((shop.folder / named).read_text())["title"] == "elek.yaml"
    assert shop.run().counts == {"loaded": 180}


def test_a_german_export(shop):
    shop.write("export.csv", lines("order_id;Betrag;created_at", "S-1;12,50;01.02.2026"))
    assert "1 received = 1 loaded" in shell(shop, block("commands", "elek check"))


def test_the_json_of_a_run(shop):
    shown, real = json.loads(block("commands", "{")), shop.run().json
    assert shown.keys() <= real.keys() and shown["tables"]["orders"].keys() <= real["tables"]["orders"].keys()


def test_a_manifest(shop):
    shop.write("elek.yaml", PIPELINE + '      manifest: "{file}.manifest.json"\n')
    shop.write("incoming/2026-07-01.csv.manifest.json", block("mending", "{").replace("...", "0" * 64))
    assert shop.run(exit=1).counts == {"halted": 20, "lost": 180}


def test_the_quarantine_in_sql(shop):
    shop.write("incoming/bad.csv", lines("order_id,amount", "S-0,1", "S-1,many"))
    for other in shop.folder.glob("incoming/*"):
        if other.name != "bad.csv":
            other.unlink()
    shop.run("--store", shop.store)
    assert [(row[1], row[3]) for row in shop.sql(block("store", "-- In PostgreSQL"))] == [(3, "S-1,many")]


def test_the_drill(p):
    shutil.copytree(ROOT / "examples/orders", p.folder, dirs_exist_ok=True)
    shutil.copytree(p.folder / "resent", p.folder / "incoming", dirs_exist_ok=True)
    shell(p, block("drill", "elek drill"))
    assert "unit_x100" in (p.folder / "drill.html").read_text()


def test_metrics(shop):
    once, following = block("watching", "elek run --metrics").splitlines()
    shell(shop, once.replace("/var/lib/node_exporter/", ""))
    assert "elek_needs_person" in (shop.folder / "elek.prom").read_text()
    for command in following, re.search("ExecStart=(.*)", block("production", "[Service]"))[1]:
        serves_metrics(shop, command)


def test_the_line_for_cron_prints_only_on_failure(shop):
    command = block("production", "15 *").split(maxsplit=5)[5].replace("/srv/shop", ".")
    assert shell(shop, command) == ""
    shop.write("incoming/empty.csv", "")
    assert "is held" in shell(shop, command)


def test_the_steps_for_github(shop):
    shell(
        shop,
        "git init -qb main; git remote add origin file://$PWD; git add .;"
        "git -c user.name=t -c user.email=t@t commit -qm t",
    )
    fetch, compare, drill = (step["run"] for step in yaml.safe_load(block("production", "- uses:"))[2:])
    shell(shop, f"{fetch}; {compare}")
    assert "silent" in shell(shop, drill, exit=1)


@pytest.mark.own_server
def test_the_rights_in_postgresql(shop):
    with postgres.for_tests() as server:
        host, password = f"127.0.0.1:{server.port}", (server.folder / "password").read_text()
        owner = Postgres(f"postgresql://admin:{password}@{host}/postgres")
        owner.sql("CREATE ROLE loader LOGIN PASSWORD 'p'; CREATE ROLE monitor LOGIN PASSWORD 'p'")
        owner.sql(block("postgresql", "GRANT CREATE").replace("shop", owner.name))
        store = block("postgresql", "store:").replace("db.example.com/shop", f"{host}/{owner.name}")
        shop.write("elek.yaml", store.replace("verify-full", "disable") + PIPELINE.split("\n", 1)[1])
        shop.env["PGPASSWORD"] = "p"
        assert shop.run().counts == {"loaded": 180}
        owner.sql(block("postgresql", "GRANT USAGE"))
        assert shop.elek("status", "--store", f"postgresql://monitor@{host}/{owner.name}").counts == {
            "loaded": 180
        }
        shop.audit()


def test_verify(shop):
    shop.run()
    shell(shop, block("verify", "elek verify"))


def test_undo_and_prune(shop):
    shop.run()
    shell(shop, block("undo", "elek undo"))
    shell(shop, block("undo", "elek prune"))
    assert shop.status().counts == {"loaded": 160, "halted": 20}


def test_the_life_of_a_table(shop):
    shop.run()
    shell(shop, block("life", "elek reload"))
    shell(shop, block("life", "elek move"))
    shop.write("elek.yaml", PIPELINE.replace("shop.db", "shop.duckdb"))
    assert shop.status().counts == {"loaded": 180}
    shell(shop, block("life", "elek drop"))
    assert shop.run().counts == {"loaded": 180}


@pytest.mark.stores("sqlite", "duckdb", "postgres")
def test_last_nights_batches_in_sql(shop):
    shop.run("--store", shop.store)
    *comments, query = block("answers", "-- In SQLite").splitlines()
    for comment in comments:
        if shop.db.kind in comment.lower():
            query = query.split("WHERE")[0] + "WHERE" + comment.split(":")[1]
    assert (len(shop.sql(query)), shop.sql(query.replace(">", "<"))) == (9, [])


@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_a_database(p, app):
    app.sql("CREATE TABLE orders (id integer PRIMARY KEY); INSERT INTO orders VALUES (1)")
    p.env |= {"APP_URL": app.url, "PGPASSWORD": app.url.split("@")[0].split(":")[2]}
    shell(p, 'elek init "$APP_URL" --table orders; elek run')
    document = yaml.safe_load((p.folder / "elek.yaml").read_text())
    source = block("databases", "database:").replace("postgresql://reader@app/shop", app.url)
    document["tables"]["orders"]["source"] = yaml.safe_load(source)
    p.write("elek.yaml", document)
    app.sql("INSERT INTO orders VALUES (2)")
    assert p.run().counts == {"loaded": 1, "duplicate": 1}


def test_files_on_servers(shop):
    today = datetime.now(UTC).date().isoformat()
    shop.write(f"export/{today}.csv", lines("order_id,amount", "S-1,1"))
    os.utime(shop.write("out/a.csv", lines("order_id,amount", "S-2,1")), (1e9, 1e9))
    web, sftp = Web(shop.folder), Sftp(shop.folder)
    shop.write("known_hosts", sftp.known_hosts.read_text())
    shop.write("partner.key", sftp.client_key.export_private_key())
    shop.env["SHOP_TOKEN"] = "token"
    document = yaml.safe_load(PIPELINE)
    for source in (
        block("remote", "files: https")
        .replace("https://shop.example", web.url)
        .replace("2026-07-01", f"'{today}'"),
        block("remote", "files: sftp").replace("sftp://partner@files.example", sftp.url),
    ):
        document["tables"]["orders"]["source"] = yaml.safe_load(source)
        shop.write("elek.yaml", document)
        assert shop.run().counts == {"loaded": 1}
    web.stop()
    sftp.stop()


def test_exports(shop, catalog):
    lake = Iceberg(catalog)
    exports = block("exports", "exports:").replace("https://catalog.example", catalog.url)
    shop.write("elek.yaml", PIPELINE + exports.replace("sales", lake.namespace))
    shop.env["CATALOG_TOKEN"] = "token"
    shop.run()
    assert Folder(shop).rows(name="orders") == lake.rows(name="orders") != []
