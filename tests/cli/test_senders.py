"""One table with several senders."""

import random
import subprocess
import time
from collections import defaultdict

import pytest
from broker import free_ports
from project import col, key, lines

HEADER = "k,v,rev"


def senders(p, sources=None, top=None, **settings):
    p.contract(key(), col("v", required=True), col("rev", "integer"), col("sender"))
    usual = {name: {"files": f"{name}/{{date}}.csv"} for name in ("north", "south")}
    table = {
        "contract": "t.odcs.yaml",
        "sources": {
            name: usual.get(name, {}) | (sources or {}).get(name, {}) for name in usual | (sources or {})
        },
        "derive": {"sender": "_source"},
        "on_change": "update",
    }
    p.write("elek.yaml", {"store": p.store, "tables": {"t": table | settings}, **(top or {})})


def send(p, sender, day, *records, header=HEADER):
    p.write(f"{sender}/2026-07-{day:02}.csv", lines(header, *records))


def test_version_decides_then_arrival_then_the_name(p):
    senders(p, version="rev")
    send(p, "south", 1, "1,s,2", "2,s,1")
    send(p, "south", 2, "3,s,1")
    p.run()
    send(p, "north", 2, "1,n,1", "2,n,1", "3,n,1")
    sources = p.run().table["sources"]
    assert (sources["north"]["updated"], sources["north"]["stale"], sources["south"]["received"]) == (1, 2, 0)
    assert p.rows("k, sender") == [(1, "south"), (2, "north"), (3, "south")]


def test_a_key_that_one_snapshot_drops_goes_back_to_the_other_sender(p):
    senders(p, {"north": {"replace": "table"}}, history=True)
    send(p, "south", 1, "1,s,1", "9,s,1")
    send(p, "north", 2, "1,n,1", "2,n,1", "3,n,1")
    p.run()
    send(p, "north", 3, "3,n,1")
    p.run()
    assert p.rows("k, v") == [(1, "s"), (3, "n"), (9, "s")]
    assert p.column("SELECT v FROM t_history WHERE k = 1 ORDER BY valid_from") == ["s", "n", "s"]
    p.elek("undo", "north/2026-07-03.csv", "--why", "cut off")
    assert p.rows("k, v") == [(1, "n"), (2, "n"), (3, "n"), (9, "s")]


def test_without_update_another_senders_other_row_is_a_conflict(p):
    senders(p, on_change="conflict", on_error="quarantine", derive=None)
    send(p, "north", 1, "1,a,1", "2,a,1")
    send(p, "south", 2, "1,a,1", "2,b,1")
    assert p.run().counts == {"loaded": 2, "duplicate": 1, "conflict": 1}
    assert p.sql("SELECT source, line FROM elek_quarantine") == [("south", 3)]


def test_without_a_key_each_senders_rows_count(p):
    senders(p, key=[], on_change=None, replace="table", derive=None)
    send(p, "north", 1, "1,a,1", "2,a,1")
    send(p, "south", 1, "1,a,1")
    p.run()
    send(p, "north", 2, "2,a,1")
    p.run()
    assert p.rows("k") == [(1,), (2,)]


@pytest.mark.parametrize("first", ["north", "zulu"])
def test_going_from_source_to_sources_and_back_loads_nothing_again(p, first):
    p.contract(key(), col("v", required=True), col("rev", "integer"), col("sender"))
    p.pipeline("in/{date}.csv", on_change="update")
    p.day(1, HEADER, "1,a,1")
    senders(p, {first: {"files": "in/{date}.csv"}}, derive=None)
    send(p, "south", 1, "2,b,1")
    assert p.run().counts == {"loaded": 1}
    assert p.sql("SELECT source, batch FROM elek_batches ORDER BY 2") == [
        (first, "in/2026-07-01.csv"),
        ("south", "south/2026-07-01.csv"),
    ]
    p.pipeline("in/{date}.csv", on_change="update")
    assert p.run().counts == {}
    assert p.rows("k") == [(1,), (2,)]


@pytest.mark.any_store
def test_a_renamed_sender_keeps_its_position(p):
    senders(p, derive=None)
    send(p, "north", 1, "1,a,1")
    p.run()
    p.write("elek.yaml", (p.folder / "elek.yaml").read_text().replace('"north":', '"arctic":'))
    assert p.run().counts == {}
    assert p.column("SELECT source FROM elek_batches") == ["arctic"]


