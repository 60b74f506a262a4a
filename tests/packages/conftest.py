"""These tests use only what `make package` has built, installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import broker
import pyspark
import pytest
from pyspark.sql import SparkSession

ROOT = Path(__file__).resolve().parents[2]
SITE = Path(tempfile.mkdtemp(prefix="elek-site-"))
(WHEEL,) = (ROOT / "build/dist").glob("*.whl")

subprocess.run(
    [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--root-user-action=ignore",
        "--target",
        SITE,
        WHEEL,
    ],
    check=True,
)
sys.path.insert(0, str(SITE))


def pytest_unconfigure():
    shutil.rmtree(SITE)


@pytest.fixture(scope="session")
def site():
    return SITE


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/shop", tmp_path / "shop", ignore=shutil.ignore_patterns("*.db*"))
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


@pytest.fixture(scope="session")
def catalog():
    with broker.IcebergCatalog() as server:
        yield server


@pytest.fixture(scope="session")
def spark(site, catalog):
    os.environ.update(
        SPARK_HOME=pyspark.__path__[0],
        SPARK_SCALA_VERSION="2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.executorEnv.PYTHONPATH": str(site),
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "97",
        "spark.driver.extraClassPath": f"{broker.jars('iceberg-spark')}/*",
        "spark.executor.extraClassPath": f"{broker.jars('iceberg-spark')}/*",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "rest",
        "spark.sql.catalog.lake.uri": catalog.url,
        "spark.sql.catalog.lake.cache-enabled": "false",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session
