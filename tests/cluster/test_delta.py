"""Delta tables give the rows that the deltalake package gives."""

import datetime
import decimal
import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from seaweed import environment, put
from support import message, start, succeeds

DAY = datetime.date(2026, 3, 1)


def rows(numbers, **more):
    start = datetime.datetime(2026, 3, 1, tzinfo=datetime.UTC)
    return pa.table(
        {
            "n": pa.array(numbers, pa.int64()),
            "id": [f"o{it // 3}" for it in numbers],
            "time": [start + datetime.timedelta(hours=it) for it in numbers],
            "price": pa.array([decimal.Decimal(it) / 4 for it in numbers], pa.decimal128(9, 2)),
            "tags": [["x"] * (it % 3) for it in numbers],
            "day": [DAY + datetime.timedelta(it % 2) for it in numbers],
            "shop": [["a/b c%", None, "NULL"][it % 3] for it in numbers],
        }
        | more
    )


def theirs(table):
    query = QueryBuilder().register("t", DeltaTable(table)).execute("SELECT * FROM t ORDER BY n")
    return pa.table(query.read_all()).to_pylist()


def ours(table, out, *flags, **options):
    succeeds("label", table, "--rule=id", "--out", out, *flags, **options)
    return pyarrow.parquet.read_table(out).drop_columns("case_id").sort_by("n").to_pylist()


def commit(table, *actions):
    log = table / "_delta_log"
    log.mkdir(parents=True, exist_ok=True)
    version = len(list(log.glob("*.json")))
    (log / f"{version:020}.json").write_text("".join(json.dumps(it) + "\n" for it in actions))


def added(table, name, **more):
    size = (table / name).stat().st_size
    file = {"path": name, "size": size, "modificationTime": 1, "dataChange": True}
    return {"add": file | {"partitionValues": {}} | more}


def created(fields, features, partitions=(), **settings):
    metadata = {
        "id": str(uuid.UUID(int=1)),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": list(partitions),
        "configuration": {f"delta.{key}": value for key, value in settings.items()},
    }
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    protocol |= {"readerFeatures": features, "writerFeatures": features}
    return {"protocol": protocol}, {"metaData": metadata}


def field(name, kind, number=None):
    mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"c{number}"}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping if number else {}}


def deleting(table, name, deleted):
    """An action that deletes some rows of a file, by a bitmap in a file of its own."""
    keys = sorted({row >> 16 for row in deleted})
    parts = [[row & 0xFFFF for row in deleted if row >> 16 == key] for key in keys]
    bitmap, offset = struct.pack("<II", 12346, len(keys)), 8 + 8 * len(keys)
    for key, part in zip(keys, parts, strict=True):
        bitmap += struct.pack("<HH", key, len(part) - 1)
    for part in parts:
        bitmap, offset = bitmap + struct.pack("<I", offset), offset + 2 * len(part)
    bitmap += b"".join(struct.pack(f"<{len(part)}H", *part) for part in parts)
    data = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    file = table / f"deletion_vector_{name}.bin"
    file.write_bytes(
        b"\1" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
    )
    vector = {"storageType": "p", "pathOrInlineDv": file.as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(data), "cardinality": len(deleted)}
    gone = {"remove": {"path": name, "dataChange": True, "deletionTimestamp": 2}}
    return gone, added(table, name, deletionVector=vector)


@pytest.mark.parametrize("partitions", [None, ["day", "shop"]])
def test_each_change_gives_the_same_rows(tmp_path, cluster, s3_server, partitions):
    table, out = tmp_path / "a table", tmp_path / "out.parquet"
    append = {"mode": "append", "partition_by": partitions, "schema_mode": "merge"}
    for change in [
        lambda: write_deltalake(table, rows(range(30)), partition_by=partitions),
        lambda: write_deltalake(table, rows(range(30, 50)), **append),
        lambda: DeltaTable(table).delete("n % 7 = 0"),
        lambda: DeltaTable(table).update(new_values={"id": "moved"}, predicate="n > 40"),
        lambda: DeltaTable(table).optimize.compact(),
        lambda: DeltaTable(table).create_checkpoint(),
        lambda: [it.unlink() for it in sorted((table / "_delta_log").glob("*.json"))[:-1]],
        lambda: write_deltalake(table, rows(range(50, 53), extra=[1, 2, 3]), **append),
    ]:
        change()
        assert ours(table, out) == theirs(table)
    expected = theirs(table)
    assert ours(table, out, "--scheduler", cluster.url) == expected
    port, s3 = s3_server
    for file in filter(lambda path: path.is_file(), table.rglob("*")):
        put(s3, f"logs/{tmp_path.name}/{file.relative_to(tmp_path)}", file.read_bytes())
    for url in (f"s3://logs/{tmp_path.name}/{it}" for it in ("", "a table", "a*")):
        assert ours(url, out, env=environment(port)) == expected
    DeltaTable(table).delete()
    assert ours(table, out) == ours(table, out, "--scheduler", cluster.url) == []