@pytest.mark.any_store
def test_senders_that_swap_names_keep_their_places(p):
    senders(p, derive=None, replace="table")
    send(p, "north", 1, "1,n,1")
    send(p, "south", 2, "2,s,1")
    p.run()
    swapped = {"north": {"files": "south/{date}.csv"}, "south": {"files": "north/{date}.csv"}}
    senders(p, swapped, derive=None, replace="table")
    assert (p.run().counts, p.rows("k")) == ({}, [(1,), (2,)])


@pytest.mark.any_store
@pytest.mark.parametrize(("columns", "action", "code"), [(["k", "sender"], "stop", 2), (["k"], "reload", 0)])
def test_a_senders_name_that_its_rows_have(p, columns, action, code):
    senders(p, key=columns)
    send(p, "north", 1, "1,a,1")
    p.run()
    p.write("elek.yaml", (p.folder / "elek.yaml").read_text().replace('"north":', '"arctic":'))
    assert p.elek("plan", exit=1).json["plan"][0]["action"] == action
    p.run(exit=code)


@pytest.mark.any_store
def test_a_sender_that_reads_elsewhere_does_not_take_over(p):
    p.contract(key())
    p.pipeline("in/{date}.csv", replace="table")
    p.day(1, "k", "1")
    table = {
        "contract": "t.odcs.yaml",
        "replace": "table",
        "sources": {"south": {"files": "south/{date}.csv"}},
    }
    p.write("elek.yaml", {"store": p.store, "tables": {"t": table}})
    assert "loaded twice" in p.run(exit=2).json["error"]["message"]


def test_one_file_is_not_loaded_by_two_senders(p):
    senders(p, {"south": {"files": "north/*01.csv"}}, key=[], on_change=None, derive=None)
    send(p, "north", 1, "1,a,1")
    for _ in range(2):
        assert "the sender north's" in p.run(exit=2).table["sources"]["south"]["error"]["message"]
    assert p.rows("k") == [(1,)]


def test_all_that_watch_name_the_sender(p, validator):
    senders(p, {"west": {"files": f"http://127.0.0.1:{free_ports(1)[0]}/x.csv"}}, {"notify": validator.url})
    send(p, "north", 1, "1", header="k")
    send(p, "south", 1, "2,b,1")
    result = p.run("--metrics", "elek.prom", exit=3)
    assert result.hold["source"] == "north"
    assert "error" in result.table["sources"]["west"] and "error" not in result.table["sources"]["south"]
    assert {body.get("source") for _, body in validator.requests} >= {"north", "west"}
    metrics = (p.folder / "elek.prom").read_text()
    assert 'elek_failing{table="t",source="west"} 1' in metrics
    assert 'elek_failing{table="t",source="south"} 0' in metrics
    status = p.status(exit=1, text=True).stdout
    assert "west has failed since" in status and "from south:" in status and "--source north" in status
    p.elek("report", "page.html", exit=(0, 1))
    assert all(name in (p.folder / "page.html").read_text() for name in ("north", "south", "west"))
    assert p.sql("SELECT source FROM elek_incidents WHERE cause = 'schema'") == [("north",)]


MODEL = {"models": {"m": {"from": "t", "steps": [{"summarize": {"n": "count()"}}]}}}


@pytest.mark.parametrize("optional", [False, True])
def test_only_an_optional_senders_hold_lets_models_through(p, optional):
    senders(p, {"north": {"optional": optional}}, MODEL)
    send(p, "north", 1, "1", header="k")
    send(p, "south", 1, "2,b,1")
    assert p.run(exit=1).model()["published"] == optional


@pytest.mark.any_store
def test_silence_fails_until_it_is_waived_or_the_sender_is_back(p):
    senders(p, {"south": {"every": "1s"}}, MODEL)
    send(p, "south", 1, "2,b,1")
    p.run(exit=(0, 1))
    time.sleep(2.1)
    for command in "status", "run":
        (check,) = p.elek(command, exit=1).json["checks"]
        assert (check["name"], check["source"], check["outcome"]) == ("silent", "south", "fail")
    p.elek("waive", "silent", "--why", "a holiday")
    assert p.run().model()["published"]
    senders(p, {"south": {"every": "1h"}}, MODEL)
    assert [outcome for _, outcome, _ in p.run().checks] == ["pass"]


