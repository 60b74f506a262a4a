"""elek.spark beside the same rules in Spark SQL. It needs the wheel; `make bench-spark` sees to that."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir

import workload
from elek import spark as elek
from pyspark.sql import DataFrame, SparkSession
from shapes import PAGES

RULES = f"""
    WITH typed AS (
      SELECT try_cast(visitor AS BIGINT) AS visitor, try_cast(seen_at AS TIMESTAMP) AS seen_at,
        lower(trim(page)) AS page, try_cast(price AS DECIMAL(10, 2)) AS price, campaign,
        monotonically_increasing_id() AS place
      FROM clicks),
    judged AS (
      SELECT *, coalesce(visitor IS NOT NULL AND seen_at IS NOT NULL AND page IN {tuple(PAGES)}
        AND price >= 0 AND campaign IS NOT NULL, false) AS good
      FROM typed)
    SELECT *, CASE WHEN NOT good THEN 'quarantined' WHEN row_number() OVER keys = 1 THEN 'loaded'
      WHEN (page, price, campaign) = first((page, price, campaign)) OVER keys THEN 'duplicate'
      ELSE 'conflict' END AS fate
    FROM judged WINDOW keys AS (PARTITION BY good, visitor, seen_at ORDER BY place)"""


def with_elek(clicks: DataFrame) -> tuple[int, ...]:
    result = elek.check(clicks, workload.CONTRACT)
    result.accepted.write.mode("overwrite").parquet("out")
    return result.fates.loaded, result.fates.duplicate, result.fates.quarantined


def with_sql(clicks: DataFrame) -> tuple[int, ...]:
    clicks.createOrReplaceTempView("clicks")
    judged = clicks.sparkSession.sql(RULES).localCheckpoint()
    fates = dict(judged.groupBy("fate").count().collect())
    judged.where("fate = 'loaded'").drop("place", "good", "fate").write.mode("overwrite").parquet("out")
    return fates["loaded"], fates["duplicate"], fates["quarantined"]


def main(rows: int, runs: int) -> None:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.memory": "4g",
        "spark.ui.showConsoleProgress": "false",
    }
    entrants: dict[str, Callable[[DataFrame], tuple[int, ...]]] = {"elek": with_elek, "Spark SQL": with_sql}
    seconds: dict[str, list[float]] = {name: [] for name in entrants}
    answers = set()
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark,
    ):
        workload.write("clicks.csv", rows)
        for _ in range(1 + runs):  # the first warms the JVM
            for name, entrant in entrants.items():
                start = time.perf_counter()
                answers.add(entrant(spark.read.csv("clicks.csv", header=True)))
                seconds[name].append(time.perf_counter() - start)
    if len(answers) != 1:
        raise SystemExit(f"the counts differ: {answers}")
    print(
        f"spark, {rows:,} rows:",
        *(f"{name} {statistics.median(times[1:]):.1f} s" for name, times in seconds.items()),
    )


if __name__ == "__main__":
    main(1_000_000, 3)
