"""The pages of `elek report` and `elek drill`, in a real Firefox."""

import os
import re

import pytest
from project import col, key, lines, tools
from selenium import webdriver
from servers import eventually

pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.stores("sqlite")]
SCHEME = "layout.css.prefers-color-scheme.content-override"
MARKUP = "</td><img src=x onerror=alert(1)>{{ 7 }}"

# The ratio of WCAG, for the text that has the least of it.
LEAST_CONTRAST = """
const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => v / 255)
  .map(v => v <= 0.04 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
  .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
const ground = node => {
  const colour = getComputedStyle(node).backgroundColor;
  return colour == 'rgba(0, 0, 0, 0)' ? ground(node.parentElement) : colour;
};
return Math.min(...[...document.querySelectorAll('body :not(.bar i)')].map(node => {
  const ratio = light(getComputedStyle(node).color) / light(ground(node));
  return Math.max(ratio, 1 / ratio);
}));
"""


@pytest.fixture(scope="module")
def browser():
    home = tools("browser")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = f"{home}/bin/FirefoxApp/firefox", True
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    service = webdriver.FirefoxService(
        f"{home}/bin/geckodriver",
        service_args=["--allow-system-access"],  # to change the colour scheme
        env=os.environ | {"LD_LIBRARY_PATH": f"{home}/lib"},
    )
    with webdriver.Firefox(options, service) as firefox:
        yield firefox


def show(browser, path):
    """Opens it in each look that it must bear, and returns a reader of its text."""
    browser.get(path.as_uri())
    for number, (scheme, width) in enumerate([("dark", 360), ("light", 1200)]):
        with browser.context(browser.CONTEXT_CHROME):
            browser.execute_script(f"Services.prefs.setIntPref('{SCHEME}', {number})")
        browser.browsing_context.set_viewport(
            context=browser.current_window_handle, viewport={"width": width, "height": 800}
        )
        look = f"return matchMedia('(prefers-color-scheme: {scheme}) and (width: {width}px)').matches"
        eventually(lambda look=look: browser.execute_script(look), 10)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
        assert browser.execute_script(LEAST_CONTRAST) >= 4.5
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.find_elements("css selector", "script, img, a, iframe") == []
    return lambda selector: [node.text for node in browser.find_elements("css selector", selector)]


def report(p, browser):
    p.elek("report", "page.html")
    return show(browser, p.folder / "page.html")


@pytest.fixture
def shop(p):
    p.contract(key(), col("day", "date"), col("n", "integer"), col("pin", "integer"))
    steps = [{"filter": "n < 100", "why": MARKUP}, {"group": ["window"]}, {"summarize": {"total": "sum(n)"}}]
    p.pipeline(
        "in/{date}*.csv",
        on_error="breaker",
        window={"column": "day"},
        checks=[{"name": MARKUP, "volume": "10%", "min_history": 1}],
        models={"m": {"from": "t", "steps": steps}},
        top={"consumers": [{"name": MARKUP, "reads": ["m"], "contact": "#ops"}]},
    )
    for day in 1, 2:
        rows = [
            f"{day}{k},2026-07-0{day},{n},{pin}"
            for k, (n, pin) in enumerate([(1, 1), (500, 1), (MARKUP, 1), (1, "x")])
        ]
        p.write(f"in/2026-07-0{day}.csv", lines("k,day,n,pin", *rows))
    return p


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_from_empty_to_well_to_stopped(shop, browser):
    assert report(shop, browser)("h1") == ["Nothing is loaded yet"]
    shop.run()
    text = report(shop, browser)
    assert text("h1") == ["All is well"] and "not affected" in text("#consumers")[0]
    assert [line.split("\n")[0] for line in text(".flow p")] == ["8", "4 loaded", "4 quarantined"]
    assert text(".model td.number")[2:4] == ["2", "−2"]
    for part in ".table", "#checks", ".model", "#consumers":
        assert MARKUP[:30] in text(part)[0]

    shop.load("k,day,n,pin\n31,2026-07-03,,\n", "2026-07-03.csv", exit=1)
    shop.load("x\n1\n", "2026-07-04<b>\x1b.csv", exit=1)
    text = report(shop, browser)
    assert (
        text("h1") == ["The data needs a person"]
        and "2026-07-04<b>\\x1b.csv is stopped" in text("#verdict")[0]
    )
    commands = [advice["command"].replace("\x1b", "\\x1b") for advice in shop.status(exit=1).json["next"]]
    assert set(text("#verdict > pre")) < set(commands) and len(text("#verdict > pre")) == 5
    assert len(text("#incidents .item")) == 2 and "affected through m" in text("#consumers")[0]
    assert "Readers keep the last good version" in text(".model")[0]
    cells = browser.find_elements("css selector", ".strip i")
    assert [cell.get_attribute("class") for cell in cells] == ["skipped", "pass", "fail"]


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_sources_repairs_undone_batches_and_exports(p, browser):
    p.contract(key(), col("n", "integer"), col("day", "date"))
    p.pipeline(top={"exports": [{"parquet": "lake/"}]})
    p.env["ELEK_USER"] = "on-call"
    p.load(lines("k,n,day", "1, 1,01.07.2026", "2,2,02.07.2026"), "a.csv")
    p.load(lines("k,n,day", "3, 3,2026-07-03"), "b.csv")
    p.load(lines("k,n,day", "4,4,2026-07-04"), "c.csv")
    for name in "bc":
        p.elek("undo", f"in/{name}.csv", "--why", MARKUP)
    p.elek("release", "in/c.csv", "--why", "it was right")
    p.run()
    assert "up to date" in report(p, browser)("#sources")[0]

    p.write("in/d.csv", lines("k", "5"))
    text = report(p, browser)
    assert re.fullmatch(r"t from in/\*\S*\s+1 file waits\nLast loaded .* UTC: in/c.csv", text("#sources")[0])
    assert text(".repairs tr") == ["2 day", "1 n"]
    (undone,) = text(".undone")
    assert all(part in undone for part in ("in/b.csv", "1 row", "on-call", MARKUP))
    assert "3 rows" in text("#exports")[0]
    (p.folder / "in").rename(p.folder / "gone")
    (p.folder / "in").mkdir()
    assert "no file is there" in report(p, browser)("#sources")[0]