@pytest.mark.any_store
def test_a_batch_that_two_senders_have_needs_the_senders_name(p, app):
    app.sql("CREATE TABLE items (k integer PRIMARY KEY, v text, rev integer)")
    app.sql("INSERT INTO items VALUES (1, 'a', 1)")
    (p.folder / "copy.db").write_bytes((p.folder / "app.db").read_bytes())
    senders(p, {"a": app.settings(), "b": app.settings(url="copy.db")})
    p.run()
    (batch,) = set(p.column("SELECT batch FROM elek_batches"))
    assert "--source" in p.elek("undo", batch, "--why", "wrong", exit=2).json["error"]["hint"]
    p.elek("undo", batch, "--source", "b", "--why", "wrong")
    assert p.rows("sender") == [("a",)]


@pytest.mark.stores("sqlite", "postgres")  # DuckDB keeps the bytes in its pages
def test_forget_reaches_the_rows_of_every_sender(p):
    senders(p, {"north": {"replace": "table"}}, on_error="quarantine")
    send(p, "south", 1, "1,hush-s,1", "1,hush-bad,x")
    send(p, "north", 2, "1,hush-n,1", "2,n,1")
    p.run()
    p.elek("forget", "t", "--where", "k=1", "--why", "asked")
    send(p, "north", 3, "2,n,1")
    p.run()
    assert p.rows("k") == [(2,)]
    assert str(p.db.contents()).count("hush") == 0


def test_following_goes_on_beside_a_sender_that_is_down(p, app):
    app.sql("CREATE TABLE items (k integer PRIMARY KEY, v text, rev integer)")
    app.sql("INSERT INTO items VALUES (7, 'a', 1)")
    (p.folder / "app.db").rename(p.folder / "away.db")
    sources = {"app": app.settings(), "north": {"settle": 0}}
    senders(p, sources, {"follow": {"poll_every": "50ms"}})
    with p.following("--log-format", "json") as follower:
        send(p, "north", 1, "1,a,1")
        follower.logs("north/2026-07-01.csv")
        (p.folder / "away.db").rename(p.folder / "app.db")
        follower.logs("items is committed")
    assert p.rows("k, sender") == [(1, "north"), (7, "app")]
    p.status()


@pytest.mark.stores("sqlite", "postgres")
def test_runs_side_by_side_load_each_senders_rows_once(p):
    names = [f"s{n}" for n in range(6)]
    senders(p, {name: {"files": f"{name}/{{date}}.csv"} for name in names})
    for name in names:
        for day in range(1, 6):
            send(p, name, day, *(f"{k},{name}-{day},1" for k in range(day, day + 3)))
    runs = [p.start("run", stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0] * 3
    assert p.rows("k, v") == [(k, f"s5-{min(k, 5)}") for k in range(1, 8)]
    assert p.status().table["received"] == 6 * 5 * 3


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"source": {"files": "x/*"}}, "either source or sources"),
        ({"sources": {}}, "senders"),
        ({"sources": {"files": "x/*"}}, "each sender has a name"),
        ({"sources": {"a": {"files": "x/*", "every": 0}}}, "longer than 0"),
    ],
)
def test_what_cannot_be_meant_is_refused(p, settings, said):
    senders(p)
    table = {"contract": "t.odcs.yaml", "sources": {"a": {"files": "a/*"}}} | settings
    p.write("elek.yaml", {"store": p.store, "tables": {"t": table}})
    assert said in p.run(exit=2, text=True).stderr


