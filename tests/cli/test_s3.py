"""s3:// sources and exports, against SeaweedFS, and a mock for what that cannot do."""

import os
import secrets

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from broker import free_ports
from lakes import Gate, Iceberg, rows_of
from mock_bucket import Bucket
from project import col, key
from pyarrow import fs
from servers import eventually, running

KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "not-for-logs", "AWS_REGION": "us-east-1"}
pytestmark = [pytest.mark.release_only, pytest.mark.stores("sqlite")]


@pytest.fixture
def s3(p, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    services = [
        f"{name}.port{grpc}" for name in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")
    ]
    ports = free_ports(len(services))
    p.env = KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports[0]}"}
    command = [
        "weed",
        "server",
        "-s3",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.volumeSizeLimitMB=8",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
    ]
    command += [f"-{service}={port}" for service, port in zip(services, ports, strict=True)]
    with running(
        command, p.folder / "weed.log", cwd=p.write("weed/x", "").parent, env=os.environ | KEYS
    ) as server:
        client = fs.S3FileSystem(
            access_key="test",
            secret_key="not-for-logs",
            region="us-east-1",
            endpoint_override=p.env["AWS_ENDPOINT_URL"],
            allow_bucket_creation=True,
        )
        eventually(lambda: client.create_dir("shop"))
        yield client, server


def put(client, name, text):
    with client.open_output_stream(name) as out:
        out.write(text.encode())


def test_a_bucket(p, s3):
    client, server = s3
    eventually(lambda: put(client, "shop/in/2026-07-01.csv", "k,v\n1,a\n"))
    put(client, "shop/in/2026-07-02.csv", "k,v\n2,b\nx,c\n")
    put(client, "shop/in/notes.txt", "no data")
    p.contract(key(), col("v"))
    p.pipeline("s3://shop/in/{date}.csv")
    assert p.run().counts == {"loaded": 2, "quarantined": 1}
    assert p.column("SELECT batch FROM elek_quarantine") == ["s3://shop/in/2026-07-02.csv"]
    assert p.run().counts == {}
    put(client, "shop/in/2026-07-01.csv", "k,v\n3,a\n")
    assert p.run().counts == {"loaded": 1}
    assert p.elek("check", "t.odcs.yaml", "s3://shop/in/*-01.csv").counts == {"loaded": 1}

    p.pipeline("s3://shop/empty/*.csv")
    assert p.run().stderr.splitlines() == ["warning: t: no file matches s3://shop/empty/*.csv"]
    p.pipeline("s3://shp/in/*.csv")
    assert "shp" in p.run(exit=3).stderr
    p.pipeline("s3://shop/in/*.csv")
    server.kill()
    outage = p.run(exit=3)
    assert not outage.table["holds"] and "not-for-logs" not in outage.stdout + outage.stderr
    assert outage.stdout.startswith("{") and "AWS SDK" not in outage.stderr


def test_exports(p, s3, catalog):
    client, server = s3
    eventually(lambda: put(client, "shop/lake/t/notes.txt", "no data"))
    keys = {
        "s3.access-key-id": KEYS["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": KEYS["AWS_SECRET_ACCESS_KEY"],
        "s3.region": KEYS["AWS_REGION"],
        "s3.endpoint": p.env["AWS_ENDPOINT_URL"],
    }
    lake = Iceberg(catalog, **keys)
    lake.client.create_namespace(lake.namespace)
    lake.client.create_table((lake.namespace, "t"), pa.schema([("k", "int32")]), "s3://shop/iceberg/t")
    p.contract(key(), col("day", "date"))
    settings = {"on_change": "update", "window": {"column": "day"}}
    p.pipeline(top={"exports": [{"parquet": "s3://shop/lake/"}, lake.entry]}, **settings)
    p.day(1, "k,day", "1,2026-07-01", "2,2026-07-02")
    p.day(2, "k,day", "1,2026-07-03")
    p.elek("forget", "t", "--where", "k=2", "--why", "asked")
    files = [
        file.path for file in client.get_file_info(fs.FileSelector("shop", recursive=True)) if file.is_file
    ]
    in_folder, in_iceberg = (sorted(name for name in files if name.endswith(".parquet")))[::-1]
    assert (
        "lake/t/day_day=2026-07-03/" in in_folder
        and "iceberg" in in_iceberg
        and "shop/lake/t/notes.txt" in files
    )
    assert (
        rows_of(pq.read_table(in_folder, filesystem=client), "k, day") == lake.rows() == [(1, "2026-07-03")]
    )

    p.env["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "AWS_" in p.run(exit=2).stderr
    with Gate(catalog) as gate:
        gate.extra = {"storage-credentials": [{"prefix": "s3://shop/", "config": keys}]}
        p.pipeline(top={"exports": [{"iceberg": lake.settings | {"catalog": gate.url}}]}, **settings)
        p.day(3, "k,day", "3,2026-07-03")
        assert len(lake.rows()) == 2
        server.kill()
        assert p.day(4, "k,day", "4,2026-07-03", exit=3).counts["loaded"] == 1
        gate.shutdown()


@pytest.fixture
def bucket(p):
    with Bucket() as bucket:
        p.env |= KEYS | {"AWS_ENDPOINT_URL": bucket.url, "AWS_EC2_METADATA_DISABLED": "true"}
        yield bucket
        bucket.shutdown()


@pytest.mark.parametrize("padding", [0, 300, 10_000])
def test_an_archived_object_keeps_no_other_out(p, bucket, padding):
    bucket.objects = {f"in/{k}.csv": b"k\n%d\n" % k + b"\n" * padding for k in (1, 2, 3)}
    bucket.archived = {"in/2.csv"}
    p.contract(key())
    p.pipeline("s3://b/in/*.csv", {"lookback": "1d"})
    waiting = p.run(exit=1)
    assert waiting.counts == {"loaded": 2} and "2.csv is not loaded" in waiting.stderr
    bucket.archived = {"in/1.csv"}
    assert p.run().counts == {"loaded": 1}


def test_an_export_outlasts_the_keys_that_the_catalog_gave(p, bucket, catalog):
    class NewKeys(dict):
        def __ror__(self, answer):
            keys = {"s3.access-key-id": "test", "s3.secret-access-key": "test"}
            return {**answer, "config": keys | {"s3.session-token": secrets.token_hex(8)}}

    bucket.uses_max = 10
    lake = Iceberg(catalog)
    lake.client.create_namespace(lake.namespace)
    lake.client.create_table((lake.namespace, "t"), pa.schema([("k", "int64")]), "s3://b/t")
    p.contract(key(), col("day", "date"))
    with Gate(catalog) as gate:
        gate.extra = NewKeys()
        p.pipeline(
            top={"exports": [{"iceberg": lake.settings | {"catalog": gate.url}}]}, window={"column": "day"}
        )
        p.day(1, "k,day", *(f"{k},2026-06-{k:02}" for k in range(1, 31)))
        gate.shutdown()
    assert lake.table().current_snapshot().summary["total-records"] == "30"
    assert sum(name.endswith(".parquet") for name in bucket.objects) == 30
    p.to_audit.remove(p)
