"""Metrics, JSON logs and lineage, as the tools that read them see them."""

import json
import os
import socket
import urllib.request

import pytest
from broker import free_ports
from openlineage.client import event_v2, facet_v2
from openlineage.client.serde import Serde
from project import col, key
from prometheus_client.parser import text_string_to_metric_families

pytestmark = pytest.mark.stores("sqlite")
MODELS = {"m": {"from": "t", "steps": [{"summarize": {"total": "count()"}}]}}
CHECKS = [{"name": 'is "small"\n', "assert": "k < 3", "severity": "warning"}]
ROWS = "k,n\n1,1\n2,hunter2\n3,3\n"


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("n", "integer"))
    p.pipeline(checks=CHECKS, models=MODELS, source={"settle": 0})


def samples(text):
    families = text_string_to_metric_families(text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_a_run_leaves_a_file_of_metrics_however_it_ends(p):
    p.load(ROWS, "a.csv", "--metrics", "elek.prom")
    found = samples((p.folder / "elek.prom").read_text())
    assert (found["elek_run_rows", "t", "loaded"], found["elek_run_rows", "t", "quarantined"]) == (2, 1)
    assert (
        found["elek_check_findings", "t", 'is "small"\\n', "warning"]
        == found["elek_model_published", "m"]
        == 1
    )
    assert found["elek_run_exit_code",] == found["elek_needs_person",] == 0
    p.write("elek.yaml", "{}")
    p.run("--metrics", "elek.prom", exit=2)
    assert samples((p.folder / "elek.prom").read_text())["elek_run_exit_code",] == 2


def test_a_follower_serves_them(p, topic):
    p.pipeline(topic.create().settings())
    (port,) = free_ports(1)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape():
        with direct.open(f"http://127.0.0.1:{port}/metrics") as answer:
            return samples(answer.read().decode())

    with p.following("--metrics", f":{port}") as follower:
        topic.send({"k": 1}, {"k": 1})
        follower.until(lambda: scrape()["elek_rows_total", "t", "duplicate"] == 1)
        follower.until(lambda: scrape()["elek_lag", "t", "0"] == scrape()["elek_outage",] == 0)


def test_each_line_of_a_json_log_is_an_object(p):
    p.write("in/a.csv", ROWS)
    log = p.load("x\n1\n", "b.csv", "--log-format", "json", exit=1).stderr
    entries = {entry["event"]: entry for entry in map(json.loads, log.splitlines())}
    assert list(entries) == ["batch_committed", "batch_stopped", "held", "totals", "check", "finished"]
    assert (entries["batch_committed"]["loaded"], entries["held"]["level"]) == (2, "error")
    error = json.loads(p.run("--log-format", "json", "-f", "absent.yaml", exit=2).stderr.splitlines()[0])
    assert error["event"] == "error" and "absent.yaml" in error["message"]


FACETS = {
    "schema": facet_v2.schema_dataset.SchemaDatasetFacet,
    "errorMessage": facet_v2.error_message_run.ErrorMessageRunFacet,
    "outputStatistics": facet_v2.output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet,
    "dataQualityMetrics": facet_v2.data_quality_metrics_input_dataset.DataQualityMetricsInputDatasetFacet,
    "dataQualityAssertions": facet_v2.data_quality_assertions_dataset.DataQualityAssertionsDatasetFacet,
}
ITEMS = {
    "fields": facet_v2.schema_dataset.SchemaDatasetFacetFields,
    "assertions": facet_v2.data_quality_assertions_dataset.Assertion,
}


def validate(event):
    """The project's own client refuses a missing or unknown key, and a wrong id or time."""
    for holder in event["run"], *event["inputs"], *event["outputs"]:
        for group in "facets", "inputFacets", "outputFacets":
            for name, facet in holder.get(group, {}).items():
                content = {field: value for field, value in facet.items() if not field.startswith("_")}
                assert facet["_producer"] == event["producer"]
                if name != "elek_fates":
                    content |= {
                        field: [ITEMS[field](**item) for item in content[field]]
                        for field in ITEMS.keys() & content
                    }
                    assert (
                        Serde.to_dict(FACETS[name](**content))["_schemaURL"].split("/")[-3:]
                        == facet["_schemaURL"].split("/")[-3:]
                    )
    built = event_v2.RunEvent(
        eventType=event_v2.RunState[event["eventType"]],
        eventTime=event["eventTime"],
        producer=event["producer"],
        run=event_v2.Run(**event["run"]),
        job=event_v2.Job(**event["job"]),
        inputs=[event_v2.InputDataset(**dataset) for dataset in event["inputs"]],
        outputs=[event_v2.OutputDataset(**dataset) for dataset in event["outputs"]],
    )
    assert built.schemaURL == event["schemaURL"]


@pytest.mark.stores("sqlite", "postgres")
def test_lineage_events_carry_the_fates_and_the_checks(p, validator):
    p.pipeline(checks=CHECKS, models=MODELS, top={"lineage": {"url": validator.url, "job": "nightly"}})
    p.load(ROWS)
    p.load("x\n1\n", "b.csv", exit=1)
    events = [event for _, event in validator.requests]
    assert [event["eventType"] for event in events] == ["START", "COMPLETE", "START", "FAIL"]
    for event in events:
        validate(event)
    assert events[0]["run"] == events[1]["run"] != events[2]["run"]
    checked, source = (dataset["inputFacets"] for dataset in events[1]["inputs"])
    assert [
        (each["success"], each["severity"]) for each in checked["dataQualityAssertions"]["assertions"]
    ] == [(False, "warn")]
    assert source["dataQualityMetrics"]["rowCount"] == 3
    table, _ = events[1]["outputs"]
    assert (
        table["outputFacets"]["outputStatistics"]["rowCount"]
        == table["outputFacets"]["elek_fates"]["loaded"]
        == 2
    )
    if p.db.kind == "postgres":
        address = p.store.split("@")[1].split("/")[0]
        assert (table["namespace"], table["name"]) == (f"postgres://{address}", f"{p.db.name}.public.t")
    assert "hunter2" not in json.dumps(events) and "@" not in table["namespace"]


def test_none_of_them_can_fail_a_load(p, validator):
    validator.status = 400
    p.pipeline(top={"lineage": validator.url}, source={"settle": 0})
    done = p.load(ROWS, "a.csv", "--metrics", "absent/elek.prom")
    assert "START was not sent" in done.stderr and "metrics were not written" in done.stderr

    unread, log = os.pipe()
    os.close(unread)
    p.write("in/b.csv", "k,n\n4,1\n")
    p.write("in/c.csv", "k,n\n5,1\n")
    with p.start("run", "--log-format", "json", stderr=log) as run:
        assert b"2 loaded" in run.communicate()[0] and run.returncode == 0
    os.close(log)

    p.write("in/d.csv", "k,n\n6,1\n")
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        p.following("--metrics", f":{taken.getsockname()[1]}") as follower,
    ):
        follower.logs("cannot listen")
        follower.until(lambda: p.status().table["loaded"] == 5)