class World:
    """What the senders have given, and what a table should then have. A row is (k, v, rev)."""

    def __init__(self, p, app, topic, seed):
        self.p, self.app, self.topic, self.random = p, app, topic, random.Random(seed)
        self.has_version = seed % 3 != 0
        self.batches = defaultdict(dict)  # by sender and day
        self.messages, self.in_app, self.broken, self.serial = [], {}, set(), 0
        app.sql("CREATE TABLE items (k integer PRIMARY KEY, v text, rev integer)")

    def configure(self, p):
        sources = {"whole": {"files": "whole/{date}.csv", "replace": "table"}}
        sources["app"] = self.app.settings(url=str(self.p.folder / "app.db"))
        if self.topic:
            sources["stream"] = {"kafka": self.topic.settings()}
        senders(p, sources, history=True, version="rev" if self.has_version else None)

    def rows(self):
        self.serial += 1
        keys = self.random.sample(range(8), self.random.randint(1, 4))
        return [(k, f"v{self.serial}", self.random.randint(1, 3)) for k in keys]

    def deliver(self):
        sender = self.random.choice(["north", "south", "whole"])
        day = self.random.choice([day for day in range(1, 29) if not self.path(sender, day).exists()])
        self.batches[sender][day] = self.rows()
        self.write(self.p, sender, day)
        if self.random.random() < 0.2:
            send(self.p, sender, day, self.serial, header="k")
            self.broken.add((sender, day))

    def path(self, sender, day):
        return self.p.folder / f"{sender}/2026-07-{day:02}.csv"

    def write(self, p, sender, day):
        send(p, sender, day, *(",".join(map(str, row)) for row in self.batches[sender][day]))

    def mend(self):
        while self.broken:
            self.write(self.p, *self.broken.pop())

    def change_app(self):
        self.in_app = {row[0]: row for row in self.rows()[:2]}
        self.app.sql("DELETE FROM items")
        self.app.sql("INSERT INTO items VALUES " + ", ".join(map(str, self.in_app.values())))

    def publish(self):
        day = min(28, len(self.messages) + 1)
        for row in self.rows() if self.topic else []:
            self.topic.send(dict(zip(HEADER.split(","), row, strict=True)), at=f"2026-07-{day:02}T12:00:00")
            self.messages.append((day + 0.5, row))

    def run(self):
        self.p.run(exit=1 if self.broken else 0)

    def run_in_an_outage(self):
        (self.p.folder / "app.db").rename(self.p.folder / "away.db")
        sources = self.p.run(exit=(2, 3)).table["sources"]
        (self.p.folder / "away.db").rename(self.p.folder / "app.db")
        assert [name for name, source in sources.items() if "error" in source] == ["app"]

    def kill(self):
        self.p.fail_at(self.random.randint(1, 60), "kill", "run", exit=(0, 1, -9))

    def undo(self):
        self.mend()
        self.run()
        if given := [(sender, day) for sender, days in self.batches.items() for day in days]:
            sender, day = self.random.choice(given)
            self.p.elek("undo", f"{sender}/2026-07-{day:02}.csv", "--why", "wrong")
            del self.batches[sender][day]

    def expected(self):
        offers = [(time, "stream", n, row) for n, (time, row) in enumerate(self.messages)]
        offers += [(99, "app", 0, row) for row in self.in_app.values()]
        for sender, days in self.batches.items():
            counted = sorted(days)[-1:] if sender == "whole" else days
            offers += [(day, sender, 0, row) for day in counted for row in days[day]]
        offers.sort(key=lambda offer: (offer[3][2] * self.has_version, offer))
        return sorted({row[0]: (*row, sender) for _, sender, _, row in offers}.values())

    def live(self, other):
        self.configure(self.p)
        self.change_app()
        steps = [self.deliver] * 6 + [self.run] * 3
        steps += [self.change_app, self.publish, self.mend, self.run_in_an_outage, self.kill, self.undo]
        for step in self.random.choices(steps, k=30):
            step()
        self.mend()
        self.run()
        self.configure(other)
        for sender, days in self.batches.items():
            for day in days:
                self.write(other, sender, day)
        other.run()
        for p in self.p, other:
            assert p.rows("k, v, rev, sender") == self.expected()
            current = p.sql("SELECT k, v, rev, sender FROM t_history WHERE valid_to IS NULL ORDER BY k")
            assert current == self.expected()


def test_any_order_of_reading_gives_the_plain_models_table(p, other, app, soak_seed):
    World(p, app, None, soak_seed).live(other)


@pytest.mark.parametrize("seed", [1, 3])
def test_the_same_with_a_topic_among_the_senders(p, other, app, topic, seed):
    World(p, app, topic.create(), seed).live(other)