def test_deletion_vectors(tmp_path, cluster):
    table, count = tmp_path / "t", 200_000
    table.mkdir()
    data = pa.table({"n": range(count), "id": [it // 3 for it in range(count)]})
    pyarrow.parquet.write_table(data, table / "a.parquet", row_group_size=150_000)
    commit(table, *created([field("n", "long"), field("id", "long")], ["deletionVectors"]))
    commit(table, added(table, "a.parquet"))
    deleted = [0, 5, 65_535, 75_000, 131_072, 149_999, 150_000, count - 1]
    commit(table, *deleting(table, "a.parquet", deleted))
    expected = [it for it in data.to_pylist() if it["n"] not in deleted]
    for flags in ([], ["--scheduler", cluster.url, "--partitions=4"]):
        assert ours(table, tmp_path / "out.parquet", *flags) == expected


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_follow_renames_and_drops(tmp_path, cluster, mode):
    def stored(number, kind):
        name = f"c{number}" if mode == "name" else f"other{number}"
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    table = tmp_path / "t"
    table.mkdir()
    inner = pa.struct([stored(4, pa.string()), stored(5, pa.string())])
    schema = pa.schema([stored(1, pa.int64()), stored(2, pa.int64()), stored(3, inner)])
    data = pa.table([[1, 2], [7, 8], [("ann", "gone"), None]], schema=schema)
    pyarrow.parquet.write_table(data, table / "a.parquet")
    user = {"type": "struct", "fields": [field("name", "string", 4)]}
    fields = [field("n", "long", 1), field("user", user, 3), field("id", "integer", 6)]
    settings = {"columnMapping.mode": mode, "columnMapping.maxColumnId": "7"}
    commit(
        table, *created([*fields, field("new", "string", 7)], ["columnMapping"], ["id"], **settings)
    )
    commit(table, added(table, "a.parquet", partitionValues={"c6": "9"}))
    expected = [
        {"n": n, "user.name": it, "id": 9, "new": None} for n, it in [(1, "ann"), (2, None)]
    ]
    for flags in ([], ["--scheduler", cluster.url]):
        assert ours(table, tmp_path / "out.parquet", *flags) == expected


def test_what_cannot_be_read_is_refused(tmp_path):
    fields = [field("id", "long")]
    commit(tmp_path / "future", *created(fields, ["holograms"]))
    commit(tmp_path / "far", *created(fields, []))
    pyarrow.parquet.write_table(pa.table({"id": [1]}), tmp_path / "far/a.parquet")
    commit(tmp_path / "far", added(tmp_path / "far", "a.parquet", path="hdfs://other/a.parquet"))
    commit(tmp_path / "vacuumed", *created(fields, []), added(tmp_path / "far", "a.parquet"))
    commit(tmp_path / "damaged", {"add": 1})
    for table, cause in [
        ("future", "holograms"),
        ("far", "files in other storage"),
        ("vacuumed", "vacuumed/a.parquet is gone"),
        ("damaged", "cannot read the Delta table"),
    ]:
        assert cause in message(start("rules", table, cwd=tmp_path)), table


def test_every_command_takes_a_table(tmp_path):
    write_deltalake(tmp_path / "t", rows(range(30)))
    DeltaTable(tmp_path / "t").delete("n >= 20")
    (tmp_path / "a.net").write_text("CREATE INPUT t(n INT);")

    def answer(*command):
        return json.loads(succeeds(*command, "--format=json", cwd=tmp_path))

    assert answer("discover", "t")["events"] == answer("rules", "t")["events"] == 20
    assert answer("index", "t", "--into=index", "--rule=id")["stored"] == 20
    query = "SELECT count(*) n FROM label_cases('t', 'id')"
    assert succeeds("sql", "--format=csv", "-c", query, cwd=tmp_path) == "n\n20\n"


def test_a_state_reads_only_what_later_versions_have_added(tmp_path):
    table = tmp_path / "t"

    def new(*flags):
        daily = ["label", table, "--rule=id", "--state", tmp_path / "state", "--out=-"]
        lines = succeeds(*daily, "--out-format=jsonl", *flags).splitlines()
        return sorted((it["n"], it["case_id"]) for it in map(json.loads, lines))

    def append(*numbers):
        write_deltalake(table, rows(numbers), mode="append")

    append(0, 1, 2, 3)
    assert len(new()) == 4
    first = set(table.glob("*.parquet"))
    assert new() == []
    append(4, 5, 6)
    DeltaTable(table).delete("n = 5")
    DeltaTable(table).update(new_values={"id": "o0"}, predicate="n = 6")
    DeltaTable(table).optimize.compact()
    DeltaTable(table).create_checkpoint()
    append(7)
    for file in first:
        file.unlink()
    assert new() == [(4, "id=o1"), (6, "id=o0"), (7, "id=o2")]
    DeltaTable(table).delete("n = 1")
    assert new() == []

    DeltaTable(table).update(new_values={"id": "o9"}, predicate="n = 2")
    version = DeltaTable(table).version()
    append(8)
    daily = ["label", table, "--state", tmp_path / "state", "--out=-"]
    assert f"version {version} of the Delta table has rewritten" in message(start(*daily))
    assert new("--skip-changes") == [(8, "id=o2")]

    table.rename(tmp_path / "old")
    append(9)
    assert "has changed since run" in message(start(*daily))
