"""s3:// sources, against SeaweedFS."""

import os

import pytest
from broker import free_ports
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

    p.pipeline("s3://shp/in/*.csv")
    assert "shp" in p.run(exit=3).stderr
    p.pipeline("s3://shop/in/*.csv")
    server.kill()
    outage = p.run(exit=3)
    assert not outage.table["holds"] and "not-for-logs" not in outage.stdout + outage.stderr
