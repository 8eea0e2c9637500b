"""The files of a table are refused, however they are reached, unless its log is read."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, write_deltalake
from seaweed import READER, environment, put
from support import finish, message, start, succeeds

REFUSAL = "t: this is a Delta Lake table"
ROWS = pa.table({"id": [1, 2, 3, 4], "day": ["a"] * 4})


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """`lake/t` has 2 rows, in files that hold 6. `plain` only has folders named like a table's."""
    folder = tmp_path_factory.mktemp("tables")
    write_deltalake(folder / "lake/t", ROWS, partition_by=["day"])
    DeltaTable(folder / "lake/t").delete("id > 2")
    files = list((folder / "lake/t").rglob("*.parquet"))
    assert sum(pyarrow.parquet.read_metadata(file).num_rows for file in files) == 6
    shutil.make_archive(folder / "lake", "zip", folder / "lake")
    for name in ("data", "metadata"):
        (folder / "plain" / name).mkdir(parents=True)
        pyarrow.parquet.write_table(ROWS, folder / "plain" / name / "a.parquet")
    return folder


def ways(lake):
    file = min((lake / "lake/t").rglob("*.parquet")).relative_to(lake)
    return ["lake/t/day=a/", str(file), "lake/t/*/*.parquet"]


def statements(location):
    return [
        f"SELECT * FROM '{location}'",
        f"SELECT * FROM attribute_stats('{location}')",
        f"CREATE EXTERNAL TABLE x STORED AS PARQUET LOCATION '{location}'",
    ]


def events(log, **options):
    return json.loads(succeeds("rules", log, "--format=json", **options))["events"]


def count(location, **options):
    query = f"SELECT count(*) n FROM '{location}'"
    return int(succeeds("sql", "--format=csv", "-c", query, **options).split()[1])


def test_a_part_of_a_delta_table_is_refused_as_a_log(lake):
    for location in [*ways(lake), "lake.zip"]:
        assert REFUSAL in message(start("rules", location, cwd=lake)), location
    assert REFUSAL in message(start("rules", ".", cwd=lake / "lake/t/day=a"))
    assert events("lake", cwd=lake) == events("lake/t/", cwd=lake) == 2


def test_a_net_reads_only_the_rows_that_count(lake, tmp_path):
    (tmp_path / "a.net").write_text(
        "CREATE INPUT t(id INT); CREATE TABLE known(id INT) FROM 'lake/t';"
    )
    run = ["net", "run", tmp_path / "a.net", "--input=lake/t", "--tables=.", "--time=none"]
    assert "2 events" in finish(start(*run, cwd=lake))[2]


def test_a_delta_table_is_not_followed(lake, tmp_path):
    following = start("index", "lake", "--follow", "--into", tmp_path / "index", cwd=lake)
    assert REFUSAL in message(following, seconds=10)


def test_in_sql_only_a_function_reads_a_delta_table(lake, cluster):
    for place in ([], ["--scheduler", cluster.url]):
        query = "SELECT id FROM label_cases('lake/t/', 'id') ORDER BY id"
        rows = succeeds("sql", *place, "--format=csv", "-c", query, cwd=lake)
        assert rows.split() == ["id", "1", "2"]
    for location in ["lake/", "lake/t/", *ways(lake), "lake/t/*.parquet"]:
        for sql in statements(location)[:: 1 if location in ways(lake) else 2]:
            assert REFUSAL in message(start("sql", "-c", sql, cwd=lake)), sql
    declared = "CREATE EXTERNAL TABLE x(id INT) STORED AS PARQUET LOCATION 'lake/t'"
    for sql in [*statements("lake/t/")[::2], declared]:
        refusal = message(start("sql", "--scheduler", cluster.url, "-c", sql, cwd=lake))
        assert REFUSAL in refusal, sql


def test_folders_named_data_and_metadata_are_read(lake):
    assert count("plain/data/", cwd=lake) == count("plain/metadata/", cwd=lake) == 4
    assert events("plain", cwd=lake) == 8


def test_a_delta_table_is_refused_on_s3(lake, s3_server):
    port, s3 = s3_server
    for file in filter(lambda path: path.is_file(), lake.rglob("*")):
        put(s3, f"logs/{file.relative_to(lake)}", file.read_bytes())
    env = environment(port)
    for url in (f"s3://logs/{location}" for location in ways(lake)):
        assert f"s3://logs/lake/{REFUSAL}" in message(start("rules", url, env=env)), url
        for sql in statements(url):
            assert REFUSAL in message(start("sql", "-c", sql, env=env)), sql
    for sql in statements("s3://logs/lake/t/")[::2]:
        assert REFUSAL in message(start("sql", "-c", sql, env=env)), sql
    assert count("s3://logs/plain/*/*.parquet", env=env) == 8

    reader = environment(port, AWS_ACCESS_KEY_ID=READER)
    assert "403" in message(start("rules", "s3://logs/plain/", env=reader))
    assert events("s3://logs/plain/data/a.parquet", env=reader) == 4
    assert count("s3://logs/plain/data/a.parquet", env=reader) == 4
