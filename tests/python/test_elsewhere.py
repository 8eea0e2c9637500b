"""On a cluster, on S3, and from Spark."""

import datetime
import decimal
import os
import sys

import pytest
import unbraid
import unbraid.spark
from pyspark.sql import SparkSession
from pyspark.sql import functions as f
from seaweed import environment, put

from servers import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(os.environ["UNBRAID_BINARY"], tmp_path_factory.mktemp("shuffle")) as cluster:
        cluster.add_executor()
        yield cluster


def test_a_frame_is_labelled_on_a_cluster(cluster, events, expected, tmp_path):
    heard, place = set(), {"scheduler": cluster.url, "work_dir": tmp_path / "work"}
    place["work_dir"].mkdir()
    labelled = unbraid.label(events, progress=lambda doing, *_: heard.add(doing), **place)
    assert list(labelled.case_id) == expected and any("on the cluster" in it for it in heard)
    assert unbraid.discover(events, **place).waits.equals(unbraid.analyze(events).waits)
    assert list(place["work_dir"].iterdir()) == []


def test_a_log_on_s3_is_read_again_for_its_report(s3_server, example, monkeypatch):
    port, s3 = s3_server
    for name, value in environment(port).items():
        monkeypatch.setenv(name, value)
    s3.create_dir("python")
    put(s3, "python/log.csv", example.read_bytes())
    found = unbraid.discover("s3://python/log.csv")
    assert found.analysis.cases == found.rules[0].cases == 140


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.driver.host", "127.0.0.1")
    builder = builder.config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
    with builder.getOrCreate() as session:
        yield session


def test_a_spark_frame_comes_back_with_its_types(spark, cluster, example, expected, tmp_path):
    others = {
        "row": f.monotonically_increasing_id(),
        "time": f.to_timestamp("time"),
        "price": f.lit(decimal.Decimal("1.50")),
        "day": f.lit(datetime.date(2026, 1, 2)),
        "never": f.to_timestamp(f.lit("9999-12-31 00:00:00")),
        "local": f.to_timestamp_ntz(f.lit("2026-01-02 03:04:05")),
        "tiny": f.lit(1).cast("tinyint"),
        "items": f.array(f.lit(1), f.lit(None)),
        "nested": f.struct(f.lit(" a ").alias("a"), f.array(f.lit(2.5)).alias("b")),
        "tags": f.create_map(f.lit("k"), f.lit("v")),
        "raw": f.lit(b"\xff"),
        "blank": f.lit(""),
    }
    frame = spark.read.csv(str(example), header=True).withColumns(others).repartition(3)
    with pytest.raises(TypeError, match=r"unbraid\.spark\.label"):
        unbraid.label(frame)
    for options in ({}, {"scheduler": cluster.url}):
        labelled = unbraid.spark.label(frame, tmp_path / "a b", **options)
        assert labelled.dtypes == [*frame.dtypes, ("case_id", "string")]
        rows = labelled.orderBy("row").collect()
        assert [it[:-1] for it in rows] == [tuple(it) for it in frame.orderBy("row").collect()]
        pairs = {(it.case_id, case) for it, case in zip(rows, expected, strict=True)}
        assert len(pairs) == len({own for own, _ in pairs}) == 140
