"""From the alarm to the postmortem."""

import re

import pytest
from project import col, key

pytestmark = pytest.mark.any_store

NAMED = ["--cause", "a | b <script>", "--fix", "PAY-1"]


def stop(p, **top):
    p.contract(
        key(), col("n", "integer"), top={"team": {"members": [{"username": "billing-team", "role": "owner"}]}}
    )
    consumers = [{"name": "Finance", "reads": ["m"], "contact": "#finance"}]
    p.pipeline(
        on_error="breaker",
        models={"m": {"from": "t"}},
        top={"consumers": consumers, "roles": {"commander": "on-call"}, **top},
    )
    return p.load("k,n\n1,x\n", exit=1)


def missing(p, *words):
    return " ".join(entry["missing"] for entry in p.elek("incident", "close", *words, exit=1).json["missing"])


def test_one_incident_is_open_for_a_table_and_cause(p):
    (incident,) = stop(p).json["incidents"]
    assert re.fullmatch(r"DQ-INCIDENT-\d{8}-001", incident["id"])
    assert p.run(exit=1).json["incidents"] == [incident]
    assert p.elek("incident", "open", "totals look low").json["incidents"][0]["id"].endswith("-002")


def test_show_answers_the_questions_of_whoever_is_on_call(p):
    stop(p)
    p.elek("incident", "note", "001", "called billing")
    shown = p.elek("incident", "show", text=True).stdout
    for answer in (
        "Perhaps the contract",
        "0 of 1 row written",
        "model m",
        "Finance (#finance)",
        "commander: on-call",
        "producer: billing-team",
        "called billing",
    ):
        assert answer in shown


def test_close_says_what_is_missing_until_nothing_is(p):
    stop(p)
    assert all(word in missing(p) for word in ("still stopped", "--rows", "--fix", "--cause"))
    p.elek("release", "a.csv", "--why", "one row")
    assert "open in quarantine" in missing(p, *NAMED, "--rows", "0")
    p.elek("quarantine", "discard", "--why", "sent again as b.csv")
    p.load("k,n\n1,5\n", "b.csv")
    assert "5 as the sum of n and not 6" in missing(p, *NAMED, "--batch", "in/b.csv", "--sum", "n=6")
    p.elek("incident", "close", *NAMED, "--batch", "in/b.csv", "--rows", "1", "--sum", "n=5")
    (postmortem,) = (p.folder / "incidents").iterdir()
    assert r"a \| b \<script\>" in postmortem.read_text() and p.status().json["incidents"] == []


def test_a_webhook_hears_of_it_and_cannot_fail_a_command(p, validator):
    stop(p, notify=validator.url)
    p.load("k,n\n1,5\n")
    validator.status = 404
    assert "notify was not told" in p.elek("incident", "close", *NAMED, "--rows", "1").stderr
    assert [body["event"] for _, body in validator.requests] == ["opened", "recovered", "closed"]
