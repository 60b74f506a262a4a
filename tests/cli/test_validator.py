"""An outage is never a verdict on data."""

import pytest
from broker import free_ports
from project import col, key, lines

pytestmark = pytest.mark.any_store


def set_up(p, url, settings=None, **more):
    p.contract(key(), col("amount", "decimal(5,2)"))
    p.pipeline(validator={"url": url, **(settings or {})}, models={"m": {"from": "t"}}, **more)


def test_it_is_asked_in_bounded_requests_about_rows_that_passed(p, validator):
    p.env["TOKEN"] = "s3cret"
    set_up(p, validator.url, {"token": "${TOKEN}", "rows_per_request": 2})
    validator.answer = lambda body: {
        "results": [{"valid": row["k"] != 3, "reason": "fraud s3cret"} for row in body["rows"]]
    }
    assert p.load(lines("k,amount", "1,1.50", "2,x", "3,", "4,2")).counts == {"loaded": 2, "quarantined": 2}
    (headers, first), _ = validator.requests
    assert first == {"table": "t", "rows": [{"k": 1, "amount": 1.5}, {"k": 3, "amount": None}]}
    assert headers["Authorization"] == "Bearer s3cret" and p.messages()[4] == "fraud (masked)"


@pytest.mark.parametrize(
    "fault", ["refused", "slow", 503, 204, b"<html>", {"results": []}, {"results": [{"valid": "yes"}]}]
)
def test_a_failure_leaves_rows_unverified_and_the_next_run_retries(p, validator, fault):
    good = validator.answer
    set_up(
        p,
        f"http://127.0.0.1:{free_ports(1)[0]}/" if fault == "refused" else validator.url,
        {"timeout": "200ms"},
    )
    if isinstance(fault, int):
        validator.status = fault
    elif fault == "slow":
        validator.delay = 1
    else:
        validator.answer = lambda _: fault
    result = p.load("k\n1\n", exit=3)
    assert result.counts == {"unverified": 1} and not result.model()["published"]
    validator.status, validator.delay, validator.answer = 200, 0, good
    set_up(p, validator.url)
    assert p.run().counts == p.status().counts == {"loaded": 1}


def test_a_later_row_does_not_overtake_one_that_waits(p, validator):
    set_up(p, validator.url)
    validator.status = 400
    p.load("k,amount\n1,1\n", exit=3)
    assert p.load("k,amount\n1,2\n", "b.csv", exit=3).counts == {"unverified": 2}
    validator.status = 200
    assert p.run().counts == {"loaded": 1, "conflict": 1} and p.rows("amount") == [(1,)]


def test_escalation_opens_an_incident_and_the_rows_are_still_retried(p, validator):
    set_up(p, validator.url, {"retries": 1})
    validator.status = 400
    p.load("k\n1\n", exit=3)
    assert [incident["cause"] for incident in p.run(exit=1).json["incidents"]] == ["escalation"]
    assert p.status(exit=1).table["escalated"] == 1
    validator.status = 200
    assert p.run().counts == {"loaded": 1}