def test_the_lag_of_a_topic(p, browser, topic):
    p.contract(key())
    p.pipeline(topic.create(1).settings())
    p.run()
    topic.send({"k": 1}, {"k": 2})
    assert "2 messages behind" in report(p, browser)("#sources")[0]


@pytest.mark.parametrize(
    ("app", "way", "shown"),
    [("postgres", {"changes": "log"}, "bytes of log behind"), ("sqlite", {"cursor": "rev"}, "lag unknown")],
    indirect=["app"],
)
def test_the_lag_of_a_database(p, browser, app, way, shown):
    app.items()
    p.contract(key(), col("v", "integer"), col("rev", "integer"))
    p.pipeline(app.settings(**way))
    p.run()
    app.sql("INSERT INTO items VALUES (1, 1, 1)")
    assert shown in report(p, browser)("#sources")[0]


def test_a_column_that_becomes_sensitive_is_masked_in_old_examples_too(p, browser):
    p.contract(key(), col("pin", "integer"))
    p.load("k,pin\n1,hunter2\n")
    p.contract(key(), col("pin", "integer", classification="pii"))
    assert "(masked)" in report(p, browser)(".table")[0] and "hunter2" not in browser.page_source


def test_a_sum_of_sensitive_values_is_masked(p, browser):
    p.contract(key("day", "date"), col("pay", "integer", classification="pii"))
    checks = [{"name": "steady", "drift": "pay", "within": "9%", "min_history": 1}]
    p.pipeline("in/{date}.csv", window={"column": "day"}, checks=checks)
    done = p.load("day,pay\n2026-07-01,7777\n2026-07-02,98765\n", "2026-07-02.csv", exit=1)
    assert "above the usual (masked)" in report(p, browser)("#checks")[0]
    assert not re.search(r"\b(7777|98765)\b", done.stdout + browser.page_source)


@pytest.mark.release_only
def test_it_stays_small_with_ten_thousand_batches(p, browser):
    p.contract(key())
    p.load("k\n1\nx\n")
    copied = ", ".join(name for _, name, *_ in p.sql("PRAGMA table_info(_elek_batches)")[1:])
    p.sql(f"""WITH RECURSIVE more (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM more WHERE n < 10000)
        INSERT INTO _elek_batches ({copied}) SELECT {copied} FROM _elek_batches, more""")
    assert "10,000 batches" in report(p, browser)(".table")[0]
    assert (p.folder / "page.html").stat().st_size < 50_000


def test_the_drill_has_a_page_too(shop, browser):
    result = shop.elek("drill", "--html", "drill.html", "--sweep", "--schedule", "both", exit=1).json["drill"]
    text = show(browser, shop.folder / "drill.html")
    assert text("h1") == [f"{result['silent']} faults would go unnoticed"]
    faults = result["tables"]["t"]["faults"]
    assert sorted(text(".fault .mark")) == sorted(fault["verdict"] for fault in faults)
    assert set(text(".fault pre")) == {fault["proposal"] for fault in faults} - {None}
