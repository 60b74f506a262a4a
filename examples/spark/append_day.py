"""Appends one day of the shop's events to a Parquet table. Running it again adds nothing.

spark-submit append_day.py events.odcs.yaml incoming/events/2026-06-01.csv lake/events
"""

import sys
from pathlib import PurePosixPath

from elek import spark as elek
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession


def append_day(spark: SparkSession, contract: str, day: str, table: str) -> elek.SparkResult:
    try:
        existing = spark.read.parquet(table)
    except AnalysisException as error:
        if error.getCondition() not in ("PATH_NOT_FOUND", "UNABLE_TO_INFER_SCHEMA"):
            raise
        existing = None

    # Every cell stays text, so that the contract judges it and Spark turns nothing into null.
    rows = spark.read.csv(day, header=True, escape='"', multiLine=True)
    result = elek.check(rows, contract, existing, ignore=["sent_at"])
    if result.ok:
        result.rejected.write.mode("overwrite").parquet(f"{table}_rejected/{PurePosixPath(day).stem}")
        # What an earlier try has written is in `existing`, and so is not accepted again.
        result.accepted.write.mode("append").parquet(table)
    return result


if __name__ == "__main__":
    done = append_day(SparkSession.builder.getOrCreate(), *sys.argv[1:4])
    print(done.fates, *done.holds, sep="\n")
    sys.exit(0 if done.ok else 1)
