"""The examples, and the output that the manual shows of them."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from project import ELEK, ROOT
from topics import Topic


@pytest.mark.stores("sqlite")  # the demo names its own store
def test_the_shop_demo(p):
    environment = os.environ | {"ELEK": str(ELEK)}
    demo = subprocess.run(
        [ROOT / "examples/shop/demo", p.folder], env=environment, capture_output=True, text=True, check=True
    )
    first, second, third = demo.stdout.split("$ elek run\n")[1:]
    assert all(
        fate in first for fate in ("loaded", "updated", "duplicate", "stale", "conflict", "quarantined")
    )
    assert "nothing new" in second and "received" not in second
    assert "halted" in third and "The data needs a person" in (p.folder / "report.html").read_text()
    shown = re.search(r"\$ elek run\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert set(shown.splitlines()) <= set(first.splitlines())


def example(p, name):
    shutil.copytree(
        ROOT / "examples" / name, p.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.db*")
    )
    return p.run("--store", p.store)


def test_the_shop_funnel(p):
    assert example(p, "shop").trace("funnel") == [1069, 1069, 21, 21]
    assert p.sql("SELECT sum(buyers) FROM funnel") == p.sql(
        """SELECT count(*) FROM
        (SELECT DISTINCT user_id, date(event_time) FROM events WHERE event_type = 'purchase') AS bought"""
    )


def test_the_meters(p):
    result = example(p, "meters")
    assert result.trace("consumption") == [2400, 2200]
    assert result.trace("region_by_month") == [2200, 2200, 55]
    assert {outcome for _, outcome, _ in result.checks} == {"pass"}
    assert p.sql("SELECT * FROM mean_by_region") == [
        ("merkez", 1321.45),
        ("kuzey", 1212.55),
        ("guney", 1065.55),
        ("dogu", 881.36),
        ("bati", 833.09),
    ]


def test_the_tariff_chain_as_the_manual_shows_it(p):
    assert example(p, "tariff").trace("overage") == [3199, 3080, 3080, 750, 750, 5, 5, 3]
    printed = p.elek("trace", "overage", "--store", p.store, text=True).stdout
    assert f"$ elek trace overage\n{printed}```" in (ROOT / "docs/reference/models.md").read_text()


@pytest.mark.stores("postgres")
def test_the_tills_of_the_stream(p, brokers):
    p.env["BROKERS"] = brokers

    def send(*words):
        tills = [sys.executable, ROOT / "examples/stream/tills.py", "--pause", "0", *words]
        subprocess.run(tills, env=os.environ | p.env, check=True)

    with closing(Topic(brokers, "payments").create(3)):
        send("--receipts", "100")
        assert example(p, "stream").counts == {"loaded": 294, "duplicate": 3, "quarantined": 3}
        assert p.sql("SELECT sum(receipts) FROM hourly_takings") == [(294,)]
        assert p.sql("SELECT count(*), min(first_number), max(last_number) FROM elek_missing") == [
            (3, 30, 30)
        ]
        send("--first", "101", "--cents-from", "101")
        assert p.run("--store", p.store, exit=1).hold["cause"] == "scale"


@pytest.mark.any_store
@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_the_application(p, app):
    p.env["APP_URL"] = app.url
    work = [sys.executable, ROOT / "examples/app/app.py", "--pause", "0", "--orders", "50"]
    subprocess.run(work, env=os.environ | p.env, check=True)
    assert example(p, "app").counts == {"loaded": 47, "quarantined": 1}
    subprocess.run(work, env=os.environ | p.env, check=True)
    assert p.run("--store", p.store).model("revenue")["published"]
    assert p.elek("verify", "--store", p.store).json["verified"][0]["in_quarantine"] == 2
    shipped = "SELECT sum(amount) FROM orders WHERE status = 'shipped' AND amount > 0"
    assert p.sql("SELECT sum(revenue) FROM revenue") == app.sql(shipped)
