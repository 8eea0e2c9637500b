"""Spark writes the log, and reads the result."""

import json
import os
import sys

import pyarrow.parquet
import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as f
from support import EXAMPLE, message, rules, start, stored, succeeds

import make_days


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
        yield session


def figures(found):
    """Rules whatever the order of the log's columns."""
    return sorted(
        (sorted([it["left"], it["right"]]), it["instances"], it["correlated"]) for it in found
    )


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_partitioned_folders_whose_files_have_different_columns(spark, cluster, tmp_path, form):
    log = spark.read.csv(str(EXAMPLE), header=True)
    is_payment = f.col("system") == "bank"
    for part in (
        log.where(~is_payment).drop("paid_invoice"),
        log.where(is_payment).select("time", "customer", "paid_invoice"),
    ):
        writer = part.repartition(2).write.mode("append").partitionBy("customer")
        writer.format(form).option("header", True).save(str(tmp_path / "log"))
    names = {it.name for it in (tmp_path / "log").rglob("*")}
    assert {"_SUCCESS", "._SUCCESS.crc", "customer=__HIVE_DEFAULT_PARTITION__"} <= names
    flags = ["--ignore=activity", "--scheduler", cluster.url]
    assert figures(rules(tmp_path / "log", *flags)) == figures(rules(EXAMPLE))
    if form == "parquet":
        table = f"CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{tmp_path}/log/'"
        count = succeeds("sql", "--format=csv", "-c", f"{table}; SELECT count(*) n FROM t")
        assert count == "n\n1153\n"


def test_int96_times_equal_their_text(spark, tmp_path):
    texts = ["2026-03-02T14:27:57.123456Z", "9999-12-31T00:00:00Z"]
    log = spark.createDataFrame([(it,) for it in texts * 2], ["text"])
    log.withColumn("time", f.to_timestamp("text")).coalesce(1).write.parquet(str(tmp_path / "log"))
    (file,) = (tmp_path / "log").glob("*.parquet")
    assert pyarrow.parquet.ParquetFile(file).schema.column(1).physical_type == "INT96"
    reference = rules(tmp_path / "log")[-1]
    assert (reference["rule"], reference["value_ratio"], reference["instances"]) == (
        "text = time",
        1,
        2,
    )


def test_spark_reads_a_result(spark, cluster, tmp_path):
    found = rules(EXAMPLE, "--scheduler", cluster.url, "--out", tmp_path / "out")
    assert [
        it.asDict() for it in spark.read.parquet(str(tmp_path / "out/rules.parquet")).collect()
    ] == found
    instances = spark.read.parquet(str(tmp_path / "out/instances"))
    assert instances.dtypes == [("rule", "string"), ("instance", "bigint"), ("event", "bigint")]
    rows = [it.asDict() for it in instances.orderBy("rule", "event").collect()]
    assert rows == stored(tmp_path / "out")[1].to_pylist()


def test_spark_reads_a_labelled_log(spark, tmp_path):
    succeeds("label", EXAMPLE, "--rule=order_id", "--pm4py", "--out", tmp_path / "out")
    log = spark.read.parquet(str(tmp_path / "out"))
    assert dict(log.dtypes)["time:timestamp"] == "timestamp"
    assert (
        log.where(~log["case:uncorrelated"]).select("case:concept:name").distinct().count() == 117
    )


def test_the_output_of_a_streaming_query_is_refused(spark, tmp_path):
    spark.range(4).write.parquet(str(tmp_path / "in"))
    rows = spark.readStream.schema("id long").parquet(str(tmp_path / "in"))
    writer = rows.writeStream.option("checkpointLocation", str(tmp_path / "state"))
    writer.trigger(availableNow=True).start(str(tmp_path / "out"), "json").awaitTermination()
    for command in (["rules", "out"], ["sql", "-c", "SELECT * FROM 'out/*.json'"]):
        refusal = message(start(*command, cwd=tmp_path))
        assert "out: this is the output of a Spark streaming query" in refusal


def test_spark_joins_the_merges_to_partitioned_daily_output(spark, tmp_path):
    daily = ["label", "in", make_days.RULE, "--state=state", "--out=cases", "--partition-by=day"]
    (tmp_path / "in").mkdir()
    for day in make_days.write(tmp_path / "days", 3, 4000):
        day.rename(tmp_path / "in" / day.name)
        succeeds(*daily, "--derive=day=substr(time, 1, 10)", cwd=tmp_path)
    whole = succeeds("label", "in", make_days.RULE, "--out=all", "--format=json", cwd=tmp_path)
    events, merges = (
        spark.read.parquet(str(tmp_path / it)) for it in ("cases", "state/merges.parquet")
    )
    joined = events.join(merges, events.case_id == merges.old_id, "left")
    cases = joined.select(f.coalesce("new_id", "case_id")).distinct().count()
    assert [joined.count(), cases] == [json.loads(whole)[it] for it in ("events", "cases")]
    assert events.select("case_id").distinct().count() > cases
    assert events.where(f.col("day") != f.to_date("time")).count() == 0
    assert dict(events.dtypes)["day"] == "date"
